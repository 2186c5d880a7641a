"""A run's rows, beside the items that they answer."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evh_assets.domain.errors import BadFile, Refused
from evh_assets.domain.item import Item
from evh_assets.domain.values import Doc
from evh_assets.store.datasets import data_part, read_items
from evh_assets.store.project import Project
from evh_assets.store.runs import METRICS, read_rows, read_summary


def items_asked(project: Project, data: Doc) -> dict[str, Item]:
    """A run's items, if this checkout has the very same; with their targets, if those are too."""
    with suppress(BadFile):
        now = data_part(project, data.get("dataset_id", "")) or {}
        if now and now["items_sha256"] == data.get("items_sha256"):
            items = {item.id: item for item in read_items(project, now["dataset_id"])}
            if now.get("references_sha256") != data.get("references_sha256"):
                for item in items.values():
                    item.target = None
            return items
    return {}


def rows_with_items(
    project: Project, folder: Path, items: dict[str, Item] | None = None
) -> Iterator[Doc]:
    """In the dataset's order, where that is known."""
    if not (folder / METRICS).is_file():
        raise Refused(f"{folder.name} is incomplete, so it is no result")
    if items is None:
        items = items_asked(project, read_summary(project, str(folder)).facts.get("data", {}))
    rows = {row["item_id"]: row for row in read_rows(folder)}
    for name in dict.fromkeys([*(name for name in items if name in rows), *rows]):
        item, row = items.get(name), rows[name]
        calls = (row.get("_meta") or {}).get("calls") or ()
        yield {
            "item_id": name,
            "input": item.input if item else None,
            "target": item.target if item else None,
            "output": None,
            **{key: value for key, value in row.items() if key[:1] != "_"},
            "reasoning": row.get("_reasoning"),
            "cut_off": "length" in [call.get("finish_reason") for call in calls],
        }
