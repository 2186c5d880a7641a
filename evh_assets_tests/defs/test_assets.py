"""Dagster does the real work, pays once, and shows the same staleness as `evh status`."""

import random
import shutil

import dagster as dg
import pytest
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget
from dagster_graphql.test.utils import execute_dagster_graphql

from evh_assets.defs.build import evh_definitions
from evh_assets_tests.support.dagster import STALE_QUERY, with_status
from evh_assets_tests.support.fake_server import error
from evh_assets_tests.support.project import OTHER_DIGEST, results_of

RECORD = "data/models/small.yaml"
CHAIN = {"onboarding small@laptop"} | results_of("sums_small")


def keys_of(defs):
    return {key.to_user_string() for key in defs.resolve_all_asset_keys()}


def test_the_asset_keys_and_lineage_are_the_documented_ones(sums, dagster):
    graph = dagster.defs.resolve_asset_graph()
    parents = {
        node.key.to_user_string(): {key.path[-1] for key in node.parent_keys}
        for node in graph.asset_nodes
    }

    inputs = {"deployment", "arm", "sums"}
    assert parents == {
        "datasets/sums": set(),
        "datasets/sums/leaderboard": {"run"},
        "models/small/record": set(),
        "models/small/laptop/deployment": {"record"},
        "models/small/laptop/onboarding": {"record", "deployment"},
        "arms/sums_small/arm": {"record"},
        "arms/sums_small/smoke": {"onboarding"} | inputs,
        "arms/sums_small/run": {"smoke"} | inputs,
        "arms/sums_small/fingerprint": {"run"} | inputs,
    }


def test_contract_the_workspace_file_loads_and_dagster_reads_our_tags(sums, dagster):
    sums.evh("init", sums.root)
    sums.evh("refresh")
    sums.edit(RECORD, lambda record: record["deployments"][0].update(digest=OTHER_DIGEST))
    dagster.execute("sync")

    target = WorkspaceFileTarget(paths=[str(sums.root / "workspace.yaml")])
    with WorkspaceProcessContext(dagster.instance, target) as context:
        found = execute_dagster_graphql(context.create_request_context(), STALE_QUERY).data

    assert with_status(found["assetNodes"], "STALE") == sums.stale() == CHAIN


def test_materialize_all_does_the_work_shows_it_and_never_pays_twice(sums, dagster, server):
    dagster.materialize()
    calls = len(server.chats)

    dagster.materialize()
    dagster.materialize("run sums_small")

    assert len(server.chats) == calls
    assert {asset["state"] for asset in sums.assets().values()} == {"fresh"}
    assert dagster.stale() == set()
    assert dagster.history("run sums_small")[-1]["accuracy"] == 1
    assert len(dagster.history("fingerprint sums_small")[-1]["deployment_sha256"]) == 64
    assert dagster.history("onboarding small@laptop")[-1]["verdict"] == "PASS"
    assert dagster.check("smoke sums_small", "verdict").passed


@pytest.mark.parametrize("picked", ["onboarding small@laptop", "smoke sums_small"])
def test_an_onboarding_or_smoke_that_is_picked_out_is_done_again(sums, dagster, server, picked):
    sums.evh("refresh")
    calls = len(server.chats)

    dagster.materialize(picked)

    assert len(server.chats) > calls
    assert dagster.stale() == set()


def test_a_forced_run_shows_its_comparison_with_the_one_before_as_text(sums, dagster, server):
    sums.evh("refresh")
    server.reply = lambda prompt: "<script>alert(1)</script> [x](y)"

    dagster.materialize("run sums_small", tags={"evh/force": "true"})

    shown = dagster.history("run sums_small")[-1]["against the run before"]
    assert "0 better, 5 worse" in shown
    assert r"&lt;script&gt;alert(1)&lt;/script&gt; \[x\](y)" in shown


def test_a_smoke_in_which_nothing_ran_stops_the_run_behind_it(sums, dagster, server):
    sums.evh("model-onboard", "small")
    server.fault = lambda request: error(400, "no such parameter")

    assert not dagster.materialize(raise_on_error=False).success

    assert sums.assets()["run sums_small"]["state"] == "missing"
    assert "no such parameter" in dagster.check("smoke sums_small", "verdict").description


def test_a_launch_of_many_pays_nothing_and_naming_one_step_is_consent(hosted, dagster, gateway):
    dagster.materialize()
    dagster.materialize("smoke sums_big", "run sums_big", "fingerprint sums_big")
    dagster.execute("refresh")
    dagster.execute("resmoke_hosted")
    assert gateway.chats == []
    assert dagster.defs.resolve_schedule_def("resmoke_hosted").default_status.value == "STOPPED"

    dagster.materialize("run sums_big")

    assert len(gateway.chats) == 5
    assert dagster.history("fingerprint sums_big")


