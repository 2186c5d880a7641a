"""A run under faults: nothing is lost, nothing is mixed, and a failure is never an answer."""

import asyncio
import itertools
import os
import random
import signal
import time

import pytest

from evh_assets.adapters.retrying import Retrier
from evh_assets.domain.item import CallFailed
from evh_assets_tests.support.fake_server import DIGEST, DROP, FakeServer, Response, error
from evh_assets_tests.support.kills import kill_trial
from evh_assets_tests.support.project import OTHER_DIGEST, SUMS_ADAPTER
from evh_assets_tests.support.real_servers import until


def fails_from(number, response):
    return lambda request: response if int(request.prompt.split()[2]) >= number else None


@pytest.fixture
def stopped(sums, server):
    """A run that has answered three of its five items."""
    server.fault = fails_from(3, error(402, "out of credit"))
    run = sums.run(exits=3)
    assert "out of credit" in run["stopped"]
    server.fault, server.requests = lambda request: None, []
    return run


def test_a_run_makes_one_call_an_item_and_counts_empty_and_cut_off_replies(sums, server):
    server.reply = lambda prompt: "" if "0 +" in prompt else "2"
    server.alter = lambda response: response.body["choices"][0].update(finish_reason="length")

    run = sums.run()

    assert len(server.chats) == 5
    assert run["counts"] == {"items": 5, "scored": 5, "errors": 0, "cut_off": 5, "no_answer": 1}
    assert (run["scores"]["accuracy"], run["cost_usd"]) == (0.2, None)
    assert run["fingerprint"]["deployment"]["weights"]["digest"] == DIGEST


def test_eval_goes_from_a_csv_to_a_score_at_the_concurrency_asked(workspace, server):
    file = workspace.write(
        "sums.csv", "Question;Answer\n" + "".join(f"{n} + 1;{n + 1}\n" for n in range(12))
    )
    server.delay_s = 0.1
    words = [
        "--url",
        server.url,
        "--model",
        "small:1b",
        "--input",
        "question",
        "--target",
        "answer",
    ]

    run = workspace.evh(
        "eval", file, *words, "--concurrency", 4, "--prompt", 'Say {"a": {input}}', "--json"
    ).json

    assert (run["scores"]["accuracy"], server.peak) == (1, 4)
    assert run["fingerprint"]["deployment"]["source"] == "params"
    assert 'Say {"a": 0 + 1}' in [chat.prompt for chat in server.chats]


def test_repeats_share_a_hash_and_a_dry_run_calls_nothing(sums, server):
    sums.evh("run", "--config", "sums_small", "--dry-run")
    assert server.requests == []
    sums.evh("model-onboard", "small")

    ran = sums.evh("run", "--config", "sums_small", "--repeat", 3, "--json")

    assert "repeats will be identical" in ran.stderr
    assert len({run["fingerprint"]["hash"] for run in ran.json["repeats"]}) == 1
    assert sums.evh("results", "--json").json["results"][0]["repeats"] == 3


def test_with_three_calls_in_ten_failing_a_thousand_items_end_complete_and_right(sums, server):
    sums.dataset(items=1000)
    chance, faults = random.Random(0), [error(429, "slow down"), error(500, "oops"), DROP]
    server.fault = lambda request: chance.choice(faults) if chance.random() < 0.3 else None

    run = sums.run("sums_small", "--concurrency", 16)

    assert (run["scores"]["accuracy"], run["counts"]["scored"]) == (1, 1000)
    assert len(server.chats) > 1300


def test_retry_after_is_honoured(sums, server, monkeypatch):

    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(seconds))
    server.fault = lambda request: (
        error(503, "busy", retry_after="0.3") if len(server.chats) == 1 else None
    )

    assert sums.run()["scores"]["accuracy"] == 1
    assert 0.3 in waits


def test_concurrency_falls_under_429s_and_recovers():

    async def allowed():
        retrier, replies, seen = Retrier(8), iter([False, False]), []

        async def attempt():
            seen.append(retrier.allowed)
            if not next(replies, True):
                raise CallFailed("429", "throttled")

        for _ in range(80):
            await retrier.call(attempt)
        return seen

    seen = asyncio.run(allowed())
    assert seen[:3] == [8, 4, 2]
    assert seen[-1] >= 8


