"""The LiteLLM proxy: an alias that can resolve elsewhere, fall back, or answer from a cache."""

import asyncio
from urllib.parse import urlsplit

from evh_assets.domain.item import Answer, CallFailed
from evh_assets.domain.observation import Observation
from evh_assets.domain.values import Doc, number, present, section_of
from evh_assets.servers.http import Http, Reply
from evh_assets.servers.server import Server


class LiteLlm(Server):
    name = provider = "litellm"
    key_variable = "LITELLM_API_KEY"
    is_hosted = True
    honours = Server.honours | {"top_k"}

    @classmethod
    async def answers_at(cls, http: Http) -> bool:
        return bool((await http.ask_once(f"{http.origin}/health/liveliness")).body == "I'm alive!")

    async def observe(self) -> Observation:
        """A key may not be allowed to see either of these; the build is then simply not known."""
        health, listing = await asyncio.gather(
            self.http.ask(f"{self.http.origin}/health/readiness"),
            self.http.ask(f"{self.http.origin}/model/info"),
        )
        rows = (row for row in listing.rows("data") if row.get("model_name") == self.model)
        targets = sorted({str(section_of(row, "litellm_params").get("model")) for row in rows})
        version = health.doc.get("litellm_version")
        build = {
            "server": f"litellm {version}" if version else None,
            "server_settings": {"resolves_to": ", ".join(targets)} if targets else None,
        }
        return Observation(present(build))

    def settings(self, params: Doc) -> Doc:
        unaltered = {"disable_fallbacks": True, "cache": {"no-cache": True}, "drop_params": False}
        return super().settings(params) | unaltered

    def reasoning_settings(self, params: Doc) -> Doc:
        if isinstance(params.get("reasoning"), dict):  # for a gateway behind this one
            sent = present({key: params.get(key) for key in ("reasoning", "reasoning_effort")})
        else:
            sent = present(super().reasoning_settings(params))
        return sent | {"allowed_openai_params": list(sent)} if sent else {}

    def usage(self, reply: Reply) -> Answer:
        answer = super().usage(reply)
        if answer.cost_usd is None:  # the header is absent for a model that has no price
            answer.cost_usd = number(reply.header("x-litellm-response-cost"))
        return answer

    async def upstream(self, reply: Reply) -> list[str]:
        target = reply.header("x-litellm-model-name") or ""
        if (named := await super().upstream(reply)) or target.startswith("openrouter/"):
            return named  # only the gateway behind this one knows the host
        host = urlsplit(reply.header("x-litellm-model-api-base") or "").hostname
        names = (target, reply.header("x-litellm-model-id"), target.partition("/")[0], host)
        return [name for name in names if name]

    async def vouch(self, reply: Reply, answer: Answer, sent: str) -> None:
        if number(reply.header("x-litellm-attempted-fallbacks")):
            other = reply.header("x-litellm-model-name") or reply.doc.get("model")
            raise CallFailed(f"the gateway fell back to {other}", "foreign", flag="route")
        if reply.header("x-litellm-cache-key"):
            raise CallFailed("the gateway answered from its cache", "foreign", flag="cache")
