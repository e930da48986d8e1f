"""Fixtures for tests of the installed package kbnufft."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[1] / "program"))  # For harness.py and its exact sums.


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
        pytest.skip(str(error))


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
