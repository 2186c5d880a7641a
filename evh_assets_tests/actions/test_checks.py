"""Onboardings and smokes: what each flags, and that each flag's command resolves it."""

import itertools
import shlex

import pytest

from evh_assets_tests.support import fake_server
from evh_assets_tests.support.project import OTHER_DIGEST, SUMS_ADAPTER

RECORD = "data/models/small.yaml"
COUNTER = itertools.count()


def flags(workspace, *words):
    ran = workspace.evh(*words, "--json", exits=None)
    assert ran.exit_code == int(ran.json["verdict"] == "CHECK") == int(bool(ran.json["flags"]))
    return {flag["kind"]: flag for flag in ran.json["flags"]}


def onboard(workspace):
    return flags(workspace, "model-onboard", "small")


def smoke(workspace):
    return flags(workspace, "arm-smoke", "--config", "sums_small")


def resolve(workspace, flag):
    workspace.evh(*shlex.split(flag["fix"].replace("REASON", "tested"))[1:])


def status(workspace):
    return workspace.evh("models", "--json").json["models"][0]["status"]


def test_a_model_is_vetted_only_while_a_smoke_on_its_current_build_passes(sums, server):
    assert status(sums) == "none"
    assert onboard(sums) == {}
    assert status(sums) == "onboarded"
    assert smoke(sums) == {}
    assert status(sums) == "vetted"

    server.models["small:1b"] = OTHER_DIGEST
    sums.stale("--live")
    assert status(sums) == "onboarded"
    flag = onboard(sums)["build"]
    assert status(sums) == "check"
    [entry] = sums.read(RECORD)["history"]
    assert (entry["what"], entry["from"], entry["to"]) == (
        "deployment laptop: digest",
        fake_server.DIGEST,
        OTHER_DIGEST,
    )

    resolve(sums, flag)
    assert status(sums) == "onboarded"
    smoke(sums)
    assert status(sums) == "vetted"


def test_reasoning_is_flagged_until_a_person_turns_it_off(sums, server):
    def reply(prompt):
        thinks = server.chats[-1].body.get("reasoning_effort") != "none"
        return "<think>hm</think>" * thinks + fake_server.sums(prompt)

    server.reply = reply
    flag = onboard(sums)["reasoning"]
    assert "settings" not in sums.read(RECORD)

    resolve(sums, flag)

    assert onboard(sums) == smoke(sums) == {}
    assert sums.read(RECORD)["capabilities"]["reasoning_off"] == "reasoning_effort: none"


def test_an_accepted_flag_passes_now_and_next_time(sums, server):
    server.reply = lambda prompt: "yes"

    resolve(sums, onboard(sums)["format"])

    assert status(sums) == "onboarded"
    assert onboard(sums) == {}


def test_determinism_is_tried_on_a_long_prompt_too(sums, server):
    server.reply = lambda prompt: (
        str(next(COUNTER)) if len(prompt) > 400 else fake_server.sums(prompt)
    )

    assert sums.evh("model-onboard", "small", "--json").json["report"]["deterministic"] is False


def test_a_server_that_refuses_a_temperature_or_json_mode_is_still_onboarded(sums, server):
    def fault(request):
        refused = [key for key in ("temperature", "response_format") if key in request.body]
        return fake_server.error(400, f"{refused[0]} is not supported") if refused else None

    server.fault = fault

    assert "temperature: null" in sums.evh("model-onboard", "small").stdout


def changing(**usage):
    return lambda response: response.body["usage"].update(usage)


@pytest.mark.parametrize(
    ("kind", "setting"),
    [
        ("no answer", {"reply": lambda prompt: ""}),
        ("determinism", {"reply": lambda prompt: str(next(COUNTER))}),
        ("valid output", {"reply": lambda prompt: "many"}),
        ("long reply", {"reply": lambda prompt: "1 " * 40}),
        ("silent reasoning", {"alter": changing(completion_tokens=400)}),
        ("long prompt", {"alter": changing(prompt_tokens=4096)}),
        (
            "cut off",
            {"alter": lambda response: response.body["choices"][0].update(finish_reason="length")},
        ),
        ("runs", {"fault": lambda request: fake_server.error(400, "no")}),
    ],
)
def test_a_smoke_flags(sums, server, kind, setting):
    sums.arm(scorer="number")
    vars(server).update(setting)

    assert smoke(sums)[kind]["fix"].startswith("evh ")
    assert not list(sums.data.glob("runs*"))


def test_a_smoke_tries_the_longest_item_and_projects_the_cost(sums, server):
    path = sums.dataset(items=20)
    path.write_text(path.read_text().replace("What is 17", "Now, what is 17"))
    sums.arm(params={"usd_per_mtok_in": 1e6, "usd_per_mtok_out": 1e6})

    report = sums.evh("arm-smoke", "--config", "sums_small", "--json", "--no-record").json["report"]

    assert [item["item"] for item in report["items"]] == ["q0", "q1", "q2", "q17"]
    assert (report["projection"]["usd"], report["projection"]["worst_usd"]) == (20 * 6, 20 * 7)
    assert "smokes" not in sums.read(RECORD)


def test_a_baseline_is_onboarded_through_an_arm_and_a_crash_is_check(workspace):
    workspace.dataset()
    workspace.write(RECORD, {"model_id": "small", "kind": "baseline", "aliases": ["adder"]})
    workspace.write("sums.py", SUMS_ADAPTER)
    workspace.arm(on=None, adapter="sums.py", params={})
    through = ["model-onboard", "small", "--config", "sums_small"]

    assert flags(workspace, *through) == {}
    [deployment] = workspace.read(RECORD)["deployments"]
    assert (deployment["id"], deployment["in_process"]) == ("local", True)

    workspace.write("sums.py", SUMS_ADAPTER + "\n    def warmup(params):\n        1 / 0\n")
    assert "ZeroDivisionError" in flags(workspace, *through)["runs"]["detail"]


def test_a_record_refuses_a_tasks_setting_and_lies_under_an_arms_params(sums, server):
    assert (
        "belongs to a task"
        in sums.evh("model-set", "small", "max_tokens=5", "--why", "x", exits=2).stderr
    )
    sums.evh("model-set", "small", "reasoning_effort=low", "--why", "x")
    sums.arm("own", params={"reasoning_effort": "high"})

    efforts = [
        sums.run(arm)["fingerprint"]["settings"]["reasoning_effort"]
        for arm in ("sums_small", "own")
    ]

    assert efforts == ["low", "high"]
    assert [server.chats[n].body["reasoning_effort"] for n in (0, -1)] == efforts


def test_a_deployment_that_names_a_queue_is_observed_and_run_only_there(sums, server, monkeypatch):
    sums.edit(RECORD, lambda record: record["deployments"][0].update(queue="gpu"))

    sums.stale("--live")
    assert "EVH_QUEUES=gpu" in sums.evh("run", "--config", "sums_small", exits=3).stderr
    sums.evh("refresh", exits=3)
    assert server.requests == []

    monkeypatch.setenv("EVH_QUEUES", "cpu,gpu")
    assert sums.run()["complete"]
