"""The header of a .safetensors file: 8 bytes of length, and JSON that places each tensor."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

from pyck._ext import MAX_RANK

# The format's name for each dtype that pyck reads as numbers, and NumPy's.
DTYPES = {
    "F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2", "F8_E8M0": "float8_e8m0fnu",
    "F8_E4M3FNUZ": "float8_e4m3fnuz", "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "I8": "int8", "U8": "uint8",
}  # fmt: skip
CODES = {name: code for code, name in DTYPES.items()}

_BITS = {
    code: bits
    for bits, codes in {
        4: "F4",
        6: "F6_E2M3 F6_E3M2",
        8: "BOOL I8 U8 F8_E4M3 F8_E5M2 F8_E8M0 F8_E4M3FNUZ F8_E5M2FNUZ",
        16: "I16 U16 F16 BF16",
        32: "I32 U32 F32",
        64: "I64 U64 F64 C64",
    }.items()
    for code in codes.split()
}
_METADATA = "__metadata__"
_LENGTH_BYTES = 8
# Room for some 300,000 tensors. Parsing takes about ten times a text's size in memory.
LONGEST_JSON = 40 << 20

Metadata = dict[str, str] | None


@dataclass(slots=True)
class Tensor:
    name: str
    code: str  # of its dtype
    shape: tuple[int, ...]
    file: str
    offset: int = 0  # from the start of the file

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * _BITS[self.code] // 8

    @property
    def is_float(self) -> bool:
        return self.code.startswith(("F", "BF"))

    def __str__(self) -> str:
        return f"{self.name!r:.200} ({self.code} {list(self.shape)})"


def read_header(file: BinaryIO, name: str) -> tuple[list[Tensor], Metadata]:
    """The tensors in the order of their data, which must fill the rest of the file."""
    size = os.fstat(file.fileno()).st_size
    start = file.read(32)
    length = int.from_bytes(start[:_LENGTH_BYTES], "little")
    data_offset = _LENGTH_BYTES + length
    if not start[_LENGTH_BYTES:].lstrip().startswith(b"{"):
        raise ValueError(f"{name} {_other_kind(start)}")
    if data_offset > size:
        raise ValueError(
            f"{name} is truncated or damaged: it has {size} bytes, and a header of {length}"
        )
    if length > LONGEST_JSON:
        raise ValueError(f"{name} has a header of {length} bytes; the limit is {LONGEST_JSON}")
    file.seek(_LENGTH_BYTES)
    entries = parse_object(file.read(length), f"the header of {name}", _without_repeats)
    metadata = entries.pop(_METADATA, None)
    if metadata is not None and not (
        isinstance(metadata, dict) and all(isinstance(each, str) for each in metadata.values())
    ):
        raise ValueError(f"{name} has a damaged header: its {_METADATA} is {metadata!r:.200}")

    tensors = [_tensor(*each, name, data_offset) for each in entries.items()]
    tensors.sort(key=lambda tensor: (tensor.offset, tensor.nbytes))
    end = data_offset
    for tensor in tensors:
        if tensor.offset != end:
            fault = "overlaps" if tensor.offset < end else "leaves a gap after"
            raise ValueError(f"{name} has a damaged header: {tensor} {fault} what lies before it")
        end += tensor.nbytes
    if end != size:
        fault = "is truncated" if end > size else "is damaged"
        raise ValueError(f"{name} {fault}: its tensors end at byte {end}, but it has {size}")
    return tensors, metadata


def lay_out(tensors: Sequence[Tensor], metadata: Metadata) -> bytes:
    """Sets the offsets, with the widest items first so that all are aligned. Returns the header."""
    entries: dict[str, Any] = {} if metadata is None else {_METADATA: metadata}
    end = 0
    for tensor in sorted(tensors, key=lambda tensor: -_BITS[tensor.code]):
        tensor.offset, end = end, end + tensor.nbytes
        offsets = tensor.offset, end
        entries[tensor.name] = {
            "dtype": tensor.code,
            "shape": tensor.shape,
            "data_offsets": offsets,
        }
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    for tensor in tensors:
        tensor.offset += _LENGTH_BYTES + len(text)
    return len(text).to_bytes(_LENGTH_BYTES, "little") + text


def parse_object(text: bytes, what: str, as_object: Any = None) -> dict[str, Any]:
    try:
        value = json.loads(text, object_pairs_hook=as_object)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{what} is not valid JSON: {error!s:.200}") from None
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be a JSON object, but is {value!r:.100}")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key!r} appears twice")
        found[key] = value
    return found


def _other_kind(start: bytes) -> str:
    if start.startswith((b"PK\3\4", b"\x80")):
        return (
            "is a pickle or a zip archive, which pyck does not load, since a pickle can run code: "
            "save it as safetensors"
        )
    if start.startswith(b"version https://git-lfs"):
        return "is only a Git LFS pointer to the weights: run git lfs pull"
    return f"is not a .safetensors file: it starts with {start[:16]!r}" if start else "is empty"


def _tensor(name: str, entry: Any, file: str, data_offset: int) -> Tensor:
    match entry:
        case {"dtype": str(code), "shape": list(shape), "data_offsets": [begin, end]} if len(
            shape
        ) <= MAX_RANK and all(type(n) is int and 0 <= n < 2**63 for n in (*shape, begin, end)):
            if code not in _BITS:
                raise ValueError(f"{file} gives {name!r:.200} the unknown dtype {code!r:.40}")
            if math.prod(shape) * _BITS[code] == 8 * (end - begin):
                return Tensor(name, code, tuple(shape), file, data_offset + begin)
    raise ValueError(f"{file} has a damaged header: {name!r:.200} is {entry!r:.200}")
