"""Fuzzes the fields of DLPack tensors and of `__cuda_array_interface__`.

Each case describes a fenced array truly, in one of the ways that the protocol allows, and then may
spoil one field. The true description must give NumPy's result, and a spoiled one a clear error.
Fields that are well formed but point at someone else's memory are beyond any consumer, and are
not drawn.
"""

import gc
import math
import traceback
from types import SimpleNamespace

import ml_dtypes
import numpy as np

import pyck
from fuzzers.shared import any_backend, emulation, extreme, note, refusal, unguarded
from pyck._runtime import loader
from support.backends import (
    EMULATION,
    Layout,
    assert_same_bits,
    fenced_copy,
    fetch,
    place,
    random_bytes,
)
from support.move_cases import draw_layout
from support.protocols import (
    COPIED,
    CPU,
    CUDA,
    MANAGED,
    PINNED_HOST,
    READ_ONLY,
    DLPackProducer,
    address_of,
)

CLEAR_ERRORS = (ValueError, TypeError, BufferError, MemoryError)

# From dlpack.h: (code, bits).
ITEM_TYPES = {
    (0, 8): "i1", (0, 16): "i2", (0, 32): "i4", (0, 64): "i8",
    (1, 8): "u1", (1, 16): "u2", (1, 32): "u4", (1, 64): "u8",
    (2, 16): "f2", (2, 32): "f4", (2, 64): "f8", (4, 16): ml_dtypes.bfloat16,
    (5, 64): "c8", (5, 128): "c16", (6, 8): "?",
    (10, 8): ml_dtypes.float8_e4m3fn, (12, 8): ml_dtypes.float8_e5m2,
}  # fmt: skip
TYPE_STRINGS = ("|u1", "<i2", ">u2", "<f4", ">f8", "<c16", "|b1", "|S5", "<U3", "<M8[ns]", "|V7")
JUNK = (None, "", "3", b"\0", 1.5, math.nan, [], [None], (1.5, 2), {}, {"a": 1}, object(), ...)


class Shared:
    """Random items in fenced memory, and `mirror`: a NumPy view of the bytes as they should be."""

    def __init__(self, rng, backend, dtype, *, is_out, whole_items):
        shape = tuple(rng.choice([0, *[1, 2, 3, 4, 5, 17] * 4]) for _ in range(rng.randint(0, 4)))
        size = dtype.itemsize
        self.is_dense = rng.random() < 0.3
        layout = Layout() if self.is_dense else draw_layout(rng, shape, size, may_repeat=not is_out)
        while whole_items and any(stride % size for stride in layout.strides or ()):
            layout = draw_layout(rng, shape, size, may_repeat=not is_out)
        layout = unguarded(rng, layout)
        self.bytes = random_bytes(layout.buffer_bytes(shape, size))
        self.mirror = layout.view(self.bytes, shape, dtype)
        self.memory = fenced_copy(backend, self.bytes, flush_with_end=layout.after == 0)
        self.offset = self.mirror.ctypes.data - self.bytes.ctypes.data

    def strides(self, rng, unit):
        """None may stand for dense ones, and those that are never used may be anything."""
        if self.is_dense and rng.random() < 0.7:
            return None
        limit = 2**63 // unit - 1
        return [
            stride // unit
            if (length > 1 and self.mirror.size) or rng.random() < 0.7
            else max(min(extreme(rng), limit), -limit)
            for length, stride in zip(self.mirror.shape, self.mirror.strides, strict=True)
        ]


