"""Which libraries are opened, and what is said when something is missing."""

import importlib.metadata
import pathlib
import platform
import re
import shutil
import subprocess
import types

import pytest

import pyck
from pyck import _ext
from pyck._runtime import loader
from pyck._runtime.cuda_images import why_not_runnable
from support.basics import run_python

LEVELS = loader.runnable_cpu_levels()
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="concerns x86-64 levels")

LEVEL_OR_ERROR = """
    try:
        assert pyck.permute(np.arange(4).reshape(2, 2)).tolist() == [[0, 2], [1, 3]]
        print(pyck._runtime.loader.cpu().backend.name)
    except (ValueError, RuntimeError) as error:
        print(type(error).__name__, error)
"""


@pytest.fixture
def unloaded_cpu():
    loaded = _ext.get_cpu()
    _ext.set_cpu(None)
    yield
    _ext.set_cpu(loaded)


@pytest.fixture
def library_folder(unloaded_cpu, monkeypatch, tmp_path):
    """An empty folder in which a loader that has opened nothing looks for its libraries."""
    monkeypatch.setattr(loader, "PACKAGE_FOLDER", str(tmp_path))
    monkeypatch.setattr(loader, "_opened", {})
    monkeypatch.setattr(loader, "_cuda", None)
    monkeypatch.delenv("PYCK_CPU_LEVEL", raising=False)
    (tmp_path / "lib").mkdir()
    return tmp_path / "lib"


@on_x86
def test_the_detected_level_agrees_with_the_kernel():
    lines = pathlib.Path("/proc/cpuinfo").read_text().splitlines()
    flags = set(next(line for line in lines if line.startswith("flags")).split())
    needs = [
        "cx16 lahf_lm popcnt sse4_1 sse4_2 ssse3",
        "abm avx avx2 bmi1 bmi2 f16c fma movbe",
        "avx512bw avx512cd avx512dq avx512f avx512vl",
    ]
    assert _ext.x86_64_level() == 1 + sum(flags >= set(names.split()) for names in needs)


def test_the_best_level_is_the_default():
    assert run_python(LEVEL_OR_ERROR) == max(LEVELS)


@pytest.mark.parametrize("spelling", [LEVELS[0], LEVELS[-1].removeprefix("x86-64-")])
def test_the_environment_chooses_a_level(spelling):
    assert run_python(LEVEL_OR_ERROR, PYCK_CPU_LEVEL=spelling).endswith(spelling)


def test_an_unknown_level_raises():
    said = run_python(LEVEL_OR_ERROR, PYCK_CPU_LEVEL="avx9")
    assert said.startswith("ValueError PYCK_CPU_LEVEL is 'avx9'")


@on_x86
def test_a_processor_without_avx2_gets_v2_and_no_more(unloaded_cpu, monkeypatch):
    monkeypatch.setattr(_ext, "x86_64_level", lambda: 2)
    monkeypatch.setenv("PYCK_CPU_LEVEL", "v3")
    with pytest.raises(RuntimeError, match=r"cannot run it.*x86-64-v2"):
        pyck.copy([1])
    monkeypatch.delenv("PYCK_CPU_LEVEL")
    assert loader.cpu().backend.name == "x86-64-v2"


def test_using_switches_the_level_and_restores_it():
    before = loader.cpu()
    for level in LEVELS:
        with loader.using(level):
            assert loader.cpu().backend.name == level
    assert loader.cpu() is before


def test_missing_libraries_are_explained(library_folder, capsys):
    with pytest.raises(RuntimeError, match="installed: none"):
        pyck.copy([1])
    with pytest.raises(RuntimeError, match=r"built without.*nvcc"):
        pyck.to_device([1])
    assert pyck.available_backends() == ()
    pyck.show_config()
    assert "cuda: unavailable: pyck was built without" in capsys.readouterr().out


