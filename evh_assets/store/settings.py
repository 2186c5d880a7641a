"""The project's settings file."""

from pathlib import Path

from evh_assets.domain.settings import ProjectSettings
from evh_assets.store.project import Project
from evh_assets.store.yaml_reading import read_yaml, validated


def settings_path(project: Project) -> Path:
    return project.data / "project.yaml"


def read_settings(project: Project) -> ProjectSettings:
    path = settings_path(project)
    return validated(ProjectSettings, read_yaml(path) if path.is_file() else {}, path)
