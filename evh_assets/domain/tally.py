"""A run's rows, and the scores and counts that they add up to."""

import math
from array import array
from collections import Counter, defaultdict

from evh_assets.domain.item import Answer
from evh_assets.domain.values import Doc

CALL_METRICS = ("latency_ms", "tokens_in", "tokens_out", "cost_usd")
SCORE_ERROR = "_score_error"
_NUMBERS = (float, int, bool)
_TOTALS = ("cost_usd", "tokens_in", "tokens_out")


def unscored_row(item_id: str, answer: Answer) -> Doc:
    row: Doc = {"item_id": item_id, "output": answer.output}
    for key in CALL_METRICS:
        if (value := getattr(answer, key)) is not None:
            row[key] = value
    if answer.extra:
        row = answer.extra | row | {"_extra": answer.extra}
    if answer.reasoning:
        row["_reasoning"] = answer.reasoning
    if answer.calls or answer.meta:
        row["_meta"] = answer.meta | {"calls": answer.calls} if answer.calls else answer.meta
    return row


def without_scores(row: Doc) -> Doc:
    """What a stored row says of its call, ready to be scored again."""
    kept = ("item_id", "output", *CALL_METRICS, *row.get("_extra", ()))
    return {k: v for k, v in row.items() if k in kept or (k.startswith("_") and k != SCORE_ERROR)}


class Tally:
    """Sums are exact, so the order in which answers arrive cannot move a score."""

    def __init__(self) -> None:
        self._values: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self.rows = self.unscored = self.cut_off = self.no_answer = 0
        self.upstreams: Counter[str] = Counter()

    def add(self, row: Doc) -> None:
        self.rows += 1
        for key, value in row.items():
            if type(value) in _NUMBERS and key[:1] != "_" and math.isfinite(value):
                self._values[key].append(value)
        self.unscored += SCORE_ERROR in row
        self.no_answer += not str(row.get("output", "-")).strip()
        cut_off = False
        for call in row.get("_meta", {}).get("calls", ()):
            cut_off = cut_off or call.get("finish_reason") == "length"
            if upstream := call.get("upstream"):
                self.upstreams[str(upstream)] += 1
        self.cut_off += cut_off

    def scores(self, spent_on_nothing: float = 0) -> dict[str, float]:
        """Each metric's mean. A total is given only when every row has its part."""
        scores = {key: math.fsum(values) / len(values) for key, values in self._values.items()}
        for key in _TOTALS:
            if self.rows and len(self._values.get(key, ())) == self.rows:
                wasted = spent_on_nothing if key == "cost_usd" else 0
                scores[f"total_{key}"] = math.fsum(self._values[key]) + wasted
        return scores

    def counts(self, items: int, failed: int) -> dict[str, int]:
        return {
            "items": items,
            "scored": self.rows - self.unscored,
            "errors": failed + self.unscored,
            "cut_off": self.cut_off,
            "no_answer": self.no_answer,
        }

    def spread(self, metric: str | None) -> Doc | None:
        """Enough for an interval around the metric's mean, without reading the rows again."""
        values = self._values.get(metric or "")
        if not values:
            return None
        mean = math.fsum(values) / len(values)
        squares = math.fsum((value - mean) ** 2 for value in values)
        sd = math.sqrt(squares / (len(values) - 1)) if len(values) > 1 else None
        return {"n": len(values), "sd": sd, "binary": set(values) <= {0, 1}}
