"""Numbers as other programs store them give the result of a clean file."""

import json

import h5py
import numpy as np
import pytest
import scipy.io
from harness import exact_type1, random_complex, read_h5, relative_error, write_h5

EXACT = {"tolerance": 1e-12, "precision": "double"}
RNG = np.random.default_rng(4)
POINTS = RNG.uniform(-3, 3, (40, 2))
WHOLE = np.round(30 * random_complex(RNG, (3, 40)))  # Exact in int8 and in float16.
MODES = [5, 6]


def transform(nufft, **keys):
    return nufft.result(
        "type1", "--backend", "direct", input=keys, transform={"modes": MODES, **EXACT}
    )


def assert_reads(nufft, expected, **keys):
    np.save(nufft.folder / "points.npy", POINTS)
    result = transform(nufft, **{"points": "points.npy", **keys})
    assert relative_error(result, exact_type1(POINTS, expected, MODES)) < 1e-13


def compound(values, real, imaginary, dtype):
    pairs = np.zeros(values.shape, dtype)
    pairs[real], pairs[imaginary] = values.real, values.imag
    return pairs


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize(
    ("real", "imaginary", "dtype"),
    [
        ("r", "i", [("r", "<f4"), ("i", "<f4")]),
        ("r", "i", [("r", ">f8"), ("i", ">f8")]),
        ("r", "i", [("r", "<f2"), ("i", "<f2")]),
        ("r", "i", [("i", "<f4"), ("r", "<f4")]),
        ("r", "i", [("r", "<i2"), ("i", ">f8")]),
        ("r", "i", [("r", np.longdouble), ("i", np.longdouble)]),
        ("real", "imag", [("real", ">i2"), ("imag", ">i2")]),
        ("Real", "Imaginary", [("Real", "<i4"), ("Imaginary", "<i4")]),
        ("I", "Q", [("I", "i1"), ("Q", "i1")]),
        ("re", "im", {"names": ["re", "im"], "formats": ["<f4"] * 2, "offsets": [0, 8]}),
    ],
)
def test_complex_compounds(nufft, real, imaginary, dtype, compression):
    with h5py.File(nufft.folder / "in.h5", "w", userblock_size=512) as file:
        pairs = compound(WHOLE, real, imaginary, dtype)
        file.create_dataset("v", data=pairs, compression=compression)
    assert_reads(nufft, WHOLE, file="in.h5", values="/v")


@pytest.mark.parametrize("dtype", ["?", "u1", ">u2", "<u4", ">u8", "<i8", ">f2", ">f4", "<f8"])
def test_real_numbers_of_any_type(nufft, dtype):
    values = np.abs(WHOLE.real).astype(dtype)
    write_h5(nufft.folder / "in.h5", v=values)
    np.save(nufft.folder / "in.npy", values)
    assert_reads(nufft, values.astype(float), values="in.h5:/v")
    assert_reads(nufft, values.astype(float), values="in.npy")


def test_every_finite_half_precision_number(nufft):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    write_h5(nufft.folder / "in.h5", x=[0.0], v=halves[:, None])
    keys = {"file": "in.h5", "points": "/x", "values": "/v"}
    result = nufft.result("type1", "--backend", "direct", input=keys, transform={"modes": [1]})
    assert np.array_equal(result[:, 0], halves)


@pytest.mark.parametrize("dtype", ["<c8", ">c16"])
@pytest.mark.parametrize(("order", "version"), [("C", (1, 0)), ("F", (2, 0)), ("F", (3, 0))])
def test_npy_files(nufft, dtype, order, version):
    with (nufft.folder / "mesure d'été.npy").open("wb") as file:
        np.lib.format.write_array(file, WHOLE.astype(dtype, order=order), version)
    assert_reads(nufft, WHOLE, values="mesure d'été.npy")


@pytest.mark.parametrize("options", [{}, {"do_compression": True}])
def test_matlab5_structs_show_their_axes_reversed(nufft, matlab5, options):
    scan = {"raw": {"samples": WHOLE.T.astype(np.complex64)}, "k": POINTS, "note": "text"}
    variables = {"scan": scan, "counts": WHOLE.real.T.astype(np.int16)}
    scipy.io.savemat(nufft.folder / "in.mat", variables, **options)
    assert_reads(nufft, WHOLE, file="in.mat", points="/scan/k", values="/scan/raw/samples")
    assert_reads(nufft, WHOLE.real, values="in.mat:counts")


def test_links_and_virtual_datasets_from_another_folder(nufft):
    folder = nufft.folder / "données brutes"
    folder.mkdir()
    layout = h5py.VirtualLayout(WHOLE.shape, WHOLE.dtype)
    for row, values in enumerate(WHOLE):
        write_h5(folder / f"row{row}.h5", v=values)
        layout[row] = h5py.VirtualSource(f"row{row}.h5", "v", shape=values.shape)
    with h5py.File(folder / "in.h5", "w") as file:
        file.create_virtual_dataset("all", layout)
        file["linked"] = h5py.ExternalLink("row1.h5", "/v")
        file["alias"] = h5py.SoftLink("/all")
    assert_reads(nufft, WHOLE, file=folder / "in.h5", values="/alias")
    assert_reads(nufft, WHOLE[1], file=folder / "in.h5", values="/linked")


