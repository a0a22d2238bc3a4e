"""Sixteen floats as one value inside compiled code.

Arithmetic on `Lanes` becomes LLVM vector instructions, which LLVM maps onto whatever the processor
has: one AVX-512 register, two AVX2 registers, four NEON registers. Hot loops therefore do not depend
on the auto-vectoriser. Plain numbers mix with lanes and are repeated across them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

WIDTH = 16

# An intrinsic is called without its first argument, which type checkers cannot follow.
intrinsic: Callable[[Any], Any] = extending.intrinsic

# 2**x on [-0.5, 0.5], highest power first, to a relative error of 1e-4, and exact at 0.
_EXP2_POLYNOMIAL = (0.05500896, 0.24221137, 0.69328297, 1.0)
# Adding this to a float32 leaves the nearest integer in its lowest bits.
_ROUNDER = 1.5 * 2.0**23


class Lanes(types.Type):
    """The numba type of `WIDTH` float32 or float64 values."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def _resized(builder: Any, value: Any, target: Any) -> Any:
    if value.type == target:
        return value
    return (builder.fpext if isinstance(target.element, ir.DoubleType) else builder.fptrunc)(value, target)


def _as_lanes(context: Any, builder: Any, value: Any, source: Any, lanes: Lanes) -> Any:
    vector = context.get_value_type(lanes)
    if isinstance(source, Lanes):
        return _resized(builder, value, vector)
    scalar = context.cast(builder, value, source, lanes.dtype)
    first = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanewise(emit: Callable[..., Any], operands: tuple[Any, ...], result: Any = None) -> Any:
    """Type an operation on operands of which at least one is lanes; the first such sets the precision."""
    lanes = next(each for each in operands if isinstance(each, Lanes))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, value, kind, lanes) for value, kind in pairs))

    return (result or lanes)(*operands), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    element = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(element, context.get_value_type(Lanes(kind.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read `WIDTH` values of a C-ordered array, from flat position `index`. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return (Lanes(array.dtype)(array, types.intp), generate) if array.layout == "C" else None


@intrinsic
def splat(_: Any, array: Any, index: Any) -> Any:
    """Read one value as `load` does, into every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = builder.load(
            builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        )
        return _as_lanes(context, builder, value, array.dtype, signature.return_type)

    return (Lanes(array.dtype)(array, types.intp), generate) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes, or one number `WIDTH` times, where `load` would read them."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _as_lanes(context, builder, values[2], value, Lanes(array.dtype))
        builder.store(vector, _address(context, builder, array, *values[:2]), align=4)

    return (types.none(array, types.intp, value), generate) if array.layout == "C" else None


@intrinsic
def like(_: Any, array: Any, value: Any) -> Any:
    """Give a number, or lanes, as lanes with the precision of `array`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[1], value, signature.return_type)

    return Lanes(array.dtype)(array, value), generate


def _define_operator(function: Any, instruction: str) -> None:
    """Emit the instruction in place. An `overload` would compile a function for each pair of types."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        return getattr(builder, instruction)(x, y, flags=["contract"])

    @extending.type_callable(function)
    def _(context: Any) -> Any:
        def result(a: Any, b: Any) -> Lanes | None:
            if all(isinstance(each, Lanes | types.Number) for each in (a, b)):
                return next((each for each in (a, b) if isinstance(each, Lanes)), None)
            return None

        return result

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(emit, signature.args)[1](context, builder, signature, values)

    for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        extending.lower_builtin(function, *pair)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _select_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _first_lane(builder: Any, value: Any) -> Any:
    return builder.extract_element(value, ir.IntType(32)(0))


def _call(builder: Any, name: str, value: Any) -> Any:
    full_name = f"llvm.{name}.v{WIDTH}{value.type.element.intrinsic_name}"
    kind = ir.FunctionType(value.type, [value.type])
    return builder.call(builder.module.declare_intrinsic(full_name, fnty=kind), [value])


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Give the larger in each lane; `b` if either is NaN."""
    return _lanewise(lambda builder, x, y: _select_less(builder, y, x, x, y), (a, b))


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """Give the smaller in each lane; `b` if either is NaN."""
    return _lanewise(lambda builder, x, y: _select_less(builder, x, y, x, y), (a, b))


@intrinsic
def bits_less(_: Any, a: Any, b: Any) -> Any:
    """Give an integer whose bit i is set if a < b in lane i."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        return builder.zext(
            builder.bitcast(builder.fcmp_ordered("<", x, y), ir.IntType(WIDTH)), ir.IntType(64)
        )

    return _lanewise(emit, (a, b), types.int64)


def _folded(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for distance in (8, 4, 2, 1):
        partners = ir.VectorType(ir.IntType(32), WIDTH)([lane ^ distance for lane in range(WIDTH)])
        value = combine(value, builder.shuffle_vector(value, value, partners))
    return value


@intrinsic
def largest(_: Any, a: Any) -> Any:
    """Give the largest lane in every lane."""
    return _lanewise(
        lambda builder, x: _folded(builder, x, lambda p, q: _select_less(builder, q, p, p, q)), (a,)
    )


@intrinsic
def summed(_: Any, a: Any) -> Any:
    """Give the sum of the lanes."""
    return _lanewise(
        lambda builder, x: _first_lane(builder, _folded(builder, x, builder.fadd)), (a,), a.dtype
    )


@intrinsic
def first(_: Any, a: Any) -> Any:
    """Give the first lane."""
    return _lanewise(_first_lane, (a,), a.dtype)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Give `then` in lanes where a < b, and `otherwise` in the rest."""
    return _lanewise(_select_less, (a, b, then, otherwise))


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """Count the set bits of an integer."""
    return bits(bits), lambda context, builder, signature, values: builder.ctpop(values[0])


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    """Give the position of an integer's lowest set bit."""
    return bits(bits), lambda context, builder, signature, values: builder.cttz(values[0], ir.IntType(1)(0))


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    """Give the square root of each lane."""
    return _lanewise(lambda builder, x: _call(builder, "sqrt", x), (a,))


@intrinsic
def ceil(_: Any, a: Any) -> Any:
    """Round each lane up to a whole number."""
    return _lanewise(lambda builder, x: _call(builder, "ceil", x), (a,))


@intrinsic
def exp2(_: Any, a: Any) -> Any:
    """Give 2**a to a relative error of 1e-4, for `a` between -120 and 120."""

    def emit(builder: Any, value: Any) -> Any:
        floats, integers = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
        x = _resized(builder, value, floats)
        rounded = builder.fadd(x, floats(_ROUNDER))
        fraction = builder.fsub(x, builder.fsub(rounded, floats(_ROUNDER)))
        power = floats(_EXP2_POLYNOMIAL[0])
        for coefficient in _EXP2_POLYNOMIAL[1:]:
            product = builder.fmul(power, fraction, flags=["contract"])
            power = builder.fadd(product, floats(coefficient), flags=["contract"])
        exponent = builder.shl(builder.bitcast(rounded, integers), integers(23))
        scaled = builder.add(builder.bitcast(power, integers), exponent)
        return _resized(builder, builder.bitcast(scaled, floats), value.type)

    return _lanewise(emit, (a,))


@intrinsic
def from_bits(_: Any, a: Any) -> Any:
    """Give the float32 whose bits spell the number `a`, which is under 2**31; 0 if it is negative."""

    def emit(builder: Any, x: Any) -> Any:
        x = _select_less(builder, x.type(0.0), x, x, x.type(0.0))
        return builder.bitcast(builder.fptosi(x, ir.VectorType(ir.IntType(32), WIDTH)), x.type)

    return _lanewise(emit, (a,))


@intrinsic
def to_bits(_: Any, a: Any) -> Any:
    """Undo `from_bits`."""

    def emit(builder: Any, x: Any) -> Any:
        return builder.sitofp(builder.bitcast(x, ir.VectorType(ir.IntType(32), WIDTH)), x.type)

    return _lanewise(emit, (a,))
