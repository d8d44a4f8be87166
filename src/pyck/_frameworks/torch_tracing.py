"""Records a call while torch traces, perhaps with symbolic lengths.

Views have only numbers for lengths, so the function is traced at many sizes. Under torch.compile
that finds only the results' lengths, since the function itself is traced again for each size that
comes. An export has no function, so it has to find every number of the formula.
"""

import contextlib
import contextvars
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import _disable_current_modes

from pyck._arrays.dtypes import parse_dtype
from pyck._arrays.libraries import torch_adapter
from pyck._compile import arguments
from pyck._ext import Device, Operand, Source, ViewBase, blank_operand, placeholder
from pyck._formulas import text
from pyck._frameworks import running, torch_programs, torch_symbols
from pyck._frameworks.recording import Recording, Tracer, record
from pyck._frameworks.torch_programs import Function, Stored, hint_of
from pyck._graph import watching
from pyck._graph.inputs import read_array, read_source
from pyck._graph.node_types import DType

# Whether the graph stays in this process, and so can name a function.
is_compiling = contextvars.ContextVar("pyck under torch.compile", default=False)

_LEAST_COMPILED = 2  # torch has other graphs for smaller lengths.
_LEAST_STORED = 4  # At smaller ones, moves have other steps by coincidence.


@dataclass
class _Tensor:
    rank: int
    dtype: DType
    device: Device | None


class _Call:
    """A call but for its `lengths`: those of its tensors, and its arguments that are SymInts."""

    def __init__(
        self, leaves: list[Any], count: int, view_class: type[ViewBase], trace: Tracer
    ) -> None:
        self._view_class, self._trace, self._outs = view_class, trace, leaves[count:]
        self.is_compiled = is_compiling.get()
        self._leaves: list[Any] = []
        self._captured: list[Source] = []  # They are kept so that their ids stay their own.
        self.lengths: list[Any] = []
        for leaf in leaves[:count]:
            if isinstance(leaf, torch.Tensor):
                self.lengths += leaf.shape
                leaf = _Tensor(leaf.ndim, parse_dtype(leaf.dtype), torch_adapter().device_of(leaf))
            elif type(leaf) is torch.SymInt:
                self.lengths.append(leaf)
                leaf = torch.SymInt
            elif type(leaf) in (torch.SymFloat, torch.SymBool):
                leaf = float(leaf) if type(leaf) is torch.SymFloat else bool(leaf)
            self._leaves.append(leaf)

    def record(self, lengths: Sequence[int]) -> Recording:
        numbers, inputs, position = iter(lengths), [], 0
        for leaf in self._leaves:
            layout: Operand
            if type(leaf) is _Tensor:
                shape = tuple(next(numbers) for _ in range(leaf.rank))
                layout = blank_operand(shape, leaf.dtype, leaf.device, 0)
            elif not arguments.is_constant(leaf) and arguments.shares_memory(leaf):
                layout = read_array(leaf).first.seen
            else:
                inputs.append(next(numbers) if leaf is torch.SymInt else leaf)
                continue
            node = read_source(placeholder(self, position, layout))
            inputs.append(self._view_class(node, None, True))
            position += 1
        # A graph that names the function reads its closure in place, so that has to be real.
        with _disable_current_modes() if self.is_compiled else contextlib.nullcontext():
            return record(self._trace(inputs), inputs, self._outs, self.is_compiled)

    def has_objects(self) -> bool:
        """Whether an argument may change unseen, as an attribute of `self` may."""
        others = [each for each in self._leaves if type(each) is not _Tensor]
        return not all(map(arguments.is_constant, others))

    def data_for(self, lengths: Sequence[int]) -> dict[str, Any]:
        """All that has to be the same at every size, but for its integers."""
        return self._data_of(self.record(lengths))

    def _data_of(self, found: Recording) -> dict[str, Any]:
        self._captured += [
            each for each in found.captured if not isinstance(each.array, np.ndarray)
        ]
        constants = [
            (x.shape, watching.state_of(x)) if isinstance(x, np.ndarray) else id(x)
            for x in (source.array for source in found.captured)
        ]
        dtypes = [dtype for _, dtype in found.formula.results]
        return {
            "shapes": [shape for shape, _ in found.formula.results],
            "formula": None if self.is_compiled else text.as_data(found.formula),
            "rest": repr([found.structure, found.outs, dtypes, constants]),
        }

    def is_served_by(self, data: dict[str, Any], lengths: Sequence[int]) -> bool:
        """Whether data that was made for other lengths gives the right results for these."""
        found = self.record(lengths)
        if self._data_of(found)["rest"] != data["rest"]:
            return False
        return running.agree(found.formula, text.from_data(data["formula"]))


def record_for_any_size(
    leaves: list[Any], count: int, view_class: type[ViewBase], trace: Tracer, is_repeatable: bool
) -> tuple[Recording, Stored]:
    call = _Call(leaves, count, view_class, trace)
    found = call.record(list(map(hint_of, call.lengths)))
    for read in found.formula.arrays:
        if getattr(read.array, "requires_grad", False) and torch.is_grad_enabled():
            raise TypeError(
                f"under torch.compile, the tensor of shape {read.seen.shape} must be an argument "
                "of the function, since it requires grad"
            )
    least = _LEAST_COMPILED if call.is_compiled else _LEAST_STORED
    check = None if call.is_compiled else call.is_served_by
    data, numbers = torch_symbols.generalised(call.data_for, call.lengths, least, check)
    shapes = [
        tuple(numbers[n["number"]] if isinstance(n, dict) else n for n in shape)
        for shape in data["shapes"]
    ]
    source = {name: data[name] for name in ("formula", "unserved") if name in data}
    if call.is_compiled:
        is_repeatable = is_repeatable and found.is_lasting and not call.has_objects()
        function = Function(lambda lengths: call.record(lengths).formula, is_repeatable)
        name, numbers = torch_programs.registered(function, found.formula), call.lengths
        source = {"function": [name, [{"number": k} for k in range(len(numbers))]]}
    return found, torch_programs.stored(source, numbers, found.formula, shapes)
