"""Checking during a run that the build which answers is still the one that it started on."""

import asyncio

from evh_assets.actions.session import Session
from evh_assets.domain.changes import listed
from evh_assets.domain.errors import EvhError, Refused, Unfinished
from evh_assets.domain.observation import Observation
from evh_assets.domain.staleness import live_changes
from evh_assets.store.journal import Journal

CHECK_EVERY_S = 2.0
_TRIES_AT_THE_END = 4


class BuildWatch:
    def __init__(self, session: Session, journal: Journal, first: Observation) -> None:
        self._session, self._journal, self._stamp = session, journal, first.stamp
        self.build = first.build  # all that has been seen of it so far
        self.can_tell = session.server is not None and bool(first.build or first.stamp)
        self.swap: Refused | None = None

    async def check(self) -> None:
        """Vouch for the rows so far, or set `swap`. Raises if the server cannot be asked."""
        rows = self._journal.rows  # an answer that comes during the check is not covered by it
        seen = await self._session.observe()
        if changes := live_changes(self.build, seen.build):
            self.swap = Refused(
                f"the deployment changed during the run ({listed(changes)})", changes
            )
        elif seen.stamp != self._stamp:
            self.swap = Refused("the model's name was pointed anew during the run")
        else:
            self.build = self.build | seen.build
            self._journal.confirm(rows, seen.stamp)

    async def check_at_the_end(self) -> None:
        for tries in range(1, _TRIES_AT_THE_END + 1):
            try:
                await self.check()
                return
            except EvhError as error:
                if tries == _TRIES_AT_THE_END:
                    raise Unfinished(f"the build could not be confirmed: {error}") from error
                await asyncio.sleep(0.2 * tries)
