"""What is worth a look in a project, though nothing is wrong with its files."""

from collections.abc import Iterator
from contextlib import suppress

from evh_assets.actions.models import builds_differ
from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.errors import BadFile
from evh_assets.domain.flags import evh_command
from evh_assets.store.records import record_path
from evh_assets.store.runs import STARTED, stopped_runs
from evh_assets.store.yaml_reading import line_of


def advice(snapshot: Snapshot) -> Iterator[BadFile]:
    for plan in snapshot.arms.values():
        if plan.arm.archived:
            continue
        with suppress(BadFile):  # a broken smoke is among the problems
            if not snapshot.smoke(plan):
                fix = evh_command("arm-smoke", "--config", plan.id)
                yield BadFile(plan.path, f"never smoked: {fix}")
        record = plan.record or snapshot.aliased(plan.params.get("model"))
        if record and record.capabilities.get("reasons") and not plan.params.get("max_tokens"):
            yield plan.problem("a reasoning model with no max_tokens can run on: set one", "params")
    for record in snapshot.records.values():
        path = record_path(snapshot.project, record.model_id)
        if builds_differ(record):
            problem = "one tag is two builds on its deployments: pull the same, or use two tags"
            yield BadFile(path, problem, line_of(path, ["deployments"]))
        for key, value in record.settings.items():
            if value is not None and not record.settings_why.get(key):
                fix = evh_command("model-set", record.model_id, f"{key}={value}", "--why", "REASON")
                yield BadFile(
                    path, f"settings.{key} has no reason: {fix}", line_of(path, ["settings", key])
                )
    for folder, started in stopped_runs(snapshot.project):
        fix = evh_command("run", "--config", str(started.get("config_id")), "--resume", folder.name)
        yield BadFile(folder / STARTED, f"this run is not complete: delete its folder, or {fix}")
