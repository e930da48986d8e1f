"""Axes in any order give the result of the documented order, or the key that settles them."""

import h5py
import numpy as np
import pytest
from harness import exact_type1, exact_type2, random_complex, relative_error, write_h5

RNG = np.random.default_rng(5)
K = RNG.uniform(-3, 3, (20, 2))
V = random_complex(RNG, (3, 20))
W = RNG.uniform(0.5, 2, 20)
MODES = [5, 6]
PARTS = np.stack([V.real, V.imag], axis=-1)


def tables(nufft, datasets, keys, modes=MODES):
    write_h5(nufft.folder / "in.h5", **{"k": K, "v": V, **datasets})
    return {
        "input": {"file": "in.h5", "points": "/k", "values": "/v", **keys},
        "transform": {"modes": modes, "tolerance": 1e-12},
    }


@pytest.mark.parametrize(
    ("datasets", "keys", "values"),
    [
        ({"k": K.T}, {}, V),
        ({"k": K @ [1, 1j]}, {}, V),
        ({"a": K[:, :1], "b": K[:, 1]}, {"points": ["/a", "/b"]}, V),
        ({"k": K[None, :, None, :, None]}, {}, V),
        ({"v": V.T}, {}, V),
        ({"v": V[0, :, None]}, {}, V[0]),
        ({"v": V[:1]}, {}, V[:1]),
        ({"v": V[:2].real}, {}, V[:2].real),
        ({"v": PARTS}, {}, V),
        ({"v": PARTS[0]}, {"complex_axis": -1}, V[0]),
        ({"v": PARTS[0]}, {"batch_axes": []}, V[0]),
        ({"v": PARTS[0]}, {"batch_axes": [1]}, PARTS[0].T),
        ({"v": PARTS.T}, {"complex_axis": 0}, V),
        ({"v": PARTS.T}, {"complex_axis": 0, "transpose": ["/v"]}, V),
        ({"a": V.real, "b": V.imag}, {"values": ["/a", "/b"]}, V),
        ({"k": K.reshape(4, 5, 2), "v": V.reshape(3, 4, 5)}, {}, V),
        ({"k": K.T.reshape(2, 4, 5), "v": V.T.reshape(4, 5, 3)}, {}, V),
        ({"k": K.reshape(2, 10, 2), "v": V.reshape(3, 2, 10)}, {}, V),
        ({"k": K.reshape(4, 5, 2), "v": V.reshape(3, 4, 5).swapaxes(0, 1)}, {}, V),
        ({"k": K.reshape(4, 5, 2).T, "v": V.reshape(3, 4, 5)}, {"transpose": ["k"]}, V),
        ({"v": np.outer(V[0], W)}, {"batch_axes": [-1]}, np.outer(W, V[0])),
        ({"w": W[None]}, {"weights": "/w"}, V * W),
    ],
)
def test_layouts_of_type1(nufft, datasets, keys, values):
    result = nufft.result("type1", **tables(nufft, datasets, keys))
    assert relative_error(result, exact_type1(K, values, MODES)) < 1e-12


@pytest.mark.parametrize(
    ("datasets", "keys", "advice"),
    [
        ({"v": PARTS[0]}, {}, "set input.batch_axes = [1], or input.complex_axis = 1"),
        ({"v": np.outer(V[0], W)}, {}, "input.batch_axes = [0]"),
        ({"k": K[:2], "v": V[0, :2]}, {}, "input.coordinate_axis"),
        ({"k": K.reshape(4, 5, 2), "v": V.reshape(3, 5, 4)}, {}, "input.transpose"),
        ({"k": K.reshape(4, 5, 2)}, {}, "not just in their product"),
        ({"v": V[:, :19]}, {}, "[3, 19], does not have the axes [20]"),
        ({"k": K[:1]}, {}, "does not have the axes [1]"),
        ({"k": np.ones((20, 3))}, {}, "no axis of length 2"),
        ({"w": W[:19]}, {"weights": "/w"}, "input.weights"),
        ({"w": W + 0j}, {"weights": "/w"}, "must be real"),
        ({"w": V.real}, {"weights": "/w"}, "one number for each point"),
        ({"a": W, "b": W[:19]}, {"points": ["/a", "/b"]}, "differ in shape"),
        ({}, {"coordinate_axis": 0}, "has 20 coordinates"),
        ({}, {"coordinate_axis": 2}, "input.coordinate_axis names axis 2"),
        ({}, {"complex_axis": -1}, "complex already"),
        ({"v": V.real}, {"complex_axis": 0}, "needs an axis of length 2"),
        ({}, {"batch_axes": [0, -2]}, "taken already"),
        ({}, {"transpose": ["/w"]}, "not an input"),
        ({"k": np.ones((4, 20, 2))}, {"points_per_item": True}, "4 point sets"),
        ({"k": np.ones((1, 3, 20, 2))}, {"points_per_item": True}, "1 point sets"),
        ({"k": np.ones((20, 3))}, {}, "a third size of 1"),
    ],
)
def test_what_is_ambiguous_or_mismatched_is_named(nufft, datasets, keys, advice):
    assert advice in nufft.refusal("run", nufft.config("type1", **tables(nufft, datasets, keys)))


