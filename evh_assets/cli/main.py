"""The root command. It finds each command when it is asked for, so that start-up stays short."""

import gc
import importlib.util
import os
import pkgutil

import click

from evh_assets.cli import commands
from evh_assets.version import __version__


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [found.name.replace("_", "-") for found in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = f"{commands.__name__}.{cmd_name.replace('-', '_')}"
        if not name.replace(".", "", 3).isidentifier() or not importlib.util.find_spec(name):
            return None
        command: click.Command = importlib.import_module(name).command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="evh")
def main() -> None:
    """Evaluate models, and know which deployment produced each number.

    Exit codes: 0 done; 1 a finding; 2 bad usage or a bad file; 3 could not finish.
    """


def run_as_a_process() -> None:
    """Start-up is most of a small run, so leave out what a short process does not need."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # the search reads every package
    gc.set_threshold(100_000)
    try:
        main(prog_name="evh")
    finally:
        gc.freeze()
