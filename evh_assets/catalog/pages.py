"""Every file of the site, each with a stamp of what it is made from."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evh_assets.actions.compare import compare_runs
from evh_assets.actions.compare_text import sentences
from evh_assets.actions.model_history import history_of
from evh_assets.actions.models import ModelView, models
from evh_assets.actions.results import Result, readable, result_of, results
from evh_assets.actions.run_items import items_asked, rows_with_items
from evh_assets.actions.snapshot import Snapshot
from evh_assets.actions.status import status_of
from evh_assets.catalog import charts
from evh_assets.catalog.rendering import HERE, own_stamp, page_name, rendered, script
from evh_assets.domain.errors import BadFile, EvhError
from evh_assets.domain.run import RunSummary
from evh_assets.domain.secrets import without_secrets
from evh_assets.domain.values import Doc, flattened, present, sha256_of_text
from evh_assets.store.datasets import data_part
from evh_assets.store.files import read_json
from evh_assets.store.runs import METRICS, find_run, read_summary, written_state

_SHOWN_PARTS = ("deployment", "settings", "data", "instrument", "runner")


@dataclass(frozen=True)
class File:
    name: str
    stamp: str
    content: Callable[[], str]


class Pages:
    def __init__(self, snapshot: Snapshot, compared: Iterable[tuple[str, str]]) -> None:
        self._snapshot, self._project = snapshot, snapshot.project
        self._status = status_of(snapshot)
        self._assets = {(asset.kind, asset.id): asset for asset in self._status.assets}
        self._ranked = results(snapshot)
        self._models = models(snapshot, self._ranked)
        self._owners = {arm: model.model_id for model in self._models for arm in model.arms}
        self._runs = {run.path: run for run in snapshot.runs}
        self._results: dict[str, Result] = {}
        for run in snapshot.runs:
            with suppress(BadFile):  # the home page names it
                self._results[run.path] = result_of(snapshot, run)
        self._by_dataset = {
            name: list(rows)
            for name, rows in itertools.groupby(self._ranked, lambda r: r.dataset_id)
        }
        self._states = {path: written_state(self._project.root / path) for path in self._runs}
        self._pairs = self._comparisons(compared)

    def files(self) -> Iterator[File]:
        for file in sorted((HERE / "static").iterdir()):
            yield _made(file.name, file.read_text(encoding="utf-8"))
        arms = self._arms()
        statuses = Counter(model.status for model in self._models)
        yield _page(
            "home",
            "index.html",
            status=self._status,
            statuses=statuses,
            arms=arms,
            datasets=self._by_dataset,
        )
        yield _page("models", "models.html", models=self._models)
        yield _page("arms", "arms.html", arms=arms)
        yield _page(
            "results",
            "results.html",
            datasets=self._by_dataset,
            table=readable,
            against=charts.against,
        )
        yield from map(self._model, self._models)
        by_arm = defaultdict(list)
        for path in self._results:
            by_arm[self._runs[path].config_id].append(self._runs[path])
        yield from (self._arm(arm, by_arm[arm["id"]]) for arm in arms)
        items: dict[str, File] = {}
        for run in itertools.chain(*by_arm.values()):  # so that a run's rows are read once
            if self._items_name(run) not in items:
                items[self._items_name(run)] = self._items(run)
            yield from self._run(run)
            yield from (
                self._comparison(self._runs[other], run) for other, _ in self._pairs[run.path]
            )
        yield from items.values()

    def _comparisons(self, asked: Iterable[tuple[str, str]]) -> dict[str, list[tuple[str, str]]]:
        """For each run, the baselines that it has a page against, and what each is."""
        pairs: dict[str, dict[str, str]] = defaultdict(dict)
        for history in self._snapshot.history.values():
            for before, after in itertools.pairwise(history):
                pairs[after.path][before.path] = "the run before"
        for best, *others in self._by_dataset.values():
            for other in others:
                pairs[other.path][best.path] = f"the best arm, {best.config_id}"
        for names in asked:
            was, now = (read_summary(self._project, str(find_run(self._project, n))) for n in names)
            pairs[now.path].setdefault(was.path, was.run_id)
        return {
            path: [pair for pair in pairs[path].items() if pair[0] in self._results]
            for path in self._results
        }

    def _arms(self) -> list[Doc]:
        newest = {result.config_id: result for result in self._ranked}
        datasets = {run.config_id: run.dataset_id for run in self._snapshot.runs}
        datasets |= {plan.id: plan.arm.dataset_id for plan in self._snapshot.arms.values()}
        return [
            {
                "id": name,
                "dataset": dataset,
                "model": self._owners.get(name),
                "smoke": self._assets.get(("smoke", name)),
                "run": self._assets.get(("run", name)),
                "result": newest.get(name),
            }
            for name, dataset in sorted(datasets.items())
        ]

    def _model(self, model: ModelView) -> File:
        record = self._snapshot.records.get(model.model_id)
        history = history_of(self._snapshot, record, model.arms) if record else []
        return _page(
            "model",
            page_name("models", model.model_id),
            model=model,
            record=record,
            history=history,
        )

    def _arm(self, arm: Doc, runs: list[RunSummary]) -> File:
        plan = self._snapshot.arms.get(arm["id"]) if arm["smoke"] else None
        facts = runs[-1].facts if runs else {}
        with suppress(BadFile):
            facts = plan.facts() if plan else facts
        standing = [run for run in runs if run.stands_for_its_arm]
        moved = {b.path for a, b in itertools.pairwise(standing) if charts.deployment_moved(a, b)}
        return _page(
            "arm",
            page_name("arms", arm["id"]),
            arm=arm,
            facts={part: flattened(without_secrets(values)) for part, values in facts.items()},
            smoke=self._snapshot.smoke(plan) if plan else None,
            runs=[(run, self._results[run.path], self._pairs[run.path]) for run in runs[::-1]],
            moved=moved,
            chart=charts.over_time(standing, [self._results[run.path] for run in standing]),
        )

    def _run(self, run: RunSummary) -> Iterator[File]:
        folder, name = self._project.root / run.path, page_name("runs", run.path)
        values = {
            "run": run,
            "result": self._results[run.path],
            "pairs": self._pairs[run.path],
            "items": self._items_name(run),
        }

        def page() -> str:
            stored = without_secrets(read_json(folder / METRICS).get("fingerprint") or {})
            parts = {part: present(flattened(stored.get(part) or {})) for part in _SHOWN_PARTS}
            return rendered("run", name, fingerprint=parts, **values)

        def rows() -> str:
            metric, kept = run.primary_metric, []
            with suppress(BadFile):  # `evh validate` names it; the page says that it has no rows
                kept = [
                    [
                        row["item_id"],
                        row["output"],
                        row.get(metric or ""),
                        row["cut_off"],
                        row["reasoning"],
                    ]
                    for row in rows_with_items(self._project, folder, {})
                ]
            return script("rows", kept)

        yield File(
            name,
            _stamp(self._states[run.path], values["result"], values["pairs"], values["items"]),
            page,
        )
        yield File(page_name("runs", run.path, "js"), _stamp(self._states[run.path]), rows)

    def _items_name(self, run: RunSummary) -> str:
        data = run.facts.get("data", {})
        return page_name(
            "items",
            f"{data.get('items_sha256')}{data.get('references_sha256')}/{run.dataset_id}",
            "js",
        )

    def _items(self, run: RunSummary) -> File:
        def content() -> str:
            asked = items_asked(self._project, run.facts.get("data", {})).values()
            return script("items", [[item.id, item.input, item.target] for item in asked])

        return File(self._items_name(run), self._dataset_stamp(run.dataset_id), content)

    def _comparison(self, was: RunSummary, now: RunSummary) -> File:
        name = page_name("compare", f"{was.path} {now.path}")

        def page() -> str:
            try:
                found = compare_runs(
                    self._project, self._project.root / was.path, self._project.root / now.path
                )
            except EvhError as error:
                return rendered("compare", name, found=None, lines=[str(error)], was=was, now=now)
            flips = [
                [f.item_id, f.is_better, f.baseline_output, f.candidate_output] for f in found.flips
            ]
            values = {"found": found, "flips": flips, "items": self._items_name(now)}
            return rendered(
                "compare", name, lines=list(sentences(found)), was=was, now=now, **values
            )

        return File(name, _stamp(self._states[was.path], self._states[now.path]), page)

    def _dataset_stamp(self, dataset_id: str) -> str:
        with suppress(BadFile):
            return _stamp(
                data_part(self._project, dataset_id),
                (self._project.data / "materialized" / dataset_id).exists(),
            )
        return "broken"


def _stamp(*values: Any) -> str:
    return sha256_of_text(f"{own_stamp()}{values}")[:16]


def _made(name: str, content: str) -> File:
    return File(name, _stamp(sha256_of_text(content)), lambda: content)


def _page(template: str, name: str, **values: Any) -> File:
    return _made(name, rendered(template, name, **values))
