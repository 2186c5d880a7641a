"""Options that several commands take."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from evh_assets.cli.shell import Report
from evh_assets.domain.errors import EvhError
from evh_assets.domain.values import Doc

Command = Callable[..., Report]

config_option = click.option("--config", required=True, metavar="ARM", help="An arm's path or id.")
concurrency_option = click.option(
    "--concurrency", type=click.IntRange(1, 4096), help="Calls at once. Default: 1, or 8 if hosted."
)
max_usd_option = click.option(
    "--max-usd", type=click.FloatRange(0), help="Stop before spending more than this."
)
param_option = click.option(
    "--param", "pairs", multiple=True, metavar="KEY=VALUE", help="Any other param of the arm."
)
why_option = click.option("--why", required=True, help="Your reason, kept in the record.")
yes_option = click.option("--yes", is_flag=True, help="Pay for hosted models beyond the budget.")
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def port_option(default: int) -> Callable[[Command], Command]:
    return click.option("--port", type=click.IntRange(0, 65535), default=default, show_default=True)


def column_options(function: Command) -> Command:
    """The columns of a file of items, which reach the function as `columns`."""

    @click.option("--input", "asked", metavar="COL", help="The column to ask. Default: input.")
    @click.option("--target", metavar="COL", help="The column of right answers. Default: target.")
    @click.option("--id-column", metavar="COL", help="Default: id, or else the row's number.")
    @functools.wraps(function)
    def named(*args: Any, id_column: str, asked: str, target: str, **options: Any) -> Report:
        from evh_assets.actions.dataset_add import Columns

        return function(*args, columns=Columns(id_column, asked, target), **options)

    return named


def selection_options(function: Command) -> Command:
    """`--model`, `--machine` and `--arm`, which reach the function as `selection`."""

    @click.option("--model", metavar="GLOB", help="Only this model.")
    @click.option("--machine", metavar="GLOB", help="Only deployments on this machine.")
    @click.option("--arm", metavar="GLOB", help="Only these arms, and their deployments.")
    @functools.wraps(function)
    def narrowed(*args: Any, model: str, machine: str, arm: str, **options: Any) -> Report:
        from evh_assets.actions.selection import Selection

        return function(*args, selection=Selection(model, machine, arm), **options)

    return narrowed


def parsed_pairs(pairs: Iterable[str]) -> Doc:
    """Each value is read as it would be in an arm's file."""
    from evh_assets.store.yaml_reading import parse_yaml

    params: Doc = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise EvhError(f"'{pair}' must be KEY=VALUE, such as max_tokens=64")
        is_text = key in ("prompt", "system", "model", "revision")
        params[key.strip()] = value if is_text else parse_yaml(f"v: {value}", Path(key))["v"]
    return params
