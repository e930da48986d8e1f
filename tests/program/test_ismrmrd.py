"""ISMRMRD raw data: records in, one image for each slice, contrast and channel out."""

import h5py
import numpy as np
import pytest
from harness import exact_type1, random_complex, read_h5, relative_error

COUNTERS = ["average", "slice", "contrast", "phase", "repetition", "set", "kspace_encode_step_2"]
COUNTS = ["number_of_samples", "active_channels", "discard_pre", "discard_post"]
COUNTS += ["encoding_space_ref", "trajectory_dimensions"]
HEAD = [("flags", "u8"), *((n, "u2") for n in COUNTS), ("idx", [(n, "u2") for n in COUNTERS])]
FLOATS = h5py.vlen_dtype(np.float32)
RECORD = np.dtype([("head", HEAD), ("traj", FLOATS), ("data", FLOATS)])
NOISE, CALIBRATION, ALSO_IMAGING, PHASE_CORRECTION = 1 << 18, 1 << 19, 1 << 20, 1 << 23
REVERSE = 1 << 21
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


def xml_header(*matrices, centre=None):
    limits = f"<kspace_encoding_step_2><center>{centre}</center></kspace_encoding_step_2>"
    spaces = [
        f"<encoding><reconSpace><matrixSize><x>9</x><y>9</y><z>9</z></matrixSize></reconSpace>"
        f"<encodedSpace><matrixSize><x>{x}</x><y>{y}</y><z>{z}</z></matrixSize></encodedSpace>"
        f"<encodingLimits>{limits * (centre is not None)}</encodingLimits></encoding>"
        for x, y, z in matrices
    ]
    return f'<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD">{"".join(spaces)}</ismrmrdHeader>'


def write(nufft, records, xml=None, name="in.h5"):
    with h5py.File(nufft.folder / name, "w") as file:
        file["dataset/data"] = np.array(records, RECORD)
        if xml:
            file.create_dataset("dataset/xml", data=[xml], dtype=h5py.string_dtype("ascii"))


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
        (lambda k, v: record(k, v, slice=1, contrast=1), "only 2 of their combinations"),
        (lambda k, v: record(k, v, number_of_samples=12), "its head promises"),
        (lambda k, v: record(k, v, flags=1 << 52), "flagged as compressed"),
    ],
)
def test_records_that_do_not_go_together(nufft, second, cause):
    points, values = scan((9,))
    write(nufft, [record(points, values.T), second(points, values.T)])
    assert cause in nufft.refusal("run", nufft.config("type1", **TABLES))


@pytest.mark.parametrize("lengths", [(9, 9, 9), (9, 5), (4,)])
def test_a_slice_that_lacks_samples_is_the_sum_of_its_own(nufft, lengths):
    points, values = scan((4, 9))
    records = [record(k, v.T) for k, v in zip(points, values, strict=True)]
    kept = [(points[shot, :n], values[shot, :n]) for shot, n in enumerate(lengths)]
    write(nufft, records + [record(k, v.T, slice=1) for k, v in kept])
    k, v = (np.concatenate(parts) for parts in zip(*kept, strict=True))
    assert (
        relative_error(nufft.result("type1", **TABLES)[1], exact_type1(k[:, :2], v.T, MODES))
        < 1e-10
    )


def test_simulated_spiral_matches_its_exact_sum(nufft, real_data):
    keys = TABLES["input"] | {"file": real_data / "formats/ismrmrd_spiral_jemris.h5"}
    transform = {"modes": [220, 220], "units": "cycles-per-fov"}
    done = nufft("run", nufft.config("type1", input=keys, transform=transform))
    assert "left out 1 of 16 records" in done.stdout + done.stderr
    image = read_h5(nufft.folder / "out.h5")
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


def write_stack(nufft, xml, columns=2, kz=0):
    """Partitions 1 to 4, of 3 records each."""
    points, values = scan((4, 3, 9))
    points[..., 2] = kz
    records = [
        record(points[p, s, :, :columns], values[p, s].T, kspace_encode_step_2=p + 1)
        for s, p in np.ndindex(3, 4)
    ]
    write(nufft, records, xml)
    return points.astype(float), values


