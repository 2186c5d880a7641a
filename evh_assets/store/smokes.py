"""Each arm's latest smoke: in its model's record or, for an arm with none, in `data/smokes/`."""

from pathlib import Path

from evh_assets.domain.record import CheckBlock
from evh_assets.domain.values import Doc
from evh_assets.store.files import write_text
from evh_assets.store.project import Project, file_name
from evh_assets.store.records import edit_record, section
from evh_assets.store.yaml_reading import cached_yaml, validated
from evh_assets.store.yaml_writing import yaml_text


def _path(project: Project, config_id: str) -> Path:
    return project.data / "smokes" / f"{file_name(config_id)}.yaml"


def read_loose_smoke(project: Project, config_id: str) -> CheckBlock | None:
    path = _path(project, config_id)
    return validated(CheckBlock, cached_yaml(project, path, ()), path) if path.is_file() else None


def write_smoke(project: Project, config_id: str, model_id: str | None, block: Doc) -> None:
    if model_id:
        edit_record(
            project, model_id, lambda doc: section(doc, "smokes").update({config_id: block})
        )
    else:
        write_text(_path(project, config_id), yaml_text(block))
