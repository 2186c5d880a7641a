"""Trying an arm on a few of its own items before its full run. No run is written."""

import asyncio
import itertools
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from evh_assets.actions.plan import ArmPlan
from evh_assets.actions.session import Session, check_runnable, items_of, opened
from evh_assets.adapters.module import AdapterCrashed, ModuleAnswerer
from evh_assets.adapters.module_scorer import scored
from evh_assets.adapters.retrying import Retrier
from evh_assets.adapters.scorers import Scorer
from evh_assets.domain.changes import brief, listed
from evh_assets.domain.chat_settings import reasoning_is_off
from evh_assets.domain.errors import Unreachable
from evh_assets.domain.facts import Facts, states_a_build
from evh_assets.domain.flags import Check, Flag, evh_command, judged
from evh_assets.domain.item import CallFailed, Item
from evh_assets.domain.record import PINS
from evh_assets.domain.route import route_flags
from evh_assets.domain.secrets import redacted
from evh_assets.domain.smoke_checks import (
    Tried,
    call_flags,
    is_deterministic,
    item_flags,
    projection,
)
from evh_assets.domain.tally import SCORE_ERROR
from evh_assets.domain.values import Doc, present
from evh_assets.store.smokes import write_smoke

_MOST_TRIES = 4
_MOST_CALLS_KEPT = 20
_REPORTED_SETTINGS = ("model", "reasoning_effort", "reasoning", "max_tokens", "call_timeout_s")


@dataclass(frozen=True)
class Trial:
    """What trying an arm showed, before anyone's accepted flags are set apart."""

    flags: list[Flag]
    report: Doc
    facts: Facts
    build: Doc = field(default_factory=dict)  # what the live deployment said of itself
    libraries: dict[str, str] = field(default_factory=dict)  # that ran it, if it ran in process


def smoke_arm(plan: ArmPlan, items: int = 3, *, record: bool = True) -> Check:
    trial = try_arm(plan, items)
    check = judged(plan.id, trial.flags, trial.report, trial.facts, (plan.record, plan.deployment))
    if record:
        write_smoke(plan.project, plan.id, plan.arm.model_record, check.block())
    again = evh_command("arm-smoke", "--config", plan.id)
    edit = f"edit {plan.project.relative(plan.path)}, then: {again}"
    return replace(check, flags=[replace(flag, fix=flag.fix or edit) for flag in check.flags])


def try_arm(plan: ArmPlan, items: int) -> Trial:
    """The first items, the first one again, and the longest."""
    try:
        return asyncio.run(_try_arm(plan, items))
    except AdapterCrashed as crash:
        return Trial([Flag("runs", str(crash))], {"ran": 0}, plan.facts())


async def _try_arm(plan: ArmPlan, count: int) -> Trial:
    n_items = check_runnable(plan)["n_items"]
    first = list(itertools.islice(items_of(plan), count))
    longest = max(items_of(plan), key=lambda item: len(item.input) + len(str(item.columns)))
    async with opened(plan) as session:
        before = session.seen
        tried = [await _try(session, first[0])]
        again = await _try(session, first[0]) if tried[0].answer else None
        if not tried[0].failure or tried[0].failure.fault != "final":
            tried += [await _try(session, item) for item in first[1:]]
            tried += [await _try(session, longest)] if longest not in first else []
        after = await session.observe()
        calls = [call for one in tried for call in one.calls]
        flags = [*item_flags(tried, again), *call_flags(calls, plan.params), *_build_flags(session)]
        told = [call for one in tried if one.answer for call in one.calls or [{}]]
        flags += route_flags(plan.call_params.get("provider_routing"), told)
        if before.stamp != after.stamp:
            fix = evh_command("arm-smoke", "--config", plan.id)
            flags.append(Flag("build", "the model's name was pointed anew during the smoke", fix))
        # The first call also pays for loading the model, so its repeat stands in for it.
        warm = [again, *tried[1:]] if again and again.answer else tried
        load_s = (session.warmup_ms or 0) / 1000 + max(0, tried[0].seconds - warm[0].seconds)
        reports = [one.report() for one in tried]
        reports[0] |= present({"deterministic": is_deterministic(tried[0], again)})
        costs = [one.report().get("cost_usd") for one in (*tried, again) if one and one.answer]
        report = (
            {
                "ran": sum(one.answer is not None for one in tried),
                "pinned": any(
                    after.build.get(pin) for pin in PINS
                ),  # by the live deployment itself
                "items": reports,
                "calls": calls[:_MOST_CALLS_KEPT],
                "projection": projection(warm[:count], warm, n_items, load_s),
                "spent_usd": None if None in costs else sum(cost or 0 for cost in costs),
                "settings": present({key: plan.params.get(key) for key in _REPORTED_SETTINGS}),
            }
            | present({"notes": _unenforced(session, tried) or None})
        )
        report = json.loads(redacted(json.dumps(report)))
        flags = [replace(flag, fix=flag.fix or _fix(plan, flag)) for flag in flags]
        libraries = {} if plan.address else session.libraries()
        return Trial(flags, report, session.facts(), after.build, libraries)