def test_a_final_error_stops_the_run_at_once_with_the_servers_words(sums, server):
    server.fault = lambda request: error(401, "Incorrect API key")

    assert "Incorrect API key" in sums.run(exits=3)["stopped"]
    assert len(server.chats) == 1


def drip():
    while True:
        time.sleep(0.02)
        yield b" "


@pytest.mark.parametrize(
    ("body", "limit_s", "words"),
    [(drip, 0.2, "within 0.2 s"), (lambda: itertools.repeat(b" " * 2**20), 60, "limit of 32 MiB")],
)
def test_a_reply_that_drips_or_never_ends_is_cut_short(sums, server, body, limit_s, words):
    sums.dataset(items=1)
    sums.arm(params={"call_timeout_s": limit_s})
    server.fault = lambda request: Response(200, body())

    assert words in sums.run(exits=3)["stopped"]


def test_resume_asks_only_for_the_rest_and_a_torn_line_is_harmless(sums, server, stopped):
    assert sums.assets()["run sums_small"]["state"] == "missing"
    with (sums.root / stopped["path"] / "predictions.jsonl").open("a") as rows:
        rows.write('{"item_id": "q3", "out')

    run = sums.run("sums_small", "--resume")

    assert [chat.prompt for chat in server.chats] == ["What is 3 + 1?", "What is 4 + 1?"]
    assert (run["path"], run["scores"]["accuracy"]) == (stopped["path"], 1)
    assert run["fingerprint"]["hash"] == sums.run()["fingerprint"]["hash"]


@pytest.mark.parametrize(
    ("field", "move"),
    [
        ("weights.digest", lambda sums, server: server.models.update({"small:1b": OTHER_DIGEST})),
        ("server.version", lambda sums, server: setattr(server, "version", "9")),
        ("max_tokens", lambda sums, server: sums.arm(params={"max_tokens": 9})),
        ("items_sha256", lambda sums, server: sums.dataset(items=6)),
    ],
)
def test_resume_is_refused_with_the_field_and_changes_nothing(sums, server, stopped, field, move):
    files = {path: path.read_bytes() for path in (sums.root / stopped["path"]).iterdir()}
    move(sums, server)

    assert field in sums.evh("run", "--config", "sums_small", "--resume", exits=1).stderr
    assert {path: path.read_bytes() for path in (sums.root / stopped["path"]).iterdir()} == files
    assert server.chats == []


def test_an_incomplete_run_never_hides_the_last_complete_one_nor_is_compared(sums, server):
    good = sums.run()
    server.fault = fails_from(1, error(402, "no"))
    bad = sums.run(exits=3)

    assert [result["path"] for result in sums.evh("results", "--json").json["results"]] == [
        good["path"]
    ]
    refusal = sums.evh(
        "run-compare", "--baseline", good["path"], "--candidate", bad["path"], exits=1
    )
    assert "incomplete" in refusal.stderr


def test_a_swap_in_mid_run_sets_the_unconfirmed_answers_aside(sums, server):
    server.fault = lambda request: (
        server.models.update({"small:1b": OTHER_DIGEST}) if "3 +" in request.prompt else None
    )

    run = sums.run(exits=1)

    assert (run["complete"], run["scores"], sums.rows(run)) == (False, {}, [])
    assert run["reasons"][0]["field"] == "weights.digest"
    assert len((sums.root / run["path"] / "set-aside.jsonl").read_text().splitlines()) == 5


def test_a_dataset_that_is_edited_during_a_run_gives_no_result(sums, server):
    path = sums.data / "datasets/sums.jsonl"
    edited = path.read_text().replace("What", "Guess what")
    server.alter = lambda response: path.write_text(edited)

    assert "edited during the run" in sums.run("sums_small", "--repeat", 2, exits=1)["stopped"]
    assert not list(sums.data.glob("runs/*/metrics.json"))


