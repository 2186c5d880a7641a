"""evh 0.6's rules for bringing a fingerprint to v5. Published hashes depend on every detail."""

from evh_assets.domain.facts import HARNESS_NAME, measured_by
from evh_assets.domain.fingerprint import (
    LABEL_KEYS,
    arm_part,
    runs_in_process,
    sealed,
    settings_part,
    unrecorded_deployment_part,
)
from evh_assets.domain.values import Doc

FROM_THE_SOURCE = ("deployment", "settings", "runner")  # of a derived run


def from_v4(metrics: Doc, source: Doc | None = None) -> Doc:
    """`source` is the v5 fingerprint of the run that this one was derived from."""
    old = metrics["fingerprint"]
    arm, tested = old.get("arm") or {}, old.get("system_under_test") or {}
    params = arm.get("params") or metrics.get("params") or {}
    hook, libraries = tested.get("model") or {}, tested.get("libraries") or {}
    deployment = unrecorded_deployment_part(params, hook, libraries)
    parts = {
        key: value for key, value in old.items() if key not in ("system_under_test", "host")
    } | {
        "deployment": deployment,
        "settings": settings_part(params, hook),
        "runner": (old.get("host") or {})
        | {"libraries": None if deployment["in_process"] else libraries},
        "arm": arm_part(arm.get("config_id"), params),
    }
    if source:
        parts |= {key: source.get(key) for key in FROM_THE_SOURCE}
    return sealed(parts, derived=old.get("hash") is None)


def up_to_date(metrics: Doc) -> Doc:
    """An early v5 fingerprint, with its labels out of the settings and the in-process rule met."""
    old = new = metrics["fingerprint"]
    if measured_by(old["instrument"]) == HARNESS_NAME:
        return dict(old)
    if labels := {key: value for key, value in old["settings"].items() if key in LABEL_KEYS}:
        new = new | {
            "settings": {key: value for key, value in old["settings"].items() if key not in labels},
            "arm": old["arm"] | {"labels": (old["arm"].get("labels") or {}) | labels},
        }
    deployment, params = old["deployment"], metrics.get("params")
    local = params is not None and runs_in_process(params)
    if local and deployment.get("source") == "params" and not deployment.get("in_process"):
        libraries = old["runner"].get("libraries") or None
        new = new | {
            "deployment": deployment | {"in_process": True, "libraries": libraries},
            "runner": old["runner"] | {"libraries": None},
        }
    return dict(old) if new is old else sealed(new, derived=old.get("hash") is None)
