"""Two mappings of one file overlap, though their addresses differ."""

import mmap
import tracemalloc
from multiprocessing import shared_memory

import numpy as np
import pytest

import pyck
from pyck import ck, ck_tile
from support.backends import assert_same_bits

X = np.random.default_rng(0).random((300, 300), np.float32)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / ("long name " * 24 + ".npy")
    np.save(path, X)
    return path


def twice(path, first="r"):
    return np.load(path, mmap_mode=first), np.load(path, mmap_mode="r+")


TRANSPOSES = {
    "permute": lambda x, out: pyck.permute(x, out=out),
    "copy": lambda x, out: pyck.copy(x.T, out=out),
    "rearrange": lambda x, out: pyck.rearrange(x, "a b -> b a", out=out),
    "view": lambda x, out: pyck.copy(x, out=pyck.view(out).T),
    "arithmetic": lambda x, out: (pyck.view(x).T * 1).evaluate(out=out),
    "gather": lambda x, out: pyck.view(x).pad(400, "wrap")[100:400, 100:400].T.evaluate(out=out),
    "generic_permute": lambda x, out: ck_tile.generic_permute(x, (1, 0), out=out),
    "kernel_elementwise": lambda x, out: ck.kernel_elementwise(ck.PassThrough(), x.T, out=out),
}


@pytest.mark.parametrize("first", ["r", "r+", "c"])
@pytest.mark.parametrize("call", TRANSPOSES.values(), ids=TRANSPOSES)
def test_the_input_is_read_first(path, call, first):
    call(*twice(path, first))
    assert_same_bits(np.load(path), X.T)


def test_mappings_that_start_at_different_offsets(tmp_path):
    X.tofile(path := tmp_path / "raw")
    skipped = mmap.PAGESIZE * 3 + 8
    x = np.memmap(path, "f4", "r")[: -skipped // 4]
    pyck.copy(x, out=np.memmap(path, "f4", "r+", offset=skipped))
    assert_same_bits(np.fromfile(path, "f4")[skipped // 4 :], X.ravel()[: -skipped // 4])


def test_shared_memory_that_is_attached_twice():
    first = shared_memory.SharedMemory(create=True, size=X.nbytes)
    second = shared_memory.SharedMemory(first.name)
    first.unlink()
    x, out = (np.ndarray(X.shape, X.dtype, each.buf) for each in (first, second))
    x[:] = X
    assert_same_bits(pyck.permute(x, out=out), X.T)


def test_tensors_on_one_file(tmp_path):
    torch = pytest.importorskip("torch")
    X.tofile(path := tmp_path / "raw")
    x = torch.from_file(str(path), shared=True, size=X.size, dtype=torch.float32)
    out = torch.from_numpy(np.memmap(path, "f4", "r+", shape=X.shape))
    assert_same_bits(pyck.permute(x.view(X.shape), out=out).numpy(), X.T)


def test_a_private_mappings_changes_are_copied(path):
    x, out = twice(path, "c")
    x[::7] = 5
    expected = np.array(x)
    for source in (x, pyck.view(x)):
        out[:] = X
        pyck.copy(source, out=out)
        assert_same_bits(np.load(path), expected)


def test_two_outputs_on_one_file_are_refused_unless_they_are_private(path):
    views = pyck.view(X) + 1, pyck.view(X) + 2
    with pytest.raises(ValueError, match="overlap"):
        pyck.evaluate(*views, out=twice(path, "r+"))
    assert_same_bits(np.load(path), X)
    a, b = pyck.evaluate(*views, out=[np.load(path, mmap_mode="c") for _ in views])
    assert_same_bits(np.array([a, b]), np.array([X + 1, X + 2]))


@pytest.mark.parametrize(
    "call",
    [
        lambda x, out: pyck.copy(x[:, :150], out=out[:, 150:]),
        lambda x, out: pyck.elementwise(np.negative, x, out=out),
    ],
    ids=["apart", "element for element"],
)
def test_no_temporary_is_made_without_need(path, call):
    x, out = twice(path)
    call(x, out)
    tracemalloc.start()
    call(x, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes // 8