def test_a_retry_resumes(sums, dagster, server):
    server.fault = lambda request: error(402, "no credit") if "3 +" in request.prompt else None
    assert not dagster.materialize("run sums_small", raise_on_error=False).success
    assert dagster.history("run sums_small") == []
    server.fault, server.requests = lambda request: None, []

    dagster.materialize("run sums_small")

    assert [chat.prompt for chat in server.chats] == ["What is 3 + 1?", "What is 4 + 1?"]


def test_the_sensors_show_a_fresh_clone_and_a_moved_tag_and_are_silent_when_idle(
    sums, dagster, server
):
    sums.evh("refresh")
    assert dagster.tick().skip_message == "9 assets were behind."
    events, idle = dagster.events, dagster.tick()
    assert dagster.events == events
    assert dagster.tick(cursor=idle.cursor).skip_message == "In step with the files."

    server.models["small:1b"] = OTHER_DIGEST
    dagster.tick("servers")
    dagster.tick(cursor=idle.cursor)

    assert dagster.stale() == CHAIN
    assert len(dagster.history("run sums_small")) == 1


def test_a_fresh_clone_asks_no_server(sums, dagster, server):
    sums.evh("refresh")
    shutil.rmtree(sums.data / ".observed")
    server.requests.clear()

    dagster.tick("servers")
    dagster.tick()

    assert server.requests == []


def test_a_broken_file_takes_out_its_own_assets_only_and_says_why(sums, dagster):
    sums.write("data/configs/bad.yaml", "config_id: [")

    specs = {spec.key.path[0]: spec for spec in dagster.defs.resolve_all_asset_specs()}

    assert "bad.yaml:2: cannot be read as YAML" in specs["problems"].description
    assert "arms/sums_small/run" in keys_of(dagster.defs)


def test_no_two_ids_collide_as_keys(sums, dagster):
    arm = sums.read("data/configs/sums_small.yaml")
    ids = ["a.b", "a-b", "a_b", "a:b", "a/b", "a b", "模型", "模块"]
    for number, config_id in enumerate(ids):
        sums.write(f"data/configs/{number}.yaml", arm | {"config_id": config_id})

    dagster.materialize()

    assert len([key for key in keys_of(dagster.defs) if key.endswith("/run")]) == len(ids) + 1
    assert {asset["state"] for asset in sums.assets().values()} == {"fresh"}
    assert dagster.stale() == set()


def test_a_team_adds_ours_to_its_own_definitions_with_one_call(sums):
    theirs = dg.Definitions(assets=[dg.AssetSpec("report", deps=[["arms", "sums_small", "run"]])])

    merged = dg.Definitions.merge(theirs, evh_definitions(sums.data))

    dg.Definitions.validate_loadable(merged)
    assert {"report", "arms/sums_small/fingerprint"} <= keys_of(merged)


@pytest.mark.parametrize("seed", range(3))
def test_status_and_dagster_agree_after_any_edits_and_actions(workspace, dagster, server, seed):
    chance = random.Random(seed)
    workspace.dataset()
    workspace.record(laptop=server.url, desktop=server.url)
    workspace.arm("a")
    workspace.arm("b", on="small@desktop")
    workspace.arm("loose", on=None, params={"base_url": server.url, "model": "small:1b"})
    workspace.evh("refresh")
    digests = [server.models["small:1b"], OTHER_DIGEST]

    def edit_arm(**keys):
        workspace.edit(f"data/configs/{chance.choice('ab')}.yaml", lambda arm: arm.update(keys))

    def edit_deployment(record):
        chance.choice(record["deployments"])["digest"] = chance.choice(digests)

    moves = [
        lambda: workspace.edit(RECORD, edit_deployment),
        lambda: workspace.evh(
            "model-set", "small", f"reasoning_effort={chance.choice(['low', 'null'])}", "--why", "x"
        ),
        lambda: edit_arm(params={"max_tokens": chance.choice([64, 65])}),
        lambda: edit_arm(deployment=chance.choice(["laptop", "desktop"])),
        lambda: edit_arm(scorer=chance.choice(["exact", "number"])),
        lambda: workspace.dataset(items=chance.choice([5, 6])),
        lambda: (
            server.models.update({"small:1b": chance.choice(digests)}) or workspace.stale("--live")
        ),
        lambda: workspace.evh("run", "--config", chance.choice("ab"), exits=None),
        lambda: workspace.evh("refresh", "--arm", chance.choice(["a", "b", "loose"])),
        lambda: dagster.materialize("onboarding small@laptop"),
        lambda: shutil.rmtree(
            chance.choice(sorted(workspace.data.glob("runs/*")) or ["none"]), True
        ),
    ]
    seen = set()
    for move in chance.sample(moves, len(moves)):
        move()
        chance.choice(moves)()
        dagster.tick()
        stale = workspace.stale()
        assert dagster.stale() == stale
        seen.add(frozenset(stale))
    assert len(seen) > 2
