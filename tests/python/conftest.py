"""Fixtures for tests of the installed package kbnufft."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
import pytest
from harness import lack_gpu


@dataclass
class Library:
    """One kind of array."""

    make: Callable
    to_numpy: Callable
    on_gpu: bool = False


@pytest.fixture(scope="session")
def gpu():
    """Skips the test without a GPU."""
    import kbnufft

    try:
        kbnufft.Plan(4, backend="gpu")
    except RuntimeError as error:
        lack_gpu(str(error))
    for library in ("cupy", "torch"):
        if "NUFFT_TEST_GPU" in os.environ and find_spec(library) is None:
            pytest.fail(f"{library} is not installed")


@pytest.fixture(params=["numpy", "torch-cpu", "cupy", "torch-cuda"])
def library(request):
    if request.param == "numpy":
        return Library(np.array, np.asarray)
    on_gpu = request.param != "torch-cpu"
    if on_gpu:
        request.getfixturevalue("gpu")
    if request.param == "cupy":
        cupy = pytest.importorskip("cupy")
        return Library(cupy.array, cupy.asnumpy, on_gpu)
    torch = pytest.importorskip("torch")
    device = "cuda" if on_gpu else "cpu"
    return Library(lambda a: torch.tensor(a, device=device), lambda t: t.numpy(force=True), on_gpu)
