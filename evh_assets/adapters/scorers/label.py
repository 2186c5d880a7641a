"""The output names exactly one of the labels, which by default are the dataset's targets."""

import re

from evh_assets.adapters.scorers import Items, Mark
from evh_assets.domain.errors import EvhError
from evh_assets.domain.values import Doc

OPTIONS = ("labels",)


def reader(options: Doc, items: Items) -> Mark:
    given = options.get("labels") or [item.target for item in items() if item.target]
    if not isinstance(given, list):
        raise EvhError("labels must be a list, such as [billing, bug]")
    labels = {_words(str(label)) for label in given}
    # The longest first, so that "not spam" is not read as "spam".
    either = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\S)(?:{either})(?!\S)")

    def mark(output: str, target: str) -> float | None:
        said = _words(output)
        named = {said} if said in labels else set(pattern.findall(said))
        return named == {_words(target)} if len(named) == 1 else None

    return mark


def _words(text: str) -> str:
    """Without case and punctuation, but for what tells `-1` from `1` and `C++` from `C#`."""
    return " ".join(re.findall(r"(?:(?<!\w)-(?=\d))?[^\W_]+[+#]*", text.casefold())) or text.strip()
