"""Nodes as Dagster assets: one op for each onboarding, and one for each arm."""

import itertools
from collections.abc import Iterable, Sequence

import dagster as dg

from evh_assets.defs.events import CODE_VERSION
from evh_assets.defs.graph import Node
from evh_assets.defs.keys import op_name
from evh_assets.defs.launching import materialize
from evh_assets.store.project import Project

_CHECKS = {
    "verdict": "PASS, or the flags that someone must resolve or accept.",
    "behaviour": "It still answers a few fixed probes as it did when it was onboarded.",
    "verified": "A recorded build, or a recent behaviour check, vouches for the result.",
}


def assets_of(project: Project, nodes: Iterable[Node]) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    assets: list[dg.AssetsDefinition | dg.AssetSpec] = []
    for (is_executable, _), together in itertools.groupby(nodes, lambda n: (n.is_executable, n.id)):
        group = list(together)
        assets += [_executable(project, group)] if is_executable else map(_spec, group)
    return assets


def _spec(node: Node) -> dg.AssetSpec:
    return dg.AssetSpec(
        node.key,
        deps=node.parents,
        group_name=node.group,
        description=node.description,
        skippable=node.is_executable,
        code_version=CODE_VERSION if node.is_executable else None,
    )


def _executable(project: Project, nodes: Sequence[Node]) -> dg.AssetsDefinition:
    first = nodes[0]

    @dg.multi_asset(
        name=op_name("onboard" if first.kind == "onboarding" else "arm", first.id),
        specs=[_spec(node) for node in nodes],
        check_specs=[
            dg.AssetCheckSpec(name, asset=node.key, description=_CHECKS[name])
            for node in nodes
            for name in node.checks
        ],
        can_subset=True,
        op_tags={"dagster-celery/queue": first.queue} if first.queue else None,
    )
    def body(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]  # Dagster reads it
        yield from materialize(context, project, nodes)

    return body
