from pathlib import Path

import click

from evh_assets.cli.shell import Report, evh_command
from evh_assets.store.project import Project


@evh_command("schemas")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Default: schemas/.")
def command(project: Project, out: Path | None) -> Report:
    """Write JSON Schemas of records, arms and settings, for editors."""
    from evh_assets.actions.schemas import write_schemas

    paths = write_schemas(out or project.root / "schemas")
    return Report({"files": paths}, lambda: "\n".join(f"wrote {path}" for path in paths))
