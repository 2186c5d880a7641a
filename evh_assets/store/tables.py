"""Rows of a user's file. Every value stays the text that was typed: `007`, `NA` and `1e3` too."""

import csv
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any, TextIO

from evh_assets.domain.errors import BadFile, missing_extra
from evh_assets.domain.values import Doc, whole_numbers
from evh_assets.store.files import LARGEST_JSON_FILE, MIB, read_text

Rows = Iterator[tuple[int, Doc]]  # each with its line
IsHeader = Callable[[Sequence[str]], bool]

LONGEST_ROW = 16 * MIB
_SEPARATORS = ",;\t|"
_LINES_ABOVE_A_HEADER = 50
_WORKBOOKS = (".xlsx", ".xlsm")


class _TypedNumber(float):
    """A JSON number that remembers its spelling, since `1.50` as a target is not `1.5`."""

    def __init__(self, text: str) -> None:
        self.text = text


_decode = json.JSONDecoder(parse_float=_TypedNumber).decode


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, _TypedNumber):
        return value.text
    return json.dumps(value, ensure_ascii=False, default=str)


def read_table(path: Path, is_header: IsHeader) -> Rows:
    """`is_header` tells the header from a title above it."""
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson"):
        return json_lines(path)
    if suffix == ".json":
        return _json_rows(path)
    if suffix in (".csv", ".tsv", ".txt", ".tab"):
        return _separated_rows(path, is_header)
    if suffix in (*_WORKBOOKS, ".parquet"):
        return _workbook_rows(path, is_header) if suffix in _WORKBOOKS else _parquet_rows(path)
    raise BadFile(
        path, "is of no known kind: save it as .csv, .tsv, .json, .jsonl, .xlsx or .parquet"
    )


def json_lines(path: Path) -> Rows:
    with _opened(path) as file:
        for line, text in enumerate(_lines(file, path), 1):
            if not text.isspace():
                yield line, _row(_parsed(text, path, line), path, line)


def _json_rows(path: Path) -> Rows:
    text = read_text(path, LARGEST_JSON_FILE)
    doc = _parsed(text, path, None)
    lists = [v for v in doc.values() if isinstance(v, list)] if isinstance(doc, dict) else [doc]
    if len(lists) != 1 or not isinstance(lists[0], list):
        raise BadFile(path, 'must hold one list of rows, such as [{"input": ...}]')
    for number, row in enumerate(lists[0], 1):
        yield number, _row(row, path, None)


def _parsed(text: str, path: Path, line: int | None) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        fix = "name a file with a row on each line .jsonl, and one list of rows .json"
        problem = f"is not JSON ({error.msg}): repair it, or {fix}"
        raise BadFile(path, problem, line or error.lineno) from error
    except (RecursionError, ValueError) as error:
        raise BadFile(path, "holds too deep a nesting or too long a number", line) from error


def _row(row: Any, path: Path, line: int | None) -> Doc:
    if not isinstance(row, dict):
        raise BadFile(path, 'each row must be a JSON object, such as {"input": ...}', line)
    return row


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise BadFile(path, "is not UTF-8 text: save it again as UTF-8") from error


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(LONGEST_ROW + 1):
        if len(line) > LONGEST_ROW:
            raise BadFile(path, f"has a row past the limit of {LONGEST_ROW // MIB} MiB: shorten it")
        yield line


def _separated_rows(path: Path, is_header: IsHeader) -> Rows:
    csv.field_size_limit(LONGEST_ROW)
    with _opened(path) as file:
        lines = _lines(file, path)
        top = list(itertools.islice(lines, _LINES_ABOVE_A_HEADER))
        if "\0" in "".join(top):
            raise BadFile(path, "is not UTF-8 text: save it again as UTF-8")
        splits = [
            (number, mark, [cell.strip(' "') for cell in line.strip("\n").split(mark)])
            for number, line in enumerate(top)
            for mark in _SEPARATORS
        ]
        start, mark = _header_among(splits, is_header)
        padded = f"{mark} " in "".join(top[start : start + 1])
        cells = csv.reader(
            itertools.chain(top[start:], lines),
            delimiter=mark,
            strict=True,
            skipinitialspace=padded,
        )
        try:
            yield from _keyed(path, ((start + cells.line_num, row) for row in cells))
        except csv.Error as error:
            problem = f"has a quote that is not closed or not doubled ({error}): repair it"
            raise BadFile(path, problem, start + cells.line_num) from error


def _header_among(
    splits: Sequence[tuple[int, str, list[str]]], is_header: IsHeader
) -> tuple[int, str]:
    """The first line that is the header or, failing that, the likeliest, to name in an error."""
    headers = [split for split in splits if is_header(split[2])]
    filled = [split for split in splits if any(split[2])]
    if not filled:
        return 0, ","
    first = (
        headers or [split for split in filled if all(split[2][:2]) and split[2][1:]] or filled
    )[0]
    number, mark, _ = max(
        (s for s in headers or filled if s[0] == first[0]), key=lambda s: len(s[2])
    )
    return number, mark


def _keyed(path: Path, numbered: Iterable[tuple[int, list[str]]]) -> Rows:
    header: list[str] = []
    for line, cells in numbered:
        if not any(map(str.strip, cells)):
            continue
        if not header:
            header = [cell.strip() for cell in cells]
            names = [name.casefold() for name in header if name]
            for name in (name for name in names if names.count(name) > 1):
                raise BadFile(path, f"has two columns named '{name}': rename one", line)
        elif any(map(str.strip, cells[len(header) :])):
            problem = f"has {len(cells)} values under {len(header)} columns"
            raise BadFile(path, f"{problem}: put quotes around a value with a separator", line)
        elif cells != header:  # files that were joined repeat it
            pairs = itertools.zip_longest(header, cells, fillvalue="")
            yield line, {name: cell for name, cell in pairs if name}


def _workbook_rows(path: Path, is_header: IsHeader) -> Rows:
    import zipfile

    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > LARGEST_JSON_FILE:
                limit = LARGEST_JSON_FILE // MIB
                raise BadFile(path, f"unpacks past the limit of {limit} MiB: save it as CSV")
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        sheets = {
            s.title: [[_shown(cell) for cell in row] for row in s.rows] for s in book.worksheets
        }
        book.close()
    except BadFile:
        raise
    except Exception as error:  # a damaged workbook raises nearly anything
        raise BadFile(path, f"cannot be read as a workbook ({error}): save it again") from error
    starts = {
        name: next(
            (n for n, row in enumerate(rows[:_LINES_ABOVE_A_HEADER]) if is_header(row)), None
        )
        for name, rows in sheets.items()
    }
    tables = [name for name, start in starts.items() if start is not None]
    if len(tables) > 1:
        raise BadFile(path, f"has items on several sheets ({', '.join(tables)}): keep one")
    name = (tables or list(sheets))[0]
    return _keyed(path, list(enumerate(sheets[name], 1))[starts[name] :])


def _shown(cell: Any) -> str:
    """A cell as the person who typed it sees it."""
    value = whole_numbers(cell.value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, int) and not (cell.number_format or "-").strip("0"):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")


def _parquet_rows(path: Path) -> Rows:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise missing_extra("parquet", "Reading Parquet") from None
    try:
        rows = (
            row for batch in parquet.ParquetFile(path).iter_batches() for row in batch.to_pylist()
        )
        yield from enumerate((json.loads(json.dumps(row, default=str)) for row in rows), 1)
    except (ArrowException, OSError) as error:
        raise BadFile(path, f"cannot be read as Parquet ({error}): save it again") from error
