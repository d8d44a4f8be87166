"""Runs the `pyck` command, and looks at what it leaves."""

import os
import subprocess
import sys
from pathlib import Path


def contents():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def process(*words, prelude="", **options):
    """Runs `python -m pyck` after the prelude."""
    code = f"{prelude}\nimport runpy; runpy.run_module('pyck', run_name='__main__')"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([sys.executable, "-c", code, *words], timeout=120, **options)


def failing(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail
