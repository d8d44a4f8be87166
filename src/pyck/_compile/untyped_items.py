"""Moves of items that the engine has no type for, as moves of unsigned words on a last axis."""

import functools
import operator

import numpy as np

from pyck import _ext
from pyck._arrays import transfer
from pyck._ext import Node, Operand, Step
from pyck._graph import arithmetic
from pyck._graph.inputs import read_array
from pyck._graph.node_types import node_type_of
from pyck._graph.stages import Stage, passing, stage_step, through

_WIDEST_WORD = 8


def chain_of(node: Node) -> tuple[Node, list[Node]]:
    """The first node below `node` that is not a move, and the moves from there up."""
    moves = []
    while node.step.kind in ("reindex", "broadcast"):
        moves.append(node)
        node = node.operands[0]
    return node, moves[::-1]


def in_words(
    source: Operand, moves: list[Node], destination: Operand, steps: tuple[Step, ...], stream: int
) -> tuple[Node, Operand, tuple[Step, ...]]:
    """The same job: the node to store, where to store it, and through which steps."""
    numbers = [_WIDEST_WORD, source.item_bytes]
    if destination.device is not None:
        numbers += [n for each in (source, destination) for n in (each.data, *each.strides)]
    bits = functools.reduce(operator.or_, numbers)
    word = np.dtype(f"u{bits & -bits}")
    count = source.item_bytes // word.itemsize

    if source.device is not destination.device:  # A host scalar.
        node = _constant(source.first_item(), word, destination, stream)
    else:
        node = read_array(_as_words(source, word))
    for move in moves:
        stage = _with_last_axis(move.step.detail, count)
        fill = move.operands[-1].value
        if fill is None or fill == fill[: word.itemsize] * count:
            node = through(node, stage, fill and fill[: word.itemsize])
        else:
            # A pad has one value for all words, and pad(x, f) is pad(x ^ f, 0) ^ f.
            words = _constant(fill, word, destination, stream)
            node = _xor(through(_xor(node, words), stage), words)

    destination = _as_words(destination, word)
    node_type, word_steps = node_type_of(destination.shape, word, word, False), []
    for step in steps:
        word_steps.append(stage_step(node_type, _with_last_axis(step.detail, count)))
        node_type = word_steps[-1].type
    return node, destination, tuple(word_steps)


def _as_words(operand: Operand, word: np.dtype[np.unsignedinteger]) -> Operand:
    size = word.itemsize
    shape, strides = (*operand.shape, operand.item_bytes // size), (*operand.strides, size)
    words = Operand(
        operand.data, shape, strides, 1, size, word, operand.device, operand.stream, operand
    )
    words.borrowed = operand.borrowed
    return words


def _with_last_axis(stage: Stage, count: int) -> Stage:
    lower_rank = sum(len(link.lower) for link in stage)
    upper_rank = sum(len(link.upper) for link in stage)
    return (*stage, passing(count, lower_rank, upper_rank))


def _constant(
    item: bytes, word: np.dtype[np.unsignedinteger], beside: Operand, stream: int
) -> Node:
    words = _ext.unpack_ndarray(np.frombuffer(item, word))
    if beside.device is not None:
        if beside.device.is_capturing(stream):
            raise ValueError(
                f"stream {stream:#x} is capturing a CUDA graph, which cannot hold the host value "
                f"{item!r} for items of this dtype or alignment"
            )
        words = transfer.upload(words, beside.device)
    return read_array(words)


def _xor(a: Node, b: Node) -> Node:
    return arithmetic.apply("bitwise_xor", np.bitwise_xor, a, b)
