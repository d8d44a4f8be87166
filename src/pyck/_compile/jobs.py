"""What a job seldom needs: a new plan, its kernels, a restatement in words, or temporaries."""

import collections
import contextlib

from pyck import _ext
from pyck._compile import lowering, untyped_items
from pyck._ext import Device, FusedPlan, Job, Node, Operand, Place, Step
from pyck._graph.inputs import read_array
from pyck._runtime import loader
from pyck._runtime.streams import run_in_order

PLAN_CAPACITY = 512
MAX_PLAN_BYTES = 32 << 20

# A plan, the steps whose addresses its key holds, and about how much memory those take together.
Entry = tuple[FusedPlan, list[Step], int]

_plans: collections.OrderedDict[bytes, Entry] = collections.OrderedDict()
_ext.CACHE_CLEARERS.append(_plans.clear)


def _run_via_temporaries(job: Job, endangered: list[int]) -> None:
    """Acts as if every input were read before those outputs were written."""
    for each in _ext.making_room(_jobs_via_temporaries, job, endangered):
        runner.run(each, False)


def _jobs_via_temporaries(job: Job, endangered: list[int]) -> list[Job]:
    place, outputs, chains = job.place, list(job.outputs), list(job.chains)
    copies = []
    for k in endangered:
        outputs[k], chains[k] = _temporary_for(job.roots[k], place), ()
        temporary = read_array(outputs[k])
        copies.append(runner.planned(place, [temporary], [job.outputs[k]], [job.chains[k]]))
    jobs = [runner.planned(place, job.roots, outputs, chains), *copies]
    if place.device is not None:
        for each in jobs:  # So that none can fail after another has written.
            _load_kernels(each.plan, place.device)
    return jobs


def _in_words(job: Job) -> Job | None:
    """Restates the moves of items that have no type in the engine, or that it cannot load."""
    roots, outputs, chains = list(job.roots), list(job.outputs), list(job.chains)
    for k, (root, output) in enumerate(zip(job.roots, job.outputs, strict=True)):
        leaf, moves = untyped_items.chain_of(root)
        if leaf.step.kind != "input":
            continue
        source = job.inputs[job.graph.slot_of(leaf.first)]
        if root.type.engine_type is None or _is_misaligned(source) or _is_misaligned(output):
            roots[k], outputs[k], chains[k] = untyped_items.in_words(
                source, moves, output, chains[k], job.place.stream
            )
    return None if roots == job.roots else Job(job.place, roots, outputs, chains)


def _make_entry(job: Job, device: Device) -> Entry:
    for operand in filter(_is_misaligned, job.inputs + job.outputs):
        raise ValueError(
            f"arithmetic and casts on {device} need items that are aligned to their size, but "
            f"an array of dtype {operand.dtype} has address {operand.data:#x} and strides "
            f"{operand.strides}. Make an aligned one with pyck.copy."
        )
    plan = lowering.plan_for(device, job.graph, job.roots, job.inputs, job.outputs, job.chains)
    steps = [*(node.step for node in job.graph.nodes), *(s for chain in job.chains for s in chain)]
    held_bytes = plan.held_bytes + sum(step.held_bytes for step in steps)
    _evict_plans_for(held_bytes)
    return plan, steps, held_bytes


def _evict_plans_for(new_bytes: int) -> None:
    """Drops the least recently used plans, until one more of that size is within the limits."""
    total = new_bytes + sum(entry[2] for entry in list(_plans.values()))
    with contextlib.suppress(KeyError):  # None is left.
        while len(_plans) >= PLAN_CAPACITY or total > MAX_PLAN_BYTES:
            total -= _plans.popitem(last=False)[1][2]


def _temporary_for(root: Node, place: Place) -> Operand:
    like = _ext.blank_operand(root.type.shape, root.type.dtype, place.device, place.stream)
    if place.device is None:
        return _ext.allocate_ndarray(like, root.type.dtype, False)
    return place.device.allocate(like, False, place.stream)


def _load_kernels(plan: FusedPlan, device: Device) -> None:
    if not plan.has_kernels:
        from pyck._runtime.jit import kernels  # Slow to import.

        plan.supply_kernels(kernels.kernels_for(device, plan.kernel_requests()))


def _is_misaligned(operand: Operand) -> bool:
    """The CPU takes any alignment."""
    if operand.device is None or operand.nbytes == 0:
        return False
    strides = (stride for n, stride in zip(operand.shape, operand.strides, strict=True) if n > 1)
    return any(each % operand.item_bytes for each in (operand.data, *strides))


runner: _ext.Runner = _ext.Runner(
    plans=_plans,
    cpu=loader.cpu,
    restate=_in_words,
    make_entry=_make_entry,
    load_kernels=_load_kernels,
    run_in_order=run_in_order,
    run_via_temporaries=_run_via_temporaries,
)
