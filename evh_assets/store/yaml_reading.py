"""YAML as people type it: ids stay text, a repeated key is an error, and size is bounded."""

import functools
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from evh_assets.domain.errors import BadFile
from evh_assets.domain.secrets import without_secrets
from evh_assets.domain.values import Doc
from evh_assets.store.cache import cache
from evh_assets.store.files import read_text
from evh_assets.store.project import Project

Model = TypeVar("Model", bound=BaseModel)

DEEPEST_NESTING = 64
MOST_VALUES = 500_000  # with every alias written out
EXPONENT = re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")  # `1e-3`, which YAML 1.1 misses
_PAST_THE_LIMIT = (
    f"it is past the limit of {DEEPEST_NESTING} levels or {MOST_VALUES:,} values, "
    "aliases included: flatten or split it"
)
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}merge":
                if key.value in seen:
                    problem = f"the key '{key.value}' appears twice: keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = f"{_TAG}str"
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(f"{_TAG}float", EXPONENT, list("-+.0123456789"))
for _kept_as_typed in ("timestamp", "binary", "value"):
    _Loader.add_constructor(f"{_TAG}{_kept_as_typed}", lambda _, node: node.value)
_Loader.add_constructor(f"{_TAG}set", _Loader.construct_mapping)


def read_yaml(path: Path, text_fields: Collection[str] = ()) -> Doc:
    return parse_yaml(read_text(path), path, text_fields)


def cached_yaml(project: Project, path: Path, text_fields: Collection[str]) -> Doc:
    """As `read_yaml`, from the cache. A file with a credential is never copied."""
    return cache(project, "yaml").get(
        str(path),
        [path],
        lambda: read_yaml(path, text_fields),
        may_keep=lambda doc: without_secrets(doc) == doc,
    )


def parse_yaml(text: str, path: Path, text_fields: Collection[str] = ()) -> Doc:
    """`text_fields` are dotted paths whose values stay as typed, such as `deployments.digest`.

    The result is shared: do not change it.
    """
    return _parsed(text, path, tuple(text_fields))


@functools.lru_cache(maxsize=4)  # a step reads its record several times, and a large one is slow
def _parsed(text: str, path: Path, text_fields: tuple[str, ...]) -> Doc:
    try:
        _check_size(text)
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return {}
        for field in text_fields:
            _keep_as_text(root, field.split("."))
        doc = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        problem = _PAST_THE_LIMIT if "nesting" in str(error.problem) else error.problem
        raise BadFile(path, f"cannot be read as YAML: {problem}", line) from error
    except (yaml.YAMLError, ValueError, KeyError) as error:
        raise BadFile(path, f"cannot be read as YAML: {error}") from error
    if not isinstance(doc, dict):
        raise BadFile(path, "must hold `key: value` lines")
    return doc


def _check_size(text: str) -> None:
    """Counts on the stream of events, before anything is built."""
    values = 0
    opened: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(text, yaml.CSafeLoader):
        values += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            anchored[event.anchor] = MOST_VALUES  # an alias inside its own anchor never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchored[anchor] = values - start
        elif isinstance(event, yaml.AliasEvent):
            values += anchored.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent) and event.anchor:
            anchored[event.anchor] = len(event.value) // 64
        if len(opened) > DEEPEST_NESTING or values > MOST_VALUES:
            mark: Any = event.start_mark
            raise yaml.MarkedYAMLError(problem=_PAST_THE_LIMIT, problem_mark=mark)


def _keep_as_text(node: yaml.Node, keys: Sequence[str]) -> None:
    if isinstance(node, yaml.SequenceNode):
        for inner in node.value:
            _keep_as_text(inner, keys)
    elif isinstance(node, yaml.MappingNode):
        for key, inner in node.value:
            if keys and keys[0] in (key.value, "*"):
                _keep_as_text(inner, keys[1:])
    elif not keys and node.tag != f"{_TAG}null":
        node.tag = f"{_TAG}str"


def line_of(path: Path, location: Sequence[str | int]) -> int | None:
    """The line of the deepest key along `location` that the file has."""
    try:
        node, line = yaml.compose(read_text(path), yaml.CSafeLoader), None
    except (BadFile, yaml.YAMLError):  # not yet written, or JSON that is no YAML
        return None
    for step in location:
        if isinstance(node, yaml.MappingNode):
            found = [(key, inner) for key, inner in node.value if key.value == step]
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            found = [(inner, inner) for inner in node.value[step : step + 1]]
        else:
            found = []
        if not found:
            break
        line, node = found[0][0].start_mark.line + 1, found[0][1]
    return line


def schema_problems(error: ValidationError, path: Path) -> list[BadFile]:
    problems = []
    for found in error.errors(include_input=False):
        field = ".".join(map(str, found["loc"]))
        message = found["msg"].removeprefix("Value error, ")
        message = "is missing: add it" if found["type"] == "missing" else message
        problem = f"{field}: {message}" if field else message
        problems.append(BadFile(path, problem, line_of(path, found["loc"])))
    return problems


def validated(model: type[Model], doc: Doc, path: Path) -> Model:
    try:
        return model.model_validate(doc)
    except ValidationError as error:
        problems = schema_problems(error, path)
        text = "; ".join(found.problem for found in problems)
        raise BadFile(path, text, problems[0].line) from error
