"""A SIMD vector type for Numba kernels.

Numba widens small integers and vectorises loops only when its cost model agrees. A `Vector` keeps its
element type and always becomes vector instructions, of whatever width the processor has. It follows
NumPy's spelling (operators, `astype`), and a scalar operand takes the vector's element type.

Each `@intrinsic` is called from a kernel without its first argument. At compile time it receives the types
of the others, and returns their signature and a function that emits the LLVM instructions.
"""

import operator
from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    overload_method,
    register_model,
    type_callable,
)
from numpy import float64, uint64

from .jit import HAS_AVX2, HAS_AVX512, inline
from .random import Array, view

Values = Sequence[ir.Value]
Typed = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value | None]]


class Vector(types.Type):
    """`count` lanes of one scalar type."""

    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype = types.unliteral(dtype)
        self.count = count
        super().__init__(f"Vector({self.dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    """Tells Numba to hold a `Vector` in an LLVM vector."""

    def __init__(self, manager: DataModelManager, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def _shuffled(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, lanes: Sequence[int]) -> ir.Value:
    """Some lanes of two vectors that lie end to end."""
    return builder.shuffle_vector(left, right, ir.VectorType(cgutils.int32_t, len(lanes))(list(lanes)))


def _joined(builder: ir.IRBuilder, parts: Values) -> ir.Value:
    """Equal vectors end to end. Their number is a power of two."""
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [_shuffled(builder, parts[k], parts[k + 1], both) for k in range(0, len(parts), 2)]
    return parts[0]


def _broadcast(
    context: BaseContext, builder: ir.IRBuilder, value: ir.Value, source: types.Type, target: Vector
) -> ir.Value:
    """A vector as it is, or a scalar in every lane of the target type."""
    if isinstance(source, Vector):
        return value
    empty = context.get_value_type(target)(ir.Undefined)
    lane = context.cast(builder, value, source, target.dtype)
    first = builder.insert_element(empty, lane, cgutils.int32_t(0))
    return _shuffled(builder, first, empty, [0] * target.count)


def _common(*operands: types.Type) -> Vector | None:
    """The one vector type among the operands, if there is exactly one."""
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _define(name: str, signed: str = "", unsigned: str = "", real: str = "", symbol: str = "") -> None:
    """Give vectors a binary operator, from the LLVM instruction for each kind of lane."""

    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba compares signatures, annotations too
        vector = _common(left, right)
        return Vector(types.boolean, vector.count) if vector and symbol else vector

    def lower(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        vector = next(operand for operand in signature.args if isinstance(operand, Vector))
        operands = [_broadcast(context, builder, values[k], signature.args[k], vector) for k in (0, 1)]
        if symbol:
            operands.insert(0, symbol)
        if isinstance(vector.dtype, types.Float):
            return getattr(builder, real)(*operands, flags=() if symbol else ("contract",))
        instruction = signed if getattr(vector.dtype, "signed", False) else unsigned or signed
        return getattr(builder, instruction)(*operands)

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
def _convert(_: Context, vector: Vector, dtype: types.NumberClass) -> Typed:
    """The same numbers as another type."""
    source = vector.dtype
    target = Vector(dtype.instance_type, vector.count)
    grows = target.dtype.bitwidth > source.bitwidth
    if isinstance(source, types.Float):
        name = "fpext" if grows else "fptrunc"
    elif isinstance(target.dtype, types.Float):
        name = "sitofp" if source.signed else "uitofp"
    else:
        name = ("sext" if source.signed else "zext") if grows else "trunc"
    return target(vector, dtype), lambda context, builder, _, values: getattr(builder, name)(
        values[0], context.get_value_type(target)
    )


@intrinsic
def _reinterpret(_: Context, vector: Vector, dtype: types.NumberClass) -> Typed:
    """The same bits as another type."""
    target = Vector(dtype.instance_type, vector.count * vector.dtype.bitwidth // dtype.instance_type.bitwidth)
    return target(vector, dtype), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(target)
    )


@inline
def _int64_as_float64(x: Array) -> Array:
    """Only AVX-512 has this instruction. Elsewhere each half goes into the mantissa of a power of two."""
    if HAS_AVX512:
        return _convert(x, float64)
    bits = _reinterpret(x, uint64)
    low = _reinterpret(bits & 0xFFFFFFFF | 0x4330000000000000, float64)  # 2**52 more than the low half
    high = _reinterpret(bits >> 32 ^ 0x4530000080000000, float64)  # 2**84 + 2**63 more than the high half
    return high - (2.0**84 + 2.0**63 + 2.0**52) + low


@overload_method(Vector, "astype", jit_options={"forceinline": True})
def _astype(x, dtype):  # type: ignore[no-untyped-def]
    """An int64 becomes a float32 by way of float64, so that every processor rounds it alike."""
    if x.dtype == types.int64 and isinstance(dtype.instance_type, types.Float):
        return lambda x, dtype: _convert(_int64_as_float64(x), dtype)
    return lambda x, dtype: _convert(x, dtype)


overload(view, jit_options={"forceinline": True})(lambda x, dtype: lambda x, dtype: _reinterpret(x, dtype))


@intrinsic(prefer_literal=True)
def splat(_: Context, scalar: types.Number, count: types.IntegerLiteral) -> Typed:
    """`count` copies of a scalar."""
    vector = Vector(scalar, count.literal_value)
    return vector(scalar, count), lambda context, builder, _, values: _broadcast(
        context, builder, values[0], scalar, vector
    )


@intrinsic(prefer_literal=True)
def lane_numbers(_: Context, count: types.IntegerLiteral) -> Typed:
    """0, 1, ..., count - 1 as uint32."""
    vector = Vector(types.uint32, count.literal_value)
    return vector(count), lambda context, *_: context.get_value_type(vector)(list(range(vector.count)))


@intrinsic(prefer_literal=True)
def rolled(_: Context, vector: Vector, shift: types.IntegerLiteral, block: types.IntegerLiteral) -> Typed:
    """Within each block of lanes, lane k takes lane k + shift, and the last ones take the first."""
    size = block.literal_value
    lanes = [k - k % size + (k + shift.literal_value) % size for k in range(vector.count)]
    return vector(vector, shift, block), lambda _, builder, __, values: _shuffled(
        builder, values[0], values[0], lanes
    )


@intrinsic
def evens_then_odds(_: Context, vector: Vector) -> Typed:
    """Lanes 0, 2, 4 and so on, followed by lanes 1, 3, 5."""
    lanes = [*range(0, vector.count, 2), *range(1, vector.count, 2)]
    return vector(vector), lambda _, builder, __, values: _shuffled(builder, values[0], values[0], lanes)


@intrinsic
def lane_of(_: Context, vector: Vector, index: types.Integer) -> Typed:
    """`vector[index]`."""
    return vector.dtype(vector, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


def _pointer(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Array, array: ir.Value, index: ir.Value
) -> ir.Value:
    """The address of `array.flat[index]`."""
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


@intrinsic
def element(_: Context, array: types.Array, index: types.Integer) -> Typed:
    """`array.flat[index]` of a contiguous array, without Numba's test for a negative index."""
    return array.dtype(array, types.intp), lambda context, builder, _, values: builder.load(
        _pointer(context, builder, array, *values)
    )


@intrinsic(prefer_literal=True)
def load(_: Context, array: types.Array, index: types.Integer, count: types.IntegerLiteral) -> Typed:
    """`array.flat[index : index + count]` of a contiguous array, unchecked."""
    vector = Vector(array.dtype, count.literal_value)

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> ir.Value:
        kind = context.get_value_type(vector)
        address = builder.bitcast(_pointer(context, builder, array, *values[:2]), kind.as_pointer())
        return builder.load(address, align=1, typ=kind)

    return vector(array, types.intp, count), generate


@intrinsic
def store(_: Context, array: types.Array, index: types.Integer, vector: Vector) -> Typed:
    """The inverse of `load`."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> None:
        address = _pointer(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.none(array, types.intp, Vector(array.dtype, vector.count)), generate


def _gathered(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Array, array: ir.Value, indices: Values
) -> ir.Value:
    """A vector of the array's elements at these unsigned indices."""
    result = context.get_value_type(Vector(kind.dtype, len(indices)))(ir.Undefined)
    for lane, index in enumerate(indices):
        address = _pointer(context, builder, kind, array, builder.zext(index, cgutils.intp_t))
        result = builder.insert_element(result, builder.load(address), cgutils.int32_t(lane))
    return result


@intrinsic
def gather(_: Context, array: types.Array, indices: Vector) -> Typed:
    """`array.flat[indices]` of a contiguous array, for uint32 indices, unchecked."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> ir.Value:
        lanes = [builder.extract_element(values[1], cgutils.int32_t(k)) for k in range(indices.count)]
        return _gathered(context, builder, array, values[0], lanes)

    return Vector(array.dtype, indices.count)(array, indices), generate


@intrinsic(prefer_literal=True)
def gather_listed(
    _: Context, array: types.Array, indices: types.Array, first: types.Integer, count: types.IntegerLiteral
) -> Typed:
    """`gather(array, load(indices, first, count))`, without the cost of taking a vector apart."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> ir.Value:
        start = _pointer(context, builder, indices, *values[1:3])
        lanes = [builder.load(cgutils.gep(builder, start, k)) for k in range(count.literal_value)]
        return _gathered(context, builder, array, values[0], lanes)

    return Vector(array.dtype, count.literal_value)(array, indices, types.intp, count), generate


@intrinsic
def look_up(_: Context, table: Vector, indices: Vector) -> Typed:
    """`table[indices % len(table)]`, where the table is one register of int32. It needs AVX2."""
    name = "llvm.x86.avx512.permvar.si.512" if HAS_AVX512 else "llvm.x86.avx2.permd"

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> ir.Value:
        register = values[0].type
        permute = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(register, [register] * 2), name
        )
        firsts = range(0, indices.count, table.count)
        parts = [_shuffled(builder, values[1], values[1], range(k, k + table.count)) for k in firsts]
        return _joined(builder, [builder.call(permute, [values[0], part]) for part in parts])

    return Vector(table.dtype, indices.count)(table, indices), generate


