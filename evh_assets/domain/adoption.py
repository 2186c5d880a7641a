"""Writing a live build into a record's deployment."""

from evh_assets.domain.record import Deployment, history_entry
from evh_assets.domain.staleness import same_fact
from evh_assets.domain.values import Doc

_OF_ONE_SERVER = ("digest", "quantization", "server_settings")
_WHY = "the live deployment differed from its record at onboarding"


def adopt(entry: Doc, build: Doc) -> list[Doc]:
    """Change `entry`, and give a history entry for each fact that is replaced."""
    was = Deployment.model_validate(entry)
    now = was.seen_as(build)
    history = []
    if was.server and str(now.server_name).lower() != str(was.server_name).lower():
        # What another kind of server said is no longer known.
        now = now.model_copy(update={key: build.get(key) for key in _OF_ONE_SERVER})
    for key in dict.fromkeys([*build, *_OF_ONE_SERVER]):
        old, new = getattr(was, key), getattr(now, key)
        if _differs(key, old, new):
            why = "its behaviour changed" if key == "behaviour_adopted" else _WHY
            history.append(history_entry(f"deployment {was.id}: {key}", old or "never", new, why))
        if new is None and old is not None:
            del entry[key]
        elif new != old:
            entry[key] = new
    return history


def _differs(key: str, old: object, new: object) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return any(not same_fact(key, old[name], new[name]) for name in old.keys() & new.keys())
    if not old:
        return key == "behaviour_adopted"
    if key == "server":  # a name that gains its version
        return not f"{new} ".lower().startswith(f"{old} ".lower())
    return not same_fact(f"weights.{key}", old, new)
