"""The CPU back end's thread pool. scripts/sanitize also runs it under ThreadSanitizer."""

import pytest

from cpp_support import HERE, HOST, ROOT, run

pytestmark = pytest.mark.cpp_program


def test_thread_pool():
    flags = ("-std=c++20", f"-I{ROOT / 'src'}")
    assert "5 tests, 0 failed checks" in run(HERE / "thread_pool.cpp", HOST, flags=flags)
