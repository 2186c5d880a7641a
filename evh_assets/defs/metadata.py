"""What an asset's page shows."""

from collections.abc import Sequence
from contextlib import suppress

from dagster import MetadataValue

from evh_assets.actions.compare import compare_runs
from evh_assets.actions.compare_text import as_markdown
from evh_assets.actions.results import Result, readable
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.status import AssetStatus
from evh_assets.domain.documents import document
from evh_assets.domain.errors import EvhError
from evh_assets.domain.markup import markdown_table
from evh_assets.domain.record import CheckBlock
from evh_assets.domain.run import RunSummary
from evh_assets.domain.secrets import without_secrets
from evh_assets.domain.values import Doc, flattened, present

_LEADERS_SHOWN = 200


def of_facts(facts: Doc) -> Doc:
    flat = present(flattened(without_secrets(facts)))
    return {
        key: value if isinstance(value, str | bool) else str(value) for key, value in flat.items()
    }


def of_assurance(status: AssetStatus) -> Doc:
    return present({"verified": status.verified, "unverified because": status.unverified_because})


def of_check(block: CheckBlock, status: AssetStatus) -> Doc:
    return {
        "verdict": block.status.upper(),
        "flags": "; ".join(block.flags) or "none",
        "accepted": "; ".join(block.accepted) or "none",
        "date": block.at,
        "report": MetadataValue.json(document(without_secrets(block.report))),
    } | of_assurance(status)


def of_run(run: RunSummary) -> Doc:
    scores = {name: float(value) for name, value in present(document(run.scores)).items()}
    own = {
        "date": run.created_at,
        "run_id": run.run_id,
        "path": run.path,
        "deployment": run.deployment,
        "hash": run.hashes["hash"],
        "derived": run.derived,
        "cost": "unknown" if run.cost_usd is None else None,
    }
    return scores | (run.counts or {}) | present(own)


def of_newest_run(snapshot: Snapshot, run: RunSummary) -> Doc:
    root, shown = snapshot.project.root, of_run(run)
    for before in snapshot.history_of(run.config_id)[-2:-1]:
        with suppress(EvhError):  # such as a run that is not yet migrated
            compared = compare_runs(snapshot.project, root / before.path, root / run.path)
            shown["moved"] = ", ".join(compared.moved) or "nothing"
            shown["against the run before"] = MetadataValue.md(as_markdown(compared))
    return shown


def of_fingerprint(run: RunSummary) -> Doc:
    hashes = {
        name if name == "hash" else f"{name}_sha256": value for name, value in run.hashes.items()
    }
    build = of_facts({"deployment": run.facts.get("deployment") or None})
    return (
        present({"date": run.created_at, "run_id": run.run_id, "path": run.path} | hashes) | build
    )


def of_leaderboard(rows: Sequence[Result]) -> Doc:
    table = markdown_table(*readable(rows[:_LEADERS_SHOWN]))
    return {"best": rows[0].config_id, "arms": len(rows), "results": MetadataValue.md(table)}
