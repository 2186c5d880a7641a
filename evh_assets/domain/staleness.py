"""The one rule: a result is stale when a fact that it recorded would now be another."""

from collections.abc import Iterable, Iterator
from typing import Any

from evh_assets.domain.changes import Change
from evh_assets.domain.facts import HARNESS_NAME, Facts, deployment_facts
from evh_assets.domain.record import Deployment, Record
from evh_assets.domain.values import Doc, flattened, sha256_of, whole_numbers

FILE_HASH_SUFFIX = "_file_sha256"
_SHORTENED = ("weights.digest", "weights.file_hash", "weights.revision")
_SHORTEST_HASH = 6
_ANY_CASE = ("server.name", "weights.quantization", "weights.precision")
# A record's deployment and one derived from params give these two different meanings.
BY_SOURCE = ("id", "provider", "in_process", "hosted.", "server.url", "where.machine")
_BUILD_FIELDS = {
    "digest": "weights.digest",
    "revision": "weights.revision",
    "file_hash": "weights.file_hash",
    "quantization": "weights.quantization",
}


def why_stale(recorded: Facts, *current: Facts) -> list[Change]:
    """Each fact that moved; empty when fresh. `current` is the record's view, and the live one."""
    by_evh = recorded.get("instrument", {}).get("harness", HARNESS_NAME) != HARNESS_NAME
    found: dict[tuple[str, str], Change] = {}
    for now in current:
        for part in recorded.keys() & now.keys():
            if recorded[part] != now[part] or part == "settings":
                for change in _PART_RULES[part](recorded[part], now[part], by_evh):
                    found[part, change.field] = change
    return [found[key] for key in sorted(found)]


def build_changes(record: Record, deployment: Deployment, build: Doc) -> list[Change]:
    """How a live build differs from its record. What the record lacks is no change."""
    live = deployment_facts(record, deployment.seen_as(build))
    return why_stale({"deployment": deployment_facts(record, deployment)}, {"deployment": live})


def behaviour_alarm(deployment: Deployment | None) -> list[Change]:
    """A standing verdict of "changed" counts against every result, as a moved tag does."""
    if not (deployment and deployment.behaviour and deployment.behaviour_changed):
        return []
    return [
        Change("deployment", "behaviour", f"as on {deployment.behaviour.since[:10]}", "changed")
    ]


def builds_since(record: Record, deployment: Deployment, moment: str) -> list[Change]:
    """For a result that recorded no build: what the history says has been replaced since."""
    first: dict[str, Any] = {}
    prefix = f"deployment {deployment.id}: "
    for entry in record.history:
        if entry.what.startswith(prefix) and entry.was is not None and entry.is_after(moment):
            first.setdefault(entry.what.removeprefix(prefix), entry.was)
    changes = []
    for key, was in first.items():
        field, now = _BUILD_FIELDS.get(key, key), getattr(deployment, key, None)
        if key in Deployment.model_fields and not same_fact(field, was, now):
            changes.append(Change("deployment", field, was, now))
    return changes


def build_fields(build: Doc) -> Doc:
    """A live build under the field names of a fingerprint."""
    return {_BUILD_FIELDS.get(key, key): value for key, value in flattened(build).items()}


def live_changes(was: Doc, now: Doc) -> list[Change]:
    """Between two live builds. What only one of them tells is no change."""
    was, now = build_fields(was), build_fields(now)
    return list(_differing("deployment", was, now, sorted(was.keys() & now.keys())))


def same_fact(field: str, was: Any, now: Any) -> bool:
    if isinstance(was, str) and isinstance(now, str):
        if field in _SHORTENED and min(len(was), len(now)) >= _SHORTEST_HASH and _is_hex(was + now):
            return was.startswith(now) or now.startswith(was)
        return was.lower() == now.lower() if field in _ANY_CASE else was == now
    if type(was) is type(now) and not isinstance(was, list | dict):
        return bool(was == now)
    return sha256_of(whole_numbers(was)) == sha256_of(whole_numbers(now))


def _is_hex(text: str) -> bool:
    return not text.strip("0123456789abcdef")


def _differing(part: str, was: Doc, now: Doc, fields: Iterable[str]) -> Iterator[Change]:
    for field in fields:
        # An explicit null is a setting of its own: `temperature: null` leaves the default of 0 out.
        one_sided = part == "settings" and (field in was) != (field in now)
        if one_sided or not same_fact(field, was.get(field), now.get(field)):
            yield Change(part, field, was.get(field), now.get(field))


def _deployment_changes(was: Doc, now: Doc, by_evh: bool) -> Iterator[Change]:
    known = {field for field in was.keys() & now.keys() if not field.startswith("params.")}
    if ("record" in was) != ("record" in now):
        known = {field for field in known if not field.startswith(BY_SOURCE)}
        if not by_evh:
            known.add("record")
    elif "record" in now:
        known.add("behaviour_adopted")
    if by_evh:
        known.discard("in_process")  # evh called no record's deployment in process
    if "hosted.provider" in known:  # a route that is pinned, freed or reshaped is a choice
        known |= {field for field in was.keys() | now.keys() if field.startswith("hosted.route")}
    changes = list(_differing("deployment", was, now, known))
    yield from changes
    asked = (field for field in was.keys() | now.keys() if field.startswith("params."))
    for change in _differing("deployment", was, now, asked):
        if not any((change.was, change.now) == (told.was, told.now) for told in changes):
            yield change


def _settings_changes(was: Doc, now: Doc, by_evh: bool) -> Iterator[Change]:
    was, now = flattened(was), flattened(now)
    fields = was.keys() | now.keys()
    # A file's hash is unknown where evh never wrote it, or where this checkout lacks the file.
    unknown = {field for field in was.keys() ^ now.keys() if field.endswith(FILE_HASH_SUFFIX)}
    return _differing("settings", was, now, fields - unknown)


def _data_changes(was: Doc, now: Doc, by_evh: bool) -> Iterator[Change]:
    return _differing("data", was, now, was.keys() & now.keys())


def _instrument_changes(was: Doc, now: Doc, by_evh: bool) -> Iterator[Change]:
    fields = was.keys() & now.keys() if by_evh else was.keys() | now.keys()
    for role in ("adapter", "scorer"):
        if f"{role}.absent" in now:
            fields = {field for field in fields if not field.startswith(role)}
    return _differing("instrument", was, now, fields - {"harness"})


_PART_RULES = {
    "instrument": _instrument_changes,
    "data": _data_changes,
    "deployment": _deployment_changes,
    "settings": _settings_changes,
}
