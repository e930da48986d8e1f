"""Map grids, terrain models and GeoTIFF, as GDAL reads and writes them."""

import tomllib

import numpy as np
import pytest
from cphd_files import PLACE, C, Collection, at_height, wgs84, write_cphd
from harness import read_h5, relative_error

rasterio = pytest.importorskip("rasterio")
warp = pytest.importorskip("rasterio.warp")

UTM = "EPSG:32633"
SPOTS = [(0.13, -0.21), (-13.4, 11.27), (12.81, -14.02)]


@pytest.fixture(autouse=True)
def maps(nufft):
    config = nufft.config("backproject", input={"file": "none.cphd"}, output={"file": "out.tif"})
    if "without PROJ" in nufft.refusal("run", config):
        pytest.skip("this build has no PROJ")


def on_map(point, crs):
    latitude, longitude, _ = wgs84.cartesian_to_geodetic(point)
    return np.ravel(warp.transform("EPSG:4326", crs, [longitude], [latitude]))


def run_to_geotiff(nufft, input=None, output=None, **tables):
    config = nufft.config(
        "backproject",
        input={"file": "in.cphd", **(input or {})},
        output={"file": "out.tif", **(output or {})},
        **tables,
    )
    nufft("run", config)
    return rasterio.open(nufft.folder / "out.tif")


def interpolant(chip):
    """The amplitude between pixels, from a chip whose spectrum is first moved to the middle."""
    frequencies = [np.fft.fftfreq(size) for size in chip.shape]
    for axis in (0, 1):
        turn = np.angle(np.vdot(np.delete(chip, -1, axis), np.delete(chip, 0, axis)))
        chip = chip * np.expand_dims(np.exp(-1j * turn * np.arange(chip.shape[axis])), 1 - axis)
    spectrum = np.fft.fft2(chip)
    return lambda rows, columns: np.abs(
        np.exp(2j * np.pi * np.outer(rows, frequencies[0]))
        @ spectrum
        @ np.exp(2j * np.pi * np.outer(frequencies[1], columns))
    )


def find_target(raster, point, half=10):
    """By how many pixels its peak is off, and its two cuts at 100 samples a pixel."""
    column, row = np.array(~raster.transform * tuple(on_map(point, raster.crs))) - 0.5
    top, left = round(row) - half, round(column) - half
    amplitude = interpolant(raster.read(1)[top : top + 2 * half + 1, left : left + 2 * half + 1])
    near = half + np.arange(-200, 201) / 100
    found = near[np.array(np.unravel_index(amplitude(near, near).argmax(), (401, 401)))]
    offsets = np.arange(-500, 501) / 100
    cuts = (
        amplitude(found[0] + offsets, [found[1]])[:, 0],
        amplitude([found[0]], found[1] + offsets)[0],
    )
    return np.hypot(top + found[0] - row, left + found[1] - column), cuts


def pixel_positions(raster, heights, step=7):
    rows, columns = np.mgrid[: raster.height : step, : raster.width : step]
    x, y = raster.transform * (columns + 0.5, rows + 0.5)
    longitudes, latitudes = np.reshape(
        warp.transform(raster.crs, "EPSG:4326", x.ravel(), y.ravel()), (2, *x.shape)
    )
    return wgs84.geodetic_to_cartesian(
        np.stack([latitudes, longitudes, heights(longitudes, latitudes)], -1)
    )


def grid_around(crs, step, count):
    x, y = on_map(at_height(0, 0), crs)
    return {
        "crs": crs,
        "x": {"start": x - step * count / 2, "step": step, "count": count},
        "y": {"start": y - step * count / 2, "step": step, "count": count},
    }


@pytest.mark.parametrize("orbit", [True, False])
def test_targets_land_on_their_latitude_and_longitude_with_no_image_table(nufft, orbit):
    targets = [at_height(*spot) for spot in SPOTS]
    write_cphd(nufft.folder / "in.cphd", Collection.flown(orbit).with_targets(targets))
    raster = run_to_geotiff(nufft)
    assert (
        raster.crs.to_epsg() == 32633 and raster.dtypes == ("complex64",) and raster.transform.e < 0
    )
    grazing = np.arctan2(520, 450) if orbit else np.arctan2(5, 7)
    resolutions = C / 9.6e9 / (2 * 0.03), C / (2 * 3e8 * np.cos(grazing))
    assert 0.7 < raster.res[0] / min(resolutions) < 0.81
    for target in targets:
        miss, cuts = find_target(raster, target)
        assert miss < 0.1
        for cut, resolution in zip(cuts, resolutions, strict=True):
            width = np.count_nonzero(cut > cut.max() / np.sqrt(2)) / 100 * raster.res[0]
            beyond = np.abs(np.arange(-500, 501)) / 100 * raster.res[0] > resolution
            sidelobe = 20 * np.log10(cut[beyond].max() / cut.max())
            print(f"off {miss:.3f} px, width {width / resolution:.3f}, sidelobe {sidelobe:.2f} dB")
            assert width / resolution == pytest.approx(0.886, rel=0.03)
            assert sidelobe == pytest.approx(-13.26, abs=0.5)


