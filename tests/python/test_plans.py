"""The three plans: their operators, copies and pickles, warnings, and interruption."""

import copy
import pickle
import signal

import kbnufft
import numpy as np
import pytest
from harness import exact_type1, exact_type2, phasors, random_complex, relative_error

RNG = np.random.default_rng(21)
MODES = (7, 6)
K = RNG.uniform(-3, 3, (300, 2))
T = RNG.uniform(-9, 9, (40, 2))
W = RNG.uniform(0.5, 2, 300)
V = random_complex(RNG, 300)
F = random_complex(RNG, MODES)
MAPS = random_complex(RNG, (2, *MODES))
TIGHT = {"tolerance": 1e-10}
TYPE3 = np.exp(1j * T @ K.T)
A = (phasors(K, MODES, -1) * MAPS[:, None]).reshape(600, -1)
NORMAL = A.conj().T @ (np.tile(W, 2)[:, None] * A)


def inverse_plan(make=np.array, **options):
    plan = kbnufft.InversePlan(MODES, residual=1e-9, iterations=200, **TIGHT, **options)
    plan.set_points(make(K), make(W))
    plan.set_coil_maps(make(MAPS))
    return plan


CLONES = [copy.copy, copy.deepcopy, lambda plan: pickle.loads(pickle.dumps(plan))]


@pytest.mark.parametrize("clone", CLONES, ids=["copy", "deepcopy", "pickle"])
@pytest.mark.parametrize("precision", ["auto", "double"])
def test_a_copy_gives_the_same_and_changes_alone(library, clone, precision):
    make, options = library.make, {"precision": precision, **TIGHT}
    cases = [
        (kbnufft.Plan(MODES, **options), [make(W)], lambda plan: plan.type1(make(V))),
        (kbnufft.Type3Plan(**options), [make(T), make(W)], lambda plan: plan.execute(make(V))),
        (inverse_plan(make, precision=precision), [make(W)], lambda plan: plan.normal(make(F))),
    ]
    for plan, more, call in cases:
        points = make(K)
        plan.set_points(points, *more)
        points *= 0
        before, other = library.to_numpy(call(plan)), clone(plan)
        assert relative_error(library.to_numpy(call(other)), before) < 1e-13
        other.set_points(make(K / 2), *more)
        assert relative_error(library.to_numpy(call(other)), before) > 0.1
        assert relative_error(library.to_numpy(call(plan)), before) < 1e-13


def test_a_plan_without_points_is_pickled_without_them():
    with pytest.raises(ValueError, match="set_points"):
        pickle.loads(pickle.dumps(kbnufft.Plan(MODES))).type1(V)


def test_type3_plan_and_its_adjoint(library):
    plan = kbnufft.Type3Plan(**TIGHT)
    plan.set_points(library.make(K), library.make(T), library.make(W))
    results = plan.execute(library.make(V))
    assert relative_error(library.to_numpy(results), TYPE3 @ (W * V)) < 1e-10
    back = library.to_numpy(plan.execute_adjoint(results))
    assert relative_error(back, TYPE3.conj().T @ library.to_numpy(results)) < 1e-10


def test_spreading_then_an_fft_is_type1_times_the_windows_transform(library):
    plan = kbnufft.Plan(MODES, oversampling=2.0, **TIGHT)

    def spectrum(points, values):
        plan.set_points(library.make(points))
        grid = library.to_numpy(plan.spread(library.make(values)))
        assert grid.shape == plan.info()["fine_grid"]
        return np.fft.ifft2(grid)[np.ix_(*[np.arange(n) - n // 2 for n in MODES])]

    window = spectrum(np.zeros((1, 2)), np.ones(1))
    assert relative_error(spectrum(K, V) / window, exact_type1(K, V, MODES)) < 1e-8
    grid = random_complex(RNG, plan.info()["fine_grid"])
    there = np.vdot(grid, library.to_numpy(plan.spread(library.make(V))))
    back = np.vdot(library.to_numpy(plan.interpolate(library.make(grid))), V)
    assert abs(there - back) < 1e-12 * abs(there)


@pytest.mark.parametrize("toeplitz", [False, True])
def test_the_parts_of_the_inverse(library, toeplitz):
    plan, make, read = inverse_plan(library.make, toeplitz=toeplitz), library.make, library.to_numpy
    values = (A @ F.ravel()).reshape(2, 300)
    product = (NORMAL @ F.ravel()).reshape(MODES)
    assert relative_error(read(plan.forward(make(F))), values) < 1e-10
    assert relative_error(read(plan.adjoint(make(values))), product) < 1e-10
    assert relative_error(read(plan.normal(make(F))), product) < 2e-10
    assert relative_error(read(plan.solve(make(values))), F) < 1e-6
    assert plan.report.converged
    plan.set_regularization(50)
    assert relative_error(read(plan.solve_normal(make(product + 50 * F))), F) < 1e-6


def test_a_good_start_saves_iterations(library):
    values = library.make(exact_type2(K, F, MODES))
    options = {"iterations": 1, "residual": 0, **TIGHT}
    cold = kbnufft.inverse(K, values, MODES, **options)
    warm = kbnufft.inverse(K, values, MODES, start=F * (1 + 1e-6), **options)
    assert relative_error(library.to_numpy(warm), F) < 1e-6
    assert relative_error(library.to_numpy(cold), F) > 0.1
    with pytest.raises(ValueError, match="start"):
        kbnufft.inverse(K, values, MODES, start=F.T)


def test_scipy_views_are_the_matrices():
    linalg = pytest.importorskip("scipy.sparse.linalg")
    plan, third = kbnufft.Plan(MODES, **TIGHT), kbnufft.Type3Plan(**TIGHT)
    plan.set_points(K, W)
    third.set_points(K, T, W)
    type2 = W[:, None] * phasors(K, MODES, -1).reshape(300, -1)
    for each, matrix in [(plan, type2), (third, TYPE3 * W), (inverse_plan(), NORMAL)]:
        view = each.as_linear_operator()
        assert relative_error(view @ np.eye(view.shape[1]), matrix) < 1e-9
        vector = random_complex(RNG, view.shape[0])
        assert relative_error(view.H @ vector, matrix.conj().T @ vector) < 1e-9
    solved = linalg.lsqr(plan.as_linear_operator(), type2 @ F.ravel(), atol=1e-10, btol=1e-10)[0]
    assert relative_error(solved, F.ravel()) < 1e-7


RADAR = {"values": np.ones((3, 4)), "frequencies": 1e9 + np.arange(4), "positions": np.ones((3, 3))}


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"positions": np.ones((3, 3)) * [[1], [np.nan], [1]]}, "skipped 1 of 3 pulses"),
        ({"heights": [[0, np.nan], [0, 0]]}, "skipped 1 of 4 pixels"),
        ({"frequencies": 9.6 + np.arange(4)}, "must be in hertz"),
        ({"frequencies": 1e9 * np.arange(1, 5)}, "unambiguous range"),
    ],
)
def test_backprojection_warns_as_the_program_does(change, warning):
    with pytest.warns(RuntimeWarning, match=warning) as caught:
        kbnufft.backproject(**RADAR | change, x=(0, 1, 2), y=(0, 1, 2), skip_invalid=True)
    assert [each.filename for each in caught] == [__file__]


