from typing import Any

import click

from evh_assets.cli.options import EXISTING_FILE, param_option, parsed_pairs
from evh_assets.cli.shell import Report, evh_command
from evh_assets.domain.values import present
from evh_assets.store.project import Project


@evh_command("arm-add")
@click.option("--dataset", "--dataset-id", metavar="ID", help="Default: the only one.")
@click.option("--model", multiple=True, metavar="ID[@D]", help="A record, or one deployment of it.")
@click.option("--deployment", multiple=True, metavar="D", help="Default: all that each model has.")
@click.option("--prompt", multiple=True, help="Text with {input}, or any other {column}.")
@click.option("--prompt-file", multiple=True, type=EXISTING_FILE, help="A prompt kept in a file.")
@click.option("--system", help="A system prompt.")
@click.option("--scorer", help="A built-in, or a .py file. Default: exact, or the adapter's own.")
@click.option("--adapter", type=EXISTING_FILE, help="A Python file that answers each item.")
@click.option("--max-tokens", type=click.IntRange(1), help="The reply cap.")
@param_option
@click.option("--id", "config_id", help="The arm's id or, for several, how each one's starts.")
def command(project: Project, pairs: tuple[str, ...], **given: Any) -> Report:
    """Write arms, one for each prompt and deployment given."""
    from evh_assets.actions.arm_add import ArmGrid, add_arms

    grid = ArmGrid(
        dataset_id=given["dataset"],
        models=given["model"],
        deployments=given["deployment"],
        prompts=(*given["prompt"], *given["prompt_file"]),
        scorer=given["scorer"],
        adapter=given["adapter"],
        params=present({key: given[key] for key in ("system", "max_tokens")}) | parsed_pairs(pairs),
        config_id=given["config_id"],
    )
    arms = add_arms(project, grid)
    lines = [f"{'wrote' if arm.is_new else 'kept'} {arm.config_id} ({arm.path})" for arm in arms]
    return Report({"arms": arms}, lambda: "\n".join([*lines, "Next: evh refresh"]))
