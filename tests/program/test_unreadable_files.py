"""What cannot be read gets a message that names the cause, and never reads as zeros."""

import h5py
import numpy as np
import pytest
import scipy.io
from harness import write_h5

VALUES = np.arange(40) * (1 + 2j)


def job(nufft, values):
    np.save(nufft.folder / "points.npy", np.linspace(-3, 3, 40))
    keys = {"points": "points.npy", "values": values}
    return nufft.config("type1", input=keys, transform={"modes": [8]})


def refusal(nufft, values):
    message = nufft.refusal("run", job(nufft, values))
    assert not (nufft.folder / "out.h5").exists()
    return message


def in_unknown_filter(file):
    options = {"chunks": (40,), "compression": 32013, "allow_unknown_filter": True}
    dataset = file.create_dataset("v", (40,), complex, **options)
    dataset.id.write_direct_chunk((0,), bytes(64))


def virtual(file, source, dataset="v"):
    layout = h5py.VirtualLayout((40,), complex)
    layout[:] = h5py.VirtualSource(source, dataset, shape=(40,))
    file.create_virtual_dataset("v", layout)


def with_attribute(file, name, value):
    file["v"] = np.ones(40, np.uint16)
    file["v"].attrs[name] = value


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda f: f.create_dataset("v", (40,), complex), "never written"),
        (lambda f: f.create_dataset("v", (40,), complex, chunks=(8,)), "never written"),
        (in_unknown_filter, "(number 32013)"),
        (lambda f: virtual(f, "gone.h5"), "gone.h5"),
        (lambda f: virtual(f, "other.h5", "absent"), "has no dataset absent"),
        (lambda f: virtual(f, "other.h5", "short"), "smaller"),
        (lambda f: virtual(f, "."), "circle"),
        (lambda f: f.update(v=h5py.ExternalLink("gone.h5", "/v")), "link to gone.h5:/v"),
        (lambda f: f.update(v=h5py.SoftLink("/nowhere")), "link to /nowhere"),
        (lambda f: f.update(v=np.ones(40, [("a", "f4"), ("b", "f4")])), "{a, b}; name a column"),
        (lambda f: f.update(v=np.array([b"1.5"] * 40)), "text"),
        (lambda f: f.update({"v/inner": VALUES}), "is a group; name a dataset in it"),
        (lambda f: f.update(w=VALUES), "has no dataset /v; it has /w"),
        (lambda f: with_attribute(f, "MATLAB_class", np.bytes_("char")), "text"),
        (lambda f: with_attribute(f, "MATLAB_empty", 1), "empty array"),
    ],
)
def test_hdf5_datasets_without_usable_numbers(nufft, write, cause):
    write_h5(nufft.folder / "other.h5", short=VALUES[:10])
    with h5py.File(nufft.folder / "in.h5", "w") as file:
        write(file)
    message = refusal(nufft, "in.h5:/v")
    assert cause in message and "in.h5" in message
    assert "  /" in nufft("info", "in.h5").stdout


def test_newer_hdf5_is_read_or_the_remedy_is_named(nufft):
    with h5py.File(nufft.folder / "in.h5", "w", libver="latest") as file:
        file["v"] = VALUES
    done = nufft("run", job(nufft, "in.h5:/v"), status=None)
    if done.returncode == 0:
        with h5py.File(nufft.folder / "out.h5") as file:
            assert file["result"][4] == pytest.approx(VALUES.sum(), rel=1e-5)
    else:
        assert done.returncode == 2 and "default settings" in done.stderr


def test_file_held_by_a_writer(nufft):
    with h5py.File(nufft.folder / "in.h5", "w", locking=True) as file:
        file["v"] = VALUES
        file.flush()
        assert "open for writing" in refusal(nufft, "in.h5:/v")


def test_chunks_that_were_never_written_are_reported(nufft):
    with h5py.File(nufft.folder / "in.h5", "w") as file:
        file.create_dataset("v", (40,), complex, chunks=(8,))[:16] = 1
    done = nufft("run", job(nufft, "in.h5:/v"))
    assert "3 of its 5 chunks were never written" in done.stdout + done.stderr


