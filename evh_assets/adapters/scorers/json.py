"""The output is JSON that equals the target, or whose `field` does. With no target, any JSON."""

import json
import re
from typing import Any

from evh_assets.adapters.scorers import Items, Mark
from evh_assets.domain.values import Doc, sha256_of, whole_numbers

OPTIONS = ("field",)
NEEDS_TARGETS = False
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


def reader(options: Doc, items: Items) -> Mark:
    path = str(options["field"]).split(".") if options.get("field") else []

    def mark(output: str, target: str) -> float | None:
        try:
            value = parsed(output)
            for key in path:
                value = value[key]
        except (ValueError, RecursionError, KeyError, TypeError):
            return None
        if not target or value == target:
            return True
        try:
            return sha256_of(whole_numbers(value)) == sha256_of(whole_numbers(json.loads(target)))
        except ValueError:
            return False

    return mark


def parsed(output: str) -> Any:
    """JSON, perhaps inside a code fence. Raises `ValueError`."""
    fenced = None if output.lstrip().startswith(("{", "[")) else _FENCED.search(output)
    return json.loads(fenced[1] if fenced else output)
