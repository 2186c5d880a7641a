"""Arm configs, in `data/configs/` and the project's other arm folders."""

import re
from contextlib import suppress
from pathlib import Path

from evh_assets.domain.arm import Arm
from evh_assets.domain.errors import BadFile, EvhError
from evh_assets.store.files import read_text
from evh_assets.store.project import Project, file_name
from evh_assets.store.records import YAML_SUFFIXES
from evh_assets.store.settings import read_settings, settings_path
from evh_assets.store.yaml_reading import cached_yaml, validated

ARM_TEXT = (
    *("config_id", "dataset_id", "model_record", "deployment", "goal", "round"),
    *(
        "params.model",
        "params.machine",
        "params.revision",
        "params.prompt",
        "params.system",
        "params.headers.*",
    ),
    *("scorer.labels", "scorer.choices", "scorer.pattern"),
)


def arm_paths(project: Project) -> list[Path]:
    folders = [project.data / "configs"]
    if settings_path(project).is_file():
        with suppress(BadFile):  # a snapshot reports it, and the other arms still work
            folders += [project.root / folder for folder in read_settings(project).arm_folders]
    return configs_in(folders)


def configs_in(folders: list[Path]) -> list[Path]:
    found = {path for folder in folders for path in folder.resolve().rglob("[!.]*")}
    return sorted((path for path in found if path.suffix.lower() in YAML_SUFFIXES), key=str)


def new_arm_path(project: Project, config_id: str) -> Path:
    return project.data / "configs" / f"{file_name(config_id)}.yaml"


def read_arm(project: Project, path: Path) -> Arm:
    return validated(Arm, cached_yaml(project, path, ARM_TEXT), path)


def find_arm(project: Project, config: str) -> Path:
    """The file of the arm that `config` names, as a path or as a config id."""
    if Path(config).suffix.lower() in YAML_SUFFIXES:
        for path in (Path(config), project.root / config):
            if path.is_file():
                return path.resolve()
    ids = {path: arm_id(project, path) for path in arm_paths(project)}
    found = [path for path in ids if ids[path] == config] or [p for p in ids if p.stem == config]
    if len(found) > 1:
        raise same_id(project, config, found[0], found[1])
    if not found:
        import difflib

        near = ", ".join(difflib.get_close_matches(config, ids.values(), cutoff=0.4))
        hint = f"did you mean {near}?" if near else "`evh arm-add` writes one"
        raise EvhError(f"no arm config has the id or the path '{config}': {hint}")
    return found[0]


def arm_id(project: Project, path: Path) -> str:
    """The file's config id or, for a file that cannot be read, the best guess at it."""
    with suppress(BadFile):
        return read_arm(project, path).config_id
    with suppress(BadFile):
        if named := re.search(r"""(?m)^config_id:\s*["']?([^"'#\n]+)""", read_text(path)):
            return named[1].strip()
    return path.stem


def same_id(project: Project, config_id: str, first: Path, second: Path) -> BadFile:
    problem = f"config_id '{config_id}' is also that of {project.relative(first)}: rename one"
    return BadFile(second, problem)
