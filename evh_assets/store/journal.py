"""A run's folder while it is being written. Each row reaches the disk as it arrives."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evh_assets.domain.errors import Refused
from evh_assets.domain.secrets import redacted
from evh_assets.domain.values import Doc, timestamp
from evh_assets.store.files import json_text, lock, replacing, write_text
from evh_assets.store.project import Project, file_name
from evh_assets.store.runs import METRICS, PREDICTIONS, STARTED, read_lines

ERRORS, CHECKS, SET_ASIDE = "errors.jsonl", "checks.jsonl", "set-aside.jsonl"
_encode = json.JSONEncoder(default=str, check_circular=False).encode


def claim_folder(parent: Path, run_id: str) -> Path:
    """A new folder. Of two runs that start in one second, the later gets a suffix."""
    parent.mkdir(parents=True, exist_ok=True)
    name = file_name(run_id)
    for number in itertools.count(2):
        try:
            (parent / name).mkdir()
            break
        except FileExistsError:
            name = f"{file_name(run_id)}_{number:03}"
    return parent / name


def _line(row: Doc) -> str:
    return redacted(_encode(row)) + "\n"


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows = 0
        self._open: dict[str, int] = {}

    def start(self, started: Doc) -> None:
        write_text(self.folder / STARTED, redacted(json_text(started)))
        (self.folder / PREDICTIONS).touch()

    def add_row(self, row: Doc) -> None:
        self._append(PREDICTIONS, row)
        self.rows += 1

    def add_error(self, item_id: str, message: str, cost_usd: float | None) -> None:
        self._append(ERRORS, {"item_id": item_id, "error": message, "cost_usd": cost_usd})

    def confirm(self, rows: int, stamp: str | None) -> None:
        """The first `rows` rows are known to come from the build that the run started on."""
        self._append(CHECKS, {"at": timestamp(), "rows": rows, "stamp": stamp})

    def last_check(self) -> Doc:
        return [{"rows": 0}, *read_lines(self.folder / CHECKS)][-1]

    def spent_on_nothing(self) -> float:
        """What failed calls, and answers that were set aside, are known to have cost."""
        lines = (line for name in (ERRORS, SET_ASIDE) for line in read_lines(self.folder / name))
        return sum(line.get("cost_usd") or 0 for line in lines)

    def set_aside_unconfirmed(self) -> int:
        """Take the rows since the last good check out of the run, and say how many they were."""
        good, count = self.last_check()["rows"], 0
        for row in itertools.islice(read_lines(self.folder / PREDICTIONS), good, None):
            self._append(SET_ASIDE, row)
            count += 1
        self.rewrite(itertools.islice(read_lines(self.folder / PREDICTIONS), good))
        return count

    def rewrite(self, rows: Iterable[Doc]) -> None:
        self.close()
        self.rows = 0
        with replacing(self.folder / PREDICTIONS) as file:
            for row in rows:
                file.write(_line(row))
                self.rows += 1

    def finish(self, metrics: Doc) -> None:
        """`metrics.json` marks a run as complete, so the rows must be safe on disk before it."""
        if PREDICTIONS in self._open:
            os.fsync(self._open[PREDICTIONS])
        self.close()
        write_text(self.folder / METRICS, redacted(json_text(metrics)))
        (self.folder / CHECKS).unlink(missing_ok=True)

    def close(self) -> None:
        while self._open:
            os.close(self._open.popitem()[1])

    def _append(self, name: str, row: Doc) -> None:
        if name not in self._open:
            path = self.folder / name
            self._open[name] = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
            with path.open("rb") as lines:  # a line that a kill or a full disk tore is dropped
                os.ftruncate(self._open[name], sum(len(x) for x in lines if x.endswith(b"\n")))
        left = _line(row).encode()
        try:
            while left:
                left = left[os.write(self._open[name], left) :]
        except OSError:
            os.close(self._open.pop(name))
            raise


@contextmanager
def held(project: Project, folder: Path) -> Iterator[Journal]:
    """The journal of a run that no other process is writing."""
    from filelock import Timeout

    guard, journal = lock(project, f"run {project.relative(folder)}"), Journal(folder)
    try:
        guard.acquire(blocking=False)
    except Timeout:
        raise Refused(f"another process is writing {project.relative(folder)}") from None
    try:
        yield journal
    finally:
        journal.close()
        guard.release()


def is_held(project: Project, folder: Path) -> bool:
    try:
        with held(project, folder):
            return False
    except Refused:
        return True
