"""The functions that NumPy has no ufunc for.

Each gives a view for a view, and a new array for an array. The mathematical ones, but for `relu`,
give the dtype that `np.exp` would.
"""

from pyck._ops import erf, gelu, pack_nibbles, relu, rsqrt, sigmoid, silu, unpack_nibbles

__all__ = ["erf", "gelu", "pack_nibbles", "relu", "rsqrt", "sigmoid", "silu", "unpack_nibbles"]
