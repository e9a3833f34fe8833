"""The choice of device, with a mocked GPU."""

import pytest
import torch

from dimtrack.nets.device import best_device

RELEASE_ARCHITECTURES = "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120"


@pytest.fixture
def mock_gpu(monkeypatch, request):
    def install(capability, architectures):
        results = {
            "is_available": True,
            "get_device_capability": capability,
            "get_device_name": f"GPU of {request.node.name}",  # each message is logged only once
            "get_arch_list": architectures.split(),
        }
        for name, result in results.items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, result=result: result)

    return install


@pytest.mark.parametrize(
    ("capability", "architectures", "expected"),
    [
        ((6, 1), RELEASE_ARCHITECTURES, "cpu"),
        ((7, 0), RELEASE_ARCHITECTURES, "cpu"),  # sm_75 has the same major version, but is later
        ((7, 5), RELEASE_ARCHITECTURES, "cuda"),
        ((8, 9), RELEASE_ARCHITECTURES, "cuda"),  # runs sm_86 binaries
        ((12, 1), RELEASE_ARCHITECTURES, "cuda"),
        ((11, 0), RELEASE_ARCHITECTURES, "cpu"),
        ((13, 0), RELEASE_ARCHITECTURES, "cpu"),
        ((13, 0), "sm_120 compute_120", "cuda"),  # the driver compiles the PTX
        ((6, 1), "sm_120 compute_120", "cpu"),
        ((9, 0), "sm_90a", "cuda"),
        ((10, 3), "sm_100a compute_100a", "cpu"),
        ((10, 3), "sm_100f", "cuda"),
        ((12, 0), "compute_100f", "cpu"),
        ((9, 4), "gfx90a gfx942", "cuda"),  # ROCm
    ],
)
def test_gpu_is_used_only_with_compatible_kernels(
    mock_gpu, caplog, capability, architectures, expected
):
    mock_gpu(capability, architectures)
    assert best_device() == best_device() == expected
    assert len(caplog.messages) == (expected == "cpu")


def test_fallback_warning_names_both_compute_capabilities(mock_gpu, caplog):
    mock_gpu((6, 1), RELEASE_ARCHITECTURES)
    best_device()
    (message,) = caplog.messages
    assert "Using the CPU" in message and "6.1" in message and "sm_75" in message
