"""Real servers on loopback, each on a port of its own. `.ci/run` installs them."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import yaml

GATEWAY_KEY = f"sk-{secrets.token_hex(32)}"
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def installed(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set; `.ci/run` installs what it points to")
    return Path(os.environ[variable])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(url, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"content-type": "application/json"})
    with _direct.open(request, timeout=60) as reply:
        return reply.read()


def until(condition, what, seconds=120):
    """Wait for a condition's value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := condition():
                return found
        time.sleep(0.1)
    raise AssertionError(f"gave up waiting for {what}")


@contextmanager
def running(command, log, ready=None, env=None, cwd=None):
    """A process with all its children, ready once `ready` (a URL or a condition) answers."""
    with Path(log).open("a") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=output,
            env=os.environ | (env or {}),
            cwd=cwd,
            start_new_session=True,
        )

    def is_ready():
        assert process.poll() is None, Path(log).read_text()[-3000:]
        return fetch(ready) if isinstance(ready, str) else ready is None or ready()

    try:
        until(is_ready, f"{command[0]} to start")
        yield process
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGINT)
            process.wait(60)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Ollama:
    def __init__(self, origin):
        self.origin, self.url = origin, f"{origin}/v1"

    def copy(self, source, name):
        """What `ollama cp` does."""
        fetch(f"{self.origin}/api/copy", {"source": source, "destination": name})


@contextmanager
def ollama(folder, context=1024):
    """It has a store of its own, so that a test may move tags."""
    models, host = installed("EVH_TEST_MODELS"), f"127.0.0.1:{free_port()}"
    (folder / "store").mkdir(parents=True)
    (folder / "store/blobs").symlink_to(models / "store/blobs")
    shutil.copytree(models / "store/manifests", folder / "store/manifests")
    env = {
        "HOME": str(folder),
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(folder / "store"),
        "OLLAMA_CONTEXT_LENGTH": str(context),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",
    }
    with running(
        [models / "bin/ollama", "serve"], folder / "log", f"http://{host}/api/version", env
    ):
        yield Ollama(f"http://{host}")


@contextmanager
def llama_server(folder, build, *options, port=None):
    models, port = installed("EVH_TEST_MODELS"), port or free_port()
    command = [models / "bin/llama-server", "--model", models / f"gguf/{build}.gguf", "--offline"]
    command += ["--host", "127.0.0.1", "--port", port, "--chat-template", "chatml"]
    command += ["--threads", 1, "--ctx-size", 1024, "--parallel", 1, *options]
    with running(command, folder / f"llama-{port}.log", f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def litellm(folder, config):
    port, file = free_port(), folder / "litellm.yaml"
    file.write_text(yaml.safe_dump(config))
    bundled = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
    env = {f"LITELLM_LOCAL_{name}": "True" for name in bundled.split()}
    env |= {"LITELLM_TELEMETRY_DISABLED": "true", "LITELLM_MASTER_KEY": GATEWAY_KEY}
    env["OLLAMA_API_BASE"] = config["model_list"][0]["litellm_params"]["api_base"]
    command = [
        installed("EVH_TEST_LITELLM"),
        "--config",
        file,
        "--host",
        "127.0.0.1",
        "--port",
        port,
    ]
    with running(
        command, folder / "litellm.log", f"http://127.0.0.1:{port}/health/liveliness", env
    ):
        yield f"http://127.0.0.1:{port}/v1"
