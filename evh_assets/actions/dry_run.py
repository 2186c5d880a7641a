"""What a run would do, found without calling anything."""

from dataclasses import dataclass

from evh_assets.actions.estimates import arm_estimate
from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.run import RunOptions, repeat_advice
from evh_assets.actions.session import check_runnable
from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.flags import evh_command
from evh_assets.domain.values import Doc


@dataclass(frozen=True)
class RunPreview:
    config_id: str
    deployment: str | None
    calls: int
    concurrency: int
    seconds: float | None
    usd: float | None
    settings: Doc
    notes: list[str]
    dry_run: bool = True


def preview_run(plan: ArmPlan, options: RunOptions) -> RunPreview:
    calls = check_runnable(plan)["n_items"] * options.repeat
    concurrency = options.concurrency or plan.concurrency
    parts, projected = plan.parts({}, {}, {}), arm_estimate(Snapshot(plan.project), plan)
    notes = [repeat_advice(plan) if options.repeat > 1 else None]
    if projected.seconds is None:
        notes.append(
            f"`{evh_command('arm-smoke', '--config', plan.id)}` projects its time and cost"
        )
    return RunPreview(
        plan.id,
        parts["deployment"]["id"] or str(plan.code["adapter"]["id"]),
        calls,
        concurrency,
        projected.seconds and projected.seconds * options.repeat * plan.concurrency / concurrency,
        projected.usd and projected.usd * options.repeat,
        parts["settings"],
        [note for note in notes if note],
    )
