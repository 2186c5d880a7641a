"""Changing a YAML file that a person also edits: only the lines of what changed are touched.

A load and dump, even a round-trip one, would fold long lines anew all over the file.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml

from evh_assets.domain.errors import BadFile
from evh_assets.domain.values import Doc, sha256_of
from evh_assets.store.files import read_text, write_text
from evh_assets.store.yaml_reading import EXPONENT, parse_yaml

_LINE = re.compile(r"[^\n\x85\u2028\u2029]*.?", re.DOTALL)
Splice = tuple[int, int, str]


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", EXPONENT, list("-+.0123456789"))


def yaml_text(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=4096)


def edit_yaml(path: Path, change: Callable[[Doc], None], text_fields: Collection[str] = ()) -> bool:
    """Apply `change` to the file's content, and say whether anything changed. Hold a lock."""
    text = read_text(path).removesuffix("\n") + "\n"
    old = parse_yaml(text, path, text_fields)
    new = json.loads(json.dumps(old))  # a copy in which no two keys share a value
    change(new)
    if new == old:
        return False
    root = yaml.compose(_Source(text).without_aliases(), yaml.CSafeLoader)
    if root and _edits_in_place(root, old, new):
        splices = list(_Source(text).splices(root, old, new))
        for start, end, lines in reversed(splices):
            text = text[:start] + lines + text[end:]
    else:
        text = yaml_text(new)
    try:
        sound = sha256_of(parse_yaml(text, path, text_fields)) == sha256_of(new)
    except BadFile:
        sound = False
    if not sound:
        problem = "shares the part to change through an anchor (`&` and `*`): write that part out"
        raise BadFile(path, problem)
    write_text(path, text, "\r\n" if b"\r\n" in path.read_bytes() else "\n")
    return True


def _edits_in_place(node: yaml.Node | None, old: Any, new: Any) -> bool:
    if not isinstance(node, yaml.CollectionNode) or node.flow_style or not new:
        return False
    if isinstance(node, yaml.MappingNode):
        # The first key may share its line with a list's dash, so it cannot be cut out alone.
        return isinstance(new, dict) and node.value[0][0].value in (*new, "<<")
    return isinstance(new, list) and len(new) >= len(old)


class _Source:
    def __init__(self, text: str) -> None:
        self._text = text
        self._line_starts = [0, *accumulate(map(len, _LINE.findall(text)))]

    def without_aliases(self) -> str:
        """An alias's node has its anchor's place, so each becomes a plain word of its length."""
        if "*" not in self._text:
            return self._text
        letters = list(self._text)
        for token in yaml.scan(self._text, yaml.CSafeLoader):
            if isinstance(token, yaml.AliasToken):
                letters[self._start(token)] = "x"
        return "".join(letters)

    def splices(self, node: yaml.Node, old: Any, new: Any) -> Iterator[Splice]:
        """In the order of the text."""
        added: Any
        if isinstance(node, yaml.MappingNode):
            column = node.value[0][0].start_mark.column
            for key, inner in node.value:
                name = key.value
                if name in old and name not in new:
                    yield self._start(key) - column, self._line_end(inner), ""
                elif name in old and old[name] != new[name]:
                    if _edits_in_place(inner, old[name], new[name]):
                        yield from self.splices(inner, old[name], new[name])
                    else:
                        yield self._replaced(key, inner, {name: new[name]})
            written = {key.value for key, _ in node.value}
            added = {
                name: value
                for name, value in new.items()
                if name not in written and (name not in old or old[name] != value)
            }
        else:
            first = node.value[0].start_mark
            line = self._text[self._line_starts[first.line] : self._start(node.value[0])]
            column = line.rfind("-") if "-" in line else node.start_mark.column
            for inner, was, now in zip(node.value, old, new, strict=False):
                if was != now and _edits_in_place(inner, was, now):
                    yield from self.splices(inner, was, now)
                elif was != now:
                    yield self._replaced(inner, inner, now)
            added = new[len(old) :]
        if added:
            end = self._line_end(node)
            yield end, end, " " * column + _indented(added, column) + "\n"

    def _replaced(self, first: yaml.Node, last: yaml.Node, value: Any) -> Splice:
        return self._start(first), self._end(last), _indented(value, first.start_mark.column)

    def _start(self, node: Any) -> int:
        return int(self._line_starts[node.start_mark.line] + node.start_mark.column)

    def _end(self, node: yaml.Node) -> int:
        """A block's own end mark lies past the comments that follow it, so use its last value."""
        while isinstance(node, yaml.CollectionNode) and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        end = int(self._line_starts[node.end_mark.line] + node.end_mark.column)
        return end if node.end_mark.column else end - 1

    def _line_end(self, node: yaml.Node) -> int:
        return self._text.index("\n", self._end(node)) + 1


def _indented(value: Any, column: int) -> str:
    text = yaml_text(value).removesuffix("\n...\n").removesuffix("\n")
    return re.sub(r"\n(?=.)", "\n" + " " * column, text)
