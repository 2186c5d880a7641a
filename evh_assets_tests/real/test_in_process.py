"""Real models in this process, against known answers."""

import pytest

from benchmarks.bare_onnx import REVISION, bare_predictions
from evh_assets_tests.support.project import shared

pytestmark = pytest.mark.real


def test_banking77_fp32_gives_its_known_count_and_int8_a_bare_loops_answers(workspace):
    train, test = (shared("public-data", "banking77", f"{name}.csv") for name in ("train", "test"))
    workspace.evh("init", workspace.root, "--example")
    workspace.evh("dataset-add", test, "--id", "banking", "--input", "text", "--target", "category")
    params = {"examples_file": str(train), "examples_per_label": 10}
    params |= {"examples_input": "text", "examples_target": "category"}
    for build in ("fp32", "int8"):
        workspace.arm(build, f"minilm@{build}", params, dataset_id="banking")

    full, quantized = workspace.run("fp32"), workspace.run("int8")

    assert round(full["scores"]["accuracy"] * 3080) == 2497
    assert [row["output"] for row in workspace.rows(quantized)] == bare_predictions(train, test)
    deployment = quantized["fingerprint"]["deployment"]
    assert (deployment["weights"]["revision"], deployment["weights"]["file_hash"][:8]) == (
        REVISION,
        "afdb6f1a",
    )
    assert (deployment["declared"]["batch_size"], "onnxruntime" in deployment["libraries"]) == (
        1,
        True,
    )
    compared = workspace.evh(
        "run-compare", "--baseline", "fp32", "--candidate", "int8", "--json"
    ).json
    assert (compared["moved"], compared["paired"]["verdict"]) == (
        ["deployment"],
        "no significant difference",
    )


def test_a_transformers_classifier_records_the_revision_that_it_loaded(workspace):
    pytest.importorskip("transformers", reason="needs the transformers extra")
    file = workspace.write(
        "moods.csv",
        "input,target\nWhat a joy.,positive\nA dull mess.,negative\nI loved it.,positive\n",
    )
    workspace.evh("dataset-add", file)
    model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    params = {"provider": "transformers", "model": model, "batch_size": 2}
    workspace.arm("moods", None, params, dataset_id="moods", scorer="label")
    workspace.evh("arm-link")

    run = workspace.evh("refresh", "--json").json["outcomes"][-1]["run"]

    deployment = run["fingerprint"]["deployment"]
    assert (run["scores"]["accuracy"], len(deployment["weights"]["revision"])) == (1, 40)
    assert {"torch", "transformers"} <= deployment["libraries"].keys()
    assert workspace.stale() == set()
