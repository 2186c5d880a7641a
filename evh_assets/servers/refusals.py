"""What a server's error means: try again, give up on the item, or stop."""

import re
import time
from typing import Any

from evh_assets.domain.item import CallFailed, Fault
from evh_assets.domain.secrets import redacted
from evh_assets.servers.http import Reply

_NO_MONEY = re.compile(
    r"insufficient_quota|credit_balance|billing_(not_active|error)|spend_limit_exceeded"
    r"|budget_exceeded"
)
_TOO_LONG = re.compile(
    r"exceed_context_size|context.?(length|window|size)|prompt is too long|too many tokens",
    re.IGNORECASE,
)
_THIS_ITEM = re.compile(r"content.?(filter|policy)|moderation|flagged", re.IGNORECASE)
_LONGEST_QUOTE = 500


def refusal(reply: Reply, error: Any = None, cost_usd: float | None = None) -> CallFailed:
    """`error` is one that came inside a 200, which then carries its own code."""
    body, status = reply.body, reply.status
    if error is None:
        error = (body.get("error") or body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {"message": error}
    if status == 200:
        code = str(fields.get("code"))
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
    words = " ".join(redacted(str(fields.get("message") or fields.get("detail") or error)).split())
    place = "an error inside a 200" if reply.status == 200 else f"HTTP {status}"
    message = f"{place}: {words[:_LONGEST_QUOTE]}{_advice(status, words)}"
    fault, flag = _fault(status, str(error)[:5000])
    return CallFailed(message, fault, flag=flag, retry_after_s=_wait_s(reply), cost_usd=cost_usd)


def _fault(status: int, said: str) -> tuple[Fault, str]:
    if _NO_MONEY.search(said):
        return "final", "runs"
    if status in (429, 529):
        return "throttled", "runs"
    if status == 413 or (status in (400, 422) and _TOO_LONG.search(said)):
        return "item", "long prompt"
    if status in (400, 403) and _THIS_ITEM.search(said):
        return "item", "runs"
    return "transient" if status in (408, 409) or status >= 500 else "final", "runs"


def _advice(status: int, words: str) -> str:
    if 300 <= status < 400:
        return " (a redirect is never followed: give the final address as base_url)"
    if status == 401:
        return " (api_key_env names the variable that holds the key)"
    if status == 400 and "temperature" in words:
        return " (`temperature: null` in the arm's params leaves it out)"
    return ""


def _wait_s(reply: Reply) -> float | None:
    told = (reply.header("retry-after") or "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", told):
        return float(told)
    from email.utils import mktime_tz, parsedate_tz

    moment = parsedate_tz(told)
    return max(0.0, mktime_tz(moment) - time.time()) if moment else None
