import click

from evh_assets.cli.checks import check_report
from evh_assets.cli.options import yes_option
from evh_assets.cli.outcomes import checks_exit_code, outcome_text
from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import one_line
from evh_assets.domain.errors import EvhError
from evh_assets.store.project import Project


@evh_command("arm-smoke")
@click.option("--config", metavar="ARM", help="An arm's path or id.")
@click.option("--items", type=click.IntRange(1), default=3, help="How many first items to try.")
@click.option("--no-record", is_flag=True, help="Do not write the result into the record.")
@click.option(
    "--hosted",
    is_flag=True,
    help="Check every hosted deployment's behaviour and re-smoke its arms, within the budget.",
)
@yes_option
def command(
    project: Project, config: str | None, items: int, no_record: bool, hosted: bool, yes: bool
) -> Report:
    """Try an arm on a few items, and project its full run."""
    from evh_assets.actions.plan import plan_arm
    from evh_assets.actions.smoke import smoke_arm

    if hosted and not (config or no_record):
        return _resmoked(project, yes)
    if hosted or not config:
        raise EvhError("give --config ARM, or --hosted alone")
    return check_report("SMOKE", smoke_arm(plan_arm(project, config), items, record=not no_record))


def _resmoked(project: Project, confirmed: bool) -> Report:
    from evh_assets.actions.resmoke import resmoke_hosted

    found = resmoke_hosted(project, confirmed=confirmed)
    verdicts = {check.verdict for check in found.behaviour}
    unfinished = 3 if verdicts & {"skipped", "cannot tell"} else 0
    code = 1 if "changed" in verdicts else max(checks_exit_code(found.smokes), unfinished)
    checks = (
        f"behaviour {check.verdict}: {check.id}" + (f": {check.detail}" if check.detail else "")
        for check in found.behaviour
    )
    lines = [*map(one_line, checks), *map(outcome_text, found.smokes), *found.notices]
    flags = [flag for one in found.smokes if one.check for flag in one.check.flags]
    value = vars(found) | {"verdict": "CHECK" if code else "PASS", "flags": flags}
    return Report(value, lambda: "\n".join(lines) or "There is no hosted deployment.", code)
