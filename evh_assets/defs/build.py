"""A project's Dagster definitions."""

import os
from contextlib import suppress
from pathlib import Path

import dagster as dg

from evh_assets.actions.queues import BROKER_VARIABLE
from evh_assets.actions.snapshot import Snapshot
from evh_assets.defs import jobs, sensors
from evh_assets.defs.assets import assets_of
from evh_assets.defs.graph import nodes_of
from evh_assets.domain.errors import missing_extra
from evh_assets.store.cache import save_caches
from evh_assets.store.project import Project


def evh_definitions(data_dir: str | Path | None = None) -> dg.Definitions:
    """To add these to your own: `dg.Definitions.merge(yours, evh_definitions("data"))`."""
    project = Project.find(Path(data_dir) if data_dir else None)
    snapshot = Snapshot(project)
    cron = snapshot.settings.resmoke_cron
    resmoke, schedules = jobs.resmoke_job(project), []
    with suppress(dg.DagsterInvalidDefinitionError):  # a bad cron must not take every asset out
        schedules.append(jobs.resmoke_schedule(resmoke, cron))
    nodes = nodes_of(snapshot)
    save_caches(project)
    assets = assets_of(project, nodes)
    executable = [asset for asset in assets if isinstance(asset, dg.AssetsDefinition)]
    refresh = dg.define_asset_job(
        "refresh",
        dg.AssetSelection.assets(*executable),
        description="Do what is stale or missing. Hosted models are called only within the budget.",
        executor_def=executor(),
    )
    return dg.Definitions(
        assets=assets,
        jobs=[
            jobs.sync_job(project),
            jobs.migration_job(project),
            resmoke,
            *([refresh] if executable else []),
        ],
        sensors=[sensors.files_sensor(project, nodes, cron), sensors.servers_sensor(project)],
        schedules=schedules,
    )


def executor() -> dg.ExecutorDefinition:
    """Celery's workers if there is a broker. Otherwise one process, which starts a step at once."""
    if not os.environ.get(BROKER_VARIABLE):
        return dg.in_process_executor
    try:
        from dagster_celery import celery_executor
    except ImportError:
        raise missing_extra("scale", f"{BROKER_VARIABLE} is set, and that") from None
    from_environment = {"env": BROKER_VARIABLE}  # so that its password reaches no run's config
    return celery_executor.configured({"broker": from_environment, "backend": from_environment})
