import click

from evh_assets.cli.options import why_option
from evh_assets.cli.shell import Report, evh_command
from evh_assets.store.project import Project


@evh_command("model-accept")
@click.argument("model_id", metavar="ID")
@click.argument("kind")
@click.option("--deployment", metavar="D", help="Only there. Default: on all of them.")
@why_option
def command(project: Project, model_id: str, kind: str, deployment: str | None, why: str) -> Report:
    """Accept a kind of flag, so that it passes. The kind `behaviour` dismisses one alarm."""
    from evh_assets.actions.model_edit import accept_flag

    accept_flag(project, model_id, kind, why, deployment)
    value = {"model_id": model_id, "deployment": deployment, "accepted": kind, "why": why}
    return Report(value, lambda: f"{model_id}: accepted {kind}")
