"""Running an arm on its whole dataset, and sealing the result with its fingerprint."""

import asyncio
import math
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from evh_assets.actions.build_watch import CHECK_EVERY_S, BuildWatch
from evh_assets.actions.call_loop import CallLoop, OnProgress, Progress
from evh_assets.actions.plan import ArmPlan, prompt_text
from evh_assets.actions.resume import resumable_run, run_to_resume, take_up
from evh_assets.actions.run_budget import RunBudget
from evh_assets.actions.run_record import arm_fields, scoring_fields
from evh_assets.actions.session import Session, check_runnable, items_of, opened
from evh_assets.adapters.instrument import with_harness
from evh_assets.adapters.machine import runner_part
from evh_assets.adapters.module import ModuleAnswerer
from evh_assets.adapters.retrying import number_from_environment
from evh_assets.domain.changes import Change, listed
from evh_assets.domain.errors import EvhError, Refused, Unfinished
from evh_assets.domain.fingerprint import arm_part, sealed
from evh_assets.domain.flags import evh_command
from evh_assets.domain.tally import SCORE_ERROR
from evh_assets.domain.values import Doc, present, timestamp
from evh_assets.domain.wording import counted
from evh_assets.store.git import build_of
from evh_assets.store.journal import Journal, claim_folder, held
from evh_assets.store.runs import read_rows

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop  # an eighth less time for each call

_PROGRESS_EVERY_S = 0.25


@dataclass(frozen=True)
class RunOptions:
    concurrency: int | None = None
    repeat: int = 1
    resume: str | None = None  # a run's name, or "" for the arm's newest stopped run
    resume_if_possible: bool = False
    max_usd: float | None = None  # for all repeats together
    max_more_usd: float | None = None  # on top of what a resumed run has spent
    run_id: str | None = None
    on_progress: OnProgress | None = None


@dataclass(frozen=True)
class RunResult:
    run_id: str
    path: str
    complete: bool
    primary_metric: str | None
    scores: dict[str, float]  # empty unless complete: part of a run is no result
    counts: dict[str, int]
    cost_usd: float | None
    fingerprint: Doc | None
    stopped: str | None = None  # why it is not complete, and how to go on
    reasons: list[Change] = field(default_factory=list)
    exit_code: int = field(default=0, repr=False)
    paid_usd: float | None = field(default=None, repr=False)  # by this call alone

    @classmethod
    def of_complete(cls, path: str, metrics: Doc, paid_usd: float | None) -> "RunResult":
        return cls(
            run_id=metrics["run_id"],
            path=path,
            complete=True,
            primary_metric=metrics.get("primary_metric"),
            scores=metrics["scores"],
            counts=metrics["counts"],
            cost_usd=metrics["scores"].get("total_cost_usd"),
            fingerprint=metrics["fingerprint"],
            paid_usd=paid_usd,
        )


def run_arm(plan: ArmPlan, options: RunOptions) -> list[RunResult]:
    """One result for each repeat, up to the first that is not complete."""
    if options.resume is not None and options.repeat > 1:
        raise EvhError("--resume takes up one run: leave out --repeat")
    named = None if options.resume is None else run_to_resume(plan, options.resume)
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(_run_repeats(plan, options, named))


def repeat_advice(plan: ArmPlan) -> str | None:
    onboarding = plan.deployment.onboarding if plan.deployment else None
    if onboarding and onboarding.report.get("deterministic") and not plan.params.get("temperature"):
        return (
            f"{plan.deployment_key} was deterministic at onboarding, so at temperature 0 "
            "its repeats will be identical"
        )
    return None


