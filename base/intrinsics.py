"""The machine instructions that kernels use and Numba does not offer."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable


def implement_prefetch(function: Callable[[Any, Any], None]) -> None:
    """Makes a kernel's call of `function(array, row)` a prefetch of that row."""
    type_callable(function)(lambda _: lambda array, row: types.void)
    lower_builtin(function, types.Array, types.Integer)(_prefetch)


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, row = signature.args
    view = context.make_array(array)(context, builder, arguments[0])
    stride = builder.extract_value(view.strides, 0)
    index = context.cast(builder, arguments[1], row, types.intp)
    start = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [builder.mul(index, stride)])
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for byte in (start, builder.gep(start, [builder.sub(stride, stride.type(1))])):
        builder.call(hint, [byte, *map(cgutils.int32_t, (0, 3, 1))])
    return context.get_dummy_value()
