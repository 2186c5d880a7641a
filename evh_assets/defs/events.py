"""Keeping Dagster's event log in step with the files, of which it is only a cache."""

import itertools
import math
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import dagster as dg

from evh_assets.defs.graph import Node
from evh_assets.defs.states import ORDER_ONLY, State, States

CODE_VERSION = "1"  # without one, Dagster does not read the input tags
STAMP = "evh/stamp"
# These names are only half public: Dagster is pinned, and a contract test holds them.
_VERSION, _INPUT = "dagster/data_version", "dagster/input_data_version/"
_KEYS_AT_ONCE = 5000


@dataclass(frozen=True)
class Current:
    """A node as the files have it, with the version that each of its parents has now."""

    node: Node
    state: State | None
    inputs: Mapping[dg.AssetKey, str]

    def tags(self) -> dict[str, str]:
        assert self.state
        tags = {
            _VERSION: self.state.version,
            f"{_VERSION}_is_user_provided": "true",
            STAMP: self.state.stamp,
        }
        if self.node.is_executable:
            tags["dagster/code_version"] = CODE_VERSION
        for parent, version in self.inputs.items():
            name = parent.to_user_string()
            tags[_INPUT + name] = (
                f"before-{self.state.stamp}" if parent in self.state.moved else version
            )
            tags[f"dagster/input_event_pointer/{name}"] = "NULL"
        return tags

    def is_shown_by(self, tags: Mapping[str, str]) -> bool:
        """Whether Dagster, reading these tags, shows this result, stale for the right parents.

        So a parent that moves, or moves back, adds no event to its results' history.
        """
        assert self.state
        stored = {
            key.removeprefix(_INPUT): seen for key, seen in tags.items() if key.startswith(_INPUT)
        }
        return (
            (tags.get(STAMP), tags.get(_VERSION)) == (self.state.stamp, self.state.version)
            and len(stored) == len(self.inputs)
            and all(
                (name := parent.to_user_string()) in stored
                and (stored[name] != version) == (parent in self.state.moved)
                for parent, version in self.inputs.items()
            )
        )

    def events(self) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
        assert self.state
        yield dg.AssetMaterialization(
            self.node.key, metadata=self.state.metadata(), tags=self.tags()
        )
        for name, (passed, detail) in self.state.checks.items():
            yield dg.AssetCheckEvaluation(
                self.node.key, name, passed, severity=dg.AssetCheckSeverity.WARN, description=detail
            )


def current(states: States, nodes: Iterable[Node]) -> list[Current]:
    """`nodes` has parents first. A parent that is left out, or missing, only orders."""
    versions: dict[dg.AssetKey, str] = {}
    found = []
    for node in nodes:
        if state := states.of(node):
            versions[node.key] = state.version
        parents = node.parents if node.is_executable else ()
        found.append(Current(node, state, {key: versions.get(key, ORDER_ONLY) for key in parents}))
    return found


def _behind(instance: dg.DagsterInstance, now: list[Current]) -> list[Current]:
    """What Dagster does not show as it is. A result whose file is gone is wiped here."""
    latest: dict[dg.AssetKey, dg.EventLogEntry | None] = {}
    for start in range(0, len(now), _KEYS_AT_ONCE):
        keys = [one.node.key for one in now[start : start + _KEYS_AT_ONCE]]
        latest |= instance.get_latest_materialization_events(keys)
    new, gone = [], []
    for one in now:
        event = latest.get(one.node.key)
        shown = event.asset_materialization if event else None
        if not one.state:
            gone += [one.node.key] if shown else []
        elif not shown or not one.is_shown_by(shown.tags or {}):
            new.append(one)
    if gone:
        instance.wipe_assets(gone)
    return new


def catch_up(instance: dg.DagsterInstance, now: list[Current], within_s: float = math.inf) -> int:
    """Report what is behind, as far as time allows, and say how many assets were."""
    new, began = _behind(instance, now), time.monotonic()
    with kept_open(instance):
        for one in itertools.takewhile(lambda _: time.monotonic() - began < within_s, new):
            for event in one.events():
                instance.report_runless_asset_event(event)
    return len(new)


@contextmanager
def kept_open(instance: dg.DagsterInstance) -> Iterator[None]:
    """Dagster connects anew for each event, and SQLite folds in its log at every last close."""
    path_of = getattr(instance.event_log_storage, "path_for_shard", None)
    with ExitStack() as stack:
        for path in (path_of(shard) for shard in ("index", "") if path_of):
            held = stack.enter_context(closing(sqlite3.connect(path, 60)))
            held.execute("pragma journal_mode = wal")
            held.execute("pragma schema_version")
        yield
