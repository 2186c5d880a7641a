"""A Hugging Face text classifier. Its answer is the name of the likeliest label."""

import functools
from collections.abc import Sequence
from typing import Any

from evh_assets.adapters.in_process.hub import file_sha256, model_file
from evh_assets.domain.errors import EvhError, missing_extra
from evh_assets.domain.values import Doc, sha256_of

try:
    import torch
    import transformers
except ImportError:
    raise missing_extra("transformers", "A transformers model") from None

_TYPES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}


@functools.lru_cache(maxsize=1)
def _loaded(model: str, revision: str | None, precision: str, device: str) -> tuple[Any, Any, Doc]:
    if precision not in _TYPES:
        raise EvhError(f"precision must be one of {', '.join(_TYPES)}")
    # A branch is resolved once, so that every file comes from the commit that is recorded.
    config, commit = model_file({"model": model, "revision": revision}, "config.json")
    tokenizer = transformers.AutoTokenizer.from_pretrained(model, revision=commit)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        model, revision=commit
    )
    files = sorted(p for p in config.parent.iterdir() if p.suffix in (".safetensors", ".bin"))
    hashes = [file_sha256(file) for file in files]
    build = {
        "revision": commit,
        "file_hash": hashes[0] if len(hashes) == 1 else sha256_of(hashes),
        "precision": precision,
        "device": device,
    }
    return tokenizer, network.to(device, getattr(torch, _TYPES[precision])).eval(), build


def _classifier(params: Doc) -> tuple[Any, Any, Doc]:
    form = params.get("precision") or "fp32", params.get("device") or "cpu"
    return _loaded(str(params.get("model") or ""), params.get("revision"), *form)


def warmup(params: Doc) -> None:
    _loaded.cache_clear()  # a branch may have moved since this process last read it
    _classifier(params)


def fingerprint(params: Doc) -> Doc:
    return _classifier(params)[2] | {"batch_size": int(params.get("batch_size") or 1)}


def call_batch(texts: Sequence[str], params: Doc) -> list[str]:
    tokenizer, network, build = _classifier(params)
    encoded = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
    with torch.inference_mode():
        chosen = network(**encoded.to(build["device"])).logits.argmax(dim=-1).tolist()
    return [str(network.config.id2label[index]) for index in chosen]
