"""What a smoke looks for in a few tried items, and what it projects from them."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evh_assets.domain.chat_settings import reasoning_is_off
from evh_assets.domain.flags import Flag
from evh_assets.domain.item import Answer, CallFailed, Item
from evh_assets.domain.values import Doc, present

_SHORT_REPLY_TOKENS = 64


@dataclass(frozen=True)
class Tried:
    item: Item
    seconds: float
    answer: Answer | None = None
    failure: CallFailed | None = None
    unscorable: str | None = None  # why the scorer could make nothing of the answer

    @property
    def calls(self) -> list[Doc]:
        calls = self.answer.calls if self.answer else []
        return [{"s": round(self.seconds, 3)} | calls[0]] if len(calls) == 1 else calls

    def report(self) -> Doc:
        return present(
            {
                "item": self.item.id,
                "s": round(self.seconds, 3),
                "output_chars": len(self.answer.output) if self.answer else None,
                "cost_usd": (self.answer or self.failure or Answer("")).cost_usd,
                "scored": bool(self.answer and not self.unscorable),
                "score_error": self.unscorable,
                "error": str(self.failure) if self.failure else None,
            }
        )


def reasoned(call: Doc) -> bool:
    return any(call.get(key) for key in ("reasoning_tokens", "reasoning_chars", "silent_tokens"))


def is_deterministic(first: Tried, again: Tried | None) -> bool | None:
    if first.answer and again and again.answer:
        return first.answer.output == again.answer.output
    return None


def item_flags(tried: Sequence[Tried], again: Tried | None) -> Iterator[Flag]:
    """One flag of each kind, with how many items raised it and the first as an example."""
    found: dict[str, list[str]] = {}
    for one in tried:
        if one.failure:
            found.setdefault(one.failure.flag, []).append(f"'{one.item.id}' failed: {one.failure}")
        elif one.answer and not one.answer.output.strip():
            found.setdefault("runs", []).append(f"'{one.item.id}' gave an empty output")
        if one.unscorable:
            found.setdefault("valid output", []).append(f"'{one.item.id}': {one.unscorable}")
    for kind, details in found.items():
        yield Flag(kind, f"{len(details)} of {len(tried)} items; {details[0]}")
    if is_deterministic(tried[0], again) is False:
        yield Flag(
            "determinism", "the first item twice gave different outputs, so repeats will vary"
        )


def call_flags(calls: Sequence[Doc], params: Doc) -> Iterator[Flag]:
    def of_calls(kind: str, matching: Sequence[object], what: str) -> Iterator[Flag]:
        if matching:
            yield Flag(kind, f"{len(matching)} of {len(calls)} calls {what}")

    thought = [call for call in calls if reasoned(call) and not call.get("silent_tokens")]
    if params.get("reasoning_effort") is None and params.get("reasoning") is None:
        yield from of_calls("reasoning", thought, "reasoned, and nobody chose how much")
    elif reasoning_is_off(params):
        yield from of_calls("reasoning", thought, "reasoned, though reasoning is set off")
    hidden = [call for call in calls if call.get("silent_tokens")]
    yield from of_calls("silent reasoning", hidden, "were billed far more tokens than they hold")
    if limit_s := params.get("call_timeout_s") or params.get("timeout_s"):
        slow = [call for call in calls if (call.get("s") or 0) > limit_s / 2]
        yield from of_calls("slow call", slow, f"took over half of the call limit of {limit_s} s")
    lengths = [call["tokens_out"] for call in calls if call.get("tokens_out") is not None]
    if cap := params.get("max_tokens"):
        long = [length for length in lengths if length > cap / 2]
        yield from of_calls("long reply", long, f"used over half of max_tokens ({cap})")
    elif len(lengths) >= 3:
        usual = max(3 * statistics.median(lengths), _SHORT_REPLY_TOKENS)
        long = [length for length in lengths if length > usual]
        yield from of_calls("long reply", long, f"ran past {usual:g} tokens, with no max_tokens")
    cut_off = [call for call in calls if call.get("finish_reason") == "length"]
    yield from of_calls("cut off", cut_off, "stopped at the reply cap")
    silent = [call for call in calls if call.get("error") or call.get("answered") is False]
    yield from of_calls(
        "no answer",
        silent,
        "gave no answer" + (", only reasoning" if any(map(reasoned, silent)) else ""),
    )


def projection(typical: Sequence[Tried], worst: Sequence[Tried], items: int, load_s: float) -> Doc:
    """For the whole dataset, one call at a time. The longest item counts only towards the worst."""
    seconds, worst_seconds = (
        [one.seconds for one in tried if one.answer] for tried in (typical, worst)
    )
    if not seconds:
        return {"items": items}
    costs, worst_costs = (
        [t.answer.cost_usd for t in tried if t.answer] for tried in (typical, worst)
    )
    known, worst_known = ([usd for usd in each if usd is not None] for each in (costs, worst_costs))
    priced = len(worst_known) == len(worst_costs)
    return {
        "items": items,
        "minutes": round(statistics.fmean(seconds) * items / 60, 4),
        "worst_minutes": round(max(worst_seconds) * items / 60, 4),
        "load_s": round(load_s, 3),
        "usd": round(statistics.fmean(known) * items, 8) if priced else None,
        "worst_usd": round(max(worst_known) * items, 8) if priced else None,
    }
