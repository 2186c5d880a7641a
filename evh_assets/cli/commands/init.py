import shlex
from pathlib import Path

import click

from evh_assets.cli.shell import Report, common_options, present
from evh_assets.store.project import Project


@click.command("init")
@common_options
@click.argument(
    "folder", metavar="DIR", default=".", type=click.Path(file_okay=False, path_type=Path)
)
@click.option("--example", is_flag=True, help="Add the ticket-triage example. It needs no server.")
def command(folder: Path, example: bool, data_dir: Path | None, as_json: bool) -> None:
    """Start a project in DIR. Files that are there already are kept."""

    def act() -> Report:
        from evh_assets.actions.init import init_project

        root = folder.resolve()
        done = init_project(Project(root, (data_dir or root / "data").resolve()), example=example)
        entering = f"cd {shlex.quote(str(folder))} && " if root != Path.cwd() else ""
        lines = [
            *(f"wrote {name}" for name in done.written),
            *(f"kept {name}" for name in done.kept),
            *(f"found arms in {name}" for name in done.arm_folders),
            f"Next: {entering}{'evh refresh' if example else 'evh status'}",
        ]
        return Report(done, lambda: "\n".join(lines))

    present(act, as_json)
