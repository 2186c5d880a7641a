"""A progress bar with time left and spend, on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from evh_assets.cli.text import one_line
from evh_assets.domain.wording import usd

if TYPE_CHECKING:
    import rich.progress

    from evh_assets.actions.call_loop import OnProgress, Progress


class _Bar:
    """Drawn only once a run has lasted a moment, so that a short one never loads `rich`."""

    def __init__(self) -> None:
        self._shown: rich.progress.Progress | None = None

    def update(self, progress: "Progress") -> None:
        if progress.done >= progress.total:
            self.close()
            return
        if self._shown is None:
            self._shown = _started(progress)
        spent = usd(progress.spent_usd)
        self._shown.update(self._shown.task_ids[0], completed=progress.done, spent=spent)

    def close(self) -> None:
        if self._shown:
            self._shown.stop()
            self._shown = None


def _started(progress: "Progress") -> "rich.progress.Progress":
    from rich import console
    from rich import progress as bars

    shown = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left, spent {task.fields[spent]}"),
        console=console.Console(stderr=True),
        transient=True,
        refresh_per_second=4,
    )
    shown.add_task(
        one_line(progress.label), total=progress.total, completed=progress.done, spent=""
    )
    shown.start()
    return shown


@contextmanager
def progress_bar() -> Iterator["OnProgress | None"]:
    bar = _Bar()
    try:
        yield bar.update if sys.stderr.isatty() else None
    finally:
        bar.close()
