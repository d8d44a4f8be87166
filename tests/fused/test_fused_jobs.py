"""The jobs that people run most, at lengths on either side of the vectors' and the tiles' edges."""

import itertools

import numpy as np
import pytest

from support.backends import CUDA, GUARD_BYTES, Layout
from support.fused_programs import Program
from support.typed_arrays import BFLOAT16, E4M3FN, FLOAT16, FLOAT32, FLOAT64

# Each takes a Program, a function that makes an input, and two lengths; and returns its results.


def image_ingest(program, new, height, width):
    pixels = new((2, height, width, 3), "uint8").astype(FLOAT32)
    centred = program.apply("{} - {}", program.apply("{} / {}", pixels, 255), new((3,), FLOAT32))
    return [
        program.apply("{} / {}", centred, new((3,), FLOAT32)).permute(0, 3, 1, 2).astype(FLOAT16)
    ]


def planes_to_pixels(program, new, height, width):
    scaled = program.apply("{} * {}", new((2, 4, height, width), FLOAT16), new((4, 1, 1), FLOAT16))
    return [scaled.permute(0, 2, 3, 1).astype(np.dtype("uint8"))]


def cast_transpose(_, new, rows, columns):
    return [new((rows, columns), FLOAT32).permute(1, 0).astype(BFLOAT16)]


def fp8_both(program, new, rows, columns):
    scaled = program.apply("{} * {}", new((rows, columns), BFLOAT16), new((1,), FLOAT32))
    small = scaled.astype(E4M3FN, saturate=True)
    return [small, small.permute(1, 0)]


def bias_nhwc(program, new, channels, pixels):
    x = new((3, channels, pixels), FLOAT16).permute(0, 2, 1)
    return [program.apply("{} + {}", x, new((channels,), FLOAT16))]


def antisymmetrise(program, new, batch, side):
    t = new((batch // 32 + 1, side, side), FLOAT64)
    return [program.apply("{} - {}", program.apply("{} * {}", 2, t), t.permute(0, 2, 1))]


def pad_tile(_, new, rows, columns):
    padded = new((rows, columns), FLOAT16).pad([(0, -rows % 16), (0, -columns % 32)])
    return [padded.rearrange("(m i) (n j) -> m n i j", i=16, j=32)]


def im2col(_, new, width, channels):
    padded = new((2, 5, width, channels), FLOAT16).pad([(0, 0), (1, 1), (1, 1), (0, 0)])
    patches = padded.windows((3, 3), (1, 2), (1, 1), (1, 1))
    return [patches.rearrange("n h w c i j -> (n h w) (i j c)")]


def laplacian(program, new, rows, columns):
    x = new((rows, columns), FLOAT32)
    padded, total = x.pad(1, "reflect"), program.apply("{} * {}", x, -4)
    for i, j in [(0, 1), (1, 0), (1, 2), (2, 1)]:
        total = program.apply("{} + {}", total, padded[i : i + rows, j : j + columns])
    return [total]


JOBS = (
    image_ingest,
    planes_to_pixels,
    cast_transpose,
    fp8_both,
    bias_nhwc,
    antisymmetrise,
    pad_tile,
    im2col,
    laplacian,
)


def program_of(job, lengths, *, shifted=False):
    program = Program(threads=3)

    def layout(dtype):
        return Layout(before=GUARD_BYTES + dtype.itemsize) if shifted else Layout(before=0)

    def new(shape, dtype):
        return program.input(shape, dtype, layout(np.dtype(dtype)))

    for term in job(program, new, *lengths):
        program.store(term, layout(term.dtype))
    return program


@pytest.mark.parametrize("job", JOBS)
def test_whole_vectors(backend, job):
    for lengths in [(48, 80), (144, 272)]:
        program_of(job, lengths).check(backend)


@pytest.mark.parametrize("job", JOBS)
def test_edges_and_misalignment(native_backend, job):
    lengths = (1, 3, 16, 31, 64, 65, 200)
    pairs = [(1, 3), (31, 64), (64, 65), (200, 200)]
    for pair in pairs if native_backend.name == CUDA else itertools.product(lengths, repeat=2):
        program_of(job, pair).check(native_backend)
    program_of(job, (144, 272), shifted=True).check(native_backend)


@pytest.mark.parametrize(
    ("job", "lengths"),
    [
        (im2col, (3001, 64)),
        (pad_tile, (4090, 4104)),
        (pad_tile, (4090, 4101)),
        (image_ingest, (2048, 2048)),
        (planes_to_pixels, (2048, 2048)),
        (cast_transpose, (4099, 4101)),
        (fp8_both, (4096, 4112)),
        (bias_nhwc, (256, 30_000)),
        (antisymmetrise, (64, 2000)),
        (laplacian, (2050, 4096)),
    ],
)
def test_enough_work_for_several_boxes_to_a_thread(device_backend, job, lengths):
    if device_backend.name != CUDA and job is not im2col:
        pytest.skip("left to the GPU")
    program_of(job, lengths).check(device_backend)