@pytest.mark.parametrize(
    ("columns", "centre", "units", "period"),
    [(2, None, "radians", 2 * np.pi), (3, 2, "cycles", 1), (2, 1, "cycles-per-fov", [5, 6, 8])],
)
def test_partitions_of_a_stack_give_kz(nufft, columns, centre, units, period):
    points, values = write_stack(nufft, xml_header((5, 6, 8), centre=centre), columns)
    assert "modes = [5, 6, 8]" in nufft("init", "in.h5").stdout
    transform = {"modes": [5, 6, 8], "units": units, "tolerance": 1e-10}
    done = nufft("run", nufft.config("type1", input=TABLES["input"], transform=transform))
    assert "kspace_encode_step_2" in done.stdout + done.stderr
    points *= 2 * np.pi / np.array(period)
    points[..., 2] = 2 * np.pi / 8 * (np.arange(1, 5)[:, None, None] - (centre or 4))
    expected = exact_type1(points.reshape(-1, 3), values.reshape(-1, 4).T, [5, 6, 8])
    assert relative_error(read_h5(nufft.folder / "out.h5"), expected) < 1e-10


@pytest.mark.parametrize("xml", [None, xml_header((5, 6, 8))], ids=["no header", "header"])
def test_partitions_are_kept_apart_in_two_dimensions(nufft, xml):
    points, values = write_stack(nufft, xml)
    for image, k, v in zip(nufft.result("type1", **TABLES), points, values, strict=True):
        expected = exact_type1(k.reshape(-1, 3)[:, :2], v.reshape(-1, 4).T, MODES)
        assert relative_error(image, expected) < 1e-10


def test_a_stored_kz_comes_before_the_partitions(nufft):
    points, values = write_stack(nufft, xml_header((5, 6, 8)), columns=3, kz=0.25)
    result = nufft.result("type1", "--set", "transform.modes=[5, 6, 3]", **TABLES)
    expected = exact_type1(points.reshape(-1, 3), values.reshape(-1, 4).T, [5, 6, 3])
    assert relative_error(result, expected) < 1e-10


@pytest.mark.parametrize("matrix", [(5, 6, 1), (5, 6, 4)])
def test_a_column_after_the_coordinates_holds_weights(nufft, matrix):
    rng = np.random.default_rng(0)
    modes = [size for size in matrix if size > 1]
    columns = rng.uniform(0, 3, (2, 5, 9, len(modes) + 1)).astype(np.float32)
    columns[1, ..., :-1] = columns[0, ..., :-1]  # The slices differ in their weights alone.
    values = random_complex(rng, (2, 5, 9, 1), np.complex64)
    records = [record(columns[at], values[at].T, slice=at[0]) for at in np.ndindex(2, 5)]
    write(nufft, records, xml_header(matrix))
    starter = nufft("init", "in.h5").stdout
    assert f"modes = {modes}" in starter and "gives the weights" in starter
    result = nufft.result("type1", "--set", f"transform.modes={modes}", **TABLES)
    for image, k, v in zip(result, columns.reshape(2, 45, -1), values.reshape(2, 45), strict=True):
        expected = exact_type1(k[:, :-1], v.astype(complex) * k[:, -1], modes)
        assert relative_error(image[0], expected) < 1e-10


def test_reversed_records_are_mentioned_where_the_points_come_from_elsewhere(nufft):
    points, values = scan((4, 9))
    write(nufft, [record(points[n], values[n].T, flags=REVERSE * (n % 2)) for n in range(4)])
    np.save(nufft.folder / "k.npy", points[..., :2])
    config = nufft.config("type1", **TABLES)
    assert "revers" not in nufft("run", config).stdout.replace(str(nufft.folder), "")
    done = nufft("run", config, "--set", "input.points=k.npy")
    assert "2 of 4 records are flagged as reversed" in done.stdout + done.stderr


def test_starter_takes_the_encoding_space_of_the_imaging_records(nufft):
    points, values = scan((9,))
    records = [record(points, values.T, flags=CALIBRATION)]
    records.append(record(points, values.T, encoding_space_ref=1))
    write(nufft, records, xml_header((24, 24, 1), (192, 160, 1)))
    assert "modes = [192, 160]" in nufft("init", "in.h5").stdout


@pytest.mark.parametrize("damage", [b"\xff\xff\xff\x7f", b"\0\0\0\x7f"])
def test_a_file_that_crashes_hdf5_is_named_and_the_batch_goes_on(nufft, damage):
    points, values = scan((3, 9))
    for name in "abc":
        write(
            nufft, [record(k, v.T) for k, v in zip(points, values, strict=True)], name=f"{name}.h5"
        )
    data = bytearray((nufft.folder / "b.h5").read_bytes())
    length = data.index(b"GCOL") + 24  # That of the heap's first object.
    data[length : length + 4] = damage
    (nufft.folder / "b.h5").write_bytes(data)
    tables = TABLES | {"input": TABLES["input"] | {"file": "?.h5"}}
    done = nufft("run", nufft.config("type1", **tables, output={"file": "out/{stem}.h5"}), status=1)
    assert "b.h5" in done.stderr
    assert sorted(path.name for path in (nufft.folder / "out").iterdir()) == ["a.h5", "c.h5"]
