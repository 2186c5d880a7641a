"""Watching hosted deployments: each one's behaviour, and its arms' smokes with their routes."""

import asyncio
from contextlib import nullcontext
from dataclasses import dataclass

from evh_assets.actions.live import observe_all
from evh_assets.actions.prober import Prober
from evh_assets.actions.selection import EVERYTHING, Selection
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.spending import UNPRICED_CHECK_USD, NotPaidFor, Purse, within_budget
from evh_assets.actions.steps import Launch, Outcome, Step, take_step
from evh_assets.actions.webhook import StateChange, announce
from evh_assets.domain.address import Address, endpoint_address, is_hosted_deployment
from evh_assets.domain.behaviour import Round, Verdict
from evh_assets.domain.errors import EvhError
from evh_assets.domain.item import CallFailed
from evh_assets.domain.record import Deployment, Record, deployment_key
from evh_assets.domain.secrets import redacted
from evh_assets.domain.values import Doc, present, timestamp
from evh_assets.servers.connection import connected
from evh_assets.store.files import lock
from evh_assets.store.project import Project
from evh_assets.store.records import deployment_entry, edit_record, section
from evh_assets.store.signatures import Signature, read_signature, write_signature


@dataclass(frozen=True)
class BehaviourCheck:
    id: str
    verdict: str  # same, changed, cannot tell or skipped
    detail: str | None = None


@dataclass(frozen=True)
class Resmoked:
    behaviour: list[BehaviourCheck]
    smokes: list[Outcome]
    changes: list[StateChange]
    notices: list[str]


def resmoke_hosted(
    project: Project, selection: Selection = EVERYTHING, *, confirmed: bool = False
) -> Resmoked:
    """A launch of many. Behaviour goes first, since the budget may not reach to the end."""
    snapshot = Snapshot(project)
    selection.must_match(snapshot)
    arms = [plan for plan in selection.arms(snapshot) if plan.is_hosted and not plan.arm.archived]
    watched = {
        key: (record, deployment)
        for key, (record, deployment) in selection.deployments(snapshot).items()
        if key not in snapshot.retired and is_hosted_deployment(deployment)
    }
    before = _states(snapshot)
    observe_all(snapshot, selection, only=watched)
    checks = [check_behaviour(project, *found, confirmed=confirmed) for found in watched.values()]
    launch = Launch(confirmed=confirmed, force=True)
    arms.sort(
        key=lambda plan: getattr(snapshot.smoke(plan), "at", "")
    )  # the longest unchecked first
    smokes = [take_step(project, Step("smoke", plan.id), launch) for plan in arms]
    after = _states(Snapshot(project))
    changes = [
        StateChange(*name, before.get(name), state)
        for name, state in after.items()
        if before.get(name, "pass") != state
    ]
    return Resmoked(checks, smokes, changes, announce(project, changes))


def check_behaviour(
    project: Project, record: Record, deployment: Deployment, *, confirmed: bool
) -> BehaviourCheck:
    key, address = deployment_key(record, deployment), endpoint_address(deployment)
    try:
        with lock(project, f"onboarding {key}"):
            signature = read_signature(project, key)
            if not (signature and address and deployment.behaviour):
                return BehaviourCheck(key, "skipped", "it has no signature: onboarding takes one")
            # Two rounds cost less than the onboarding, which took three.
            usd = deployment.onboarding.report.get("spent_usd") if deployment.onboarding else None
            usd = UNPRICED_CHECK_USD if usd is None else usd
            paid = (
                nullcontext(Purse(0))
                if confirmed
                else within_budget(project, f"behaviour {key}", usd)
            )
            with paid as purse:
                verdict, rounds, detail = asyncio.run(_asked(address, signature, purse))
            if verdict == "changed":
                write_signature(project, key, signature.model_copy(update={"alarm": rounds}))
            edit_record(project, record.model_id, lambda doc: _note(doc, deployment.id, verdict))
            return BehaviourCheck(key, verdict, detail)
    except NotPaidFor as error:
        return BehaviourCheck(key, "skipped", str(error))


async def _asked(
    address: Address, signature: Signature, purse: Purse
) -> tuple[Verdict, list[Round], str | None]:
    try:
        async with connected(address) as server:
            await server.observe()
            prober = Prober(server)
            verdict, rounds = await prober.judge(signature)
    except (EvhError, CallFailed) as error:
        return "cannot tell", [], redacted(str(error))
    purse.spent_usd = prober.spent_usd
    return verdict, rounds, "; ".join(prober.notes) or None


def _note(doc: Doc, deployment_id: str, verdict: Verdict) -> None:
    kept, now = section(deployment_entry(doc, deployment_id), "behaviour"), timestamp()
    if verdict == "cannot tell" and kept.get("verdict") == "changed":
        verdict = "changed"  # only a good check, or a person, ends an alarm
    good = now if verdict == "same" else None
    kept |= present({"verdict": verdict, "checked_at": now, "last_good": good})


def _states(snapshot: Snapshot) -> dict[tuple[str, str], str]:
    smokes = {plan.id: snapshot.smoke(plan) for plan in snapshot.arms.values()}
    states: dict[tuple[str, str], str] = {
        ("smoke", name): block.status for name, block in smokes.items() if block
    }
    for key, (_, deployment) in snapshot.deployments.items():
        if deployment.behaviour:
            states["behaviour", key] = deployment.behaviour.verdict.replace("dismissed", "same")
    return states
