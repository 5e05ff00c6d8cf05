"""A SIMD vector type for Numba kernels.

Numba widens small integers and vectorises loops only when its cost model agrees. A `Vector` keeps its
element type and always becomes vector instructions, of whatever width the processor has. It follows
NumPy's spelling (operators, `astype`), and a scalar operand takes the vector's element type.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    overload_method,
    register_model,
    type_callable,
)

from .random import view

Typed = tuple[Any, Callable[..., Any]]  # what an intrinsic returns: its signature and its code generator


class Vector(types.Type):
    """`count` lanes of one scalar type."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = types.unliteral(dtype), count
        super().__init__(f"Vector({self.dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def _broadcast(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    if isinstance(source, Vector):
        return value
    empty = context.get_value_type(target)(ir.Undefined)
    lane = context.cast(builder, value, source, target.dtype)
    first = builder.insert_element(empty, lane, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, target.count)(None))


def _common(*operands: Any) -> Vector | None:
    """The one vector type among the operands, if there is exactly one."""
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _define(name: str, signed: str = "", unsigned: str = "", real: str = "", symbol: str = "") -> None:
    """Give vectors a binary operator, from the LLVM instruction for each kind of lane."""

    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba compares signatures, annotations too
        vector = _common(left, right)
        return Vector(types.boolean, vector.count) if vector and symbol else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector: Any = _common(*signature.args)
        a, b = (
            _broadcast(context, builder, *pair, vector) for pair in zip(values, signature.args, strict=True)
        )
        operands = (symbol, a, b) if symbol else (a, b)
        if isinstance(vector.dtype, types.Float):
            return getattr(builder, real)(*operands, flags=() if symbol else ("contract",))
        return getattr(builder, signed if getattr(vector.dtype, "signed", False) else unsigned or signed)(
            *operands
        )

    for function in [getattr(operator, f"__{prefix}{name}__") for prefix in ([""] if symbol else ["", "i"])]:
        type_callable(function)(lambda context: typer)
        for pair in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
            lower_builtin(function, *pair)(lower)


_define("add", "add", real="fadd")
_define("sub", "sub", real="fsub")
_define("mul", "mul", real="fmul")
_define("truediv", real="fdiv")
_define("and", "and_")
_define("or", "or_")
_define("xor", "xor")
_define("lshift", "shl")
_define("rshift", "ashr", "lshr")
_define("lt", "icmp_signed", "icmp_unsigned", "fcmp_ordered", "<")
_define("eq", "icmp_signed", "icmp_unsigned", "fcmp_ordered", "==")
_define("ne", "icmp_signed", "icmp_unsigned", "fcmp_ordered", "!=")


@intrinsic
def _convert(_: Any, vector: Any, dtype: Any) -> Typed:
    source, target = vector.dtype, Vector(dtype.instance_type, vector.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        grows = target.dtype.bitwidth > source.bitwidth
        if isinstance(source, types.Float):
            name = "fpext" if grows else "fptrunc"
        elif isinstance(target.dtype, types.Float):
            name = "sitofp" if source.signed else "uitofp"
        else:
            name = ("sext" if source.signed else "zext") if grows else "trunc"
        return getattr(builder, name)(values[0], context.get_value_type(target))

    return target(vector, dtype), generate


@intrinsic
def _reinterpret(_: Any, vector: Any, dtype: Any) -> Typed:
    target = Vector(dtype.instance_type, vector.count * vector.dtype.bitwidth // dtype.instance_type.bitwidth)
    return target(vector, dtype), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(target)
    )


_INLINE = {"forceinline": True}
overload_method(Vector, "astype", jit_options=_INLINE)(lambda x, dtype: lambda x, dtype: _convert(x, dtype))
overload(view, jit_options=_INLINE)(lambda x, dtype: lambda x, dtype: _reinterpret(x, dtype))


@intrinsic(prefer_literal=True)
def splat(_: Any, scalar: Any, count: Any) -> Typed:
    """`count` copies of a scalar."""
    vector = Vector(scalar, count.literal_value)
    return vector(scalar, count), lambda context, builder, _, values: _broadcast(
        context, builder, values[0], scalar, vector
    )


@intrinsic(prefer_literal=True)
def lane_numbers(_: Any, count: Any) -> Typed:
    """0, 1, ..., count - 1 as uint32."""
    vector = Vector(types.uint32, count.literal_value)
    return vector(count), lambda context, *_: context.get_value_type(vector)(list(range(vector.count)))


@intrinsic
def lane_of(_: Any, vector: Any, index: Any) -> Typed:
    """`vector[index]`."""
    return vector.dtype(vector, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Vector) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, count: Any) -> Typed:
    """`array.flat[index : index + count]` of a contiguous array, unchecked."""
    vector = Vector(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, vector)
        return builder.load(address, align=1, typ=context.get_value_type(vector))

    return vector(array, types.intp, count), generate


@intrinsic
def element(_: Any, array: Any, index: Any) -> Typed:
    """`array.flat[index]` of a contiguous array, without Numba's test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.load(builder.gep(data, [values[1]]))

    return array.dtype(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Typed:
    """The inverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    return types.none(array, types.intp, Vector(array.dtype, vector.count)), generate


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Typed:
    """`np.where` for vectors."""
    vector = _common(chosen, otherwise) or Vector(chosen, mask.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (_broadcast(context, builder, values[k], signature.args[k], vector) for k in (1, 2))
        return builder.select(values[0], a, b)

    return vector(mask, chosen, otherwise), generate


@intrinsic
def mask_of(_: Any, word: Any) -> Typed:
    """A boolean lane for each bit of an integer, lowest first."""
    mask = Vector(types.boolean, word.bitwidth)
    return mask(word), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(mask)
    )


@intrinsic
def word_of(_: Any, mask: Any) -> Typed:
    """The inverse of `mask_of`, as a uint64."""
    return types.uint64(mask), lambda _, builder, __, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(mask.count)), ir.IntType(64)
    )


@intrinsic
def lowest_bit(_: Any, word: Any) -> Typed:
    """The position of the lowest set bit of a nonzero uint64."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic(prefer_literal=True)
def registers(_: Any, vector: Any, count: Any) -> Typed:
    """A local array of `count` copies of a vector. Loops of constant length keep it in registers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        slots = cgutils.alloca_once(builder, ir.ArrayType(values[0].type, count.literal_value))
        for k in range(count.literal_value):
            builder.store(values[0], cgutils.gep_inbounds(builder, slots, 0, k))
        return cgutils.gep_inbounds(builder, slots, 0, 0)

    return types.CPointer(vector)(vector, count), generate


@intrinsic
def gather(_: Any, array: Any, indices: Any) -> Typed:
    """`array.flat[indices]` of a contiguous array, for uint32 indices, unchecked."""
    vector = Vector(array.dtype, indices.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        result = context.get_value_type(vector)(ir.Undefined)
        for lane in map(cgutils.int32_t, range(vector.count)):
            index = builder.zext(builder.extract_element(values[1], lane), cgutils.intp_t)
            result = builder.insert_element(result, builder.load(builder.gep(data, [index])), lane)
        return result

    return vector(array, indices), generate


@intrinsic
def opaque(_: Any, value: Any) -> Typed:
    """An integer that the optimiser cannot reason about.

    As a loop's counter it stops unrolling, which for short loops of varying length only adds wrong branches.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.asm(ir.FunctionType(values[0].type, [values[0].type]), "", "=r,0", values, False)

    return value(value), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Typed:
    """Start to bring `array.flat[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, Vector(types.uint8, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, to keep, as data

    return types.none(array, types.intp), generate
