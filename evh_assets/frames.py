"""Results as pandas frames, for notebooks."""

from pathlib import Path

import pandas as pd

from evh_assets.actions import results as listing
from evh_assets.actions.run_items import rows_with_items
from evh_assets.actions.snapshot import Snapshot
from evh_assets.store.project import Project
from evh_assets.store.runs import find_run


def results(data_dir: str | Path | None = None) -> pd.DataFrame:
    """One row for each arm's newest complete run."""
    return pd.DataFrame(map(listing.flat, listing.results(Snapshot(_project(data_dir)))))


def predictions(run: str | Path, data_dir: str | Path | None = None) -> pd.DataFrame:
    """One row for each item of a run, which is named by its id, its folder or its arm."""
    project = _project(data_dir)
    return pd.DataFrame(rows_with_items(project, find_run(project, str(run))))


def _project(data_dir: str | Path | None) -> Project:
    return Project.find(Path(data_dir) if data_dir else None)
