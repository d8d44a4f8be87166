"""Notices when a function that is being traced has torch compute with a parameter."""

from typing import Any

import torch
from torch.utils._pytree import tree_flatten


class ParameterWatch(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """What torch makes of a parameter is out of date after the next step of training."""

    has_computed = False

    def __torch_function__(
        self, function: Any, _: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        if any(isinstance(each, torch.Tensor) for each in tree_flatten(result)[0]):
            self.has_computed |= any(map(_is_trained, tree_flatten((args, kwargs))[0]))
        return result


def _is_trained(value: Any) -> bool:
    return isinstance(value, torch.nn.Parameter) or (
        isinstance(value, torch.Tensor) and value.requires_grad
    )
