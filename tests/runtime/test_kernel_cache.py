"""Kernels that are compiled at run time: finding NVRTC, and the cache on disk."""

import errno
import os
import stat
import subprocess
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import pyck
from pyck import _ext
from pyck._runtime import loader
from pyck._runtime.jit import disk_cache, host_compiler, kernels, nvrtc
from support.backends import assert_same_bits, cuda_sources
from support.basics import needs_nvrtc

KERNEL = 'extern "C" __global__ void pyck_kernel(float* p) { p[0] = p[1] * p[2] + p[3] / p[4]; }'


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYCK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(kernels, "_loaded", {})
    kernels.counts.clear()
    _ext.drop_caches()
    return tmp_path / "cache" / f"kernels-{os.geteuid()}"


class Toolchain:
    """A compiler whose image is its source, and headers of its own."""

    def __init__(self, folder):
        self.path, self.header = folder / "compiler", folder / "include" / "ck" / "a.hpp"
        self.header.parent.mkdir(parents=True)
        self.path.write_text("version 1")
        self.header.write_text("int a;")
        self.module = types.SimpleNamespace(OPTIONS=(), compile_source=lambda _, s, *__: s.encode())

    def compiles(self, source="kernel", architecture=90):
        """Whether a new process would have to."""
        kernels._digest_of.cache_clear()
        before = kernels.counts["compiled"]
        images = kernels.images_of(self.module, str(self.path), architecture, {source})
        assert images == {source: source.encode()}
        return kernels.counts["compiled"] > before


@pytest.fixture
def toolchain(tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "INCLUDE_FOLDER", str(tmp_path / "include"))
    return Toolchain(tmp_path)


def test_the_key_is_the_source_headers_compiler_and_architecture(toolchain):
    assert [toolchain.compiles(), toolchain.compiles()] == [True, False]
    assert toolchain.compiles("another")
    assert toolchain.compiles(architecture=80)
    toolchain.header.write_text("int b;")
    assert toolchain.compiles()
    toolchain.path.write_text("version 10")
    assert toolchain.compiles()
    toolchain.module.OPTIONS = ("-O3",)
    assert [toolchain.compiles(), toolchain.compiles()] == [True, False]


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b"",
        lambda b: b[:32],
        lambda b: b[:-1],
        lambda b: b[:-1] + b"?",
        lambda b: b + b"?",
    ],
)
def test_a_corrupt_entry_is_rebuilt(toolchain, cache, damage):
    toolchain.compiles()
    (entry,) = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [toolchain.compiles(), toolchain.compiles()] == [True, False]


def test_an_entry_under_the_wrong_name_is_not_used(toolchain, cache):
    toolchain.compiles("first"), toolchain.compiles("second")
    a, b = cache.iterdir()
    a.write_bytes(b.read_bytes())
    assert toolchain.compiles("first") != toolchain.compiles("second")


def test_the_cache_is_private(toolchain, cache):
    previous = os.umask(0)
    try:
        toolchain.compiles()
    finally:
        os.umask(previous)
    assert [stat.S_IMODE(p.stat().st_mode) for p in (cache, *cache.iterdir())] == [0o700, 0o600]
    cache.chmod(0o777)
    assert toolchain.compiles()


def test_another_users_folder_is_not_used(toolchain, cache, monkeypatch):
    toolchain.compiles()
    other = os.geteuid() + 1
    cache.rename(cache.with_name(f"kernels-{other}"))
    monkeypatch.setattr(os, "geteuid", lambda: other)
    assert toolchain.compiles()


def test_the_default_folder(monkeypatch):
    monkeypatch.setenv("PYCK_CACHE_DIR", "")
    monkeypatch.setenv("HOME", "/home/someone")
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert os.path.dirname(disk_cache.folder()) == "/home/someone/.cache/pyck"
    monkeypatch.setenv("XDG_CACHE_HOME", "/caches")
    assert os.path.dirname(disk_cache.folder()) == "/caches/pyck"


