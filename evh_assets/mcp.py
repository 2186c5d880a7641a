"""A read-only MCP server on stdio. No tool writes, spends, or calls a model's server."""

import functools
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ParamSpec

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from evh_assets.actions import models as model_views
from evh_assets.actions.compare import compare_named
from evh_assets.actions.results import result_of
from evh_assets.actions.run_items import rows_with_items
from evh_assets.actions.selection import Selection
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.status import status as project_status
from evh_assets.domain.documents import document
from evh_assets.domain.errors import EvhError
from evh_assets.domain.secrets import redacted
from evh_assets.domain.values import Doc
from evh_assets.store.project import Project
from evh_assets.store.runs import find_run
from evh_assets.version import __version__

P = ParamSpec("P")
Offset = Annotated[int, Field(ge=0)]
Limit = Annotated[int, Field(ge=1, le=500)]


def serve(project: Project) -> None:
    server = MCPServer("evh-assets", version=__version__)

    def tool(function: Callable[P, Doc]) -> Callable[P, Doc]:
        @functools.wraps(function)
        def answered(*args: P.args, **options: P.kwargs) -> Doc:
            try:
                text = json.dumps(document(function(*args, **options)), default=str)
            except (EvhError, OSError) as error:
                raise ToolError(redacted(str(error))) from None
            return dict(json.loads(redacted(text)))

        server.add_tool(answered, annotations=ToolAnnotations(read_only_hint=True))
        return answered

    @tool
    def models(
        kind: str | None = None,
        where: str | None = None,
        status: str | None = None,
        model: str | None = None,
    ) -> dict[str, Any]:
        """Each model, its builds and deployments, and whether it is vetted.

        kind: llm, ml or baseline. where: hosted, self-hosted or a machine.
        status: vetted, onboarded, check or none. model: a glob.
        """
        wanted = model_views.ModelFilter(kind, where, status, model)
        return {"models": list(filter(wanted.keeps, model_views.models(Snapshot(project))))}

    @tool
    def status(
        model: str | None = None, machine: str | None = None, arm: str | None = None
    ) -> dict[str, Any]:
        """What is fresh, stale or missing, and why. Each filter is a glob."""
        return vars(project_status(project, Selection(model, machine, arm)))

    @tool
    def runs(
        arm: str | None = None, dataset: str | None = None, offset: Offset = 0, limit: Limit = 50
    ) -> dict[str, Any]:
        """Complete runs, newest first, with their scores and whether each still holds."""
        snapshot = Snapshot(project)
        found = [
            r
            for r in snapshot.runs[::-1]
            if arm in (None, r.config_id) and dataset in (None, r.dataset_id)
        ]
        page = [
            vars(result_of(snapshot, r)) | {"run_id": r.run_id, "hashes": r.hashes}
            for r in found[offset : offset + limit]
        ]
        return {"runs": page} | _paging(len(found), offset, limit)

    @tool
    def items(run: str, offset: Offset = 0, limit: Limit = 50) -> dict[str, Any]:
        """A run's items, with inputs, outputs and scores. run: its id, its folder or its arm."""
        rows = list(rows_with_items(project, _inside(project, run)))
        return {"items": rows[offset : offset + limit]} | _paging(len(rows), offset, limit)

    @tool
    def compare(
        baseline: str, candidate: str, metric: str | None = None, limit: Limit = 20
    ) -> dict[str, Any]:
        """What moved between two runs, and whether it matters. limit: of the flipped items."""
        folders = [str(_inside(project, name)) for name in (baseline, candidate)]
        found = compare_named(project, folders[0], folders[1], metric)
        return vars(replace(found, flips=found.flips[:limit]))

    server.run()


def _paging(total: int, offset: int, limit: int) -> Doc:
    return {"total": total, "next_offset": offset + limit if offset + limit < total else None}


def _inside(project: Project, run: str) -> Path:
    folder = find_run(project, run)
    if not any(folder.is_relative_to(top.resolve()) for top in (project.data, project.runs)):
        raise EvhError(f"'{run}' is not a run of this project")
    return folder
