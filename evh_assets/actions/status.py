"""What is fresh, stale or missing, and why. Every face asks here, so that all agree."""

from dataclasses import dataclass, field, replace
from typing import Literal

from evh_assets.actions.assurance import doubt, is_unwatched
from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.selection import EVERYTHING, Selection
from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.address import is_hosted_deployment
from evh_assets.domain.changes import Change
from evh_assets.domain.errors import BadFile
from evh_assets.domain.facts import Facts, onboarding_facts, states_a_build
from evh_assets.domain.fingerprint import VERSION
from evh_assets.domain.record import CheckBlock, Deployment, Record, deployment_key, plain_digest
from evh_assets.domain.run import RunSummary
from evh_assets.domain.staleness import behaviour_alarm, builds_since, why_stale
from evh_assets.domain.values import Doc, present
from evh_assets.domain.wording import counted
from evh_assets.store.project import Project

Kind = Literal["onboarding", "smoke", "run", "fingerprint"]


@dataclass(frozen=True)
class AssetStatus:
    kind: Kind
    id: str
    state: Literal["fresh", "stale", "missing"] = "missing"
    verified: bool = False
    reasons: list[Change] = field(default_factory=list)
    at: str | None = None
    unverified_because: str | None = None
    verdict: str | None = None  # PASS or CHECK, of an onboarding or a smoke
    nothing_ran: bool = False  # a smoke in which every call failed
    path: str | None = None  # of a run
    deployment: str | None = None  # `model@deployment`
    archived: bool = False
    external: bool = False  # known from its runs alone

    @property
    def needs_work(self) -> bool:
        return (self.state != "fresh" or self.nothing_ran) and not self.external


@dataclass(frozen=True)
class Status:
    assets: list[AssetStatus]
    unreachable: dict[str, str]  # why, by deployment; only a live check fills it
    problems: list[str]
    notices: list[str]

    @property
    def stale(self) -> list[AssetStatus]:
        return [asset for asset in self.assets if asset.state == "stale" and not asset.archived]


def status(project: Project, selection: Selection = EVERYTHING, *, live: bool = False) -> Status:
    snapshot = Snapshot(project)
    selection.must_match(snapshot)
    unreachable: dict[str, str] = {}
    if live:
        from evh_assets.actions.live import observe_all

        unreachable = observe_all(snapshot, selection)
    return replace(status_of(snapshot, selection), unreachable=unreachable)


def status_of(snapshot: Snapshot, selection: Selection = EVERYTHING) -> Status:
    assets = [
        onboarding_status(snapshot, record, deployment)
        for record, deployment in selection.deployments(snapshot).values()
    ]
    for plan in selection.arms(snapshot):
        try:
            assets += arm_status(snapshot, plan)
        except BadFile as problem:
            snapshot.note_broken_arm(plan.path, problem)
    for config_id in selection.config_ids_without_arms(snapshot):
        run = run_status(snapshot, None, snapshot.history[config_id][-1])
        assets += [run, replace(run, kind="fingerprint")]
    return Status(assets, {}, [str(problem) for problem in snapshot.problems], notices(snapshot))


def migration_notices(snapshot: Snapshot) -> list[str]:
    old = sum(run.version == VERSION - 1 for run in snapshot.runs)
    if old or (snapshot.project.data / "models.yaml").exists():
        found = f"{counted(old, 'run')} with a v4 fingerprint" if old else "an old models.yaml"
        return [f"This project has {found}: `evh fingerprint-migrate` brings it up to date."]
    return []


def notices(snapshot: Snapshot) -> list[str]:
    told = migration_notices(snapshot)
    unwatched = [
        key
        for key, (_, deployment) in snapshot.deployments.items()
        if is_hosted_deployment(deployment)
        and is_unwatched(deployment, snapshot.settings)
        and key not in snapshot.retired
    ]
    if unwatched:
        told.append(
            f"Unwatched: {counted(len(unwatched), 'hosted route')}, such as {unwatched[0]}. Set "
            "daily_budget_usd, and switch on Dagster's resmoke_hosted schedule or run "
            "`evh arm-smoke --hosted`."
        )
    return told


def onboarding_status(snapshot: Snapshot, record: Record, deployment: Deployment) -> AssetStatus:
    asset = AssetStatus("onboarding", key := deployment_key(record, deployment), deployment=key)
    block = deployment.onboarding
    if block is None:
        return asset
    recorded = block.made_with or _facts_of_evh_onboarding(block, record)
    builds: tuple[Doc, Doc] = ({}, snapshot.observed(record, deployment))
    reasons = why_stale(
        recorded, *(onboarding_facts(record, deployment.seen_as(b)) for b in builds)
    )
    if not block.made_with and not reasons:
        reasons = builds_since(record, deployment, block.at)
    asset = _of_check(asset, block, recorded, reasons + behaviour_alarm(deployment))
    return _vouched_for(asset, snapshot, deployment)


