"""Seeded simulations: the tests keep their error rate, and the intervals their coverage."""

import random

import pytest
from scipy import stats

from evh_assets.domain.statistics import mean_interval, paired

TRIALS = 600


def right_or_wrong(chance, gain):
    """The candidate wins an item with chance 0.08 + gain, and loses one with chance 0.08."""
    return chance.choices([(0, 1), (1, 0), (1, 1)], [0.08 + gain, 0.08, 0.84 - gain])[0]


def graded(chance, gain):
    hardness = chance.random()
    return hardness + chance.expovariate(5), hardness + chance.expovariate(5) + gain


@pytest.mark.parametrize(("draw", "n"), [(right_or_wrong, 20), (right_or_wrong, 300), (graded, 25)])
@pytest.mark.parametrize("gain", [0, 0.1])
def test_false_alarms_are_rare_and_intervals_cover(draw, n, gain):
    chance = random.Random(0)
    tests = [
        paired("m", [draw(chance, gain) for _ in range(n)], lower_is_better=False)
        for _ in range(TRIALS)
    ]

    covered = sum(test.interval[0] <= gain <= test.interval[1] for test in tests) / TRIALS
    significant = sum(test.p_value < 0.05 for test in tests) / TRIALS
    assert 0.93 <= covered <= (1 if n == 20 else 0.975)
    assert significant <= 0.06 or gain
    assert significant > 0.9 or not gain or n < 300


def test_the_figures_are_scipys():
    test = paired("m", [(0, 1)] * 20 + [(1, 0)] * 23 + [(1, 1)] * 3037, lower_is_better=False)

    assert test.p_value == pytest.approx(stats.binomtest(23, 43).pvalue)
    assert test.verdict == "no significant difference"
    wilson = stats.binomtest(9, 10).proportion_ci(method="wilson")
    assert mean_interval(0.9, {"n": 10, "binary": True}) == pytest.approx(tuple(wilson))


def test_a_small_sample_says_so_and_lower_can_be_better():
    assert paired("m", [(1, 0)] * 3, lower_is_better=False).verdict == "too few items to tell"
    test = paired("m", [(3.0, 1.5)] * 40, lower_is_better=True)
    assert (test.verdict, test.better, test.difference) == ("better", 40, -1.5)
