"""The speed of everything else, on a usual project and on one ten times its size."""

import asyncio
import random
import shutil
import socket
import statistics
import time
from datetime import timedelta

import dagster as dg
from mcp import ClientSession, StdioServerParameters, stdio_client

from benchmarks.generate import BEGAN, digest_of, generate, write_run, write_v4_runs
from benchmarks.timing import BIN, process, seconds, show, timed
from evh_assets.actions.plan import plan_arm
from evh_assets.defs.build import evh_definitions
from evh_assets_tests.support.dagster import dagster_dev
from evh_assets_tests.support.fake_server import FakeServer
from evh_assets_tests.support.project import Workspace
from evh_assets_tests.support.real_servers import until

ARM = "model0_box0_v0"
SETTLE_S = 2.5  # a file is cached only once it is two seconds old


def serving(times):
    server = FakeServer()
    server.models = {f"model{number}": digest_of(f"model{number}") for number in range(40 * times)}
    return server


def commands(folder, given):
    show('python -c "import dagster"', timed(folder, "python", "-c", "import dagster", repeats=7))
    show("evh --help", timed(folder, "evh", "--help", repeats=7))
    for times in given.times:
        print(f"-- {times} times the usual size")
        root = folder / str(times)
        with (
            serving(times) as server,
            socket.create_server(("127.0.0.1", 0), backlog=1000) as silent,
        ):
            dead = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"  # it accepts, and never answers
            project = generate(root, times, lambda n, dead=dead: server.url if n % 10 else dead)
            time.sleep(SETTLE_S)
            show("status, with no cache", timed(root, "evh", "status", repeats=1))
            for command in (
                "status",
                "models",
                "results",
                "validate",
                f"run --config {ARM} --dry-run",
            ):
                show(command, timed(root, "evh", *command.split()))
            pair = ["--baseline", ARM, "--candidate", f"{ARM}_{BEGAN:%Y%m%dT%H%M%SZ}"]
            show("run-compare", timed(root, "evh", "run-compare", *pair))
            for tool, took in asyncio.run(_mcp_calls(root)).items():
                show(f"MCP {tool}", took)
            show("catalog", timed(root, "evh", "catalog", repeats=1))
            write_run(plan_arm(project, ARM), BEGAN + timedelta(days=9), random.Random(1))
            show("catalog, after one new run", timed(root, "evh", "catalog", repeats=1))
            show("loading the definitions", timed(root, "python", "-c", _LOAD))
            if times == 1:
                show(
                    "status --live, with 10 of 100 deployments silent",
                    timed(root, "evh", "status", "--live"),
                )
        shutil.rmtree(root)


_LOAD = "from evh_assets.definitions import defs; defs.get_repository_def()"


async def _mcp_calls(root):
    took = {}
    command = StdioServerParameters(command=str(BIN / "evh"), args=["mcp"], cwd=root)
    async with stdio_client(command) as streams, ClientSession(*streams) as client:
        await client.initialize()
        for tool, arguments in {
            "status": {},
            "models": {},
            "runs": {},
            "items": {"run": ARM},
        }.items():
            began = time.perf_counter()
            if (await client.call_tool(tool, arguments)).is_error:
                raise SystemExit(f"MCP {tool} failed")
            took[tool] = time.perf_counter() - began
    return took


def migration(folder, given):
    for count in (400 * times for times in given.times):
        workspace = Workspace(folder / str(count))
        params = {"provider": "openai", "model": "small:1b"}
        arms = [
            {"config_id": f"arm{n}", "dataset_id": "sums", "params": params}
            for n in range(count // 10)
        ]
        write_v4_runs(workspace.project, arms, count)
        process(workspace.root, "evh", "init")
        show(
            f"fingerprint-migrate, {count} runs",
            timed(workspace.root, "evh", "fingerprint-migrate", repeats=1),
        )
        process(workspace.root, "evh", "fingerprint-migrate", "--undo")
        job = ["job", "execute", "-m", "evh_assets.definitions", "-j", "fingerprint_migrate"]
        show(
            "the same through the job, with its history",
            timed(workspace.root, "dagster", *job, repeats=1),
        )


def in_dagster(folder, given):
    for times in given.times:
        print(f"-- {times} times the usual size")
        with serving(times) as server:
            workspace = Workspace(folder / str(times) / "project")
            generate(workspace.root, times, lambda number, server=server: server.url)
            _in_dagster_dev(workspace)
        _idle_tick(workspace)


def _in_dagster_dev(workspace):
    began = time.perf_counter()
    with dagster_dev(workspace) as ui:
        _shown(ui, ["datasets", "sums9", "leaderboard"], "latest")
        show("a fresh clone, from `dagster dev` until all is shown", time.perf_counter() - began)
        time.sleep(10)
        record = workspace.data / "models/model0.yaml"
        text = record.read_text()
        record.write_text(text.replace(digest_of("model0"), "ab" * 32, 1))
        show(
            "an edited digest, until it shows as stale",
            seconds(lambda: _shown(ui, ["arms", ARM, "run"], "STALE")),
        )
        record.write_text(text)
        alone = timed(workspace.root, "evh", "run", "--config", ARM, repeats=1)
        workspace.edit(f"data/configs/{ARM}.yaml", lambda arm: arm["params"].update(max_tokens=65))
        _shown(ui, ["arms", ARM, "run"], "STALE")
        launched = seconds(lambda: ui.finished(ui.launch("__ASSET_JOB", f"run {ARM}"), 900))
        show("a run from the UI, more than `evh run`", launched - alone)
        time.sleep(10)


def _shown(ui, path, what):
    query = """query($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) {
        ... on AssetNode { staleStatus assetMaterializations(limit: 1) { timestamp } } } }"""

    def holds():
        time.sleep(0.4)
        node = ui.query(query, key={"path": path})["assetNodeOrError"]
        return (
            node.get("assetMaterializations")
            if what == "latest"
            else node.get("staleStatus") == what
        )

    until(holds, path, 1800)


def _idle_tick(workspace):
    stored = {"storage": {"sqlite": {"base_dir": str(workspace.root / ".dagster/storage")}}}
    sensor, cursor, took = evh_definitions(workspace.data).resolve_sensor_def("files"), None, []
    with dg.instance_for_test(stored) as instance:
        for _ in range(5):
            began = time.perf_counter()
            tick = sensor.evaluate_tick(dg.build_sensor_context(instance=instance, cursor=cursor))
            took.append(time.perf_counter() - began)
            cursor = tick.cursor
    show(f"an idle sensor tick: {tick.skip_message}", statistics.median(took))
