"""Doing exactly what is stale or missing."""

from collections.abc import Callable
from dataclasses import dataclass

from evh_assets.actions.estimates import Estimate
from evh_assets.actions.live import observe_all
from evh_assets.actions.selection import Selection
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.status import AssetStatus, migration_notices, status_of
from evh_assets.actions.steps import Launch, Outcome, Step, StepKind, estimate, take_step
from evh_assets.domain.changes import Change
from evh_assets.domain.staleness import build_changes
from evh_assets.store.project import Project

_ORDER: tuple[StepKind, ...] = ("onboarding", "smoke", "run")


@dataclass(frozen=True)
class PlannedStep:
    kind: StepKind
    id: str
    state: str
    reasons: list[Change]
    estimate: Estimate
    adopts: list[Change]  # of an onboarding: how the live build differs from its record


@dataclass(frozen=True)
class RefreshPlan:
    steps: list[PlannedStep]
    unreachable: dict[str, str]
    problems: list[str]
    notices: list[str]


def plan_refresh(
    project: Project, selection: Selection, *, rescore_only: bool = False
) -> RefreshPlan:
    """Asks the servers first, which is free, so that a moved tag is in the plan."""
    snapshot = Snapshot(project)
    selection.must_match(snapshot)
    unreachable = {} if rescore_only else observe_all(snapshot, selection)
    status = status_of(snapshot, selection)
    steps = [
        PlannedStep(
            kind,
            asset.id,
            asset.state,
            asset.reasons,
            estimate(snapshot, Step(kind, asset.id), rescore_only=rescore_only),
            _adopts(snapshot, asset),
        )
        for kind in _ORDER
        for asset in _due(snapshot, status.assets, kind)
    ]
    if rescore_only:
        steps = [step for step in steps if step.estimate.rescores]
    return RefreshPlan(steps, unreachable, status.problems, migration_notices(snapshot))


def refresh(
    project: Project,
    selection: Selection,
    launch_of: Callable[[Step], Launch | None],
    on_outcome: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    """What is due is worked out anew for each kind, since an onboarding can change that.

    A step for which `launch_of` gives None is left out.
    """
    outcomes: list[Outcome] = []
    blocked: dict[str | None, Outcome] = {}
    for kind in _ORDER:
        snapshot = Snapshot(project)
        for asset in _due(snapshot, status_of(snapshot, selection).assets, kind):
            if not (launch := launch_of(step := Step(kind, asset.id))):
                continue
            before = blocked.get(asset.id) or blocked.get(asset.deployment)
            if before and before.state == "failed":
                detail = f"the {before.kind} of {before.id} failed"
                outcome = Outcome(kind, asset.id, "skipped", detail, exit_code=before.exit_code)
            else:
                outcome = take_step(project, step, launch)
                blocked[asset.id] = outcome
            outcomes.append(outcome)
            on_outcome(outcome)
    return outcomes


def _due(snapshot: Snapshot, assets: list[AssetStatus], kind: StepKind) -> list[AssetStatus]:
    return [
        asset
        for asset in assets
        if asset.kind == kind
        and asset.needs_work
        and not asset.archived
        and not (kind == "onboarding" and asset.id in snapshot.retired and asset.state == "missing")
    ]


def _adopts(snapshot: Snapshot, asset: AssetStatus) -> list[Change]:
    if asset.kind != "onboarding":
        return []
    record, deployment = snapshot.deployments[asset.id]
    return build_changes(record, deployment, snapshot.observed(record, deployment))
