"""Results as a person reads them in a terminal."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def one_line(text: Any) -> str:
    """A user's or a model's text, unable to move the cursor or restyle the terminal."""
    return _CONTROL.sub(" ", str(text))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns that are never wrapped or cut, so that `grep` finds whole ids."""
    lines = [list(header), *([one_line(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        for line in lines
    )
