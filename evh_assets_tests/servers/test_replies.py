"""Each server's own replies: real captures where there are some, documented shapes elsewhere."""

import asyncio
import json

import anthropic
import openai
import pytest

from evh_assets.domain.address import Address
from evh_assets.domain.errors import EvhError
from evh_assets.domain.item import CallFailed
from evh_assets.servers.chat import Chat
from evh_assets.servers.connection import connected
from evh_assets.servers.openai import OpenAi
from evh_assets_tests.support.fake_server import FakeServer, Request, Response, error
from evh_assets_tests.support.project import shared

PROVIDERS = ("litellm", "openrouter", "anthropic")


def ask(fake, params=None, model="small:1b", prompt="What is 1 + 1?", route=None):
    async def asking():
        provider = fake.kind if fake.kind in PROVIDERS else "openai"
        async with connected(Address(provider, fake.url, model, route=route)) as server:
            return await Chat(server, params or {}).ask(prompt, "Be brief.")

    return asyncio.run(asking())


def capture(name):
    return json.loads(shared("servers", "captures", f"{name}.json").read_text())


def replayed(name):
    response = capture(name)["response"]
    return Response(response["status"], response["body"], response["headers"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ollama-chat", {"tokens_out": 45, "finish_reason": "stop"}),
        ("ollama-cut-off", {"finish_reason": "length"}),
        ("ollama-reasoning-only", {"answered": False}),
        ("llamacpp-reasoning-only", {"answered": False}),
        ("litellm-reasoning-only", {"answered": False}),
        ("litellm-chat-headers", {"upstream": "ollama_chat/smol:q8"}),
    ],
)
def test_a_captured_answer_is_read(name, expected):
    with FakeServer(name.partition("-")[0]) as fake:
        fake.fault = lambda request: replayed(name)
        answer = ask(fake, model=replayed(name).body["model"])

    assert answer.calls[0].items() >= expected.items()
    assert bool(answer.reasoning) == ("reasoning" in name)
    assert answer.cost_usd == (pytest.approx(0.000102) if "headers" in name else None)


@pytest.mark.parametrize(
    ("name", "fault", "words"),
    [
        ("ollama-unknown-model", "final", "not found"),
        ("ollama-refused-reasoning-effort", "final", "HTTP 400"),
        ("ollama-long-prompt-truncated", "item", "truncated"),
        ("llamacpp-long-prompt-refused", "item", "context"),
        ("llamacpp-loading-503", "transient", "Loading"),
        ("llamacpp-chat-any-model-name", "final", "serves 'q8.gguf'"),
        ("litellm-fallback", "foreign", "fell back to ollama_chat/smol:q4"),
        ("litellm-unknown-model", "final", "Invalid model name"),
        ("litellm-refused-logprobs", "final", "logprobs"),
    ],
)
def test_a_captured_failure_is_named_and_never_an_answer(name, fault, words):
    with (
        FakeServer(name.partition("-")[0]) as fake,
        pytest.raises(CallFailed, match=words) as raised,
    ):
        fake.fault, fake.context, fake.models = (
            lambda request: replayed(name),
            512,
            {"smol:q8": "ab" * 32},
        )
        ask(fake, model="other" if "any-model" in name else "smol:q8")

    assert raised.value.fault == fault


def shape(value):
    if isinstance(value, dict):
        return {(key, *path) for key, inner in value.items() for path in shape(inner)}
    return shape(value[0]) if isinstance(value, list) and value else {(type(value).__name__,)}


@pytest.mark.parametrize(
    "name",
    [
        "ollama-chat",
        "ollama-tags",
        "ollama-ps",
        "ollama-version",
        "litellm-chat-headers",
        "litellm-model-info",
    ],
)
def test_the_fake_says_nothing_that_the_real_server_does_not(name):
    real, asked = capture(name), {"model": "small:1b", "messages": [{"content": "1"}]}
    with FakeServer(name.partition("-")[0]) as fake:
        said = fake.respond(Request(real["request"]["path"], {}, asked))

    assert said.status == real["response"]["status"]
    assert shape(said.body) <= shape(real["response"]["body"])
    assert said.headers.keys() <= real["response"]["headers"].keys()


@pytest.mark.parametrize("kind", ["plain", "vllm", "openrouter", "anthropic"])
def test_the_fakes_replies_fit_the_makers_own_types(kind):
    with FakeServer(kind) as fake:
        answer = ask(fake)
        body = fake.respond(fake.chats[0]).body

    (
        anthropic.types.Message if kind == "anthropic" else openai.types.chat.ChatCompletion
    ).model_validate(body)
    assert (answer.output, answer.tokens_in, answer.tokens_out) == ("2", 5, 1)


@pytest.mark.parametrize(
    "off", [{"reasoning_effort": "none"}, {"reasoning": False}, {"reasoning": {"enabled": False}}]
)
@pytest.mark.parametrize(
    ("kind", "key", "values"),
    [
        ("ollama", "reasoning_effort", ["none"]),
        ("llamacpp", "chat_template_kwargs", [{"enable_thinking": False}]),
        ("vllm", "chat_template_kwargs", [{"enable_thinking": False, "thinking": False}]),
        ("openrouter", "reasoning", [{"effort": "none"}, {"enabled": False}]),
        ("anthropic", "thinking", [{"type": "disabled"}]),
    ],
)
def test_reasoning_off_is_said_in_each_servers_own_words(off, kind, key, values):
    with FakeServer(kind) as fake:
        ask(fake, off | {"max_tokens": 9})

    assert fake.chats[0].body[key] in values
    assert (fake.chats[0].body["max_tokens"], fake.chats[0].body["temperature"]) == (9, 0)


