"""`pyck.View`, and what NumPy and `pyck.ck` can do to one."""

from pyck._views import functions  # noqa: F401  It adds itself to View.
