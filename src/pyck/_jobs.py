"""What a job seldom needs: a new plan, its kernels, a restatement in words, or temporaries."""

import collections

from pyck import _ext, _loader, _lowering, _words
from pyck._ext import Device, FusedPlan, Job, Node, Operand, Place
from pyck._sources import read_operand
from pyck._streams import run_in_order

PLAN_CAPACITY = 512

# A key holds the addresses of steps, so its entry keeps them alive.
_plans: collections.OrderedDict[bytes, tuple[FusedPlan, object]] = collections.OrderedDict()


def _run_via_temporaries(job: Job, endangered: list[int]) -> None:
    """Acts as if every input were read before those outputs were written."""
    place, outputs, chains = job.place, list(job.outputs), list(job.chains)
    copies = []
    for k in endangered:
        outputs[k], chains[k] = _temporary_for(job.roots[k], place), ()
        temporary = read_operand(outputs[k])
        copies.append(runner.planned(place, [temporary], [job.outputs[k]], [job.chains[k]]))
    jobs = [runner.planned(place, job.roots, outputs, chains), *copies]
    if place.device is not None:
        for each in jobs:  # So that none can fail after another has written.
            _load_kernels(each.plan, place.device)
    for each in jobs:
        runner.run(each, False)


def _in_words(job: Job) -> Job | None:
    """Restates the moves of items that have no type in the engine, or that it cannot load."""
    roots, outputs, chains = list(job.roots), list(job.outputs), list(job.chains)
    for k, (root, output) in enumerate(zip(job.roots, job.outputs, strict=True)):
        leaf, moves = _words.chain_of(root)
        if leaf.step.kind != "input":
            continue
        source = job.inputs[job.graph.slot_of(leaf.first)]
        if root.form.engine_type is None or _is_misaligned(source) or _is_misaligned(output):
            roots[k], outputs[k], chains[k] = _words.in_words(
                source, moves, output, chains[k], job.place.stream
            )
    return None if roots == job.roots else Job(job.place, roots, outputs, chains)


def _make_entry(job: Job, device: Device) -> tuple[FusedPlan, object]:
    """Makes room for it in the cache too."""
    for operand in filter(_is_misaligned, job.inputs + job.outputs):
        raise ValueError(
            f"arithmetic and casts on {device} need items that are aligned to their size, but "
            f"an array of dtype {operand.dtype} has address {operand.data:#x} and strides "
            f"{operand.strides}. Make an aligned one with pyck.copy."
        )
    plan = _lowering.plan_for(device, job.graph, job.roots, job.inputs, job.outputs, job.chains)
    if len(_plans) >= PLAN_CAPACITY:
        _plans.popitem(last=False)
    return plan, ([node.step for node in job.graph.nodes], job.chains)


def _temporary_for(root: Node, place: Place) -> Operand:
    like = _ext.blank_operand(root.form.shape, root.form.dtype, place.device, place.stream)
    if place.device is None:
        return _ext.allocate_ndarray(like, root.form.dtype, False)
    return place.device.allocate(like, False, place.stream)


def _load_kernels(plan: FusedPlan, device: Device) -> None:
    if not plan.has_kernels:
        from pyck import _kernels  # Slow to import.

        plan.supply_kernels(_kernels.kernels_for(device, plan.kernel_requests()))


def _is_misaligned(operand: Operand) -> bool:
    """The CPU takes any alignment."""
    if operand.device is None or operand.nbytes == 0:
        return False
    strides = (stride for n, stride in zip(operand.shape, operand.strides, strict=True) if n > 1)
    return any(each % operand.item_bytes for each in (operand.data, *strides))


runner = _ext.Runner(
    plans=_plans,
    cpu=_loader.cpu,
    restate=_in_words,
    make_entry=_make_entry,
    load_kernels=_load_kernels,
    run_in_order=run_in_order,
    run_via_temporaries=_run_via_temporaries,
)
