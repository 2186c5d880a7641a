"""The output is the target, once both are trimmed."""

from evh_assets.adapters.scorers import Items, Mark
from evh_assets.domain.values import Doc


def reader(options: Doc, items: Items) -> Mark:
    return lambda output, target: output.strip() == target.strip()
