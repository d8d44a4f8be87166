"""Runs ck_tile's C++ tests, and checks what the compiler says about misuse."""

import signal
import subprocess

import pytest

from cpp_support import HERE, TARGETS, command_for, compile_errors, run
from nvrtc_support import compile_with_nvrtc

pytestmark = pytest.mark.cpp_program

PRELUDE = """
#include "ck_tile/ops/batched_transpose.hpp"
using namespace ck_tile;
template <index_t... Is> using S = sequence<Is...>;
template <typename H, typename PMinor, typename YMajor, typename YMinor>
using Line = tile_distribution_encoding<S<1>, tuple<H>, tuple<S<1>>, tuple<PMinor>, YMajor, YMinor>;
using Halves = DefaultTranspose<half_t>;
using In = tile_distribution<Halves::QuadInputEncoding<16>>;
using Out = tile_distribution<Halves::QuadOutputEncoding<16>>;
using Bytes = tile_distribution<Halves::Quad8<16>::InputEncoding>;
template <typename T> auto view() { return make_naive_tensor_view_packed((T*)0, make_tuple(9, 9)); }
template <typename T, typename... D>
auto window(D... d) { return make_tile_window(view<T>(), In::get_lengths(), {0, 0}, d...); }
"""

MISUSE = {
    "is owned by no P and no Y": "tile_distribution<Line<S<2, 3>, S<0>, S<>, S<>>>{}",
    "has two owners": "make_static_tile_distribution(Line<S<2>, S<0>, S<1>, S<0>>{})",
    "a factor that the encoding lacks": "tile_distribution<Line<S<2>, S<0>, S<2>, S<0>>>{}",
    "cannot own a factor of R": "tile_distribution<Line<S<2>, S<0>, S<0>, S<0>>>{}",
    "must be at least 1": "tile_distribution<Line<S<0>, S<0>, S<>, S<>>>{}",
    "must fit index_t": "tile_distribution<Line<S<65536, 65536>, S<0>, S<1>, S<1>>>{}",
    "one minor for each major": "tile_distribution<Line<S<2>, S<0, 1>, S<>, S<>>>{}",
    "16, 32 or 64 lanes": "Halves::QuadInputEncoding<8>{}",
    "does not end with a quad": "OutputTileDistributionTraits<Out::DstrEncode, half_t>{}",
    "only 1- and 2-byte elements": "load_tile_transpose(window<float>(Bytes{}))",
    "made with a distribution": "load_tile(window<float>())",
    "the same element type": "store_tile(window<int>(), load_tile(window<float>(In{})))",
    "const elements": "store_tile(window<const int>(), load_tile(window<int>(In{})))",
    "the tile's distribution": "store_tile(window<int>(Out{}), load_tile(window<int>(In{})))",
    "a tuple of numbers": "make_tile_window(view<int>(), make_tuple(4, 4), {0, 0})",
    "more values than the array": "multi_index<2>{1, 2, 3}",
    "16, 32 or 64 columns wide": "BatchedTransposeProblem<half_t, S<64, 128>, S<1, 1>>{}",
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["ck_tile_core", "ck_tile_kernels"])
def test_program(name, target):
    assert " 0 failed checks" in run(HERE / f"{name}.cpp", target)


@pytest.mark.parametrize("message", MISUSE)
def test_misuse_fails_first_at_a_static_assert_that_explains_it(message):
    errors = compile_errors(f"{PRELUDE}\nvoid misuse() {{ (void){MISUSE[message]}; }}")
    first = next(line for line in errors.splitlines() if "error" in line)
    assert "static" in first
    assert message in first


def test_more_threads_than_a_distribution_has_fail_an_assertion():
    command = command_for("""
        #include "ck/platform/launch.hpp"
        #include "ck_tile/core.hpp"
        using namespace ck_tile;
        using OneWave = decltype(InputTileDistributionEncoding<
            DefaultTranspose<half_t>::QuadInputEncoding<16>, 1, 1, 1, 1>());
        void kernel() { tile_distribution<OneWave>::calculate_index(); }
        int main(int argc, char**) { ck::platform::launch(kernel, {1, 15 + argc}, nullptr); }
    """)
    assert subprocess.run(command, check=False).returncode == 0
    result = subprocess.run([*command, "one more"], capture_output=True, text=True, check=False)
    assert result.returncode == -signal.SIGABRT
    assert "more threads than the distribution" in result.stderr


def test_the_kernels_compile_under_nvrtc_and_the_transpose_moves_whole_vectors():
    ptx = compile_with_nvrtc("""
        #include "ck_tile/ops/batched_transpose.hpp"
        #include "ck_tile/ops/permute.hpp"
        using namespace ck_tile;
        using Permute = GenericPermute<GenericPermuteProblem<half_t>>;
        using Problem = BatchedTransposeProblem<half_t, sequence<64, 128>>;
        using Transpose = BatchedTransposeKernel<Problem>;
        __global__ void permute(Permute::Kargs kargs) { Permute{}(kargs); }
        __global__ void transpose(Transpose::Kargs kargs) { Transpose{}(kargs); }
    """).replace(".nc", "")
    assert ptx.count(".entry") == 2
    assert ptx.count("ld.global.v4") == ptx.count("st.global.v4") == 4
