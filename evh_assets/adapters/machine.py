"""The machine that this process runs on: as a runner, and as an in-process deployment."""

import functools
import os
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from evh_assets.domain.values import Doc

MODEL_LIBRARIES = (
    *("torch", "transformers", "scikit-learn", "sentence-transformers", "numpy"),
    *("onnxruntime", "tokenizers"),
)
LIBRARIES = (*MODEL_LIBRARIES, "openai", "anthropic", "datasets", "rouge-score")


def installed(names: Iterable[str]) -> dict[str, str]:
    from importlib import metadata

    versions = {}
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@functools.cache
def hardware() -> str:
    """The processor, on whose instructions a quantized model's answers can depend."""
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return f"{platform.machine()} {named[1]}"
    return platform.machine()


def runner_part(*, libraries: bool) -> Doc:
    return {
        "label": os.environ.get("EVAL_HOST_LABEL") or None,
        "platform": f"{platform.system()}/{platform.machine()}",
        "release": platform.release(),
        "processor": hardware(),
        "cpu_count": os.cpu_count(),
        "python": platform.python_version(),
        "libraries": installed(LIBRARIES) if libraries else None,
    }
