"""Programs in the manner of upstream's own, and the forms that the port's kernels take on a CPU."""

import pytest

from cpp_support import (
    COMMON_FLAGS,
    HERE,
    HOST,
    INCLUDE,
    NVCC_WARNINGS,
    ON_GPU,
    TARGETS,
    WARNINGS,
    as_file,
    execute,
    require,
    run,
)

pytestmark = pytest.mark.cpp_program

CLIENTS = ["ck_clients", "ck_tile_clients"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CLIENTS)
def test_client(name, target):
    assert " 0 failed checks" in run(HERE / f"{name}.cpp", target)


@pytest.mark.parametrize("target", [HOST, ON_GPU])
def test_algorithms(target):
    assert " 0 failed checks" in run(HERE / "algorithms.cpp", target)


def test_the_host_forms_agree_with_the_threads():
    assert " 0 failed checks" in run(HERE / "host_forms.cpp")


@pytest.mark.parametrize("name", [*CLIENTS, "algorithms"])
@pytest.mark.parametrize(
    "command",
    [["clang++", *WARNINGS, "-fsyntax-only"], ["nvcc", *NVCC_WARNINGS, "-x", "cu", "-cuda"]],
    ids=["clang++", "nvcc"],
)
def test_other_compilers_accept_the_clients(command, name, tmp_path):
    require(command[0])
    execute([*command, *COMMON_FLAGS, HERE / f"{name}.cpp"], cwd=tmp_path)


def test_clang_is_silent_about_a_functor_that_cannot_be_vectorised():
    source = as_file("""
        #include "ck/library/tensor_operation_instance/gpu/permute_scale.hpp"
        using namespace ck::tensor_operation;
        using Floats = ck::Tuple<float>;
        using Op = device::DeviceElementwise<Floats, Floats, element_wise::Tan, 2>;
        auto all = device::instance::DeviceOperationInstanceFactory<Op>::GetInstances();
    """)
    execute([require("clang++"), *COMMON_FLAGS, *WARNINGS, "-O2", "-c", source, "-o", "/dev/null"])


REAL_HIP = """
#pragma once
enum hipError_t { hipSuccess, hipErrorReal = 77 };
inline hipError_t hipMalloc(void**, unsigned long) { return hipErrorReal; }
inline hipError_t hipGetLastError() { return hipSuccess; }
inline const char* hipGetErrorString(hipError_t) { return "real"; }
"""


@pytest.mark.parametrize("is_ours_first", [False, True])
@pytest.mark.parametrize(
    "headers",
    [
        "hip/hip_runtime.h ck/library/utility/device_memory.hpp",
        "ck/library/utility/device_memory.hpp hip/hip_runtime.h",
        "ck/library/utility/device_memory.hpp",
    ],
)
def test_a_real_hip_is_never_shadowed(headers, is_ours_first, tmp_path):
    (tmp_path / "hip").mkdir()
    (tmp_path / "hip" / "hip_runtime.h").write_text(REAL_HIP)
    includes = "".join(f"#include <{header}>\n" for header in headers.split())
    source = (
        includes + "int main() { void* p; DeviceMem(4).SetZero(); return hipMalloc(&p, 1) - 77; }"
    )
    paths = [f"-I{INCLUDE}", f"-I{tmp_path}"][:: 1 if is_ours_first else -1]
    flags = ["-std=c++17", "-D__HIP_PLATFORM_AMD__", *WARNINGS, "-Wpedantic", *paths]
    execute([require("g++"), *flags, as_file(source), "-o", tmp_path / "program"])
    execute([tmp_path / "program"])


SCALE = """
#include "ck/host_utility/kernel_launch.hpp"
#include "ck_tile/host/kernel_launch.hpp"
__global__ void scale(float* y, const float* x) {
  const long i = 256l * blockIdx.x + static_cast<int>(threadIdx.x);
  y[i] = 3 * x[i];
}
struct Scale {
  static constexpr int kBlockSize = 256;
  void operator()(float* y, const float* x) const { scale(y, x); }
};
void run(float* y, const float* x, int blocks) { LAUNCH; }
"""


@pytest.mark.parametrize(
    "launch",
    [
        "launch_and_time_kernel({}, scale, blocks, 256, 0, y, x)",
        "ck_tile::launch_kernel({}, ck_tile::make_kernel(Scale{}, blocks, 256, 0, y, x))",
    ],
    ids=["ck", "ck_tile"],
)
def test_a_kernel_with_no_barrier_is_a_loop_that_the_compiler_vectorises(launch):
    source = as_file(SCALE.replace("LAUNCH", launch))
    flags = [*COMMON_FLAGS, "-O3", "-fopt-info-vec-optimized=stdout", "-S", "-o", "/dev/null"]
    assert b"loop vectorized" in execute([require("g++"), *flags, source])
