"""Projection, the Backprojector class and radar's gradients."""

import kbnufft
import numpy as np
import pytest

C = 299792458
ANGLES = 0.4 + np.linspace(0, 0.06, 48)
POSITIONS = 1e4 * np.stack([0.8 * np.cos(ANGLES), 0.8 * np.sin(ANGLES), np.full(48, 0.6)], 1)
FREQUENCIES = np.linspace(9.3e9, 9.6e9, 32)
SCENE = {"x": (-3, 0.25, 21), "y": (-2, 0.25, 14), "reference_range": 1e4}
PIXELS = np.stack(np.broadcast_arrays(np.arange(21) / 4 - 3, np.arange(14)[:, None] / 4 - 2, 0), -1)


def noise(*shape):
    return np.random.default_rng(shape).standard_normal((*shape, 2)) @ [1, 1j]


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def test_both_directions_with_dwell_and_frequencies_for_each_pulse(library):
    frequencies = FREQUENCIES + 1e6 * np.arange(48)[:, None]
    first = np.broadcast_to(np.arange(21), (14, 21))
    seen = (np.arange(48) >= first[..., None]) & (np.arange(48) < first[..., None] + 20)
    ranges = np.linalg.norm(PIXELS[..., None, :] - POSITIONS, axis=-1) - 1e4
    matrix = np.exp(4j * np.pi * ranges[..., None] * frequencies / C) * seen[..., None]
    keywords = {
        "pixels": PIXELS,
        "reference_range": 1e4,
        "dwell": np.stack([first, first + 20], -1),
    }
    values, image = noise(48, 32).astype(np.complex64), noise(14, 21).astype(np.complex64)
    formed = kbnufft.backproject(library.make(values), frequencies, POSITIONS, **keywords)
    assert error(library.to_numpy(formed), np.tensordot(matrix, values, 2)) <= 1e-5
    echoes = kbnufft.project(library.make(image), frequencies, POSITIONS, **keywords)
    assert error(library.to_numpy(echoes), np.tensordot(image, matrix.conj(), 2)) <= 1e-5


def test_a_backprojector_focuses_and_takes_a_new_correction():
    radar = kbnufft.Backprojector(
        FREQUENCIES, POSITIONS, **SCENE, tolerance=1e-3, method="factorised"
    )
    target = np.zeros((14, 21), np.complex64)
    target[6, 11] = 1
    phases = 4 * np.linspace(-1, 1, 48) ** 2
    values = (radar.project(target) * np.exp(1j * phases)[:, None]).astype(np.complex64)
    assert np.abs(radar.form_image(values)).max() < 0.8 * values.size
    assert radar.factorised_pulses == 48
    assert radar.autofocus(values).shape == (48,)
    assert abs(radar.form_image(values)[6, 11]) > 0.99 * values.size
    radar.set_phase_correction(-phases)
    assert radar.form_image(values)[6, 11] == pytest.approx(values.size, rel=2e-3)
    with pytest.raises(ValueError, match="image has the shape"):
        radar.project(target.T)


@pytest.mark.parametrize("name", ["backproject", "project"])
@pytest.mark.parametrize("bistatic", [False, True])
def test_gradients_match_those_of_the_plain_sum(name, bistatic):
    torch = pytest.importorskip("torch")
    import kbnufft.torch

    shapes = [(48, 32), (14, 21)][:: 1 if name == "backproject" else -1]
    source, weights = (torch.tensor(noise(*shape)) for shape in shapes)
    aperture = {"positions": POSITIONS, "reference_range": 1e4, "phase_correction": ANGLES * 9}
    if bistatic:
        aperture["receiver_positions"] = np.array([6e3, 0, 8e3])
    aperture = {
        key: torch.tensor(value, dtype=torch.float64, requires_grad=True)
        for key, value in aperture.items()
    }
    leaves = [source.requires_grad_(), *aperture.values()]
    antennas = [
        aperture.get(key, aperture["positions"]) for key in ("positions", "receiver_positions")
    ]
    ranges = (
        sum((torch.tensor(PIXELS)[..., None, :] - antenna).norm(dim=-1) for antenna in antennas) / 2
    )
    phases = (
        -4
        * np.pi
        / C
        * (ranges - aperture["reference_range"])[..., None]
        * torch.tensor(FREQUENCIES)
    )
    matrix = torch.exp(1j * (phases + aperture["phase_correction"][:, None]))
    plain = (
        torch.tensordot(matrix, source, 2)
        if name == "backproject"
        else torch.tensordot(source, matrix.conj(), 2)
    )
    ours = getattr(kbnufft.torch, name)(
        source, FREQUENCIES, x=SCENE["x"], y=SCENE["y"], sign=-1, tolerance=1e-9, **aperture
    )
    found, expected = (
        torch.autograd.grad((result * weights).real.sum(), leaves) for result in (ours, plain)
    )
    for actual, wanted in zip(found, expected, strict=True):
        assert error(actual.numpy(), wanted.numpy()) < 1e-6
