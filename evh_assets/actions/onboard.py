"""Onboarding one deployment: probing it, and adopting the build that it serves."""

import asyncio
import json
from dataclasses import dataclass, field

from evh_assets.actions.plan import ArmPlan, plan_arm
from evh_assets.actions.prober import Prober
from evh_assets.actions.probes import probe_llm, reasoning_settings
from evh_assets.actions.queues import must_be_in_reach
from evh_assets.actions.smoke import try_arm
from evh_assets.actions.snapshot import Snapshot
from evh_assets.adapters.machine import hardware
from evh_assets.domain import behaviour
from evh_assets.domain.address import Address, endpoint_address
from evh_assets.domain.adoption import adopt
from evh_assets.domain.changes import listed
from evh_assets.domain.errors import EvhError, Refused
from evh_assets.domain.facts import onboarding_facts
from evh_assets.domain.flags import Check, Flag, evh_command, judged
from evh_assets.domain.item import CallFailed
from evh_assets.domain.record import Deployment, Record, deployment_key
from evh_assets.domain.route import route_flags
from evh_assets.domain.secrets import redacted, without_secrets
from evh_assets.domain.staleness import build_changes, live_changes
from evh_assets.domain.values import Doc, present, timestamp
from evh_assets.servers.connection import connected
from evh_assets.store.arms import find_arm, read_arm
from evh_assets.store.observations import note_observed
from evh_assets.store.project import Project
from evh_assets.store.records import (
    add_history,
    deployment_entry,
    edit_record,
    load_record,
    section,
)
from evh_assets.store.signatures import Signature, read_signature, write_signature

_ITEMS_THROUGH_AN_ARM = 2
_OF_THE_BUILD = ("build", "where it ran")  # a smoke's flags, which an onboarding settles


@dataclass
class _Found:
    """What probing showed, before any of it is written."""

    where: str
    build: Doc = field(default_factory=dict)
    flags: list[Flag] = field(default_factory=list)
    report: Doc = field(default_factory=dict)
    capabilities: Doc = field(default_factory=dict)
    signature: Signature | None = None  # a new one
    behaves: behaviour.Verdict | None = None  # against the signature that it had


def onboard(
    project: Project, model_id: str, deployment_id: str | None = None, config: str | None = None
) -> Check:
    """The record's settings are never changed."""
    if config:
        deployment_id = _deployment_for(project, model_id, deployment_id, config)
    record = load_record(project, model_id)
    if not record.deployments:
        fix = "`evh model-add URL` adds a served one, and --config ARM an in-process one"
        raise EvhError(f"model '{model_id}' has no deployment: {fix}")
    deployment = record.deployment(deployment_id)
    must_be_in_reach(deployment)
    address = endpoint_address(deployment)
    if record.kind == "llm" and address and not config:
        found = asyncio.run(_probed(project, record, deployment, address))
    else:
        found = _through(
            plan_arm(project, config) if config else _an_arm(project, record, deployment)
        )
    return _written(project, record, deployment, found)


def _deployment_for(project: Project, model_id: str, given: str | None, config: str) -> str:
    """The deployment that an arm stands for, which is added if the record lacks it."""
    arm, record = read_arm(project, find_arm(project, config)), load_record(project, model_id)
    if arm.model_record not in (None, model_id) or (given and arm.deployment not in (None, given)):
        named = f"{arm.model_record}@{arm.deployment}"
        raise EvhError(f"arm '{arm.config_id}' runs on {named}: give an arm of this deployment")
    chosen = (
        given or arm.deployment or (record.deployment(None).id if record.deployments else "local")
    )

    def add(doc: Doc) -> None:
        entries = doc.get("deployments") or []
        if chosen not in (entry["id"] for entry in entries):
            doc["deployments"] = [*entries, {"id": chosen, "where": "local"}]

    edit_record(project, model_id, add)
    return chosen


def _an_arm(project: Project, record: Record, deployment: Deployment) -> ArmPlan:
    key = deployment_key(record, deployment)
    arms = [plan for plan in Snapshot(project).arms.values() if plan.deployment_key == key]
    if not arms:
        raise EvhError(f"{key} has no endpoint to probe: give --config ARM, to onboard through it")
    return min(arms, key=lambda plan: (plan.arm.archived, plan.id))


