"""Reading within limits, writing whole or not at all, and locks that die with their holder."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from evh_assets.domain.errors import BadFile
from evh_assets.domain.values import Doc, sha256_of_text
from evh_assets.store.project import Project

if TYPE_CHECKING:
    from filelock import BaseFileLock

MIB = 1024 * 1024
LARGEST_TEXT_FILE = 16 * MIB
LARGEST_JSON_FILE = 256 * MIB


def read_text(path: Path, limit: int = LARGEST_TEXT_FILE) -> str:
    """UTF-8 text with plain line ends, however git checked it out."""
    try:
        if path.stat().st_size > limit:
            raise BadFile(path, f"is larger than the limit of {limit // MIB} MiB: split it")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadFile(path, "is not UTF-8 text: save it again as UTF-8") from error
    except OSError as error:
        raise BadFile(path, f"cannot be read: {error.strerror}") from error


def read_json(path: Path) -> Doc:
    try:
        doc = json.loads(read_text(path, LARGEST_JSON_FILE))
    except json.JSONDecodeError as error:
        raise BadFile(path, f"is not JSON ({error.msg}): repair it", error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise BadFile(path, "holds too deep a nesting or too long a number: repair it") from error
    if not isinstance(doc, dict):
        raise BadFile(path, "must hold one JSON object")
    return doc


@contextmanager
def replacing(path: Path, newline: str = "\n") -> Iterator[TextIO]:
    """Open a file that takes the place of `path` only once it is whole."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.draft")
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline=newline) as file:
            yield file
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str, newline: str = "\n") -> None:
    with replacing(path, newline) as file:
        file.write(text)


def json_text(doc: Any) -> str:
    """JSON as evh lays it out, so that a git diff shows only what changed."""
    return json.dumps(doc, indent=2, sort_keys=True, default=str) + "\n"


def write_json(path: Path, doc: Any) -> None:
    write_text(path, json_text(doc))


def lock(project: Project, name: str) -> "BaseFileLock":
    """A lock between processes. The operating system frees it when its holder dies."""
    from filelock import FileLock

    return FileLock(project.local("locks") / f"{sha256_of_text(name)[:24]}.lock")
