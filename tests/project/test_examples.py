"""The examples run, at a small size, and their own checks pass."""

import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["image_ingest", "fp8_weights", "im2col"])
def test_an_example_agrees_with_numpy(monkeypatch, capsys, name):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", [name, "3"])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert "matches NumPy's, bit for bit" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "library"), [("transformer", "torch"), ("image_pipeline", "jax")])
def test_a_model_learns_as_the_plain_one_does(monkeypatch, capsys, name, library):
    pytest.importorskip(library)
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", [name, "60"])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    _, first, *_, last, verdict = capsys.readouterr().out.splitlines()
    assert verdict == "the losses match"
    assert float(last.split()[-1]) < 0.8 * float(first.split()[-1])
