"""The shape that `metrics.json` must have. It only checks: no value passes through it."""

from typing import Any

from pydantic import ConfigDict, Field, PositiveInt

from evh_assets.domain.schema import FileModel
from evh_assets.domain.values import Doc


class _Shape(FileModel):
    model_config = ConfigDict(strict=True)


class _Code(_Shape):
    id: str | None = None
    sha256: str | None = None
    imports: dict[str, str] = Field(default_factory=dict)
    options: Doc = Field(default_factory=dict)


class _Instrument(_Shape):
    adapter: _Code | None = None
    scorer: _Code | None = None
    harness: dict[str, str | bool | None] | None = None


class _Data(_Shape):
    dataset_id: str | None = None
    items_sha256: str | None = None


class _Deployment(_Shape):
    id: str | None = None
    source: str | None = None
    weights: Doc | None = None


class _Fingerprint(_Shape):
    version: int | None = None
    hash: str | None = None
    instrument: _Instrument | None = None
    data: _Data | None = None
    deployment: _Deployment | None = None
    settings: Doc = Field(default_factory=dict)
    runner: Doc | None = None


class _Spread(_Shape):
    n: PositiveInt
    sd: float | None
    binary: bool


class Metrics(_Shape):
    run_id: str
    config_id: str
    dataset_id: str
    created_at: str
    n_items: int
    scores: dict[str, Any]
    primary_metric: str | None = None
    model_record: str | None = None
    deployment_id: str | None = None
    params: Doc | None = None
    counts: dict[str, int] | None = None
    spread: _Spread | None = None
    derived: Doc | None = None
    observed: dict[str, Doc | list[str]] | None = None
    fingerprint: _Fingerprint | None = None
