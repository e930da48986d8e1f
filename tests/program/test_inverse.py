"""Density weights and the inverse through the program."""

import numpy as np
import pytest
from harness import phasors, random_complex, read_h5, relative_error, write_h5

INPUT = {"file": "in.h5", "points": "/x", "values": "/c"}
TIGHT = {"iterations": 500, "residual": 1e-11}


def least_squares(x, c, modes, w=None, maps=None, scale=1.0, sign=-1, regularization=0.0):
    """The minimum of the objective, by a dense solve. `c` is [coils, M]."""
    forward = scale * phasors(x, modes, sign).reshape(len(x), -1)
    root = np.sqrt(np.ones(len(x)) if w is None else w)
    coils = [1] if maps is None else maps.reshape(len(maps), -1)
    rows = [root[:, None] * forward * coil for coil in coils]
    rows.append(np.sqrt(regularization) * np.eye(forward.shape[1]))
    right = np.concatenate([np.ravel(root * c), np.zeros(forward.shape[1])])
    return np.linalg.lstsq(np.vstack(rows), right, rcond=None)[0].reshape(modes)


@pytest.mark.parametrize("toeplitz", [True, False])
@pytest.mark.parametrize("modes", [[17], [6, 9], [3, 5, 4]])
def test_sense_matches_a_dense_least_squares_solution(nufft, backend, modes, toeplitz):
    rng = np.random.default_rng(len(modes))
    x, w = rng.uniform(-np.pi, np.pi, (110, len(modes))), rng.uniform(0, 2, 110)
    maps, c = random_complex(rng, (3, *modes)), random_complex(rng, (2, 3, 110))
    write_h5(nufft.folder / "in.h5", x=x, c=c, w=w, maps=maps)
    result = nufft.result(
        "inverse",
        input={**INPUT, "weights": "/w", "coil_maps": "/maps"},
        transform={"modes": modes, "tolerance": 1e-12, "sign": 1, "scale": 0.3, "oversampling": 2},
        solver={**TIGHT, "regularization": 0.7, "toeplitz": toeplitz},
        compute={"backend": backend},
    )
    expected = [least_squares(x, item, modes, w, maps, 0.3, +1, 0.7) for item in c]
    assert relative_error(result, expected) <= 1e-9
    residuals = read_h5(nufft.folder / "out.h5", "residuals")
    assert residuals.shape[0] == 2 and residuals.shape[1] < 500
    assert np.all(residuals[:, 0] == 1) and np.all(residuals[:, -1] <= 1e-11)


@pytest.mark.parametrize("toeplitz", [True, False])
def test_points_of_their_own_for_each_item(nufft, backend, toeplitz):
    rng = np.random.default_rng(7)
    x, c = rng.uniform(-np.pi, np.pi, (3, 90, 2)), random_complex(rng, (3, 2, 90))
    maps = random_complex(rng, (2, 5, 6))
    write_h5(nufft.folder / "in.h5", x=x, c=c, maps=maps)
    result = nufft.result(
        "inverse",
        input={**INPUT, "points_per_item": True, "coil_maps": "/maps"},
        transform={"modes": [5, 6], "tolerance": 1e-12},
        solver={**TIGHT, "toeplitz": toeplitz},
        compute={"backend": backend},
    )
    expected = [least_squares(x[item], c[item], [5, 6], maps=maps) for item in range(3)]
    assert relative_error(result, expected) <= 1e-9


