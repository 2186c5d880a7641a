"""Asking live deployments what they are now. Only free identity endpoints are called."""

import asyncio
from collections.abc import Collection

from evh_assets.actions.queues import is_in_reach
from evh_assets.actions.selection import EVERYTHING, Selection
from evh_assets.actions.snapshot import Snapshot
from evh_assets.adapters.machine import hardware, installed
from evh_assets.domain.address import Address, endpoint_address, is_hosted
from evh_assets.domain.errors import EvhError
from evh_assets.domain.record import Deployment, Record
from evh_assets.domain.secrets import redacted
from evh_assets.domain.values import Doc
from evh_assets.servers.connection import connected
from evh_assets.store.observations import last_observed, note_observed, was_observed

_AT_ONCE = 128
_DEADLINE_S = 3


def observe_all(
    snapshot: Snapshot,
    selection: Selection = EVERYTHING,
    *,
    unasked: bool = False,
    only: Collection[str] | None = None,
) -> dict[str, str]:
    """Note what each deployment says of itself, and return why any could not be asked.

    An `unasked` check, such as a sensor's, keeps to self-hosted deployments that this checkout
    has observed before: `127.0.0.1` is another machine in every clone.
    """
    project = snapshot.project
    unreachable: dict[str, str] = {}

    async def observe(key: str, record: Record, deployment: Deployment) -> None:
        if not is_in_reach(deployment):
            return
        address = _address(snapshot, key, deployment)
        known = was_observed(project, record, deployment)
        if deployment.in_process:
            # Its libraries are those of the machine that runs it, which a reviewer's is not.
            if known:
                build = (last_observed(project, record, deployment) or {}) | _here(deployment)
                note_observed(project, record, deployment, build)
        elif address and (not unasked or (known and not is_hosted(address, deployment))):
            try:
                connection = connected(address, deployment.server_name)
                async with room, asyncio.timeout(_DEADLINE_S), connection as server:
                    seen = await server.observe()
                note_observed(project, record, deployment, seen.build)
            except (EvhError, TimeoutError) as error:
                unreachable[key] = redacted(str(error)) or f"no answer within {_DEADLINE_S} s"

    async def observe_each() -> None:
        chosen = selection.deployments(snapshot).items()
        await asyncio.gather(
            *(observe(key, *found) for key, found in chosen if only is None or key in only)
        )

    room = asyncio.Semaphore(_AT_ONCE)
    asyncio.run(observe_each())
    return dict(sorted(unreachable.items()))


def _address(snapshot: Snapshot, key: str, deployment: Deployment) -> Address | None:
    """The deployment's own endpoint or, if it has none, the one that its arms give."""
    own = endpoint_address(deployment)
    if own and own.url:
        return own
    of_arms = (plan.address for plan in snapshot.arms.values() if plan.deployment_key == key)
    return next(filter(None, of_arms), own)


def _here(deployment: Deployment) -> Doc:
    return {"libraries": installed(deployment.libraries or ()), "hardware": hardware()}
