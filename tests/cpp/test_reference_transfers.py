"""Upstream's transfer, kernel and functor vectors, as programs generated from ck_transfers.json."""

import pytest

import cpp_text as cpp
from cpp_support import TARGETS, reference, run

pytestmark = pytest.mark.cpp_program


# Each transfer's template parameters, in order.
TYPES = "SrcData DstData SrcDesc DstDesc"
STATIC_TO_STATIC = f"{TYPES} Op SliceLengths DimAccessOrder DstVectorDim DstScalarPerVector"
TO_REGISTERS = f"{TYPES} SliceLengths DimAccessOrder SrcVectorDim SrcScalarPerVector One"
BOTH_SIDES = (
    "SrcDimAccessOrder DstDimAccessOrder SrcVectorDim DstVectorDim "
    "SrcScalarPerVector DstScalarPerVector"
)
CLUSTER = "DstInMemOps SliceLengths ThreadClusterLengths ThreadClusterArrangeOrder"
TENSORS = "SrcDatas DstDatas SrcDescs DstDescs"
PARAMETERS = {
    "v1r3": f"{STATIC_TO_STATIC} DstInMemOp One DstResetCoordinateAfterRun",
    "v2": f"{TO_REGISTERS} SrcResetCoordinateAfterRun InvalidElementAsNaN",
    "v3": f"SliceLengths DstInMemOp {TYPES} {BOTH_SIDES} One One "
    "SrcResetCoordinateAfterRun DstResetCoordinateAfterRun",
    "v4": TO_REGISTERS,
    "StaticToStatic": STATIC_TO_STATIC,
    "StaticToStatic_IntraRow": f"{STATIC_TO_STATIC} IntraRowSwizzlePerm",
    "StaticToStatic_InterRow": f"{STATIC_TO_STATIC} LowEightRowlaneIdx HighEightRowLaneIdx "
    "IntraRowSwizzlePerm",
    "v4r2": f"Group Op {CLUSTER} {TENSORS} {BOTH_SIDES} SrcOnes DstOnes SrcZeros DstZeros",
    "v7r2": f"Group {TENSORS} Op {CLUSTER} {BOTH_SIDES} SrcZeros DstZeros",
    "device": "InDatas OutDatas Op NumDim BlockSize M0PerBlock M1PerBlock M0PerThread M1PerThread "
    "ThreadClusterArrangeOrder InScalarPerVectorSeq OutScalarPerVectorSeq",
}


def template_argument(value):
    if isinstance(value, list):
        if isinstance(value[0], str):
            return f"Sequence<{', '.join(f'int({template_argument(v)})' for v in value)}>"
        return cpp.sequence(value)
    if isinstance(value, str):
        return cpp.SCALARS.get(value) or f"InMemory::{cpp.name(value)}"
    return cpp.number(value)


def template_arguments(kind, case, **more):
    known = {key: template_argument(value) for key, value in case["params"].items()}
    known |= {"One": "1", "Op": "decltype(element_op)", **more}
    known |= {"SrcDesc": "decltype(src_desc)", "DstDesc": "decltype(dst_desc)"}
    return f"<{', '.join(known[key] for key in PARAMETERS[kind].split())}>"


def threadwise_type(case):
    kind = cpp.name(case["transfer"])
    return f"ThreadwiseTensorSliceTransfer_{kind}{template_arguments(kind, case)}"


def braced(values):
    return f"{{{cpp.numbers(values)}}}"


def declare_descriptors_and_functor(case):
    for side in ("src", "dst"):
        yield f"const auto {side}_desc = {cpp.descriptor(case[f'{side}_desc'])};"
    element_op = cpp.functor(case.get("element_op", {"name": "PassThrough"}))
    yield f"[[maybe_unused]] auto element_op = {element_op};"