def test_stopping_short_warns_and_zero_data_gives_zeros(nufft, backend):
    rng = np.random.default_rng(8)
    x, c = rng.uniform(-np.pi, np.pi, (200, 1)), random_complex(rng, (2, 200))
    c[1] = 0
    write_h5(nufft.folder / "in.h5", x=x, c=c)
    config = nufft.config(
        "inverse",
        input=INPUT,
        transform={"modes": [100], "tolerance": 1e-10},
        solver={"iterations": 3},
        compute={"backend": backend},
    )
    assert "1 image(s) stopped short of solver.residual" in nufft("run", config).stderr
    result, residuals = (read_h5(nufft.folder / "out.h5", name) for name in ("result", "residuals"))
    assert not result[1].any() and not residuals[1].any()

    forward = phasors(x, [100], -1)
    left = forward.conj().T @ (c[0] - forward @ result[0])
    true_residual = np.linalg.norm(left) / np.linalg.norm(forward.conj().T @ c[0])
    assert residuals.shape == (2, 4) and residuals[0, -1] == pytest.approx(true_residual)
    assert nufft.messages("run", config, "--set", "solver.iterations=2000") == []


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("solver.iterations=0", "solver.iterations"),
        ("solver.residual=1", "solver.residual"),
        ("solver.regularization=-1", "solver.regularization"),
        ("solver.toeplitz=yes", "solver.toeplitz"),
        ("input.weights=/negative", "in.h5:/negative: weight 2 is -1"),
        ("input.coil_maps=/bad", "in.h5:/bad"),
    ],
)
def test_refusals_name_their_cause(nufft, setting, words):
    arrays = {"negative": [1.0, 1, -1], "bad": [[1, np.nan]]}
    write_h5(nufft.folder / "in.h5", x=np.arange(3.0), c=np.ones(3), **arrays)
    config = nufft.config("inverse", input=INPUT, transform={"modes": [2]})
    assert words in nufft.refusal("run", config, "--set", setting)


def grid_coils(nufft, backend, file, size, **keys):
    return nufft.result(
        "type1",
        input={"file": file, "points": "/coords", "values": "/data", **keys.get("input", {})},
        transform={"modes": [size, size], "units": "cycles", **keys.get("transform", {})},
        output={"combine": "rss", **keys.get("output", {})},
        compute={"backend": backend},
    )


def test_estimated_weights_give_the_phantom_its_true_brightness_and_can_be_reused(nufft, backend):
    nufft("example", "mri", "mri")
    image = grid_coils(nufft, backend, "mri/scan.h5", 256, transform={"density": "pipe-menon"})
    # Rows and columns within the phantom's brain, its upper ellipse, and its lower left.
    for rows, columns, brightness in [(176, 150, 0.2), (78, 123, 0.3), (170, 70, 0.2)]:
        patch = image[rows : rows + 10, columns : columns + 10]
        assert patch.mean() == pytest.approx(brightness, rel=0.05)

    (nufft.folder / "out.h5").rename(nufft.folder / "first.h5")
    again = grid_coils(nufft, backend, "mri/scan.h5", 256, input={"weights": "first.h5:/weights"})
    assert relative_error(again, image) <= 1e-5
    both = ("--set", "transform.density=pipe-menon")
    assert "input.weights" in nufft.refusal("run", "config.toml", *both)


def test_estimated_weights_match_the_authors_of_the_spiral_scan(nufft, backend, real_data):
    scan = real_data / "mri" / "spiral_phantom.h5"
    theirs = grid_coils(nufft, backend, scan, 192, input={"weights": "/dcf"})
    ours = grid_coils(nufft, backend, scan, 192, transform={"density": "pipe-menon"})
    assert relative_error(ours * (np.vdot(ours, theirs) / np.vdot(ours, ours)), theirs) <= 0.06


def test_the_inverse_weighs_by_the_weights_that_it_saves(nufft, backend):
    rng = np.random.default_rng(9)
    x, c = np.pi * rng.uniform(-1, 1, (2, 5, 40, 2)) ** 3, random_complex(rng, (2, 5, 40))
    write_h5(nufft.folder / "in.h5", x=x, c=c)
    result = nufft.result(
        "inverse",
        input={**INPUT, "points_per_item": True},
        transform={"modes": [4, 5], "tolerance": 1e-12, "density": "pipe-menon"},
        solver=TIGHT,
        compute={"backend": backend},
    )
    weights = read_h5(nufft.folder / "out.h5", "weights")
    assert weights.shape == c.shape
    expected = [
        least_squares(x[item].reshape(-1, 2), c[item].ravel(), [4, 5], weights[item].ravel())
        for item in range(2)
    ]
    assert relative_error(result, expected) <= 1e-9
