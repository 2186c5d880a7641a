"""What every adapter looks like to a smoke or a run."""

from collections.abc import Sequence
from typing import Protocol

from evh_assets.domain.item import Answer, Item


class Answerer(Protocol):
    batch_size: int

    async def answer(self, items: Sequence[Item]) -> list[Answer]:
        """One attempt at one batch. Raises `CallFailed`."""

    def most_usd(self, item: Item) -> float | None:
        """The most that the item can cost, where that is known beforehand."""
