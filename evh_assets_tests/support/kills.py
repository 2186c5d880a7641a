"""`kill -9` at a random moment. For many trials: python -m evh_assets_tests.support.kills 200"""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from evh_assets.store.runs import read_rows
from evh_assets_tests.support.fake_server import FakeServer
from evh_assets_tests.support.project import Workspace

# Each command, and about how many requests it makes.
COMMANDS = [
    (("run", "--config", "sums_small", "--concurrency", 4), 72),
    (("arm-smoke", "--config", "sums_small"), 14),
    (("model-onboard", "small"), 17),
]


def kill_trial(folder, seed):
    """Kill one command, check that nothing is lost, and say which command it was."""
    chance, workspace = random.Random(seed), Workspace(folder / "project")
    command, requests = COMMANDS[seed % len(COMMANDS)]
    with FakeServer() as server:
        server.reply = lambda prompt: '{"answer": "no"}' if "JSON" in prompt else str(len(prompt))
        workspace.dataset(items=60)
        workspace.record(laptop=server.url)
        workspace.arm()
        clean = workspace.run("sums_small", "--run-id", "clean")
        server.requests.clear()
        process, moment = workspace.start(*command), chance.randint(1, requests)
        while len(server.requests) < moment and process.poll() is None:
            time.sleep(0.0005)
        time.sleep(chance.uniform(0, 0.002 if command[0] == "run" else 0.02))
        process.kill()
        process.communicate()

        assert workspace.evh("validate", "--json").json["problems"] == []
        if command[0] != "run":
            workspace.evh(*command)
            return command[0]
        for killed in workspace.data.glob("runs/sums_small*/run.json"):
            written = {row["item_id"] for row in read_rows(killed.parent)}
            if not (killed.parent / "metrics.json").exists():
                server.requests.clear()
                resumed = workspace.run("sums_small", "--resume")
                assert not written & {f"q{chat.prompt.split()[2]}" for chat in server.chats}
                assert resumed["fingerprint"]["hash"] == clean["fingerprint"]["hash"]
                assert answers(workspace, resumed) == answers(workspace, clean)
    return command[0]


def answers(workspace, run):
    return sorted((row["item_id"], row["output"], row["accuracy"]) for row in workspace.rows(run))


if __name__ == "__main__":
    passed = Counter()
    for number in range(int(sys.argv[1])):
        with tempfile.TemporaryDirectory() as scratch:
            passed[kill_trial(Path(scratch), number)] += 1
    print(f"passed: {dict(passed)}")
