"""The errors that a user can meet. Each message says what is wrong and what to do next."""

from collections.abc import Sequence
from pathlib import Path

from evh_assets.domain.changes import Change


class EvhError(Exception):
    """Bad usage or a bad file."""

    exit_code = 2


class BadFile(EvhError):
    def __init__(self, path: Path, problem: str, line: int | None = None) -> None:
        super().__init__(f"{path}{f':{line}' if line else ''}: {problem}")
        self.path, self.problem, self.line = path, problem, line


class Refused(EvhError):
    """Something moved, so going on would give a result that misleads."""

    exit_code = 1

    def __init__(self, message: str, changes: Sequence[Change] = ()) -> None:
        super().__init__(message)
        self.changes = list(changes)


class Unfinished(EvhError):
    """The work could not be finished. What was done is kept."""

    exit_code = 3


class Unreachable(Unfinished):
    """A server did not answer."""


def missing_extra(extra: str, purpose: str) -> EvhError:
    return EvhError(f"{purpose} needs the '{extra}' extra: pip install 'evh-assets[{extra}]'")
