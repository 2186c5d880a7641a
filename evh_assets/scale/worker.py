"""A worker: dagster-celery's own task, set up so that a killed worker's step goes to another."""

import multiprocessing
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evh_assets.actions.live import observe_all
from evh_assets.actions.queues import BROKER_VARIABLE, QUEUES_VARIABLE, WORKER_VARIABLE
from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.errors import EvhError, missing_extra
from evh_assets.store.project import Project

try:
    from celery import bootsteps
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task
    from kombu import Queue
except ImportError:
    raise missing_extra("scale", "A worker") from None

SHARED_QUEUE = "dagster"
LEASE_S = 20  # a step whose worker has been silent this long is handed to another
_OBSERVE_EVERY_S = 15


def work(project: Project, name: str, queues: Sequence[str], steps_at_once: int) -> None:
    broker = os.environ.get(BROKER_VARIABLE)
    if not broker:
        raise EvhError(
            f"{BROKER_VARIABLE} is not set: give it Redis's address, redis://HOST:6379/0"
        )
    os.environ |= project.variables() | {QUEUES_VARIABLE: ",".join(queues), WORKER_VARIABLE: name}
    os.environ.setdefault("EVAL_HOST_LABEL", name)
    app = make_app({"broker": broker, "backend": broker})
    app.conf.update(
        task_queues=[Queue(queue) for queue in dict.fromkeys([SHARED_QUEUE, *queues])],
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        worker_prefetch_multiplier=1,
        worker_max_tasks_per_child=1,  # each step reads the files anew, in a process of its own
        broker_transport_options={"visibility_timeout": LEASE_S},
    )
    create_task(app)

    class Upkeep(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)

        def start(self, consumer: Any) -> None:
            self._timer = consumer.timer.call_repeatedly(LEASE_S / 4, _renew_leases, [consumer])

        def stop(self, consumer: Any) -> None:
            self._timer.cancel()

    app.steps["consumer"].add(Upkeep)
    if queues:
        _observe_in_the_background(project, queues)
    options = ["--hostname", name, "--concurrency", str(steps_at_once), "--loglevel", "INFO"]
    app.worker_main(["--quiet", "worker", *options, "--without-mingle", "--without-gossip"])


def _renew_leases(consumer: Any) -> None:
    """Redis hands on any step that outlasts the timeout, so a living worker renews its own."""
    leases = consumer.task_consumer.channel.qos
    with leases.channel.conn_or_acquire() as redis:
        if held := dict.fromkeys(leases._delivered, time.time()):
            redis.zadd(leases.unacked_index_key, held, xx=True)
    leases.restore_visible(interval=1)


def _observe_in_the_background(project: Project, queues: Sequence[str]) -> None:
    """No sensor can reach a queue's deployments. A process does this, since a worker forks."""
    context = multiprocessing.get_context("spawn")
    context.Process(
        target=_keep_observing, args=[project, queues, os.getpid()], daemon=True
    ).start()


def _keep_observing(project: Project, queues: Sequence[str], worker: int) -> None:
    while os.getppid() == worker:
        snapshot = Snapshot(project)
        own = [key for key, (_, found) in snapshot.deployments.items() if found.queue in queues]
        with suppress(EvhError, OSError):
            observe_all(snapshot, unasked=True, only=own)
        time.sleep(_OBSERVE_EVERY_S)
