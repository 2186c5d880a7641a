"""One onboarding, smoke or run as a step of a launch, by `refresh` or by Dagster."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Literal

from evh_assets.actions.call_loop import OnProgress
from evh_assets.actions.onboard import onboard
from evh_assets.actions.plan import ArmPlan, plan_arm
from evh_assets.actions.run import RunOptions, RunResult, run_arm
from evh_assets.actions.smoke import smoke_arm
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.spending import UNPRICED_CHECK_USD, NotPaidFor, Purse, within_budget
from evh_assets.actions.status import AssetStatus, arm_status, onboarding_status
from evh_assets.domain.address import address_of, endpoint_params, is_hosted
from evh_assets.domain.errors import EvhError
from evh_assets.domain.flags import Check
from evh_assets.domain.secrets import redacted
from evh_assets.store.files import lock
from evh_assets.store.project import Project

StepKind = Literal["onboarding", "smoke", "run"]
_HEADROOM = 2  # over a run's worst projection, held from the day's budget while it runs


@dataclass(frozen=True)
class Step:
    kind: StepKind
    id: str  # `model@deployment`, or a config id


@dataclass(frozen=True)
class Launch:
    confirmed: bool = False  # a person named this step, or confirmed its projection
    force: bool = False  # do it even if it is fresh
    on_progress: OnProgress | None = None


@dataclass(frozen=True)
class Estimate:
    """From the arm's last smoke or run. None is unknown."""

    may_cost: bool
    seconds: float | None = None
    usd: float | None = None
    worst_usd: float | None = None


@dataclass(frozen=True)
class Outcome:
    kind: StepKind
    id: str
    state: Literal["done", "fresh", "skipped", "failed"]
    detail: str | None = None  # why it was skipped, or failed
    check: Check | None = None
    run: RunResult | None = None
    exit_code: int = field(default=0, repr=False)


def take_step(project: Project, step: Step, launch: Launch) -> Outcome:
    """Do the step if it is stale or missing now. Two launches at once pay once."""
    outcome = Outcome(step.kind, step.id, "fresh")
    try:
        with lock(project, f"{step.kind} {step.id}"):
            snapshot = Snapshot(project)
            if not launch.force and not step_status(snapshot, step).needs_work:
                return outcome
            if step.kind == "run" and not launch.force:
                smoke = step_status(snapshot, Step("smoke", step.id))
                if smoke.nothing_ran and smoke.state == "fresh":
                    raise EvhError("nothing ran in its smoke: `evh arm-smoke` shows why")
            with _paid_for(snapshot, step, launch) as purse:
                return _done(snapshot, step, launch, purse)
    except NotPaidFor as error:
        return replace(outcome, state="skipped", detail=str(error), exit_code=error.exit_code)
    except EvhError as error:
        return replace(
            outcome, state="failed", detail=redacted(str(error)), exit_code=error.exit_code
        )


def step_status(snapshot: Snapshot, step: Step) -> AssetStatus:
    if step.kind != "onboarding":
        return arm_status(snapshot, _plan(snapshot, step))[step.kind == "run"]
    if step.id not in snapshot.deployments:
        raise EvhError(
            f"there is no deployment {step.id}, or its record is broken: see `evh validate`"
        )
    return onboarding_status(snapshot.project, *snapshot.deployments[step.id])


def estimate(snapshot: Snapshot, step: Step) -> Estimate:
    if step.kind == "onboarding":
        _, deployment = snapshot.deployments[step.id]
        arms = [plan for plan in snapshot.arms.values() if plan.deployment_key == step.id]
        hosted = is_hosted(address_of(endpoint_params(deployment), os.environ), deployment)
        return Estimate(hosted or any(_may_cost(snapshot, plan) for plan in arms))
    return arm_estimate(snapshot, _plan(snapshot, step), step.kind)


def arm_estimate(snapshot: Snapshot, plan: ArmPlan, kind: StepKind = "run") -> Estimate:
    may_cost, smoke, run = (
        _may_cost(snapshot, plan),
        snapshot.smoke(plan),
        snapshot.newest_run(plan.id),
    )
    projected = (smoke.report.get("projection") if smoke else None) or {}
    if projected.get("minutes") is not None and projected.get("items"):
        basis = projected["items"]
        seconds, usd, worst = (
            projected["minutes"] * 60,
            projected.get("usd"),
            projected.get("worst_usd"),
        )
    elif run and run.n_items and "latency_ms" in run.scores:
        basis = run.n_items
        seconds, usd, worst = run.scores["latency_ms"] / 1000 * basis, run.cost_usd, None
    else:
        return Estimate(may_cost)
    n_items = (plan.data or {}).get("n_items", basis)
    share = (n_items if kind == "run" else min(n_items, 4) + 1) / basis
    seconds = seconds * share / (plan.concurrency if kind == "run" else 1) + projected.get(
        "load_s", 0
    )
    return Estimate(may_cost, seconds, usd and usd * share, worst and worst * share)


def _may_cost(snapshot: Snapshot, plan: ArmPlan) -> bool:
    """A user's adapter can call anything, so what it has cost before counts too."""
    if plan.may_cost:
        return True
    smoke, run = snapshot.smoke(plan), snapshot.newest_run(plan.id)
    projected = (smoke.report.get("projection") if smoke else None) or {}
    return bool(projected.get("usd") or (run and run.cost_usd))


def _plan(snapshot: Snapshot, step: Step) -> ArmPlan:
    return snapshot.arms.get(step.id) or plan_arm(snapshot.project, step.id)


def _paid_for(
    snapshot: Snapshot, step: Step, launch: Launch
) -> AbstractContextManager[Purse | None]:
    if launch.confirmed or not (projected := estimate(snapshot, step)).may_cost:
        return nullcontext()
    what = f"{step.kind} {step.id}"
    if step.kind == "run":
        worst = _HEADROOM * (projected.worst_usd or projected.usd or 0) + UNPRICED_CHECK_USD
        return within_budget(snapshot.project, what, projected.usd, worst)
    usd = UNPRICED_CHECK_USD if projected.usd is None else projected.usd
    return within_budget(snapshot.project, what, usd)


def _done(snapshot: Snapshot, step: Step, launch: Launch, purse: Purse | None) -> Outcome:
    outcome = Outcome(step.kind, step.id, "done")
    if step.kind == "run":
        return _ran(_plan(snapshot, step), outcome, launch, purse)
    if step.kind == "smoke":
        check = smoke_arm(_plan(snapshot, step))
    else:
        record, deployment = snapshot.deployments[step.id]
        check = onboard(snapshot.project, record.model_id, deployment.id)
    if purse:
        purse.spent_usd = check.report.get("spent_usd")
    if step.kind == "smoke" and check.report.get("ran") == 0:
        detail = f"nothing ran: {'; '.join(map(str, check.flags + check.accepted))}"
        return replace(outcome, state="failed", detail=detail, check=check, exit_code=3)
    return replace(outcome, check=check)


def _ran(plan: ArmPlan, outcome: Outcome, launch: Launch, purse: Purse | None) -> Outcome:
    options = RunOptions(resume_if_possible=True, on_progress=launch.on_progress)
    if purse:
        options = replace(options, max_more_usd=purse.held_usd)
    try:
        [run] = run_arm(plan, options)
    except EvhError:
        if purse:
            purse.spent_usd = 0  # a refusal comes before any call
        raise
    if purse:
        purse.spent_usd = run.paid_usd
    if run.complete:
        return replace(outcome, run=run)
    return replace(outcome, state="failed", detail=run.stopped, run=run, exit_code=run.exit_code)
