"""Bad input gets one plain message and the right status, and loses nothing."""

import os
import re
import resource

import h5py
import numpy as np
import pytest
from harness import read_h5, relative_error, write_h5
from scans import make_scan


@pytest.fixture
def scan(nufft):
    """A scan with its config, and an earlier result that must outlive the test."""
    scan = make_scan(nufft.folder / "scan.h5")
    nufft("run", nufft.config("type1", **scan.tables()), "--backend", "cpu")
    earlier = (nufft.folder / "out.h5").read_bytes()
    yield scan
    assert (nufft.folder / "out.h5").read_bytes() == earlier
    assert not list(nufft.folder.glob("*nufft*"))


def refusal(nufft, *settings, status=2, **options):
    words = [word for setting in settings for word in ("--set", setting)]
    return nufft.refusal("run", "config.toml", *words, status=status, **options)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("transform.tolerence=1e-3", "nearest known key is transform.tolerance"),
        ("transform.tol=1e-3", "nearest known key is transform.tolerance"),
        ("transform.eps=1e-3", "nearest known key is transform.tolerance"),
        ("transform.isign=1", "nearest known key is transform.sign"),
        ("input.DCF=/w", "nearest known key is input.weights"),
        ("output.file=image.npy", "output.file ends in .npy, but it is written as HDF5"),
        ("output.file=image.FITS", "output.file ends in .FITS, but it is written as HDF5"),
        ("output.file=image.png", "output.preview"),
        ("output.preview=image.jpg", "output.preview ends in .jpg, but it is written as PNG"),
        ("compute.threads=1025", "compute.threads must be at most 1024"),
        ("transform.modes=8,8", "a list such as [64, 64]"),
        ("input.backend=cpu", "nearest known key is compute.backend"),
        ("solver.iterations=3", 'solver.iterations is not used by the task "type1"'),
        ("transform=3", "transform must be a table"),
        ("task=type4", '"type1", "type2"'),
        ("transform.tolerance=true", "transform.tolerance must be a finite number"),
        ("transform.tolerance=nan", "transform.tolerance must be a finite number"),
        ("transform.tolerance='1e-3'", "without quotes"),
        ("transform.tolerance=.001", "written like 0.001"),
        ("output.task=type1", "task, which goes at the top"),
        ("transform.tolerance=0", "transform.tolerance must be above 0"),
        ("transform.tolerance=1e-16", "1e-13"),
        ("transform.modes=[]", "transform.modes is an empty list"),
        ("transform.modes=[8, -8]", "transform.modes must be at least 1, not -8"),
        ("transform.modes=[8, 8.5]", "transform.modes must be a whole number"),
        ("transform.modes=[2, 2, 2, 2]", "give 1 to 3"),
        ("transform.modes=[[8], [8]]", "plain list"),
        ("transform.modes=[8, 8, 8]", "/x"),
        ("transform.strict=1", "transform.strict must be true or false"),
        ("transform.sign=0", "transform.sign must be 1 or -1"),
        ("transform.units=degrees", '"radians", "cycles", "cycles-per-fov"'),
        ("transform.origin=[1, 2, 3]", "transform.origin has 3 numbers"),
        ("transform.spacing=0", "spacing"),
        ("transform.scale=ortho", '"unitary"'),
        ("transform.width=2", "the best that can is"),
        ("compute.threads=-1", "compute.threads must be at least 0"),
        ("compute.devices=[-1]", "compute.devices must be at least 0"),
        ("compute.memory_limit=lots", '"512MiB"'),
        ("compute.memory_limit=-1GiB", '"512MiB"'),
        ("input.file=absent.h5", "absent.h5"),
        ("input.file=*.absent", "matches no file"),
        ("input.values=/d", "/d"),
        ("input.weights=/c", "/c"),
        ("output.dataset=/", "output.dataset must be a name"),
        ("output.file=scan.h5/out.h5", "scan.h5"),
        ("output.preview=out.h5", "must differ"),
        ("tolerance", "table.key=value"),
    ],
)
def test_wrong_key_or_value(nufft, scan, setting, words):
    assert words in refusal(nufft, setting)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda text: text.replace(b"modes", b"mode"),
            "config.toml:7: unknown key transform.mode;",
        ),
        (
            lambda text: text.replace(b"modes", b"# modes"),
            "add modes under [transform]",
        ),
        (lambda text: text.replace(b'"/x"', b"/x"), "config.toml:4: not valid TOML"),
        (lambda text: text.replace(b"scan.h5", rb"C:\scan.h5"), "single quotes"),
        (
            lambda text: text.replace(b"type1", b"type2").replace(
                b"[input]", b"[input]\nweights = 'w'"
            ),
            "config.toml:3: input.weights is not used",
        ),
        (lambda text: text.decode().encode("utf-16"), "UTF-8"),
        (lambda text: b"", "task is missing"),
        (lambda text: text + b"#" * 2**20, "the limit for a config"),
        (lambda text: text + b"a." * 100000 + b"a = 1", "nested 16 deep"),
        (lambda text: text + b"[" + b"'a'." * 100000 + b"a]", "nested 16 deep"),
        (lambda text: text + b"a = " + b"[" * 100000, "depth"),
    ],
)
def test_wrong_config_text(nufft, scan, change, words):
    config = nufft.folder / "config.toml"
    config.write_bytes(change(config.read_bytes()))
    assert words in refusal(nufft)


