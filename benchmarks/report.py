"""Turns timings into tables of ratios: copy time / job time, so that 1.00 is copy speed."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from cases import Case as Permute
from fused_jobs import FusedJob

Case = Permute | FusedJob

COPY = "copy"


class Report:
    def __init__(self, expected: Callable[[str], Sequence[str]]) -> None:
        """`expected(suite)` names the contenders that are listed even if they have no time."""
        self.hardware = ""
        self._expected = expected
        self._seconds: dict[Case, dict[str, float]] = defaultdict(dict)

    def add(self, case: Case, contender: str, seconds: float) -> None:
        self._seconds[case][contender] = seconds

    def cases(self) -> list[Case]:
        """Those that have a baseline."""
        return [case for case, seconds in self._seconds.items() if COPY in seconds]

    def case_table(self) -> Iterator[str]:
        names = self._contenders(self.cases())
        rows = [["case", "copy GB/s", *names, "dtype shape axes"]]
        for case in self.cases():
            ratios = (self._ratio(case, contender) for contender in names)
            cells = ("missing" if ratio is None else f"{ratio:.2f}" for ratio in ratios)
            rows.append([case.name, f"{self._copy_speed(case):.1f}", *cells, str(case)])
        return _aligned(rows)

    def suite_table(self) -> Iterator[str]:
        suites = defaultdict(list)
        for case in self.cases():
            suites[case.suite].append(case)
        rows = [["suite", "contender", "cases", "geometric mean", "worst case"]]
        for suite, cases in suites.items():
            for contender in self._contenders(cases):
                rows.append([suite, contender, *self._summary(cases, contender)])
        return _aligned(rows)

    def baseline(self) -> str:
        speed = statistics.geometric_mean(map(self._copy_speed, self.cases()))
        return f"{self.hardware}; the copy reads and writes {speed:,.1f} GB/s in all"

    def _contenders(self, cases: Sequence[Case]) -> list[str]:
        names = (n for case in cases for n in (*self._expected(case.suite), *self._seconds[case]))
        return [name for name in dict.fromkeys(names) if name != COPY]

    def _summary(self, cases: Sequence[Case], contender: str) -> list[str]:
        ratios = {case.name: ratio for case in cases if (ratio := self._ratio(case, contender))}
        count = f"{len(ratios)}/{len(cases)}"
        if not ratios:
            return [count, "missing", "missing"]
        worst = min(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        return [count, f"{mean:.3f}", f"{ratios[worst]:.2f} ({worst})"]

    def _ratio(self, case: Case, contender: str) -> float | None:
        seconds = self._seconds[case]
        return seconds[COPY] / seconds[contender] if contender in seconds else None

    def _copy_speed(self, case: Case) -> float:
        return 2 * case.nbytes / self._seconds[case][COPY] / 1e9


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
