"""Tile distributions in NumPy. An encoding is a dict, as in upstream's vectors."""

import math

import numpy as np

PARTS = ("R", "H", "P_major", "P_minor", "Y_major", "Y_minor")
RULES = (
    "dims_valid",
    "suffix_valid_dim0",
    "suffix_valid_dim1",
    "ps_mapping_valid",
    "ys_mapping_valid",
)


def length_of(encoding, major, minor):
    return [encoding["R"], *encoding["H"]][major][minor]


def p_lengths(encoding):
    return [
        math.prod(length_of(encoding, *factor) for factor in zip(majors, minors, strict=True))
        for majors, minors in zip(encoding["P_major"], encoding["P_minor"], strict=True)
    ]


def x_lengths(encoding):
    return [math.prod(factors) for factors in encoding["H"]]


def held_elements(encoding):
    """The row-major number of the element in each register of each thread.

    Numbering the tile, splitting it into its factors and reordering those is the whole map.
    """
    lists = [encoding["R"], *encoding["H"]]
    names = [(major, minor) for major, factors in enumerate(lists) for minor in range(len(factors))]
    numbers = np.arange(math.prod(x_lengths(encoding))).reshape([*np.concatenate(encoding["H"])])
    numbers = np.broadcast_to(numbers, [length_of(encoding, *name) for name in names])
    owners = [*zip(encoding["P_major"], encoding["P_minor"], strict=True)]
    owners.append((encoding["Y_major"], encoding["Y_minor"]))
    order = [names.index(name) for owned in owners for name in zip(*owned, strict=True)]
    order += [axis for axis in range(len(names)) if axis not in order]
    return numbers.transpose(order).reshape(math.prod(p_lengths(encoding)), -1)


def read_transposed(encoding, lds):
    """Each thread's registers after gfx950's ds_read_b64_tr instructions, one for each run.

    The 16 runs that a group of lanes addresses fill a matrix of 16 columns, row by row, and each
    lane receives one column.
    """
    run = 8 // lds.itemsize
    addresses = held_elements(encoding)[:, ::run]
    thread, j = np.arange(len(addresses))[:, None], np.arange(run)
    lane = thread % 16
    sources = addresses[thread - lane + j * (16 // run) + lane // run]  # thread, j, instruction
    sources = sources + (lane % run)[:, :, None]
    return lds.reshape(-1)[sources.transpose(0, 2, 1)].reshape(len(addresses), -1)


def transposable_encodings(vectors):
    """(item bytes, input encoding, output encoding) for all that upstream transposed."""
    triples = [(q["bytes"], q["input"], q["output"]) for q in vectors["quads"]]
    triples += [(b["bytes"], b["block"], b["block_transposed"]) for b in vectors["builders"]]
    for case in vectors["cases"]:
        if case["valid"]:
            pair = (case["encoding"], case["transposed"])
            triples.append((case["bytes"], *(pair[::-1] if case["reverse"] else pair)))
    return [triple for i, triple in enumerate(triples) if triple not in triples[:i]]


def hash_of(values):
    """h = (31 * h + value) mod 2^32 over all the values, from 0."""
    powers = np.full(values.size, 31, np.uint32)
    powers[:1] = 1
    terms = np.cumprod(powers, dtype=np.uint32)[::-1] * values.reshape(-1).astype(np.uint32)
    return int(terms.sum(dtype=np.uint32))
