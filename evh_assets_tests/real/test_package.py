"""The package as a new user gets it: installed outside the checkout, and driven by the manual."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from evh_assets_tests.support.dagster import dagster_dev
from evh_assets_tests.support.project import REPOSITORY, SUMS_ADAPTER, Workspace
from evh_assets_tests.support.real_servers import installed, ollama, until

pytestmark = pytest.mark.real


def sh(*words, cwd, **options):
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def environment(folder, python, *packages):
    if not shutil.which("uv"):
        pytest.skip("uv is not on PATH; `.ci/run` installs it")
    sh("uv", "venv", "--python", python, "venv", cwd=folder)
    pins = ["--constraint", REPOSITORY / "requirements.txt"]
    sh("uv", "pip", "install", "--python", "venv", *pins, *packages, cwd=folder)
    return folder / "venv/bin"


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    """On the other Python, with no extra."""
    folder, python = tmp_path_factory.mktemp("wheel"), installed("EVH_TEST_OTHER_PYTHON")
    sh(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        "--wheel-dir",
        folder,
        REPOSITORY,
        cwd=folder,
    )
    return environment(folder, python, *folder.glob("*.whl"))


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    return environment(
        tmp_path_factory.mktemp("git"),
        sys.executable,
        f"evh-assets[onnx] @ git+{REPOSITORY.as_uri()}",
    )


def test_the_example_and_the_migration_job_work_from_a_git_install(from_git, tmp_path):
    sh(from_git / "evh", "init", "example", "--example", cwd=tmp_path)
    sh(from_git / "evh", "refresh", cwd=tmp_path / "example")
    results = json.loads(sh(from_git / "evh", "results", "--json", cwd=tmp_path / "example"))[
        "results"
    ]
    assert [result["score"] > 0.8 for result in results] == [True, True, False]

    old = shutil.copytree(REPOSITORY / "evh_assets_tests/fixtures/evh_project", tmp_path / "old")
    [commands] = blocks("docs/migrating.md")[:1]
    sh("bash", "-ec", commands, cwd=old, env=with_path(from_git))
    assert not (old / "data/models.yaml").exists()
    assert "deployment: laptop" in (old / "examples/notes/configs/small.yaml").read_text()


def test_a_missing_extra_names_its_install_command(from_wheel, tmp_path):
    sh(from_wheel / "evh", "init", "--example", cwd=tmp_path)

    done = subprocess.run(
        [from_wheel / "evh", "refresh"], cwd=tmp_path, capture_output=True, text=True
    )

    assert done.returncode == 2
    assert "pip install 'evh-assets[onnx]'" in done.stderr


def test_two_folders_two_pythons_and_two_addresses_give_one_hash(
    from_wheel, workspace, server, tmp_path
):
    workspace.dataset()
    workspace.record(laptop=server.url)
    workspace.write("own.py", SUMS_ADAPTER + "\n    NOTE = f'{1!r:>{2}} and {{3}}' 'more'\n")
    workspace.arm()
    workspace.arm("own", adapter="own.py")
    other = Workspace(shutil.copytree(workspace.root, tmp_path / "elsewhere"))
    other.record(laptop=server.url.replace("127.0.0.1", "localhost"))

    for arm in ("sums_small", "own"):
        here = workspace.run(arm)["fingerprint"]
        there = json.loads(
            sh(from_wheel / "evh", "run", "--config", arm, "--json", cwd=other.root)
        )["fingerprint"]
        assert here["runner"]["python"] != there["runner"]["python"]
        assert here["hash"] == there["hash"]


def blocks(page):
    return re.findall(r"```sh\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


def with_path(programs):
    return os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_the_manuals_commands_go_from_a_csv_and_ollama_to_the_lineage_view(
    from_wheel, tmp_path, page
):
    (tmp_path / "questions.csv").write_text("question,answer\nWhat is 2 + 2?,4\nWhat is 3 + 1?,4\n")
    commands = "".join(block for block in blocks(page) if "evh " in block and "make " not in block)
    *before, last = commands.strip().splitlines()
    assert last.startswith("evh ui")
    with ollama(tmp_path / "ollama") as server:
        server.copy("smol:q8", "llama3.2")
        script = "\n".join(before).replace("http://localhost:11434", server.origin)
        assert "exact McNemar" in sh("bash", "-ec", script, cwd=tmp_path, env=with_path(from_wheel))
        with dagster_dev(Workspace(tmp_path / "evals"), from_wheel / "evh", "ui") as ui:
            until(lambda: {"run questions_p1", "run questions_p2"} <= ui.named("FRESH"), "the runs")


def test_the_documented_workflow_passes_actionlint(tmp_path):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH; `.ci/run` installs it")
    [workflow] = re.findall(
        r"```yaml\n(.*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.DOTALL
    )
    (tmp_path / "evh.yml").write_text(workflow)

    assert sh("actionlint", "evh.yml", cwd=tmp_path) == ""
