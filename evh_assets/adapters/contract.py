"""What a user's adapter may import, from here or as `evaluation_harness.adapter`."""

import asyncio
import os
from dataclasses import dataclass, field

from evh_assets.adapters.chat import EVH_DEFAULTS
from evh_assets.adapters.in_process import echo
from evh_assets.domain.address import address_of
from evh_assets.domain.errors import EvhError
from evh_assets.domain.item import Answer
from evh_assets.domain.values import Doc
from evh_assets.servers.chat import Chat
from evh_assets.servers.connection import connected

score = echo.score


@dataclass
class Result:
    output: str
    tokens_in: float | None = None
    tokens_out: float | None = None
    cost_usd: float | None = None
    latency_ms: float | None = None
    extra: dict[str, float] = field(default_factory=dict)
    meta: Doc = field(default_factory=dict)


def call_system(text: str, params: Doc) -> Result:
    """evh's bundled adapter: a chat call where the params name a provider, and otherwise echo."""
    address = address_of(params, os.environ)
    if address is None:
        if params.get("provider") not in (None, "echo"):
            raise EvhError(f"the bundled call_system has no provider '{params['provider']}'")
        return Result(echo.call_system(text, params))
    # The run's seed is for the adapter, and evh never sent it.
    settings = EVH_DEFAULTS | params | {"seed": None}

    async def ask() -> Answer:
        async with connected(address) as server:
            return await Chat(server, settings).ask(f"{settings['prompt']}\n\n{text}")

    got = asyncio.run(ask())
    used = got.tokens_in, got.tokens_out, got.cost_usd, got.latency_ms
    return Result(got.output, *used, meta={"calls": got.calls})
