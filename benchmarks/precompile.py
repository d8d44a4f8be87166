"""Fills the contenders' disk caches from several processes, before anything is timed."""

import multiprocessing
import os
import time
from collections.abc import Callable, Sequence

from cases import Case
from contenders import FUSING, PERMUTING, Contender
from fused_jobs import FusedJob
from results import FRESH, PYCK

_DEADLINE_SECONDS = 100  # What is not compiled by then is compiled when its turn comes.

_Task = Case | Callable[[], FusedJob]


def precompile(
    contenders: Sequence[Contender], cases: Sequence[Case | FusedJob], device: str, cores: int
) -> None:
    """Returns once no worker is left to disturb a measurement."""
    shares = []
    for name in dict.fromkeys(each.name for each in contenders if each.precompile):
        own = [each for each in contenders if each.name == name]
        wanted = [case for case in cases if name == PYCK or FRESH not in case.suite]
        # The fused jobs go first, being the slowest to compile.
        tasks: list[_Task] = []
        if any(each in FUSING and each.precompile for each in own):
            tasks += [case.recipe() for case in wanted if isinstance(case, FusedJob)]
        if any(each in PERMUTING and each.precompile for each in own):
            tasks += [case for case in wanted if isinstance(case, Case)]
        count = min(max(round(cores * own[0].share_of_cores), 1), len(tasks))
        shares += [(name, tasks[k::count], device) for k in range(count)]
    context = multiprocessing.get_context("spawn")
    workers = [context.Process(target=_work, args=share, daemon=True) for share in shares]
    deadline = time.monotonic() + _DEADLINE_SECONDS
    for worker in workers:
        worker.start()
    # A compiler's first use is slow even with a full cache, so this process has that meanwhile.
    for name, task in {name: tasks[0] for name, tasks, _ in shares}.items():
        _compile(name, task, device)
    for worker in workers:
        worker.join(max(deadline - time.monotonic(), 0))
        worker.kill()
        worker.join()


def _work(name: str, tasks: Sequence[_Task], device: str) -> None:
    for task in tasks:
        _compile(name, task, device)
    os._exit(0)  # The libraries take seconds to shut down.


def _compile(name: str, task: _Task, device: str) -> None:
    if isinstance(task, Case):
        contenders, case = PERMUTING, task
    else:
        contenders, case = FUSING, task()
    try:
        next(each for each in contenders if each.name == name).precompile(device, case)
    except Exception:  # It fails again when it is measured, and is reported there.
        return
