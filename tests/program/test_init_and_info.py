"""nufft info, nufft init, and the preview."""

import re
import tomllib

import numpy as np
import pytest
from harness import exact_type1, random_complex, read_h5, relative_error, write_h5
from matplotlib.image import imread

RNG = np.random.default_rng(6)
K = RNG.uniform(-0.4, 0.4, (30, 2))
K[:2] = [[-0.5, -0.45], [0.41, 0.5]]
V = random_complex(RNG, (3, 30))


def test_info_names_the_version_and_a_gpu_or_why_there_is_none(nufft, gpu_obstacle):
    text = nufft("info").stdout
    assert nufft("--version").stdout.split()[1] in text
    assert re.search(r"none is usable: \w+" if gpu_obstacle else r"GPU 0 +\w+", text)


def test_info_lists_shapes_and_types(nufft):
    write_h5(nufft.folder / "in.h5", **{"scan/k": K.astype(">f4"), "v": V, "title": "a scan"})
    text = nufft("info", "in.h5").stdout
    assert re.search(r"/scan/k +\[30, 2\] +float32, big-endian", text)
    assert re.search(r"/v +\[3, 30\] +complex float64 \{r, i\}", text)
    assert re.search(r"/title +\[\] +text", text)


def test_starter_config_runs_once_the_units_are_chosen(nufft):
    name = 'scan "été" [1].h5'
    datasets = {"coords": K, 'raw "data"': V, "dcf": K[:, 0], "note\ntask = 1": np.ones(4)}
    write_h5(nufft.folder / name, **datasets)
    starter = nufft("init", name).stdout
    assert re.search(r"^units = .*-0.5 to 0.41, -0.45 to 0.5", starter, re.MULTILINE)
    (nufft.folder / "jobs").mkdir()
    (nufft.folder / "jobs/job.toml").write_text(starter, encoding="utf-8")
    assert "transform.units" in nufft.refusal("run", "jobs/job.toml")
    choices = ["--set", "transform.units=cycles", "--set", "transform.modes=[5, 6]"]
    nufft("run", "jobs/job.toml", *choices, "--set", "output.file=out.h5")
    expected = exact_type1(2 * np.pi * K, V * K[:, 0], [5, 6])
    assert relative_error(read_h5(nufft.folder / "out.h5"), expected) < 1e-5


@pytest.mark.parametrize(
    ("datasets", "points", "values"),
    [
        ({"a": K.T, "b": V.T}, "/a", "/b"),
        ({"u": K[:, 0], "v": K[:, 1], "vis": V[0]}, ["/u", "/v"], "/vis"),
        ({"t": K[:, 0], "error": K[:, 1], "flux": V[0].real}, "/t", "/flux"),
        ({"traj": K @ [1, 1j], "re": V.real, "im": V.imag}, "/traj", ["/re", "/im"]),
        ({"data": V}, "CHOOSE", "/data"),
        ({}, "CHOOSE", "CHOOSE"),
    ],
)
def test_datasets_are_picked_by_name_and_shape(nufft, datasets, points, values):
    write_h5(nufft.folder / "in.h5", **datasets)
    keys = tomllib.loads(nufft("init", "in.h5").stdout)["input"]
    assert (keys["points"], keys["values"]) == (points, values)


def test_every_real_file_gets_a_listing_and_a_config(nufft, real_data, matlab5):
    kinds = {".h5", ".mat", ".nc", ".npy", ".uvh5"}
    configs = {
        file.name: tomllib.loads(nufft("init", file).stdout)
        for file in real_data.glob("*/*")
        if file.suffix in kinds
    }
    radar = configs["data_3dsar_pass1_az001_HH.mat"]
    assert radar["task"] == "backproject"
    assert radar["input"]["positions"] == ["/data/x", "/data/y", "/data/z"]
    assert configs["spiral_phantom.h5"]["input"]["weights"] == "/dcf"
    assert configs["vlba_m87.h5"]["input"]["values"] == "/vis"
    assert configs["hera_complex_int32.uvh5"]["task"] == "clean"


def preview_of_one_mode(nufft, modes, mode, order):
    points = RNG.uniform(-np.pi, np.pi, (2000, len(modes)))
    write_h5(nufft.folder / "in.h5", k=points, v=np.exp(-1j * points @ mode))
    nufft.result(
        "type1",
        input={"file": "in.h5", "points": "/k", "values": "/v"},
        transform={"modes": modes, "mode_order": order},
        output={"preview": "out.png"},
    )
    return imread(nufft.folder / "out.png")


@pytest.mark.parametrize("order", ["centered", "fft"])
def test_previews_show_a_mode_in_its_place(nufft, order):
    image = preview_of_one_mode(nufft, [9, 12], [-3, 2], order)
    assert image.shape == (9, 12) and np.argwhere(image > 0.5).tolist() == [[1, 8]]

    # The slices across the axes 0, 1 and 2 stand four pixels apart.
    slices = preview_of_one_mode(nufft, [6, 8, 10], [0, 0, 3], order)
    assert np.argwhere(slices > 0.5).tolist() == [[3, 14 + 8], [4, 8]]

    curve = preview_of_one_mode(nufft, [4096], [1024], order)
    # Halfway up, the peak stands three quarters of the way from the left axis to column 1024.
    left_axis, peak = np.flatnonzero(curve[200, 111:] == 0)[:2]
    assert peak - left_axis - 1 == 768


def test_a_coordinate_that_is_always_zero_gets_one_mode(nufft):
    write_h5(nufft.folder / "in.h5", traj=np.c_[K, -0.0 * abs(K[:, 0])], data=V)
    starter = nufft("init", "in.h5").stdout
    assert tomllib.loads(starter)["transform"]["modes"] == [256, 256, 1]
    assert ", 0 to 0." in starter
