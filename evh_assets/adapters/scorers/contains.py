"""The output holds the target, in any letter case."""

from evh_assets.adapters.scorers import Items, Mark
from evh_assets.domain.values import Doc


def reader(options: Doc, items: Items) -> Mark:
    return lambda output, target: target.strip().casefold() in output.casefold()
