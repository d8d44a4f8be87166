"""Fixtures that run the command in this process, in a folder of the test's own."""

import re
import signal
import sys
import warnings

import pytest

import pyck
from pyck import _cli
from support.commands import contents


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(folder, monkeypatch, capsys):
    """command(*words) returns the exit status and what was printed."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["pyck", *words])
        with warnings.catch_warnings():
            status = _cli.main()
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    threads = pyck.get_num_threads()
    yield run
    pyck.set_num_threads(threads)


@pytest.fixture
def refused(command):
    """refused(pattern, *words) expects one line, a failure, and every file as it was."""

    def run(pattern, *words):
        before = contents()
        status, printed = command(*words or ("permute", "in.npy", "out.npy"))
        assert status != 0
        assert re.fullmatch(f"pyck: .*{pattern}.*\n", printed), printed
        assert contents() == before

    return run
