"""What moves what: each change turns exactly its dependants stale."""

import shutil

import pytest

from evh_assets.adapters import instrument
from evh_assets_tests.support.fake_server import FakeServer
from evh_assets_tests.support.project import OTHER_DIGEST, SUMS_ADAPTER, results_of

RECORD, ARM = "data/models/small.yaml", "data/configs/a.yaml"

ON_LAPTOP = {"onboarding small@laptop"} | results_of("a", "coded")


@pytest.fixture
def fresh(workspace, server):
    """Arms `a` and `coded` on one deployment, and `b` on another with another dataset."""
    with FakeServer() as desktop:
        workspace.dataset()
        workspace.dataset("more", 4)
        workspace.record(laptop=server.url, desktop=desktop.url)
        workspace.write("data/configs/prompt.txt", "Answer: {input}\n")
        workspace.write("tools.py", "LIMIT = 1\n")
        workspace.write("sums.py", "\n    import tools" + SUMS_ADAPTER)
        workspace.arm("a", params={"prompt_file": "prompt.txt", "max_tokens": 64, "temperature": 0})
        workspace.arm("coded", adapter="sums.py")
        workspace.arm("b", on="small@desktop", dataset_id="more")
        workspace.evh("refresh")
        assert {asset["state"] for asset in workspace.assets().values()} == {"fresh"}
        yield workspace


def set_on_laptop(workspace, **keys):
    workspace.edit(RECORD, lambda record: record["deployments"][0].update(keys))


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_each_fact_of_a_deployment_turns_only_its_results_stale_until_it_is_undone(fresh):
    before = (fresh.root / RECORD).read_text()
    edits = {
        "weights.digest": {"digest": OTHER_DIGEST},
        "weights.quantization": {"quantization": "Q2_K"},
        "server.version": {"server": "ollama 99.0"},
        "where.machine": {"where": "attic"},
    }
    for field, keys in edits.items():
        set_on_laptop(fresh, **keys)
        assert fresh.stale() == ON_LAPTOP
        assert [reason["field"] for reason in fresh.assets()["run a"]["reasons"]] == [field]
        (fresh.root / RECORD).write_text(before)
        assert fresh.stale() == set()


def test_a_reason_names_the_field_and_both_values(fresh, server):
    set_on_laptop(fresh, digest=OTHER_DIGEST)

    shown = fresh.evh("status", exits=1).stdout

    assert f"weights.digest {server.models['small:1b'][:8]} → 9f2c01ab" in shown


def test_a_moved_tag_is_stale_once_seen_and_a_run_refuses_until_it_is_adopted(fresh, server):
    old = fresh.run("a")["fingerprint"]
    server.models["small:1b"] = OTHER_DIGEST
    assert fresh.stale() == set()
    assert fresh.stale("--live") == ON_LAPTOP
    assert fresh.stale() == ON_LAPTOP

    calls = len(server.chats)
    refusal = fresh.evh("run", "--config", "a", exits=1).stderr
    assert "9f2c01ab" in refusal
    assert "evh model-onboard small --deployment laptop" in refusal
    assert len(server.chats) == calls

    fresh.evh("refresh")
    assert fresh.stale("--live") == set()
    new = fresh.run("a")["fingerprint"]
    moved = {key for key in old if key.endswith("_sha256") and old[key] != new[key]}
    assert moved == {"deployment_sha256"}


def test_onboarding_restores_an_edited_digest_with_no_new_run(fresh):
    runs = set((fresh.data / "runs").iterdir())
    set_on_laptop(fresh, digest=OTHER_DIGEST)

    fresh.evh("refresh")

    assert fresh.stale() == set()
    assert set((fresh.data / "runs").iterdir()) == runs


def test_settings_move_an_arm_and_a_records_settings_its_onboardings_too(fresh):
    replace_in(fresh.root / "data/configs/prompt.txt", "Answer", "Reply")
    assert fresh.stale() == results_of("a")
    replace_in(fresh.root / "data/configs/prompt.txt", "Reply", "Answer")

    fresh.edit(ARM, lambda arm: arm["params"].update(precision="fp16"))
    assert fresh.stale() == results_of("a")
    fresh.edit("data/configs/b.yaml", lambda arm: arm["params"].update(max_tokens=65))
    assert fresh.stale() == results_of("a", "b")

    fresh.edit(RECORD, lambda record: record.update(settings={"reasoning_effort": "low"}))
    assert fresh.stale() == set(fresh.assets())


@pytest.mark.parametrize(("old", "new"), [("0 + 1", "0 + 2"), ('"target": "1"', '"target": "7"')])
def test_an_item_or_a_reference_moves_the_arms_on_that_dataset(fresh, old, new):
    replace_in(fresh.data / "datasets/more.jsonl", old, new)

    assert fresh.stale() == results_of("b")


def test_code_moves_the_arms_that_use_it(fresh, monkeypatch):
    replace_in(fresh.root / "tools.py", "1", "2")
    assert fresh.stale() == results_of("coded")
    replace_in(fresh.root / "tools.py", "2", "1")
    replace_in(fresh.root / "sums.py", "==", "!=")
    assert fresh.stale() == results_of("coded")
    replace_in(fresh.root / "sums.py", "!=", "==")

    fresh.edit(ARM, lambda arm: arm.update(scorer="number"))
    assert fresh.stale() == results_of("a")
    monkeypatch.setattr(instrument, "CHAT_VERSION", instrument.CHAT_VERSION + 1)
    assert fresh.stale() == results_of("a", "b")


