"""pyck.jit gives what the function gives, traces once for each signature, and is never stale."""

import array
import collections
import dataclasses
import functools
import gc
import inspect
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyck
from pyck import _ext
from support.backends import assert_same_bits, fetch
from support.basics import ON_A_GPU, run_python

RNG = np.random.default_rng(0)
A, B = RNG.standard_normal((2, 6, 6), np.float32)
Pair = collections.namedtuple("Pair", "first second")


def counted(function):
    """The function under jit. `.traces` grows each time that it runs."""
    traces = []
    jitted = pyck.jit(lambda *args, **kwargs: traces.append(1) or function(*args, **kwargs))
    jitted.traces = traces
    return jitted


def put(backend, x):
    return pyck.to_device(x) if backend.is_device else x.copy()


@pyck.jit
def affine(x, scale=2, *, shift=0):
    """Scales and shifts."""
    return x * scale + shift


def test_it_traces_once_and_reads_each_call_s_arrays(best_backend):
    f = counted(lambda a, b: (a * 2 + b.T)[1:])
    for a, b in [(A, B), (B, A), (A, A), (A + 1, B)]:
        result = f(put(best_backend, a), put(best_backend, b))
        assert_same_bits(fetch(result), (a * 2 + b.T)[1:])
    assert len(f.traces) == 1


def misaligned(array, offset):
    room = np.zeros(array.nbytes + 64, np.uint8)
    result = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % 32 + offset)
    result[...] = array
    return result


def test_every_layout_gets_its_own_program(cpu_backend):
    f = counted(lambda x: x + x[::-1])
    layouts = [A.T, A[::-1], np.tile(A, 2)[:, ::2], np.broadcast_to(A[0], (6, 6)), A[:5]]
    layouts += [A.view("i4"), A.astype(">f4"), A.astype("f2")]
    layouts += [misaligned(A, offset) for offset in (0, 1, 4, 8)]
    for x in layouts * 2:
        assert_same_bits(f(x), np.ascontiguousarray(x + x[::-1]))
    assert len(f.traces) == len(layouts)


def test_a_device_array_at_another_alignment_gets_its_own_program(device_backend):
    values = RNG.standard_normal(4096 + 8, np.float32)
    whole, f = pyck.to_device(values), counted(lambda x: x * 3)

    class Window:
        def __init__(self, start):
            fields = whole.__cuda_array_interface__
            data = fields["data"][0] + 4 * start, False
            self.__cuda_array_interface__ = {**fields, "shape": (4096,), "data": data}

    for start in (0, 1, 4, 8, 1, 0):
        assert_same_bits(fetch(f(Window(start))), values[start : start + 4096] * 3)
    assert len(f.traces) == 3


@pytest.mark.parametrize("first", ["same", "apart"])
def test_arguments_may_be_one_array_or_two_in_either_order(best_backend, first):
    f, a, b = pyck.jit(lambda x, y: x - 2 * y), put(best_backend, A), put(best_backend, B)
    calls = [(a, a, A - 2 * A), (a, b, A - 2 * B)]
    for x, y, expected in calls if first == "same" else calls[::-1]:
        assert_same_bits(fetch(f(x, y)), expected)


def test_an_out_may_overlap_an_argument_in_one_call_and_not_the_next(best_backend):
    f = counted(lambda x, y: (x.T + y, x * 2))
    for targets in [(2, 3), (0, 3), (2, 0), (1, 0), (0, 1), (2, 3), (0, 3)]:
        arrays = [put(best_backend, each) for each in (A, B, A, B)]
        outs = tuple(arrays[k] for k in targets)
        results = f(*arrays[:2], out=outs)
        assert [id(each) for each in results] == [id(each) for each in outs]
        assert_same_bits(fetch(outs[0]), A.T + B)
        assert_same_bits(fetch(outs[1]), A * 2)
    assert len(f.traces) == 1
    with pytest.raises(ValueError, match="may overlap another"):
        f(*arrays[:2], out=(arrays[2], arrays[2]))


@dataclasses.dataclass(frozen=True)
class Frozen:
    value: object


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda n: n, lambda n: n),
        (lambda n: [{"n": (n,)}], lambda box: box[0]["n"][0]),
        (Frozen, lambda box: box.value),
        (lambda n: frozenset([n]), lambda box: next(iter(box))),
        (lambda n: {n: None}, lambda box: next(iter(box))),
    ],
    ids=["bare", "nested", "dataclass", "frozenset", "key"],
)
def test_equal_numbers_of_other_types_or_signs_are_told_apart(wrap, unwrap):
    x, f = np.arange(-2, 3, dtype=np.int8), counted(lambda x, box: x * unwrap(box))
    numbers = [2, 2.0, 2 + 0j, np.float32(2), np.int16(2), np.uint16(2), 1, True, 0, 0.0, -0.0]
    numbers += [np.float32(0), np.float32(-0.0), float("nan")]
    for number in numbers * 2:
        assert_same_bits(f(x, wrap(number)), x * number)
    assert len(f.traces) == len(numbers)


