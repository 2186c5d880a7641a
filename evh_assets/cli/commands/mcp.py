from pathlib import Path

import click

from evh_assets.cli.shell import data_dir_option
from evh_assets.domain.errors import EvhError
from evh_assets.store.project import Project


@click.command("mcp")
@data_dir_option
def command(data_dir: Path | None) -> None:
    """Serve models, status, runs, items and compare over MCP, on stdio and read-only."""
    from evh_assets.mcp import serve

    try:
        project = Project.find(data_dir)
    except EvhError as error:
        raise click.UsageError(str(error)) from error
    serve(project)
