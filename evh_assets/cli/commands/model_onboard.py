from typing import TYPE_CHECKING

import click

from evh_assets.cli.checks import check_report
from evh_assets.cli.options import selection_options, yes_option
from evh_assets.cli.outcomes import checks_exit_code, outcome_text, tally_text
from evh_assets.cli.shell import Report, evh_command
from evh_assets.domain.errors import EvhError
from evh_assets.store.project import Project

if TYPE_CHECKING:
    from evh_assets.actions.selection import Selection


@evh_command("model-onboard")
@click.argument("model_id", metavar="[ID]", required=False)
@click.option("--deployment", metavar="D", help="Default: the only one.")
@click.option(
    "--config", metavar="ARM", help="Onboard through this arm: an ML model or a baseline."
)
@click.option(
    "--all", "every", is_flag=True, help="Every deployment; hosted ones within the budget."
)
@yes_option
@selection_options
def command(
    project: Project,
    model_id: str | None,
    deployment: str | None,
    config: str | None,
    every: bool,
    yes: bool,
    selection: "Selection",
) -> Report:
    """Probe a deployment, and adopt the build that it serves."""
    from dataclasses import replace

    from evh_assets.actions.onboard import onboard
    from evh_assets.actions.onboard_all import onboard_all
    from evh_assets.store.arms import find_arm, read_arm

    if every:
        chosen = replace(
            selection, model=model_id or selection.model, machine=deployment or selection.machine
        )
        outcomes = onboard_all(project, chosen, confirmed=yes)
        code = checks_exit_code(outcomes)
        flags = [flag for one in outcomes if one.check for flag in one.check.flags]
        value = {"verdict": "CHECK" if code else "PASS", "flags": flags, "outcomes": outcomes}
        lines = [*map(outcome_text, outcomes), tally_text(outcomes)]
        return Report(value, lambda: "\n".join(lines), code)
    if config and not model_id:
        model_id = read_arm(project, find_arm(project, config)).model_record
    if not model_id:
        raise EvhError("give a model's ID, or --all: `evh models` lists them")
    model_id, _, named = model_id.partition("@")
    return check_report("ONBOARD", onboard(project, model_id, deployment or named or None, config))
