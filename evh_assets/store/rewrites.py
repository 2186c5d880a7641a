"""Changing many files as one: the whole plan, with the originals, is on disk before any changes.

Plans are kept in `data/.migration/`. One that is `pending` was interrupted, and can be finished.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from evh_assets.domain.errors import BadFile
from evh_assets.store.files import read_json, replacing, write_text
from evh_assets.store.project import Project

_PENDING, _DONE = ".pending", ".done"


@dataclass(frozen=True)
class Rewrite:
    path: str  # from the data folder
    before: str | None  # None: there is no such file
    after: str | None


def exact_text(path: Path) -> str | None:
    """With its own line ends, which a rewrite must keep."""
    return path.read_bytes().decode(errors="replace") if path.is_file() else None


def carry_out(project: Project, rewrites: list[Rewrite]) -> None:
    if rewrites:
        number = 1 + max((int(plan.stem) for plan in _plans(project)), default=0)
        plan = project.local("migration") / f"{number:04}{_PENDING}"
        with replacing(plan) as file:
            file.write(json.dumps({"rewrites": [vars(rewrite) for rewrite in rewrites]}))
            file.flush()
            os.fsync(file.fileno())
        _applied(project, rewrites)
        plan.replace(plan.with_suffix(_DONE))


def is_interrupted(project: Project) -> bool:
    return any(plan.suffix == _PENDING for plan in _plans(project))


def finish_interrupted(project: Project) -> int:
    """How many files the plans that were interrupted cover."""
    count = 0
    for plan in _plans(project):
        if plan.suffix == _PENDING:
            _applied(project, rewrites := _read(project, plan))
            count += len(rewrites)
            plan.replace(plan.with_suffix(_DONE))
    return count


def undo(project: Project) -> tuple[int, list[str]]:
    """How many files are restored, and which are left because they were edited since."""
    restored, edited = 0, list[str]()
    for done in reversed(_plans(project)):
        plan = done.replace(done.with_suffix(_PENDING))
        backwards = [Rewrite(r.path, r.after, r.before) for r in reversed(_read(project, plan))]
        left = _applied(project, backwards)
        restored, edited = restored + len(backwards) - len(left), edited + left
        if left:  # their originals are still kept
            kept = [vars(r) for r in _read(project, plan) if r.path in left]
            write_text(plan, json.dumps({"rewrites": kept}))
            plan.replace(plan.with_suffix(_DONE))
        else:
            plan.unlink()
    return restored, edited


def _plans(project: Project) -> list[Path]:
    return sorted((project.data / ".migration").glob("[0-9][0-9][0-9][0-9].*"))


def _read(project: Project, plan: Path) -> list[Rewrite]:
    try:
        rewrites = [Rewrite(**rewrite) for rewrite in read_json(plan)["rewrites"]]
    except (KeyError, TypeError) as error:
        raise BadFile(plan, "is not a migration's plan: move it away") from error
    if any(Path(one.path).is_absolute() or ".." in Path(one.path).parts for one in rewrites):
        raise BadFile(plan, f"names a file outside {project.data.name}/: move it away")
    return rewrites


def _applied(project: Project, rewrites: Iterable[Rewrite]) -> list[str]:
    """Gives the files that are neither as before nor as after, which are left alone."""
    left = []
    for rewrite in rewrites:
        path = project.data / rewrite.path
        if (text := exact_text(path)) == rewrite.after:
            continue
        if text != rewrite.before:
            left.append(rewrite.path)
        elif rewrite.after is None:
            path.unlink()
        else:
            write_text(path, rewrite.after, newline="")
    return left
