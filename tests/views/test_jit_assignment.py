"""Under jit, an assignment changes what it would in NumPy, or raises with nothing written."""

import ctypes
import mmap

import numpy as np
import pytest

import pyck
from support.backends import assert_same_bits, fetch, place

# The bodies of functions of `x` and `g`, which have shape (4, 6).
FOLLOWED = """
x *= 0.5
x += g; g -= x; return x + g
y = x; y += 1; return x * 2
before = x * 1; x[0] = 9; return before
row = x[1]; x += 1; return row * 1
row = x[1]; row[2:] = -1
first = x[0, 0]; x[0, 0] = 7; return first + x[0, 0]
x[0, 0] += 3
x[1:] = x[:-1]
x[::-1, 1::2] = g[:, :3]
x[:, ::4] *= g[:, :2]
x.T[2:4] = g[:, 0]
x[None, ..., 1] = [1, 2, 3, 4]
x.reshape(2, 12)[1, 3:] = 5
x.ravel()[::5] = 0
flat = x.T.reshape(-1); flat[3] = 99; return flat
flat = x[:, ::2].ravel(); flat[3] = 99; return flat
flat = x.flatten(); flat += 1; return flat
y = x.copy(); y[1:-1] = 0; return y, x * 1
y = x + g; part = y[2:]; part *= 2; return y
y = x * 2; y.reshape(-1)[7] = 1; return y
y = (x.T * 2).reshape(-1); y += 1; return y
y = x.astype(x.dtype); y += 1; z = g.astype(g.dtype, copy=False); z += 1
y = np.zeros_like(x); y[:, 0] = x[:, 1]; y.reshape(-1)[::7] += 1; return y
y = np.empty_like(x, dtype=int); y[...] = x * 1.5; return y
y = x.astype("f2"); y *= g; y /= 3; return y
total = x.sum(); alias = total; total += 1; return total - alias
x[x < 0] = 0
x[x < 0] *= 0.5
m = g > 1; x[m] = np.sqrt(g[m]) - x[m]; return g[g > 0].sum()
x[x[:, 0] > 0] = g[0]
x[:, g[0] > 0] = g[:, :1]
x[..., np.arange(6) % 2 == 0] = 1
x[2][g[2] > 0] = g.max()
x -= x.max(1, keepdims=True); x /= x.min()
np.add(x, g, out=x[::-1])
np.negative(x, out=g, where=x > 0)
np.clip(x, -1, 1, out=x); np.sum(x, 0, out=g[0])
np.copyto(x, g[0]); np.copyto(g, 3, where=x > 0)
x.fill(2); np.nan_to_num(g, copy=False)
a, b = np.split(x, 2, 1); a[...], b[...] = b.copy(), a.copy()
for k in range(4): x[k] = x[k - 1] + g[k]
for row in x: row -= row.min()
x[x > 0] = g[x > 0] + x[x > 0]
row = x[np.array(1)]; row += 1; x[np.array(2)] = row; x[np.array(3)] += 1; return row
x -= x[g.sum(1).argmax()]
x[1, 2:4] = 7; x[2, ::-2][:2] = x[1, 2:4]; x[3:3] = 0; return x, x[1:3] * 1
b = np.ones(6); x[0] = b.copy(); b *= 2; x[1] = b
"""

REFUSED = [
    ("x[[0, 1]] = 1", TypeError, "assignment at indices"),
    ("x[x > 0] = g[0]", TypeError, "indexing by a mask"),
    ("x[x > 0] = g[g > 0]", TypeError, "indexing by a mask"),
    ("return x[x > 0]", TypeError, "indexing by a mask"),
    ("x[x[0] > 0] = 1", IndexError, r"mask of shape \(6,\)"),
    ("x[0] = g", ValueError, r"\(4, 6\) into out, of shape \(6,\)"),
    ("x[0] += g", ValueError, "broadcast"),
    ("y = x.astype(int); y *= 0.5", TypeError, "not of the kind"),
    ("y = x.astype('u1'); y[0] = 300", OverflowError, "300"),
    ("np.broadcast_to(x, (2, 4, 6))[0] = 1", ValueError, "read-only"),
    ("y = x * 1j; y.real[...] = 0", TypeError, r"\.real"),
    ("x.view('i4')[0] = 1", TypeError, "may share their elements"),
    ("d = x.diagonal(); x += 1; return d * 1", TypeError, "may share their elements"),
    ("y = x.T * 2; y.reshape(-1)[0] = 1; return y", TypeError, "may share their elements"),
    ("row = x[x.sum(1).argmax()]; row *= 0", TypeError, "may share their elements"),
    ("row = x[g[:, 0].argmax()]; x[0] = 7; return row", TypeError, "may share their elements"),
    ("x[x > 0] = g[x > 1]", TypeError, "indexing by a mask"),
    ("b = np.ones(6); x[0] = b; b *= 2; x[1] = b", TypeError, r"shape \(6,\) after it has met"),
    ("i = np.arange(2); y = x[i]; i[:] = 1, 0; return y", TypeError, "after it has met"),
    ("b = np.ones((2**20, 6)); y = x[0] + b; b += 1; return y", TypeError, "after it has met"),
    ("y = np.zeros((4, 6)); y += x", TypeError, "np.zeros_like"),
    ("y = np.zeros((4, 6)); y[0] = x[0]", TypeError, "np.zeros_like"),
    ("pyck.view(np.zeros(6))[...] = x[0]", TypeError, "not one of its arguments"),
]


