"""The memory of a program that is being built. Only its layouts are known."""

from typing import NamedTuple

from pyck import _ext
from pyck._ext import Device, Node, Operand, Step
from pyck._graph.inputs import read_source
from pyck._graph.node_types import DType, Shape

Chain = tuple[Step, ...]


class Store(NamedTuple):
    """Writes a node to the memory at `position`, laid out as `layout` and seen through a chain."""

    node: Node
    position: int
    layout: Operand
    chain: Chain = ()


class Memory:
    """By position: the operands of the call, then the new results, then the workspace."""

    def __init__(self, operands: list[Operand], device: Device | None) -> None:
        self.device = device
        self.layouts, self._operands = list(operands), len(operands)
        self.workspace: list[tuple[Operand, bytes | int | None, int | None]] = []

    def add_result(self, shape: Shape, dtype: DType, fortran: bool) -> int:
        """Requires: there is no workspace yet."""
        blank = _ext.blank_operand(shape, dtype, self.device, 0)
        if blank.nbytes > _ext.MAX_WRITTEN_BYTES:  # It is planned before it is allocated.
            raise MemoryError(
                f"cannot allocate {blank.nbytes} bytes for shape {shape}: "
                f"one call writes at most {_ext.MAX_WRITTEN_BYTES >> 40} TiB"
            )
        self.layouts.append(blank.packed(blank.data, fortran, self.device, 0, None))
        return len(self.layouts) - 1

    def is_new_result(self, position: int) -> bool:
        return self._operands <= position < len(self.layouts) - len(self.workspace)

    def add_workspace(self, shape: Shape, dtype: DType, origin: bytes | int | None = None) -> int:
        """`origin` says what it holds at the start, as for a plan's scalar."""
        self.layouts.append(_ext.blank_operand(shape, dtype, self.device, 0))
        self.workspace.append((self.layouts[-1], origin, None))
        return len(self.layouts) - 1

    def share_workspace(self, uses: list[set[int]]) -> None:
        """Has each temporary reuse one that is done with. `uses` has each plan's positions."""
        first = len(self.layouts) - len(self.workspace)
        last_uses = {position: k for k, positions in enumerate(uses) for position in positions}
        free: dict[tuple[Shape, object], list[int]] = {}
        owners: dict[int, int] = {}
        for k, positions in enumerate(uses):
            own = sorted(
                p for p in positions if p >= first and self.workspace[p - first][1] is None
            )
            kinds = {p: (self.layouts[p].shape, self.layouts[p].dtype) for p in own}
            for position in own:
                if position not in owners:
                    owners[position] = (free.get(kinds[position]) or [position]).pop()
            for position in own:
                if last_uses[position] == k:
                    free.setdefault(kinds[position], []).append(owners[position])
        # The memory is allocated in order, so the first of those that share it has to own it.
        leaders: dict[int, int] = {}
        for position in sorted(owners):
            if (leader := leaders.setdefault(owners[position], position)) != position:
                self.workspace[position - first] = (self.layouts[position], None, leader)

    def read(self, position: int, layout: Operand | None = None) -> Node:
        """A node for that memory, by default in its own layout."""
        return read_source(_ext.placeholder(object(), position, layout or self.layouts[position]))
