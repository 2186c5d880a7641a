"""vLLM: no hash of the weights, but the repository that it serves."""

import asyncio

from evh_assets.domain.chat_settings import reasoning_effort
from evh_assets.domain.observation import Observation
from evh_assets.domain.values import Doc, present, section_of
from evh_assets.servers.http import Http
from evh_assets.servers.server import Server, base_name, owner_at


class Vllm(Server):
    name = "vllm"
    takes_a_route = False
    honours = Server.honours | {"top_k", "min_p", "repetition_penalty", "chat_template_kwargs"}

    @classmethod
    async def answers_at(cls, http: Http) -> bool:
        return bool(await owner_at(http) == "vllm")

    async def observe(self) -> Observation:
        version, listing = await asyncio.gather(
            self.http.ask(f"{self.http.origin}/version"), self.identity(f"{self.http.root}/models")
        )
        rows = {str(row.get("id")): row for row in listing.rows("data")}
        if self.model not in rows:
            raise self.not_served(list(rows))
        root = str(rows[self.model].get("root") or "")
        settings = {
            "weights": base_name(root) if root.startswith(("/", ".")) else root or None,
            "context_length": rows[self.model].get("max_model_len"),
        }
        server = f"vllm {version.doc.get('version') or ''}".strip()
        return Observation({"server": server, "server_settings": present(settings)})

    def reasoning_settings(self, params: Doc) -> Doc:
        effort = reasoning_effort(params)
        if effort not in ("none", "on"):
            return {"reasoning_effort": effort}
        switches = dict.fromkeys(("enable_thinking", "thinking"), effort == "on")  # by template
        return {"chat_template_kwargs": switches | section_of(params, "chat_template_kwargs")}
