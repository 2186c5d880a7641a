"""An action's result as JSON, the same for the CLI and for MCP."""

import dataclasses
import math
from pathlib import PurePath
from typing import Any


def document(value: Any) -> Any:
    """Dataclass fields that are left out of `repr` are left out here too."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, dict):
        return {key: document(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [document(inner) for inner in value]
    if dataclasses.is_dataclass(value):
        shown = (field.name for field in dataclasses.fields(value) if field.repr)
        return {name: document(getattr(value, name)) for name in shown}
    if isinstance(value, PurePath):
        return str(value)
    return value.model_dump(by_alias=True) if hasattr(value, "model_dump") else value
