"""The whole scale-out configuration on one machine: Postgres, Redis, workers and the UI."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from evh_assets.actions.init import init_project
from evh_assets.actions.queues import BROKER_VARIABLE
from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.errors import EvhError, Unfinished
from evh_assets.store.project import Project

_START_LIMIT_S, _STOP_LIMIT_S = 60, 20


def run_cluster(project: Project, workers: int, ui_port: int, say: Callable[[str], None]) -> None:
    """Until it is interrupted. All that it stores is under `.dagster/cluster/`."""
    for program in ("initdb", "postgres", "pg_isready", "redis-server"):
        if not shutil.which(program):
            raise EvhError(
                f"{program} is not on PATH: install Postgres and Redis, or add them to it"
            )
    init_project(project, example=False)
    home = project.root / ".dagster" / "cluster"
    home.mkdir(exist_ok=True)
    shutil.copyfile(Path(__file__).with_name("dagster.yaml"), home / "dagster.yaml")
    for stopping in (signal.SIGINT, signal.SIGTERM):  # a shell's background job ignores the first
        signal.signal(stopping, signal.default_int_handler)
    queues = sorted({d.queue for _, d in Snapshot(project).deployments.values() if d.queue})
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        variables = {
            "DAGSTER_HOME": str(home),
            "EVH_POSTGRES_URL": stack.enter_context(_postgres(home)),
            BROKER_VARIABLE: stack.enter_context(_redis(home)),
        }
        _write_private(home / "env", "".join(f"export {k}='{v}'\n" for k, v in variables.items()))
        options: dict[str, Any] = {
            "env": os.environ | project.variables() | variables,
            "cwd": project.root,
        }
        evh = [sys.executable, "-m", "evh_assets"]
        ui = stack.enter_context(
            _started([*evh, "ui", "--port", str(ui_port)], home / "ui.log", **options)
        )
        _wait(lambda: _listens(ui_port), ui, home / "ui.log")  # it also makes the tables
        for number in range(1, workers + 1):
            named = [f"--name=worker{number}", *(f"--queue={queue}" for queue in queues)]
            stack.enter_context(
                _started([*evh, "worker", *named], home / f"worker{number}.log", **options)
            )
        say(f"Serving http://127.0.0.1:{ui_port}. For another shell: . {home / 'env'}")
        ui.wait()


@contextmanager
def _postgres(home: Path) -> Iterator[str]:
    folder, port = home / "postgres", _free_port()
    owner: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses root
    folder.mkdir(exist_ok=True, mode=0o700)
    if not (folder / "data").exists():
        _write_private(folder / "password", secrets.token_hex(16))
        for path in (folder, folder / "password") if owner else ():
            shutil.chown(path, **owner)
        making = ["initdb", "-D", "data", "-U", "dagster", "-E", "UTF8", "-A", "scram-sha-256"]
        made = subprocess.run(
            [*making, "--pwfile=password"], cwd=folder, capture_output=True, text=True, **owner
        )
        if made.returncode:
            raise Unfinished(f"Postgres could not be set up: {made.stderr.strip()}")
    command = ["postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
    with _started(command, home / "postgres.log", cwd=folder, **owner) as process:
        asking = ["pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        _wait(lambda: subprocess.run(asking).returncode == 0, process, home / "postgres.log")
        password = (folder / "password").read_text()
        yield f"postgresql+psycopg2://dagster:{password}@127.0.0.1:{port}/postgres"


@contextmanager
def _redis(home: Path) -> Iterator[str]:
    port, password = _free_port(), secrets.token_hex(16)
    _write_private(
        home / "redis.conf", f'bind 127.0.0.1\nport {port}\nsave ""\nrequirepass {password}\n'
    )
    with _started(["redis-server", "redis.conf"], home / "redis.log", cwd=home) as process:
        _wait(lambda: _listens(port), process, home / "redis.log")
        yield f"redis://:{password}@127.0.0.1:{port}/0"


@contextmanager
def _started(
    command: Sequence[str], log: Path, **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_LIMIT_S)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _wait(is_ready: Callable[[], bool], process: "subprocess.Popen[bytes]", log: Path) -> None:
    deadline = time.monotonic() + _START_LIMIT_S
    while not is_ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise Unfinished(f"{log.stem} did not start: see {log}")
        time.sleep(0.2)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)
