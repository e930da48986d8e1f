"""kbnufft.radio and kbnufft.series."""

import kbnufft
import numpy as np
import pytest
from harness import random_complex, relative_error

RNG = np.random.default_rng(15)
UVW, FREQUENCIES = RNG.normal(0, 30, (200, 3)), np.array([163e6, 140e6])
SIZE, PIXEL = (25, 32), 0.008


def phasors():
    """exp(+2 pi i (u l + v m + w (n - 1))) as [rows, channels, ny, nx]."""
    iy, ix = np.indices(SIZE)
    east, north = -(ix - SIZE[1] // 2) * PIXEL, (iy - SIZE[0] // 2) * PIXEL
    metres = np.tensordot(UVW, [east, north, np.sqrt(1 - east**2 - north**2) - 1], 1)
    return np.exp(2j * np.pi * metres[:, None] * FREQUENCIES[:, None, None] / 299792458)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.complex64, 1e-4), (np.complex128, 1e-10)])
def test_dirty_image_and_predict(library, dtype, tolerance):
    values, weights = random_complex(RNG, (200, 2), dtype), RNG.uniform(-0.2, 1, (200, 2))
    used = np.maximum(weights, 0)
    expected = np.tensordot(used * values, phasors().conj(), 2).real / used.sum()
    values[weights <= 0] = np.nan
    arrays = library.make(UVW), FREQUENCIES
    image = kbnufft.radio.dirty_image(
        *arrays, library.make(values), SIZE, PIXEL, weights, tolerance=tolerance
    )
    assert relative_error(library.to_numpy(image), expected) <= tolerance
    predicted = library.to_numpy(kbnufft.radio.predict(*arrays, image, PIXEL, tolerance=tolerance))
    assert predicted.dtype == dtype
    expected = np.tensordot(phasors(), library.to_numpy(image), 2)
    assert relative_error(predicted, expected) <= tolerance


def test_clean_finds_a_source_within_its_mask(library):
    mask = np.zeros(SIZE, bool)
    mask[:10] = True
    values = library.make(3 * phasors()[..., 4, 20])
    cleaned = kbnufft.radio.clean(UVW, FREQUENCIES, values, SIZE, PIXEL, mask=mask, threshold=1e-3)
    model = library.to_numpy(cleaned.model)
    assert model[4, 20] == pytest.approx(3, abs=0.01) and not model[~mask].any()
    assert library.to_numpy(cleaned.psf)[12, 16] == pytest.approx(1, abs=1e-4)


def fitted_power(times, values, errors, frequency):
    angles = 2 * np.pi * frequency * (times - times[0])
    columns = np.c_[np.ones_like(times), np.cos(angles), np.sin(angles)] / errors[:, None]
    fit, level = (np.linalg.lstsq(columns[:, :n], values / errors, None)[1][0] for n in (3, 1))
    return 1 - fit / level


def test_periodogram_of_unequal_curves(library):
    times, errors = 2459000 + RNG.uniform(0, 30, 100), RNG.uniform(0.5, 2, 100)
    values = np.sin(2 * np.pi * 1.3 * times) + RNG.normal(0, 0.2, 100)
    arrays = library.make(times), library.make(values), errors, (0.1, 0.01, 200), [0, 30, 100]
    power = library.to_numpy(kbnufft.series.periodogram(*arrays, tolerance=1e-10))
    for own, part in zip(power, [slice(30), slice(30, 100)], strict=True):
        curve = times[part], values[part], errors[part]
        expected = [fitted_power(*curve, 0.1 + 0.01 * index) for index in range(200)]
        assert abs(own - expected).max() <= 1e-10
    found = kbnufft.series.peaks(times, [values, -values], errors, min_period=0.5, peaks=2)
    assert found.frequency[:, 0] == pytest.approx([1.3, 1.3], abs=0.005)
    assert found.false_alarm[0, 0] < 1e-20 < found.false_alarm[0, 1]


def test_refusals():
    values = np.ones((200, 2))
    with pytest.raises(ValueError, match=r"must have \(200, 2\)"):
        kbnufft.radio.dirty_image(UVW, FREQUENCIES, values.T, SIZE, PIXEL)
    with pytest.raises(ValueError, match="weighting='briggs'"):
        kbnufft.radio.dirty_image(UVW, FREQUENCIES, values, SIZE, PIXEL, robust=0)
    with pytest.raises(ValueError, match=r"values\[1\] is nan"):
        kbnufft.series.periodogram([0, 1, 2, 4], [1, np.nan, 2, 3], frequency=(0, 1, 5))
    with pytest.raises(ValueError, match="offsets must go from 0 to the 4 points"):
        kbnufft.series.periodogram([0, 1, 2, 4], [1, 0, 2, 3], None, (0, 1, 5), [0, 9])
    with pytest.raises(TypeError, match="min_period"):
        kbnufft.series.periodogram([0, 1, 2, 4], [1, 0, 2, 3])


def test_a_cube_has_the_image_of_each_channel(library):
    values, weights = random_complex(RNG, (200, 2)), RNG.uniform(0.1, 1, (200, 2))
    expected = np.einsum("rc,rcyx->cyx", weights * values / weights.sum(0), phasors().conj()).real
    arguments = UVW, FREQUENCIES, library.make(values), SIZE, PIXEL, weights
    cube = kbnufft.radio.dirty_image(*arguments, channels="each")
    assert relative_error(library.to_numpy(cube), expected) <= 1e-5
    cleaned = kbnufft.radio.clean(*arguments, channels="each", iterations=0)
    assert relative_error(library.to_numpy(cleaned.residual), expected) <= 1e-5


def test_quantities_are_converted():
    units = pytest.importorskip("astropy.units")
    image = RNG.random(SIZE)
    arrays = UVW / 1e3 * units.km, FREQUENCIES / 1e6 * units.MHz
    found = kbnufft.radio.predict(*arrays, image, np.degrees(PIXEL) * units.deg)
    assert relative_error(found, np.tensordot(phasors(), image, 2)) <= 1e-5


def test_curves_by_id_and_without_missing_points():
    times, values = RNG.uniform(0, 30, 60), RNG.normal(size=60)
    labels = np.array(["b", "a", "a"] * 20)
    values[[4, 9]] = -99.99, np.nan
    power = kbnufft.series.periodogram(
        times, values, frequency=(0.3, 1, 1), id=labels, missing=[-99.99, np.nan]
    )
    for own, label in zip(power, "ba", strict=True):
        kept = (labels == label) & (values > -99)
        expected = fitted_power(times[kept], values[kept], np.ones(kept.sum()), 0.3)
        assert own[0] == pytest.approx(expected, abs=1e-5)
