"""Writes include/ck/utility/elementary/polynomials.hpp. Needs mpmath and clang-format.

Each polynomial interpolates its function at Chebyshev nodes, which is close to the best fit.
"""

import subprocess
from collections.abc import Callable
from pathlib import Path

import mpmath as mp

HEADER = Path(__file__).parents[1] / "include/ck/utility/elementary/polynomials.hpp"
mp.mp.dps = 80


def of_square(function: Callable[[mp.mpf], mp.mpf]) -> Callable[[mp.mpf], mp.mpf]:
    return lambda x: function(mp.sqrt(x))


def normal_tail(x: mp.mpf) -> mp.mpf:
    a = 4 * (1 + x) / (1 - x)
    return (a + 4) * mp.ncdf(-a) * mp.exp(a * a / 2)


# name, what it is, the function, and (low, high, terms) for float and for double.
SERIES = [
    (
        "exp",
        "(e^x - 1 - x) / x^2, for |x| <= ln(2) / 2",
        lambda x: (mp.expm1(x) - x) / x**2,
        [(-0.3467, 0.3468, 5), (-0.3467, 0.3468, 11)],
    ),
    (
        "sinh",
        "(sinh(a) - a) / a^3 at x = a^2, for a <= 1",
        of_square(lambda a: (mp.sinh(a) - a) / a**3),
        [(0, 1, 3), (0, 1, 7)],
    ),
    (
        "atanh",
        "2 (atanh(a) - a) / a^3 at x = a^2, for a <= 3 - sqrt(8)",
        of_square(lambda a: 2 * (mp.atanh(a) - a) / a**3),
        [(0, 0.02944, 3), (0, 0.02944, 7)],
    ),
    (
        "sine",
        "(sin(a) - a) / a^3 at x = a^2, for a a little past pi / 4",
        of_square(lambda a: (mp.sin(a) - a) / a**3),
        [(0, 0.8, 4), (0, 0.62, 7)],
    ),
    (
        "cosine",
        "(cos(a) - 1) / a^2 at x = a^2, for a a little past pi / 4",
        of_square(lambda a: (mp.cos(a) - 1) / a**2),
        [(0, 0.8, 4), (0, 0.62, 7)],
    ),
    (
        "erf",
        "erf(a) / a - 1 at x = a^2, for a <= 1",
        of_square(lambda a: mp.erf(a) / a - 1),
        [(0, 1, 7), (0, 1, 12)],
    ),
    (
        "normal_tail",
        "(a + 4) scaled_normal_tail(a) at x = (a - 4) / (a + 4)",
        normal_tail,
        [(-1, 0.574, 10), (-1, 0.814, 23)],
    ),
]


def main() -> None:
    text = (
        "// Written by scripts/fit_polynomials.py.\n#pragma once\n\n"
        '#include "ck/utility/elementary/float_format.hpp"\n\n'
        "namespace ck::detail::elementary {\n"
    )
    for name, meaning, function, fits in SERIES:
        text += f"\n/// {meaning}.\n"
        for ctype, (low, high, terms) in zip(["float", "double"], fits, strict=True):
            coefficients, error = mp.chebyfit(function, [low + mp.eps**0.25, high], terms, True)
            print(f"{name}, {ctype}: error 2^{float(mp.log(error, 2)):.1f}")
            literal = "{:.8e}f" if ctype == "float" else "{:.16e}"
            listed = ", ".join(literal.format(float(c)) for c in reversed(coefficients))
            text += (
                f"CK_HOST_DEVICE {ctype} {name}_series({ctype} x) {{\n"
                f"  return polynomial(x, {listed});\n}}\n"
            )
    HEADER.write_text(text + "\n}  // namespace ck::detail::elementary\n")
    subprocess.run(["clang-format", "-i", HEADER], check=True)


if __name__ == "__main__":
    main()
