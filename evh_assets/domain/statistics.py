"""Whether a difference between two runs is more than chance. SciPy loads only when it is used."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evh_assets.domain.values import Doc

ALPHA = 0.05
_Z = 1.959963984540054
_SEED = 0
_FEW_ITEMS = 30
_WORTH_KNOWING = 0.05  # a right-or-wrong sample that cannot rule this much out is too small

Interval = tuple[float, float]


@dataclass(frozen=True)
class Paired:
    metric: str
    n: int
    difference: float  # the candidate's mean less the baseline's
    interval: Interval | None  # 95%
    p_value: float
    better: int  # items that the candidate wins
    worse: int
    test: str
    verdict: str  # better, worse, no significant difference, or too few items to tell


def mean_interval(mean: float | None, spread: Doc | None) -> Interval | None:
    """95%: Wilson's for right or wrong, and otherwise Student's."""
    if mean is None or not spread:
        return None
    n = spread["n"]
    if spread["binary"] and 0 <= mean <= 1:
        middle = (mean + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
        half = _Z * math.sqrt(mean * (1 - mean) / n + _Z**2 / (4 * n * n)) / (1 + _Z**2 / n)
        return max(0.0, middle - half), min(1.0, middle + half)
    return _student(mean, spread["sd"], n) if spread["sd"] is not None else None


def paired(metric: str, pairs: Sequence[tuple[float, float]], *, lower_is_better: bool) -> Paired:
    """`pairs` hold each shared item's baseline and candidate value."""
    gaps, n = [candidate - baseline for baseline, candidate in pairs], len(pairs)
    mean, up, down = math.fsum(gaps) / n, sum(g > 0 for g in gaps), sum(g < 0 for g in gaps)
    interval: Interval | None
    if {value for pair in pairs for value in pair} <= {0, 1}:
        test, p_value = "exact McNemar", _mcnemar(up, down)
        interval = -_tango_upper(down, up, n), _tango_upper(up, down, n)
        too_few = max(map(abs, interval)) > _WORTH_KNOWING
    else:
        test, p_value = "paired permutation", _permutation([gap for gap in gaps if gap])
        squares = math.fsum((gap - mean) ** 2 for gap in gaps)
        interval = _student(mean, math.sqrt(squares / (n - 1)), n) if n > 1 else None
        too_few = n < _FEW_ITEMS
    verdict = "too few items to tell" if too_few else "no significant difference"
    if p_value < ALPHA:
        verdict = "better" if (mean > 0) != lower_is_better else "worse"
    better, worse = (down, up) if lower_is_better else (up, down)
    return Paired(metric, n, mean, interval, p_value, better, worse, test, verdict)


def _student(mean: float, sd: float, n: int) -> Interval:
    from scipy.special import stdtrit

    half = float(stdtrit(n - 1, 1 - ALPHA / 2)) * sd / math.sqrt(n)
    return mean - half, mean + half


def _mcnemar(up: int, down: int) -> float:
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(up, down), up + down, 0.5))) if up + down else 1.0


def _tango_upper(up: int, down: int, n: int) -> float:
    """Tango's score interval, which keeps its coverage where few items differ and Wald's fails."""
    low, high = (up - down) / n, 1.0
    for _ in range(50):
        gap = (low + high) / 2
        linear = -up - down + (2 * n - up + down) * gap
        root = math.sqrt(max(0.0, linear**2 + 8 * n * down * gap * (1 - gap)))
        variance = n * (2 * (root - linear) / (4 * n) + gap * (1 - gap))
        inside = n * gap - (up - down) <= _Z * math.sqrt(max(0.0, variance))
        low, high = (gap, high) if inside else (low, gap)
    return low


def _permutation(gaps: Sequence[float]) -> float:
    """Each item's two values are swapped at random, with a fixed seed."""
    import numpy as np

    if not gaps:
        return 1.0
    values, chance = np.sort(np.array(gaps)), np.random.default_rng(_SEED)
    batches, each = (100, 100) if len(gaps) <= 2000 else (100, 20)
    seen, as_far = abs(values.sum()) * (1 - 1e-9), 0
    for _ in range(batches):
        swapped = chance.integers(0, 2, (each, len(gaps)), dtype=np.int8)
        as_far += int((abs(values.sum() - 2 * (swapped @ values)) >= seen).sum())
    return (as_far + 1) / (batches * each + 1)
