"""When only the scoring moves, nothing is paid for again."""

import pytest

from evh_assets_tests.support.project import SUMS_ADAPTER


@pytest.mark.parametrize("face", ["cli", "dagster"])
def test_a_new_scorer_or_reference_is_rescored_with_no_call(hosted, gateway, dagster, face):
    gateway.reply = lambda prompt: "It is 2."
    hosted.evh("refresh", "--yes")
    gateway.requests.clear()
    path = hosted.data / "datasets/sums.jsonl"
    edits = [
        (lambda: hosted.arm("sums_big", on="big@openrouter", scorer="number"), 0.2),
        (lambda: path.write_text(path.read_text().replace('"target": "1"', '"target": "2"')), 0.4),
    ]
    for edit, accuracy in edits:
        edit()
        hosted.evh("refresh") if face == "cli" else dagster.materialize()

        assert hosted.stale() == set()
        assert hosted.evh("results", "--json").json["results"][0]["score"] == accuracy
    assert gateway.chats == []


def test_a_rescore_does_not_hide_that_the_settings_moved_too(sums):
    first = sums.run()
    sums.arm(params={"max_tokens": 9}, scorer="number")

    rescored = sums.evh("rescore", "sums_small", "--json").json

    assert [reason["field"] for reason in sums.assets()["run sums_small"]["reasons"]] == [
        "max_tokens"
    ]
    compared = sums.evh(
        "run-compare", "--baseline", first["path"], "--candidate", rescored["path"], "--json"
    )
    assert compared.json["moved"] == ["instrument"]


def test_outputs_are_never_scored_against_other_items(sums):
    sums.run()
    sums.dataset(items=4)

    assert "other items" in sums.evh("rescore", "sums_small", exits=1).stderr


def test_for_a_users_adapter_rescoring_is_a_persons_recorded_choice(workspace):
    workspace.dataset()
    workspace.write("sums.py", SUMS_ADAPTER)
    workspace.arm(on=None, adapter="sums.py", params={})
    workspace.evh("refresh")
    workspace.write(
        "sums.py", SUMS_ADAPTER.replace("==", "!=").replace("return str(", "return 1 / 0 or str(")
    )
    planned = workspace.evh("refresh", "--dry-run", "--json").json["steps"]
    assert [step["estimate"]["rescores"] for step in planned] == [False, False]

    [_, outcome] = workspace.evh("refresh", "--rescore-only", "--json").json["outcomes"]

    assert (outcome["run"]["scores"]["accuracy"], workspace.stale()) == (0, set())
    assert (
        "a person chose"
        in workspace.read(f"{outcome['run']['path']}/metrics.json")["derived"]["with"]["chosen"]
    )
