"""Finds the program for a graph and a call, or builds it; and runs it."""

from typing import Any

from pyck import _ext
from pyck._compile.building import Computation, Options, build, computation_of
from pyck._ext import Call, Graph, Program
from pyck._runtime import loader

_MOST_DETOURS = 4  # Of one program.

cache: "_ext.Cache[Program]" = _ext.Cache(512, 32 << 20)


def program_for(graph: Graph, call: Call, options: Options) -> Program:
    """Requires: the graph is bound to the call."""
    if call.device is None and _ext.get_cpu() is None:
        loader.cpu()  # The key names it.
    key = graph.key(call, options)
    program = cache.get(key)
    if program is None or not program.accepts(call, graph.scalars):
        program = _ext.making_room(lambda: _runnable(computation_of(graph, call, options)))
        cache.put(key, program, program.held_bytes)
    return program


def run(program: Program, call: Call, scalars: list[bytes]) -> list[Any]:
    """As `Program.run`, but builds a detour if one is missing. Requires: it accepts the call."""
    while (results := program.run(call, scalars)) is None:
        endangered = program.endangered_outs(call)
        detour = _ext.making_room(_runnable, program.computation, endangered)
        if len(program.detours) >= _MOST_DETOURS:
            program.detours.clear()
        program.detours[endangered] = detour
    return results


def _runnable(computation: Computation, endangered: tuple[int, ...] = ()) -> Program:
    """With all its kernels loaded, so that no plan can fail after another has written."""
    program = build(computation, endangered)
    for plan in program.plans:
        if computation.device is not None and (requests := plan.kernel_requests()):
            from pyck._runtime.jit import kernels  # Slow to import.

            plan.supply_kernels(kernels.kernels_for(computation.device, requests))
    return program