class Interruption(Exception):
    pass


MANY = RNG.uniform(-3, 3, (300_000, 3))
ONE_CORE = {"backend": "cpu", "threads": 1}


def long_backprojection():
    track = np.linspace([7e3, 0, 5e3], [7e3, 500, 5e3], 20_000)
    grid = {"x": (0, 0.01, 1000), "y": (0, 0.01, 1000), "method": "direct"}
    kbnufft.backproject(np.ones((20_000, 8)), 1e10 + np.arange(8), track, **grid, **ONE_CORE)


@pytest.mark.parametrize(
    "call",
    [
        lambda: kbnufft.inverse(
            MANY, MANY[:, 0], (64,) * 3, iterations=999, residual=0, **ONE_CORE
        ),
        lambda: kbnufft.density_weights(np.tile(MANY, (4, 1)), (128,) * 3, **ONE_CORE),
        long_backprojection,
    ],
    ids=["inverse", "density", "backprojection"],
)
def test_a_signal_ends_a_long_call_within_it(call):
    """The signal comes again and again, and only its third coming raises. Python would run the
    handler just once, after a call that never looked."""
    seen = []

    def handler(_, frame):
        seen.append((frame.f_code, frame.f_lasti))
        if len(seen) >= 3 and len(set(seen[-3:])) == 1:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise Interruption

    before = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.02)
    try:
        with pytest.raises(Interruption):
            call()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize("expected_type", [1, 2])
def test_a_plan_that_expects_one_type_does_both_but_not_their_steps(expected_type):
    made = kbnufft.Plan(MODES, expected_type=expected_type, oversampling=2, **TIGHT)
    made.set_points(K)
    for plan in (made, pickle.loads(pickle.dumps(made))):
        assert relative_error(plan.type1(V), exact_type1(K, V, MODES)) < 1e-10
        assert relative_error(plan.type2(F), exact_type2(K, F, MODES)) < 1e-10
        with pytest.raises(ValueError, match=f"expects type {expected_type}"):
            plan.spread(V)


@pytest.mark.parametrize("expected_type", [0, 3, "1", True])
def test_no_other_type_can_be_expected(expected_type):
    with pytest.raises(ValueError, match="expected_type is"):
        kbnufft.Plan(MODES, expected_type=expected_type)


@pytest.mark.parametrize("toeplitz", [False, True])
@pytest.mark.parametrize("coils", [1, 4])
def test_the_inverse_of_a_stack_of_stars_keeps_its_tolerance(library, toeplitz, coils):
    rng, modes, tolerance = np.random.default_rng(5), (16, 24, 20), 1e-3
    points = np.empty((40, 16, 32, 3))
    points[..., 0] = np.arange(-8, 8)[:, None] * np.pi / 8
    points[..., 1:] = rng.uniform(-3, 3, (40, 1, 32, 2))
    weights = rng.uniform(0.5, 2, points.shape[:-1])
    maps, image = random_complex(rng, (coils, *modes)), random_complex(rng, modes)
    # A given oversampling keeps the window on every axis.
    exact = {"oversampling": 2, "backend": "cpu", **TIGHT}
    values = kbnufft.type2(points, maps * image, **exact)
    normal = (maps.conj() * kbnufft.type1(points, values, modes, weights=weights, **exact)).sum(0)

    plan = kbnufft.InversePlan(modes, tolerance=tolerance, toeplitz=toeplitz)
    plan.set_points(library.make(points), library.make(weights))
    plan.set_coil_maps(library.make(maps))
    single = library.make(image.astype(np.complex64))
    assert relative_error(library.to_numpy(plan.forward(single)), values) < tolerance
    assert relative_error(library.to_numpy(plan.normal(single)), normal) < 2 * tolerance
