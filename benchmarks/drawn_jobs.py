"""What the suites of jobs that are drawn from a seed share.

A kind of job is a function of a `Draw`. It gives inputs, a formula and the result's dtype.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

import pyck
import spellings
from fused_jobs import FusedJob, Input, as_ndarray, as_tensor, torch

LEAST_BYTES, MOST_BYTES = 100e6, 400e6  # Read and written together.

Formula = Callable[..., Any]  # It takes one of the classes of `spellings`, and then the inputs.
Drawn = tuple[list[Input], Formula, str]


class Draw(random.Random):
    """`items` is about how many the main input is to have."""

    items: float
    is_odd: bool

    def length(self, about: float) -> int:
        if self.is_odd:
            return max(int(about), 8) | 1
        return max(round(about / 16), 1) * 16

    def shape(self, rank: int, share: float = 1) -> tuple[int, ...]:
        """With that share of the items."""
        weights = [self.uniform(1, 2) for _ in range(rank)]
        items, lengths = self.items * share, []
        for k in range(rank):
            lengths.append(self.length(items ** (weights[k] / sum(weights[k:]))))
            items /= lengths[-1]
        return tuple(lengths)

    def batch(self, *inner: int) -> tuple[int, ...]:
        return max(round(self.items / math.prod(inner)), 1), *inner

    def floats(self) -> str:
        return self.choice(["float16", "bfloat16", "float32", "float32", "float64"])

    def order(self, rank: int) -> tuple[int, ...]:
        """A permutation that moves the last axis."""
        axes = list(range(rank))
        while axes[-1] == rank - 1:
            self.shuffle(axes)
        return tuple(axes)


@dataclass(frozen=True)
class DrawnJob(FusedJob):
    """Every contender is checked against NumPy. On a GPU, eager torch stands for it.

    Without a `reference`, each must give eager torch's values exactly.
    """

    reference: Callable[..., Any] | None = None
    # What loads its suite, and its place there.
    drawn_by: tuple[Callable[[], Sequence[FusedJob]], int] = (list, 0)

    def recipe(self) -> Callable[[], FusedJob]:
        return partial(_job_at, *self.drawn_by)

    @cached_property
    def _precision(self) -> float:
        """Of the narrowest float type, in which an eager library rounds every step."""
        dtypes = [
            x.dtype for x in (*self.empty_inputs("meta"), self.torch(*self.empty_inputs("meta")))
        ]
        return max(
            (
                torch.finfo(each).eps
                for each in dtypes
                if each.is_floating_point and each.itemsize > 1
            ),
            default=0,
        )

    def expected(self, inputs: list[Any]) -> Any:
        # On a GPU, NumPy would take most of the run's time.
        if inputs[0].is_cuda or self.reference is None:
            return self.torch(*inputs)
        return as_tensor(self.reference(*(spellings.widened(as_ndarray(x)) for x in inputs)))

    def _is_close(self, actual: Any, expected: Any, dtype: Any) -> bool:
        if self.reference is None:
            return torch.equal(actual, expected)
        # Terms of up to 16 may cancel, and numexpr's constants are float32.
        slack = 4 * max(self._precision, np.finfo("f4").eps) if self._precision else 0
        return torch.allclose(actual, expected, slack, 4 * slack + self.tolerance)


def _job_at(load: Callable[[], Sequence[FusedJob]], place: int) -> FusedJob:
    return load()[place]


@dataclass(frozen=True)
class Plan:
    """A job but for its size. `tolerance` is absolute."""

    name: str
    kind: Callable[[Draw], Drawn]
    is_odd: bool
    tolerance: float = 0
    suits_numexpr: bool = True


def draw_jobs(
    plans: Sequence[Plan],
    rng: random.Random,
    scale: float,
    suite: str,
    load: Callable[[], Sequence[FusedJob]],
) -> list[DrawnJob]:
    """`load` draws the same jobs in another process."""
    jobs = []
    for k, plan in enumerate(plans):
        own_seed, wanted = rng.random(), scale * rng.uniform(LEAST_BYTES, MOST_BYTES)
        items = wanted / 8
        for _ in range(2):  # A kind's bytes for each item are known only once it is drawn.
            draw = Draw(own_seed)
            draw.items, draw.is_odd = items, plan.is_odd
            job = _job(suite, plan, draw)
            items *= wanted / (2 * job.nbytes)
        jobs.append(replace(job, drawn_by=(load, k)))
    return jobs


def _job(suite: str, plan: Plan, draw: Draw) -> DrawnJob:
    inputs, formula, dtype = plan.kind(draw)

    def spelled(xp: Any) -> Callable[..., Any]:
        return lambda *arrays: xp.finish(formula(xp, *arrays), dtype)

    in_numexpr = spelled(spellings.NumExpr())
    return DrawnJob(
        plan.name + "_odd" * plan.is_odd,
        tuple(inputs),
        pyck=pyck.jit(spelled(spellings.Pyck())),
        torch=spelled(spellings.Torch()),
        numpy=spelled(spellings.NumPy()),
        numexpr=(lambda *arrays: in_numexpr(*map(spellings.NumExpr.wrap, arrays)))
        if plan.suits_numexpr
        else None,
        tolerance=plan.tolerance,
        suite=suite,
        reference=spelled(spellings.Reference()),
    )
