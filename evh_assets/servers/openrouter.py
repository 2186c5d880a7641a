"""OpenRouter: one name, many hosts, each with a slug to pin it by and a name to report it by."""

from contextlib import suppress

from evh_assets.domain.chat_settings import reasoning_effort
from evh_assets.domain.errors import Unreachable
from evh_assets.domain.item import Answer, CallFailed
from evh_assets.domain.observation import Observation
from evh_assets.domain.route import pinned_hosts
from evh_assets.domain.values import Doc, present, section_of
from evh_assets.servers.http import Reply
from evh_assets.servers.server import Server


class OpenRouter(Server):
    name = provider = "openrouter"
    service_url = "https://openrouter.ai/api/v1"
    key_variable = "OPENROUTER_API_KEY"
    is_hosted = True
    honours = Server.honours | {"top_k", "min_p", "repetition_penalty"}

    @classmethod
    def key_headers(cls, key: str | None) -> dict[str, str]:
        return super().key_headers(key) | {"x-openrouter-metadata": "enabled"}

    async def observe(self) -> Observation:
        """The quantization that the pinned hosts advertise is the best that it gives."""
        pinned = pinned_hosts(self.address.route)
        told = {
            str(host["quantization"])
            for host in await self._hosts()
            if host.get("quantization") not in (None, "unknown")
            and any(pin in (tag := str(host.get("tag")), tag.partition("/")[0]) for pin in pinned)
        }
        return Observation(present({"quantization": ", ".join(sorted(told)) or None}))

    def settings(self, params: Doc) -> Doc:
        body = super().settings(params)
        return body | {
            # Without these a host may ignore a setting, or cut the middle out of a long prompt.
            "provider": {"require_parameters": True} | body.get("provider", {}),
            "plugins": [{"id": "context-compression", "enabled": False}],
            "usage": {"include": True},
        }

    def reasoning_settings(self, params: Doc) -> Doc:
        if isinstance(params.get("reasoning"), dict) and params.get("reasoning_effort") is None:
            return {"reasoning": params["reasoning"]}
        effort = reasoning_effort(params)
        return {
            "reasoning": effort and ({"enabled": True} if effort == "on" else {"effort": effort})
        }

    async def upstream(self, reply: Reply) -> list[str]:
        offered = section_of(section_of(reply.doc, "openrouter_metadata"), "endpoints")
        selected = [one for one in offered.get("available") or () if one.get("selected")]
        names = await super().upstream(reply) or [str(one.get("provider")) for one in selected]
        if names and self.address.route:
            with suppress(Unreachable):
                hosts = await self._hosts()
                names += [str(h.get("tag")) for h in hosts if h.get("provider_name") == names[0]]
        return names

    async def vouch(self, reply: Reply, answer: Answer, sent: str) -> None:
        if (reply.header("x-openrouter-cache-status") or "").upper() == "HIT":
            raise CallFailed("the gateway answered from its cache", "foreign", flag="cache")

    async def _hosts(self) -> list[Doc]:
        listing = await self.http.ask_once(f"{self.http.root}/models/{self.model}/endpoints")
        return list(section_of(listing.doc, "data").get("endpoints") or ())
