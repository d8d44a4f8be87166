"""The examples and the benchmark's jobs run, at a small size, and their own checks pass."""

import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", ["image_ingest", "fp8_weights", "im2col"])
def test_an_example_agrees_with_numpy(monkeypatch, capsys, name):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", [name, "3"])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert "matches NumPy's, bit for bit" in capsys.readouterr().out


def test_the_benchmarks_jobs_agree_with_torch_and_its_check_can_fail():
    pytest.importorskip("torch")
    module = runpy.run_path(str(ROOT / "benchmarks" / "fused_jobs.py"))
    for job in module["JOBS"].values():
        small = job.scaled(1 / 200)
        inputs = small.make_inputs("cpu")
        results = small.pyck(*inputs)
        assert small.is_right(inputs, results), job.name
        inputs[0].view(-1)[-1] += 100
        assert not small.is_right(inputs, results), job.name
