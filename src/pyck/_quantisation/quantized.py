"""`pyck.Quantized`, and the layouts of its scales that matrix products take."""

import sys
from typing import Any, final

from pyck._ext import Bundle
from pyck._fusion import view
from pyck._quantisation.formats import Block, checked_block, format_named
from pyck._verbs import copy
from pyck._views.view import View


@final
class Quantized(Bundle):
    """Values in a block-scaled format, with their scales. Its parts are arrays, or views.

    Args:
        format: "fp8", "int8", "mxfp8", "mxfp4" or "nvfp4".
        data: The values. Four-bit ones are uint8, two to a byte along the last axis.
        scales: One for each block, in the order of the blocks.
        block: For "fp8" and "int8", as for `quantize`.
        tensor_scale: For "nvfp4", the float32 that multiplies every scale.
    """

    __module__ = "pyck"
    __slots__ = ()

    def __init__(
        self, format: str, data: Any, scales: Any, block: Any = None, tensor_scale: Any = None
    ) -> None:
        known = format_named(format)
        if str(getattr(data, "dtype", None)) == "torch.float4_e2m1fn_x2":
            data = data.view(sys.modules["torch"].uint8)
        arrays: tuple[Any, ...] = (data, scales)
        if known.has_tensor_scale or tensor_scale is not None:
            arrays += (known.checked_tensor_scale(tensor_scale),)
        super().__init__((format, checked_block(known, block)), arrays)

    @property
    def format(self) -> str:
        return self._label[0]  # type: ignore[no-any-return]

    @property
    def block(self) -> Block:
        return self._label[1]  # type: ignore[no-any-return]

    @property
    def data(self) -> Any:
        return self._arrays[0]

    @property
    def scales(self) -> Any:
        return self._arrays[1]

    @property
    def tensor_scale(self) -> Any:
        """None, except in "nvfp4"."""
        return self._arrays[2] if len(self._arrays) > 2 else None

    def swizzled_scales(self) -> Any:
        """A matrix's MX or NVFP4 scales as one axis, in the padded 128 x 4 tiles of Blackwell."""
        scales = self._matrix_of_scales("swizzled_scales", ("mxfp8", "mxfp4", "nvfp4"))
        rows, columns = scales.shape
        padded = scales.pad(((0, -rows % 128), (0, -columns % 4)))
        tiles = padded.reshape(len(padded) // 128, 4, 32, padded.shape[1] // 4, 4)
        return self._like_scales(tiles.permute(0, 3, 2, 1, 4).reshape(-1), "C")

    def column_major_scales(self) -> Any:
        """A matrix's fp8 scales as torch's `scaled_mm` takes them on Hopper, for either operand."""
        scales = self._matrix_of_scales("column_major_scales", ("fp8",))
        if self.block == (128, 128):
            scales = scales.pad(((0, 0), (0, -scales.shape[1] % 4)), constant_values=1).T
        elif self.block not in ((1, 128), (128,)):
            raise ValueError(
                f"column_major_scales is for blocks of (1, 128) or (128, 128), not {self.block}"
            )
        return self._like_scales(scales, "F")

    def _matrix_of_scales(self, method: str, formats: tuple[str, ...]) -> View:
        if self.format not in formats:
            raise ValueError(f"{method} is for {', '.join(formats)}, not for {self.format}")
        scales = view(self.scales)
        if scales.ndim != 2:
            raise ValueError(
                f"{method} is for the blocks of a matrix, but the scales have shape {scales.shape}"
            )
        return scales

    def _like_scales(self, result: View, order: Any) -> Any:
        return result if type(self.scales) is View else copy(result, order=order)

    def __reduce__(self) -> tuple[Any, ...]:
        return Quantized, (self.format, self.data, self.scales, self.block, self.tensor_scale)

    def __repr__(self) -> str:
        parts = zip(("data", "scales", "tensor_scale"), map(_outline, self._arrays), strict=False)
        listed = ", ".join(f"{name}={part}" for name, part in parts)
        return f"Quantized({self.format!r}, {listed}, block={self.block})"


def _outline(array: Any) -> str:
    return f"<{array.dtype} {tuple(array.shape)}>" if hasattr(array, "dtype") else repr(array)
