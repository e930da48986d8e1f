"""Time series as astronomers save them: tables, timestamps and fill values."""

import tomllib

import h5py
import numpy as np
import pytest
from harness import exact_type1, relative_error, write_h5

RNG = np.random.default_rng(9)
TIMES = RNG.uniform(-3, 3, 200)
FLUX = RNG.standard_normal(200).astype(np.float32)
INPUT = {"file": "in.h5", "points": "/time", "values": "/flux"}


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_columns_of_a_table(nufft, compression):
    table = np.zeros(200, [("band", "S2"), ("time", ">f8"), ("flux", "f4"), ("error", "f4")])
    table["time"], table["flux"] = TIMES, FLUX
    with h5py.File(nufft.folder / "in.h5", "w") as file:
        file.create_dataset("star/curve", data=table, compression=compression)
    keys = tomllib.loads(nufft("init", "in.h5").stdout)["input"]
    assert (keys["points"], keys["values"]) == ("/star/curve/time", "/star/curve/flux")
    result = nufft.result("type1", input=keys, transform={"modes": [50]})
    assert result.dtype == np.complex64
    assert relative_error(result, exact_type1(TIMES[:, None], FLUX, [50])) <= 1e-5
    for column in ("band", "flx"):
        message = nufft.refusal("run", "config.toml", f"--set=input.values=/star/curve/{column}")
        assert f"called {column}" in message and "{band, time, flux, error}" in message


@pytest.mark.parametrize("task", ["type1", "type3"])
@pytest.mark.parametrize(
    ("start", "tolerance", "warns"),
    [(1_700_000_000 * 10**9, 1e-9, True), (1_700_000_000 * 10**9, 1e-3, False), (0, 1e-9, False)],
)
def test_timestamps_that_a_double_cannot_hold(nufft, task, start, tolerance, warns):
    nanoseconds = start + (1e9 * TIMES).astype(np.int64)
    write_h5(nufft.folder / "in.h5", time=nanoseconds, flux=FLUX, f=1e-9 * np.arange(25))
    transform = {"origin": start, "tolerance": tolerance}
    transform |= {"modes": [50], "spacing": 1e-9} if task == "type1" else {"units": "cycles"}
    keys = INPUT if task == "type1" else {**INPUT, "targets": "/f"}
    config = nufft.config(task, input=keys, transform=transform)
    warning = "in.h5:/time is wider than double precision, and may be rounded by 128"
    assert (warning in nufft("run", config).stderr) == warns
    assert (warning in nufft("check", config).stdout) == warns


@pytest.mark.parametrize(("fill", "is_noted"), [(-9999, True), (np.nan, False)])
def test_a_fill_value_that_would_pass_for_data_is_noted(nufft, fill, is_noted):
    with h5py.File(write_h5(nufft.folder / "in.h5", time=TIMES, flux=FLUX), "a") as file:
        file["flux"].attrs["_FillValue"] = np.float32([fill])
    summary = nufft("run", nufft.config("type1", input=INPUT, transform={"modes": [50]})).stdout
    assert ("_FillValue, -9999, counts as data" in summary) == is_noted
