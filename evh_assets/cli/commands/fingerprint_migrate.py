import click

from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import one_line
from evh_assets.domain.errors import EvhError
from evh_assets.domain.wording import counted
from evh_assets.store.project import Project


@evh_command("fingerprint-migrate")
@click.option("--dry-run", is_flag=True, help="Print the plan, and write nothing.")
@click.option("--undo", is_flag=True, help="Restore the originals.")
def command(project: Project, dry_run: bool, undo: bool) -> Report:
    """Bring an evh project's v4 runs, baselines and models.yaml to v5."""
    from evh_assets.actions.migrate import migrate, undo_migration

    if undo and dry_run:
        raise EvhError("give --undo or --dry-run, not both")
    if undo:
        undone = undo_migration(project)
        lines = [f"! {path}: edited since, so left as it is" for path in undone.edited_since]
        lines.append(f"Restored {counted(undone.restored, 'file')}.")
        return Report(undone, lambda: "\n".join(lines), int(bool(undone.edited_since)))
    done = migrate(project, dry_run=dry_run)
    return Report(done, lambda: "\n".join(map(one_line, done.lines())), int(bool(done.skipped)))
