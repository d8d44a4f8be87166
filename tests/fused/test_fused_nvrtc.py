"""NVRTC compiles the generated source, with the code that only a GPU runs. No GPU is needed."""

import numpy as np
import pytest
import test_fused_jobs as jobs
import test_fused_operations as operations

import pyck
from pyck._runtime import loader
from pyck._runtime.jit import kernels
from support.backends import EMULATION, Backend, cuda_sources
from support.basics import needs_emulation, needs_nvrtc
from support.fused_programs import Program
from support.typed_arrays import COMPLEX, DTYPES, FLOAT32, FLOAT64, INTEGERS, NARROW

pytestmark = [needs_emulation, needs_nvrtc]

architectures = pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])

# The older architecture also stands for the older compilers, whose bit_cast is not constexpr.
AS_NVRTC_12_1 = "".join(
    f"#undef __CUDACC_VER_{part}__\n#define __CUDACC_VER_{part}__ {number}\n"
    for part, number in (("MAJOR", 12), ("MINOR", 1))
)


@pytest.fixture
def emulation():
    with loader.using(EMULATION):
        yield Backend(EMULATION)


def assert_compiles(views, architecture):
    sources = set(cuda_sources(*views))
    assert sources
    for source in sources:
        prelude = AS_NVRTC_12_1 if architecture == "sm_80" else ""
        image = kernels.compile_with_nvrtc(prelude + source, architecture=architecture)
        assert image.startswith(b"\x7fELF")
        assert b"pyck_kernel" in image


def new_view(dtype):
    return pyck.view(pyck.to_device(np.zeros(4096, dtype)))


@architectures
@pytest.mark.parametrize("job", [jobs.image_ingest, jobs.fp8_both, jobs.laplacian])
def test_jobs(emulation, job, architecture):
    assert_compiles(jobs.program_of(job, (48, 80)).views(emulation), architecture)


@pytest.mark.usefixtures("emulation")
@pytest.mark.parametrize(
    ("format", "architecture"), [("fp8", "sm_80"), ("mxfp4", "sm_90"), ("nvfp4", "sm_80")]
)
def test_quantising(format, architecture):
    q = pyck.quantize(
        new_view(FLOAT32).reshape(16, -1), format, block=(1, 16 if "nv" in format else 32)
    )
    assert_compiles([q.data, q.scales], architecture)
    parts = (pyck.view(pyck.to_device(np.zeros(x.shape, x.dtype))) for x in (q.data, q.scales))
    stored = pyck.Quantized(format, *parts, q.block, 1 if format == "nvfp4" else None)
    assert_compiles([pyck.dequantize(stored)], architecture)


@architectures
def test_computed_gathers(emulation, architecture):
    program = Program()
    term = program.input((31, 16), FLOAT32).swizzle(0, 1).pad(40, "reflect").reshape(-1)
    program.allocate(term.pad(5, "edge")[::7].pad(3, "constant", 1))
    assert_compiles(program.views(emulation), architecture)


@pytest.mark.usefixtures("emulation")
@pytest.mark.parametrize(
    ("dtype", "functions", "architecture"),
    [
        (INTEGERS[3], operations.FOR_INTEGERS, "sm_80"),
        (FLOAT32, operations.FOR_FLOATS | operations.SIGNS, "sm_90"),
        (FLOAT64, operations.FOR_FLOATS | operations.SIGNS, "sm_80"),
        (FLOAT32, operations.APPROXIMATE, "sm_80"),
        (FLOAT64, operations.APPROXIMATE, "sm_90"),
        (COMPLEX[0], operations.FOR_COMPLEX | operations.COMPLEX_PRODUCTS, "sm_90"),
    ],
    ids=["integers", "exact32", "exact64", "functions32", "functions64", "complex"],
)
def test_every_operation(dtype, functions, architecture):
    views = [new_view(dtype) for _ in range(3)]
    assert_compiles([f(*views[: operations.arity(f)]) for f in functions.values()], architecture)


@architectures
@pytest.mark.usefixtures("emulation")
def test_casts_to_and_from_every_type(architecture):
    total = sum(new_view(dtype).astype(FLOAT32) for dtype in DTYPES if dtype not in COMPLEX)
    saturated = [total.astype(dtype, saturate=True) for dtype in NARROW]
    assert_compiles([*(total.astype(dtype) for dtype in DTYPES), *saturated], architecture)
