"""Draws descriptors and curves. The last dimension runs across, and the others down."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pyck._port.plotting import MOST_LABELLED, new_grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CELLS = 1 << 20
_PADDING = "#e4e4e4"
_INK = "#1f3a5f"


def require_drawable(lengths: tuple[int, ...]) -> None:
    if not 0 < math.prod(lengths) <= _MOST_CELLS:
        raise ValueError(f"a picture holds 1 to {_MOST_CELLS} elements, not lengths {lengths}")


def draw_offsets(offsets: NDArray[np.int64], valid: NDArray[np.bool_]) -> "Figure":
    note = "" if valid.all() else "; grey is padding"
    figure, axes, shape = _grid(offsets.shape, f"Offsets of lengths {offsets.shape}{note}")
    cells = np.ma.masked_array(offsets.reshape(shape), ~valid.reshape(shape))
    axes.set_facecolor(_PADDING)
    image = axes.imshow(cells, cmap="YlGnBu", aspect=axes.get_aspect(), interpolation="nearest")
    if max(shape) > MOST_LABELLED:
        figure.colorbar(image, label="offset")
        return figure
    _rule(axes, shape, "white")
    low, high = image.get_clim()
    for row, column in np.argwhere(valid.reshape(shape)):
        offset = cells[row, column]
        colour = "white" if offset - low > 0.55 * (high - low) else "black"
        size = min(9, 36 / len(str(offset)))
        axes.text(column, row, str(offset), ha="center", va="center", color=colour, fontsize=size)
    return figure


def draw_curve(
    lengths: tuple[int, ...], widths: tuple[int, ...], indices: NDArray[np.int64]
) -> "Figure":
    figure, axes, shape = _grid(lengths, f"{len(indices)} accesses of {widths} in {lengths}")
    # An access is marked at the middle of its part of the first plane that it touches.
    height, width = (1, 1, *widths)[-2:]
    flat = np.ravel_multi_index(tuple(indices.T), lengths) if lengths else np.zeros(1, int)
    ys, xs = flat // shape[1] + (height - 1) / 2, flat % shape[1] + (width - 1) / 2
    if max(shape) > MOST_LABELLED:
        axes.plot(xs, ys, color=_INK, linewidth=0.6)
        return figure
    _rule(axes, shape, _PADDING)
    _rule(axes, shape, "grey", height, width)
    arrow = {"arrowstyle": "-|>", "color": _INK, "shrinkA": 8, "shrinkB": 8}
    disc = {"boxstyle": "circle,pad=0.2", "facecolor": "#ffe9a8", "edgecolor": "none"}
    for access, (x, y) in enumerate(zip(xs, ys, strict=True)):
        if access:
            axes.annotate("", (x, y), (xs[access - 1], ys[access - 1]), arrowprops=arrow)
        axes.text(x, y, str(access), ha="center", va="center", fontsize=8, bbox=disc, zorder=4)
    return figure


def _grid(lengths: tuple[int, ...], title: str) -> tuple["Figure", "Axes", tuple[int, int]]:
    rank, rows, columns = len(lengths), math.prod(lengths[:-1]), math.prod(lengths[-1:])
    figure, axes = new_grid(rows, columns, title)
    if rank > 0:
        axes.set_xlabel(f"dimension {rank - 1}")
    if rank > 1:
        axes.set_ylabel("dimension 0" if rank == 2 else f"dimensions 0 to {rank - 2}")
    else:
        axes.set_yticks([])
    if rank > 2 and max(rows, columns) <= MOST_LABELLED:
        axes.set_yticks(range(rows), [",".join(map(str, i)) for i in np.ndindex(lengths[:-1])])
        for edge in range(lengths[-2], rows, lengths[-2]):
            axes.axhline(edge - 0.5, color="black", linewidth=1, zorder=3)
    return figure, axes, (rows, columns)


def _rule(
    axes: "Axes", shape: tuple[int, int], colour: str, height: int = 1, width: int = 1
) -> None:
    rows, columns = shape
    axes.hlines(np.arange(height, rows, height) - 0.5, -0.5, columns - 0.5, colour, linewidth=1)
    axes.vlines(np.arange(width, columns, width) - 0.5, -0.5, rows - 0.5, colour, linewidth=1)
