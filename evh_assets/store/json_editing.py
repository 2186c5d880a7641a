"""Changing one value of a JSON file, and not a byte beside it."""

import json
import re
from typing import Any

_BEFORE_A_KEY = re.compile(r"\ufeff?\s*[{,]\s*")
_BEFORE_A_VALUE = re.compile(r"\s*:\s*")
_scan = json.JSONDecoder().raw_decode


def with_value(text: str, key: str, value: Any) -> str:
    """`text` holds an object that has `key` at its top level."""
    end = 0
    while lead := _BEFORE_A_KEY.match(text, end):
        name, end = _scan(text, lead.end())
        start = end + len(_BEFORE_A_VALUE.findall(text, end, end + 4096)[0])
        _, end = _scan(text, start)
        if name == key:
            _, is_laid_out, margin = lead[0].rpartition("\n")
            written = json.dumps(value, indent=margin if is_laid_out else None, sort_keys=True)
            line_end = "\r\n" if "\r\n" in lead[0] else "\n"
            return text[:start] + written.replace("\n", line_end + margin) + text[end:]
    raise KeyError(key)
