"""Writing the site, and serving it. Only files whose content may have changed are made again."""

import functools
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evh_assets.actions.snapshot import Snapshot
from evh_assets.catalog.pages import Pages
from evh_assets.domain.errors import EvhError
from evh_assets.domain.secrets import redacted
from evh_assets.store.files import write_text

_MANIFEST = ".evh-catalog.json"  # each file that is ours, with what it was made from


@dataclass(frozen=True)
class Site:
    folder: Path
    files: int
    written: int


def write_site(
    snapshot: Snapshot, out: Path | None, compared: Iterable[tuple[str, str]] = ()
) -> Site:
    folder = (out or snapshot.project.root / "site").resolve()
    before = _manifest(folder)
    files = list(Pages(snapshot, compared).files())
    # Until all is written nothing counts as made, so that an interrupted build is made again.
    due = [
        file
        for file in files
        if before.get(file.name) != file.stamp or not (folder / file.name).exists()
    ]
    write_text(folder / _MANIFEST, json.dumps(before | {file.name: "" for file in due}))
    if out is None:
        write_text(folder / ".gitignore", "*\n")
    for inner in {(folder / file.name).parent for file in due}:
        inner.mkdir(exist_ok=True)
    for file in due:
        (folder / file.name).write_bytes(redacted(file.content()).encode(errors="replace"))
    stamps = {file.name: file.stamp for file in files}
    for name in before.keys() - stamps.keys():
        if (folder / name).resolve().is_relative_to(folder):
            (folder / name).unlink(missing_ok=True)
    write_text(folder / _MANIFEST, json.dumps(stamps))
    return Site(folder, len(stamps), len(due))


def _manifest(folder: Path) -> dict[str, str]:
    if (folder / _MANIFEST).exists():
        with suppress(ValueError, TypeError):
            return dict(json.loads((folder / _MANIFEST).read_bytes()))
    elif any(folder.glob("[!.]*")):
        raise EvhError(f"{folder} holds files that are not a catalog's: give another --out")
    return {}


def serve_site(folder: Path, port: int, on_ready: Callable[[str], None]) -> None:
    from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

    handler = functools.partial(SimpleHTTPRequestHandler, directory=str(folder))
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), handler)
    except OSError as error:
        raise EvhError(
            f"port {port} cannot be used ({error.strerror}): give another --port"
        ) from error
    with server, suppress(KeyboardInterrupt):
        on_ready(f"http://127.0.0.1:{server.server_port}/")
        server.serve_forever()
