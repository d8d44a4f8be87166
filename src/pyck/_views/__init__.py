"""`pyck.View`, and what NumPy and `pyck.ck` can do to one."""
