"""Finding the folders in which an evh 0.6 project keeps its arm configs."""

import os
import re
from pathlib import Path

from evh_assets.store.files import lock, write_text
from evh_assets.store.project import Project
from evh_assets.store.records import YAML_SUFFIXES
from evh_assets.store.settings import read_settings, settings_path
from evh_assets.store.yaml_writing import edit_yaml, yaml_text

_NEVER_SEARCHED = ("node_modules", "site-packages", "__pycache__", "tests", "fixtures")
_ARM_KEYS = [re.compile(rb"(?m)^\W{0,3}%s:" % key) for key in (b"config_id", b"dataset_id")]
_FIRST_BYTES = 65536


def discover_arm_folders(project: Project) -> list[str]:
    """The outermost folders that hold arms, but for the project's root and its data."""
    found = []
    for folder, inner, names in os.walk(project.root):
        here = Path(folder)
        inner[:] = sorted(
            name
            for name in inner
            if not name.startswith(".")
            and name not in _NEVER_SEARCHED
            and here / name != project.data
            and not (here / name / "data" / "configs").is_dir()  # a project of its own
        )
        if here != project.root and any(is_arm(here / name) for name in names):
            found.append(project.relative(here))
            inner.clear()
    return found


def remember_arm_folders(project: Project) -> list[str]:
    """Write them into the project's settings, unless a person has said where the arms are."""
    path = settings_path(project)
    if "arm_folders" in read_settings(project).model_fields_set:
        return []
    if found := discover_arm_folders(project):
        with lock(project, "settings"):
            if path.exists():
                edit_yaml(path, lambda doc: doc.update(arm_folders=found))
            else:
                write_text(path, yaml_text({"arm_folders": found}))
    return found


def is_arm(path: Path) -> bool:
    if path.suffix.lower() not in YAML_SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_FIRST_BYTES)
    return all(key.search(start) for key in _ARM_KEYS)