async def _run_repeats(plan: ArmPlan, options: RunOptions, folder: Path | None) -> list[RunResult]:
    limits = (options.max_usd, plan.arm.max_usd, number_from_environment("EVAL_MAX_COST_USD"))
    limit = next((usd for usd in limits if usd is not None), None)
    results: list[RunResult] = []
    async with opened(plan) as session:
        if changes := session.moved():
            raise Refused(
                f"{plan.deployment_key} is no longer the build in its record: {listed(changes)}. "
                f"To adopt the new one: {session.adopting_command()}",
                changes,
            )
        if options.resume_if_possible:
            folder = resumable_run(session)
        stem = options.run_id or f"{plan.id}_{timestamp().replace('-', '').replace(':', '')}"
        for index in range(1, options.repeat + 1):
            if plan.data_was_edited():
                raise Refused("the dataset has just been edited: run the arm again")
            run_id = f"{stem}_r{index}" if options.repeat > 1 else stem
            with held(plan.project, folder or claim_folder(plan.project.runs, run_id)) as journal:
                run = _Run(session, journal, options, RunBudget(limit))
                if folder:
                    run.resume()
                else:
                    run.start(index if options.repeat > 1 else None)
                results.append(await run.to_the_end())
            if not results[-1].complete:
                break
            limit = None if limit is None else limit - (results[-1].cost_usd or 0)
    return results