def test_what_cannot_change_an_answer_moves_nothing(fresh, server, monkeypatch):
    before = {arm: fresh.run(arm)["fingerprint"]["hash"] for arm in ("a", "coded")}
    monkeypatch.setenv("EVAL_HOST_LABEL", "another runner")
    monkeypatch.setenv("MY_KEY", "sk-not-a-real-key")
    replace_in(fresh.root / "sums.py", "import tools", '"""Sums."""\nimport tools  # why')
    (fresh.root / "data/configs/prompt.txt").write_bytes(b"\xef\xbb\xbfAnswer: {input}\r\n")
    digest = server.models["small:1b"]
    set_on_laptop(fresh, digest=f"SHA256:{digest[:12].upper()}", concurrency=2)
    fresh.edit(RECORD, lambda record: record.update(notes="A note."))
    params = {
        "temperature": 0.0,
        "max_tokens": 64.0,
        "prompt_file": "prompt.txt",
        "label": "x",
        "usd_per_mtok_in": 1,
        "concurrency": 3,
        "api_key_env": "MY_KEY",
        "base_url": server.url.replace("127.0.0.1", "localhost").removesuffix("v1"),
    }
    fresh.edit(ARM, lambda arm: arm.update(params=params))
    assert fresh.stale("--live") == set()

    assert {arm: fresh.run(arm)["fingerprint"]["hash"] for arm in before} == before
    fresh.evh("model-onboard", "small", "--deployment", "laptop")
    fresh.evh("arm-smoke", "--config", "a")
    assert fresh.stale() == set()


def test_an_upgrade_that_raises_no_version_moves_nothing(fresh, monkeypatch):
    monkeypatch.setattr(instrument, "own_code_sha256", lambda path: "f" * 64)
    monkeypatch.setattr(instrument, "_builtin", instrument._builtin.__wrapped__)

    assert fresh.stale() == set()


def test_a_server_out_of_reach_shows_as_that_and_moves_nothing(fresh):
    with FakeServer() as gone:
        endpoint = {"provider": "openai", "base_url": gone.url, "model": "small:1b"}
    set_on_laptop(fresh, endpoint=endpoint)

    status = fresh.evh("status", "--live", "--json").json

    assert list(status["unreachable"]) == ["small@laptop"]
    assert {asset["state"] for asset in status["assets"]} == {"fresh"}


def test_what_is_not_in_this_checkout_is_unknown_and_not_changed(fresh):
    for name in ("sums.py", "data/configs/prompt.txt", "data/datasets/more.jsonl"):
        (fresh.root / name).unlink()

    fresh.evh("status")

    assert {asset["state"] for asset in fresh.assets().values()} == {"fresh"}


def test_pointing_an_arm_at_another_deployment_names_both(fresh):
    fresh.edit(ARM, lambda arm: arm.update(deployment="desktop"))

    assert fresh.stale() == results_of("a")
    assert "small@laptop → small@desktop" in fresh.evh("status", exits=1).stdout


def test_an_archived_arm_counts_for_no_exit_code_and_no_refresh(fresh, server):
    fresh.edit(ARM, lambda arm: arm.update(archived=True, params={"max_tokens": 9}))
    calls = len(server.chats)

    fresh.evh("status")
    fresh.evh("refresh")

    assert fresh.stale() == results_of("a")
    assert len(server.chats) == calls


def test_a_broken_file_takes_out_only_its_own_assets_and_says_why(fresh):
    (fresh.root / ARM).write_text("config_id: a\nconfig_id: b\n")

    status = fresh.evh("status", "--json", exits=2).json

    assert {asset["id"] for asset in status["assets"]} == {
        "small@laptop",
        "small@desktop",
        "b",
        "coded",
    }
    assert "a.yaml:2" in status["problems"][0]


def test_runs_whose_arm_is_gone_are_history_and_never_stale(fresh):
    (fresh.root / ARM).unlink()
    set_on_laptop(fresh, digest=OTHER_DIGEST)

    assert fresh.stale() == ON_LAPTOP - results_of("a")
    assert fresh.assets()["run a"]["external"]


def test_filters_narrow_the_status_and_a_mistyped_one_is_an_error(fresh):
    assert set(fresh.assets("--machine", "desktop")) == {"onboarding small@desktop"} | results_of(
        "b"
    )
    assert set(fresh.assets("--arm", "co*")) == ON_LAPTOP - results_of("a")
    assert "nothing matches --model smal" in fresh.evh("status", "--model", "smal", exits=2).stderr


def test_a_cache_never_outlives_an_edit_and_may_be_deleted(fresh, monkeypatch):
    monkeypatch.setattr("evh_assets.store.cache._SETTLED_NS", 0)
    assert fresh.stale() == set()
    assert list((fresh.data / ".cache").glob("*.json"))

    replace_in(fresh.root / ARM, "64", "65")
    assert fresh.stale() == results_of("a")
    shutil.rmtree(fresh.data / ".cache")
    assert fresh.stale() == results_of("a")


def test_a_result_with_no_recorded_build_is_unverified(workspace, server):
    workspace.dataset()
    workspace.arm(
        on=None, params={"provider": "openai", "base_url": server.url, "model": "small:1b"}
    )

    workspace.evh("refresh")

    assert {(a["kind"], a["state"], a["verified"]) for a in workspace.assets().values()} == {
        (kind, "fresh", False) for kind in ("smoke", "run", "fingerprint")
    }
