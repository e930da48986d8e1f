"""Coil calibration, penalties, off-resonance and large scans."""

import re

import numpy as np
import pytest
from harness import phasors, random_complex, read_h5, relative_error, write_h5
from mri_scans import coil_maps, magnitude_error, measure, phantom, spokes

MODES = (48, 48)
PENALTIES = ["wavelet", "total-variation"]


def tables(modes=MODES, **changes):
    base = {
        "input": {"file": "in.h5", "points": "/k", "values": "/y", "coil_maps": "estimate"},
        "transform": {"modes": modes, "units": "cycles-per-fov", "tolerance": 1e-4},
        "solver": {"penalty": "total-variation"},
    }
    merged = base | {name: base.get(name, {}) | keys for name, keys in changes.items()}
    return {n: {k: v for k, v in keys.items() if v is not None} for n, keys in merged.items()}


def write_scan(nufft, points, values, **more):
    write_h5(nufft.folder / "in.h5", k=points, y=values.astype(np.complex64), **more)


def radial_scan(nufft, count=20, coils=6, noise=0.0):
    maps, points = coil_maps(MODES, coils), spokes(MODES[0], count)
    values = measure(maps * phantom(MODES), points)
    values += noise * random_complex(np.random.default_rng(0), values.shape)
    write_scan(nufft, points, values, maps=maps)
    return maps, points, values


def saved(nufft, name):
    return read_h5(nufft.folder / "out.h5", name)


def worst_map_error(found, maps, inside):
    """The sine of the angle between the two vectors of coils, as each has a free phase."""
    cosine = abs(np.sum(found.conj() * maps, 0))[inside]
    return np.sqrt(1 - cosine.min() ** 2)


@pytest.mark.parametrize("sign", [-1, 1])
def test_estimated_maps_are_the_true_ones_and_can_be_used_again(nufft, backend, sign):
    maps, points, values = radial_scan(nufft, 40)
    write_scan(nufft, -sign * points, values)
    keys = {"transform": {"sign": sign}, "compute": {"backend": backend}}
    image = nufft.result("inverse", **tables(**keys))
    assert worst_map_error(saved(nufft, "coil_maps"), maps, phantom(MODES) > 0) < 0.06
    assert magnitude_error(image, phantom(MODES)) < 0.04
    (nufft.folder / "out.h5").rename(nufft.folder / "first.h5")
    again = nufft.result("inverse", **tables(input={"coil_maps": "first.h5:/coil_maps"}, **keys))
    assert relative_error(again, image) < 1e-3


def test_maps_of_a_volume(nufft, backend):
    modes = (16, 18, 14)
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (12000, 3)) * modes
    maps = coil_maps(modes, 4)
    write_scan(nufft, points, measure(maps * phantom(modes), points))
    image = nufft.result(
        "inverse", "--backend", backend, **tables(modes, solver={"iterations": 20})
    )
    assert worst_map_error(saved(nufft, "coil_maps"), maps, phantom(modes) > 0) < 0.1
    assert magnitude_error(image, phantom(modes)) < 0.05


def test_each_slice_has_its_own_maps_however_the_job_is_cut(nufft):
    points = spokes(MODES[0], 40)
    maps = np.array([coil_maps(MODES, 4, seed) for seed in range(3)])
    write_scan(nufft, points, measure(maps * phantom(MODES), points), maps=maps)
    few = {"iterations": 15}
    images = nufft.result("inverse", **tables(solver=few))
    for found, true in zip(saved(nufft, "coil_maps"), maps, strict=True):
        assert worst_map_error(found, true, phantom(MODES) > 0) < 0.06
    assert magnitude_error(images, np.array([phantom(MODES)] * 3)) < 0.06
    given = tables(input={"coil_maps": "/maps"}, solver=few)
    whole = nufft.result("inverse", **given)
    assert relative_error(whole, np.array([phantom(MODES)] * 3)) < 0.06
    done = nufft("run", nufft.config("inverse", **given), "--set", "compute.memory_limit=2MiB")
    assert "3 pieces" in done.stdout
    assert relative_error(saved(nufft, "result"), whole) < 1e-3


def test_a_scan_without_a_centre_is_refused(nufft):
    _, points, values = radial_scan(nufft)
    outer = np.linalg.norm(points, axis=-1) > 8
    write_scan(nufft, points[outer], values[:, outer])
    assert "no centre to calibrate from" in nufft.refusal(
        "run", nufft.config("inverse", **tables())
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"input": {"coil_maps": "/maps"}, "transform": {"modes": [48, 40]}}, "axes [48, 40]"),
        ({"mri": {"virtual_coils": 7}}, "has 6 coils"),
        ({"mri": {"prewhiten": True}}, "needs noise scans"),
        ({"mri": {"crop": [64, 8]}}, "does not lie within"),
        ({"solver": {"frame_strength": 0.1}}, "needs frames"),
        ({"solver": {"strength": -1}}, "solver.strength"),
        ({"solver": {"penalty": None, "strength": 0.1}}, "needs solver.penalty"),
        ({"solver": {"regularization": 1}}, "solver.strength"),
        ({"input": {"times": "/k"}}, "needs input.field_map"),
    ],
)
def test_keys_that_do_not_fit_the_scan(nufft, changes, cause):
    radial_scan(nufft)
    assert cause in nufft.refusal("run", nufft.config("inverse", **tables(**changes)))


