"""What an onboarding or a smoke found, and the verdict that follows."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from evh_assets.domain.record import Deployment, Record
from evh_assets.domain.values import Doc, present, timestamp

FLAG_KINDS = (
    *("build", "reasoning", "silent reasoning", "format", "cut off", "no answer", "runs"),
    *("valid output", "determinism", "where it ran", "route", "cache", "model", "slow call"),
    *("long reply", "long prompt"),
)


@dataclass(frozen=True)
class Flag:
    kind: str
    detail: str
    fix: str | None = None  # the command that resolves it

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


@dataclass(frozen=True)
class Check:
    """The outcome of an onboarding or a smoke."""

    id: str
    verdict: Literal["PASS", "CHECK"]
    flags: list[Flag]
    accepted: list[Flag]
    report: Doc
    made_with: dict[str, Doc]
    at: str

    def block(self, where: str | None = None) -> Doc:
        """As a record keeps it."""
        return present(
            {
                "status": self.verdict.lower(),
                "at": self.at,
                "where": where,
                "flags": [str(flag) for flag in self.flags],
                "accepted": [str(flag) for flag in self.accepted] or None,
                "report": self.report,
                "made_with": self.made_with,
            }
        )


def evh_command(*words: str) -> str:
    return shlex.join(["evh", *words])


def accepted_kinds(record: Record | None, deployment: Deployment | None) -> Mapping[str, str]:
    return (record.accepted if record else {}) | (deployment.accepted if deployment else {})


def judged(
    check_id: str,
    flags: Iterable[Flag],
    report: Doc,
    made_with: dict[str, Doc],
    on: tuple[Record | None, Deployment | None],
) -> Check:
    """Set accepted flags apart, and give each other one a command that resolves it."""
    record, deployment = on
    kinds = accepted_kinds(record, deployment)
    raised, accepted = [], []
    for flag in flags:
        if flag.kind in kinds:
            accepted.append(flag)
        elif flag.fix is None and record:
            narrowed = ["--deployment", deployment.id] if deployment else []
            fix = evh_command(
                "model-accept", record.model_id, flag.kind, *narrowed, "--why", "REASON"
            )
            raised.append(replace(flag, fix=fix))
        else:
            raised.append(flag)
    verdict: Literal["PASS", "CHECK"] = "CHECK" if raised else "PASS"
    return Check(check_id, verdict, raised, accepted, report, made_with, timestamp())
