"""Fingerprint v5, with evh 0.6's exact recipe, so that published hashes recompute.

These are plain maps, not models: `0` and `0.0`, or a null and an absent key, hash differently,
so nothing may coerce a stored fingerprint.
"""

from collections.abc import Mapping
from typing import Any

from evh_assets.domain.address import ELSEWHERE
from evh_assets.domain.record import Deployment, Record, deployment_key
from evh_assets.domain.values import Doc, present, sha256_of

VERSION = 5
PARTS = ("instrument", "data", "deployment", "settings")
DEPLOYMENT_KEYS = frozenset(
    [
        "model",
        "url",
        "base_url",
        "machine",
        "provider",
        "provider_routing",
        "revision",
        "device",
        "precision",
        "deployment",
        "model_record",
    ]
)
LABEL_KEYS = frozenset(
    ["usd_per_mtok_in", "usd_per_mtok_out", "price_tier", "family", "label", "notes"]
)
ASKED_KEYS = frozenset(
    [
        "prompt_sha256",
        "system_prompt_sha256",
        "temperature",
        "reasoning",
        "reasoning_effort",
        "max_tokens",
    ]
)
_NOT_SETTINGS = DEPLOYMENT_KEYS | LABEL_KEYS | {"api_key_env"}
_NOT_DECLARED = ASKED_KEYS | {
    "identity_declared",
    "error",
    "id",
    "revision",
    "revision_source",
    "device",
    "precision",
}

Params = Mapping[str, Any]
Hook = Mapping[str, Any]  # what an adapter's `fingerprint(params)` declared


def part_hashes(fingerprint: Mapping[str, Any]) -> dict[str, str]:
    instrument = fingerprint.get("instrument") or {}
    code = {
        "adapter": {"sha256": (instrument.get("adapter") or {}).get("sha256")},
        "harness": {"code_sha256": (instrument.get("harness") or {}).get("code_sha256")},
    }
    return {
        part: sha256_of(code if part == "instrument" else fingerprint.get(part)) for part in PARTS
    }


def sealed(parts: Mapping[str, Any], *, derived: bool = False) -> Doc:
    """The fingerprint with its hashes. A derived run measured nothing, so its `hash` is null."""
    hashes = part_hashes(parts)
    return {
        **parts,
        "version": VERSION,
        **{f"{part}_sha256": value for part, value in hashes.items()},
        "hash": None if derived else sha256_of(hashes),
    }


def unsound_hashes(stored: Mapping[str, Any]) -> list[str]:
    if stored.get("version") != VERSION:
        return []
    again = sealed(stored, derived=stored.get("hash") is None)
    return [
        key
        for key in (*(f"{part}_sha256" for part in PARTS), "hash")
        if stored.get(key) != again[key]
    ]


def settings_part(params: Params, hook: Hook) -> Doc:
    settings = {key: value for key, value in params.items() if key not in _NOT_SETTINGS}
    declared = {key: value for key, value in hook.items() if key in ASKED_KEYS}
    return settings | {"declared": declared} if declared else settings


def arm_part(config_id: str | None, params: Params) -> Doc:
    labels = {key: value for key, value in params.items() if key in LABEL_KEYS}
    return {"config_id": config_id, "labels": labels or None}


def runs_in_process(params: Params) -> bool:
    return not (params.get("base_url") or params.get("url") or params.get("provider") in ELSEWHERE)


def recorded_deployment_part(
    record: Record, deployment: Deployment, params: Params, hook: Hook
) -> Doc:
    """The deployment part of an arm that names a record and a deployment."""
    model = params.get("model") or deployment.model
    name, _, version = (deployment.server or "").partition(" ")
    route = params.get("provider_routing") or deployment.provider_routing
    hosted = {"provider": deployment.where, "provider_id": deployment.provider_id, "route": route}
    asked = params.get("revision")
    return {
        "id": deployment_key(record, deployment),
        "model": model,
        "source": "record",
        "provider": deployment.endpoint.provider if deployment.endpoint else None,
        "in_process": deployment.in_process,
        "libraries": deployment.libraries if deployment.in_process else None,
        "weights": _weights(
            digest=deployment.digest,
            file_hash=deployment.file_hash,
            quantization=deployment.quantization,
            revision=deployment.revision or asked,
            precision=params.get("precision") or deployment.precision,
        )
        | present({"revision_asked": asked if deployment.revision not in (None, asked) else None}),
        "server": {
            "name": name or None,
            "version": version or None,
            "settings": deployment.server_settings,
            "url": None,
        },
        "where": {
            "machine": deployment.where,
            "backend": deployment.backend,
            "device": params.get("device") or deployment.device,
        }
        | present({"hardware": deployment.hardware}),
        "hosted": hosted if deployment.is_hosted or route else None,
        "declared": _declared(hook, model),
    } | present({"behaviour_adopted": deployment.behaviour_adopted})


def unrecorded_deployment_part(params: Params, hook: Hook, libraries: Mapping[str, str]) -> Doc:
    """The deployment part from an adapter's hook or, failing that, from the params alone."""
    from_hook = bool(hook.get("identity_declared"))
    told = hook if from_hook else params
    model = params.get("model") or hook.get("id")
    url = params.get("base_url") or params.get("url")
    provider = params.get("provider") or (hook.get("provider") if from_hook else None)
    route = params.get("provider_routing")
    local = runs_in_process(params)
    if from_hook:
        upstream = _upstream_id(hook, model)
        route = route or hook.get("provider_routing")
        is_hosted = provider in ELSEWHERE and not url
    else:
        upstream, is_hosted = None, bool(route)
    hosted = {"provider": provider, "provider_id": upstream, "route": route}
    return {
        "id": "@".join(str(word) for word in (model, params.get("machine")) if word) or None,
        "model": model,
        "source": "adapter" if from_hook else "params",
        "provider": provider,
        "in_process": local,
        "libraries": dict(libraries) if local and (libraries or from_hook) else None,
        "weights": _weights(
            revision=told.get("revision"),
            revision_source=hook.get("revision_source"),
            precision=told.get("precision"),
        ),
        "server": {"name": None, "version": None, "settings": None, "url": url} if url else None,
        "where": {"machine": params.get("machine"), "backend": None, "device": told.get("device")},
        "hosted": hosted if is_hosted else None,
        "declared": _declared(hook, model),
    } | present({"declared_error": None if from_hook else hook.get("error")})


def _weights(**known: Any) -> Doc:
    keys = ("digest", "file_hash", "quantization", "revision", "revision_source", "precision")
    return dict.fromkeys(keys) | known


def _upstream_id(hook: Hook, model: Any) -> Any:
    return hook.get("id") if hook.get("id") != model else None


def _declared(hook: Hook, model: Any) -> Doc | None:
    rest = {key: value for key, value in hook.items() if key not in _NOT_DECLARED}
    return rest | present({"id": _upstream_id(hook, model)}) or None
