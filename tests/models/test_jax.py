"""pyck under JAX's transformations, and the results that XLA allocates for eager calls."""

import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import pyck
from support import differentiable
from support.backends import assert_same_bits
from support.basics import ON_A_GPU, random_array, run_python

jax = pytest.importorskip("jax")
jnp = jax.numpy


def check_derivatives(function, oracle, arrays):
    jitted, tangents = pyck.jit(function), differentiable.directions(arrays)
    change = differentiable.difference(oracle, arrays, tangents)
    upstream = np.random.default_rng(2).normal(size=change.shape)
    floats = [k for k, t in enumerate(tangents) if t is not None]

    def of_floats(*values):
        given = dict(zip(floats, values, strict=True))
        return jitted(*(given.get(k, jnp.asarray(x)) for k, x in enumerate(arrays)))

    @jax.jit
    def derivatives(values, directions):
        result, backward = jax.vjp(of_floats, *values)
        return result, jax.jvp(of_floats, values, directions)[1], backward(upstream)

    with jax.enable_x64(True):
        values, directions = ([each[k] for k in floats] for each in (arrays, tangents))
        result, tangent, gradients = jax.device_get(derivatives(values, directions))
    np.testing.assert_allclose(result, oracle(*arrays), 1e-12, 1e-12)
    np.testing.assert_allclose(tangent, change, 1e-5, 1e-6)
    found = sum((g * t).sum() for g, t in zip(gradients, directions, strict=True))
    assert found == pytest.approx((change * upstream).sum(), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", differentiable.CASES)
def test_each_rule(name, jax_device):
    check_derivatives(*differentiable.case(name))


@pytest.mark.parametrize("number", range(20))
def test_random_programs(number, jax_device):
    check_derivatives(*differentiable.random_program(f"jax {number}"))


CALLS = {
    "permute": (lambda x: pyck.permute(x), lambda x: x.T),
    "cast": (lambda x: pyck.copy(x, dtype=jnp.bfloat16), lambda x: x.astype(jnp.bfloat16)),
    "list": (lambda x: pyck.rearrange([x, -x], "n a b -> a b n"), lambda x: jnp.stack([x, -x], -1)),
    "repeat": (lambda x: pyck.repeat(x, "a b -> (a 2) b"), lambda x: x.repeat(2, 0)),
    "reduce": (lambda x: pyck.reduce(x, "a b -> b", "max"), lambda x: x.max(0)),
    "elementwise": (lambda x: pyck.elementwise(np.hypot, x, 2), lambda x: jnp.hypot(x, 2)),
    "fuse": (
        pyck.fuse(lambda x: x[[2, 0, 2]] * np.float32([1, 2, 3, 4])),
        lambda x: x[np.array([2, 0, 2])] * np.float32([1, 2, 3, 4]),
    ),
    "view": (lambda x: pyck.ops.relu(pyck.view(x).T).evaluate(), lambda x: jax.nn.relu(x.T)),
    "closure": (
        lambda x: pyck.jit(lambda y: y * x)(jnp.arange(4.0)),
        lambda x: x * jnp.arange(4.0),
    ),
    "complex": (
        lambda x: abs(pyck.jit(lambda z: z * z + 1j)(x * (1 + 2j))),
        lambda x: abs((x * (1 + 2j)) ** 2 + 1j),
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_call_under_every_transformation(name, jax_device):
    xs = jax.random.normal(jax.random.key(0), (3, 5, 4))

    def loss(f):
        return lambda x: jnp.sin(f(x).astype("f4")).sum()

    for transform in (
        lambda f: f(xs[:, 0]),
        lambda f: jax.jit(f)(xs[:, 0]),
        lambda f: jax.grad(loss(f))(xs[:, 0]),
        lambda f: jax.vmap(f, 1)(xs),
        lambda f: jax.jit(jax.vmap(jax.grad(jax.checkpoint(loss(f))), 1))(xs),
        lambda f: jax.jit(jax.hessian(loss(f)))(xs[:, 0]),
    ):
        found, expected = map(transform, CALLS[name])
        assert found.dtype == expected.dtype
        slack = 0.02 if name == "cast" else 1e-4
        np.testing.assert_allclose(found.astype("f4"), expected.astype("f4"), slack, slack)


@pytest.mark.parametrize("name", ["int4", "uint4", "float4_e2m1fn", "float8_e4m3", "bool"])
def test_items_that_xla_packs_or_pyck_only_moves(name, jax_device):
    x = (random_array((3, 5), "u1") % (2 if name == "bool" else 16)).view(
        getattr(ml_dtypes, name, "?")
    )
    for function in (pyck.permute, jax.jit(pyck.permute)):
        assert_same_bits(np.asarray(function(jnp.asarray(x))), x.T)


def test_another_librarys_wide_array_is_not_narrowed(jax_device):
    scale = pyck.jit(lambda x: ((x + np.array([1e-12, 0])) - x).astype("f4"))
    expected = np.float32([(1 + 1e-12) - 1, 0])
    for function in (scale, jax.jit(scale)):
        assert_same_bits(np.asarray(function(jnp.ones(2))), expected)


def test_quantised_values_pass_through_jit(jax_device):
    x = np.random.default_rng(0).normal(size=(8, 64)).astype("f4")

    def round_trip(x):
        return pyck.dequantize(pyck.quantize(x, "mxfp4"))

    assert_same_bits(np.asarray(jax.jit(round_trip)(x)), round_trip(x))


def test_what_cannot_be_done_raises(jax_device):
    x, take = jnp.ones(3), pyck.jit(lambda x, index: x[index])

    def assign(x):
        x[0] = 2

    with pytest.raises(IndexError, match="index 3 is out of bounds for axis 0 with size 3"):
        take(x, jnp.array([0, 3]))
    with pytest.raises(Exception, match="index -4 is out of bounds"):
        jax.jit(take)(x, jnp.array([-4], "i1")).block_until_ready()
    for function, shown in [
        (pyck.jit(assign), "immutable"),
        (jax.jit(pyck.jit(assign)), "return the new values"),
        (jax.jit(pyck.to_numpy), "outside jit"),
        (jax.jit(lambda x: pyck.copy(x, dtype="f8")), "would narrow"),
    ]:
        with pytest.raises(TypeError, match=shown):
            function(x)
    with pytest.raises(NotImplementedError, match="no derivative"):
        jax.grad(lambda x: pyck.jit(lambda x: x.view("i4").view("f4").sum())(x))(x)


def test_an_input_can_be_donated(jax_device):
    x = jnp.ones((64, 64))
    view = pyck.view(x) * 2
    results = pyck.permute(x), view.evaluate()
    jax.jit(lambda x: x + 1, donate_argnums=0)(x).block_until_ready()
    assert x.is_deleted()
    assert [each.sum() for each in results] == [4096, 8192]


def test_a_weak_type_stays_weak(jax_device):
    weak, narrow = jnp.full((2, 3), 2.0), jnp.ones(2, jnp.bfloat16)
    assert (pyck.permute(weak) * narrow).dtype == jnp.bfloat16
    assert (pyck.permute(weak.astype("f4")) * narrow).dtype == jnp.float32


def test_a_result_is_committed_only_if_its_input_is():
    run_python(
        """
        import jax, jax.numpy as jnp
        from jax.sharding import Mesh, NamedSharding, PartitionSpec
        mesh = Mesh(np.array(jax.devices()), "x")
        x = jnp.arange(16.0).reshape(4, 4)
        sharded = jax.device_put(x, NamedSharding(mesh, PartitionSpec("x")))
        assert (pyck.permute(x) + sharded == x.T + x).all()
        assert pyck.permute(jax.device_put(x, jax.devices()[1])).devices() == {jax.devices()[1]}
        assert (jax.jit(pyck.permute)(sharded) == x.T).all()
        rows, whole = PartitionSpec("x"), PartitionSpec()
        scale = pyck.jit(lambda w, x: x * w)
        each = jax.shard_map(scale, mesh=mesh, in_specs=(whole, rows), out_specs=rows)
        assert (jax.jit(jax.grad(lambda w: each(w, sharded).sum()))(x[0]) == x.sum(0)).all()
        """,
        JAX_PLATFORMS="cpu",
        XLA_FLAGS="--xla_force_host_platform_device_count=2",
    )


@pytest.mark.parametrize("_", [pytest.param(None, marks=ON_A_GPU)])
def test_a_large_result_fits_in_jaxs_own_memory(_):
    run_python(
        """
        import jax, jax.numpy as jnp
        rows = int(0.36 * jax.devices()[0].memory_stats()["bytes_limit"]) // 2**18
        result = pyck.permute(jnp.ones((rows, 2**16), "f4"))
        assert result.shape == (2**16, rows) and result[-1, -1] == 1
        """,
        XLA_PYTHON_CLIENT_PREALLOCATE="true",
    )


def test_a_number_that_changes_is_not_compiled_each_time(jax_device):
    from pyck._frameworks import jax_primitive

    x, shift = jnp.ones(3), pyck.fuse(lambda x, by: np.pad(x, 1, constant_values=7) * 2 + by * by)
    before = jax_primitive._compiled.cache_info().misses
    assert [shift(x, by).tolist()[:2] for by in range(2, 9)] == [
        [14 + k * k, 2 + k * k] for k in range(2, 9)
    ]
    assert jax_primitive._compiled.cache_info().misses - before <= 3


def test_a_compiled_function_outlives_pycks_caches(jax_device):
    function, x = jax.jit(pyck.jit(lambda x: x / x.sum(0))), jnp.ones((9000, 7))
    expected = np.asarray(function(x))
    pyck._ext.drop_caches()
    assert_same_bits(np.asarray(function(x)), expected)


_FIELDS = {
    "Frame CallFrame": "api, context ctx, arguments args, results rets, attributes attrs",
    "Buffers Args": "count size, each args",
    "Buffers Rets": "count size, each rets",
    "Attributes Attrs": "count size, each attrs",
    "Buffer Buffer": "data",
    "Text ByteSpan": "data ptr, size len",
    "MetadataExtension Metadata_Extension": "metadata",
    "Metadata Metadata": "version api_version, traits",
    "Version Api_Version": "major major_version, minor minor_version",
    "NewError Error_Create_Args": "message, code errc",
    "Query<void*> Stream_Get_Args": "context ctx, answer stream",
    "Query<int> DeviceOrdinal_Get_Args": "context ctx, answer device_ordinal",
    "Scratch DeviceMemory_Allocate_Args": "bytes size, alignment, data",
    "UsedScratch DeviceMemory_Free_Args": "bytes size, data",
    "Api Api": "create_error XLA_FFI_Error_Create, get_stream XLA_FFI_Stream_Get, "
    "allocate XLA_FFI_DeviceMemory_Allocate, free XLA_FFI_DeviceMemory_Free, "
    "get_device XLA_FFI_DeviceOrdinal_Get",
}


def test_our_declarations_match_jaxlibs_header():
    header = Path(__file__).parents[2] / "src/pyck/_native/xla/abi.hpp"
    lines = ['#include "xla/ffi/api/c_api.h"', f'#include "{header}"', "using namespace pyck::xla;"]
    for types, fields in _FIELDS.items():
        ours, theirs = types.split()
        for names in map(str.split, fields.split(",")):
            offsets = f"offsetof({ours}, {names[0]}) == offsetof(XLA_FFI_{theirs}, {names[-1]})"
            lines.append(f"static_assert({offsets});")
    lines.append("using Base = decltype(XLA_FFI_Metadata_Extension::extension_base);")
    lines += (
        f"static_assert(offsetof(Extension, {n}) == offsetof(Base, {n}));" for n in ("type", "next")
    )
    command = [
        "c++",
        "-fsyntax-only",
        "-fpermissive",
        "-isystem",
        jax.ffi.include_dir(),
        "-xc++",
        "-",
    ]
    compiled = subprocess.run(
        command, input="\n".join(lines), capture_output=True, text=True, check=False
    )
    assert compiled.returncode == 0, compiled.stderr


def test_a_closure_keeps_no_tracer(jax_device):
    held = {}
    scale = pyck.jit(lambda x: x * held["weight"])

    def loss(weight):
        held["weight"] = weight
        return scale(jax.numpy.ones(3)).sum() * weight

    assert [jax.jit(jax.grad(loss))(w).item() for w in (1.0, 2.0)] == [6, 12]
    assert jax.grad(loss)(3.0) == 18
