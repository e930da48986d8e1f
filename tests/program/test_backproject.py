"""The task backproject, from files to image."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import random_complex, read_attributes, read_h5, relative_error, write_h5
from matplotlib.image import imread
from scipy.signal import windows

C = 299792458
KEYS = {
    "values": "/fp",
    "frequencies": "/freq",
    "positions": "/pos",
    "reference_range": "/r0",
}
INPUT = {"file": "in.h5", **KEYS}
GOTCHA = "sar/gotcha_pass1_HH_az001-002"
SAMPLES_PER_METRE = 32


def axis(start, step, count):
    return {"start": start, "step": step, "count": count}


IMAGE = {"x": axis(-3, 0.25, 21), "y": axis(-1, 0.125, 14)}
GOTCHA_IMAGES = {
    "patch": {"x": axis(-23.5, 0.125, 128), "y": axis(13.5, 0.125, 128)},
    "scene": {"x": axis(-48, 1.5, 64), "y": axis(-48, 2, 48)},
}


def grid(image, z=0.0):
    x, y = (image[a]["start"] + image[a]["step"] * np.arange(image[a]["count"]) for a in "xy")
    return np.stack(np.broadcast_arrays(x, y[:, None], z), -1)


def aperture(pulses=12, tones=40, distance=1e4):
    angle = 0.4 + np.linspace(0, 0.06, pulses)
    return {
        "fp": random_complex(np.random.default_rng(1), (pulses, tones), np.complex64),
        "freq": np.linspace(9.3e9, 9.6e9, tones),
        "pos": distance * np.stack([0.8 * np.cos(angle), 0.8 * np.sin(angle), 0.6 + 0 * angle], 1),
        "r0": np.full(pulses, distance),
    }


def exact(data, pixels, sign=+1):
    """The definition, with ranges and phases in long double."""
    pixels = np.asarray(pixels, np.longdouble)[..., None, :]
    paths = [pixels - data.get(name, data["pos"]) for name in ("pos", "rx")]
    ranges = sum(np.sqrt((path**2).sum(-1)) for path in paths) / 2 - data["r0"] - data.get("dr", 0)
    turns = (2 * ranges[..., None] * data["freq"] / C % 1).astype(float)
    values = data["fp"] * np.exp(1j * data.get("dphi", np.zeros(1)))[:, None]
    return (values * np.exp(sign * 2j * np.pi * turns)).sum((-2, -1))


@pytest.fixture
def data(tmp_path):
    arrays = aperture()
    write_h5(tmp_path / "in.h5", **arrays)
    return arrays


def form(nufft, *words, **tables):
    return nufft.result("backproject", *words, **{"input": INPUT, "image": IMAGE, **tables})


def refusal(nufft, **tables):
    return nufft.refusal(
        "run", nufft.config("backproject", **{"input": INPUT, "image": IMAGE, **tables})
    )


@pytest.mark.parametrize("model", ["stored", "uniform", "uniform_af"])
@pytest.mark.parametrize("group", ["patch", "scene", "points"])
def test_gotcha_references(nufft, backend, real_data, group, model):
    references = real_data / f"{GOTCHA}_reference.h5"
    tables = {
        "input": {"file": real_data / f"{GOTCHA}.h5", **KEYS},
        "backprojection": {"frequency_model": model.removesuffix("_af")},
    }
    if model == "uniform_af":
        tables["input"] |= {
            "range_correction": "/af/r_correct",
            "phase_correction": "/af/ph_correct",
        }
    if group == "points":
        tables["input"]["pixels"] = f"{references}:/points/xyz"
    else:
        tables["image"] = GOTCHA_IMAGES[group]
    for tolerance, dtype in (
        (1e-4, np.complex64),
        (1e-5, np.complex64),
        (1e-8, np.complex128),
    ):
        config = nufft.config("backproject", transform={"tolerance": tolerance}, **tables)
        messages = nufft("run", config, "--backend", backend).stderr
        image = read_h5(nufft.folder / "out.h5")
        assert image.dtype == dtype
        assert relative_error(image, read_h5(references, f"{group}/{model}")) <= tolerance
        assert ("unambiguous range of 101.8" in messages) == (group == "points")


@pytest.mark.parametrize(("y", "count"), [(-43.6, 16), (-42, 4)])
def test_gotcha_darkest_patches_keep_the_tolerance(nufft, backend, real_data, y, count):
    tables = {
        "input": {"file": real_data / f"{GOTCHA}.h5", **KEYS},
        "image": {"x": axis(42.8, 0.2, count), "y": axis(y, 0.2, count)},
    }
    expected = form(nufft, "--backend=direct", transform={"precision": "double"}, **tables)
    for tolerance in (3e-3, 1e-5, 1e-7):
        image = form(nufft, f"--backend={backend}", transform={"tolerance": tolerance}, **tables)
        assert relative_error(image, expected) <= tolerance


def test_gotcha_originals_join_into_one_aperture(nufft, backend, real_data):
    names = {
        "values": "/data/fp",
        "frequencies": "/data/freq",
        "reference_range": "/data/r0",
    }
    names |= {"positions": ["/data/x", "/data/y", "/data/z"], "join": True}
    names |= {
        "range_correction": "/data/af/r_correct",
        "phase_correction": "/data/af/ph_correct",
    }
    image = form(
        nufft,
        f"--backend={backend}",
        input={"file": real_data / "sar/data_3dsar_pass1_az00*_HH.mat", **names},
        image=GOTCHA_IMAGES["patch"],
        backprojection={"frequency_model": "uniform"},
    )
    expected = read_h5(real_data / f"{GOTCHA}_reference.h5", "patch/uniform_af")
    assert relative_error(image, expected) <= 1e-5


def test_example_targets_peak_in_place_and_in_phase(nufft, backend):
    nufft("example", "sar", ".")
    nufft("run", "config.toml", "--backend", backend)
    image = read_h5(nufft.folder / "image.h5")
    gain = windows.taylor(256, 4, 35).sum() ** 2
    for x, y, _, amplitude, phase in read_h5(nufft.folder / "phase_history.h5", "targets"):
        row, column = int((y + 16) * 8), int((x + 16) * 8)
        around = np.abs(image[row - 4 : row + 5, column - 4 : column + 5])
        assert np.argmax(around) == around.size // 2
        # The far sidelobes of the other targets are below -45 dB; those in line add up to 4.
        assert abs(image[row, column] / gain - amplitude * np.exp(1j * phase)) < 4 * 10 ** (
            -45 / 20
        )


@pytest.mark.parametrize(
    ("taper", "width", "sidelobe"),
    [
        ("none", 0.886, -13.26),
        ("hann", 1.44, -31.5),
        ("hamming", 1.30, -42.7),
        ("taylor", 1.18, -35.2),
    ],
)
def test_point_response_has_the_theoretical_width_and_sidelobes(
    nufft, backend, taper, width, sidelobe
):
    count, distance, carrier, bandwidth, arc = 256, 770e3, 9.6e9, 1.5e8, 1 / 64
    centred = (np.arange(count) + 0.5) / count - 0.5
    pos = distance * np.stack([np.cos(arc * centred), np.sin(arc * centred), 0 * centred], 1)
    # Without a reference range, every turn of the phase from orbit is in the samples.
    freq, ranges = (
        carrier + bandwidth * centred,
        np.sqrt((pos.astype(np.longdouble) ** 2).sum(1)),
    )
    fp = np.exp(1j * (0.7 - 2 * np.pi * (2 * ranges[:, None] * freq / C % 1).astype(float)))
    write_h5(
        nufft.folder / "in.h5",
        fp=fp.astype(np.complex64),
        freq=freq,
        pos=pos,
        r0=0 * centred,
    )
    cut = axis(-8, 1 / SAMPLES_PER_METRE, 16 * SAMPLES_PER_METRE + 1)
    tables = {"image": {"x": cut, "y": cut}, "backprojection": {"taper": taper}}
    image = form(nufft, f"--backend={backend}", **tables)
    middle = cut["count"] // 2
    assert image.dtype == np.complex64 and np.argmax(np.abs(image)) == image.size // 2
    assert abs(np.angle(image[middle, middle]) - 0.7) < 1e-5
    resolutions = C / (2 * bandwidth), C / (2 * carrier * arc)
    for line, resolution in zip((image[middle], image[:, middle]), resolutions, strict=True):
        level = np.abs(line[middle:] / line[middle])
        null = np.argmax(np.diff(level) > 0)
        half_power = np.interp(-(0.5**0.5), -level[:null], np.arange(null)) / SAMPLES_PER_METRE
        assert 2 * half_power / resolution == pytest.approx(width, rel=0.01)
        assert 20 * np.log10(level[null:].max()) == pytest.approx(sidelobe, abs=0.2)


@pytest.mark.parametrize("tapers", [["taylor", "hann"], ["hamming", "taylor"], ["none", "hamming"]])
def test_tapers_are_those_of_scipy(nufft, data, tapers):
    def window(name, count):
        return windows.get_window(
            {"taylor": ("taylor", 4, 35), "none": "boxcar"}.get(name, name),
            count,
            False,
        )

    data["fp"] = data["fp"] * np.outer(window(tapers[0], 12), window(tapers[1], 40))
    image = form(nufft, backprojection={"taper": tapers}, transform={"tolerance": 1e-10})
    assert relative_error(image, exact(data, grid(IMAGE))) <= 1e-10


@pytest.mark.parametrize("scene", ["z", "heights", "pixels"])
def test_bistatic_with_corrections_over_each_kind_of_scene(nufft, backend, scene):
    rng = np.random.default_rng(2)
    data = aperture() | {"dr": rng.normal(size=12), "dphi": rng.normal(size=12)}
    data["rx"] = data["pos"][::-1, [1, 0, 2]]
    data["freq"] = np.delete(np.linspace(9.6e9, 9.3e9, 50), np.s_[11:21])
    pixels = grid(IMAGE, 1.5 if scene == "z" else rng.normal(size=(14, 21)))
    write_h5(nufft.folder / "in.h5", **data, heights=pixels[..., 2], pixels=pixels)
    names = INPUT | {
        "receiver_positions": "/rx",
        "range_correction": "/dr",
        "phase_correction": "/dphi",
    }
    tables = {
        "z": {"input": names, "image": IMAGE | {"z": 1.5}},
        "heights": {"input": names | {"heights": "/heights"}, "image": IMAGE},
        "pixels": {"input": names | {"pixels": "/pixels"}},
    }[scene]
    for used in (backend, "direct"):
        transform = {"sign": -1, "scale": 3}
        image = nufft.result("backproject", "--backend", used, transform=transform, **tables)
        assert relative_error(image, 3 * exact(data, pixels, -1)) <= 1e-5
        assert read_attributes(nufft.folder / "out.h5")["backend"] == used


@pytest.mark.parametrize("pulses", [3, 12])
@pytest.mark.parametrize("leading", [(), (1,), (1, 1)])
def test_one_range_and_one_receiver_serve_all_pulses(nufft, pulses, leading):
    once = {"r0": np.array(1e4), "dphi": np.array(0.3), "rx": np.array([0, 8e3, 6e3])}
    stored = {name: array.reshape(leading + array.shape) for name, array in once.items()}
    write_h5(nufft.folder / "in.h5", **aperture(pulses) | stored)
    image = form(nufft, input=INPUT | {"receiver_positions": "/rx", "phase_correction": "/dphi"})
    data = aperture(pulses) | {name: np.stack([array] * pulses) for name, array in once.items()}
    assert relative_error(image, exact(data, grid(IMAGE))) <= 1e-5


@pytest.mark.parametrize(("pulses", "tones"), [(1, 5), (3, 3), (5, 1), (1, 1), (2, 2)])
def test_sizes_that_look_like_other_axes(nufft, pulses, tones):
    data = aperture(pulses, tones)
    write_h5(nufft.folder / "in.h5", **data)
    assert relative_error(form(nufft), exact(data, grid(IMAGE))) <= 1e-5


@pytest.mark.parametrize("heights", [False, True])
def test_pieces_devices_and_ranks_give_the_same_image(nufft, backend, heights):
    data = aperture(130, 2048)
    image = {"x": axis(-16, 0.125, 300), "y": axis(-16, 0.125, 700)}
    terrain = np.random.default_rng(3).normal(size=(700, 300))
    write_h5(nufft.folder / "in.h5", **data, heights=terrain)
    tables = {"image": image, "backprojection": {"taper": "hann"}}
    tables["input"] = INPUT | ({"heights": "/heights"} if heights else {})
    whole = form(nufft, compute={"backend": backend}, **tables)
    compute = {"backend": backend, "memory_limit": "8MiB"}
    if backend == "gpu":
        compute |= {"devices": [0, 0], "memory_limit": "24MiB"}
    assert relative_error(form(nufft, compute=compute, **tables), whole) <= 2e-6
    assert relative_error(form(nufft, ranks=2, compute=compute, **tables), whole) <= 2e-6
    assert read_attributes(nufft.folder / "out.h5")["ranks"] == 2


def test_joined_files_share_one_taper_and_their_frequencies(nufft, data):
    whole = form(nufft, backprojection={"taper": "taylor"})
    for name, part in (("a.h5", np.s_[:5]), ("b.h5", np.s_[5:])):
        pieces = {key: array if key == "freq" else array[part] for key, array in data.items()}
        write_h5(nufft.folder / name, **pieces)
    joined = INPUT | {"file": ["a.h5", "b.h5"], "join": True}
    assert np.array_equal(form(nufft, input=joined, backprojection={"taper": "taylor"}), whole)
    pieces["freq"][7] += 1
    write_h5(nufft.folder / "b.h5", **pieces)
    assert "b.h5:/freq differs from" in refusal(nufft, input=joined)


@pytest.mark.parametrize(("key", "shape"), [("heights", (14, 21)), ("pixels", (14, 21, 3))])
def test_joined_files_share_their_scene(nufft, data, key, shape):
    scene = np.ones(shape)
    scene[0, 0] = np.nan
    tables = {
        "input": INPUT | {"file": ["a.h5", "b.h5"], "join": True, key: "/scene"},
        "backprojection": {"skip_invalid": True},
    } | ({"image": IMAGE} if key == "heights" else {})
    for name in ("a.h5", "b.h5"):
        write_h5(nufft.folder / name, **data, scene=scene)
    assert nufft.result("backproject", **tables).shape == (14, 21)
    scene[-1, -1] = 2
    write_h5(nufft.folder / "b.h5", **data, scene=scene)
    assert f"joined files must share input.{key}" in nufft.refusal("run", "config.toml")


def test_several_phase_histories_in_one_dataset_are_refused_as_such(nufft, data):
    write_h5(nufft.folder / "in.h5", **data | {"fp": np.stack([data["fp"]] * 4)})
    assert "takes no batch axes" in refusal(nufft)


def test_what_is_not_finite_is_refused_by_index_or_skipped_and_counted(nufft, backend, data):
    heights = np.zeros((14, 21))
    data["fp"][7] = 0
    expected = exact(data, grid(IMAGE))
    data["pos"][7, 2] = data["fp"][7, 3] = np.nan
    heights[2, 5], expected[2, 5] = np.nan, 0
    write_h5(nufft.folder / "in.h5", **data, heights=heights)
    assert "in.h5:/pos holds nan for pulse 7" in refusal(nufft)
    tables = {"input": INPUT | {"heights": "/heights"}, "image": IMAGE}
    assert "in.h5:/heights holds nan at [2, 5]" in refusal(nufft, **tables)
    tables["backprojection"] = {"skip_invalid": True}
    messages = nufft("run", nufft.config("backproject", **tables), "--backend", backend).stderr
    assert "skipped 1 of 12 pulses" in messages and "skipped 1 of 294 pixels" in messages
    assert relative_error(read_h5(nufft.folder / "out.h5"), expected) <= 1e-5
    data["fp"][9, 4] = np.inf
    write_h5(nufft.folder / "in.h5", **data, heights=heights)
    assert "pulse 9, frequency 4" in refusal(nufft, **tables)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (
            {"transform": {"precision": "single", "tolerance": 1e-7}},
            "the best that can is 1e-05",
        ),
        ({"transform": {"tolerance": 1e-15}}, "the best that can is"),
        ({"transform": {"tolerance": 1e-9, "width": 2}}, "with this width"),
        ({"transform": {"modes": [8, 8]}}, "transform.modes"),
        ({"transform": {"scale": "unitary"}}, "transform.scale"),
        ({"backprojection": {"taper": "kaiser"}}, "backprojection.taper"),
        ({"backprojection": {"taper": ["hann"] * 3}}, "lists 3 tapers"),
        ({"image": {"x": IMAGE["x"]}}, "image.y.start"),
        ({"image": IMAGE | {"x": axis(0, 0, 5)}}, "image.x.step"),
        ({"input": INPUT | {"pixels": "/pos"}}, "stands in place of [image]"),
        ({"input": INPUT | {"positions": "/r0"}}, "an axis for x, y and z"),
        ({"input": INPUT | {"positions": ["/r0", "/r0"]}}, "lists 2 datasets"),
        ({"input": INPUT | {"reference_range": "/freq"}}, "has 40 pulses, but"),
        ({"input": INPUT | {"frequencies": "/r0"}}, "does not have the axes [12, 12]"),
        ({"input": INPUT | {"heights": "/pos"}}, "[y.count, x.count]"),
    ],
)
@pytest.mark.usefixtures("data")
def test_refusals_name_the_cause(nufft, tables, words):
    assert words in refusal(nufft, **tables)


@pytest.mark.parametrize("direction", [1, -1])
def test_preview_is_in_decibels_with_x_rightward_and_y_upward(nufft, direction):
    nufft("example", "sar", ".")
    if direction < 0:
        flips = [f"--set=image.{a}={{ start = 15.875, step = -0.125, count = 256 }}" for a in "xy"]
        nufft("run", "config.toml", *flips)
    else:
        nufft("run", "config.toml")
    picture = imread(nufft.folder / "image.png")
    assert picture[255 - 128, 128] == 1
    # The faint target, at (10, -10), is 26 dB down on a scale of 50.
    assert picture[255 - 48, 208] == pytest.approx(1 - 26 / 50, abs=0.02)


def test_error_is_plotted_against_time_for_all_four_interpolations(nufft):
    nufft("bench", "--suite", "interpolation", "--json", "figures.json")
    rows = json.loads((nufft.folder / "figures.json").read_text())["suites"]["interpolation"][
        "rows"
    ]
    errors = {row["name"].split(", ")[-1]: row["ours"]["error"] for row in rows}
    assert errors["nearest at 8"] > errors["linear at 8"] > errors["cubic at 8"]
    assert errors["linear at 8"] > 100 * errors["kaiser-bessel at 1e-4"]
    script = Path(__file__).parents[2] / "scripts" / "plot_interpolation.py"
    subprocess.check_call([sys.executable, script, "figures.json", "plot.svg"], **nufft.options())
    picture = (nufft.folder / "plot.svg").read_text()
    assert all(f"{name.split()[0]}, by" in picture for name in errors)
