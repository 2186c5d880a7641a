"""The commit that a project is at."""

import os
import subprocess
from contextlib import suppress

from evh_assets.domain.values import Doc
from evh_assets.store.project import Project


def build_of(project: Project) -> Doc:
    if ref := os.environ.get("EVAL_BUILD_REF"):
        return {"ref": ref, "dirty": None, "source": "env"}
    if any((folder / ".git").exists() for folder in (project.root, *project.root.parents)):
        with suppress(OSError, subprocess.SubprocessError):
            asked = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
            told = subprocess.run(
                asked, cwd=project.root, capture_output=True, text=True, check=True, timeout=10
            )
            ref, _, dirty = told.stdout.strip().partition("-")
            return {"ref": ref, "dirty": bool(dirty), "source": "git"}
    return {"ref": "unknown", "dirty": None, "source": "none"}
