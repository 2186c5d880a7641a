"""Filling `data/materialized/` for an evh 0.6 dataset, with each item's hash checked."""

import urllib.request
from dataclasses import dataclass

from evh_assets.domain.errors import EvhError
from evh_assets.domain.secrets import without_secrets
from evh_assets.store.datasets import data_part, dataset_path
from evh_assets.store.evh_datasets import (
    ListedItem,
    as_frozen,
    inside,
    item_path,
    list_path,
    read_list,
)
from evh_assets.store.files import LARGEST_JSON_FILE
from evh_assets.store.project import Project


@dataclass(frozen=True)
class Materialized:
    dataset_id: str
    written: int
    kept: int
    failed: dict[str, str]  # why, by item


def materialize_dataset(project: Project, dataset_id: str) -> Materialized:
    part = data_part(project, dataset_id)
    if part is None:
        raise EvhError(f"there is no dataset '{dataset_id}' in {project.data / 'datasets'}")
    if dataset_path(project, dataset_id).is_file():  # an imported one holds its own items
        return Materialized(dataset_id, 0, part["n_items"], {})
    listed, written, failed = read_list(project, dataset_id), 0, {}
    sources = project.root / (listed.source_dir or project.data / "sources")

    def fetched(item: ListedItem) -> bytes:
        source = inside(sources, item.source_path or item.item_id, list_path(project, dataset_id))
        if source.is_file() or not (item.source_url or "").startswith(("http://", "https://")):
            return source.read_bytes()
        without_secrets(item.source_url)
        with urllib.request.urlopen(str(item.source_url), timeout=60) as reply:
            return bytes(reply.read(LARGEST_JSON_FILE))

    for item in listed.items:
        path = item_path(project, dataset_id, item)
        if path.is_file() and as_frozen(path.read_bytes(), item) is not None:
            continue
        try:
            content = as_frozen(fetched(item), item)
        except (OSError, ValueError) as error:
            failed[item.item_id] = f"its source cannot be read: {error}"
            continue
        if content is None:
            failed[item.item_id] = "its source is no longer what the dataset froze"
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            written += 1
    return Materialized(dataset_id, written, len(listed.items) - written - len(failed), failed)
