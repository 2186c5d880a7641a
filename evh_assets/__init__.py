"""An eval harness that knows which deployment produced each result."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evh_assets.frames import predictions, results

__all__ = ["predictions", "results"]


def __getattr__(name: str) -> Any:
    """pandas loads only for those who ask for a frame."""
    if name not in __all__:
        raise AttributeError(name)
    from evh_assets import frames

    return getattr(frames, name)
