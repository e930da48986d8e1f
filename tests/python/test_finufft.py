"""kbnufft.finufft, kbnufft.cufinufft and kbnufft.as_finufft."""

import copy
import pickle
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from harness import phasors, random_complex, relative_error
from kbnufft import cufinufft, finufft

RNG = np.random.default_rng(31)
X = RNG.uniform(-np.pi, np.pi, (3, 2000))
S = RNG.uniform(-8, 8, (3, 700))
SHAPES = [(301,), (21, 16), (6, 9, 8)]


@pytest.fixture
def package(library):
    return cufinufft if library.on_gpu else finufft


def matrix_of(kind, modes, sign):
    """From the points to the modes or targets, as [results, points]."""
    points = X[: len(modes)]
    if kind == 3:
        return np.exp(sign * 1j * S[: len(modes)].T @ points)
    return phasors(points.T, modes, sign).reshape(2000, -1).T


@pytest.mark.parametrize("kind", [1, 2, 3])
@pytest.mark.parametrize("modes", SHAPES)
def test_plans_their_adjoints_and_the_simple_calls(library, package, kind, modes):
    make, read, dimensions = library.make, library.to_numpy, len(modes)
    points = [make(each) for each in X[:dimensions]]
    targets = [make(each) for each in S[:dimensions]] if kind == 3 else []
    matrix = matrix_of(kind, modes, -1).T if kind == 2 else matrix_of(kind, modes, +1)
    data = random_complex(RNG, (2, *modes) if kind == 2 else (2, 2000))
    expected = data.reshape(2, -1) @ matrix.T

    plan = package.Plan(kind, dimensions if kind == 3 else modes, 2, 1e-9, dtype="complex128")
    plan.setpts(*points, *[None] * (3 - dimensions), *targets)
    result = plan.execute(make(data))
    assert type(result) is type(points[0])
    assert relative_error(read(result).reshape(2, -1), expected) < 1e-9
    out = make(0 * data)
    assert plan.execute_adjoint(result, out) is out
    assert relative_error(read(out).reshape(2, -1), expected @ matrix.conj()) < 2e-9

    simple = getattr(package, f"nufft{dimensions}d{kind}")
    more = [modes] if kind == 1 else targets
    result = simple(*points, make(data[0].conj()), *more, eps=1e-9, isign=0 if kind == 2 else -2)
    assert relative_error(read(result).ravel(), expected[0].conj()) < 1e-9


@pytest.mark.parametrize(
    ("dtype", "eps", "bound"),
    [("c8", 1e-6, 1e-6), ("c8", 1e-12, 1e-6), ("c16", 1e-16, 1e-13), ("c16", 5, 0.1)],
)
def test_any_sensible_eps_and_any_hint_is_taken(library, package, dtype, eps, bound):
    points, values = X.astype(np.finfo(dtype).dtype), random_complex(RNG, 2000, dtype)
    arrays = [library.make(each) for each in (*points, values)]
    result = package.nufft3d1(*arrays, (6, 9, 8), eps=eps, upsampfac=1.0, modeord=1, debug=2)
    expected = np.fft.ifftshift(np.tensordot(values, phasors(points.T, (6, 9, 8), +1), 1))
    assert library.to_numpy(result).dtype == dtype
    assert relative_error(library.to_numpy(result), expected) < bound


@pytest.mark.parametrize("modes", [(40, 32), (41, 3)])
def test_spreading_alone_is_onto_finuffts_grid(library, package, modes):
    option = "gpu_spreadinterponly" if library.on_gpu else "spreadinterponly"
    plan = package.Plan(1, modes, dtype="complex128", upsampfac=2, **{option: 1})

    def spread(points, values):
        plan.setpts(*map(library.make, points))
        return library.to_numpy(plan.execute(library.make(values)))

    cell = np.array([[7], [2]])
    one = spread(-np.pi + 2 * np.pi * cell / np.array(modes)[:, None], np.ones(1, complex))
    assert np.unravel_index(abs(one).argmax(), modes) == (7, 2)
    values, grid = random_complex(RNG, 2000), random_complex(RNG, modes)
    many = spread(X[:2], values)
    assert abs(many.sum() - one.sum() * values.sum()) < 1e-5 * abs(one.sum()) * 2000**0.5
    back = library.to_numpy(plan.execute_adjoint(library.make(grid)))
    assert abs(np.vdot(grid, many) - np.vdot(back, values)) < 1e-9


def test_no_points_and_no_modes(library, package):
    make, read = library.make, library.to_numpy
    assert not read(package.nufft1d1(make(X[0, :0]), make(np.ones(0, complex)), 4)).any()
    out = make(np.ones(2000, complex))
    package.nufft1d2(make(X[0]), make(np.ones(0, complex)), out=out)
    assert not read(out).any()


@pytest.mark.parametrize("clone", [copy.copy, lambda plan: pickle.loads(pickle.dumps(plan))])
def test_a_copied_plan_is_independent(library, package, clone):
    plan, values = package.Plan(1, 9, dtype="complex128"), library.make(np.ones(2000, complex))
    plan.setpts(library.make(X[0]))
    before, other = library.to_numpy(plan.execute(values)), clone(plan)
    assert relative_error(library.to_numpy(other.execute(values)), before) < 1e-12
    other.setpts(library.make(X[1]))
    assert relative_error(library.to_numpy(plan.execute(values)), before) < 1e-12