def test_integers_past_64_bits_are_told_apart():
    for number in (2**70, 2**71, -1, -(2**70)):
        assert_same_bits(affine(A, number), A * number + 0)


def test_keywords_and_defaults():
    assert_same_bits(affine(A), A * 2 + 0)
    assert_same_bits(affine(A, shift=3), A * 2 + 3)
    assert_same_bits(affine(A, scale=3), A * 3 + 0)
    assert_same_bits(affine(shift=B, x=A), A * 2 + B)
    assert_same_bits(affine(x=B, shift=A), B * 2 + A)


def test_a_0_d_array_is_read_at_each_call(best_backend):
    f, x = counted(lambda x, rate: x * rate), put(best_backend, A)
    for rate in map(np.float32, (0.5, 3, -0.0)):
        assert_same_bits(fetch(f(x, np.array(rate))), A * rate)
    assert len(f.traces) == 1


def test_a_changed_attribute_is_seen_and_sentinels_are_told_apart():
    class Model:
        scale = 2

        @pyck.jit
        def forward(self, x, mode=None):
            return x * self.scale if mode is up else x / self.scale

    model, up, down = Model(), object(), object()
    assert_same_bits(model.forward(A, up), A * 2)
    assert_same_bits(model.forward(A, down), A / 2)
    model.scale = 3
    assert_same_bits(model.forward(A, up), A * 3)


@pytest.mark.parametrize("buffer", [bytearray, functools.partial(array.array, "B")])
def test_a_buffer_is_an_array_and_no_trace_keeps_reading_it(buffer):
    f, first = pyck.jit(lambda x, items: x - items), buffer(range(6))
    f(A, first)
    first[0] = 100
    assert_same_bits(f(A, buffer(range(6))), A - np.arange(6, dtype="u1"))
    with pytest.raises(TypeError, match="holds an array"):
        f(A, Frozen(first))


def test_a_method_of_a_dict_counts_by_the_dict():
    f, settings = pyck.jit(lambda x, get: x * get("scale")), {"scale": 2}
    f(A, settings.get)
    settings["scale"] = 3
    assert_same_bits(f(A, settings.get), A * 3)


def test_functions_dtypes_and_slices_as_arguments():
    f = counted(lambda x, op, dtype, part: op(x[part]).astype(dtype))
    halve = functools.partial(np.multiply, 0.5)
    calls = [(np.abs, "f2", slice(2)), (np.negative, "f2", slice(2)), (np.abs, "f2", slice(3))]
    calls += [(halve, np.float64, ...), (lambda v: v + 1, np.dtype("f8"), 1)]
    for op, dtype, part in calls * 2:
        assert_same_bits(f(A, op, dtype, part), op(A[part]).astype(dtype))
    assert len(f.traces) == len(calls)


@pytest.mark.parametrize(
    ("value", "why"), [(Frozen(A), "holds an array"), (threading.Lock(), "cannot tell")]
)
def test_an_argument_whose_changes_cannot_be_seen_is_refused(value, why):
    with pytest.raises(TypeError, match=why):
        pyck.jit(lambda x, value: x)(A, value)


def test_a_closed_over_number_is_read_once_and_a_closed_over_array_each_time():
    weights, scale = B.copy(), 2
    f = counted(lambda x: x * scale + weights)
    f(A)
    weights += 1
    scale = 3
    assert_same_bits(f(A), A * 2 + weights)
    weights.dtype = np.int32
    assert_same_bits(f(A), A * 3 + weights)
    assert len(f.traces) == 2


def test_containers_go_in_and_come_out(best_backend):
    @pyck.jit
    def step(state, pair):
        return {"sum": [state["w"] + pair.first], "both": Pair(state["w"].T, (pair.second * 2,))}

    a, b = put(best_backend, A), put(best_backend, B)
    for _ in range(2):
        result = step({"w": a}, Pair(b, a))
        assert (list(result), type(result["sum"])) == (["sum", "both"], list)
        assert_same_bits(fetch(result["sum"][0]), A + B)
        assert_same_bits(fetch(result["both"].first), A.T)
        assert_same_bits(fetch(result["both"].second[0]), A * 2)
    for _ in range(2):
        out = put(best_backend, A * 0)
        result = step({"w": a}, Pair(b, a), out={"both": (out, None), "sum": None})
        assert result["both"].first is out
        assert_same_bits(fetch(out), A.T)
        assert_same_bits(fetch(result["sum"][0]), A + B)


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (lambda x: (x, x), ValueError, r"returns array, but out is \(array, array\)"),
        (lambda x: {"y": x}, ValueError, "but out is"),
        (lambda x: x[:5], ValueError, r"\(6, 6\).*\(5, 6\)"),
        (lambda x: np.broadcast_to(x, x.shape), ValueError, "read-only"),
        (lambda x: 3, TypeError, "one array"),
        (lambda x: range(6), TypeError, "one array"),
    ],
)
def test_a_bad_out_is_refused_before_and_after_a_good_one(out, error, message):
    f, x = pyck.jit(lambda x: x + 1), np.zeros_like(A)
    for _ in range(2):
        with pytest.raises(error, match=message):
            f(A, out=out(x))
        assert not x.any()
        assert_same_bits(f(A, out=np.empty_like(A)), A + 1)


