"""What is asked, what comes back, and how a call can fail."""

from dataclasses import dataclass, field
from typing import Literal

from evh_assets.domain.values import Doc


@dataclass(slots=True)
class Item:
    id: str
    input: str
    target: str | None = None
    columns: Doc = field(default_factory=dict)  # the rest of its row, which a prompt may name


@dataclass(slots=True)
class Answer:
    """A model's own reply, even an empty or cut-off one. None is unknown, never zero.

    Each of `calls` is a map in evh's vocabulary: `s`, `tokens_out`, `reasoning_tokens`,
    `reasoning_chars`, `finish_reason`, `answered`, `error`, `upstream`; any may be absent.
    """

    output: str
    tokens_in: float | None = None
    tokens_out: float | None = None
    cost_usd: float | None = None
    latency_ms: float | None = None
    calls: list[Doc] = field(default_factory=list)
    reasoning: str | None = None  # kept apart from the output, which is what is scored
    extra: dict[str, float] = field(default_factory=dict)
    meta: Doc = field(default_factory=dict)


def priced(answer: Answer, params: Doc) -> float | None:
    """What the arm's prices make of the answer's tokens, of which reasoning is a part."""
    price_in, price_out = params.get("usd_per_mtok_in"), params.get("usd_per_mtok_out")
    if price_in is None or price_out is None:
        return None
    if answer.tokens_in is None or answer.tokens_out is None:
        return None if price_in or price_out else 0.0
    return float(answer.tokens_in * price_in + answer.tokens_out * price_out) / 1e6


Fault = Literal[
    "transient",  # worth another try
    "throttled",  # worth another try, with fewer calls in flight
    "unreachable",  # worth another try; if it lasts, no other item will do better
    "deadline",  # the call limit passed
    "foreign",  # what came is not the model's own answer: off the route, a fallback, a cache
    "item",  # this item cannot be answered, though others can
    "final",  # no item can be answered: a bad key, no quota, an unknown model
]


class CallFailed(Exception):
    """A call that gave no answer. It is never scored."""

    def __init__(
        self,
        message: str,
        fault: Fault,
        *,
        flag: str = "runs",
        retry_after_s: float | None = None,
        cost_usd: float | None = None,
    ) -> None:
        super().__init__(message)
        self.fault = fault
        self.flag = flag  # the kind of flag under which a smoke reports it
        self.retry_after_s = retry_after_s
        self.cost_usd = cost_usd
