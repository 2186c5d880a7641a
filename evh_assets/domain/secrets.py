"""Keeping credentials out of every file, hash and message."""

import functools
import os
import re
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

HIDDEN = "[hidden]"
_SHORTEST_SECRET = 8  # anything shorter, such as `none` or `ollama`, would blank ordinary words
# What people give servers that want no key. Hiding one would also blank an id or an answer.
_PLACEHOLDERS = (
    "lm-studio",
    "lmstudio",
    "llama.cpp",
    "llamacpp",
    "anything",
    "password",
    "postgres",
)
_SECRET_NAME = re.compile(
    r"(^|_)(api_?key|secret|password|passwd|token|auth|authorization|bearer|credentials?|cookie"
    r"|(access|private|subscription|master|license)_key)(_|$)"
)
_SECRET_VARIABLE = re.compile(r"(API_?KEY|MASTER_KEY|_TOKEN|SECRET|PASSWORD)$")
_SECRET_QUERY = ("key", "sig", "signature", "code")
_known: set[str] = set()


@functools.cache
def names_a_secret(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
    return not words.endswith("_env") and bool(_SECRET_NAME.search(words))


def remember(secret: str) -> None:
    """From now on, `redacted` hides this value."""
    for form in (secret, unquote(secret), quote(secret, safe=""), *secret.split()[-1:]):
        if len(form) >= _SHORTEST_SECRET and form.lower() not in _PLACEHOLDERS:
            _known.add(form)


def remember_environment() -> None:
    """Learn the keys that a user's adapter may read for itself."""
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name):
            remember(value)


def redacted(text: str) -> str:
    if found := [secret for secret in _known if secret in text]:
        for secret in sorted(found, key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
    return text


def without_secrets(value: Any, *, headers: bool = False) -> Any:
    """Params as they may be stored and hashed: credentials are dropped, and remembered."""
    if isinstance(value, str):
        return _public_url(value) if re.fullmatch(r"\w+://\S+", value) else value
    if isinstance(value, list):
        return [without_secrets(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, inner in value.items():
        if (
            isinstance(inner, str)
            and inner
            and (names_a_secret(key) or (headers and "key" in key.lower()))
        ):
            remember(inner)
        elif (
            public := without_secrets(inner, headers=key.endswith("headers"))
        ) != {} or inner == {}:
            kept[key] = public
    return kept


def _public_url(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    login, _, host = parts.netloc.rpartition("@")
    query = parse_qsl(parts.query, keep_blank_values=True)
    secret = [pair for pair in query if names_a_secret(pair[0]) or pair[0].lower() in _SECRET_QUERY]
    if not login and not secret:
        return url
    for found in (login.rpartition(":")[2], *(value for _, value in secret)):
        remember(found)
    public_query = urlencode([pair for pair in query if pair not in secret])
    return parts._replace(netloc=host, query=public_query).geturl()
