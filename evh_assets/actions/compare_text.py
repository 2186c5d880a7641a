"""A comparison in words, the same in a terminal, a pull request, a page and Dagster."""

from collections.abc import Iterator

from evh_assets.actions.compare import Comparison
from evh_assets.domain.changes import brief
from evh_assets.domain.markup import markdown_block, markdown_table, markdown_text
from evh_assets.domain.wording import counted, interval, milliseconds, score, usd

FLIPS_SHOWN = 10


def sentences(found: Comparison) -> Iterator[str]:
    was, now = found.baseline, found.candidate
    if not found.moved:
        yield "No part moved."
    for part in found.moved:
        changes = (c.field if c.diff else str(c) for c in found.changes if c.part == part)
        yield f"{part} differs: {'; '.join(changes)}"
    if found.not_comparable:
        yield "Not comparable: " + ", ".join(f"{c.part}.{c.field}" for c in found.not_comparable)
    yield from found.notes
    if test := found.paired:
        yield (
            f"{test.metric} {score(was.score)} → {score(now.score)}: {test.verdict}. Difference "
            f"{test.difference:+.4f}, 95% interval {interval(test.interval, signed=True)}, "
            f"p = {test.p_value:.4g} ({test.test})"
        )
        differ = (
            "" if found.outputs_differ is None else f"; {found.outputs_differ:,} outputs differ"
        )
        yield f"Of {counted(test.n, 'item')}: {test.better:,} better, {test.worse:,} worse{differ}"
    elif found.metric and "data" not in found.moved:
        yield f"{found.metric} {score(was.score)} → {score(now.score)}"
    latencies = (milliseconds(side.latency_ms) for side in (was, now))
    warning = f" (mind: {found.speed_warning})" if found.speed_warning else ""
    yield f"Latency {' → '.join(latencies)}{warning}"
    yield f"Cost {usd(was.cost_usd)} → {usd(now.cost_usd)}"


def sides(found: Comparison) -> Iterator[str]:
    for role, side in (("baseline", found.baseline), ("candidate", found.candidate)):
        unpinned = "" if side.verified else " (unverified: no build recorded)"
        yield f"{role}: {side.path} on {side.deployment}{unpinned}"


FLIP_HEADER = ("item", "candidate is", "baseline", "candidate")


def flip_rows(found: Comparison) -> list[tuple[str, ...]]:
    """The worse ones first."""
    flips = sorted(found.flips, key=lambda flip: flip.is_better)[:FLIPS_SHOWN]
    return [
        (
            f.item_id,
            "better" if f.is_better else "worse",
            brief(f.baseline_output),
            brief(f.candidate_output),
        )
        for f in flips
    ]


def as_markdown(found: Comparison) -> str:
    blocks = ["\n".join(f"- {markdown_text(line)}" for line in (*sides(found), *sentences(found)))]
    blocks += [markdown_block(change.diff, "diff") for change in found.changes if change.diff]
    if rows := flip_rows(found):
        blocks += [f"{len(rows)} of {counted(len(found.flips), 'item')} that flipped:"]
        blocks += [markdown_table(FLIP_HEADER, rows)]
    return "\n\n".join(blocks)
