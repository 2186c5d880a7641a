"""A deployment that names a queue is observed and run only where that queue is served."""

import os

from evh_assets.domain.errors import Unfinished
from evh_assets.domain.record import Deployment

BROKER_VARIABLE = "EVH_BROKER_URL"  # with it set, Dagster hands its steps to workers
QUEUES_VARIABLE = "EVH_QUEUES"  # the queues that this machine serves, with commas between
WORKER_VARIABLE = "EVH_WORKER"  # set by `evh worker`


class OutOfReach(Unfinished):
    """Another machine must do it."""


def is_in_reach(deployment: Deployment) -> bool:
    if deployment.queue:
        return deployment.queue in os.environ.get(QUEUES_VARIABLE, "").split(",")
    # Its libraries and hardware are in its hash, so any worker will not do.
    return not (deployment.in_process and os.environ.get(WORKER_VARIABLE))


def must_be_in_reach(deployment: Deployment | None) -> None:
    if deployment and not is_in_reach(deployment):
        raise OutOfReach(
            f"deployment '{deployment.id}' runs only on the queue '{deployment.queue}': use its "
            f"worker or, on that machine, set {QUEUES_VARIABLE}={deployment.queue}"
            if deployment.queue
            else f"deployment '{deployment.id}' is in process: give it the `queue` of one machine"
        )
