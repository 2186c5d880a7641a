"""Filling a prompt with an item."""

import json
import re
from collections.abc import Collection

from evh_assets.domain.errors import EvhError
from evh_assets.domain.item import Item

# Only a bare name in braces is a placeholder, so JSON and `\boxed{x}` need no escaping.
_BRACED = re.compile(r"(\\[A-Za-z]+)?(?:\{\{ ?([^{}\n\"]+?) ?\}\}|\{([^{}\n\"]+)\})")


def column_name(typed: str) -> str:
    """One spelling, so that `First Name` and `first_name` are one column."""
    return re.sub(r"[\s_-]+", "_", typed.strip()).casefold()


class Prompt:
    def __init__(self, text: str, columns: Collection[str], *, appends_input: bool) -> None:
        """`columns` are the dataset's other columns, which the prompt may name in any case."""
        known = {column_name(name): name for name in ("id", *columns, "input")}
        self._texts: list[str] = [""]
        self._columns: list[str] = []
        position = 0
        for found in _BRACED.finditer(text):
            command, doubled, single = found.groups()
            name = doubled or single
            self._texts[-1] += text[position : found.start()]
            position = found.end()
            if column_name(name) in known and (not command or command in (r"\n", r"\t")):
                self._texts[-1] += command or ""
                self._columns.append(known[column_name(name)])
                self._texts.append("")
            elif command or not name.isidentifier():
                self._texts[-1] += found[0]
            elif doubled:
                self._texts[-1] += f"{{{name}}}"
            else:
                raise EvhError(
                    f"the prompt names {{{name}}}, but may name only {', '.join(known.values())}:"
                    f" correct it, or write {{{{{name}}}}} to keep the braces as text"
                )
        self._texts[-1] += text[position:]
        if appends_input and not set(self._columns) - {"id"}:
            self._texts[-1] += "\n\n" if text else ""
            self._columns.append("input")
            self._texts.append("")

    def filled(self, item: Item) -> str:
        filled = self._texts[0]
        for column, text in zip(self._columns, self._texts[1:], strict=True):
            filled += _value(column, item) + text
        return filled


def _value(column: str, item: Item) -> str:
    if column == "input":
        return item.input
    value = item.columns.get(column, item.id if column == "id" else None)
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
