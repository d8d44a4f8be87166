"""The error for a function that views lack, with a spelling that keeps the pass fused."""

_ENDS_THE_PASS = "return what it needs from the fused function, and call it on that array"
_PRODUCT = f"write a small product as (a[..., None] * b).sum(-2); for a large one, {_ENDS_THE_PASS}"
_MASKED = (
    "the result's shape would depend on the values. Use np.where(mask, v, 0), or where= in a "
    "reduction. Under pyck.jit, v[mask] can also be summed, averaged, or assigned under that mask"
)

_INSTEAD = {
    name: instead
    for names, instead in {
        "matmul, dot, einsum, tensordot, inner, vdot": _PRODUCT,
        "sort, argsort, median, percentile, quantile, partition, cumsum, cumprod": _ENDS_THE_PASS,
        "histogram, bincount, unique, searchsorted, interp, fft, rfft, fft2": _ENDS_THE_PASS,
        "nonzero, flatnonzero, argwhere, extract, compress, indexing by a mask": _MASKED,
        "convolve, correlate": "write (sliding_window_view(v, len(w)) * w).sum(-1)",
        "nanargmax, nanargmin": "replace each NaN by an infinity with np.where first",
        "allclose, array_equal": "write np.isclose(a, b).all() or (a == b).all()",
        "assignment at indices": "write np.where(np.arange(n) == indices[..., None], new, old)",
        "cbrt": "write np.copysign(abs(v) ** (1 / 3), v)",
        "divmod": "write a // b and a % b",
        "fix": "write np.trunc(v)",
        "repeat by an array": "write np.take(v, np.repeat(np.arange(n), repeats), axis)",
    }.items()
    for name in names.split(", ")
}
_OTHERWISE = (
    "compose it of operators, np.where, NumPy's other ufuncs and pyck.ops, which keeps one pass; "
    "or evaluate the view first (under pyck.jit, by returning it), which ends the pass there"
)


def missing(name: str) -> TypeError:
    return TypeError(f"pyck has no {name}: {_INSTEAD.get(name, _OTHERWISE)}")