def test_requests_to_openai_and_anthropic_use_only_what_their_types_have(monkeypatch):
    schema = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object"}}}
    params = {
        "max_tokens": 9,
        "temperature": None,
        "reasoning_effort": "low",
        "response_format": schema,
        "stop": "x",
    }
    with FakeServer("anthropic") as claude, FakeServer("plain") as gpt:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-secret")
        monkeypatch.setattr(OpenAi, "service_url", gpt.url)
        ask(claude, params)
        ask(gpt, params)

    of_anthropic = anthropic.types.message_create_params.MessageCreateParamsBase.__annotations__
    of_openai = (
        openai.types.chat.completion_create_params.CompletionCreateParamsBase.__annotations__
    )
    assert claude.chats[0].body.keys() <= of_anthropic.keys()
    assert claude.chats[0].body["output_config"]["effort"] == "low"
    assert (claude.chats[0].body["system"], claude.chats[0].headers["x-api-key"]) == (
        "Be brief.",
        "sk-ant-secret",
    )
    assert gpt.chats[0].body.keys() <= of_openai.keys() - {"max_tokens"}
    assert gpt.chats[0].body["max_completion_tokens"] == 9


@pytest.mark.parametrize(
    ("kind", "params", "words"),
    [
        ("ollama", {"num_ctx": 8192}, "ollama cannot honour num_ctx"),
        ("ollama", {"top_k": 1}, "cannot honour top_k"),
        ("llamacpp", {"reasoning_effort": "high"}, "no levels"),
        ("anthropic", {"logprobs": True}, "cannot honour logprobs"),
        ("anthropic", {"json_mode": True}, "without a schema"),
        ("plain", {"max_token": 5}, "did you mean max_tokens"),
    ],
)
def test_a_setting_that_a_server_cannot_honour_is_an_error(kind, params, words):
    with FakeServer(kind) as fake, pytest.raises(EvhError, match=words):
        ask(fake, params)

    assert fake.chats == []


@pytest.mark.parametrize(
    ("text", "output", "reasoning"),
    [
        ("<think>hm</think>\n2", "2", "hm"),
        ("hm</think>2", "2", "hm"),
        ("<think>hm, and", "", "hm, and"),
        ("Write <think>x</think>.", "Write <think>x</think>.", ""),
    ],
)
def test_reasoning_in_the_text_is_kept_apart_from_the_answer(server, text, output, reasoning):
    server.reply = lambda prompt: text

    answer = ask(server)

    assert (answer.output, answer.reasoning) == (output, reasoning)


@pytest.mark.parametrize(
    ("response", "fault"),
    [
        (Response(200, {"error": {"code": 502, "message": "upstream died"}}), "transient"),
        (Response(200, {"error": {"code": 402, "message": "no credit"}}), "final"),
        (
            Response(200, {"choices": [{"finish_reason": "error", "message": {"content": "2"}}]}),
            "transient",
        ),
        (Response(200, {"choices": []}), "transient"),
        (Response(200, iter([b"<html>"])), "transient"),
        (Response(429, {"error": {"code": "insufficient_quota", "message": "pay"}}), "final"),
        (error(429, "slow down"), "throttled"),
        (error(529, "overloaded"), "throttled"),
        (error(401, "bad key"), "final"),
    ],
)
def test_a_failure_is_told_from_an_answer_even_inside_a_200(server, response, fault):
    server.fault = lambda request: response

    with pytest.raises(CallFailed) as raised:
        ask(server)

    assert raised.value.fault == fault


@pytest.mark.parametrize(
    ("pinned", "upstream", "is_on_route"),
    [
        (["coreweave/fp4"], "CoreWeave", True),
        ({"only": ["amazon-bedrock"]}, "Bedrock", True),
        (["google-vertex"], "Google", True),
        (["deepinfra"], "DeepInfra", True),
        (["deepinfra"], "CoreWeave", False),
        (["google-vertex"], "Google AI Studio", False),
    ],
)
def test_a_route_is_sent_without_fallbacks_and_matched_by_identity(
    gateway, pinned, upstream, is_on_route
):
    gateway.upstream = upstream
    if is_on_route:
        assert ask(gateway, route=pinned).calls[0]["upstream"] == upstream
    else:
        with pytest.raises(CallFailed, match="off the pinned route"):
            ask(gateway, route=pinned)

    assert gateway.chats[0].body["provider"]["allow_fallbacks"] is False


@pytest.mark.parametrize(
    ("kind", "header"),
    [("openrouter", "x-openrouter-cache-status"), ("litellm", "x-litellm-cache-key")],
)
def test_a_gateways_cached_answer_is_not_the_models(kind, header):
    with FakeServer(kind) as fake, pytest.raises(CallFailed, match="from its cache"):
        fake.alter = lambda response: response.headers.update({header: "HIT"})
        ask(fake)


@pytest.mark.parametrize("kind", ["ollama", "vllm", "litellm", "openrouter", "anthropic", "plain"])
def test_model_add_recognises_each_server_for_free(workspace, kind):
    named = ["--provider", kind] if kind in ("openrouter", "anthropic") else []
    with FakeServer(kind) as fake:
        shown = workspace.evh("model-add", fake.url.removesuffix("v1"), *named).stdout
        workspace.evh("model-add", fake.url, *named)
        mistyped = workspace.evh("model-add", fake.url, *named, "--model", "small", exits=3).stderr

    [deployment] = workspace.read("data/models/small-1b.yaml")["deployments"]
    assert deployment["server"].split()[0] == kind.replace("plain", "openai-compatible")
    assert (deployment.get("backend") == "hosted") == (kind in PROVIDERS)
    assert ("not pinned" in shown) == (kind != "ollama")
    assert "it has: small:1b" in mistyped
    assert "/weights" not in str(deployment)
    assert fake.chats == []
