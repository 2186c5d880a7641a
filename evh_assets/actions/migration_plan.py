"""All that a migration would write, worked out before any of it is."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.errors import BadFile
from evh_assets.domain.fingerprint import VERSION
from evh_assets.domain.migration import from_v4, up_to_date
from evh_assets.domain.record import Record, model_id_of
from evh_assets.domain.values import Doc, present
from evh_assets.store.files import read_json
from evh_assets.store.json_editing import with_value
from evh_assets.store.project import Project
from evh_assets.store.records import record_path
from evh_assets.store.rewrites import Rewrite, exact_text
from evh_assets.store.runs import METRICS, run_folders
from evh_assets.store.yaml_reading import read_yaml, validated
from evh_assets.store.yaml_writing import yaml_text


@dataclass(frozen=True)
class Skipped:
    path: str
    why: str


@dataclass
class MigrationPlan:
    rewrites: list[Rewrite] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    by_source: Counter[str] = field(default_factory=Counter)
    config_ids: list[str] = field(default_factory=list)  # of every run, migrated now or before


def plan_migration(project: Project) -> MigrationPlan:
    planner = _Planner(project)
    planner.runs()
    planner.baselines()
    planner.models()
    return planner.plan


class _Planner:
    def __init__(self, project: Project) -> None:
        self._project, self.plan = project, MigrationPlan()
        # By a run's folder name: the v5 fingerprints of those that can be a derived run's source.
        self._migrated: dict[str, list[Doc]] = defaultdict(list)
        self._already: dict[str, list[Doc]] = defaultdict(list)
        self._new_hashes: dict[tuple[str, str], list[str | None]] = defaultdict(list)

    def runs(self) -> None:
        derived = []
        for path in sorted(
            Path(folder, METRICS) for folder, done in run_folders(self._project) if done
        ):
            with self._skipping(path):
                metrics = read_json(path)
                version = (metrics.get("fingerprint") or {}).get("version")
                self.plan.config_ids.append(str(metrics.get("config_id")))
                if version == VERSION:
                    self._run(path, metrics, up_to_date(metrics), self._already)
                elif version != VERSION - 1:
                    age = "newer than this tool" if (version or 0) > VERSION else "older than v4"
                    self._skip(path, f"{age} (fingerprint version {version or 'none'})")
                elif metrics.get("derived"):
                    derived.append((path, metrics))
                else:
                    self._run(path, metrics, from_v4(metrics), self._migrated)
        for path, metrics in derived:
            with self._skipping(path):
                self._run(path, metrics, from_v4(metrics, self._source(path, metrics)), {})

    def baselines(self) -> None:
        for path in sorted((self._project.data / "baselines").glob("*.json")):
            with self._skipping(path):
                baseline = read_json(path)
                found = self._new_hashes[
                    baseline["promoted_from"], baseline.get("fingerprint_hash", "")
                ]
                if len(found) == 1 and found[0]:
                    self._change(path, "fingerprint_hash", found[0])
                    self.plan.counts["baselines"] += 1
                elif len(found) > 1:
                    self._skip(path, "its run is ambiguous: several have that name and hash")

    def models(self) -> None:
        old = self._project.data / "models.yaml"
        if not old.is_file():
            return
        with self._skipping(old):
            snapshot, records = Snapshot(self._project), dict[Path, Doc]()
            doc = dict(read_yaml(old, ["models.*.licence"]))
            for alias, known in (doc.pop("models", None) or {}).items():
                if not snapshot.aliased(alias):
                    model_id, number = model_id_of(alias), 1
                    while (
                        path := record_path(self._project, model_id)
                    ) in records or path.exists():
                        model_id = f"{model_id_of(alias)}-{(number := number + 1)}"
                    kind = "ml" if "/" in alias else "llm"
                    own = {"model_id": model_id, "kind": kind, "aliases": [alias]}
                    told = dict.fromkeys(("weights", "licence")) | (known or {})
                    records[path] = own | present(told)
                    validated(Record, records[path], old)
            for path, record in records.items():
                self._rewrite(path, yaml_text(record))
            self.plan.counts["records"] = len(records)
            if doc:
                self._skip(
                    old, f"kept for keys that are not models ({', '.join(doc)}): move them out"
                )
            else:
                self._rewrite(old, None)

    def _run(self, path: Path, metrics: Doc, new: Doc, sources: dict[str, list[Doc]]) -> None:
        old = metrics["fingerprint"]
        if new != old:
            self._change(path, "fingerprint", new)
            self._new_hashes[path.parent.name, old.get("hash")].append(new["hash"])
            self.plan.counts["updated" if old["version"] == VERSION else "migrated"] += 1
        if old["version"] != VERSION:
            self.plan.by_source[new["deployment"]["source"]] += 1
            self.plan.counts["in_process"] += new["deployment"]["in_process"]
        if not metrics.get("derived"):
            sources[path.parent.name].append(new)

    def _source(self, path: Path, metrics: Doc) -> Doc | None:
        name = metrics["derived"].get("from")
        found = self._migrated.get(name) or self._already.get(name) or []
        apart = any(part.startswith(("runs-judged", "runs-rescored")) for part in path.parts)
        # A rescore that was committed in place of its source names itself, and lacks nothing.
        if len(found) > 1 or (not found and (apart or name != path.parent.name)):
            problem = "ambiguous" if found else "missing"
            kept = "so, as in evh 0.6, it keeps its own deployment, settings and runner"
            self._skip(path, f"its source run {name} is {problem}, {kept}")
        return found[0] if len(found) == 1 else None

    def _change(self, path: Path, key: str, value: object) -> None:
        before = exact_text(path) or ""
        self._rewrite(path, with_value(before, key, value), before)

    def _rewrite(self, path: Path, after: str | None, before: str | None = None) -> None:
        if not path.is_relative_to(self._project.data):
            raise BadFile(path, "it lies outside the data folder")
        name = path.relative_to(self._project.data).as_posix()
        self.plan.rewrites.append(Rewrite(name, before or exact_text(path), after))

    def _skip(self, path: Path, why: str) -> None:
        self.plan.skipped.append(Skipped(self._project.relative(path), why))

    @contextmanager
    def _skipping(self, path: Path) -> Iterator[None]:
        try:
            yield
        except BadFile as error:
            self._skip(path, f"unreadable: {error.problem}")
        except (AttributeError, KeyError, TypeError) as error:
            self._skip(path, f"unreadable: it is not shaped as evh writes it ({error!r})")
