"""The int8 MiniLM classifier on Banking77 as a bare loop, with no harness.

python benchmarks/bare_onnx.py TRAIN.csv TEST.csv
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def bare_predictions(train, test):
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json", revision=REVISION))
    tokenizer.no_padding()
    session = onnxruntime.InferenceSession(
        hf_hub_download(MODEL, "onnx/model_quantized.onnx", revision=REVISION)
    )

    def unit(vector):
        return vector / np.linalg.norm(vector)

    def embedded(text):
        ids = np.array([tokenizer.encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        return unit(session.run(None, feed)[0][0].mean(axis=0))

    examples = defaultdict(list)
    for row in rows(train):
        examples[row["category"]].append(row["text"])
    centroids = np.array(
        [
            unit(np.mean([embedded(text) for text in texts[:10]], axis=0))
            for texts in examples.values()
        ]
    )
    return [list(examples)[(centroids @ embedded(row["text"])).argmax()] for row in rows(test)]


if __name__ == "__main__":
    print(len(bare_predictions(*sys.argv[1:])))
