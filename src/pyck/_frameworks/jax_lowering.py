"""A formula as one custom call of XLA's, and the program that its handler runs."""

import re
from typing import Any

import jax
import numpy as np

from pyck import _ext
from pyck._arrays.libraries import library_of
from pyck._compile import programs
from pyck._ext import Graph, Program
from pyck._formulas import text
from pyck._formulas.formula import Formula
from pyck._graph.inputs import read_source
from pyck._runtime import loader
from pyck._runtime.caches import charge, memoised

_TARGET = "pyck_run"


@memoised
def text_of(formula: Formula) -> str:
    """Raises unless it can be read back."""
    data = text.as_data(formula)
    text.from_data(data)
    written = text.write(formula=data)
    charge(len(written))
    return written


def _count_bits(dtype: Any) -> int:
    found = re.match(r"u?(?:int|float)([1-7])(?!\d)", dtype.name)
    return int(found[1]) if found else 8


def lowered(*operands: Any, formula: Formula, on_gpu: bool) -> list[Any]:
    """XLA packs items of under 8 bits, where pyck gives each a byte."""
    written, buffers = text_of(formula), len(operands) + len(formula.roots)
    _program_for(written, on_gpu, [0] * buffers)  # So that its errors are raised here.
    if not on_gpu:
        _ext.prepare_for_xla(written, buffers)

    def as_bytes(x: Any) -> Any:
        bits = _count_bits(x.dtype)
        return x if bits == 8 else jax.lax.bitcast_convert_type(x, f"uint{bits}").astype("uint8")

    def as_items(x: Any, dtype: Any) -> Any:
        bits = _count_bits(dtype)
        return x if bits == 8 else jax.lax.bitcast_convert_type(x.astype(f"uint{bits}"), dtype)

    types = [
        jax.ShapeDtypeStruct(shape, dtype if _count_bits(dtype) == 8 else np.uint8)
        for shape, dtype in formula.results
    ]
    results = jax.ffi.ffi_call(_TARGET, types)(*map(as_bytes, operands), formula=written)
    return [as_items(x, dtype) for x, (_, dtype) in zip(results, formula.results, strict=True)]


def _program_for(written: str, on_gpu: bool, addresses: list[int]) -> tuple[Program, list[bytes]]:
    with text.reading():
        data = text.read(written)["formula"]
    formula = text.from_data(data)
    if len(addresses) != len(formula.inputs) + len(formula.roots):
        raise ValueError(f"a pyck program cannot run on {len(addresses)} buffers")
    address = next(filter(None, addresses), 0)
    device = loader.cuda().locate(address) if on_gpu else None
    layouts = []
    for (shape, dtype), own in zip((*formula.inputs, *formula.results), addresses, strict=True):
        blank = _ext.blank_operand(shape, dtype, device, 0)
        layouts.append(blank.packed(blank.data + own % 256, False, device, 0, None))
    count = len(formula.inputs)
    call, adapter = _ext.Call(), library_of(layouts[0])
    graph = Graph(formula.apply([_read_operand(call, each) for each in layouts[:count]]))
    graph.bind(call)
    # New results are planned as aligned, and stand where outs would.
    are_new = not any(each.data % 32 for each in layouts[count:])
    destinations = tuple(None if are_new else (k, ()) for k in range(count, len(layouts)))
    for layout in () if are_new else layouts[count:]:
        call.write(layout, adapter)
    return programs.program_for(graph, call, (destinations, 0, None, False, False)), graph.scalars


def _read_operand(call: _ext.Call, layout: _ext.Operand) -> _ext.Node:
    operand = call.read(layout, library_of(layout))
    return read_source(_ext.placeholder(call, call.count - 1, operand))


for _platform, _handler in zip(("cpu", "CUDA"), _ext.xla_handlers(_program_for), strict=True):
    jax.ffi.register_ffi_target(_TARGET, _handler, _platform)
