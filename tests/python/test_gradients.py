"""kbnufft.torch against finite differences."""

import kbnufft
import pytest
from test_plans import MAPS, MODES, F, K, V, W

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


def assert_all_derivatives(function, *inputs):
    """Reverse and forward mode, and the second derivatives of both mixtures."""
    common = {"nondet_tol": 1e-10, "fast_mode": True}
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, **common)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, **common)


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
    assert_all_derivatives(transform, points, source)


def test_gradients_through_gridding_of_real_values(device):
    points, values = variable((6, 2), torch.float64, device), variable(6, torch.float64, device)
    assert torch.autograd.gradcheck(
        lambda x, c: differentiable.type1(x, c, (4, 5), tolerance=1e-12, oversampling=2.0),
        (points, values),
        nondet_tol=1e-11,
        fast_mode=True,
    )


@pytest.mark.parametrize("options", [{}, {"units": "cycles", "sign": -1, "origin": (0.4, -1.0)}])
def test_type3_for_points_values_targets_and_weights(device, options):
    shapes = [(5, 2), (2, 5), (4, 2), (5,)]
    inputs = [variable(s, torch.cdouble if s == (2, 5) else torch.double, device) for s in shapes]

    def transform(x, c, t, w, module=differentiable):
        return module.type3(x, c, t, weights=w, tolerance=1e-12, **options)

    plain = transform(*[each.detach() for each in inputs], module=kbnufft)
    assert torch.allclose(transform(*inputs), plain, rtol=0, atol=1e-10)
    assert_all_derivatives(transform, *inputs)


@pytest.mark.parametrize("toeplitz", [False, True])
def test_normal_operator_for_all_its_tensors(device, toeplitz):
    arrays = [torch.tensor(a, device=device, requires_grad=True) for a in (K[:20], F, W[:20], MAPS)]

    def normal(x, f, w, maps):
        options = {"toeplitz": toeplitz, "tolerance": 1e-12, "scale": 0.1}
        return differentiable.normal(x, f, weights=w, coil_maps=maps, **options)

    x, f, w, maps = (each.detach() for each in arrays)
    coils = kbnufft.type1(x, kbnufft.type2(x, maps * f) * w, MODES) / 100
    assert torch.allclose(normal(*arrays), (maps.conj() * coils).sum(0), rtol=0, atol=1e-3)
    assert_all_derivatives(normal, *arrays)


def test_inverse_for_all_its_tensors(device):
    given = (K[:30], V[:60].reshape(2, 30), W[:30], MAPS[:, :3, :2], F[:3, :2], 0.7)
    arrays = [torch.tensor(a, device=device, requires_grad=True) for a in given]
    arrays[-1] = arrays[-1].double()
    options = {"tolerance": 1e-13, "residual": 1e-12}

    def inverse(x, c, w, maps, prior, factor, **more):
        known = {"weights": w, "coil_maps": maps, "regularization": factor, "prior": prior}
        return differentiable.inverse(x, c, (3, 2), **known, **options, **more)

    x, c, w, maps, prior, factor = (each.detach() for each in arrays)
    rest = c - kbnufft.type2(x, maps * prior, tolerance=1e-13)
    known = {"weights": w, "coil_maps": maps, "regularization": factor.item()}
    expected = prior + kbnufft.inverse(x, rest, (3, 2), **known, **options)
    assert torch.allclose(inverse(*arrays), expected, rtol=0, atol=1e-9)
    assert torch.allclose(inverse(*arrays, start=prior), expected, rtol=0, atol=1e-9)
    assert_all_derivatives(inverse, *arrays)


def test_density_weights_refuse_a_derivative_for_the_points():
    points, values = torch.tensor(K, requires_grad=True), torch.tensor(V)
    image = differentiable.type1(points, values, MODES, density="pipe-menon")
    assert torch.allclose(image, kbnufft.type1(K, values, MODES, density="pipe-menon"))
    with pytest.raises(NotImplementedError, match="detach"):
        image.abs().sum().backward()


def test_plain_functions_do_not_drop_gradients_silently():
    points, values = torch.zeros(3), variable(3, torch.float32, "cpu")
    with pytest.raises(TypeError, match=r"values requires gradients: use kbnufft\.torch"):
        kbnufft.type1(points, values, 4)
    with pytest.raises(TypeError, match="this function has none"):
        kbnufft.density_weights(values, 4)
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(TypeError, match="values requires gradients"):
        kbnufft.type1(points, forward_ad.make_dual(points.clone(), points + 1), 4)
    with pytest.raises(TypeError, match=r"kbnufft\.torch"):
        torch.vmap(lambda c: kbnufft.type1(points, c, 4))(torch.ones(2, 3))


def test_autograd_learns_that_out_was_overwritten():
    plan = kbnufft.Plan(MODES)
    plan.set_points(K)
    image = plan.type1(torch.tensor(V))
    loss = (variable(MODES, torch.cdouble, "cpu") * image).real.sum()
    plan.type1(torch.tensor(3 * V), out=image)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_tensors_of_zeros_without_memory_read_as_zeros():
    source = variable(300, torch.double, "cpu")
    (zeros,) = torch.autograd.grad(source.sgn().sum(), source)
    assert not kbnufft.type1(K, V, MODES, weights=zeros).any()
    assert not kbnufft.type1(K, zeros, MODES).any()
    assert not differentiable.type1(torch.tensor(K), zeros, MODES).any()
    assert (kbnufft.i0(zeros) == 1).all()
