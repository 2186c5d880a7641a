from typing import TYPE_CHECKING

import click

from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import one_line, table
from evh_assets.store.project import Project

if TYPE_CHECKING:
    from evh_assets.actions.compare import Comparison


@evh_command("run-compare")
@click.option("--baseline", required=True, metavar="RUN", help="A run's id, folder or arm.")
@click.option("--candidate", required=True, metavar="RUN", help="The run under review.")
@click.option("--metric", help="Default: the primary one.")
@click.option(
    "--fail-on",
    type=click.Choice(["regression", "moved"]),
    multiple=True,
    help="Exit 1 if the candidate is significantly worse or cannot be paired; or if a part moved.",
)
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
def command(
    project: Project,
    baseline: str,
    candidate: str,
    metric: str | None,
    fail_on: tuple[str, ...],
    markdown: bool,
) -> Report:
    """Say what moved between two runs, and whether it matters."""
    from evh_assets.actions.compare import compare_named
    from evh_assets.actions.compare_text import as_markdown

    found = compare_named(project, baseline, candidate, metric)
    failed = [gate for gate in fail_on if found.fails(gate)]
    ending = f"\n\nFAILED: --fail-on {', '.join(failed)}" if failed else ""
    value = vars(found) | {"failed": failed}
    return Report(
        value, lambda: (as_markdown if markdown else _text)(found) + ending, int(bool(failed))
    )


def _text(found: "Comparison") -> str:
    from evh_assets.actions.compare_text import FLIP_HEADER, flip_rows, sentences, sides

    diffs = (line for change in found.changes for line in (change.diff or "").splitlines())
    lines = [*sides(found), "", *sentences(found), *(f"    {line}" for line in diffs)]
    text = "\n".join(map(one_line, lines))
    if rows := flip_rows(found):
        more = f"\n... and {len(found.flips) - len(rows):,} more: --json has them all"
        text += f"\n\n{table(FLIP_HEADER, rows)}{more * (len(found.flips) > len(rows))}"
    return text
