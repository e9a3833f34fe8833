"""Which studies there are: every module below this package that defines ``run``."""

import ast
from pathlib import Path

from natsort import natsorted

from dimtrack.errors import InputError

GROUPS = ("paper1", "paper2", "beyond")


def catalogue() -> dict[str, str]:
    """Each study's name and title, read without importing it."""
    titles = {}
    for group in GROUPS:
        for path in natsorted((Path(__file__).parent / group).glob("*.py"), key=str):
            tree = ast.parse(path.read_bytes())
            if any(isinstance(node, ast.FunctionDef) and node.name == "run" for node in tree.body):
                name = f"{group}-{path.stem}".replace("_", "-")
                titles[name] = (ast.get_docstring(tree) or "").partition("\n")[0]
    return titles


def module_of(name: str) -> str:
    group, _, stem = name.partition("-")
    return f"{__package__}.{group}.{stem.replace('-', '_')}"


def select(words: list[str]) -> list[str]:
    """The studies that `words` name, singly or by group; all of them for no words."""
    known = list(catalogue())
    chosen = []
    for word in words or GROUPS:
        matches = [name for name in known if word in (name, name.partition("-")[0])]
        if not matches and words:
            raise InputError(f"unknown study {word!r}; the studies are {', '.join(known)}")
        chosen += matches
    return list(dict.fromkeys(chosen))
