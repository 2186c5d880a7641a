"""Which code answers and scores an arm's items, and that code's identity."""

import functools
from dataclasses import dataclass
from pathlib import Path

from evh_assets.adapters.in_process import BUILTINS
from evh_assets.adapters.scorers import SCORER_VERSIONS
from evh_assets.domain.facts import HARNESS_NAME
from evh_assets.domain.values import Doc, present, sha256_of
from evh_assets.store.code import PACKAGE, own_code_sha256, user_code
from evh_assets.store.project import Project
from evh_assets.version import __version__

CHAT = "chat"
CHAT_VERSION = 1
_MEASURING_CODE = (
    "adapters/module*.py",
    "adapters/scorers/__init__.py",
    "domain/prompt.py",
    "domain/tally.py",
    "servers/*.py",
)


@dataclass(frozen=True)
class Instrument:
    """Each is a built-in's name or a user's file. With no scorer, the adapter scores."""

    adapter: str | Path
    scorer: str | Path | None
    scorer_options: Doc

    def identity(self, project: Project) -> Doc:
        """The fingerprint's instrument part, but for the harness's own hash."""
        scorer = None
        if isinstance(self.scorer, Path):
            scorer = user_code(project, self.scorer)
        elif self.scorer:
            scorer = _builtin("scorers", self.scorer, SCORER_VERSIONS[self.scorer])
        if isinstance(self.adapter, Path):
            adapter = user_code(project, self.adapter)
        elif self.adapter == CHAT:
            adapter = _builtin("", CHAT, CHAT_VERSION)
        else:
            adapter = _builtin("in_process", self.adapter, BUILTINS[self.adapter].version)
        if scorer and self.scorer_options:
            scorer = scorer | {"options": self.scorer_options}
        return present({"adapter": adapter, "scorer": scorer, "harness": {"name": HARNESS_NAME}})


def with_harness(identity: Doc, build: Doc) -> Doc:
    """The whole instrument part.

    evh's recipe hashes only `adapter.sha256` and `harness.code_sha256`. So that it recomputes
    unchanged, the second covers all other code: ours, the scorer's, and the adapter's imports.
    """
    scorer = identity.get("scorer", {})
    covered = {
        "core": _core_sha256(),
        "imports": sorted(identity["adapter"].get("imports", {}).values()),
        "scorer": [scorer.get("sha256"), scorer.get("options")],
        "scorer_imports": sorted(scorer.get("imports", {}).values()),
    }
    harness = {
        "name": HARNESS_NAME,
        "version": __version__,
        "core_sha256": _core_sha256(),
        "code_sha256": sha256_of(covered),
        "commit": build["ref"][:12],
        "dirty": build["dirty"],
    }
    return identity | {"harness": harness}


@functools.cache
def _builtin(folder: str, name: str, version: int) -> Doc:
    sha256 = own_code_sha256(PACKAGE / "adapters" / folder / f"{name}.py")
    return {"id": f"builtin:{name}", "sha256": sha256, "version": version}


@functools.cache
def _core_sha256() -> str:
    files = (file for pattern in _MEASURING_CODE for file in PACKAGE.glob(pattern))
    return sha256_of(sorted(map(own_code_sha256, files)))
