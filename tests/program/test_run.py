"""The keys and flags of `nufft run`, and the file that it writes."""

import os
import pty
import subprocess
import tomllib

import h5py
import numpy as np
import pytest
from harness import (
    exact_type1,
    exact_type2,
    random_complex,
    read_attributes,
    read_h5,
    relative_error,
    write_h5,
)
from scans import make_scan


@pytest.fixture
def scan(tmp_path):
    return make_scan(tmp_path / "scan.h5", batch=(2, 3))


def test_result_file_describes_itself(nufft, scan, backend):
    tables = scan.tables(transform={"oversampling": 2}, compute={"backend": backend})
    summary = nufft("run", nufft.config("type1", **tables)).stdout
    for word in (backend, "width", "[24, ", "time", "out.h5"):
        assert word in summary
    with h5py.File(nufft.folder / "out.h5") as file:
        result = file["result"]
        assert relative_error(result[()], scan.exact()) <= 1e-5
        assert result.dtype == np.complex64
        assert file.attrs["nufft_format"] == 1
        assert file.attrs["nufft_version"] in nufft("--version").stdout
        assert (
            result.attrs["backend"],
            result.attrs["tolerance"],
            result.attrs["ranks"],
        ) == (backend, 1e-5, 1)
        assert f"width {result.attrs['width']}," in summary
        assert result.attrs["beta"].shape == (2,)
        assert (result.attrs["oversampling"] >= 2).all()
    assert sorted(os.listdir(nufft.folder)) == ["config.toml", "out.h5", "scan.h5"]


def test_stored_config_runs_again_from_anywhere(nufft, tmp_path):
    folder = tmp_path / 'données [1] "*"'
    folder.mkdir()
    scan = make_scan(folder / "é scan.h5")
    write_h5(folder / "w.h5", w=np.linspace(1, 2, 500))
    tables = scan.tables(
        input={"weights": "w.h5:/w"},
        transform={"spacing": [0.1, -0.2]},
        output={"file": "{stem}-out.h5"},
    )
    nufft(
        "run",
        nufft.config("type1", name=folder / "job.toml", **tables),
        "--set",
        "transform.sign=-1",
        "--backend",
        "cpu",
    )
    output = folder / "é scan-out.h5"
    first, text = read_h5(output), read_attributes(output, "/")["config"]
    assert tomllib.loads(text)["input"]["weights"] == f"{folder}/w.h5:/w"
    output.unlink()
    (tmp_path / "again.toml").write_text(text, encoding="utf-8")
    nufft("run", "again.toml")
    assert np.array_equal(read_h5(output), first)


@pytest.mark.parametrize(
    ("keys", "radians", "finish"),
    [
        ({"units": "cycles"}, lambda x: 2 * np.pi * x, None),
        ({"units": "cycles-per-fov"}, lambda x: 2 * np.pi * x / [12, 9], None),
        (
            {"spacing": [0.1, -0.3], "origin": 2},
            lambda x: 2 * np.pi * (x - 2) * [0.1, -0.3],
            None,
        ),
        ({"sign": -1, "strict": True}, lambda x: -x, None),
        ({"scale": "unitary"}, None, lambda f: f / np.sqrt(108)),
        ({"scale": -2.5, "width": 14}, None, lambda f: -2.5 * f),
        ({"mode_order": "fft"}, None, lambda f: np.fft.ifftshift(f, (-2, -1))),
    ],
)
def test_transform_keys(nufft, scan, keys, radians, finish):
    result = nufft.result("type1", **scan.tables(transform={"tolerance": 1e-9, **keys}))
    exact = exact_type1(radians(scan.points) if radians else scan.points, scan.values, scan.modes)
    assert relative_error(result, finish(exact) if finish else exact) <= 1e-9


@pytest.mark.parametrize("sign", [None, 1])
def test_type2_keeps_the_axes_of_the_points(nufft, backend, sign):
    rng = np.random.default_rng(1)
    points, modes = rng.uniform(-3, 3, (7, 40, 3)), random_complex(rng, (2, 4, 5, 6))
    result = nufft.result(
        "type2",
        input={
            "file": write_h5(nufft.folder / "in.h5", x=points, f=modes),
            "points": "x",
            "values": "f",
        },
        transform={"modes": [4, 5, 6]} | ({"sign": sign} if sign else {}),
        compute={"backend": backend},
    )
    exact = exact_type2(points.reshape(-1, 3), modes, (4, 5, 6), sign or -1)
    assert relative_error(result, exact.reshape(2, 7, 40)) <= 1e-5


@pytest.mark.parametrize(
    ("stored", "keys", "working"),
    [
        (np.complex64, {}, np.complex64),
        (np.complex64, {"tolerance": 1e-7}, np.complex128),
        (np.complex64, {"precision": "double"}, np.complex128),
        (np.complex64, {"tolerance": 1e-6, "oversampling": 1.25}, np.complex128),
        (np.complex128, {}, np.complex128),
        (np.complex128, {"precision": "single"}, np.complex64),
    ],
)
def test_working_precision(nufft, tmp_path, stored, keys, working):
    scan = make_scan(tmp_path / "scan.h5", modes=(40, 40), dtype=stored)
    result = nufft.result("type1", **scan.tables(transform=keys))
    assert result.dtype == working
    assert relative_error(result, scan.exact()) <= keys.get("tolerance", 1e-5)


