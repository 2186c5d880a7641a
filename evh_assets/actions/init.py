"""Starting a project, or adding what an evh 0.6 project lacks. Nothing is ever overwritten."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from evh_assets.store.arm_folders import remember_arm_folders
from evh_assets.store.code import PACKAGE
from evh_assets.store.files import write_text
from evh_assets.store.project import Project

# A wheel carries copies of these files; a checkout has them at its root.
_STARTER = PACKAGE / "starter" if (PACKAGE / "starter").is_dir() else PACKAGE.parent
_DAGSTER_FILES = ("workspace.yaml", "dagster.yaml")
_FOLDERS = ("models", "configs", "datasets")
_IGNORED = (".env", ".dagster/", ".tmp_dagster_home*/", "__pycache__/")


@dataclass(frozen=True)
class Initialised:
    root: Path
    written: list[str]
    kept: list[str]
    arm_folders: list[str]


def init_project(project: Project, *, example: bool) -> Initialised:
    copies = {project.root / name: _STARTER / name for name in _DAGSTER_FILES}
    if example:
        copies |= {project.data / name: _STARTER / "data" / name for name in _example_files()}
    kept = [path for path in copies if path.exists()]
    for folder in _FOLDERS:
        (project.data / folder).mkdir(parents=True, exist_ok=True)
    written = [path for path in copies if path not in kept]
    for path in written:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(copies[path], path)
    # The project may have a .gitignore of its own, which is never changed.
    write_text(project.root / ".dagster" / ".gitignore", "*\n")
    ignore_file = project.root / ".gitignore"
    if ignore_file.exists():
        kept.append(ignore_file)
    else:
        ignore_file.write_text("\n".join([*_IGNORED, ""]))
        written.append(ignore_file)
    shown = ([project.relative(path) for path in paths] for paths in (written, kept))
    return Initialised(project.root, next(shown), next(shown), remember_arm_folders(project))


def _example_files() -> list[Path]:
    """All but what running the example has left beside it."""
    files = (path for path in sorted((_STARTER / "data").rglob("*")) if path.is_file())
    names = (path.relative_to(_STARTER / "data") for path in files)
    return [name for name in names if not name.parts[0].startswith((".", "runs", "smokes"))]
