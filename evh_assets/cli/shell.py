"""What every command shares: `--data-dir`, `--json`, errors and exit codes.

A command module imports its action inside its function, so that `evh --help` loads none.
"""

import functools
import json
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from evh_assets.domain.documents import document
from evh_assets.domain.errors import EvhError, Refused, Unfinished
from evh_assets.domain.secrets import redacted
from evh_assets.store.cache import save_caches
from evh_assets.store.project import Project

data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The data folder. Default: the nearest data/ upward.",
)


@dataclass(frozen=True)
class Report:
    """A command's result: `value` is what `--json` prints, and `text` what a person reads."""

    value: Any
    text: Callable[[], str]
    exit_code: int = 0


def evh_command(
    name: str, *, creates_data: bool = False
) -> Callable[[Callable[..., Report]], click.Command]:
    """Make a command of a function that takes the project first and returns a report."""

    def decorate(function: Callable[..., Report]) -> click.Command:
        @functools.wraps(function)
        def run(data_dir: Path | None, as_json: bool, **options: Any) -> None:
            def act() -> Report:
                project = Project.find(data_dir, create=creates_data)
                report = function(project, **options)
                save_caches(project)
                return report

            present(act, as_json)

        return click.command(name)(common_options(run))

    return decorate


def common_options(function: Callable[..., None]) -> Callable[..., None]:
    function = data_dir_option(function)
    return click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")(
        function
    )


def present(act: Callable[[], Report], as_json: bool) -> None:
    try:
        with redirect_stdout(sys.stderr):  # a user's adapter may print
            report = act()
    except EvhError as error:
        report = _failure(error)
    except OSError as error:
        report = _failure(Unfinished(f"{error.filename or 'a file'}: {error.strerror or error}"))
    except KeyboardInterrupt:
        report = _failure(Unfinished("interrupted; what was done is kept"))
    except (click.ClickException, click.Abort):
        raise
    except Exception as error:  # a traceback could show a key, and helps no user
        if os.environ.get("EVH_TRACEBACK"):
            raise
        hint = "`evh validate` may find a bad file, and EVH_TRACEBACK=1 shows where it happened"
        report = _failure(Unfinished(f"unexpected {type(error).__name__}: {error}; {hint}"))
    text = json.dumps(document(report.value), default=str) if as_json else report.text()
    if text:
        click.echo(redacted(text).encode(errors="replace"))
    sys.exit(report.exit_code)


def _failure(error: EvhError) -> Report:
    message = redacted(str(error))
    click.echo(f"ERROR: {message}", err=True)
    reasons = {"reasons": error.changes} if isinstance(error, Refused) else {}
    return Report({"error": message} | reasons, lambda: "", error.exit_code)
