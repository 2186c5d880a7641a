"""An arm with all that it points to worked out, from files alone and with no user code run."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from evh_assets.adapters.in_process import BUILTINS
from evh_assets.adapters.instrument import CHAT, Instrument
from evh_assets.adapters.scorers import SCORER_VERSIONS
from evh_assets.domain.address import (
    ELSEWHERE,
    Address,
    address_of,
    api_root,
    endpoint_params,
    is_hosted,
)
from evh_assets.domain.arm import Arm
from evh_assets.domain.errors import BadFile, EvhError
from evh_assets.domain.facts import Facts, facts_of
from evh_assets.domain.fingerprint import (
    Hook,
    recorded_deployment_part,
    settings_part,
    unrecorded_deployment_part,
)
from evh_assets.domain.record import Deployment, Record, deployment_key
from evh_assets.domain.secrets import without_secrets
from evh_assets.domain.values import Doc, present, sha256_of_text, whole_numbers
from evh_assets.store.arms import find_arm, read_arm
from evh_assets.store.cache import cache
from evh_assets.store.datasets import data_part, file_state
from evh_assets.store.files import read_text
from evh_assets.store.project import Project, file_name
from evh_assets.store.records import load_record
from evh_assets.store.yaml_reading import line_of

TEXT_FILES = ("prompt_file", "system_file", "system_prompt_file")
FILE_PARAMS = (*TEXT_FILES, "examples_file")
HOSTED_CONCURRENCY = 8


@dataclass(frozen=True)
class ArmPlan:
    project: Project
    path: Path
    arm: Arm
    record: Record | None
    deployment: Deployment | None
    instrument: Instrument
    params: Doc  # the effective params, as a run records them: no credential is among them
    call_params: Doc = field(repr=False)  # with the endpoint's laid under, as the adapter gets them
    address: Address | None
    files: dict[str, Path]  # what its `*_file` params name, where this checkout has it

    @property
    def id(self) -> str:
        return self.arm.config_id

    @property
    def deployment_key(self) -> str | None:
        return (
            deployment_key(self.record, self.deployment)
            if self.record and self.deployment
            else None
        )

    @property
    def machine(self) -> str | None:
        return self.deployment.where if self.deployment else self.params.get("machine")

    @property
    def is_hosted(self) -> bool:
        return is_hosted(self.address, self.deployment)

    @property
    def may_cost(self) -> bool:
        prices = (self.params.get(f"usd_per_mtok_{way}") for way in ("in", "out"))
        return self.is_hosted or any(prices)

    @property
    def concurrency(self) -> int:
        of_deployment = self.deployment.concurrency if self.deployment else None
        chosen = self.arm.concurrency or self.params.get("concurrency") or of_deployment
        usual = HOSTED_CONCURRENCY if self.is_hosted and self.instrument.adapter == CHAT else 1
        return int(chosen or usual)

    @functools.cached_property
    def data(self) -> Doc | None:
        _ = self._data_state
        return data_part(self.project, self.arm.dataset_id)

    @functools.cached_property
    def _data_state(self) -> object:
        return file_state(self.project, self.arm.dataset_id)

    def data_was_edited(self) -> bool:
        """Since `data` was read. Items are streamed, so a run would not notice by itself."""
        if self._data_state and self._data_state == file_state(self.project, self.arm.dataset_id):
            return False
        return self.data != data_part(self.project, self.arm.dataset_id)

    @functools.cached_property
    def code(self) -> Doc:
        return self.instrument.identity(self.project)

    @functools.cached_property
    def file_hashes(self) -> Doc:
        return {
            f"{key}_sha256": _file_sha256(self.project, key, path)
            for key, path in self.files.items()
        }

    def parts(self, build: Doc, hook: Hook, libraries: Mapping[str, str]) -> Doc:
        """The four parts that a run would record, given what the live deployment told."""
        if self.record and self.deployment:
            seen = self.deployment.seen_as(build)
            deployment = recorded_deployment_part(self.record, seen, self.params, hook)
        else:
            deployment = unrecorded_deployment_part(self.params, hook, libraries)
        settings = settings_part(self.params, hook) | self.file_hashes
        settings.pop("concurrency", None)
        return {
            "instrument": self.code,
            "data": self.data,
            "deployment": deployment,
            "settings": settings,
        }

    def facts(self, build: Doc | None = None) -> Facts:
        """Shared: do not change them."""
        if build and self.deployment and self.deployment.seen_as(build) != self.deployment:
            return facts_of(self.parts(build, {}, {}), self.params)
        return self._recorded_facts

    @functools.cached_property
    def _recorded_facts(self) -> Facts:
        return facts_of(self.parts({}, {}, {}), self.params)

    def problem(self, text: str, *location: str) -> BadFile:
        return _problem(self.path, text, *location)


def plan_arm(project: Project, config: str) -> ArmPlan:
    """`config` is the path of an arm's file, or its config id."""
    return plan_file(project, find_arm(project, config), functools.partial(load_record, project))


