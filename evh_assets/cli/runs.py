"""A run, as a person reads it."""

from typing import TYPE_CHECKING

from evh_assets.cli.progress import progress_bar
from evh_assets.cli.shell import Report
from evh_assets.cli.text import one_line
from evh_assets.domain.changes import brief
from evh_assets.domain.documents import document
from evh_assets.domain.secrets import redacted
from evh_assets.domain.wording import usd

if TYPE_CHECKING:
    from evh_assets.actions.plan import ArmPlan
    from evh_assets.actions.run import RunOptions, RunResult


def run_report(plan: "ArmPlan", options: "RunOptions") -> Report:
    """Run the arm. With repeats, the JSON is the last run's, with all of them under `repeats`."""
    from dataclasses import replace

    from evh_assets.actions.run import repeat_advice, run_arm

    if options.repeat > 1 and (advice := repeat_advice(plan)):
        print(f"Note: {advice}.")
    with progress_bar() as on_progress:
        runs = run_arm(plan, replace(options, on_progress=on_progress))
    if runs[-1].stopped:
        print(f"ERROR: {one_line(redacted(runs[-1].stopped))}")
    value = document(runs[-1]) | ({"repeats": runs} if options.repeat > 1 else {})
    return Report(value, lambda: "\n".join(map(run_text, runs)), runs[-1].exit_code)


def headline(run: "RunResult") -> str:
    from evh_assets.domain.tally import CALL_METRICS

    metrics = [key for key in run.scores if key.removeprefix("total_") not in CALL_METRICS]
    shown = [run.primary_metric] if run.primary_metric in run.scores else metrics
    return ", ".join(f"{key} {run.scores[key]:.4f}" for key in shown if key) or "no score"


def run_text(run: "RunResult") -> str:
    counts = run.counts
    lines = [
        f"{run.run_id}: {headline(run) if run.complete else 'INCOMPLETE'}",
        f"  {counts['scored']:,} of {counts['items']:,} items scored, {counts['errors']:,} errors, "
        f"{counts['cut_off']:,} cut off, {counts['no_answer']:,} empty; cost {usd(run.cost_usd)}",
    ]
    if unreadable := run.scores.get("unreadable"):
        lines.append(f"  the scorer could not read {unreadable:.1%} of the answers")
    if run.fingerprint:
        deployment = run.fingerprint["deployment"]
        pins = (
            (deployment.get("weights") or {}).get(key)
            for key in ("digest", "revision", "file_hash")
        )
        pin = next(filter(None, pins), None)
        build = f"build {brief(pin)}" if pin else "unverified: no build recorded"
        sealed = brief(run.fingerprint["hash"] or "derived")
        lines.append(f"  fingerprint {sealed} on {deployment.get('id')} ({build})")
    return "\n".join(map(one_line, [*lines, f"  {run.path}"]))
