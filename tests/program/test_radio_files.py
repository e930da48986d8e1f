"""UVFITS, UVH5 and Measurement Sets, as telescopes write them."""

import tomllib

import h5py
import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from harness import read_h5, relative_error, write_h5
from sky import CENTRES, CIRCULAR, LINEAR, Observation, exact_values, require_format

SIZE, PIXEL = (16, 18), 0.015
IMAGE = {"size": SIZE, "pixel": f"{PIXEL}rad"}
LIBRARIES = {"uvfits": "cfitsio", "uvh5": "liblzf", "ms": "casacore"}


@pytest.fixture(params=LIBRARIES)
def path(nufft, request):
    require_format(nufft, LIBRARIES[request.param])
    return nufft.folder / f"in.{request.param}"


def contents(path):
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file.read_bytes() for file in files if file.is_file()]


@pytest.mark.parametrize("feeds", [LINEAR, CIRCULAR])
def test_each_stokes_parameter(nufft, path, feeds):
    observation = Observation(feeds)
    before = contents(observation.write(path))
    for stokes, field in zip("IQUV", [0, 1, 0, 1], strict=True):
        keys = {"file": path, "field": ["first", "second"][field]}
        image = nufft.result("dirty-image", input=keys, image=IMAGE, radio={"stokes": stokes})
        assert relative_error(image, observation.image(stokes, field, SIZE, PIXEL)) <= 1e-5
        assert read_h5(nufft.folder / "out.h5", "phase_centre") == pytest.approx(CENTRES[field])
    assert contents(path) == before


def test_cube_prediction_and_choice_of_field(nufft, path):
    observation = Observation(LINEAR)
    observation.write(path)
    message = nufft.refusal("run", nufft.config("dirty-image", input={"file": path}, image=IMAGE))
    assert "input.field" in message and '"second" at 200.0000, +12.0000' in message

    keys = {"file": path, "field": tomllib.loads(nufft("init", path).stdout)["input"]["field"]}
    cube = nufft.result("dirty-image", input=keys, image=IMAGE, radio={"channels": "each"})
    expected = [observation.image("I", 0, SIZE, PIXEL, [channel]) for channel in range(4)]
    assert relative_error(cube, np.array(expected)) <= 1e-5
    assert np.array_equal(read_h5(nufft.folder / "out.h5", "frequency"), observation.frequencies)

    model = write_h5(nufft.folder / "model.h5", sky=cube[0])
    values = nufft.result("predict", input={**keys, "values": f"{model}:/sky"}, image=IMAGE)
    values = np.hstack(np.split(values, 2)) if path.suffix == ".ms" else values
    uvw = -observation.uvw if path.suffix == ".uvh5" else observation.uvw
    expected = exact_values(uvw, observation.frequencies, cube[0], PIXEL)
    assert relative_error(values, expected * (observation.fields == 0)[:, None]) <= 1e-5


def test_damage_is_named(nufft, path):
    Observation(LINEAR).write(path)
    file = path / "table.dat" if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    config = nufft.config("dirty-image", input={"file": path, "field": "first"}, image=IMAGE)
    assert any(word in nufft.refusal("run", config) for word in ("truncated", "damaged"))


def test_uvh5_conventions(nufft):
    require_format(nufft, "liblzf")
    observation = Observation(LINEAR)
    path = observation.write(nufft.folder / "in.uvh5")
    with h5py.File(path, "r+") as file:
        file["Header/pol_convention"] = np.bytes_("sum")
        file["Header/phase_center_catalog/1/cat_type"][()] = np.bytes_("drift")
    image = nufft.result("dirty-image", input={"file": path, "field": 0}, image=IMAGE)
    assert relative_error(image, 2 * observation.image("I", 0, SIZE, PIXEL)) <= 1e-5
    assert "drift scan" in nufft.refusal("run", "config.toml", "--set=input.field=1")
    assert "holds the correlations XX, YY" in nufft.refusal(
        "run", "config.toml", "--set=radio.stokes=RR"
    )


def test_m87_jet_points_west_north_west(nufft, real_data):
    require_format(nufft, "cfitsio")
    (nufft.folder / "m87.toml").write_text(nufft("init", real_data / "astro/mojave.uvfits").stdout)
    nufft("run", "m87.toml")
    with fits.open(nufft.folder / "mojave_result.fits") as file:
        image, wcs = file[0].data, WCS(file[0].header)
    assert image.max() == pytest.approx(1.53, abs=0.02)
    core = wcs.array_index_to_world(*np.unravel_index(image.argmax(), image.shape))
    assert (core.ra.deg, core.dec.deg) == pytest.approx((187.705930754, 12.3911232861), abs=1e-7)
    bright = np.nonzero(image > 0.005)
    places = wcs.array_index_to_world(*bright)
    is_jet = core.separation(places).mas > 5
    angle = np.average(core.position_angle(places).deg[is_jet], weights=image[bright][is_jet])
    assert is_jet.sum() > 100 and angle == pytest.approx(290, abs=5)
