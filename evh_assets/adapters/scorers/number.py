"""The last number in the output equals the last one in the target."""

import re
from decimal import Decimal

from evh_assets.adapters.scorers import Items, Mark
from evh_assets.domain.errors import EvhError
from evh_assets.domain.values import Doc, number

OPTIONS = ("tolerance",)
_LONGEST = 1000  # characters of one number
_NUMBER = re.compile(r"-?(?:\d[\d,]*(?:\.\d+)?|(?<![\w.])\.\d+)(?:[eE][-+]?\d{1,3}\b)?")


def reader(options: Doc, items: Items) -> Mark:
    tolerance = number(options.get("tolerance", 0))
    if tolerance is None:
        raise EvhError("tolerance must be a number, 0 or more")
    for item in items():
        if item.target is not None and _last(item.target) is None:
            raise EvhError(f"the target of '{item.id}' holds no number: use another scorer")

    def mark(output: str, target: str) -> float | None:
        said, wanted = _last(output), _last(target)
        if said is None or wanted is None:
            return None
        return abs(said - wanted) <= Decimal(str(tolerance))

    return mark


def _last(text: str) -> Decimal | None:
    digit = re.search(r"\d", text[::-1])  # from the end, since a reply may hold thousands
    end = len(text) - digit.start() if digit else 0
    found = _NUMBER.findall(text[max(0, end - _LONGEST) : end + 1].replace("−", "-"))
    return Decimal(found[-1].replace(",", "")) if found else None
