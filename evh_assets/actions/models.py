"""Each model: its builds, where it runs, and whether it is vetted."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from evh_assets.actions.results import Result, results
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.status import arm_status, onboarding_status
from evh_assets.domain.address import address_of, is_hosted, is_hosted_deployment
from evh_assets.domain.changes import Change
from evh_assets.domain.facts import deployment_facts
from evh_assets.domain.record import CheckBlock, Deployment, Record, deployment_key
from evh_assets.domain.secrets import without_secrets
from evh_assets.domain.staleness import behaviour_alarm, builds_since, same_fact, why_stale
from evh_assets.domain.values import Doc

Status = Literal["vetted", "onboarded", "check", "none"]


@dataclass(frozen=True)
class DeploymentView:
    id: str
    where: str
    server: str | None
    build: str | None  # its digest, file hash or revision
    quantization: str | None
    hosting: str
    onboarding: str | None  # PASS or CHECK
    state: str
    verified: bool
    unverified_because: str | None
    reasons: list[Change]


@dataclass(frozen=True)
class ModelView:
    model_id: str
    kind: str | None  # unknown without a record
    status: Status
    hosting: list[str]
    has_record: bool = True
    weights: str | None = None
    settings: Doc = field(default_factory=dict)
    deployments: list[DeploymentView] = field(default_factory=list)
    builds_differ: bool = False  # one tag is two builds
    arms: list[str] = field(default_factory=list)
    best: list[Result] = field(default_factory=list)  # on each dataset


@dataclass(frozen=True)
class ModelFilter:
    kind: str | None = None
    where: str | None = None  # hosted, self-hosted, or a machine
    status: str | None = None
    model: str | None = None  # a glob

    def keeps(self, model: ModelView) -> bool:
        places = [*model.hosting, *(name for d in model.deployments for name in (d.id, d.where))]
        return (
            self.kind in (None, model.kind)
            and self.where in (None, *places)
            and self.status in (None, model.status)
            and (self.model == model.model_id or fnmatchcase(model.model_id, self.model or "*"))
        )


def models(snapshot: Snapshot, ranked: Iterable[Result] | None = None) -> list[ModelView]:
    """Models that only an arm or a run names come last. `ranked` saves working out the results."""
    arms: dict[str, list[str]] = defaultdict(list)
    hosting: dict[str, set[str]] = defaultdict(set)
    named = {
        config_id: (run.model_record, run.addressing)
        for config_id, (*_, run) in snapshot.history.items()
    } | {plan.id: (plan.arm.model_record, plan.params) for plan in snapshot.arms.values()}
    for config_id, (model_id, params) in sorted(named.items()):
        aliased = snapshot.aliased(params.get("model"))
        if name := model_id or (aliased.model_id if aliased else params.get("model")):
            arms[str(name)].append(config_id)
            hosting[str(name)].add(_hosting(is_hosted(address_of(params, {}), None)))
    owner = {config_id: name for name, ids in arms.items() for config_id in ids}
    best: dict[str | None, dict[str, Result]] = defaultdict(dict)
    for result in results(snapshot) if ranked is None else ranked:
        best[owner.get(result.config_id)].setdefault(result.dataset_id, result)
    views = []
    for name in [*snapshot.records, *sorted(arms.keys() - snapshot.records.keys())]:
        common: Doc = {"arms": arms.get(name, []), "best": list(best[name].values())}
        if record := snapshot.records.get(name):
            places = [
                _deployment(snapshot, record, deployment) for deployment in record.deployments
            ]
            common |= {
                "weights": record.weights,
                "settings": without_secrets(record.settings),
                "deployments": places,
            }
            hosted = sorted({place.hosting for place in places} or hosting[name])
            status, differ = _status(snapshot, record), builds_differ(record)
            views.append(
                ModelView(name, record.kind, status, hosted, builds_differ=differ, **common)
            )
        else:
            views.append(
                ModelView(name, None, "none", sorted(hosting[name]), has_record=False, **common)
            )
    return views


def builds_differ(record: Record) -> bool:
    tagged = [(d.model, d.digest) for d in record.deployments if d.digest]
    return any(
        tag == other_tag and not same_fact("weights.digest", digest, other_digest)
        for tag, digest in tagged
        for other_tag, other_digest in tagged
    )


def _hosting(hosted: bool) -> str:
    return "hosted" if hosted else "self-hosted"


def _deployment(snapshot: Snapshot, record: Record, deployment: Deployment) -> DeploymentView:
    status = onboarding_status(snapshot, record, deployment)
    return DeploymentView(
        deployment.id,
        deployment.where,
        deployment.server or ("in process" if deployment.in_process else None),
        deployment.digest or deployment.file_hash or deployment.revision,
        deployment.quantization or deployment.precision,
        _hosting(is_hosted_deployment(deployment)),
        status.verdict,
        status.state,
        status.verified,
        status.unverified_because,
        status.reasons,
    )


def _status(snapshot: Snapshot, record: Record) -> Status:
    onboardings = [d.onboarding.status if d.onboarding else None for d in record.deployments]
    if "check" in onboardings:
        return "check"
    if not onboardings or None in onboardings:
        return "none"
    passed = ((name, block) for name, block in record.smokes.items() if block.status == "pass")
    current = any(not _build_changes(snapshot, record, *smoke) for smoke in passed)
    return "vetted" if current else "onboarded"


def _build_changes(
    snapshot: Snapshot, record: Record, config_id: str, smoke: CheckBlock
) -> list[Change]:
    """What has moved in the build since a smoke. One that names no deployment may be of any."""
    plan = snapshot.arms.get(config_id)
    if plan and plan.deployment and plan.record is record:
        return [why for why in arm_status(snapshot, plan)[0].reasons if why.part == "deployment"]
    made_on = (smoke.made_with or {}).get("deployment", {})
    candidates = [
        d for d in record.deployments if made_on.get("record") in (None, deployment_key(record, d))
    ]
    changes = [] if candidates else [Change("deployment", "record", made_on.get("record"), None)]
    for deployment in candidates:
        live = deployment.seen_as(snapshot.observed(record, deployment))
        was = made_on if "record" in made_on else deployment_facts(record, deployment)
        changes += why_stale({"deployment": was}, {"deployment": deployment_facts(record, live)})
        changes += builds_since(record, deployment, smoke.at) + behaviour_alarm(deployment)
    return changes