@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_penalty_beats_least_squares_whatever_the_scale(nufft, backend, penalty):
    maps, points, values = radial_scan(nufft, 14, 4, noise=2)
    keys = {"input": {"coil_maps": "/maps"}, "compute": {"backend": backend}}
    plain = nufft.result("inverse", **tables(solver={"penalty": None}, **keys))
    config = tables(solver={"penalty": penalty, "strength": 0.005}, **keys)
    image = nufft.result("inverse", **config)
    assert relative_error(image, phantom(MODES)) < 0.5 * relative_error(plain, phantom(MODES))
    objective = saved(nufft, "objective")
    assert objective[0] == pytest.approx(np.sum(saved(nufft, "weights") * abs(values) ** 2), 1e-4)
    assert 0 < objective[-1] < 1.001 * objective.min() < 0.1 * objective[0]
    write_scan(nufft, points, values * 1e-12, maps=maps * 100)
    assert relative_error(nufft.result("inverse", **config) * 1e14, image) < 1e-3


def test_total_variation_minimises_its_stated_objective(nufft):
    maps, points, values = radial_scan(nufft, 14, 4, noise=2)
    solver = {"strength": 0.01, "iterations": 150, "residual": 0}
    image = nufft.result("inverse", **tables(input={"coil_maps": "/maps"}, solver=solver))
    weights = saved(nufft, "weights")
    waves = phasors(points.reshape(-1, 2) * 2 * np.pi / MODES, MODES, +1)
    back = np.sum(maps.conj() * np.tensordot((weights * values).reshape(4, -1), waves, 1), 0)

    def objective(x):
        steps = [np.diff(x, axis=axis, append=x.take([-1], axis)) for axis in (0, 1)]
        variation = np.linalg.norm(steps, axis=0).sum()
        misfit = np.sum(weights * abs(measure(maps * x, points) - values) ** 2)
        return misfit + 2 * 0.01 * abs(back).max() * variation

    assert saved(nufft, "objective")[-1] == pytest.approx(objective(image), 5e-3)
    for other in (phantom(MODES), back, 0 * image):
        assert objective(image) < objective(0.97 * image + 0.03 * other)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_frames_with_their_own_spokes_help_each_other(nufft, backend, penalty):
    truth = np.array([phantom(MODES, 0.01 * (frame // 4)) for frame in range(8)])
    points = np.array([spokes(MODES[0], 5, 3 * frame % 8 / 8) for frame in range(8)])
    maps = coil_maps(MODES, 4)
    values = np.array([measure(maps * x, k) for x, k in zip(truth, points, strict=True)])
    write_scan(nufft, points, values, maps=maps)

    def error(source, frame_strength):
        keys = {"points_per_item": True, "coil_maps": source}
        solver = {"penalty": penalty, "frame_strength": frame_strength}
        config = tables(input=keys, solver=solver)
        return magnitude_error(nufft.result("inverse", "--backend", backend, **config), truth)

    assert error("estimate", 0.01) < 0.7 * error("/maps", 0)
    nufft.result(
        "inverse",
        **tables(input={"points_per_item": True}, solver={"frame_strength": 1, "iterations": 1}),
    )
    assert saved(nufft, "coil_maps").shape == maps.shape


def test_whitening_and_compression(nufft):
    maps, points, clean = radial_scan(nufft, 40, 8)
    rng = np.random.default_rng(1)
    colour = np.eye(8) + 15 * np.outer(*random_complex(rng, (2, 8))) / 8
    noise = 2 * np.tensordot(colour, random_complex(rng, clean.shape), 1)
    scans = colour @ random_complex(rng, (8, 4000))
    write_scan(nufft, points, clean + noise, maps=maps, noise=scans)

    def result(source="/maps", **mri):
        keys = {"coil_maps": source, "noise": "/noise" if mri.get("prewhiten") else None}
        return nufft.result("inverse", **tables(input=keys, mri=mri, solver={"iterations": 30}))

    plain = magnitude_error(result(), phantom(MODES))
    assert magnitude_error(result(prewhiten=True), phantom(MODES)) < 0.6 * plain
    first = result("estimate", prewhiten=True, virtual_coils=5)
    assert saved(nufft, "coil_maps").shape == maps.shape
    (nufft.folder / "out.h5").rename(nufft.folder / "first.h5")
    assert (
        relative_error(result("first.h5:/coil_maps", prewhiten=True, virtual_coils=5), first) < 1e-3
    )


@pytest.mark.parametrize(
    "delays", [[[0.8, 0.2], [0.2, -0.5]], [[1.6, 0], [0, 1.3]], [[0, 0], [0, 0]]]
)
def test_gradient_delays_are_found_and_corrected(nufft, delays):
    points = spokes(MODES[0], 41)
    moved = points + (points[:, 1:2] - points[:, :1]) @ np.array(delays)
    write_scan(nufft, points, measure(coil_maps(MODES, 4) * phantom(MODES), moved))
    done = nufft("run", nufft.config("inverse", **tables(mri={"gradient_delay": True})))
    found = re.search(r"xx (\S+), xy (\S+), yy (\S+)", " ".join(done.stdout.split())).groups()
    assert np.array(found, float) == pytest.approx(np.ravel(delays)[[0, 1, 3]], abs=0.02)
    assert magnitude_error(saved(nufft, "result"), phantom(MODES)) < 0.05


def test_gradient_delays_need_spokes(nufft):
    _, points, values = radial_scan(nufft)
    write_scan(nufft, points + np.sin(points[..., ::-1]), values)
    config = nufft.config("inverse", **tables(mri={"gradient_delay": True}))
    assert "radial scans" in nufft.refusal("run", config)


def off_resonant_scan(modes, slices=2):
    """200 Hz either way over 30 ms, with the matrix of each slice as [points, pixels]."""
    rng = np.random.default_rng(2)
    points = rng.uniform(-0.5, 0.5, (6, 120, len(modes))) * modes
    hertz, seconds = rng.uniform(-200, 200, (slices, *modes)), np.linspace(0.002, 0.032, 120)
    waves = phasors(points.reshape(-1, len(modes)) * 2 * np.pi / modes, modes, -1).reshape(720, -1)
    phases = np.exp(-2j * np.pi * np.tile(seconds, 6)[:, None] * hertz.reshape(slices, 1, -1))
    return {"k": points, "hz": hertz, "t": seconds}, waves * phases


@pytest.mark.parametrize("tolerance", [1e-2, 1e-5, 1e-11])
def test_off_resonance_keeps_the_tolerance_both_ways(nufft, backend, tolerance):
    modes, rng = (14, 17), np.random.default_rng(3)
    arrays, matrices = off_resonant_scan(modes)
    images = random_complex(rng, (2, 3, *modes), np.complex64)
    values = random_complex(rng, (2, 3, 6, 120), np.complex64)
    write_h5(nufft.folder / "in.h5", x=images, y=values, **arrays)
    expected = {
        "type2": (images.reshape(2, 3, -1) @ matrices.swapaxes(1, 2)).reshape(values.shape),
        "type1": (values.reshape(2, 3, -1) @ matrices.conj()).reshape(images.shape),
    }
    for task, source in [("type2", "/x"), ("type1", "/y")]:
        keys = {"values": source, "coil_maps": None, "field_map": "/hz", "times": "/t"}
        transform = {"tolerance": tolerance, "oversampling": 2}
        config = tables(modes, input=keys, transform=transform, solver={"penalty": None})
        result = nufft.result(task, "--backend", backend, **config)
        assert relative_error(result, expected[task]) < tolerance
        nufft("check", "config.toml")


def test_the_inverse_undoes_off_resonance(nufft, backend):
    modes = (12, 12)
    arrays, matrices = off_resonant_scan(modes)
    maps, truth = coil_maps(modes, 3), np.array([phantom(modes), phantom(modes).T])
    values = (maps * truth[:, None]).reshape(2, 3, -1) @ matrices.swapaxes(1, 2)
    write_h5(nufft.folder / "in.h5", y=values.reshape(2, 3, 6, 120), maps=maps, **arrays)
    keys = {"coil_maps": "/maps", "field_map": "/hz", "times": "/t"}
    config = tables(modes, input=keys, solver={"penalty": None})
    assert relative_error(nufft.result("inverse", "--backend", backend, **config), truth) < 2e-3
    nufft("check", "config.toml")
    write_h5(
        nufft.folder / "in.h5",
        y=values.reshape(2, 3, 6, 120),
        maps=maps,
        **arrays | {"t": arrays["t"] * 1e3},
    )
    assert "in seconds" in nufft.refusal("run", "config.toml")


@pytest.mark.parametrize("source", ["/maps", "estimate"])
def test_coils_take_turns_under_a_memory_limit(nufft, source):
    modes, points = (256, 256), spokes(32, 40)
    values = measure(coil_maps((32, 32), 30) * phantom((32, 32)), points)
    write_scan(nufft, points, values, maps=coil_maps(modes, 30).astype(np.complex64))
    solver = {"penalty": None, "iterations": 3, "residual": 0}
    config = tables(
        modes, input={"coil_maps": source}, solver=solver, compute={"backend": "cpu", "threads": 1}
    )
    whole = nufft.result("inverse", **config)
    done = nufft("run", "config.toml", "--set", "compute.memory_limit=30MiB")
    assert "the coils go in turns" in done.stdout
    assert relative_error(saved(nufft, "result"), whole) < 1e-3


def test_check_judges_a_whole_reconstruction(nufft):
    radial_scan(nufft, 20, 3)
    config = tables(mri={"crop": [24, 40]}, solver={"iterations": 3})
    nufft("check", nufft.config("inverse", **config))
    cropped = nufft.result("inverse", **config)
    whole = nufft.result("inverse", **tables(solver={"iterations": 3}))
    assert relative_error(cropped, whole[12:36, 4:44]) < 1e-3