def threadwise(n, case):
    kind, params = case["transfer"], case["params"]
    in_registers = {
        "src": kind in ("v1r3", "StaticToStatic"),
        "dst": kind in ("v2", "v4", "StaticToStatic"),
    }
    values = {"src": case["src"], "dst": case["dst_init"]}
    types = {side: cpp.SCALARS[params[f"{side.title()}Data"]] for side in values}
    pointers = (f"[[maybe_unused]] {types[side]}* p_{side}" for side in values)
    yield f"__global__ void kernel_{n}({', '.join(pointers)}) {{"
    yield from declare_descriptors_and_functor(case)
    for side, numbers in values.items():
        invalid = [case[key] for key in [f"{side}_invalid_value"] if key in case]
        arguments = cpp.numbers([len(numbers), *invalid])
        if in_registers[side]:
            yield f"auto {side} = registers_of<{types[side]}>({braced(numbers)});"
        else:
            yield f"auto {side} = make_dynamic_buffer<kGlobal>(p_{side}, {arguments});"
        origin = case.get(f"{side}_origin") or case["src_displacement"]
        static = in_registers[side] or kind == "v4"
        yield f"const auto {side}_origin = {cpp.argument(origin, static)};"

    construct, run_with = {
        "v1r3": ("dst_desc, dst_origin, element_op", "src_desc, src_origin, src, dst_desc, dst"),
        "v2": ("src_desc, src_origin", "src_desc, src, dst_desc, dst_origin, dst"),
        "v3": ("src_desc, src_origin, dst_desc, dst_origin", None),
        "v4": (
            cpp.index(case.get("src_ref", [])),
            "src_desc, src_origin, src, dst_desc, dst_origin, dst",
        ),
        "StaticToStatic": ("element_op", "src_desc, src_origin, src, dst_desc, dst_origin, dst"),
    }[kind]
    yield f"{threadwise_type(case)} transfer({construct});"
    for call in case["script"]:
        member = cpp.name(call["op"])
        arguments = {"Run": run_with, "RunRead": "src_desc, src", "RunWrite": "dst_desc, dst"}.get(
            member
        )
        if arguments is None:
            desc = (
                "" if member == "SetSrcCoord" else "src_desc, " if "Src" in member else "dst_desc, "
            )
            arguments = desc + cpp.index(call.get("step") or call["origin"])
        yield f"transfer.{member}({arguments});"
        for side in values:
            if (offset := call.get(f"{side}_offset")) is not None:
                coordinate = f"transfer.Get{side.title()}Coordinate()"
                yield f"CHECK({coordinate}.GetOffset() == {cpp.number(offset)});"
        if "dst" in call:
            yield f"CHECK(holds(dst, {braced(call['dst'])}));"
    yield f"}}\nTEST(case_{n}) {{"
    for side, numbers in values.items():
        yield f"check::Buffer {side}(values_of<{types[side]}>({braced(numbers)}));"
    yield f"check::launch(kernel_{n}, 1, 1, src.data(), dst.data());\ndst.Fetch();\n}}"


def lane_exchange(n, case):
    yield f"__global__ void kernel_{n}() {{"
    yield from declare_descriptors_and_functor(case)
    for side in ("src", "dst"):
        rows = ", ".join(map(braced, case[side]))
        yield f"const double {side}s[][{len(case[side][0])}] = {{{rows}}};"
    src_type, dst_type = (cpp.SCALARS[case["params"][key]] for key in ("SrcData", "DstData"))
    zeros = [0] * len(case["params"]["SliceLengths"])
    origin = cpp.argument(zeros, static=True)
    yield f"""const auto src = registers_of<{src_type}>(srcs[get_thread_local_1d_id()]);
        StaticBuffer<kVgpr, {dst_type}, {len(case["dst"][0])}, true> dst;
        const {threadwise_type(case)} transfer({cpp.index(zeros)});
        transfer.Run(src_desc, {origin}, src, dst_desc, {origin}, dst);
        CHECK(holds(dst, dsts[get_thread_local_1d_id()]));
        }}
        TEST(case_{n}) {{ check::launch(kernel_{n}, 1, {len(case["src"])}); }}"""


def float_buffers(prefix, arrays):
    for i, values in enumerate(arrays):
        yield f"check::Buffer {prefix}{i}(values_of<float>({braced(values)}));"


def check_buffers(prefix, arrays):
    for i, values in enumerate(arrays):
        yield f"CHECK({prefix}{i}.Fetch() == values_of<float>({braced(values)}));"


def floats(count):
    return f"Tuple<{', '.join(['float'] * count)}>"


