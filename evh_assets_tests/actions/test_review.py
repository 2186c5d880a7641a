"""What a reviewer asks: run-compare, results, models and validate."""

import csv
import io
import json

import pytest

import evh_assets
from evh_assets_tests.support import fake_server
from evh_assets_tests.support.project import OTHER_DIGEST, SUMS_ADAPTER, shared


def compare(workspace, baseline, candidate, *words, exits=0):
    return workspace.evh(
        "run-compare", "--baseline", baseline, "--candidate", candidate, *words, exits=exits
    )


def test_gsm8ks_recorded_solutions_give_the_published_counts_and_p_value(workspace):
    questions, solutions = (
        shared("public-data", "gsm8k", f"{name}.jsonl") for name in ("test", "recorded_solutions")
    )
    workspace.evh(
        "dataset-add", questions, "--id", "gsm8k", "--input", "question", "--target", "answer"
    )
    workspace.write(
        "replay.py",
        f"""
        import json

        paths = {str(questions)!r}, {str(solutions)!r}
        rows = [[json.loads(line) for line in open(path)] for path in paths]
        RECORDED = {{asked["question"]: solved for asked, solved in zip(*rows)}}

        def call_system(text, params):
            return RECORDED[text][params["model"]]["solution"]
        """,
    )
    published = {
        "6b_finetuning": 286,
        "6b_verification": 515,
        "175b_finetuning": 458,
        "175b_verification": 742,
    }
    for model, correct in published.items():
        workspace.arm(
            model, None, {"model": model}, dataset_id="gsm8k", adapter="replay.py", scorer="number"
        )
        assert round(workspace.run(model)["scores"]["accuracy"] * 1319) == correct

    paired = compare(workspace, "175b_finetuning", "6b_verification", "--json").json["paired"]

    assert (paired["better"], paired["worse"], round(paired["p_value"], 6)) == (209, 152, 0.003151)
    assert [round(bound, 4) for bound in paired["interval"]] == [0.0151, 0.0715]


def test_compare_names_the_deployment_and_its_fields_and_never_the_runner(
    sums, server, monkeypatch
):
    sums.record(dgx=server.url, mac=server.url)
    sums.arm("on_dgx", on="small@dgx")
    sums.arm("on_mac", on="small@mac")
    first = sums.run("on_dgx")["path"]
    monkeypatch.setenv("EVAL_HOST_LABEL", "ci")
    sums.run("on_dgx", "--concurrency", 2)
    same = compare(sums, first, "on_dgx", "--json", "--fail-on", "moved").json
    assert same["moved"] == []
    assert "another runner" in same["speed_warning"]
    assert "concurrency differs (1 vs 2)" in same["speed_warning"]

    server.version = "0.41.0"
    sums.run("on_mac")

    shown = compare(sums, "on_dgx", "on_mac", "--fail-on", "moved", exits=1).stdout
    assert "deployment differs: dgx vs mac; server.version 0.24.0 → 0.41.0" in shown


def test_two_runs_that_name_no_record_still_show_a_moved_tag(workspace, server):
    workspace.dataset()
    workspace.arm(on=None, params={"base_url": server.url, "model": "small:1b"})
    first = workspace.run()["path"]
    server.models["small:1b"] = OTHER_DIGEST
    workspace.run()

    [change] = compare(workspace, first, "sums_small", "--json").json["changes"]

    assert (change["field"], change["candidate"]) == ("observed.weights.digest", OTHER_DIGEST)


def test_a_grid_of_prompts_is_paired_and_a_regression_fails_the_gate(sums, server):
    sums.dataset(items=12)
    (sums.data / "configs/sums_small.yaml").unlink()
    server.reply = lambda prompt: "=<script>|" if "Guess" in prompt else fake_server.sums(prompt)
    sums.evh("arm-add", "--id", "grid", "--prompt", "Add: {input}", "--prompt", "=Guess: {input}")
    sums.evh("refresh")

    rows = sums.evh("results", "--by", "prompt", "--json").json["results"]
    assert (rows[1]["against"], rows[1]["paired"]["worse"], rows[1]["also_moved"]) == (
        "grid_p1",
        12,
        [],
    )
    assert [
        row["prompt"] for row in csv.DictReader(io.StringIO(sums.evh("results", "--csv").stdout))
    ] == [
        "Add: {input}",
        "'=Guess: {input}",
    ]
    compare(sums, "grid_p2", "grid_p1", "--fail-on", "regression")
    markdown = compare(
        sums, "grid_p1", "grid_p2", "--fail-on", "regression", "--markdown", exits=1
    ).stdout
    assert "-Add: {input}\n+=Guess: {input}" in markdown
    assert r"| =&lt;script&gt;\| |" in markdown
    assert list(evh_assets.results()["score"]) == [1, 0]
    assert list(evh_assets.predictions("grid_p1").loc[3, ["input", "target", "output"]]) == [
        "What is 3 + 1?",
        "4",
        "4",
    ]