def impossible_geometry(rng, shape, unit):
    """A shape and strides that no memory can have."""
    shape, strides = [max(n, 1) for n in shape] or [1], [0] * max(len(shape), 1)
    axis = rng.randrange(len(shape))
    match rng.choice(["negative", "size", "span", "span", "rank"]):
        case "negative":
            shape[axis] = -rng.choice([1, 2, 2**31, 2**63])
        case "size":
            shape += [2 ** rng.randint(32, 62), 2 ** rng.randint(32, 62)]
            strides += [0, 0]
        case "span":
            shape[axis] = rng.choice([2, 3, 5])
            reach = rng.choice([2 ** rng.randint(57, 62), 2**63 - 1, 2**63 // unit - 1])
            strides[axis] = rng.choice([reach, -reach, -(2**63)])
        case "rank":
            shape, strides = [1] * 65, [0] * 65
    return shape, strides


def as_dlpack(rng, backend, is_out, is_spoiled):
    item_type = rng.choice(list(ITEM_TYPES))
    dtype = np.dtype(ITEM_TYPES[item_type])
    shared = Shared(rng, backend, dtype, is_out=is_out, whole_items=True)
    fields = {
        "shape": shared.mirror.shape,
        "strides": shared.strides(rng, dtype.itemsize),
        "item_type": (*item_type, 1),
        "version": rng.choice([None, (1, 0), (1, 1), (1, rng.getrandbits(32))]),
        "flags": rng.getrandbits(64) & ~(READ_ONLY | COPIED if is_out else 0),
        "device": (rng.choice([CUDA, MANAGED] if backend.is_device else [CPU, PINNED_HOST]), 0),
        "has_deleter": rng.random() < 0.9,
    }
    faults = ["geometry", "geometry", "type", "version", "device", "ndim", "null", "capsule"]
    fault = rng.choice(faults + ["flags"] * is_out) if is_spoiled else None
    match fault:
        case "geometry":
            geometry = impossible_geometry(rng, fields["shape"], dtype.itemsize)
            fields["shape"], fields["strides"] = geometry
        case "type":
            code, bits = item_type
            fields["item_type"] = rng.choice(
                [
                    (code, bits, rng.choice([0, 2, 4, 65535])),
                    (code, rng.choice([0, 1, 4, 7, 24, 255]), 1),
                    (rng.choice([3, *range(18, 256)]), bits, 1),
                ]
            )
        case "version":
            fields["version"] = (rng.choice([0, 2, 2**32 - 1]), rng.getrandbits(32))
        case "device":
            kind = rng.choice([0, -1, 4, 7, 8, 10, 14, 2**31 - 1])
            index = rng.choice([-1, 1, 2**31 - 1, -(2**31)])
            fields["device"] = (CUDA, index) if backend.is_device else (kind, 0)
        case "flags":
            fields |= {"version": (1, 1), "flags": rng.choice([READ_ONLY, COPIED])}
        case "null":
            fields |= {"shape": (2, 3), "strides": None}
    note("%s, with fault %s", fields, fault)
    producer = DLPackProducer(shared.memory, **fields)
    tensor = producer.managed.tensor
    tensor.byte_offset = rng.choice([0, shared.offset, rng.randint(0, 4096)])
    tensor.data += shared.offset - tensor.byte_offset
    match fault:
        case "ndim":
            tensor.ndim = rng.choice([-1, 65, 2**31 - 1, -(2**31)])
        case "null":
            setattr(tensor, rng.choice(["data", "shape"]), None)
        case "capsule":
            junk = rng.choice(JUNK)
            setattr(producer, rng.choice(["__dlpack__", "__dlpack_device__"]), lambda **_: junk)
        case None if not shared.mirror.size and rng.random() < 0.5:
            tensor.data = None
    return shared, producer


def as_interface(rng, backend, is_out, is_spoiled):
    record = np.dtype([("a", "<u2"), ("b", [("c", "|u1", (3,))])])
    dtype = np.dtype(rng.choice([*TYPE_STRINGS, record]))
    shared = Shared(rng, backend, dtype, is_out=is_out, whole_items=False)
    integer, sequence = rng.choice([int, int, np.int64]), rng.choice([tuple, tuple, list])
    strides = shared.strides(rng, 1)
    address = address_of(shared.memory) + shared.offset
    fields = {
        "shape": sequence(map(integer, shared.mirror.shape)),
        "strides": strides and sequence(map(integer, strides)),
        "typestr": dtype.str,
        "descr": dtype.descr,
        "data": (integer(address if shared.mirror.size else 0), not is_out and rng.random() < 0.5),
        "version": rng.randint(0, 3),
        "stream": rng.choice([None, 1, 2]),
        "mask": None,
    }
    for key in ("strides", "stream", "mask", "descr"):
        if (fields[key] is None or (key == "descr" and dtype != record)) and rng.random() < 0.5:
            del fields[key]
    if is_spoiled:
        fields = spoiled_interface(rng, fields, is_out)
    note("%s", fields)
    return shared, SimpleNamespace(__cuda_array_interface__=fields)


def spoiled_interface(rng, fields, is_out):
    shape, (address, _) = fields["shape"], fields["data"]
    junk = rng.choice([each for each in JUNK if each is not None and not _is_empty(each)])
    lengths, strides = impossible_geometry(rng, list(map(int, shape)), 1)
    some = {"shape": (2,), "strides": None}
    missing = rng.choice(["shape", "typestr", "data", "version"])
    descr = [[("a", "|O")], [("a", "<u2")], [("a",)], [("a", "<u4"), ("a", "<u4")], [("a", "?!")]]
    descr += [[("a", "|u1", (-1,))], [("a", "|u1", (2**62, 2**62))], [()], [3], 3, [{}]]
    changes = [
        {"shape": lengths, "strides": strides, "data": (address or 256, False)},
        {"shape": lengths, "strides": strides, "data": (address or 256, False)},
        {"shape": (*shape, rng.choice([2**63, 2**64, -(2**64), 1.0, None])), "strides": None},
        {"strides": (1,) * (len(shape) + 1)},
        {"shape": (2,), "strides": (rng.choice([2**63, -(2**63) - 1, 2**64, 1.0, None]),)},
        {"typestr": rng.choice(["|O8", "<f3", "", "<", "T", "(2,)f4", "|V-1", "|S" + "9" * 20])},
        {"typestr": rng.choice(["f4,,", "(", "(2,f4", "<f4\0", "\ud800", "(1,)(2,)u1", "1e9u1,"])},
        {"typestr": "|V8", "descr": rng.choice(descr)},
        {**some, "data": (rng.choice([0, None, 8, -1, -(2**63), 2**63, 2**64, 1.5]), False)},
        {"data": rng.choice([(), (address,), (address, False, 0), address])},
        {"version": rng.choice([-1, 4, 2**64, None])},
        {"stream": rng.choice([0, -1, 3, 4095, 2**63, 2**64, True])},
        {rng.choice(["shape", "strides", "typestr", "data", "version", "stream", "mask"]): junk},
        *[{"data": (address, True)}] * is_out,
    ]
    without = {key: value for key, value in fields.items() if key != missing}
    return rng.choice([junk, without, *(fields | change for change in changes)])


def _is_empty(junk):
    """These may pass for the shape or the strides of a scalar, or of one item."""
    return isinstance(junk, str | bytes | list | dict) and junk in ("", b"\0", [], {})


def read(rng, backend, producer, expected):
    """Requires: pyck refuses the producer unless it holds `expected`."""
    use = rng.choice(["permute", "copy into", "to_numpy", "view", "window"])
    note("%s", use)
    match use:
        case "permute":
            return pyck.permute(producer), expected.T
        case "copy into":
            out = place(backend, np.zeros(expected.shape, expected.dtype))
            try:
                return pyck.copy(producer, out=out), expected
            except CLEAR_ERRORS:
                assert not any(fetch(out).tobytes()), "out was written before the error"
                raise
        case "to_numpy":
            return pyck.to_numpy(producer), expected
    view = pyck.view(producer)
    key = (..., *[slice(None, None, -2)] * (view.ndim if use == "window" else 0))
    return view[key].T.evaluate(), expected[key[: expected.ndim + 1]].T


def exchange(rng, backend, shared, producer, is_out):
    if not is_out:
        result, expected = read(rng, backend, producer, shared.mirror)
        return lambda: assert_same_bits(fetch(result), expected)
    shape, dtype = shared.mirror.shape, shared.mirror.dtype
    values = random_bytes(shared.mirror.nbytes, 1).view(dtype).reshape(shape)
    x = place(backend, values if rng.random() < 0.7 else np.zeros((), dtype))
    pyck.copy(x, out=rng.choice([lambda out: out, pyck.view])(producer))
    shared.mirror[...] = fetch(x)
    return lambda: None


def is_deliberate(error):
    """Whether pyck worded it, rather than stumbled on the field."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    is_raised = frame.filename.endswith(".pxi") or frame.line.startswith("raise")
    return is_raised or isinstance(error, MemoryError)


def check_case(rng):
    is_out, is_spoiled = rng.random() < 0.3, rng.random() < 0.6
    describe = rng.choice([as_dlpack, as_interface]) if loader.is_built(EMULATION) else as_dlpack
    with emulation() if describe is as_interface else any_backend(rng, 0.4) as backend:
        shared, producer = describe(rng, backend, is_out, is_spoiled)
        try:
            check_result = exchange(rng, backend, shared, producer, is_out)
        except CLEAR_ERRORS as error:
            if not is_spoiled or not is_deliberate(error):
                raise
            outcome = refusal(error)
        else:
            assert not is_spoiled, "a spoiled description was accepted"
            check_result()
            outcome = "written right" if is_out else "read right"
        assert_same_bits(fetch(shared.memory), shared.bytes, "the producer's memory")
    if describe is as_dlpack:
        exports = sum(call != "device" for call in producer.calls)
        wanted = exports if producer.managed.deleter else 0
        if producer.deletions != wanted:
            gc.collect()
        assert producer.deletions == wanted, "each export must be deleted once"
        producer.forget()
    return f"{describe.__name__.removeprefix('as_')}, {outcome}"
