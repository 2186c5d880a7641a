"""Bringing an evh project's runs, baselines and `models.yaml` up to date, and undoing that."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

from evh_assets.actions.migration_plan import Skipped, plan_migration
from evh_assets.domain.errors import EvhError
from evh_assets.domain.wording import counted
from evh_assets.store import rewrites
from evh_assets.store.arm_folders import discover_arm_folders
from evh_assets.store.arms import arm_id, arm_paths, configs_in
from evh_assets.store.files import lock
from evh_assets.store.project import Project


@dataclass(frozen=True)
class Migration:
    dry_run: bool
    runs: int
    migrated: int  # from v4
    by_source: dict[str, int]
    in_process: int
    updated: int  # early v5 fingerprints
    baselines: int
    records: int
    matched_an_arm: int
    finished_interrupted: int  # files
    files: list[str]
    skipped: list[Skipped]

    def lines(self) -> Iterator[str]:
        if self.dry_run:
            yield from (f"would change {path}" for path in self.files)
        if files := self.finished_interrupted:
            yield f"Finished an interrupted migration of {counted(files, 'file')}."
        sources = [f"{count} from {name}" for name, count in sorted(self.by_source.items())]
        yield (
            f"{'Would migrate' if self.dry_run else 'Migrated'} {self.migrated:,} of "
            f"{counted(self.runs, 'run')} ({', '.join(sources) or 'none is v4'}; "
            f"{self.in_process} in process), {counted(self.updated, 'early v5 fingerprint')}, "
            f"{counted(self.baselines, 'baseline')} and {counted(self.records, 'model record')}."
        )
        yield f"{self.matched_an_arm:,} of {counted(self.runs, 'run')} matched an arm."
        yield from (f"! {one.path}: {one.why}" for one in self.skipped)


@dataclass(frozen=True)
class Undone:
    restored: int
    edited_since: list[str]


def migrate(project: Project, *, dry_run: bool = False) -> Migration:
    with nullcontext() if dry_run else lock(project, "migration"):
        if dry_run and rewrites.is_interrupted(project):
            raise EvhError("a migration was interrupted: run it again to finish it, or --undo")
        finished = 0 if dry_run else rewrites.finish_interrupted(project)
        plan = plan_migration(project)
        if not dry_run:
            rewrites.carry_out(project, plan.rewrites)
    folders = [project.root / folder for folder in discover_arm_folders(project)]
    arms = {arm_id(project, path) for path in {*arm_paths(project), *configs_in(folders)}}
    counts = {
        key: plan.counts[key]
        for key in ("migrated", "in_process", "updated", "baselines", "records")
    }
    return Migration(
        dry_run=dry_run,
        runs=len(plan.config_ids),
        by_source=dict(plan.by_source),
        matched_an_arm=sum(config_id in arms for config_id in plan.config_ids),
        finished_interrupted=finished,
        files=[rewrite.path for rewrite in plan.rewrites],
        skipped=plan.skipped,
        **counts,
    )


def undo_migration(project: Project) -> Undone:
    with lock(project, "migration"):
        return Undone(*rewrites.undo(project))
