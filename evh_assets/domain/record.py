"""A model record: what a model is, its chosen settings, and each place where it runs."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator, model_validator

from evh_assets.domain.errors import EvhError
from evh_assets.domain.schema import FileModel
from evh_assets.domain.values import Doc, present, sha256_of

MODEL_SETTINGS = ("reasoning_effort", "reasoning", "device", "precision", "batch_size")
TASK_SETTINGS = ("max_tokens", "temperature", "call_timeout_s")
PINS = ("digest", "revision", "file_hash")


def plain_digest(digest: str) -> str:
    return digest.strip().lower().removeprefix("sha256:").removeprefix("sha256-")


def model_id_of(alias: str) -> str:
    """evh's rule, with every other character that an id cannot hold treated as its `/` is."""
    return re.sub(r"[^\w.-]+", "-", alias.lower()).strip("-._") or "model"


def with_effort_spelt_out(settings: Doc) -> Doc:
    """YAML reads `no` and `off` as false; as a reasoning effort, all of them mean `none`."""
    effort = settings.get("reasoning_effort")
    if effort is True:
        raise ValueError("reasoning_effort must name a level, such as low, medium or high")
    if effort is False or str(effort).lower() in ("no", "off", "false"):
        return {**settings, "reasoning_effort": "none"}
    return settings


class _Projection(FileModel):
    model_config = ConfigDict(strict=True)

    items: int | None = None
    minutes: float | None = None
    load_s: float | None = None
    usd: float | None = None
    worst_usd: float | None = None


class _Report(FileModel):
    """What is read back from a check's report. The rest is for people."""

    model_config = ConfigDict(strict=True)

    projection: _Projection | None = None
    items: list[Doc] = Field(default_factory=list)
    spent_usd: float | None = None


class CheckBlock(FileModel):
    """The latest onboarding of a deployment, or the latest smoke of an arm."""

    status: Literal["pass", "check"]
    at: str
    where: str | None = None
    flags: list[str] = Field(default_factory=list)
    accepted: list[str] = Field(default_factory=list)
    report: Doc = Field(default_factory=dict)
    made_with: dict[str, Doc] | None = Field(None, description="The facts that it was made on.")

    @field_validator("report")
    @classmethod
    def _readable(cls, report: Doc) -> Doc:
        _Report.model_validate(report)
        return report


class HistoryEntry(FileModel):
    at: str
    time: str | None = None
    what: str
    was: Any = Field(None, alias="from")
    to: Any = None
    why: str | None = None
    smokes: dict[str, str] | None = Field(None, description="Each arm's smoke, just before.")

    def is_after(self, moment: str) -> bool:
        """An entry that has only a date is not known to follow anything on that day."""
        return (self.time or self.at) > moment


def smoke_note(status: str, at: str, made_with: object) -> str:
    """How a history entry names a smoke. The hash tells apart two that share a second."""
    return f"{status} {at} {sha256_of(made_with)[:6]}"


def history_entry(what: str, was: Any, to: Any, why: str) -> Doc:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return present({"at": now[:10], "time": now, "what": what, "from": was, "to": to, "why": why})


class Endpoint(FileModel):
    provider: str | None = None
    base_url: str | None = None
    model: str | None = None
    api_key_env: str | None = None


class Behaviour(FileModel):
    """How an unpinned deployment last compared with its signature."""

    since: str = Field(description="When the signature was taken.")
    verdict: Literal["same", "changed", "cannot tell", "dismissed"]
    checked_at: str | None = None
    last_good: str | None = None


