"""Blocking calls beside the event loop."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
_Jobs = queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


class Threads:
    """A pool whose threads can be given up on: a call that hangs holds up neither the next call
    nor the end of the process, as it would in the standard pool. Calls made one at a time share
    one thread, so what an adapter opens in `warmup` still works in `call_system`.
    """

    def __init__(self) -> None:
        self._idle: list[_Jobs] = []

    async def call(self, function: Callable[[], T], deadline_s: float | None = None) -> T:
        jobs = self._idle.pop() if self._idle else _started()
        future: Future[T] = Future()
        jobs.put((function, future))
        try:
            async with asyncio.timeout(deadline_s):
                return await asyncio.wrap_future(future)
        finally:
            if future.done():
                self._idle.append(jobs)
            else:
                jobs.put(None)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().put(None)


def _started() -> _Jobs:
    jobs = _Jobs()
    threading.Thread(target=_serve, args=[jobs], daemon=True).start()
    return jobs


def _serve(jobs: _Jobs) -> None:
    while job := jobs.get():
        function, future = job
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except (SystemExit, StopIteration) as error:  # a future cannot carry these
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)
