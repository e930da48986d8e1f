"""What the program says where a result could mislead, and what a result says of itself."""

import re
import tomllib

import h5py
import numpy as np
import pytest
from harness import exact_type1, random_complex, read_attributes, read_h5, relative_error, write_h5
from scans import make_scan


@pytest.mark.parametrize(
    ("units", "span", "doubts"), [("radians", "0.99", False), ("cycles", "6.2", True)]
)
def test_the_summary_states_the_units_and_the_span(nufft, units, span, doubts):
    scan = make_scan(nufft.folder / "scan.h5", count=5000)
    summary = nufft("run", nufft.config("type1", **scan.tables(transform={"units": units}))).stdout
    periods = re.search(f"the points, in {units}, span (.*) x (.*) periods", summary).groups()
    assert np.allclose(np.array(periods, float), float(span), rtol=0.02)
    assert ("check transform.units" in summary) == doubts


@pytest.mark.parametrize("image", ["ones", "noise"])
def test_a_result_whose_terms_cancel_draws_a_warning(nufft, image):
    rng = np.random.default_rng(0)
    modes = (96, 96)
    f = np.ones(modes, np.complex64) if image == "ones" else random_complex(rng, modes, "c8")
    write_h5(nufft.folder / "in.h5", x=rng.uniform(0.5, 3, (4000, 2)), f=f)
    config = nufft.config(
        "type2",
        input={"file": "in.h5", "points": "/x", "values": "/f"},
        transform={"modes": modes, "tolerance": 1e-3},
    )
    warnings = nufft.messages("run", config)
    assert ["terms cancel" in line for line in warnings] == ([True] if image == "ones" else [])


def test_the_solver_does_not_advise_more_iterations(nufft):
    scan = make_scan(nufft.folder / "scan.h5", (), 300, (16, 16))
    config = nufft.config("inverse", **scan.tables(solver={"iterations": 3}))
    [warning] = nufft.messages("run", config)
    assert "solver.regularization" in warning and "solver.iterations" not in warning


@pytest.mark.parametrize("order", ["centered", "fft"])
def test_a_result_carries_its_axes(nufft, order):
    times = np.random.default_rng(0).uniform(0, 50, 400)
    write_h5(nufft.folder / "in.h5", t=times, y=np.exp(-2j * np.pi * 0.375 * times)[None])
    result = nufft.result(
        "type1",
        input={"file": "in.h5", "points": "/t", "values": "/y"},
        transform={"modes": [101], "spacing": 0.0125, "mode_order": order},
    )
    axis = read_attributes(nufft.folder / "out.h5")
    assert axis["axis_start"] + np.abs(result).argmax() * axis["axis_step"] == pytest.approx(0.375)
    with h5py.File(nufft.folder / "out.h5") as file:
        assert [dim.label for dim in file["result"].dims] == ["batch", "frequency"]


@pytest.mark.parametrize("name", [b"in\xe9.h5", b"in\n.h5", b"in\\x41 \"'.h5"])
def test_any_file_name_runs_resumes_and_is_reported_in_utf8(nufft, name):
    scan = make_scan(nufft.folder / name.decode(errors="surrogateescape"))
    config = nufft.config("type1", **scan.tables(input={"file": "in*.h5", "join": True}))
    nufft("run", config)
    assert "finished already" in nufft("run", config, "--resume").stdout
    with h5py.File(nufft.folder / "out.h5") as file:
        assert tomllib.loads(file.attrs["config"].encode().decode())["task"] == "type1"
    nufft("check", config, "--html", "r.html", "--json", "r.json")
    for report in ("r.html", "r.json"):
        assert str(nufft.folder) + "/in" in (nufft.folder / report).read_text("utf-8")


@pytest.mark.parametrize("task", ["type1", "type3", "inverse"])
def test_a_sample_of_weight_zero_is_left_out_whatever_it_holds(nufft, backend, task):
    rng = np.random.default_rng(0)
    x, c, w = rng.uniform(-3, 3, (3000, 2)), random_complex(rng, (2, 3000)), np.ones(3000)
    w[[7, 70]] = 0
    transform = {"oversampling": 2} | ({} if task == "type3" else {"modes": [12, 9]})
    keys = {"file": "in.h5", "points": "/x", "values": "/c", "weights": "/w"}
    keys |= {"targets": "/t"} if task == "type3" else {}
    results = []
    for flagged in (False, True):
        if flagged:
            c[1, 7], x[70] = np.nan, np.inf
        write_h5(nufft.folder / "in.h5", x=x, c=c, w=w, t=np.arange(40.0).reshape(20, 2))
        results.append(nufft.result(task, "--backend", backend, input=keys, transform=transform))
    assert relative_error(results[1], results[0]) <= 2e-5
    if task == "type1":
        assert relative_error(results[1], exact_type1(x[w > 0], c[:, w > 0], [12, 9])) <= 1e-5


@pytest.mark.parametrize("key", ["file", "preview"])
def test_each_output_is_tried_before_the_work(nufft, key):
    scan = make_scan(nufft.folder / "scan.h5")
    (nufft.folder / "plain").touch()
    name = {"file": "plain/out.h5", "preview": "plain/out.png"}[key]
    config = nufft.config("type1", **scan.tables(output={key: name}))
    for words in ([], ["--dry-run"]):
        assert "plain" in nufft.refusal("run", config, *words)
    assert sorted(path.name for path in nufft.folder.iterdir()) == [
        "config.toml",
        "plain",
        "scan.h5",
    ]


def test_more_iterations_do_not_ruin_an_image(nufft, backend):
    scan = make_scan(nufft.folder / "scan.h5", (), 60, (32, 32), dtype=np.complex128)
    matrix = exact_type1(scan.points, np.eye(60), scan.modes, sign=-1).reshape(60, -1)
    least_norm = np.linalg.lstsq(matrix, scan.values, rcond=None)[0].reshape(scan.modes)
    for toeplitz in (False, True):
        solver = {"residual": 0, "iterations": 300, "toeplitz": toeplitz}
        nufft("run", nufft.config("inverse", **scan.tables(solver=solver)), "--backend", backend)
        assert relative_error(read_h5(nufft.folder / "out.h5"), least_norm) <= 1e-3