def _through(plan: ArmPlan) -> _Found:
    trial = try_arm(plan, _ITEMS_THROUGH_AN_ARM)
    first = (trial.report.get("items") or [{}])[0]
    report = {
        "via_arm": plan.id,
        "deterministic": first.get("deterministic"),
        **{key: trial.report.get(key) for key in ("ran", "pinned", "spent_usd")},
    }
    found = _Found(f"via {plan.path.stem}", trial.build, report=present(report))
    found.flags = [flag for flag in trial.flags if flag.kind not in _OF_THE_BUILD]
    served = plan.address or (plan.deployment and plan.deployment.is_hosted)
    if not served and trial.report["ran"]:
        here = {"in_process": True, "libraries": trial.libraries or None, "hardware": hardware()}
        found.build = present(here) | trial.build
    return found


async def _probed(
    project: Project, record: Record, deployment: Deployment, address: Address
) -> _Found:
    found = _Found(deployment.where)
    async with connected(address, deployment.server_name) as server:
        before, prober = await server.observe(), Prober(server)
        note_observed(project, record, deployment, before.build)
        try:
            findings = await probe_llm(prober, record)
            found.flags, found.capabilities = findings.flags, findings.capabilities
            found.report = findings.report
            if "digest" not in before.build:
                prober.notes.append("the build is not pinned: its server gives no digest")
                await _sign(project, record, deployment, prober, found)
        except CallFailed as failure:
            found.flags.append(Flag(failure.flag, str(failure)))
        after = await server.observe()  # with the model loaded, it can tell more
    if live_changes(before.build, after.build) or before.stamp != after.stamp:
        raise Refused("the build changed during the onboarding, so nothing is written: try again")
    found.build = before.build | after.build
    found.flags += route_flags(address.route, [answer.calls[0] for answer in prober.answers])
    endpoint = (
        deployment.endpoint.model_dump(exclude={"api_key_env"}) if deployment.endpoint else {}
    )
    found.report = {
        "endpoint": without_secrets(present(endpoint)),
        "digest_found": found.build.get("digest"),
        "pinned": "digest" in found.build,
        **found.report,
        **present({"spent_usd": prober.spent_usd, "notes": prober.notes or None}),
    }
    return found


async def _sign(
    project: Project, record: Record, deployment: Deployment, prober: Prober, found: _Found
) -> None:
    """A signature that still holds is kept, so that small drifts cannot add up unseen."""
    signature = read_signature(project, deployment_key(record, deployment))
    if signature:
        found.behaves, _ = await prober.judge(signature)
    if not signature or found.behaves != "same":
        signature = found.signature = await prober.take_signature(reasoning_settings(record))
    baseline = signature.baselines[0]
    found.report["signature"] = {
        "logprobs": bool(baseline[0][0]["positions"]),
        "noise": round(behaviour.noise(baseline), 4),
        "can_tell": behaviour.moved_probes(baseline, baseline[:1]) is not None,
    }


def _written(project: Project, record: Record, deployment: Deployment, found: _Found) -> Check:
    key, flags = deployment_key(record, deployment), list(found.flags)
    again = evh_command("model-onboard", record.model_id, "--deployment", deployment.id)
    changes = build_changes(record, deployment, found.build)
    if changes := [change for change in changes if change.field != "in_process"]:
        flags.insert(0, Flag("build", f"adopted another build: {listed(changes)}", again))
    if found.behaves == "changed" or (found.signature and deployment.behaviour_changed):
        found.build = found.build | {"behaviour_adopted": timestamp()}
        flags.insert(0, Flag("behaviour", "its behaviour changed, and that is adopted", again))
    checks: list[Check] = []

    def write(doc: Doc) -> None:
        entry = deployment_entry(doc, deployment.id)
        for change in adopt(entry, found.build):
            add_history(doc, change)
        now = Deployment.model_validate(entry)
        report = json.loads(redacted(json.dumps(found.report)))
        checks.append(judged(key, flags, report, onboarding_facts(record, now), (record, now)))
        entry |= {"checked_at": checks[0].at, "onboarding": checks[0].block(found.where)}
        if signed := report.get("signature"):
            kept = (entry.get("behaviour") or {}) if not found.signature else {}
            good = {"verdict": "same", "last_good": checks[0].at}
            entry["behaviour"] = (
                {"since": checks[0].at}
                | {name: kept[name] for name in ("since", "checked_at") if name in kept}
                | (good if signed["can_tell"] else {"verdict": "cannot tell"})
            )
        if found.capabilities:
            capabilities = section(doc, "capabilities")
            capabilities |= found.capabilities
            for of_a_deployment in ("deterministic", "tokens_per_s"):
                capabilities.pop(of_a_deployment, None)

    written = edit_record(project, record.model_id, write)
    if found.signature:  # after the record: a kill between the two must not hide a change
        write_signature(project, key, found.signature)
    if found.build:
        note_observed(project, written, written.deployment(deployment.id), found.build)
    return checks[0]
