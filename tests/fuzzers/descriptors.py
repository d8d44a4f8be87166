"""Fuzzes chains of CK transforms, against their formulas worked in Python's integers.

A chain is `tame` (small and sound, so it must be accepted), `vast` (sound, but it may overflow) or
`broken` (one number or wire is arbitrary). Whatever is accepted must be right.
"""

import math
import operator
from dataclasses import dataclass, replace

import numpy as np

import pyck
from fuzzers.shared import (
    all_indices,
    any_backend,
    check_view,
    extreme,
    fenced,
    note,
    refusal,
    vast,
)
from pyck import ck
from support.backends import assert_same_bits, random_bytes
from support.fused_cases import factors
from support.move_cases import shuffled

MAX_ITEMS = 3000
MAX_BUFFER_ITEMS = 100_000


@dataclass(frozen=True)
class Link:
    """A transform, and the dimensions on each side of it. `numbers` are its arguments, flat."""

    kind: str
    numbers: tuple[int, ...]
    lower: tuple[int, ...] = ()
    upper: tuple[int, ...] = ()

    def make(self):
        arguments, half = self.numbers, len(self.numbers) // 2
        if self.kind == "embed":
            arguments = self.numbers[:half], self.numbers[half:]
        elif self.kind in ("merge", "unmerge", "xor", "xor_with_modulo"):
            arguments = (self.numbers,)
        return getattr(ck, f"make_{self.kind}_transform")(*arguments)

    @property
    def upper_lengths(self):
        match self.kind, self.numbers:
            case (("pad" | "left_pad" | "right_pad"), numbers):
                return (sum(numbers),)
            case "embed", numbers:
                return numbers[: len(numbers) // 2]
            case "merge", lengths:
                return (math.prod(lengths),)
            case "freeze", _:
                return ()
            case "slice", (_, begin, end):
                return (end - begin,)
            case (("vectorize" | "modulo"), (_, length)):
                return (length,)
        return self.numbers

    def lower_index(self, u):
        match self.kind, self.numbers:
            case (("pad" | "left_pad"), (_, before, *_)):
                return [u[0] - before]
            case "embed", numbers:
                return [sum(map(operator.mul, u, numbers[len(u) :]))]
            case "unmerge", lengths:
                return [sum(i * math.prod(lengths[k + 1 :]) for k, i in enumerate(u))]
            case "merge", lengths:
                digits = [u[0] // math.prod(lengths[k + 1 :]) for k in range(len(lengths))]
                return [digits[0], *map(operator.mod, digits[1:], lengths[1:])]
            case "freeze", (index,):
                return [index]
            case "insert", _:
                return []
            case "slice", (_, begin, _):
                return [u[0] + begin]
            case "vectorize", (size, _):
                return [u[0] * size]
            case "modulo", (modulus, _):
                return [u[0] % modulus]
            case "xor", _:
                return [u[0], u[1] ^ u[0]]
            case "xor_with_modulo", (_, modulus):
                return [u[0], u[1] ^ u[0] % modulus]
        return u


def lengths_above(stage):
    pairs = (pair for link in stage for pair in zip(link.upper, link.upper_lengths, strict=True))
    return tuple(length for _, length in sorted(pairs))


def locate(stages):
    """The offset of every index, and whether it is valid. No valid index may leave a dimension."""
    shape = lengths_above(stages[-1])
    count = math.prod(shape)
    index, valid = all_indices(shape), np.ones(count, bool)
    for below, stage in reversed(list(zip([None, *stages], stages, strict=False))):
        lower = {}
        for link in stage:
            values = link.lower_index([index[dim] for dim in link.upper])
            for dim, value in zip(link.lower, values, strict=True):
                lower[dim] = value + np.zeros(count, object)
            if link.kind.endswith("pad"):
                valid &= (values[0] >= 0) & (values[0] < link.numbers[0])
        index = [lower[dim] for dim in range(len(lower))]
        for values, length in zip(index, lengths_above(below), strict=True) if below else ():
            assert ((values >= 0) & (values < length))[valid].all(), "an overrun was accepted"
    return index[0].reshape(shape), valid.reshape(shape)


def draw_naive(rng, is_vast):
    lengths = [rng.choice([1, 2, 3, 4, 4, 5, 8, 12, 16]) for _ in range(rng.randint(0, 3))]
    if lengths and rng.random() < 0.03:
        lengths[0] = 0
    dims = tuple(range(len(lengths)))
    if rng.random() < 0.5:
        return Link("unmerge", tuple(lengths), (0,), dims)
    strides = [rng.choice([0, 1, 2, 7, math.prod(lengths[k + 1 :]), 64]) for k in dims]
    if is_vast and lengths:
        axis = rng.choice(dims)
        lengths[axis], strides[axis] = vast(rng), rng.choice([0, 0, 0, 1])
    return Link("embed", (*lengths, *strides), (0,), dims)


def draw_link(rng, below, is_vast):
    """A sound transform of the first few lengths of `below`, and how many it takes."""
    n = below[0]

    def some():
        return vast(rng) if is_vast and rng.random() < 0.3 else rng.choice([0, 1, 1, 2, 3, 5])

    kinds = ["pad", "left_pad", "right_pad", "merge", "merge", "unmerge", "unmerge", "embed"]
    kinds += ["freeze", "slice", "vectorize", "modulo", "xor", "xor_with_modulo", "pass_through"]
    match kind := rng.choice(kinds):
        case "pad":
            return Link(kind, (n, some(), some())), 1
        case "left_pad" | "right_pad":
            return Link(kind, (n, some())), 1
        case "slice":
            begin = rng.randint(0, n // 2)
            return Link(kind, (n, begin, rng.randint(min(begin + 1, n), n))), 1
        case "merge" if all(below[1:3]):
            return Link(kind, tuple(below[:3])), len(below[:3])
        case "unmerge" if n:
            smooth = math.gcd(n, 2**12 * 3**4 * 5**2)
            *outer, last = factors(rng, smooth, rng.randint(1, 3))
            return Link(kind, shuffled(rng, [*outer, last * (n // smooth)])), 1
        case "embed" if n:
            window = min(rng.randint(1, 4), n)
            dilation, step = rng.randint(0, (n - 1) // window), rng.choice([1, 2, 3, some() + 1])
            count = (n - 1 - (window - 1) * dilation) // step + 1
            return Link(kind, (count, window, step, dilation)), 1
        case "freeze" if n:
            return Link(kind, (rng.randrange(n),)), 1
        case "vectorize" if n:
            size = some()
            return Link(kind, (size, (n - 1) // size + 1 if size else some())), 1
        case "modulo" if n:
            return Link(kind, (rng.randint(1, n), n + some())), 1
        case "xor" | "xor_with_modulo" if len(below) > 1 and below[1].bit_count() == 1:
            return Link(kind if n <= below[1] else "xor_with_modulo", (n, below[1])), 2
    return Link("pass_through", (n,)), 1


def draw_stage(rng, lengths, is_vast):
    left, links = list(shuffled(rng, range(len(lengths)))), []
    while left:
        link, count = draw_link(rng, [lengths[dim] for dim in left], is_vast)
        links.append(replace(link, lower=tuple(left[:count])))
        del left[:count]
    if not links or rng.random() < 0.15:
        links.append(Link("insert", (vast(rng) if is_vast else rng.randint(1, 3),)))
    dims = iter(shuffled(rng, range(sum(len(link.upper_lengths) for link in links))))
    return [replace(link, upper=tuple(next(dims) for _ in link.upper_lengths)) for link in links]


def draw_window(rng, lengths):
    """A stage that leaves few enough indices to visit them all."""
    kept = [min(n, 64) for n in lengths]
    while math.prod(max(n, 1) for n in kept) > MAX_ITEMS:
        axis = rng.randrange(len(kept))
        kept[axis] -= kept[axis] // 2
    links = []
    for dim, (n, count) in enumerate(zip(lengths, kept, strict=True)):
        begin = rng.choice([0, n - count, (n - count) // 2, rng.randint(0, n - count)])
        link = Link("slice", (n, begin, begin + count), (dim,), (dim,))
        if count < n and rng.random() < 0.4:
            link = replace(link, kind="vectorize", numbers=((n - 1) // max(count - 1, 1), count))
        links.append(link)
    return links


def broken(rng, stage):
    position = rng.randrange(len(stage))
    link = stage[position]
    field = rng.choice(["numbers"] * 4 + ["lower", "upper"])
    values = list(getattr(link, field))
    if not values or (field != "numbers" and rng.random() < 0.3):
        values.append(rng.randint(0, 3))
    else:
        k = rng.randrange(len(values))
        values[k] = rng.choice([values[k] + 1, values[k] - 1, -values[k], 0, extreme(rng)])
    return [*stage[:position], replace(link, **{field: tuple(values)}), *stage[position + 1 :]]


def wiring(stage):
    note("%s", stage)
    return [k.make() for k in stage], [k.lower for k in stage], [k.upper for k in stage]


def build(rng, mode):
    """The descriptor, and its stages."""
    depth, is_vast = rng.randint(0, 6), mode == "vast" or (mode == "broken" and rng.random() < 0.3)
    fault = rng.randint(0, depth) if mode == "broken" else None
    naive = draw_naive(rng, is_vast)
    if fault == 0 and naive.numbers:
        naive = replace(naive, numbers=broken(rng, [naive])[0].numbers)
    note("%s", naive)
    if naive.kind == "unmerge":
        descriptor = ck.make_naive_tensor_descriptor_packed(naive.numbers)
    else:
        rank = len(naive.upper)
        descriptor = ck.make_naive_tensor_descriptor(naive.numbers[:rank], naive.numbers[rank:])
    stages = [[naive]]

    def add(stage):
        stages.append(stage)
        return ck.transform_tensor_descriptor(descriptor, *wiring(stage))

    for number in range(1, depth + 1):
        stage = draw_stage(rng, descriptor.lengths, is_vast and rng.random() < 0.5)
        descriptor = add(broken(rng, stage) if number == fault else stage)
        assert descriptor.lengths == lengths_above(stages[-1])
    if math.prod(max(n, 1) for n in descriptor.lengths) > MAX_ITEMS:
        descriptor = add(draw_window(rng, descriptor.lengths))
    return descriptor, stages


def check_indexing(rng, descriptor, offsets, valid):
    assert np.array_equal(descriptor._value.tabulate()[1], valid)
    assert np.array_equal(descriptor.offsets()[valid], offsets[valid])
    for _ in range(3 if valid.size else 0):
        index, other = (tuple(rng.randrange(n) for n in valid.shape) for _ in range(2))
        at = ck.make_tensor_coordinate(descriptor, other)
        step = ck.make_tensor_coordinate_step(descriptor, map(operator.sub, index, other))
        ck.move_tensor_coordinate(descriptor, at, step)
        assert ck.coordinate_has_valid_offset(descriptor, at) == valid[index]
        assert not valid[index] or at.offset == descriptor.offset(index) == offsets[index]
    far = [extreme(rng) for _ in valid.shape]
    note("at %s", far)
    try:
        descriptor.offset(far)
    except ValueError as error:
        if "overflows" not in str(error):
            raise
    else:
        assert all(map(operator.contains, map(range, valid.shape), far)) or not (
            descriptor.is_valid(far)
        )


def check_access(rng, backend, descriptor, offsets, valid):
    """Reads or writes a buffer that has just the room that the descriptor needs, or one too few."""
    reached = offsets[valid]
    length = max(reached, default=-1) + 1 - (rng.random() < 0.1)
    fits = all(0 <= offset < length for offset in reached)
    if rng.random() < 0.5:
        length, fits = descriptor.element_space_size, None
    if not 0 <= length <= MAX_BUFFER_ITEMS:
        length, fits = 10, None
    dtype = np.dtype(rng.choice(["u1", "u2", "u4", "u8", "V3"]))
    values = random_bytes(length * dtype.itemsize).view(dtype)
    buffer = fenced(rng, backend, values)
    note("over %s items of %s", length, dtype)
    try:
        view = pyck.view(buffer.array, descriptor)
    except ValueError as error:
        # The bounds on offsets are exact only for linear chains.
        if "reaches offsets" not in str(error):
            raise
        return f"refused a buffer that {'would do' if fits else 'may be short'}"
    assert all(0 <= offset < length for offset in reached), "a short buffer was accepted"
    reached = reached.astype(int)

    if backend.is_device or rng.random() < 0.7:
        expected = np.zeros(valid.shape, dtype)
        expected[valid] = values[reached]
        if dtype.kind == "u" and rng.random() < 0.5:
            view, expected = ~view, np.asarray(~expected)
        outcome = check_view(rng, backend, view, expected)
        buffer.assert_unchanged()
        return f"read {outcome}"

    source = random_bytes(valid.size * dtype.itemsize, 1).view(dtype).reshape(valid.shape)
    is_one_to_one = len(set(reached)) == len(reached)
    try:
        pyck.copy(fenced(rng, backend, source).array, out=view)
    except ValueError as error:
        buffer.assert_unchanged("out, after an error")
        if "overlaps itself" not in str(error):
            raise
        return f"refused a destination that {'would do' if is_one_to_one else 'overlaps itself'}"
    assert is_one_to_one, "a destination that overlaps itself was accepted"
    values[reached] = source[valid]
    assert_same_bits(buffer.read(), values)
    return "written right"


def check_case(rng):
    mode = rng.choice(["tame", "vast", "broken"])
    try:
        descriptor, stages = build(rng, mode)
    except ValueError as error:
        if mode == "tame" or (mode == "vast" and "overflows" not in str(error)):
            raise
        return f"{mode}, refused as it was built"
    offsets, valid = locate(stages)
    check_indexing(rng, descriptor, offsets, valid)
    with any_backend(rng, 0.25) as backend:
        try:
            return f"{mode}, {check_access(rng, backend, descriptor, offsets, valid)}"
        except ValueError as error:
            if mode == "tame" or "2**6" not in str(error):
                raise
            return f"{mode}, {refusal(error)}"
