"""Misuse, threads, and the manual's examples."""

import multiprocessing
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kbnufft
import numpy as np
import pytest
from harness import exact_type1, relative_error

K = np.random.default_rng(9).uniform(-3, 3, (20, 2))
V = np.ones(20, complex)
F = np.ones((4, 5), complex)
RADAR = (np.ones((3, 4)), 1e9 + np.arange(4), np.ones((3, 3)))
GRID = {"x": (0, 1, 2), "y": (0, 1, 2)}


def planned():
    plan = kbnufft.Plan((4, 5))
    plan.set_points(K)
    return plan


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda: kbnufft.type1(K.T, V, (4, 5)), ValueError, "points"),
        (lambda: kbnufft.type1(K + 0j, V, (4, 5)), TypeError, "points"),
        (lambda: kbnufft.type1([[1, 2], [3]], V, (4, 5)), ValueError, "points"),
        (lambda: kbnufft.type1(K * [1, np.nan], V, (4, 5)), ValueError, "points: coordinate 1"),
        (lambda: kbnufft.type1(K, V[1:], (4, 5)), ValueError, "values"),
        (lambda: kbnufft.type1(K, ["a"] * 20, (4, 5)), TypeError, "values"),
        (lambda: kbnufft.type1(K, None, (4, 5)), TypeError, "values"),
        (lambda: kbnufft.type1(K, np.ma.masked_less(K[:, 0], 0), (4, 5)), TypeError, "values"),
        (lambda: kbnufft.type1(K, [[np.ma.masked_less(K[:, 0], 0)]], (4, 5)), TypeError, "masked"),
        (lambda: kbnufft.type1(K, V, (4.5, 5)), TypeError, "modes"),
        (lambda: kbnufft.type1(K, V, (0, 5)), ValueError, "modes"),
        (lambda: kbnufft.type1(K, V, (2**20, 2**20)), MemoryError, "[GT]iB"),
        (lambda: kbnufft.type1(K, V, (4, 5), weights=V), TypeError, "weights"),
        (lambda: kbnufft.type1(K, V, (4, 5), weights=K), ValueError, "weights"),
        (lambda: kbnufft.type1(K, V, (4, 5), eps=1e-6), TypeError, "eps"),
        (lambda: kbnufft.type1(K, V, (4, 5), density=V.real), TypeError, "as weights"),
        (lambda: kbnufft.type2(K, V), ValueError, "coefficients"),
        (lambda: kbnufft.type2(K, F, sign=0), ValueError, "sign"),
        (lambda: kbnufft.type3(K, V, K[:, 0]), ValueError, "targets"),
        (lambda: kbnufft.inverse(K, V, (4, 5), coil_maps=F), ValueError, "coil_maps"),
        (lambda: kbnufft.backproject(*RADAR), TypeError, "x must"),
        (lambda: kbnufft.backproject(*RADAR, **GRID, heights=V.real), ValueError, "heights"),
        (lambda: kbnufft.backproject(*RADAR, **GRID, taper="box"), ValueError, "taper"),
        (lambda: kbnufft.Plan(4, units="degrees"), ValueError, "units"),
        (lambda: kbnufft.Plan(4, tolerance="tight"), TypeError, "tolerance"),
        (lambda: kbnufft.Plan(4, tolerance=1e-9, precision="single"), ValueError, "tolerance"),
        (lambda: kbnufft.Plan(4, precision="half"), ValueError, "precision"),
        (lambda: kbnufft.Plan(4, backend="gpu", device=99), RuntimeError, "GPU"),
        (lambda: kbnufft.Plan(4).type1(V), ValueError, "set_points"),
        (lambda: planned().type2(F.T), ValueError, "coefficients"),
        (lambda: planned().type1(V, out=F.T), ValueError, "out"),
        (lambda: planned().type1(V, out=F.astype("c8")), TypeError, "out"),
        (lambda: planned().type1(V, out=F.tolist()), TypeError, "out"),
        (lambda: planned().type1(V, out=np.broadcast_to(F, F.shape)), ValueError, "out"),
        (lambda: planned().type1(V, out=V.reshape(4, 5)), ValueError, "out shares memory"),
    ],
)
def test_misuse_names_the_argument(call, error, named):
    with pytest.raises(error, match=named):
        call()


def test_refused_points_leave_none_behind():
    plan = planned()
    with pytest.raises(ValueError, match="finite"):
        plan.set_points(K * np.inf)
    with pytest.raises(ValueError, match="set_points"):
        plan.type1(V)


def transform_on_two_threads(_=None):
    return kbnufft.type1(np.tile(K, (5000, 1)), np.ones(100000), (64, 64), threads=2, backend="cpu")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_threads_as_its_parent_did():
    expected = transform_on_two_threads()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        results = pool.map_async(transform_on_two_threads, range(2)).get(timeout=120)
    assert all(
        np.array_equal(result, expected) for result in [*results, transform_on_two_threads()]
    )


@pytest.mark.filterwarnings("error")
def test_only_timestamps_that_a_double_rounds_give_a_warning():
    seconds = 1_700_000_000 + np.arange(20)
    kbnufft.type1(seconds * 10**9, V, 8, spacing=1e-10)
    with pytest.warns(RuntimeWarning, match="points holds int64"):
        kbnufft.type1(seconds * 10**9 + 1, V, 8, spacing=1e-10)


@pytest.mark.filterwarnings("error")
def test_options_as_people_type_them(tmp_path):
    options = {"strict": np.True_, "memory_limit": 1e9, "sign": 1.0}
    assert relative_error(kbnufft.type1(K, V, (4, 5), **options), exact_type1(K, V, (4, 5))) < 1e-5
    assert kbnufft.inverse(K, V, (4, 5), iterations=2, residual=0, toeplitz=np.True_).any()
    assert kbnufft.backproject(*RADAR, **GRID, strict=True).shape == (2, 2)
    on_disk = np.memmap(tmp_path / "image", complex, "w+", shape=(4, 5))
    planned().type1(V, out=on_disk)
    assert relative_error(on_disk, exact_type1(K, V, (4, 5))) < 1e-5


def test_threads_may_share_a_plan():
    plan = kbnufft.Plan((4, 5), oversampling=2.0)
    plan.set_points(K)
    with ThreadPoolExecutor(4) as pool:
        results = np.array(list(pool.map(plan.type1, np.outer(range(200), V))))
    assert relative_error(results, exact_type1(K, np.outer(range(200), V), (4, 5))) < 1e-5


def test_other_threads_run_during_a_transform():
    plan = kbnufft.Plan((100, 100), backend="direct", threads=1)
    plan.set_points(np.tile(K, (500, 1)))
    values, out = np.tile(V, 500), np.empty((100, 100), complex)
    worker = threading.Thread(target=plan.type1, args=(values, out))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # The worker keeps the GIL to its end, unless it gives it up.
    try:
        worker.start()
        assert worker.is_alive()
    finally:
        sys.setswitchinterval(interval)
        worker.join()


EXAMPLES = [
    pytest.param(example, id=f"{page}-{number}")
    for page in ("python", "frameworks", "finufft")
    for text in [(Path(__file__).parents[2] / f"docs/{page}.md").read_text()]
    for number, example in enumerate(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_manual(example):
    for framework in ("torch", "jax"):
        if f"import {framework}" in example:
            pytest.importorskip(framework)
    exec(example, {})
