from dataclasses import replace
from typing import TYPE_CHECKING

import click

from evh_assets.cli.options import selection_options
from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import one_line
from evh_assets.domain.wording import counted
from evh_assets.store.project import Project

if TYPE_CHECKING:
    from evh_assets.actions.selection import Selection


@evh_command("arm-link")
@click.option("--config", metavar="ARM", help="Only this arm, by its path or id.")
@click.option("--dry-run", is_flag=True, help="Show the links, and write nothing.")
@selection_options
def command(project: Project, config: str | None, dry_run: bool, selection: "Selection") -> Report:
    """Point arms that name no deployment at one, derived from their params."""
    from evh_assets.actions.arm_link import link_arms
    from evh_assets.store.arms import arm_id, find_arm

    if config:
        selection = replace(selection, arm=arm_id(project, find_arm(project, config)))
    done = link_arms(project, selection, dry_run=dry_run)
    lines = [
        *(
            f"{link.config_id} → {link.model_id}@{link.deployment}"
            + (" (new record)" if link.new_record else " (new deployment)" * link.new_deployment)
            for link in done.links
        ),
        *(f"left {arm}: {why}" for arm, why in done.left.items()),
        *(f"ERROR: {problem}" for problem in done.problems),
        f"{'Would link' if dry_run else 'Linked'} {counted(len(done.links), 'arm')}.",
    ]
    return Report(done, lambda: "\n".join(map(one_line, lines)), 2 if done.problems else 0)