def arm_status(snapshot: Snapshot, plan: ArmPlan) -> tuple[AssetStatus, AssetStatus, AssetStatus]:
    """The arm's smoke, run and fingerprint."""
    smoke = AssetStatus("smoke", plan.id)
    if block := snapshot.smoke(plan):
        recorded = block.made_with or {}
        reasons = _why_stale(snapshot, plan, recorded, block.at)
        smoke = _of_check(smoke, block, recorded, reasons or _evh_smoke_changes(block, plan))
        smoke = _vouched_for(smoke, snapshot, plan.deployment)
    run = AssetStatus("run", plan.id)
    if newest := snapshot.newest_run(plan.id):
        run = run_status(snapshot, plan, newest)
    smoke, run = (
        replace(asset, deployment=plan.deployment_key, archived=plan.arm.archived)
        for asset in (smoke, run)
    )
    return smoke, run, replace(run, kind="fingerprint")


def run_status(snapshot: Snapshot, plan: ArmPlan | None, run: RunSummary) -> AssetStatus:
    """Of any run, the newest or not. One whose arm is gone is history, and never stale."""
    reasons = _why_stale(snapshot, plan, run.facts, run.measured_at) if plan else []
    state: Literal["fresh", "stale"] = "stale" if reasons else "fresh"
    asset = AssetStatus(
        "run",
        run.config_id,
        state,
        run.verified,
        reasons,
        run.created_at,
        path=run.path,
        external=not plan,
    )
    on_record = plan and "record" in run.facts.get("deployment", {})
    return _vouched_for(
        asset, snapshot, plan.deployment if plan and on_record else None, run.measured_at
    )


def _vouched_for(
    asset: AssetStatus, snapshot: Snapshot, deployment: Deployment | None, at: str | None = None
) -> AssetStatus:
    if asset.verified:
        return asset
    why: str | None = "no build recorded"
    if deployment and deployment.behaviour and is_hosted_deployment(deployment):
        why = doubt(deployment, snapshot.settings, at or asset.at or "")
    return replace(asset, verified=not why, unverified_because=why)


def _why_stale(snapshot: Snapshot, plan: ArmPlan, recorded: Facts, at: str) -> list[Change]:
    """For any smoke or run of the arm, the newest or not, made at `at` on `recorded`."""
    views = [plan.facts()]
    if plan.record and plan.deployment:
        observed = snapshot.observed(plan.record, plan.deployment)
        views += [live] if (live := plan.facts(observed)) is not views[0] else []
    reasons = why_stale(recorded, *views)
    if "record" not in recorded.get("deployment", {}) and (home := _home(snapshot, plan)):
        reasons += builds_since(*home, at)
    return reasons + behaviour_alarm(plan.deployment)


def _home(snapshot: Snapshot, plan: ArmPlan) -> tuple[Record, Deployment] | None:
    """The arm's deployment or, for an arm that names none, the one that it can only have meant."""
    if plan.record and plan.deployment:
        return plan.record, plan.deployment
    record = plan.record or snapshot.aliased(plan.params.get("model"))
    if record is None:
        return None
    found = [d for d in record.deployments if plan.machine in (None, d.id, d.where)]
    if len(found) > 1 and plan.address and (url := plan.address.url):
        found = [d for d in found if d.endpoint and url.startswith(d.endpoint.base_url or " ")]
    return (record, found[0]) if len(found) == 1 else None


def _facts_of_evh_onboarding(block: CheckBlock, record: Record) -> Facts:
    """evh kept the digest that it found, and the reasoning settings that it probed with."""
    digest, chosen = block.report.get("digest_found"), block.report.get("chosen")
    facts: Facts = {"deployment": {"weights.digest": plain_digest(str(digest))} if digest else {}}
    facts["instrument"] = {"harness": "evh"}
    if isinstance(chosen, dict) and isinstance(chosen.get("settings"), dict):
        unprobed = {k: v for k, v in record.settings.items() if not k.startswith("reasoning")}
        facts["settings"] = present(unprobed | chosen["settings"])
    return facts


def _evh_smoke_changes(block: CheckBlock, plan: ArmPlan) -> list[Change]:
    """evh kept only some of a smoke's settings; the others are unknown."""
    kept = block.report.get("settings")
    if block.made_with or not isinstance(kept, dict):
        return []
    was = present(kept)
    return why_stale({"settings": was}, {"settings": {key: plan.params.get(key) for key in was}})


def _of_check(
    asset: AssetStatus, block: CheckBlock, on: Facts, reasons: list[Change]
) -> AssetStatus:
    return replace(
        asset,
        state="stale" if reasons else "fresh",
        verified=states_a_build(on.get("deployment", {})) and block.report.get("pinned", True),
        reasons=reasons,
        at=block.at,
        verdict=block.status.upper(),
        nothing_ran=block.report.get("ran") == 0,
    )
