"""Check a config's keys and types against what they are for; Hydra's ``+key=`` accepts anything."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from dimtrack.errors import InputError


def check_settings(given: Mapping[str, Any], types: Mapping[str, Any], prefix: str = "") -> None:
    """Raise an InputError for the first key that is not in `types`, or is not of its type."""
    for key, value in given.items():
        if key not in types:
            close = difflib.get_close_matches(key, types, n=1)
            hint = f"did you mean {prefix}{close[0]}?" if close else f"known: {', '.join(types)}"
            raise InputError(f"unknown setting {prefix}{key}; {hint}")
        if isinstance(value, dict) and "_target_" in value:
            continue
        try:
            # Lists are lax so that they can stand for tuples.
            TypeAdapter(types[key]).validate_python(value, strict=not isinstance(value, list))
        except PydanticUserError:  # not a type that plain data can be checked against
            continue
        except ValidationError as error:
            problem = error.errors()[0]["msg"].replace("Input", "it")
            raise InputError(f"{prefix}{key} is {value!r}, but {problem}") from None


def check_arguments(given: Mapping[str, Any], target: Callable[..., Any], prefix: str) -> None:
    """`check_settings` for the keyword arguments of a function or class.

    A constructor that takes ``**keywords`` is taken to pass them to its base class.
    """
    if not callable(target):
        raise InputError(f"{prefix}_target_ must name a class or a function, got {target!r}")
    owners = target.__mro__ if isinstance(target, type) else ()
    functions = [vars(owner)["__init__"] for owner in owners if "__init__" in vars(owner)]
    types: dict[str, Any] = {}
    for function in functions or [target]:
        parameters = list(inspect.signature(function).parameters.values())[bool(functions) :]
        hints: dict[str, Any] = {}
        with suppress(NameError, TypeError):  # annotations may name types that are not imported
            hints = get_type_hints(function, include_extras=True)
        named = [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        types = {name: hints.get(name, Any) for name in named} | types
        if all(p.kind is not p.VAR_KEYWORD for p in parameters):
            break
    else:
        types = dict.fromkeys(given, Any) | types
    check_settings(given, types, prefix)
