"""Decorators for kernels: loops that Numba compiles once for each machine. They release the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])
AHEAD = 12
"""How many rows early to `prefetch`."""


def kernel(function: F) -> F:
    """Compiles a function. It may call only kernels in its own file, or the cache goes stale."""
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def lean_kernel(function: F) -> F:
    """Compiles a kernel that allocates no arrays, and so can skip reference counting."""
    options = {"nogil": True, "cache": True, "error_model": "numpy"}
    return cast(F, numba.njit(_nrt=False, forceinline=True, **options)(function))


def _prefetch(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        stride = builder.extract_value(view.strides, 0)
        index = context.cast(builder, arguments[1], row, numba.intp)
        start = builder.gep(
            builder.bitcast(view.data, cgutils.voidptr_t), [builder.mul(index, stride)]
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for byte in (start, builder.gep(start, [builder.sub(stride, stride.type(1))])):
            builder.call(hint, [byte, *map(cgutils.int32_t, (0, 3, 1))])

    return numba.void(array, row), generate


prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""Starts to load both ends of an array's row. Scattered slots otherwise wait on memory in turn."""
