"""Ollama, llama-server and a LiteLLM proxy, as they really behave."""

import json

import pytest

from evh_assets_tests.support import real_servers
from evh_assets_tests.support.project import results_of

pytestmark = pytest.mark.real
SHORT = {"max_tokens": 8}


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    with real_servers.ollama(tmp_path_factory.mktemp("ollama"), context=512) as server:
        yield server


@pytest.fixture(scope="module")
def proxy(ollama, tmp_path_factory):
    def alias(name, model, base, **more):
        return {"model_name": name, "litellm_params": {"model": model, "api_base": base, **more}}

    ollama.copy("smol:q8", "backend")
    prices = {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}
    config = {
        "model_list": [
            alias("plain", "ollama_chat/smol:q4", ollama.origin),
            alias("big", "openai/backend", ollama.url, api_key="unused", **prices),
            alias("broken", "ollama_chat/absent", ollama.origin),
        ],
        "router_settings": {"num_retries": 0, "fallbacks": [{"broken": ["plain"]}]},
    }
    with real_servers.litellm(tmp_path_factory.mktemp("litellm"), config) as url:
        yield url


@pytest.fixture(autouse=True)
def gateway_key(workspace):
    workspace.write(".env", f"LITELLM_API_KEY={real_servers.GATEWAY_KEY}")


def flags_of(ran):
    return {flag["kind"]: flag["detail"] for flag in ran.json["flags"]}


def long_item(workspace):
    row = {"id": "long", "input": "The tide came in. " * 400, "target": "1"}
    workspace.write("data/datasets/sums.jsonl", json.dumps(row))


def test_ollama_a_reply_that_is_only_reasoning_is_flagged_until_reasoning_is_off(workspace, ollama):
    workspace.dataset(items=2)
    workspace.evh(
        "model-add",
        ollama.origin,
        "--model",
        "smol:think",
        "--id",
        "small",
        "--deployment",
        "laptop",
    )
    workspace.arm(params=SHORT)

    flags = flags_of(workspace.evh("arm-smoke", "--config", "sums_small", "--json", exits=1))
    assert "only reasoning" in flags["no answer"]
    assert "reasoning" in flags

    workspace.evh("model-set", "small", "reasoning_effort=off", "--why", "it never answers")
    assert "reasoning" not in flags_of(
        workspace.evh("model-onboard", "small", "--json", exits=None)
    )
    assert workspace.read("data/models/small.yaml")["capabilities"]["reasons"]
    assert workspace.run()["counts"]["no_answer"] == 0


def test_ollama_a_truncated_prompt_is_never_scored(workspace, ollama):
    long_item(workspace)
    workspace.record(model="smol:q8", laptop=ollama.url)
    workspace.arm(params=SHORT)

    run = workspace.run(exits=3)

    assert "truncated the prompt to fit its context of 512" in run["stopped"]
    assert run["counts"]["scored"] == 0


def test_llama_server_is_onboarded_smoked_and_run_and_another_file_is_noticed(workspace, tmp_path):
    workspace.dataset(items=3)
    workspace.arm(on="prod@local", params=SHORT)
    port = real_servers.free_port()
    with real_servers.llama_server(tmp_path, "q8", "--alias", "prod", port=port) as url:
        assert "the build is not pinned" in workspace.evh("model-add", url).stdout
        workspace.evh("refresh")
        report = workspace.read("data/models/prod.yaml")["deployments"][0]["onboarding"]["report"]
        assert (report["deterministic"], report["json_valid"]) == (True, True)
        assert report["signature"] == {"logprobs": True, "noise": 0, "can_tell": True}
        assert {(a["state"], a["verified"]) for a in workspace.assets().values()} == {
            ("fresh", False)
        }

        file = workspace.data / "datasets/sums.jsonl"
        misnamed = workspace.evh(
            "eval", file, "--url", url, "--model", "other", "--max-tokens", 2, exits=3
        )
        assert "serves 'prod', not 'other'" in misnamed.stderr
    with real_servers.llama_server(tmp_path, "q4", "--alias", "prod", port=port):
        assert workspace.stale("--live") == {"onboarding prod@local"} | results_of("sums_small")


def test_litellm_a_backend_switched_behind_an_alias_is_caught_by_the_next_tick(
    workspace, ollama, proxy, dagster
):
    import dagster as dg

    workspace.dataset(items=3)
    workspace.evh("model-add", proxy, "--model", "big")
    workspace.arm("sums_big", on="big@litellm", params=SHORT)
    workspace.write("data/project.yaml", {"daily_budget_usd": 1})
    workspace.evh("refresh")
    run = workspace.run("sums_big")
    assert run["cost_usd"] > 0
    assert workspace.rows(run)[0]["_meta"]["calls"][0]["upstream"] == "openai/backend"

    def tick():
        schedule = dagster.defs.resolve_schedule_def("resmoke_hosted")
        [request] = schedule.evaluate_tick(dg.build_schedule_context(dagster.instance)).run_requests
        dagster.execute(schedule.job_name, tags=request.tags)

    tick()
    assert dagster.stale() == set()
    assert workspace.assets()["run sums_big"]["verified"]

    ollama.copy("smol:q4", "backend")
    tick()

    assert (
        dagster.stale() == workspace.stale() == {"onboarding big@litellm"} | results_of("sums_big")
    )
    assert "behaviour changed" in workspace.evh("status", exits=1).stdout


def test_litellm_without_logprobs_or_prices_on_a_pinned_route(workspace, proxy):
    workspace.dataset(items=2)
    workspace.evh(
        "model-add", proxy, "--model", "plain", "--provider", "litellm", "--route", "ollama_chat"
    )
    workspace.arm(on="plain@litellm", params=SHORT | {"reasoning_effort": "none"})

    onboarded = workspace.evh("model-onboard", "plain", "--json", exits=None).json
    assert onboarded["report"]["signature"]["logprobs"] is False
    assert workspace.run()["cost_usd"] is None

    workspace.edit(
        "data/models/plain.yaml", lambda r: r["deployments"][0].update(provider_routing=["azure"])
    )
    assert "off the pinned route" in workspace.run(exits=3)["stopped"]


def test_litellm_never_falls_back(workspace, proxy):
    workspace.dataset(items=2)
    workspace.arm(
        on=None, params=SHORT | {"provider": "litellm", "base_url": proxy, "model": "broken"}
    )

    assert workspace.run(exits=3)["counts"]["scored"] == 0
