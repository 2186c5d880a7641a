"""The assets that a project's files define, and the lineage between them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from dagster import AssetKey

from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.snapshot import Snapshot
from evh_assets.defs.keys import Kind, group_name, key_of
from evh_assets.domain.errors import BadFile
from evh_assets.domain.markup import markdown_text
from evh_assets.domain.record import Deployment, Record, deployment_key
from evh_assets.domain.secrets import redacted
from evh_assets.store.datasets import dataset_ids

_DESCRIPTIONS: dict[Kind, str] = {
    "record": "The model {}, and the settings that every arm of it inherits.",
    "deployment": "{}: one build of the model, at one place. If it moves, results turn stale.",
    "onboarding": "Whether {} serves the build in its record, and how it answers a few probes.",
    "dataset": "The items of {}, and their right answers.",
    "leaderboard": "Each arm's newest score on {}.",
    "arm": "How {} asks its model: the prompt, the settings, the adapter and the scorer.",
    "smoke": "{} tried on a few items: whether it works, and what its full run will take.",
    "run": "The newest complete run of {}. Earlier runs are this asset's history.",
    "fingerprint": "What produced the newest run of {}: instrument, data, deployment and settings.",
    "problem": "A file is broken, so its assets are left out: {}",
}


@dataclass(frozen=True, slots=True)
class Node:
    kind: Kind
    id: str
    group: str
    parents: tuple[AssetKey, ...] = ()
    is_executable: bool = False
    queue: str | None = None
    has_behaviour: bool = False

    @property
    def key(self) -> AssetKey:
        return key_of(self.kind, self.id)

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.kind].format(markdown_text(self.id))

    @property
    def checks(self) -> tuple[str, ...]:
        if not self.is_executable or self.kind == "run":
            return ()
        own = "verified" if self.kind == "fingerprint" else "verdict"
        return (own, "behaviour") if self.has_behaviour else (own,)


def nodes_of(snapshot: Snapshot) -> list[Node]:
    """Parents come first."""
    plans = [plan for plan in snapshot.arms.values() if _is_readable(snapshot, plan)]
    nodes = [Node("record", model_id, group_name(model_id)) for model_id in snapshot.records]
    nodes += [node for pair in snapshot.deployments.values() for node in deployment_nodes(*pair)]
    runs: dict[str, list[AssetKey]] = defaultdict(list)
    datasets = {*dataset_ids(snapshot.project), *(plan.arm.dataset_id for plan in plans)}
    nodes += [Node("dataset", dataset_id, "datasets") for dataset_id in sorted(datasets)]
    for plan in plans:
        nodes += arm_nodes(plan)
        runs[plan.arm.dataset_id].append(key_of("run", plan.id))
    for config_id, (*_, newest) in sorted(snapshot.history.items()):
        if config_id not in snapshot.arms and config_id not in snapshot.broken_arms:
            run = Node("run", config_id, group_name("history", config_id))
            nodes += [run, Node("fingerprint", config_id, run.group, (run.key,))]
            runs[newest.dataset_id].append(run.key)
    nodes += [
        Node("leaderboard", name, "leaderboards", tuple(keys))
        for name, keys in sorted(runs.items())
    ]
    problems = {
        redacted(str(p).removeprefix(f"{snapshot.project.root}/")) for p in snapshot.problems
    }
    return nodes + [Node("problem", problem, "broken_files") for problem in sorted(problems)]


def deployment_nodes(record: Record, deployment: Deployment) -> Iterator[Node]:
    name, group = deployment_key(record, deployment), group_name(record.model_id, deployment.id)
    of_record = key_of("record", record.model_id)
    yield Node("deployment", name, group, (of_record,))
    parents = of_record, key_of("deployment", name)
    yield Node(
        "onboarding", name, group, parents, True, deployment.queue, bool(deployment.behaviour)
    )


def arm_nodes(plan: ArmPlan) -> Iterator[Node]:
    """Staleness travels one hop only, so every result has a direct edge to each of its inputs."""
    on = plan.deployment_key
    group = group_name(
        *filter(None, [plan.arm.model_record or "no_record", plan.arm.deployment]), plan.id
    )
    yield Node(
        "arm", plan.id, group, (key_of("record", plan.record.model_id),) if plan.record else ()
    )
    inputs = [key_of("arm", plan.id), key_of("dataset", plan.arm.dataset_id)]
    inputs += [key_of("deployment", on)] if on else []
    before = [key_of("onboarding", on)] if on else []
    queue = plan.deployment.queue if plan.deployment else None
    for kind in ("smoke", "run", "fingerprint"):
        yield Node(kind, plan.id, group, (*before, *inputs), True, queue)
        before = [key_of(kind, plan.id)]


def _is_readable(snapshot: Snapshot, plan: ArmPlan) -> bool:
    """As `evh status` finds it: a broken dataset, smoke or adapter file takes its arm out."""
    try:
        if snapshot.smoke(plan) or snapshot.newest_run(plan.id):
            plan.facts()
    except BadFile as problem:
        snapshot.note_broken_arm(plan.path, problem)
        return False
    return True
