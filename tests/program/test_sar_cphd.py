"""CPHD files, against the standard's signal model summed term by term."""

import re
import signal

import numpy as np
import pytest
from cphd_files import C, Collection, on_earth, parameters, write_cphd
from harness import random_complex, read_h5, relative_error, write_h5

POINTS = on_earth(np.random.default_rng(0).uniform(-15, 15, (40, 3)))
LISTED = {"file": "in.cphd", "pixels": "points.h5:/xyz"}


def noisy(orbit=True, seed=1, **more):
    collection = Collection.flown(orbit, **{"pulses": 48, "tones": 40, **more})
    collection.signal = random_complex(
        np.random.default_rng(seed), (len(collection.pvps), collection.tones), np.complex64
    )
    return collection


def image_at(nufft, points, *words, input=None, **tables):
    write_h5(nufft.folder / "points.h5", xyz=points)
    return nufft.result("backproject", *words, input={**LISTED, **(input or {})}, **tables)


@pytest.mark.parametrize(
    ("encoding", "version", "sign", "orbit"),
    [("CF8", "1.1.0", -1, True), ("CI4", "1.0.1", +1, True), ("CI2", "1.1.0", -1, False)],
)
def test_each_encoding_version_and_sign(nufft, backend, encoding, version, sign, orbit):
    collection = noisy(orbit, sign=sign)
    collection.signal = np.round(collection.signal * 25)
    collection.pvps["AmpSF"] = np.linspace(0.01, 0.03, 48)
    write_cphd(nufft.folder / "in.cphd", collection, encoding, version)
    exact = collection.exact(POINTS)
    for tolerance in (1e-4, 1e-9):
        image = image_at(nufft, POINTS, "--backend", backend, transform={"tolerance": tolerance})
        assert relative_error(image, exact) <= tolerance


def test_moving_reference_changing_frequencies_and_absent_pulses(nufft, backend):
    collection = noisy()
    pvps = collection.pvps
    pvps["SRPPos"] = on_earth(np.outer(np.linspace(-1, 1, 48), [3, 10, 1]))
    stretch = 1 + 0.01 * np.sin(np.arange(48) / 9)
    pvps["SC0"] = pvps["FX1"] = pvps["SC0"] * stretch
    pvps["SCSS"] /= stretch**2
    pvps["FX2"] = pvps["SC0"] + 39 * pvps["SCSS"]
    pvps["SIGNAL"][[0, 7, 30]] = 0
    pvps["TxPos"][7] = pvps["SC0"][7] = collection.signal[30] = np.nan
    write_cphd(nufft.folder / "in.cphd", collection)
    image = image_at(nufft, POINTS, "--backend", backend)
    assert relative_error(image, collection.exact(POINTS)) <= 1e-5
    assert "left out 3 of 48 pulses" in nufft("run", "config.toml").stderr
    nufft("check", "config.toml")


def test_samples_outside_the_valid_band_are_left_out(nufft):
    collection = noisy()
    collection.pvps["FX1"] += (3 + np.arange(48) % 2) * collection.pvps["SCSS"]
    collection.pvps["FX2"] -= 5 * collection.pvps["SCSS"]
    write_cphd(nufft.folder / "in.cphd", collection)
    collection.signal[:, :3] = collection.signal[1::2, 3] = collection.signal[:, -5:] = 0
    assert relative_error(image_at(nufft, POINTS), collection.exact(POINTS)) <= 1e-5


def test_channels(nufft):
    channels = {"HH": noisy(seed=2, pulses=31, tones=17), "VV": noisy(seed=3)}
    write_cphd(nufft.folder / "in.cphd", channels)
    assert relative_error(image_at(nufft, POINTS), channels["VV"].exact(POINTS)) <= 1e-5
    image = image_at(nufft, POINTS, input={"channel": "HH"})
    assert relative_error(image, channels["HH"].exact(POINTS)) <= 1e-5
    message = nufft.refusal("run", "config.toml", "--set", "input.channel=HV")
    assert 'no channel "HV"' in message and '"HH", "VV"' in message
    assert re.search(r"/HH +\[31, 17\]", nufft("info", "in.cphd").stdout)


