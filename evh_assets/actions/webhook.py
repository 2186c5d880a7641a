"""Telling a team's webhook of a change of state."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from evh_assets.domain.documents import document
from evh_assets.domain.errors import EvhError
from evh_assets.domain.item import CallFailed
from evh_assets.domain.secrets import redacted, remember
from evh_assets.servers.http import Http
from evh_assets.store.project import Project
from evh_assets.store.settings import read_settings


@dataclass(frozen=True)
class StateChange:
    kind: str  # behaviour or smoke
    id: str
    was: str | None
    now: str

    def __str__(self) -> str:
        return f"{self.kind} of {self.id}: {self.was or 'none'} → {self.now}"


def announce(project: Project, changes: Sequence[StateChange]) -> list[str]:
    """Gives why the webhook could not be told, if so. Its address is a secret."""
    variable = read_settings(project).webhook_url_env
    if not (changes and variable):
        return []
    if not (url := os.environ.get(variable)):
        return [f"The webhook was not called: {variable} is not set."]
    remember(url)

    async def post() -> int:
        http = Http("the webhook", "", {})
        body = {"text": "\n".join(map(str, changes)), "changes": document(list(changes))}
        try:
            return (await http.post(http.url(url), body, timedelta(seconds=15))).status
        finally:
            await http.close()

    try:
        status = asyncio.run(post())
    except (CallFailed, EvhError) as error:
        return [f"The webhook was not told: {redacted(str(error))}"]
    return [f"The webhook answered HTTP {status}."] if status >= 300 else []
