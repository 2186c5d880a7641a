"""Model records, in `data/models/`."""

from collections.abc import Callable
from pathlib import Path

from evh_assets.domain.errors import BadFile, EvhError
from evh_assets.domain.record import Record, smoke_note
from evh_assets.domain.values import Doc
from evh_assets.store.files import lock, write_text
from evh_assets.store.project import Project, file_name
from evh_assets.store.yaml_reading import cached_yaml, line_of, validated
from evh_assets.store.yaml_writing import edit_yaml, yaml_text

YAML_SUFFIXES = (".yaml", ".yml")
_DEPLOYMENT_TEXT = (
    "id where server tag digest revision file_hash quantization precision device provider_id "
    "endpoint.model libraries.* queue onboarding.report.digest_found"
)
RECORD_TEXT = (
    *("model_id", "aliases", "name", "licence", "notes", "history.at"),
    *("settings_why.*", "accepted.*"),
    *(f"deployments.{field}" for field in _DEPLOYMENT_TEXT.split()),
)


def record_paths(project: Project) -> list[Path]:
    found = (project.data / "models").glob("[!.]*")
    return sorted(path for path in found if path.suffix.lower() in YAML_SUFFIXES)


def record_path(project: Project, model_id: str) -> Path:
    """Where the record is or, if there is none, where it would be."""
    folder = project.data / "models"
    names = [model_id] if "/" not in model_id and len(model_id) < 60 else []
    for name in dict.fromkeys([file_name(model_id), *names]):
        for suffix in YAML_SUFFIXES:
            if (folder / f"{name}{suffix}").is_file():
                return folder / f"{name}{suffix}"
    return folder / f"{file_name(model_id)}.yaml"


def read_record(project: Project, path: Path) -> Record:
    record = validated(Record, cached_yaml(project, path, RECORD_TEXT), path)
    if (expected := record_path(project, record.model_id)) != path:
        problem = f"model_id is '{record.model_id}', whose one record must be {expected.name}"
        raise BadFile(path, f"{problem}: rename or merge this file", line_of(path, ["model_id"]))
    return record


def load_record(project: Project, model_id: str) -> Record:
    path = record_path(project, model_id)
    if not path.is_file():
        known = ", ".join(path.stem for path in record_paths(project)[:20]) or "none"
        raise EvhError(f"no model record '{model_id}' (known: {known}): `evh model-add` writes one")
    return read_record(project, path)


def edit_record(
    project: Project, model_id: str, change: Callable[[Doc], None], *, new: Doc | None = None
) -> Record:
    """Apply `change` to the record as it is now, under its lock. `new` starts one that is absent.

    Comments, order and unknown keys stay. Nothing is written unless the result is a sound record.
    """

    def checked(doc: Doc) -> None:
        change(doc)
        validated(Record, doc, path)

    with lock(project, f"record {model_id}"):
        path = record_path(project, model_id)
        if new is not None and not path.exists():
            checked(new)
            write_text(path, yaml_text(new))
        else:
            load_record(project, model_id)
            edit_yaml(path, checked, RECORD_TEXT)
        return read_record(project, path)


def section(doc: Doc, key: str) -> Doc:
    """The map under `key`, made if the file lacks it or leaves it empty."""
    doc[key] = doc.get(key) or {}
    found: Doc = doc[key]
    return found


def add_history(doc: Doc, entry: Doc) -> None:
    """A record keeps only each arm's latest smoke, so a change notes those that came before it."""
    if "to" in entry and (smokes := doc.get("smokes")):
        entry = entry | {
            "smokes": {
                arm: smoke_note(b["status"], b["at"], b.get("made_with"))
                for arm, b in smokes.items()
            }
        }
    doc["history"] = [*(doc.get("history") or []), entry]


def deployment_entry(doc: Doc, deployment_id: str) -> Doc:
    entries: list[Doc] = doc.get("deployments") or []
    for entry in entries:
        if entry["id"] == deployment_id:
            return entry
    raise EvhError(f"model '{doc['model_id']}' has no deployment '{deployment_id}'")
