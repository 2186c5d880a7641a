"""Each arm's newest complete run, by dataset."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from evh_assets.actions.selection import EVERYTHING, Selection
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.status import AssetStatus, run_status
from evh_assets.domain.changes import Change, brief
from evh_assets.domain.errors import BadFile, EvhError
from evh_assets.domain.run import RunSummary
from evh_assets.domain.statistics import Interval, Paired, mean_interval
from evh_assets.domain.values import Doc, present
from evh_assets.domain.wording import interval, milliseconds, score, usd


@dataclass(frozen=True)
class Result:
    dataset_id: str
    config_id: str
    path: str
    at: str
    metric: str | None
    lower_is_better: bool
    score: float | None
    interval: Interval | None  # 95%
    n_items: int
    errors: int | None
    cut_off: int | None
    no_answer: int | None
    cost_usd: float | None
    latency_ms: float | None
    model_id: str | None  # of its record, or of the record that has its model as an alias
    deployment: str | None
    prompt: str | None
    state: str
    verified: bool
    reasons: list[Change]
    repeats: int = 1  # runs with this very fingerprint
    repeat_sd: float | None = None
    against: str | None = None  # with `by`: the arm that it is paired with
    paired: Paired | None = None
    also_moved: list[str] | None = None  # with `by`: what else differs from that arm

    @property
    def standing(self) -> str:
        return self.state + ("" if self.verified else ", unverified")

    @property
    def rank(self) -> tuple[str, str, bool, float, str]:
        signed = (self.score or 0) * (1 if self.lower_is_better else -1)
        return self.dataset_id, self.metric or "", self.score is None, signed, self.config_id


def results(
    snapshot: Snapshot,
    selection: Selection = EVERYTHING,
    dataset: str | None = None,
    statuses: Mapping[str, AssetStatus] | None = None,
) -> list[Result]:
    """The best first within each dataset. An incomplete run is never among them.

    `statuses` holds those of the arms' runs that are known already.
    """
    selection.must_match(snapshot)
    ids = [plan.id for plan in selection.arms(snapshot)] + selection.config_ids_without_arms(
        snapshot
    )
    runs = [
        run
        for name in ids
        if (run := snapshot.newest_run(name)) and dataset in (None, run.dataset_id)
    ]
    if dataset and not runs:
        raise EvhError(f"there is no result on the dataset '{dataset}'")
    found = []
    for run in runs:
        try:
            found.append(
                _with_repeats(
                    result_of(snapshot, run, (statuses or {}).get(run.config_id)),
                    run,
                    snapshot.history_of(run.config_id),
                )
            )
        except BadFile as problem:
            snapshot.note_broken_arm(snapshot.arms[run.config_id].path, problem)
    return sorted(found, key=lambda result: result.rank)


def result_of(snapshot: Snapshot, run: RunSummary, status: AssetStatus | None = None) -> Result:
    """Of any complete run, the newest or not."""
    status = status or run_status(snapshot, snapshot.arms.get(run.config_id), run)
    counts, settings = run.counts or {}, run.facts.get("settings", {})
    record = snapshot.aliased(run.addressing.get("model"))
    return Result(
        dataset_id=run.dataset_id,
        config_id=run.config_id,
        path=run.path,
        at=run.created_at,
        metric=run.primary_metric,
        lower_is_better=run.lower_is_better,
        score=run.score,
        interval=mean_interval(run.score, run.spread),
        n_items=run.n_items,
        errors=counts.get("errors"),
        cut_off=counts.get("cut_off"),
        no_answer=counts.get("no_answer"),
        cost_usd=run.cost_usd,
        latency_ms=run.scores.get("latency_ms"),
        model_id=run.model_record or (record.model_id if record else None),
        deployment=run.deployment,
        prompt=settings.get("prompt_file") or settings.get("prompt"),
        state=status.state,
        verified=status.verified,
        reasons=status.reasons,
    )


def _with_repeats(result: Result, newest: RunSummary, history: Iterable[RunSummary]) -> Result:
    same = (run for run in history if run.hashes["hash"] and run.hashes == newest.hashes)
    scores = [run.score for run in same if run.score is not None]
    return (
        replace(result, repeats=len(scores), repeat_sd=statistics.stdev(scores))
        if scores[1:]
        else result
    )


def paired_by(snapshot: Snapshot, found: Iterable[Result], by: str) -> list[Result]:
    """By `prompt`: each deployment's arms against its first. By `deployment`, the reverse."""
    from evh_assets.actions.compare import compare_runs

    project, groups = snapshot.project, defaultdict(list)
    for result in sorted(found, key=lambda result: result.config_id):
        groups[
            result.dataset_id, str(result.deployment if by == "prompt" else result.prompt)
        ].append(result)
    rows = []
    for _, (first, *others) in sorted(groups.items()):
        rows.append(first)
        for other in others:
            try:
                compared = compare_runs(
                    project, project.root / first.path, project.root / other.path
                )
            except EvhError:  # such as a run that is not yet migrated
                rows.append(other)
                continue
            besides = [
                c.field for c in compared.changes if c.part != by and not c.field.startswith(by)
            ]
            rows.append(
                replace(other, against=first.config_id, paired=compared.paired, also_moved=besides)
            )
    return rows


def flat(result: Result) -> Doc:
    """One row of a table, for CSV and for pandas."""
    nested = ("interval", "reasons", "paired", "also_moved")
    row = {key: value for key, value in vars(result).items() if key not in nested}
    row["low"], row["high"] = result.interval or (None, None)
    row["reasons"] = "; ".join(map(str, result.reasons))
    test = result.paired
    return row | {"difference": test and test.difference, "p_value": test and test.p_value}


def readable(found: Sequence[Result]) -> tuple[list[str], list[list[str]]]:
    """A header and rows for a person. A column that no row needs is left out."""
    rows = [
        present(
            {
                "arm": r.config_id,
                "prompt": brief(r.prompt) if any(other.against for other in found) else None,
                "metric": r.metric or "none",
                "score": score(r.score),
                "95% interval": interval(r.interval),
                "repeats": f"{r.repeats}, sd {r.repeat_sd:.4f}" if r.repeats > 1 else None,
                "paired difference": _paired_words(r),
                "errors": _count(r.errors),
                "cut off": _count(r.cut_off),
                "empty": _count(r.no_answer),
                "cost": usd(r.cost_usd),
                "latency": milliseconds(r.latency_ms),
                "deployment": r.deployment or "none",
                "state": r.standing,
            }
        )
        for r in found
    ]
    header = [name for name in _COLUMNS if any(name in row for row in rows)]
    return header, [[row.get(name, "") for name in header] for row in rows]


_COLUMNS = (
    *("arm", "prompt", "metric", "score", "95% interval", "repeats", "paired difference"),
    *("errors", "cut off", "empty", "cost", "latency", "deployment", "state"),
)


def _count(number: int | None) -> str:
    return "unknown" if number is None else str(number)


def _paired_words(result: Result) -> str | None:
    if not (test := result.paired):
        return "not comparable" if result.against else None
    besides = f"; {', '.join(result.also_moved)} moved too" if result.also_moved else ""
    bounds = interval(test.interval, signed=True)
    return f"{test.difference:+.4f} ({bounds}, p = {test.p_value:.3g}) vs {result.against}{besides}"
