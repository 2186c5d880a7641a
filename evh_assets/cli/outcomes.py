"""The steps of a launch, as a person reads them."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from evh_assets.cli.runs import headline
from evh_assets.cli.text import one_line

if TYPE_CHECKING:
    from evh_assets.actions.steps import Outcome


def outcome_text(outcome: "Outcome") -> str:
    result: str = outcome.state
    if outcome.state == "done" and outcome.check:
        result = outcome.check.verdict
    elif outcome.state == "done" and outcome.run:
        result = headline(outcome.run)
    lines = [f"{outcome.kind} {outcome.id}: {': '.join(filter(None, [result, outcome.detail]))}"]
    for flag in outcome.check.flags if outcome.check else ():
        lines += [f"  ! {flag}", *([f"      to resolve: {flag.fix}"] if flag.fix else [])]
    return "\n".join(map(one_line, lines))


def tally_text(outcomes: Sequence["Outcome"]) -> str:
    counts = Counter(outcome.state for outcome in outcomes)
    return ", ".join(f"{counts[state]} {state}" for state in ("done", "skipped", "failed"))


def checks_exit_code(outcomes: Sequence["Outcome"]) -> int:
    flagged = any(outcome.check and outcome.check.flags for outcome in outcomes)
    return max([int(flagged), *(outcome.exit_code for outcome in outcomes)])
