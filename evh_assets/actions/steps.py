"""One onboarding, smoke or run as a step of a launch, by `refresh` or by Dagster."""

import platform
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Literal

from evh_assets.actions.call_loop import OnProgress
from evh_assets.actions.estimates import Estimate, arm_estimate, may_cost
from evh_assets.actions.onboard import onboard
from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.queues import OutOfReach
from evh_assets.actions.rescore import rescore
from evh_assets.actions.reuse import rescore_smoke, reusable_run
from evh_assets.actions.run import RunOptions, RunResult, run_arm
from evh_assets.actions.smoke import smoke_arm
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.spending import UNPRICED_CHECK_USD, NotPaidFor, Purse, within_budget
from evh_assets.actions.status import AssetStatus, arm_status, onboarding_status
from evh_assets.domain.address import api_root, is_hosted_deployment
from evh_assets.domain.errors import EvhError
from evh_assets.domain.flags import Check
from evh_assets.domain.secrets import redacted
from evh_assets.store.files import lock
from evh_assets.store.project import Project
from evh_assets.store.slots import slot

StepKind = Literal["onboarding", "smoke", "run"]
_HOSTED_SLOTS = 4
_HEADROOM = 2  # over a run's worst projection, held from the day's budget while it runs


@dataclass(frozen=True)
class Step:
    kind: StepKind
    id: str  # `model@deployment`, or a config id


@dataclass(frozen=True)
class Launch:
    confirmed: bool = False  # a person named this step, or confirmed its projection
    force: bool = False  # do it even if it is fresh
    rescore_only: bool = False  # call no model; a person vouches that only the scoring changed
    on_progress: OnProgress | None = None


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
            if reused := _from_stored_outputs(snapshot, step, launch):
                return reused
            if launch.rescore_only:
                raise NotPaidFor("it needs calls to the model, which --rescore-only rules out")
            if step.kind == "run" and not launch.force:
                smoke = step_status(snapshot, Step("smoke", step.id))
                if smoke.nothing_ran and smoke.state == "fresh":
                    raise EvhError("nothing ran in its smoke: `evh arm-smoke` shows why")
            with _slot(snapshot, step), _paid_for(snapshot, step, launch) as purse:
                return _done(
                    Snapshot(project), step, launch, purse
                )  # as the files are after the wait
    except (NotPaidFor, OutOfReach) as error:
        return replace(outcome, state="skipped", detail=str(error), exit_code=error.exit_code)
    except OSError as error:
        return replace(outcome, state="failed", detail=redacted(str(error)), exit_code=3)
    except EvhError as error:
        return replace(
            outcome, state="failed", detail=redacted(str(error)), exit_code=error.exit_code
        )


def step_status(snapshot: Snapshot, step: Step) -> AssetStatus:
    if step.kind != "onboarding":
        return arm_status(snapshot, snapshot.arm(step.id))[step.kind == "run"]
    if step.id not in snapshot.deployments:
        raise EvhError(
            f"there is no deployment {step.id}, or its record is broken: see `evh validate`"
        )
    return onboarding_status(snapshot, *snapshot.deployments[step.id])


def estimate(snapshot: Snapshot, step: Step, *, rescore_only: bool = False) -> Estimate:
    if step.kind == "onboarding":
        _, deployment = snapshot.deployments[step.id]
        arms = [plan for plan in snapshot.arms.values() if plan.deployment_key == step.id]
        hosted = is_hosted_deployment(deployment)
        return Estimate(hosted or any(may_cost(snapshot, plan) for plan in arms))
    plan = snapshot.arm(step.id)
    if reusable_run(snapshot, plan, step.kind, by_choice=rescore_only):
        return Estimate(may_cost=False, rescores=True)
    return arm_estimate(snapshot, plan, step.kind)


def _from_stored_outputs(snapshot: Snapshot, step: Step, launch: Launch) -> Outcome | None:
    if step.kind == "onboarding" or launch.force:
        return None
    plan, done = snapshot.arm(step.id), Outcome(step.kind, step.id, "done", "scored again")
    folder = reusable_run(snapshot, plan, step.kind, by_choice=launch.rescore_only)
    if folder and step.kind == "smoke":
        return replace(done, check=rescore_smoke(snapshot, plan, folder))
    return replace(done, run=rescore(plan, folder)) if folder else None


def _slot(snapshot: Snapshot, step: Step) -> AbstractContextManager[None]:
    """Queueing on a self-hosted machine would spoil its figures of speed and determinism."""
    if step.kind == "onboarding":
        _, deployment = snapshot.deployments[step.id]
        place, hosted = deployment.where, is_hosted_deployment(deployment)
    else:
        plan = snapshot.arm(step.id)
        url = plan.address.url if plan.address else None
        place = plan.machine or (api_root(url).split("/")[2] if url else platform.node())
        hosted = plan.is_hosted
    return slot(
        snapshot.project, place, snapshot.settings.slots.get(place, _HOSTED_SLOTS if hosted else 1)
    )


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
        return _ran(snapshot.arm(step.id), outcome, launch, purse)
    if step.kind == "smoke":
        check = smoke_arm(snapshot.arm(step.id))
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
