from pathlib import Path
from typing import Any

import click

from evh_assets.cli.options import (
    EXISTING_FILE,
    column_options,
    concurrency_option,
    max_usd_option,
    param_option,
    parsed_pairs,
)
from evh_assets.cli.runs import run_report
from evh_assets.cli.shell import Report, evh_command
from evh_assets.domain.values import present
from evh_assets.store.project import Project


@evh_command("eval", creates_data=True)
@click.argument("file", type=EXISTING_FILE)
@click.option("--url", required=True, help="An OpenAI-compatible server.")
@click.option("--model", required=True, help="The model's name on that server.")
@click.option("--prompt", help="Text with {input}, or any other {column}. Default: the input.")
@click.option("--system", help="A system prompt.")
@click.option("--scorer", default="exact", show_default=True, help="A built-in, or a .py file.")
@column_options
@click.option("--max-tokens", type=click.IntRange(1), help="The reply cap.")
@click.option("--api-key-env", metavar="NAME", help="The variable that holds the server's key.")
@param_option
@concurrency_option
@max_usd_option
def command(project: Project, file: Path, pairs: tuple[str, ...], **given: Any) -> Report:
    """Import a file, write an arm for it and run it."""
    from evh_assets.actions.quick_eval import QuickEval, prepare_eval
    from evh_assets.actions.run import RunOptions

    params = present({key: given[key] for key in ("prompt", "system", "max_tokens", "api_key_env")})
    asked = QuickEval(
        file,
        given["columns"],
        given["url"],
        given["model"],
        given["scorer"],
        params | parsed_pairs(pairs),
    )
    options = RunOptions(concurrency=given["concurrency"], max_usd=given["max_usd"])
    return run_report(prepare_eval(project, asked), options)
