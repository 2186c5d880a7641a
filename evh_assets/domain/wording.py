"""Figures in words, the same in every face."""

import re


def slug(text: str) -> str:
    return re.sub(r"\W+", "_", text.lower()).strip("_") or "x"


def usd(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.2g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    if 0 < seconds < 0.01:
        return f"{seconds * 1000:.2g} ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def milliseconds(value: float | None) -> str:
    return duration(value and value / 1000)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def score(value: float | None) -> str:
    return "none" if value is None else f"{value:.4f}"


def interval(bounds: tuple[float, float] | None, *, signed: bool = False) -> str:
    sign = "+" if signed else ""
    return " to ".join(f"{bound:{sign}.3f}" for bound in bounds) if bounds else "unknown"
