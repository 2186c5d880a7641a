import click

from evh_assets.cli.options import port_option
from evh_assets.cli.shell import Report, evh_command
from evh_assets.store.project import Project


@evh_command("cluster")
@click.option("--workers", type=click.IntRange(1), default=2, show_default=True)
@port_option(3000)
def command(project: Project, workers: int, port: int) -> Report:
    """Start Postgres, Redis, workers and the UI on this machine, until Ctrl-C."""
    from evh_assets.scale.cluster import run_cluster

    run_cluster(project, workers, port, lambda line: print(line, flush=True))
    return Report({}, lambda: "")
