"""Bringing a result up to date from stored outputs, when only its scoring has moved."""

from collections.abc import Iterable
from pathlib import Path

from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.rescore import has_outputs
from evh_assets.actions.session import items_of, scorer_of
from evh_assets.actions.smoke import why_unscorable
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.status import arm_status
from evh_assets.domain.changes import Change
from evh_assets.domain.flags import Check, Flag, judged
from evh_assets.store.runs import read_rows
from evh_assets.store.smokes import write_smoke


def reusable_run(snapshot: Snapshot, plan: ArmPlan, kind: str, *, by_choice: bool) -> Path | None:
    """The run whose outputs can renew the arm's stale smoke or run.

    `by_choice`, a person vouches that a change to their adapter touched only its scorer.
    """
    smoke, run, _ = arm_status(snapshot, plan)
    asset = smoke if kind == "smoke" else run
    scoring: tuple[str, ...] = ("scorer.", "reference")
    if by_choice and not plan.instrument.scorer:
        scoring += ("adapter.sha256", "adapter.imports.")
    if asset.state != "stale" or asset.nothing_ran or not run.path:
        return None
    folder = plan.project.root / run.path
    return (
        folder if _only(scoring, [*asset.reasons, *run.reasons]) and has_outputs(folder) else None
    )


def rescore_smoke(snapshot: Snapshot, plan: ArmPlan, folder: Path) -> Check:
    """The stored smoke, with its check of valid output made anew on the run's outputs."""
    block = snapshot.smoke(plan)
    assert block
    tried = {one.get("item") for one in block.report.get("items", ())}
    outputs = {
        row["item_id"]: row["output"] for row in read_rows(folder) if row["item_id"] in tried
    }
    stored = (Flag(*text.partition(": ")[::2]) for text in (*block.flags, *block.accepted))
    flags, scorer = [flag for flag in stored if flag.kind != "valid output"], scorer_of(plan)
    for item in items_of(plan):
        if item.id in outputs and (why := why_unscorable(outputs[item.id], item, scorer)):
            flags.append(Flag("valid output", f"'{item.id}': {why}"))
            break
    now = plan.facts()
    made_with = (block.made_with or {}) | {part: now[part] for part in ("instrument", "data")}
    report = block.report | {"notes": ["scored again from stored outputs, with no model call"]}
    check = judged(plan.id, flags, report, made_with, (plan.record, plan.deployment))
    write_smoke(plan.project, plan.id, plan.arm.model_record, check.block() | {"at": block.at})
    return check


def _only(fields: tuple[str, ...], reasons: Iterable[Change]) -> bool:
    return all(r.part in ("instrument", "data") and r.field.startswith(fields) for r in reasons)
