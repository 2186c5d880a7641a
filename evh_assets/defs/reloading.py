"""Making new files appear without a restart."""

import itertools
import threading
from contextlib import suppress

import psutil
from dagster._grpc.client import DagsterGrpcClient

_RELOAD_LIMIT_S = 600
_reloading = threading.Lock()


def reload_definitions() -> None:
    """Ask the code server that started this process to load anew, as the UI's Reload does.

    `dagster dev` and `dagster code-server start` have one. Under any other, press Reload.
    """
    with suppress(psutil.Error):
        for parent in psutil.Process().parents()[:2]:  # on Windows a launcher stands between
            words = parent.cmdline()
            if "code-server" in words and _reloading.acquire(blocking=False):
                threading.Thread(target=_reload, args=[words], daemon=True).start()


def _reload(words: list[str]) -> None:
    options = dict(itertools.pairwise(words))
    port = options.get("--port") or options.get("-p")
    socket = None if port else options.get("--socket") or options.get("-s")
    try:
        DagsterGrpcClient(int(port) if port else None, socket).reload_code(_RELOAD_LIMIT_S)
    except Exception:
        _reloading.release()  # the next tick tries again; after a success, this process ends