@pytest.mark.parametrize(
    "words",
    [
        ["run"],
        ["run", "absent.toml"],
        ["run", "."],
        ["run", "a", "--fast"],
        ["run", "a", "--backend", "tpu"],
        ["walk"],
        ["example", "ct", "."],
    ],
)
def test_wrong_usage(nufft, words):
    assert len(nufft.refusal(*words)) < 200


@pytest.mark.parametrize(
    ("dataset", "index", "number", "words"),
    [
        ("x", (417, 1), np.nan, "scan.h5:/x holds nan at point 417, coordinate 1"),
        ("x", (417, 0), 1e300, "417"),
        ("c", (2, 499), np.inf, "at item 2, point 499, which is not finite"),
        ("c", np.s_[1], 3e38, "item 1 overflows single precision"),
        ("w", 300, np.nan, "scan.h5:/w holds nan at point 300"),
        ("w", 300, 1e50, "too large for single precision"),
    ],
)
@pytest.mark.parametrize("limit", ["1GiB", "20KiB"])
def test_unusable_number(nufft, scan, dataset, index, number, words, limit):
    with h5py.File(scan.file, "r+") as file:
        file["w"] = np.ones(500)
        file[dataset][index] = np.asarray(number, file[dataset].dtype)
    assert words in refusal(
        nufft,
        "input.weights=/w",
        f"compute.memory_limit={limit}",
        "compute.backend=direct",
    )


