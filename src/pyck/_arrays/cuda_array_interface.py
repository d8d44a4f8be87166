"""`__cuda_array_interface__` up to version 3, as consumer and as producer."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from pyck._arrays.dtypes import as_numpy_dtype
from pyck._ext import NO_STREAM, Operand, checked_handle
from pyck._runtime import loader

_VERSION = 3
_REQUIRED = ("shape", "typestr", "data", "version")
_ADDED_BY_A_PACKAGE = 2  # As the value of dtype.isbuiltin.
# NumPy reads some type strings as Python.
_DTYPE_ERRORS = (TypeError, ValueError, SyntaxError, LookupError, OverflowError)


def consume(producer: Any) -> Operand:
    interface = producer.__cuda_array_interface__
    if not isinstance(interface, Mapping):
        raise TypeError(f"__cuda_array_interface__ must be a dict, not {interface!r}")
    if missing := [key for key in _REQUIRED if key not in interface]:
        raise ValueError(f"__cuda_array_interface__ lacks {missing}: {interface}")
    if interface["version"] not in range(_VERSION + 1):
        raise ValueError(
            f"__cuda_array_interface__ has version {interface['version']!r}, "
            f"but pyck reads versions up to {_VERSION}"
        )
    if interface.get("mask") is not None:
        raise ValueError("the array's __cuda_array_interface__ has a mask, which would be lost")
    named_stream = interface.get("stream")
    if named_stream == 0:
        raise ValueError("__cuda_array_interface__ forbids stream 0: the default stream is 1")
    stream = NO_STREAM if named_stream is None else checked_handle(named_stream)
    dtype = _dtype_of(interface)
    try:
        pointer, read_only = interface["data"]
        pointer = operator.index(pointer or 0)
    except (TypeError, ValueError) as error:
        raise _bad_field(interface, "data", "a pointer and a read-only flag", error) from None
    shape = _integers(interface, "shape")
    strides = None if interface.get("strides") is None else _integers(interface, "strides")
    try:
        device = loader.cuda().locate(0 if 0 in shape else pointer)
        operand = Operand(
            pointer, shape, strides, 1, dtype.itemsize, dtype, device, stream, producer
        )
    except OverflowError:
        raise ValueError(f"a number in {interface} is out of range") from None
    operand.read_only = bool(read_only)
    operand.borrowed = True
    return operand


def produce(operand: Operand) -> dict[str, Any]:
    dtype = as_numpy_dtype(operand.dtype)
    # Types such as bfloat16 have no type string of their own: they go out as raw bytes.
    typestr = f"|V{dtype.itemsize}" if dtype.isbuiltin == _ADDED_BY_A_PACKAGE else dtype.str
    try:
        descr = dtype.descr if dtype.names else [("", typestr)]
    except ValueError:  # Fields that overlap or are out of order.
        descr = [("", typestr)]
    return {
        "shape": operand.shape,
        "typestr": typestr,
        "descr": descr,
        "data": (operand.data, False),
        "strides": None if operand.is_c_contiguous else operand.strides,
        "stream": operand.stream,
        "version": _VERSION,
    }


def _bad_field(interface: Mapping[str, Any], key: str, wanted: str, why: Exception) -> Exception:
    return (ValueError if isinstance(why, ValueError) else TypeError)(
        f"the {key} of __cuda_array_interface__ must be {wanted}, not {interface[key]!r}: {why}"
    )


def _integers(interface: Mapping[str, Any], key: str) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, interface[key]))
    except TypeError as error:
        raise _bad_field(interface, key, "a tuple of integers", error) from None


def _dtype_of(interface: Mapping[str, Any]) -> np.dtype[Any]:
    typestr = interface["typestr"]
    if not isinstance(typestr, str):
        raise TypeError(f"typestr must be a string, not {typestr!r}")
    try:
        dtype = np.dtype(typestr)
    except _DTYPE_ERRORS as error:
        raise _bad_field(interface, "typestr", "a type string, such as '<f4'", error) from None
    descr = interface.get("descr")
    try:
        has_fields = dtype.kind == "V" and descr and any(field[0] for field in descr)
        described = np.lib.format.descr_to_dtype(interface["descr"]) if has_fields else None
    except _DTYPE_ERRORS as error:
        raise _bad_field(interface, "descr", "a list of (name, type string)", error) from None
    if described is not None:
        if described.itemsize != dtype.itemsize:
            raise ValueError(f"descr {descr} and typestr {typestr!r} differ in size")
        dtype = described
    if dtype.hasobject or dtype.subdtype:
        raise TypeError(f"cannot move items of dtype {dtype}")
    return dtype
