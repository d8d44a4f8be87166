"""`view[mask]` under `pyck.jit`, for the uses that need no knowledge of how many items it has."""

from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pyck._ext import Graph, Node, ViewBase
from pyck._graph.missing import missing

_REDUCTIONS = (np.sum, np.prod, np.mean, np.var, np.std, np.any, np.all)


class Selection(NDArrayOperatorsMixin):
    """Holds a value for every item, of which only those where the mask is true count.

    It can be reduced, or assigned back under the same mask, after arithmetic with numbers and with
    other selections by that mask.
    """

    def __init__(self, values: Any, mask: Node, is_computed: bool = False) -> None:
        self.values, self.mask, self._is_computed = values, mask, is_computed

    def values_under(self, mask: Node) -> Any:
        if not _are_alike(mask, self.mask):
            raise missing("indexing by a mask")
        return self.values

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any
    ) -> "Selection":
        (out,) = options.pop("out", (None,))
        if method != "__call__" or options or not (out is None or out is self):
            raise missing("indexing by a mask")
        if any(not isinstance(each, Selection) and np.ndim(each) for each in inputs):
            raise missing("indexing by a mask")
        operands = map(self._operand, inputs)
        if out is None:
            return Selection(ufunc(*operands), self.mask, is_computed=True)
        ufunc(*operands, out=self.values)
        return self

    def _operand(self, given: Any) -> Any:
        """A float is zeroed outside the mask, or a NaN there would reach its gradient."""
        values = given.values_under(self.mask) if isinstance(given, Selection) else given
        if isinstance(given, Selection) and given._is_computed:
            return values
        if not isinstance(values, type(self.values)) or values.dtype.kind in "biu":
            return values
        return np.where(type(self.values)(self.mask), values, 0)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> ViewBase:
        if function not in _REDUCTIONS or len(args) > 1 or not kwargs.keys() <= {"dtype", "ddof"}:
            raise missing("indexing by a mask")
        result: ViewBase = function(self.values, where=type(self.values)(self.mask), **kwargs)
        return result

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if (function := getattr(np, name, None)) not in _REDUCTIONS:
            raise missing("indexing by a mask")
        return lambda *args, **kwargs: function(self, *args, **kwargs)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise missing("indexing by a mask")

    __array__ = __len__ = __bool__ = __getitem__ = __setitem__ = _refuse


def _are_alike(*roots: Node) -> bool:
    """Whether they take the same steps from the same arrays and numbers."""
    numbers: dict[Node, int] = {}
    forms: dict[Any, int] = {}
    for node in Graph(list(roots)).nodes:
        operands = tuple(numbers[each] for each in node.operands)
        form = (node.step, node.value, operands) if operands or node.value is not None else node
        numbers[node] = forms.setdefault(form, len(forms))
    return len({numbers[root] for root in roots}) == 1
