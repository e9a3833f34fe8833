"""The source files that a module depends on, for caches that must notice any edit."""

import ast
import importlib.util
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path


def imported_sources(modules: Iterable[str]) -> dict[str, bytes]:
    """The source of these modules, and of all that they import from their own projects, by name.

    A module's project is its package, and also its folder unless it is installed.
    """
    sources: dict[str, bytes] = {}
    installed = set(map(Path, sysconfig.get_paths().values()))
    pending = [(name, _home(name)) for name in modules]
    seen = set()
    while pending:
        name, home = item = pending.pop()
        if item in seen or home is None:
            continue
        seen.add(item)
        if name in sources or not (path := _file(name, home)):
            continue
        sources[name] = path.read_bytes()
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        for imported in _imports(sources[name], package):
            if home not in installed or _top(imported) == _top(name):
                pending.append((imported, home))
    return dict(sorted(sources.items()))


def _top(name: str) -> str:
    return name.partition(".")[0]


def _home(name: str) -> Path | None:
    """The folder on the import path that holds a module's top-level package."""
    spec = importlib.util.find_spec(_top(name))
    places = spec and (spec.submodule_search_locations or [spec.origin or ""])
    return Path(next(iter(places))).parent if places else None


def _file(name: str, home: Path) -> Path | None:
    stem = home.joinpath(*name.split("."))
    return next((p for p in (stem / "__init__.py", stem.with_suffix(".py")) if p.is_file()), None)


@cache
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    """Every name that might be an imported module."""
    names: list[str] = []
    for node in _statements(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return tuple(names)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but without the expressions, which are most of a tree."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)