def test_a_damaged_library_is_explained(library_folder):
    (library_folder / f"libpyck_{LEVELS[0]}.so").write_text("not a library")
    with pytest.raises(RuntimeError, match=r"cannot load.*reinstall"):
        pyck.copy([1])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_library_of_another_abi_version_is_refused(library_folder):
    source = "static unsigned table = 999; void* pyck_get_backend(void) { return &table; }"
    library = library_folder / f"libpyck_{LEVELS[0]}.so"
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    with pytest.raises(RuntimeError, match="ABI version 999"):
        pyck.copy([1])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_an_old_libstdcxx_is_named_as_the_cause(library_folder, tmp_path):
    def build(source, *options):
        command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-x", "none", *options]
        subprocess.run(command, input=source, text=True, check=True)

    def install(version):
        (script := tmp_path / "versions").write_text(f"{version} {{ global: f; }};")
        build("void f(void) {}", f"-Wl,--version-script={script}", "-o", standard)

    standard, library = tmp_path / "libstandard.so", library_folder / f"libpyck_{LEVELS[0]}.so"
    install("GLIBCXX_3.4.30")
    build("void f(void); void g(void) { f(); }", standard, "-o", library)
    install("GLIBCXX_3.4.20")
    with pytest.raises(RuntimeError, match=r"GLIBCXX_3.4.30.*libstdc\+\+ of this process is older"):
        pyck.copy([1])


@pytest.mark.parametrize(
    ("built", "driver", "gpu", "why"),
    [
        *(("80,90", (13, 0), gpu, None) for gpu in (80, 86, 89, 90)),
        *(("80,90", (13, 1), gpu, None) for gpu in (87, 100, 120)),
        ("80,90", (13, 1), 75, "none that runs on sm_75: pyck supports GPUs from sm_80"),
        ("80-real,90", (13, 1), 87, "CUDAARCHS=87"),
        ("80,90", (13, 0), 120, "PTX, which needs a driver for CUDA 13.1"),
        ("86-real", (13, 1), 80, "CUDAARCHS=80"),
        ("87-real", (13, 0), 87, None),
        ("80-virtual", (13, 0), 80, "needs a driver"),
        ("native", (13, 0), 75, None),
    ],
)
def test_which_gpus_a_build_by_nvcc_13_1_serves(built, driver, gpu, why):
    said = why_not_runnable(built, (13, 1), driver, gpu)
    assert said is None if why is None else why in said


@pytest.mark.skipif(not loader.is_built("cuda"), reason="needs a build with CUDA")
def test_cuda_is_reported_missing_if_no_gpu_can_run_the_kernels(monkeypatch, capsys):
    gpu = types.SimpleNamespace(architecture=lambda: 75)
    gpu.backend = types.SimpleNamespace(
        compiler="nvcc 13.0.88",
        architectures="80,90",
        driver_version=(13, 0),
        device_count=1,
        device=lambda _: gpu,
    )
    monkeypatch.setattr(loader, "_cuda", None)
    monkeypatch.setitem(loader._opened, "cuda", gpu.backend)
    assert pyck.available_backends() == ("cpu",)
    pyck.show_config()
    assert re.search("cuda: unavailable.*sm_75", capsys.readouterr().out)


def test_without_a_gpu_the_cpu_works_and_cuda_says_why_not():
    code = """
        print(pyck.available_backends(), pyck.copy([1, 2]))
        try:
            pyck.to_device([1])
        except RuntimeError as error:
            print(error)
    """
    works, why = run_python(code, CUDA_VISIBLE_DEVICES="").splitlines()
    assert works == "('cpu',) [1 2]"
    assert ("nvidia-smi" if loader.is_built("cuda") else "nvcc") in why


def test_nothing_is_loaded_before_it_is_needed():
    code = """
        import sys
        def libraries():
            return {line.split("/")[-1] for line in open("/proc/self/maps") if "libpyck_" in line}
        print(len(libraries()))
        pyck.copy([1])
        print(len(libraries()), {"torch", "jax", "cupy", "ml_dtypes"} & set(sys.modules))
    """
    assert run_python(code).splitlines() == ["0", "1 set()"]


def test_a_bad_thread_count_in_the_environment_raises():
    said = run_python(LEVEL_OR_ERROR, PYCK_NUM_THREADS="0")
    assert said.startswith("ValueError PYCK_NUM_THREADS")


def test_show_config_names_the_version_level_and_threads(capsys):
    pyck.show_config()
    said = capsys.readouterr().out
    assert f"pyck {pyck.__version__}" in said
    assert f"cpu: {loader.cpu().backend.name}" in said
    assert f"threads: {pyck.get_num_threads()}" in said
    assert ("cuda: unavailable" in said) == ("cuda" not in pyck.available_backends())


def test_the_version_is_the_distributions():
    installed = next(iter(importlib.metadata.distributions(name="pyck-tensor")), None)
    if installed is None:
        pytest.skip("pyck was not installed from a wheel")
    assert pyck.__version__ == installed.version


def test_get_include_holds_the_headers():
    assert any(pathlib.Path(pyck.get_include(), "ck").rglob("*.hpp"))