def function_of(body):
    scope = {"np": np, "pyck": pyck}
    exec(f"def function(x, g):\n {body}", scope)
    return scope["function"]


def arrays():
    return list(np.random.default_rng(0).integers(-9, 9, (2, 4, 6)).astype("f4"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("body", FOLLOWED.strip().splitlines())
def test_an_assignment_means_what_it_does_in_numpy(best_native_backend, body):
    function, expected = function_of(body), arrays()
    given, jitted = [place(best_native_backend, each) for each in arrays()], pyck.jit(function)
    if best_native_backend.is_device and ("arange" in body or "ones" in body):
        pytest.skip("it has an array on the host")
    for _ in range(2):  # The second call runs no Python.
        results, wanted = jitted(*given), function(*expected)
        assert (results is None) == (wanted is None)
        if not isinstance(wanted, tuple):
            results, wanted = ([] if each is None else [each] for each in (results, wanted))
        for actual, right in zip([*given, *results], [*expected, *wanted], strict=True):
            np.testing.assert_array_equal(fetch(actual), right, strict=True)


@pytest.mark.parametrize(("body", "error", "message"), REFUSED)
def test_what_cannot_be_followed_raises_and_writes_nothing(body, error, message):
    given = arrays()
    with pytest.raises(error, match=message):
        pyck.jit(function_of(f"g += 1; {body}"))(*given)
    assert_same_bits(np.stack(given), np.stack(arrays()))


@pytest.mark.parametrize(
    "body", ["x['w'] = x['w'] + 1", "x['t'] += 1", "x['new'] = 1", "g.append(1)", "g.reverse()"]
)
def test_a_change_to_an_arguments_container_is_refused(body):
    state = {"w": np.zeros(3), "t": 0}
    with pytest.raises(TypeError, match="a list or a dict"):
        pyck.jit(function_of(f"x['w'] += 1; {body}"))(state, arrays())
    assert not state["w"].any()


def test_a_change_to_a_tensor_that_has_met_a_view_is_refused():
    torch = pytest.importorskip("torch")

    def twice(x):
        b = torch.ones(3)
        y = x + b
        b *= 2
        return y + b

    with pytest.raises(TypeError, match="after it has met"):
        pyck.jit(twice)(torch.ones(3))


def test_only_the_box_around_the_assigned_items_is_written():
    page = mmap.PAGESIZE
    x = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8).reshape(3, page)
    for row in (0, 2):
        assert not ctypes.CDLL(None).mprotect(x[row].ctypes, page, mmap.PROT_READ)
    pyck.jit(function_of("x[1, 5:] = g; x[1, :2] += 1"))(x, 7)
    assert x[1, :7].tolist() == [1, 1, 0, 0, 0, 7, 7]


def test_an_argument_that_is_returned_is_the_callers_own():
    x, g = arrays()
    assert pyck.jit(function_of("x += g; return x"))(x, g) is x


def test_arguments_that_overlap_or_are_read_only_are_refused():
    step, (x, g) = pyck.jit(function_of("x += g")), arrays()
    step(x.copy(), g)
    with pytest.raises(ValueError, match="may overlap"):
        step(x, x)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        step(x, g)
    assert_same_bits(x, arrays()[0])


def test_a_view_from_outside_stays_immutable():
    x, _ = arrays()
    outside = pyck.view(x) + 1

    def change(x):
        outside[0] = x[0]

    with pytest.raises(TypeError, match="not one of its arguments"):
        pyck.jit(change)(x)
    with pytest.raises(TypeError, match="not one of its arguments"):
        pyck.jit(function_of("x += g"))(outside, x)
    assert_same_bits(outside.evaluate(), x + 1)


def test_a_function_under_jit_assigns_to_its_callers_views():
    inner = pyck.jit(function_of("x += g"))
    x, g = arrays()
    pyck.jit(lambda x, g: inner(x[1:], g[0]))(x, g)
    assert_same_bits(x, np.concatenate([arrays()[0][:1], arrays()[0][1:] + g[0]]))


def test_many_steps_of_a_stencil_share_their_temporaries():
    def diffuse(u):
        for _ in range(40):
            u[1:-1, 1:-1] = (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4

    u = np.random.default_rng(0).random((60, 70))
    expected = u.copy()
    diffuse(expected)
    (jitted := pyck.jit(diffuse))(u)
    assert_same_bits(u, expected)
    workspace = jitted._traces.last_used.program.workspace
    assert len(workspace) > 10
    assert sum(reused is None for *_, reused in workspace) <= 4


def test_torch_sees_that_an_argument_has_changed():
    torch = pytest.importorskip("torch")
    x = torch.zeros(4, 6)
    pyck.jit(function_of("x += 1"))(x, torch.zeros(4, 6))
    assert x._version > 0
    assert x.sum() == 24
