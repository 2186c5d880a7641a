from typing import Any

import click

from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import one_line
from evh_assets.domain.changes import brief
from evh_assets.store.project import Project


@evh_command("model-add", creates_data=True)
@click.argument("url")
@click.option("--model", metavar="NAME", help="Its name on the server. Default: every model.")
@click.option("--id", "model_id", help="The record's id. An existing record gains the deployment.")
@click.option("--deployment", metavar="D", help="The deployment's id. Default: its host.")
@click.option("--where", help="The machine or host. Default: the deployment's id, or its host.")
@click.option(
    "--provider",
    type=click.Choice(["openai", "litellm", "openrouter", "anthropic"]),
    help="Where the address does not give it away.",
)
@click.option("--api-key-env", metavar="NAME", help="The variable that holds the server's key.")
@click.option("--route", multiple=True, metavar="HOST", help="An upstream host to pin.")
@click.option("--hosted", is_flag=True, help="Someone else runs it, and may charge for it.")
def command(project: Project, **given: Any) -> Report:
    """Write records from what a live server reports. This is free."""
    from evh_assets.actions.model_add import NewModel, add_models

    added = add_models(project, NewModel(**given))
    lines = [
        f"{'added' if one.is_new else 'kept'} {one.model_id}@{one.deployment}: {one.server}, "
        + (f"digest {brief(one.digest)}" if one.digest else "no digest: the build is not pinned")
        for one in added
    ]
    lines.append("Next: evh dataset-add, evh arm-add and evh refresh")
    return Report({"models": added}, lambda: "\n".join(map(one_line, lines)))
