"""What identifies a run: a hash of its config and of the source that it runs."""

import ast
import hashlib
import json
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import dimtrack
from dimtrack.source import imported_sources


def digest(data: Any) -> str:
    """A short hash of plain data."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


def source_digest(modules: Iterable[str]) -> str:
    """A hash of the code in `imported_sources`. Comments, docstrings and layout don't count."""
    return digest({name: _outline_source(text) for name, text in imported_sources(modules).items()})


@cache  # every job of a sweep hashes the same modules
def _outline_source(text: str | bytes) -> Any:
    return _outline(ast.parse(text))


@cache
def code_version() -> str:
    """The package's version, with the git commit when it runs from a checkout."""
    checkout = Path(dimtrack.__file__).parents[2]
    if not (checkout / ".git").exists():
        return dimtrack.__version__
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--exclude=*"]
    try:
        commit = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except OSError, subprocess.CalledProcessError:
        return dimtrack.__version__
    return f"{dimtrack.__version__}+{commit.strip()}"


def _outline(node: Any) -> Any:
    """A syntax tree as plain data that is the same in every Python, unlike `ast.dump`.

    Versions differ in which empty fields they have, and in empty pieces of f-strings.
    """
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_idle(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        node.values = [part for part in node.values if getattr(part, "value", None) != ""]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _outline(value) for name, value in ast.iter_fields(node)}
    return [type(node).__name__, {k: v for k, v in fields.items() if v is not None and v != []}]


def _is_idle(node: Any) -> bool:
    """Whether it is a docstring, or another constant that stands alone."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