def test_views_serve_as_arguments_and_as_outs():
    f = counted(lambda x: x + 1)
    assert_same_bits(f(pyck.view(A).T), A.T + 1)
    for move in (np.transpose, np.flip) * 2:
        out = np.zeros_like(A)
        view = move(pyck.view(out))
        assert f(A, out=view) is view
        assert_same_bits(move(out), A + 1)
    assert len(f.traces) == 3


def test_items_that_can_only_be_moved(best_backend):
    f = pyck.jit(lambda x, fill: x.T.pad(1, constant_values=fill))
    for fill in (b"", b"abc", b"xyz", b"abc"):
        x = RNG.integers(65, 90, (3, 4, 3), np.uint8).view("S3")[..., 0]
        expected = np.pad(x.T, 1, constant_values=fill)
        assert_same_bits(fetch(f(put(best_backend, x), fill)), expected)


def test_functions_and_verbs_within_it_join_its_pass():
    @pyck.fuse
    def accumulate(x):
        total = x * 0
        total += x
        return total

    def f(x):
        y = pyck.rearrange(affine(accumulate(x), 3), "a b -> b a", dtype="f2")
        return pyck.elementwise(np.add, y, 1).evaluate()

    expected = (A * 3).T.astype("f2") + 1
    assert_same_bits(pyck.jit(f)(A), expected)
    assert_same_bits(pyck.fuse(lambda x: affine(x).T)(A), (A * 2).T)
    assert pyck.explain(pyck.jit(lambda x: affine(accumulate(x))), A).count("launch") == 1


@pytest.mark.parametrize(
    "statement",
    [
        "other += x",
        "pyck.copy(x, out=other)",
        "np.asarray(x)",
        "pyck.to_numpy(x)",
    ],
)
def test_what_needs_values_or_writes_elsewhere_raises(statement):
    x, other = A.copy(), B.copy()

    def f(x):
        exec(statement, {"np": np, "pyck": pyck, "x": x, "other": other})
        return x

    with pytest.raises(TypeError, match=r"pyck\.jit"):
        pyck.jit(f)(x)
    if "to_numpy" not in statement and "asarray" not in statement:
        with pytest.raises(TypeError, match=r"pyck\.jit"):
            pyck.jit(f)(pyck.view(x))
    assert_same_bits(np.array([x, other]), np.array([A, B]))


def test_a_view_that_escapes_its_trace_cannot_be_used():
    escaped = []
    pyck.jit(lambda x: escaped.append(x) or x)(A)
    for use in (escaped[0].evaluate, lambda: pyck.jit(lambda x: x + escaped[0])(B)):
        with pytest.raises(TypeError, match=r"made under pyck\.jit"):
            use()


def test_it_keeps_no_array_alive_and_its_cache_is_bounded():
    f, x = counted(lambda x, n: x + n), A.copy()
    result, out = f(x, 0), f(x, 0, out=A.copy())
    references = [weakref.ref(each) for each in (x, result, out)]
    del x, result, out
    gc.collect()
    assert [each() for each in references] == [None] * 3
    for n in range(1000):
        f(A, n)
    assert len(f._traces) <= 256
    _ext.drop_caches()
    assert len(f._traces) == 0
    assert_same_bits(f(A, 1), A + 1)


def test_arrays_that_it_makes_do_not_pile_up():
    g = pyck.jit(lambda x, n: x[0, 0] + np.full(1 << 20, n, "f4"))
    for n in range(12):
        assert g(A, n)[0] == A[0, 0] + n
    assert len(g._traces) <= 4


