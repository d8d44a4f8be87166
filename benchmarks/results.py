"""What a run on one device measured, as a JSON file and as tables of text.

It imports no array library, so that results can be shown on any machine.
"""

import itertools
import json
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

COPY, PYCK, EAGER, COMPILED = "copy", "pyck", "torch", "torch.compile"
FRESH = ", seed "  # Between the name of a drawn suite and a fresh seed.
QUANTISING = "quantising"  # The part of the reductions suite that is reported by itself.

# A little under 64 MiB and 4 KiB, since odd lengths miss the round sizes.
PAST_THE_CACHE = 66_000_000
AHEAD_FROM = 3900  # From this size on, pyck should not be behind the peer of the sizes suite.
SMALL_BYTES = 4096

Row = dict[str, Any]
Table = list[list[str]]


@dataclass
class Results:
    """Six lists of rows, with these keys.

    cases: suite, case, what, gb_per_s of its copy, and ratios: copy time / time, by contender.
        The ratio of a contender that cannot do the case is None.
    port: the same for the port's kernels, with the `size` that the case was drawn for.
    layers: layer, what, seconds by contender, the seconds of pyck's first_call, and gpu_gain:
        torch.compile's time on the GPU alone / pyck's.
    sizes: kind, mode, bytes, and seconds by contender.
    calls: call, seconds, baseline and baseline_seconds.
    small: library, job, and for each way to call pyck its speed-up and the size from which it pays.
    """

    hardware: str = ""
    memory: str = ""  # which pages the results of fused jobs got
    versions: dict[str, str] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)  # why, by peer
    cases: list[Row] = field(default_factory=list)
    port_seed: int = 0
    port: list[Row] = field(default_factory=list)
    layers_seed: int = 0
    layers: list[Row] = field(default_factory=list)
    sizes: list[Row] = field(default_factory=list)
    calls_hardware: str = ""  # of the next two, which say more of the host than of the device
    calls: list[Row] = field(default_factory=list)
    small: list[Row] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "Results":
        return cls(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        """Writes a row on each line. A run that is killed leaves a whole file."""
        parts = []
        for name in (each.name for each in fields(self)):
            value = getattr(self, name)
            if isinstance(value, list):
                parts.append(f'"{name}": [\n' + ",\n".join(map(json.dumps, value)) + "\n]")
            else:
                parts.append(f'"{name}": {json.dumps(value)}')
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text("{\n" + ",\n".join(parts) + "\n}\n")
        partial.replace(path)

    def add_case(self, case: Any, contender: str, copy: float, seconds: float | None) -> None:
        if hasattr(case, "kernel"):
            row = _row(self.port, suite=case.suite, case=case.name, size=case.size)
        else:
            row = _row(self.cases, suite=case.suite, case=case.name)
        if row.get("what") != str(case):
            row.update(what=str(case), gb_per_s=None, ratios={})
        row["gb_per_s"] = _rounded(2 * case.nbytes / copy / 1e9)
        row["ratios"][contender] = seconds and _rounded(copy / seconds)

    def add_layer(
        self, layer: str, what: str, seconds: dict[str, float], first: float, gain: float | None
    ) -> None:
        rounded = {name: _rounded(each) for name, each in seconds.items()}
        _row(self.layers, layer=layer, what=what).update(
            seconds=rounded, first_call=_rounded(first), gpu_gain=gain and _rounded(gain)
        )

    def add_size(self, kind: str, mode: str, nbytes: int, seconds: dict[str, float]) -> None:
        row = _row(self.sizes, kind=kind, mode=mode, bytes=nbytes)
        row["seconds"] = {name: _rounded(each) for name, each in seconds.items()}

    def add_call(self, call: str, seconds: float, baseline: str, baseline_seconds: float) -> None:
        _row(self.calls, call=call).update(
            seconds=_rounded(seconds),
            baseline=baseline,
            baseline_seconds=_rounded(baseline_seconds),
        )

    def add_small(self, library: str, job: str, way: str, speed_ups: dict[int, float]) -> None:
        """`speed_ups` are over the library's own operators, by the bytes of the first input."""
        sizes = sorted(speed_ups)
        behind = [k for k, size in enumerate(sizes) if speed_ups[size] < 1]
        first = behind[-1] + 1 if behind else 0
        _row(self.small, library=library, job=job)[way] = {
            "speed_up": _rounded(speed_ups[min(sizes, key=lambda size: abs(size - SMALL_BYTES))]),
            "pays_from": sizes[first] if first < len(sizes) else None,
        }

    def suites(self) -> dict[str, list[Row]]:
        rows = sorted(self.cases, key=lambda row: row["suite"] == "fused")
        return _grouped(rows, lambda row: row["suite"])

    def setting(self) -> str:
        """The hardware, its copy's speed, the peers' versions and the peers that were not run."""
        parts = [self.hardware]
        if self.cases:
            speed = statistics.median(row["gb_per_s"] for row in self.cases)
            parts.append(f"the copy reads and writes {speed:,.0f} GB/s in all")
        parts += self.memory, ", ".join(map(" ".join, self.versions.items()))
        parts += (f"{peer} was not run: {why}" for peer, why in self.not_run.items())
        return "; ".join(filter(None, parts))


def _row(rows: list[Row], **key: Any) -> Row:
    for row in rows:
        if key.items() <= row.items():
            return row
    rows.append(key)
    return key


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _grouped(rows: Iterable[Row], key: Any) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def contenders_of(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row["ratios"]))


