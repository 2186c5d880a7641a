"""One chat call, the same way on every server."""

import time
from datetime import timedelta

from evh_assets.domain.chat_settings import check_spelling
from evh_assets.domain.errors import EvhError
from evh_assets.domain.item import Answer, CallFailed, priced
from evh_assets.domain.route import check_route, pinned_hosts
from evh_assets.domain.values import Doc, present, section_of
from evh_assets.servers.refusals import refusal
from evh_assets.servers.server import Server

DEFAULT_DEADLINE_S = 600
_LONGEST_DEADLINE_S = 7 * 24 * 3600
# No token is shorter than a byte; this many more are end marks and the template's own.
_UNSEEN_TOKENS = 32


class Chat:
    def __init__(self, server: Server, params: Doc) -> None:
        if not server.address.model:
            raise EvhError("model is missing: name the model to ask")
        check_spelling(params)
        self._server, self._url = server, server.http.url(server.http.root + server.chat_path)
        self._settings = server.settings(params) | section_of(params, "extra_body")
        seconds = params.get("call_timeout_s") or params.get("timeout_s") or DEFAULT_DEADLINE_S
        self._deadline = timedelta(seconds=min(seconds, _LONGEST_DEADLINE_S))
        self._params = params
        self._hosts = pinned_hosts(server.address.route)

    async def ask(self, prompt: str, system: str | None = None) -> Answer:
        """One attempt. Raises `CallFailed`."""
        server, began = self._server, time.perf_counter()
        request = server.request(self._settings, prompt, system)
        reply = await server.http.post(self._url, request, self._deadline)
        latency_ms = round((time.perf_counter() - began) * 1000, 3)
        if reply.status != 200:
            raise refusal(reply)
        answer = server.usage(reply)
        answer.latency_ms = latency_ms
        if answer.cost_usd is None:
            answer.cost_usd = priced(answer, self._params)
        call = server.read(reply, answer)
        try:
            await server.vouch(reply, answer, f"{system} {prompt}" if system else prompt)
        except CallFailed as failure:
            failure.cost_usd = answer.cost_usd
            raise
        if upstream := await server.upstream(reply):
            call["upstream"] = upstream[0]
            check_route(self._hosts, upstream, answer.cost_usd)
        if (served := reply.doc.get("model")) != server.model:
            call["served_as"] = served
        answer.calls = [present(call | _reasoning_apart(answer, call))]
        return answer


def _reasoning_apart(answer: Answer, call: Doc) -> Doc:
    """Take reasoning out of the text that is scored, and say how much there was."""
    written = len(answer.output.encode(errors="replace"))
    if "think>" in answer.output:
        # A template may have written the opening tag itself, and the cap may cut the closing one.
        thought, closed, rest = answer.output.partition("</think>")
        opens = thought.lstrip().startswith("<think>")
        if opens or (closed and "<think>" not in thought):
            thought = thought.strip().removeprefix("<think>").strip()
            answer.reasoning, answer.output = (answer.reasoning or "") + thought, rest.lstrip()
    told = bool(answer.reasoning or call.get("reasoning_tokens"))
    unseen = 0 if told else (answer.tokens_out or 0) - written
    return {
        "tokens_out": answer.tokens_out,
        "reasoning_chars": len(answer.reasoning) if answer.reasoning else None,
        "silent_tokens": unseen if unseen > _UNSEEN_TOKENS else None,
        "answered": None if answer.output.strip() else False,
    }
