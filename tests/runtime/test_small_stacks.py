"""Whatever is within the stated limits works on a thread with a stack of 128 KiB."""

import textwrap

import pytest

from support.basics import ON_A_GPU, needs_emulation, run_python

ON_A_SMALL_STACK = """
import threading
from concurrent.futures import ThreadPoolExecutor

def check(result, expected):
    np.testing.assert_array_equal(pyck.to_numpy(result), expected, strict=True)

def repeated(step, times, x):
    for _ in range(times):
        x = step(x)
    return x

def check_chain(step, times, x=np.arange(35, dtype="f4").reshape(5, 7)):
    view = repeated(step, times, pyck.view(put(x)))
    pyck.explain(view)
    check(view, repeated(step, times, x))

def work():
{body}

put = {put}
threading.stack_size(128 << 10)
with pyck._runtime.loader.using({library}):
    ThreadPoolExecutor(1).submit(work).result()
print(threading.stack_size() >> 10)
"""

CASES = {
    "arithmetic": "check_chain(lambda v: -v, 1020)",
    "moves": "check_chain(lambda v: v.T, 1021)",
    "pads": (
        "check_chain(lambda v: np.pad(v, 1, 'wrap')[2:, :-2], 12 if put is pyck.to_device else 300)"
    ),
    "never evaluated": "repeated(lambda v: v * v, 1020, pyck.view(put(np.ones(3))))",
    "destination": """
        out = put(np.zeros((5, 7)))
        pyck.copy(put(np.eye(5, 7)), out=repeated(lambda v: v.T, 1020, pyck.view(out)))
        check(out, np.eye(5, 7))
    """,
    "axes": """
        x = np.arange(2**14, dtype="u2").reshape((2,) * 14 + (1,) * 50)
        d = put(x)
        check(pyck.permute(d), x.T)
        check(pyck.permute(d, dtype="f4"), x.T.astype("f4"))
        check(pyck.rearrange(d, "a ... b -> b ... a"), x.swapaxes(0, -1))
        d = put(x.reshape((2,) * 14))
        check(pyck.permute(d, out=d), x.reshape((2,) * 14).T)
        check(pyck.copy(repeated(lambda a: [a], 64, 1.0)), np.ones((1,) * 64))
    """,
    "arrays": """
        x = np.arange(63 * 5, dtype="i4").reshape(63, 5)
        check(sum(pyck.view(put(row)) for row in x), x.sum(0, "i4"))
    """,
    "descriptor": """
        import pickle
        from pyck import ck
        def turned(d):
            turns = [ck.make_pass_through_transform(n) for n in d.lengths]
            return ck.transform_tensor_descriptor(d, turns, [[0], [1]], [[1], [0]])
        d = repeated(turned, 301, ck.make_naive_tensor_descriptor_packed([2, 3]))
        check(pyck.view(put(np.arange(6)), pickle.loads(pickle.dumps(d))), d.offsets())
    """,
    "port": """
        from pyck import ck, ck_tile
        x = np.arange(2 * 64 * 64, dtype="f2").reshape(2, 64, 64)
        check(ck_tile.batched_transpose(put(x)), x.mT)
        check(ck.kernel_elementwise(ck.Neg(), put(x)), -x)
        x = np.arange(256 * 256, dtype="f4").reshape(256, 256)
        narrow = (x % 251).astype("u1")
        check(ck_tile.batched_transpose(put(narrow)), narrow.T)
        check(ck_tile.generic_permute(put(x), (1, 0)), x.T)
        d, h = put(x.T), put((x % 9).astype("f2").T)
        check(ck.kernel_elementwise(ck.Add(), h, h), 2 * (x % 9).astype("f2").T)
        check(ck.kernel_elementwise(ck.NormalizeInInfer(1), d, d, d, d, d), x.T)
    """,
}


@pytest.mark.parametrize(
    ("put", "library"),
    [
        pytest.param("np.array", "pyck._runtime.loader.cpu().backend.name", id="cpu"),
        pytest.param("pyck.to_device", "'cuda-emulation'", id="emulation", marks=needs_emulation),
        pytest.param("pyck.to_device", "'cuda'", id="cuda", marks=ON_A_GPU),
    ],
)
@pytest.mark.parametrize("case", CASES)
def test_at_the_limits(case, put, library):
    body = textwrap.indent(textwrap.dedent(CASES[case]), "    ")
    assert run_python(ON_A_SMALL_STACK.format(body=body, put=put, library=library)) == "128"
