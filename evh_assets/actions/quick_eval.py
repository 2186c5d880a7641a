"""From a file and a URL to an arm that is ready to run."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from evh_assets.actions.arm_add import ArmExists, write_arm
from evh_assets.actions.dataset_add import Columns, DatasetExists, add_dataset
from evh_assets.actions.plan import ArmPlan, plan_arm
from evh_assets.domain.address import api_root
from evh_assets.domain.values import Doc
from evh_assets.domain.wording import slug
from evh_assets.servers.connection import provider_at
from evh_assets.store.project import Project


@dataclass(frozen=True)
class QuickEval:
    file: Path
    columns: Columns
    url: str = field(repr=False)
    model: str
    scorer: str
    params: Doc


def prepare_eval(project: Project, asked: QuickEval) -> ArmPlan:
    """Import the file and write the arm. Neither ever replaces one that is there: the same content
    is used again, and other content gets the next free id.
    """
    url = api_root(asked.url)
    for dataset_id in _numbered(slug(asked.file.stem)):
        try:
            add_dataset(project, asked.file, dataset_id, asked.columns)
            break
        except DatasetExists:
            continue
    params = {"provider": provider_at(url), "base_url": url, "model": asked.model} | asked.params
    for config_id in _numbered(f"{dataset_id}_{slug(asked.model)}"):
        try:
            doc = {"config_id": config_id, "dataset_id": dataset_id, "scorer": asked.scorer}
            written = write_arm(project, doc | {"params": params})
            break
        except ArmExists:
            continue
    plan = plan_arm(project, str(project.root / written.path))
    assert plan.address
    # A credential typed into the URL serves this run, and is not written into the arm.
    return replace(plan, address=replace(plan.address, url=asked.url))


def _numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
