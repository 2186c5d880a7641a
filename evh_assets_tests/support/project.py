"""A throwaway project, and the `evh` command run on it."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from evh_assets.cli.main import main
from evh_assets.store.project import Project

REPOSITORY = Path(__file__).parents[2]
EVH = [sys.executable, "-m", "evh_assets"]

SUMS_ADAPTER = """
    import re

    PRIMARY_METRIC = "accuracy"

    def call_system(text, params):
        return str(sum(map(int, re.findall(r"\\d+", text))))

    def score(output, reference):
        return {"accuracy": float(output == reference)}
"""
OTHER_DIGEST = "9f2c01ab" * 8


def results_of(*arms):
    return {f"{kind} {arm}" for arm in arms for kind in ("smoke", "run", "fingerprint")}


def shared(*parts):
    """A file of the reference material beside the repository; skips the test without it."""
    path = REPOSITORY.parent.joinpath("shared", *parts)
    if not path.exists():
        pytest.skip(f"needs other people's data, which is not beside the repository: {parts[0]}")
    return path


@dataclass
class Ran:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def output(self):
        return self.stdout + self.stderr


class Workspace:
    def __init__(self, root):
        self.root, self.data = root.resolve(), root.resolve() / "data"
        self.data.mkdir(parents=True, exist_ok=True)
        self.project = Project(self.root, self.data)

    def evh(self, *words, exits=0):
        """Run in process. `exits=None` accepts any exit code."""
        arguments = [*map(str, words), "--data-dir", str(self.data)]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        ran = Ran(result.exit_code, result.stdout, result.stderr)
        assert exits in (None, ran.exit_code), f"exit {ran.exit_code}: {ran.output}"
        return ran

    def start(self, *words, **options):
        """Run as a process of its own, for a test that kills it or races it."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*EVH, *map(str, words)], cwd=self.root, **pipes, **options)

    def write(self, name, content):
        """`content` is text, or a value to write as YAML. `name` is from the project's root."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = isinstance(content, str)
        path.write_text(
            textwrap.dedent(content) if text else yaml.safe_dump(content, sort_keys=False)
        )
        return path

    def read(self, name):
        return yaml.safe_load((self.root / name).read_text())

    def edit(self, name, change):
        doc = self.read(name)
        change(doc)
        self.write(name, doc)

    def dataset(self, dataset_id="sums", items=5):
        rows = (
            {"id": f"q{n}", "input": f"What is {n} + 1?", "target": str(n + 1)}
            for n in range(items)
        )
        text = "".join(json.dumps(row) + "\n" for row in rows)
        return self.write(f"data/datasets/{dataset_id}.jsonl", text)

    def record(self, model_id="small", model="small:1b", **urls):
        """A record with a deployment for each `id=url` given, not yet onboarded."""
        deployments = [
            {
                "id": name,
                "where": name,
                "endpoint": {"provider": "openai", "base_url": url, "model": model},
            }
            for name, url in urls.items()
        ]
        doc = {"model_id": model_id, "kind": "llm", "aliases": [model], "deployments": deployments}
        return self.write(f"data/models/{model_id}.yaml", doc)

    def arm(self, config_id="sums_small", on="small@laptop", params=None, **keys):
        """`on` is `model@deployment`, or None for an arm that names no record."""
        doc = {"config_id": config_id, "dataset_id": "sums"}
        if on:
            doc["model_record"], doc["deployment"] = on.split("@")
        if "adapter" not in keys:
            doc["scorer"] = "exact"
        doc |= keys | {"params": {"max_tokens": 64} if params is None else params}
        return self.write(f"data/configs/{config_id}.yaml", doc)

    def run(self, config="sums_small", *words, exits=0):
        return self.evh("run", "--config", config, *words, "--json", exits=exits).json

    def rows(self, run):
        lines = (self.root / run["path"] / "predictions.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def assets(self, *words):
        """Each asset's status, by `kind id`."""
        found = self.evh("status", "--json", *words, exits=None).json["assets"]
        return {f"{asset['kind']} {asset['id']}": asset for asset in found}

    def stale(self, *words):
        return {name for name, asset in self.assets(*words).items() if asset["state"] == "stale"}
