"""Weights that another project saved with `torch.save`, read without running any code."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from torch import Tensor, nn, serialization

from dimtrack.errors import InputError
from dimtrack.nets.model_file import read_tensors


class _Placeholder:
    """Stands for any object that only running its code could load, such as a NumPy scalar."""

    def __init__(self, *_: Any) -> None: ...

    def __setstate__(self, _: Any) -> None: ...


def read_foreign_checkpoint(path: Path) -> Any | None:
    """Return the content of another project's checkpoint, or None if the file is one of ours."""
    names: list[str] = []
    with suppress(Exception):  # it reads only zip archives, and `read_tensors` names any fault
        names = serialization.get_unsafe_globals_in_checkpoint(path)
    with serialization.safe_globals([(_Placeholder, name) for name in names]):
        content = read_tensors(path, str(path))
    if not isinstance(content, Mapping):
        raise InputError(f"{path} is not a state dict; save the model's state_dict() instead")
    return None if "card" in content or "architecture" in content else content


def load_weights(network: nn.Module, checkpoint: Any, path: Path) -> None:
    """Load the state dict in `checkpoint`, which was read from `path`, into `network`.

    It may be nested under any key, and its names may have a prefix such as "module.". Every weight
    of the network must be there.
    """
    expected = network.state_dict()
    required = [name for name in expected if not name.endswith("num_batches_tracked")]
    candidates = {
        f"{location}{prefix}*": {
            name.removeprefix(prefix): value
            for name, value in state.items()
            if name.startswith(prefix)
        }
        for location, state in _find_state_dicts(checkpoint)
        for prefix in {
            name.removesuffix(required[0]) for name in state if name.endswith(required[0])
        }
    }
    complete = [name for name, state in candidates.items() if state.keys() >= set(required)]
    if len(complete) > 1:
        raise InputError(
            f"{path} holds several sets of this model's weights ({', '.join(sorted(complete))}); "
            "save the one that you mean in a file of its own"
        )
    if not candidates:
        raise InputError(f"{path} has no weight {required[0]!r}, so it is of another architecture")
    name = complete[0] if complete else max(candidates, key=lambda name: len(candidates[name]))
    # Profilers such as thop leave their counters among the weights.
    counters = ("total_ops", "total_params")
    network.load_state_dict(
        {k: v for k, v in candidates[name].items() if k in expected or not k.endswith(counters)}
    )


def _find_state_dicts(content: Any, location: str = "") -> Iterator[tuple[str, dict[str, Tensor]]]:
    if isinstance(content, Mapping):
        yield location, {str(k): v for k, v in content.items() if isinstance(v, Tensor)}
        for key, value in content.items():
            if location.count("/") < 3:  # a pickle may hold a mapping that contains itself
                yield from _find_state_dicts(value, f"{location}{key}/")