@intrinsic
def majority(_: Context, a: Vector, b: Vector, c: Vector) -> Typed:
    """The bits set in at least two of three registers: one instruction of AVX-512, where LLVM takes two."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> ir.Value:
        kind = ir.FunctionType(values[0].type, [*[values[0].type] * 3, cgutils.int32_t])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.pternlog.q.512")
        return builder.call(function, [*values, cgutils.int32_t(0b11101000)])  # its truth table

    return a(a, b, c), generate


@intrinsic
def where(_: Context, mask: Vector, chosen: types.Type, otherwise: types.Type) -> Typed:
    """`np.where` for vectors."""
    vector = _common(chosen, otherwise) or Vector(chosen, mask.count)

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values
    ) -> ir.Value:
        options = [_broadcast(context, builder, values[k], signature.args[k], vector) for k in (1, 2)]
        return builder.select(values[0], *options)

    return vector(mask, chosen, otherwise), generate


@intrinsic
def mask_of(_: Context, word: types.Integer) -> Typed:
    """A boolean lane for each bit of an integer, lowest first."""
    mask = Vector(types.boolean, word.bitwidth)
    return mask(word), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(mask)
    )


@intrinsic
def word_of(_: Context, mask: Vector) -> Typed:
    """The inverse of `mask_of`, as a uint64."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> ir.Value:
        word = builder.zext(builder.bitcast(values[0], ir.IntType(mask.count)), ir.IntType(64))
        return _hidden(builder, word)  # or LLVM carries the mask across branches, lane by lane with AVX2

    return types.uint64(mask), generate


