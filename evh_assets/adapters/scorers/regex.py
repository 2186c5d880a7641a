"""What `pattern` finds last in the output is the target. With no pattern, the target is one."""

import re

from evh_assets.adapters.scorers import Items, Mark
from evh_assets.domain.errors import EvhError
from evh_assets.domain.values import Doc

OPTIONS = ("pattern",)


def reader(options: Doc, items: Items) -> Mark:
    if not options.get("pattern"):
        for item in items():
            _compiled(item.target or "", f"the target of '{item.id}'")
        return lambda output, target: bool(re.search(target, output))
    pattern = _compiled(str(options["pattern"]), "pattern")

    def mark(output: str, target: str) -> float | None:
        found = [match[min(1, pattern.groups)] or "" for match in pattern.finditer(output)]
        return found[-1].strip() == target.strip() if found else None

    return mark


def _compiled(pattern: str, what: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise EvhError(f"{what} is not a regular expression ({error}): correct it") from error