def ratios_of(rows: Iterable[Row], contender: str) -> dict[str, float]:
    return {row["case"]: ratio for row in rows if (ratio := row["ratios"].get(contender))}


def best_peer(row: Row) -> tuple[float, str]:
    """The ratio and the name of the fastest peer. The ratio is 0 if none has one."""
    peers = ((ratio, name) for name, ratio in row["ratios"].items() if ratio and name != PYCK)
    return max(peers, default=(0, ""))


def _summary(ratios: dict[str, float], cases: int) -> str:
    if not ratios:
        return ""
    count = f" ({len(ratios)} of {cases})" if len(ratios) < cases else ""
    return f"{statistics.geometric_mean(ratios.values()):.2f} / {min(ratios.values()):.2f}{count}"


def suite_table(results: Results) -> Table:
    """Each contender's geometric mean and worst case."""
    names = contenders_of(results.cases)
    table = [["Suite", "Cases", *names, "best of these peers, case by case", "pyck's worst case"]]
    for suite, rows in results.suites().items():
        best = {row["case"]: ratio for row in rows if (ratio := best_peer(row)[0])}
        columns = [*(ratios_of(rows, name) for name in names), best]
        own = ratios_of(rows, PYCK)
        worst = min(own, key=own.__getitem__, default="")
        table.append([suite, str(len(rows)), *(_summary(c, len(rows)) for c in columns), worst])
    return table


def case_table(rows: Sequence[Row]) -> Table:
    names = contenders_of(rows)
    table = [["Case", *names, "Input"]]
    for row in rows:
        ratios = (row["ratios"].get(name, "") for name in names)
        cells = ("missing" if ratio is None else ratio and f"{ratio:.2f}" for ratio in ratios)
        table.append([row["case"], *cells, row["what"]])
    return table


def losses(results: Results) -> list[tuple[float, Row]]:
    """pyck's time / the best peer's time, for each case where that is over 1. The worst first."""
    ours = [row for row in results.cases if row["ratios"].get(PYCK)]
    behind = [(best_peer(row)[0] / row["ratios"][PYCK], row) for row in ours]
    return sorted((each for each in behind if each[0] > 1), key=lambda each: -each[0])


def loss_table(lost: Iterable[tuple[float, Row]]) -> Table:
    table = [["Case", "pyck", "Best peer", "pyck takes longer by", "Input"]]
    for factor, row in lost:
        ratio, peer = best_peer(row)
        own = f"{row['ratios'][PYCK]:.2f}"
        table.append([row["case"], own, f"{ratio:.2f} {peer}", f"{factor - 1:.0%}", row["what"]])
    return table


def port_table(results: Results) -> Table:
    """For each kind of case: pyck at each size and at all, its peer, and how the two compare."""
    sizes = list(dict.fromkeys(row["size"] for row in results.port))
    sizes = sizes if len(sizes) > 1 else []
    peer = next((name for name in contenders_of(results.port) if name != PYCK), "peer")
    table = [
        [
            "Kernel, cases",
            *(f"pyck, {size}" for size in sizes),
            PYCK,
            peer,
            "pyck is ahead in",
            "Least speed-up",
        ]
    ]
    for kind, rows in _grouped(results.port, lambda row: row["suite"]).items():
        own, theirs = ratios_of(rows, PYCK), ratios_of(rows, peer)
        by_size = (ratios_of((row for row in rows if row["size"] == size), PYCK) for size in sizes)
        gains = [own[case] / theirs[case] for case in own.keys() & theirs.keys()]
        ahead = f"{sum(gain >= 1 for gain in gains)} of {len(gains)}"
        summaries = (_summary(each, 0) for each in (*by_size, own, theirs))
        table.append([kind, *summaries, ahead, f"{min(gains):.2f}" if gains else ""])
    return table


