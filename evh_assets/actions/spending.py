"""The rule on money: a launch of many pays only within the project's budget for the day."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from evh_assets.domain.errors import Unfinished
from evh_assets.domain.values import timestamp
from evh_assets.domain.wording import usd
from evh_assets.store.files import lock
from evh_assets.store.project import Project
from evh_assets.store.runs import read_lines
from evh_assets.store.settings import read_settings, settings_path

# What an onboarding or a smoke is counted at when nobody knows its cost. Unknown is not zero.
UNPRICED_CHECK_USD = 0.05


class NotPaidFor(Unfinished):
    """Skipped, because nobody agreed to pay for it."""


@dataclass
class Purse:
    held_usd: float  # the most that the work may spend
    spent_usd: float | None = None  # set it when known; otherwise all that was held counts


def budget_left(project: Project) -> float:
    spent = sum(float(line.get("usd", 0)) for line in read_lines(_ledger(project)))
    return max(0.0, read_settings(project).daily_budget_usd - spent)


@contextmanager
def within_budget(
    project: Project, what: str, projected_usd: float | None, worst_usd: float | None = None
) -> Iterator[Purse]:
    """Hold money for one piece of work, so that launches side by side cannot pass the budget."""
    with lock(project, "spending"):
        left = budget_left(project)
        if left <= 0 or projected_usd is None or projected_usd > left:
            setting = f"daily_budget_usd in {project.relative(settings_path(project))}"
            raise NotPaidFor(
                f"its projected cost is {usd(projected_usd)}, and {usd(left)} is left of today's "
                f"budget: name it alone, confirm it with `evh refresh --yes`, or raise {setting}"
            )
        purse = Purse(min(left, max(projected_usd, worst_usd or 0)))
        _note(project, what, purse.held_usd)
    try:
        yield purse
    finally:
        if purse.spent_usd is not None:
            with lock(project, "spending"):
                _note(project, what, purse.spent_usd - purse.held_usd)


def _ledger(project: Project) -> Path:
    return project.data / ".spending" / f"{timestamp()[:10]}.jsonl"


def _note(project: Project, what: str, amount_usd: float) -> None:
    project.local("spending")
    with _ledger(project).open("a") as ledger:
        ledger.write(json.dumps({"at": timestamp(), "what": what, "usd": amount_usd}) + "\n")
