"""How many steps may use one machine or hosted route at once, across processes and workers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from evh_assets.store.files import lock
from evh_assets.store.project import Project

_POLL_S = 0.1


@contextmanager
def slot(project: Project, place: str, count: int) -> Iterator[None]:
    """Wait for one of a place's slots. They are file locks, so a killed holder frees its own."""
    from filelock import Timeout

    guards = [lock(project, f"slot {number} {place}") for number in range(max(count, 1))]
    while not any(guard.is_locked for guard in guards):
        for guard in guards:
            with suppress(Timeout):
                guard.acquire(blocking=False)
                break
        else:
            time.sleep(_POLL_S)
    try:
        yield
    finally:
        for guard in guards:
            guard.release()
