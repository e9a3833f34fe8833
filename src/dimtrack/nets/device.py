"""The one choice of where networks run, for training and for detection."""

import logging
import re
import warnings
from functools import cache

import torch
from llvmlite.binding import get_host_cpu_features

#: An entry of `torch.cuda.get_arch_list`, such as ``sm_86``, ``sm_90a`` or ``compute_120``.
CUDA_ARCHITECTURE = re.compile(r"(sm|compute)_(\d+)(\d)([af]?)")


def best_device() -> str:
    """CUDA if torch has kernels for the GPU, else the CPU. ``CUDA_VISIBLE_DEVICES=`` hides it."""
    if not torch.cuda.is_available():
        return "cpu"
    if problem := describe_missing_kernels():
        _warn_once(f"Using the CPU, because {problem}.")
        return "cpu"
    return "cuda"


def describe_missing_kernels() -> str | None:
    """Return why this build of torch cannot run on the current GPU, or None if it can."""
    architectures = torch.cuda.get_arch_list()
    targets = [match for name in architectures if (match := CUDA_ARCHITECTURE.fullmatch(name))]
    if not targets:  # a ROCm build, whose GPUs have no compute capability
        return None
    # The first query initialises CUDA, and torch then reports the same mismatch in 15 lines.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        major, minor = torch.cuda.get_device_capability()
    if any(_is_compatible(target, (major, minor)) for target in targets):
        return None
    return (
        f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name()} "
        f"(compute capability {major}.{minor}); it was built for {', '.join(architectures)}"
    )


def computes_in_bfloat16(device: str) -> bool:
    """Whether the hardware does; emulated, bfloat16 is slower than float32."""
    if device in ("cuda", "gpu"):
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and bool(get_host_cpu_features().get("avx512bf16", False))


def _is_compatible(target: re.Match[str], capability: tuple[int, int]) -> bool:
    """Return whether code compiled for `target` runs on a GPU of this compute `capability`."""
    code_type, major, minor, suffix = target.groups()
    target_capability = int(major), int(minor)
    if suffix == "a":  # architecture-specific instructions
        return capability == target_capability
    if code_type == "compute" and not suffix:  # PTX, which the driver compiles for any later GPU
        return capability >= target_capability
    return capability[0] == target_capability[0] and capability >= target_capability


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("dimtrack").warning(message)