@pytest.mark.parametrize(
    ("crs", "step"),
    [
        (UTM, 0.4),
        ("EPSG:4326", 4e-6),
        ("EPSG:3416", 0.4),
        ("+proj=aeqd +lat_0=47 +lon_0=16 +datum=WGS84 +units=ft", 1.3),
    ],
)
def test_any_projection_is_within_the_tolerance_of_the_exact_sum(nufft, backend, crs, step):
    target = at_height(1.3, -2.1, 431)
    collection = Collection.flown(True, pulses=64, tones=64).with_targets([target])
    write_cphd(nufft.folder / "in.cphd", collection)
    raster = run_to_geotiff(
        nufft,
        image={**grid_around(crs, step, 45), "z": 431},
        transform={"tolerance": 1e-4},
        compute={"backend": backend},
    )
    assert find_target(raster, target)[0] < 0.1
    exact = collection.exact(
        pixel_positions(raster, lambda longitudes, _: np.full_like(longitudes, 431))
    )
    assert relative_error(raster.read(1)[::7, ::7], exact) <= 1e-4


def slope(longitudes, latitudes):
    return PLACE[2] + 8192 * (longitudes - PLACE[1]) + 16384 * (latitudes - PLACE[0])


def write_terrain(path, crs="EPSG:4326", hole=False, below=0.0, **options):
    """A plane in latitude and longitude, whose heights single precision holds exactly."""
    step = 2.0**-15
    transform = rasterio.Affine(step, 0, PLACE[1] - 32.5 * step, 0, -step, PLACE[0] + 32.5 * step)
    heights = slope(*(transform * (np.mgrid[:64, :64][::-1] + 0.5))) - below
    if hole:
        heights[34:36, 34:36] = -9999
    with rasterio.open(
        path, "w", "GTiff", 64, 64, 1, crs, transform, "float32", -9999, **options
    ) as file:
        file.write(heights.astype(np.float32), 1)


def test_terrain_in_another_projection_with_no_data(nufft, backend):
    latitude, longitude, _ = wgs84.cartesian_to_geodetic(at_height(-6, 7))
    target = wgs84.geodetic_to_cartesian([latitude, longitude, slope(longitude, latitude)])
    collection = Collection.flown(False, pulses=96, tones=96).with_targets([target])
    write_cphd(nufft.folder / "in.cphd", collection)
    write_terrain(
        nufft.folder / "dem.tif",
        hole=True,
        tiled=True,
        blockxsize=16,
        blockysize=16,
        compress="deflate",
    )
    raster = run_to_geotiff(
        nufft,
        {"heights": "dem.tif"},
        image=grid_around(UTM, 0.35, 80),
        transform={"tolerance": 1e-4},
        compute={"backend": backend},
    )
    assert find_target(raster, target)[0] < 0.1
    image = raster.read(1)
    masked = image == 0
    assert raster.nodata == 0 and masked[raster.index(*on_map(at_height(5.8, -8.5), UTM))]
    # The hole and the cells that interpolate from it: 3 x 3 cells of 2.31 x 3.39 m.
    assert masked.sum() * 0.35**2 == pytest.approx(9 * 2.31 * 3.39, rel=0.1)
    exact = collection.exact(pixel_positions(raster, slope)) * ~masked[::7, ::7]
    assert relative_error(image[::7, ::7], exact) <= 1e-4


def test_init_takes_a_terrain_model_which_serves_for_nothing_else(nufft):
    collection = Collection.flown(False, pulses=32, tones=32).with_targets([at_height(0, 0)])
    write_cphd(nufft.folder / "in.cphd", collection)
    write_terrain(nufft.folder / "dem.tif")
    keys = tomllib.loads(nufft("init", "dem.tif", "in.cphd").stdout)["input"]
    assert keys == {"file": str(nufft.folder / "in.cphd"), "heights": str(nufft.folder / "dem.tif")}
    config = nufft.config("project", input={"file": "in.cphd", "values": "dem.tif:/"})
    assert "only as a terrain model" in nufft.refusal("run", config)


