"""From the files of scanners and of BART to an image that other programs place correctly."""

import gzip

import nibabel
import numpy as np
import pytest
from harness import random_complex, read_h5, relative_error
from mri_scans import (
    CALIBRATION,
    NOISE,
    REVERSE,
    coil_maps,
    magnitude_error,
    measure,
    phantom,
    read_cfl,
    record,
    spokes,
    write_cfl,
    write_ismrmrd,
)
from scipy.spatial.transform import Rotation

SIZE = 40
MODES = (SIZE, SIZE)
SPACE = ((SIZE, SIZE, 1), (200, 200, 4))


@pytest.fixture
def nifti(nufft):
    if "without libnifti" in nufft("info").stdout:
        pytest.skip("this build has no libnifti")


def run_starter(nufft, *files, keys=()):
    """Returns the config, and the summary on one line."""
    starter = nufft("init", *files).stdout
    (nufft.folder / "job.toml").write_text(starter)
    done = nufft("run", "job.toml", *(word for key in keys for word in ("--set", key)))
    return starter, " ".join(done.stdout.split())


def starter_result(nufft, *files, keys=()):
    run_starter(nufft, *files, keys=["output.file=out.h5", *keys])
    return read_h5(nufft.folder / "out.h5")


def write_bart_scan(nufft, modes=MODES):
    points, maps = spokes(SIZE, 30) * modes / SIZE, coil_maps(modes, 4)
    values = measure(maps * phantom(modes), points)
    write_cfl(nufft.folder / "traj", np.pad(points, [(0, 0), (0, 0), (0, 1)]).T)
    write_cfl(nufft.folder / "data", values.T[None])
    write_cfl(nufft.folder / "maps", np.moveaxis(maps, 0, -1)[:, :, None])
    return values


@pytest.mark.parametrize("modes", [MODES, (40, 30)])
@pytest.mark.parametrize("more", [[], ["maps.hdr"]])
def test_barts_files_give_an_image_with_its_axes(nufft, modes, more):
    write_bart_scan(nufft, modes)
    starter, _ = run_starter(nufft, "traj.cfl", "data.cfl", *more)
    assert "range from" in starter and "Assumed" in starter
    image = read_cfl(nufft.folder / "data_result.cfl")
    assert image.shape == (*modes, *[1] * 14)
    assert magnitude_error(image.squeeze(), phantom(modes)) < 0.1
    assert read_h5(nufft.folder / "data_result.cfl.h5", "objective").ndim == 1
    nufft("run", "job.toml")  # Its own result may be replaced, but not a user's file.
    nufft.refusal("run", "job.toml", "--set", "output.file=maps.cfl")


def test_type2_reads_barts_images_and_writes_its_samples(nufft):
    values = write_bart_scan(nufft)
    images = coil_maps(MODES, 4) * phantom(MODES)
    write_cfl(nufft.folder / "coils", np.moveaxis(images, 0, -1)[:, :, None])
    keys = {"points": "traj.cfl", "values": "coils.cfl"}
    transform = {"modes": MODES, "units": "cycles-per-fov"}
    nufft("run", nufft.config("type2", input=keys, transform=transform, output={"file": "k.cfl"}))
    written = read_cfl(nufft.folder / "k.cfl")
    assert written.shape[:4] == (1, 2 * SIZE, 30, 4)
    assert relative_error(written.squeeze().T, values) < 1e-4


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("data.cfl", lambda old: old[:-8], "too short"),
        ("data.hdr", lambda old: old.replace(b" 4 ", b" 3 "), "too long"),
        ("data.hdr", lambda old: old.replace(b"30", b"x"), "# Dimensions"),
        ("data.hdr", None, "needs its header"),
    ],
)
def test_a_header_that_disagrees_with_its_data(nufft, name, change, cause):
    write_bart_scan(nufft)
    file = nufft.folder / name
    file.write_bytes(change(file.read_bytes())) if change else file.unlink()
    assert cause in nufft.refusal("init", "traj.cfl", "data.cfl")


