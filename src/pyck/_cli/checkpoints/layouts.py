"""The names and the configuration under which loaders expect a model's quantised weights."""

import copy
import re
from collections.abc import Sequence
from typing import Any

from pyck._cli.checkpoints import selection, weights
from pyck._cli.checkpoints.checkpoint import sections_of
from pyck._cli.checkpoints.safetensors import CODES, Tensor
from pyck._cli.checkpoints.weights import WHOLE, Block, Weight
from pyck._cli.text import show_block
from pyck._quantisation.blocks import grid_of
from pyck._quantisation.formats import FORMATS

# The values of quant_method that pyck writes: DeepSeek-V3's layout, and that library's.
DEEPSEEK, COMPRESSED = "fp8", "compressed-tensors"
DEEPSEEK_BLOCK: Block = (128, 128)

_DTYPE_KEYS = ("dtype", "torch_dtype")
_MODELS_OF_CONV1D = ("gpt2", "gpt-sw3", "openai-gpt", "imagegpt", "decision_transformer", "clvp")
_MODELS_OF_SPLIT_EXPERTS = ("llama4", "llama4_text")  # under compressed-tensors
# For compressed-tensors: the name of each format, its strategy, and the dtype of its scales.
_FIXED_SCHEMES = {
    "mxfp8": ("mxfp8-quantized", "group", "torch.uint8"),
    "mxfp4": ("mxfp4-pack-quantized", "group", "torch.uint8"),
    "nvfp4": ("nvfp4-pack-quantized", "tensor_group", "torch.float8_e4m3fn"),
}


def model_dtype(config: dict[str, Any] | None) -> str:
    """What a quantised weight becomes if it is not to be quantised again."""
    named = (section.get(key) for section in sections_of(config or {}) for key in _DTYPE_KEYS)
    return next((name for name in named if name in ("float32", "float16", "bfloat16")), "bfloat16")


def choose_method(
    config: dict[str, Any] | None,
    format: str,
    block: Block,
    taken: Sequence[Weight],
    left: Sequence[Weight],
) -> str:
    """Raises if the loaders of a model would misread every layout. A bare file has no loaders."""
    is_deepseeks = format == "fp8" and block == DEEPSEEK_BLOCK
    for weight in taken:
        if FORMATS[format].is_packed and weight.shape[1] % 2:
            raise ValueError(
                f"{format} needs rows of an even length, unlike {weight.data}: --exclude it"
            )
    if config is None:
        return DEEPSEEK if format == "fp8" and None not in block else COMPRESSED

    for section in sections_of(config):
        if (model := section.get("model_type")) in _MODELS_OF_CONV1D:
            raise ValueError(
                f"{model} keeps its matrices in Conv1D layers, whose scales transformers would "
                "ignore. Cast it to a float dtype, or convert its .safetensors file alone"
            )
    for weight in taken:
        if not selection.is_linear(weight):
            raise ValueError(
                f"{weight.data} is not the weight of a linear layer, so loaders would ignore its "
                "scales: --exclude it, or convert its .safetensors file alone"
            )
        if block[0] == 1 and block[1] and weight.shape[1] % block[1]:
            raise ValueError(
                f"loaders need whole blocks of {show_block(block)}, which do not fill the rows of "
                f"{weight.data}: --exclude it, or choose another format"
            )
    experts, left_experts = _experts_by_layer(taken), _experts_by_layer(left)
    for layer, weight in left_experts.items():
        if layer in experts or FORMATS[format].is_packed:
            which = "the rest of its layer's experts" if layer in experts else "other matrices"
            raise ValueError(
                f"transformers would misread {weight.data}, which is left as it is while {which} "
                f"become {format}: take it too, or convert each .safetensors file alone"
            )
    # transformers finds this layout's blocks from the shapes, and matches the names that it is to
    # leave by their starts and their ends.
    if is_deepseeks and not any(n > 128 and n % 128 for each in taken for n in each.shape):
        names = _left_modules(taken, left)
        ends, starts = tuple(names), tuple(f"{name}." for name in names)
        if not any(each.module.endswith(ends) or each.module.startswith(starts) for each in taken):
            return DEEPSEEK
    if any(each.get("model_type") in _MODELS_OF_SPLIT_EXPERTS for each in sections_of(config)):
        for weight in left:
            if weight.module.endswith(".experts"):
                raise ValueError(
                    f"transformers would misread {weight.data}, as it looks for a matrix for each "
                    "expert in this layout: choose fp8 in whole blocks of 128x128"
                )
    expert = next(iter(experts.values()), None)
    if expert and format != "mxfp4" and block[1] is not None:
        raise ValueError(
            f"transformers would misread {expert.data}: it reads experts only as mxfp4, or as fp8 "
            "by row, by tensor or in whole blocks of 128x128. Choose one of those, or convert "
            "each .safetensors file alone"
        )
    return COMPRESSED