def test_threads_share_it():
    x = RNG.standard_normal((300, 200), np.float32)

    def work(seed):
        for k in range(400):
            rows, scale = 100 + (k + seed) % 3 * 100, (k * seed) % 300
            assert_same_bits(affine(x[:rows], scale), x[:rows] * scale + 0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def plain(x):
    return x + 1


def test_it_is_named_and_pickled_like_a_function():
    assert (affine.__name__, affine.__doc__) == ("affine", "Scales and shifts.")
    assert str(inspect.signature(affine)) == "(x, scale=2, *, shift=0)"
    assert pickle.loads(pickle.dumps(affine)) is affine
    f = pyck.jit(plain)
    f(A)
    assert_same_bits(pickle.loads(pickle.dumps(f))(A), A + 1)


def test_one_from_a_script_pickles_by_name_and_by_value():
    pytest.importorskip("cloudpickle")
    code = """
        import cloudpickle, pickle
        @pyck.jit
        def double(x):
            return x * 2
        assert pickle.loads(pickle.dumps(double))(np.ones(1)) == double(np.ones(1)) == 2
        print(cloudpickle.dumps(double).hex())
    """
    assert_same_bits(pickle.loads(bytes.fromhex(run_python(code)))(A), A * 2)


class Producer:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Convertible:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def in_jax(where):
    jax = pytest.importorskip("jax")
    return lambda a: jax.device_put(a, jax.devices(where)[0])


def in_torch(where):
    torch = pytest.importorskip("torch")
    return lambda a: torch.from_numpy(a).to(where)


@pytest.mark.parametrize(
    ("library", "gives_its_own"),
    [
        pytest.param(lambda: in_torch("cpu"), True, id="torch"),
        pytest.param(lambda: in_jax("cpu"), True, id="jax"),
        pytest.param(lambda: lambda a: a.view(np.recarray), False, id="subclass"),
        pytest.param(lambda: Producer, False, id="dlpack"),
        pytest.param(lambda: Convertible, False, id="convertible"),
        pytest.param(lambda: in_torch("cuda"), True, id="torch-cuda", marks=ON_A_GPU),
        pytest.param(lambda: in_jax("gpu"), True, id="jax-cuda", marks=ON_A_GPU),
        pytest.param(lambda: pytest.importorskip("cupy").asarray, True, id="cupy", marks=ON_A_GPU),
    ],
)
def test_every_kind_of_array(library, gives_its_own):
    convert, f = library(), counted(lambda a, b: a.T * 2 + b)
    for a, b in [(A, B), (B, A), (A, A)]:
        x = convert(a.copy())
        result = f(x, convert(b.copy()))
        assert type(result) is (type(x) if gives_its_own else np.ndarray)
        assert_same_bits(pyck.to_numpy(result), a.T * 2 + b)
    assert len(f.traces) == 1
    assert type(f(A, B)) is np.ndarray


def test_a_warm_call_still_checks_its_tensors():
    torch = pytest.importorskip("torch")
    x, out = torch.ones(4), torch.ones(4)
    versions = [affine(x, out=out)._version for _ in range(3)]
    assert versions[0] < versions[1] < versions[2]
    assert affine(x.requires_grad_(), out=out).requires_grad


def test_devices_may_not_mix_and_the_host_takes_no_stream(device_backend):
    with pytest.raises(ValueError, match="on the host"):
        affine(pyck.to_device(A), B)
    affine(A)
    with pytest.raises(ValueError, match="stream=1"):
        affine(A, stream=1)


class TestVerbsTakeTheSameWay:
    def test_numbers_are_read_at_each_call(self, best_backend):
        values = np.arange(-3, 4, dtype=np.int8)
        x = put(best_backend, values)
        for op in (np.multiply, np.subtract, np.greater):
            for n in (2, 3, 2.0, -0.0, 0.0, np.int16(5), np.int16(6), np.float32(7)):
                assert_same_bits(fetch(pyck.elementwise(op, x, n)), op(values, n))
                assert_same_bits(fetch(pyck.elementwise(op, n, x)), op(n, values))
        with pytest.raises(OverflowError):
            pyck.elementwise(np.multiply, x, 300)

    def test_each_option_counts(self):
        x = RNG.standard_normal((3, 3, 3), np.float32)
        for dtype in ("f2", np.float64, np.dtype(">f4"), np.dtype("f4")) * 2:
            for axes in ((0, 2, 1), [1, 0, 2], None, np.array([2, 0, 1]), np.array([1, 2, 0])):
                expected = np.ascontiguousarray(x.transpose(axes)).astype(dtype)
                assert_same_bits(pyck.permute(x, axes, dtype=dtype), expected)
            for order in "CF":
                assert pyck.copy(x, dtype=dtype, order=order).flags[order]
            for a in (3, 9):
                shape = pyck.rearrange(x.ravel(), "(a b) -> b a", a=a, dtype=dtype).shape
                assert shape == (27 // a, a)

    def test_each_call_warns_of_a_lost_imaginary_part(self):
        for _ in range(3):
            with pytest.warns(np.exceptions.ComplexWarning):
                pyck.copy(np.ones(3, "c8"), dtype="f4")
