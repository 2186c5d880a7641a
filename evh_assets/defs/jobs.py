"""The jobs and the schedule. Each ends with Dagster in step with the files."""

import dagster as dg

from evh_assets.actions.migrate import migrate, undo_migration
from evh_assets.actions.resmoke import resmoke_hosted
from evh_assets.actions.snapshot import Snapshot
from evh_assets.defs.events import catch_up, current, kept_open
from evh_assets.defs.graph import nodes_of
from evh_assets.defs.history import load_history
from evh_assets.defs.states import States
from evh_assets.domain.documents import document
from evh_assets.domain.secrets import redacted
from evh_assets.store.cache import save_caches
from evh_assets.store.project import Project


class MigrationConfig(dg.Config):
    dry_run: bool = False
    undo: bool = False


def synced(instance: dg.DagsterInstance, snapshot: Snapshot) -> int:
    count = catch_up(instance, current(States(snapshot), nodes_of(snapshot)))
    save_caches(snapshot.project)
    return count


def sync_job(project: Project) -> dg.JobDefinition:
    @dg.op(name="sync_from_files")
    def sync_op(context: dg.OpExecutionContext) -> None:
        context.log.info(f"{synced(context.instance, Snapshot(project))} assets were behind.")

    about = "Show what the files hold now. It calls no model."
    return _job("sync", about, sync_op)


def migration_job(project: Project) -> dg.JobDefinition:
    @dg.op(name="migrate")
    def migrate_op(context: dg.OpExecutionContext, config: MigrationConfig) -> None:
        if config.undo and not config.dry_run:
            context.log.info(str(undo_migration(project)))
            synced(context.instance, Snapshot(project))
            return
        done = migrate(project, dry_run=config.dry_run)
        context.log.info(redacted("\n".join(done.lines())))
        context.add_output_metadata({"report": dg.MetadataValue.json(document(done))})
        if not config.dry_run:
            snapshot = Snapshot(project)
            with kept_open(context.instance):
                context.log.info(f"Loaded {load_history(context.instance, snapshot)} earlier runs.")
            synced(context.instance, snapshot)
        for one in done.skipped:
            context.log.warning(redacted(f"{one.path}: {one.why}"))

    about = "Bring v4 runs to fingerprint v5, and load every run into its assets' history."
    return _job("fingerprint_migrate", about, migrate_op)


def resmoke_job(project: Project) -> dg.JobDefinition:
    @dg.op(name="resmoke")
    def resmoke_op(context: dg.OpExecutionContext) -> None:
        found = resmoke_hosted(project)
        for check in found.behaviour:
            context.log.info(f"behaviour {check.verdict}: {check.id}. {check.detail or ''}")
        for smoke in found.smokes:
            verdict = smoke.check.verdict if smoke.check else smoke.state
            context.log.info(f"smoke {smoke.id}: {verdict}. {smoke.detail or ''}")
        for line in (*found.changes, *found.notices):
            context.log.warning(str(line))
        synced(context.instance, Snapshot(project))

    about = "Check each hosted deployment's behaviour and re-smoke its arms, within the budget."
    return _job("resmoke_hosted", about, resmoke_op)


def resmoke_schedule(job: dg.JobDefinition, cron: str) -> dg.ScheduleDefinition:
    """Off until someone switches it on in their own instance, so that a clone never spends."""
    return dg.ScheduleDefinition(
        name="resmoke_hosted",
        job=job,
        cron_schedule=cron,
        execution_timezone="UTC",
        description=job.description,
        default_status=dg.DefaultScheduleStatus.STOPPED,
    )


def _job(name: str, description: str, op: dg.OpDefinition) -> dg.JobDefinition:
    graph = dg.GraphDefinition(name, node_defs=[op])
    return graph.to_job(description=description, executor_def=dg.in_process_executor)
