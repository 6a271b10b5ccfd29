"""512-bit vectors for numba, and all of our use of llvmlite and of numba's extension API.

Left to itself LLVM keeps a recursion's state in memory and often picks narrower vectors. `Lanes`
states the vectors outright; on a processor with narrower ones LLVM splits each operation.

A bundle is a tuple of vectors. Operations on it are written out element by element at compile time,
so its elements live in registers, and those that never reach a result are not computed at all.

Every primitive takes numba's types and returns its result's type and the code to emit.
"""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce, wraps
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

Lanes = Any  # 8 doubles or 16 singles, with ordinary arithmetic; it exists only in compiled code
Bundle = Any  # a tuple of Lanes
Emission = tuple[Any, Callable[..., Any]]

VECTOR_BYTES = 64
FUSED = ("contract",)  # allows fused multiply-add, and no other liberty
_INDEX = ir.IntType(32)


class LanesType(types.Type):
    """numba's name for a vector of `count` floats."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = 8 * VECTOR_BYTES // dtype.bitwidth
        self.fraction_bits = 52 if dtype.bitwidth == 64 else 23
        self.bias = 1023 if dtype.bitwidth == 64 else 127
        element = ir.DoubleType() if dtype.bitwidth == 64 else ir.FloatType()
        self.vector = ir.VectorType(element, self.count)
        self.bits = ir.VectorType(ir.IntType(dtype.bitwidth), self.count)
        super().__init__(name=f"Lanes({dtype})")


register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def primitive(define: Callable[..., Emission]) -> Callable[..., Any]:
    """Make `define` callable from compiled code. Its first parameter is numba's typing context."""

    @wraps(define)
    def typed(typing: Any, *kinds: Any) -> Emission:
        result, emit = define(typing, *kinds)
        return result(*kinds), lambda context, builder, _, values: emit(context, builder, *values)

    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(typed))


def emit_pick(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(order))(order))


def emit_spread(context: Any, builder: Any, value: Any, kind: Any, lanes: LanesType) -> Any:
    """A number in every lane; a vector as it is."""
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(lanes.vector(ir.Undefined), number, _INDEX(0))
    return emit_pick(builder, first, first, [0] * lanes.count)


def _arithmetic_type(_: Any) -> Callable[[Any, Any], Any]:
    return lambda left, right: next((k for k in (left, right) if isinstance(k, LanesType)), None)


def _arithmetic(name: str, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    left, right = (
        emit_spread(context, builder, value, kind, signature.return_type)
        for value, kind in zip(values, signature.args, strict=True)
    )
    return getattr(builder, name)(left, right, flags=FUSED)


for _operator, _name in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    type_callable(_operator)(_arithmetic_type)
    for _pair in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(_operator, *_pair)(partial(_arithmetic, _name))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    indices = cgutils.unpack_tuple(builder, index) if kind.ndim > 1 else [index]
    array = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, array, indices)
    return builder.bitcast(first, LanesType(kind.dtype).vector.as_pointer())


@primitive
def width(_: Any, array: Any) -> Emission:
    """How many of the array's elements make a vector."""
    count = LanesType(array.dtype).count
    return types.intp, lambda context, *_: context.get_constant(types.intp, count)


@primitive
def spread(_: Any, array: Any, number: Any) -> Emission:
    """The number in every lane, at the array's precision."""
    lanes = LanesType(array.dtype)
    return lanes, lambda context, builder, _, value: emit_spread(
        context, builder, value, number, lanes
    )


@primitive
def positions(_: Any, array: Any) -> Emission:
    """0, 1, 2, ... at the array's precision."""
    lanes = LanesType(array.dtype)
    return lanes, lambda *_: lanes.vector([float(lane) for lane in range(lanes.count)])


@primitive
def load(_: Any, array: Any, offset: Any) -> Emission:
    """The vector that starts at array[offset]. A negative offset lies before the array."""

    def emit(context: Any, builder: Any, values: Any, at: Any) -> Any:
        return builder.load(_address(context, builder, array, values, at), align=1)

    return LanesType(array.dtype), emit


@primitive
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Emission:
    """Write a vector from array[offset] on."""

    def emit(context: Any, builder: Any, values: Any, at: Any, vector: Any) -> Any:
        builder.store(vector, _address(context, builder, array, values, at), align=1)
        return context.get_dummy_value()

    return types.none, emit


@primitive
def lane(_: Any, lanes: Any, index: Any) -> Emission:
    """One lane's number."""
    return lanes.dtype, lambda _, builder, vector, at: builder.extract_element(vector, at)


@primitive
def if_positive(_: Any, test: Any, then: Any, otherwise: Any) -> Emission:
    """Lane by lane, `then` where test > 0 and `otherwise` elsewhere."""

    def emit(context: Any, builder: Any, vector: Any, yes: Any, no: Any) -> Any:
        return builder.select(
            builder.fcmp_ordered(">", vector, test.vector(None)),
            emit_spread(context, builder, yes, then, test),
            emit_spread(context, builder, no, otherwise, test),
        )

    return test, emit


