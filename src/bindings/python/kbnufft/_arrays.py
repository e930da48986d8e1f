"""NumPy, CuPy and PyTorch behind one small interface. Only NumPy is ever imported here."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

Array = Any
Shape = tuple[int, ...]

REAL = ("float32", "float64")
COMPLEX = ("complex64", "complex128")
"""Both by `is_double`."""


class GradientRefusal(TypeError):
    """A plain function was given a tensor whose derivative it would drop."""

    def __init__(self, name: str, advice: str = "use kbnufft.torch, or detach it") -> None:
        super().__init__(f"{name} requires gradients: {advice}")
        self.name, self.advice = name, advice

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.advice)


@contextmanager
def without_gradients() -> Iterator[None]:
    """Around a function that kbnufft.torch cannot differentiate either."""
    try:
        yield
    except GradientRefusal as refusal:
        raise GradientRefusal(refusal.name, "this function has none, so detach it") from None


class Kind:
    """NumPy arrays, and the model for the other kinds."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.types = {name: module.dtype(name) for name in REAL + COMPLEX}

    def check(self, array: Array, name: str) -> None:
        if array.dtype.kind not in "biufc":
            raise TypeError(f"{name} must hold numbers, not {array.dtype}")

    def is_complex(self, array: Array) -> bool:
        return bool(array.dtype.kind == "c")

    def fits_single(self, array: Array) -> bool:
        return bool(array.dtype.itemsize <= {"c": 8, "f": 4}.get(array.dtype.kind, 2))

    def device(self, array: Array) -> int | None:
        """The number of its GPU."""
        return None

    def stream(self, device: int) -> tuple[int, object]:
        """The handle of a GPU's current stream, and what keeps it alive."""
        return 0, None

    def dense(self, array: Array, dtype: str, copy: bool = False) -> Array:
        """In C order and of that type: the array itself where it is so already."""
        return array.astype(self.types[dtype], order="C", copy=copy or not array.flags.aligned)

    def empty(self, like: Array, shape: Shape, dtype: str) -> Array:
        return self.module.empty(shape, self.types[dtype])

    def is_writable(self, array: Array) -> bool:
        return bool(array.flags.writeable)

    def mark_written(self, array: Array) -> None:
        """Tells the array's library that its numbers were changed behind its back."""

    def export(self, array: Array) -> object:
        """What `_core` takes."""
        return array

    def to_host(self, array: Array) -> Array:
        return array

    def from_host(self, like: Array, array: Array) -> Array:
        return array


class CuPy(Kind):
    def device(self, array: Array) -> int | None:
        return int(array.device.id)

    def stream(self, device: int) -> tuple[int, object]:
        stream = self.module.cuda.get_current_stream(device)
        return stream.ptr, stream

    def dense(self, array: Array, dtype: str, copy: bool = False) -> Array:
        if not copy and array.dtype == self.types[dtype] and array.flags.c_contiguous:
            return array
        with array.device:
            return array.astype(self.types[dtype], order="C")

    def empty(self, like: Array, shape: Shape, dtype: str) -> Array:
        with like.device:
            return self.module.empty(shape, self.types[dtype])

    def is_writable(self, array: Array) -> bool:
        return True

    def export(self, array: Array) -> object:
        return array.__dlpack__(stream=-1)  # No waiting: the work goes on the array's own stream.

    def to_host(self, array: Array) -> Array:
        return array.get()

    def from_host(self, like: Array, array: Array) -> Array:
        with like.device:
            return self.module.asarray(array)


