"""Simulated MRI scans, and the files in which scanners and BART store them."""

import h5py
import numpy as np

COUNTERS = ["kspace_encode_step_1", "kspace_encode_step_2", "average", "slice", "contrast"]
COUNTERS += ["phase", "repetition", "set"]
COUNTS = ["number_of_samples", "active_channels", "discard_pre", "discard_post", "center_sample"]
COUNTS += ["encoding_space_ref", "trajectory_dimensions"]
VECTORS = ["position", "read_dir", "phase_dir", "slice_dir"]
HEAD = [("flags", "u8"), *((name, "u2") for name in COUNTS), ("sample_time_us", "f4")]
HEAD += [*((name, "f4", 3) for name in VECTORS), ("idx", [(name, "u2") for name in COUNTERS])]
FLOATS = h5py.vlen_dtype(np.float32)
RECORD = np.dtype([("head", HEAD), ("traj", FLOATS), ("data", FLOATS)])
NOISE, CALIBRATION, REVERSE = 1 << 18, 1 << 19, 1 << 21


def pixel_places(modes):
    """[d, modes...], in fields of view from the centre."""
    return np.stack(np.meshgrid(*[(np.arange(n) - n // 2) / n for n in modes], indexing="ij"))


def phantom(modes, shift=0.0):
    """An ellipsoid with a bright and a dark spot, of which `shift` moves the first."""
    x = pixel_places(modes)

    def ball(centre, radii):
        return sum(((a - c) / r) ** 2 for a, c, r in zip(x, centre, radii, strict=False)) < 1

    spots = ball((0.12 + shift, 0.1, 0), (0.1, 0.1, 0.2)) - 0.6 * ball(
        (-0.15, -0.1, 0), (0.1, 0.15, 0.2)
    )
    return ball((0, 0, 0), (0.4, 0.33, 0.36)) + spots


def coil_maps(modes, coils, seed=0):
    """Smooth maps with a root sum of squares of 1."""
    x, rng = pixel_places(modes), np.random.default_rng(seed)
    maps = []
    for coil in range(coils):
        angle = 2 * np.pi * coil / coils + seed
        centre = 0.5 * np.array([np.cos(angle), np.sin(angle), 0.6 * (-1) ** coil])
        distance = sum((a - c) ** 2 for a, c in zip(x, centre, strict=False))
        phase = np.tensordot(rng.uniform(-2, 2, len(modes)), x, 1) + rng.uniform(0, 6)
        maps.append(np.exp(-distance / 0.3 + 1j * phase))
    return np.array(maps) / np.linalg.norm(maps, axis=0)


def spokes(size, count, start=0.0):
    """[spokes, samples, 2] over half a turn, in cycles per field of view."""
    angles = np.pi * (np.arange(count) + start) / count
    radii = (np.arange(2 * size) - size + 0.5) / 2
    return radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], -1)[:, None]


def measure(images, points):
    """Exact samples of images [..., modes...] at points [..., d] in cycles per field of view."""
    flat = points.reshape(-1, points.shape[-1])
    modes = images.shape[-flat.shape[1] :]
    waves = [
        np.exp(-2j * np.pi * np.outer(np.arange(n) - n // 2, k) / n)
        for n, k in zip(modes, flat.T, strict=True)
    ]
    values = images @ waves.pop()
    while waves:
        values = np.sum(values * waves.pop(), -2)
    return values.reshape(*values.shape[:-1], *points.shape[:-1])


def magnitude_error(image, truth):
    assert image.shape == truth.shape
    return np.linalg.norm(abs(image) - abs(truth)) / np.linalg.norm(truth)


def record(points, values, **fields):
    """Of points [samples, d], or None, and values [channels, samples]."""
    head = np.zeros((), HEAD)
    head["active_channels"], head["number_of_samples"] = values.shape
    points = np.zeros((0, 0)) if points is None else points
    head["trajectory_dimensions"] = points.shape[1]
    for name, value in fields.items():
        (head["idx"] if name in COUNTERS else head)[name] = value
    data = np.ascontiguousarray(values, np.complex64).view(np.float32)
    return head[()], points.astype(np.float32).ravel(), data.ravel()


def write_ismrmrd(path, records, encoded, recon=None, trajectory="radial", centre_line=None):
    """Each space is (matrix, field of view in mm)."""

    def space(name, sizes):
        matrix, extent = ("<x>{}</x><y>{}</y><z>{}</z>".format(*numbers) for numbers in sizes)
        parts = f"<matrixSize>{matrix}</matrixSize><fieldOfView_mm>{extent}</fieldOfView_mm>"
        return f"<{name}>{parts}</{name}>"

    limits = f"<kspace_encoding_step_1><center>{centre_line}</center></kspace_encoding_step_1>"
    xml = (
        '<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD"><encoding>'
        f"{space('encodedSpace', encoded)}{space('reconSpace', recon or encoded)}"
        f"<encodingLimits>{limits * (centre_line is not None)}</encodingLimits>"
        f"<trajectory>{trajectory}</trajectory></encoding></ismrmrdHeader>"
    )
    with h5py.File(path, "w") as file:
        file["dataset/data"] = np.array(records, RECORD)
        file.create_dataset("dataset/xml", data=[xml], dtype=h5py.string_dtype("ascii"))


def write_cfl(path, array):
    """The array has BART's own order of axes."""
    path.with_suffix(".hdr").write_text(f"# Dimensions\n{' '.join(map(str, array.shape))} \n")
    array.astype(np.complex64).T.tofile(path.with_suffix(".cfl"))


def read_cfl(path):
    sizes = [int(word) for word in path.with_suffix(".hdr").read_text().splitlines()[1].split()]
    return np.fromfile(path.with_suffix(".cfl"), np.complex64).reshape(sizes, order="F")
