import os

import pytest
from hypothesis import HealthCheck, settings

from evh_assets_tests.support.fake_server import FakeServer
from evh_assets_tests.support.project import Workspace

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_A_USERS_OWN = ("EVAL_", "OPENAI_", "ANTHROPIC_", "OPENROUTER_", "LITELLM_", "DAGSTER_HOME")


@pytest.fixture(autouse=True)
def own_environment():
    """No test sees the keys of the person who runs it, or another test's `.env`."""
    before = dict(os.environ)
    for name in before:
        if name.startswith(_A_USERS_OWN):
            del os.environ[name]
    os.environ["EVAL_RETRY_MAX_DELAY"] = "0.002"
    os.environ["EVH_TRACEBACK"] = "1"
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty project, which is also the working directory."""
    made = Workspace(tmp_path / "project")
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def server():
    with FakeServer() as started:
        yield started


@pytest.fixture
def sums(workspace, server):
    """The arm `sums_small`, on the deployment `small@laptop`, with nothing done yet."""
    workspace.dataset()
    workspace.record(laptop=server.url)
    workspace.arm()
    return workspace


@pytest.fixture
def dagster(workspace):
    import dagster as dg

    from evh_assets_tests.support.dagster import InProcess

    with dg.instance_for_test({"telemetry": {"enabled": False}}) as instance:
        yield InProcess(workspace, instance)


@pytest.fixture
def gateway():
    with FakeServer("openrouter") as started:
        yield started


@pytest.fixture
def hosted(workspace, gateway):
    """The arm `sums_big`, on `big@openrouter` with its route pinned, with nothing done yet."""
    workspace.dataset()
    workspace.evh(
        "model-add", gateway.url, "--provider", "openrouter", "--id", "big", "--route", "coreweave"
    )
    workspace.evh("model-accept", "big", "where it ran", "--why", "it is hosted")
    workspace.arm("sums_big", on="big@openrouter")
    return workspace
