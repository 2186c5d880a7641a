"""What moved between two runs, field by field. The runner, the commit and the arm's name never
count. Unlike staleness, this also reads what an adapter's hook declared and what was observed.
"""

import difflib
from dataclasses import dataclass

from evh_assets.domain.changes import Change
from evh_assets.domain.facts import flat_deployment, measured_by
from evh_assets.domain.fingerprint import PARTS
from evh_assets.domain.staleness import BY_SOURCE, FILE_HASH_SUFFIX, build_fields, same_fact
from evh_assets.domain.values import Doc, flattened, present, section_of

_CHOICES = ("hosted.route", "behaviour_adopted")  # whose absence is a fact, and not a gap


@dataclass(frozen=True)
class Difference:
    part: str
    field: str
    baseline: object
    candidate: object
    diff: str | None = None  # of a prompt

    def __str__(self) -> str:
        if self.field == "id":
            names = [str(self.baseline), str(self.candidate)]
            if len({name.partition("@")[0] for name in names}) == 1:
                names = [name.rpartition("@")[2] for name in names]
            return " vs ".join(names)
        return str(Change(self.part, self.field, self.baseline, self.candidate))


def differences(baseline: Doc, candidate: Doc) -> tuple[list[Difference], list[Difference]]:
    """Between two runs' metrics: what moved, and what is not comparable."""
    prints = baseline["fingerprint"], candidate["fingerprint"]
    instruments = [section_of(one, "instrument") for one in prints]
    across = len({(measured_by(i), section_of(i, "harness").get("name")) for i in instruments}) > 1
    sources = {section_of(one, "deployment").get("source") == "record" for one in prints}
    moved, unknown = list[Difference](), list[Difference]()
    for part in PARTS:
        was, now = (_fields(part, metrics) for metrics in (baseline, candidate))
        for field in sorted(was.keys() | now.keys(), key=lambda name: (name != "id", name)):
            one_sided = (field in was) != (field in now)
            if not one_sided and same_fact(field.removeprefix("observed."), was[field], now[field]):
                continue
            if part == "instrument":
                built_in = "adapter.builtin" in was or "adapter.builtin" in now
                comparable = not across or not (
                    one_sided or built_in or field.startswith("harness")
                )
            elif part == "settings":
                told = field.startswith("declared.") or field.endswith(FILE_HASH_SUFFIX)
                comparable = not (one_sided and told and across)
            else:
                by_source = (
                    part == "deployment" and len(sources) > 1 and field.startswith(BY_SOURCE)
                )
                comparable = not by_source and (
                    not one_sided or (field.startswith(_CHOICES) and not across)
                )
            diff = _prompt_diff(field, baseline, candidate) if part == "settings" else None
            found = Difference(part, field, was.get(field), now.get(field), diff)
            (moved if comparable else unknown).append(found)
    return moved, unknown


def _fields(part: str, metrics: Doc) -> Doc:
    stored = section_of(metrics["fingerprint"], part)
    if part == "instrument":
        return _code(stored)
    if part == "settings":
        fields = flattened({key: value for key, value in stored.items() if key != "concurrency"})
        return {k: v for k, v in fields.items() if v is not None or not k.startswith("declared")}
    if part == "data":
        return {key: value for key, value in stored.items() if "measurement" not in key}
    observed = (
        {} if stored.get("source") == "record" else section_of(metrics, "observed").get("end")
    )
    seen = {f"observed.{key}": value for key, value in build_fields(observed or {}).items()}
    return flat_deployment(stored) | seen


def _code(instrument: Doc) -> Doc:
    harness = section_of(instrument, "harness")
    fields = {
        "harness": harness.get("name", "evh"),
        "harness.code_sha256": harness.get("core_sha256") or harness.get("code_sha256"),
    }
    for role in ("adapter", "scorer"):
        code = section_of(instrument, role)
        fields[f"{role}.builtin"] = code.get("id") if "version" in code else None
        fields |= flattened(
            {key: code.get(key) for key in ("sha256", "imports", "options")}, f"{role}."
        )
    return present(fields)


def _prompt_diff(field: str, *runs: Doc) -> str | None:
    key = field.removesuffix("_sha256")
    if not key.startswith(("prompt", "system")) or field.endswith("_file"):
        return None
    texts = [section_of(run, "prompts" if key != field else "params").get(key) for run in runs]
    if not any(isinstance(text, str) for text in texts):
        return None
    was, now = (str(text or "").splitlines() for text in texts)
    return "\n".join(list(difflib.unified_diff(was, now, lineterm=""))[2:]) or None
