"""Dagster as a person meets it: in process for speed, and as a real `dagster dev`."""

import json
import sys
from contextlib import contextmanager

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import InProcessWorkspaceLoadTarget
from dagster_graphql.test.utils import execute_dagster_graphql

from evh_assets.defs.build import evh_definitions
from evh_assets.defs.keys import key_of
from evh_assets_tests.support.real_servers import fetch, free_port, running, until

STALE_QUERY = "{assetNodes{assetKey{path} staleStatus}}"
LOADED = None  # what the workspace loads


def name_of(path):
    """An asset key as `evh status` names it: `run sums_small`."""
    return f"{path[-1]} {'@'.join(path[1:-1])}"


def with_status(nodes, status):
    return {name_of(node["assetKey"]["path"]) for node in nodes if node["staleStatus"] == status}


def loaded():
    return LOADED


class InProcess:
    def __init__(self, workspace, instance):
        self.workspace, self.instance = workspace, instance

    @property
    def defs(self):
        return evh_definitions(self.workspace.data)

    def execute(self, job, **options):
        return self.defs.resolve_job_def(job).execute_in_process(instance=self.instance, **options)

    def materialize(self, *names, **options):
        """As the UI does it. With no names, "Materialize all"."""
        keys = [key_of(*name.split(" ", 1)) for name in names] or None
        job = self.defs.resolve_implicit_global_asset_job_def()
        return job.execute_in_process(instance=self.instance, asset_selection=keys, **options)

    def tick(self, sensor="files", cursor=None):
        with dg.build_sensor_context(instance=self.instance, cursor=cursor) as context:
            return self.defs.resolve_sensor_def(sensor).evaluate_tick(context)

    def history(self, name):
        """Each materialization's metadata, oldest first."""
        found = self.instance.fetch_materializations(
            key_of(*name.split(" ", 1)), 1000, ascending=True
        )
        return [
            {key: value.value for key, value in record.asset_materialization.metadata.items()}
            for record in found.records
        ]

    def check(self, name, check):
        key = dg.AssetCheckKey(key_of(*name.split(" ", 1)), check)
        return self.instance.get_latest_asset_check_evaluation_record(key).evaluation

    @property
    def events(self):
        return self.instance.event_log_storage.get_maximum_record_id()

    def stale(self):
        """By Dagster's own resolver, through the GraphQL that its UI uses."""
        global LOADED
        LOADED = self.defs
        origin = LoadableTargetOrigin(
            executable_path=sys.executable, module_name=__name__, attribute="loaded"
        )
        target = InProcessWorkspaceLoadTarget(
            InProcessCodeLocationOrigin(origin, location_name="evh")
        )
        with WorkspaceProcessContext(self.instance, target) as context:
            found = execute_dagster_graphql(context.create_request_context(), STALE_QUERY).data
        assert found["assetNodes"]
        return with_status(found["assetNodes"], "STALE")


class Live:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def query(self, query, **variables):
        reply = json.loads(fetch(f"{self.url}/graphql", {"query": query, "variables": variables}))
        assert "errors" not in reply, reply
        return reply["data"]

    def named(self, status):
        return with_status(self.query(STALE_QUERY)["assetNodes"], status)

    def wait_until_stale(self, expected):
        until(
            lambda: self.named("STALE") == expected, f"exactly {expected or 'nothing'} to be stale"
        )

    def launch(self, job="__ASSET_JOB", *names):
        keys = [{"path": list(key_of(*name.split(" ", 1)).path)} for name in names]
        selector = {
            "repositoryLocationName": "evh",
            "repositoryName": "__repository__",
            "jobName": job,
        }
        query = """mutation($params: ExecutionParams!) { launchRun(executionParams: $params) {
            __typename ... on LaunchRunSuccess { run { runId } } ... on Error { message } } }"""
        params = {"selector": selector | ({"assetSelection": keys} if keys else {})}
        launched = self.query(query, params=params)["launchRun"]
        assert "run" in launched, launched
        return launched["run"]["runId"]

    def runs(self):
        query = "{runsOrError{... on Runs{results{runId status jobName}}}}"
        return self.query(query)["runsOrError"]["results"]

    def finished(self, run_id, seconds=180):
        def ending():
            status = next(run["status"] for run in self.runs() if run["runId"] == run_id)
            return status if status in ("SUCCESS", "FAILURE", "CANCELED") else None

        return until(ending, "the run to end", seconds)


@contextmanager
def dagster_dev(workspace, *command):
    """Plain `dagster dev` in the project, unless another command is given."""
    port = free_port()
    command = [*(command or [sys.executable, "-m", "dagster", "dev"]), "--port", port]
    live, log = Live(port), workspace.root.parent / "dagster.log"
    with running(command, log, f"{live.url}/server_info", cwd=workspace.root):
        yield live
