"""Globs, lists and `join`."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import exact_type1, read_attributes, read_h5, relative_error, write_h5
from scans import make_scan


@pytest.fixture
def scans(nufft):
    """Four files: the same points twice, other points of that number, and other shapes."""
    first = make_scan(nufft.folder / "a.h5")
    again = make_scan(nufft.folder / "b b.h5", batch=(3,))
    again.values = 1j * again.values
    write_h5(again.file, x=again.points, c=again.values)
    scans = [
        first,
        again,
        make_scan(nufft.folder / "c.h5", seed=1),
        make_scan(nufft.folder / "d.h5", (2, 2), 77, seed=2, dtype=complex),
    ]
    nufft.config(
        "type1",
        **first.tables(
            input={"file": "*.h5"},
            transform={"oversampling": 2},
            output={"file": "{stem}_image.h5", "preview": "{stem}.png"},
        ),
    )
    return scans


def assert_results(scans):
    for scan in scans:
        result = scan.file.with_name(f"{scan.file.stem}_image.h5")
        assert relative_error(read_h5(result), scan.exact()) <= 1e-5
        assert f'file = "{scan.file}"' in read_attributes(result, "/")["config"]
        assert scan.file.with_suffix(".png").exists()


def test_glob_does_not_pick_up_its_own_results(nufft, scans, backend):
    for _ in range(2):
        assert "4 done" in nufft("run", "config.toml", "--backend", backend).stdout
        assert_results(scans)
        assert len(os.listdir(nufft.folder)) == 13


def test_files_are_shared_over_devices(nufft, scans, gpu):
    nufft("run", "config.toml", "--backend", "gpu", "--set", "compute.devices=[0, 0]")
    assert_results(scans)


def test_bad_files_do_not_stop_the_rest(nufft, scans):
    (nufft.folder / "a0.h5").write_text("not HDF5")
    write_h5(nufft.folder / "bb.h5", x=np.full((500, 2), 1e300), c=scans[0].values)
    failures = nufft.messages("run", "config.toml", status=1)
    assert "a0.h5" in failures[0] and "bb.h5" in failures[1] and "2 of 6 files" in failures[2]
    assert_results(scans)
    assert len(os.listdir(nufft.folder)) == 15

    (nufft.folder / "a0.h5").unlink()
    make_scan(nufft.folder / "bb.h5")
    assert "1 done, 4 finished earlier" in nufft("run", "config.toml", "--resume").stdout


def test_missing_file_of_a_list_fails_alone(nufft, scans):
    assert (
        "gone.h5"
        in nufft("run", "config.toml", '--set=input.file=["gone.h5", "a.h5"]', status=1).stderr
    )
    assert_results(scans[:1])


@pytest.mark.parametrize(
    "setting",
    ["output.file=one.h5", "output.preview=one.png", 'input.file=["a.h5", "b/a.h5"]'],
)
def test_two_inputs_with_one_output_are_refused_at_the_start(nufft, scans, setting):
    assert "for both" in nufft.refusal(
        "run", "config.toml", "--set", setting, "--set", "task=type1"
    )
    assert len(os.listdir(nufft.folder)) == 5


def test_one_files_output_may_not_be_anothers_input(nufft, scans):
    make_scan(nufft.folder / "a_image.h5")
    assert "never written" in nufft.refusal("run", "config.toml", "--force")


def test_stem_names_a_companion_file(nufft, scans):
    for scan in scans:
        np.save(scan.file.with_suffix(".npy"), scan.points)
    nufft("run", "config.toml", "--set", "input.points={stem}.npy")
    assert_results(scans)


def test_join_makes_one_data_set(nufft, scans):
    parts = scans[:3]
    tables = parts[0].tables(
        input={"file": "[abc]*.h5", "join": True},
        compute={"memory_limit": "40KiB", "backend": "direct"},
    )
    points, values = (
        np.concatenate([part.points for part in parts]),
        np.hstack([part.values for part in parts]),
    )
    assert (
        relative_error(nufft.result("type1", **tables), exact_type1(points, values, (12, 9)))
        <= 1e-5
    )


@pytest.mark.parametrize(
    ("task", "key", "shape"),
    [
        ("type2", "values", (3, 300, 200)),
        ("type3", "targets", (7, 2)),
        ("inverse", "coil_maps", (3, 4, 5)),
    ],
)
def test_joined_files_share_what_is_not_joined(nufft, task, key, shape):
    shared = np.arange(np.prod(shape), dtype=float).reshape(shape)
    datasets = {"x": np.linspace(-3, 3, 20).reshape(10, 2), "c": np.ones((3, 10), complex)}
    names = {"file": ["a.h5", "b.h5"], "join": True, "points": "/x", "values": "/c"}
    transform = {} if task == "type3" else {"modes": shape[1:]}
    for name in names["file"]:
        write_h5(nufft.folder / name, **datasets, shared=shared)
    expected = nufft.result(task, input=names | {key: "/shared"}, transform=transform)
    shared.flat[-1] += 1
    write_h5(nufft.folder / "b.h5", **datasets, shared=shared)
    message = nufft.refusal("run", "config.toml")
    assert "b.h5:/shared differs from" in message and f"share input.{key}" in message
    named = nufft.result(task, input=names | {key: "a.h5:/shared"}, transform=transform)
    assert relative_error(named, expected) <= 1e-9


def test_a_leading_tilde_is_the_home_folder(nufft):
    home = nufft.folder / "home"
    home.mkdir()
    scan = make_scan(home / "scan.h5")
    names = {"file": "~/s*.h5", "points": "~/scan.h5:/x"}
    config = nufft.config("type1", **scan.tables(input=names))
    nufft("run", config, "--set", "output.file=~/image.h5", env={"HOME": str(home)})
    expected = exact_type1(scan.points, scan.values, (12, 9))
    assert relative_error(read_h5(home / "image.h5"), expected) <= 1e-5
    assert not (nufft.folder / "~").exists()


def test_batch_script(nufft, scans):
    script = Path(__file__).parents[2] / "scripts/batch.sh"
    options = nufft.options({"NUFFT": str(nufft.path)})
    for summary in ("4 done", "4 finished earlier"):
        done = subprocess.run(
            [script, "config.toml", "--backend", "cpu"],
            capture_output=True,
            check=True,
            **options,
        )
        assert summary in done.stdout
    assert_results(scans)


def test_a_folder_for_each_subject(nufft):
    scans = {}
    for seed, name in enumerate(["anna", "{stem}"]):
        (nufft.folder / name).mkdir()
        scans[name] = make_scan(nufft.folder / name / "raw.h5", seed=seed)
    tables = scans["anna"].tables(input={"file": "*/*.h5"}, output={"file": "{stem}.h5"})
    config = nufft.config("type1", **tables)
    assert "{folder}" in nufft.refusal("run", config)
    for _ in range(2):
        done = nufft("run", config, "--set", "output.file={folder}/{folder}_{stem}.h5")
        assert "2 done" in done.stdout
    for name, scan in scans.items():
        result = read_h5(nufft.folder / name / f"{name}_raw.h5")
        assert relative_error(result, scan.exact()) <= 1e-5


def test_a_batch_of_npy_files_reads_each_of_them(nufft):
    scan = make_scan(nufft.folder / "points.h5")
    for factor in (1, 2):
        np.save(nufft.folder / f"k{factor}.npy", factor * scan.values)
    (nufft.folder / "job.toml").write_text(nufft("init", "k1.npy").stdout)
    keys = ["input.file=k*.npy", "input.points=points.h5:/x", "transform.units=radians"]
    keys += ["transform.modes=[12, 9]", "output.file={stem}.h5", "output.preview={stem}.png"]
    flags = [f"--set={key}" for key in keys]
    nufft("run", "job.toml", *flags)
    for factor in (1, 2):
        result = read_h5(nufft.folder / f"k{factor}.h5")
        assert relative_error(result, factor * scan.exact()) <= 1e-5
    assert "same numbers" in nufft.refusal("run", "job.toml", *flags, "--set=input.values=k1.npy")


def test_a_file_is_not_joined_to_itself(nufft):
    scan = make_scan(nufft.folder / "a.h5")
    tables = scan.tables(input={"file": ["a.h5", "a*.h5"], "join": True})
    assert "a.h5 twice" in nufft.refusal("run", nufft.config("type1", **tables))
