"""Values worked out from files, kept for as long as those files stay as they are."""

import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from evh_assets.store.files import write_text
from evh_assets.store.project import Project
from evh_assets.version import __version__

T = TypeVar("T")

# File times are coarse: a file this new could change again without its times moving.
_SETTLED_NS = 2_000_000_000


class FileCache:
    """Holds JSON values, which callers must not change. Deleting it loses nothing."""

    def __init__(self, project: Project, name: str) -> None:
        self._project, self._name = project, f"{name}-{__version__}.json"
        self._entries: dict[str, list[Any]] = {}
        self._just_written: dict[str, list[Any]] = {}
        self._changed = False
        with suppress(OSError, ValueError, TypeError):
            self._entries = dict(json.loads((project.data / ".cache" / self._name).read_bytes()))

    def get(
        self,
        key: str,
        sources: Iterable[Path | str],
        compute: Callable[[], T],
        may_keep: Callable[[T], bool] = lambda value: True,
    ) -> T:
        try:
            stats = [os.stat(source) for source in sources]  # noqa: PTH116 (thousands of paths)
        except OSError:
            return compute()
        state = _state(stats)
        entry = self._just_written.pop(key, None) or self._entries.get(key)
        if entry and entry[0] == state:
            kept: T = entry[1]
            return kept
        settled_before = time.time_ns() - _SETTLED_NS
        value = compute()
        if all(stat.st_ctime_ns < settled_before for stat in stats) and may_keep(value):
            self._entries[key], self._changed = [state, value], True
        return value

    def offer(self, key: str, source: Path, value: Any) -> None:
        """Of a file that this process has just written, for the one `get` that follows."""
        self._just_written[key] = [_state([source.stat()]), value]

    def save(self) -> None:
        if self._changed:
            self._changed = False
            with suppress(OSError):  # a read-only checkout works, only more slowly
                write_text(
                    self._project.local("cache") / self._name, json.dumps(dict(self._entries))
                )


def _state(stats: Iterable[os.stat_result]) -> int:
    return hash(tuple((s.st_mtime_ns, s.st_ctime_ns, s.st_size, s.st_ino) for s in stats))


_open: dict[tuple[Project, str], FileCache] = {}


def cache(project: Project, name: str) -> FileCache:
    if (project, name) not in _open:
        _open[project, name] = FileCache(project, name)
    return _open[project, name]


def save_caches(project: Project) -> None:
    for (owner, _), kept in list(_open.items()):
        if owner == project:
            kept.save()
