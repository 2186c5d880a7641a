"""The peer harnesses: how each is installed, and the command that has it do the job."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PYTHON_PINS = {
    "floor": ["aiohttp==3.14.5"],
    "inspect": ["inspect-ai==0.3.299", "openai==3.77.0"],
    "lm-eval": ["lm-eval[api]==0.4.13", "aiohttp==3.14.5", "datasets==5.2.0"],
}
NODE_PIN, PROMPTFOO_PIN = "nodejs=24.16.0", "promptfoo@0.126.0"


def install(root: Path, uv: str) -> None:
    for tool in (uv, "micromamba"):
        if not shutil.which(tool):
            sys.exit(f"{tool} is needed and was not found")
    for name, pins in PYTHON_PINS.items():
        venv = ["--allow-existing", "--python", sys.executable, str(root / name)]
        subprocess.run([uv, "venv", "-q", *venv], check=True)
        target = ["--compile-bytecode", "--python", str(root / name)]
        subprocess.run([uv, "pip", "install", "-q", *target, *pins], check=True)
    node = root / "node"
    verb = "install" if node.exists() else "create"
    subprocess.run(
        ["micromamba", verb, "-qy", "-p", node, "-c", "conda-forge", NODE_PIN], check=True
    )
    quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    subprocess.run(
        [node / "bin/npm", "install", "--prefix", root / "promptfoo", *quiet, PROMPTFOO_PIN],
        env=os.environ | {"PATH": f"{node / 'bin'}:{os.environ['PATH']}"},
        check=True,
    )


@dataclass(frozen=True)
class Job:
    root: Path  # the installed environments
    state: Path  # kept from run to run: first-start files and compiled code, never results
    out: Path  # new for every run, and the working directory of the floor and the peers
    items: Path
    count: int
    port: int
    concurrency: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"


@dataclass(frozen=True)
class Command:
    argv: list[str | Path]
    # Called after the clock stops: (accuracy, per-item records on disk). None: not checked.
    result: Callable[[], tuple[float, int | None]] | None = None
    env: dict[str, str] = field(default_factory=dict)
    cwd: Path | None = None


def records(path: Path) -> Iterator[Any]:
    with path.open() as file:
        yield from map(json.loads, file)


def floor(job: Job) -> Command:
    python = job.root / "floor/bin/python"
    argv: list[str | Path] = [python, HERE / "floor.py", job.items, job.url, str(job.concurrency)]
    return Command(argv, lambda: (float((job.out.parent / "stdout").read_text()), None))


INSPECT_TASK = """\
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import exact

@task
def sums():
    return Task(dataset=json_dataset({items!r}), scorer=exact())
"""
INSPECT_RESULT = """\
import sys
from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries
print(read_eval_log(sys.argv[1], header_only=True).results.scores[0].metrics["mean"].value)
print(len(read_eval_log_sample_summaries(sys.argv[1])))
"""


def inspect(job: Job) -> Command:
    (job.out / "sums.py").write_text(INSPECT_TASK.format(items=str(job.items)))
    flags = f"""eval sums.py --model openai-api/stub/stub --model-base-url {job.url}
        --max-connections {job.concurrency} --temperature 0 --max-tokens 16
        --display none --no-score-display --no-log-realtime --no-log-model-api --ctl-server false
        --log-dir logs --log-buffer {job.count}"""
    env = {"STUB_API_KEY": "none", "XDG_DATA_HOME": str(job.out), "XDG_CACHE_HOME": str(job.state)}

    def result() -> tuple[float, int]:
        (log,) = job.out.glob("logs/*.eval")
        reader = [str(job.root / "inspect/bin/python"), "-c", INSPECT_RESULT, str(log)]
        accuracy, logged = subprocess.check_output(reader, env=base_env() | env).split()
        return float(accuracy), int(logged)

    return Command([job.root / "inspect/bin/inspect", *flags.split()], result, env)


# The command line indexes every built-in task at each start. The library can skip that.
LM_EVAL_LIBRARY = """\
import sys
from lm_eval import simple_evaluate
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

