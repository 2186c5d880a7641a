import json
import os
import signal
import threading
from collections import Counter

import psutil
import pytest

from evh_assets_tests.support.cluster import cluster, open_workspace, spread_arms
from evh_assets_tests.support.fake_server import FakeServer
from evh_assets_tests.support.project import OTHER_DIGEST
from evh_assets_tests.support.real_servers import until

pytestmark = pytest.mark.real


def worker_writing(folder):
    """The worker, among this test's own processes, whose child has that run's rows open."""
    for process in psutil.Process().children(recursive=True):
        try:
            if any(file.path == str(folder / "predictions.jsonl") for file in process.open_files()):
                return process.parent()
        except psutil.NoSuchProcess:
            continue
    raise AssertionError("no worker is writing it")


def test_twenty_arms_on_two_workers_survive_a_kill_and_equal_one_machines():
    with open_workspace() as workspace, FakeServer() as one, FakeServer() as other:
        workspace.dataset(items=10)
        alone = spread_arms(workspace, [one, other], 20)
        workspace.edit("data/models/small.yaml", lambda r: r["deployments"][1].update(queue="gpu"))
        in_mid_run, killed = threading.Event(), threading.Event()

        def holding(request):
            if request.prompt == "a: What is 5 + 1?" and not killed.is_set():
                in_mid_run.set()
                killed.wait(120)

        one.fault = holding
        with cluster(workspace, 2) as ui:
            run_id = ui.launch("refresh")
            assert in_mid_run.wait(300)
            [folder] = workspace.data.glob("runs/arm0_*")
            os.killpg(worker_writing(folder).pid, signal.SIGKILL)
            killed.set()
            assert ui.finished(run_id, 600) == "SUCCESS"
            ui.wait_until_stale(set())

            other.models["small:1b"] = OTHER_DIGEST  # which only the queue's worker can see
            until(lambda: "onboarding small@box1" in ui.named("STALE"), "the worker to observe it")

        runs = [json.loads(path.read_text()) for path in workspace.data.glob("runs/*/metrics.json")]
        assert sorted(run["config_id"] for run in runs) == sorted(alone)
        for run in runs:
            assert run["fingerprint"]["hash"] == alone[run["config_id"]]["fingerprint"]["hash"]
            assert run["scores"]["accuracy"] == alone[run["config_id"]]["scores"]["accuracy"]
        assert {run["fingerprint"]["runner"]["label"] for run in runs} <= {"worker1", "worker2"}
        asked = Counter(chat.prompt for chat in [*one.chats, *other.chats])
        assert [prompt for prompt, times in asked.items() if times > 1] == ["a: What is 5 + 1?"]
        assert (len(asked), one.peak, other.peak) == (200, 1, 1)
