"""Where a chart's marks go. A template draws them as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evh_assets.actions.results import Result
from evh_assets.domain.run import RunSummary
from evh_assets.domain.wording import milliseconds, usd

_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 390, 14, 200  # in a picture of 420 by 245
_TICKS = 4
Axis = Callable[[float], float]


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    span: tuple[float, float] | None  # of the 95% interval
    result: Result
    number: int  # its row in the table beside the chart


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    marks: list[Mark]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    changes: list[float]  # where the deployment changed
    is_line: bool = False


def against(results: Sequence[Result], what: str) -> Chart | None:
    """Score against `cost` or `latency`. A result whose figure is unknown has no mark."""
    values = [result.cost_usd if what == "cost" else result.latency_ms for result in results]
    points = [
        (value, result, number)
        for number, (value, result) in enumerate(zip(values, results, strict=True), 1)
        if value is not None and result.score is not None and result.metric == results[0].metric
    ]
    if not points:
        return None
    x, ticks = _axis([0, *(point[0] for point in points)], _LEFT, _RIGHT)
    x_ticks = [(x(tick), (usd if what == "cost" else milliseconds)(tick)) for tick in ticks]
    x_title = "cost of the run" if what == "cost" else "mean latency"
    return _chart(f"{results[0].metric} against {what}", x_title, points, x, x_ticks, [])


def over_time(runs: Sequence[RunSummary], results: Sequence[Result]) -> Chart | None:
    """Runs in order, evenly spaced, oldest first."""
    points = [
        (float(index), result, len(results) - index)
        for index, result in enumerate(results)
        if result.score is not None and result.metric == results[-1].metric
    ]
    if not points:
        return None

    def x(index: float) -> float:
        return round(_LEFT + (index + 0.5) / len(results) * (_RIGHT - _LEFT), 1)

    moved = [
        x(index - 0.5)
        for index in range(1, len(runs))
        if deployment_moved(runs[index - 1], runs[index])
    ]
    x_ticks = [(x(index), results[index].at[:10]) for index in sorted({0, len(results) - 1})]
    title = f"{results[-1].metric} over time"
    return _chart(title, "runs, oldest first", points, x, x_ticks, moved, is_line=True)


def deployment_moved(before: RunSummary, after: RunSummary) -> bool:
    return before.hashes["deployment"] != after.hashes["deployment"]


def _chart(
    title: str,
    x_title: str,
    points: Sequence[tuple[float, Result, int]],
    x: Axis,
    x_ticks: list[tuple[float, str]],
    changes: list[float],
    *,
    is_line: bool = False,
) -> Chart:
    heights = [value for _, r, _ in points for value in (r.score or 0, *(r.interval or ()))]
    y, ticks = _axis(heights, _BOTTOM, _TOP)
    marks = [
        Mark(
            x(value),
            y(r.score or 0),
            r.interval and (y(r.interval[0]), y(r.interval[1])),
            r,
            number,
        )
        for value, r, number in points
    ]
    return Chart(
        title, x_title, marks, x_ticks, [(y(t), f"{t:.4g}") for t in ticks], changes, is_line
    )


def _axis(values: Sequence[float], start: int, end: int) -> tuple[Axis, list[float]]:
    """A scale whose ends and ticks are round numbers."""
    low, high = min(values), max(values)
    rough = (high - low or abs(high) or 1) / _TICKS
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough * (1 - 1e-9))
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)

    def place(value: float) -> float:
        return float(round(start + (value / step - first) / (last - first) * (end - start), 1))

    return place, [number * step for number in range(first, last + 1)]
