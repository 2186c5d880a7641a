"""Odd values in every kind of file. For many trials:

EVH_TRACEBACK=1 python -m evh_assets_tests.support.mangling 500
"""

import json
import random
import sys
import tempfile
import traceback
from pathlib import Path

from evh_assets_tests.support.fake_server import FakeServer
from evh_assets_tests.support.project import Workspace

ODD = [
    None,
    "",
    " ",
    "x/../y",
    "a@b",
    "\0",
    0,
    -1,
    1.5,
    1e308,
    True,
    [],
    [None],
    ["a"],
    {},
    {"a": None},
    {"a": [1]},
]
FILES = [
    "data/models/small.yaml",
    "data/configs/sums_small.yaml",
    "data/project.yaml",
    "data/runs/old/metrics.json",
]
MORE_PARAMS = (
    "provider base_url url model api_key_env headers provider_routing prompt prompt_file system "
    "reasoning reasoning_effort response_format extra_body machine revision concurrency stop"
)
COMMANDS = [
    *("status --live", "models --model small", "results --by prompt", "validate", "catalog"),
    *(
        "run-compare --baseline old --candidate new",
        "fingerprint-migrate",
        "arm-link",
        "rescore old",
    ),
    *("run --config sums_small --dry-run", "refresh --yes", "run --config sums_small"),
    *("model-onboard small", "model-accept small runs --why x", "arm-smoke --hosted"),
]


def places(value):
    """Each map or list in a document, with each of its keys."""
    keys = (
        list(value)
        if isinstance(value, dict)
        else range(len(value))
        if isinstance(value, list)
        else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def mangled_trial(folder, seed):
    """Every command must end in an exit code of its own. Gives what each ended in."""
    chance, workspace = random.Random(seed), Workspace(folder / "project")
    with FakeServer() as server:
        workspace.dataset(items=2)
        workspace.record(laptop=server.url)
        workspace.arm()
        workspace.write(
            "data/project.yaml",
            {"daily_budget_usd": 1, "slots": {"laptop": 1}, "arm_folders": ["more"]},
        )
        workspace.evh("model-set", "small", "reasoning_effort=low", "--why", "x")
        workspace.evh("refresh")
        for name in ("old", "new"):
            workspace.run("sums_small", "--run-id", name)
        file = chance.choices(FILES, [4, 4, 1, 4])[0]
        doc = workspace.read(file)
        found = list(places(doc))
        if "configs" in file:
            found += [(doc["params"], key) for key in MORE_PARAMS.split()] + [(doc, "adapter")]
        holder, key = chance.choice(found)
        holder[key] = chance.choice(ODD)
        if "configs" in file and chance.random() < 0.5:
            doc |= {"model_record": None, "deployment": None}
            doc["params"] = (
                {"base_url": server.url, "model": "small:1b"} | doc["params"]
                if isinstance(doc["params"], dict)
                else 1
            )
        workspace.write(file, json.dumps(doc) if file.endswith("json") else doc)
        print(f"seed {seed}: {file} {key} = {holder[key]!r}")
        # An odd address could be anyone's, so only the test's own server may be asked.
        if key in ("base_url", "url", "endpoint", "provider", "params", "deployment"):
            return {
                workspace.evh(*command.split(), exits=None).exit_code for command in COMMANDS[1:10]
            }
        return {workspace.evh(*command.split(), exits=None).exit_code for command in COMMANDS}


if __name__ == "__main__":
    for number in range(int(sys.argv[2]) if sys.argv[2:] else 0, int(sys.argv[1])):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                mangled_trial(Path(scratch), number)
            except Exception:
                print("TRACEBACK", traceback.format_exc(limit=-2))
