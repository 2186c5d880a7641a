"""The identity of code on disk, found without running any of it."""

import functools
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evh_assets.domain.code_identity import code_sha256, imported_names
from evh_assets.domain.values import Doc, present
from evh_assets.store.cache import cache
from evh_assets.store.files import read_text, write_text
from evh_assets.store.project import Project

PACKAGE = Path(__file__).parent.parent


@functools.cache
def own_code_sha256(path: Path) -> str:
    """The hash of one of our own files. Parsing is slow, so it is kept beside the bytecode."""
    source = path.read_bytes()
    kept = path.parent / "__pycache__" / f"{path.stem}.{hashlib.sha256(source).hexdigest()[:16]}.id"
    with suppress(OSError):
        return kept.read_text()
    value = code_sha256(source.decode())
    with suppress(OSError):
        write_text(kept, value)
    return value


def user_code(project: Project, path: Path) -> Doc:
    """A user's file as a fingerprint names it, with the local modules that it imports."""
    if not path.is_file():
        return {"id": project.relative(path), "sha256": None}
    hashes: dict[Path, str] = {}
    imports: dict[str, str] = {}
    waiting = [("", path)]
    for name, file in waiting:
        if file in hashes:
            continue
        hashes[file], names = _identity(project, file)
        if name:
            imports[name] = hashes[file]
        folders = dict.fromkeys([file.parent, *import_folders(project, path)])
        for imported in names:
            waiting += [(project.relative(found), found) for found in _files(imported, [*folders])]
    return present(
        {"id": project.relative(path), "sha256": hashes[path], "imports": imports or None}
    )


def import_folders(project: Project, path: Path) -> list[Path]:
    """Where a user's file finds its own modules: beside it, then upward to the project's root."""
    inside = [folder for folder in path.parents if folder.is_relative_to(project.root)]
    return list(dict.fromkeys([path.parent, *inside, project.root]))


def _identity(project: Project, file: Path) -> tuple[str, list[str]]:
    def parsed() -> tuple[str, list[str]]:
        source = read_text(file)
        return code_sha256(source), imported_names(source)

    return cache(project, "code").get(str(file), [file], parsed)


def _files(name: str, folders: list[Path]) -> Iterator[Path]:
    """The local files that importing `name` runs: its packages' and its own."""
    level = len(name) - len(name.lstrip("."))
    if level:
        folders = [folders[0].joinpath(*[".."] * (level - 1)).resolve()]
    words = name.lstrip(".").split(".")
    if words[0] in (PACKAGE.name, "evaluation_harness"):
        return
    for folder in folders:
        for word in words:
            folder = folder / word
            yield from filter(
                Path.is_file, (folder / "__init__.py", folder.with_name(f"{word}.py"))
            )
            if not folder.is_dir():
                break
