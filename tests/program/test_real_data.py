"""Measured data and other projects' vectors meet the tolerance asked, on each backend."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from harness import read_attributes, read_h5, relative_error, write_h5

TOLERANCES = [1e-3, 1e-6, 1e-9, 1e-12]
every_tolerance = pytest.mark.parametrize("tolerance", TOLERANCES)


@every_tolerance
def test_spiral_scan_is_gridded(nufft, real_data, backend, tolerance):
    reference = real_data / "mri/spiral_phantom_reference.h5"
    images = nufft.result(
        "type1",
        input={
            "file": real_data / "mri/spiral_phantom.h5",
            "points": "/coords",
            "values": "/data",
            "weights": "/dcf",
        },
        transform={"modes": [192, 192], "units": "cycles", "tolerance": tolerance},
        compute={"backend": backend},
    )
    rows, columns = read_h5(reference, "index").T
    for image, exact in zip(images, read_h5(reference, "adjoint_dcf"), strict=True):
        assert relative_error(image[rows, columns], exact) <= tolerance
    assert images.dtype == (np.complex64 if tolerance >= 1e-6 else np.complex128)
    assert read_attributes(nufft.folder / "out.h5")["backend"] == backend


@every_tolerance
def test_spiral_scan_is_interpolated(nufft, real_data, backend, tolerance):
    reference = real_data / "mri/spiral_phantom_reference.h5"
    samples = nufft.result(
        "type2",
        input={
            "file": reference,
            "points": f"{real_data}/mri/spiral_phantom.h5:/coords",
            "values": "/image",
        },
        transform={"modes": [192, 192], "units": "cycles", "tolerance": tolerance},
        compute={"backend": backend},
    )
    assert relative_error(samples, read_h5(reference, "forward")) <= tolerance


@every_tolerance
@pytest.mark.parametrize("name", ["eht_m87_101_lo", "vlba_m87"])
@pytest.mark.parametrize("weighted", [False, True])
def test_m87(nufft, real_data, backend, tolerance, name, weighted):
    exact = read_h5(real_data / f"astro/{name}_reference.h5", "weighted" if weighted else "plain")
    weights = {"weights": "/weight"} if weighted else {}
    # The weighted image is also the harder one for single precision, so it is asked for there.
    precision = "single" if weighted and tolerance >= 1e-6 else "auto"
    image = nufft.result(
        "type1",
        input={
            "file": real_data / f"astro/{name}.h5",
            "points": "/coords",
            "values": "/vis",
            **weights,
        },
        transform={
            "modes": exact.shape,
            "units": "cycles",
            "tolerance": tolerance,
            "precision": precision,
        },
        compute={"backend": backend},
    )
    assert relative_error(image, exact) <= tolerance


def test_m87_from_baselines_and_pixel_size(nufft, real_data, backend):
    reference = real_data / "astro/vlba_m87_reference.h5"
    pixel = read_attributes(reference, "/")["pixel_rad"]
    image = nufft.result(
        "type1",
        input={
            "file": real_data / "astro/vlba_m87.h5",
            "points": ["/v", "/u"],
            "values": "/vis",
        },
        transform={"modes": [128, 128], "spacing": pixel, "tolerance": 1e-9},
        compute={"backend": backend},
    )
    assert relative_error(image, read_h5(reference, "plain")) <= 1e-9


@every_tolerance
@pytest.mark.parametrize(
    ("name", "peak"), [("LINEAR_11375941", 152401), ("sdss_rrlyrae_1640797", 29058)]
)
def test_light_curve(nufft, real_data, backend, tolerance, name, peak):
    file, reference = (real_data / f"astro/{name}{end}.h5" for end in ("", "_reference"))
    spectrum = nufft.result(
        "type1",
        input={"file": file, "points": "/t", "values": "/y"},
        transform={
            "modes": [2**19],
            "spacing": 2**-14,
            "origin": read_attributes(file, "/")["t0"],
            "sign": -1,
            "tolerance": tolerance,
        },
        compute={"backend": backend},
    )
    sampled = spectrum[read_h5(reference, "k") + 2**18]
    assert relative_error(sampled, read_h5(reference, "spectrum")) <= tolerance
    assert 1 + np.argmax(np.abs(spectrum[2**18 + 1 :])) == peak


@pytest.mark.parametrize(
    ("tolerance", "gridding"), [*((t, True) for t in TOLERANCES), (1e-12, False)]
)
def test_nfft_vectors(nufft, real_data, backend, tolerance, gridding):
    """They are small enough to be summed directly, unless `oversampling` forces gridding."""
    batches, expected = defaultdict(list), {}
    with h5py.File(real_data / "vectors/nfft_vectors.h5") as vectors:
        for name, case in vectors.items():
            task, given, wanted = (
                ("type1", "f", "f_hat") if "adjoint" in name else ("type2", "f_hat", "f")
            )
            batches[task, case["f_hat"].shape].append(
                write_h5(nufft.folder / f"{name}.h5", x=case["x"][()], given=case[given][()])
            )
            expected[name] = case[wanted][()]
    assert len(expected) == 45

    configs = [
        nufft.config(
            task,
            name=f"{files[0].stem}.toml",
            input={"file": files, "points": "/x", "values": "/given"},
            transform={"modes": modes, "units": "cycles", "tolerance": tolerance}
            | ({"oversampling": 2} if gridding else {}),
            compute={"backend": backend},
            output={"file": f"{files[0].stem}/{{stem}}.h5"},
        )
        for (task, modes), files in batches.items()
    ]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda config: nufft("run", config), configs))
    for name, exact in expected.items():
        [result] = nufft.folder.glob(f"*/{name}.h5")
        assert relative_error(read_h5(result), exact) <= tolerance, name
        assert not gridding or "width" in read_attributes(result)
