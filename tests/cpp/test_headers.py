"""Every header compiles alone, without warnings; and the device headers compile under NVRTC."""

import os
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

import pytest

from cpp_support import (
    COMMON_FLAGS,
    HERE,
    INCLUDE,
    NVCC_WARNINGS,
    WARNINGS,
    as_file,
    execute,
    require,
)
from nvrtc_support import compile_with_nvrtc, load_nvrtc

HEADERS = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.hpp"))

# These use the standard library or CPU vectors. NVRTC must take all the others.
HOST_ONLY = [
    "*/host_*",
    "*/stream_config.hpp",
    "ck/engine/cpu/*",
    "ck/engine/descriptors/dynamic_*",
    "ck/engine/descriptors/index_range.hpp",
    "ck/library/*",
    "ck/platform/device_memory.hpp",
    "ck/platform/launch.hpp",
    "ck/platform/simd*",
    "ck/tensor_operation/cpu/*",
    "ck/tensor_operation/gpu/device/*",
    "ck_tile/*/load_wave_*",
    "ck_tile/*_schedule.hpp",
    "ck_tile/*/lds_permute.hpp",
    "ck_tile/host*",
]
DEVICE_HEADERS = [h for h in HEADERS if not any(fnmatch(h, pattern) for pattern in HOST_ONLY)]

FRONT_ENDS = {
    "g++": [*WARNINGS, "-Wpedantic", "-fsyntax-only"],
    "clang++": [*WARNINGS, "-Wpedantic", "-fsyntax-only"],
    "nvcc": [*NVCC_WARNINGS, "-x", "cu", "-ptx"],
}


def including(*headers):
    return "".join(f'#include "{header}"\n' for header in headers)


def in_parallel(function, items):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(function, items))


@pytest.mark.parametrize("compiler", FRONT_ENDS)
def test_each_header_compiles_alone_and_all_compile_together(compiler):
    command = [require(compiler), *COMMON_FLAGS, *FRONT_ENDS[compiler]]
    files = [as_file(text) for text in [*map(including, HEADERS), including(*HEADERS)]]

    assert {"ck/ck.hpp", "ck_tile/core.hpp"} < set(HEADERS)
    in_parallel(lambda file: execute([*command, file], cwd=file.parent), files)
    if compiler == "nvcc":  # -ptx leaves out the host's pass
        command[command.index("-ptx")] = "-c"
        execute([*command, files[-1]], cwd=files[-1].parent)


def test_no_ported_header_includes_the_engine():
    ported = [header for header in HEADERS if not header.startswith("ck/engine/")]

    assert 0 < len(ported) < len(HEADERS)
    assert [header for header in ported if "ck/engine/" in (INCLUDE / header).read_text()] == []


def test_each_device_header_compiles_alone_under_nvrtc():
    assert "ck/tensor_operation/gpu/grid/gridwise_elementwise_2d.hpp" in DEVICE_HEADERS
    load_nvrtc()

    in_parallel(compile_with_nvrtc, map(including, DEVICE_HEADERS))


def test_kernels_compile_under_nvrtc_to_vector_accesses_and_shuffles():
    kernels = compile_with_nvrtc((HERE / "nvrtc_kernels.cu").read_text()).split(".entry ")[1:]

    def code_of(name):
        (code,) = (kernel for kernel in kernels if f"{len(name)}{name}" in kernel.split("(")[0])
        return code

    for name in ("kernel_elementwise", "kernel_elementwise_dual", "kernel_batched_elementwise"):
        assert "ld.global.v4" in code_of(name).replace(".nc", "")
        assert "st.global.v4" in code_of(name)
    assert "cp.async" in code_of("kernel_lds_permute")
    for instruction in ("ld.global.v4", "shfl.sync", ".global.add.f32"):
        assert instruction in code_of("threadwise").replace(".nc", "")