C = np.ones(2000, complex)


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda: finufft.Plan(4, 8), RuntimeError, "transform type invalid"),
        (lambda: finufft.Plan(1, 8, eps=1e-30), RuntimeError, "eps tolerance too small"),
        (lambda: finufft.Plan(1, 8, eps="tight"), TypeError, "eps"),
        (lambda: finufft.Plan(1, 8, n_trans=0), RuntimeError, "n_trans"),
        (lambda: finufft.Plan(1, -8), RuntimeError, "n_modes"),
        (lambda: finufft.Plan(1, 8, dtype="float32"), RuntimeError, "dtype"),
        (lambda: finufft.Plan(1, 8).execute(C), RuntimeError, "setpts"),
        (lambda: finufft.Plan(1, (8, 8)).setpts(X[0]), RuntimeError, "y must be a vector"),
        (lambda: finufft.Plan(1, (2**20,) * 3).setpts(*X), RuntimeError, "modes"),
        (lambda: finufft.nufft1d1(X[0] * np.nan, C, 8), RuntimeError, "points"),
        (lambda: finufft.nufft1d1(X[0], C[1:], 8), RuntimeError, "c.size"),
        (lambda: finufft.nufft1d1(X[0], C.real, 8), TypeError, "`data`"),
        (lambda: finufft.nufft1d1(X[0], C, out=C[:16:2]), TypeError, "`out`"),
        (lambda: finufft.nufft1d2(X[0], C, out=C[:5].copy()), RuntimeError, "out has the shape"),
        (lambda: finufft.nufft1d3(X[0], C, S[0], out=C[:5].copy()), RuntimeError, "out has"),
        (lambda: cufinufft.Plan(1, 8, nthreads=2), TypeError, "nthreads"),
        (lambda: cufinufft.Plan(1, 8, gpu_device_id=99), RuntimeError, "GPU"),
        (lambda: cufinufft.nufft1d1(X[0], C, 8), TypeError, "GPU array"),
    ],
)
def test_misuse_raises_finuffts_error_types(call, error, named):
    with pytest.raises(error, match=named):
        call()


def test_strided_input_is_copied_with_a_warning():
    with pytest.warns(UserWarning, match="`x`"):
        result = finufft.nufft1d1(X[0, ::2], C[:1000], 8)
    assert relative_error(result, phasors(X[:1, ::2].T, (8,), +1).sum(0)) < 1e-6


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(
    "protocol", [["__cuda_array_interface__"], ["__dlpack__", "__dlpack_device__"]]
)
def test_any_gpu_array_and_addresses_as_toolkits_pass_them(protocol):
    cupy = pytest.importorskip("cupy")

    def foreign(array):
        members = {name: staticmethod(getattr(array, name)) for name in protocol[1:] and protocol}
        return type("Foreign", (), members or {protocol[0]: getattr(array, protocol[0])})()

    points, values, out = cupy.array(X[:2]), cupy.array(C), cupy.zeros((5, 4), complex)
    expected = phasors(X[:2].T, (5, 4), +1).sum(0)
    cufinufft.nufft2d1(*map(foreign, points), foreign(values), out=foreign(out))
    assert relative_error(out.get(), expected) < 1e-6
    plan = cufinufft.Plan(1, (5, 4), dtype="complex128")
    addresses = map(cufinufft._compat.get_array_ptr, points[::-1])
    assert plan._setpts(plan._plan, 2000, *addresses, None, 0, None, None, None) == 0
    assert relative_error(plan.execute(values).get(), expected) < 1e-6


def test_the_helpers_that_programs_take_from_cufinufft(library):
    if not library.on_gpu:
        pytest.skip("they take GPU arrays")
    compat, numbers = cufinufft._compat, np.arange(6.0).reshape(2, 3)
    turned = library.make(numbers).T
    assert compat.array_can_contiguous(turned) and not compat.is_array_contiguous(turned)
    dense = compat.array_contiguous(turned)
    assert compat.is_array_contiguous(dense)
    assert np.array_equal(library.to_numpy(dense), numbers.T)
    assert compat.get_array_module(dense) == ("torch" if hasattr(dense, "data_ptr") else "generic")
    with pytest.raises(TypeError, match="`x` must be a vector"):
        cufinufft.Plan(1, (4, 4), dtype="complex128").setpts(numbers)


PROGRAM = textwrap.dedent("""
    import multiprocessing, subprocess, sys

    def whose(_=None):
        import finufft
        from cufinufft._compat import get_array_ptr
        from finufft._interfaces import Plan
        assert finufft._finufft.lib.omp_get_max_threads() >= 1
        return Plan.__module__

    if __name__ == "__main__":
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(whose(), *pool.map(whose, [0]), sys.argv[1:], flush=True)
        subprocess.run([sys.executable, "-c", "import finufft; print(finufft.Plan.__module__)"])
        sys.exit(7)
""")


@pytest.mark.parametrize(
    "words",
    [
        ["-m", "kbnufft.as_finufft", "program.py"],
        ["-Bm", "kbnufft.as_finufft", "-m", "program"],
        ["importing.py"],
    ],
)
def test_an_unchanged_program_and_its_workers_run_on_us(tmp_path, words):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "importing.py").write_text("import kbnufft.as_finufft\n" + PROGRAM)
    done = subprocess.run(
        [sys.executable, *words, "-h", "a b"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "kbnufft.finufft kbnufft.finufft ['-h', 'a b']\nkbnufft.finufft\n", done
    assert done.returncode == 7
