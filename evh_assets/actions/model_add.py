"""Writing records from what a live server reports. Only free identity endpoints are called."""

import asyncio
import platform
import re
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.address import Address, is_private
from evh_assets.domain.errors import EvhError
from evh_assets.domain.record import Deployment, model_id_of
from evh_assets.domain.values import Doc, present
from evh_assets.servers.connection import connected
from evh_assets.servers.server import Server
from evh_assets.store.observations import note_observed
from evh_assets.store.project import Project
from evh_assets.store.records import edit_record

_MOST_UNNAMED = 50  # a hosted service lists hundreds
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class NewModel:
    url: str = field(repr=False)
    model: str | None = None  # default: every one that the server has
    model_id: str | None = None
    deployment: str | None = None
    where: str | None = None
    provider: str | None = None
    api_key_env: str | None = None
    route: tuple[str, ...] = ()
    hosted: bool = False


@dataclass(frozen=True)
class AddedModel:
    model_id: str
    deployment: str
    server: str
    digest: str | None
    is_new: bool


def add_models(project: Project, asked: NewModel) -> list[AddedModel]:
    found = asyncio.run(_deployments(asked))
    snapshot, added = Snapshot(project), []
    for model, entry in found.items():
        known = snapshot.aliased(model)
        model_id = asked.model_id or (known.model_id if known else model_id_of(model))
        if not asked.model_id and not known and model_id in snapshot.records:
            raise EvhError(f"'{model_id}' is another model's record: give --model and --id")
        added.append(_add(project, model_id, model, entry))
    return added


async def _deployments(asked: NewModel) -> dict[str, Doc]:
    route = list(asked.route) or None
    address = Address(
        asked.provider or "openai", asked.url, asked.model, asked.api_key_env, route=route
    )
    async with connected(address) as server:
        if route and not server.takes_a_route:
            raise server.cannot("--route")
        models = [asked.model] if asked.model else await server.models()
        if not models or len(models) > (1 if asked.model_id else _MOST_UNNAMED):
            shown = ", ".join(models[:20]) or "none"
            raise EvhError(f"{server.http.root} has {len(models)} models ({shown}): give --model")
        if asked.model:
            await server.must_list_its_model()
        each = (type(server)(server.http, replace(address, model=model)) for model in models)
        return {one.model: _entry(asked, one, (await one.observe()).build) for one in each}


def _entry(asked: NewModel, server: Server, build: Doc) -> Doc:
    host = urlsplit(server.http.root).hostname or ""
    plain_and_paid = type(server) is Server and (
        asked.api_key_env or not is_private(server.http.root)
    )
    hosted = asked.hosted or server.is_hosted or plain_and_paid or asked.route
    place = server.name if server.is_hosted else "local" if host in _LOOPBACK else host
    deployment_id = asked.deployment or re.sub(r"[^\w.-]+", "-", place)
    machine = platform.node().partition(".")[0] if place == "local" else place
    endpoint = {
        "provider": server.provider,
        "base_url": server.http.root,
        "model": server.model,
        "api_key_env": asked.api_key_env,
    }
    return present(
        {
            "id": deployment_id,
            "where": asked.where or asked.deployment or machine or place,
            "backend": "hosted" if hosted else None,
            "tag": None if hosted else server.model,
            "provider_id": server.model if hosted else None,
            "provider_routing": list(asked.route) or None,
            "server": server.name,
            **build,
            "endpoint": present(endpoint),
        }
    )


def _add(project: Project, model_id: str, model: str, entry: Doc) -> AddedModel:
    if not re.fullmatch(r"[^\s@/\\.][^@/\\]*", model_id) or "@" in entry["id"]:
        raise EvhError("an id cannot hold @, / or \\, nor start with a dot: try one like gemma-12b")
    is_new = []

    def add(doc: Doc) -> None:
        entries = doc.get("deployments") or []
        same = [other for other in entries if other["id"] == entry["id"]]
        if same and same[0].get("endpoint") != entry["endpoint"]:
            raise EvhError(
                f"{model_id}@{entry['id']} has another endpoint: give a new --deployment"
            )
        if not same:
            is_new.append(True)
            doc["deployments"] = [*entries, entry]
            doc["aliases"] = list(dict.fromkeys([*doc["aliases"], model]))

    new = {"model_id": model_id, "kind": "llm", "aliases": [model]}
    record = edit_record(project, model_id, add, new=new)
    build = {
        key: entry[key] for key in ("digest", "quantization", "server_settings") if key in entry
    }
    if build:
        seen = build | {"server": entry["server"]}
        note_observed(project, record, record.deployment(entry["id"]), seen)
    digest = Deployment.model_validate(entry).digest
    return AddedModel(model_id, entry["id"], entry["server"], digest, bool(is_new))
