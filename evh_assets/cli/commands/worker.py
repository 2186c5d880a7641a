import platform

import click

from evh_assets.cli.shell import Report, evh_command
from evh_assets.store.project import Project


@evh_command("worker")
@click.option("--queue", multiple=True, help="Also serve the deployments that name this queue.")
@click.option("--name", help="How runs record this runner. Default: the machine's name.")
@click.option(
    "--steps", type=click.IntRange(1), default=1, help="How many arms to work on at once."
)
def command(project: Project, queue: tuple[str, ...], name: str | None, steps: int) -> Report:
    """Take Dagster's steps from the Redis at EVH_BROKER_URL, until Ctrl-C."""
    from evh_assets.scale.worker import work

    work(project, name or platform.node(), queue, steps)
    return Report({}, lambda: "")
