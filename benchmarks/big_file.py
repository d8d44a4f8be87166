"""Times `pyck permute` on a file of several times its memory budget, beside `cp`.

The files are deleted afterwards.
"""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np

from commands import time_copy, time_pyck
from devices import Cpu

_DTYPE = np.dtype("f4")
_BLOCK = 1 << 22


def bits_at(index: np.ndarray) -> np.ndarray:
    """The input's items by their flat index, scrambled so that no disk can compress them."""
    mixed = index.astype(np.uint64) * np.uint64(0x9E37_79B9_7F4A_7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8_FEB8_6659_FD93)
    return (mixed >> np.uint64(32)).astype(np.uint32)


def write_header(path: Path, shape: tuple[int, ...]) -> None:
    """Gives the file's data this shape. Headers of up to a few axes all have one length."""
    with open(path, "r+b") as file:
        fields = {"descr": _DTYPE.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, fields)
        assert file.tell() == 128


def check(path: Path, shape: tuple[int, ...], axes: tuple[int, ...]) -> None:
    """Compares a million items, from all over the result."""
    result = np.load(path, mmap_mode="r")
    assert result.shape == tuple(shape[k] for k in axes)
    positions = np.sort(np.random.default_rng(0).integers(result.size, size=10**6))
    index = np.unravel_index(positions, result.shape)
    sources = np.ravel_multi_index([index[axes.index(k)] for k in range(len(shape))], shape)
    assert np.array_equal(result.reshape(-1).view(np.uint32)[positions], bits_at(sources))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="on the disk to measure, with room for two such files")
    parser.add_argument("--gigabytes", type=float, default=8, help="the file's size (default: 8)")
    parser.add_argument("--memory", default="1GB", help="pyck's budget (default: 1GB)")
    options = parser.parse_args()
    n = math.ceil((options.gigabytes * 1e9 / _DTYPE.itemsize / 2000) ** (1 / 2))
    size = 2000 * n * n
    cases = [
        ((20 * n, 100, n), (1, 0, 2)),
        ((2000, n, n), (1, 2, 0)),
        ((40 * n, 50 * n), (1, 0)),
        ((size // 4, 4), (1, 0)),
    ]

    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        source, target = Path(folder, "in.npy"), Path(folder, "out.npy")
        with open(source, "wb") as file:
            file.seek(128)
            for start in range(0, size, _BLOCK):
                bits_at(np.arange(start, min(start + _BLOCK, size))).tofile(file)
        print(f"{size * _DTYPE.itemsize / 1e9:.3g} GB of {_DTYPE}, --memory {options.memory}")
        print(Cpu(1).hardware)
        for shape, axes in cases:
            write_header(source, shape)
            copy = time_copy(source, target)
            words = ["permute", f"--axes={axes}", f"--memory={options.memory}"]
            run = time_pyck(words, source, target)
            check(target, shape, axes)
            target.unlink()
            print(f"shape {shape}, axes {axes}: {run.beside(copy)}", flush=True)


if __name__ == "__main__":
    main()
