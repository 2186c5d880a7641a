"""Each unpinned deployment's behaviour signature, in `data/signatures/`."""

import json
from pathlib import Path

from evh_assets.domain.behaviour import Round
from evh_assets.domain.schema import FileModel
from evh_assets.domain.values import Doc
from evh_assets.store.files import read_json, write_text
from evh_assets.store.project import Project, file_name
from evh_assets.store.yaml_reading import validated


class Signature(FileModel):
    probes: list[str]
    params: Doc  # that the probes were sent with
    baselines: list[list[Round]]  # the onboarding's, then each dismissed alarm's
    alarm: list[Round] | None = None  # the answers behind a verdict of "changed"


def _path(project: Project, deployment_key: str) -> Path:
    return project.data / "signatures" / f"{file_name(deployment_key)}.json"


def read_signature(project: Project, deployment_key: str) -> Signature | None:
    path = _path(project, deployment_key)
    return validated(Signature, read_json(path), path) if path.is_file() else None


def write_signature(project: Project, deployment_key: str, signature: Signature) -> None:
    write_text(_path(project, deployment_key), json.dumps(signature.model_dump()) + "\n")
