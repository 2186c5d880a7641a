"""Where calls go, and whether they may cost money."""

import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from evh_assets.domain.errors import EvhError
from evh_assets.domain.record import Deployment
from evh_assets.domain.values import Doc, present

HOSTED_PROVIDERS = ("anthropic", "openrouter", "litellm")
ELSEWHERE = ("openai", *HOSTED_PROVIDERS, "gateway")
SELF_HOSTED_SERVERS = ("ollama", "llama.cpp", "vllm")
ADDRESS_VARIABLES = {
    "openai": "OPENAI_BASE_URL",
    "anthropic": "ANTHROPIC_BASE_URL",
    "litellm": "LITELLM_BASE_URL",
}
_PRIVATE_SUFFIXES = (".local", ".localhost", ".lan", ".internal", ".home.arpa", ".ts.net")


@dataclass(frozen=True)
class Address:
    """All that is needed to reach one model. It may hold a credential: never store or show it."""

    provider: str
    url: str | None = field(repr=False)  # as typed; None is the provider's own service
    model: str | None
    api_key_env: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    route: list[str] | Doc | None = None
    url_from_environment: bool = False  # the provider's own variable gave it, as in OPENAI_BASE_URL


def endpoint_params(deployment: Deployment) -> Doc:
    """What an arm inherits from its deployment, in the words of an arm's params."""
    endpoint = deployment.endpoint.model_dump() if deployment.endpoint else {}
    return present(
        endpoint | {"model": deployment.model, "provider_routing": deployment.provider_routing}
    )


def address_of(params: Mapping[str, Any], environment: Mapping[str, str]) -> Address | None:
    """Where these params send their calls; None when they call nothing elsewhere."""
    url = params.get("url") or params.get("base_url")
    provider = params.get("provider") or "openai"
    if not url and params.get("provider") not in ELSEWHERE:
        return None
    from_environment = None if url else environment.get(ADDRESS_VARIABLES.get(provider, ""))
    headers = params.get("headers")
    return Address(
        provider=provider,
        url=url or from_environment or None,
        model=params.get("model"),
        api_key_env=params.get("api_key_env"),
        headers=headers if isinstance(headers, dict) else {},
        route=params.get("provider_routing"),
        url_from_environment=bool(from_environment),
    )


def endpoint_address(deployment: Deployment) -> Address | None:
    return None if deployment.in_process else address_of(endpoint_params(deployment), os.environ)


def api_root(url: str) -> str:
    """One spelling of a server's address, with no credential, query or final slash."""
    try:
        parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise EvhError("base_url is not a web address: write it as http://HOST:PORT/v1")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2].lower(), path, "", ""))


def is_private(url: str) -> bool:
    host = urlsplit(api_root(url)).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_SUFFIXES)


def is_hosted_deployment(deployment: Deployment) -> bool:
    return is_hosted(endpoint_address(deployment), deployment)


def is_hosted(address: Address | None, deployment: Deployment | None) -> bool:
    """Whether someone else runs the model, and may charge for it. In doubt, they do."""
    if deployment and deployment.is_hosted:
        return True
    if address is None:
        return False
    if address.provider in HOSTED_PROVIDERS or address.url is None:
        return True
    if deployment:
        if deployment.server_name == "litellm" or "remote_model" in (
            deployment.server_settings or {}
        ):
            return True
        ours = deployment.digest or (deployment.server_name or "").lower() in SELF_HOSTED_SERVERS
        if ours:
            return False
    elif address.provider == "gateway" or address.api_key_env:
        return True
    return not is_private(address.url)
