"""A person's choices in a record, each with its reason and a history entry."""

from evh_assets.domain.errors import EvhError
from evh_assets.domain.flags import FLAG_KINDS
from evh_assets.domain.record import (
    MODEL_SETTINGS,
    TASK_SETTINGS,
    Record,
    deployment_key,
    history_entry,
    with_effort_spelt_out,
)
from evh_assets.domain.values import Doc, timestamp
from evh_assets.store.project import Project
from evh_assets.store.records import (
    add_history,
    deployment_entry,
    edit_record,
    load_record,
    section,
)
from evh_assets.store.signatures import read_signature, write_signature

_MOST_DISMISSED = 3


def set_settings(project: Project, model_id: str, settings: Doc, why: str) -> Record:
    """A value of None goes back to the server's default."""
    _must_be_given(why)
    for key in sorted(settings.keys() - set(MODEL_SETTINGS)):
        if key in TASK_SETTINGS:
            raise EvhError(f"{key} belongs to a task: set it in the arm's params")
        raise EvhError(f"a record has no setting '{key}' (it has: {', '.join(MODEL_SETTINGS)})")
    try:
        settings = with_effort_spelt_out(settings)
    except ValueError as error:
        raise EvhError(str(error)) from error

    def change(doc: Doc) -> None:
        for key, value in settings.items():
            was = section(doc, "settings").get(key)
            if was != value:
                shown = ("(server default)" if one is None else one for one in (was, value))
                add_history(doc, history_entry(key, next(shown), next(shown), why))
            doc["settings"][key], section(doc, "settings_why")[key] = value, why
            if value is None:
                del doc["settings"][key], doc["settings_why"][key]

    return edit_record(project, model_id, change)


def accept_flag(
    project: Project, model_id: str, kind: str, why: str, deployment_id: str | None = None
) -> Record:
    """From now on this kind of flag passes, in the checks that are stored too.

    `behaviour` is never accepted for good: it dismisses the one alarm that stands.
    """
    _must_be_given(why)
    kind = kind.lower().replace("_", " ").replace("-", " ")
    if kind == "behaviour":
        return _dismiss_alarm(project, model_id, why, deployment_id)
    if kind not in FLAG_KINDS:
        raise EvhError(f"there is no flag '{kind}' (there are: {', '.join(FLAG_KINDS)})")

    def change(doc: Doc) -> None:
        entries = (
            [deployment_entry(doc, deployment_id)] if deployment_id else doc.get("deployments")
        )
        section(entries[0] if entries and deployment_id else doc, "accepted")[kind] = why
        scope = f" on {deployment_id}" if deployment_id else ""
        add_history(doc, history_entry(f"accepted{scope}: {kind}", None, None, why))
        smokes = [
            block
            for block in (doc.get("smokes") or {}).values()
            if not deployment_id or _made_on(block) == f"{model_id}@{deployment_id}"
        ]
        for block in filter(None, [*(entry.get("onboarding") for entry in entries or ()), *smokes]):
            _set_apart(block, kind)

    return edit_record(project, model_id, change)


def _made_on(block: Doc) -> object:
    return (block.get("made_with") or {}).get("deployment", {}).get("record")


def _set_apart(block: Doc, kind: str) -> None:
    if moved := [flag for flag in block.get("flags") or () if flag.startswith(f"{kind}:")]:
        block["flags"] = [flag for flag in block["flags"] if flag not in moved]
        block["accepted"] = [*(block.get("accepted") or ()), *moved]
        block["status"] = "check" if block["flags"] else "pass"


def _dismiss_alarm(project: Project, model_id: str, why: str, deployment_id: str | None) -> Record:
    """The alarming answers become one more accepted way to behave. No hash moves."""
    record = load_record(project, model_id)
    alarmed = [
        d for d in record.deployments if d.behaviour_changed and deployment_id in (None, d.id)
    ]
    if len(alarmed) != 1:
        problem = (
            "several alarms: give --deployment" if alarmed else "no behaviour alarm to dismiss"
        )
        raise EvhError(f"model '{model_id}' has {problem}")
    key = deployment_key(record, alarmed[0])
    if (signature := read_signature(project, key)) and signature.alarm:
        first, *dismissed = signature.baselines
        signature.baselines = [first, *[*dismissed, signature.alarm][-_MOST_DISMISSED:]]
        signature.alarm = None
        write_signature(project, key, signature)

    def change(doc: Doc) -> None:
        verdict = section(deployment_entry(doc, alarmed[0].id), "behaviour")
        verdict |= {"verdict": "dismissed", "last_good": timestamp()}
        add_history(doc, history_entry(f"dismissed on {alarmed[0].id}: behaviour", None, None, why))

    return edit_record(project, model_id, change)


def _must_be_given(why: str) -> None:
    if not why.strip() or why == "REASON":
        raise EvhError("--why needs your reason: the next person will read it in the record")
