"""The error for a function that views lack, with a spelling that keeps the pass fused."""

_ROUND = "write np.rint(v), or np.rint(v * 10**decimals) / 10**decimals"
_JOIN = "evaluate each part into a slice of the result, with out="
_LIKE = "use a number, which broadcasts, or give NumPy v.shape and v.dtype"

_INSTEAD = {
    **dict.fromkeys(("round", "around"), _ROUND),
    **dict.fromkeys(("concatenate", "stack", "hstack", "vstack", "dstack", "cat"), _JOIN),
    **dict.fromkeys(("zeros_like", "ones_like", "full_like", "empty_like"), _LIKE),
    **dict.fromkeys(("tile", "repeat"), "add an axis, and use v.broadcast_to and v.reshape"),
    **dict.fromkeys(("split", "array_split", "unstack"), "take slices, such as v[:n]"),
    **dict.fromkeys(("fliplr", "flipud", "rot90"), "use np.flip and np.swapaxes"),
    **dict.fromkeys(("copy", "ascontiguousarray"), "use the view itself, which is immutable"),
    "cbrt": "write np.copysign(abs(v) ** (1 / 3), v)",
    "diff": "subtract two slices, such as v[1:] - v[:-1]",
    "divmod": "write a // b and a % b",
    "fix": "write np.trunc(v)",
    "heaviside": "write np.where(v == 0, h, v > 0)",
    "logaddexp": "write np.maximum(a, b) + np.log1p(np.exp(-abs(a - b)))",
    "nan_to_num": "write np.where(np.isnan(v), 0, v), with np.clip for infinities",
    "roll": 'pad with mode "wrap", and take a slice',
    "select": "nest calls of np.where",
}
_OTHERWISE = (
    "compose it of operators, np.where, NumPy's other ufuncs and pyck.ops, which keeps one pass; "
    "or evaluate the view first, which ends the pass there"
)


def missing(name: str) -> TypeError:
    return TypeError(f"pyck has no {name}: {_INSTEAD.get(name, _OTHERWISE)}")
