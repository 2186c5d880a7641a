"""What each asset is now, by the files. The domain's rule decides what is stale, never Dagster."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from dagster import AssetKey

from evh_assets.actions.results import Result, results
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.status import AssetStatus, arm_status, onboarding_status, run_status
from evh_assets.defs import metadata
from evh_assets.defs.graph import Node
from evh_assets.defs.keys import key_of
from evh_assets.domain.changes import Change
from evh_assets.domain.errors import BadFile
from evh_assets.domain.facts import deployment_facts
from evh_assets.domain.record import CheckBlock, Deployment
from evh_assets.domain.run import RunSummary
from evh_assets.domain.values import Doc, present, sha256_of, whole_numbers
from evh_assets.store.datasets import data_part

# Dagster takes this version for "never materialized", so its edge orders and never turns stale.
ORDER_ONLY = "INITIAL"


@dataclass(frozen=True)
class State:
    version: str
    stamp: str  # moves when there is something new to show, such as a smoke done again
    metadata: Callable[[], Doc]
    moved: frozenset[AssetKey] = frozenset()  # the parents that the result no longer matches
    checks: dict[str, tuple[bool, str]] = field(default_factory=dict)  # passed, and the detail


def short_hash(value: object) -> str:
    return sha256_of(value)[:16]


def run_stamp(run: RunSummary) -> str:
    return short_hash([run.path, run.created_at, run.hashes["hash"]])


class States:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._arms: dict[str, tuple[AssetStatus, ...]] = {}

    def of(self, node: Node) -> State | None:
        """None for a result that is missing."""
        if node.kind in ("run", "fingerprint"):
            return self._of_run(node)
        if node.kind in ("onboarding", "smoke"):
            return self._of_check(node)
        if node.kind == "leaderboard":
            rows = self._results.get(node.id, [])
            version = short_hash([(row.path, row.standing) for row in rows])
            return State(version, version, lambda: metadata.of_leaderboard(rows)) if rows else None
        facts = self._facts(node)
        version = short_hash(facts)
        return State(version, version, lambda: metadata.of_facts(facts))

    def _facts(self, node: Node) -> Doc:
        snapshot = self.snapshot
        if node.kind == "record":
            return {"settings": whole_numbers(present(snapshot.records[node.id].settings))}
        if node.kind == "deployment":
            record, deployment = snapshot.deployments[node.id]
            recorded = deployment_facts(record, deployment)
            seen = snapshot.observed(record, deployment)
            live = deployment_facts(record, deployment.seen_as(seen)) if seen else recorded
            differing = {
                f"live {key}": now for key, now in live.items() if recorded.get(key) != now
            }
            return (
                recorded
                | differing
                | ({"behaviour": "changed"} if deployment.behaviour_changed else {})
            )
        with suppress(BadFile):
            if node.kind == "dataset":
                return data_part(snapshot.project, node.id) or {"in this checkout": False}
            if node.kind == "arm":
                plan = snapshot.arm(node.id)
                own = {part: plan.facts()[part] for part in ("instrument", "settings")}
                on = plan.deployment_key or plan.facts()["deployment"]
                return own | {"deployment": on, "dataset": plan.arm.dataset_id}
        return {"broken": node.id}

    def _of_check(self, node: Node) -> State | None:
        block: CheckBlock | None
        deployment: Deployment | None = None
        if node.kind == "smoke":
            status, block = self._arm(node.id)[0], self.snapshot.smoke(self.snapshot.arm(node.id))
        else:
            record, deployment = self.snapshot.deployments[node.id]
            status, block = (
                onboarding_status(self.snapshot, record, deployment),
                deployment.onboarding,
            )
        if block is None:
            return None
        checks = {"verdict": (block.status == "pass", "; ".join(block.flags) or "PASS")}
        if deployment and (behaviour := deployment.behaviour):
            detail = f"behaviour {behaviour.verdict}; last good {behaviour.last_good}"
            checks["behaviour"] = behaviour.verdict in ("same", "dismissed"), detail
        stamp = short_hash([block.at, block.made_with, checks, status.verified])
        moved = _moved(node, status)
        return State(ORDER_ONLY, stamp, lambda: metadata.of_check(block, status), moved, checks)

    def _of_run(self, node: Node) -> State | None:
        snapshot, run = self.snapshot, self.snapshot.newest_run(node.id)
        if run is None:
            return None
        status = self._arm(node.id)[1] if node.is_executable else run_status(snapshot, None, run)
        stamp, moved = run_stamp(run), _moved(node, status)
        if node.kind == "run":
            return State(stamp, stamp, lambda: metadata.of_newest_run(snapshot, run), moved)
        checks = {"verified": (status.verified, status.unverified_because or "verified")}
        return State(
            run.hashes["hash"] or short_hash(run.hashes),
            short_hash([stamp, checks]),
            lambda: metadata.of_fingerprint(run) | metadata.of_assurance(status),
            moved,
            checks if node.is_executable else {},
        )

    def _arm(self, config_id: str) -> tuple[AssetStatus, ...]:
        if config_id not in self._arms:
            self._arms[config_id] = arm_status(self.snapshot, self.snapshot.arm(config_id))
        return self._arms[config_id]

    @cached_property
    def _results(self) -> dict[str, list[Result]]:
        by_dataset: dict[str, list[Result]] = {}
        known = {name: statuses[1] for name, statuses in self._arms.items()}
        for result in results(self.snapshot, statuses=known):
            by_dataset.setdefault(result.dataset_id, []).append(result)
        return by_dataset


def _moved(node: Node, status: AssetStatus) -> frozenset[AssetKey]:
    return frozenset(_blamed(node, status, reason) for reason in status.reasons)


def _blamed(node: Node, status: AssetStatus, reason: Change) -> AssetKey:
    if reason.part == "deployment" and status.deployment and not reason.field.startswith("params."):
        return key_of("deployment", status.deployment)
    if reason.part == "data":
        return next(parent for parent in node.parents if parent.path[0] == "datasets")
    return node.parents[0] if node.kind == "onboarding" else key_of("arm", node.id)
