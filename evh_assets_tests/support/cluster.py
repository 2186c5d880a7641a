"""`evh cluster`: real Postgres, Redis and workers."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from evh_assets_tests.support.dagster import dagster_dev
from evh_assets_tests.support.project import EVH, Workspace
from evh_assets_tests.support.real_servers import until


@contextmanager
def open_workspace():
    """Under root, Postgres runs as `nobody`, who cannot enter pytest's folders."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Workspace(Path(folder) / "project")


@contextmanager
def cluster(workspace, workers):
    if not (shutil.which("postgres") and shutil.which("redis-server")):
        pytest.skip("Postgres and Redis are not on PATH; `.ci/run` installs them")
    logs = [workspace.root / f".dagster/cluster/worker{n}.log" for n in range(1, workers + 1)]
    with dagster_dev(workspace, *EVH, "cluster", "--workers", workers) as ui:
        until(lambda: all("ready" in log.read_text() for log in logs), "the workers")
        yield ui


def spread_arms(workspace, servers, count):
    """Arms over a deployment on each server, onboarded and smoked."""
    workspace.record(**{f"box{number}": server.url for number, server in enumerate(servers)})
    for number in range(count):
        params = {"prompt": f"{chr(97 + number)}: {{input}}", "max_tokens": 64}
        workspace.arm(f"arm{number}", f"small@box{number % len(servers)}", params)
    workspace.evh("refresh")
    results = workspace.evh("results", "--json").json["results"]
    alone = {
        result["config_id"]: workspace.read(f"{result['path']}/metrics.json") for result in results
    }
    shutil.rmtree(workspace.data / "runs")
    for server in servers:
        server.requests.clear()
    return alone
