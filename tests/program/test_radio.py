"""The tasks dirty-image, predict and clean, from plain datasets."""

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS
from harness import random_complex, read_h5, relative_error, write_h5
from matplotlib.image import imread
from sky import C, exact_image, exact_values, point_source, require_format

RNG = np.random.default_rng(15)
UVW = RNG.normal(0, 12, (150, 3))
FREQUENCIES = np.array([163e6, 140e6, 150e6])
VALUES = random_complex(RNG, (150, 3))
WEIGHTS = RNG.uniform(-0.2, 2, (150, 3))
SIZE, PIXEL = (25, 32), 0.012
ARRAYS = {"file": "in.h5", "uvw": "/uvw", "frequencies": "/freq", "values": "/vis"}
WEIGHTED = {**ARRAYS, "weights": "/weight"}
IMAGE = {"size": SIZE, "pixel": f"{PIXEL}rad"}


def write_arrays(nufft, **changes):
    values = np.where(WEIGHTS > 0, VALUES, np.nan)
    arrays = {"uvw": UVW, "freq": FREQUENCIES, "vis": values, "weight": WEIGHTS, **changes}
    write_h5(nufft.folder / "in.h5", **arrays)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-5, 1e-12])
def test_image_and_point_spread_keep_the_tolerance(nufft, backend, tolerance):
    write_arrays(nufft)
    tables = {"transform": {"tolerance": tolerance}, "compute": {"backend": backend}}
    image = nufft.result("dirty-image", input=WEIGHTED, image=IMAGE, **tables)
    for actual, values in [(image, VALUES), (read_h5(nufft.folder / "out.h5", "psf"), 1)]:
        expected = exact_image(UVW, FREQUENCIES, values, WEIGHTS, SIZE, PIXEL)
        assert relative_error(actual, expected) <= tolerance


def test_predict_can_be_imaged_again(nufft, backend):
    model = RNG.standard_normal(SIZE).astype(np.float32)
    write_arrays(nufft, vis=model)
    values = nufft.result("predict", input=ARRAYS, image=IMAGE, compute={"backend": backend})
    assert values.dtype == np.complex64
    assert relative_error(values, exact_values(UVW, FREQUENCIES, model, PIXEL)) <= 1e-5
    assert np.array_equal(read_h5(nufft.folder / "out.h5", "uvw"), UVW)
    assert np.array_equal(read_h5(nufft.folder / "out.h5", "frequency"), FREQUENCIES)


