"""Ollama: a digest for each tag, and prompts that it truncates without a word."""

import asyncio

from evh_assets.domain.item import Answer, CallFailed
from evh_assets.domain.observation import Observation
from evh_assets.domain.record import plain_digest
from evh_assets.domain.values import Doc, number, present, section_of, sha256_of
from evh_assets.servers.http import Http, Reply
from evh_assets.servers.server import COMMON, LOGPROBS, Server

_HALF_MARGIN = 5  # newer releases keep half of the context, and a few tokens
_FEWEST_CHARS_PER_TOKEN = 3


class Ollama(Server):
    name = "ollama"
    takes_a_route = False
    honours = COMMON | LOGPROBS
    _context: float | None = None

    @classmethod
    async def answers_at(cls, http: Http) -> bool:
        return "version" in (await http.ask_once(f"{http.origin}/api/version")).doc

    async def models(self) -> list[str]:
        rows = (await self.identity(f"{self.http.origin}/api/tags")).rows("models")
        return sorted({str(row.get("name") or row.get("model")) for row in rows})

    async def observe(self) -> Observation:
        origin = self.http.origin
        version, tags, loaded = await asyncio.gather(
            self.identity(f"{origin}/api/version"),
            self.identity(f"{origin}/api/tags"),
            self.http.ask(f"{origin}/api/ps"),
        )
        rows = self._own(tags)
        if not rows:
            raise self.not_served(await self.models())
        row = rows[0] if len(rows) == 1 else await self._selected(rows)
        # A tag that was moved may still be loaded as the build that it named before.
        running = [
            one for one in self._own(loaded) if one.get("digest") in (row.get("digest"), None)
        ]
        context = number(running[0].get("context_length")) if running else None
        self._context = context or self._context
        settings = {"context_length": context, "remote_model": row.get("remote_model")}
        build = {
            "server": f"ollama {version.doc.get('version')}",
            "digest": plain_digest(str(row.get("digest") or "")) or None,
            "quantization": section_of(row, "details").get("quantization_level") or None,
            "server_settings": present(settings) or None,
        }
        return Observation(present(build), row.get("modified_at"))

    async def vouch(self, reply: Reply, answer: Answer, sent: str) -> None:
        if self._context is None:  # it is told only once the model is loaded
            running = self._own(await self.http.ask_once(f"{self.http.origin}/api/ps"))
            self._context = (number(running[0].get("context_length")) if running else None) or 0
        context, read = self._context, answer.tokens_in
        if not context or not read:
            return
        halved = abs(read - context / 2) <= _HALF_MARGIN
        if (
            read >= context - 1
            or (halved and len(sent) > _FEWEST_CHARS_PER_TOKEN * context)
            or (len(sent) > context and len(sent.split()) > context)
        ):
            raise CallFailed(
                f"the server truncated the prompt to fit its context of {context:g} tokens: "
                "raise OLLAMA_CONTEXT_LENGTH, or shorten the prompt",
                "item",
                flag="long prompt",
            )

    def _own(self, listing: Reply) -> list[Doc]:
        return [
            row
            for row in listing.rows("models")
            if _tag(self.model) in (_tag(row.get("name")), _tag(row.get("model")))
        ]

    async def _selected(self, rows: list[Doc]) -> Doc:
        """One tag can hold a build for each runner. Unless told which runs, pin them all."""
        shown = await self.http.ask(f"{self.http.origin}/api/show", {"model": self.model})
        chosen = [
            plain_digest(str(m.get("digest"))) for m in shown.rows("manifests") if m.get("selected")
        ]
        for row in rows:
            if plain_digest(str(row.get("digest"))) in chosen:
                return row
        return {"digest": sha256_of(sorted(str(row.get("digest")) for row in rows))}


def _tag(name: object) -> str:
    return str(name).lower().removesuffix(":latest")
