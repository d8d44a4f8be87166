"""The header of a .npy file."""

import io
import math
import os
import re
import tokenize
import warnings
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy_format

from pyck._ext import MAX_RANK

# By version: the size of the field that gives the header's length, and the header's encoding.
_VERSIONS = {(1, 0): (2, "latin-1"), (2, 0): (4, "latin-1"), (3, 0): (4, "utf-8")}
_MAGIC = npy_format.MAGIC_PREFIX
_ALIGNMENT = 64
# Room for thousands of fields. Parsing takes some hundred times a header's size in memory.
_LONGEST_HEADER = 1 << 18


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype[Any]
    data_offset: int


def read_header(file: BinaryIO, name: str) -> Header:
    """Also checks that the file holds all of the array, and that its items are plain values."""
    start = file.read(len(_MAGIC))
    if start.startswith(b"PK"):
        raise ValueError(f"{name} is a zip or .npz archive: unzip it, and name one .npy file")
    if not _MAGIC.startswith(start):
        raise ValueError(f"{name} is not a .npy file: it starts with {start!r}")
    major, minor = _read_exactly(file, 2, name)
    if (major, minor) not in _VERSIONS:
        raise ValueError(f"{name} has .npy version {major}.{minor}, but pyck reads 1.0 to 3.0")
    length_bytes, encoding = _VERSIONS[major, minor]
    length = int.from_bytes(_read_exactly(file, length_bytes, name), "little")
    if length > _LONGEST_HEADER:
        raise ValueError(f"{name} has a header of {length} bytes; the limit is {_LONGEST_HEADER}")
    shape, fortran, dtype = _parse(_read_exactly(file, length, name), encoding, name)
    if dtype.hasobject:
        raise ValueError(
            f"{name} holds pickled Python objects, which pyck does not load: "
            "save it with a numeric dtype"
        )
    header = Header(shape, fortran, dtype, file.tell())
    needed = math.prod(shape) * dtype.itemsize
    held = os.fstat(file.fileno()).st_size - header.data_offset
    if held < needed:
        raise ValueError(
            f"{name} is truncated: shape {shape} of {dtype} takes {needed} bytes, but it has {held}"
        )
    if held > needed:
        message = f"{name} has {held - needed} bytes after its array, which are left out"
        warnings.warn(message, stacklevel=1)
    return header


def header_bytes(shape: tuple[int, ...], dtype: np.dtype[Any], fortran: bool) -> bytes:
    """In the oldest version that can describe the array."""
    description = npy_format.dtype_to_descr(dtype)
    try:
        is_named = npy_format.descr_to_dtype(description) == dtype and dtype.subdtype is None
    except TypeError:
        is_named = False
    if not is_named:
        raise ValueError(f"a .npy file cannot record dtype {dtype}, so NumPy could not load it")
    fields = repr({"descr": description, "fortran_order": fortran, "shape": shape})
    for version, (length_bytes, encoding) in _VERSIONS.items():
        try:
            body = fields.encode(encoding)
            prefix = _MAGIC + bytes(version)
            body += b" " * (-(len(prefix) + length_bytes + len(body) + 1) % _ALIGNMENT) + b"\n"
            return prefix + len(body).to_bytes(length_bytes, "little") + body
        except (UnicodeEncodeError, OverflowError):
            continue
    raise ValueError(f"no .npy version can record dtype {dtype}")


def _read_exactly(file: BinaryIO, count: int, name: str) -> bytes:
    if len(data := file.read(count)) < count:
        raise ValueError(f"{name} is truncated: it ends within its header, at byte {file.tell()}")
    return data


def _parse(body: bytes, encoding: str, name: str) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        # NumPy has no public reader of version 3, but with escapes its text is that of version 2.
        escaped = body.decode(encoding).encode("latin-1", "backslashreplace")
        stream = io.BytesIO(len(escaped).to_bytes(4, "little") + escaped)
        shape, fortran, dtype = npy_format.read_array_header_2_0(stream, len(escaped))
        if len(shape) <= MAX_RANK and all(type(n) is int and 0 <= n < 2**63 for n in shape):
            return shape, fortran, dtype
    except (ValueError, TypeError, LookupError, SyntaxError, RecursionError, tokenize.TokenError):
        _require_known_types(body, name)
    raise ValueError(f"{name} has a damaged header: {body.strip()!r:.200}")


def _require_known_types(body: bytes, name: str) -> None:
    """np.save records some types of other packages under codes that np.load cannot read."""
    for code, size in re.findall(r"'([<>|=][A-Za-z](\d+))'", body.decode("latin-1")):
        try:
            np.dtype(code)
        except (TypeError, ValueError):
            cause = "float8_e5m2" if code == "<f1" else "a type from another package, or damaged"
            raise ValueError(
                f"{name} has dtype {code!r} ({cause}), which NumPy cannot load either: "
                f"save the array as its .view('V{size}'), whose bytes pyck moves"
            ) from None
