"""Tuples of vectors, and small arrays on the stack.

Operations on a tuple are written out element by element at compile time, so its elements live in
registers, and those that never reach a result are not computed at all.
"""

import math
from typing import Any

from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from volatility.engine.lanes import (
    FUSED,
    VECTOR_BYTES,
    Emission,
    emit_pick,
    emit_spread,
    emit_total,
    primitive,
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


def _zeros_on_stack(*lengths: Any) -> Emission:
    shape = [length.literal_value for length in lengths]
    result = types.Array(types.float64, len(shape), "C")

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        size = math.prod(shape)
        data = cgutils.alloca_once(builder, context.get_data_type(types.float64), size=size)
        cgutils.memset(builder, data, context.get_constant(types.intp, 8 * size), 0)
        strides = [8 * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        array = context.make_array(result)(context, builder)
        populate_array(
            array,
            data=data,
            shape=[context.get_constant(types.intp, length) for length in shape],
            strides=[context.get_constant(types.intp, stride) for stride in strides],
            itemsize=8,
            meminfo=None,
        )
        return array._getvalue()

    return result, emit


@primitive
def stack_vector(_: Any, length: Any) -> Emission:
    """Zeros of a constant length, which last until the calling function returns."""
    return _zeros_on_stack(length)


@primitive
def stack_matrix(_: Any, rows: Any, columns: Any) -> Emission:
    """Zeros of a constant shape, which last until the calling function returns."""
    return _zeros_on_stack(rows, columns)
