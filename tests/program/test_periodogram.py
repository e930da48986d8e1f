"""The task periodogram, against astropy, from tables as surveys ship them."""

import tomllib

import numpy as np
import pytest
from astropy.table import Table
from astropy.timeseries import LombScargle
from harness import read_h5, write_h5
from sky import require_format

RNG = np.random.default_rng(3)
TIMES = np.round(2459000 + np.sort(RNG.uniform(0, 40, 30)), 6)
VALUES = np.round(15 + np.sin(5 * TIMES) + RNG.normal(0, 0.7, 30), 3)
ERRORS = np.round(RNG.uniform(0.1, 0.4, 30), 3)
GRID = {"frequency": {"start": 0.01, "step": 0.002, "count": 1500}}
FREQUENCIES = 0.01 + 0.002 * np.arange(1500)
NAMES = {"times": "t", "values": "mag", "errors": "magerr"}
NUMBERS = {"times": 1, "values": 2, "errors": 3}


def exact_power(rows=slice(None)):
    curve = LombScargle(TIMES[rows] - 2459000, VALUES[rows], ERRORS[rows])
    return curve.power(FREQUENCIES, method="cython")


def lines(pattern):
    return "".join(pattern.format(*row) for row in zip(TIMES, VALUES, ERRORS, strict=True))


@pytest.fixture
def table(nufft):
    require_format(nufft, "libcsv")
    return nufft.folder / "star.csv"


@pytest.mark.parametrize("tolerance", [1e-5, 1e-10])
def test_power_peaks_and_false_alarms_are_astropys(nufft, backend, tolerance):
    write_h5(nufft.folder / "in.h5", t=TIMES, mag=[VALUES, -2 * VALUES], magerr=ERRORS)
    power = nufft.result(
        "periodogram",
        input={"file": "in.h5", **NAMES},
        periodogram={**GRID, "peaks": 3},
        transform={"tolerance": tolerance},
        compute={"backend": backend},
        output={"preview": "out.png"},
    )
    expected = exact_power()
    assert power.shape == (2, 1500) and abs(power - expected).max() <= tolerance
    is_peak = (expected > np.r_[0, expected[:-1]]) & (expected >= np.r_[expected[1:], 0])
    highest = np.argsort(-expected * is_peak)[:3]
    alarms = LombScargle(TIMES - 2459000, VALUES, ERRORS).false_alarm_probability(
        expected[highest], minimum_frequency=0.01, maximum_frequency=FREQUENCIES[-1]
    )
    saved = nufft.folder / "out.h5"
    assert read_h5(saved, "frequency") == pytest.approx(FREQUENCIES)
    assert read_h5(saved, "best_frequency") == pytest.approx([FREQUENCIES[highest[0]]] * 2)
    assert read_h5(saved, "peak_frequency")[1] == pytest.approx(FREQUENCIES[highest])
    assert read_h5(saved, "false_alarm")[0] == pytest.approx(alarms, rel=1e-2)
    nufft("check", "config.toml")
    nufft("run", "config.toml", "--set=periodogram.keep=peaks")
    assert abs(read_h5(saved) - expected[highest]).max() <= tolerance


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("\ufeff# A star\r\nt,mag,magerr\r\n" + lines("{},{},{}\r\n") + ",,\r\n\r\n", NAMES),
        ('"", "MagErr", "note", "T", "mag"\n' + lines('7, {2}, "a, b", {0}, +{1}\n'), NAMES),
        ("t;mag;magerr\n" + lines("{};{};{};\n") + "1;NaN;1\n2;;1\n3;null;1", NAMES),
        ("# From a survey\n#  t  mag  magerr\n" + lines("  {}   {}\t{}  # fine\n"), NAMES),
        ("t\tmy band\tmag\tmagerr\n" + lines("{}\t\t{}\t{}\n"), NAMES),
        (
            "\\fixlen = T\n| t | mag | magerr |\n| double | real | real |\n" + lines("{} {} {}\n"),
            NAMES,
        ),
        (lines("{} {} {} g\r") + "2459001 -99.99 0.1 g\r", {**NUMBERS, "missing": -99.99}),
        ("t\tmag\tmagerr\nd\tmag\tmag\n---\t---\t---\n" + lines("{}\t{}\t{}\n"), NAMES),
        ("t|mag|magerr\n" + lines("{}D+00|{}|{}\n") + "2459001|>17.2|1\n", NAMES),
        ('"t" "mag" "magerr"\n' + lines('"7" {} {} {}\n'), NAMES),
        ("sep=;\nA variable star\nValues;;\n\nt;mag;magerr\n" + lines("{};{};{}\n"), NAMES),
    ],
    ids=[
        "excel",
        "quoted",
        "semicolons",
        "blanks",
        "tabs",
        "ipac",
        "bare",
        "units",
        "bars",
        "R",
        "titles",
    ],
)
def test_tables_of_text(nufft, table, text, keys):
    table.write_bytes(text.encode())
    power = nufft.result("periodogram", input={"file": table, **keys}, periodogram=GRID)
    assert abs(power - exact_power()).max() <= 1e-5


