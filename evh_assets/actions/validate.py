"""Every problem in a project's files at once, and advice that never fails it."""

import difflib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from evh_assets.actions.advice import advice
from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.session import chat_params, check_runnable
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.status import notices
from evh_assets.adapters.instrument import CHAT
from evh_assets.domain.arm import Arm
from evh_assets.domain.chat_settings import check_spelling
from evh_assets.domain.errors import BadFile, EvhError
from evh_assets.domain.prompt import Prompt
from evh_assets.domain.record import MODEL_SETTINGS, TASK_SETTINGS, Record
from evh_assets.domain.schema import inner_models
from evh_assets.domain.secrets import without_secrets
from evh_assets.domain.settings import ProjectSettings
from evh_assets.domain.values import Doc
from evh_assets.store.arms import ARM_TEXT, arm_paths
from evh_assets.store.datasets import column_names, data_part, dataset_ids
from evh_assets.store.files import read_json
from evh_assets.store.project import Project
from evh_assets.store.records import RECORD_TEXT, record_path, record_paths
from evh_assets.store.runs import METRICS
from evh_assets.store.settings import settings_path
from evh_assets.store.yaml_reading import cached_yaml, line_of, schema_problems

Location = Sequence[str | int]


@dataclass(frozen=True, order=True)
class Finding:
    file: str
    line: int
    message: str  # what is wrong, and the fix

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


@dataclass(frozen=True)
class Validation:
    valid: bool
    problems: list[Finding]
    advice: list[Finding]
    notices: list[str]


def validate(project: Project) -> Validation:
    snapshot = Snapshot(project)
    files: list[tuple[type[BaseModel], Path, Sequence[str]]] = [
        *((Record, path, RECORD_TEXT) for path in record_paths(project)),
        *((ProjectSettings, path, ()) for path in [settings_path(project)] if path.exists()),
        *((Arm, path, ARM_TEXT) for path in arm_paths(project)),
    ]
    problems: list[BadFile] = []
    unreadable = set()
    for model, path, text_fields in files:
        try:
            doc = cached_yaml(project, path, text_fields)
            problems += _stray_keys(model, doc, path)
            model.model_validate(doc)
        except (BadFile, ValidationError) as error:
            problems += [error] if isinstance(error, BadFile) else schema_problems(error, path)
            unreadable.add(path)
    problems += [
        *_of_datasets(project),
        *_of_aliases(snapshot),
        *_of_arms(snapshot),
        *_of_runs(snapshot),
    ]
    problems += [problem for problem in snapshot.problems if problem.path not in unreadable]

    def findings(found: Sequence[BadFile]) -> list[Finding]:
        return sorted({Finding(project.relative(f.path), f.line or 1, f.problem) for f in found})

    return Validation(
        not problems, findings(problems), findings(list(advice(snapshot))), notices(snapshot)
    )


def _stray_keys(model: type[BaseModel], doc: Doc, path: Path) -> Iterator[BadFile]:
    for location, known in _unknown_keys(doc, model, ()):
        near = difflib.get_close_matches(str(location[-1]).lower(), known, 1)
        fix = f"did you mean {near[0]}?" if near else "remove it, or make it a comment"
        yield BadFile(
            path, f"{'.'.join(map(str, location))}: unknown key: {fix}", line_of(path, location)
        )
    if without_secrets(doc) != doc:
        fix = "keep it in the environment or .env, and name its variable in api_key_env"
        yield BadFile(path, f"holds a credential: {fix}")


def _unknown_keys(
    value: object, model: type[BaseModel], at: Location
) -> Iterator[tuple[Location, list[str]]]:
    if not isinstance(value, dict):
        return
    fields = inner_models(model)
    for key, inner in value.items():
        if key not in fields:
            yield (*at, key), list(fields)
        elif model is Record and key == "settings" and isinstance(inner, dict):
            strays = inner.keys() - {*MODEL_SETTINGS, *TASK_SETTINGS}
            yield from (((*at, key, name), list(MODEL_SETTINGS)) for name in strays)
        elif nested := fields[key]:
            if isinstance(inner, list) or (key == "smokes" and isinstance(inner, dict)):
                for name, one in inner.items() if isinstance(inner, dict) else enumerate(inner):
                    yield from _unknown_keys(one, nested, (*at, key, name))
            else:
                yield from _unknown_keys(inner, nested, (*at, key))


def _of_datasets(project: Project) -> Iterator[BadFile]:
    for dataset_id in dataset_ids(project):
        try:
            data_part(project, dataset_id)
        except BadFile as problem:
            yield problem


def _of_aliases(snapshot: Snapshot) -> Iterator[BadFile]:
    owners: dict[str, str] = {}
    for record in snapshot.records.values():
        for alias in record.aliases:
            if (owner := owners.setdefault(alias, record.model_id)) != record.model_id:
                path = record_path(snapshot.project, record.model_id)
                problem = f"aliases: '{alias}' is also an alias of {owner}: keep it in one record"
                yield BadFile(path, problem, line_of(path, ["aliases"]))


def _of_arms(snapshot: Snapshot) -> Iterator[BadFile]:
    columns = functools.cache(functools.partial(column_names, snapshot.project))
    for plan in snapshot.arms.values():
        try:
            if not plan.arm.archived:
                check_runnable(plan)
                plan.facts()
                _check_chat(plan, columns)
            snapshot.smoke(plan)
        except BadFile as problem:
            yield problem
        except EvhError as error:
            yield plan.problem(str(error), "params")


def _check_chat(plan: ArmPlan, columns: Callable[[str], list[str]]) -> None:
    if plan.instrument.adapter == CHAT:
        check_spelling(params := chat_params(plan))
        for text in (params.get(key) or "" for key in ("prompt", "system")):
            if "{" in text.replace("{input}", ""):
                Prompt(text, columns(plan.arm.dataset_id), appends_input=False)


def _of_runs(snapshot: Snapshot) -> Iterator[BadFile]:
    project = snapshot.project
    for run in snapshot.runs:
        if run.unsound:
            problem = f"fingerprint: {', '.join(run.unsound)} does not recompute: restore the file"
            yield BadFile(project.root / run.path / METRICS, problem)
    hashes = {(Path(run.path).name, run.hashes["hash"]) for run in snapshot.runs}
    for path in sorted((project.data / "baselines").glob("*.json")):
        try:
            baseline = read_json(path)
            if (str(baseline.get("promoted_from")), baseline.get("fingerprint_hash")) not in hashes:
                yield BadFile(
                    path, "promoted_from: no run has that name and fingerprint_hash: restore it"
                )
        except BadFile as problem:
            yield problem
