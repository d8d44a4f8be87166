"""pyck.ck_tile's generic_permute and batched_transpose, against NumPy on every back end."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import ck_tile_model as model
import pyck
from cpp_support import reference
from pyck import ck_tile
from support.backends import (
    CUDA,
    EMULATION,
    GUARD_BYTES,
    Backend,
    Memory,
    assert_same_bits,
    fetch,
    place,
    random_bytes,
)
from support.basics import ON_A_GPU, random_array
from support.huge_arrays import map_blocks, skip_unless_memory_holds


@pytest.fixture
def gpu():
    if CUDA not in pyck.available_backends():
        pytest.skip("there is no GPU")
    return Backend(CUDA)


def swap_last_two(x):
    return x.swapaxes(-1, -2)


def check_between_guards(backend, kernel, oracle, shape, dtype, skips=(0, 0)):
    """Runs `kernel` from and to buffers of random bytes, `skips` bytes past alignment."""
    nbytes = math.prod(shape) * np.dtype(dtype).itemsize
    source, target = (random_bytes(nbytes + 3 * GUARD_BYTES, seed) for seed in (1, 2))
    expected = target.copy()
    x = np.ndarray(shape, dtype, source, GUARD_BYTES + skips[0])
    out, wanted = (
        np.ndarray(oracle(x).shape, dtype, buffer, GUARD_BYTES + skips[1])
        for buffer in (target, expected)
    )
    wanted[...] = oracle(x)
    memory = Memory(backend, target)
    out = memory.mirror(out)

    assert kernel(Memory(backend, source).mirror(x), out=out) is out

    assert_same_bits(memory.read(), expected, f"the out buffer for {dtype} {shape}, skips {skips}")


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
@pytest.mark.parametrize(
    "shape",
    [
        (1, 1), (0, 5), (5, 0), (0, 3, 3), (256, 256), (3, 144, 48), (2, 48, 272), (2, 3, 67, 131),
        (129, 16), (16, 129), (2, 272, 64), (2, 16, 528), (2, 528, 32), (1, 700), (700, 1),
    ],
)  # fmt: skip
def test_batched_transpose(best_backend, shape, dtype):
    check_between_guards(best_backend, ck_tile.batched_transpose, swap_last_two, shape, dtype)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
@pytest.mark.parametrize("skips", [(2, 0), (0, 8), (1, 0), (0, 3)])
def test_batched_transpose_at_any_address(best_backend, skips, dtype):
    kernel = ck_tile.batched_transpose
    check_between_guards(best_backend, kernel, swap_last_two, (2, 80, 144), dtype, skips)


def test_batched_transpose_of_upstreams_shapes(best_backend):
    most = 2**31 if best_backend.name == CUDA else 2**21
    for case in reference("ck_tile_permute.json")["upstream_batched_transpose_tests"]:
        sides = (case["C"], case["H"] * case["W"])[:: 1 if case["layout_in"] == "NCHW" else -1]
        batch = min(case["N"], 1 + most // math.prod(sides))
        for dtype in ("u1", "u2", "u4"):
            x = random_array((batch, *sides), dtype)
            result = fetch(ck_tile.batched_transpose(place(best_backend, x)))
            assert_same_bits(result, swap_last_two(x))


# The emulation would be slow with so many blocks. Their loop is tested in C++ on every target.
@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(70000, 3, 5), (70000, 16, 16), (1, 3, 128 * 65536 + 7)])
def test_batched_transpose_beyond_the_reach_of_a_grid(gpu, shape):
    check_between_guards(gpu, ck_tile.batched_transpose, swap_last_two, shape, "u2")


@pytest.mark.gpu
@pytest.mark.huge
@pytest.mark.parametrize("shape", [(1, 65552, 65568), (1, 65537, 65539), (5, 32768, 32768)])
def test_batched_transpose_past_32_bits(gpu, shape):
    skip_unless_memory_holds(2 * math.prod(shape))
    terms = [random_bytes(length, seed=[axis, *shape]) for axis, length in enumerate(shape)]
    x = np.empty(shape, np.uint8)
    map_blocks(np.copyto, x, terms)
    x = place(gpu, x)

    result = fetch(ck_tile.batched_transpose(x))

    assert all(map_blocks(np.array_equal, result, [terms[0], terms[2], terms[1]]))


@settings(max_examples=40)
@given(
    data=st.data(),
    shape=array_shapes(min_dims=0, max_dims=8, min_side=1, max_side=4),
    dtype=st.sampled_from(["u1", "f2", "f4", "c8", "c16"]),
    skips=st.tuples(*[st.sampled_from([0, 1, 4, 8])] * 2),
)
def test_generic_permute(best_backend, data, shape, dtype, skips):
    perm = data.draw(st.permutations(range(len(shape))))

    def kernel(x, out):
        return ck_tile.generic_permute(x, perm, out=out)

    check_between_guards(best_backend, kernel, lambda x: x.transpose(perm), shape, dtype, skips)


def drawn_shape(rng, rank, items):
    """Short and long axes mixed, so that tiles straddle them in every way."""
    shares = rng.dirichlet(np.full(rank, 0.7))
    return tuple(max(1, round(items**share) + int(rng.integers(-1, 2))) for share in shares)


@pytest.mark.parametrize("seed", range(4))
def test_both_kernels_on_drawn_shapes_of_many_tiles(backend, seed):
    rng = np.random.default_rng(seed)
    most = 15.5 if backend.name == EMULATION else 20
    pyck.set_num_threads(3)
    for turn in range(15):
        size = 2 ** (turn % 5)
        shape = drawn_shape(rng, int(rng.integers(1, 9)), 2 ** rng.uniform(10, most) / size)
        perm = tuple(map(int, rng.permutation(len(shape))))
        kernel, oracle = (
            partial(ck_tile.generic_permute, perm=perm),
            partial(np.transpose, axes=perm),
        )
        check_between_guards(backend, kernel, oracle, shape, "c16" if size > 8 else f"u{size}")

        size = 2 ** (turn % 3)
        shape = drawn_shape(rng, 3, 2 ** rng.uniform(10, most))
        skips = size * rng.integers(0, 16, 2)
        kernel = ck_tile.batched_transpose
        check_between_guards(backend, kernel, swap_last_two, shape, f"u{size}", skips)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
@pytest.mark.parametrize("shape", [(2, 1024, 256), (2, 1031, 1101), (3, 4099, 3), (3, 2, 4099)])
def test_batched_transpose_of_whole_waves_and_of_channels(native_backend, shape, dtype):
    check_between_guards(native_backend, ck_tile.batched_transpose, swap_last_two, shape, dtype)


def test_generic_permute_matches_upstream(best_backend):
    vectors = reference("ck_tile_permute.json")
    for case in vectors["cases"]:
        if "dst_hash" in case:
            x = np.arange(case["total_elements"], dtype=np.float32).reshape(case["shape"])
            result = fetch(ck_tile.generic_permute(place(best_backend, x), case["perm"]))
            assert model.hash_of(result) == case["dst_hash"]
            assert "dst" not in case or result.reshape(-1).tolist() == case["dst"]
    for case in vectors["upstream_permute_tests"]:
        for name in case["dtypes"]:
            x = random_array(case["shape"], f"u{int(name[2:]) // 8}")
            result = fetch(ck_tile.generic_permute(place(best_backend, x), case["perm"]))
            assert_same_bits(result, x.transpose(case["perm"]))


KERNELS = [ck_tile.batched_transpose, lambda x, **out: ck_tile.generic_permute(x, (1, -2), **out)]


@pytest.mark.parametrize("kernel", KERNELS)
def test_strided_and_overlapping_arrays(best_backend, kernel):
    for source, target in [
        (np.s_[:40, ::-2], np.s_[40:, :40]),
        (np.s_[:40], np.s_[:, ::2]),
        (np.s_[:], np.s_[:]),
    ]:
        host = random_array((80, 80), "u2")
        expected = host.copy()
        expected[target] = host[source].T
        memory = Memory(best_backend, host)
        kernel(memory.mirror(host[source]), out=memory.mirror(host[target]))
        assert_same_bits(memory.read(), expected)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def test_torch_in_torch_out(kernel, device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("torch has no GPU")
    x = torch.arange(24 * 40, device=device).reshape(24, 40).to(torch.bfloat16)
    result = kernel(x)
    assert result.is_contiguous()
    assert torch.equal(result, x.T)


@pytest.mark.parametrize(
    ("x", "perm", "error", "message"),
    [
        (np.zeros((2, 3)), (0, 0), ValueError, "repeat"),
        (np.zeros((2, 3)), (0,), ValueError, r"\(0,\)"),
        (np.zeros((2, 3)), (0, 2), np.exceptions.AxisError, "2"),
        (np.zeros((1,) * 9), range(9), ValueError, "at most 8 axes"),
        (np.zeros(2, "S3"), (0,), TypeError, "1, 2, 4, 8 or 16 bytes"),
        (np.broadcast_to(np.uint8(0), (2**16, 2**15)), (1, 0), ValueError, r"\(65536, 32768\)"),
    ],
)
def test_generic_permute_refuses_what_is_beyond_its_limits(x, perm, error, message):
    with pytest.raises(error, match=message):
        ck_tile.generic_permute(x, perm)


def test_batched_transpose_refuses_bad_arguments_and_writes_nothing():
    out = np.full((3, 2), 7, np.uint16)
    with pytest.raises(TypeError, match=r"1, 2 or 4 bytes.*float64"):
        ck_tile.batched_transpose(np.zeros((2, 3), np.float64))
    with pytest.raises(ValueError, match=r"at least 2 axes.*\(6,\)"):
        ck_tile.batched_transpose(np.zeros(6, np.uint16), out=out)
    with pytest.raises(ValueError, match=r"\(3, 2\)"):
        ck_tile.batched_transpose(np.zeros((3, 2), np.uint16), out=out)
    with pytest.raises(TypeError, match="float16"):
        ck_tile.batched_transpose(np.zeros((2, 3), np.float16), out=out)
    assert (out == 7).all()