@primitive
def shift(_: Any, lanes: Any, by: Any, fill: Any) -> Emission:
    """Move each value up by a constant number of lanes; `fill` enters at the bottom."""

    def emit(context: Any, builder: Any, vector: Any, _: Any, entering: Any) -> Any:
        order = [lanes.count + index - by.literal_value for index in range(lanes.count)]
        return emit_pick(
            builder, emit_spread(context, builder, entering, fill, lanes), vector, order
        )

    return lanes, emit


@primitive
def square_root(_: Any, lanes: Any) -> Emission:
    """Lane by lane."""

    def emit(_: Any, builder: Any, vector: Any) -> Any:
        name = f"llvm.sqrt.v{lanes.count}f{lanes.dtype.bitwidth}"
        kind = ir.FunctionType(lanes.vector, [lanes.vector])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [vector])

    return lanes, emit


@primitive
def split(_: Any, lanes: Any) -> Emission:
    """Positive numbers as (fraction, exponent): fraction * 2**exponent, with 1 <= fraction < 2."""
    result = types.UniTuple(lanes, 2)
    digits = lanes.fraction_bits

    def emit(context: Any, builder: Any, vector: Any) -> Any:
        def as_fraction_of(power: int, bits: Any) -> Any:
            exponent = lanes.bits([(lanes.bias + power) << digits] * lanes.count)
            return builder.bitcast(builder.or_(bits, exponent), lanes.vector)

        bits = builder.bitcast(vector, lanes.bits)
        low = builder.and_(bits, lanes.bits([(1 << digits) - 1] * lanes.count))
        high = builder.lshr(bits, lanes.bits([digits] * lanes.count))
        # Before AVX-512 no instruction turns 64-bit integers into floats, so go through the bits.
        offset = lanes.vector([2.0**digits + lanes.bias] * lanes.count)
        exponent = builder.fsub(as_fraction_of(digits, high), offset)
        return context.make_tuple(builder, result, [as_fraction_of(0, low), exponent])

    return result, emit


@primitive
def power_of_two(_: Any, lanes: Any) -> Emission:
    """2**exponent, for whole exponents."""

    def emit(_: Any, builder: Any, vector: Any) -> Any:
        offset = lanes.vector([2.0**lanes.fraction_bits + lanes.bias] * lanes.count)
        bits = builder.bitcast(builder.fadd(vector, offset), lanes.bits)
        raised = builder.shl(bits, lanes.bits([lanes.fraction_bits] * lanes.count))
        return builder.bitcast(raised, lanes.vector)

    return lanes, emit


@primitive
def advance(_: Any, lanes: Any, following: Any) -> Emission:
    """Move each value down one lane; the bottom lane of `following` enters at the top."""
    order = list(range(1, lanes.count + 1))
    return lanes, lambda _, builder, vector, rest: emit_pick(builder, vector, rest, order)


def emit_total(context: Any, builder: Any, vector: Any, lanes: LanesType) -> Any:
    count = lanes.count
    while count := count // 2:
        halves = (list(range(count)), list(range(count, 2 * count)))
        vector = builder.fadd(*(emit_pick(builder, vector, vector, half) for half in halves))
    number = builder.extract_element(vector, _INDEX(0))
    return context.cast(builder, number, lanes.dtype, types.float64)


@primitive
def total(_: Any, lanes: Any) -> Emission:
    """The sum of the lanes."""
    return types.float64, lambda context, builder, vector: emit_total(
        context, builder, vector, lanes
    )


def _add_product(builder: Any, base: Any, left: Any, right: Any) -> Any:
    return builder.fadd(base, builder.fmul(left, right, flags=FUSED), flags=FUSED)


def _triangle(size: int) -> list[tuple[int, int]]:
    return [(row, column) for row in range(size) for column in range(row + 1)]


@primitive
def repeat(_: Any, lanes: Any, count: Any) -> Emission:
    """A bundle that holds one vector a constant number of times."""
    result = types.UniTuple(lanes, count.literal_value)
    return result, lambda context, builder, vector, _: context.make_tuple(
        builder, result, [vector] * len(result)
    )


@primitive
def scaled(_: Any, factor: Any, bundle: Any) -> Emission:
    """factor * bundle."""

    def emit(context: Any, builder: Any, scale: Any, vectors: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, vectors)
        products = [builder.fmul(scale, part, flags=FUSED) for part in parts]
        return context.make_tuple(builder, bundle, products)

    return bundle, emit


