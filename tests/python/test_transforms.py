"""Every function against its exact sum, for each kind of array."""

import kbnufft
import numpy as np
import pytest
from harness import exact_type1, exact_type2, random_complex, relative_error

RNG = np.random.default_rng(8)
MODES = (6, 11)
K = RNG.uniform(-np.pi, np.pi, (300, 2))
V = random_complex(RNG, (3, 300))
F = random_complex(RNG, (3, *MODES))
W = RNG.uniform(0.5, 2, 300)
GRIDDED = {"tolerance": 1e-10, "oversampling": 2.0}


def assert_close(library, result, expected, bound=1e-10):
    assert type(result) is type(library.make(K))
    assert relative_error(library.to_numpy(result), expected) < bound


@pytest.mark.parametrize("modes", [(9,), MODES, (4, 5, 6)])
@pytest.mark.parametrize("sign", [1, -1])
def test_types_1_and_2(library, modes, sign):
    points = RNG.uniform(-4, 4, (300, len(modes)))
    image = random_complex(RNG, (2, *modes))
    given = library.make(points.squeeze())
    result = kbnufft.type1(given, library.make(V), modes, sign=sign, **GRIDDED)
    assert_close(library, result, exact_type1(points, V, modes, sign))
    result = kbnufft.type2(given, library.make(image), sign=sign, **GRIDDED)
    assert_close(library, result, exact_type2(points, image, modes, sign))


def test_default_signs_are_those_of_the_config():
    assert relative_error(kbnufft.type1(K, V, MODES), exact_type1(K, V, MODES, +1)) < 1e-5
    assert relative_error(kbnufft.type2(K, F), exact_type2(K, F, MODES, -1)) < 1e-5


def test_plan_serves_both_precisions_after_its_points_have_changed(library):
    plan = kbnufft.Plan(MODES, sign=-1, oversampling=2.0)
    points, weights = library.make(K), library.make(W)
    plan.set_points(points, weights)
    points[...] = weights[...] = 0
    for dtype in (np.complex128, np.complex64):
        result = plan.type1(library.make(V.astype(dtype)))
        assert library.to_numpy(result).dtype == dtype
        assert_close(library, result, exact_type1(K, V * W, MODES, -1), 1e-5)
        result = plan.type2(library.make(F.astype(dtype)))
        assert_close(library, result, exact_type2(K, F, MODES, +1), 1e-5)
    plan.set_points(library.make(K[:50]))
    result = plan.type1(library.make(V[0, :50]))
    assert_close(library, result, exact_type1(K[:50], V[0, :50], MODES, -1), 1e-5)


@pytest.mark.parametrize(
    ("dtype", "options", "result"),
    [
        (np.complex64, {}, np.complex64),
        (np.int16, {}, np.complex64),
        (np.float64, {}, np.complex128),
        (np.complex64, {"tolerance": 1e-9}, np.complex128),
        (np.complex64, {"precision": "double"}, np.complex128),
        (np.float64, {"precision": "single"}, np.complex64),
    ],
)
def test_precision(dtype, options, result):
    assert kbnufft.type1(K, np.ones(300, dtype), MODES, **options).dtype == result


def test_strided_fortran_ordered_and_real_inputs(library):
    points = library.make(np.repeat(K, 2, axis=0).T.copy()).T[::2]
    values = library.make(V.real.T.copy()).T
    assert_close(
        library, kbnufft.type1(points, values, MODES, **GRIDDED), exact_type1(K, V.real, MODES)
    )
    result = kbnufft.type2(points, library.make(F).conj(), **GRIDDED)
    assert_close(library, result, exact_type2(K, F.conj(), MODES))


def test_read_only_swapped_unaligned_and_list_inputs():
    unaligned = np.frombuffer(b" " + V.tobytes(), complex, offset=1).reshape(V.shape)
    read_only = np.frombuffer(V.tobytes(), complex).reshape(V.shape)
    for values in (read_only, unaligned, V.astype(">c16"), V.tolist()):
        result = kbnufft.type1(K.tolist(), values, np.array(MODES), **GRIDDED)
        assert relative_error(result, exact_type1(K, V, MODES)) < 1e-10


def test_out_is_filled_whatever_its_strides(library):
    plan = kbnufft.Plan(MODES, **GRIDDED)
    plan.set_points(library.make(K))
    for out in (library.make(0 * V), library.make(0 * V.T.copy()).T):
        assert plan.type2(library.make(F), out=out) is out
        assert_close(library, out, exact_type2(K, F, MODES))


def test_units_origin_scale_and_mode_order():
    spacing, origin = np.array([0.25, -0.5]), [1.0, 2.0]
    options = {"spacing": spacing, "origin": origin, "scale": "unitary", "mode_order": "fft"}
    centred = exact_type1(2 * np.pi * spacing * (K - origin), V[0], MODES) / np.sqrt(66)
    result = kbnufft.type1(K, V[0], MODES, **options, **GRIDDED)
    assert relative_error(result, np.fft.ifftshift(centred)) < 1e-10