def _experts_by_layer(among: Sequence[Weight]) -> dict[str, Weight]:
    """One matrix of each layer. transformers stacks a layer's experts, and reads them all alike."""
    matrices = (each for each in among if ".experts." in each.module and selection.is_matrix(each))
    return {each.module.partition(".experts.")[0]: each for each in matrices}


def quantised(weight: Weight, format: str, block: Block, method: str) -> Weight:
    """The weight's new tensors, which go to the shard of its old data."""
    name, shape, file = weight.name, weight.shape, weight.data.file
    known = FORMATS[format]
    data = (
        Tensor(name + weights.PACKED, "U8", (shape[0], shape[1] // 2), file)
        if known.is_packed
        else Tensor(name, CODES[known.elements[0]], shape, file)
    )
    scales = Tensor(
        name + (weights.BLOCK_SCALE if method == DEEPSEEK else weights.SCALE),
        "U8" if known.scales == "float8_e8m0fnu" else CODES[known.scales],
        (1,) if block == WHOLE else grid_of(block, shape),
        file,
    )
    reciprocal = Tensor(name + weights.RECIPROCAL_TENSOR_SCALE, "F32", (1,), file)
    return Weight(
        name, shape, data, format, block, scales, reciprocal if known.has_tensor_scale else None
    )


def plain(weight: Weight, code: str) -> Weight:
    return Weight(
        weight.name, weight.shape, Tensor(weight.name, code, weight.shape, weight.data.file)
    )


def new_config(
    config: dict[str, Any], targets: Sequence[Weight], method: str | None, dtype: str | None
) -> dict[str, Any]:
    """`method` is that of the quantised targets, and `dtype` that of a cast."""
    config = copy.deepcopy(config)
    for section in sections_of(config):
        for key in weights.CONFIG_KEYS:
            section.pop(key, None)
        section.update({key: dtype for key in _DTYPE_KEYS if dtype and section.get(key)})
    if method is not None:
        taken = [each for each in targets if each.format]
        names = _left_modules(taken, [each for each in targets if not each.format])
        settings = _deepseek_settings if method == DEEPSEEK else _compressed_settings
        config[weights.CONFIG_KEYS[0]] = {"quant_method": method, **settings(taken, names)}
    return config


def _left_modules(taken: Sequence[Weight], left: Sequence[Weight]) -> list[str]:
    """Those that a loader might take for quantised ones."""
    names = [
        each.module
        for each in left
        if each.is_float
        and len(each.shape) >= 2
        and (each.name.endswith(".weight") or each.module.endswith(".experts"))
    ]
    if not any(each.module == "lm_head" for each in taken):
        names.append("lm_head")
    return list(dict.fromkeys(names))


def _heads_pattern(taken: Sequence[Weight]) -> str:
    """Matches the heads that are left, which a checkpoint may lack or name without its prefix."""
    parts = {part for each in taken for part in each.module.split(".")}
    return rf"(.*\.)?({'|'.join(head for head in selection.HEADS if head not in parts)})(\..*)?$"


def _deepseek_settings(taken: Sequence[Weight], left: list[str]) -> dict[str, Any]:
    return {
        "fmt": "e4m3",
        "activation_scheme": "dynamic",
        "weight_block_size": DEEPSEEK_BLOCK,
        "modules_to_not_convert": [*left, _heads_pattern(taken)],
    }


def _compressed_settings(taken: Sequence[Weight], left: list[str]) -> dict[str, Any]:
    format, (rows, columns) = taken[0].format or "", taken[0].block
    strategy = (
        "tensor"
        if rows is None
        else "channel"
        if columns is None
        else "group"
        if rows == 1
        else "block"
    )
    name, strategy, scale_dtype = _FIXED_SCHEMES.get(format, ("float-quantized", strategy, None))
    scheme = {
        "num_bits": 4 if FORMATS[format].is_packed else 8,
        "type": "float",
        "symmetric": True,
        "dynamic": False,
        "strategy": strategy,
        "group_size": columns if "group" in strategy else None,
        "block_structure": [rows, columns] if strategy == "block" else None,
        "scale_dtype": scale_dtype,
    }
    # A model may put a prefix before the checkpoint's names.
    prefixed = [rf"re:.*\.{re.escape(name)}$" for name in left if not name.startswith("model.")]
    prefixed = [
        each for each in prefixed if not any(re.match(each[3:], weight.module) for weight in taken)
    ]
    return {
        "format": name,
        "quantization_status": "compressed",
        "config_groups": {"group_0": {"targets": ["Linear"], "weights": scheme, "format": name}},
        "ignore": [*left, *prefixed, f"re:{_heads_pattern(taken)}"],
    }
