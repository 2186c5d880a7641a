"""What an onboarding asks of an LLM: reasoning, JSON, determinism, speed and cut-off replies."""

from collections.abc import Iterator
from dataclasses import dataclass

from evh_assets.actions.prober import Prober
from evh_assets.adapters.scorers.json import parsed
from evh_assets.domain.chat_settings import reasoning_is_off
from evh_assets.domain.flags import Flag, evh_command
from evh_assets.domain.item import Answer
from evh_assets.domain.record import Record
from evh_assets.domain.smoke_checks import reasoned
from evh_assets.domain.values import Doc, present

_QUESTION = 'Is 17 a prime number? Reply with JSON alone: {"answer": "yes"} or {"answer": "no"}.'
_SCHEMA = {
    "type": "object",
    "properties": {"answer": {"type": "string", "enum": ["yes", "no"]}},
    "required": ["answer"],
    "additionalProperties": False,
}
_JSON_MODE = {
    "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": _SCHEMA}}
}
_ROOMY_CAP, _SHORT_CAP = 1024, 32
_LOG = (
    "On Monday the ferry left late because of fog, and the crew used the wait to repaint a rail. "
    "On Tuesday a school group crossed to the island and came back with buckets of shells. "
    "On Wednesday the engine ran hot, so the mechanic changed a filter and wrote to the owner. "
    "On Thursday nothing happened at all, apart from a gull that stole a sandwich. "
    "On Friday a storm closed the harbour by noon, and three tourists slept in the waiting room. "
    "On Saturday the queue of cars reached the church, and an extra crossing was added at dusk. "
    "On Sunday the captain counted the tickets twice, found the sums agreed, and went home early."
)
# One-line prompts repeat exactly on servers where long ones do not.
_REPEATED = ("Name three rivers, and say why.", f"{_LOG}\n\nRetell this week in your own words.")


@dataclass(frozen=True)
class Findings:
    flags: list[Flag]
    report: Doc
    capabilities: Doc


def reasoning_settings(record: Record) -> Doc:
    return present({key: record.settings.get(key) for key in ("reasoning_effort", "reasoning")})


async def probe_llm(prober: Prober, record: Record) -> Findings:
    settings = reasoning_settings(record)
    default = await prober.ask(_QUESTION, {"max_tokens": _ROOMY_CAP})
    chosen, params = await prober.ask_if_able(
        _QUESTION, settings | {"max_tokens": _ROOMY_CAP}, _JSON_MODE
    )
    asks = [(prompt, settings | {"max_tokens": _SHORT_CAP}) for prompt in _REPEATED]
    first = [chosen, *[await prober.ask(*ask) for ask in asks]]
    second = [await prober.ask(*ask) for ask in [(_QUESTION, params), *asks]]
    seconds = sum(answer.latency_ms or 0 for answer in second) / 1000
    tokens = sum(answer.tokens_out or 0 for answer in second)
    # JSON mode can hold reasoning back, so the other replies count too.
    still_reasons = any(reasoned(answer.calls[0]) for answer in first)
    report = {
        "default": _told(default),
        "chosen": _told(chosen) | {"reasoned": still_reasons, "settings": settings},
        "tokens_per_s": round(tokens / seconds, 1) if tokens and seconds else None,
        "deterministic": all(
            (one.output, one.reasoning) == (other.output, other.reasoning)
            for one, other in zip(first, second, strict=True)
        ),
        "json_valid": _is_json(chosen.output),
    }
    reasons = reasoned(default.calls[0])
    capabilities: Doc = {"reasons": reasons or still_reasons, "json_mode": report["json_valid"]}
    if reasons and reasoning_is_off(settings):
        capabilities["reasoning_off"] = None if still_reasons else "reasoning_effort: none"
    flags = list(_flags(record, chosen, reasons and still_reasons))
    return Findings(flags, present(report), capabilities)


def _told(answer: Answer) -> Doc:
    return {
        "s": round((answer.latency_ms or 0) / 1000, 2),
        "tokens_out": answer.tokens_out,
        "reasoned": reasoned(answer.calls[0]),
        "finish": answer.calls[0].get("finish_reason"),
    }


def _is_json(output: str) -> bool:
    try:
        parsed(output)
    except (ValueError, RecursionError):
        return False
    return True


def _flags(record: Record, chosen: Answer, still_reasons: bool) -> Iterator[Flag]:
    fix = None
    if still_reasons and reasoning_settings(record):
        yield Flag("reasoning", "it still reasons with the record's settings")
    elif still_reasons:
        fix = evh_command("model-set", record.model_id, "reasoning_effort=none", "--why", "REASON")
        yield Flag("reasoning", "it reasons by default, and nobody chose how much", fix)
    if chosen.calls[0].get("finish_reason") == "length":
        yield Flag("cut off", f"the probe's reply stopped at the cap of {_ROOMY_CAP} tokens", fix)
    if not chosen.output.strip():
        only = "only reasoning" if chosen.reasoning else "empty"
        yield Flag("no answer", f"the probe's reply was {only}", fix)
    elif not _is_json(chosen.output):
        yield Flag("format", "the probe's reply is not JSON")
