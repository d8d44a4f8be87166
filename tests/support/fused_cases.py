"""Programs drawn at random, by kind. Every function here takes a random.Random first."""

import math

from support.backends import Layout
from support.fused_programs import Program
from support.move_cases import (
    THREAD_COUNTS,
    draw_axes,
    draw_layout,
    draw_shape,
    draw_start,
    log_uniform,
    shuffled,
)
from support.typed_arrays import (
    BFLOAT16,
    BOOL,
    COMPLEX,
    DTYPES,
    FLOAT16,
    FLOAT32,
    FLOATS,
    INTEGERS,
    NARROW,
)

PAD_MODES = ("constant", "edge", "reflect", "wrap")
MAX_RANK = 7

# Shapes, types and layouts


def tiny_shape(rng, _):
    return tuple(rng.randint(1, 6) for _ in range(rng.randint(1, 4)))


def odd_shape(rng, items):
    return draw_shape(rng, items, rng.randint(1, 4))


def aligned_shape(rng, items):
    """Two axes are whole vectors of every type."""
    shape = draw_shape(rng, items // 256, rng.randint(2, 4))
    outer = shuffled(rng, (*shape[:-2], 16 * shape[-2]))
    return (*outer, 16 * shape[-1])


def interleaved_shape(rng, items):
    """Whole vectors, and a short axis inside or outside them."""
    short = rng.randint(2, 4)
    shape = aligned_shape(rng, items // short)
    return rng.choice([(*shape, short), (*shape[:-2], short, *shape[-2:])])


def any_shape(rng, items):
    kinds = [tiny_shape, odd_shape, odd_shape, aligned_shape, aligned_shape, interleaved_shape]
    return rng.choice(kinds)(rng, items)


def factors(rng, count, rank):
    lengths = []
    for _ in range(rank - 1):
        small = rng.choice([d for d in range(1, math.isqrt(count) + 1) if count % d == 0] or [1])
        lengths.append(small)
        count //= small
    return shuffled(rng, [*lengths, count])


def same_size_shape(rng, shape):
    """Merges a run of axes, which may be all of them, and splits it anew."""
    start = rng.randint(0, max(len(shape) - 1, 0))
    stop = rng.randint(min(start + 1, len(shape)), len(shape))
    rank = rng.randint(1, max(min(3, MAX_RANK - len(shape) + stop - start), 1))
    return (*shape[:start], *factors(rng, math.prod(shape[start:stop]), rank), *shape[stop:])


def any_dtype(rng):
    return rng.choice(rng.choice([(FLOAT32, FLOAT16, BFLOAT16, INTEGERS[4]), DTYPES]))


def any_layout(rng, shape, dtype, *, aligned=False, may_repeat=False):
    """With `aligned`, each item lies at a multiple of its size."""
    size = dtype.itemsize
    while True:
        strided = draw_layout(rng, shape, size, may_repeat=may_repeat)
        dense = [Layout(), Layout(before=0), Layout(before=0, after=0)]
        layout = rng.choice([*dense, Layout(before=draw_start(rng, size)), strided, strided])
        if not aligned or math.gcd(layout.before, *layout.strides or ()) % size == 0:
            return layout


def any_input(rng, program, shape, dtype, *, may_repeat=True):
    layout = any_layout(rng, shape, dtype, aligned=program.aligned, may_repeat=may_repeat)
    return program.input(shape, dtype, layout)


def some_axes(rng, rank):
    return tuple(rng.sample(range(rank), rng.randint(1, min(rank, 2))))


def any_fill(rng, dtype):
    return rng.choice([0, 1] if dtype == BOOL else [0, 0, 1, 7])


# Moves. Each takes a term with at least one axis and one element.


def permuted(rng, term):
    return term.permute(*draw_axes(rng, term.ndim))


def reshaped(rng, term):
    shape = list(same_size_shape(rng, term.shape))
    if rng.random() < 0.2:
        shape[rng.randrange(len(shape))] = -1
    return term.reshape(*shape)


def sliced(rng, term):
    key = [slice(None)] * term.ndim
    for axis in some_axes(rng, term.ndim):
        length = term.shape[axis]
        start, stop = rng.randint(0, length // 3), length - rng.randint(0, length // 3)
        step = rng.choice([1, 1, 2, 3, rng.randint(1, length + 1)])
        key[axis] = rng.choice(
            [
                slice(start, stop, step),
                slice(start - length, length + 5, step),
                slice(stop - 1, start - 1 if start else None, -step),
                slice(None, None, -1),
                rng.randrange(-length, length) if term.ndim > 2 else slice(start, None),
            ]
        )
    if rng.random() < 0.15:
        key.insert(rng.randint(0, len(key)), None)
    return term[tuple(key)]


def broadcast(rng, term):
    axis = rng.randint(0, term.ndim)
    shape = (*term.shape[:axis], rng.choice([2, 3, 4, 16]), *term.shape[axis:])
    return (term[(*[slice(None)] * axis, None)] if axis else term).broadcast_to(shape)


def padded(rng, term, modes=(*PAD_MODES, "constant")):
    widths = [(0, 0)] * term.ndim
    for axis in some_axes(rng, term.ndim):
        length = term.shape[axis]
        choices = [0, 1, 1, 2, 3, 16, -length % 16, min(rng.randint(0, 3 * length), 40)]
        widths[axis] = (rng.choice(choices), rng.choice(choices))
    return term.pad(widths, rng.choice(modes), any_fill(rng, term.dtype))


def windowed(rng, term):
    axes = some_axes(rng, term.ndim)
    lengths = tuple(min(rng.choice([1, 2, 3, 3, 5, 16]), term.shape[axis]) for axis in axes)
    dilations = tuple(
        min(rng.choice([1, 1, 2, 3]), max((term.shape[axis] - 1) // max(length - 1, 1), 1))
        for axis, length in zip(axes, lengths, strict=True)
    )
    steps = tuple(rng.choice([1, 1, 2, 3, length]) for length in lengths)
    return term.windows(lengths, axes, steps, dilations)


def swizzled(rng, term):
    if term.ndim < 2:
        return term
    row, column = rng.sample(range(term.ndim), 2)
    columns = 1 << (term.shape[column].bit_length() - 1)
    if columns != term.shape[column]:
        term = term[(*[slice(None)] * column, slice(columns))]
    return term.swizzle(row, column)


def transformed(rng, term):
    axis = rng.randrange(term.ndim)
    if rng.random() < 0.5:
        return term.pad_by_transform(axis, rng.randint(0, 3), rng.randint(0, 3))
    return term.repeat_by_transform(axis, rng.randint(1, 2 * term.shape[axis] + 1))


def draw_pattern(rng, shape):
    """A pattern for an array of this shape, and the lengths that it needs."""
    names, groups, lengths = iter("abcdefghijklmnopqrstuvwxyz"), [], {}
    for length in shape:
        group = {next(names): n for n in factors(rng, length, rng.choice([1, 1, 2, 2, 3]))}
        groups.append(list(group))
        del group[rng.choice(list(group))]
        lengths |= group
    start = rng.randint(0, len(groups))
    stop = rng.randint(start, len(groups))
    if rng.random() < 0.3:
        for name in (name for group in groups[start:stop] for name in group):
            lengths.pop(name, None)
        groups[start:stop] = [["..."]]
    merged = []
    for name in shuffled(rng, [name for group in groups for name in group]):
        if merged and (rng.random() < 0.5 or len(merged) >= MAX_RANK - 2):
            merged[-1].append(name)
        else:
            merged.append([name])
    if rng.random() < 0.2:
        merged.insert(rng.randint(0, len(merged)), rng.choice([[], ["1"]]))
    sides = (
        " ".join(group[0] if len(group) == 1 else f"({' '.join(group)})" for group in side)
        for side in (groups, merged)
    )
    return " -> ".join(sides), lengths


def rearranged(rng, term):
    pattern, lengths = draw_pattern(rng, term.shape)
    return term.rearrange(pattern, **lengths)


KEEPING_SIZE = (permuted, permuted, reshaped, reshaped, sliced, sliced, swizzled, rearranged)
GROWING = (padded, padded, padded, windowed, windowed, broadcast, transformed)


def moved(rng, term, items, moves=KEEPING_SIZE + GROWING):
    """One more move; once the term has `items` elements, one that does not add to them."""
    if term.ndim == 0:
        return term.reshape(1)
    if term.ndim >= MAX_RANK:
        return term.reshape(*term.shape[:3], -1)
    result = rng.choice(moves if term.size < items else KEEPING_SIZE)(rng, term)
    return result if result.size <= 4 * items else term


def arriving_at(rng, shape, start, depth, *, one_to_one=False):
    """A term of this shape: `start(another shape)`, then `depth` moves."""
    if depth == 0 or not shape:
        return start(shape)

    def before(lengths):
        return arriving_at(rng, tuple(lengths), start, depth - 1, one_to_one=one_to_one)

    rank, axis = len(shape), rng.randrange(len(shape))
    length, lengths = shape[axis], list(shape)
    kinds = ["permute", "permute", "reshape", "slice", "pad", "swizzle"]
    match rng.choice(kinds if one_to_one else [*kinds, "broadcast", "broadcast"]):
        case "reshape":
            return before(same_size_shape(rng, shape)).reshape(*shape)
        case "slice":
            first, step = rng.choice([0, 1, 16]), rng.choice([1, 1, 2, -1, -2])
            first = min(first, length)
            lengths[axis] = first + (length - 1) * abs(step) + 1
            key = slice(first if step > 0 else -first - 1, None, step)
            return before(lengths)[(*[slice(None)] * axis, key)]
        case "pad":
            widths = [(0, 0)] * rank
            widths[axis] = tuple(min(rng.choice([0, 1, 2, 16]), (length - 1) // 2) for _ in "ab")
            lengths[axis] -= sum(widths[axis])
            return before(lengths).pad(widths, "constant" if one_to_one else rng.choice(PAD_MODES))
        case "swizzle" if rank > 1 and length.bit_count() == 1:
            return before(shape).swizzle((axis + rng.randrange(1, rank)) % rank, axis)
        case "broadcast":
            return before(rng.choice([n, 1]) for n in shape[axis:]).broadcast_to(shape)
    axes = draw_axes(rng, rank)
    return before(shape[axes.index(k)] for k in range(rank)).permute(*axes)


# Arithmetic, all of it exact. It stays clear of what NumPy leaves open, such as max(0.0, -0.0).

_ORDERED = ("{} < {}", "{} >= {}", "{} != {}")
_BITWISE = ("{} ^ {}", "{} ^ {}", "{} & {}", "{} | {}")
_RING = ("{} + {}", "{} - {}", "{} * {}")


def binary_formulas(dtype):
    if dtype == BOOL:
        return _BITWISE
    if dtype in INTEGERS:
        return (*_RING, *_RING, *_BITWISE, "np.minimum({}, {})", "np.maximum({}, {})")
    return _RING[:2] if dtype in COMPLEX else (*_RING, *_RING, "{} / {}")


def unary_formulas(dtype):
    if dtype == BOOL:
        return ("~{}",)
    if dtype in INTEGERS:
        return ("~{}", "-{}", "abs({})", "{} >> 1", "{} // 3", "np.clip({}, 5, 100)")
    if dtype in COMPLEX:
        return ("-{}", "np.conjugate({})", "np.real({})", "np.imag({})")
    return ("-{}", "abs({})", "np.floor({})", "np.clip({}, -12, 14)", "{} * 0.5")


def as_dtype(term, dtype):
    if term.dtype in COMPLEX and dtype not in COMPLEX:
        term = term.program.apply("np.real({})", term)
    return term if term.dtype == dtype else term.astype(dtype)


def partner(rng, term, dtype=None):
    """Another operand for the term: a new input, or a second way to read what there is."""
    program, dtype = term.program, dtype or term.dtype
    if rng.random() < 0.55 or not term.ndim:
        shape = term.shape[rng.choice([0, 0, 0, rng.randint(0, term.ndim)]) :]
        depth = rng.choice([0, 1, 1, 2])
        return arriving_at(rng, shape, lambda s: any_input(rng, program, s, dtype), depth)
    other = rng.choice([t for t in program.terms if t.size == term.size])
    if other.ndim and rng.random() < 0.5:
        other = permuted(rng, other)
    if other.shape != term.shape:
        other = other.reshape(*term.shape)
    if rng.random() < 0.4:
        axis = rng.randrange(term.ndim)
        shift = other.pad([(int(k == axis), 0) for k in range(term.ndim)], rng.choice(PAD_MODES))
        other = shift[(*[slice(None)] * axis, rng.choice([slice(-1), slice(-2, None, -1)]))]
    return as_dtype(other, dtype)


def computed(rng, term):
    apply, dtype = term.program.apply, term.dtype
    match rng.choice(["binary"] * 5 + ["unary", "scalar", "cast", "cast", "where"]):
        case "unary":
            return apply(rng.choice(unary_formulas(dtype)), term)
        case "scalar" if dtype != BOOL:
            operands = shuffled(rng, [term, rng.choice([1, 2, 3, 7])])
            return apply(rng.choice(binary_formulas(dtype)), *operands)
        case "cast" if dtype not in COMPLEX:
            target = any_dtype(rng)
            return term.astype(target, saturate=target in NARROW and rng.random() < 0.5)
        case "where" if dtype not in COMPLEX:
            other = partner(rng, term)
            return apply(
                "np.where({}, {}, {})", apply(rng.choice(_ORDERED), term, other), term, other
            )
    is_mixed = dtype in FLOATS[-2:] and rng.random() < 0.3
    other = partner(rng, term, rng.choice((*INTEGERS, *FLOATS[-4:])) if is_mixed else dtype)
    return apply(rng.choice(binary_formulas(dtype)), *shuffled(rng, [term, other]))


def chain(rng, term, items, steps):
    for _ in range(steps):
        term = moved(rng, term, items) if rng.random() < 0.55 else computed(rng, term)
    return term


# Outputs


def stored(rng, term):
    program, dtype = term.program, term.dtype
    if term.computed and dtype not in COMPLEX and rng.random() < 0.2:
        dtype = any_dtype(rng)
    program.store(term, any_layout(rng, term.shape, dtype, aligned=program.aligned), dtype)


def scattered(rng, term):
    program, start = term.program, len(term.program.terms)

    def destination(shape):
        layout = any_layout(rng, shape, term.dtype, aligned=program.aligned)
        return program.destination(shape, term.dtype, layout)

    through = arriving_at(rng, term.shape, destination, rng.randint(1, 3), one_to_one=True)
    program.store_through(term, program.terms[start], through)


def finished(rng, *terms):
    program = terms[0].program
    allocating = rng.random() < 0.25
    for term in terms:
        if allocating:
            program.allocate(term)
        else:
            rng.choice([stored, stored, stored, stored, scattered])(rng, term)
    return program


# Kinds of program. Each fills in a Program, to handle about that many elements.


def begin(rng, program, items):
    return any_input(rng, program, any_shape(rng, items), any_dtype(rng))


def moves(rng, program, items):
    term = begin(rng, program, items)
    for _ in range(rng.randint(1, 6)):
        term = moved(rng, term, 2 * items)
    return finished(rng, term)


def borders(rng, program, items):
    """Pads, and the moves that carry their borders across axes."""
    term = padded(rng, begin(rng, program, items))
    for _ in range(rng.randint(1, 4)):
        term = moved(rng, term, 4 * items, (padded, windowed, windowed, reshaped, sliced, permuted))
        if rng.random() < 0.3:
            term = computed(rng, term)
    return finished(rng, term)


def expressions(rng, program, items):
    """Operands in several layouts, and little else."""
    term = begin(rng, program, items)
    for _ in range(rng.randint(1, 4)):
        term = computed(rng, term)
    return finished(rng, rng.choice([term, permuted(rng, term)]))


def chains(rng, program, items):
    return finished(rng, chain(rng, begin(rng, program, items), 2 * items, rng.randint(2, 8)))


def several_results(rng, program, items):
    shared = chain(rng, begin(rng, program, items), items, rng.randint(0, 3))
    terms = [chain(rng, shared, 2 * items, rng.randint(0, 2)) for _ in range(rng.randint(1, 3))]
    return finished(rng, *terms, moved(rng, rng.choice(terms), items, (permuted,)))


def destinations(rng, program, items):
    term = chain(rng, begin(rng, program, items), items, rng.randint(0, 2))
    scattered(rng, term)
    return term.program


def in_place(rng, program, items):
    """The input is overwritten, after being read element for element or in another order."""
    dtype = any_dtype(rng)
    term = source = any_input(rng, program, any_shape(rng, items), dtype, may_repeat=False)
    for _ in range(rng.randint(1, 3)):
        term = computed(rng, term)
    others = [moved(rng, source, items) for _ in range(rng.choice([0, 0, 1, 2]))]
    for result in shuffled(rng, [term, *others]):
        if result is term:
            program.store_over(as_dtype(term, dtype), source)
        else:
            stored(rng, result)
    return program


KINDS = (moves, borders, expressions, chains, several_results, destinations, in_place)


def draw_program(rng, kind, max_items, *, on_device):
    """Most are a few tiles at most, and so quick. Some are large enough for threads."""
    # A device moves items from any address, but computes only with aligned ones.
    computes = kind is not moves
    threads = rng.choice(THREAD_COUNTS)
    program = Program(moderate=computes, aligned=on_device and computes, threads=threads)
    sizes = (max_items // 4, max_items) if rng.random() < 1 / 8 else (100, max_items // 10)
    return kind(rng, program, log_uniform(rng, *sizes))
