"""Reaching an address, and finding out which kind of server is there."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evh_assets.domain.address import ADDRESS_VARIABLES, Address, api_root
from evh_assets.domain.errors import EvhError, Unreachable
from evh_assets.servers import anthropic, litellm, llamacpp, ollama, openai, openrouter, vllm
from evh_assets.servers.credentials import api_key, typed_in
from evh_assets.servers.http import Http
from evh_assets.servers.refusals import refusal
from evh_assets.servers.server import Server

KINDS: tuple[type[Server], ...] = (
    ollama.Ollama,
    llamacpp.LlamaCpp,
    vllm.Vllm,
    litellm.LiteLlm,
    openrouter.OpenRouter,
    openai.OpenAi,
    anthropic.Anthropic,
)


@asynccontextmanager
async def connected(address: Address, expected: str | None = None) -> AsyncIterator[Server]:
    """`expected` is the name of the server that a record has at this address."""
    kind = _named(address)
    url = address.url or (kind.service_url if kind else None)
    if not url:
        variable = ADDRESS_VARIABLES.get(address.provider)
        raise EvhError(
            f"provider '{address.provider}' needs an address: give base_url"
            + (f", or set {variable}" if variable else "")
        )
    root = api_root(url)
    if kind in (litellm.LiteLlm, anthropic.Anthropic) and not root.endswith("/v1"):
        root += "/v1"
    query, headers = typed_in(address)
    # `provider: openai` also means any compatible server, and that must not get OpenAI's key.
    own_variable = "OPENAI_API_KEY" if address.url_from_environment else None
    key = api_key(address, kind.key_variable if kind else own_variable)
    http = Http(root, query, (kind or Server).key_headers(key) | headers)
    try:
        yield kind(http, address) if kind else await _recognised(http, address, expected)
    finally:
        await http.close()


def provider_at(url: str) -> str:
    """The provider that an arm or an endpoint should name for this address."""
    kind = _named(Address("openai", url, None))
    return kind.provider if kind else "openai"


def _named(address: Address) -> type[Server] | None:
    """The kind that the provider, or a hosted service's own address, gives away."""
    if address.provider == "openai" and not address.url:
        return openai.OpenAi
    host = api_root(address.url).split("/")[2] if address.url else None
    for kind in KINDS:
        at_home = kind.service_url and kind.service_url.split("/")[2] == host
        if at_home or address.provider == kind.provider != "openai":
            return kind
    return None


async def _recognised(http: Http, address: Address, expected: str | None) -> Server:
    found = await asyncio.gather(*(kind.answers_at(http) for kind in KINDS), return_exceptions=True)
    for kind, is_there in zip(KINDS, found, strict=True):
        if is_there is True:
            return kind(http, address)
    listing = await http.ask_once(f"{http.root}/models")
    server = Server(http, address)
    if (expected or "").lower() in (kind.name for kind in KINDS if not kind.is_hosted):
        if listing.is_busy or listing.status in (401, 403):
            raise Unreachable(f"{http.root} does not say what it serves: {refusal(listing)}")
        server.replaces = expected
    return server