@pytest.mark.parametrize(("axis", "points"), [(-1, K[:2]), (0, K[:2].T)])
def test_coordinate_axis_settles_a_square(nufft, axis, points):
    job = tables(nufft, {"k": K[:2], "v": V[0, :2]}, {"coordinate_axis": axis})
    assert (
        relative_error(nufft.result("type1", **job), exact_type1(points, V[0, :2], MODES)) < 1e-12
    )


@pytest.mark.parametrize("points", [K, K.T])
def test_two_coordinates_are_not_taken_for_rows_of_one(nufft, points):
    job = tables(nufft, {"k": points}, {}, modes=[20])
    assert "2 coordinates for each point" in nufft.refusal("run", nufft.config("type2", **job))


@pytest.mark.parametrize(
    ("modes", "batch", "store"),
    [
        ([5, 5], [5], lambda f: f),
        ([5, 6], [3], lambda f: np.moveaxis(f, 0, -1)),
        ([5, 6], [3], lambda f: np.stack([f.real, f.imag], axis=-1)),
        ([1, 6], [3], lambda f: f),
        ([6, 1], [], lambda f: f),
    ],
)
def test_type2_keeps_the_axes_of_the_points(nufft, modes, batch, store):
    image = random_complex(RNG, batch + modes)
    job = tables(nufft, {"k": K.reshape(4, 5, 2), "v": store(image)}, {}, modes)
    expected = exact_type2(K, image, modes).reshape(*batch, 4, 5)
    assert relative_error(nufft.result("type2", **job), expected) < 1e-12


def test_targets_are_measured_against_the_points(nufft):
    write_h5(nufft.folder / "in.h5", k=K, v=V, t=np.ones((7, 3)))
    names = {"file": "in.h5", "points": "/k", "values": "/v", "targets": "/t"}
    message = nufft.refusal("run", nufft.config("type3", input=names))
    assert "2 coordinates (those of input.points)" in message


def test_joined_files_of_different_layouts(nufft):
    write_h5(nufft.folder / "a.h5", k=K[:7], v=V[:, :7], w=W[:7])
    with h5py.File(nufft.folder / "b.h5", "w") as file:
        file["k"], file["w"] = K[7:].T, W[7:, None]
        file.create_dataset("v", data=V[:, 7:].T, chunks=(4, 2), compression="gzip")
    job = tables(nufft, {}, {"file": ["a.h5", "b.h5"], "join": True, "weights": "/w"})
    assert relative_error(nufft.result("type1", **job), exact_type1(K, V * W, MODES)) < 1e-12
    write_h5(nufft.folder / "b.h5", k=K[7:], v=V[:2, 7:], w=W[7:])
    assert "equal batch axes" in nufft.refusal("run", nufft.config("type1", **job))


@pytest.mark.parametrize("coils", [(), (3,)])
def test_a_single_item_with_its_own_shots_stays_one_item(nufft, coils):
    values = V[: coils[0]] if coils else V[0]
    datasets = {"k": K.reshape(1, 4, 5, 2), "v": values.reshape(1, *coils, 4, 5)}
    result = nufft.result("type1", **tables(nufft, datasets, {"points_per_item": True}))
    assert relative_error(result, exact_type1(K, values, MODES)[None]) < 1e-12


def test_three_items_of_one_coordinate_are_not_three_coordinates(nufft):
    x, c = RNG.uniform(-1, 1, (3, 4, 5, 1)), V.reshape(3, 4, 5)
    write_h5(nufft.folder / "in.h5", x=x, c=c, t=W)
    names = {"file": "in.h5", "points": "/x", "values": "/c", "targets": "/t"}
    result = nufft.result("type3", input={**names, "points_per_item": True})
    expected = np.einsum("bs,bst->bt", V, np.exp(1j * x.reshape(3, 20, 1) * W))
    assert relative_error(result, expected) < 1e-5


def test_the_summary_says_which_axis_is_combined(nufft):
    job = tables(nufft, {"v": V.T[..., None]}, {})
    config = nufft.config("type1", **job, output={"combine": "rss"})
    assert "3 items at a time: the last of the batch axes [3]" in nufft("run", config).stdout
    kept = nufft("run", config, "--set", "input.batch_axes=[1, 2]").stdout
    assert "1 item at a time: the last of the batch axes [3, 1]" in kept
