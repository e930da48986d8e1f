"""kbnufft.torch against finite differences."""

import kbnufft
import pytest

torch = pytest.importorskip("torch")
differentiable = pytest.importorskip("kbnufft.torch")

CASES = [
    ((7,), (9,), (), {"units": "cycles"}),
    ((3, 4), (6, 2), (2,), {"sign": -1, "mode_order": "fft", "scale": "unitary"}),
    ((2, 3, 2), (2, 2, 3), (), {"spacing": [0.3, -0.2, 0.1], "origin": 0.5}),
    ((3, 4), (2, 5, 2), (2, 2), {"points_per_item": True, "units": "cycles-per-fov"}),
]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    torch.manual_seed(10)
    return request.param


def variable(shape, dtype, device):
    return torch.randn(shape, dtype=dtype, device=device, requires_grad=True)


@pytest.mark.parametrize("kind", ["type1", "type2"])
@pytest.mark.parametrize(("modes", "point_shape", "batch", "options"), CASES)
def test_gradients_for_points_and_values(device, kind, modes, point_shape, batch, options):
    samples = point_shape[int("points_per_item" in options) : -1] or point_shape
    points = variable(point_shape, torch.float64, device)
    source = variable(batch + (samples if kind == "type1" else modes), torch.complex128, device)
    options = {"tolerance": 1e-12, "threads": 1, **options}

    def transform(points, source):
        return getattr(differentiable, kind)(points, source, modes, **options)

    plain = getattr(kbnufft, kind)(points.detach(), source.detach(), modes, **options)
    assert torch.allclose(transform(points, source), plain, rtol=0, atol=1e-11)
    # Atomic sums on the GPU do not repeat to the last bit.
    assert torch.autograd.gradcheck(transform, (points, source), nondet_tol=1e-11)
    assert torch.autograd.gradgradcheck(
        transform, (points, source), nondet_tol=1e-11, fast_mode=True
    )


def test_gradients_through_gridding_of_real_values(device):
    points, values = variable((6, 2), torch.float64, device), variable(6, torch.float64, device)
    assert torch.autograd.gradcheck(
        lambda x, c: differentiable.type1(x, c, (4, 5), tolerance=1e-12, oversampling=2.0),
        (points, values),
        nondet_tol=1e-11,
        fast_mode=True,
    )


def test_plain_functions_do_not_drop_gradients_silently():
    with pytest.raises(TypeError, match=r"values requires gradients: use kbnufft\.torch"):
        kbnufft.type1(torch.zeros(3), variable(3, torch.float32, "cpu"), 4)