@pytest.mark.parametrize("planar", [True, False])
def test_a_stripmap_pixel_sums_only_the_pulses_that_saw_it(nufft, backend, planar):
    collection = noisy(orbit=False, pulses=300, tones=16)
    duration = np.ptp(collection.times)
    collection.dwell_middle = {(0, 0): duration / 2, (0, 1): duration / 50, (2, 0): duration / 3000}
    collection.dwell_length = duration / 3
    write_cphd(nufft.folder / "in.cphd", collection, planar=planar)
    image = image_at(nufft, POINTS, "--backend", backend)
    assert relative_error(image, collection.exact(POINTS)) <= 1e-5
    collection.dwell_length = 0
    image = image_at(nufft, POINTS, backprojection={"dwell": False})
    assert relative_error(image, collection.exact(POINTS)) <= 1e-5


def test_image_area_coordinates_and_projection(nufft, backend):
    collection = noisy()
    write_cphd(nufft.folder / "in.cphd", collection)
    grid = {"x": {"start": -3, "step": 0.5, "count": 7}, "y": {"start": 2, "step": -1, "count": 4}}
    points = on_earth([[[-3 + x / 2, 2 - y, 0] for x in range(7)] for y in range(4)])
    image = nufft.result("backproject", input={"file": "in.cphd"}, image=grid)
    assert relative_error(image, collection.exact(points)) <= 1e-5
    write_h5(nufft.folder / "image.h5", image=image)
    echoes = nufft.result(
        "project",
        "--backend",
        backend,
        input={"file": "in.cphd", "values": "image.h5:/image"},
        image=grid,
    )
    exact = sum(
        value * collection.phasors(point)
        for value, point in zip(image.ravel(), points.reshape(-1, 3), strict=True)
    )
    assert relative_error(echoes, exact) <= 1e-5


def test_a_file_larger_than_the_memory_limit_resumes_and_passes_the_check(nufft):
    collection = noisy(pulses=2048, tones=1024, arc=0.01)
    assert write_cphd(nufft.folder / "in.cphd", collection).stat().st_size > 16 << 20
    grid = {axis: {"start": -32, "step": 0.1, "count": 640} for axis in "xy"}
    nufft.config(
        "backproject",
        input={"file": "in.cphd"},
        image=grid,
        backprojection={"method": "direct"},
        transform={"tolerance": 1e-3},
        compute={"memory_limit": "8MiB", "backend": "cpu", "threads": 1},
    )
    running = nufft.start_and_wait_for_a_piece()
    running.send_signal(signal.SIGINT)
    running.communicate()
    assert not (nufft.folder / "out.h5").exists()
    assert "resumed" in nufft("run", "config.toml", "--resume").stdout
    points = on_earth([[-32 + index / 2, -32 + index / 2, 0] for index in range(0, 128, 32)])
    assert (
        relative_error(np.diag(read_h5(nufft.folder / "out.h5"))[::160], collection.exact(points))
        <= 1e-3
    )
    nufft("check", "config.toml")


def gotcha_collection(real_data):
    source = real_data / "sar/gotcha_pass1_HH_az001-002.h5"
    positions, frequencies = (read_h5(source, name).astype(float) for name in ("pos", "freq"))
    pvps = parameters(on_earth(positions), 100, frequencies)
    pvps["RcvPos"] = pvps["TxPos"]
    # CPHD refers phases to a point, and Gotcha to a range that is stored apart from the positions.
    excess = read_h5(source, "r0") - np.linalg.norm(positions, axis=1)
    even = np.linspace(frequencies[0], frequencies[-1], 424)
    signal = read_h5(source, "fp") * np.exp(-4j * np.pi * np.outer(excess, even) / C)
    return Collection(pvps, 424, half_area=50, signal=signal.astype(np.complex64))


