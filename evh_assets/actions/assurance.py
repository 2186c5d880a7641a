"""Whether anything vouches for a hosted result, which has no digest to do so."""

from datetime import UTC, datetime, timedelta

from evh_assets.domain.record import Deployment
from evh_assets.domain.route import UNVERIFIED
from evh_assets.domain.settings import ProjectSettings
from evh_assets.domain.values import timestamp


def doubt(deployment: Deployment, settings: ProjectSettings, made_at: str) -> str | None:
    """Why a result made at that time is unverified; None if its behaviour checks vouch for it."""
    checks, onboarding = deployment.behaviour, deployment.onboarding
    if not checks or not onboarding or made_at < checks.since:
        return "no build recorded"
    if any(UNVERIFIED in flag for flag in (*onboarding.flags, *onboarding.accepted)):
        return "its gateway does not name the host"
    last_good = f"last good {checks.last_good[:10]}" if checks.last_good else "no good check"
    if checks.verdict in ("cannot tell", "changed"):
        return f"behaviour: {checks.verdict}; {last_good}"
    return f"behaviour check overdue; {last_good}" if _overdue(checks.last_good, settings) else None


def is_unwatched(deployment: Deployment, settings: ProjectSettings) -> bool:
    return not deployment.behaviour or _overdue(deployment.behaviour.checked_at, settings)


def _overdue(at: str | None, settings: ProjectSettings) -> bool:
    days = min(settings.behaviour_overdue_days, 36500)
    return (at or "") < timestamp(datetime.now(UTC) - timedelta(days=days))