@primitive
def add_scaled(_: Any, base: Any, factor: Any, bundle: Any) -> Emission:
    """base + factor * bundle, where None in the bundle is a zero that costs nothing."""

    def emit(context: Any, builder: Any, bases: Any, scale: Any, vectors: Any) -> Any:
        scale = emit_spread(context, builder, scale, factor, base.dtype)
        pairs = zip(*(cgutils.unpack_tuple(builder, b) for b in (bases, vectors)), strict=True)
        sums = [
            old if kind == types.none else _add_product(builder, old, scale, vector)
            for kind, (old, vector) in zip(bundle, pairs, strict=True)
        ]
        return context.make_tuple(builder, base, sums)

    return base, emit


@primitive
def add_outer(_: Any, base: Any, left: Any, right: Any) -> Emission:
    """base + left * right', for a lower triangle packed row by row."""

    def emit(context: Any, builder: Any, bases: Any, rows: Any, columns: Any) -> Any:
        rows, columns = (cgutils.unpack_tuple(builder, b) for b in (rows, columns))
        cells = zip(cgutils.unpack_tuple(builder, bases), _triangle(len(left)), strict=True)
        sums = [_add_product(builder, old, rows[i], columns[j]) for old, (i, j) in cells]
        return context.make_tuple(builder, base, sums)

    return base, emit


@primitive
def shift_each(_: Any, bundle: Any, fill: Any) -> Emission:
    """Move every vector up one lane; the bottom lane of its partner in `fill` stays."""
    count = bundle.dtype.count
    order = [0, *range(count, 2 * count - 1)]

    def emit(context: Any, builder: Any, vectors: Any, entering: Any) -> Any:
        pairs = zip(*(cgutils.unpack_tuple(builder, b) for b in (entering, vectors)), strict=True)
        moved = [emit_pick(builder, bottom, vector, order) for bottom, vector in pairs]
        return context.make_tuple(builder, bundle, moved)

    return bundle, emit


@primitive
def store_triangle(_: Any, matrix: Any, bundle: Any, size: Any) -> Emission:
    """Sum a packed triangle's lanes into the first `size` rows of a matrix's lower triangle."""

    def emit(context: Any, builder: Any, array: Any, vectors: Any, rows: Any) -> Any:
        array = context.make_array(matrix)(context, builder, array)
        cells = _triangle(math.isqrt(2 * len(bundle)))
        for cell, vector in zip(cells, cgutils.unpack_tuple(builder, vectors), strict=True):
            index = [rows.type(position) for position in cell]
            with builder.if_then(builder.icmp_signed("<", index[0], rows)):
                address = cgutils.get_item_pointer(context, builder, matrix, array, index)
                builder.store(emit_total(context, builder, vector, bundle.dtype), address)
        return context.get_dummy_value()

    return types.none, emit


@primitive
def align_stack(_: Any) -> Emission:
    """Start the caller's frame on a cache line, so that no spilled vector straddles two."""

    def emit(context: Any, builder: Any) -> Any:
        builder.function.attributes.add("noinline")  # or the frame would be its caller's
        builder.function.attributes.alignstack = VECTOR_BYTES
        return context.get_dummy_value()

    return types.none, emit


@primitive
def keep_compact(_: Any) -> Emission:
    """Neither copy the caller into its own callers nor unroll its loops, which are too short or
    too busy to gain by it. Both take long to compile."""

    def emit(context: Any, builder: Any) -> Any:
        builder.function.attributes.add("noinline")
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return types.none, emit


def _zeros_on_stack(*kinds: Any) -> Emission:
    result = types.Array(types.float64, len(kinds), "C")

    def emit(context: Any, builder: Any, *lengths: Any) -> Any:
        pairs = zip(lengths, kinds, strict=True)
        shape = [context.cast(builder, length, kind, types.intp) for length, kind in pairs]
        strides = [context.get_constant(types.intp, 8)]
        for length in reversed(shape):
            strides.insert(0, builder.mul(strides[0], length))
        if all(isinstance(kind, types.IntegerLiteral) for kind in kinds):
            size = math.prod(kind.literal_value for kind in kinds)
            data = cgutils.alloca_once(builder, ir.DoubleType(), size=size)
        else:
            data = builder.alloca(ir.DoubleType(), reduce(builder.mul, shape))
        cgutils.memset(builder, data, strides[0], 0)
        array = context.make_array(result)(context, builder)
        populate_array(array, data=data, shape=shape, strides=strides[1:], itemsize=8, meminfo=None)
        return array._getvalue()

    return result, emit


@primitive
def stack_vector(_: Any, length: Any) -> Emission:
    """Zeros that last until the caller returns. In a loop, the length must be a constant."""
    return _zeros_on_stack(length)


@primitive
def stack_matrix(_: Any, rows: Any, columns: Any) -> Emission:
    """Zeros that last until the caller returns. In a loop, the shape must be a constant."""
    return _zeros_on_stack(rows, columns)
