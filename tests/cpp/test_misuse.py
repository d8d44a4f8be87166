"""Misuse of namespace ck fails at a static_assert that says what is wrong."""

import re

import pytest

from cpp_support import compile_errors

PRELUDE = """
#include "ck/tensor_operation/gpu/device/impl/device_elementwise_dynamic_vector_dims_impl.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_tensor_slice_transfer.hpp"
using namespace ck;
using Move = tensor_operation::element_wise::PassThrough;
template <index_t... Is> constexpr auto dims = make_tuple(Sequence<Is>{}...);
template <index_t N> constexpr auto pass = make_pass_through_transform(Number<N>{});
constexpr auto fixed = make_naive_tensor_descriptor_packed(make_tuple(Number<2>{}, Number<4>{}));
constexpr auto loose = make_naive_tensor_descriptor_packed(make_tuple(2, 4));
auto memory = make_dynamic_buffer<AddressSpaceEnum::Lds>(static_cast<float*>(nullptr), 8);
StaticBuffer<AddressSpaceEnum::Vgpr, float, 8, true> registers;
template <typename Src, typename Dst, typename Desc, index_t Width, bool AsNaN = false>
using V2 = ThreadwiseTensorSliceTransfer_v2<Src, Dst, decltype(loose), Desc, Sequence<2, 4>,
                                            Sequence<0, 1>, 1, Width, 1, true, AsNaN>;
template <index_t Threads, index_t Width>
using Device = tensor_operation::device::DeviceElementwiseImpl<Tuple<float>, Tuple<float>, Move, 2,
    Threads, 8, 8, 2, 4, Sequence<0, 1>, Sequence<Width>, Sequence<1>>;
"""


def load(
    src="float", dst="float", desc="fixed", width=1, as_nan="false", origin="Sequence<0, 0>{}"
):
    transfer = f"V2<{src}, {dst}, decltype({desc}), {width}, {as_nan}>(loose, {{0, 0}})"
    return f"{transfer}.Run(loose, memory, {desc}, {origin}, registers)"


def stage(transforms, lower, upper):
    return f"transform_tensor_descriptor(fixed, make_tuple({transforms}), {lower}, {upper})"


CURVE = "SpaceFillingCurve<Sequence<4>, Sequence<0>, Sequence<{}>>"

MISUSES = {
    "descriptors": {
        "consume each old dimension exactly once": stage("pass<2>", "dims<0>", "dims<0>"),
        "produce each of the new dimensions": stage("pass<2>, pass<4>", "dims<0, 1>", "dims<1, 1>"),
        "wrong number of lower dimensions": stage(
            "pass<8>", "make_tuple(Sequence<0, 1>{})", "dims<0>"
        ),
        "the index has the wrong number of entries": "fixed.CalculateOffset(make_multi_index(1))",
        "one coefficient for each length": "Embed<Tuple<int, int>, Tuple<int>>{}",
        "of the cluster once": "make_cluster_descriptor(Sequence<2>{}, Sequence<1>{})",
        "a multiple of its scalars per access": f"{CURVE.format(3)}{{}}",
        "start and end at an access": f"{CURVE.format(2)}::GetForwardStep(Number<1>{{}})",
    },
    "vocabulary": {
        "the increment must divide": "static_for<0, 5, 2>{}",
        "outside the Tuple": "make_tuple(1)[Number<1>{}]",
        "a power of two of scalars": "vector_type<float, 3>{}",
        "atomics need Global memory": "memory.AtomicAdd(0, true, 1.f)",
        "access a buffer as its own scalar": "memory.Get<int32x2_t>(0, true)",
    },
    "transfers": {
        "scalars per vector must divide": load(width=3),
        "needs a floating-point destination": load(dst="int", as_nan="true"),
        "the buffer must hold the data type": load(src="double"),
        "descriptor of a StaticBuffer must be made of Numbers": load(desc="loose"),
        "must be a Sequence or a Tuple of Numbers": load(origin="make_multi_index(0, 0)"),
        "outside the StaticBuffer": load(origin="Sequence<1, 0>{}"),
    },
    "operators": {
        "must divide both M0PerThread and M1PerThread": "sizeof(Device<8, 4>)",
        "at most 256 threads": "sizeof(Device<512, 1>)",
        "fewer threads than the cluster": "Device<4, 1>{}",
    },
}


@pytest.mark.parametrize("group", MISUSES)
def test_each_misuse_names_its_rule(group):
    misuses = MISUSES[group]
    functions = (f"void f{n}() {{ (void)({code}); }}\n" for n, code in enumerate(misuses.values()))

    errors = compile_errors(PRELUDE + "".join(functions))

    failed = "\n".join(re.findall(r"error: static.assert.*", errors))
    assert [message for message in misuses if message not in failed] == []
