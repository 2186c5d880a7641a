"""The sensors that keep Dagster in step with the files, and the files with the servers."""

from collections.abc import Sequence

import dagster as dg

from evh_assets.actions.live import observe_all
from evh_assets.actions.snapshot import Snapshot
from evh_assets.defs.events import behind, current
from evh_assets.defs.graph import Node, nodes_of
from evh_assets.defs.reloading import reload_definitions
from evh_assets.defs.states import States, short_hash
from evh_assets.store.cache import save_caches
from evh_assets.store.project import Project

_ASSETS_PER_TICK = 2500  # a longer tick would hold up shutting down
_RUNNING = dg.DefaultSensorStatus.RUNNING


def files_sensor(project: Project, loaded: Sequence[Node], cron: str) -> dg.SensorDefinition:
    @dg.sensor(name="files", minimum_interval_seconds=3, default_status=_RUNNING)
    def files(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Shows edits, work done by the CLI, and a fresh clone. It launches nothing."""
        snapshot = Snapshot(project)
        nodes = nodes_of(snapshot)
        now = current(States(snapshot), nodes)
        save_caches(project)
        if nodes != loaded or snapshot.settings.resmoke_cron != cron:
            reload_definitions()
        # With neither side changed, comparing every asset's latest event would find nothing.
        of_files = [
            (one.state.stamp, len(one.state.moved), *one.inputs.values())
            for one in now
            if one.state
        ]
        cursor = short_hash([of_files, _log_position(context.instance)])
        if cursor == context.cursor:
            return dg.SensorResult(skip_reason="In step with the files.", cursor=cursor)
        new = behind(context.instance, now)
        events = [event for one in new[:_ASSETS_PER_TICK] for event in one.events()]
        return dg.SensorResult(asset_events=list(events), cursor="behind" if new else cursor)

    return files


def servers_sensor(project: Project) -> dg.SensorDefinition:
    @dg.sensor(name="servers", minimum_interval_seconds=15, default_status=_RUNNING)
    def servers() -> dg.SkipReason:
        """Asks each self-hosted server that this checkout has used what it serves. This is free."""
        unreachable = observe_all(Snapshot(project), unasked=True)
        return dg.SkipReason(
            "; ".join(f"{key}: {why}" for key, why in unreachable.items()) or "Asked."
        )

    return servers


def _log_position(instance: dg.DagsterInstance) -> object:
    """Moves with every new event, and with a wipe."""
    return instance.event_log_storage.get_maximum_record_id(), len(instance.get_asset_keys())
