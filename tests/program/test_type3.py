"""Type 3 through the program."""

import re

import numpy as np
import pytest
from harness import random_complex, read_attributes, relative_error, write_h5

INPUT = {"file": "in.h5", "points": "/x", "targets": "/t", "values": "/c"}


def exact_type3(x, t, c, factor=1j):
    return c @ np.exp(factor * (x @ t.T))


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_a_weighted_batch_far_from_the_origin(nufft, backend, dimensions):
    rng = np.random.default_rng(dimensions)
    x = rng.uniform(-503, -500, (700, dimensions))
    t = rng.uniform(20, 26, (20, 30, dimensions))
    c, w = random_complex(rng, (2, 3, 700)), rng.uniform(0, 2, 700)
    write_h5(nufft.folder / "in.h5", x=x, t=t, c=c, w=w)
    transform = {"tolerance": 1e-9, "sign": -1, "units": "cycles", "scale": 0.5, "origin": -1.0}
    result = nufft.result(
        "type3",
        input={**INPUT, "weights": "/w"},
        transform={**transform, "oversampling": 2},
        compute={"backend": backend},
    )
    expected = exact_type3(x + 1, t.reshape(600, -1), 0.5 * w * c, -2j * np.pi)
    assert relative_error(result, expected.reshape(2, 3, 20, 30)) <= 1e-9
    assert len(read_attributes(nufft.folder / "out.h5")["beta"]) == dimensions


def test_points_of_their_own_for_each_item(nufft, backend):
    rng = np.random.default_rng(4)
    x = rng.uniform(-1, 1, (3, 300, 2)) + np.arange(3)[:, None, None]
    t, c = rng.uniform(-9, 9, (400, 2)), random_complex(rng, (3, 2, 300), np.complex64)
    write_h5(nufft.folder / "in.h5", x=x, t=t, c=c)
    result = nufft.result(
        "type3",
        input={**INPUT, "points_per_item": True},
        transform={"oversampling": 2},
        compute={"backend": backend},
    )
    assert result.dtype == np.complex64
    assert relative_error(result, [exact_type3(x[i], t, c[i]) for i in range(3)]) <= 1e-5


def test_pieces_of_the_points_and_targets_add_up(nufft, backend):
    rng = np.random.default_rng(5)
    x, t = np.sort(rng.uniform(3, 9, (240000, 1)), 0), rng.uniform(-70, 5, (200000, 1))
    c = random_complex(rng, 240000)
    write_h5(nufft.folder / "in.h5", x=x, t=t, c=c)
    config = nufft.config("type3", input=INPUT, compute={"backend": backend, "threads": 2})
    limit = ("--set", "compute.memory_limit=16MiB")
    plan = nufft("run", config, "--dry-run", *limit).stdout
    assert "in 1 piece" not in plan and "Kaiser-Bessel" in plan
    result = nufft.result("type3", *limit, input=INPUT, compute={"backend": backend, "threads": 2})
    assert relative_error(result[::4000], exact_type3(x, t[::4000], c)) <= 1e-5


def test_an_absurd_grid_is_summed_directly_or_refused_with_its_size(nufft, backend):
    rng = np.random.default_rng(6)
    x, c = rng.uniform(-1e3, 1e3, (600000, 3)), random_complex(rng, 600000)
    write_h5(nufft.folder / "in.h5", x=x[:40], t=x[40:90], c=c[:40])
    result = nufft.result("type3", input=INPUT, compute={"backend": backend})
    assert relative_error(result, exact_type3(x[:40], x[40:90], c[:40])) <= 1e-5

    write_h5(nufft.folder / "in.h5", x=x, t=x, c=c)
    assert "need a grid of at least" in nufft.refusal("run", "config.toml", status=3)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("transform.modes=[8]", "transform.modes"),
        ("transform.units=cycles-per-fov", "transform.units"),
        ("transform.scale=unitary", "no modes"),
        ("transform.density=pipe-menon", "transform.density"),
        ("transform.origin=[1, 2]", "origin has 2 numbers"),
        ("input.targets=/bad", "in.h5:/bad"),
    ],
)
def test_refusals_name_their_cause(nufft, setting, words):
    ones = np.ones(4)
    write_h5(nufft.folder / "in.h5", x=ones, t=ones, c=ones, bad=[1, np.inf, 2])
    assert words in nufft.refusal("run", nufft.config("type3", input=INPUT), "--set", setting)


def test_more_memory_never_makes_the_plan_much_worse(nufft):
    rng = np.random.default_rng(7)
    x, t = rng.uniform(-1, 1, (100000, 2)), rng.uniform(-400, 400, (100000, 2))
    write_h5(nufft.folder / "in.h5", x=x, t=t, c=np.ones(100000, np.complex64))
    config = nufft.config("type3", input=INPUT, compute={"backend": "cpu", "threads": 2})
    fewest = np.inf
    for megabytes in range(4, 80, 4):
        limit = f"--set=compute.memory_limit={megabytes}MB"
        done = nufft("run", config, "--dry-run", limit, status=None)
        if done.returncode == 3 and fewest == np.inf:
            assert "grid of" in done.stderr
            continue
        assert "Kaiser-Bessel" in done.stdout, megabytes
        pieces = int(re.search(r"in (\d+) piece", done.stdout)[1])
        assert pieces <= 64 and pieces < 16 * fewest, megabytes
        fewest = min(fewest, pieces)
    assert fewest == 1


def test_a_grid_that_could_be_counted_but_not_held_is_refused_with_its_size(nufft):
    x = np.random.default_rng(8).uniform(-80, 80, (100000, 3))
    write_h5(nufft.folder / "in.h5", x=x, t=x, c=x[:, 0])
    config = nufft.config("type3", input=INPUT, compute={"backend": "cpu"})
    assert "need a grid of at least" in nufft.refusal("run", config, status=3)
