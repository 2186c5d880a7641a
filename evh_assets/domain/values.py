"""Plain JSON values: their hash, their one spelling, and their times."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

Doc = dict[str, Any]


def sha256_of(value: Any) -> str:
    """evh 0.6's hash of a value. Published hashes depend on these exact `dumps` defaults."""
    return sha256_of_text(json.dumps(value, sort_keys=True, default=str))


def sha256_of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def whole_numbers(value: Any) -> Any:
    """The value with `1.0` as `1`, so that a number hashes the same however it was typed."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, dict):
        return {str(key): whole_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [whole_numbers(inner) for inner in value]
    return value


def present(doc: Mapping[str, Any]) -> Doc:
    """The keys that have a value."""
    return {key: value for key, value in doc.items() if value is not None}


def flattened(doc: Mapping[str, Any], prefix: str = "") -> Doc:
    """Nested maps as one map with dotted keys: `{"weights.digest": ...}`."""
    flat: Doc = {}
    for key, value in doc.items():
        if isinstance(value, dict) and value:
            flat.update(flattened(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%SZ")


def section_of(doc: Mapping[str, Any], key: str) -> Doc:
    """The map under `key`, or nothing: a server may send null, or anything else, in its place."""
    found = doc.get(key)
    return found if isinstance(found, dict) else {}


def number(value: Any) -> float | None:
    """A count or a cost as a server gave it; None unless it is a finite number, 0 or more."""
    if value is None:
        return None
    try:
        found = value if type(value) is int else float(value)
    except (TypeError, ValueError):
        return None
    return found if 0 <= found < 1e15 else None
