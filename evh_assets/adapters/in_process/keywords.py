"""A baseline: the label with the most keywords in the text, or else `default`."""

import re

from evh_assets.domain.errors import EvhError
from evh_assets.domain.values import Doc
from evh_assets.store.code import PACKAGE, own_code_sha256


def warmup(params: Doc) -> None:
    keywords = params.get("keywords")
    lists = keywords.values() if isinstance(keywords, dict) else ()
    if not lists or not all(isinstance(words, list) for words in lists):
        raise EvhError("params.keywords must give each label's words, as in `bug: [crash, error]`")


def fingerprint(params: Doc) -> Doc:
    """It has no weights, so its code is its build."""
    return {"file_hash": own_code_sha256(PACKAGE / "adapters/in_process/keywords.py")}


def call_system(text: str, params: Doc) -> str:
    hits = {
        label: sum(bool(re.search(rf"\b{re.escape(str(word))}", text, re.I)) for word in words)
        for label, words in params["keywords"].items()
    }
    best = max(sorted(hits), key=hits.__getitem__)  # a tie must not turn on the order of keys
    return str(best if hits[best] else params.get("default", ""))