def test_points_with_several_axes_and_points_per_item(library):
    shots = K.reshape(3, 100, 2)
    result = kbnufft.type2(library.make(shots), library.make(F[0]), **GRIDDED)
    assert_close(library, result, exact_type2(K, F[0], MODES).reshape(3, 100))
    values = V.reshape(3, 3, 100)
    weights = library.make(W[:100])
    result = kbnufft.type1(
        library.make(shots),
        library.make(values),
        MODES,
        weights=weights,
        points_per_item=True,
        **GRIDDED,
    )
    expected = [exact_type1(k, v * W[:100], MODES) for k, v in zip(shots, values, strict=True)]
    assert_close(library, result, np.array(expected))


def test_no_points_and_no_vectors(library):
    none = library.make(K[:0])
    assert not library.to_numpy(kbnufft.type1(none, library.make(V[:, :0]), MODES)).any()
    assert kbnufft.type2(none, library.make(F)).shape == (3, 0)
    assert kbnufft.type1(library.make(K), library.make(V[:0]), MODES).shape == (0, *MODES)


def test_type3(library):
    targets = RNG.uniform(-20, 30, (70, 2))
    result = kbnufft.type3(*map(library.make, (K, V, targets)), weights=library.make(W), **GRIDDED)
    assert_close(library, result, V * W @ np.exp(1j * K @ targets.T))


def test_inverse_recovers_an_image_from_coils(library):
    values = exact_type2(K, F * F[0].real, MODES)
    arrays = map(library.make, (K, values))
    options = {"iterations": 300, "residual": 1e-9, "tolerance": 1e-11}
    result = kbnufft.inverse(
        *arrays, MODES, coil_maps=library.make(F), density="pipe-menon", **options
    )
    assert_close(library, result, F[0].real, 1e-6)


def test_inverse_warns_when_it_stops_short():
    with pytest.warns(RuntimeWarning, match="after 2 iterations"):
        kbnufft.inverse(K, V, MODES, iterations=2, toeplitz=False)


def test_density_weights_of_a_regular_grid_are_equal_shares(library):
    grid = np.stack(np.meshgrid(np.arange(24) / 24, np.arange(32) / 32, indexing="ij"), -1)
    weights = kbnufft.density_weights(library.make(grid), (12, 16), units="cycles")
    assert_close(library, weights, np.full((24, 32), 1 / 768), 1e-2)


def test_backproject(library):
    frequencies = 9e9 + 2e6 * np.arange(40)
    positions = np.array([7000, 0, 7000]) + np.outer(np.arange(12), [0, 5, 0])
    ranges, values = np.linalg.norm(positions, axis=1), random_complex(RNG, (12, 40))
    x, y = np.meshgrid(-2 + 0.5 * np.arange(7), 1 + 0.25 * np.arange(5))
    pixels = np.stack([x, y, np.full_like(x, 0.5)], -1)
    offsets = np.linalg.norm(pixels[..., None, :] - positions, axis=-1) - ranges
    expected = np.sum(
        values * np.exp(4j * np.pi / 299792458 * offsets[..., None] * frequencies), (2, 3)
    )
    arrays = [library.make(array) for array in (values, frequencies, positions)]
    grid = {"x": (-2, 0.5, 7), "y": {"start": 1, "step": 0.25, "count": 5}, "z": 0.5}
    for scene in (grid, {"pixels": library.make(pixels)}):
        image = kbnufft.backproject(*arrays, reference_range=ranges, tolerance=1e-7, **scene)
        assert_close(library, image, expected, 1e-7)


def test_backproject_takes_one_range_and_one_receiver_for_all_pulses():
    positions = np.array([7000, 0, 7000]) + np.outer(np.arange(3), [0, 5, 0])
    arrays = random_complex(RNG, (3, 40)), 9e9 + 2e6 * np.arange(40), positions
    once = {"reference_range": 9899.5, "receiver_positions": [0, 7000, 7000]}
    each = {name: [value] * 3 for name, value in once.items()}
    grid = {"x": (-2, 0.5, 7), "y": (1, 0.25, 5)}
    expected = kbnufft.backproject(*arrays, **grid, **each)
    assert np.array_equal(kbnufft.backproject(*arrays, **grid, **once), expected)
    with pytest.raises(ValueError, match="receiver_positions"):
        kbnufft.backproject(*arrays, **grid, receiver_positions=[[1], [2], [3]])


def test_a_tolerance_in_single_precision_counts_as_typed():
    points, values = RNG.uniform(-3, 3, 20), random_complex(RNG, 20).astype(np.complex64)
    assert kbnufft.type1(points, values, 8, tolerance=np.float32(1e-6)).dtype == np.complex64


def test_i0(library):
    x = np.linspace(-30, 30, 60).reshape(3, 20)
    assert np.allclose(library.to_numpy(kbnufft.i0(library.make(x))), np.i0(x), 1e-14, 0)
    assert library.to_numpy(kbnufft.i0(library.make(x.astype("f4")))).dtype == np.float32
    assert kbnufft.i0(0) == 1
