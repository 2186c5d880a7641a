"""A complete run, as far as listing, staleness and results need it."""

from dataclasses import dataclass

from evh_assets.domain.facts import Facts, facts_of, states_a_build
from evh_assets.domain.fingerprint import PARTS, VERSION, unsound_hashes
from evh_assets.domain.record import PINS
from evh_assets.domain.values import Doc

_ABSURD = 1e100  # with NaN and infinity, it is no score
_ADDRESSING = ("model", "machine", "provider", "url", "base_url")


@dataclass(frozen=True, slots=True)
class RunSummary:
    path: str  # from the project's root; only this identifies a run
    run_id: str
    config_id: str
    dataset_id: str
    created_at: str
    measured_at: str  # when the model answered, which for a derived run is its source's time
    created_us: int  # orders runs that ended in one second
    n_items: int
    primary_metric: str | None
    scores: dict[str, float]
    lower_is_better: bool
    spread: Doc | None  # of the primary metric over the items: n, sd, binary
    counts: dict[str, int] | None
    cost_usd: float | None
    derived: str | None  # rescore, judge or reparse
    repeat_index: int | None
    model_record: str | None
    deployment_id: str | None
    addressing: Doc  # the params that say which model was asked, and where
    version: int | None  # of its fingerprint
    hashes: dict[str, str | None]  # `hash`, and each part's own by the part's name
    unsound: list[str]  # the hashes that do not recompute
    deployment: str | None  # its id in the fingerprint
    facts: Facts
    verified: bool  # it states a build, and the live deployment bore that out

    @property
    def order(self) -> tuple[str, int, str]:
        return self.created_at, self.created_us, self.path

    @property
    def score(self) -> float | None:
        return self.scores.get(self.primary_metric or "")

    @property
    def stands_for_its_arm(self) -> bool:
        return self.derived != "judge" and "/runs-judged/" not in f"/{self.path}"


def summary_fields(metrics: Doc) -> Doc:
    """All of a summary but its path, from `metrics.json`."""
    fingerprint = metrics.get("fingerprint") or {}
    params = metrics.get("params") or {}
    facts = facts_of(fingerprint, params) if fingerprint.get("version") == VERSION else {}
    scores = {
        key: value
        for key, value in metrics["scores"].items()
        if isinstance(value, int | float) and abs(value) < _ABSURD
    }
    primary = metrics.get("primary_metric")
    return {
        **{key: str(metrics[key]) for key in ("run_id", "config_id", "dataset_id", "created_at")},
        **{key: metrics.get(key) for key in ("counts", "spread", "repeat_index")},
        **{key: metrics.get(key) for key in ("model_record", "deployment_id")},
        "measured_at": str(metrics.get("source_created_at") or metrics["created_at"]),
        "created_us": int(metrics.get("created_us", 0)),
        "n_items": int(metrics["n_items"]),
        "primary_metric": primary,
        "scores": scores,
        "lower_is_better": (metrics.get("metric_directions") or {}).get(primary) == "lower",
        "cost_usd": scores.get("total_cost_usd"),
        "derived": (metrics.get("derived") or {}).get("kind"),
        "addressing": {key: params[key] for key in _ADDRESSING if key in params},
        "version": fingerprint.get("version"),
        "hashes": {"hash": fingerprint.get("hash")}
        | {part: fingerprint.get(f"{part}_sha256") for part in PARTS},
        "unsound": unsound_hashes(fingerprint),
        "deployment": (fingerprint.get("deployment") or {}).get("id"),
        "facts": facts,
        "verified": _is_verified(facts, fingerprint, metrics.get("observed")),
    }


def _is_verified(facts: Facts, fingerprint: Doc, observed: Doc | None) -> bool:
    if not facts:
        return False
    if observed is not None and fingerprint["deployment"].get("source") == "record":
        return any((observed.get("end") or {}).get(pin) for pin in PINS)
    weights = fingerprint["deployment"].get("weights") or {}
    return states_a_build({f"weights.{key}": value for key, value in weights.items()})
