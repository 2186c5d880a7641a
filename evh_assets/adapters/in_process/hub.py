"""A model's files, from a folder or from the Hugging Face hub."""

import hashlib
from pathlib import Path

from evh_assets.domain.errors import EvhError, Unreachable
from evh_assets.domain.values import Doc


def model_file(params: Doc, name: str) -> tuple[Path, str | None]:
    """The file, and the commit that it really came from."""
    from huggingface_hub import errors, hf_hub_download

    model = str(params.get("model") or "")
    if not model:
        raise EvhError("params.model is missing: give a hub id or a folder")
    if Path(model).is_dir():
        return Path(model, name), None
    try:
        path = Path(hf_hub_download(model, name, revision=params.get("revision")))
    except errors.LocalEntryNotFoundError as error:
        raise Unreachable(f"{model} is not downloaded, and the hub cannot be reached") from error
    except (OSError, ValueError, errors.HfHubHTTPError) as error:
        problem = str(error).strip().splitlines()[0]
        raise EvhError(f"{name} of {model} cannot be fetched ({problem}): check the id") from error
    return path, path.parts[path.parts.index("snapshots") + 1]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
