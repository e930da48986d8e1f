"""Transforms with one real end, and point sets of unequal length."""

import numpy as np
import pytest
from harness import exact_type1, exact_type2, random_complex, relative_error, write_h5

INPUT = {"file": "in.h5", "points": "/x", "values": "/c"}
RNG = np.random.default_rng(0)


def half_phasors(points, modes, sign):
    axes = [np.arange(n) - n // 2 for n in modes[:-1]] + [np.arange(modes[-1] // 2 + 1)]
    return np.exp(sign * 1j * np.tensordot(points, np.stack(np.meshgrid(*axes, indexing="ij")), 1))


def run_and_check(nufft, backend, task, **tables):
    result = nufft.result(task, "--backend", backend, **tables)
    nufft("check", "config.toml", "--backend", backend)
    return result


@pytest.mark.parametrize("modes", [[64], [9, 15]])
def test_real_values_and_half_a_spectrum(nufft, backend, modes):
    x, c = RNG.uniform(-3, 3, (3000, len(modes))), RNG.normal(size=(2, 3000))
    tables = {"input": INPUT, "transform": {"modes": modes, "real": "values", "oversampling": 2}}
    write_h5(nufft.folder / "in.h5", x=x, c=c)
    half = run_and_check(nufft, backend, "type1", **tables)
    assert relative_error(half, np.tensordot(c, half_phasors(x, modes, 1), 1)) <= 1e-5

    write_h5(nufft.folder / "in.h5", x=x, c=half)
    values = run_and_check(nufft, backend, "type2", **tables)
    half[..., 1:] *= 2
    exact = np.tensordot(half, np.moveaxis(half_phasors(x, modes, -1), 0, -1), len(modes)).real
    assert values.dtype == float and relative_error(values, exact) <= 1e-5


def test_real_modes(nufft, backend):
    x, c, modes = RNG.uniform(-3, 3, (300, 2)), random_complex(RNG, 300), [60, 101]
    tables = {"input": INPUT, "transform": {"modes": modes, "real": "modes", "oversampling": 2}}
    write_h5(nufft.folder / "in.h5", x=x, c=c)
    image = run_and_check(nufft, backend, "type1", **tables)
    assert image.dtype == float and relative_error(image, exact_type1(x, c, modes).real) <= 1e-5

    write_h5(nufft.folder / "in.h5", x=x, c=image)
    values = run_and_check(nufft, backend, "type2", **tables)
    assert relative_error(values, exact_type2(x, image, modes)) <= 1e-5
    write_h5(nufft.folder / "in.h5", x=x, c=image + 1j)
    assert "is complex" in nufft.refusal("run", "config.toml")


@pytest.mark.parametrize("batch", [(), (3,)])
def test_sets_of_unequal_length(nufft, backend, batch):
    offsets, modes = [0, 0, 3000, 3001, 3700, 3700], [12, 9]
    parts = [slice(*ends) for ends in zip(offsets, offsets[1:], strict=False)]
    x, c = RNG.uniform(-3, 3, (3700, 2)), random_complex(RNG, (*batch, 3700))
    tables = {"input": INPUT | {"offsets": "/o"}, "transform": {"modes": modes, "oversampling": 2}}
    write_h5(nufft.folder / "in.h5", x=x, c=c, o=offsets)
    f = run_and_check(nufft, backend, "type1", **tables)
    assert relative_error(f, np.array([exact_type1(x[p], c[..., p], modes) for p in parts])) <= 1e-5

    write_h5(nufft.folder / "in.h5", x=x, c=f, o=offsets)
    exact = [exact_type2(x[p], own, modes) for p, own in zip(parts, f, strict=True)]
    values = run_and_check(nufft, backend, "type2", **tables)
    assert relative_error(values, np.concatenate(exact, -1)) <= 1e-5


@pytest.mark.parametrize(
    ("offsets", "words"),
    [([4, 6], "start with 0"), ([0, 7, 3, 10], "falls"), ([0, 2.5, 10], "no whole number")],
)
def test_bad_offsets(nufft, offsets, words):
    write_h5(nufft.folder / "in.h5", x=np.arange(10.0), c=np.ones(10), o=offsets)
    config = nufft.config("type1", input=INPUT | {"offsets": "/o"}, transform={"modes": [8]})
    assert words in nufft.refusal("run", config)