def test_heights_above_the_geoid_are_converted_or_refused(nufft):
    target = at_height(0, 0)
    write_cphd(
        nufft.folder / "in.cphd",
        Collection.flown(False, pulses=64, tones=64).with_targets([target]),
    )
    geoid = 46.0  # Of EGM96 there, to a few tenths of a metre.
    image = grid_around(UTM, 0.35, 45)
    write_terrain(nufft.folder / "dem.tif", "EPSG:4326+5773", below=geoid)
    tagged = run_to_geotiff(nufft, {"heights": "dem.tif"}, image=image)
    assert find_target(tagged, target)[0] < 2
    expected = tagged.read(1)
    write_terrain(nufft.folder / "dem.tif", below=geoid)
    stated = run_to_geotiff(nufft, {"heights": "dem.tif", "heights_above": "EGM96"}, image=image)
    assert np.array_equal(stated.read(1), expected)
    # The heights of a Japanese datum mean nothing in Austria.
    message = nufft.refusal("run", "config.toml", "--set", "input.heights_above=EPSG:6695")
    assert "cannot convert" in message


def test_amplitude_with_looks(nufft):
    write_cphd(
        nufft.folder / "in.cphd", Collection.flown(True, 32, 32).with_targets([at_height(1, 2)])
    )
    image = grid_around(UTM, 0.4, 31)
    amplitude = nufft.result(
        "backproject", input={"file": "in.cphd"}, image=image, output={"values": "amplitude"}
    )
    whole = run_to_geotiff(nufft, image=image)
    assert relative_error(amplitude, np.abs(whole.read(1))[::-1]) < 1e-6
    raster = run_to_geotiff(nufft, image=image, output={"values": "amplitude", "looks": [2, 3]})
    expected = np.sqrt((amplitude[:30, :30] ** 2).reshape(15, 2, 10, 3).mean((1, 3)))
    assert relative_error(raster.read(1), expected[::-1]) < 1e-6
    assert np.allclose(
        raster.bounds[:2], whole.bounds[:2], rtol=0, atol=1e-6
    ) and raster.res == pytest.approx((1.2, 0.8))


def test_init_autofocus_and_a_file_that_is_not_ours(nufft):
    collection = Collection.flown(False, 64, 64, half_area=10).with_targets([at_height(1, 2)])
    write_cphd(nufft.folder / "in.cphd", collection)
    undamaged = np.abs(run_to_geotiff(nufft).read(1)).max()
    error = 3 * np.linspace(-1, 1, 64) ** 2
    collection.signal *= np.exp(1j * error)[:, None]
    write_cphd(nufft.folder / "in.cphd", collection)
    (nufft.folder / "config.toml").write_text(nufft("init", "in.cphd").stdout)
    nufft("run", "config.toml", "--set", "backprojection.autofocus=true")
    found = read_h5(nufft.folder / "in_result.phase_correction.h5", "phase_correction")
    residual = np.unwrap(found + error)
    assert (
        np.std(residual - np.polyval(np.polyfit(np.arange(64), residual, 1), np.arange(64))) < 0.05
    )
    assert rasterio.open(nufft.folder / "in_result.tif").read(1).max() > 0.98 * undamaged
    write_terrain(nufft.folder / "mine.tif")
    before = (nufft.folder / "mine.tif").read_bytes()
    nufft.refusal("run", "config.toml", "--set", "output.file=mine.tif")
    assert (nufft.folder / "mine.tif").read_bytes() == before


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"image": {"crs": "EPSG:999999"}}, "PROJ does not know"),
        ({"image": {"crs": "EPSG:4978"}}, "not a map of two dimensions"),
        ({"image": {"pixel": 1e-7}}, "pixels of 1e-07 m across"),
        (
            {
                "image": {
                    **grid_around("EPSG:4326", 1e-5, 4),
                    "y": {"start": 5e6, "step": 1, "count": 4},
                }
            },
            "no place on the Earth",
        ),
        (
            {
                "image": {
                    key: value for key, value in grid_around(UTM, 1, 4).items() if key != "crs"
                }
            },
            "needs a grid on a map",
        ),
        ({"output": {"looks": 2}}, "amplitude"),
        ({"input": {"heights": "config.tif"}}, "cannot be opened as a TIFF"),
        ({"input": {"heights": "cut.tif"}}, "cut.tif"),
        (
            {
                "input": {"heights": "dem.tif"},
                "image": grid_around(UTM, 1, 4) | {"crs": "EPSG:32632"},
            },
            "does not cover",
        ),
    ],
)
def test_refusals(nufft, tables, words):
    write_cphd(
        nufft.folder / "in.cphd", Collection.flown(True, 16, 16).with_targets([at_height(0, 0)])
    )
    write_terrain(nufft.folder / "dem.tif")
    (nufft.folder / "config.tif").write_text("task = 1")
    (nufft.folder / "cut.tif").write_bytes((nufft.folder / "dem.tif").read_bytes()[:3000])
    tables = {
        **tables,
        "input": {"file": "in.cphd", **tables.get("input", {})},
        "output": {"file": "out.tif", **tables.get("output", {})},
    }
    assert words in nufft.refusal("run", nufft.config("backproject", **tables))