def test_damaged_chunk(nufft):
    with h5py.File(nufft.folder / "in.h5", "w") as file:
        dataset = file.create_dataset("v", (40,), complex, chunks=(40,), compression="gzip")
        dataset.id.write_direct_chunk((0,), b"not what gzip writes")
    assert "cannot read" in refusal(nufft, "in.h5:/v")


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.95])
@pytest.mark.parametrize("name", ["in.h5:/v", "in.npy", "in.mat:/v", "packed.mat:/v"])
def test_truncated_files(nufft, request, name, kept):
    if ".mat" in name:
        request.getfixturevalue("matlab5")
    values = np.random.default_rng(1).normal(size=(50, 40))
    write_h5(nufft.folder / "in.h5", v=values)
    np.save(nufft.folder / "in.npy", values)
    scipy.io.savemat(nufft.folder / "in.mat", {"v": values.T})
    scipy.io.savemat(nufft.folder / "packed.mat", {"v": values.T}, do_compression=True)
    file = nufft.folder / name.split(":")[0]
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert "truncated" in refusal(nufft, name)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"time,flux\n1,2\n", "is not an HDF5"),
        (b"CDF\x01\0\0\0\0", "netCDF-3"),
        (b"PK\x03\x04", ".npz"),
        (b"# Created by Octave 7.3.0", "save -hdf5"),
    ],
)
def test_other_formats(nufft, content, cause):
    (nufft.folder / "in.dat").write_bytes(content)
    assert cause in refusal(nufft, "in.dat:/v")
    assert cause in nufft.refusal("info", "in.dat")


def test_damaged_npy_header(nufft):
    (nufft.folder / "in.npy").write_bytes(b"\x93NUMPY\x01\x00\x10\x00{'descr': '<f8'}")
    assert "damaged" in refusal(nufft, "in.npy")


def test_npy_of_objects_is_never_unpickled(nufft):
    np.save(nufft.folder / "in.npy", np.array([{}] * 40))
    assert "the type |O" in refusal(nufft, "in.npy")


def test_matlab5_variables_that_are_not_numbers(nufft, matlab5):
    cells = np.array([np.ones(2), np.ones(3)], dtype=object)
    scipy.io.savemat(nufft.folder / "in.mat", {"s": {"name": "text", "cells": cells}})
    assert "text" in refusal(nufft, "in.mat:/s/name")
    assert "cell array" in refusal(nufft, "in.mat:/s/cells")
    assert "it has /s/name, /s/cells" in refusal(nufft, "in.mat:/s/v")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:100].ljust(len(data), b"\0"),
        lambda data: data.replace(b"False", b"Fa\0se"),
        lambda data: data.replace(b"False", b"Falsy"),
        lambda data: data.replace(b"}", b" ", 1),
        lambda data: data[:6] + b"\0" + data[7:],
    ],
)
def test_npy_headers_that_numpy_refuses(nufft, damage):
    file = nufft.folder / "in.npy"
    np.save(file, VALUES)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(Exception):  # noqa: B017 - its kind varies with the damage.
        np.load(file)
    assert "damaged" in refusal(nufft, "in.npy")


def test_compressed_matlab5_variables_are_held_to_their_checksums(nufft, matlab5):
    values = np.random.default_rng(0).normal(size=(40, 300)).astype("f4")
    file = nufft.folder / "in.mat"
    scipy.io.savemat(file, {"first": VALUES, "v": values}, do_compression=True)
    whole = file.read_bytes()
    for place in [-1, *range(2000, len(whole), 4001)]:
        data = bytearray(whole)
        data[place] ^= 16
        file.write_bytes(data)
        assert "variable v does not unpack" in refusal(nufft, "in.mat:/v")
    nufft("run", job(nufft, "in.mat:/first"))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("is_filled", [False, True])
def test_numbers_that_netcdf_marks_as_missing(nufft, dtype, is_filled):
    fill = 9.969209968386869e36
    with h5py.File(nufft.folder / "in.h5", "w") as file:
        if not is_filled:
            file.attrs["_NCProperties"] = np.bytes_("version=2")
        for name in ("v", "whole"):
            file.create_dataset(name, data=np.ones((3, 40), dtype), fillvalue=fill * is_filled)
        file["v"][2, 7] = fill
        file.create_dataset("counts", data=np.ones(40, "i2"), fillvalue=-32767)
    assert "fill value, 9.97e+36, at [2, 7]" in refusal(nufft, "in.h5:/v")
    assert "fill" not in nufft("run", job(nufft, "in.h5:/whole")).stdout
    assert "default fill value, -32767" in nufft("run", job(nufft, "in.h5:/counts")).stdout
