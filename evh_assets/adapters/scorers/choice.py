"""The letter of a multiple-choice answer."""

import re

from evh_assets.adapters.scorers import Items, Mark
from evh_assets.domain.errors import EvhError
from evh_assets.domain.values import Doc

OPTIONS = ("choices",)


def reader(options: Doc, items: Items) -> Mark:
    targets = {_letter(item.target) for item in items() if item.target}
    choices = {_letter(str(choice)) for choice in options.get("choices") or [*"ABCD", *targets]}
    for odd in sorted(choice for choice in choices | targets if len(choice) != 1):
        raise EvhError(f"choice needs single letters, not '{odd}': use the label scorer")
    letter = f"([{re.escape(''.join(sorted(choices)))}])"
    stated = re.compile(rf"(?i:answer|option|choice)(?i:\s+is)?\W{{0,6}}{letter}(?!\w)")
    leading = re.compile(rf"\W*{letter}(?:[.):\]*]|\s*\n)")
    # "A" and "I" before a word are an article and a pronoun.
    alone = re.compile(rf"(?<![\w'])(?![AI] [a-z]|I'){letter}(?!\w)")

    def mark(output: str, target: str) -> float | None:
        first = leading.match(output)
        named = (
            {_letter(output)} & choices
            or set(stated.findall(output)[-1:])
            or ({first[1]} if first else set(alone.findall(output)))
        )
        return named == {_letter(target)} if len(named) == 1 else None

    return mark


def _letter(text: str) -> str:
    return text.strip(" \t\n().*:[]\"'").upper()
