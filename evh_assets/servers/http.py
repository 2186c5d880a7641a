"""The one place that sends: one endpoint, its credential, no redirects, and bounded replies.

pyreqwest honours the proxy variables and `SSL_CERT_FILE`.
"""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from pyreqwest.client import ClientBuilder
from pyreqwest.exceptions import ConnectError, ConnectTimeoutError, PyreqwestError
from pyreqwest.http import Url
from pyreqwest.request import RequestBuilder

from evh_assets.domain.errors import EvhError, Unreachable
from evh_assets.domain.item import CallFailed
from evh_assets.domain.secrets import redacted
from evh_assets.domain.values import Doc
from evh_assets.version import __version__

LARGEST_REPLY_MIB = 32
_CONNECT_LIMIT = timedelta(seconds=10)
_IDENTITY_LIMIT = timedelta(seconds=15)
_BUSY = (429, 500, 502, 503, 504)
_TRIES, _TRIES_WHILE_LOADING = 5, 120
_encode = json.JSONEncoder(default=str, check_circular=False).encode


@dataclass(slots=True)
class Reply:
    status: int
    header: Callable[[str], str | None]
    body: Any  # parsed JSON or, where it is none, the text

    @property
    def doc(self) -> Doc:
        """The body of a success, or nothing."""
        return self.body if self.status == 200 and isinstance(self.body, dict) else {}

    def rows(self, key: str) -> list[Doc]:
        found = self.doc.get(key)
        return [row for row in found if isinstance(row, dict)] if isinstance(found, list) else []

    @property
    def is_busy(self) -> bool:
        return self.status in _BUSY


class Http:
    def __init__(self, root: str, query: str, headers: Mapping[str, str]) -> None:
        self.root = root  # ends in /v1, or the like; holds no credential
        self.origin = root.removesuffix("/v1")
        self._query = f"?{query}" if query else ""
        self._first_replies: dict[str, asyncio.Task[Reply]] = {}
        builder = ClientBuilder().follow_redirects(False).connect_timeout(_CONNECT_LIMIT)
        try:
            builder = builder.default_headers({"content-type": "application/json", **headers})
            self._client = builder.user_agent(f"evh-assets/{__version__}").build()
        except (ValueError, TypeError):
            raise EvhError(
                f"a key or header for {root} holds characters that cannot be sent, or the proxy "
                "or certificate settings are unusable: check them"
            ) from None

    def url(self, text: str) -> Url:
        try:
            return Url(text + self._query)
        except ValueError:
            raise EvhError(f"{self.root} is not a web address: write http://HOST:PORT/v1") from None

    async def post(self, url: Url, body: Doc, deadline: timedelta) -> Reply:
        """One attempt, bounded as a whole: bytes that drip in do not extend the deadline."""
        return await self._send(self._client.post(url).body_text(_encode(body)), deadline)

    async def ask(self, url: str, body: Doc | None = None) -> Reply:
        """A free question about identity. A busy server is asked again."""
        tries = 0
        while True:
            tries += 1
            try:
                if body is None:
                    reply = await self._send(self._client.get(self.url(url)), _IDENTITY_LIMIT)
                else:
                    reply = await self.post(self.url(url), body, _IDENTITY_LIMIT)
                loading = reply.status == 503 and "loading model" in str(reply.body).lower()
                if not reply.is_busy or tries >= (_TRIES_WHILE_LOADING if loading else _TRIES):
                    return reply
            except CallFailed as failure:
                if failure.fault != "transient" or tries >= _TRIES:
                    raise Unreachable(str(failure)) from failure
            await asyncio.sleep(min(0.01 * 2**tries, 1))

    async def ask_once(self, url: str) -> Reply:
        """As `ask`, but shared by all who want to know what kind of server this is."""
        if url not in self._first_replies:
            self._first_replies[url] = asyncio.ensure_future(self.ask(url))
        return await self._first_replies[url]

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, request: RequestBuilder, deadline: timedelta) -> Reply:
        content = bytearray()
        try:
            async with request.timeout(deadline).build_streamed() as response:
                reader = response.body_reader
                while (chunk := await reader.read_chunk()) is not None:
                    content += memoryview(chunk)
                    if len(content) > LARGEST_REPLY_MIB << 20:
                        problem = f"the reply is past the limit of {LARGEST_REPLY_MIB} MiB"
                        raise CallFailed(problem, "foreign")
        except PyreqwestError as error:
            raise self._failure(error, deadline) from None
        text = content.decode(errors="replace")
        try:
            return Reply(response.status, response.get_header, json.loads(text))
        except (ValueError, RecursionError):
            return Reply(response.status, response.get_header, text)

    def _failure(self, error: PyreqwestError, deadline: timedelta) -> CallFailed:
        causes = getattr(error, "details", {}).get("causes") or [{"message": error.message}]
        why = redacted(causes[-1]["message"])
        if isinstance(error, ConnectError | ConnectTimeoutError):
            problem = f"{self.root} cannot be reached ({why}): start it, or correct the address"
            return CallFailed(problem, "unreachable")
        if isinstance(error, TimeoutError):
            seconds = deadline.total_seconds()
            return CallFailed(f"{self.root} gave no whole reply within {seconds:g} s", "deadline")
        return CallFailed(f"the connection to {self.root} broke ({why})", "transient")
