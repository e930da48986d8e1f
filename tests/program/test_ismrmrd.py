"""ISMRMRD raw data: records in, one image for each slice, contrast and channel out."""

import h5py
import numpy as np
import pytest
from harness import exact_type1, random_complex, read_h5, relative_error

COUNTERS = ["average", "slice", "contrast", "phase", "repetition", "set"]
COUNTS = ["number_of_samples", "active_channels", "discard_pre", "discard_post"]
COUNTS += ["encoding_space_ref", "trajectory_dimensions"]
HEAD = [("flags", "u8"), *((n, "u2") for n in COUNTS), ("idx", [(n, "u2") for n in COUNTERS])]
FLOATS = h5py.vlen_dtype(np.float32)
RECORD = np.dtype([("head", HEAD), ("traj", FLOATS), ("data", FLOATS)])
NOISE, CALIBRATION, ALSO_IMAGING, PHASE_CORRECTION = 1 << 18, 1 << 19, 1 << 20, 1 << 23
MODES = [5, 6]
TABLES = {
    "input": {"file": "in.h5", "values": "/dataset/data"},
    "transform": {"modes": MODES, "tolerance": 1e-10},
}


def record(points, values, **fields):
    entry = np.zeros((), RECORD)
    head = entry["head"]
    head["active_channels"], head["number_of_samples"] = values.shape
    head["trajectory_dimensions"] = points.shape[1]
    for name, value in fields.items():
        (head["idx"] if name in COUNTERS else head)[name] = value
    return head[()], points.ravel(), np.ascontiguousarray(values).view(np.float32).ravel()


def write(nufft, records):
    with h5py.File(nufft.folder / "in.h5", "w") as file:
        file["dataset/data"] = np.array(records, RECORD)


def scan(shape, seed=0):
    """Points [shape..., 3] whose last column is zero, and values [shape..., channels]."""
    rng = np.random.default_rng(seed)
    points = (rng.uniform(-3, 3, (*shape, 3)) * [1, 1, 0]).astype(np.float32)
    return points, random_complex(rng, (*shape, 4), np.complex64)


@pytest.mark.parametrize("same_points", [True, False])
def test_slices_contrasts_and_channels_become_batch_axes(nufft, same_points):
    points, values = scan((2, 3, 5, 9))
    if same_points:
        points[:] = points[0, 0]
    write(
        nufft,
        [
            record(points[s, c, shot], values[s, c, shot].T, slice=s, contrast=2 * c)
            for shot, c, s in np.ndindex(5, 3, 2)
        ],
    )
    result = nufft.result("type1", **TABLES)
    assert result.shape == (2, 3, 4, *MODES)
    for at in np.ndindex(2, 3):
        expected = exact_type1(points[at].reshape(-1, 3)[:, :2], values[at].reshape(-1, 4).T, MODES)
        assert relative_error(result[at], expected) < 1e-10


def test_records_and_samples_that_are_not_imaging_data_are_left_out(nufft):
    points, values = scan((6, 9))
    records = [record(points[0, :, :0], values[0, :, :1].T, flags=NOISE)]
    for shot, flags in enumerate([CALIBRATION, PHASE_CORRECTION, CALIBRATION | ALSO_IMAGING, 0], 1):
        records.append(record(points[shot], values[shot].T, flags=flags))
    records.append(record(points[5], values[5].T, discard_pre=2, discard_post=1))
    write(nufft, records)
    done = nufft("run", nufft.config("type1", **TABLES))
    assert "left out 3 of 6 records" in done.stdout + done.stderr
    assert "left out 1 of 3 trajectory columns" in done.stdout + done.stderr
    kept = np.r_[27:45, 47:53]
    expected = exact_type1(points.reshape(-1, 3)[kept, :2], values.reshape(-1, 4)[kept].T, MODES)
    assert relative_error(read_h5(nufft.folder / "out.h5"), expected) < 1e-10


def test_trajectory_and_weights_from_other_files(nufft):
    points, values = scan((5, 9))
    write(nufft, [record(points[shot, :, :0], values[shot].T) for shot in range(5)])
    assert "input.points" in nufft.refusal("run", nufft.config("type1", **TABLES))
    weights = np.linspace(1, 2, 45)
    np.save(nufft.folder / "k.npy", points[..., :2])
    np.save(nufft.folder / "w.npy", weights.reshape(5, 9))
    keys = {**TABLES["input"], "points": "k.npy", "weights": "w.npy"}
    expected = exact_type1(points.reshape(-1, 3)[:, :2], values.reshape(-1, 4).T * weights, MODES)
    assert relative_error(nufft.result("type1", **{**TABLES, "input": keys}), expected) < 1e-10


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (lambda k, v: record(k + 1, v), "not all zero is number 3"),
        (lambda k, v: record(k, v[:2]), "has 2 channels"),
        (lambda k, v: record(k[:5], v[:, :5], slice=1), "equally many samples"),
        (lambda k, v: record(k, v, slice=1, contrast=1), "only 2 of their combinations"),
        (lambda k, v: record(k, v, number_of_samples=12), "its head promises"),
    ],
)
def test_records_that_do_not_go_together(nufft, second, cause):
    points, values = scan((9,))
    write(nufft, [record(points, values.T), second(points, values.T)])
    assert cause in nufft.refusal("run", nufft.config("type1", **TABLES))


def test_simulated_spiral_from_its_starter_config(nufft, real_data):
    starter = nufft("init", real_data / "formats/ismrmrd_spiral_jemris.h5").stdout
    (nufft.folder / "job.toml").write_text(starter)
    done = nufft("run", "job.toml", "--set", "transform.units=cycles-per-fov")
    assert "left out 1 of 16 records" in done.stdout + done.stderr
    image = read_h5(nufft.folder / "ismrmrd_spiral_jemris_result.h5")
    reference = real_data / "formats/ismrmrd_spiral_jemris_reference.h5"
    rows, columns = read_h5(reference, "index").T
    assert relative_error(image[0, rows, columns], read_h5(reference, "adjoint_plain")) < 1e-5


def test_weights_estimated_for_each_slice_can_be_used_again(nufft):
    points, values = scan((2, 5, 9))
    write(nufft, [record(points[at], values[at].T, slice=at[0]) for at in np.ndindex(2, 5)])
    first = nufft.result("type1", "--set", "transform.density=pipe-menon", **TABLES)
    (nufft.folder / "out.h5").rename(nufft.folder / "first.h5")
    again = nufft.result("type1", "--set", "input.weights=first.h5:/weights", **TABLES)
    assert relative_error(again, first) < 1e-10
