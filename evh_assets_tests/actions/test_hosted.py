"""Hosted models: money, routes, and behaviour that changes behind a name."""

import random

import pytest

from evh_assets_tests.support.fake_server import FakeServer, error, sums
from evh_assets_tests.support.project import results_of

RECORD = "data/models/big.yaml"
ROUTE = {"onboarding big@openrouter"} | results_of("sums_big")


def speaking(voice):
    return lambda prompt: (
        sums(prompt) if "+" in prompt or "JSON" in prompt else f"{voice()} {prompt}"
    )


@pytest.fixture
def watched(hosted, gateway):
    gateway.reply = speaking(lambda: "old")
    hosted.write("data/project.yaml", {"daily_budget_usd": 5, "webhook_url_env": "HOOK"})
    hosted.evh("refresh")
    return hosted


def verdict(workspace):
    return workspace.evh("arm-smoke", "--hosted", "--json", exits=None).json["behaviour"][0][
        "verdict"
    ]


def test_no_launch_of_many_spends_until_it_is_confirmed(hosted, gateway):
    for command in (["refresh"], ["model-onboard", "--all"], ["arm-smoke", "--hosted"]):
        assert "daily_budget_usd" in hosted.evh(*command, exits=3).output
    hosted.evh("status", "--live")
    assert gateway.chats == []

    hosted.evh("refresh", "--yes")

    assert {asset["state"] for asset in hosted.assets().values()} == {"fresh"}


def test_the_days_budget_holds_across_launches(hosted, gateway):
    hosted.dataset(items=200)
    hosted.write("data/project.yaml", {"daily_budget_usd": 0.2})

    for _ in range(2):
        outcomes = hosted.evh("refresh", "--json", exits=3).json["outcomes"]

    assert [(one["kind"], one["state"]) for one in outcomes] == [("run", "skipped")]
    assert 0 < len(gateway.chats) * gateway.usd <= 0.2


def test_a_limit_stops_a_run_before_it_is_passed_and_the_run_resumes(hosted, gateway):
    hosted.dataset(items=60)
    gateway.delay_s = 0.01

    stopped = hosted.run("sums_big", "--max-usd", 0.02, exits=3)
    assert 0.015 < len(gateway.chats) * gateway.usd == pytest.approx(stopped["cost_usd"])
    assert stopped["cost_usd"] <= 0.02

    assert hosted.run("sums_big", "--resume")["cost_usd"] == pytest.approx(0.06)
    assert len(gateway.chats) == 60


def test_a_limit_stops_a_run_whose_cost_is_unknown(hosted, gateway):
    gateway.usd = None
    hosted.arm("sums_big", on="big@openrouter", max_usd=1)

    assert "cost of a call is unknown" in hosted.run("sums_big", exits=3)["stopped"]
    assert len(gateway.chats) == 1


def test_a_failed_attempt_that_was_billed_counts(hosted, gateway):
    def first_fails(response):
        if len(gateway.chats) == 1:
            response.body["choices"][0]["error"] = {"code": 502, "message": "cut"}

    gateway.alter = first_fails

    assert hosted.run("sums_big", "--concurrency", 1)["cost_usd"] == pytest.approx(0.006)


def test_an_answer_from_off_the_route_is_flagged_and_never_scored(hosted, gateway):
    gateway.upstream = "Together"

    assert "route: " in hosted.evh("arm-smoke", "--config", "sums_big", exits=1).stdout
    assert hosted.run("sums_big", exits=3)["counts"]["scored"] == 0


def test_a_gateway_that_names_no_host_leaves_a_pinned_route_unverified(hosted, gateway):
    gateway.upstream = None

    assert "route: unverified" in hosted.evh("refresh", "--yes").output
    assert (
        hosted.assets()["run sums_big"]["unverified_because"]
        == "its gateway does not name the host"
    )


def test_a_users_adapter_is_held_to_the_route_and_told_what_is_not_enforced(hosted):
    hosted.write(
        "own.py",
        """
        from evaluation_harness.adapter import Result, score

        def call_system(text, params):
            return Result("1", meta={"calls": [{"upstream": params["host"]}]})
        """,
    )
    hosted.arm("on", on="big@openrouter", adapter="own.py", params={"host": "CoreWeave"})
    hosted.arm("off", on="big@openrouter", adapter="own.py", params={"host": "Together"})

    assert (
        "not enforced for this adapter: a budget"
        in hosted.evh("arm-smoke", "--config", "on").stdout
    )
    assert "off the pinned route" in hosted.run("off", exits=3)["stopped"]


def test_a_change_of_behaviour_is_stale_as_a_digest_is_until_it_is_adopted(
    watched, gateway, monkeypatch
):
    old = watched.run("sums_big")["fingerprint"]
    assert "Unwatched: 1 hosted route" in watched.evh("status").stdout
    assert verdict(watched) == "same"
    assert "Unwatched" not in watched.evh("status").stdout
    assert watched.assets()["run sums_big"]["verified"]

    gateway.reply = speaking(lambda: "new")
    with FakeServer() as hook:
        monkeypatch.setenv("HOOK", f"{hook.url}/hook")
        assert verdict(watched) == verdict(watched) == "changed"
    assert "behaviour of big@openrouter: same → changed" in hook.requests[0].body["text"]
    assert len(hook.requests) == 1
    assert watched.stale() == ROUTE
    assert "behaviour changed" in watched.evh("run", "--config", "sums_big", exits=1).stderr

    watched.evh("model-onboard", "big", exits=1)
    assert watched.stale() == results_of("sums_big")
    assert watched.read(RECORD)["history"][-1]["why"] == "its behaviour changed"
    new = watched.run("sums_big")["fingerprint"]
    assert [key for key in old if key.endswith("_sha256") and old[key] != new[key]] == [
        "deployment_sha256"
    ]
    assert verdict(watched) == "same"


def test_a_dismissed_alarm_moves_no_hash_and_the_next_change_is_still_caught(watched, gateway):
    old = watched.run("sums_big")["fingerprint"]["hash"]
    gateway.reply = speaking(lambda: "new")
    verdict(watched)

    watched.evh(
        "model-accept", "big", "behaviour", "--why", "the provider confirms the same weights"
    )

    assert verdict(watched) == "same"
    assert watched.stale() == set()
    assert watched.run("sums_big")["fingerprint"]["hash"] == old
    gateway.reply = speaking(lambda: "newer")
    assert verdict(watched) == "changed"


@pytest.mark.parametrize("trouble", ["noise", "outage"])
def test_cannot_tell_is_unverified_with_the_last_good_date_and_never_stale(
    watched, gateway, trouble
):
    gateway.reply = speaking(random.Random(0).random)
    gateway.fault = lambda request: error(500, "down") if trouble == "outage" else None

    assert verdict(watched) == "cannot tell"

    run = watched.assets()["run sums_big"]
    assert (run["state"], run["verified"]) == ("fresh", False)
    assert "last good 20" in run["unverified_because"]


def test_an_overdue_check_is_unverified_and_checks_do_not_grow_the_record(watched):
    verdict(watched)
    lines = len((watched.root / RECORD).read_text().splitlines())
    verdict(watched)
    assert len((watched.root / RECORD).read_text().splitlines()) == lines

    watched.edit(
        RECORD, lambda r: r["deployments"][0]["behaviour"].update(last_good="2020-01-01T00:00:00Z")
    )

    assert (
        watched.assets()["run sums_big"]["unverified_because"]
        == "behaviour check overdue; last good 2020-01-01"
    )
