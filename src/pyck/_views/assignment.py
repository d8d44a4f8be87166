"""Warns where, outside `pyck.jit`, an assignment to a view does not do what it does to an ndarray.

`v += 1` binds the name to a new view and changes nothing. That gives NumPy's answer unless an
array or another view shares the elements of `v`, or the sum has another shape or dtype.

A ufunc with `out=` does write, and at once. But views are read last, so in a fused function an
earlier expression would see the new values.
"""

import contextvars
import functools
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pyck import _ext
from pyck._ext import Node, Operand, ViewBase
from pyck._graph.stages import chain_of
from pyck._views.sharing import strides_above

Warn = Callable[[str], None]


class Write(NamedTuple):
    epoch: int  # Nodes of an earlier one were made before the write.
    memory: Operand
    warn: Warn


# The writes of the fused function that is running. None if there is none.
writes: contextvars.ContextVar[list[Write] | None] = contextvars.ContextVar(
    "pyck's fused function", default=None
)


def joins_caller(out: object, stream: object) -> bool:
    """Whether a fused function that is called on views returns views, and evaluates nothing."""
    return out is None and stream is None and writes.get() is not None


def check_augmented(target: ViewBase, result: Node, symbol: str) -> None:
    """For the statement `target <symbol>= ...`, two frames up, whose value is `result`."""
    base, old, new = target._base, target._node.type, result.type
    if not (old.shape or base._is_array or base is not target):
        return  # NumPy would have a scalar here, and bind the name anew as well.
    warn = _warning_at_caller()
    statement = f"`{symbol}=` on a view binds its name to a new view"
    if base._is_array and _is_strided(target._node, base._node):
        warn(
            f"{statement}, and leaves the {old.dtype} array of shape {base._node.type.shape} as it "
            f"was, where NumPy would change it. Write `v = v {symbol} ...`; to change the array, "
            "return the new view and give the array as out=."
        )
    elif (old.shape, old.dtype) != (new.shape, new.dtype):
        warn(
            f"{statement}, of dtype {new.dtype} and shape {new.shape}, where NumPy would keep "
            f"{old.dtype} and {old.shape}. Write `v = v {symbol} ...`, with astype if need be."
        )
    elif not base._is_array:
        base._on_use = functools.partial(
            warn,
            f"{statement}. Another view of the same elements is used later, and still has the old "
            f"values, where NumPy would give the new. Write `v = v {symbol} ...`, then use only v.",
        )


def note_write(out: Node) -> None:
    """For the call of a ufunc two frames up, which has written to `out`."""
    if (earlier := writes.get()) is not None:
        earlier.append(Write(_ext.next_epoch(), out.first.seen, _warning_at_caller()))


def check_reads(roots: Sequence[Node], earlier: list[Write]) -> None:
    """For roots that are about to be evaluated, after those writes."""
    for node in _ext.Graph(list(roots)).nodes:
        if node.step.kind != "apply":
            continue
        leaves = [chain_of(operand)[0] for operand in node.operands]
        arrays = [leaf.first.seen for leaf in leaves if leaf.step.kind == "input"]
        for epoch, memory, warn in earlier:
            if node.epoch < epoch and any(_ext.may_overlap(each, memory) for each in arrays):
                warn(
                    f"this writes to an array of shape {memory.shape} that an earlier expression "
                    "reads. That expression is evaluated later, and so sees the new values, where "
                    "NumPy would use the old. Return both, and give the array as out=."
                )


def _warning_at_caller() -> Warn:
    """It names the statement three frames up, even once that has ended."""
    frame = sys._getframe(3)
    return functools.partial(
        warnings.warn_explicit,
        category=UserWarning,
        filename=frame.f_code.co_filename,
        lineno=frame.f_lineno,
        module=frame.f_globals.get("__name__", "<string>"),
        registry=frame.f_globals.setdefault("__warningregistry__", {}),
    )


def _is_strided(node: Node, array: Node) -> bool:
    """Whether strides can describe these moves of an array. If not, NumPy's reshape copies."""
    strides: Sequence[int] | None = array.first.seen.strides
    for move in chain_of(node)[1]:
        if strides is not None:
            strides = strides_above(move.step.detail, strides)
    return strides is not None
