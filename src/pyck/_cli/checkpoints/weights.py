"""Finds which of a checkpoint's tensors are one quantised weight, and in what format."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from pyck._cli.checkpoints.checkpoint import Checkpoint, sections_of
from pyck._cli.checkpoints.safetensors import DTYPES, Tensor
from pyck._cli.text import show_block
from pyck._quantisation.blocks import grid_of
from pyck._quantisation.formats import FORMATS

Block = tuple[int | None, ...]  # rows and columns; None is all of them

WHOLE: Block = (None, None)
CONFIG_KEYS = ("quantization_config", "compression_config")

# What follows a weight's name in the names of its parts.
PACKED, SCALE, BLOCK_SCALE = "_packed", "_scale", "_scale_inv"
TENSOR_SCALE, RECIPROCAL_TENSOR_SCALE = "_scale_2", "_global_scale"

_METHODS = ("fp8", "fbgemm_fp8", "compressed-tensors", "modelopt")
_EIGHT_BIT_FORMATS = {"F8_E4M3": "fp8", "F8_E5M2": "fp8", "I8": "int8"}
# These serve only a model that runs in the old format.
_OF_ACTIVATIONS = (
    "input_scale", "input_global_scale", "output_scale", "activation_scale", "k_scale", "v_scale",
    "q_scale",
)  # fmt: skip


@dataclass(slots=True)
class Weight:
    """A tensor of the model, under the name and the shape that it has when it is not quantised."""

    name: str
    shape: tuple[int, ...]
    data: Tensor
    format: str | None = None
    block: Block = WHOLE
    scales: Tensor | None = None
    tensor_scale: Tensor | None = None

    @property
    def tensors(self) -> list[Tensor]:
        return [each for each in (self.data, self.scales, self.tensor_scale) if each is not None]

    @property
    def module(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def is_float(self) -> bool:
        return self.format is not None or self.data.is_float

    @property
    def kind(self) -> str:
        if self.format is None:
            return DTYPES.get(self.data.code, self.data.code)
        return (
            self.format if FORMATS[self.format].block else f"{self.format} {show_block(self.block)}"
        )


def weights_of(checkpoint: Checkpoint, given_block: Block | None) -> tuple[list[Weight], list[str]]:
    """Also the names of the tensors that are dropped, since they belong to the old format."""
    tensors, settings = checkpoint.tensors, _settings_of(checkpoint.config or {})
    blocks = _blocks_in(settings) if settings else [given_block] if given_block else []
    found = {name: _quantised(tensor, tensors, blocks) for name, tensor in tensors.items()}
    parts = {part.name for weight in found.values() if weight for part in weight.tensors}
    dropped = [name for name in tensors if parts and name.rpartition(".")[2] in _OF_ACTIVATIONS]
    parts.update(dropped)

    weights = []
    others: dict[str, list[Tensor]] = defaultdict(list)
    for name, tensor in tensors.items():
        if (weight := found[name]) or name not in parts:
            weights.append(weight or Weight(name, tensor.shape, tensor))
            others[weights[-1].module] += [] if weight else [tensor]
    for weight in weights:
        if weight.format or weight.data.code.startswith("F8") or weight.name.endswith(PACKED):
            _require_understood(weight, others[weight.module], bool(settings))
    return weights, dropped


def _require_understood(weight: Weight, neighbours: list[Tensor], is_configured: bool) -> None:
    """Converting codes without all that gives them their meaning would give wrong values."""
    for tensor in neighbours:
        leaf = tensor.name.rpartition(".")[2]
        if tensor is not weight.data and any(
            each in leaf for each in ("scale", "zero_point", "g_idx")
        ):
            raise ValueError(
                f"{weight.data} is quantised with {tensor}, in a way that pyck cannot read"
            )
    if is_configured and not weight.format:
        raise ValueError(f"the model is quantised, but pyck finds no scales for {weight.data}")


def _settings_of(config: dict[str, Any]) -> dict[str, Any]:
    found = (each[key] for each in sections_of(config) for key in CONFIG_KEYS if each.get(key))
    settings: Any = next(found, {})
    method = settings.get("quant_method") if isinstance(settings, dict) else settings
    if settings and (method not in _METHODS or method is settings):
        raise ValueError(
            f"the model is quantised by {method!r:.100}, but pyck reads only {', '.join(_METHODS)}"
        )
    for key in ("sparsity_config", "transform_config"):
        if (part := settings.get(key)) and not (
            isinstance(part, dict) and part.get("format") == "dense"
        ):
            raise ValueError(f"the model has a {key}, which pyck cannot undo")
    return dict(settings)


def _blocks_in(settings: dict[str, Any]) -> list[Block]:
    """Those of fixed lengths that the configuration names."""
    named = [
        settings.get("weight_block_size", [128, 128] if settings["quant_method"] == "fp8" else None)
    ]
    groups = settings.get("config_groups")
    for group in groups.values() if isinstance(groups, dict) else ():
        match group:
            case {"weights": {"strategy": "block", "block_structure": block}}:
                named.append(block)
            case {"weights": {"strategy": "group", "group_size": columns}}:
                named.append([1, columns])
    blocks = []
    for block in filter(None, named):
        if not (
            isinstance(block, list)
            and len(block) == 2
            and all(type(n) is int and n > 0 for n in block)
        ):
            raise ValueError(f"the model's configuration has a damaged block: {block!r:.100}")
        blocks.append(tuple(block))
    return list(dict.fromkeys(blocks))


def _quantised(data: Tensor, tensors: dict[str, Tensor], blocks: list[Block]) -> Weight | None:
    """The weight whose values this tensor holds, if it has scales of a kind that pyck knows."""
    name, shape = data.name.removesuffix(PACKED), data.shape
    scales = tensors.get(name + BLOCK_SCALE) or tensors.get(name + SCALE)
    if scales is None or len(shape) < 2 or not math.prod(shape):
        return None
    has_powers = scales.code in ("U8", "F8_E8M0")
    tensor_scale = None
    if data.code in ("U8", "F4") and (has_powers or scales.code == "F8_E4M3"):
        format = "mxfp4" if has_powers else "nvfp4"
        shape = (*shape[:-1], shape[-1] * (2 if data.code == "U8" else 1))
        if not has_powers:
            tensor_scale = tensors.get(name + TENSOR_SCALE) or tensors.get(
                name + RECIPROCAL_TENSOR_SCALE
            )
            if tensor_scale is None or (tensor_scale.code, tensor_scale.nbytes) != ("F32", 4):
                raise ValueError(
                    f"{data} is NVFP4, but has no single float32 as its tensor's scale"
                )
    elif data.code in _EIGHT_BIT_FORMATS and scales.is_float and scales.code in DTYPES:
        format = _EIGHT_BIT_FORMATS[data.code]
        is_mx = has_powers and format == "fp8" and _fits(scales, (1, 32), shape)
        format = "mxfp8" if is_mx else format
    elif data.code in ("F8_E4M3", "F8_E5M2") and has_powers:
        format = "mxfp8"
    elif data.is_float and not data.code.startswith("F8"):
        return None
    else:
        raise ValueError(f"{data} is quantised with {scales}, in a way that pyck cannot read")
    if name != data.name and name in tensors:
        raise ValueError(f"the checkpoint has both {data} and {tensors[name]}")
    block = _block_of(data, scales, shape, format, blocks)
    return Weight(name, shape, data, format, block, scales, tensor_scale)


def _fits(scales: Tensor, block: Block, shape: tuple[int, ...]) -> bool:
    grid = grid_of(block, shape)
    return scales.shape == grid or (
        None in block
        and math.prod(scales.shape) == math.prod(grid)
        and scales.shape in (grid[:-1], grid[:-2])
    )


def _block_of(
    data: Tensor, scales: Tensor, shape: tuple[int, ...], format: str, blocks: list[Block]
) -> Block:
    """Two shapes never decide it: 2 scales for 130 rows may be blocks of 65, or of 128."""
    if fixed := FORMATS[format].block:
        if shape[-1] % 2 and FORMATS[format].is_packed:
            raise ValueError(f"the rows of {data} do not end on a byte")
        candidates = [fixed]
    else:  # A scale for each row, or for all, leaves no doubt.
        candidates = [block for block in (WHOLE, (1, None)) if _fits(scales, block, shape)][
            :1
        ] or blocks
    fitting = [block for block in candidates if _fits(scales, block, shape)]
    if len(fitting) == 1:
        return fitting[0]
    if not candidates:
        raise ValueError(
            f"nothing tells the size of the blocks of {data}: give it as in --block 128x128, or "
            "convert the folder that has its configuration"
        )
    listed = " or ".join(map(show_block, candidates))
    fault = (
        "may have either of"
        if fitting
        else f"has scales of shape {list(scales.shape)}, which do not fit"
    )
    raise ValueError(f"{data} {fault} blocks of {listed}")
