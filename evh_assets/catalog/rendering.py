"""Templates, and the names of pages. Every value is escaped."""

import functools
import json
import re
from pathlib import Path
from typing import Any

import jinja2

from evh_assets.domain import wording
from evh_assets.domain.changes import brief, listed
from evh_assets.domain.values import sha256_of_text

HERE = Path(__file__).parent


@functools.cache
def page_name(folder: str, name: str, suffix: str = "html") -> str:
    """Any id as a file name that is its own, even where letter case does not count."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name.rpartition("/")[2])[:80].strip("-")
    return f"{folder}/{plain}-{sha256_of_text(name)[:8]}.{suffix}"


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "brief": brief,
        "listed": listed,
        "score": wording.score,
        "interval": wording.interval,
        "usd": wording.usd,
        "ms": wording.milliseconds,
        "duration": wording.duration,
        "counted": wording.counted,
        "when": lambda at: str(at).replace("T", " ")[:16],
    }
    templates.globals["page"] = page_name
    return templates


def rendered(template: str, name: str, **values: Any) -> str:
    return (
        _templates().get_template(f"{template}.html").render(up="../" * name.count("/"), **values)
    )


def script(variable: str, value: Any) -> str:
    """Data as a script, since a page that is opened from a folder cannot fetch."""
    return f"window.{variable} = {json.dumps(value, separators=(',', ':'), default=str)};\n"


@functools.cache
def own_stamp() -> str:
    files = (path for path in sorted(HERE.rglob("*.*")) if path.suffix in (".py", ".html"))
    return sha256_of_text("".join(path.read_text(encoding="utf-8") for path in files))
