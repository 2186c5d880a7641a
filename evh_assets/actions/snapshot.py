"""A project's files at one moment. Each kind is read when it is first needed."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from evh_assets.actions.plan import ArmPlan, plan_file
from evh_assets.domain.errors import BadFile
from evh_assets.domain.record import CheckBlock, Deployment, Record, deployment_key
from evh_assets.domain.run import RunSummary
from evh_assets.domain.settings import ProjectSettings
from evh_assets.domain.values import Doc
from evh_assets.store.arms import arm_id, arm_paths, find_arm, new_arm_path, same_id
from evh_assets.store.observations import last_observed
from evh_assets.store.project import Project
from evh_assets.store.records import load_record, read_record, record_paths
from evh_assets.store.runs import complete_runs
from evh_assets.store.settings import read_settings, settings_path
from evh_assets.store.smokes import read_loose_smoke


class Snapshot:
    """A broken file takes out only what it defines, and is listed in `problems`."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.problems: list[BadFile] = []
        self.broken_arms: set[str] = set()
        self._one_arm: dict[str, list[RunSummary]] = {}
        self._observed: dict[str, Doc] = {}

    @cached_property
    def records(self) -> dict[str, Record]:
        records = {}
        for path in record_paths(self.project):
            try:
                record = read_record(self.project, path)
                records[record.model_id] = record
            except BadFile as problem:
                self.problems.append(problem)
        return records

    @cached_property
    def deployments(self) -> dict[str, tuple[Record, Deployment]]:
        """By `model@deployment`."""
        return {
            deployment_key(record, deployment): (record, deployment)
            for record in self.records.values()
            for deployment in record.deployments
        }

    @cached_property
    def arms(self) -> dict[str, ArmPlan]:
        arms: dict[str, ArmPlan] = {}
        if settings_path(self.project).is_file():
            _ = self.settings  # which names arm folders, so its problem is the arms' too
        records = self.records
        for path in arm_paths(self.project):
            try:
                plan = plan_file(
                    self.project, path, lambda name: records.get(name) or self._record(name)
                )
                if plan.id in arms:
                    raise same_id(self.project, plan.id, arms[plan.id].path, path)
                arms[plan.id] = plan
            except BadFile as problem:
                self.note_broken_arm(path, problem)
        return arms

    def arm(self, config_id: str) -> ArmPlan:
        """Reads no other arm's file, unless they are read already."""
        known = self.arms.get(config_id) if "arms" in vars(self) else None
        if known:
            return known
        path = new_arm_path(self.project, config_id)
        if not path.is_file() or arm_id(self.project, path) != config_id:
            path = find_arm(self.project, config_id)
        return plan_file(self.project, path, self._record)

    @cached_property
    def retired(self) -> set[str | None]:
        """The deployments whose every arm is archived, which are left alone with them."""
        used = {plan.deployment_key for plan in self.arms.values() if not plan.arm.archived}
        return {plan.deployment_key for plan in self.arms.values()} - used

    @cached_property
    def settings(self) -> ProjectSettings:
        try:
            return read_settings(self.project)
        except BadFile as problem:
            self.problems.append(problem)
            return ProjectSettings.model_validate({})

    @cached_property
    def runs(self) -> list[RunSummary]:
        """Every complete run, oldest first."""
        return complete_runs(self.project, self.problems)

    @cached_property
    def history(self) -> dict[str, list[RunSummary]]:
        """The runs that stand for each config id, oldest first."""
        history = defaultdict(list)
        for run in self.runs:
            if run.stands_for_its_arm:
                history[run.config_id].append(run)
        return dict(history)

    def observed(self, record: Record, deployment: Deployment) -> Doc:
        """The build that this checkout last saw there, if any."""
        key = deployment_key(record, deployment)
        if key not in self._observed:
            self._observed[key] = last_observed(self.project, record, deployment) or {}
        return self._observed[key]

    def newest_run(self, config_id: str) -> RunSummary | None:
        return next(reversed(self.history_of(config_id)), None)

    def history_of(self, config_id: str) -> list[RunSummary]:
        """The first arm that is asked for is read alone, which is all that one step needs."""
        if "runs" in vars(self) or self._one_arm.keys() - {config_id}:
            return self.history.get(config_id, [])
        if config_id not in self._one_arm:
            runs = complete_runs(self.project, [], config_id)
            self._one_arm[config_id] = [run for run in runs if run.stands_for_its_arm]
        return self._one_arm[config_id]

    def smoke(self, plan: ArmPlan) -> CheckBlock | None:
        """The arm's smoke, or the one from before it was pointed at another record."""
        if plan.record and plan.id in plan.record.smokes:
            return plan.record.smokes[plan.id]
        loose = read_loose_smoke(self.project, plan.id)
        return (loose if not plan.record else None) or self._smokes.get(plan.id) or loose

    def aliased(self, model: object) -> Record | None:
        """The record that knows a model by this name."""
        return self._aliases.get(str(model))

    def note_broken_arm(self, path: Path, problem: BadFile) -> None:
        self.broken_arms.add(arm_id(self.project, path))
        if str(problem) not in map(str, self.problems):
            self.problems.append(problem)

    @cached_property
    def _smokes(self) -> dict[str, CheckBlock]:
        smokes = [pair for record in self.records.values() for pair in record.smokes.items()]
        return dict(sorted(smokes, key=lambda pair: pair[1].at))

    @cached_property
    def _aliases(self) -> dict[str, Record]:
        return {alias: record for record in self.records.values() for alias in record.aliases}

    def _record(self, model_id: str) -> Record:
        return load_record(self.project, model_id)