class Deployment(FileModel):
    """A model at one place, as one build, behind one server or route."""

    id: str = Field(min_length=1)
    where: str
    backend: str | None = None
    device: str | None = None
    hardware: str | None = None
    server: str | None = Field(None, description="Its name and version: `ollama 0.24.0`.")
    server_settings: Doc | None = None
    tag: str | None = None
    digest: str | None = None
    revision: str | None = None
    file_hash: str | None = None
    quantization: str | None = None
    precision: str | None = None
    in_process: bool = False
    libraries: dict[str, str] | None = None
    provider_id: str | None = None
    provider_routing: list[str] | Doc | None = None
    endpoint: Endpoint | None = None
    concurrency: int | None = Field(None, ge=1)
    queue: str | None = Field(None, description="The worker queue that can reach it.")
    behaviour: Behaviour | None = None
    behaviour_adopted: str | None = Field(None, description="When a change was last adopted.")
    checked_at: str | None = None
    onboarding: CheckBlock | None = None
    accepted: dict[str, str] = Field(default_factory=dict)

    @field_validator("digest", "file_hash")
    @classmethod
    def _one_spelling(cls, digest: str | None) -> str | None:
        return plain_digest(digest) or None if digest else None

    @property
    def model(self) -> str | None:
        return (self.endpoint and self.endpoint.model) or self.tag or self.provider_id

    @property
    def server_name(self) -> str | None:
        return (self.server or "").partition(" ")[0] or None

    @property
    def is_pinned(self) -> bool:
        return any(getattr(self, pin) for pin in PINS)

    @property
    def is_hosted(self) -> bool:
        return bool(self.provider_id or self.provider_routing or self.backend == "hosted")

    @property
    def behaviour_changed(self) -> bool:
        return self.behaviour is not None and self.behaviour.verdict == "changed"

    def seen_as(self, build: Mapping[str, Any]) -> "Deployment":
        """This deployment with what a live check reported laid over what the record says."""
        update = present(build)
        if "server_settings" in update:
            update["server_settings"] = (self.server_settings or {}) | update["server_settings"]
        return self.model_copy(update=update)


class Record(FileModel):
    model_id: str = Field(min_length=1)
    kind: Literal["llm", "ml", "baseline"]
    aliases: list[str] = Field(min_length=1)
    name: str | None = None
    weights: Literal["open", "proprietary"] | None = None
    licence: str | None = None
    notes: str | None = None
    capabilities: Doc = Field(default_factory=dict)
    settings: Doc = Field(default_factory=dict)
    settings_why: dict[str, str] = Field(default_factory=dict)
    accepted: dict[str, str] = Field(default_factory=dict)
    history: list[HistoryEntry] = Field(default_factory=list)
    smokes: dict[str, CheckBlock] = Field(default_factory=dict)
    deployments: list[Deployment] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_are_absent(cls, doc: Any) -> Any:
        return present(doc) if isinstance(doc, dict) else doc

    @field_validator("kind", "weights", mode="before")
    @classmethod
    def _any_case(cls, word: Any) -> Any:
        return word.lower() if isinstance(word, str) else word

    @field_validator("settings")
    @classmethod
    def _no_task_settings(cls, settings: Doc) -> Doc:
        for key in TASK_SETTINGS:
            if key in settings:
                raise ValueError(f"{key} belongs to a task: move it to the arm's params")
        return with_effort_spelt_out(settings)

    @field_validator("deployments")
    @classmethod
    def _distinct_ids(cls, deployments: list[Deployment]) -> list[Deployment]:
        seen = set()
        for deployment in deployments:
            if deployment.id in seen:
                raise ValueError(f"two deployments have the id '{deployment.id}': rename one")
            seen.add(deployment.id)
        return deployments

    def deployment(self, deployment_id: str | None) -> Deployment:
        """The deployment of that id or, given none, the only one."""
        if deployment_id is None and len(self.deployments) == 1:
            return self.deployments[0]
        for deployment in self.deployments:
            if deployment.id == deployment_id:
                return deployment
        known = ", ".join(deployment.id for deployment in self.deployments) or "none"
        problem = f"has no deployment '{deployment_id}'" if deployment_id else "needs --deployment"
        raise EvhError(f"model '{self.model_id}' {problem} (it has: {known})")


def deployment_key(record: Record, deployment: Deployment) -> str:
    return f"{record.model_id}@{deployment.id}"
