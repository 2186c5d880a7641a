"""An onboarding or a smoke, as a person reads it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evh_assets.cli.shell import Report
from evh_assets.cli.text import one_line
from evh_assets.domain.wording import counted, duration, usd

if TYPE_CHECKING:
    from evh_assets.domain.flags import Check


def check_report(title: str, check: "Check") -> Report:
    """`title` is ONBOARD or SMOKE."""
    return Report(check, lambda: check_text(title, check), int(check.verdict != "PASS"))


def check_text(title: str, check: "Check") -> str:
    return "\n".join([*map(one_line, _lines(check)), f"{title} {check.verdict}"])


def _lines(check: "Check") -> Iterator[str]:
    yield check.id
    report = check.report
    for key in ("tokens_per_s", "deterministic", "json_valid"):
        if report.get(key) is not None:
            yield f"  {key.replace('_', ' ')}: {str(report[key]).lower()}"
    for item in report.get("items", ()):
        result = "failed" if "error" in item else counted(item["output_chars"], "character")
        yield f"  {item['item']}: {duration(item['s'])}, {result}"
    if (projected := report.get("projection", {})).get("minutes") is not None:
        typical, worst = (duration(projected[key] * 60) for key in ("minutes", "worst_minutes"))
        cost = usd(projected["usd"])
        cost += f" (at worst {usd(projected['worst_usd'])})" if projected["usd"] else ""
        yield (
            f"  all {counted(projected['items'], 'item')}, one at a time: {typical} (at worst "
            f"{worst}) and {duration(projected['load_s'])} to load; cost {cost}"
        )
    for note in report.get("notes", ()):
        yield f"  note: {note}"
    for flag in check.accepted:
        yield f"  accepted {flag}"
    for flag in check.flags:
        yield f"  ! {flag}"
        if flag.fix:
            yield f"      to resolve: {flag.fix}"
