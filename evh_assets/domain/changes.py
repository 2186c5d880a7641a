"""One fact that moved, and how it reads."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

_LONG_HASH = re.compile(r"[0-9a-f]{16,}")
_LONGEST_SHOWN = 60


@dataclass(frozen=True, slots=True)
class Change:
    part: str
    field: str
    was: Any
    now: Any

    def __str__(self) -> str:
        if self.field == "behaviour":
            return f"behaviour changed (it is no longer {self.was})"
        was, now = brief(self.was), brief(self.now)
        if was == now:
            was, now = repr(self.was), repr(self.now)
        return f"{self.field} {was} → {now}"


def brief(value: Any) -> str:
    """A value on one short line, with a hash cut to its first eight digits."""
    if value is None:
        return "(unset)"
    if isinstance(value, str) and _LONG_HASH.fullmatch(value):
        return value[:8]
    plain = isinstance(value, str) and value.isprintable()
    text: str = value if plain else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 1] + "…"


def listed(changes: Iterable[Change]) -> str:
    return "; ".join(map(str, changes))
