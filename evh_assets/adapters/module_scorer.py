"""The scorer that a Python module defines, to evh 0.6's contract."""

import inspect
from types import ModuleType

from evh_assets.adapters.loading import described
from evh_assets.adapters.scorers import Scorer
from evh_assets.domain.errors import EvhError
from evh_assets.domain.item import Item
from evh_assets.domain.tally import SCORE_ERROR
from evh_assets.domain.values import Doc

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def module_scorer(module: ModuleType, params: Doc) -> Scorer:
    taken = inspect.signature(module.score).parameters.values()
    wants_input = sum(parameter.kind in _POSITIONAL for parameter in taken) >= 3

    def score(output: str, item: Item) -> dict[str, float]:
        scores = module.score(output, item.target, *([item.input] if wants_input else []))
        return {
            str(key): float(value) for key, value in (scores or {}).items() if value is not None
        }

    primary = getattr(module, "PRIMARY_METRIC", None)
    try:
        if hasattr(module, "primary_metric"):
            primary = module.primary_metric(dict(params))
        kinds, directions = (
            dict(getattr(module, name, {})) for name in ("METRIC_KINDS", "METRIC_DIRECTIONS")
        )
    except Exception as error:
        raise EvhError(
            f"{module.__file__}: its metrics cannot be read: {described(error)}"
        ) from error
    return Scorer(score, primary, kinds, directions)


def scored(row: Doc, item: Item, scorer: Scorer) -> Doc:
    """The row with its scores. A scorer that raises must not lose an answer that was paid for."""
    try:
        return row | scorer.score(row["output"], item) | {"output": row["output"]}
    except (Exception, SystemExit) as error:
        return row | {SCORE_ERROR: described(error)}
