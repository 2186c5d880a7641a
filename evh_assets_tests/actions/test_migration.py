"""Bringing an evh project across: the very same hashes, safely, and judged honestly."""

import itertools
import json
import shutil
from pathlib import Path

import pytest

from evh_assets.domain.fingerprint import sealed
from evh_assets.store.arms import read_arm
from evh_assets.store.records import read_record
from evh_assets_tests.support.project import OTHER_DIGEST, REPOSITORY, shared

FIXTURE = REPOSITORY / "evh_assets_tests/fixtures/evh_project"
NEWEST = "notes_small_20260903T100000Z"
ARM = "examples/notes/configs/small.yaml"


def copy(source, folder):
    shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for inner in (folder, *folder.rglob("*")):
        inner.chmod(0o755)


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    names = {path.relative_to(folder).as_posix(): path for path in found}
    return {name: path.read_bytes() for name, path in names.items() if "/." not in f"/{name}"}


def metrics(workspace, folder):
    return json.loads((workspace.data / folder / "metrics.json").read_text())


@pytest.fixture
def old(workspace):
    copy(FIXTURE, workspace.root)
    return workspace


@pytest.fixture
def opened(old, server):
    """Taken across as the manual says, with its model served by the fake."""
    old.evh("init", old.root)
    old.evh("fingerprint-migrate")
    old.evh("dataset-materialize", "--dataset-id", "notes")
    return old


def serve(workspace, server):
    path = workspace.root / ARM
    path.write_text(path.read_text().replace("http://127.0.0.1:1/v1", server.url))


def test_evhs_own_files_come_out_byte_for_byte_through_the_job(workspace, dagster):
    copy(shared("evh-files", "before"), workspace.data)

    dagster.execute("fingerprint_migrate")

    assert files(workspace.data) == files(shared("evh-files", "after"))
    assert [shown["date"] for shown in dagster.history("run ag_bert_mini_n200_v1")] == [
        metrics(workspace, "runs/ag_bert_mini_n200_v1_20260927T090317Z")["created_at"]
    ]
    assert (workspace.stale(), workspace.evh("validate", "--json").json["problems"]) == (set(), [])


def test_evhs_records_and_configs_load_and_onboarding_changes_only_its_own_lines(workspace, server):
    copy(shared("evh-files", "samples"), workspace.data)
    assert (
        len([read_arm(workspace.project, path) for path in workspace.data.glob("configs/*")]) == 3
    )
    assert (
        len([read_record(workspace.project, path) for path in workspace.data.glob("models/*")]) == 3
    )
    statuses = {
        m["model_id"]: m["status"] for m in workspace.evh("models", "--json").json["models"]
    }
    assert (statuses["gpt-oss-20b"], statuses["fleet-triage-pro"]) == ("onboarded", "vetted")
    assert workspace.stale() == set()
    path = workspace.data / "models/gpt-oss-20b.yaml"
    path.write_text(before := path.read_text().replace("http://dgx.example:11434/v1", server.url))
    server.version, server.models = (
        "0.40.13",
        {"gpt-oss:20b": workspace.read(path)["deployments"][1]["digest"]},
    )

    workspace.evh("model-onboard", "gpt-oss-20b", "--deployment", "dgx")

    after = path.read_text().replace("reasons: false", "reasons: true")
    assert after.partition("- id: dgx")[0] == before.partition("- id: dgx")[0]
    assert after.partition("- id: mac")[2] == before.partition("- id: mac")[2]