class Torch(Kind):
    def __init__(self, module: Any) -> None:
        self.module = module
        self.types = {name: getattr(module, name) for name in REAL + COMPLEX}
        self.to_dlpack = module.utils.dlpack.to_dlpack
        self.unpack_dual = module.autograd.forward_ad.unpack_dual
        self.is_transformed = module._C._functorch.is_functorch_wrapped_tensor
        # The public way makes a Stream object, which takes longer than all the rest of a call.
        self.raw_stream = getattr(module._C, "_cuda_getCurrentRawStream", None)

    def check(self, array: Array, name: str) -> None:
        is_tracked = array.requires_grad and self.module.is_grad_enabled()
        if is_tracked or self.unpack_dual(array).tangent is not None:
            raise GradientRefusal(name)
        if self.is_transformed(array):
            raise GradientRefusal(name, "use kbnufft.torch within torch.func and torch.vmap")
        if array.layout != self.module.strided:
            raise TypeError(f"{name} must be a dense tensor, not {array.layout}")
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"{name} is on the device {array.device}; give a CPU or CUDA tensor")

    def is_complex(self, array: Array) -> bool:
        return bool(array.dtype.is_complex)

    def fits_single(self, array: Array) -> bool:
        dtype = array.dtype
        return bool(
            dtype.itemsize <= (8 if dtype.is_complex else 4 if dtype.is_floating_point else 2)
        )

    def device(self, array: Array) -> int | None:
        return array.get_device() if array.is_cuda else None

    def stream(self, device: int) -> tuple[int, object]:
        if self.raw_stream:
            return self.raw_stream(device), None  # PyTorch never destroys a stream.
        return self.module.cuda.current_stream(device).cuda_stream, None

    def is_dense(self, array: Array) -> bool:
        # A tensor may stand for the conjugate or the negative of what it stores, or for zeros that
        # it does not store at all.
        is_lazy = array.is_conj() or array.is_neg() or array._is_zerotensor()
        return array.is_contiguous() and not is_lazy

    def dense(self, array: Array, dtype: str, copy: bool = False) -> Array:
        if not copy and array.dtype == self.types[dtype] and self.is_dense(array):
            return array
        return self.empty(array, array.shape, dtype).copy_(array)

    def empty(self, like: Array, shape: Shape, dtype: str) -> Array:
        return like.new_empty(shape, dtype=self.types[dtype])

    def is_writable(self, array: Array) -> bool:
        return True

    def mark_written(self, array: Array) -> None:
        # Autograd then refuses a backward pass that needs the old numbers.
        if not array.is_inference():
            self.module.autograd.graph.increment_version(array)

    def export(self, array: Array) -> object:
        return self.to_dlpack(array)

    def to_host(self, array: Array) -> Array:
        if array._is_zerotensor():
            array = self.module.zeros(array.shape, dtype=array.dtype)
        return (array.float() if array.dtype == self.module.bfloat16 else array).numpy(force=True)

    def from_host(self, like: Array, array: Array) -> Array:
        return self.module.as_tensor(array, device=like.device)


NUMPY = Kind(np)
_KINDS: dict[type, Kind] = {np.ndarray: NUMPY}


def find_kind(array: Array) -> Kind | None:
    """None for all but a plain NumPy array, and the arrays of CuPy and PyTorch."""
    if known := _KINDS.get(type(array)):
        return known
    for library, class_name, adapter in (("cupy", "ndarray", CuPy), ("torch", "Tensor", Torch)):
        module = sys.modules.get(library)
        if module and isinstance(array, array_class := getattr(module, class_name)):
            kind = _KINDS.setdefault(array_class, adapter(module))
            return _KINDS.setdefault(type(array), kind)
    return None


def _has_masked_entries(array: Array) -> bool:
    if isinstance(array, list | tuple):
        return any(map(_has_masked_entries, array))
    return bool(np.ma.is_masked(array))


def adopt(array: Array, name: str) -> tuple[Kind, Array]:
    """An argument as an array of numbers, and its kind."""
    kind = find_kind(array)
    if kind is None:
        if hasattr(array, "__cuda_array_interface__"):
            raise TypeError(
                f"{name} is a GPU array of neither CuPy nor PyTorch; use their from_dlpack"
            )
        try:
            plain = np.asarray(array)
        except ValueError as error:
            raise ValueError(f"{name} is not an array: {error}") from None
        if _has_masked_entries(array):
            raise TypeError(f"{name} has masked entries; leave them out, or fill them")
        kind, array = NUMPY, plain
    kind.check(array, name)
    return kind, array


class Operand:
    """An argument, with what is asked of it again and again."""

    __slots__ = ("array", "device", "kind", "name", "shape")

    def __init__(self, array: Array, name: str) -> None:
        self.kind, self.array = adopt(array, name)
        self.name = name
        self.shape: Shape = tuple(self.array.shape)
        self.device = self.kind.device(self.array)

    def __reduce__(self) -> tuple[Any, ...]:
        return Operand, (self.array, self.name)

    def fits_single(self) -> bool:
        return self.kind.fits_single(self.array)

    def require_real(self) -> None:
        if self.kind.is_complex(self.array):
            raise TypeError(f"{self.name} must be real, not {self.array.dtype}")

    def export(self, dtype: str) -> object:
        return self.kind.export(self.kind.dense(self.array, dtype))

    def empty(self, shape: Shape, dtype: str) -> Array:
        return self.kind.empty(self.array, shape, dtype)


def axes_before(shape: Shape, name: str, item: Shape, origin: str) -> Shape:
    """The axes before the last ones, which must be those of `item`."""
    split = len(shape) - len(item)
    if split < 0 or shape[split:] != item:
        raise ValueError(f"{name} has the shape {shape}, which must end in {item}, as {origin}")
    return shape[:split]
