"""MRI keywords of the plain functions, and the estimates of kbnufft.mri."""

import pickle

import kbnufft
import numpy as np
import pytest
from harness import phasors, random_complex, relative_error
from mri_scans import coil_maps, magnitude_error, measure, phantom, spokes

MODES = (40, 40)
UNITS = {"units": "cycles-per-fov", "tolerance": 1e-4}


@pytest.mark.parametrize("penalty", ["wavelet", "total-variation"])
def test_slices_from_raw_values_in_one_call(library, penalty):
    rng, points = np.random.default_rng(0), spokes(40, 31)
    moved = points + (points[:, 1:2] - points[:, :1]) * [0.7, -0.4]
    images = np.array([coil_maps(MODES, 6, seed) for seed in (0, 1)]) * phantom(MODES)
    image = kbnufft.inverse(
        library.make(points),
        library.make(measure(images, moved).astype(np.complex64)),
        MODES,
        coil_maps="estimate",
        prewhiten=True,
        noise=random_complex(rng, (6, 5000)),
        virtual_coils=5,
        gradient_delay=True,
        penalty=penalty,
        iterations=30,
        **UNITS,
    )
    assert magnitude_error(library.to_numpy(image), np.array([phantom(MODES)] * 2)) < 0.07


def test_frames_share_maps_and_a_plan_reports_the_objective():
    points = np.array([spokes(40, 5, 3 * frame % 8 / 8) for frame in range(8)])
    values = np.array([measure(coil_maps(MODES, 4) * phantom(MODES), k) for k in points])
    options = {"points_per_item": True, **UNITS}
    maps = kbnufft.mri.coil_maps(points, values, MODES, frames=True, **options)
    assert maps.shape == (4, *MODES)
    plan = kbnufft.InversePlan(MODES, penalty="total-variation", frame_strength=0.02, **options)
    plan.set_coil_maps(maps)
    plan.set_points(points, kbnufft.density_weights(points, MODES, **options))
    images = plan.solve(values)
    assert magnitude_error(images, np.array([phantom(MODES)] * 8)) < 0.07
    assert plan.report.residuals[0, -1] < 0.1 * plan.report.residuals[0, 0]
    assert relative_error(pickle.loads(pickle.dumps(plan)).solve(values), images) < 1e-6


def test_off_resonance_keeps_the_tolerance(library):
    rng, modes = np.random.default_rng(1), (12, 9)
    points, times = rng.uniform(-3, 3, (4, 50, 2)), np.linspace(0, 0.03, 50)
    hertz = rng.uniform(-200, 200, (2, *modes))
    images, values = random_complex(rng, (2, 3, *modes)), random_complex(rng, (2, 3, 4, 50))
    matrix = phasors(points, modes, -1) * np.exp(
        -2j * np.pi * times[:, None, None] * hertz[:, None, None]
    )
    keys = {"field_map": library.make(hertz), "times": library.make(times), "tolerance": 1e-8}
    forward = kbnufft.type2(library.make(points), library.make(images), **keys)
    assert (
        relative_error(library.to_numpy(forward), np.einsum("sabxy,scxy->scab", matrix, images))
        < 1e-8
    )
    adjoint = kbnufft.type1(library.make(points), library.make(values), modes, **keys)
    assert (
        relative_error(
            library.to_numpy(adjoint), np.einsum("sabxy,scab->scxy", matrix.conj(), values)
        )
        < 1e-8
    )


def test_mixing_whitens_the_noise():
    rng = np.random.default_rng(2)
    noise = random_complex(rng, (5, 5)) @ random_complex(rng, (5, 300))
    white = (
        kbnufft.mri.coil_mixing(random_complex(rng, (5, 40)), noise=noise, virtual_coils=3) @ noise
    )
    assert (
        relative_error(white @ white.conj().T, np.eye(3) * np.linalg.norm(noise) ** 2 / 5) < 1e-10
    )


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"coil_maps": "espirit"}, "estimate"),
        ({"coil_maps": np.ones((5, 3, *MODES))}, "leading axes"),
        ({"strength": 0.1}, "needs the penalty"),
        ({"penalty": "wavelet", "strength": -1}, "strength"),
        ({"penalty": "wavelet", "regularization": 1}, "regularization"),
        ({"field_map": np.zeros(MODES)}, "times"),
        ({"field_map": np.zeros(MODES), "times": np.zeros(7)}, "times has the shape"),
        ({"field_map": np.full(MODES, np.nan), "times": np.zeros(80)}, "field map has nan"),
        ({"prewhiten": True}, "noise"),
        ({"virtual_coils": 4}, "3 coils"),
    ],
)
def test_keywords_that_do_not_fit(keys, cause):
    with pytest.raises(ValueError, match=cause):
        kbnufft.inverse(spokes(40, 5), np.ones((2, 3, 5, 80)), MODES, **keys, **UNITS)


@pytest.mark.parametrize("order", ["centered", "fft"])
def test_crop_keeps_the_middle_and_all_coils_is_the_default(order):
    rng = np.random.default_rng(5)
    points, values = rng.uniform(-3, 3, (400, 2)), rng.normal(size=400) + 0j
    whole = kbnufft.inverse(points, values, (8, 7))
    part = kbnufft.inverse(
        points, values, (8, 7), crop=(3, 4), virtual_coils="all", mode_order=order
    )
    centred = np.fft.fftshift(part) if order == "fft" else part
    assert np.allclose(centred, whole[3:6, 1:5], atol=1e-3)
