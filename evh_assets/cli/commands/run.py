from typing import Any

import click

from evh_assets.cli.options import concurrency_option, config_option, max_usd_option
from evh_assets.cli.runs import run_report
from evh_assets.cli.shell import Report, evh_command
from evh_assets.domain.wording import counted, duration, usd
from evh_assets.store.project import Project


@evh_command("run")
@config_option
@concurrency_option
@click.option("--repeat", type=click.IntRange(1), default=1, help="Make this many runs.")
@click.option(
    "--resume",
    is_flag=False,
    flag_value="",
    default=None,
    metavar="[RUN]",
    help="Ask only for what a stopped run lacks. Default: the arm's newest.",
)
@max_usd_option
@click.option("--run-id", help="A name for the run. Default: the arm's id and the time.")
@click.option("--dry-run", is_flag=True, help="Show what would run, and call nothing.")
def command(project: Project, config: str, dry_run: bool, **options: Any) -> Report:
    """Run an arm on its dataset, and fingerprint the result."""
    from evh_assets.actions.plan import plan_arm
    from evh_assets.actions.run import RunOptions

    plan = plan_arm(project, config)
    if not dry_run:
        return run_report(plan, RunOptions(**options))

    from evh_assets.actions.dry_run import preview_run

    preview = preview_run(plan, RunOptions(**options))
    lines = [
        f"{preview.config_id} would ask {preview.deployment} for {counted(preview.calls, 'item')}"
        f", {preview.concurrency} at a time",
        f"  time {duration(preview.seconds)}, cost {usd(preview.usd)}",
        *(f"  {key}: {value!r}" for key, value in preview.settings.items()),
        *(f"Note: {note}." for note in preview.notes),
    ]
    return Report(preview, lambda: "\n".join(lines))
