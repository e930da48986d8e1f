"""Transforms with one real end, and point sets of unequal length."""

import itertools
import pickle

import kbnufft
import numpy as np
import pytest
from harness import random_complex, relative_error

RNG = np.random.default_rng(0)


def matrix(points, modes, order, half=False):
    """exp(i k.x) as [points, modes...], for points in cycles per field of view."""
    axes = [np.arange(n) - n // 2 for n in modes]
    axes = [np.fft.ifftshift(k) if order == "fft" else k for k in axes]
    if half:
        axes[-1] = np.arange(modes[-1] // 2 + 1)
    turns = points.astype(np.longdouble) / modes
    turns = np.tensordot(turns, np.stack(np.meshgrid(*axes, indexing="ij")), 1) % 1
    return np.exp(2j * np.pi * turns.astype(float))


@pytest.mark.parametrize("real", ["values", "modes"])
@pytest.mark.parametrize("order", ["centered", "fft"])
@pytest.mark.parametrize("modes", [(3001,), (40, 50), (6, 5, 35), (7, 1), (2,)])
def test_real_ends(library, real, order, modes):
    x, w = RNG.uniform(-0.5, 0.5, (60, len(modes))) * modes, RNG.uniform(1, 2, 60)
    phasors = matrix(x, modes, order, real == "values")
    c = RNG.normal(size=(2, 60)) if real == "values" else random_complex(RNG, (2, 60))
    for forced in ({}, {"oversampling": 2}):
        options = {"units": "cycles-per-fov", "mode_order": order, "tolerance": 1e-13} | forced
        plan = kbnufft.Plan(modes, real=real, **options)
        plan.set_points(library.make(x), library.make(w))
        f = library.to_numpy(plan.type1(library.make(c)))
        exact = np.tensordot(c * w, phasors, 1)
        assert np.isrealobj(f) == (real == "modes")
        assert relative_error(f, exact.real if real == "modes" else exact) <= 1e-13

        values = kbnufft.type2(library.make(x), library.make(f), modes, real=real, **options)
        f[..., 1:] *= 2 if real == "values" else 1
        exact = np.tensordot(f, np.moveaxis(phasors.conj(), 0, -1), len(modes))
        exact = exact.real if real == "values" else exact
        assert relative_error(library.to_numpy(values), exact) <= 1e-13


@pytest.mark.parametrize("real", ["values", "modes"])
@pytest.mark.parametrize("axis", [0, 2])
def test_real_ends_of_a_stack(library, real, axis):
    """Whole coordinates lie in partitions of the caller's modes, not of half a spectrum's."""
    modes = (16, 32, 16)
    x, c = RNG.uniform(-8, 8, (20000, 3)), RNG.normal(size=20000)
    x[:, axis] = np.floor(x[:, axis])
    options = {"real": real, "units": "cycles-per-fov"}
    exact = kbnufft.type1(x, c, modes, tolerance=1e-12, oversampling=2, backend="cpu", **options)
    for tolerance in (1e-3, 3e-4, 1e-4, 5e-5, 2e-5, 1e-6, 1e-8):
        f = kbnufft.type1(library.make(x), library.make(c), modes, tolerance=tolerance, **options)
        assert relative_error(library.to_numpy(f), exact) <= tolerance


@pytest.mark.parametrize("real", ["values", "modes"])
def test_a_sparse_job_has_half_the_grid(real):
    grids = []
    for end in ("none", real):
        plan = kbnufft.Plan((500, 500), real=end, oversampling=2, backend="cpu")
        plan.set_points(RNG.uniform(-3, 3, (2000, 2)))
        grids.append(np.prod(plan.info()["fine_grid"]))
    assert grids[1] < 0.55 * grids[0]


@pytest.mark.parametrize("real", ["values", "modes"])
def test_real_ends_with_points_per_item(library, real):
    x, c = RNG.uniform(-3, 3, (3, 400, 1)), RNG.normal(size=(3, 2, 400)).astype("f4")
    options = {"points_per_item": True, "oversampling": 2}
    whole = kbnufft.type1(x, c, 33, **options)
    f = library.to_numpy(kbnufft.type1(library.make(x), library.make(c), 33, real=real, **options))
    assert relative_error(f, whole[..., 16:] if real == "values" else whole.real) <= 2e-5


def test_offsets(library):
    offsets, modes = np.cumsum([0, 5000, 0, 1, 30, 4000, 2, 700]), (10, 13)
    x, w = RNG.uniform(-0.5, 0.5, (offsets[-1], 2)) * modes, RNG.uniform(1, 2, offsets[-1])
    c = random_complex(RNG, (2, offsets[-1]), np.complex64)
    w[7] = 0
    flagged = np.where(w == 0, np.nan, c).astype(np.complex64)
    plan = kbnufft.Plan(modes, units="cycles-per-fov")
    plan.set_points(library.make(x), library.make(w), offsets=offsets)
    plan = pickle.loads(pickle.dumps(plan))
    f = library.to_numpy(plan.type1(library.make(flagged)))
    values = library.to_numpy(plan.type2(library.make(f)))
    assert f.shape == (7, 2, *modes) and not f[1].any()
    for own, (first, end) in zip(f, itertools.pairwise(offsets), strict=True):
        if end > first:
            phasors = matrix(x[first:end], modes, "centered")
            assert relative_error(own, np.tensordot((c * w)[:, first:end], phasors, 1)) <= 1e-5
            exact = np.tensordot(own, np.moveaxis(phasors.conj(), 0, -1), 2)
            assert relative_error(values[:, first:end], exact) <= 1e-5

    plan.set_points(library.make(x))
    assert plan.type1(library.make(c)).shape == (2, *modes)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"offsets": [0, 4]}, "offsets must start with 0 and end with the number of points, 5"),
        ({"offsets": [0.0, 5.0]}, "list of integers"),
        ({"offsets": [0, 5], "real": "values"}, "no points_per_item or real"),
        ({"real": True}, "real is True"),
        ({"real": "values"}, "values"),
    ],
)
def test_refusals(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        kbnufft.type1(np.arange(5.0), np.ones(5, complex), 8, **options)
