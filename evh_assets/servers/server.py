"""A plain OpenAI-compatible server. Every other kind says only how it differs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

from evh_assets.domain.address import Address
from evh_assets.domain.chat_settings import SAMPLING, json_format, reasoning_effort
from evh_assets.domain.errors import EvhError, Unfinished, Unreachable
from evh_assets.domain.item import Answer, CallFailed
from evh_assets.domain.observation import Observation
from evh_assets.domain.route import route_to_send
from evh_assets.domain.values import Doc, number, present, section_of
from evh_assets.servers.http import Http, Reply
from evh_assets.servers.refusals import refusal

COMMON = frozenset(["top_p", "seed", "stop", "frequency_penalty", "presence_penalty"])
LOGPROBS = frozenset(["logprobs", "top_logprobs"])
_SAME_MODEL = re.compile(r"(-latest|\.gguf|[-@]\d{4}[\d-]*)?")


class Server:
    name: ClassVar[str] = "openai-compatible"
    provider: ClassVar[str] = "openai"  # as an endpoint names it
    service_url: ClassVar[str | None] = None  # of a hosted service
    key_variable: ClassVar[str | None] = None
    is_hosted: ClassVar[bool] = False
    takes_a_route: ClassVar[bool] = True
    chat_path: ClassVar[str] = "/chat/completions"
    reply_cap: ClassVar[str] = "max_tokens"
    honours: ClassVar[frozenset[str]] = COMMON | LOGPROBS | {"logit_bias"}

    def __init__(self, http: Http, address: Address) -> None:
        self.http, self.address = http, address
        self.model = str(address.model)
        self.replaces: str | None = None  # another kind of server, which the record expects here

    @classmethod
    def key_headers(cls, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    @classmethod
    async def answers_at(cls, http: Http) -> bool:
        """Whether this kind of server is there, found with free requests alone."""
        return False

    async def models(self) -> list[str]:
        reply = await self.http.ask(f"{self.http.root}/models")
        if reply.status != 200:
            raise Unreachable(f"{self.http.root} does not list its models: {refusal(reply)}")
        return [str(row["id"]) for row in reply.rows("data") if "id" in row]

    async def must_list_its_model(self) -> None:
        """Some servers answer under any name, so a mistyped one would never show."""
        with suppress(Unreachable):
            listed = await self.models()
            if listed and not any(_alike(name, self.model) for name in listed):
                raise self.not_served(listed)

    async def observe(self) -> Observation:
        return Observation({"server": self.name} if self.replaces else {})

    async def identity(self, url: str) -> Reply:
        """A reply without which the build is not known."""
        reply = await self.http.ask(url)
        if not reply.doc:
            raise Unreachable(f"{url} does not say what it serves: {refusal(reply)}")
        return reply

    def not_served(self, served: Sequence[str]) -> Unfinished:
        shown = ", ".join(served[:20]) or "none"
        return Unfinished(f"{self.http.root}: model '{self.model}' not found (it has: {shown})")

    def cannot(self, setting: str, instead: str = "remove it") -> EvhError:
        return EvhError(f"{self.name} cannot honour {setting}: {instead}")

    def settings(self, params: Doc) -> Doc:
        """The part of a request that is the same for every item."""
        sampling = present({key: params.get(key) for key in SAMPLING})
        for key in sorted(sampling.keys() - self.honours):
            raise self.cannot(key, "remove it or, to send it unchecked, put it under extra_body")
        body = {"model": self.model, "temperature": params.get("temperature", 0), **sampling}
        body[self.reply_cap] = params.get("max_tokens")
        if self.address.route:
            if not self.takes_a_route:
                raise self.cannot("provider_routing")
            body["provider"] = route_to_send(self.address.route)
        body |= self.reasoning_settings(params)
        if wanted := json_format(params):
            body |= self.json_settings(wanted)
        return present(body)

    def reasoning_settings(self, params: Doc) -> Doc:
        effort = reasoning_effort(params)
        return {"reasoning_effort": "medium" if effort == "on" else effort}

    def json_settings(self, response_format: Doc) -> Doc:
        return {"response_format": response_format}

    def request(self, settings: Doc, prompt: str, system: str | None) -> Doc:
        messages = [{"role": "user", "content": prompt}]
        if system:
            messages.insert(0, {"role": "system", "content": system})
        return {**settings, "messages": messages}

    def usage(self, reply: Reply) -> Answer:
        """What the call used, which counts even if it failed."""
        usage = section_of(reply.doc, "usage")
        return Answer(
            "",
            number(usage.get("prompt_tokens")),
            number(usage.get("completion_tokens")),
            number(usage.get("cost")),
        )

    def read(self, reply: Reply, answer: Answer) -> Doc:
        """Fill in the answer's text, and give what else is known of the call."""
        choices = reply.rows("choices")
        choice = choices[0] if choices else {}
        error = choice.get("error") or reply.doc.get("error")
        if error or choice.get("finish_reason") == "error":
            raise refusal(reply, error or "the reply ended in an error", answer.cost_usd)
        message = choice.get("message")
        if not isinstance(message, dict):
            problem = f"the reply has no choices: {str(reply.body)[:200]}"
            raise refusal(reply, problem, answer.cost_usd)
        answer.output = _text(message.get("content") or message.get("refusal"))
        answer.reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
        if logprobs := section_of(choice, "logprobs").get("content"):
            answer.meta["logprobs"] = logprobs
        call = {"finish_reason": choice.get("finish_reason")}
        if details := section_of(section_of(reply.doc, "usage"), "completion_tokens_details"):
            call["reasoning_tokens"] = number(details.get("reasoning_tokens"))
        return call

    async def upstream(self, reply: Reply) -> list[str]:
        """Every name of the host that answered, the usual one first; none if it is not told."""
        named = reply.doc.get("provider")
        return [named] if named and isinstance(named, str) else []

    async def vouch(self, reply: Reply, answer: Answer, sent: str) -> None:
        """Raise `CallFailed` if the answer is not this model's own to the whole of `sent`."""
        served = reply.doc.get("model")
        if isinstance(served, str) and served != self.model and not _alike(served, self.model):
            listed = (await self.http.ask_once(f"{self.http.root}/models")).rows("data")
            names = [str(n) for row in listed for n in (row.get("id"), *(row.get("aliases") or ()))]
            if names and self.model not in names:
                raise CallFailed(
                    f"the server answers under any name, and serves '{served}', not "
                    f"'{self.model}': name the model that it serves",
                    "final",
                    flag="model",
                )


async def owner_at(http: Http) -> Any:
    listed = (await http.ask_once(f"{http.root}/models")).rows("data")
    return listed[0].get("owned_by") if listed else None


def base_name(path: object) -> str | None:
    """A path is its machine's own, and must enter no hash."""
    return str(path).replace("\\", "/").rstrip("/").rpartition("/")[2] if path else None


def _alike(served: str, asked: str) -> bool:
    """A dated snapshot, an author's prefix and a file's suffix all name the same model."""
    served, asked = (
        str(base_name(name)).lower().removesuffix(":latest") for name in (served, asked)
    )
    shorter, longer = sorted((served, asked), key=len)
    return longer.startswith(shorter) and bool(_SAME_MODEL.fullmatch(longer[len(shorter) :]))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
    return "" if content is None else str(content)