def test_a_digest_that_the_server_cannot_confirm_is_unverified(sums, server):
    server.kind = "plain"
    sums.edit(
        "data/models/small.yaml", lambda record: record["deployments"][0].update(digest=DIGEST)
    )

    sums.evh("refresh")

    assert {asset["verified"] for asset in sums.assets().values()} == {False}


def test_a_full_disk_keeps_what_was_written(sums, server, monkeypatch):
    write = os.write

    def filling(descriptor, content):
        if b'"q2"' in content:
            write(descriptor, content[:9])
            raise OSError(28, "No space left on device")
        return write(descriptor, content)

    with monkeypatch.context() as patched:
        patched.setattr(os, "write", filling)
        assert "No space left" in sums.run(exits=3)["stopped"]

    assert sums.run("sums_small", "--resume")["scores"]["accuracy"] == 1
    assert len(server.chats) == 6


def test_a_dead_server_ends_in_a_clear_message(sums):
    with FakeServer() as gone:
        sums.record(laptop=gone.url)

    assert "cannot be reached" in sums.evh("run", "--config", "sums_small", exits=3).stderr


def test_a_scorer_that_raises_loses_no_answer(sums):
    sums.write(
        "sums.py", SUMS_ADAPTER.replace("float(output == reference)", "1 / (int(output) - 2)")
    )
    sums.arm(on=None, adapter="sums.py", params={})
    run = sums.run(exits=3)
    assert len(sums.rows(run)) == 5

    sums.write("sums.py", SUMS_ADAPTER.replace("return str(", "return 1 / 0 or str("))

    assert sums.evh("rescore", run["path"], "--json").json["scores"]["accuracy"] == 1


def test_ctrl_c_keeps_the_answers_and_two_processes_cannot_resume_one_run(sums, server):
    server.fault = lambda request: time.sleep(30) if "2 +" in request.prompt else None
    running = sums.start("run", "--config", "sums_small")
    until(lambda: len(server.chats) == 3, "the third call")

    assert (
        "another process" in sums.evh("run", "--config", "sums_small", "--resume", exits=1).stderr
    )
    running.send_signal(signal.SIGINT)
    assert "Traceback" not in running.communicate()[1]
    assert running.returncode == 3

    server.fault = lambda request: None
    assert sums.run("sums_small", "--resume")["complete"]
    assert len(server.chats) == 6


@pytest.mark.parametrize("seed", range(6))
def test_a_kill_at_any_moment_loses_nothing(tmp_path, seed):
    assert kill_trial(tmp_path, seed) in ("run", "arm-smoke", "model-onboard")


def test_sixteen_processes_writing_one_record_and_runs_side_by_side_lose_nothing(sums, server):
    sums.record(**{f"d{n}": server.url for n in range(12)}, laptop=server.url)
    path = sums.data / "models/small.yaml"
    path.write_text("# ours\n" + path.read_text())
    commands = [("model-onboard", "small", "--deployment", f"d{n}") for n in range(12)]
    commands += [
        ("model-accept", "small", kind, "--why", "x") for kind in ("format", "runs", "route")
    ]
    commands += [
        ("arm-smoke", "--config", "sums_small"),
        *[("run", "--config", "sums_small", "--run-id", "same")] * 2,
    ]

    for process in [sums.start(*command) for command in commands]:
        assert (process.communicate()[1], process.returncode) == ("", 0)

    record = sums.read("data/models/small.yaml")
    assert sum("onboarding" in deployment for deployment in record["deployments"]) == 12
    assert (len(record["accepted"]), len(record["history"]), len(record["smokes"])) == (3, 3, 1)
    assert path.read_text().startswith("# ours\n")
    assert len(list(sums.data.glob("runs/*/metrics.json"))) == 2


def test_launches_side_by_side_use_a_machine_one_at_a_time_and_pay_once(sums, server):
    sums.arm("other", params={"max_tokens": 65})
    server.delay_s = 0.02

    for process in [
        sums.start("refresh", "--arm", arm) for arm in ("other", "sums_small", "other")
    ]:
        process.communicate()

    assert server.peak == 1
    assert len(list(sums.data.glob("runs/*"))) == 2
