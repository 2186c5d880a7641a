"""Behaviour signatures: telling, from a few short answers, that an unpinned model has changed.

Each probe is judged against its own noise, and a change must show in several probes, twice, in
the same way. It shows that behaviour changed, never why.
"""

import itertools
import random
import statistics
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from evh_assets.domain.item import Answer

Verdict = Literal["same", "changed", "cannot tell"]

PROBE_TOKENS = 16  # the fewest that every host accepts
TOP_LOGPROBS = 5
BASELINE_ROUNDS = 3
_PROBES = 10
_ENOUGH = 3  # probes that must have moved
_LEAST_GAP = 0.03  # in mean log-probability; a rerun stays below it, and f16 to q8 lies above
_NOISE_MARGIN = 3
_TOO_NOISY = 0.3  # a probe whose reruns differ by more can tell nothing

# One line each, since a long prompt's answer also moves with a server's prompt cache.
_ASKS = (
    "Describe {} in one sentence.",
    "Give one surprising fact about {}.",
    "Begin a short story about {}.",
    "Write one line of a poem about {}.",
    "Invent a slogan for {}.",
)
_SUBJECTS = (
    "a lighthouse, the tide, an old clock, a beehive, night trains, fresh bread, a glacier, chess, "
    "a desert, paper maps, a violin, thunder, a harbour, copper, an orchard, a comet, a library, "
    "moss, a bicycle, a market, salt, an owl, a bridge, winter, a volcano, tea, a compass, silk"
)


class Sample(TypedDict):
    """One probe's answer. Each position is its chosen token, and its top log-probabilities."""

    text: str
    positions: list[tuple[str, dict[str, float]]]


Round = list[Sample]


def probes(seed: int = 0) -> list[str]:
    subjects = random.Random(seed).sample(_SUBJECTS.split(", "), _PROBES)
    return [ask.format(subject) for ask, subject in zip(itertools.cycle(_ASKS), subjects)]


def sample_of(answer: Answer) -> Sample:
    positions = [
        (str(at["token"]), {str(t["token"]): round(t["logprob"], 4) for t in at["top_logprobs"]})
        for at in answer.meta.get("logprobs", ())
        if at.get("top_logprobs")
    ]
    return {"text": (answer.reasoning or "") + answer.output, "positions": positions}


def distance(one: Sample, other: Sample) -> float:
    """The mean gap in log-probability, up to where the texts part. Without any: 1 if they do."""
    gaps = []
    for (chosen, top), (other_chosen, other_top) in zip(
        one["positions"], other["positions"], strict=False
    ):
        gaps += [min(abs(top[token] - other_top[token]), 5) for token in top.keys() & other_top]
        if chosen != other_chosen:
            break
    return statistics.fmean(gaps) if gaps else float(one["text"] != other["text"])


def noise(baseline: Sequence[Round]) -> float:
    """How far apart a deployment's own reruns lie."""
    return statistics.fmean(_spread(samples) for samples in zip(*baseline, strict=True))


def moved_probes(baseline: Sequence[Round], new: Sequence[Round]) -> int | None:
    """How many probes lie beyond their own noise in every new round; None if too few can tell."""
    moved = telling = 0
    for was, now in zip(zip(*baseline, strict=True), zip(*new, strict=True), strict=True):
        spread = max(_spread(was), _spread(now))
        if spread <= _TOO_NOISY and (was[0]["text"] or was[0]["positions"]):
            telling += 1
            gap = min(itertools.starmap(distance, itertools.product(was, now)))
            moved += gap > max(_LEAST_GAP, _NOISE_MARGIN * spread)
    return moved if telling >= _ENOUGH else None


async def judge(
    baselines: Sequence[Sequence[Round]], ask_round: Callable[[], Awaitable[Round]]
) -> tuple[Verdict, list[Round]]:
    """The verdict, and the rounds that it took. Each baseline is one accepted way to behave."""
    new: list[Round] = []
    for _ in range(2):
        new.append(await ask_round())
        counts = [moved_probes(baseline, new[-1:]) for baseline in baselines]
        if any(count is not None and count < _ENOUGH for count in counts):
            return "same", new
        if not any(counts):
            return "cannot tell", new
    confirmed = all((moved_probes(baseline, new) or 0) >= _ENOUGH for baseline in baselines)
    return "changed" if confirmed else "cannot tell", new


def _spread(samples: Sequence[Sample]) -> float:
    return max(itertools.starmap(distance, itertools.combinations(samples, 2)), default=0.0)
