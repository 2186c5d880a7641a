"""Pointing arms that name no deployment at one, derived from their own params."""

import itertools
import re
from dataclasses import dataclass, field

from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.selection import Selection
from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.address import HOSTED_PROVIDERS, api_root, is_private
from evh_assets.domain.errors import EvhError
from evh_assets.domain.record import Deployment, model_id_of
from evh_assets.domain.values import Doc, present
from evh_assets.store.arms import ARM_TEXT
from evh_assets.store.files import lock
from evh_assets.store.project import Project
from evh_assets.store.records import edit_record
from evh_assets.store.yaml_writing import edit_yaml


@dataclass(frozen=True)
class Link:
    config_id: str
    model_id: str
    deployment: str
    new_record: bool
    new_deployment: bool


@dataclass
class Linked:
    dry_run: bool
    links: list[Link] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)  # why, by arm
    problems: list[str] = field(default_factory=list)


def link_arms(project: Project, selection: Selection, *, dry_run: bool) -> Linked:
    """No digest is made up: onboarding reads the build."""
    snapshot, done = Snapshot(project), Linked(dry_run)
    selection.must_match(snapshot)
    known = {name: list(record.deployments) for name, record in snapshot.records.items()}
    owners: dict[str, str] = {}
    for plan in selection.arms(snapshot):
        model = plan.params.get("model")
        if plan.deployment:
            continue
        try:
            if not model:
                raise EvhError("its params name no model")
            record = plan.record or snapshot.aliased(model)
            if model not in owners:
                owners[model] = _unused(model_id_of(str(model)), list(known))
            model_id, wanted = record.model_id if record else owners[model], _derived(plan)
            is_new_record, others = model_id not in known, known.setdefault(model_id, [])
            found = next((other for other in others if _is_the_same(other, wanted, plan)), None)
            if not found:
                wanted.id = _unused(wanted.id, [other.id for other in others])
                others.append(wanted)
            link = Link(plan.id, model_id, (found or wanted).id, is_new_record, not found)
            if not dry_run:
                _write(plan, link, wanted)
            done.links.append(link)
        except EvhError as error:
            done.left[plan.id] = str(error)
    done.problems = [str(problem) for problem in snapshot.problems]
    return done


def _derived(plan: ArmPlan) -> Deployment:
    params, address = plan.params, plan.address
    if address is None:
        form = {
            key: str(params[key]) for key in ("revision", "precision", "device") if params.get(key)
        }
        name = params.get("machine") or form.get("precision") or "local"
        where = str(params.get("machine") or "local")
        return Deployment.model_validate(
            {"id": _id(name), "where": where, "in_process": True, **form}
        )
    url = api_root(address.url) if address.url and not address.url_from_environment else None
    ours = url and is_private(url) and address.provider not in HOSTED_PROVIDERS
    hosted = plan.is_hosted and not (ours and params.get("machine"))
    where = str(
        params.get("machine") or (url.split("/")[2] if url and not hosted else address.provider)
    )
    provider = address.provider if address.provider in HOSTED_PROVIDERS else "openai"
    endpoint = {"provider": provider, "base_url": url, "model": address.model}
    entry = {
        "id": _id(where),
        "where": where,
        "backend": "hosted" if hosted else None,
        "tag": None if hosted else address.model,
        "provider_routing": address.route,
        "endpoint": present(endpoint | {"api_key_env": address.api_key_env}),
    }
    return Deployment.model_validate(present(entry))


def _is_the_same(known: Deployment, wanted: Deployment, plan: ArmPlan) -> bool:
    if known.provider_routing != wanted.provider_routing or known.in_process != wanted.in_process:
        return False
    if wanted.in_process:
        return (
            all(
                getattr(wanted, key) in (None, getattr(known, key))
                for key in ("revision", "precision", "device")
            )
            and known.where == wanted.where
        )
    if known.model not in (None, wanted.model):
        return False
    if plan.params.get("machine"):  # one machine may be reached at several addresses
        return wanted.where in (known.id, known.where)
    return _reached_at(known) == _reached_at(wanted)


def _reached_at(deployment: Deployment) -> str | None:
    endpoint = deployment.endpoint
    if endpoint is None:
        return None
    return api_root(endpoint.base_url) if endpoint.base_url else endpoint.provider


def _write(plan: ArmPlan, link: Link, deployment: Deployment) -> None:
    """The record first, so that an arm never names what is not there."""

    def add(doc: Doc) -> None:
        entry = deployment.model_dump(exclude_unset=True)
        doc["deployments"] = [*(doc.get("deployments") or []), entry]

    if link.new_deployment:
        kind = "llm" if plan.address else "ml"
        new = {"model_id": link.model_id, "kind": kind, "aliases": [plan.params["model"]]}
        edit_record(plan.project, link.model_id, add, new=new)
    with lock(plan.project, f"arm {plan.id}"):
        named = {"model_record": link.model_id, "deployment": link.deployment}
        edit_yaml(plan.path, lambda doc: doc.update(named), ARM_TEXT)


def _id(name: object) -> str:
    return re.sub(r"[^\w.-]+", "-", str(name).lower())


def _unused(name: str, taken: list[str]) -> str:
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(free for free in itertools.chain([name], numbered) if free not in taken)
