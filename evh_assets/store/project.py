"""Where a project's files are."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from evh_assets.domain.errors import EvhError
from evh_assets.domain.secrets import remember_environment
from evh_assets.domain.values import sha256_of_text

_LONGEST_NAME = 160  # bytes; leaves room for a time and a suffix within a file system's 255


@dataclass(frozen=True)
class Project:
    root: Path
    data: Path

    @classmethod
    def find(cls, data_dir: Path | None = None, *, create: bool = False) -> "Project":
        """The project at `data_dir`, at `EVAL_HOME`, or with the nearest `data/` upward."""
        home = os.environ.get("EVAL_HOME")
        name = os.environ.get("EVAL_DATA_DIR") or "data"
        if data_dir:
            data = data_dir.resolve()
            root = data.parent
        else:
            here = Path.cwd()
            # The file system's own /data is some other program's, unless one stands beside it.
            nearest = (up for up in (here, *here.parents[:-1]) if (up / name).is_dir())
            root = Path(home).resolve() if home else next(nearest, here)
        if (root / ".env").is_file():
            from dotenv import load_dotenv

            load_dotenv(root / ".env", encoding="utf-8-sig")
        remember_environment()
        if not data_dir:
            data = (root / (os.environ.get("EVAL_DATA_DIR") or "data")).resolve()
        if create:
            data.mkdir(parents=True, exist_ok=True)
        if not data.is_dir():
            raise EvhError(f"no data folder at {data}: run `evh init .`, or give --data-dir")
        return cls(root, data)

    @property
    def runs(self) -> Path:
        return self.root / (os.environ.get("EVAL_RUNS_DIR") or self.data / "runs")

    def variables(self) -> dict[str, str]:
        """What makes another process find this project."""
        return {"EVAL_HOME": str(self.root), "EVAL_DATA_DIR": str(self.data)}

    def local(self, name: str) -> Path:
        """A folder under `data/` for what is true of this checkout alone; git ignores it."""
        folder = self.data / f".{name}"
        if not (folder / ".gitignore").exists():
            folder.mkdir(exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
        return folder

    def relative(self, path: Path) -> str:
        """A path as files record it: from the project's root, with forward slashes."""
        return Path(os.path.relpath(path, self.root)).as_posix()


@functools.cache
def file_name(identifier: str) -> str:
    """Any id as one safe file name. Distinct ids give distinct names."""
    name = "".join(
        char if char.isalnum() or char in "._-@+=" else quote(char, safe="", errors="replace")
        for char in identifier
    )
    name = "%2E" + name[1:] if name.startswith(".") else name
    if len(name.encode()) > _LONGEST_NAME:
        return f"{name[:32]}~{sha256_of_text(identifier)[:16]}"
    return name
