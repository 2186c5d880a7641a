"""A sentence-embedding classifier on ONNX Runtime: the label whose examples' mean lies nearest."""

import functools
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evh_assets.adapters.in_process.hub import file_sha256, model_file
from evh_assets.domain.errors import EvhError, missing_extra
from evh_assets.domain.values import Doc
from evh_assets.store.tables import read_table, text_of

try:
    import numpy as np
    import onnxruntime
    import tokenizers
except ImportError:
    raise missing_extra("onnx", "An ONNX model") from None

if TYPE_CHECKING:
    from numpy.typing import NDArray

_FILES = {"fp32": "model.onnx", "fp16": "model_fp16.onnx", "int8": "model_quantized.onnx"}
_LONGEST_INPUT = 512


class _Classifier:
    def __init__(self, params: Doc) -> None:
        if params.get("device") not in (None, "cpu"):
            raise EvhError("the onnx adapter runs on `device: cpu` alone")
        self.precision = params.get("precision") or (None if params.get("file") else "fp32")
        if not params.get("file") and self.precision not in _FILES:
            raise EvhError(f"precision must be one of {', '.join(_FILES)}, or give `file`")
        name = params.get("file") or f"onnx/{_FILES[str(self.precision)]}"
        self.weights, self.revision = model_file(params, name)
        self._tokenizer = tokenizers.Tokenizer.from_file(
            str(model_file(params, "tokenizer.json")[0])
        )
        self._tokenizer.enable_padding()  # to a batch's longest, whatever the file says
        self._tokenizer.enable_truncation(_LONGEST_INPUT)
        self._session = onnxruntime.InferenceSession(
            self.weights, providers=["CPUExecutionProvider"]
        )
        self._inputs = [one.name for one in self._session.get_inputs()]
        texts, labels = _examples(params)
        size = int(params.get("batch_size") or 1)
        vectors = np.concatenate(
            [self._embedded(texts[n : n + size]) for n in range(0, len(texts), size)]
        )
        self._labels = list(dict.fromkeys(labels))
        means = [vectors[np.array(labels) == label].mean(axis=0) for label in self._labels]
        self._centroids = _unit(np.array(means))

    def classify(self, texts: Sequence[str]) -> list[str]:
        return [self._labels[n] for n in (self._embedded(texts) @ self._centroids.T).argmax(axis=1)]

    def _embedded(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        encoded = self._tokenizer.encode_batch(list(texts))
        ids = np.array([one.ids for one in encoded], np.int64)
        mask = np.array([one.attention_mask for one in encoded], np.int64)
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return _unit((tokens * mask[:, :, None].astype(np.float32)).sum(axis=1))


def _unit(vectors: "NDArray[np.float32]") -> "NDArray[np.float32]":
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _examples(params: Doc) -> tuple[list[str], list[str]]:
    if not params.get("examples_file"):
        raise EvhError("params.examples_file is missing: give a file of labelled examples")
    path, most = Path(params["examples_file"]), params.get("examples_per_label")
    columns = [
        str(params.get(f"examples_{role}") or role).casefold() for role in ("input", "target")
    ]
    texts, labels, seen = [], [], defaultdict[str, int](int)
    for _, row in read_table(
        path, lambda cells: columns[0] in (c.strip().casefold() for c in cells)
    ):
        values = {key.casefold(): text_of(value) for key, value in row.items()}
        if not values.keys() >= set(columns):
            fix = "name others with examples_input and examples_target"
            raise EvhError(f"{path} needs the columns {' and '.join(columns)}: {fix}")
        text, label = values[columns[0]], values[columns[1]].strip()
        seen[label] += 1
        if not most or seen[label] <= most:
            texts.append(text)
            labels.append(label)
    if not texts:
        raise EvhError(f"{path} has no examples: add some for each label")
    return texts, labels


@functools.lru_cache(maxsize=1)
def _loaded(params_json: str) -> _Classifier:
    return _Classifier(json.loads(params_json))


def _classifier(params: Doc) -> _Classifier:
    return _loaded(json.dumps(params | {"seed": None}, sort_keys=True))


def warmup(params: Doc) -> None:
    _loaded.cache_clear()  # the files may have changed since this process last read them
    _classifier(params)


def fingerprint(params: Doc) -> Doc:
    loaded = _classifier(params)
    return {
        "revision": loaded.revision,
        "file_hash": file_sha256(loaded.weights),
        "precision": loaded.precision,
        "device": "cpu",
        "batch_size": int(params.get("batch_size") or 1),
    }


def call_batch(texts: Sequence[str], params: Doc) -> list[str]:
    return _classifier(params).classify(texts)