def test_rss_into_a_named_dataset(nufft, scan):
    output = {"file": "new/folder/out.h5", "dataset": "images/rss", "combine": "rss"}
    nufft("run", nufft.config("type1", **scan.tables(output=output)))
    result = read_h5(nufft.folder / output["file"], "/images/rss")
    assert result.dtype == np.float32
    assert relative_error(result, np.linalg.norm(scan.exact(), axis=1)) <= 1e-5


def test_direct_backend_has_no_window(nufft, tmp_path):
    scan = make_scan(tmp_path / "scan.h5", dtype=np.complex128)
    assert (
        relative_error(nufft.result("type1", "--backend", "direct", **scan.tables()), scan.exact())
        <= 1e-13
    )
    attributes = read_attributes(tmp_path / "out.h5")
    assert attributes["backend"] == "direct" and "width" not in attributes


@pytest.mark.parametrize(
    ("task", "values", "shape"),
    [("type1", (2, 0), (2, 4, 5)), ("type2", (2, 4, 5), (2, 0))],
)
def test_no_points(nufft, backend, task, values, shape):
    write_h5(nufft.folder / "in.h5", x=np.zeros((0, 2)), c=np.ones(values, complex))
    tables = {
        "input": {"file": "in.h5", "points": "/x", "values": "/c"},
        "transform": {"modes": [4, 5]},
    }
    assert np.array_equal(nufft.result(task, "--backend", backend, **tables), np.zeros(shape))


def test_set_paths_are_relative_to_the_working_folder(nufft, scan, tmp_path):
    (tmp_path / "jobs").mkdir()
    config = nufft.config("type1", name="jobs/job.toml", **scan.tables())
    words = [
        "--set",
        "input.file=scan.h5",
        "--set",
        "output.file = 2024-01-01",
        "--set",
        "transform.modes=[4, 4]",
    ]
    done = nufft("run", *words, config, "--quiet")
    assert (done.stdout, done.stderr) == ("", "")
    assert read_h5(tmp_path / "2024-01-01").shape == (2, 3, 4, 4)


def test_config_as_windows_saves_it(nufft, scan):
    clean = nufft.result("type1", "--backend", "cpu", **scan.tables(transform={"tolerance": 1e-6}))
    text = (
        (nufft.folder / "config.toml")
        .read_text()
        .replace("1e-06", "0.000001")
        .replace("\n", "\r\n")
    )
    (nufft.folder / "windows.toml").write_bytes(
        text.replace("out.h5", "other.h5").encode("utf-8-sig")
    )
    nufft("run", "windows.toml", "--backend", "cpu")
    assert np.array_equal(read_h5(nufft.folder / "other.h5"), clean)


def test_dry_run_prints_the_plan_and_writes_nothing(nufft, scan):
    config = nufft.config(
        "type1", **scan.tables(transform={"width": 8}, output={"file": "new/out.h5"})
    )
    plan = nufft("run", config, "--dry-run").stdout
    assert "width 8" in plan and "iB on the host" in plan
    assert sorted(os.listdir(nufft.folder)) == ["config.toml", "scan.h5"]


def test_progress_is_a_bar_only_on_a_terminal(nufft, scan):
    config = nufft.config("type1", **scan.tables())
    assert "\r" not in nufft("run", config).stderr
    reader, terminal = pty.openpty()
    subprocess.run(
        nufft.command("run", config),
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        check=True,
    )
    shown = os.read(reader, 4096).decode()
    os.close(reader)
    os.close(terminal)
    assert "[####" in shown and "items/s" in shown and "left" in shown


@pytest.mark.parametrize("command", [[], ["run"], ["example"]])
def test_help_has_examples(nufft, command):
    assert "Examples:\n  nufft " in nufft(*command, "--help").stdout


def test_mri_example_has_its_true_brightness(nufft):
    nufft("example", "mri", "demo")
    for _ in range(2):  # The second run replaces the first's result and picture.
        assert "image.png" in nufft("run", "demo/config.toml").stdout
    image = read_h5(nufft.folder / "demo/image.h5")
    assert image[80:86, 125:131].mean() == pytest.approx(0.3, rel=0.02)
    assert image[180:190, 150:160].mean() == pytest.approx(0.2, rel=0.02)
    assert image[:16, :16].mean() < 0.01
    assert (nufft.folder / "demo/image.png").read_bytes().startswith(b"\x89PNG")


def test_series_example_peaks_at_the_stars_frequency(nufft):
    nufft("example", "series", "demo")
    nufft("run", "demo/config.toml")
    spectrum = np.abs(read_h5(nufft.folder / "demo/spectrum.h5"))
    assert np.argmax(spectrum[50000:]) == 17500


def test_example_keeps_an_edited_config(nufft):
    for _ in range(2):
        nufft("example", "series", ".")
    (nufft.folder / "config.toml").write_text("mine")
    assert "--force" in nufft.refusal("example", "series", ".")
    assert (nufft.folder / "config.toml").read_text() == "mine"
    nufft("example", "series", ".", "--force")
    nufft("run", "config.toml")
