"""An adapter that is a Python module, a user's or a built-in one, to evh 0.6's contract."""

import copy
import json
import re
import time
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from evh_assets.adapters.loading import described
from evh_assets.adapters.threads import Threads
from evh_assets.domain.errors import EvhError, Unfinished
from evh_assets.domain.item import Answer, CallFailed, Fault, Item, priced
from evh_assets.domain.route import check_route
from evh_assets.domain.secrets import without_secrets
from evh_assets.domain.values import Doc, present, whole_numbers

_FINAL = re.compile(r"\b40[1-4]\b|Authentication|PermissionDenied|insufficient_quota")
_THROTTLED = re.compile(r"\b429\b|rate.?limit", re.IGNORECASE)
_UNREACHABLE = re.compile(r"connection refused|ConnectError", re.IGNORECASE)
_TRANSIENT = re.compile(r"\b(50[0234]|529)\b|timed? ?out|connection|overloaded", re.IGNORECASE)


class AdapterCrashed(Unfinished):
    """An adapter's `warmup` raised, so it can answer nothing."""


class ModuleAnswerer:
    def __init__(self, module: ModuleType, params: Doc, pinned_hosts: Sequence[str]) -> None:
        self._module, self._params, self._hosts = module, copy.deepcopy(params), pinned_hosts
        self._batched = callable(getattr(module, "call_batch", None))
        self.batch_size = int(params.get("batch_size") or 1) if self._batched else 1
        self._deadline_s = params.get("call_timeout_s") or params.get("timeout_s")
        self._threads = Threads()

    def use_seed(self, seed: int) -> None:
        self._params["seed"] = seed

    async def warm_up(self) -> float | None:
        """The milliseconds that it took, if the adapter has a `warmup`."""
        if not hasattr(self._module, "warmup"):
            return None
        began = time.perf_counter()
        try:
            await self._threads.call(lambda: self._module.warmup(dict(self._params)))
        except EvhError:
            raise
        except Exception as error:
            raise AdapterCrashed(f"the adapter's warmup failed: {described(error)}") from error
        return (time.perf_counter() - began) * 1000

    async def declared(self) -> Doc:
        """What the adapter's `fingerprint` hook says of the system that it calls."""
        if not hasattr(self._module, "fingerprint"):
            return {"identity_declared": False}
        try:
            told = await self._threads.call(lambda: self._module.fingerprint(dict(self._params)))
            hook: Doc = {"identity_declared": True} | _plain(told)
        except Exception as error:
            return {"identity_declared": False, "error": described(error)}
        unknown = {"revision": None, "revision_source": "unavailable"}
        return dict(
            without_secrets(whole_numbers(hook if hook.get("revision") else unknown | hook))
        )

    async def answer(self, items: Sequence[Item]) -> list[Answer]:
        try:
            answers = await self._threads.call(lambda: self._answers(items), self._deadline_s)
        except TimeoutError:
            raise CallFailed(f"no answer within {self._deadline_s} s", "deadline") from None
        for answer in answers:
            if answer.cost_usd is None:
                answer.cost_usd = priced(answer, self._params)
            for call in answer.calls:
                if call.get("upstream"):
                    check_route(self._hosts, [str(call["upstream"])], answer.cost_usd)
        return answers

    def most_usd(self, item: Item) -> float | None:
        return None

    def close(self) -> None:
        self._threads.close()

    def _answers(self, items: Sequence[Item]) -> list[Answer]:
        params, began = dict(self._params), time.perf_counter()
        try:
            if self._batched:
                results = self._module.call_batch([item.input for item in items], params)
            else:
                results = [self._module.call_system(items[0].input, params)]
            each_ms = (time.perf_counter() - began) * 1000 / len(items)
            return [_answer(result, each_ms) for _, result in zip(items, results, strict=True)]
        except CallFailed:
            raise
        except (Exception, SystemExit) as error:
            raise CallFailed(described(error), self._fault(error)) from error

    def _fault(self, error: BaseException) -> Fault:
        text = f"{type(error).__name__} {getattr(error, 'status_code', '')} {error}"
        if isinstance(error, EvhError | ImportError | SystemExit) or _FINAL.search(text):
            return "final"
        if _THROTTLED.search(text):
            return "throttled"
        if _UNREACHABLE.search(text):
            return "unreachable"
        markers = getattr(self._module, "TRANSIENT_MARKERS", ())
        marked = any(str(marker).lower() in text.lower() for marker in markers)
        return "transient" if marked or _TRANSIENT.search(text) else "item"


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))


def _answer(result: Any, timed_ms: float) -> Answer:
    """Only attributes are read, so an adapter may bring its own result class."""
    output = result if isinstance(result, str) else getattr(result, "output", None)
    if not isinstance(output, str):
        raise TypeError("call_system must return text, or a Result whose `output` is text")

    def number(name: str) -> float | None:
        value = getattr(result, name, None)
        return None if value is None else float(value)

    meta = without_secrets(_plain(told)) if (told := getattr(result, "meta", None)) else {}
    extra = getattr(result, "extra", None) or {}
    latency_ms = number("latency_ms")
    calls = getattr(result, "calls", None) or meta.pop("calls", None) or _one_call(meta)
    return Answer(
        output,
        tokens_in=number("tokens_in"),
        tokens_out=number("tokens_out"),
        cost_usd=number("cost_usd"),
        latency_ms=timed_ms if latency_ms is None else latency_ms,
        calls=[dict(call) for call in calls],
        extra={str(key): float(value) for key, value in extra.items() if value is not None},
        meta=meta,
    )


def _one_call(meta: Doc) -> list[Doc]:
    usage = meta["usage"] if isinstance(meta.get("usage"), dict) else {}
    call = {
        "tokens_out": usage.get("completion_tokens"),
        "reasoning_tokens": (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"),
        "finish_reason": meta.get("finish_reason"),
        "upstream": meta.get("provider"),
    }
    return [present(call)] if present(call) else []