def _hidden(builder: ir.IRBuilder, integer: ir.Value) -> ir.Value:
    """The integer, passed through an empty piece of assembly."""
    return builder.asm(ir.FunctionType(integer.type, [integer.type]), "", "=r,0", [integer], False)


def _kept_with_avx2(builder: ir.IRBuilder, word: ir.Value, numbers: ir.Value) -> ir.Value:
    """64 equal numbers, with 0 for each clear bit of the word at an address. LLVM's way takes twice as long.

    `psign` multiplies each lane by the sign of another, which here holds one bit of the word. The highest
    bit has the sign -1, so its lane is negated beforehand.
    """
    width = numbers.type.element.width
    piece = ir.IntType(min(width, 32))
    register = ir.VectorType(piece, 256 // piece.width)
    name = "llvm.x86.avx2.psign." + ("w" if width == 16 else "d")
    psign = cgutils.get_or_insert_function(builder.module, ir.FunctionType(register, [register] * 2), name)
    lanes = 256 // width
    number = builder.bitcast(_shuffled(builder, numbers, numbers, range(lanes)), register)
    parts = []
    for first in range(0, 64, lanes):
        address = cgutils.gep(builder, builder.bitcast(word, piece.as_pointer()), first // piece.width)
        loaded = builder.insert_element(register(ir.Undefined), builder.load(address), cgutils.int32_t(0))
        copies = _shuffled(builder, loaded, loaded, [0] * register.count)
        places = [(first + k * lanes // register.count) % piece.width for k in range(register.count)]
        bits = register([1 << place for place in places])
        signed = builder.call(psign, [number, bits]) if piece.width - 1 in places else number
        kept = builder.call(psign, [signed, builder.and_(copies, bits)])
        parts.append(builder.bitcast(kept, ir.VectorType(numbers.type.element, lanes)))
    return _joined(builder, parts)


@intrinsic
def add_where(
    _: Context, words: types.Array, index: types.Integer, total: Vector, number: types.Integer
) -> Typed:
    """`where(mask_of(words.flat[index]), total + number, total)`, for 64 integers of 16 bits or more."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> ir.Value:
        word = _pointer(context, builder, words, *values[:2])
        numbers = _broadcast(context, builder, values[3], number, total)
        if HAS_AVX2 and not HAS_AVX512:
            return builder.add(values[2], _kept_with_avx2(builder, word, numbers))
        mask = builder.bitcast(builder.load(word), ir.VectorType(cgutils.bool_t, total.count))
        return builder.select(mask, builder.add(values[2], numbers), values[2])

    return total(words, types.intp, total, number), generate


@intrinsic
def lowest_bit(_: Context, word: types.Integer) -> Typed:
    """The position of the lowest set bit of a nonzero uint64."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic(prefer_literal=True)
def registers(_: Context, vector: Vector, count: types.IntegerLiteral) -> Typed:
    """A local array of `count` copies of a vector. Loops of constant length keep it in registers."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> ir.Value:
        slots = cgutils.alloca_once(builder, ir.ArrayType(values[0].type, count.literal_value))
        for k in range(count.literal_value):
            builder.store(values[0], cgutils.gep_inbounds(builder, slots, 0, k))
        return cgutils.gep_inbounds(builder, slots, 0, 0)

    return types.CPointer(vector)(vector, count), generate


@intrinsic
def opaque(_: Context, value: types.Integer) -> Typed:
    """An integer that the optimiser cannot reason about.

    As a loop's counter it stops unrolling, which for short loops of varying length only adds wrong branches.
    """
    return value(value), lambda _, builder, __, values: _hidden(builder, values[0])


@intrinsic
def prefetch(_: Context, array: types.Array, index: types.Integer) -> Typed:
    """Start to bring `array.flat[index]` into the cache."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> None:
        address = builder.bitcast(_pointer(context, builder, array, *values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, to keep, as data

    return types.none(array, types.intp), generate
