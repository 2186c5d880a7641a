"""Comparing two runs: what moved, and whether it matters."""

import functools
import math
from dataclasses import dataclass, field
from pathlib import Path

from evh_assets.domain.comparison import Difference, differences
from evh_assets.domain.errors import EvhError, Refused
from evh_assets.domain.fingerprint import VERSION
from evh_assets.domain.run import RunSummary
from evh_assets.domain.statistics import Paired, paired
from evh_assets.domain.values import Doc, section_of
from evh_assets.store.files import read_json
from evh_assets.store.project import Project
from evh_assets.store.runs import METRICS, find_run, read_rows, read_summary, written_state

_RUNNER_FIELDS = ("label", "platform", "processor", "cpu_count", "python")


@dataclass(frozen=True)
class Side:
    run_id: str
    path: str
    deployment: str | None
    verified: bool
    score: float | None
    latency_ms: float | None
    cost_usd: float | None


@dataclass(frozen=True)
class Flip:
    item_id: str
    is_better: bool
    baseline: float
    candidate: float
    baseline_output: str | None
    candidate_output: str | None


@dataclass
class Comparison:
    baseline: Side
    candidate: Side
    metric: str | None
    moved: list[str]
    changes: list[Difference]
    not_comparable: list[Difference]
    speed_warning: str | None
    notes: list[str]
    paired: Paired | None = None
    outputs_differ: int | None = None  # of the shared items
    flips: list[Flip] = field(default_factory=list)

    def fails(self, gate: str) -> bool:
        """What cannot be compared item by item cannot pass for "no regression"."""
        if gate == "moved":
            return bool(self.moved)
        return self.paired is None or self.paired.verdict == "worse"


def compare_named(
    project: Project, baseline: str, candidate: str, metric: str | None = None
) -> Comparison:
    return compare_runs(project, find_run(project, baseline), find_run(project, candidate), metric)


def compare_runs(
    project: Project, baseline: Path, candidate: Path, metric: str | None = None
) -> Comparison:
    runs = [_complete(project, folder) for folder in (baseline, candidate)]
    was, now = (read_json(folder / METRICS) for folder in (baseline, candidate))
    shared = sorted(runs[0].scores.keys() & runs[1].scores.keys())
    if metric and metric not in shared:
        raise EvhError(
            f"the runs do not share the metric '{metric}' (they share: {', '.join(shared)})"
        )
    metric = metric or next(
        (r.primary_metric for r in runs[::-1] if r.primary_metric in shared), None
    )
    changes, unknown = differences(was, now)
    moved = list(dict.fromkeys(change.part for change in changes))
    sides = [_side(run, metric) for run in runs]
    found = Comparison(
        sides[0], sides[1], metric, moved, changes, unknown, _speed_warning(was, now, moved), []
    )
    if len(moved) > 1:
        found.notes.append("More than one part moved, so the difference cannot be put down to one.")
    if len({run.facts.get("data", {}).get("items_sha256") for run in runs}) > 1:
        found.notes.append("The runs are on different items, so their scores are not compared.")
    elif metric is None:
        found.notes.append(f"They share no primary metric: give --metric ({', '.join(shared)}).")
    else:
        directions = section_of(was, "metric_directions") | section_of(now, "metric_directions")
        lower = directions.get(metric) == "lower" or metric in ("latency_ms", "cost_usd")
        _pair(found, baseline, candidate, metric, lower_is_better=lower)
    return found


def _complete(project: Project, folder: Path) -> RunSummary:
    if not (folder / METRICS).is_file():
        raise Refused(
            f"{folder.name} is incomplete, so it is no result: `evh run --resume` goes on"
        )
    run = read_summary(project, str(folder))
    if run.version != VERSION:
        fix = "run `evh fingerprint-migrate`" if run.version == VERSION - 1 else "run its arm again"
        raise EvhError(f"{run.path} has no v{VERSION} fingerprint: {fix}")
    return run


def _side(run: RunSummary, metric: str | None) -> Side:
    score, latency_ms = run.scores.get(metric or ""), run.scores.get("latency_ms")
    return Side(run.run_id, run.path, run.deployment, run.verified, score, latency_ms, run.cost_usd)


def _speed_warning(was: Doc, now: Doc, moved: list[str]) -> str | None:
    runners = [section_of(run["fingerprint"], "runner") for run in (was, now)]
    at_once = [run.get("concurrency", 1) for run in (was, now)]
    causes = {
        "the deployments differ, so this compares deployments": "deployment" in moved,
        "it was timed from another runner": any(
            runners[0].get(key) != runners[1].get(key) for key in _RUNNER_FIELDS
        ),
        f"the concurrency differs ({at_once[0]} vs {at_once[1]}), and queueing adds latency": (
            at_once[0] != at_once[1]
        ),
    }
    return "; ".join(cause for cause, holds in causes.items() if holds) or None


def _pair(
    found: Comparison, baseline: Path, candidate: Path, metric: str, *, lower_is_better: bool
) -> None:
    before = _values(baseline, metric)
    shared = sorted(
        (name, before[name], now)
        for name, now in _values(candidate, metric).items()
        if name in before
    )
    if not shared:
        found.notes.append("This checkout lacks their rows, so there is no paired test.")
        return
    pairs = [(was[0], now[0]) for _, was, now in shared]
    found.paired = paired(metric, pairs, lower_is_better=lower_is_better)
    if all(was[1] is not None and now[1] is not None for _, was, now in shared):
        found.outputs_differ = sum(was[1] != now[1] for _, was, now in shared)
    found.flips = [
        Flip(name, (now[0] > was[0]) != lower_is_better, was[0], now[0], was[1], now[1])
        for name, was, now in shared
        if was[0] != now[0]
    ]


def _values(folder: Path, metric: str) -> dict[str, tuple[float, str | None]]:
    return _read_values(folder, metric, written_state(folder))


@functools.lru_cache(maxsize=4)  # a catalog compares each run with the one before, and the next
def _read_values(folder: Path, metric: str, state: object) -> dict[str, tuple[float, str | None]]:
    return {
        str(row["item_id"]): (row[metric], row.get("output"))
        for row in read_rows(folder)
        if isinstance(row.get(metric), int | float) and math.isfinite(row[metric])
    }
