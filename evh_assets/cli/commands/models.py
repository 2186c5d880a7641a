from typing import TYPE_CHECKING

import click

from evh_assets.cli.shell import Report, evh_command
from evh_assets.cli.text import footnotes, one_line, table
from evh_assets.domain.changes import brief, listed
from evh_assets.domain.wording import score
from evh_assets.store.project import Project

if TYPE_CHECKING:
    from evh_assets.actions.models import ModelView
    from evh_assets.domain.record import Record


@evh_command("models")
@click.option("--kind", type=click.Choice(["llm", "ml", "baseline"]))
@click.option("--where", help="hosted, self-hosted, or a machine.")
@click.option("--status", type=click.Choice(["vetted", "onboarded", "check", "none"]))
@click.option("--model", metavar="GLOB", help="Show these in full.")
def command(project: Project, **wanted: str | None) -> Report:
    """List the models: their builds, where they run, and whether they are vetted."""
    from evh_assets.actions.models import ModelFilter, models
    from evh_assets.actions.snapshot import Snapshot

    snapshot = Snapshot(project)
    found = list(filter(ModelFilter(**wanted).keeps, models(snapshot)))

    def text() -> str:
        if not found:
            return "No model matches. `evh model-add URL` adds one."
        details = (_details(model, snapshot.records.get(model.model_id)) for model in found)
        return "\n\n".join([_list(found), *(details if wanted["model"] else ())])

    return Report({"models": found} | footnotes(snapshot), text)


def _list(found: "list[ModelView]") -> str:
    rows = [
        (
            model.model_id,
            model.kind or "no record",
            model.status + (", builds differ" if model.builds_differ else ""),
            ", ".join(d.id + " (stale)" * (d.state == "stale") for d in model.deployments),
            ", ".join(f"{key}={value}" for key, value in model.settings.items()),
            len(model.arms),
            ", ".join(f"{score(best.score)} on {best.dataset_id}" for best in model.best),
        )
        for model in found
    ]
    return table(("model", "kind", "status", "deployments", "settings", "arms", "best"), rows)


def _details(model: "ModelView", record: "Record | None") -> str:
    rows = [
        (
            d.id,
            d.where,
            d.server or "",
            brief(d.build),
            d.onboarding or "none",
            d.state,
            listed(d.reasons),
        )
        for d in model.deployments
    ]
    header = (model.model_id, "where", "server", "build", "onboarding", "state", "why")
    lines = [f"arms: {', '.join(model.arms) or 'none'}"]
    if record:
        lines += [f"{key}: {why}" for key, why in record.settings_why.items()]
        lines += [f"{e.at} {e.what}: {brief(e.was)} → {brief(e.to)}" for e in record.history]
    return "\n".join([table(header, rows), *map(one_line, lines)])
