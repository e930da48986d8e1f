"""GPU arrays: their current stream, graphs, and devices that do not go together."""

import kbnufft
import numpy as np
import pytest
from harness import exact_type1, random_complex, relative_error

pytestmark = pytest.mark.usefixtures("gpu")

RNG = np.random.default_rng(11)
MODES = (12, 10)
K = RNG.uniform(-3, 3, (2000, 2))
V = random_complex(RNG, 2000)
OPTIONS = {"tolerance": 1e-9, "oversampling": 2.0}


def assert_is_transform(result, factor=1):
    assert relative_error(result, exact_type1(K, factor * V, MODES)) < 1e-9


def test_torch_work_is_queued_on_the_current_stream():
    torch = pytest.importorskip("torch")
    plan = kbnufft.Plan(MODES, **OPTIONS)
    plan.set_points(torch.tensor(K, device="cuda"))
    values = torch.tensor(V, device="cuda")
    plan.type1(2 * values)  # Loading kernels would wait for the GPU.
    for factor in (2, 3):
        stream, late = torch.cuda.Stream(), torch.zeros_like(values)
        out = plan.type1(late)
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(10**9)
            torch.mul(values, factor, out=late)
            plan.type1(late, out=out)
            assert not stream.query()
            assert_is_transform(out.cpu().numpy(), factor)


def test_cupy_work_is_queued_on_the_current_stream():
    cupy = pytest.importorskip("cupy")
    pause = cupy.RawKernel(
        'extern "C" __global__ void pause() {'
        "  for (long long start = clock64(); clock64() - start < 1000000000;) {} }",
        "pause",
    )
    plan = kbnufft.Plan(MODES, **OPTIONS)
    plan.set_points(cupy.array(K))
    values, late = cupy.array(V), cupy.zeros(2000, complex)
    out = plan.type1(late)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        pause((1,), (1,), ())
        late.data.copy_from_device_async(values.data, values.nbytes)
        plan.type1(late, out=out)
        assert not stream.done
        assert_is_transform(out.get())


def test_plan_is_captured_in_a_torch_graph():
    torch = pytest.importorskip("torch")
    plan = kbnufft.Plan(MODES, **OPTIONS)
    plan.set_points(torch.tensor(K, device="cuda"))
    values = torch.tensor(V, device="cuda")
    plan.type1(values)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = plan.type1(values)
    values *= 2
    graph.replay()
    assert_is_transform(out.cpu().numpy(), 2)
    assert_is_transform(plan.type1(V))


def test_host_and_gpu_arrays_mix_and_the_values_decide_the_kind():
    cupy = pytest.importorskip("cupy")
    assert_is_transform(kbnufft.type1(K, cupy.array(V), MODES, **OPTIONS).get())
    assert_is_transform(kbnufft.type1(cupy.array(K), V, MODES, **OPTIONS))


def test_wrong_devices_are_named():
    torch = pytest.importorskip("torch")
    values = torch.tensor(V, device="cuda")
    with pytest.raises(ValueError, match="values is on a GPU"):
        kbnufft.type1(K, values, MODES, backend="cpu")
    with pytest.raises(ValueError, match="values is on GPU 0"):
        kbnufft.type1(K, values, MODES, device=1)
    plan = kbnufft.Plan(MODES)
    plan.set_points(K)
    with pytest.raises(ValueError, match="out must be on the same device"):
        plan.type1(values, out=torch.zeros(MODES, dtype=values.dtype))
