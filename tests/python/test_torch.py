"""kbnufft.torch under PyTorch's transforms, compiler and graphs; and the life of its plans."""

import copy
import gc
import io
import subprocess
import sys
from types import SimpleNamespace

import pytest
from harness import exact_type1, exact_type2, relative_error
from test_plans import MODES, F, K, T, V

torch = pytest.importorskip("torch")
operators = pytest.importorskip("kbnufft.torch")
plans = pytest.importorskip("kbnufft.torch._plans")

TIGHT = {"tolerance": 1e-10}


@pytest.fixture(params=["cpu", "cuda"])
def tensors(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return [torch.tensor(array, device=request.param) for array in (K, F, T)]


def assert_close(actual, expected, bound=1e-9):
    expected = expected.numpy(force=True) if torch.is_tensor(expected) else expected
    assert relative_error(actual.numpy(force=True), expected) < bound


def loss(points, image, targets):
    """It goes through every operator."""
    values = operators.type2(points, image, **TIGHT)
    density = operators.density_weights(points.detach(), MODES)
    back = operators.type1(points, values, MODES, weights=density, **TIGHT)
    back = operators.normal(points, back, **TIGHT) / 300
    solved = operators.inverse(
        points, values, MODES, regularization=9.0, residual=1e-8, iterations=99, **TIGHT
    )
    far = operators.type3(points, values, targets, **TIGHT)
    return (back + solved).abs().square().sum() + far.abs().sum()


def gradients(function, inputs):
    leaves = [each.clone().requires_grad_() for each in inputs]
    return torch.autograd.grad(function(*leaves), leaves)


def test_the_compiler_takes_the_whole_graph_and_its_gradients(tensors):
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    for actual, expected in zip(
        gradients(compiled, tensors), gradients(loss, tensors), strict=True
    ):
        assert_close(actual, expected, 1e-7)


def test_the_compiler_follows_a_changing_number_of_points(tensors):
    points, image, _ = tensors
    compiled = torch.compile(
        lambda x, f: operators.type2(x, f, **TIGHT),
        fullgraph=True,
        backend="aot_eager",
        dynamic=True,
    )
    for count in (300, 200, 100):
        assert_close(compiled(points[:count], image), exact_type2(K[:count], F, MODES))


def test_functional_transforms_agree_with_autograd(tensors):
    expected = gradients(loss, tensors)
    points, image, targets = tensors
    assert_close(torch.func.grad(loss, 1)(points, image, targets), expected[1], 1e-7)
    change = torch.ones_like(points)
    _, slope = torch.func.jvp(lambda x: loss(x, image, targets), (points,), (change,))
    assert_close(slope, expected[0].sum(), 1e-6)


@pytest.mark.parametrize("axes", [(0, None, None), (None, 0, None), (None, None, 0), (1, 2, 0)])
def test_vmap_is_a_loop(tensors, axes):
    pairs = list(zip(tensors, axes, strict=True))
    mapped = [each if axis is None else torch.stack([each, each / 2], axis) for each, axis in pairs]
    halved = [each if axis is None else each / 2 for each, axis in pairs]
    expected = torch.stack([loss(*tensors), loss(*halved)])
    assert_close(torch.vmap(loss, axes)(*mapped), expected, 1e-6)


def test_an_exported_module_keeps_its_gradients():
    module, image = operators.Plan(torch.tensor(K), MODES, **TIGHT), torch.tensor(F)
    exported = torch.export.export(module, (image,)).module()
    (gradient,) = gradients(lambda f: exported(f).real.sum(), [image])
    assert_close(gradient, exact_type1(K, V * 0 + 1, MODES))


@pytest.mark.parametrize("from_points", [True, False])
def test_an_eager_call_is_one_node_with_the_operators_gradients(tensors, from_points):
    points, image, _ = tensors
    source = (image.new_tensor(V) if from_points else image).conj().requires_grad_()

    def gradients(points):
        transform = operators.type1 if from_points else operators.type2
        result = transform(points, source, MODES, **TIGHT)
        outer = torch.stack([result.detach(), 2j * result.detach()])
        (many,) = torch.autograd.grad(result, source, outer, True, is_grads_batched=True)
        (first,) = torch.autograd.grad(result.abs().square().sum(), source, create_graph=True)
        return result, many, first, torch.autograd.grad(first.abs().sum(), source)[0]

    eager, general = gradients(points), gradients(points.clone().requires_grad_())
    assert eager[0].grad_fn.next_functions[0][0].variable is source
    for actual, expected in zip(eager, general, strict=True):
        assert_close(actual, expected)


def test_a_tracer_of_real_tensors_sees_the_operator(tensors):
    from torch.fx.experimental.proxy_tensor import make_fx

    points, image, _ = tensors
    traced = make_fx(lambda k, f: operators.type2(k, f, **TIGHT))(points, image)
    assert_close(traced(points / 2, 3 * image), exact_type2(K / 2, 3 * F, MODES))


@pytest.mark.parametrize("calls", [1, 3])
@pytest.mark.parametrize("place", [(0, 0), (-1, -1)])
def test_points_that_change_unseen_are_noticed(tensors, calls, place):
    points, image, _ = tensors
    for _ in range(calls):
        assert_close(operators.type2(points, image, **TIGHT), exact_type2(K, F, MODES))
    points.data[place] /= 2
    moved = points.numpy(force=True)
    assert_close(operators.type2(points, image, **TIGHT), exact_type2(moved, F, MODES))


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_backward_pass_compares_points_only_if_its_plan_has_had_others(
    tensors, monkeypatch, create_graph
):
    points, image, _ = tensors
    image.requires_grad_()
    comparisons, equal = [], torch.equal
    monkeypatch.setattr(torch, "equal", lambda *pair: comparisons.append(1) or equal(*pair))
    first, second = (operators.type2(points, image, **TIGHT).real.sum() for _ in range(2))
    expected = exact_type1(K, V * 0 + 1, MODES)
    comparisons.clear()
    with monkeypatch.context() as patch:
        # A GPU compares by a kernel, which this stands in for.
        spy = SimpleNamespace(start=lambda *_: comparisons.append(1), are_equal=lambda: True)
        patch.setattr(
            next(reversed(plans._entries.values())), "comparison", spy if points.is_cuda else None
        )
        (gradient,) = torch.autograd.grad(first, image, create_graph=create_graph)
    assert_close(gradient.detach(), expected)
    assert not comparisons

    points.data /= 2
    operators.type2(points, image, **TIGHT)
    points.data *= 2
    assert_close(torch.autograd.grad(second, image)[0], expected)


def test_a_plan_serves_both_passes_and_ends_with_its_points():
    operators.clear_plans()
    points, image = torch.tensor(K), torch.tensor(F, requires_grad=True)
    kept = operators.type2(points, image).abs().sum()
    kept.backward()
    assert len(plans._entries) == 1
    del points
    gc.collect()
    assert not plans._entries


def test_a_module_keeps_its_plan_among_many():
    operators.clear_plans()
    module, image = operators.Plan(torch.tensor(K), MODES), torch.tensor(F)
    module(image)
    (entry,) = plans._entries.values()
    others = [torch.tensor(K + shift) for shift in range(20)]
    for points in others:
        operators.type2(points, image)
    assert entry in plans._entries.values()
    assert len(plans._entries) < 10


def test_a_module_is_copied_saved_moved_and_trained(tensors):
    points, image, _ = tensors
    module = operators.Plan(torch.nn.Parameter(points.cpu()), MODES, sign=-1, **TIGHT)
    module(image.cpu())
    file = io.BytesIO()
    torch.save(module, file)
    file.seek(0)
    for other in (copy.deepcopy(module), torch.load(file, weights_only=False)):
        other.to(image.device)
        assert_close(other(image), exact_type2(K, F, MODES, +1))
        other(image).abs().sum().backward()
        torch.optim.SGD(other.parameters(), 0.01).step()
        assert_close(other(image), exact_type2(other.points.numpy(force=True), F, MODES, +1))
    assert_close(module.type1(torch.tensor(V)), exact_type1(K, V, MODES, -1))


@pytest.mark.usefixtures("gpu")
def test_a_cuda_graph_replays_a_training_step_and_refuses_stale_points():
    points = torch.tensor(K, device="cuda")
    image = torch.tensor(F, device="cuda", requires_grad=True)

    def step():
        values = operators.type2(points, image, oversampling=2.0, **TIGHT)
        return torch.autograd.grad(values.abs().square().sum() / 2, image)[0]

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        gradient = step()
    image.data *= 2
    operators.clear_plans()
    graph.replay()
    assert_close(gradient, exact_type1(K, exact_type2(K, 2 * F, MODES), MODES))
    points /= 2
    graph.replay()
    assert gradient.isnan().all()


def test_a_script_that_ends_with_a_live_graph_exits_quietly():
    script = (
        "import torch, kbnufft.torch\n"
        "image = torch.ones(8, requires_grad=True)\n"
        "loss = kbnufft.torch.type2(torch.rand(9), image).abs().sum()\n"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda x, f: operators.type2(K, f), TypeError, "points"),
        (lambda x, f: operators.type2(x, f, eps=1), TypeError, "eps"),
        (lambda x, f: operators.type2(x / 0, f), ValueError, "points"),
        (lambda x, f: operators.type1(x, f, MODES), ValueError, "values"),
        (lambda x, f: operators.normal(x, f, weights=x), ValueError, "weights"),
        (lambda x, f: operators.normal(x, f, coil_maps=f), ValueError, "coil_maps"),
        (lambda x, f: operators.inverse(x, x[:, 0], MODES, regularization=-1), ValueError, "regul"),
    ],
)
def test_misuse_names_the_argument(call, error, named):
    with pytest.raises(error, match=named):
        call(torch.tensor(K), torch.tensor(F))