def test_rows_left_out_are_counted_and_markers_draw_a_warning(nufft, table):
    table.write_text("t,mag,magerr\n" + lines("{},{},{}\n") + "2459001,,1\n2459002,-99.99,1\n")
    config = nufft.config("periodogram", input={"file": table, **NAMES}, periodogram=GRID)
    done = nufft("run", config)
    assert "1 of 32 rows are left out" in done.stdout
    assert "set input.missing = -99.99" in done.stderr


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Vmag,e_Vmag,HJD", "{1},{2},{0}\n"),
        ("HJD,airmass,Vmag,e_Vmag", "{0},1.3,{1},{2}\n"),
        ("mag,err,BMJD", "{1},{2},{0}\n"),
    ],
)
def test_init_finds_columns_by_name_and_every_marker(nufft, table, header, row):
    marked = "".join(row.format(2459001, mark, 0.1) for mark in (-9999, -99.99, 99.99, 1e30))
    table.write_text(header + "\n" + lines(row) + marked)
    keys = tomllib.loads(nufft("init", table).stdout)["input"]
    assert (
        abs(nufft.result("periodogram", input=keys, periodogram=GRID) - exact_power()).max() <= 1e-5
    )
    config = nufft.config("periodogram", input={**keys, "missing": -9999}, periodogram=GRID)
    assert "input.missing = [-9999, -99.99, 99.99, 1e+30]" in nufft("run", config).stderr


def test_the_summary_gives_each_curves_period(nufft):
    write_h5(nufft.folder / "in.h5", t=TIMES, mag=[VALUES, 0 * VALUES], magerr=ERRORS)
    config = nufft.config("periodogram", input={"file": "in.h5", **NAMES}, periodogram=GRID)
    summary = nufft("run", config).stdout
    power = exact_power()
    assert f"curve 0: period {1 / FREQUENCIES[power.argmax()]:.7g}," in summary
    assert f"power {power.max():.3f}" in summary


@pytest.mark.parametrize("ending", ["csv", "fits"])
def test_curves_by_id_and_by_file(nufft, table, ending):
    require_format(nufft, "cfitsio")
    ids = np.where(np.arange(30) % 3 == 0, 2**62 + 2, 2**62 + 1)
    whole = Table([ids, VALUES, TIMES, ERRORS], names=["source_id", "mag", "t", "magerr"])
    whole.write(nufft.folder / f"all.{ending}")
    expected = [exact_power(ids == number) for number in ids[:2]]
    keys = tomllib.loads(nufft("init", f"all.{ending}").stdout)["input"]
    assert abs(nufft.result("periodogram", input=keys, periodogram=GRID) - expected).max() <= 1e-5
    assert [int(name) for name in read_h5(nufft.folder / "out.h5", "id")] == list(ids[:2])

    for name, number in zip("ab", ids, strict=False):
        whole[ids == number].write(nufft.folder / f"star_{name}.{ending}")
    keys = {"file": f"star_*.{ending}", "join": True, **NAMES}
    assert abs(nufft.result("periodogram", input=keys, periodogram=GRID) - expected).max() <= 1e-5


@pytest.mark.parametrize(
    ("text", "search", "cause"),
    [
        ("t,mag,magerr\n" + lines("{},{},{}\n"), {}, "no Nyquist limit"),
        ("t,mag,magerr\n" + lines("{},{},{}\n"), {"min_period": 1e-12}, "in the unit of the times"),
        ("t,flux,magerr\n" + lines("{},{},{}\n"), GRID, 'no column "mag" for input.values'),
        (lines("{},{},{}\n"), GRID, "has no header"),
        ("t,mag,magerr\n" + lines("{},{},{}\n") + "5,1", GRID, "line 32 has 2 fields"),
        ("t;mag;magerr\n" + lines("{};1,5;{}\n"), GRID, "write decimals with a point"),
        ("t,mag,magerr\n1,2,1\n2,3,1\n3,,1\n", GRID, "2 usable rows of 3"),
    ],
    ids=range(7),
)
def test_refusals(nufft, table, text, search, cause):
    table.write_text(text)
    config = nufft.config("periodogram", input={"file": table, **NAMES}, periodogram=search)
    assert cause in nufft.refusal("run", config)


@pytest.mark.parametrize(
    ("name", "days"), [("LINEAR_11375941.csv", 0.1075058), ("sdss_rrlyrae_1640797.dat", 0.5638386)]
)
def test_published_periods(nufft, table, real_data, name, days):
    (nufft.folder / "star.toml").write_text(nufft("init", real_data / "astro" / name).stdout)
    assert nufft.messages("run", "star.toml") == []
    best = read_h5(next(nufft.folder.glob("*_result.h5")), "best_frequency")
    assert 1 / best == pytest.approx(days, rel=1e-5)