def test_truncated_file(nufft, scan):
    os.truncate(scan.file, scan.file.stat().st_size // 2)
    assert "scan.h5" in refusal(nufft)


@pytest.mark.parametrize("modes", ["[1e6, 1e6]", "[4e9, 4e9]", f"[{2**62}, {2**62}]"])
def test_grid_that_cannot_fit(nufft, scan, modes):
    assert re.search(
        r"needs .*bytes|cannot fit",
        refusal(nufft, f"transform.modes={modes}", status=3),
    )


def test_the_memory_that_a_refusal_names_is_enough(nufft, scan, backend):
    settings = [
        "transform.modes=[300, 300]",
        "transform.oversampling=2",
        "output.file=big.h5",
        f"compute.backend={backend}",
    ]
    message = refusal(nufft, *settings, "compute.memory_limit=1MiB", status=3)
    needed = re.search(r"\((\d+) bytes\)", message)[1]
    nufft(
        "run",
        "config.toml",
        *(f"--set={each}" for each in [*settings, f"compute.memory_limit={needed}"]),
    )


def test_a_refusal_names_the_threads_where_fewer_would_fit(nufft, scan):
    settings = ["transform.oversampling=2", "compute.backend=cpu", "compute.memory_limit=4MiB"]
    fitting = [*settings, "transform.modes=[200, 200]", "output.file=big.h5"]
    assert "lower compute.threads" in refusal(nufft, *fitting, "compute.threads=256", status=3)
    nufft("run", "config.toml", *(f"--set={each}" for each in [*fitting, "compute.threads=1"]))
    too_large = [*settings, "transform.modes=[2000, 2000]", "compute.threads=256"]
    assert "threads" not in refusal(nufft, *too_large, status=3)


def test_full_disk(nufft, scan):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "disk space" in refusal(nufft, status=3, preexec_fn=limit)


def test_absent_gpu(nufft, scan):
    assert re.search(
        "GPU|device",
        refusal(nufft, "compute.backend=gpu", "compute.devices=[63]", status=3),
    )


@pytest.mark.parametrize("key", ["file", "preview"])
def test_other_files_need_force(nufft, scan, key):
    other = nufft.folder / "thesis"
    other.write_text("years of work")
    settings = ["output.file=new.h5", f"output.{key}=thesis"]
    assert "--force" in refusal(nufft, *settings)
    assert other.read_text() == "years of work"
    nufft("run", "config.toml", *(f"--set={each}" for each in settings), "--force")
    assert (
        relative_error(read_h5(other if key == "file" else nufft.folder / "new.h5"), scan.exact())
        <= 1e-5
    )


@pytest.mark.parametrize("key", ["file", "preview"])
@pytest.mark.parametrize("name", ["scan.h5", "symbolic", "hard", "behind.h5", "config.toml"])
def test_inputs_are_never_written(nufft, scan, key, name):
    make_scan(nufft.folder / "behind.h5")
    with h5py.File(scan.file, "r+") as file:
        file["linked"] = h5py.ExternalLink("behind.h5", "/c")
    (nufft.folder / "symbolic").symlink_to(scan.file)
    (nufft.folder / "hard").hardlink_to(scan.file)
    before = (nufft.folder / name).read_bytes()
    words = ["--set=input.values=/linked", f"--set=output.{key}={name}", "--force"]
    assert "never written" in nufft.refusal("run", "config.toml", *words)
    assert (nufft.folder / name).read_bytes() == before


def test_only_ordinary_files_are_replaced(nufft, scan):
    os.mkfifo(nufft.folder / "pipe")
    for name in ("pipe", ".."):
        assert "name a file" in nufft.refusal(
            "run", "config.toml", f"--set=output.file={name}", "--force"
        )


def test_doubles_too_small_for_single_are_not_read_as_zeros(nufft, tmp_path):
    write_h5(tmp_path / "tiny.h5", x=np.arange(9.0), c=np.full(9, 1e-300), zeros=np.zeros(9))
    tables = {
        "input": {"file": "tiny.h5", "points": "x", "values": "c"},
        "transform": {"modes": [4], "precision": "single"},
    }
    assert "too small for single precision" in nufft.refusal("run", nufft.config("type1", **tables))
    assert not nufft.result("type1", "--set", "input.values=zeros", **tables).any()
    in_double = nufft.result("type1", "--set", "transform.precision=double", **tables)
    assert in_double[2] / 1e-300 == pytest.approx(9, rel=1e-5)


def test_too_little_address_space_for_threads_is_status_0_or_3(nufft):
    nufft.config("type1", **make_scan(nufft.folder / "scan.h5", count=20000).tables())
    statuses = set()
    for mebibytes in range(60, 600, 30):

        def limit(size=mebibytes << 20):
            resource.setrlimit(resource.RLIMIT_AS, (size, size))

        words = ("run", "config.toml", "--backend", "cpu", "--set", "compute.threads=8")
        if nufft("--version", status=None, preexec_fn=limit).returncode == 0:
            statuses.add(nufft(*words, status=None, preexec_fn=limit).returncode)
    assert 0 in statuses and statuses <= {0, 3}
