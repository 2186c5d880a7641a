"""Scoring stored outputs again, with today's scorer and references. No model is called."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from evh_assets.actions.plan import ArmPlan, plan_arm
from evh_assets.actions.run import RunResult
from evh_assets.actions.run_record import scoring_fields
from evh_assets.actions.session import check_runnable, items_of, scorer_of
from evh_assets.actions.snapshot import Snapshot
from evh_assets.adapters.instrument import with_harness
from evh_assets.adapters.module_scorer import scored
from evh_assets.adapters.scorers import Scorer
from evh_assets.domain.errors import EvhError, Refused, Unfinished
from evh_assets.domain.facts import measured_by
from evh_assets.domain.fingerprint import VERSION, arm_part, sealed
from evh_assets.domain.tally import SCORE_ERROR, Tally, without_scores
from evh_assets.domain.values import Doc, present, sha256_of, timestamp
from evh_assets.store.files import read_json
from evh_assets.store.git import build_of
from evh_assets.store.journal import Journal, claim_folder, held
from evh_assets.store.project import Project
from evh_assets.store.runs import METRICS, STARTED, find_run, read_rows, read_summary


def rescore_named(project: Project, name: str) -> RunResult:
    folder = find_run(project, name)
    return rescore(plan_arm(project, str(_source(project, folder)["config_id"])), folder)


def rescore_matching(project: Project, dataset_id: str, match: str) -> list[RunResult]:
    """Each arm's newest run on the dataset, where its id holds `match` and its outputs are kept."""
    snapshot = Snapshot(project)
    runs = (snapshot.newest_run(config_id) for config_id in snapshot.arms)
    chosen = [
        run
        for run in runs
        if run
        and run.dataset_id == dataset_id
        and match in run.run_id
        and has_outputs(project.root / run.path)
    ]
    if not chosen:
        raise EvhError(f"no arm has a run with stored outputs on '{dataset_id}' that matches")
    return [rescore(snapshot.arms[run.config_id], project.root / run.path) for run in chosen]


def has_outputs(folder: Path) -> bool:
    return "output" in next(read_rows(folder), {})


def rescore(plan: ArmPlan, folder: Path) -> RunResult:
    project, source, data = plan.project, _source(plan.project, folder), check_runnable(plan)
    was = source["fingerprint"]
    if (was.get("data") or {}).get("items_sha256") != data["items_sha256"]:
        raise Refused(f"{folder.name} answered other items than '{plan.arm.dataset_id}' has now")
    scorer, build, tally = scorer_of(plan), build_of(project), Tally()
    instrument, made_with = _instrument(
        plan, {"adapter": {}} | present(was.get("instrument") or {}), build
    )
    parent = project.data / "runs-rescored" / sha256_of(plan.code)[:12] / folder.parent.name
    journal = Journal(claim_folder(parent, source["run_id"]))
    try:
        journal.rewrite(_rescored(plan, folder, scorer, tally))
    except BaseException:
        shutil.rmtree(journal.folder)
        raise
    why = {"hash_invalid_because": "its outputs were scored again; see `derived`"}
    fingerprint = sealed(was | {"instrument": instrument, "data": data} | why, derived=True)
    derived = {"kind": "rescore", "from": folder.name, "at": timestamp(), "with": made_with}
    metrics = {
        key: value for key, value in source.items() if key not in ("primary_metric", "spread")
    }
    metrics |= scoring_fields(tally, scorer, data) | {
        "build": build,
        "fingerprint": fingerprint,
        "derived": derived | {"source": project.relative(folder)},
        "source_created_at": source.get("source_created_at") or source["created_at"],
    }
    journal.finish(metrics)
    return RunResult.of_complete(project.relative(journal.folder), metrics, paid_usd=0)


def _source(project: Project, folder: Path) -> Doc:
    """A run's metrics or, for one that stopped only because its scorer raised, their like."""
    if (folder / METRICS).is_file():
        read_summary(project, str(folder))  # which checks its shape
        metrics = read_json(folder / METRICS)
        if (metrics.get("fingerprint") or {}).get("version") != VERSION:
            raise EvhError(f"{folder.name} has an old fingerprint: run `evh fingerprint-migrate`")
        return metrics
    with held(project, folder) as journal:
        started = read_json(folder / STARTED)
        parts = started.pop("parts", None)
        if not parts or journal.last_check()["rows"] != parts["data"]["n_items"]:
            raise EvhError(f"{folder.name} has not answered every item: `evh run --resume` goes on")
    started.pop("hook")
    return present(started) | {
        "created_at": started["started_at"],
        "observed": dict.fromkeys(("start", "end"), started["observed"]),
        "fingerprint": parts | {"arm": arm_part(started["config_id"], started["params"])},
    }


def _instrument(plan: ArmPlan, was: Doc, build: Doc) -> tuple[Doc, Doc]:
    """The adapter that answered stays on record, unless its one file is the scorer too."""
    identity, made_with = plan.code, present({"scorer": plan.code.get("scorer")})
    if plan.instrument.scorer or not isinstance(plan.instrument.adapter, Path):
        identity = identity | {"adapter": was["adapter"]}
    elif any(
        was["adapter"].get(key) != identity["adapter"].get(key) for key in ("sha256", "imports")
    ):
        made_with |= {
            "adapter_at_measurement": was["adapter"],
            "chosen": "a person chose to rescore after the adapter changed; no call was made again",
        }
    instrument = with_harness(identity, build)
    instrument["harness"]["measured_by"] = measured_by(was)
    return instrument, made_with


def _rescored(plan: ArmPlan, folder: Path, scorer: Scorer, tally: Tally) -> Iterator[Doc]:
    rows = {row["item_id"]: row for row in read_rows(folder)}
    for item in items_of(plan):
        if "output" not in rows.get(item.id, {}):
            raise EvhError(f"{folder.name} keeps no output for '{item.id}': run the arm instead")
        row = scored(without_scores(rows[item.id]), item, scorer)
        if SCORE_ERROR in row:
            raise Unfinished(f"the scorer raised on '{item.id}': {row[SCORE_ERROR]}")
        tally.add(row)
        yield row
