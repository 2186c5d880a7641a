"""A record's history, with each arm's smoke and score before and after each change."""

from collections.abc import Sequence
from dataclasses import dataclass

from evh_assets.actions.snapshot import Snapshot
from evh_assets.domain.record import HistoryEntry, Record, smoke_note


@dataclass(frozen=True)
class Effect:
    config_id: str
    smoke_before: str | None
    smoke_after: str | None
    score_before: float | None
    score_after: float | None


def history_of(
    snapshot: Snapshot, record: Record, arms: Sequence[str]
) -> list[tuple[HistoryEntry, list[Effect]]]:
    """Newest first. "After" is the first result that followed the change."""
    latest = {
        arm: smoke_note(block.status, block.at, block.made_with)
        for arm, block in record.smokes.items()
    }
    history = []
    for index, entry in enumerate(record.history):
        later = [*(other.smokes or {} for other in record.history[index + 1 :]), latest]
        effects = (
            _effect(snapshot, entry, arm, later) for arm in arms if _concerns(snapshot, entry, arm)
        )
        history.append((entry, [effect for effect in effects if effect]))
    return history[::-1]


def _concerns(snapshot: Snapshot, entry: HistoryEntry, config_id: str) -> bool:
    plan = snapshot.arms.get(config_id)
    if entry.what.startswith("deployment ") and plan and plan.deployment:
        return entry.what.startswith(f"deployment {plan.deployment.id}: ")
    return entry.to is not None


def _effect(
    snapshot: Snapshot, entry: HistoryEntry, arm: str, later: Sequence[dict[str, str]]
) -> Effect | None:
    known = [smokes[arm] for smokes in later if arm in smokes]
    earlier = [
        smoke for smoke in known if not entry.time and entry.is_after(smoke.partition(" ")[2][:20])
    ]
    before = (entry.smokes or {}).get(arm) or next(iter(earlier), None)
    after = next((smoke for smoke in known if smoke != before), None)
    runs = snapshot.history.get(arm, [])
    count = sum(entry.is_after(f"{run.measured_at[:19]}.{run.created_us:06}Z") for run in runs)
    if not (known or before or runs):
        return None
    smokes = [smoke and smoke.partition(" ")[0].upper() for smoke in (before, after)]
    scores = runs[count - 1].score if count else None, runs[count].score if runs[count:] else None
    return Effect(arm, smokes[0], smokes[1], *scores)