def test_config_saved_on_windows(nufft):
    write_h5(nufft.folder / "mesure d'été.h5", k=POINTS, v=WHOLE)
    text = """task = "type1"
        [input]
        file = "mesure d'été.h5"
        points = "k"
        values = "v"
        [transform]
        modes = [5, 6]
        tolerance = 0.000001
        [output]
        file = "résultat final.h5"
    """
    (nufft.folder / "job.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    nufft("run", "job.toml")
    result = read_h5(nufft.folder / "résultat final.h5")
    assert relative_error(result, exact_type1(POINTS, WHOLE, MODES)) < 1e-6


def numbers_read(nufft, name, shape):
    """The numbers of a dataset, flat, from their transform over a regular grid of points."""
    size = int(np.prod(shape))
    np.save(nufft.folder / "grid.npy", np.arange(size).reshape(*shape, 1))
    spectrum = nufft.result(
        "type1",
        input={"points": "grid.npy", "values": name, "coordinate_axis": -1},
        transform={"modes": [size], "units": "cycles-per-fov", "mode_order": "fft", **EXACT},
    )
    return np.fft.fft(spectrum.ravel()) / size


def test_files_of_other_programs_hold_the_expected_numbers(nufft, real_data):
    files = json.loads((real_data / "formats/expected.json").read_text())
    checked = 0
    for file, datasets in files.items():
        for dataset, expected in datasets.items():
            if "shape" not in expected or expected["filter"] == "lzf":
                continue
            name = f"{real_data}/formats/{file}:/{dataset}"
            numbers = numbers_read(nufft, name, expected["shape"])
            ramp = np.arange(1, numbers.size + 1)
            bound = 2e-12 * expected["l2"]
            assert np.allclose(numbers[:2], np.dot(expected["first"], [1, 1j]), 0, bound), name
            assert abs(np.linalg.norm(numbers) - expected["l2"]) < bound, name
            ramp_error = abs(ramp @ numbers - complex(*expected["ramp_sum"]))
            assert ramp_error < bound * np.linalg.norm(ramp), name
            checked += 1
    assert checked == 27


def test_three_writers_agree_on_the_same_pulses(nufft, real_data):
    def read(name):
        return numbers_read(nufft, f"{real_data}/{name}", (8, 424))

    expected = read_h5(real_data / "sar/gotcha_pass1_HH_az001-002.h5", "fp")[:8].ravel()
    for name in ["octave_gotcha.h5:/fp", "netcdf4_gotcha.nc:/fp"]:
        assert relative_error(read(f"formats/{name}"), expected) < 1e-12


def test_spiral_scan_from_its_three_original_files(nufft, real_data, matlab5):
    folder = real_data / "mri"
    points, weights = folder / "ktraj_noncart.npy", folder / "ktraj_noncart_dcf.npy"
    tables = {
        "input": {"file": folder / "acrph_noncart_ksp.mat", "values": "/dat", "points": points},
        "transform": {"modes": [192, 192], "spacing": 0.002},
    }
    assert "input.transpose" in nufft.refusal("run", nufft.config("type1", **tables))
    tables["input"] |= {"weights": weights, "transpose": [points, weights]}
    image = nufft.result("type1", **tables)
    rows, columns = read_h5(folder / "spiral_phantom_reference.h5", "index").T
    expected = read_h5(folder / "spiral_phantom_reference.h5", "adjoint_dcf")
    assert relative_error(image[:, rows, columns], expected) < 1e-5


@pytest.mark.parametrize("storage", [{}, {"chunks": (2, 7), "compression": "gzip"}])
@pytest.mark.parametrize("part", ["<f8", ">i2", np.longdouble])
def test_elements_that_are_arrays(nufft, part, storage):
    table = np.zeros(40, [("k", "f8", (2,)), ("v", "c16", (3,))])
    table["k"], table["v"] = POINTS, WHOLE.T
    with h5py.File(nufft.folder / "in.h5", "w") as file:
        pairs = file.create_dataset("pairs", (3, 40), np.dtype((part, (2,))), **storage)
        pairs[...] = np.stack([WHOLE.real, WHOLE.imag], -1).astype(part)
        file["table"] = table
    assert_reads(nufft, WHOLE, file="in.h5", values="/pairs", complex_axis=-1)
    assert_reads(nufft, WHOLE, file="in.h5", points="/table/k", values="/table/v")
    listing = nufft("info", "in.h5").stdout
    assert "[3, 40, 2]" in listing and "[40, 3]" in listing


def test_a_read_across_many_chunks(nufft):
    values = np.tile(WHOLE, (9, 1))
    with h5py.File(nufft.folder / "in.h5", "w") as file:
        file.create_dataset("v", data=values, chunks=(2, 1))
    assert_reads(nufft, values, file="in.h5", values="/v")


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("size", [1, 2, 4])
def test_integers_that_netcdf_marks_as_unsigned(nufft, size, compression):
    values = (256**size - 1 - np.arange(40)).astype(f"u{size}")
    with h5py.File(nufft.folder / "in.nc", "w") as file:
        stored = file.create_dataset("v", data=values.view(f"i{size}"), compression=compression)
        stored.attrs["_Unsigned"] = np.bytes_("true")
    assert_reads(nufft, values.astype(float), file="in.nc", values="/v")


def test_matlab5_header_with_text_of_its_own(nufft, matlab5):
    file = nufft.folder / "in.mat"
    scipy.io.savemat(file, {"v": WHOLE.T})
    file.write_bytes(b"CDF, as the scanner calls it".ljust(116) + file.read_bytes()[116:])
    assert_reads(nufft, WHOLE, file="in.mat", values="/v")