@pytest.mark.parametrize(("units", "ending"), [(1, ".nii"), (1 / SIZE, ".nii.gz"), (5, ".nii")])
def test_oblique_slices_are_placed_where_they_were_measured(nufft, nifti, units, ending):
    read, phase, normal = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix().T
    centres = np.array([10, -20, 30]) + np.outer([0, 12, 6], normal)  # Measured out of order.
    directions = {"read_dir": read, "phase_dir": phase, "slice_dir": normal}
    rng, points = np.random.default_rng(0), spokes(SIZE, 36)
    records = [record(None, random_complex(rng, (3, 2000)), flags=NOISE)]
    for index, centre in enumerate(centres):
        image = phantom(MODES)
        image[14 + index, 23] = 9
        values = measure(coil_maps(MODES, 3, index) * image, points)
        for spoke in range(36 - (index == 1)):  # The second slice lacks a spoke.
            fields = {"slice": index, "position": centre, **directions}
            records.append(record(points[spoke] * units, values[:, spoke], **fields))
    write_ismrmrd(nufft.folder / "in.h5", records, SPACE)
    starter, summary = run_starter(nufft, "in.h5", keys=[f"output.file=out{ending}"])
    assert "prewhiten = true" in starter and "assumed" in starter
    assert "no geometry" not in summary
    volume = nibabel.load(nufft.folder / f"out{ending}")
    assert volume.header.get_zooms() == pytest.approx((5, 5, 6), 1e-4)
    assert volume.get_qform() == pytest.approx(volume.get_sform(), abs=1e-3)
    for z, index in enumerate([0, 2, 1]):
        voxel = np.unravel_index(volume.get_fdata()[..., z].argmax(), MODES)
        expected = (centres[index] + 5 * (index - 6) * read + 15 * phase) * [-1, -1, 1]
        assert (volume.affine @ [*voxel, z, 1])[:3] == pytest.approx(expected, abs=1e-3)
    assert read_h5(nufft.folder / f"out{ending}.h5", "coil_maps").shape == (3, 3, *MODES)
    assert (
        "finished"
        in nufft("run", "job.toml", "--resume", "--set", f"output.file=out{ending}").stdout
    )


@pytest.mark.parametrize(("width", "units"), [(400, 1 / SIZE), (400, 1), (200, 1), (200, 1 / SIZE)])
def test_an_encoded_matrix_of_samples_by_spokes_does_not_distort_the_image(nufft, width, units):
    points = spokes(SIZE, 50)
    values = measure(coil_maps(MODES, 3) * phantom(MODES), points)
    records = [record(points[spoke] * units, values[:, spoke]) for spoke in range(50)]
    write_ismrmrd(nufft.folder / "in.h5", records, ((2 * SIZE, 50, 1), (width, 200, 4)), SPACE)
    assert magnitude_error(starter_result(nufft, "in.h5"), phantom(MODES)) < 0.1


def test_an_oblong_view_of_square_pixels_is_kept_for_a_round_trajectory(nufft):
    points = spokes(SIZE, 20) / SIZE
    records = [record(spoke, np.ones((1, len(spoke)), np.complex64)) for spoke in points]
    space = ((48, 64, 1), (192, 256, 4))
    write_ismrmrd(nufft.folder / "in.h5", records, space, space)
    assert "modes = [48, 64]" in nufft("init", "in.h5").stdout


@pytest.mark.parametrize(("coils", "axis"), [(1, 10), (4, 13)])
def test_a_result_keeps_barts_axes_and_names_may_be_in_capitals(nufft, coils, axis):
    values = write_bart_scan(nufft)[:coils].T[None]
    repeated = np.stack([values] * 3, -1).reshape(*values.shape, *[1] * (axis - 4), 3)
    write_cfl(nufft.folder / "many", repeated)
    for ending in ("cfl", "hdr"):
        (nufft.folder / f"many.{ending}").rename(nufft.folder / f"MANY.{ending.upper()}")
    run_starter(nufft, "traj.cfl", "MANY.CFL", keys=["solver.iterations=2"])
    image = read_cfl(nufft.folder / "MANY_result.cfl")
    assert image.shape == (*MODES, *[1] * (axis - 2), 3, *[1] * (15 - axis))


