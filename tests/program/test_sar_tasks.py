"""Projection, least squares, autofocus and the factorised method, over plain datasets."""

import numpy as np
import pytest
from harness import random_complex, read_h5, relative_error, write_h5
from test_backproject import IMAGE, INPUT, C, aperture, axis, grid


def echoes(data, pixels, image):
    ranges = (
        np.linalg.norm(data["pos"][:, None] - pixels.reshape(-1, 3), axis=-1) - data["r0"][:, None]
    )
    frequencies = np.broadcast_to(data["freq"], data["fp"].shape)
    return np.exp(-4j * np.pi * frequencies[..., None] * ranges[:, None] / C) @ image.ravel()


@pytest.mark.parametrize("memory_limit", ["1GiB", "400KiB"])
def test_projection_and_backprojection_with_frequencies_for_each_pulse(
    nufft, backend, memory_limit
):
    data = aperture(pulses=70)
    data["freq"] = data["freq"] + np.random.default_rng(2).uniform(-3e6, 3e6, (70, 40))
    image = random_complex(np.random.default_rng(3), (14, 21), np.complex64)
    write_h5(nufft.folder / "in.h5", **data, image=image)
    compute = {"backend": backend, "memory_limit": memory_limit if backend == "cpu" else "1GiB"}
    tables = {"image": IMAGE, "compute": compute, "transform": {"tolerance": 1e-4}}
    projected = nufft.result("project", input={**INPUT, "values": "/image"}, **tables)
    assert relative_error(projected, echoes(data, grid(IMAGE), image)) <= 1e-4
    nufft("check", "config.toml")
    formed = nufft.result("backproject", input=INPUT, **tables)
    assert np.vdot(image, formed) == pytest.approx(np.vdot(projected, data["fp"]), rel=1e-3)


def test_least_squares_recovers_the_scene(nufft, backend):
    data = aperture(pulses=40)
    coarse = {"x": axis(-3, 0.7, 9), "y": axis(-1, 0.4, 6)}
    scene = random_complex(np.random.default_rng(3), (6, 9))
    data["fp"] = echoes(data, grid(coarse), scene)
    write_h5(nufft.folder / "in.h5", **data)
    image = nufft.result(
        "backproject",
        "--backend",
        backend,
        input=INPUT,
        image=coarse,
        transform={"tolerance": 1e-8},
        solver={"iterations": 100, "residual": 1e-7},
    )
    assert relative_error(image, scene) < 1e-5
    nufft("check", "config.toml")


def test_total_variation_recovers_a_scene_from_too_few_samples(nufft, backend):
    data = aperture(pulses=8, tones=10)
    rng = np.random.default_rng(6)
    data["pos"] = aperture(pulses=400)["pos"][np.sort(rng.choice(400, 8, replace=False))]
    data["freq"] = 9.45e9 + rng.uniform(-1.5e8, 1.5e8, (8, 10))
    coarse = {"x": axis(-3, 0.7, 10), "y": axis(-1, 0.4, 10)}
    scene = np.zeros((10, 10), complex)
    scene[2:5, 3:7] = 1
    data["fp"] = echoes(data, grid(coarse), scene)
    write_h5(nufft.folder / "in.h5", **data)
    errors = [
        relative_error(
            nufft.result(
                "backproject", "--backend", backend, input=INPUT, image=coarse, solver=solver
            ),
            scene,
        )
        for solver in (
            {"iterations": 100, "residual": 0},
            {"iterations": 300, "penalty": "total-variation"},
        )
    ]
    print("errors", errors)
    assert errors[1] < errors[0] / 3


def test_the_summary_names_the_method_and_both_pass_the_check(nufft):
    write_h5(nufft.folder / "in.h5", **aperture(pulses=200, tones=16))
    image = {"x": axis(-4, 0.1, 80), "y": axis(-4, 0.1, 80)}
    for method in ("factorised", "direct"):
        config = nufft.config(
            "backproject",
            input=INPUT,
            image=image,
            backprojection={"method": method},
            transform={"tolerance": 1e-3},
        )
        assert ("factorised: runs of about 200" in nufft("run", config).stdout) == (
            method == "factorised"
        )
        nufft("check", config)


def test_autofocus_restores_gotcha_from_a_random_phase_on_every_pulse(nufft, real_data):
    source = real_data / "sar/gotcha_pass1_HH_az001-002.h5"
    data = {name: read_h5(source, name) for name in ("fp", "freq", "pos", "r0")}
    tables = {
        "input": INPUT,
        "image": {name: axis(-50, 0.5, 200) for name in "xy"},
        "transform": {"tolerance": 1e-3},
    }

    def measures(**backprojection):
        write_h5(nufft.folder / "in.h5", **data)
        image = nufft.result("backproject", backprojection=backprojection, **tables)
        intensity = np.abs(image).astype(float) ** 2
        shares = intensity / intensity.sum()
        return np.array([-(shares * np.log(shares)).sum(), (intensity**2).sum()])

    undamaged = measures()
    data["fp"] *= np.exp(2j * np.pi * np.random.default_rng(5).random(234))[:, None]
    damaged, focused = measures() / undamaged, measures(autofocus=True) / undamaged
    print("entropy and squared intensities:", damaged, "before and", focused, "after")
    assert damaged[1] < 0.2 and focused[0] < 1.02 and focused[1] > 0.98
    data["dphi"] = read_h5(nufft.folder / "out.h5", "phase_correction")
    tables["input"] = {**INPUT, "phase_correction": "/dphi"}
    assert measures() / undamaged == pytest.approx(focused, rel=1e-5)
