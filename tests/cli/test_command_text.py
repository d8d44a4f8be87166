"""What people type on the command line is read as they meant it, or refused."""

import numpy as np
import pytest

from pyck._cli import text


@pytest.mark.parametrize(
    "typed",
    [
        "1,2,0",
        "1 2 0",
        "(1, 2, 0)",
        "[1 2 0]",
        " ( 1 , 2 , 0 , ) \r\n",
        "1\t2\N{NO-BREAK SPACE}0",
        "\N{ZERO WIDTH NO-BREAK SPACE}'1,2,0'",
        "1\N{FULLWIDTH COMMA}2\N{FULLWIDTH COMMA}0",
    ],
)
def test_axes(typed):
    assert text.axes(typed) == (1, 2, 0)


@pytest.mark.parametrize(
    ("read", "typed", "value"),
    [
        (text.axes, "\N{MINUS SIGN}1,0", (-1, 0)),
        (text.axes, "()", ()),
        (text.shape, "64x3 \N{MULTIPLICATION SIGN} 1_000", (64, 3, 1000)),
        (text.shape, "(5,)", (5,)),
        (text.size, "1GB", 10**9),
        (text.size, "1.5 g", 15 * 10**8),
        (text.size, "512MiB", 2**29),
        (text.size, "2e8", 2 * 10**8),
        (text.size, "123456789", 123456789),
        (text.dtype, "np.float16", np.float16),
        (text.dtype, "torch.float", np.float32),
        (text.dtype, "Torch.Int", np.int32),
        (text.dtype, "float", np.float64),
        (text.dtype, " Float32\r", np.float32),
        (text.dtype, ">f4", np.dtype(">f4")),
        (text.pattern, "a\tb \N{RIGHTWARDS ARROW} b a\r\n", "a b -> b a"),
        (text.lengths, ["p=16,", "q", "=", "2 r=3"], {"p": 16, "q": 2, "r": 3}),
    ],
)
def test_other_values(read, typed, value):
    assert read(typed) == value


@pytest.mark.parametrize(
    ("read", "typed"),
    [
        *((text.axes, each) for each in ["", "1,,2", "1.0,0", "(1,0", "t,y", "012", "1-2"]),
        *((text.shape, each) for each in ["1,024", "3,0", "-1,2", "()"]),
        *((text.size, each) for each in ["", "1,5GB", "-1GB", "GB", "50%", "inf"]),
        *((text.dtype, each) for each in ["", "flaot16", "F2", "sum", "f4,("]),
    ],
)
def test_the_rest_is_refused_and_shown(read, typed):
    with pytest.raises(ValueError) as caught:  # noqa: PT011
        read(typed)
    assert repr(typed) in str(caught.value)


@pytest.mark.parametrize(("typed", "shown"), [(["p"], "'p'"), (["p=2", "p=3"], "2 and 3")])
def test_bad_lengths(typed, shown):
    with pytest.raises(ValueError, match=shown):
        text.lengths(typed)


def test_each_of_torchs_names_means_what_it_does_in_torch():
    torch = pytest.importorskip("torch")
    for name, dtype in vars(torch).items():
        if isinstance(dtype, torch.dtype) and hasattr(
            np, real := str(dtype).removeprefix("torch.")
        ):
            assert text.dtype(f"torch.{name}") == np.dtype(real), name
