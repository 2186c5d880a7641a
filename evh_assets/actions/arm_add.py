"""Writing arms: one for each prompt and deployment given."""

from dataclasses import dataclass, field
from pathlib import Path

from evh_assets.actions.plan import plan_file, prompt_text
from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.arm import Arm
from evh_assets.domain.errors import EvhError
from evh_assets.domain.secrets import without_secrets
from evh_assets.domain.values import Doc, present
from evh_assets.domain.wording import slug
from evh_assets.store.arms import ARM_TEXT, arm_id, arm_paths, new_arm_path
from evh_assets.store.datasets import dataset_ids
from evh_assets.store.files import write_text
from evh_assets.store.project import Project
from evh_assets.store.records import load_record
from evh_assets.store.yaml_reading import read_yaml, validated
from evh_assets.store.yaml_writing import yaml_text


@dataclass(frozen=True)
class ArmGrid:
    dataset_id: str | None
    models: tuple[str, ...] = ()  # each `model` (all its deployments) or `model@deployment`
    deployments: tuple[str, ...] = ()
    prompts: tuple[str | Path, ...] = ()  # each a text, or a file
    scorer: str | None = None
    adapter: Path | None = None
    params: Doc = field(default_factory=dict)
    config_id: str | None = None  # of the one arm, or the start of each one's


@dataclass(frozen=True)
class WrittenArm:
    config_id: str
    path: str
    is_new: bool


def add_arms(project: Project, grid: ArmGrid) -> list[WrittenArm]:
    """All are written, or none. An arm that is there already, unchanged, is left as it is."""
    dataset_id = _dataset(project, grid.dataset_id)
    targets, prompts = _targets(project, grid), _prompts(project, grid)
    docs = []
    for prompt_name, prompt in prompts:
        for model_id, deployment_id in targets:
            place = [model_id, deployment_id] if len(targets) > 1 or not grid.config_id else []
            words = [*place, prompt_name if len(prompts) > 1 or not grid.config_id else None]
            doc = {
                "config_id": "_".join(
                    [grid.config_id or dataset_id, *map(slug, filter(None, words))]
                ),
                "dataset_id": dataset_id,
                "model_record": model_id,
                "deployment": deployment_id,
                "adapter": project.relative(grid.adapter.resolve()) if grid.adapter else None,
                "scorer": grid.scorer or (None if grid.adapter else "exact"),
                "params": prompt | grid.params,
            }
            docs.append(present(doc))
    written: list[WrittenArm] = []
    try:
        for doc in docs:
            written.append(write_arm(project, doc))
    except EvhError:
        for arm in written:
            if arm.is_new:
                (project.root / arm.path).unlink()
        raise
    return written


class ArmExists(EvhError):
    """Another arm has the id."""


def write_arm(project: Project, doc: Doc) -> WrittenArm:
    config_id = doc["config_id"]
    if without_secrets(doc) != doc:
        raise EvhError(
            "a credential must not be written into an arm: name its variable in api_key_env"
        )
    path = new_arm_path(project, config_id)
    for other in arm_paths(project):
        if other == path or arm_id(project, other) == config_id:
            if read_yaml(other, ARM_TEXT) != doc:
                raise ArmExists(f"{project.relative(other)} is another arm of that id: give --id")
            return WrittenArm(config_id, project.relative(other), is_new=False)
    validated(Arm, doc, path)
    write_text(path, yaml_text(doc))
    try:
        plan_file(project, path, lambda model_id: load_record(project, model_id))
    except EvhError:
        path.unlink()
        raise
    return WrittenArm(config_id, project.relative(path), is_new=True)


def _dataset(project: Project, given: str | None) -> str:
    known = dataset_ids(project)
    if given in known or (given is None and len(known) == 1):
        return given or known[0]
    problem = f"there is no dataset '{given}'" if given else "give --dataset"
    raise EvhError(
        f"{problem} (known: {', '.join(known) or 'none'}); `evh dataset-add` imports one"
    )


def _targets(project: Project, grid: ArmGrid) -> list[tuple[str | None, str | None]]:
    """Each model id and deployment id."""
    named = [name for name in (*grid.models, *grid.deployments) if "@" in name]
    models = [name for name in grid.models if "@" not in name]
    places = [name for name in grid.deployments if "@" not in name]
    if not (named or models or grid.adapter or grid.params.get("provider")):
        models = list(Snapshot(project).records)
        if len(models) != 1:
            known = ", ".join(models) or "none; `evh model-add` writes one"
            raise EvhError(f"give --model ID or ID@DEPLOYMENT (known: {known})")
    targets: list[tuple[str | None, str | None]] = []
    for name in named:
        model_id, _, deployment_id = name.partition("@")
        targets.append((model_id, load_record(project, model_id).deployment(deployment_id).id))
    for model_id in models:
        record = load_record(project, model_id)
        chosen = [record.deployment(place) for place in places] or record.deployments
        targets += [(model_id, deployment.id) for deployment in chosen] or [(model_id, None)]
    return list(dict.fromkeys(targets)) or [(None, None)]


def _prompts(project: Project, grid: ArmGrid) -> list[tuple[str | None, Doc]]:
    """Each prompt's name, and the params that give it."""
    prompts: list[tuple[str | None, Doc]] = []
    for number, prompt in enumerate(grid.prompts, 1):
        if isinstance(prompt, str):
            prompts.append((f"p{number}" if len(grid.prompts) > 1 else None, {"prompt": prompt}))
        elif prompt.resolve().is_relative_to(project.root):
            prompts.append((prompt.stem, {"prompt_file": project.relative(prompt.resolve())}))
        else:  # no other checkout would have the file
            prompts.append((prompt.stem, {"prompt": prompt_text(prompt)}))
    return prompts or [(None, {})]
