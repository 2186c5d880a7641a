"""The built-in scorers. Each tells a wrong answer from one that could not be read.

A scorer's module has `reader(options, items)`, whose result marks an output against its target:
a number from 0 to 1, or None when the output cannot be read. `METRIC` and `OPTIONS` are optional.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib import import_module

from evh_assets.domain.errors import EvhError
from evh_assets.domain.item import Item
from evh_assets.domain.values import Doc

# Raise a version when the scorer's results change: that is what turns its arms stale.
SCORER_VERSIONS = {
    "exact": 1,
    "contains": 1,
    "label": 1,
    "choice": 1,
    "number": 1,
    "regex": 1,
    "json": 1,
    "f1": 1,
}

Items = Callable[[], Iterator[Item]]
Mark = Callable[[str, str], float | None]


@dataclass(frozen=True)
class Scorer:
    score: Callable[[str, Item], dict[str, float]]
    primary_metric: str | None
    kinds: dict[str, str] = field(default_factory=dict)
    directions: dict[str, str] = field(default_factory=dict)


def builtin_scorer(name: str, options: Doc, items: Items) -> Scorer:
    module = import_module(f"{__name__}.{name}")
    known = getattr(module, "OPTIONS", ())
    for key in sorted(options.keys() - set(known)):
        raise EvhError(f"{name} has no option '{key}' (it has: {', '.join(known) or 'none'})")
    needs_targets = getattr(module, "NEEDS_TARGETS", True)
    if needs_targets and all(item.target is None for item in items()):
        raise EvhError(f"{name} needs right answers, and the dataset has none: give --target")
    mark: Mark = module.reader(options, items)
    metric = getattr(module, "METRIC", "accuracy")

    def score(output: str, item: Item) -> dict[str, float]:
        if needs_targets and item.target is None:
            return {"no_target": 1.0}  # neither right nor wrong, so it enters no mean
        marked = mark(output, item.target or "") if output.strip() else None
        return {metric: float(marked or 0), "unreadable": float(marked is None)}

    kinds = {metric: "quality", "unreadable": "descriptive", "no_target": "descriptive"}
    return Scorer(score, metric, kinds, {"unreadable": "lower"})