def test_the_least_recently_used_entries_are_evicted_and_nothing_else(
    toolchain, cache, monkeypatch
):
    monkeypatch.setattr(disk_cache, "MAX_BYTES", 35_000)
    sources = [letter * 10_000 for letter in "abcd"]
    for age, source in enumerate(sources[:3]):
        toolchain.compiles(source)
        os.utime(max(cache.iterdir(), key=os.path.getmtime), (age, age))
    (cache / "notes.txt").write_bytes(bytes(50_000))
    assert not toolchain.compiles(sources[0])
    toolchain.compiles(sources[3])
    assert len(list(cache.iterdir())) == 4
    assert [toolchain.compiles(sources[k]) for k in (0, 2, 3, 1)] == [False, False, False, True]
    assert (cache / "notes.txt").exists()


@pytest.mark.parametrize("call", ["makedirs", "open", "replace", "utime", "listdir"])
@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC])
def test_a_failing_disk_costs_only_the_compilation(toolchain, cache, monkeypatch, call, code):
    def fail(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    toolchain.compiles("old")
    with monkeypatch.context() as patch:
        patch.setattr(os, call, fail)
        assert toolchain.compiles("new")
        assert toolchain.compiles("old") == (call == "open")
    assert not list(cache.glob("*.tmp"))


def test_a_write_that_is_cut_short_leaves_nothing(cache):
    code = (
        "import resource; from pyck._runtime.jit import disk_cache as c;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); c.store('a' * 64, bytes(5000))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not list(cache.iterdir())


def test_a_cache_path_that_is_a_file(toolchain, cache):
    cache.parent.write_text("")
    assert [toolchain.compiles(), toolchain.compiles()] == [True, True]


def test_readers_never_see_part_of_an_entry():
    key, images = "a" * 64, [bytes([k]) * 300_000 for k in range(2)]
    disk_cache.store(key, images[0])
    with ThreadPoolExecutor(2) as pool:
        writes = pool.map(disk_cache.store, [key] * 40, images * 20)
        seen = {disk_cache.load(key) for _ in range(60)}
        list(writes)
    assert seen <= set(images)


def test_several_sources_compile_in_parallel(toolchain, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    both = threading.Barrier(2, timeout=60)
    toolchain.module.compile_source = lambda *_: str(both.wait()).encode()
    images = kernels.images_of(toolchain.module, str(toolchain.path), 90, {"a", "b"})
    assert sorted(images.values()) == [b"0", b"1"]


@needs_nvrtc
def test_nvrtc_gives_a_cubin_or_exact_ptx_for_a_newer_device():
    assert kernels.compile_with_nvrtc(KERNEL).startswith(b"\x7fELF")
    ptx = kernels.compile_with_nvrtc(KERNEL, "sm_990").decode()
    assert ptx.endswith("\0")
    assert ["div.rn.f32" in ptx, "fma." in ptx, ".ftz" in ptx] == [True, False, False]
    with pytest.raises(RuntimeError, match="not for sm_30"):
        kernels.compile_with_nvrtc(KERNEL, "sm_30")
    with pytest.raises(RuntimeError, match="nonsense"):
        kernels.compile_with_nvrtc("nonsense")


@needs_nvrtc
def test_a_hit_in_a_new_process_does_not_load_nvrtc():
    code = (
        "from pyck._runtime.jit import kernels as k, nvrtc as n;"
        f"k.images_of(n, next(n.find(99)), 90, {{{KERNEL!r}}});"
        "loaded = 'libnvrtc' in open('/proc/self/maps').read();"
        "print(k.counts['compiled'], k.counts['read'], loaded)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert runs == ["1 0 True\n", "0 1 False\n"]


def test_nvrtc_is_found_among_packages_and_toolkits(tmp_path, monkeypatch):
    names = ["site/nvidia/cuda_nvrtc/lib/libnvrtc.so.11.2", "site/nvidia/cu13/lib/libnvrtc.so.13"]
    old, package, toolkit = (tmp_path / name for name in [*names, "cuda/lib64/libnvrtc.so.12"])
    for library in (old, package, toolkit):
        library.parent.mkdir(parents=True)
        library.touch()
    code = (
        "import sys; from pyck._runtime.jit import nvrtc; _, driver, *sys.path[:] = sys.argv;"
        "print(*nvrtc.find(int(driver)))"
    )
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))
    for driver, expected in (("13", [package, toolkit]), ("12", [toolkit])):
        command = [sys.executable, "-c", code, driver, str(tmp_path / "site")]
        found = map(Path, subprocess.check_output(command, text=True).split())
        assert [each for each in found if each.is_relative_to(tmp_path)] == expected


def normalised(x, scale):
    return (abs(pyck.view(pyck.to_device(x)) * scale) + 1).permute(0, 2, 1)


def test_new_scalars_and_batch_sizes_do_not_compile(device_backend):
    compiled = []
    for batch, scale in [(2, 3.0), (2, -0.5), (5, 7), (33, 1)]:
        x = np.arange(batch * 32 * 48, dtype=np.float32).reshape(batch, 32, 48)
        assert_same_bits(pyck.to_numpy(normalised(x, scale)), (abs(x * scale) + 1).mT)
        compiled.append(kernels.counts["compiled"])
    assert compiled == [1] * 4
    kernels._loaded.clear()
    _ext.drop_caches()
    assert_same_bits(pyck.to_numpy(normalised(x, 2)), (x * 2 + 1).mT)
    assert (kernels.counts["compiled"], kernels.counts["read"]) == (1, 1)


def test_without_a_compiler_the_error_says_what_to_install(device_backend, monkeypatch):
    monkeypatch.setattr(nvrtc, "find", lambda _: [])
    monkeypatch.setattr(host_compiler, "find", lambda _: [])
    x = np.arange(2 * 32 * 48, dtype=np.float32).reshape(2, 32, 48)
    out = pyck.to_device(np.zeros_like(x).mT)
    with pytest.raises(RuntimeError, match=r"pip install --upgrade nvidia-cuda-nvrtc"):
        normalised(x, 2).evaluate(out=out)
    assert not pyck.to_numpy(out).any()

    v = pyck.view(pyck.to_device(x))
    assert_same_bits(pyck.to_numpy(v.mT.astype("float16")), x.mT.astype("float16"))
    assert_same_bits(pyck.to_numpy(v * 3), x * 3)
    assert_same_bits(pyck.to_numpy(v.pad(1, constant_values=2)), np.pad(x, 1, constant_values=2))


def test_a_failing_compiler_is_an_error_only_where_it_is_needed(device_backend, monkeypatch):
    def fail(*_):
        raise RuntimeError("too new")

    for compiler in (nvrtc, host_compiler):
        monkeypatch.setattr(compiler, "find", lambda _: [sys.executable])
        monkeypatch.setattr(compiler, "compile_source", fail)
    gpu = loader.cuda().device(0)
    with pytest.warns(RuntimeWarning, match=r"slower kernel: .*too new"):
        assert kernels.kernels_for(gpu, [(KERNEL, False)]) == [0]
    with pytest.raises(RuntimeError, match=r"too new\n.*pip install"):
        kernels.kernels_for(gpu, [(KERNEL, True)])


def test_the_next_copy_of_the_compiler_is_tried(device_backend, monkeypatch, tmp_path):
    compiler = kernels._compiler_for(loader.cuda().device(0).architecture())
    (broken := tmp_path / "libnvrtc.so.12").write_text("#!/bin/sh\nexit 1")
    broken.chmod(0o755)
    copies = [str(broken), *compiler.find(loader.cuda().driver_version[0])]
    monkeypatch.setattr(compiler, "find", lambda _: copies)
    x = np.arange(2 * 32 * 48, dtype=np.float32).reshape(2, 32, 48)
    assert_same_bits(pyck.to_numpy(normalised(x, 2)), (x * 2 + 1).mT)


@needs_nvrtc
def test_explain_and_sources_compile_nothing_and_nvrtc_takes_the_sources(device_backend):
    v = normalised(np.zeros((2, 32, 48), np.float32), 2)
    (source,) = cuda_sources(v)
    assert pyck.explain(v)
    assert kernels.counts["compiled"] == 0
    assert b"pyck_kernel" in kernels.compile_with_nvrtc(source)