def imaging_weights(weights, frequencies, weighting, robust):
    u, v = (np.outer(UVW[:, axis], frequencies / C) * PIXEL for axis in (0, 1))
    x = np.floor(np.where(v < 0, -u, u) * SIZE[1] + SIZE[1] // 2).astype(int)
    y = np.floor(abs(v) * SIZE[0]).astype(int)
    assert x.min() >= 0 and x.max() < SIZE[1] and y.max() < SIZE[0] // 2
    weights = np.maximum(weights, 0)
    density = np.zeros(SIZE)
    np.add.at(density, (y, x), weights)
    if weighting == "uniform":
        return weights / np.maximum(density[y, x], 1e-300)
    scale = (5 * 10.0**-robust) ** 2 / ((density**2).sum() / weights.sum())
    return weights / (1 + density[y, x] * scale)


@pytest.mark.parametrize("keys", [{"weighting": "uniform"}, {"weighting": "briggs", "robust": 0.5}])
def test_weightings_for_one_image_and_for_a_cube(nufft, keys):
    def expected(channels):
        frequencies = FREQUENCIES[channels]
        weights = imaging_weights(WEIGHTS[:, channels], frequencies, keys["weighting"], 0.5)
        return exact_image(UVW, frequencies, VALUES[:, channels], weights, SIZE, PIXEL)

    write_arrays(nufft)
    image = nufft.result("dirty-image", input=WEIGHTED, image=IMAGE, radio=keys)
    assert relative_error(image, expected([0, 1, 2])) <= 1e-5
    each = {**keys, "channels": "each"}
    cube = nufft.result("dirty-image", input=WEIGHTED, image=IMAGE, radio=each)
    assert relative_error(cube, np.array([expected([channel]) for channel in range(3)])) <= 1e-5


def test_pieces_and_ranks_give_the_same_image_and_prediction(nufft):
    rng = np.random.default_rng(1)
    uvw, frequencies = rng.normal(0, 12, (9000, 3)), np.linspace(140e6, 160e6, 32)
    values = random_complex(rng, (9000, 32), np.complex64)
    write_h5(nufft.folder / "in.h5", uvw=uvw, freq=frequencies, vis=values, sky=rng.random(SIZE))
    small = {"backend": "cpu", "memory_limit": "3MB", "threads": 1}
    for task, keys in [("dirty-image", ARRAYS), ("predict", {**ARRAYS, "values": "/sky"})]:
        names = ["result", "psf" if task == "dirty-image" else "uvw"]
        nufft.result(task, input=keys, image=IMAGE)
        whole = [read_h5(nufft.folder / "out.h5", name) for name in names]
        config = nufft.config(task, input=keys, image=IMAGE, compute=small)
        summary = nufft("run", config, ranks=2 if task == "dirty-image" else 0).stdout
        assert " pieces" in summary
        for name, expected in zip(names, whole, strict=True):
            assert relative_error(read_h5(nufft.folder / "out.h5", name), expected) <= 2e-5


@pytest.mark.parametrize("channels", ["all", "each"])
def test_clean_streams_visibilities_that_exceed_the_memory_limit(nufft, backend, channels):
    rng = np.random.default_rng(1)
    shape = (6000, 32) if channels == "all" else (60000, 2)
    uvw, frequencies = rng.normal(0, 12, (shape[0], 3)), np.linspace(140e6, 160e6, shape[1])
    values = point_source(uvw, frequencies, 5 * PIXEL, 3 * PIXEL) + random_complex(rng, shape)
    write_h5(nufft.folder / "in.h5", uvw=uvw, freq=frequencies, vis=values.astype(np.complex64))
    keys = {"input": ARRAYS, "image": IMAGE, "clean": {"gain": 0.5, "threshold": 0.05}}
    keys["radio"] = {"weighting": "briggs", "channels": channels}
    names = ["result", "psf", "model", "residual"]
    assert "reads them again" not in nufft("run", nufft.config("clean", **keys)).stdout
    whole = [read_h5(nufft.folder / "out.h5", name) for name in names]
    small = {"backend": backend, "memory_limit": "4MB", "threads": 1}
    config = nufft.config("clean", **keys, compute=small)
    assert "reads them again" in nufft("run", config).stdout
    assert whole[2].max() > 0.9
    for name, expected in zip(names, whole, strict=True):
        assert abs(read_h5(nufft.folder / "out.h5", name) - expected).max() <= 1e-4
    if channels == "all":
        assert "against exact" in nufft("check", config).stdout


def test_predict_warns_of_a_model_on_another_grid_and_writes_no_false_uvfits(nufft):
    require_format(nufft, "cfitsio")
    write_arrays(nufft)
    cards = {"CDELT1": np.degrees(PIXEL), "CDELT2": np.degrees(PIXEL), "CRPIX1": 3}
    fits.writeto(nufft.folder / "sky.fits", np.ones(SIZE), fits.Header(cards))
    keys = {**ARRAYS, "values": "sky.fits"}
    config = nufft.config("predict", input=keys, image=IMAGE)
    warnings = nufft("run", config).stderr
    assert all(f"has {key} =" in warnings for key in ("CDELT1", "CRPIX1"))
    assert ".uvfits" in nufft.refusal("run", config, "--set", "output.file=model.uvfits")


def test_the_solvers_fit_a_model_of_the_sky(nufft, backend):
    require_format(nufft, "cfitsio")
    sky = np.zeros(SIZE)
    sky[8:14, 10:18] = 1
    write_arrays(nufft, vis=exact_values(UVW, FREQUENCIES, sky, PIXEL))
    keys = {"input": WEIGHTED, "image": IMAGE, "compute": {"backend": backend}}
    plain = nufft.result("dirty-image", **keys, solver={"iterations": 100, "residual": 0})
    fitted = exact_values(UVW, FREQUENCIES, plain, PIXEL)
    used = WEIGHTS > 0
    assert relative_error(fitted[used], read_h5(nufft.folder / "in.h5", "vis")[used]) < 0.02
    solver = {"iterations": 300, "penalty": "total-variation"}
    config = nufft.config("dirty-image", **keys, solver=solver, output={"file": "sky.fits"})
    nufft("run", config)
    model, header = fits.getdata(nufft.folder / "sky.fits", header=True)
    assert relative_error(model.squeeze(), sky) < relative_error(plain, sky) / 3
    assert header["BUNIT"].lower() == "jy/pixel"


def test_source_ten_degrees_off_axis_lands_on_its_own_pixel(nufft):
    require_format(nufft, "cfitsio")
    centre = SkyCoord(60 * units.deg, -45 * units.deg)
    source = centre.directional_offset_by(40 * units.deg, 10 * units.deg)
    east, north = np.sin(np.radians(10)) * np.array(
        [np.sin(np.radians(40)), np.cos(np.radians(40))]
    )
    uvw = 10 * UVW
    write_arrays(nufft, uvw=uvw, vis=point_source(uvw, FREQUENCIES, east, north))
    config = nufft.config(
        "dirty-image",
        input={**ARRAYS, "phase_centre": [60, -45]},
        image={"size": [400, 341], "pixel": "3arcmin"},
        output={"file": "sky.fits", "preview": "sky.png"},
    )
    nufft("run", config)
    with fits.open(nufft.folder / "sky.fits") as file:
        file.verify("exception")
        image, header = file[0].data, file[0].header
        row, column = np.unravel_index(image.argmax(), image.shape)
        assert (row, column) == WCS(header).world_to_array_index(source)
        assert image.max() > 0.9 and header["BUNIT"] == "Jy/beam"
        assert file["PSF"].data[200, 170] == pytest.approx(1, abs=1e-4)
    preview = imread(nufft.folder / "sky.png")
    assert preview[399 - row, column] == 1 and column < 170 and row > 200
    assert "finished already" in nufft("run", config, "--resume").stdout


def test_beam_is_that_of_a_gaussian_coverage(nufft):
    rng = np.random.default_rng(2)
    angle, widths = np.radians(30), np.array([12, 6]) * 1e-4
    along, across = (rng.normal(0, np.sqrt(2 * np.log(2)) / (np.pi * w), 40000) for w in widths)
    u = along * np.sin(angle) + across * np.cos(angle)
    v = along * np.cos(angle) - across * np.sin(angle)
    write_h5(nufft.folder / "in.h5", uvw=np.c_[u, v, 0 * u], freq=[C], vis=np.ones(40000))
    nufft.result("dirty-image", input=ARRAYS, image={"size": 64, "pixel": "1e-4rad"})
    beam = np.radians(read_h5(nufft.folder / "out.h5", "beam"))
    assert beam == pytest.approx([*widths, angle], rel=0.03)


def test_clean_recovers_the_example(nufft, backend):
    nufft("example", "radio", ".")
    assert nufft.messages("run", "config.toml", "--backend", backend) == []
    image, model, residual = (
        read_h5(nufft.folder / "sky.h5", name) for name in ("result", "model", "residual")
    )
    for east, north, flux in read_h5(nufft.folder / "observation.h5", "sources"):
        row, column = 256 + np.rint(np.degrees([north, -east]) * 30).astype(int)
        assert image[row, column] == pytest.approx(flux, abs=0.01)
        assert model[row - 2 : row + 3, column - 2 : column + 3].sum() == pytest.approx(
            flux, abs=0.02
        )
    assert abs(residual).max() < 0.01


def test_clean_keeps_to_its_mask_and_leaves_the_true_residual(nufft):
    values = point_source(UVW, FREQUENCIES, 5 * PIXEL, 3 * PIXEL) + VALUES / 10
    mask = np.zeros(SIZE, bool)
    mask[13:18, 9:14] = True
    write_arrays(nufft, vis=values, mask=mask)
    keys = {"mask": "/mask", "iterations": 10, "gain": 0.2, "threshold": 0}
    config = nufft.config("clean", input=WEIGHTED, image=IMAGE, clean=keys)
    done = nufft("run", config)
    assert "stopped at clean.iterations = 10" in done.stderr
    model = read_h5(nufft.folder / "out.h5", "model")
    assert (
        "at pixel [15, 11]" in done.stdout and f"{model.sum():.4g} Jy in the model" in done.stdout
    )
    assert not model[~mask].any() and model[15, 11] == pytest.approx(1 - 0.8**10, abs=0.02)
    left = values - exact_values(UVW, FREQUENCIES, model, PIXEL)
    expected = exact_image(UVW, FREQUENCIES, left, WEIGHTS, SIZE, PIXEL)
    assert relative_error(read_h5(nufft.folder / "out.h5", "residual"), expected) < 1e-4


@pytest.mark.parametrize("task", ["dirty-image", "predict", "clean"])
def test_check_passes(nufft, task):
    write_arrays(nufft, sky=RNG.random(SIZE))
    keys = {**ARRAYS, "values": "/sky"} if task == "predict" else WEIGHTED
    assert "against exact" in nufft("check", nufft.config(task, input=keys, image=IMAGE)).stdout


@pytest.mark.parametrize(
    ("changes", "setting", "cause"),
    [
        ({"weight": abs(WEIGHTS)}, "", "is not finite, and the sample is not flagged"),
        ({"weight": 0 * WEIGHTS}, "", "has nothing to image"),
        ({"uvw": UVW.T}, "", "input.uvw must be [rows, 3]"),
        ({"vis": VALUES.T}, "", "which is [150, 3]"),
        ({"freq": [1e8, 0, 1e8]}, "", "the frequency of channel 1 is 0"),
        ({"uvw": UVW * 1e6}, "", "more than 60000 planes"),
        ({}, "image.pixel=0.2", "an angle with its unit"),
        ({}, "image.pixel=2furlongs", "an angle with its unit"),
        ({}, "radio.robust=1", 'needs radio.weighting = "briggs"'),
        ({}, "clean.gain=0.1", "not used"),
    ],
)
def test_refusals(nufft, changes, setting, cause):
    write_arrays(nufft, **changes)
    config = nufft.config("dirty-image", input=WEIGHTED, image=IMAGE)
    assert cause in nufft.refusal("run", config, *(["--set", setting] if setting else []))


def test_cube_and_model_in_fits(nufft):
    require_format(nufft, "cfitsio")
    even = np.array([140e6, 150e6, 160e6])
    write_arrays(nufft, freq=even, vis=point_source(UVW, even, 5 * PIXEL, 3 * PIXEL))
    tables = {"input": ARRAYS, "image": IMAGE, "clean": {"threshold": 1e-3}}
    cube = {"radio": {"channels": "each"}, "output": {"file": "cube.fits"}}
    nufft("run", nufft.config("clean", **tables, **cube))
    with fits.open(nufft.folder / "cube.fits") as file:
        assert file[0].data[:, 15, 11] == pytest.approx([1, 1, 1], abs=0.01)
        hertz = WCS(file[0].header).spectral.pixel_to_world_values(range(3))
        assert hertz == pytest.approx(even) and np.all(np.diff(file["CHANNELS"].data["BMAJ"]) < 0)

    nufft("run", nufft.config("clean", **tables, output={"file": "sky.fits"}))
    values = nufft.result("predict", input={**ARRAYS, "values": "sky.fits:/MODEL"}, image=IMAGE)
    assert relative_error(values, read_h5(nufft.folder / "in.h5", "vis")) < 0.01
    assert "Jy per beam" in nufft.messages("run", "config.toml", "--set=input.values=sky.fits")[0]


def test_image_and_point_spread_resume(nufft):
    rng = np.random.default_rng(4)
    uvw, values = rng.normal(0, 12, (12000, 3)), random_complex(rng, (12000, 3))
    write_h5(nufft.folder / "in.h5", uvw=uvw, freq=FREQUENCIES, vis=values)
    nufft.result("dirty-image", input=ARRAYS, image=IMAGE, transform={"tolerance": 1e-10})
    expected = [read_h5(nufft.folder / "out.h5", name) for name in ("result", "psf")]

    slow = {"backend": "direct", "memory_limit": "200KiB", "threads": 1}
    config = nufft.config("dirty-image", input=ARRAYS, image=IMAGE, compute=slow)
    process = nufft.start_and_wait_for_a_piece()
    process.terminate()
    process.communicate()
    assert "resumed" in nufft("run", config, "--resume").stdout
    for name, whole in zip(("result", "psf"), expected, strict=True):
        assert relative_error(read_h5(nufft.folder / "out.h5", name), whole) <= 1e-10
