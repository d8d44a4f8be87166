"""Import this for `torch.compile`, and before loading an exported model that calls pyck.

It registers the operator `pyck::run`, and tells the compiler of pyck's functions. Eager gradients,
`vmap` and `torch.export` work without it.
"""

from pyck import _torch_compile  # noqa: F401

__all__: list[str] = []
