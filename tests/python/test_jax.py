"""kbnufft.jax against the same sums written in JAX itself."""

import os

import numpy as np
import pytest
from harness import lack_gpu, relative_error
from test_plans import MODES, F, K, T, V, W

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
jnp = jax.numpy
operators = pytest.importorskip("kbnufft.jax")
kbnufft = pytest.importorskip("kbnufft")

TIGHT = {"tolerance": 1e-11}
GRID = np.stack(np.meshgrid(*[np.fft.fftfreq(n, 1 / n) for n in MODES], indexing="ij"), -1)


@pytest.fixture(params=["cpu", "gpu"], autouse=True)
def device(request):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
        if jax.default_backend() != "gpu":
            lack_gpu("this JAX has no GPU")
    with jax.default_device(jax.devices(request.param)[0]), jax.enable_x64(True):
        yield


def ours(points, image, targets, weights):
    options = {"mode_order": "fft", "units": "cycles-per-fov", **TIGHT}
    values = operators.type2(points, image, **options)
    back = operators.type1(points / 2, values, MODES, weights=weights, sign=-1, **options)
    far = operators.type3(points, values, targets, weights=weights, origin=0.5, **TIGHT)
    return jnp.concatenate([back.ravel(), far])


def exact(points, image, targets, weights):
    phases = 2 * np.pi * (GRID / MODES) @ points.T
    values = jnp.tensordot(image, jnp.exp(-1j * phases), 2) * weights
    far = jnp.exp(1j * targets @ (points - 0.5).T) @ values
    return jnp.concatenate([(jnp.exp(-0.5j * phases) @ values).ravel(), far])


def loss_of(function):
    return lambda *inputs: jnp.abs(function(*inputs) - 1j).sum()


ALL = (0, 1, 2, 3)
INPUTS = (K, F, T, W)
TRANSFORMS = {
    "jit": lambda f: jax.jit(f),
    "grad": lambda f: jax.jit(jax.grad(loss_of(f), ALL)),
    "jvp": lambda f: jax.jit(lambda *x: jax.jvp(f, x, tuple(each[::-1] for each in x))),
    "hessian": lambda f: jax.jit(
        lambda *x: jax.jvp(jax.grad(loss_of(f), ALL), x, tuple(each[::-1] for each in x))
    ),
    "vmap over images": lambda f: jax.jit(
        lambda x, c, t, w: jax.vmap(f, (None, 2, None, None))(x, jnp.stack([c, c * c], 2), t, w)
    ),
    "vmap over points": lambda f: jax.jit(
        lambda x, *rest: jax.vmap(lambda y: jax.grad(loss_of(f))(y, *rest))(jnp.stack([x, x / 3]))
    ),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_agree_with_the_exact_sums(name):
    actual, expected = (jax.tree.leaves(TRANSFORMS[name](f)(*INPUTS)) for f in (ours, exact))
    for one, other in zip(actual, expected, strict=True):
        assert relative_error(np.asarray(one), np.asarray(other)) < 1e-8


def test_the_compiled_program_calls_no_python():
    text = jax.jit(ours).lower(*INPUTS).as_text()
    assert "@kbnufft" in text
    assert "callback" not in text


def test_single_precision_sets_and_density_as_the_plain_function():
    points, values = K.reshape(2, 150, 2), V.reshape(2, 150).astype("c8")
    options = {"points_per_item": True, "density": "pipe-menon", "oversampling": 2.0}
    with jax.enable_x64(False):
        image = operators.type1(points, values, MODES, **options)
        with pytest.raises(ValueError, match="jax_enable_x64"):
            operators.type1(K, V, MODES, **TIGHT)
    assert image.dtype == np.complex64
    assert relative_error(np.asarray(image), kbnufft.type1(points, values, MODES, **options)) < 2e-5


def test_no_points_give_zeros():
    assert not operators.type1(K[:0], V[:0], MODES).any()
    assert operators.type2(K[:0], F).shape == (0,)


def test_misuse_names_the_argument():
    with pytest.raises(ValueError, match="values"):
        operators.type1(K, V[1:], MODES)
    with pytest.raises(TypeError, match="eps"):
        operators.type2(K, F, eps=1e-3)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="points: coordinate 1"):
        operators.type2(K * [1, np.nan], F).block_until_ready()