def thread_group(n, case):
    """The kernel runs the one thread `only`, or all of them if that is negative."""
    arrays = {"src": case["srcs"], "dst": case["dst_inits"]}
    names = [f"{side}{i}" for side in arrays for i in range(len(arrays[side]))]
    threads = cpp.number(case["params"]["NumThreads"])
    more = {"Group": f"ThisThreadBlock<{threads}>"}
    yield f"""__global__ void kernel_{n}(int only, {", ".join(f"float* {x}" for x in names)}) {{
        if (only >= 0 && only != get_thread_local_1d_id()) return;
        auto element_op = {cpp.functor(case["element_op"])};"""
    for side, values in arrays.items():
        buffers = (
            f"make_dynamic_buffer<kGlobal>({side}{i}, {len(v)})" for i, v in enumerate(values)
        )
        yield f"""auto {side}_descs = {cpp.tuple_of(map(cpp.descriptor, case[f"{side}_descs"]))};
            auto {side}_origins = {cpp.tuple_of(map(cpp.index, case[f"{side}_origins"]))};
            auto {side}_bufs = {cpp.tuple_of(buffers)};"""
        more |= {
            f"{side.title()}Datas": floats(len(values)),
            f"{side.title()}Descs": f"decltype({side}_descs)",
            f"{side.title()}Ones": cpp.sequence([1] * len(values)),
            f"{side.title()}Zeros": cpp.sequence([0] * len(values)),
        }
    kind = cpp.name(case["transfer"])
    yield f"""ThreadGroupTensorSliceTransfer_{kind}{template_arguments(kind, case, **more)}
            transfer(src_descs, src_origins, dst_descs, dst_origins, element_op);
        transfer.Run(src_descs, src_bufs, dst_descs, dst_bufs{", I0" if kind == "v4r2" else ""});
        }}
        TEST(case_{n}) {{
        std::vector<int> writer({len(case["writer"])}, -1);
        for (int only = -1; only < {threads}; ++only) {{"""
    for side, values in arrays.items():
        yield from float_buffers(side, values)
    yield f"""const auto before = dst0.Fetch();
        check::launch(kernel_{n}, 1, {threads}, only, {", ".join(f"{x}.data()" for x in names)});
        const auto after = dst0.Fetch();
        for (size_t i = 0; i < after.size(); ++i) if (after[i] != before[i]) writer[i] = only;
        if (only >= 0) continue;"""
    yield from check_buffers("dst", case["dsts"])
    yield f"}}\nCHECK(writer == std::vector<int>{braced(case['writer'])});\n}}"


def device_elementwise(n, case):
    outputs = case.get("outputs", [[-1]] * len(case["out_strides"]))
    inputs = case.get("inputs", [[0]] * len(case["in_strides"]))
    more = {"InDatas": floats(len(inputs)), "OutDatas": floats(len(outputs))}
    yield f"TEST(case_{n}) {{"
    yield from float_buffers("in", inputs)
    yield from float_buffers("out", [[-1] * len(values) for values in outputs])
    strides = (", ".join(map(braced, case[key])) for key in ("in_strides", "out_strides"))
    pointers = (
        ", ".join(f"{prefix}{i}.data()" for i in range(len(arrays)))
        for prefix, arrays in (("in", inputs), ("out", outputs))
    )
    type_name, _, type_numbers = case["type_string"].rstrip(">").partition("<")
    type_string = f"{cpp.name(type_name)}<{cpp.numbers(map(int, type_numbers.split(', ')))}>"
    assert type_string == case["type_string"]
    yield f"""check::Buffer<index_t> grid_size(1, 0);
        const auto inner = {cpp.functor(case["element_op"])};
        NoteGridSize<decltype(inner)> element_op{{inner, grid_size.data()}};
        tensor_operation::device::DeviceElementwiseImpl{template_arguments("device", case, **more)}
            device;
        const auto argument = device.MakeArgumentPointer({braced(case["lengths"])},
            {", ".join(f"{{{{{text}}}}}" for text in [*strides, *pointers])}, element_op);
        CHECK(device.GetTypeString() == "{type_string}");
        CHECK(device.IsSupportedArgument(argument.get()) == {cpp.number(case["supported"])});"""
    if case["supported"]:
        yield "CHECK(device.MakeInvokerPointer()->Run(argument.get()) == 0);"
        yield "#if !defined(CK_NATIVE_HOST)  // A CPU has boxes, and so a grid, of its own."
        yield f"CHECK(grid_size.Fetch()[0] == {cpp.number(case['grid_size'])});"
        yield "#endif"
        yield from check_buffers("out", outputs)
    yield "}"


def functors(n, case):
    yield f"KERNEL_TEST(case_{n}) {{\nfloat y;"
    for y, *xs in zip(case["y"], *case["x"], strict=True):
        yield f"{cpp.functor(case)}(y, {', '.join(f'float({cpp.number(x)})' for x in xs)});"
        yield f"CHECK(is_close(y, {cpp.number(y)}));"
    yield "}"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("generate", "part", "parts"),
    [
        *((threadwise, part, 3) for part in range(3)),
        (lane_exchange, 0, 1),
        (thread_group, 0, 1),
        (device_elementwise, 0, 1),
        (functors, 0, 1),
    ],
)
def test_upstream_vectors(target, generate, part, parts):
    cases = list(enumerate(reference("ck_transfers.json")[generate.__name__]))[part::parts]
    lines = [line for n, case in cases for line in generate(n, case)]

    output = run(cpp.program("conformance_transfers.hpp", lines), target)

    assert f"{len(cases)} tests, 0 failed checks" in output
