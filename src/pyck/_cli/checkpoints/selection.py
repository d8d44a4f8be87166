"""Which weights a conversion takes."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pyck._cli.checkpoints.weights import Weight

# Modules that compute a model's results. One that shares the embedding's weight has no tensor.
HEADS = (
    "lm_head", "embed_out", "proj_out", "vocab_projector", "cls", "head", "classifier", "score",
    "qa_outputs", "pooler",
)  # fmt: skip

# A checkpoint does not say what kind of module a matrix belongs to, so the names must. Loaders take
# none of these for a linear layer: tables, the routers of experts, and what T5 keeps in float32.
_NOT_LINEAR = re.compile(
    r"(^|\.)(\w*emb(ed\w*|s)?|embed_\w*|wte|wpe|shared|relative_attention_bias|\w*norm\w*"
    r"|router(\.\w+)?|gate|shared_expert_gate|DenseReluDense\.wo)$"
)
_HEAD = re.compile(rf"(^|\.)({'|'.join(HEADS)})(\.|$)|^output$")


def is_matrix(weight: Weight) -> bool:
    return weight.is_float and len(weight.shape) == 2 and 0 not in weight.shape


def is_linear(weight: Weight) -> bool:
    is_named = weight.name.rpartition(".")[2] == "weight"
    is_table = _NOT_LINEAR.search(weight.module) and not weight.module.endswith("embed_out")
    return is_matrix(weight) and is_named and not is_table


def choose(
    weights: Sequence[Weight], quantises: bool, include: Sequence[str], exclude: Sequence[str]
) -> set[str]:
    """Their names."""
    able = [each for each in weights if (is_matrix(each) if quantises else each.is_float)]
    for flag, globs, among in (("--include", include, able), ("--exclude", exclude, weights)):
        for glob in globs:
            if not any(_matches(each, [glob]) for each in among):
                what = (
                    "matrix of floats"
                    if among is able and quantises
                    else "float tensor"
                    if among is able
                    else "tensor"
                )
                is_part = any(_matches(each, [f"*{glob}*"]) for each in among)
                advice = f"try {f'*{glob}*'!r}" if is_part else "--dry-run lists their names"
                raise ValueError(f"{flag} {glob!r} matches no {what}: {advice}")
    if include:
        able = [each for each in able if _matches(each, include)]
    elif quantises:
        able = [each for each in able if is_linear(each) and not _HEAD.search(each.module)]
    chosen = {each.name for each in able if not _matches(each, exclude)}
    if quantises and not chosen:
        raise ValueError(
            "there is no matrix to quantise: pyck takes those named *.weight, but for embeddings "
            "and the output head, unless --include names others"
        )
    return chosen


def _matches(weight: Weight, globs: Sequence[str]) -> bool:
    """A glob may name the tensor, or any module that holds it."""
    names = weight.name, weight.data.name
    return any(fnmatchcase(f"{name}.", f"{glob}.*") for glob in globs for name in names)
