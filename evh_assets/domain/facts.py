"""The facts that a result stands on, field by field: what staleness compares.

A part that is left out is unknown. So is a deployment's field that is left out.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from evh_assets.domain.address import api_root
from evh_assets.domain.errors import EvhError
from evh_assets.domain.fingerprint import (
    Params,
    recorded_deployment_part,
    unrecorded_deployment_part,
)
from evh_assets.domain.record import PINS, Deployment, Record, plain_digest
from evh_assets.domain.values import Doc, flattened, present

Facts = dict[str, Doc]

HARNESS_NAME = "evh-assets"
# Params that choose a deployment's form. Unlike a fact nobody knew, an absent one is a choice.
ASKED_OF_DEPLOYMENT = ("revision", "device", "precision", "provider_routing")
_DATA_FIELDS = ("dataset_id", "items_sha256", "n_items", "reference_tier", "references_sha256")
_NEVER_COMPARED = ("declared_error", "source", "weights.revision_source", "weights.revision_asked")


def facts_of(parts: Mapping[str, Any], params: Params) -> Facts:
    """The facts of a fingerprint, stored or foreseen, whose effective params are `params`."""
    facts: Facts = {}
    if parts.get("instrument"):
        facts["instrument"] = _instrument_facts(parts["instrument"])
    if parts.get("data"):
        facts["data"] = {key: parts["data"][key] for key in _DATA_FIELDS if key in parts["data"]}
    if deployment := parts.get("deployment"):
        if deployment.get("source") != "record":
            # A hook's facts need the user's code to run, and these libraries are this machine's.
            deployment = unrecorded_deployment_part(params, {}, {})
        asked = {f"params.{key}": params.get(key) for key in ASKED_OF_DEPLOYMENT}
        facts["deployment"] = _deployment_facts(deployment) | present(asked)
    if parts.get("settings") is not None:
        facts["settings"] = {
            key: value
            for key, value in parts["settings"].items()
            if key not in ("declared", "concurrency")
        }
    return facts


def deployment_facts(record: Record, deployment: Deployment) -> Doc:
    return _deployment_facts(recorded_deployment_part(record, deployment, {}, {}))


def onboarding_facts(record: Record, deployment: Deployment) -> Facts:
    return {
        "deployment": deployment_facts(record, deployment),
        "settings": present(record.settings),
    }


def states_a_build(deployment: Mapping[str, Any]) -> bool:
    """Whether these flat deployment facts pin the weights."""
    return any(deployment.get(f"weights.{pin}") for pin in PINS)


def measured_by(instrument: Doc) -> str:
    """The harness that made the calls, which a rescore does not change."""
    harness = instrument.get("harness") or {}
    return str(harness.get("measured_by") or harness.get("name", "evh"))


def _deployment_facts(part: Doc) -> Doc:
    facts = flat_deployment(part | {"declared": None})
    if part.get("source") == "record":
        facts["record"] = facts.pop("id", None)
    return facts


def flat_deployment(part: Doc) -> Doc:
    """What a deployment part knows, each fact in one spelling."""
    facts = {
        field: value
        for field, value in flattened(part).items()
        if value is not None and value != {} and field not in _NEVER_COMPARED
    }
    for field in ("weights.digest", "weights.file_hash"):
        if field in facts:
            facts[field] = plain_digest(str(facts[field]))
    if "server.url" in facts:
        with suppress(EvhError):  # a user's adapter may read its `url` in a way of its own
            facts["server.url"] = api_root(str(facts["server.url"]))
    return facts


def _instrument_facts(instrument: Doc) -> Doc:
    """A built-in counts by its version, so that an upgrade alone turns nothing stale."""
    facts: Doc = {"harness": measured_by(instrument)}
    for role in ("adapter", "scorer"):
        code = instrument.get(role) or {}
        if "version" in code:
            facts[f"{role}.builtin"], facts[f"{role}.version"] = code["id"], code["version"]
        elif code.get("sha256"):
            facts[f"{role}.sha256"] = code["sha256"]
        elif code:
            facts[f"{role}.absent"] = True  # its file is not in this checkout
        for key in ("imports", "options"):
            facts |= {f"{role}.{key}.{name}": value for name, value in code.get(key, {}).items()}
    return facts
