"""Anthropic's Messages API."""

from evh_assets.domain.chat_settings import reasoning_effort
from evh_assets.domain.item import Answer
from evh_assets.domain.values import Doc, number, section_of
from evh_assets.servers.http import Reply
from evh_assets.servers.refusals import refusal
from evh_assets.servers.server import Server

_CAP_IF_NONE = 4096  # it requires one
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_ENDINGS = {"end_turn": "stop", "max_tokens": "length", "model_context_window_exceeded": "length"}


class Anthropic(Server):
    name = provider = "anthropic"
    service_url = "https://api.anthropic.com/v1"
    key_variable = "ANTHROPIC_API_KEY"
    is_hosted = True
    takes_a_route = False
    chat_path = "/messages"
    honours = frozenset(["top_p", "top_k", "stop"])

    @classmethod
    def key_headers(cls, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2026-10-21"} | ({"x-api-key": key} if key else {})

    def settings(self, params: Doc) -> Doc:
        body = {"max_tokens": _CAP_IF_NONE} | super().settings(params)
        if stop := body.pop("stop", None):
            body["stop_sequences"] = [stop] if isinstance(stop, str) else stop
        output = {key: body.pop(key) for key in ("effort", "format") if key in body}
        return body | ({"output_config": output} if output else {})

    def reasoning_settings(self, params: Doc) -> Doc:
        effort = reasoning_effort(params)
        if effort in (None, "none"):
            return {"thinking": effort and {"type": "disabled"}}
        return {"thinking": {"type": "adaptive"}, "effort": None if effort == "on" else effort}

    def json_settings(self, response_format: Doc) -> Doc:
        schema = section_of(response_format, "json_schema").get("schema")
        if not schema:
            raise self.cannot("JSON mode without a schema", "give a json_schema response_format")
        return {"format": {"type": "json_schema", "schema": schema}}

    def request(self, settings: Doc, prompt: str, system: str | None) -> Doc:
        return super().request(settings, prompt, None) | ({"system": system} if system else {})

    def usage(self, reply: Reply) -> Answer:
        usage = section_of(reply.doc, "usage")
        tokens_in = sum(number(usage.get(key)) or 0 for key in _INPUT_COUNTS) if usage else None
        return Answer("", tokens_in, number(usage.get("output_tokens")))

    def read(self, reply: Reply, answer: Answer) -> Doc:
        if not isinstance(reply.doc.get("content"), list):
            raise refusal(
                reply, reply.doc.get("error") or "the reply has no content", answer.cost_usd
            )
        blocks, ending = reply.rows("content"), str(reply.doc.get("stop_reason"))
        answer.output = "".join(str(b.get("text") or "") for b in blocks if b.get("type") == "text")
        answer.reasoning = "".join(str(block.get("thinking") or "") for block in blocks)
        details = section_of(section_of(reply.doc, "usage"), "output_tokens_details")
        return {
            "finish_reason": _ENDINGS.get(ending, ending),
            "reasoning_tokens": number(details.get("thinking_tokens")),
        }
