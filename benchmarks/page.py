"""Rewrites the measured parts of the performance page and of the README, and draws the charts.

A part lies between `<!-- measured: NAME -->` and `<!-- end -->`.
"""

import io
import re
import statistics
import textwrap
from collections.abc import Callable
from pathlib import Path
from string import digits
from typing import Any

from results import (
    FRESH,
    PYCK,
    QUANTISING,
    Results,
    Row,
    Table,
    as_markdown,
    best_peer,
    call_table,
    case_table,
    contenders_of,
    layer_table,
    loss_table,
    losses,
    port_table,
    size_table,
    small_table,
    suite_table,
)

_TIE = 1.03  # A smaller loss is named, but has no line of its own.
_PART = re.compile(r"(<!-- measured: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

_HEADLINES = {
    "ttc57": "HPTT's 57 permutes",
    "practice": "everyday permutes",
    "random": "random permutes",
    "expressions": "random expressions",
    f"expressions{FRESH}": "the same, on fresh seeds",
    "reductions": "random reductions, joins and gathers",
    f"reductions{FRESH}": "the same, on fresh seeds",
}
_CHART_ROWS = (("ttc57",), ("practice", "fused"), ("random",), ("expressions",), ("reductions",))
_MARKERS = {
    PYCK: ("o", "#0b5fc4"),
    "numpy": ("v", "#7f7f7f"),
    "numexpr": ("+", "#8c564b"),
    "torch": ("x", "#e69f00"),
    "cupy": ("^", "#009e73"),
    "jax": ("D", "#cc79a7"),
    "torch.compile": ("s", "#d55e00"),
    "HPTT": ("*", "#56b4e9"),
    "cuTENSOR": ("*", "#56b4e9"),
}


def render(root: Path, by_device: dict[str, Results]) -> None:
    """`root` is the repository's."""
    for device, results in by_device.items():
        if results.cases:
            draw_chart(results, root / "docs" / _chart_path(device))

    def replace(match: re.Match[str]) -> str:
        begin, name, end = match.groups()
        if name == "headline":
            return f"{begin}{as_markdown(_headline(by_device))}\n{end}"
        texts = [
            (
                each.calls_hardware if name in ("calls", "small") else each.hardware,
                _PARTS[name](device, each),
            )
            for device, each in by_device.items()
        ]
        body = "\n\n".join(f"### {hardware}\n\n{text}" for hardware, text in texts if text)
        return f"{begin}{body or 'Not measured.'}\n{end}"

    for path in (root / "docs" / "performance.md", root / "README.md"):
        path.write_text(_PART.sub(replace, path.read_text()))


def _chart_path(device: str) -> str:
    return f"images/performance_{device}.png"


def _markdown(table: Table) -> str:
    return as_markdown(table) if len(table) > 1 else ""


def _headline(by_device: dict[str, Results]) -> Table:
    table = [["Hardware", "", *_HEADLINES.values()]]
    for results in (each for each in by_device.values() if each.cases):
        suites = [
            [row for row in results.cases if suite in (row["suite"], row["suite"].rstrip(digits))]
            for suite in _HEADLINES
        ]
        own = [[ratio for row in rows if (ratio := row["ratios"].get(PYCK))] for rows in suites]
        peers = [[ratio for row in rows if (ratio := best_peer(row)[0])] for rows in suites]
        rivals = ["", f"best of {_peers_in(results)}"]
        for title, columns in (([results.hardware, PYCK], own), (rivals, peers)):
            means = (f"{statistics.geometric_mean(each):.2f}" if each else "" for each in columns)
            table.append([*title, *means])
    return table


def _peers_in(results: Results) -> str:
    return ", ".join(name for name in contenders_of(results.cases) if name != PYCK)


def _suites(device: str, results: Results) -> str:
    if not results.cases:
        return ""
    chart = f"![Each case on {results.hardware}]({_chart_path(device)})"
    setting = textwrap.fill(f"{results.setting()}.", 100)
    return f"{setting}\n\n{as_markdown(suite_table(results))}\n\n{chart}"


def _losses(device: str, results: Results) -> str:
    compared = sum(best_peer(row)[0] > 0 for row in results.cases)
    if not compared:
        return ""
    lost = losses(results)
    won = f"{compared - len(lost)} of {compared} cases"
    text = f"Beside {_peers_in(results)}, pyck is the fastest in {won}."
    if ties := [row["case"] for factor, row in lost if factor < _TIE]:
        text += f" It is behind by less than {_TIE - 1:.0%} in {', '.join(ties)}."
    table = _markdown(loss_table(each for each in lost if each[0] >= _TIE))
    return f"{textwrap.fill(text, 100)}\n\n{table}".strip()


def _port(device: str, results: Results) -> str:
    table = _markdown(port_table(results))
    return table and f"Seed {results.port_seed}.\n\n{table}"


def _layers(device: str, results: Results) -> str:
    table = _markdown(layer_table(results))
    return table and f"Seed {results.layers_seed}.\n\n{table}"


_PARTS: dict[str, Callable[[str, Results], str]] = {
    "suites": _suites,
    "losses": _losses,
    "fused": lambda _, results: _markdown(case_table(results.suites().get("fused", []))),
    QUANTISING: lambda _, results: _markdown(case_table(results.suites().get(QUANTISING, []))),
    "sizes": lambda _, results: _markdown(size_table(results)),
    "port": _port,
    "layers": _layers,
    "small": lambda _, results: _markdown(small_table(results)),
    "calls": lambda _, results: _markdown(call_table(results)),
}


def draw_chart(results: Results, path: Path) -> None:
    """A column for each case, with a mark for each contender, under the line of the copy."""
    from matplotlib.figure import Figure
    from PIL import Image

    suites = {name: rows for name, rows in results.suites().items() if FRESH not in name}
    panels = [names for row in _CHART_ROWS if (names := [name for name in row if name in suites])]
    if not panels:
        return
    figure = Figure(figsize=(11, 0.8 + 3.4 * len(panels)), dpi=100, layout="constrained")
    figure.suptitle(results.hardware)
    legend = {}
    for axes, names in zip(figure.subplots(len(panels), squeeze=False).flat, panels, strict=True):
        _draw_panel(axes, " and ".join(names), [row for name in names for row in suites[name]])
        handles, labels = axes.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=len(legend))
    figure.savefig(picture := io.BytesIO(), format="png")
    palette = Image.open(picture).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE)
    palette.save(path, optimize=True)


def _draw_panel(axes: Any, title: str, rows: list[Row]) -> None:
    axes.axhline(1, color="black", linewidth=1, label="copy")
    for name in contenders_of(rows):
        points = [(k, ratio) for k, row in enumerate(rows) if (ratio := row["ratios"].get(name))]
        marker, colour = _MARKERS[name]
        style = {"zorder": 3} if name == PYCK else {"markerfacecolor": "none", "markersize": 5}
        if points:
            axes.plot(*zip(*points, strict=True), marker, color=colour, label=name, **style)
    axes.set_xticks(range(len(rows)), [row["case"] for row in rows], fontsize=8)
    axes.tick_params("x", labelrotation=90)
    axes.set(title=title, ylabel="copy time / job time", xlim=(-1, len(rows)), ylim=(0, None))
    axes.grid(color="0.9")
