"""A Numba value that holds WIDTH float32 numbers and computes on all of them at once.

The kernels add table rows picked by index into a running sum, which LLVM's loop vectoriser won't
keep in registers. Explicit vectors do, and LLVM splits them to fit whichever processor it finds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from mirtbayes.runtime.compilation import helper, kernel

WIDTH = 64
type Lanes = Any

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _FLOATS)


_lanes = _LanesType()


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTEGERS, None))


def _lower(emit: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *(_widen(context, builder, *pair) for pair in zip(arguments, signature.args)))

    return generate


def _unary(emit: Callable[..., Any], result: Any = _lanes) -> Any:
    return intrinsic(lambda typer, x: (result(x), _lower(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typer, x, y: (_lanes(x, y), _lower(emit)))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, arguments, fastmath=("reassoc", "nnan", "nsz"))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [row])


@intrinsic
def load(typer: Any, array: Any, row: Any) -> Any:
    """Row `row` of a contiguous float32 array, seen as rows of WIDTH numbers. Unchecked."""
    return _lanes(array, row), lambda *site: site[1].load(_address(*site), align=4)


@intrinsic
def store(typer: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, row, value), generate


def _define_operator(instruction: str, *operators: Any) -> None:
    apply = _binary(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=("contract",)))
    for symbol in operators:
        overload(symbol)(lambda x, y: (lambda x, y: apply(x, y)) if _lanes in (x, y) else None)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


def _each(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * WIDTH)


def _emit_exponent(builder: Any, x: Any) -> Any:
    # The offset is the bit pattern of sqrt(1/2), which centres the mantissa on 1.
    return builder.ashr(builder.sub(builder.bitcast(x, _INTEGERS), _each(0x3F3504F3)), _each(23))


def _emit_scale(builder: Any, x: Any, power: Any) -> Any:
    shift = builder.shl(builder.fptosi(power, _INTEGERS), _each(23))
    return builder.bitcast(builder.add(builder.bitcast(x, _INTEGERS), shift), _FLOATS)


def _emit_mantissa(builder: Any, x: Any) -> Any:
    shift = builder.shl(_emit_exponent(builder, x), _each(23))
    return builder.bitcast(builder.sub(builder.bitcast(x, _INTEGERS), shift), _FLOATS)


spread = _unary(lambda builder, x: x)
maximum = _binary(lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y))
minimum = _binary(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y))
largest = _unary(lambda builder, x: _call(builder, "vector.reduce.fmax", ir.FloatType(), x), types.float32)
total = _unary(
    lambda builder, x: _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), x), types.float32
)
exponent = _unary(lambda builder, x: builder.sitofp(_emit_exponent(builder, x), _FLOATS))
mantissa = _unary(_emit_mantissa)
_nearest = _unary(lambda builder, x: _call(builder, "rint", _FLOATS, x))
_times_power_of_two = _binary(_emit_scale)

LN2 = float(np.log(2))


@helper
def exp(x: Lanes) -> Lanes:
    """For x below 88; anything under -60 counts as -60, which keeps later products normal floats."""
    x = maximum(x, -60.0)
    power = _nearest(x * (1 / LN2))
    r = x - power * LN2
    series = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))
    return _times_power_of_two(1.0 + r * (1.0 + r * (0.5 + r * (1 / 6 + r * series))), power)


@helper
def log(x: Lanes) -> Lanes:
    m = mantissa(x)
    r = (m - 1.0) / (m + 1.0)
    square = r * r
    series = 2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9))))
    return exponent(x) * LN2 + r * series


@helper
def log_sum_exp(array: np.ndarray, first: int, last: int) -> Lanes:
    """Over the rows from `first` to before `last`."""
    top, mass = load(array, first), spread(0.0)
    for row in range(first + 1, last):
        top = maximum(top, load(array, row))
    for row in range(first, last):
        mass += exp(load(array, row) - top)
    return top + log(mass)


@helper
def add_to(array: np.ndarray, row: int, value: Lanes) -> None:
    store(array, row, load(array, row) + value)


@kernel
def allocate(n_rows: int) -> np.ndarray:
    """Unset rows that start on a cache line: a load that straddles two costs double."""
    buffer = np.empty(n_rows * WIDTH + 16, np.float32)
    skip = np.int64(-np.int64(buffer.ctypes.data) % 64 // 4)
    return buffer[skip : skip + n_rows * WIDTH].reshape(n_rows, WIDTH)
