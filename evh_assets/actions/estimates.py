"""What a smoke or a run will take, from the arm's last one."""

from dataclasses import dataclass

from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.values import Doc

_SMOKE_CALLS = 5  # three items, the first of them again, and the longest


@dataclass(frozen=True)
class Estimate:
    """None is unknown."""

    may_cost: bool
    seconds: float | None = None
    usd: float | None = None
    worst_usd: float | None = None
    rescores: bool = False  # from stored outputs, with no model call


def arm_estimate(snapshot: Snapshot, plan: ArmPlan, kind: str = "run") -> Estimate:
    projected, run = _projection(snapshot, plan), snapshot.newest_run(plan.id)
    if projected.get("minutes") is not None and projected.get("items"):
        basis, seconds = projected["items"], projected["minutes"] * 60
        usd, worst = projected.get("usd"), projected.get("worst_usd")
    elif run and run.n_items and "latency_ms" in run.scores:
        basis = run.n_items
        seconds, usd, worst = run.scores["latency_ms"] / 1000 * basis, run.cost_usd, None
    else:
        return Estimate(may_cost(snapshot, plan))
    n_items = plan.data["n_items"] if plan.data else basis
    calls, at_once = (
        (n_items, plan.concurrency) if kind == "run" else (min(n_items + 1, _SMOKE_CALLS), 1)
    )
    share = calls / basis
    seconds = float(seconds or 0) * share / at_once + (projected.get("load_s") or 0)
    return Estimate(may_cost(snapshot, plan), seconds, usd and usd * share, worst and worst * share)


def may_cost(snapshot: Snapshot, plan: ArmPlan) -> bool:
    """A user's adapter can call anything, so what it has cost before counts too."""
    run = snapshot.newest_run(plan.id)
    return bool(plan.may_cost or _projection(snapshot, plan).get("usd") or (run and run.cost_usd))


def _projection(snapshot: Snapshot, plan: ArmPlan) -> Doc:
    smoke = snapshot.smoke(plan)
    return (smoke.report.get("projection") if smoke else None) or {}