def test_runs_on_other_items_are_not_paired_and_two_moved_parts_are_said(sums):
    first = sums.run()["path"]
    sums.dataset(items=6)
    sums.arm(params={"max_tokens": 9})
    sums.run()

    found = compare(sums, first, "sums_small", "--json", "--fail-on", "regression", exits=1).json

    assert (found["moved"], found["paired"]) == (["data", "settings"], None)
    assert "cannot be put down to one" in found["notes"][0]


def test_models_filters_and_lists_one_with_no_record(sums, server):
    sums.record(laptop=server.url, desktop=server.url)
    sums.evh("refresh")
    sums.edit(
        "data/models/small.yaml",
        lambda record: record["deployments"][1].update(digest=OTHER_DIGEST),
    )
    sums.arm("loose", on=None, params={"provider": "anthropic", "model": "claude"})

    def listed(*words):
        return {
            m["model_id"]: m["builds_differ"]
            for m in sums.evh("models", *words, "--json").json["models"]
        }

    assert listed() == {"small": True, "claude": False}
    assert listed("--where", "hosted") == listed("--status", "none") == {"claude": False}
    assert (
        listed("--kind", "llm")
        == listed("--where", "desktop")
        == listed("--model", "s*")
        == {"small": True}
    )
    assert "weights.digest" in sums.evh("models", "--model", "small").stdout


def test_validate_gives_every_problem_at_once_with_its_file_and_line(sums):
    path = sums.root / sums.run()["path"] / "metrics.json"
    path.write_text(path.read_text().replace('"max_tokens": 64', '"max_tokens": 65'))
    sums.write("data/models/bad.yaml", "model_id: bad\nkind: robot\naliases: []\nlicense: MIT\n")
    sums.write("data/configs/twin.yaml", (sums.data / "configs/sums_small.yaml").read_text())
    sums.arm("no_record", on="nope@laptop")
    sums.arm("no_place", on="small@attic")
    sums.arm("no_data", dataset_id="gone")
    sums.arm("typo", params={"temprature": 1})
    sums.arm("braces", params={"prompt": "{question}"})

    problems = sums.evh("validate", "--json", exits=1).json["problems"]

    expected = [
        ("braces.yaml", 6, "{question}"),
        ("no_data.yaml", 2, "no dataset 'gone'"),
        ("no_place.yaml", 4, "no deployment 'attic'"),
        ("no_record.yaml", 3, "no model record 'nope'"),
        ("twin.yaml", 1, "is also that of"),
        ("typo.yaml", 6, "did you mean temperature"),
        ("bad.yaml", 2, "kind"),
        ("bad.yaml", 3, "aliases"),
        ("bad.yaml", 4, "did you mean licence"),
        ("metrics.json", 1, "settings_sha256, hash does not recompute"),
    ]
    for problem, (file, line, words) in zip(problems, expected, strict=True):
        assert (problem["file"].rpartition("/")[2], problem["line"]) == (file, line)
        assert words in problem["message"]


def test_advice_never_fails_validate(sums):
    deployments = [{"id": name, "where": name, "tag": "t", "digest": name * 12} for name in "ab"]
    keys = {
        "capabilities": {"reasons": True},
        "settings": {"reasoning_effort": "low"},
        "deployments": deployments,
    }
    sums.edit("data/models/small.yaml", lambda record: record.update(keys))
    sums.arm(on="small@a", params={"provider": "openai"})

    advice = json.dumps(sums.evh("validate", "--json").json["advice"])

    for words in ("never smoked", "no max_tokens", "one tag is two builds", "has no reason"):
        assert words in advice


@pytest.mark.parametrize(
    "command",
    [
        "status",
        "models",
        "results",
        "validate",
        "catalog",
        "run-compare --baseline own --candidate sums_small",
    ],
)
def test_reading_runs_no_adapter_changes_no_file_and_calls_no_server(sums, server, command):
    sums.write("own.py", SUMS_ADAPTER + "\n    open('imported', 'w').close()\n")
    sums.arm("own", adapter="own.py")
    sums.evh("refresh")
    (sums.root / "imported").unlink()
    server.requests.clear()

    def tracked():
        found = (path for path in sums.root.rglob("*") if path.is_file())
        return {
            path: path.read_bytes() for path in found if not {".cache", "site"} & set(path.parts)
        }

    before = tracked()
    sums.evh(*command.split())

    assert (tracked(), server.requests) == (before, [])
