"""Loading every run of a project into its assets' history, oldest first."""

from collections import defaultdict

import dagster as dg

from evh_assets.actions.snapshot import Snapshot
from evh_assets.defs import metadata
from evh_assets.defs.events import STAMP
from evh_assets.defs.keys import key_of
from evh_assets.defs.states import run_stamp
from evh_assets.domain.run import RunSummary

_PAGE = 1000


def load_history(instance: dg.DagsterInstance, snapshot: Snapshot) -> int:
    """All but each arm's newest run, which a catch-up adds after it. Gives how many were new."""
    by_arm: dict[str, list[RunSummary]] = defaultdict(list)
    for run in snapshot.runs:
        by_arm[run.config_id].append(run)
    loaded = 0
    for config_id, every in by_arm.items():
        runs = [run for run in every if run is not snapshot.newest_run(config_id)]
        keys = key_of("run", config_id), key_of("fingerprint", config_id)
        stamps, by_dagster = _logged(instance, keys[0])
        # What the sensor imported would stand ahead of older runs, or show one twice.
        if stamps and not by_dagster and stamps != set(map(run_stamp, every)):
            instance.wipe_assets(list(keys))
            stamps = set()
        for run in (run for run in runs if run_stamp(run) not in stamps):
            # The run's own event goes last, since that is what marks it as loaded.
            for key, shown in (
                (keys[1], metadata.of_fingerprint(run)),
                (keys[0], metadata.of_run(run)),
            ):
                event = dg.AssetMaterialization(key, metadata=shown, tags={STAMP: run_stamp(run)})
                instance.report_runless_asset_event(event)
            loaded += 1
    return loaded


def _logged(instance: dg.DagsterInstance, key: dg.AssetKey) -> tuple[set[str | None], bool]:
    """The stamps in an asset's history, and whether any came from a run of Dagster's own."""
    stamps, by_dagster, cursor = set(), False, None
    while True:
        page = instance.fetch_materializations(key, _PAGE, cursor)
        for record in page.records:
            assert record.asset_materialization
            stamps.add((record.asset_materialization.tags or {}).get(STAMP))
            by_dagster = by_dagster or bool(record.run_id)
        if not page.has_more:
            return stamps, by_dagster
        cursor = page.cursor
