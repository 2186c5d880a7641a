"""llama-server: no hash of the weights, and an answer under any model name."""

import asyncio

from evh_assets.domain.chat_settings import reasoning_effort
from evh_assets.domain.observation import Observation
from evh_assets.domain.values import Doc, present, section_of, sha256_of_text
from evh_assets.servers.http import Http
from evh_assets.servers.server import Server, base_name, owner_at


class LlamaCpp(Server):
    name = "llama.cpp"
    takes_a_route = False
    honours = Server.honours | {"top_k", "min_p", "repeat_penalty", "chat_template_kwargs"}
    _template = ""

    @classmethod
    async def answers_at(cls, http: Http) -> bool:
        listing = await http.ask_once(f"{http.root}/models")
        return listing.header("server") == "llama.cpp" or await owner_at(http) == "llamacpp"

    async def observe(self) -> Observation:
        properties, listing = await asyncio.gather(
            self.identity(f"{self.http.origin}/props"), self.identity(f"{self.http.root}/models")
        )
        props, rows = properties.doc, listing.rows("data")
        row = next((row for row in rows if row.get("id") == self.model), rows[0] if rows else {})
        self._template = str(props.get("chat_template") or "")
        settings = {
            "model_file": base_name(props.get("model_path")),
            "model_bytes": section_of(row, "meta").get("size"),
            "parameters": section_of(row, "meta").get("n_params"),
            "context_length": section_of(props, "default_generation_settings").get("n_ctx"),
            "chat_template_sha256": sha256_of_text(self._template) if self._template else None,
        }
        server = f"llama.cpp {props.get('build_info') or ''}".strip()
        return Observation({"server": server, "server_settings": present(settings)})

    def settings(self, params: Doc) -> Doc:
        # Its prompt cache changes answers at temperature 0.
        return super().settings(params) | {"cache_prompt": False}

    def reasoning_settings(self, params: Doc) -> Doc:
        """Its own `reasoning_effort` does nothing; only the chat template can be told."""
        effort = reasoning_effort(params)
        if effort is None:
            return {}
        told: Doc = {"enable_thinking": effort != "none"}
        if effort not in ("none", "on"):
            if "reasoning_effort" not in self._template:
                raise self.cannot(
                    f"reasoning_effort: {effort}", "its chat template has no levels; use none"
                )
            told["reasoning_effort"] = effort
        return {"chat_template_kwargs": told | section_of(params, "chat_template_kwargs")}

    def json_settings(self, response_format: Doc) -> Doc:
        bare = response_format.get("type") == "json_object"  # which it would not enforce
        return {
            "response_format": ({"schema": {"type": "object"}} if bare else {}) | response_format
        }
