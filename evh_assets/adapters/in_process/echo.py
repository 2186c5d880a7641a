"""evh's default: the text's first sentences as its summary, scored by the words they share."""

import random

from evh_assets.domain.values import Doc

PRIMARY_METRIC = "overlap_f1"
METRIC_KINDS = {"overlap_f1": "quality", "output_words": "descriptive"}


def call_system(text: str, params: Doc) -> str:
    sentences = [part.strip() for part in text.split(".") if part.strip()]
    words = (". ".join(sentences[: int(params.get("sentences", 3))]) + ".").split()
    chance = random.Random(f"{params.get('seed', 0)} {text}")
    return " ".join(word for word in words if chance.random() >= float(params.get("noise") or 0))


def score(output: str, reference: str | None) -> dict[str, float]:
    scores = {"output_words": float(len(output.split()))}
    if reference is not None:
        said, wanted = set(output.lower().split()), set(reference.lower().split())
        scores["overlap_f1"] = 2 * len(said & wanted) / (len(said) + len(wanted) or 1)
    return scores
