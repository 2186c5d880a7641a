"""Importing a user's Python file."""

import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from evh_assets.domain.errors import BadFile, EvhError
from evh_assets.domain.secrets import redacted
from evh_assets.domain.values import sha256_of_text
from evh_assets.store.code import import_folders, user_code
from evh_assets.store.files import read_text
from evh_assets.store.project import Project

_local_files: set[str] = set()


def load_user_module(project: Project, path: Path, *needs: str) -> ModuleType:
    """Run the file as it is now: the code that answers must be the code that was hashed."""
    source = read_text(path)
    _forget_local_modules(project, path)
    _offer_the_contract()
    folders = [str(folder) for folder in import_folders(project, path)]
    # Only its own folder may stand ahead of installed packages, as for any script.
    sys.path[:] = dict.fromkeys([folders[0], *sys.path, *folders[1:]])
    module = ModuleType(f"evh_adapter_{sha256_of_text(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        raise BadFile(path, f"could not be loaded: {described(error)}") from error
    for name in needs:
        if not callable(getattr(module, name, None)):
            raise BadFile(path, f"defines no function `{name}`: add it")
    return module


def _offer_the_contract() -> None:
    """Adapters written for evh import it by its old name."""
    from evh_assets.adapters import contract

    package = ModuleType("evaluation_harness")
    vars(package).update(__path__=[], adapter=contract)
    sys.modules.update({package.__name__: package, f"{package.__name__}.adapter": contract})


def _forget_local_modules(project: Project, path: Path) -> None:
    """Dagster and `refresh` load many adapters in one process, whose modules may share names."""
    files = [
        (project.root / name).resolve() for name in user_code(project, path).get("imports", ())
    ]
    _local_files.update(map(str, files))
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if file in _local_files:
            del sys.modules[name]
    for file in files:  # bytecode is judged by size and whole seconds, which a quick edit keeps
        Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)
    importlib.invalidate_caches()


def described(error: BaseException) -> str:
    """An error of a user's code on one line, with where it was raised."""
    if isinstance(error, EvhError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if "evh_assets" not in Path(frame.filename).parts]
    where = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return redacted(f"{type(error).__name__}: {error}")[:2000] + where
