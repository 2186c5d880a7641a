"""Seeded projects of any size, written as the product writes them. No model is called.

    python -m benchmarks.generate FOLDER [--times 10]

A usual project has 40 models, 100 deployments, 400 arms and 2,000 runs of 200 items.
"""

import argparse
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

from evh_assets.actions.init import init_project
from evh_assets.actions.run_record import arm_fields, scoring_fields
from evh_assets.actions.snapshot import Snapshot
from evh_assets.adapters.instrument import with_harness
from evh_assets.adapters.machine import runner_part
from evh_assets.adapters.scorers import Scorer
from evh_assets.domain.facts import onboarding_facts
from evh_assets.domain.fingerprint import arm_part, sealed
from evh_assets.domain.tally import Tally
from evh_assets.domain.values import sha256_of, sha256_of_text, timestamp
from evh_assets.store.files import json_text
from evh_assets.store.project import Project
from evh_assets.store.yaml_writing import yaml_text

ITEMS, RUNS_PER_ARM, ARMS_PER_DEPLOYMENT = 200, 5, 4
BEGAN = datetime(2026, 9, 1, tzinfo=UTC)
BUILD = {"ref": "unknown", "dirty": None, "source": "none"}
NOWHERE = "http://127.0.0.1:1/v1"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def digest_of(model):
    return sha256_of_text(model)


def generate(root, times=1, url_of=lambda number: NOWHERE):
    """`url_of` gives the address of each deployment, by its number."""
    project, chance = Project(root, root / "data"), random.Random(0)
    init_project(project, example=False)
    datasets = [f"sums{number}" for number in range(10 * times)]
    for name in datasets:
        rows = (
            {"id": f"q{n}", "input": f"In {name}: what is {n} + 1?", "target": str(n + 1)}
            for n in range(ITEMS)
        )
        write(
            project.data / f"datasets/{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows)
        )
    records = {}
    for number in range(100 * times):
        model = f"model{number % (40 * times)}"
        record = records.setdefault(
            model, {"model_id": model, "kind": "llm", "aliases": [model], "deployments": []}
        )
        place = f"box{len(record['deployments'])}"
        build = {"server": "ollama 0.24.0", "digest": digest_of(model), "quantization": "Q8_0"}
        endpoint = {"provider": "openai", "base_url": url_of(number), "model": model}
        record["deployments"].append({"id": place, "where": place, **build, "endpoint": endpoint})
        for variant in range(ARMS_PER_DEPLOYMENT):
            arm = {
                "config_id": f"{model}_{place}_v{variant}",
                "dataset_id": chance.choice(datasets),
            }
            arm |= {"model_record": model, "deployment": place, "scorer": "exact"}
            arm["params"] = {"prompt": f"Style {variant}. {{input}}", "max_tokens": 64}
            write(project.data / f"configs/{arm['config_id']}.yaml", yaml_text(arm))
    _write_records(project, records)
    snapshot = Snapshot(project)
    for record, deployment in snapshot.deployments.values():
        [entry] = (
            one for one in records[record.model_id]["deployments"] if one["id"] == deployment.id
        )
        entry["onboarding"] = _passed({"deterministic": True}, onboarding_facts(record, deployment))
    for plan in snapshot.arms.values():
        items = [{"item": f"q{n}", "s": 0.3, "output_chars": 2, "scored": True} for n in range(4)]
        report = {
            "ran": 4,
            "items": items,
            "calls": [{"s": 0.3, "tokens_out": 2, "finish_reason": "stop"}] * 4,
        }
        report["projection"] = {"items": ITEMS, "minutes": 1.0, "worst_minutes": 2.0, "usd": None}
        records[plan.arm.model_record].setdefault("smokes", {})[plan.id] = _passed(
            report, plan.facts()
        )
        for day in range(RUNS_PER_ARM):
            write_run(plan, BEGAN + timedelta(days=day), chance)
    _write_records(project, records)
    return project


def _write_records(project, records):
    for model, record in records.items():
        write(project.data / f"models/{model}.yaml", yaml_text(record))


def _passed(report, made_with):
    return {
        "status": "pass",
        "at": timestamp(BEGAN),
        "flags": [],
        "report": report,
        "made_with": made_with,
    }


def write_run(plan, at, chance, items=ITEMS):
    run_id, tally, lines = f"{plan.id}_{at:%Y%m%dT%H%M%SZ}", Tally(), []
    skill, latency_ms = chance.uniform(0.5, 0.95), chance.uniform(100, 900)
    for n in range(items):
        right = chance.random() < skill
        row = {
            "item_id": f"q{n}",
            "output": str(n + right),
            "latency_ms": round(latency_ms + n, 3),
            "tokens_in": 20,
        }
        row |= {
            "tokens_out": 2,
            "_meta": {"calls": [{"finish_reason": "stop"}]},
            "accuracy": float(right),
        }
        tally.add(row)
        lines.append(json.dumps(row) + "\n")
    parts = plan.parts({}, {}, {}) | {"instrument": with_harness(plan.code, BUILD)}
    parts |= {"runner": runner_part(libraries=False), "arm": arm_part(plan.id, plan.params)}
    seen = {"digest": plan.deployment.digest}
    metrics = arm_fields(plan) | scoring_fields(tally, Scorer(None, "accuracy"), plan.data)
    metrics |= {"run_id": run_id, "created_at": timestamp(at), "created_us": 0, "build": BUILD}
    metrics |= {"fingerprint": sealed(parts), "observed": {"start": seen, "end": seen}}
    write(plan.project.runs / run_id / "predictions.jsonl", "".join(lines))
    write(plan.project.runs / run_id / "metrics.json", json_text(metrics))


def write_v4_runs(project, arms, count):
    """`count` runs as evh 0.5 wrote them, spread over `arms`: each a config's content."""
    host = {"label": None, "platform": "Linux/x86_64", "cpu_count": 8, "python": "3.12.1"}
    for number in range(count):
        arm, at = arms[number % len(arms)], BEGAN + timedelta(minutes=number)
        fingerprint = {
            "version": 4,
            "instrument": {
                "adapter": {"id": "scripts/adapter.py", "sha256": "ada9" * 16},
                "harness": {},
            },
            "data": {"dataset_id": arm["dataset_id"]},
            "system_under_test": {
                "model": {"identity_declared": False},
                "libraries": {"numpy": "2.0.0"},
            },
            "host": host,
            "arm": {"config_id": arm["config_id"], "params": arm["params"]},
        }
        run_id = f"{arm['config_id']}_{at:%Y%m%dT%H%M%SZ}"
        metrics = {key: arm[key] for key in ("config_id", "dataset_id", "params")}
        metrics |= {"run_id": run_id, "created_at": timestamp(at), "n_items": ITEMS, "build": BUILD}
        metrics |= {"primary_metric": "accuracy", "scores": {"accuracy": number % 100 / 100}}
        metrics["fingerprint"] = fingerprint | {"hash": sha256_of(fingerprint)}
        write(project.runs / run_id / "metrics.json", json_text(metrics))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--times", type=int, default=1)
    given = parser.parse_args()
    generate(given.folder.resolve(), given.times)
