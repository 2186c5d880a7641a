"""A run's limit on money, which is never passed, calls in flight included."""

import asyncio

from evh_assets.domain.errors import Unfinished
from evh_assets.domain.wording import usd

_MARGIN = 2  # on the dearest call so far, where no price bounds the next one


class RunBudget:
    def __init__(self, limit_usd: float | None) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = 0.0
        self.is_known = True
        self._held_usd = 0.0
        self._holders = 0
        self._dearest: tuple[float, int] | None = None  # a cost, and the size of its input
        self._settled = asyncio.Event()

    async def hold(self, size: int, most_usd: float | None) -> float:
        """Set aside the most that the next call can cost, waiting for room if others hold it."""
        assert self.limit_usd is not None
        while True:
            if not self.is_known:
                raise Unfinished(
                    f"the cost of a call is unknown, so the limit of {usd(self.limit_usd)} cannot "
                    "be kept: give the arm usd_per_mtok_in and usd_per_mtok_out, or drop the limit"
                )
            bound = self._bound(size, most_usd)
            left = self.limit_usd - self.spent_usd - self._held_usd
            # With nothing to go by, the first call goes alone.
            if (left > 0 and not self._holders) if bound is None else bound <= left:
                self._held_usd += bound or 0
                self._holders += 1
                return bound or 0
            if not self._holders:
                raise Unfinished(
                    f"{usd(self.spent_usd)} is spent, and the next call could pass the limit of "
                    f"{usd(self.limit_usd)}"
                )
            self._settled.clear()
            await self._settled.wait()

    def release(self, held_usd: float) -> None:
        self._held_usd -= held_usd
        self._holders -= 1
        self._settled.set()

    def charge(self, cost_usd: float | None, size: int) -> None:
        if cost_usd is None:
            self.is_known = False
            return
        self.spent_usd += cost_usd
        if self._dearest is None or cost_usd > self._dearest[0]:
            self._dearest = cost_usd, max(size, 1)

    def _bound(self, size: int, most_usd: float | None) -> float | None:
        if self._dearest is None:
            return most_usd
        cost, its_size = self._dearest
        if most_usd is not None and most_usd >= cost:
            return most_usd
        return _MARGIN * cost * max(1, size / its_size)
