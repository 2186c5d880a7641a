"""The body of every executable asset: take the step, then report what the files now hold."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import dagster as dg
from dagster._core.errors import DagsterExecutionInterruptedError

from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.steps import Launch, Outcome, Step, StepKind, step_status, take_step
from evh_assets.defs.events import Current, catch_up, current
from evh_assets.defs.graph import Node, arm_nodes, deployment_nodes
from evh_assets.defs.states import States
from evh_assets.domain.errors import EvhError
from evh_assets.domain.secrets import redacted
from evh_assets.store.project import Project

FORCE_TAG = "evh/force"  # "true": do it again, even if it is fresh
CONFIRMED_TAG = "evh/confirmed"  # "true": pay for hosted models beyond the budget
Reported = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]


def materialize(
    context: dg.AssetExecutionContext, project: Project, nodes: Sequence[Node]
) -> Reported:
    """`nodes` are one onboarding, or one arm's smoke, run and fingerprint."""
    try:
        yield from _materialize(context, project, nodes)
    except EvhError as error:
        raise dg.Failure(redacted(str(error)), allow_retries=False) from None


def _materialize(
    context: dg.AssetExecutionContext, project: Project, nodes: Sequence[Node]
) -> Reported:
    selected = context.selected_asset_keys
    snapshot = Snapshot(project)
    chain: list[Current] | None = None
    state = "fresh"
    for node in nodes:
        if node.key in selected and (node.kind != "fingerprint" or nodes[1].key not in selected):
            outcome = _take(context, snapshot, node)
            if (state := outcome.state) != "fresh":
                context.log.info(f"{node.kind} {node.id}: {state}. {outcome.detail or ''}")
                snapshot, chain = Snapshot(project), None
        if chain is None:
            chain = _chain(snapshot, node)
            # Without a sensor, nothing else would tell Dagster of the parents.
            catch_up(context.instance, [one for one in chain if one.node.key not in selected])
        now = next(one for one in chain if one.node.key == node.key)
        if state == "failed":
            catch_up(context.instance, [now])
            raise dg.Failure(f"{node.kind} {node.id}: {outcome.detail}")
        yield from _reported(context, now, is_made=node.key in selected and state != "skipped")


def _take(context: dg.AssetExecutionContext, snapshot: Snapshot, node: Node) -> Outcome:
    kind: StepKind = (
        "onboarding" if node.kind == "onboarding" else "smoke" if node.kind == "smoke" else "run"
    )
    step, tags = Step(kind, node.id), context.run.tags
    chosen = {
        key.path[-1].replace("fingerprint", "run") for key in context.run.asset_selection or ()
    }
    owners = {tuple(key.path[:-1]) for key in context.run.asset_selection or ()}
    by_a_person = not tags.keys() & {"dagster/schedule_name", "dagster/sensor_name"}
    picked = by_a_person and len(chosen) == len(owners) == 1
    # A retry goes on with what is left; it does not pay again for what is done.
    force = (
        tags.get(FORCE_TAG) == "true" or (picked and kind != "run")
    ) and not context.retry_number
    status = step_status(snapshot, step)
    if not force and not status.needs_work:
        return Outcome(kind, node.id, "fresh")
    retired = kind == "onboarding" and status.state == "missing" and node.id in snapshot.retired
    if (status.archived or retired) and not picked:
        return Outcome(kind, node.id, "skipped", "It is archived.")
    with _interruptible():
        confirmed = picked or tags.get(CONFIRMED_TAG) == "true"
        return take_step(snapshot.project, step, Launch(confirmed, force))


@contextmanager
def _interruptible() -> Iterator[None]:
    """Dagster terminates with an error of its own, which an event loop would log and ignore."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    dagsters = signal.signal(signal.SIGINT, signal.default_int_handler) if in_main_thread else None
    try:
        yield
    except KeyboardInterrupt:
        raise DagsterExecutionInterruptedError from None
    finally:
        if dagsters:
            signal.signal(signal.SIGINT, dagsters)


def _chain(snapshot: Snapshot, node: Node) -> list[Current]:
    """The node's own assets and those that they stand on, as the files have them now."""
    if node.kind == "onboarding":
        record, deployment = snapshot.deployments[node.id]
        nodes = [Node("record", record.model_id, ""), *deployment_nodes(record, deployment)]
    else:
        plan = snapshot.arm(node.id)
        nodes = [Node("record", plan.record.model_id, "")] if plan.record else []
        nodes += (
            deployment_nodes(plan.record, plan.deployment)
            if plan.record and plan.deployment
            else []
        )
        nodes += [Node("dataset", plan.arm.dataset_id, ""), *arm_nodes(plan)]
    return current(States(snapshot), nodes)


def _reported(context: dg.AssetExecutionContext, now: Current, *, is_made: bool) -> Reported:
    if not now.state:
        return
    key = now.node.key
    if is_made:
        version = dg.DataVersion(now.state.version)
        yield dg.MaterializeResult(
            asset_key=key, data_version=version, tags=now.tags(), metadata=now.state.metadata()
        )
    for name, (passed, detail) in now.state.checks.items():
        if dg.AssetCheckKey(key, name) in context.selected_asset_check_keys:
            severity = dg.AssetCheckSeverity.WARN
            yield dg.AssetCheckResult(
                passed=passed, asset_key=key, check_name=name, severity=severity, description=detail
            )
