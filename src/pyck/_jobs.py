"""Jobs: nodes to store, with their memory unpacked and their plan looked up."""

import collections
from typing import NamedTuple, final

from pyck import _ext, _loader, _lowering, _words
from pyck._ext import Device, FusedPlan, Graph, Node, Operand, Source, Step
from pyck._sources import read_operand
from pyck._streams import run_in_order

PLAN_CAPACITY = 512

# A key holds the addresses of steps, so its entry keeps them alive.
_plans: collections.OrderedDict[bytes, tuple[FusedPlan, object]] = collections.OrderedDict()


class Place(NamedTuple):
    """Where a call runs. `operand` is the memory of `source`, if that is unpacked already."""

    device: Device | None
    stream: int
    source: Source | None = None
    operand: Operand | None = None


@final
class Job:
    """Stores each root in its output, seen through its chain of steps. None may be empty."""

    __slots__ = ("chains", "graph", "inputs", "outputs", "place", "plan", "roots")

    def __init__(
        self,
        place: Place,
        roots: list[Node],
        outputs: list[Operand],
        chains: list[tuple[Step, ...]],
    ) -> None:
        self.place, self.roots, self.outputs, self.chains = place, roots, outputs, chains
        self._unpack()
        device = place.device or _loader.cpu()
        key = self.graph.key(device, self.inputs + outputs, chains)
        entry = _plans.pop(key, None)
        if entry is None and self._restate_in_words():
            key = self.graph.key(device, self.inputs + self.outputs, self.chains)
            entry = _plans.pop(key, None)
        if entry is None:
            entry = self._make_plan(device), ([n.step for n in self.graph.numbers], self.chains)
            if len(_plans) >= PLAN_CAPACITY:
                _plans.popitem(last=False)
        _plans[key] = entry
        self.plan = entry[0]

    def run(self) -> None:
        """Requires: no output overlaps an input, other than element for element."""
        device, stream, _, _ = self.place
        arguments = self.inputs, self.outputs, self.graph.scalars, stream
        if device is None:
            self.plan.run(*arguments)
        else:
            self._load_kernels(device)
            operands = [each for each in self.inputs + self.outputs if each.device is device]
            run_in_order(device, operands, stream, lambda: self.plan.run(*arguments))

    def run_as_if_read_first(self) -> None:
        endangered = self.plan.outputs_needing_temporary(self.inputs, self.outputs)
        if not endangered:
            self.run()
            return
        outputs, chains = list(self.outputs), list(self.chains)
        copies = []
        for k in endangered:
            outputs[k], chains[k] = self._temporary_for(self.roots[k]), ()
            temporary = read_operand(outputs[k])
            copies.append(Job(self.place, [temporary], [self.outputs[k]], [self.chains[k]]))
        jobs = [Job(self.place, self.roots, outputs, chains), *copies]
        if self.place.device is not None:
            for job in jobs:  # So that none can fail after another has written.
                job._load_kernels(self.place.device)
        for job in jobs:
            job.run()

    def _unpack(self) -> None:
        _, stream, source, operand = self.place
        self.graph = Graph(self.roots)
        self.inputs = self.graph.unpack(stream, source, operand)

    def _restate_in_words(self) -> bool:
        """Restates the moves of items that have no type in the engine, or that it cannot load."""
        roots, outputs, chains = list(self.roots), list(self.outputs), list(self.chains)
        for k, (root, output) in enumerate(zip(self.roots, self.outputs, strict=True)):
            leaf, moves = _words.chain_of(root)
            if leaf.step.kind != "input":
                continue
            source = self.inputs[self.graph.slot_of(leaf.first)]
            if root.form.engine_type is None or _is_misaligned(source) or _is_misaligned(output):
                roots[k], outputs[k], chains[k] = _words.in_words(
                    source, moves, output, chains[k], self.place.stream
                )
        if roots == self.roots:
            return False
        self.roots, self.outputs, self.chains = roots, outputs, chains
        self._unpack()
        return True

    def _make_plan(self, device: Device) -> FusedPlan:
        for operand in filter(_is_misaligned, self.inputs + self.outputs):
            raise ValueError(
                f"arithmetic and casts on {device} need items that are aligned to their size, but "
                f"an array of dtype {operand.dtype} has address {operand.data:#x} and strides "
                f"{operand.strides}. Make an aligned one with pyck.copy."
            )
        return _lowering.plan_for(
            device, self.graph, self.roots, self.inputs, self.outputs, self.chains
        )

    def _temporary_for(self, root: Node) -> Operand:
        device, stream, _, _ = self.place
        like = _ext.blank_operand(root.form.shape, root.form.dtype, device, stream)
        if device is None:
            return _ext.allocate_ndarray(like, root.form.dtype, False)
        return device.allocate(like, False, stream)

    def _load_kernels(self, device: Device) -> None:
        if not self.plan.has_kernels:
            from pyck import _kernels  # Slow to import.

            self.plan.supply_kernels(_kernels.kernels_for(device, self.plan.kernel_requests()))


def _is_misaligned(operand: Operand) -> bool:
    """The CPU takes any alignment."""
    if operand.device is None or operand.nbytes == 0:
        return False
    strides = (stride for n, stride in zip(operand.shape, operand.strides, strict=True) if n > 1)
    return any(each % operand.item_bytes for each in (operand.data, *strides))
