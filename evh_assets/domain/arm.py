"""An arm: one model, asked one way, on one dataset."""

import math
import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from evh_assets.domain.address import ELSEWHERE
from evh_assets.domain.record import with_effort_spelt_out
from evh_assets.domain.schema import FileModel
from evh_assets.domain.values import Doc, whole_numbers

_POSITIVE = ("max_tokens", "call_timeout_s", "timeout_s", "batch_size", "concurrency")
_NUMBERS = (*_POSITIVE, "temperature", "usd_per_mtok_in", "usd_per_mtok_out")
_KINDS = (
    (("provider", "base_url", "url", "api_key_env", "model", "machine"), (str,), "text"),
    (("headers", "extra_body"), (dict,), "`key: value` lines"),
    (("provider_routing",), (list, dict), "a list of hosts, such as [deepinfra]"),
)


class Arm(FileModel):
    config_id: str = Field(min_length=1)
    dataset_id: str = Field(min_length=1)
    params: Doc
    model_record: str | None = None
    deployment: str | None = None
    adapter: str | None = Field(None, description="A Python file that answers each item.")
    scorer: str | Doc | None = Field(
        None, description="A built-in's name, a Python file, or a map of `name` and its options."
    )
    concurrency: int | None = Field(None, ge=1)
    max_usd: float | None = Field(None, ge=0, description="The most that one run may spend.")
    archived: bool = False
    goal: str | None = None
    round: str | None = None
    format: str | None = None

    @field_validator("params", mode="before")
    @classmethod
    def _empty_params(cls, params: Any) -> Any:
        return {} if params is None else params

    @field_validator("params")
    @classmethod
    def _sound_params(cls, params: Doc) -> Doc:
        params = dict(params)
        for key in _NUMBERS:
            value = params.get(key)
            if value is None:
                continue
            if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?", value):
                value = params[key] = float(value)  # in quotes
            if isinstance(value, bool) or not isinstance(value, int | float) or value == math.inf:
                raise ValueError(f"{key} must be a number, such as 64 or 0.5, not {value!r}")
            if not (value > 0 if key in _POSITIVE else value >= 0):
                raise ValueError(f"{key} cannot be {value}: give a number above 0")
        if isinstance(params.get("provider"), str) and params["provider"].lower() in ELSEWHERE:
            params["provider"] = params["provider"].lower()
        for keys, kinds, what in _KINDS:
            for key in keys:
                if not isinstance(params.get(key), (*kinds, type(None))):
                    raise ValueError(f"{key} must be {what}, not {params[key]!r}")
        return with_effort_spelt_out(whole_numbers(params))

    @model_validator(mode="after")
    def _deployment_has_a_record(self) -> Self:
        if self.deployment and not self.model_record:
            raise ValueError("deployment needs model_record beside it: name the model's record")
        return self

    @property
    def scorer_name(self) -> str | None:
        return str(self.scorer.get("name")) if isinstance(self.scorer, dict) else self.scorer

    @property
    def scorer_options(self) -> Doc:
        options = self.scorer if isinstance(self.scorer, dict) else {}
        return {key: whole_numbers(value) for key, value in options.items() if key != "name"}