def test_only_fingerprints_change_and_a_derived_run_takes_its_sources_parts(old):
    path = old.data / f"runs/{NEWEST}/metrics.json"
    laid_out = json.dumps(
        json.loads(path.read_text()) | {"note": "é"}, indent=4, ensure_ascii=False
    )
    path.write_bytes(laid_out.replace("12.0", "1.2e1").replace("\n", "\r\n").encode())
    before = path.read_bytes()

    report = old.evh("fingerprint-migrate", "--json").json

    assert (report["migrated"], report["in_process"], report["matched_an_arm"]) == (5, 2, 4)
    assert report["by_source"] == {"adapter": 1, "params": 4}
    after = path.read_bytes()
    assert after.partition(b'"fingerprint"')[0] == before.partition(b'"fingerprint"')[0]
    assert (
        after.partition(b'"n_items": 2,\r\n    "params"')[2]
        == before.partition(b'"n_items": 2,\r\n    "params"')[2]
        != b""
    )
    source, judged = (
        metrics(old, f"{top}/{NEWEST}")["fingerprint"] for top in ("runs", "runs-judged/style")
    )
    assert (judged["hash"], judged["runner"]) == (None, source["runner"])
    assert (
        json.dumps(source["settings"], sort_keys=True) == '{"max_tokens": 64, "temperature": 0.0}'
    )
    assert source["hash"] in (old.data / "baselines/notes_baseline.json").read_text()
    assert old.read("data/models/small-1b.yaml")["aliases"] == ["small:1b"]
    assert old.read("data/models/acme-tagger.yaml")["kind"] == "ml"


def test_a_dry_run_writes_nothing_a_second_go_changes_nothing_and_undo_restores(old):
    before = files(old.root)
    assert "fingerprint-migrate" in old.evh("status").stdout
    assert "would change models.yaml" in old.evh("fingerprint-migrate", "--dry-run").stdout
    assert files(old.root) == before

    old.evh("fingerprint-migrate")
    assert old.evh("fingerprint-migrate", "--json").json["files"] == []
    old.evh("fingerprint-migrate", "--undo")

    assert files(old.root) == before


class Killed(BaseException):
    pass


@pytest.mark.parametrize("words", [[], ["--undo"]])
def test_killed_at_any_write_it_ends_the_same(old, monkeypatch, words):
    before = files(old.root)
    old.evh("fingerprint-migrate")
    expected = before if words else files(old.root)
    for survived in itertools.count():
        shutil.rmtree(old.data)
        copy(FIXTURE, old.root)
        if words:
            old.evh("fingerprint-migrate")
        left = iter(range(survived))

        def dying(write, left=left):
            def written(*args, **options):
                if next(left, None) is None:
                    raise Killed
                return write(*args, **options)

            return written

        with monkeypatch.context() as patched:
            for name in ("replace", "unlink"):
                patched.setattr(Path, name, dying(getattr(Path, name)))
            try:
                old.evh("fingerprint-migrate", *words)
                break
            except Killed:
                pass
        old.evh("fingerprint-migrate", *words)
        assert files(old.root) == expected
    assert survived > 9


def test_each_file_that_is_left_is_named_with_why(old):
    shutil.rmtree(old.data / "runs" / NEWEST)
    old.write("data/runs/torn/metrics.json", "{")
    old.write("data/runs/ancient/metrics.json", json.dumps({"fingerprint": {"version": 3}}))

    skipped = old.evh("fingerprint-migrate", "--json", exits=1).json["skipped"]

    whys = {Path(one["path"]).parent.name: one["why"] for one in skipped}
    assert whys.keys() == {"torn", "ancient", NEWEST}
    assert "unreadable" in whys["torn"]
    assert "older than v4" in whys["ancient"]
    assert "is missing" in whys[NEWEST]


def test_an_early_v5_fingerprint_is_brought_to_the_in_process_rule(old):
    old.evh("fingerprint-migrate")
    folder = "runs/notes_echo_20260902T090000Z"
    right = metrics(old, folder)
    early = right["fingerprint"] | {
        "deployment": right["fingerprint"]["deployment"] | {"in_process": False, "libraries": None},
        "runner": right["fingerprint"]["runner"] | {"libraries": {"numpy": "2.0.0"}},
    }
    old.write(f"data/{folder}/metrics.json", json.dumps(right | {"fingerprint": sealed(early)}))

    assert old.evh("fingerprint-migrate", "--json").json["updated"] == 1
    assert metrics(old, folder) == right


