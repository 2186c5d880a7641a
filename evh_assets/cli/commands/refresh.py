import sys
from typing import TYPE_CHECKING

import click

from evh_assets.cli.options import selection_options
from evh_assets.cli.outcomes import outcome_text, tally_text
from evh_assets.cli.progress import progress_bar
from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import one_line, table
from evh_assets.domain.changes import listed
from evh_assets.domain.secrets import redacted
from evh_assets.domain.wording import duration, usd
from evh_assets.store.project import Project

if TYPE_CHECKING:
    from evh_assets.actions.refresh import PlannedStep, RefreshPlan
    from evh_assets.actions.selection import Selection


@evh_command("refresh")
@click.option("--dry-run", is_flag=True, help="Show the plan, and do nothing.")
@click.option("--yes", is_flag=True, help="Confirm the plan, with what it costs on hosted models.")
@click.option(
    "--rescore-only",
    is_flag=True,
    help="Call no model. You vouch that a change to your adapter touched only its scorer.",
)
@selection_options
def command(
    project: Project, dry_run: bool, yes: bool, rescore_only: bool, selection: "Selection"
) -> Report:
    """Do exactly what is stale or missing.

    Unless the plan is confirmed, hosted models are called only within the project's budget.
    """
    from evh_assets.actions.refresh import plan_refresh, refresh
    from evh_assets.actions.steps import Launch, Step

    plan = plan_refresh(project, selection, rescore_only=rescore_only)
    broken = 2 if plan.problems else 0
    if dry_run or not plan.steps:
        return Report(vars(plan) | {"outcomes": []}, lambda: _plan_text(plan), broken)
    print(redacted(_plan_text(plan)))
    if not yes and sys.stdin.isatty() and any(s.estimate.may_cost or s.adopts for s in plan.steps):
        yes = click.confirm("Go ahead?", err=True)
        if not yes:
            return Report(vars(plan) | {"outcomes": []}, lambda: "Nothing was done.", 3)
    shown = {Step(step.kind, step.id) for step in plan.steps}
    with progress_bar() as on_progress:

        def launch_of(step: Step) -> Launch | None:
            if rescore_only and step not in shown:
                return None
            return Launch(yes and step in shown, rescore_only=rescore_only, on_progress=on_progress)

        outcomes = refresh(
            project,
            selection,
            launch_of,
            lambda outcome: print(redacted(outcome_text(outcome))),
        )
    exit_code = max([broken, *(outcome.exit_code for outcome in outcomes)])
    return Report(vars(plan) | {"outcomes": outcomes}, lambda: tally_text(outcomes), exit_code)


def _plan_text(plan: "RefreshPlan") -> str:
    rows = [
        (step.kind, step.id, duration(step.estimate.seconds), _cost([step]), _why(step))
        for step in plan.steps
    ]
    known = [step.estimate.seconds for step in plan.steps if step.estimate.seconds is not None]
    time = duration(sum(known) if known else None)
    time = f"at least {time}" if 0 < len(known) < len(plan.steps) else time
    lines = [
        *(f"Adopts on {step.id}: {listed(step.adopts)}" for step in plan.steps if step.adopts),
        *(f"Unreachable: {key}: {why}" for key, why in plan.unreachable.items()),
        *(f"ERROR: {problem}" for problem in plan.problems),
        *plan.notices,
        f"In all: time {time}, cost {_cost(plan.steps)}"
        if rows
        else "Nothing is stale or missing.",
    ]
    shown = [table(("STEP", "ID", "TIME", "COST", "WHY"), rows)] if rows else []
    return "\n".join([*shown, *map(one_line, lines)])


def _why(step: "PlannedStep") -> str:
    if step.estimate.rescores:
        return f"{listed(step.reasons)} (scored again, with no model call)"
    return listed(step.reasons) or (
        "missing" if step.state == "missing" else "nothing ran last time"
    )


def _cost(steps: "list[PlannedStep]") -> str:
    paid = [step.estimate.usd for step in steps if step.estimate.may_cost]
    known = [cost for cost in paid if cost is not None]
    if not paid:
        return "not billed"
    return (
        f"{'at least ' if len(known) < len(paid) else ''}{usd(sum(known))}" if known else "unknown"
    )
