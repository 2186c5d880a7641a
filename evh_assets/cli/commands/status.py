from collections import Counter
from typing import TYPE_CHECKING

import click

from evh_assets.cli.options import selection_options
from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import one_line, table
from evh_assets.domain.changes import listed
from evh_assets.store.project import Project

if TYPE_CHECKING:
    from evh_assets.actions.selection import Selection
    from evh_assets.actions.status import AssetStatus, Status


@evh_command("status")
@click.option("--live", is_flag=True, help="Ask the servers what they serve first. This is free.")
@selection_options
def command(project: Project, live: bool, selection: "Selection") -> Report:
    """Say what is fresh, stale or missing, and why."""
    from evh_assets.actions.status import status

    found = status(project, selection, live=live)
    return Report(found, lambda: _text(found), 2 if found.problems else int(bool(found.stale)))


def _text(status: "Status") -> str:
    rows = [(a.kind, a.id, _state(a, status), listed(a.reasons)) for a in status.assets]
    counts = Counter(asset.state for asset in status.assets if not asset.archived)
    summary = ", ".join(f"{counts[state]} {state}" for state in ("fresh", "stale", "missing"))
    if any(asset.needs_work and not asset.archived for asset in status.assets):
        summary += ". `evh refresh` does what is stale or missing."
    lines = [
        *(f"Unreachable: {key}: {why}" for key, why in status.unreachable.items()),
        *(f"ERROR: {problem}" for problem in status.problems),
        *status.notices,
        summary if rows else "Nothing here yet: `evh eval` or `evh model-add` makes a start.",
    ]
    shown = [table(("KIND", "ID", "STATE", "WHY"), rows), ""] if rows else []
    return "\n".join([*shown, *map(one_line, lines)])


def _state(asset: "AssetStatus", status: "Status") -> str:
    marks = {
        "CHECK": asset.verdict == "CHECK",
        f"unverified ({asset.unverified_because})".removesuffix(" (no build recorded)"): asset.state
        != "missing"
        and not asset.verified,
        "unreachable": asset.deployment in status.unreachable,
        "archived": asset.archived,
        "no arm": asset.external,
    }
    return ", ".join([asset.state, *(mark for mark, holds in marks.items() if holds)])
