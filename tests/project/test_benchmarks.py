"""The benchmarks check their results, and their page says what made-up timings mean."""

import importlib
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from cpp_support import CXX, HERE, execute, require
from support.basics import run_python

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


@pytest.fixture
def measured(load):
    results = load("results").Results("Some processor", not_run={"HPTT": "it is absent"})
    first, second = load("cases").load_suite("ttc57")[:2]
    for case, times in ((first, (1, 2, None)), (second, (4, 8, 2))):
        for name, seconds in zip(("pyck", "numpy", "torch"), times, strict=True):
            results.add_case(case, name, 1, seconds)
    for power in range(10, 32):  # pyck takes twice as long for a byte from 1 GiB on.
        size = 2**power
        seconds = {"pyck": size * (1 + (power >= 30)), "copy": size, "numpy": 3 * size}
        results.add_size("square", "out=", size, seconds)
    return results


def test_results_come_back_from_their_file(load, measured, tmp_path):
    measured.save(tmp_path / "cpu.json")
    assert load("results").Results.load(tmp_path / "cpu.json") == measured


def test_the_page_shows_means_losses_and_cliffs_and_keeps_its_prose(load, measured, tmp_path):
    pytest.importorskip("matplotlib")
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    shutil.copy(ROOT / "README.md", tmp_path)
    page, chart = tmp_path / "docs/performance.md", tmp_path / "docs/images/performance_cpu.png"
    chart.unlink(missing_ok=True)

    load("page").render(tmp_path, {"cpu": measured})

    text = page.read_text()
    assert "| ttc57 | 2 | 0.50 / 0.25 | 0.25 / 0.12 | 0.50 / 0.50 (1 of 2) | 0.50 / 0.50 |" in text
    assert "| ttc02 | 0.25 | 0.50 torch | 100% |" in text
    assert "| ttc01 |" not in text
    assert re.search(r"out= . 2.00 at 1 GiB . 1.00 . 1.50 at . GiB . 20.00 at . GiB", text)
    assert text.startswith((ROOT / "docs/performance.md").read_text().partition("<!--")[0])
    assert "HPTT was not run: it is absent" in " ".join(text.split())
    headline = (tmp_path / "README.md").read_text()
    assert "| Some processor | pyck | 0.50 |" in headline
    assert "| best of numpy, torch | 0.50 |" in headline
    assert chart.read_bytes().startswith(b"\x89PNG")


def test_the_ports_table_compares_each_kind_at_each_size(load):
    tables, options = load("results"), SimpleNamespace(drawn_seed=5, device="cpu", scale=1)
    cases, results = load("test_port").own_cases(options), tables.Results()
    for case, seconds in ((cases[0], 4), (cases[11], 1)):
        results.add_case(case, "pyck", 1, seconds)
        results.add_case(case, "numpy", 1, 2)

    heads, row = tables.port_table(results)

    assert not results.cases
    assert heads[1:3] == ["pyck, 1 MiB", "pyck, 128 MiB"]
    assert row[1:] == ["0.25 / 0.25", "1.00 / 1.00", "0.50 / 0.25", "0.50 / 0.50", "1 of 2", "0.50"]


def test_the_fused_jobs_agree_with_torch_and_their_check_can_fail(load):
    pytest.importorskip("torch")
    for job in load("fused_jobs").JOBS.values():
        small = job.scaled(1 / 200)
        inputs = small.make_inputs("cpu")
        results = small.pyck(*inputs)
        assert small.is_right(inputs, results), job.name
        inputs[0].view(-1)[-1] += 100
        assert not small.is_right(inputs, results), job.name


def test_torch_gets_huge_pages_as_pyck_and_numpy_do():
    pytest.importorskip("torch")
    code = f"""
        import re, sys
        sys.path.insert(0, {str(ROOT / "benchmarks")!r})
        import conftest, torch
        result = torch.zeros(2**24).clone()
        for region in re.split(r"(?m)^(?=[0-9a-f]+-)", open("/proc/self/smaps").read())[1:]:
            start, end = (int(each, 16) for each in region.split()[0].split("-"))
            if start <= result.data_ptr() + 2**22 < end:
                print(conftest.huge_pages.describe(), "hg" in region.split("VmFlags:")[1].split())
    """
    said = run_python(code)
    assert said == "huge pages for every contender True" or said.startswith("no huge pages")


def test_hptt_is_called_as_its_c_interface_asks(load, tmp_path, monkeypatch):
    """The library here has HPTT's signature and meaning, and none of its speed."""
    library = tmp_path / "libhptt.so"
    execute([require(CXX), "-shared", "-fPIC", HERE / "plain_hptt.cpp", "-o", library])
    transposers, device = load("transposers"), load("devices").Cpu(4096)
    monkeypatch.delenv(transposers.HPTT_VARIABLE, raising=False)
    assert "names no library" in transposers.hptt_is_missing()
    monkeypatch.setenv(transposers.HPTT_VARIABLE, str(library))
    assert not transposers.hptt_is_missing()
    for dtype in ("f4", "f8", "c8"):
        case = load("cases").Case("", "", np.dtype(dtype), (3, 4, 5), (1, 2, 0))
        assert device.is_right(case, transposers.hptt(device, case)())


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("suite", "count"), [("expression_jobs", 34), ("reduction_jobs", 55)])
def test_each_drawn_job_agrees_with_numpy_in_pyck_and_in_torch(load, suite, count, seed):
    pytest.importorskip("torch")
    jobs = load(suite).load_suite(seed, 0.002)
    assert len({job.name for job in jobs}) == len(jobs) == count
    for job in jobs:
        inputs = job.make_inputs("cpu")
        expected = job.expected(inputs)
        assert job.agree(job.pyck(*inputs), expected), job.name
        assert job.agree(job.torch(*inputs), expected), job.name
        if isinstance(expected, tuple):
            assert not job.agree(job.pyck(*(2 * x for x in inputs)), expected), job.name
        else:
            assert not job.agree(job.pyck(*inputs) * 2 + 1, expected), job.name