def plan_file(project: Project, path: Path, record_of: Callable[[str], Record]) -> ArmPlan:
    arm = read_arm(project, path)
    record = deployment = None
    try:
        record = record_of(arm.model_record) if arm.model_record else None
        deployment = record.deployment(arm.deployment) if record and arm.deployment else None
    except BadFile as error:
        raise _problem(path, f"its record is broken ({error})", "model_record") from error
    except EvhError as error:
        raise _problem(path, str(error), "deployment" if record else "model_record") from error
    params = _effective_params(path, arm, record, deployment)
    call_params = _inherited(deployment, params) | params
    address = None if deployment and deployment.in_process else address_of(call_params, os.environ)
    instrument = _instrument(project, path, arm, call_params, address)
    if address and address.url and not deployment:
        key = "url" if params.get("url") else "base_url"
        if instrument.adapter == CHAT or address.url_from_environment:
            without_secrets(address.url)
            try:
                params = params | {key: api_root(address.url)}
            except EvhError as error:
                raise _problem(path, str(error), "params", key) from error
    without_secrets(call_params)
    beside = [instrument.adapter.parent] if isinstance(instrument.adapter, Path) else []
    folders = [*beside, path.parent, project.data, project.root]
    named = {key: _located(params[key], folders) for key in FILE_PARAMS if params.get(key)}
    files = {key: file for key, file in named.items() if file.is_file()}
    public = without_secrets(params)
    return ArmPlan(
        project, path, arm, record, deployment, instrument, public, call_params, address, files
    )


def _problem(path: Path, text: str, *location: str) -> BadFile:
    return BadFile(path, f"{'.'.join(location)}: {text}", line_of(path, location))


def _effective_params(
    path: Path, arm: Arm, record: Record | None, deployment: Deployment | None
) -> Doc:
    if record is None:
        return arm.params
    served = deployment.model if deployment else None
    params: Doc = whole_numbers(record.settings) | arm.params
    asked = params["model"] = params.get("model") or served or record.aliases[0]
    names = {name.casefold().removesuffix(":latest") for name in (served or asked, *record.aliases)}
    if str(asked).casefold().removesuffix(":latest") not in names:
        text = (
            f"is '{asked}', but the deployment serves '{served}': remove it, or name its own record"
        )
        raise _problem(path, text, "params", "model")
    return params


def _inherited(deployment: Deployment | None, params: Doc) -> Doc:
    if deployment is None:
        return {}
    inherited = endpoint_params(deployment)
    if params.get("url"):
        inherited.pop("base_url", None)
    if deployment.in_process:
        form = {key: getattr(deployment, key) for key in ("revision", "precision", "device")}
        inherited |= (deployment.server_settings or {}) | present(form)
    return inherited


def _instrument(
    project: Project, path: Path, arm: Arm, params: Doc, address: Address | None
) -> Instrument:
    folders = [path.parent, project.root]
    scorer: str | Path | None = arm.scorer_name
    if arm.scorer_name and arm.scorer_name.endswith(".py"):
        scorer = _located(arm.scorer_name, folders)
    elif arm.scorer_name and (scorer := arm.scorer_name.lower()) not in SCORER_VERSIONS:
        known = ", ".join(SCORER_VERSIONS)
        raise _problem(path, f"'{scorer}' is none of {known}, nor a .py file", "scorer")
    provider = params.get("provider")
    adapter: str | Path
    if arm.adapter or (not scorer and (project.root / "adapter.py").is_file()):
        adapter = _located(arm.adapter or project.root / "adapter.py", folders)
    elif isinstance(provider, str) and provider in BUILTINS:
        adapter = provider
    elif address:
        adapter = CHAT
    elif provider is None and not scorer and not params.get("model"):
        adapter = "echo"  # evh's default
    else:
        known = ", ".join([*ELSEWHERE, *BUILTINS])
        text = f"nothing answers this arm: give one of {known}, a `deployment`, or an `adapter`"
        raise _problem(path, text, "params", "provider")
    imported = (project.data / "datasets" / f"{file_name(arm.dataset_id)}.jsonl").exists()
    if not scorer and imported and isinstance(adapter, str) and adapter != "echo":
        scorer = "exact"
    return Instrument(adapter, scorer, arm.scorer_options)


def _located(name: object, folders: list[Path]) -> Path:
    tried = [folder / str(name).replace("\\", "/") for folder in folders]
    return next((path for path in tried if os.path.isfile(path)), tried[0]).resolve()  # noqa: PTH113


def prompt_text(path: Path) -> str:
    """Editors add a final line break unasked, so it is no part of a prompt."""
    return read_text(path).rstrip("\n")


def _file_sha256(project: Project, key: str, path: Path) -> str:
    def hashed() -> str:
        if key in TEXT_FILES:
            return sha256_of_text(prompt_text(path))
        return sha256_of_text(path.read_bytes().replace(b"\r\n", b"\n").decode("latin-1"))

    return cache(project, "files").get(f"{key} {path}", [path], hashed)
