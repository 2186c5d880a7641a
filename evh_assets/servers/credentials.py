"""Which key goes to which address."""

import base64
import os
from urllib.parse import unquote, urlsplit

from evh_assets.domain.address import Address
from evh_assets.domain.errors import EvhError
from evh_assets.domain.secrets import remember, without_secrets


def api_key(address: Address, own_variable: str | None) -> str | None:
    """`own_variable` holds the key of the service at this address, if it is a known one."""
    name = address.api_key_env or own_variable
    if name and not name.isidentifier():
        remember(name)
        raise EvhError("api_key_env must be the name of a variable that holds the key, not the key")
    key = os.environ.get(name, "").strip() if name else ""
    if name and not key and (address.api_key_env or address.url is None):
        raise EvhError(f"{name} is not set: put the key in the environment, or in .env")
    remember(key)
    return key or None


def typed_in(address: Address) -> tuple[str, dict[str, str]]:
    """The query and the headers that the arm gives, a login in its URL among them."""
    url = (address.url or "").strip()
    without_secrets({"url": url, "headers": dict(address.headers)})
    parts = urlsplit(url if "://" in url else f"http://{url}")
    headers = {name.lower(): str(value) for name, value in address.headers.items()}
    if parts.username:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        remember(encoded := base64.b64encode(login.encode()).decode())
        headers.setdefault("authorization", f"Basic {encoded}")
    return parts.query, headers
