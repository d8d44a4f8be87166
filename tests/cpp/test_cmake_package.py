"""examples/cpp is a project of its own, which finds the headers through find_package."""

import importlib.metadata

import pytest

from cpp_support import ROOT, execute, has_gpu, require


def build_and_run_example(folder, *definitions):
    cmake = require("cmake")
    execute([cmake, "-S", ROOT / "examples" / "cpp", "-B", folder, *definitions])
    execute([cmake, "--build", folder])
    assert execute([folder / "box_filter"]).startswith(b"1961 of 1961 pixels are right")
    assert execute([folder / "permute_scale"]).startswith(b"2 of 2 instances are right")
    return (folder / "CMakeCache.txt").read_text()


def test_the_example_builds_against_the_installed_wheel(tmp_path):
    try:
        package = importlib.metadata.distribution("pyck-tensor").locate_file("pyck")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("pyck is not installed from a wheel")

    cache = build_and_run_example(tmp_path, f"-Dpyck_ROOT={package}", "-DUSE_CUDA=OFF")

    assert f"pyck_DIR:PATH={package}/cmake" in cache
    assert (package / "cmake" / "pyckConfigVersion.cmake").is_file()


@pytest.mark.gpu
def test_the_example_runs_on_a_gpu_from_the_source_tree(tmp_path):
    nvcc = require("nvcc")
    if not has_gpu():
        pytest.skip("there is no GPU")

    cache = build_and_run_example(
        tmp_path, f"-Dpyck_ROOT={ROOT}", "-DCMAKE_CUDA_ARCHITECTURES=native"
    )

    assert f"/{nvcc}" in cache
