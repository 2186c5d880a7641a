"""A hosted deployment's pinned route: what is sent, and which answers are on it."""

import re
from collections.abc import Sequence
from typing import Any

from evh_assets.domain.flags import Flag
from evh_assets.domain.item import CallFailed
from evh_assets.domain.values import Doc

UNVERIFIED = "unverified"
# Hosts whose reported name is not their slug, for when no listing says so.
_NAMES = {"google": "googlevertex"}


def pinned_hosts(route: Any) -> list[str]:
    hosts = (route.get("only") or route.get("order")) if isinstance(route, dict) else route
    return [hosts] if isinstance(hosts, str) else [str(host) for host in hosts or ()]


def route_to_send(route: Any) -> Doc:
    """`order` alone is only a preference, so fallbacks are always off."""
    given = route if isinstance(route, dict) else {"order": pinned_hosts(route)}
    return given | {"allow_fallbacks": False} if pinned_hosts(route) else given


def check_route(pinned: Sequence[str], upstream: Sequence[str], cost_usd: float | None) -> None:
    """`upstream` holds every known name of the host that answered.

    A reply names a host and not its variant, so `deepinfra/turbo` is met by `DeepInfra`.
    """
    if not pinned:
        return
    allowed = {_identity(host) for host in pinned}
    if "/" not in upstream[0]:
        allowed |= {_identity(host.partition("/")[0]) for host in pinned}
    answering = {_identity(form) for name in upstream for form in (name, name.partition("/")[0])}
    if not allowed & answering:
        problem = f"{upstream[0]} answered, off the pinned route ({', '.join(pinned)})"
        raise CallFailed(problem, "foreign", flag="route", cost_usd=cost_usd)


def route_flags(route: Any, calls: Sequence[Doc]) -> list[Flag]:
    if pinned_hosts(route) and not all(call.get("upstream") for call in calls):
        return [Flag("route", f"{UNVERIFIED}: the gateway does not name the host that answered")]
    return []


def _identity(name: str) -> str:
    plain = re.sub(r"[\W_]", "", name.lower())
    return _NAMES.get(plain, plain)
