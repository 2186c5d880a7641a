from pathlib import Path
from typing import Any

import click

from evh_assets.cli.options import EXISTING_FILE, column_options
from evh_assets.cli.shell import Report, evh_command
from evh_assets.domain.wording import counted
from evh_assets.store.project import Project


@evh_command("dataset-add", creates_data=True)
@click.argument("file", type=EXISTING_FILE)
@click.option("--id", "dataset_id", help="The dataset's id. Default: the file's name.")
@column_options
@click.option("--replace", is_flag=True, help="Replace that dataset. Its results turn stale.")
def command(
    project: Project, file: Path, dataset_id: str | None, replace: bool, columns: Any
) -> Report:
    """Import CSV, TSV, JSON, JSONL, xlsx or Parquet."""
    from evh_assets.actions.dataset_add import add_dataset
    from evh_assets.domain.wording import slug

    added = add_dataset(project, file, dataset_id or slug(file.stem), columns, replace=replace)
    targets = "" if added.has_targets else ", with no targets (--target names their column)"
    text = f"{added.dataset_id}: {counted(added.n_items, 'item')} in {added.path}{targets}"
    return Report(added, lambda: text)
