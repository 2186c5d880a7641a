import click

from evh_assets.cli.checks import check_report
from evh_assets.cli.options import config_option
from evh_assets.cli.shell import Report, evh_command
from evh_assets.store.project import Project


@evh_command("arm-smoke")
@config_option
@click.option("--items", type=click.IntRange(1), default=3, help="How many first items to try.")
@click.option("--no-record", is_flag=True, help="Do not write the result into the record.")
def command(project: Project, config: str, items: int, no_record: bool) -> Report:
    """Try an arm on a few items, and project its full run."""
    from evh_assets.actions.plan import plan_arm
    from evh_assets.actions.smoke import smoke_arm

    return check_report("SMOKE", smoke_arm(plan_arm(project, config), items, record=not no_record))
