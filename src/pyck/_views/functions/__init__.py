"""The NumPy functions that take views. Each module adds its own to NUMPY_FUNCTIONS."""

from pyck._views.functions import arithmetic, joins, moves, reductions  # noqa: F401
