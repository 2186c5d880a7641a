"""Built-in adapters that run in this process. Each is a module to the adapter contract."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Builtin:
    version: int  # raise it when the adapter's answers change
    libraries: tuple[str, ...] = ()  # that run the model


BUILTINS = {
    "echo": Builtin(1),
    "keywords": Builtin(1),
    "onnx": Builtin(1, ("numpy", "onnxruntime", "tokenizers")),
    "transformers": Builtin(1, ("tokenizers", "torch", "transformers")),
}
