"""Importing a file of items as a dataset."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from evh_assets.domain.errors import BadFile, EvhError
from evh_assets.domain.item import Item
from evh_assets.domain.prompt import column_name
from evh_assets.domain.values import Doc
from evh_assets.store.cache import cache
from evh_assets.store.datasets import data_part, dataset_path, item_line, part_of
from evh_assets.store.files import lock, replacing
from evh_assets.store.project import Project, file_name
from evh_assets.store.tables import read_table, text_of

_ROLES = ("id", "input", "target")


@dataclass(frozen=True)
class Columns:
    """Each defaults to its own name. Only the input must be there."""

    id: str | None = None
    input: str | None = None
    target: str | None = None


@dataclass(frozen=True)
class AddedDataset:
    dataset_id: str
    path: str
    n_items: int
    has_targets: bool


class DatasetExists(EvhError):
    """Another dataset has the id."""


def add_dataset(
    project: Project, file: Path, dataset_id: str, columns: Columns, *, replace: bool = False
) -> AddedDataset:
    """Importing the same content again changes nothing."""
    if not dataset_id.strip() or "~" in file_name(dataset_id):
        raise EvhError("--id must be a short name, such as tickets")
    path = dataset_path(project, dataset_id)
    with lock(project, f"dataset {dataset_id}"):
        known = None if replace else data_part(project, dataset_id)
        if known:
            part = part_of(dataset_id, _items(file, columns), file)
            if part != known:
                raise DatasetExists(
                    f"dataset '{dataset_id}' has other content: give another --id, or --replace"
                )
        else:
            with replacing(path) as draft:
                part = part_of(dataset_id, _copied(_items(file, columns), draft), file)
            cache(project, "data").offer(str(path), path, part)
    return AddedDataset(
        dataset_id, project.relative(path), part["n_items"], bool(part["references_sha256"])
    )


def _copied(items: Iterable[Item], draft: TextIO) -> Iterator[Item]:
    for item in items:
        draft.write(item_line(item))
        yield item


def _items(file: Path, columns: Columns) -> Iterator[Item]:
    wanted = {role: column_name(getattr(columns, role) or role) for role in _ROLES}
    needed = [role for role in _ROLES if role == "input" or getattr(columns, role)]

    def is_header(cells: Sequence[str]) -> bool:
        return wanted["input"] in map(column_name, cells)

    layouts: dict[tuple[str, ...], tuple[list[str], dict[str, str]]] = {}
    for number, (line, row) in enumerate(read_table(file, is_header), 1):
        if (keys := tuple(row)) not in layouts:
            layouts[keys] = _layout(row, wanted)
            for role, key in zip(_ROLES, layouts[keys][0], strict=True):
                if role in needed and key not in row:
                    flag = "--id-column" if role == "id" else f"--{role}"
                    problem = f"has no column '{getattr(columns, role) or role}'"
                    known = ", ".join(keys)[:300]
                    raise BadFile(file, f"{problem} (it has: {known}): name one with {flag}", line)
        (id_key, input_key, target_key), others = layouts[keys]
        item_id, text, target = row.get(id_key, number), row[input_key], row.get(target_key)
        if text is None or not (text := text_of(text)).strip():
            raise BadFile(file, f"'{input_key}' is empty: fill it in, or remove the row", line)
        if item_id is None or not (item_id := text_of(item_id).strip()):
            raise BadFile(file, f"'{id_key}' is empty: fill it in, or remove the row", line)
        yield Item(
            item_id,
            text,
            None if target is None else text_of(target).strip() or None,
            {name: row[key] for key, name in others.items()},
        )


def _layout(row: Doc, wanted: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """The row's key for each role, and the name under which each other column is kept."""
    keys = {column_name(key): key for key in row}
    chosen = [keys.get(wanted[role], "\0") for role in _ROLES]
    others = {key: name for name, key in keys.items() if key not in chosen}
    return chosen, {
        key: f"{name}_column" if name in _ROLES else name for key, name in others.items()
    }
