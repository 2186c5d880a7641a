"""A team's first week: exactly the right results are stale, and nothing is called unasked."""

import shutil
import subprocess
from contextlib import ExitStack

from benchmarks.generate import write_v4_runs
from evh_assets_tests.support.fake_server import FakeServer, sums
from evh_assets_tests.support.project import Workspace, results_of

PLACES = ("x3", "dgx", "mac", "gateway")


def results_on(place):
    deployment = "litellm" if place == "gateway" else place
    return {f"onboarding small-1b@{deployment}"} | results_of(*(f"{place}_{n}" for n in range(10)))


def git(folder, *words):
    subprocess.run(
        ["git", "-c", "user.name=ci", "-c", "user.email=ci@example.com", *words],
        cwd=folder,
        check=True,
        capture_output=True,
    )


def test_from_380_old_runs_to_a_reviewers_clone(workspace, tmp_path):
    with ExitStack() as stack:
        servers = {
            p: stack.enter_context(FakeServer("litellm" if p == "gateway" else "ollama"))
            for p in PLACES
        }
        gateway, arms = servers["gateway"], []
        workspace.dataset(items=2)
        for place, server in servers.items():
            where = (
                {"provider": "litellm"}
                if server is gateway
                else {"provider": "openai", "machine": place}
            )
            for number in range(10):
                params = where | {
                    "base_url": server.url,
                    "model": "small:1b",
                    "max_tokens": 64 + number,
                }
                arms.append(
                    {
                        "config_id": f"{place}_{number}",
                        "dataset_id": "sums",
                        "scorer": "exact",
                        "params": params,
                    }
                )
                workspace.write(f"examples/sums/configs/{place}_{number}.yaml", arms[-1])
        write_v4_runs(workspace.project, arms, 380)

        # Monday: the project comes across, and no server hears of it.
        workspace.evh("init", workspace.root)
        report = workspace.evh("fingerprint-migrate", "--json").json
        assert (report["migrated"], report["matched_an_arm"]) == (380, 380)
        assert len(workspace.evh("arm-link", "--json").json["links"]) == 40
        runs = [asset for asset in workspace.assets().values() if asset["kind"] == "run"]
        assert {(run["state"], run["verified"]) for run in runs} == {("fresh", False)}
        assert not any(server.requests for server in servers.values())

        # Tuesday: all that is free is done. The gateway waits for a yes.
        workspace.evh("refresh", exits=3)
        assert gateway.chats == []
        workspace.evh("refresh", "--yes")
        for arm in arms:
            workspace.run(arm["config_id"])
        assert {(a["state"], a["verified"]) for a in workspace.assets().values()} == {
            ("fresh", True)
        }

        # Wednesday: one machine's server is upgraded.
        servers["dgx"].version = "0.41.0"
        calls = {place: len(server.chats) for place, server in servers.items()}
        assert workspace.stale("--live") == results_on("dgx")
        workspace.evh("refresh")
        assert workspace.stale() == set()
        assert [place for place in PLACES if len(servers[place].chats) > calls[place]] == ["dgx"]

        # Thursday: the provider changes what answers. Only a budget lets anyone find out.
        gateway.reply = lambda prompt: f"{sums(prompt)}."
        workspace.evh("arm-smoke", "--hosted", exits=3)
        assert len(gateway.chats) == calls["gateway"]
        workspace.write(
            "data/project.yaml", workspace.read("data/project.yaml") | {"daily_budget_usd": 1}
        )
        workspace.evh("arm-smoke", "--hosted", exits=1)
        assert workspace.stale() == results_on("gateway")

        # Friday: a reviewer's clone shows the same, and calls nobody.
        for words in (
            ["init"],
            ["add", "."],
            ["commit", "-m", "A week"],
            ["clone", ".", str(tmp_path / "clone")],
        ):
            git(workspace.root, *words)
        shutil.rmtree(workspace.data)
        for server in servers.values():
            server.requests.clear()
        clone = Workspace(tmp_path / "clone")
        assert clone.stale() == results_on("gateway")
        for command in ("results", "models", "validate"):
            clone.evh(command)
        assert not any(server.requests for server in servers.values())