async def _try(session: Session, item: Item) -> Tried:
    if isinstance(session.answerer, ModuleAnswerer) and "seed" not in session.plan.params:
        session.answerer.use_seed(0)
    began = time.perf_counter()
    try:
        [answer] = await Retrier(most_tries=_MOST_TRIES).call(
            lambda: session.answerer.answer([item])
        )
    except CallFailed as failure:
        if failure.fault == "unreachable":
            raise Unreachable(str(failure)) from failure
        return Tried(item, time.perf_counter() - began, failure=failure)
    unscorable = why_unscorable(answer.output, item, session.scorer)
    return Tried(item, (answer.latency_ms or 0) / 1000, answer, unscorable=unscorable)


def why_unscorable(output: str, item: Item, scorer: Scorer) -> str | None:
    row = scored({"output": output}, item, scorer)
    if row.get("unreadable"):
        return f"the scorer cannot read {brief(redacted(output))!r}"
    return "the scorer returned nothing" if len(row) == 1 else row.get(SCORE_ERROR)


def _unenforced(session: Session, tried: list[Tried]) -> list[str]:
    """What cannot be held for an adapter that makes its own calls elsewhere."""
    plan, answers = session.plan, [one.answer for one in tried if one.answer]
    if not isinstance(plan.instrument.adapter, Path) or not (plan.address or plan.is_hosted):
        return []
    gaps = {
        "the live build, since no server that tells it is at its `url`": not session.seen.build,
        "routes, reasoning and cut-offs, since it gives no meta['calls']": not all(
            answer.calls for answer in answers
        ),
        "a budget, since it gives no cost": any(answer.cost_usd is None for answer in answers),
        "a deadline, since the arm has no call_timeout_s": not (
            plan.params.get("call_timeout_s") or plan.params.get("timeout_s")
        ),
        "truncated prompts, fallbacks and cached answers, which only it can see": True,
    }
    return [f"not enforced for this adapter: {gap}" for gap, is_open in gaps.items() if is_open]


def _build_flags(session: Session) -> Iterator[Flag]:
    plan = session.plan
    if changes := session.moved():
        fix = f"{session.adopting_command()} && {evh_command('arm-smoke', '--config', plan.id)}"
        yield Flag("build", f"the live deployment differs from its record: {listed(changes)}", fix)
    if plan.deployment:
        pinned = states_a_build(session.facts()["deployment"])
    else:
        pinned = not plan.record or all(found.is_pinned for found in plan.record.deployments)
    if not pinned:
        yield Flag(
            "where it ran", "the build is not pinned: there is no digest, revision or file hash"
        )


def _fix(plan: ArmPlan, flag: Flag) -> str | None:
    if flag.kind == "reasoning" and plan.record and not reasoning_is_off(plan.params):
        return evh_command(
            "model-set", plan.record.model_id, "reasoning_effort=none", "--why", "REASON"
        )
    return None
