"""torch tensors, whose adapter is in the extension."""

from typing import Any

from pyck import _ext
from pyck._arrays.adapter import require_version
from pyck._arrays.dlpack import NO_AMD
from pyck._runtime import loader


def adapter_for(torch: Any) -> _ext.Torch:
    def cuda() -> _ext.Backend:
        if torch.version.hip:
            raise ValueError(f"the tensor is on a GPU of torch's ROCm build: {NO_AMD}")
        return loader.cuda()

    require_version(torch, "2.1")
    return _ext.Torch(torch, cuda)
