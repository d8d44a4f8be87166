"""The functions that NumPy has no ufunc for.

Each gives a view for a view, and a new array for an array. All but `relu` give the dtype that
`np.exp` would.
"""

from pyck._ops import erf, gelu, relu, rsqrt, sigmoid, silu

__all__ = ["erf", "gelu", "relu", "rsqrt", "sigmoid", "silu"]
