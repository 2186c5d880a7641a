"""JSON Schemas of the files that people edit, for their editors."""

from pathlib import Path

from evh_assets.domain.arm import Arm
from evh_assets.domain.record import Record
from evh_assets.domain.schema import FileModel
from evh_assets.domain.settings import ProjectSettings
from evh_assets.store.files import write_json

_MODELS: dict[str, type[FileModel]] = {"model": Record, "arm": Arm, "project": ProjectSettings}


def write_schemas(folder: Path) -> list[Path]:
    paths = {folder / f"{name}.schema.json": model for name, model in _MODELS.items()}
    for path, model in paths.items():
        write_json(path, model.model_json_schema())
    return list(paths)
