"""The F1 of the words that output and target share, without case or punctuation."""

import re
from collections import Counter

from evh_assets.adapters.scorers import Items, Mark
from evh_assets.domain.values import Doc

METRIC = "f1"


def reader(options: Doc, items: Items) -> Mark:
    def mark(output: str, target: str) -> float | None:
        said, wanted = (Counter(re.findall(r"\w+", text.casefold())) for text in (output, target))
        return 2 * (said & wanted).total() / (said.total() + wanted.total()) if said else None

    return mark
