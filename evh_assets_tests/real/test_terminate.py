import threading

import pytest

from evh_assets_tests.support.dagster import dagster_dev
from evh_assets_tests.support.real_servers import until

pytestmark = pytest.mark.real


def test_a_terminated_dagster_run_keeps_its_answers_and_the_next_launch_resumes(sums, server):
    sums.evh("init", sums.root)
    released = threading.Event()
    server.fault = lambda request: released.wait(300) and None if "3 +" in request.prompt else None
    with dagster_dev(sums) as ui:
        run_id = ui.launch("__ASSET_JOB", "run sums_small")
        until(lambda: len(server.chats) == 4, "the fourth call")

        ui.query("mutation($id: String!) { terminateRun(runId: $id) { __typename } }", id=run_id)

        assert ui.finished(run_id, 60) == "CANCELED"
        released.set()
        assert "run sums_small" in ui.named("MISSING")
        assert ui.finished(ui.launch("__ASSET_JOB", "run sums_small")) == "SUCCESS"
    assert [chat.prompt.split()[2] for chat in server.chats] == list("012334")
