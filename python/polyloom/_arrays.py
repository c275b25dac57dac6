"""What a call needs from NumPy, pyopencl, CuPy and PyTorch, each imported only by its user."""

from __future__ import annotations

import sys
from itertools import product
from typing import Any

import numpy as np

from polyloom.diagnostic import ArgumentTypeError, ArgumentValueError

Dims = tuple[int, ...]

_DLPACK_CUDA = (2, 13)  # Device memory and managed memory.
_LEGACY_DEFAULT_STREAM = 1


def empty_numpy(shape: Dims, dtype: np.dtype[Any], strides: Dims, offset: int, size: int) -> Any:
    return np.ndarray(shape, dtype, np.empty(size, np.uint8).data, offset, strides)


def empty_opencl(
    queue: Any,
    allocator: Any,
    shape: Dims,
    dtype: np.dtype[Any],
    strides: Dims,
    offset: int,
    size: int,
) -> Any:
    import pyopencl as cl
    import pyopencl.array as cl_array

    data = None
    if size and allocator is not None:
        data = allocator(size)
    elif size:
        data = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)
    return cl_array.Array(
        queue, shape, dtype, allocator=allocator, data=data, offset=offset, strides=strides
    )


def to_numpy(array: Any, queue: Any) -> Any:
    if hasattr(array, "base_data"):
        return array.get(queue)
    if hasattr(array, "cpu"):
        return array.cpu().numpy()
    return array.get() if hasattr(array, "get") else np.asarray(array)


def opencl_library(queue: Any) -> str:
    """The file that links the OpenCL loader that made *queue*."""
    cl = sys.modules.get("pyopencl")
    if cl is None or not isinstance(queue, cl.CommandQueue):
        raise ArgumentTypeError(
            f"a kernel's only positional argument is a pyopencl queue, not {type(queue).__name__}"
            "\n  fix: pass arrays by name, as in knl(a=a)"
        )
    return str(cl._cl.__file__)


def image_layout(image: Any) -> Any:
    """An array without memory that has the shape and dtype with which kernels see *image*."""
    import pyopencl as cl

    channel_type = cl.channel_type.to_string(image.format.channel_data_type)
    dtype = {"SIGNED": "int32", "UNSIGNED": "uint32"}.get(channel_type.split("_")[0], "float32")
    channels = image.format.channel_count
    shape = tuple(n for n in (image.depth, image.height, image.width) if n)
    return np.broadcast_to(np.zeros((), dtype), (*shape, channels) if channels > 1 else shape)


def split_parts(name: str, whole: Any, counts: list[int | None]) -> list[Any]:
    """The arrays of an argument with separate axes, from one array or from nested sequences.

    *counts* has the length of each separate axis, and None for the others.
    """
    separate = tuple(count for count in counts if count is not None)
    refusal = f"'{name}' has separate axes, so it must hold {' x '.join(map(str, separate))} arrays"
    if getattr(whole, "dtype", "O") != "O" and whole.ndim == len(counts):
        if any(count not in (None, extent) for count, extent in zip(counts, whole.shape)):
            raise ArgumentValueError(refusal)
        indices = ([slice(None)] if count is None else range(count) for count in counts)
        return [whole[(*index, ...)] for index in product(*indices)]
    arrays = [whole]
    for count in separate:
        if not all(hasattr(outer, "__len__") and len(outer) >= count for outer in arrays):
            raise ArgumentValueError(refusal)
        arrays = [outer[index] for outer in arrays for index in range(count)]
    return arrays


def torch_stream(ordinal: int) -> Any:
    # The public current_stream() takes longer than a launch.
    return sys.modules["torch"]._C._cuda_getCurrentRawStream(ordinal)


def cupy_stream(ordinal: int) -> Any:
    return sys.modules["cupy"].cuda.get_current_stream(ordinal).ptr


def export_dlpack(array: Any, stream: int) -> Any:
    """The capsule of *array*, whose pending work *stream* then waits for."""
    if array.__dlpack_device__()[0] in _DLPACK_CUDA:
        return array.__dlpack__(stream=stream or _LEGACY_DEFAULT_STREAM)
    return array.__dlpack__()


def empty_cupy(
    ordinal: int, shape: Dims, dtype: np.dtype[Any], strides: Dims, offset: int, size: int
) -> Any:
    cupy = sys.modules["cupy"]
    with cupy.cuda.Device(ordinal):
        memory = cupy.cuda.alloc(size)
        return cupy.ndarray(shape, dtype, memory + offset if offset else memory, strides)


def empty_torch(
    ordinal: int | None, shape: Dims, dtype: np.dtype[Any], strides: Dims, offset: int, size: int
) -> Any:
    torch = sys.modules["torch"]
    if dtype.names:
        raise ArgumentTypeError(f"PyTorch has no dtype for an output of {dtype}")
    step = dtype.itemsize
    device = "cpu" if ordinal is None else torch.device("cuda", ordinal)
    storage = torch.empty(size // step, dtype=getattr(torch, dtype.name), device=device)
    return storage.as_strided(shape, [stride // step for stride in strides], offset // step)
