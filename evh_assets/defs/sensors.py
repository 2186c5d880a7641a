"""The sensors that keep Dagster in step with the files, and the files with the servers."""

from collections.abc import Sequence

import dagster as dg

from evh_assets.actions.live import observe_all
from evh_assets.actions.snapshot import Snapshot
from evh_assets.defs.events import catch_up, current
from evh_assets.defs.graph import Node, nodes_of
from evh_assets.defs.reloading import reload_definitions
from evh_assets.defs.states import States, short_hash
from evh_assets.store.cache import save_caches
from evh_assets.store.project import Project

_LONGEST_TICK_S = 20  # a longer one would hold up shutting down, and time out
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
        # Reported here, an event takes a third of the time that it takes through the daemon.
        count = catch_up(context.instance, now, _LONGEST_TICK_S)
        return dg.SensorResult(
            skip_reason=f"{count} assets were behind.", cursor="behind" if count else cursor
        )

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
