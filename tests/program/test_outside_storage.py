"""Numbers that an HDF5 file keeps in other files: all are there, and each file is an input."""

import os

import h5py
import numpy as np
import pytest
from harness import exact_type1, read_h5, relative_error, write_h5

POINTS = np.linspace(-3, 3, 40)[:, None]
VALUES = np.arange(40.0) + 1
UNLIMITED = h5py.h5s.UNLIMITED


def job(nufft):
    np.save(nufft.folder / "points.npy", POINTS)
    keys = {"points": "points.npy", "values": "in.h5:/v"}
    return nufft.config("type1", input=keys, transform={"modes": [8], "tolerance": 1e-10})


def raw_files(folder):
    VALUES[:25].tofile(folder / "first.raw")
    np.r_[0, VALUES[25:]].tofile(folder / "last")
    with h5py.File(folder / "in.h5", "w") as file:
        parts = [("first.raw", 0, 200), ("last", 8, h5py.h5f.UNLIMITED)]
        file.create_dataset("v", (40,), float, external=parts)


def chain_of_links(folder):
    write_h5(folder / "end.h5", v=VALUES)
    write_h5(folder / "last", v=h5py.ExternalLink("end.h5", "/v"))
    write_h5(folder / "in.h5", v=h5py.ExternalLink("last", "/v"))


def part_of_a_source(folder, length=100):
    write_h5(folder / "last", v=np.r_[np.zeros(60), VALUES][:length])
    layout = h5py.VirtualLayout((40,), float)
    layout[:] = h5py.VirtualSource("last", "v", (100,))[60:]
    with h5py.File(folder / "in.h5", "w") as file:
        file.create_virtual_dataset("v", layout)


def endless(start, stride, block):
    space = h5py.h5s.create_simple((0,), (UNLIMITED,))
    space.select_hyperslab((start,), (UNLIMITED,), (stride,), (block,))
    return space


def write_mappings(folder, *mappings):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    for filled, name, taken in mappings:
        creation.set_virtual(filled, name, b"v", taken)
    with h5py.File(folder / "in.h5", "w") as file:
        h5py.h5d.create(file.id, b"v", h5py.h5t.IEEE_F64LE, endless(0, 1, 1), dcpl=creation)


def numbered_sources(folder):
    write_h5(folder / "part0", v=VALUES[:20])
    write_h5(folder / "part1", v=VALUES[20:])
    write_mappings(folder, (endless(0, 20, 20), b"part%b", h5py.h5s.create_simple((20,))))


def interleaved_sources(folder, even=20):
    write_h5(folder / "even", v=VALUES[::2][:even])
    write_h5(folder / "last", v=VALUES[1::2])
    names = [b"even", b"last"]
    write_mappings(folder, *((endless(n, 2, 1), names[n], endless(0, 1, 1)) for n in range(2)))


@pytest.mark.parametrize(
    ("write", "source"),
    [
        (raw_files, "last"),
        (chain_of_links, "last"),
        (part_of_a_source, "last"),
        (numbered_sources, "part1"),
        (interleaved_sources, "last"),
    ],
)
def test_each_file_is_read_and_counts_as_an_input(nufft, write, source):
    write(nufft.folder)
    done = nufft("run", job(nufft))
    assert "fill value" not in done.stdout + done.stderr
    output = nufft.folder / "out.h5"
    assert relative_error(read_h5(output), exact_type1(POINTS, VALUES, [8])) < 1e-10
    os.utime(output, ns=(0, 0))
    nufft("run", "config.toml", "--resume")
    assert output.stat().st_mtime_ns == 0
    os.utime(nufft.folder / source, ns=(0, 0))
    nufft("run", "config.toml", "--resume")
    assert output.stat().st_mtime_ns > 0


def test_raw_file_that_is_short_or_missing(nufft):
    raw_files(nufft.folder)
    os.truncate(nufft.folder / "last", 120)
    assert "last, which is truncated: it has 120 of 128" in nufft.refusal("run", job(nufft))
    os.remove(nufft.folder / "first.raw")
    assert "first.raw, which cannot be opened" in nufft.refusal("run", job(nufft))


def test_source_that_ends_within_its_mapping(nufft):
    part_of_a_source(nufft.folder, length=99)
    assert "last:v is smaller than the part" in nufft.refusal("run", job(nufft))


def test_endless_source_that_lags_behind_another(nufft):
    interleaved_sources(nufft.folder, even=17)
    done = nufft("run", job(nufft))
    assert "3 elements have no source" in done.stdout + done.stderr
