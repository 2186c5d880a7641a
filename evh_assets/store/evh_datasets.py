"""evh 0.6's layout: a frozen item list, and a file for each item and each reference."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from evh_assets.domain.errors import BadFile
from evh_assets.domain.flags import evh_command
from evh_assets.domain.item import Item
from evh_assets.domain.schema import FileModel
from evh_assets.domain.values import Doc
from evh_assets.store.cache import cache
from evh_assets.store.files import read_json
from evh_assets.store.project import Project, file_name
from evh_assets.store.yaml_reading import validated

_PROVENANCE = ("authored_by", "authored_with", "model", "system_under_test", "params", "from_run")


class ListedItem(FileModel):
    item_id: str
    source_sha256: str
    source_path: str | None = None
    source_url: str | None = None
    fields: Doc | None = None


class ItemList(FileModel):
    dataset_id: str
    items: list[ListedItem] = Field(min_length=1)
    source_dir: str | None = None


def list_path(project: Project, dataset_id: str) -> Path:
    return project.data / "datasets" / f"{file_name(dataset_id)}.json"


def read_list(project: Project, dataset_id: str) -> ItemList:
    path = list_path(project, dataset_id)
    return validated(ItemList, read_json(path), path)


def item_path(project: Project, dataset_id: str, item: ListedItem) -> Path:
    folder = project.data / "materialized" / file_name(dataset_id)
    return inside(folder, item.source_path or item.item_id, list_path(project, dataset_id))


def inside(folder: Path, name: str, named_in: Path) -> Path:
    path = Path(os.path.normpath(folder / name))
    if not path.is_relative_to(os.path.normpath(folder)) or "\0" in name:
        raise BadFile(named_in, f"'{name}' leads out of {folder.name}/: correct it")
    return path


def as_frozen(content: bytes, item: ListedItem) -> bytes | None:
    """The bytes that were frozen, which a checkout may have given other line ends."""
    for form in (content, content.replace(b"\r\n", b"\n")):
        if hashlib.sha256(form).hexdigest() == item.source_sha256:
            return form
    return None


def read_items(project: Project, dataset_id: str) -> Iterator[Item]:
    references, source = _references(project, dataset_id), list_path(project, dataset_id)
    for item in read_list(project, dataset_id).items:
        path = item_path(project, dataset_id, item)
        content = as_frozen(path.read_bytes(), item) if path.is_file() else None
        if content is None:
            fix = evh_command("dataset-materialize", "--dataset-id", dataset_id)
            raise BadFile(path, f"is missing, or is not the item that was frozen: run `{fix}`")
        target = inside(references, f"{item.item_id}.txt", source) if references else None
        yield Item(
            item.item_id,
            _text(content),
            _text(target.read_bytes()) if target and target.is_file() else None,
            item.fields or {},
        )


def data_part(project: Project, dataset_id: str) -> Doc | None:
    """Without references in this checkout their keys are left out, as unknown."""
    path, folder = list_path(project, dataset_id), _references(project, dataset_id)
    if not path.is_file():
        return None
    files = sorted(e.path for e in os.scandir(folder) if e.is_file()) if folder else []

    def computed() -> Doc:
        items = read_list(project, dataset_id).items
        listed = "".join(item.item_id + item.source_sha256 for item in items)
        part = {
            "dataset_id": dataset_id,
            "items_sha256": hashlib.sha256(listed.encode(errors="replace")).hexdigest(),
            "n_items": len(items),
        }
        if not folder or not any(file.endswith(".txt") for file in files):
            return part
        return part | {
            "reference_id": f"{folder.parent.name}/{dataset_id}",
            "reference_tier": folder.parent.name,
            "references_sha256": _references_sha256(list(map(Path, files))),
        }

    return cache(project, "data").get(str(path), [path, *files], computed)


def check_references(project: Project, dataset_id: str) -> None:
    folder = _references(project, dataset_id)
    if folder and list_path(project, dataset_id).is_file():
        items = read_list(project, dataset_id).items
        if not any(os.path.isfile(f"{folder}/{item.item_id}.txt") for item in items):  # noqa: PTH113
            raise BadFile(folder, "has no reference for any item: restore them, or remove it")


def _references(project: Project, dataset_id: str) -> Path | None:
    tiers = (
        project.data / "references" / tier / file_name(dataset_id) for tier in ("gold", "silver")
    )
    return next(filter(Path.is_dir, tiers), None)


def _references_sha256(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        content = file.read_bytes()
        if file.name == "manifest.json":
            kept = {key: value for key, value in read_json(file).items() if key in _PROVENANCE}
            if not kept:
                continue
            content = json.dumps(kept, sort_keys=True).encode()
        digest.update(os.fsencode(file.name) + b"\0" + content.replace(b"\r\n", b"\n") + b"\x1e")
    return digest.hexdigest()


def _text(content: bytes) -> str:
    return content.decode(errors="replace").replace("\r\n", "\n")