def test_the_job_loads_history_oldest_first_and_adds_nothing_a_second_time(old, dagster):
    old.evh("init", old.root)
    dagster.tick()

    dagster.execute("fingerprint_migrate")
    dagster.execute("fingerprint_migrate")

    assert dagster.tick().skip_message == "0 assets were behind."
    assert [shown["overlap_f1"] for shown in dagster.history("run notes_small")] == [
        0.25,
        0.75,
        0.5,
    ]
    assert (
        dagster.history("fingerprint notes_small")[-1]["hash"]
        == metrics(old, f"runs/{NEWEST}")["fingerprint"]["hash"]
    )
    assert [shown["date"] for shown in dagster.history("run notes_tagger")] == [
        "2026-09-01T09:00:00Z"
    ]
    assert dagster.stale() == set()


def test_old_results_are_unverified_not_stale_until_a_later_build_is_adopted(opened, server):
    run = opened.assets()["run notes_small"]
    assert (opened.stale(), run["state"], run["verified"]) == (set(), "fresh", False)
    before = files(opened.root)
    assert "notes_small → small-1b@laptop" in opened.evh("arm-link", "--dry-run").stdout
    assert files(opened.root) == before

    serve(opened, server)
    opened.evh("arm-link")
    opened.evh("model-onboard", "small-1b")
    assert opened.stale() == set()
    assert (opened.root / ARM).read_text().startswith("# The served model.")

    server.models["small:1b"] = OTHER_DIGEST
    opened.evh("model-onboard", "small-1b", exits=1)
    assert opened.stale() == {"run notes_small", "fingerprint notes_small"}


def test_old_arms_run_unchanged_and_keep_their_hashes(opened, server):
    serve(opened, server)
    opened.evh("arm-link")
    was = metrics(opened, f"runs/{NEWEST}")["fingerprint"]

    now = opened.run("notes_small")["fingerprint"]

    assert (now["instrument"]["adapter"], now["data_sha256"]) == (
        was["instrument"]["adapter"],
        was["data_sha256"],
    )
    assert now["deployment"]["source"] == "record"
    assert server.chats[0].prompt.startswith("Summarise:\n\nRain fell")
    assert (
        opened.rows(opened.run("notes_echo"))[0]["output"] == "Rain fell all night. The river rose."
    )
    compared = opened.evh(
        "run-compare", "--baseline", NEWEST, "--candidate", "notes_small", "--json"
    ).json
    assert (compared["moved"], compared["paired"]["n"]) == ([], 2)
    assert {"harness", "weights.digest"} <= {one["field"] for one in compared["not_comparable"]}


def test_an_old_runs_outputs_folder_is_rescored_when_the_references_move(opened):
    opened.write("data/references/gold/notes/note_2.txt", "Nothing alike")
    assert "run notes_small" in opened.stale()

    rescored = opened.evh("rescore", NEWEST, "--json").json

    assert (rescored["scores"]["overlap_f1"], rescored["fingerprint"]["hash"]) == (0.5, None)
    assert "run notes_small" not in opened.stale()


def test_an_item_that_is_not_what_was_frozen_or_leads_outside_is_refused(old):
    old.write("data/sources/note_1.txt", "edited")
    assert (
        "no longer what" in old.evh("dataset-materialize", "--dataset-id", "notes", exits=3).stdout
    )
    assert "dataset-materialize" in old.evh("run", "--config", "notes_echo", exits=2).stderr

    path = old.data / "datasets/notes.json"
    path.write_text(path.read_text().replace("note_1.txt", "../../../note_1.txt"))
    assert "leads out of" in old.evh("dataset-materialize", "--dataset-id", "notes", exits=2).stderr