def layer_table(results: Results) -> Table:
    """Each peer's time / pyck's, and their geometric means."""
    peers = list(dict.fromkeys(n for row in results.layers for n in row["seconds"] if n != PYCK))
    on_gpu = f"{COMPILED}, in GPU time alone"
    peers += [on_gpu] * any(row.get("gpu_gain") for row in results.layers)
    table = [["Layer", "pyck", *(f"Over {peer}" for peer in peers), "First call", "Input"]]
    gains: dict[str, list[float]] = {peer: [] for peer in peers}
    for row in results.layers:
        own, cells = row["seconds"][PYCK], dict.fromkeys(peers, "")
        found = {peer: each / own for peer, each in row["seconds"].items() if peer != PYCK}
        for peer, gain in (found | {on_gpu: row.get("gpu_gain")}).items():
            if gain:
                gains[peer].append(gain)
                cells[peer] = f"{gain:.2f}"
        first = format_time(row["first_call"])
        table.append([row["layer"], format_time(own), *cells.values(), first, row["what"]])
    means = [f"**{statistics.geometric_mean(each):.2f}**" for each in gains.values()]
    return [*table, ["**geometric mean**", "", *means, "", ""]] if means else table


def call_table(results: Results) -> Table:
    table = [["Call", "Time", "Baseline", "Its time", "Time / baseline"]]
    for row in results.calls:
        own, other = row["seconds"], row["baseline_seconds"]
        cells = format_time(own), row["baseline"], format_time(other), f"{own / other:,.2f}"
        table.append([row["call"], *cells])
    return table


def small_table(results: Results) -> Table:
    """A line for each job, and one for the geometric mean of each library."""
    ways = ("jit", "fuse")
    table = [["Arrays", "Job", *(f"`{way}`{what}" for what in ("", " pays from") for way in ways)]]
    for library, rows in _grouped(results.small, lambda row: row["library"]).items():
        for row in rows:
            sizes = (row[way]["pays_from"] for way in ways)
            cells = [f"{row[way]['speed_up']:.2f}" for way in ways]
            cells += ["not by 4 MiB" if size is None else format_size(size) for size in sizes]
            table.append([library, row["job"], *cells])
        means = (statistics.geometric_mean(row[way]["speed_up"] for row in rows) for way in ways)
        table.append(
            [library, "**geometric mean**", *(f"**{mean:.2f}**" for mean in means), "", ""]
        )
    return table


def size_table(results: Results) -> Table:
    """A line for each sweep."""
    peer = next((n for r in results.sizes for n in r["seconds"] if n not in (PYCK, COPY)), "peer")
    table = [
        [
            "Permute",
            "Result",
            "Worst rise in time per byte",
            "The copy's rise at that size",
            f"Least speed-up over {peer}",
            "Worst time ratio for 10 times the data",
        ]
    ]
    for key, rows in _grouped(results.sizes, lambda row: (row["kind"], row["mode"])).items():
        own, copy, other = (
            {row["bytes"]: row["seconds"][name] for row in rows if name in row["seconds"]}
            for name in (PYCK, COPY, peer)
        )
        steps, copy_steps = _steps(own), _steps(copy)
        ahead = {size: other[size] / own[size] for size in other if size >= AHEAD_FROM}
        worst = max(steps, key=steps.__getitem__, default=None)
        beside = f"{copy_steps[worst]:.2f}" if worst in copy_steps else ""
        cells = _extreme(max, steps), beside, _extreme(min, ahead), _extreme(max, _tenfold(own))
        table.append([*key, *cells])
    return table


def sweep_table(results: Results) -> Table:
    """A line for each size."""
    names = list(dict.fromkeys(name for row in results.sizes for name in row["seconds"]))
    table = [["Permute", "Result", "Size", *names]]
    for row in sorted(results.sizes, key=lambda row: (row["kind"], row["mode"], row["bytes"])):
        times = (format_time(row["seconds"][n]) if n in row["seconds"] else "" for n in names)
        table.append([row["kind"], row["mode"], format_size(row["bytes"]), *times])
    return table


def _steps(seconds: dict[int, float]) -> dict[int, float]:
    """By what factor the time for a byte has grown since the size before."""
    pairs = itertools.pairwise(sorted(seconds))
    return {large: seconds[large] / seconds[small] * small / large for small, large in pairs}


def _tenfold(seconds: dict[int, float]) -> dict[int, float]:
    """The time of each size over that of a tenth of it, which lies between two that were timed."""
    factors = {}
    for small, large in itertools.pairwise(sorted(seconds)):
        slope = math.log(seconds[large] / seconds[small], large / small)
        for size in seconds:
            if PAST_THE_CACHE <= small <= size / 10 < large:
                factors[size] = seconds[size] / (seconds[small] * (size / 10 / small) ** slope)
    return factors


def _extreme(pick: Any, by_size: dict[int, float]) -> str:
    size = pick(by_size, key=by_size.__getitem__, default=None)
    return "" if size is None else f"{by_size[size]:.2f} at {format_size(size)}"


def format_time(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 999e-6 else (1e3, "ms") if seconds < 0.999 else (1, "s")
    return f"{seconds * scale:.3g} {unit}"


def format_size(nbytes: int) -> str:
    power = min(int(math.log(nbytes * 1.1, 1024)), 3)
    return f"{nbytes / 1024**power:.3g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def as_text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def as_markdown(table: Table) -> str:
    rows = [table[0], ["---"] * len(table[0]), *table[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
