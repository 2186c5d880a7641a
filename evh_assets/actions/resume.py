"""Taking up a stopped run: which one, whether that is sound, and what it has already."""

from pathlib import Path

from evh_assets.actions.call_loop import CallLoop
from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.session import Session, items_of
from evh_assets.adapters.module_scorer import scored
from evh_assets.domain.changes import Change, listed
from evh_assets.domain.errors import EvhError, Refused
from evh_assets.domain.facts import facts_of
from evh_assets.domain.staleness import live_changes, why_stale
from evh_assets.domain.tally import SCORE_ERROR, without_scores
from evh_assets.domain.values import Doc, flattened
from evh_assets.store.files import read_json
from evh_assets.store.journal import Journal, is_held
from evh_assets.store.runs import METRICS, STARTED, find_run, read_rows, stopped_runs


def run_to_resume(plan: ArmPlan, name: str) -> Path:
    """The run of that name or, given none, the arm's newest stopped one."""
    if not name or name == plan.id:
        stopped = stopped_runs(plan.project, plan.id)
        if not stopped:
            raise EvhError(f"arm '{plan.id}' has no stopped run: leave out --resume to start one")
        return stopped[-1][0]
    folder = find_run(plan.project, name)
    if (folder / METRICS).exists():
        raise EvhError(f"{name} is complete: there is nothing to resume")
    if (owner := read_json(folder / STARTED).get("config_id")) != plan.id:
        raise EvhError(f"{name} is a run of '{owner}', not of '{plan.id}': correct --config")
    return folder


def resumable_run(session: Session) -> Path | None:
    """The newest stopped run in which nothing has moved, and which nobody is writing."""
    project = session.plan.project
    for folder, started in reversed(stopped_runs(project, session.plan.id)):
        if (
            "parts" in started
            and not moved_since(started, session)
            and not is_held(project, folder)
        ):
            return folder
    return None


def moved_since(started: Doc, session: Session) -> list[Change]:
    """A built-in or separate scorer may move: the answers so far are scored again."""
    changes = why_stale(facts_of(started["parts"], started["params"]), session.facts())
    changes += live_changes(started["observed"], session.seen.build)
    was, now = flattened(started["hook"]), flattened(session.hook)
    changes += [
        Change("deployment", f"declared.{key}", was.get(key), now.get(key))
        for key in sorted(was.keys() | now.keys())
        if was.get(key) != now.get(key)
    ]
    return list({c.field: c for c in changes if not c.field.startswith("scorer.")}.values())


def take_up(session: Session, journal: Journal, loop: CallLoop) -> tuple[Doc, set[str]]:
    """Count the stored rows into `loop`, and give `run.json` and the items that are answered."""
    name = session.plan.project.relative(journal.folder)
    if (journal.folder / METRICS).exists():
        raise Refused(f"another process has just finished {name}")
    started = read_json(journal.folder / STARTED)
    if not {"parts", "params", "observed", "hook"} <= started.keys():
        raise Refused(f"{name} does not say what it was started on, so it cannot be resumed")
    if changes := moved_since(started, session):
        problem = f"{name} cannot be resumed, since its answers would be of two kinds"
        raise Refused(f"{problem}: {listed(changes)}. Leave out --resume to start anew", changes)
    if journal.last_check().get("stamp") != session.seen.stamp:
        journal.set_aside_unconfirmed()  # another build may have held the name for a while
    rows = {row["item_id"]: row for row in read_rows(journal.folder)}
    for item in items_of(session.plan):
        if (row := rows.get(item.id)) is not None:
            if SCORE_ERROR in row or session.plan.instrument.scorer:
                row = rows[item.id] = scored(without_scores(row), item, session.scorer)
            loop.tally.add(row)
            loop.budget.charge(row.get("cost_usd"), len(item.input))
    loop.budget.spent_usd += journal.spent_on_nothing()
    journal.rewrite(rows.values())
    return started, set(rows)
