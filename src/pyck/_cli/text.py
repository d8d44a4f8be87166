"""Reads what people type for axes, shapes, sizes, dtypes, formats, blocks and patterns."""

import contextlib
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from pyck._arrays.dtypes import parse_dtype

# With no leading zero, so that 1,024 and 012 are refused instead of misread.
_INTEGER = r"[+-]?(?:0|[1-9]\d*(?:_\d+)*)"
_BRACKETS = ("()", "[]")
_PIECE_OF_A_LIST = re.compile(r"[-+\d\s,()\[\]]+")
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)(e\d{1,2})? ?(?:([kmgt])(i?))?b?")
_PREFIXES = "kmgt"
TARGETS = ("fp8", "mxfp8", "mxfp4", "nvfp4", "bfloat16", "float16", "float32")
_TARGET_ALIASES = {
    "bf16": "bfloat16", "fp16": "float16", "f16": "float16", "half": "float16",
    "fp32": "float32", "f32": "float32",
}  # fmt: skip
_BLOCKS: dict[str, tuple[int | None, int | None]] = {
    "row": (1, None), "channel": (1, None), "tensor": (None, None),
}  # fmt: skip
_TYPOGRAPHY = str.maketrans(
    {
        "\N{MINUS SIGN}": "-",
        "\N{MULTIPLICATION SIGN}": "x",
        "\N{RIGHTWARDS ARROW}": "->",
        "\N{ZERO WIDTH SPACE}": None,
        "\N{ZERO WIDTH NO-BREAK SPACE}": None,
    }
)


def join_lists(words: Sequence[str], options: Sequence[str]) -> list[str]:
    """Makes one word of `--axes -1 0 1`, where argparse would see an option and two files."""
    joined: list[str] = []
    for word in words:
        option = joined[-1].partition("=")[0] if joined else ""
        if option in options and word != "--" and _PIECE_OF_A_LIST.fullmatch(word):
            joined[-1] += f" {word}" if "=" in joined[-1] else f"={word}"
        else:
            joined.append(word)
    return joined


def axes(word: str) -> tuple[int, ...]:
    return _integers(word, ",", "1,2,0")


def shape(word: str) -> tuple[int, ...]:
    lengths = _integers(word, ",xX", "64,224,224,3")
    if min(lengths, default=0) < 1:
        raise ValueError(f"{word!r} must have at least one length, and none below 1")
    return lengths


def size(word: str) -> int:
    """In bytes. GB and G are 10**9, and GiB is 2**30."""
    if not (match := _SIZE.fullmatch(_tidy(word).lower())):
        raise ValueError(f"cannot read {word!r} as a size: write it like 500MB, 1.5GB or 4GiB")
    digits, exponent, prefix, binary = match.groups("")
    unit = (1024 if binary else 1000) ** (_PREFIXES.index(prefix) + 1) if prefix else 1
    return int(Decimal(digits + exponent) * unit)


def dtype(word: str) -> np.dtype[Any]:
    match = re.fullmatch(r"(?:(np|numpy|torch)\.)?(.*)", _tidy(word), re.IGNORECASE)
    assert match is not None
    library, name = match.groups("")
    # A long name can only have been capitalised by mistake, but F2 is not f2.
    spellings = [name, name.lower() if len(name) > 3 and name.isalnum() else name]
    if library.lower() == "torch":  # Its float and int have 32 bits, and NumPy's 64.
        spellings.insert(0, f"torch.{name.lower()}")
    for spelling in spellings:
        try:
            return parse_dtype(spelling)
        except (TypeError, ValueError, SyntaxError):
            continue
    raise ValueError(f"{word!r} is not a dtype: write it like float16, uint8 or '>f4'")


def target(word: str) -> str:
    """What a checkpoint is converted to."""
    name = re.sub("^torch[.]|[-_ ]", "", _tidy(word).lower())
    name = _TARGET_ALIASES.get(name, name)
    if name not in TARGETS:
        raise ValueError(f"{word!r} is none of {', '.join(TARGETS)}")
    return name


def block(word: str) -> tuple[int | None, int | None]:
    """Rows and columns. None is all of them."""
    if (named := _BLOCKS.get(_tidy(word).lower())) is not None:
        return named
    with contextlib.suppress(ValueError):
        rows, columns = shape(word)
        return rows, columns
    raise ValueError(
        f"cannot read {word!r} as a block: write it like 128x128, 1x128, row or tensor"
    )


def show_block(lengths: tuple[int | None, ...]) -> str:
    names = (name for name, each in _BLOCKS.items() if each == lengths)
    return next(names, "x".join(map(str, lengths)))


def pattern(word: str) -> str:
    return _tidy(word)


def lengths(words: Sequence[str]) -> dict[str, int]:
    """From `p=16 q=16`, in any number of words."""
    given: dict[str, int] = {}
    for pair in re.sub(" ?= ?", "=", _tidy(" ".join(words))).replace(",", " ").split():
        if not (match := re.fullmatch(rf"(\w+)=({_INTEGER})", pair)):
            raise ValueError(
                f"cannot read {pair!r} as a length: write it like p=16, after the pattern in quotes"
            )
        if given.setdefault(match[1], int(match[2])) != int(match[2]):
            raise ValueError(f"{match[1]} has two lengths, {given[match[1]]} and {match[2]}")
    return given


def show_size(count: float) -> str:
    power = min((len(str(round(count))) - 1) // 3, len(_PREFIXES))
    return f"{count / 1000**power:.4g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def _integers(word: str, separators: str, example: str) -> tuple[int, ...]:
    inner = _tidy(word)
    if inner[:1] + inner[-1:] in _BRACKETS:
        inner = inner[1:-1].strip()
        if not inner:
            return ()
    pieces = re.split(f" ?[{separators}] ?| ", inner.removesuffix(",").rstrip())
    if not all(re.fullmatch(_INTEGER, piece) for piece in pieces):
        raise ValueError(f"cannot read {word!r} as a list of integers: write it like {example}")
    return tuple(map(int, pieces))


def _tidy(word: str) -> str:
    """Undoes what copying from a document does to spaces, signs and quotes."""
    plain = unicodedata.normalize("NFKC", word).translate(_TYPOGRAPHY)
    quotes = "\"'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"
    return " ".join(plain.strip().strip(quotes).split())
