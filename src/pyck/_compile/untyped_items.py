"""Moves of items that the engine has no type for, as moves of unsigned words on a last axis."""

import functools
import operator

import numpy as np

from pyck._compile.memory import Memory, Store
from pyck._ext import Node, Operand
from pyck._graph import arithmetic
from pyck._graph.node_types import node_type_of
from pyck._graph.stages import Stage, chain_of, passing, stage_step, through

_WIDEST_WORD = 8


def needs_words(store: Store) -> bool:
    """Whether it only moves items, of a type that the engine lacks or at places it cannot load."""
    leaf, _ = chain_of(store.node)
    return leaf.step.kind == "input" and (
        store.node.type.engine_type is None
        or is_misaligned(leaf.first.seen)
        or is_misaligned(store.layout)
    )


def is_misaligned(operand: Operand) -> bool:
    """The CPU takes any alignment."""
    if operand.device is None or operand.nbytes == 0:
        return False
    strides = (stride for n, stride in zip(operand.shape, operand.strides, strict=True) if n > 1)
    return any(each % operand.item_bytes for each in (operand.data, *strides))


def fills_of(store: Store) -> list[Node]:
    """The constants of its pads, whose values `in_words` builds into its result."""
    return [move.operands[1] for move in chain_of(store.node)[1] if len(move.operands) > 1]


def in_words(store: Store, memory: Memory) -> Store:
    leaf, moves = chain_of(store.node)
    source, destination = leaf.first.seen, store.layout
    numbers = [_WIDEST_WORD, source.item_bytes]
    if destination.device is not None:
        numbers += [n for each in (source, destination) for n in (each.data, *each.strides)]
    bits = functools.reduce(operator.or_, numbers)
    word = np.dtype(f"u{bits & -bits}")
    count = source.item_bytes // word.itemsize

    def one_item(origin: bytes | int) -> Node:
        return memory.read(memory.add_workspace((count,), word, origin))

    if source.device is not destination.device:  # A host scalar.
        node = one_item(~leaf.first.position)
    else:
        node = memory.read(leaf.first.position, _as_words(source, word))
    for move in moves:
        stage = _with_last_axis(move.step.detail, count)
        fill = move.operands[1].value if len(move.operands) > 1 else None
        if fill is None or fill == fill[: word.itemsize] * count:
            node = through(node, stage, fill and fill[: word.itemsize])
        else:
            # A pad has one value for all words, and pad(x, f) is pad(x ^ f, 0) ^ f.
            words = one_item(fill)
            node = _xor(through(_xor(node, words), stage), words)

    destination = _as_words(destination, word)
    node_type, chain = node_type_of(destination.shape, word, word, False), []
    for step in store.chain:
        chain.append(stage_step(node_type, _with_last_axis(step.detail, count)))
        node_type = chain[-1].type
    return Store(node, store.position, destination, tuple(chain))


def _as_words(operand: Operand, word: np.dtype[np.unsignedinteger]) -> Operand:
    size = word.itemsize
    shape, strides = (*operand.shape, operand.item_bytes // size), (*operand.strides, size)
    return Operand(operand.data, shape, strides, 1, size, word, operand.device, 0, None)


def _with_last_axis(stage: Stage, count: int) -> Stage:
    lower_rank = sum(len(link.lower) for link in stage)
    upper_rank = sum(len(link.upper) for link in stage)
    return (*stage, passing(count, lower_rank, upper_rank))


def _xor(a: Node, b: Node) -> Node:
    return arithmetic.apply("bitwise_xor", np.bitwise_xor, a, b)
