"""A hash of what Python code does: comments, docstrings and layout do not enter it."""

import ast
from typing import Any

from evh_assets.domain.values import sha256_of_text

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_PROSE = "METRIC_DESCRIPTIONS"


def code_sha256(source: str) -> str:
    """evh 0.6's hash, the same on every Python version."""
    try:
        return sha256_of_text(_printed(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return sha256_of_text(source)


def imported_names(source: str) -> list[str]:
    """Each dotted name that the code may import; a relative one keeps its leading dots."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = "." * node.level + (f"{node.module}." if node.module else "")
            names += [package + alias.name for alias in node.names]
    return names


def _printed(node: Any) -> str:
    if isinstance(node, list):
        return f"[{','.join(map(_printed, node))}]"
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: getattr(node, name, None) for name in node._fields}
    if isinstance(node, _DOCUMENTED):
        fields["body"] = _without_prose(node) or [ast.Pass()]
    elif isinstance(node, ast.JoinedStr):
        fields["values"] = _joined(node.values)
    shown = (f"{name}={_printed(v)}" for name, v in fields.items() if v is not None and v != [])
    return f"{type(node).__name__}({','.join(shown)})"


def _without_prose(
    node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef,
) -> list[ast.stmt]:
    body = node.body[1:] if ast.get_docstring(node, clean=False) is not None else node.body
    if not isinstance(node, ast.Module):
        return body
    kept = []
    for statement in body:
        if isinstance(statement, ast.ImportFrom):
            statement.names = [alias for alias in statement.names if alias.name != _PROSE]
            if not statement.names:
                continue
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            if any(isinstance(target, ast.Name) and target.id == _PROSE for target in targets):
                continue
        kept.append(statement)
    return kept


def _joined(values: list[ast.expr]) -> list[ast.expr]:
    """Python 3.12's parser splits an f-string's text otherwise than 3.11's, and adds empty bits."""
    joined: list[ast.expr] = []
    for value in values:
        last = joined[-1] if joined else None
        if isinstance(value, ast.Constant) and isinstance(last, ast.Constant):
            joined[-1] = ast.Constant(f"{last.value!s}{value.value!s}")
        elif not isinstance(value, ast.Constant) or value.value != "":
            joined.append(value)
    return joined
