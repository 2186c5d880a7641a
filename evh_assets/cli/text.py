"""Results as a person reads them in a terminal."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from evh_assets.domain.secrets import redacted

if TYPE_CHECKING:
    from evh_assets.actions.snapshot import Snapshot

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def one_line(text: Any) -> str:
    """A user's or a model's text, unable to move the cursor or restyle the terminal."""
    return _CONTROL.sub(" ", str(text))


def footnotes(snapshot: "Snapshot") -> dict[str, list[str]]:
    """Print what a listing had to leave out, and give the same for its JSON."""
    from evh_assets.actions.status import migration_notices

    problems, notices = [str(problem) for problem in snapshot.problems], migration_notices(snapshot)
    for line in (*(f"Left out: {problem}" for problem in problems), *notices):
        print(one_line(redacted(line)))
    return {"problems": problems, "notices": notices}


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns that are never wrapped or cut, so that `grep` finds whole ids."""
    lines = [
        [one_line(name).upper() for name in header],
        *([one_line(cell) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        for line in lines
    )