class _Run:
    def __init__(
        self, session: Session, journal: Journal, options: RunOptions, budget: RunBudget
    ) -> None:
        self._session, self._journal, self._options = session, journal, options
        self._plan, self._data = session.plan, check_runnable(session.plan)
        self._concurrency = options.concurrency or self._plan.concurrency
        self._loop = CallLoop(
            session, journal, budget, min(self._concurrency, self._data["n_items"])
        )
        self._watch = BuildWatch(session, journal, session.seen)
        self._started: Doc = {}
        self._answered: set[str] = set()
        self._build = build_of(self._plan.project)

    def start(self, repeat_index: int | None) -> None:
        self._started = arm_fields(self._plan) | {
            "run_id": self._journal.folder.name,
            "started_at": timestamp(),
            "repeat_index": repeat_index,
            "parts": self._session.parts(),
            "hook": self._session.hook,
            "observed": self._session.seen.build,
        }
        self._journal.start(self._started)

    def resume(self) -> None:
        self._started, self._answered = take_up(self._session, self._journal, self._loop)
        self._watch.build = self._started["observed"] | self._watch.build

    @property
    def _seed(self) -> int:
        return int(self._started.get("repeat_index") or 1) - 1

    async def to_the_end(self) -> RunResult:
        loop, watch, began = self._loop, self._watch, time.monotonic()
        spent_before = loop.budget.spent_usd
        if (more_usd := self._options.max_more_usd) is not None:
            own_usd = math.inf if loop.budget.limit_usd is None else loop.budget.limit_usd
            loop.budget.limit_usd = min(own_usd, spent_before + more_usd)
        if isinstance(self._session.answerer, ModuleAnswerer) and "seed" not in self._plan.params:
            self._session.answerer.use_seed(self._seed)
        self._journal.confirm(self._journal.rows, self._session.seen.stamp)
        beside = [asyncio.create_task(task) for task in (self._watching(), self._reporting())]
        try:
            await loop.ask(items_of(self._plan), self._answered)
        finally:
            for task in beside:
                task.cancel()
        self._report()
        try:
            if not watch.can_tell:
                self._journal.confirm(self._journal.rows, None)
            elif not watch.swap:
                await watch.check_at_the_end()
        except Unfinished as error:
            loop.stop(error)
        paid_usd = loop.budget.spent_usd - spent_before if loop.budget.is_known else None
        if problem := self._why_incomplete():
            return self._incomplete(problem, paid_usd)
        return self._complete(time.monotonic() - began, paid_usd)

    async def _watching(self) -> None:
        while self._watch.can_tell and not self._watch.swap:
            await asyncio.sleep(CHECK_EVERY_S)
            with suppress(EvhError, OSError):  # the rows stay unconfirmed until a check succeeds
                await self._watch.check()
        if self._watch.swap:
            self._loop.stop(self._watch.swap)

    async def _reporting(self) -> None:
        while self._options.on_progress:
            await asyncio.sleep(_PROGRESS_EVERY_S)
            self._report()

    def _report(self) -> None:
        if self._options.on_progress:
            loop = self._loop
            spent = loop.budget.spent_usd if loop.budget.is_known else None
            done = loop.tally.rows + len(loop.failed)
            self._options.on_progress(Progress(self._plan.id, done, self._data["n_items"], spent))

    def _why_incomplete(self) -> EvhError | None:
        loop = self._loop
        if swap := self._watch.swap:
            count = counted(self._journal.set_aside_unconfirmed(), "answer")
            loop.tally.rows = self._journal.rows
            return Refused(f"{swap}; {count} since the last good check set aside", swap.changes)
        if self._plan.data_was_edited():
            return Refused("the dataset was edited during the run")
        if loop.stopped_by:
            return loop.stopped_by
        if loop.failed:
            item, why = next(iter(loop.failed.items()))
            return Unfinished(
                f"{counted(len(loop.failed), 'item')} failed, such as '{item}': {why}"
            )
        if loop.tally.unscored:
            row = next(row for row in read_rows(self._journal.folder) if SCORE_ERROR in row)
            count = counted(loop.tally.unscored, "answer")
            return Unfinished(
                f"the scorer raised on {count}, such as '{row['item_id']}': {row[SCORE_ERROR]}. "
                "They are kept, and `evh rescore` scores them once it is repaired"
            )
        if loop.tally.rows != self._data["n_items"]:
            return Refused("its rows do not match the dataset's items")
        return None

    def _incomplete(self, problem: EvhError, paid_usd: float | None) -> RunResult:
        loop, run_id = self._loop, self._journal.folder.name
        moved = problem.changes if isinstance(problem, Refused) else []
        command = evh_command("run", "--config", self._plan.id, "--resume", run_id)
        return RunResult(
            run_id=run_id,
            path=self._plan.project.relative(self._journal.folder),
            complete=False,
            primary_metric=self._session.scorer.primary_metric,
            scores={},
            counts=loop.tally.counts(self._data["n_items"], len(loop.failed)),
            cost_usd=loop.budget.spent_usd if loop.budget.is_known and loop.tally.rows else None,
            fingerprint=None,
            stopped=str(problem) if moved else f"{problem}. To go on: {command}",
            reasons=moved,
            exit_code=problem.exit_code,
            paid_usd=paid_usd,
        )

    def _complete(self, wall_s: float, paid_usd: float | None) -> RunResult:
        plan, session, tally = self._plan, self._session, self._loop.tally
        parts = session.parts(self._watch.build)
        fingerprint = sealed(
            parts
            | {
                "instrument": with_harness(plan.code, self._build),
                "data": self._data,
                "runner": runner_part(libraries=not parts["deployment"]["in_process"]),
                "arm": arm_part(plan.id, plan.params),
            }
        )
        observed = {"start": self._started["observed"], "end": self._watch.build}
        prompts = {
            key: prompt_text(path) for key, path in plan.files.items() if "examples" not in key
        }
        metrics = arm_fields(plan) | present(
            scoring_fields(tally, session.scorer, self._data, self._journal.spent_on_nothing())
            | {
                "run_id": self._journal.folder.name,
                "build": self._build,
                "fingerprint": fingerprint,
                "observed": observed | {"upstreams": sorted(tally.upstreams)},
                "prompts": prompts or None,
                "concurrency": self._concurrency,
                "seed": self._seed,
                "repeat_index": self._started.get("repeat_index"),
                "resume": {"items_kept": len(self._answered)} if self._answered else None,
                "warmup_ms": session.warmup_ms,
                "wall_s": wall_s,
            }
        )
        self._journal.finish(metrics)
        return RunResult.of_complete(plan.project.relative(self._journal.folder), metrics, paid_usd)
