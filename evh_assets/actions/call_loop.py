"""Asking for many items at once, and keeping each answer the moment that it arrives."""

import asyncio
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from evh_assets.actions.run_budget import RunBudget
from evh_assets.actions.session import Session
from evh_assets.adapters.module_scorer import scored
from evh_assets.adapters.retrying import Retrier
from evh_assets.domain.errors import EvhError, Unfinished
from evh_assets.domain.item import Answer, CallFailed, Item
from evh_assets.domain.tally import Tally, unscored_row
from evh_assets.store.journal import Journal

_WORTH_A_SECOND_PASS = ("transient", "throttled")
_FAILURES_IN_A_ROW = 5  # of items that were tried to the end; the server is then taken to be down
_FAILURES_FROM_THE_START = 50


@dataclass(frozen=True)
class Progress:
    label: str
    done: int
    total: int
    spent_usd: float | None


OnProgress = Callable[[Progress], None]


class CallLoop:
    def __init__(
        self, session: Session, journal: Journal, budget: RunBudget, concurrency: int
    ) -> None:
        self._session, self._journal, self._concurrency = session, journal, concurrency
        self._retrier = Retrier(concurrency)
        self._again: list[list[Item]] = []
        self._answered: Collection[str] = ()
        self._in_a_row = 0
        self.budget = budget
        self.tally = Tally()
        self.failed: dict[str, str] = {}  # why, by item
        self.stopped_by: EvhError | None = None

    async def ask(self, items: Iterable[Item], answered: Collection[str]) -> None:
        """Once `stopped_by` is set, no call starts; those in flight are paid for, and finish."""
        self._answered = answered
        await self._pass(self._batches(iter(items)))
        again, self._again = self._again, []
        if again and self.tally.rows:
            await self._pass(iter(again))

    def stop(self, reason: EvhError) -> None:
        self.stopped_by = self.stopped_by or reason

    def _batches(self, items: Iterator[Item]) -> Iterator[list[Item]]:
        """In dataset order, resumed or not: a quantized model's answers depend on the batch."""
        while batch := list(itertools.islice(items, self._session.answerer.batch_size)):
            if not self._answered or any(item.id not in self._answered for item in batch):
                yield batch

    async def _pass(self, batches: Iterator[list[Item]]) -> None:
        async def work() -> None:
            try:
                while not self.stopped_by and (batch := next(batches, None)):
                    await self._answer(batch)
            except EvhError as error:
                self.stop(error)
            except OSError as error:
                self.stop(Unfinished(f"a row could not be written: {error.strerror}"))

        await asyncio.gather(*(work() for _ in range(self._concurrency)))

    async def _answer(self, batch: list[Item]) -> None:
        try:
            answers = await self._retrier.call(lambda: self._attempt(batch))
        except CallFailed as failure:
            self._fail(batch, failure)
            return
        self._in_a_row = 0
        for item, answer in zip(batch, answers, strict=True):
            if item.id not in self._answered:
                row = scored(unscored_row(item.id, answer), item, self._session.scorer)
                self._journal.add_row(row)
                self.tally.add(row)
                self.failed.pop(item.id, None)

    async def _attempt(self, batch: list[Item]) -> list[Answer]:
        budget, held_usd, size = self.budget, None, len(batch[0].input)
        if budget.limit_usd is not None:
            held_usd = await budget.hold(size, self._session.answerer.most_usd(batch[0]))
        try:
            if self.stopped_by:
                raise self.stopped_by
            answers = await self._session.answerer.answer(batch)
            for answer in answers:
                budget.charge(answer.cost_usd, size)
            return answers
        except CallFailed as failure:
            if failure.cost_usd:
                budget.charge(failure.cost_usd, size)
                self._journal.add_error(batch[0].id, str(failure), failure.cost_usd)
            raise
        finally:
            if held_usd is not None:
                budget.release(held_usd)

    def _fail(self, batch: list[Item], failure: CallFailed) -> None:
        for item in batch:
            self.failed[item.id] = str(failure)
            self._journal.add_error(item.id, str(failure), None)
        if failure.fault in _WORTH_A_SECOND_PASS:
            self._again.append(batch)
        self._in_a_row += failure.fault != "item"
        hopeless = not self.tally.rows and len(self.failed) >= _FAILURES_FROM_THE_START
        if (
            failure.fault in ("final", "unreachable")
            or hopeless
            or self._in_a_row >= _FAILURES_IN_A_ROW
        ):
            self.stop(Unfinished(str(failure)))
