"""The main job, on a real Ollama, a real `dagster dev` and a real browser."""

import json

import pytest

from evh_assets_tests.support.browser import chromium
from evh_assets_tests.support.dagster import dagster_dev
from evh_assets_tests.support.project import results_of
from evh_assets_tests.support.real_servers import ollama, until

pytestmark = pytest.mark.real
ON_LAPTOP = {"onboarding prod@laptop"} | results_of("sums_prod_laptop")


@pytest.fixture
def served(workspace, tmp_path):
    with ollama(tmp_path / "ollama") as server:
        server.copy("smol:q8", "prod")
        workspace.evh("init", workspace.root)
        workspace.evh("model-add", server.url, "--model", "prod", "--deployment", "laptop")
        yield server


def test_a_moved_tag_turns_exactly_its_results_stale_everywhere(workspace, served):
    workspace.dataset()
    workspace.evh(
        "model-add", served.url, "--model", "smol:q8", "--id", "prod", "--deployment", "desktop"
    )
    workspace.evh("model-onboard", "prod", "--deployment", "laptop", exits=None)

    with dagster_dev(workspace) as ui:
        workspace.evh("arm-add", "--scorer", "number", "--max-tokens", "8")
        until(
            lambda: "run sums_prod_laptop" in ui.named("MISSING"), "the new arms, with no restart"
        )
        assert ui.finished(ui.launch()) == "SUCCESS"
        assert {asset["state"] for asset in workspace.assets().values()} == {"fresh"}
        old = workspace.run("sums_prod_laptop")

        served.copy("smol:q4", "prod")
        ui.wait_until_stale(ON_LAPTOP)
        assert workspace.stale("--live") == ON_LAPTOP
        assert (
            "weights.digest" in workspace.evh("run", "--config", "sums_prod_laptop", exits=1).stderr
        )

        with chromium() as page:
            page.goto(f"{ui.url}/assets/models/prod/laptop/onboarding")
            page.locator("button", has_text="Materialize").click()
            until(lambda: len(ui.runs()) == 2, "the click to launch a run")
        assert ui.finished(ui.runs()[0]["runId"]) == "SUCCESS"
        assert workspace.stale() == results_of("sums_prod_laptop")
        [*_, new] = workspace.evh("refresh", "--json").json["outcomes"]
        ui.wait_until_stale(set())
        was, now = old["fingerprint"], new["run"]["fingerprint"]
        assert [key for key in was if key.endswith("_sha256") and was[key] != now[key]] == [
            "deployment_sha256"
        ]

        runs = set(workspace.data.glob("runs/*"))
        workspace.edit(
            "data/models/prod.yaml", lambda r: r["deployments"][0].update(digest="ab" * 32)
        )
        ui.wait_until_stale(ON_LAPTOP)
        workspace.evh("model-onboard", "prod", "--deployment", "laptop", exits=1)
        ui.wait_until_stale(set())
        assert set(workspace.data.glob("runs/*")) == runs


def rows_written(workspace):
    return sum(
        len(path.read_bytes().splitlines())
        for path in workspace.data.glob("runs/*/predictions.jsonl")
    )


def test_a_swap_in_mid_run_or_before_a_resume_never_gives_a_score(workspace, served):
    workspace.dataset(items=400)
    workspace.arm(on="prod@laptop", params={"max_tokens": 8})
    running = workspace.start("run", "--config", "sums_small", "--json")
    until(lambda: rows_written(workspace) > 20, "some answers")

    served.copy("smol:q4", "prod")

    stopped = json.loads(running.communicate()[0])
    assert (running.returncode, stopped["complete"], stopped["scores"]) == (1, False, {})
    assert (workspace.root / stopped["path"] / "set-aside.jsonl").read_text()

    served.copy("smol:q8", "prod")
    kept, resumed = (
        rows_written(workspace),
        workspace.start("run", "--config", "sums_small", "--resume"),
    )
    until(lambda: rows_written(workspace) > kept, "more answers")
    resumed.kill()
    resumed.communicate()
    served.copy("smol:q4", "prod")
    workspace.evh("model-onboard", "prod", exits=1)
    refusal = workspace.evh("run", "--config", "sums_small", "--resume", exits=1).stderr
    assert "weights.digest" in refusal
    assert not list(workspace.data.glob("runs/*/metrics.json"))