tracker = EvaluationTracker(output_path="logs")
results = simple_evaluate(
    model="local-chat-completions", model_args=sys.argv[1], apply_chat_template=True,
    tasks=["sums"], task_manager=TaskManager(include_path="task", include_defaults=False),
    log_samples=True, evaluation_tracker=tracker,
)
samples = results.pop("samples")
tracker.save_results_aggregated(results=results, samples=samples)
tracker.save_results_samples(task_name="sums", samples=samples["sums"])
"""


def lm_eval(job: Job, library: bool = True) -> Command:
    task = {
        "task": "sums",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(job.items)}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "input",
        "doc_to_target": "target",
        "generation_kwargs": {"until": ["\n"], "temperature": 0, "max_gen_toks": 16},
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    (job.out / "task").mkdir()
    (job.out / "task/sums.yaml").write_text(json.dumps(task))
    model = f"model=stub,base_url={job.url}/chat/completions,num_concurrent={job.concurrency}"
    flags = f"""-m lm_eval run --model local-chat-completions --model_args {model} --tasks sums
        --include_path task --apply_chat_template --log_samples --output_path logs"""
    on = "HF_HUB_OFFLINE HF_DATASETS_OFFLINE HF_HUB_DISABLE_TELEMETRY TQDM_DISABLE"
    env = dict.fromkeys([*on.split(), "HF_DATASETS_DISABLE_PROGRESS_BARS"], "1")
    env |= {"HF_HOME": str(job.out / "hf"), "LMEVAL_LOG_LEVEL": "ERROR"}

    def result() -> tuple[float, int]:
        (summary,) = job.out.glob("logs/*/results_*.json")
        (samples,) = job.out.glob("logs/*/samples_*.jsonl")
        accuracy = json.loads(summary.read_text())["results"]["sums"]["exact_match,none"]
        return accuracy, sum(1 for _ in records(samples))

    args = ["-c", LM_EVAL_LIBRARY, model] if library else flags.split()
    return Command([job.root / "lm-eval/bin/python", *args], result, env)


def promptfoo(job: Job) -> Command:
    settings = {"apiBaseUrl": job.url, "apiKey": "none", "temperature": 0, "max_tokens": 16}
    config = {
        "prompts": ["{{input}}"],
        "providers": [{"id": "openai:chat:stub", "config": settings}],
        "tests": "file://tests.jsonl",
    }
    (job.out / "config.json").write_text(json.dumps(config))
    with (job.out / "tests.jsonl").open("w") as file:
        for item in records(job.items):
            check = {"type": "equals", "value": item["target"]}
            print(json.dumps({"vars": {"input": item["input"]}, "assert": [check]}), file=file)
    flags = f"""eval -c config.json -j {job.concurrency} -o results.jsonl
        --no-cache --no-write --no-share --no-table --no-progress-bar"""
    off = "TELEMETRY UPDATE SHARING REMOTE_GENERATION DEBUG_LOG ERROR_LOG ADAPTIVE_SCHEDULER"
    env = {f"PROMPTFOO_DISABLE_{name}": "1" for name in off.split()}
    # With telemetry off, promptfoo still posts one event that says so. Naming the stub as
    # its proxy ends that request on this machine: the stub forwards nothing.
    env |= dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY"], job.url.removesuffix("/v1"))
    env |= {
        "NO_PROXY": "127.0.0.1",
        "LOG_LEVEL": "error",
        "PROMPTFOO_FAILED_TEST_EXIT_CODE": "0",
        "PROMPTFOO_CONFIG_DIR": str(job.state / "promptfoo"),
        "NODE_COMPILE_CACHE": str(job.state / "node"),
    }

    def result() -> tuple[float, int]:
        passed = [row["success"] for row in records(job.out / "results.jsonl")]
        return sum(passed) / len(passed), len(passed)

    script = job.root / "promptfoo/node_modules/.bin/promptfoo"
    return Command([job.root / "node/bin/node", script, *flags.split()], result, env)


Builder = Callable[[Job], Command]
PEERS: dict[str, Builder] = {
    "inspect": inspect,
    "lm-eval": lm_eval,
    "lm-eval-cli": lambda job: lm_eval(job, library=False),
    "promptfoo": promptfoo,
}


def extra(template: str) -> Builder:
    def build(job: Job) -> Command:
        names = re.compile(r"\{(items|url|concurrency|out)\}")
        words = shlex.split(template)
        argv: list[str | Path] = [names.sub(lambda m: str(getattr(job, m[1])), w) for w in words]
        return Command(argv, cwd=Path.cwd())

    return build


def base_env() -> dict[str, str]:
    """A short list, so that no key, proxy or tool setting of the caller reaches a run."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ}
    return kept | {"DO_NOT_TRACK": "1", "NO_COLOR": "1"}