def test_accelerated_cartesian_records_are_unfolded_and_cropped(nufft):
    modes = (2 * SIZE, SIZE)  # The readout is oversampled.
    padding = [(0, 0), (SIZE // 2, SIZE // 2), (0, 0)]
    grid = np.stack(np.meshgrid(np.arange(modes[0]) - SIZE, np.arange(SIZE) - SIZE // 2), -1)
    values = measure(np.pad(coil_maps(MODES, 6) * phantom(MODES), padding), grid)
    records = []
    for line in range(SIZE):
        flags = CALIBRATION * (line % 2) | REVERSE * (line % 4 == 0)
        samples = values[:, line, 6:][:, :: -1 if flags & REVERSE else 1]  # An asymmetric echo.
        if line % 2 == 0 or abs(line - SIZE // 2) < 10:
            fields = {"kspace_encode_step_1": line + 3, "center_sample": SIZE - 6, "flags": flags}
            records.append(record(None, samples, **fields))
    encoded = ((*modes, 1), (400, 200, 4))
    write_ismrmrd(nufft.folder / "in.h5", records, encoded, SPACE, "cartesian", SIZE // 2 + 3)
    assert magnitude_error(starter_result(nufft, "in.h5"), phantom(MODES)) < 0.06
    write_ismrmrd(nufft.folder / "in.h5", records, ((SIZE, 16, 1), SPACE[1]), SPACE, "cartesian")
    assert "encoded matrix" in nufft.refusal("run", "job.toml", "--set", "output.file=out.h5")


def test_records_supply_the_times_and_nifti_the_field_map(nufft, nifti):
    points = spokes(SIZE, 64)
    hertz = 300 * np.outer(np.linspace(-1, 1, SIZE), np.linspace(0, 1, SIZE))
    phases = np.exp(-2j * np.pi * hertz * 50e-6 * (np.arange(2 * SIZE) - 10)[:, None, None])
    values = np.array([measure(phantom(MODES) * p, points[:, n]) for n, p in enumerate(phases)]).T
    fields = {"sample_time_us": 50, "center_sample": 10}
    records = [record(k, y[None], **fields) for k, y in zip(points, values, strict=True)]
    write_ismrmrd(nufft.folder / "in.h5", records, SPACE)
    field = nibabel.Nifti1Image(hertz, np.eye(4))
    field.set_data_dtype(np.int16)  # With a slope and an intercept.
    nibabel.save(field, nufft.folder / "hz.nii.gz")
    few = "solver.iterations=20"
    blurred = relative_error(starter_result(nufft, "in.h5", keys=[few])[0], phantom(MODES))
    sharp = starter_result(nufft, "in.h5", keys=[few, "input.field_map=hz.nii.gz"])[0]
    assert relative_error(sharp, phantom(MODES)) < 0.1 < 0.3 < blurred
    whole = gzip.decompress((nufft.folder / "hz.nii.gz").read_bytes())
    (nufft.folder / "short.nii").write_bytes(whole[:-10])
    assert "too short" in nufft.refusal("run", "job.toml", "--set", "input.field_map=short.nii")


def test_the_simulated_spiral_from_its_own_file(nufft, nifti, real_data):
    _, summary = run_starter(nufft, real_data / "formats/ismrmrd_spiral_jemris.h5")
    assert "no geometry" in summary
    volume = nibabel.load(nufft.folder / "ismrmrd_spiral_jemris_result.nii")
    assert volume.shape == (220, 220, 1) and volume.header.get_zooms() == (1, 1, 1)
    image = volume.get_fdata()
    assert image[:20, :20].mean() < 0.05 * image[80:140, 80:140].mean()


def test_the_20_coil_spiral_from_its_own_files(nufft, nifti, matlab5, real_data):
    files = [real_data / "mri" / name for name in ("acrph_noncart_ksp.mat", "ktraj_noncart.npy")]
    keys = ["transform.modes=[192, 192]", "transform.spacing=0.002", "solver.iterations=10"]
    _, summary = run_starter(nufft, *files, keys=keys)
    assert "no geometry" in summary and "20 coils" in summary
    image = nibabel.load(nufft.folder / "acrph_noncart_ksp_result.nii").get_fdata()[..., 0]
    inputs = {"file": real_data / "mri/spiral_phantom.h5", "points": "/coords", "values": "/data"}
    transform = {"modes": [192, 192], "units": "cycles"}
    gridded = nufft.result(
        "type1", input=inputs | {"weights": "/dcf"}, transform=transform, output={"combine": "rss"}
    )
    assert np.corrcoef(image.ravel(), gridded.ravel())[0, 1] > 0.95
