import pytest


@pytest.fixture(params=["cpu", "cuda"])
def target(request):
    """On `cuda`, the CUDA text runs in the host emulation."""
    return request.param
