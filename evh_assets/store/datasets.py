"""Datasets: one JSONL file each, or evh 0.6's file for each item."""

import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from evh_assets.domain.errors import BadFile
from evh_assets.domain.item import Item
from evh_assets.domain.values import Doc
from evh_assets.store import evh_datasets
from evh_assets.store.cache import cache
from evh_assets.store.project import Project, file_name
from evh_assets.store.tables import json_lines, text_of

_ROWS_THAT_NAME_COLUMNS = 200
_encode = json.JSONEncoder(ensure_ascii=False).encode


def dataset_path(project: Project, dataset_id: str) -> Path:
    return project.data / "datasets" / f"{file_name(dataset_id)}.jsonl"


def dataset_ids(project: Project) -> list[str]:
    files = (project.data / "datasets").glob("[!.]*.json*")
    return sorted({unquote(file.stem) for file in files if file.suffix in (".json", ".jsonl")})


def read_items(project: Project, dataset_id: str) -> Iterator[Item]:
    path = dataset_path(project, dataset_id)
    return _items(path) if path.is_file() else evh_datasets.read_items(project, dataset_id)


def file_state(project: Project, dataset_id: str) -> tuple[int, int] | None:
    """Of an imported dataset's file: it moves with any edit."""
    path = dataset_path(project, dataset_id)
    return ((stat := path.stat()).st_ctime_ns, stat.st_size) if path.is_file() else None


def column_names(project: Project, dataset_id: str) -> list[str]:
    """The other columns, which a prompt may name."""
    first = itertools.islice(read_items(project, dataset_id), _ROWS_THAT_NAME_COLUMNS)
    return list({name: None for item in first for name in item.columns})


def data_part(project: Project, dataset_id: str) -> Doc | None:
    """The fingerprint's data part; None if this checkout lacks the dataset."""
    path = dataset_path(project, dataset_id)
    if not path.is_file():
        return evh_datasets.data_part(project, dataset_id)
    return cache(project, "data").get(
        str(path), [path], lambda: part_of(dataset_id, _items(path), path)
    )


def part_of(dataset_id: str, items: Iterable[Item], source: Path) -> Doc:
    """The hashes cover the content, not how its file was saved."""
    of_items, of_targets, seen, has_targets = hashlib.sha256(), hashlib.sha256(), set(), False
    for item in items:
        if item.id in seen:
            raise BadFile(source, f"two rows have the id '{item.id}': make each id its own")
        seen.add(item.id)
        text = item.input + (
            f"\0{json.dumps(item.columns, sort_keys=True)}" if item.columns else ""
        )
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
        of_items.update(f"{item.id}{digest}".encode(errors="surrogatepass"))
        if item.target is not None:
            has_targets = True
            of_targets.update(f"{item.id}\0{item.target}\x1e".encode(errors="surrogatepass"))
    if not seen:
        raise BadFile(source, "has no items: add at least one row")
    return {
        "dataset_id": dataset_id,
        "items_sha256": of_items.hexdigest(),
        "n_items": len(seen),
        "reference_id": f"gold/{dataset_id}" if has_targets else None,
        "reference_tier": "gold" if has_targets else None,
        "references_sha256": of_targets.hexdigest() if has_targets else None,
    }


def item_line(item: Item) -> str:
    return (
        _encode({"id": item.id, "input": item.input, "target": item.target, **item.columns}) + "\n"
    )


def _items(path: Path) -> Iterator[Item]:
    for line, row in json_lines(path):
        item_id, text, target = row.pop("id", None), row.pop("input", None), row.pop("target", None)
        if item_id is None or text is None:
            problem = "needs `id` and `input` in each row: import it with `evh dataset-add`"
            raise BadFile(path, problem, line)
        yield Item(
            text_of(item_id), text_of(text), None if target is None else text_of(target), row
        )
