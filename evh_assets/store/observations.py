"""What this checkout last saw of each live deployment, in `data/.observed/`."""

from pathlib import Path

from evh_assets.domain.errors import BadFile
from evh_assets.domain.facts import deployment_facts
from evh_assets.domain.record import Deployment, Record, deployment_key
from evh_assets.domain.values import Doc, sha256_of, timestamp
from evh_assets.store.files import read_json, write_json
from evh_assets.store.project import Project, file_name


def _path(project: Project, record: Record, deployment: Deployment) -> Path:
    return project.data / f".observed/{file_name(deployment_key(record, deployment))}.json"


def was_observed(project: Project, record: Record, deployment: Deployment) -> bool:
    return _path(project, record, deployment).exists()


def last_observed(project: Project, record: Record, deployment: Deployment) -> Doc | None:
    """The build last seen. An observation lapses when the record's own build changes."""
    if not (path := _path(project, record, deployment)).exists():
        return None
    try:
        kept = read_json(path)
    except BadFile:
        return None  # the next live check writes it again
    holds = kept.get("record") == sha256_of(deployment_facts(record, deployment))
    return kept.get("build") if holds else None


def note_observed(project: Project, record: Record, deployment: Deployment, build: Doc) -> None:
    last = last_observed(project, record, deployment)
    if last and "server_settings" in last and "server_settings" not in build:
        # Ollama tells a model's context only while it is loaded; unloading is no change.
        build = build | {"server_settings": last["server_settings"]}
    if build != last:
        project.local("observed")
        of_record = sha256_of(deployment_facts(record, deployment))
        seen = {"at": timestamp(), "build": build, "record": of_record}
        write_json(_path(project, record, deployment), seen)
