"""The inner loop of the CPU search: rules out a tile of targets at a time by counting their misses.

A tile holds one *plane* per filter bit, and each plane one *lane* per target, set where the target lacks
that bit. Adding up the planes of a query's set bits gives every target's misses. The sums are kept
bit-sliced, one vector per binary digit, and start at a value that overflows just past the misses allowed.

The loop is written in LLVM vectors, which become NEON, AVX2 or AVX-512, because Numba would keep the
digits in memory.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from compute.bits import ARM, I32, I64, call, intrinsic

TILE_WORDS = 4 if ARM else 8  # With planes of more than two NEON registers, the digits spill.
LANES = 64 * TILE_WORDS
PLANE_BYTES = 8 * TILE_WORDS
STEP = 16  # Planes added between two looks at the lanes; a query's visits are padded to a multiple.
COUNTER_DIGITS = (4, 5, 8, 14)  # The smallest counter that is large enough is used.

_PLANE = ir.VectorType(I64, TILE_WORDS)
_NONE = ir.Constant(_PLANE, None)


@intrinsic
def sieve(_: Any, planes: Any, tile: Any, visits: Any, count: Any, allowed: Any, alive: Any) -> Any:
    """Whether a target of `planes[tile]` may lack at most `allowed` (0 or more) of a query's bits.

    `visits[:count]` (uint32) are the byte offsets of the query's planes. If the result is true, `alive`
    (uint64[TILE_WORDS]) marks every such target, and marks all when no counter is large enough.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        planes, visits, alive = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 5)
        )
        offset = builder.mul(arguments[1], builder.extract_value(planes.strides, 0))
        tile = builder.gep(builder.bitcast(planes.data, cgutils.voidptr_t), [offset])
        count, allowed = arguments[3:5]
        dead = cgutils.alloca_once_value(builder, _NONE)
        end = builder.append_basic_block()
        for digits in COUNTER_DIGITS:
            with builder.if_then(builder.icmp_signed("<", allowed, I64(1 << digits))):
                builder.store(_count_misses(builder, tile, visits.data, count, allowed, digits), dead)
                builder.branch(end)
        builder.branch(end)
        builder.position_at_end(end)
        survivors = builder.not_(builder.load(dead))
        with builder.if_then(found := _any(builder, survivors), likely=False):
            builder.store(survivors, builder.bitcast(alive.data, _PLANE.as_pointer()), align=8)
        return found

    return types.boolean(planes, types.int64, visits, types.int64, types.int64, alive), generate


def _count_misses(builder: Any, tile: Any, visits: Any, count: Any, allowed: Any, digits: int) -> Any:
    """Emit the loop for one size of counter; its value is the lanes that overflowed."""
    start = builder.not_(allowed)
    preset = [_splat(builder, builder.ashr(builder.shl(start, I64(63 - d)), I64(63))) for d in range(digits)]
    first = _add_planes(builder, tile, visits, I64(0), _NONE, *preset)
    before = builder.block
    look, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(look)
    builder.position_at_end(look)
    state = [builder.phi(value.type) for value in first]
    done, dead = state[:2]
    more = builder.and_(builder.icmp_signed("<", done, count), _any(builder, builder.not_(dead)))
    builder.cbranch(more, body, after)
    builder.position_at_end(body)
    for phi, initial, following in zip(state, first, _add_planes(builder, tile, visits, *state), strict=True):
        phi.add_incoming(initial, before)
        phi.add_incoming(following, body)
    builder.branch(look)
    builder.position_at_end(after)
    return dead


def _add_planes(builder: Any, tile: Any, visits: Any, done: Any, dead: Any, *digits: Any) -> list[Any]:
    """Emit one step, and return `done`, `dead` and the digits after it."""
    counter = list(digits)

    def add(first: int, level: int) -> Any:
        """Add 2**level planes to the digits below `level`, and return the carry (Harley-Seal)."""
        if not level:
            offset = builder.load(builder.gep(visits, [builder.add(done, I64(first))]))
            plane = builder.gep(tile, [builder.zext(offset, I64)])
            return builder.load(builder.bitcast(plane, _PLANE.as_pointer()), align=8)
        a, b = add(first, level - 1), add(first + (1 << level - 1), level - 1)
        digit, differ = counter[level - 1], builder.xor(a, b)
        counter[level - 1] = builder.xor(digit, differ)
        return _select(builder, differ, digit, a)

    levels = STEP.bit_length() - 1
    carry = add(0, levels)
    for level in range(levels, len(counter)):
        counter[level], carry = builder.xor(counter[level], carry), builder.and_(counter[level], carry)
    return [builder.add(done, I64(STEP)), builder.or_(dead, carry), *counter]


def _select(builder: Any, mask: Any, ones: Any, zeros: Any) -> Any:
    """Each bit from `ones` where `mask` is set, else from `zeros`."""
    if ARM:
        # NEON selects in one instruction, but LLVM would see through the mask and spend three.
        floats = ir.VectorType(ir.DoubleType(), TILE_WORDS)
        name = f"llvm.arithmetic.fence.v{TILE_WORDS}f64"
        mask = builder.bitcast(call(builder, name, floats, builder.bitcast(mask, floats)), _PLANE)
    return builder.or_(builder.and_(mask, ones), builder.and_(builder.not_(mask), zeros))


def _splat(builder: Any, word: Any) -> Any:
    first = builder.insert_element(_NONE, word, I32(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(I32, TILE_WORDS), None))


def _any(builder: Any, lanes: Any) -> Any:
    union = call(builder, f"llvm.vector.reduce.or.v{TILE_WORDS}i64", I64, lanes)
    return builder.icmp_unsigned("!=", union, I64(0))