def test_gotcha_placed_on_the_earth_gives_the_reference_image(nufft, real_data):
    write_cphd(nufft.folder / "in.cphd", gotcha_collection(real_data))
    grid = {
        "x": {"start": -23.5, "step": 0.125, "count": 128},
        "y": {"start": 13.5, "step": 0.125, "count": 128},
    }
    image = nufft.result("backproject", input={"file": "in.cphd"}, image=grid)
    reference = read_h5(real_data / "sar/gotcha_pass1_HH_az001-002_reference.h5", "patch/uniform")
    print("error", relative_error(image, reference))
    assert relative_error(image, reference) <= 1e-5


def same_length(old, new):
    return lambda data: data.replace(old, new.ljust(len(old)), 1)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:-100], "is cut short"),
        (lambda data: data[:60], "cut short within its header"),
        (same_length(b"CPHD/1.1.0", b"CPHD/0.3"), "version 0.3"),
        (same_length(b"XML_BLOCK_SIZE", b"XML_BLOCK_SIZF"), "no XML_BLOCK_SIZE"),
        (
            lambda data: re.sub(rb"(PVP_BLOCK_BYTE_OFFSET := )\d", rb"\g<1>0", data),
            "but its PVP block starts",
        ),
        (same_length(b"</Global>", b"</Glob>"), "broken XML"),
        (same_length(b"<NumVectors>48<", b"<NumVectors>99<"), "SIGNAL block has only"),
        (same_length(b"<NumSamples>40<", b"<NumSamples>39<"), "account for"),
        (same_length(b"<SGN>-1<", b"<SGN>-x<"), "CPHD/Global/SGN"),
        (same_length(b">CF8<", b">CF4<"), "CI2, CI4 or CF8"),
        (lambda data: data.replace(b">FX<", b">TOA<").replace(b">test<", b">tes<"), "time domain"),
        (
            same_length(b"<NumSupportArrays>0</NumSupportArrays>", b"<SignalCompressionID/>"),
            "compressed",
        ),
    ],
)
def test_a_damaged_or_unreadable_file_is_refused_with_the_cause(nufft, damage, words):
    path = write_cphd(nufft.folder / "in.cphd", noisy())
    path.write_bytes(damage(path.read_bytes()))
    message = nufft.refusal("run", nufft.config("backproject", input={"file": "in.cphd"}))
    assert words in message and "in.cphd" in message


def test_random_damage_to_the_header_xml_and_parameters_never_crashes(nufft):
    """One batch of files, each of which must be imaged or refused."""
    data = write_cphd(nufft.folder / "in.cphd", noisy(pulses=12, tones=8)).read_bytes()
    rng = np.random.default_rng(4)
    for index in range(300):
        damaged = bytearray(data)
        end = (250, data.index(b"</CPHD>"), len(data))[index % 3]
        digits = [at for at in range(5, end) if data[at : at + 1].isdigit()]
        for _ in range(rng.integers(1, 6)):
            if index % 2:
                damaged[rng.choice(digits)] = rng.choice(list(b"0123456789-e"))
            else:
                damaged[rng.integers(5, end)] = rng.integers(256)
        (nufft.folder / f"damaged{index}.cphd").write_bytes(damaged)
    grid = {axis: {"start": 0, "step": 1, "count": 2} for axis in "xy"}
    config = nufft.config(
        "backproject",
        input={"file": "damaged*.cphd"},
        image=grid,
        output={"file": "out/{stem}.h5"},
        compute={"memory_limit": "64MiB", "backend": "cpu"},
    )
    done = nufft("run", config, status=None)
    assert 0 < done.returncode < 128, done.stderr[-300:]
    refused = set(re.findall(r"failed: .*?(damaged\d+)\.cphd", done.stderr))
    imaged = {path.stem for path in (nufft.folder / "out").glob("*.h5")}
    assert len(refused | imaged) == 300 and len(refused) > 100 and len(imaged) > 20


def test_another_format_needs_its_datasets_named(nufft):
    write_h5(nufft.folder / "in.h5", x=[1])
    assert "is not a CPHD file" in nufft.refusal(
        "run", nufft.config("backproject", input={"file": "in.h5"})
    )
