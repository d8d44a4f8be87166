"""What the pictures share. matplotlib is imported by the first one that is drawn."""

import functools
import io
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CELL_INCHES = 0.42
MOST_LABELLED = 40  # A grid with a longer side is drawn smaller, without text.


def new_figure(width: float, height: float) -> "Figure":
    """A figure of that many inches. It shows inline in Jupyter, and pyplot does not hold it."""
    figure: Figure = _figure_class()(figsize=(width, height), layout="constrained")
    return figure


def new_grid(rows: int, columns: int, title: str) -> tuple["Figure", "Axes"]:
    """A figure of square cells, with cell (i, j) centred at x = j, y = i, and row 0 on top."""
    cell = CELL_INCHES * min(1, MOST_LABELLED / max(rows, columns))
    figure = new_figure(max(columns * cell + 1, 4.5), max(rows * cell, 0.5) + 1.2)
    axes = figure.add_subplot(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    axes.set_title(title, fontsize=10)
    axes.tick_params(length=0, labelsize=8)
    if max(rows, columns) <= MOST_LABELLED:
        axes.set(xticks=range(columns), yticks=range(rows), aspect="equal")
    return figure, axes


@functools.cache
def _figure_class() -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ImportError("pictures need matplotlib: pip install matplotlib") from None

    class Picture(Figure):
        def _repr_png_(self) -> bytes:
            """Jupyter draws a plain Figure only once pyplot has been used."""
            png = io.BytesIO()
            self.savefig(png, format="png")
            return png.getvalue()

    return Picture
