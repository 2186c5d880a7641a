"""Ids as asset keys, group names and op names."""

import functools
import re
from typing import Literal

from dagster import AssetKey

from evh_assets.domain.values import sha256_of_text

Kind = Literal[
    "record", "deployment", "onboarding", "dataset", "leaderboard", "arm", "smoke", "run",
    "fingerprint", "problem",
]  # fmt: skip


def _segment(name: str) -> str:
    """An id that a key cannot hold gains a hash, so that no two share one."""
    plain = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:80]
    return name if plain == name and name.strip(".") else f"{plain}-{sha256_of_text(name)[:8]}"


@functools.cache
def key_of(kind: Kind, name: str) -> AssetKey:
    """`name` is a model's id, `model@deployment`, a dataset's id, a config id or a file."""
    if kind in ("deployment", "onboarding"):
        model_id, _, deployment_id = name.partition("@")
        return AssetKey(["models", _segment(model_id), _segment(deployment_id), kind])
    if kind in ("dataset", "problem"):
        return AssetKey([f"{kind}s", _segment(name)])
    top = {"record": "models", "leaderboard": "datasets"}.get(kind, "arms")
    return AssetKey([top, _segment(name), kind])


def group_name(*names: str) -> str:
    return "/".join(re.sub(r"[^A-Za-z0-9_]", "_", _segment(name)) for name in names)


def op_name(prefix: str, name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_]", "_", name)[:80]
    return f"{prefix}_{plain}" + ("" if plain == name else f"_{sha256_of_text(name)[:8]}")
