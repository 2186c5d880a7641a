"""Users' and models' text, written into Markdown or a spreadsheet as text and nothing else."""

import html
import re
from collections.abc import Iterable, Sequence

# Also what would make a link or a mention: `www.`, `://`, `@name` and `#1`.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$!@]|(?<![^\W_])_|_(?![^\W_])|(?<!&)#|:(?=//)|(?<=www)\.")


def markdown_text(text: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", html.escape(" ".join(str(text).split()), quote=False))


def markdown_block(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *(map(markdown_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def spreadsheet_cell(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(
        ("=", "+", "-", "@", "\t", "\r")
    )
    return f"'{value}" if is_formula else value
