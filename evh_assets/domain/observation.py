"""What a live deployment said of itself."""

from dataclasses import dataclass, field

from evh_assets.domain.values import Doc


@dataclass(frozen=True)
class Observation:
    """`build` has a deployment's own keys (`digest`, `server`, `server_settings` ...), and only
    those that the server reported. It holds no address and no path of the server's machine.
    """

    build: Doc = field(default_factory=dict)
    # Moves whenever the name is pointed anew, even at the same build, so that a swap which was
    # undone between two checks still shows. It enters no hash.
    stamp: str | None = None
