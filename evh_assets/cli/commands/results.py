import csv
import io
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evh_assets.cli.options import selection_options
from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import footnotes, one_line, table
from evh_assets.domain.markup import spreadsheet_cell
from evh_assets.store.files import write_text
from evh_assets.store.project import Project

if TYPE_CHECKING:
    from evh_assets.actions.results import Result
    from evh_assets.actions.selection import Selection


@evh_command("results")
@click.option("--dataset", "--dataset-id", metavar="ID", help="Only this dataset.")
@click.option(
    "--by", type=click.Choice(["prompt", "deployment"]), help="Pair arms that differ in it."
)
@click.option(
    "--csv",
    "csv_file",
    is_flag=False,
    flag_value="-",
    metavar="[FILE]",
    help="CSV. Default: stdout.",
)
@selection_options
def command(
    project: Project,
    dataset: str | None,
    by: str | None,
    csv_file: str | None,
    selection: "Selection",
) -> Report:
    """List each arm's newest complete run, by dataset."""
    from evh_assets.actions.results import paired_by, results
    from evh_assets.actions.snapshot import Snapshot

    snapshot = Snapshot(project)
    found = results(snapshot, selection, dataset)
    found = paired_by(snapshot, found, by) if by else found
    if csv_file not in (None, "-"):
        write_text(Path(str(csv_file)), _csv(found) + "\n")
    value = {"results": found} | footnotes(snapshot)
    return Report(value, lambda: (_csv if csv_file == "-" else _text)(found))


def _text(found: "list[Result]") -> str:
    from evh_assets.actions.results import readable

    tables = [
        f"{one_line(dataset)}\n{table(*readable(list(rows)))}"
        for dataset, rows in itertools.groupby(found, lambda result: result.dataset_id)
    ]
    return "\n\n".join(tables) or "No results yet: `evh refresh` or `evh eval` makes some."


def _csv(found: "list[Result]") -> str:
    from evh_assets.actions.results import flat

    rows, text = [flat(result) for result in found], io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(rows[:1])  # its keys
    writer.writerows(map(spreadsheet_cell, row.values()) for row in rows)
    return text.getvalue().removesuffix("\n")
