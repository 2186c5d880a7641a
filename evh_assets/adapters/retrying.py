"""Trying a call again, and easing off while a server says that it is asked too much."""

import asyncio
import os
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from evh_assets.domain.errors import EvhError
from evh_assets.domain.item import CallFailed

T = TypeVar("T")

_FIRST_DELAY_S = 0.2
_LONGEST_RETRY_AFTER_S = 600
_MOST_TRIES = {"deadline": 2, "foreign": 1, "item": 1, "final": 1}
_SUCCESSES_PER_STEP = 2


def number_from_environment(name: str) -> float | None:
    text = os.environ.get(name, "").strip()
    try:
        return float(text) if text else None
    except ValueError:
        raise EvhError(f"{name} is '{text}': set it to a number, or unset it") from None


class Retrier:
    """Shared by every call of one run, so that one 429 slows them all."""

    def __init__(self, concurrency: int = 1, *, most_tries: int | None = None) -> None:
        tries = number_from_environment("EVAL_MAX_RETRIES")
        delay = number_from_environment("EVAL_RETRY_MAX_DELAY")
        self._tries = min(8 if tries is None else tries, most_tries or float("inf"))
        self._longest_delay_s = 60 if delay is None else delay
        self._most = concurrency
        self.allowed = float(concurrency)
        self._in_flight = 0
        self._eased_at = self._paused_until = 0.0
        self._room = asyncio.Event()

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        tries = 0
        while True:
            tries += 1
            if self._paused_until or self._in_flight >= self.allowed:
                await self._wait_for_room()
            self._in_flight += 1
            began = time.monotonic()
            try:
                result = await attempt()
            except CallFailed as failure:
                asked_s = failure.retry_after_s or 0
                most = min(self._tries, _MOST_TRIES.get(failure.fault, self._tries))
                if tries >= most or asked_s > _LONGEST_RETRY_AFTER_S:
                    raise
                if failure.fault == "throttled":
                    self._ease_off(began, asked_s)
                backoff_s = min(_FIRST_DELAY_S * 2 ** min(tries - 1, 20), self._longest_delay_s)
                delay_s = max(asked_s, backoff_s * random.uniform(0.5, 1))
            else:
                if self.allowed < self._most:
                    self.allowed += 1 / (_SUCCESSES_PER_STEP * self.allowed)
                return result
            finally:
                self._in_flight -= 1
                self._room.set()
            await asyncio.sleep(delay_s)

    def _ease_off(self, began: float, asked_s: float) -> None:
        now = time.monotonic()
        if began >= self._eased_at:  # calls that were already in flight tell nothing new
            self.allowed, self._eased_at = max(1.0, self.allowed / 2), now
        if asked_s and self.allowed <= 1:
            self._paused_until = max(self._paused_until, now + asked_s)

    async def _wait_for_room(self) -> None:
        while True:
            if (left_s := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(left_s)
            elif self._in_flight >= self.allowed:
                self._room.clear()
                await self._room.wait()
            else:
                self._paused_until = 0
                return
