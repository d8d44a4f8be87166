"""Draws who holds each element of a tile."""

import math
from typing import TYPE_CHECKING

import numpy as np

from pyck._port.plotting import CELL_INCHES, MOST_LABELLED, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pyck.ck_tile._distribution import tile_distribution

_COLOURS = 11  # A prime, so that threads a power of two apart differ.


def draw_distribution(distribution: "tile_distribution") -> "Figure":
    rows, columns = _shape(distribution)
    cell = _cell_inches(rows, columns)
    figure = new_figure(max(columns * cell + 1, 4), rows * cell + 1.2)
    _draw_tile(figure.add_subplot(), distribution, "")
    return figure


def draw_transpose(before: "tile_distribution", after: "tile_distribution") -> "Figure":
    rows, columns = _shape(before)
    cell = _cell_inches(rows, columns)
    widths = [max(side * cell, 2.8) for side in (columns, rows)]
    figure = new_figure(sum(widths) + 1.6, max(rows, columns) * cell + 1.4)
    grid = figure.add_gridspec(1, 2, width_ratios=widths)
    left, right = figure.add_subplot(grid[0]), figure.add_subplot(grid[1])
    _draw_tile(left, before, "Addressed; row 0 is outlined\n")
    _draw_tile(right, after, "Received; it is now column 0\n")
    for axes, width, height in [(left, columns, 1), (right, 1, columns)]:
        xs, ys = np.array([[0, width, width, 0, 0], [0, 0, height, height, 0]]) - 0.5
        axes.plot(xs, ys, color="crimson", linewidth=2.5, clip_on=False, zorder=4)
    return figure


def _shape(distribution: "tile_distribution") -> tuple[int, int]:
    lengths = distribution.lengths
    if len(lengths) not in (1, 2):
        raise ValueError(f"only a tile of 1 or 2 dimensions can be drawn, not one of {lengths}")
    return math.prod(lengths[:-1]), lengths[-1]


def _cell_inches(rows: int, columns: int) -> float:
    side = max(rows, columns)
    return CELL_INCHES if side <= MOST_LABELLED else 8 / side


def _draw_tile(axes: "Axes", distribution: "tile_distribution", heading: str) -> None:
    rows, columns = shape = _shape(distribution)
    indices = distribution.indices()
    elements = np.ravel_multi_index(tuple(np.moveaxis(indices, -1, 0)), distribution.lengths)
    # Where threads hold copies, this finds the first.
    first = np.unique(elements, return_index=True)[1].reshape(shape)
    threads, registers = np.divmod(first, elements.shape[1])

    axes.imshow(threads % _COLOURS, cmap="Set3", vmin=-0.5, vmax=11.5, interpolation="nearest")
    labelled = max(shape) <= MOST_LABELLED
    if labelled:
        for row, column in np.ndindex(shape):
            label = f"t{threads[row, column]}\nr{registers[row, column]}"
            axes.text(column, row, label, ha="center", va="center", fontsize=7, color="black")
    # Lines part the elements of different threads.
    width = 0.8 if labelled else 0.3
    y, x = np.nonzero(np.diff(threads, axis=1))
    axes.vlines(x + 0.5, y - 0.5, y + 0.5, color="0.25", linewidth=width)
    y, x = np.nonzero(np.diff(threads, axis=0))
    axes.hlines(y + 0.5, x - 0.5, x + 0.5, color="0.25", linewidth=width)

    copies = elements.size // first.size
    title = f"{heading}{elements.shape[0]} threads (t) of {elements.shape[1]} registers (r)"
    axes.set_title(title + (f"\nthe first of {copies} copies" if copies > 1 else ""), fontsize=10)
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    axes.set_xticks(range(0, columns, _tick_step(columns)))
    axes.set_xlabel(f"X{len(distribution.lengths) - 1}")
    if len(distribution.lengths) == 2:
        axes.set_yticks(range(0, rows, _tick_step(rows)))
        axes.set_ylabel("X0")
    else:
        axes.set_yticks([])


def _tick_step(length: int) -> int:
    return 1 << max(0, (length - 1).bit_length() - 3)
