"""The speed of one run: against the peers, on other shapes of input, in process, and on workers."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks.timing import BIN, process, seconds, show, timed
from evh_assets_tests.support.cluster import cluster, open_workspace, spread_arms
from evh_assets_tests.support.fake_server import FakeServer
from evh_assets_tests.support.project import REPOSITORY, Workspace

HERE = Path(__file__).parent
EVAL = "eval {items} --url {url} --model stub --concurrency {concurrency} --data-dir {out}/data"
BLOCKING = "import time\n\ndef call_system(text, params):\n    time.sleep(0.1)\n    return '1'\n"
# Items, concurrency, latency in ms, repeats, and the peers that are worth their time at that size.
JOBS = [
    (10, 32, 0, 7, "lm-eval,promptfoo,inspect"),
    (2000, 32, 0, 5, "lm-eval,promptfoo"),
    (20_000, 32, 0, 3, "lm-eval"),
    (10_000, 256, 100, 3, "lm-eval"),
    (200_000, 32, 0, 1, "floor"),
]


def against_peers(folder, given):
    peers = [sys.executable, HERE / "peers.py"]
    if not (given.peers / "floor").is_dir():
        subprocess.run([*peers, "install", given.peers], check=True)
    for items, concurrency, latency_ms, repeats, only in JOBS:
        job = f"--items {items} --concurrency {concurrency} --latency-ms {latency_ms}"
        job += f" --repeats {repeats}"
        kept = folder / str(items)
        words = [
            *job.split(),
            "--only",
            only,
            "--keep",
            kept,
            "--also",
            f"evh={BIN / 'evh'} {EVAL}",
        ]
        subprocess.run([*peers, "time", given.peers, *words], check=True, stderr=subprocess.DEVNULL)
        runs = [json.loads(path.read_text()) for path in kept.glob("[1-9]*/**/metrics.json")]
        if {(run["counts"]["scored"], run["scores"]["accuracy"]) for run in runs} != {(items, 0.9)}:
            raise SystemExit("evh did not score every item, or got another accuracy than 0.9")


def other_shapes(folder, given):
    workspace = Workspace(folder)

    def evh(label, *words):
        show(label, timed(folder, "evh", *words, repeats=1))

    with FakeServer() as server:
        server.context, server.reply = 10**6, lambda prompt: "1"
        workspace.record(laptop=server.url)
        rows = (
            json.dumps({"input": f"{n} " + "tide " * 20_000, "target": "1"}) for n in range(1000)
        )
        evh(
            "dataset-add, 1,000 prompts of 100 kB",
            "dataset-add",
            workspace.write("long.jsonl", "\n".join(rows)),
        )
        workspace.arm("long", dataset_id="long", concurrency=8)
        evh("run on them", "run", "--config", "long")
        workspace.dataset(items=1000)
        server.reply = lambda prompt: "so 12 and " * 10_000
        workspace.arm("wordy", scorer="number", concurrency=8)
        evh("run, 1,000 replies of 100 kB, number scorer", "run", "--config", "wordy")
        server.reply = lambda prompt: "1"
        workspace.dataset("few", 5)
        for number in range(200):
            workspace.arm(f"small{number}", dataset_id="few")
        evh("refresh, 200 arms of 5 items", "refresh", "--arm", "small*")
    workspace.write("own.py", BLOCKING)
    workspace.arm("blocking", None, {}, adapter="own.py", scorer="exact", concurrency=32)
    evh("run, 1,000 items of a 100 ms blocking adapter, 32 at once", "run", "--config", "blocking")
    table = workspace.write(
        "huge.csv", "input,target\n" + "".join(f"Item {n},{n % 2}\n" for n in range(200_000))
    )
    evh("dataset-add, 200,000 rows of CSV", "dataset-add", table)
    workspace.write("instant.py", "def call_system(text, params):\n    return '1'\n")
    workspace.arm("huge", None, {}, dataset_id="huge", adapter="instant.py", scorer="exact")
    evh("run on them, with an adapter that takes no time", "run", "--config", "huge")
    evh("rescore of that run", "rescore", "huge")
    evh("run-compare of two such runs", "run-compare", "--baseline", "huge", "--candidate", "huge")
    evh("catalog of all this", "catalog")


def against_bare_onnx(folder, given):
    train, test = (
        REPOSITORY.parent / f"shared/public-data/banking77/{name}.csv" for name in ("train", "test")
    )
    if not train.exists():
        print(f"skipped: needs Banking77's {train} and {test.name}")
        return
    workspace = Workspace(folder)
    process(folder, "evh", "init", "--example")
    process(
        folder,
        "evh",
        "dataset-add",
        test,
        "--id",
        "banking",
        "--input",
        "text",
        "--target",
        "category",
    )
    params = {"examples_file": str(train), "examples_per_label": 10}
    workspace.arm(
        "int8",
        "minilm@int8",
        params | {"examples_input": "text", "examples_target": "category"},
        dataset_id="banking",
    )
    show("bare ONNX Runtime loop", timed(folder, "python", HERE / "bare_onnx.py", train, test))
    show("evh run", timed(folder, "evh", "run", "--config", "int8"))


def workers(folder, given):
    """Eight arms of 30 items, on four machines that take a second an item."""
    for count in given.workers:
        with open_workspace() as workspace, ExitStack() as stack:
            servers = [stack.enter_context(FakeServer()) for _ in range(4)]
            workspace.dataset(items=30)
            spread_arms(workspace, servers, 8)
            for server in servers:
                server.delay_s = 1
            ui = stack.enter_context(cluster(workspace, count))
            show(f"{count} workers", seconds(lambda ui=ui: ui.finished(ui.launch("refresh"), 900)))
            if len(list(workspace.data.glob("runs/*/metrics.json"))) != 8:
                raise SystemExit("not every arm is complete")
