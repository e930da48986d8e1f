"""Any library's array as an address, a shape and a type, which is all that the engine needs."""

import math
import sys
import warnings
from typing import Any

import numpy as np

from .. import _core
from .._arrays import NUMPY, Array, Kind, Shape, find_kind, without_gradients

_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 5: "c"}
_DLPACK_GPUS = (2, 13)  # Device memory, and managed memory.


def _is_c_order(shape: Shape, strides: Shape | None, step: int) -> bool:
    if strides is None or 0 in shape:
        return True
    for size, stride in zip(shape[::-1], strides[::-1], strict=True):
        if size > 1 and stride != step:
            return False
        step *= size
    return True


class View:
    """An argument. `kind` is None for GPU arrays of other libraries than CuPy and PyTorch."""

    def __init__(self, array: Array, name: str, on_gpu: bool) -> None:
        self.name = name
        self.is_copy = False
        self.writer: int | None = None
        """A stream on which another library may still be writing the array."""
        self.kind: Kind | None = find_kind(array)
        if self.kind is None and not on_gpu:
            self.kind, array = NUMPY, self._on_host(array)
        self._open(array)
        if on_gpu != (self.kind is None or self.device is not None):
            wanted = (
                "a GPU array" if on_gpu else "in host memory; kbnufft.cufinufft takes GPU arrays"
            )
            raise TypeError(f"Argument `{name}` must be {wanted}")

    def _on_host(self, array: Array) -> Array:
        if np.ma.is_masked(array):
            raise TypeError(f"Argument `{self.name}` has masked entries; leave them out")
        try:
            is_foreign = hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray)
            return np.from_dlpack(array) if is_foreign else np.asarray(array)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise TypeError(
                f"Argument `{self.name}` is not an array in host memory: {error}"
            ) from None

    def _open(self, array: Array) -> None:
        self.array = array
        self.device: int | None = None
        self.is_writable = True
        self.dtype: Any
        if self.kind is None:
            return self._open_foreign(array)
        self.shape: Shape = tuple(array.shape)
        self.device = self.kind.device(array)
        self.is_writable = self.kind.is_writable(array)
        if hasattr(array, "data_ptr"):
            with without_gradients():
                self.kind.check(array, f"Argument `{self.name}`")
            self.dtype = str(array.dtype).removeprefix("torch.")
            self.address, self.is_dense = array.data_ptr(), array.is_contiguous()
        else:
            self.dtype, self.is_dense = array.dtype, array.flags.c_contiguous
            self.address = array.ctypes.data if self.device is None else array.data.ptr

    def _open_foreign(self, array: Array) -> None:
        if hasattr(array, "__dlpack_device__"):
            place, self.device = map(int, array.__dlpack_device__())
            if place not in _DLPACK_GPUS:
                raise TypeError(f"Argument `{self.name}` must be a GPU array")
        if face := getattr(array, "__cuda_array_interface__", None):
            self.shape, self.dtype = tuple(face["shape"]), np.dtype(face["typestr"])
            self.address, self.is_writable = face["data"][0] or 0, not face["data"][1]
            self.is_dense = _is_c_order(self.shape, face.get("strides"), self.dtype.itemsize)
            self.writer = face.get("stream")
        elif hasattr(array, "__dlpack__"):
            self.writer = 1  # The producer orders its work before CUDA's default stream.
            opened = _core.open_dlpack(array.__dlpack__(stream=self.writer))
            self.address, self.shape, strides, code, bits, self.owner = opened
            self.dtype = np.dtype(f"{_DLPACK_KINDS.get(code, 'V')}{bits // 8}")
            self.is_dense = _is_c_order(self.shape, strides, 1)
        else:
            raise TypeError(
                f"Argument `{self.name}` must be a GPU array, with __cuda_array_interface__ or "
                f"DLPack, not {type(array).__name__}"
            )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def can_be_copied(self) -> bool:
        return self.kind is not None or package_of(self.array) == "numba"

    def _require_type(self, dtype: str) -> None:
        if self.dtype != dtype:
            raise TypeError(
                f"Argument `{self.name}` does not have the correct dtype: it is {self.dtype}, and "
                f"the plan needs {dtype}"
            )

    def _unmet(self, requirement: str) -> str:
        return f"Argument `{self.name}` does not satisfy the following requirement: {requirement}"

    def as_input(self, dtype: str) -> "View":
        self._require_type(dtype)
        if not self.is_dense and self.can_be_copied:
            warnings.warn(self._unmet("C. Copying the array, which takes time"), stacklevel=4)
        return self.made_dense(dtype)

    def made_dense(self, dtype: str) -> "View":
        """Itself, which then views a copy if need be."""
        if self.kind is not None:
            dense = self.kind.dense(self.array, dtype)
        elif self.is_dense:
            dense = self.array
        elif self.can_be_copied:
            dense = self.empty(self.shape, dtype).array
            dense[:] = self.array
        else:
            raise TypeError(self._unmet("C"))
        if dense is not self.array:
            self._open(dense)
            self.is_copy = True
        return self

    def as_output(self, dtype: str) -> "View":
        self._require_type(dtype)
        if not self.is_dense or (
            self.kind and self.kind.dense(self.array, dtype) is not self.array
        ):
            raise TypeError(self._unmet("C"))
        if not self.is_writable:
            raise TypeError(self._unmet("W"))
        if self.kind is not None:
            self.kind.mark_written(self.array)
        return self

    def empty(self, shape: Shape, dtype: str) -> "View":
        """A new array of the same library, on the same device."""
        array = self.array
        if self.kind is not None:
            made = self.kind.empty(array, shape, dtype)
        elif package_of(array) == "numba":
            made = sys.modules["numba.cuda"].device_array(shape, np.dtype(dtype))
        elif hasattr(array, "__array_namespace__"):
            space = array.__array_namespace__()
            made = space.zeros(shape, dtype=getattr(space, dtype), device=array.device)
        else:
            try:
                made = type(array)(shape, dtype=np.dtype(dtype))
            except TypeError:
                raise TypeError(
                    f"no result can be made of the type {type(array).__name__}; pass `out`"
                ) from None
        result = View(made, "out", self.kind is None or self.device is not None)
        if result.shape != shape or result.dtype != dtype:
            raise TypeError(f"no result can be made of the type {type(array).__name__}; pass `out`")
        return result


def package_of(array: Array) -> str:
    return type(array).__module__.partition(".")[0]
