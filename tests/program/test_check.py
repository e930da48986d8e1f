"""`nufft check`: its verdicts, and its three forms."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from harness import exact_type1, random_complex, read_h5, relative_error, write_h5

INPUT = {"file": "in.h5", "points": "/x", "values": "/c"}
MODES = [40, 33]
TASKS = {
    "type1": {"input": INPUT, "transform": {"modes": MODES, "density": "pipe-menon"}},
    "type2": {"input": {**INPUT, "values": "/f"}, "transform": {"modes": MODES, "width": 7}},
    "type3": {"input": {**INPUT, "targets": "/t"}, "transform": {"oversampling": 2}},
    "inverse": {"input": {**INPUT, "coil_maps": "/f"}, "transform": {"modes": MODES, "width": 7}},
}


@pytest.fixture
def data(nufft):
    rng = np.random.default_rng(1)
    arrays = {
        "x": rng.uniform(-np.pi, np.pi, (3000, 2)),
        "t": rng.uniform(5, 25, (500, 2)),
        "c": random_complex(rng, (10, 2, 3000), np.complex64),
        "f": random_complex(rng, (2, *MODES), np.complex64),
    }
    write_h5(nufft.folder / "in.h5", **arrays)
    return arrays


def check(nufft, config, backend, *words, status=0):
    done = nufft("check", config, "--backend", backend, "--json", "r.json", *words, status=status)
    return json.loads((nufft.folder / "r.json").read_text()), done.stdout


def assert_passed(report, text, backend):
    errors = report["errors"]
    assert report["passed"] and 0 < errors["cpu_vs_exact"] <= report["tolerance"]
    if backend == "gpu":
        assert errors["gpu_vs_exact"] <= report["tolerance"] and errors["gpu_vs_cpu"] >= 0
        assert all(stage["passed"] for stage in report["stages"])
    else:
        assert errors["gpu_vs_exact"] is None and errors["gpu_vs_cpu"] is None
        assert all(stage["passed"] is None for stage in report["stages"])
        assert "The GPU was not run" in text


@pytest.mark.parametrize("task", TASKS)
def test_every_task_passes_and_writes_no_result(nufft, backend, data, task):
    report, text = check(nufft, nufft.config(task, **TASKS[task]), backend, "--html", "r.html")
    assert_passed(report, text, backend)
    assert not (nufft.folder / "out.h5").exists()


@pytest.mark.parametrize("name", ["mri", "sar", "series"])
def test_the_examples_pass(nufft, backend, name):
    nufft("example", name, ".")
    assert_passed(*check(nufft, "config.toml", backend), backend)


def test_an_interpolation_without_a_promise_has_its_error_shown(nufft, backend):
    nufft("example", "sar", ".")
    report, _ = check(nufft, "config.toml", backend, "--set", "backprojection.interpolation=linear")
    assert report["passed"] and report["errors"]["cpu_vs_exact"] > report["tolerance"]


def measured_job(name, folder):
    if name == "gotcha":
        names = {"values": "fp", "frequencies": "freq", "positions": "pos", "reference_range": "r0"}
        axis = {"step": 0.125, "count": 128}
        return "backproject", {
            "input": {"file": folder / "sar/gotcha_pass1_HH_az001-002.h5", **names},
            "image": {"x": {"start": -23.5, **axis}, "y": {"start": 13.5, **axis}},
        }
    file, values, weights, size = {
        "spiral": ("mri/spiral_phantom.h5", "data", "dcf", 192),
        "eht": ("astro/eht_m87_101_lo.h5", "vis", "weight", 96),
    }[name]
    return "type1", {
        "input": {"file": folder / file, "points": "coords", "values": values, "weights": weights},
        "transform": {"modes": [size, size], "units": "cycles"},
    }


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("name", ["spiral", "eht", "gotcha"])
def test_measured_data_passes(nufft, backend, real_data, name, precision):
    task, tables = measured_job(name, real_data)
    config = nufft.config(task, **tables)
    report, text = check(nufft, config, backend, "--set", f"transform.precision={precision}")
    assert_passed(report, text, backend)


def test_the_sample_is_stated_and_estimates_the_true_error(nufft):
    rng = np.random.default_rng(2)
    x, c = rng.uniform(-np.pi, np.pi, (40000, 2)), 5 + random_complex(rng, (9, 40000))
    write_h5(nufft.folder / "in.h5", x=x, c=c)
    config = nufft.config("type1", input=INPUT, transform={"modes": [64, 64], "tolerance": 1e-4})
    sampled, text = check(nufft, config, "cpu")
    assert f"{sampled['sampled']['outputs']} of 4096 outputs" in text and "8 of 9 batch" in text
    assert sampled["sampled"]["outputs"] < 4096
    assert check(nufft, config, "cpu")[0]["errors"] == sampled["errors"]

    whole, _ = check(nufft, config, "cpu", "--all")
    assert whole["sampled"] == whole["total"]
    nufft("run", config, "--backend", "cpu")
    rows, columns = (np.exp(1j * np.outer(x[:, axis], np.arange(-32, 32))) for axis in (0, 1))
    exact = np.array([(rows.T * item) @ columns for item in c])
    true_error = relative_error(read_h5(nufft.folder / "out.h5"), exact)
    for report in (sampled, whole):
        assert report["errors"]["cpu_vs_exact"] == pytest.approx(true_error, rel=0.2)


def test_a_miss_exits_1_and_is_named(nufft, backend):
    # Values that cancel in every mode, and leave only the aliasing.
    x = np.arange(101) * 2 * np.pi / 101
    c = np.exp(40j * x) + 1e-9
    assert np.abs(exact_type1(x[:, None], c, [32])).max() < 1e-6
    write_h5(nufft.folder / "in.h5", x=x, c=c)
    config = nufft.config("type1", input=INPUT, transform={"modes": [32], "oversampling": 2})
    report, text = check(nufft, config, backend, status=1)
    assert not report["passed"] and report["errors"]["cpu_vs_exact"] > 1
    assert f"FAILED. First out of bounds: {report['first_miss']}" in text
    quiet = nufft("check", config, "--quiet", "--backend", backend, status=1)
    assert quiet.stdout == "" and "First out of bounds" in quiet.stderr


def test_an_overflow_is_a_miss_and_not_a_null(nufft):
    write_h5(nufft.folder / "in.h5", x=np.zeros(50), c=np.full(50, 3e38, np.complex64))
    config = nufft.config("type1", input=INPUT, transform={"modes": [8], "oversampling": 2})
    report, _ = check(nufft, config, "cpu", "--html", "r.html", status=1)
    assert report["errors"]["cpu_vs_exact"] in ("nan", "inf")


def test_refusals(nufft, data):
    config = nufft.config("type2", **TASKS["type2"])
    narrow = ("--set", "transform.width=2", "--set", "transform.tolerance=1e-9")
    assert "cannot be met" in nufft.refusal("check", config, *narrow)
    write_h5(nufft.folder / "unrelated.h5", x=[1])
    assert "not an ordinary file" in nufft.refusal("check", config, "--json", "--quiet")
    for victim in ("in.h5", "config.toml", "unrelated.h5"):
        before = (nufft.folder / victim).read_bytes()
        assert "would replace" in nufft.refusal("check", config, "--json", victim)
        assert (nufft.folder / victim).read_bytes() == before
    assert "CONFIG" in nufft.refusal("check")
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    assert "GPU" in nufft.refusal("check", config, "--require-gpu", status=3, env=hidden)
    assert "The GPU was not run" in nufft("check", config, env=hidden).stdout


def test_self_test(nufft, backend):
    report, text = check(nufft, "--self-test", backend)
    assert report["passed"] and {"type1", "type2", "type3", "inverse", "backproject"} <= {
        case["task"] for case in report["cases"]
    }
    for case in report["cases"]:
        assert case["plan"]["gridding"], case["title"]
        assert_passed(case, text, backend)


MEASURE_PAGE = """<body><script>
function measure(frame) {
  const page = frame.contentDocument;
  document.body.textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    first: page.body.innerText.trim().split("\\n")[0],
    names_file: page.body.innerText.includes(NAME),
    injected: page.querySelectorAll("script, marquee, [onerror]").length,
    pictures: [...page.images].filter(image => image.naturalWidth > 0).length,
    lines: page.querySelectorAll("svg[role=img] polyline").length,
    requests: frame.contentWindow.performance.getEntriesByType("resource").length});
}</script><iframe src="r.html" width=WIDTH height=800 onload="measure(this)"></iframe>"""


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_in_a_browser(nufft, data, width):
    browser = shutil.which("chromium")
    if not browser:
        pytest.skip("chromium is not installed")
    name = "<marquee><img src=x onerror=alert(1)>&amp;\"'é" + "w" * 60 + ".h5"
    (nufft.folder / "in.h5").rename(nufft.folder / name)
    config = nufft.config("type1", input={**INPUT, "file": name}, transform={"modes": MODES})
    nufft("check", config, "--backend", "cpu", "--html", "r.html")
    assert not re.search("https?:", (nufft.folder / "r.html").read_text())

    frame = nufft.folder / "frame.html"
    frame.write_text(MEASURE_PAGE.replace("WIDTH", str(width)).replace("NAME", json.dumps(name)))
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    flags += ["--disable-background-networking", f"--user-data-dir={nufft.folder / 'profile'}"]
    command = [browser, *flags, "--dump-dom", frame.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert json.loads(re.search(r"<body>(\{.*\})", dom)[1]) == {
        "overflow": 0,
        "first": "PASSED on the CPU only",
        "names_file": True,
        "injected": 0,
        "pictures": 2,
        "lines": 3,
        "requests": 0,
    }


@pytest.mark.parametrize(
    ("threads", "limit"), [(1, "5MiB"), (2, "6MiB"), (2, "12MiB"), (1, "1GiB")]
)
def test_it_judges_the_plan_that_run_makes(nufft, threads, limit):
    nufft("example", "mri", ".")
    keys = ["--set", f"compute.memory_limit={limit}", "--set", f"compute.threads={threads}"]
    run, checked = (
        re.search(r"width (\d+).*?grid +(\[.*?\])", text, re.DOTALL).groups()
        for command in ("run", "check")
        for text in [nufft(command, "config.toml", "--dry-run", "--backend", "cpu", *keys).stdout]
    )
    assert run == checked


def test_rows_that_need_a_gpu_are_left_out_without_one(nufft, data):
    _, text = check(nufft, nufft.config("type1", **TASKS["type1"]), "cpu", "--html", "r.html")
    for report in (text, (nufft.folder / "r.html").read_text()):
        assert "CPU against exact" in report and "GPU against exact" not in report
