"""Holds ck_tile's templates to the values that upstream printed, and to gfx950's instruction."""

import itertools
import math

import numpy as np
import pytest

import ck_tile_model as model
from cpp_support import GPU, HOST, ON_GPU, TARGETS, reference, run, run_on_arrays

pytestmark = pytest.mark.cpp_program

ELEMENT = {1: "fp8_t", 2: "half_t", 4: "float"}


def listed(values):
    return ", ".join(map(str, values))


def sequence(values):
    return f"sequence<{listed(values)}>"


def numbers(values):
    return f"tuple<{listed(f'number<{value}>' for value in values)}>"


def encoding_type(encoding):
    r, h, p_major, p_minor, y_major, y_minor = (encoding[part] for part in model.PARTS)
    tuples = (f"tuple<{listed(map(sequence, lists))}>" for lists in (h, p_major, p_minor))
    parts = [sequence(r), *tuples, sequence(y_major), sequence(y_minor)]
    return f"tile_distribution_encoding<{listed(parts)}>"


def same(actual, expected):
    return f"static_assert(std::is_same_v<remove_cvref_t<{actual}>, {expected}>);"


def program(blocks):
    """A program whose one test, `all`, runs each list of statements in a scope of its own."""
    body = "\n".join("{\n" + "\n".join(statements) + "\n}" for statements in blocks)
    return f'#include "ck_tile_probes.hpp"\nTEST(all) {{\n{body}\n}}\n'


def random_items(shape, item_bytes):
    return np.random.default_rng(0).integers(1, 256**item_bytes, shape, f"u{item_bytes}")


@pytest.mark.parametrize("target", TARGETS)
def test_distributions(target):
    cases = reference("ck_tile_distributions.json")["distributions"]
    blocks = [
        [
            f"using E = {encoding_type(case['encoding'])};",
            "using D = decltype(make_static_tile_distribution(E{}));",
            "using Tile = decltype(make_static_distributed_tensor<float>(D{}));",
            "using Ys = decltype(D::get_ys_to_d_descriptor());",
            same("D::DstrEncode", "E"),
            same("decltype(Tile::get_lengths())", numbers(case["x_lengths"])),
            same("decltype(Ys{}.get_lengths())", numbers(case["y_lengths"])),
            f"static_assert(Ys{{}}.get_element_space_size() == {case['thread_buffer_size']});",
            f"static_assert(Tile::get_thread_buffer_size() == {case['thread_buffer_size']});",
            "probe_map<E>();",
        ]
        for case in cases
    ]
    indices = [np.int32([p + y for p in case["ps"] for y in case["ys"]]) for case in cases]

    replies = run_on_arrays(program(blocks), target, "all", *indices)

    for case, reply in zip(cases, replies, strict=True):
        expected = [
            [*x, *xs[0], *(case["r"][i] if "r" in case else []), register]
            for i, xs in enumerate(case["x"])
            for x, register in zip(xs, case["register"], strict=True)
        ]
        actual = np.frombuffer(reply, np.int32).reshape(len(expected), -1)
        assert actual.tolist() == expected, case["name"]


@pytest.mark.parametrize("target", TARGETS)
def test_windows_with_and_without_a_promise_of_vectors(target):
    windows = reference("ck_tile_distributions.json")["windows"]
    cases = [(w, promise) for w in windows for promise in (-1, 4)[: 1 + (w["strides"][1] == 1)]]
    blocks, inputs = [], []
    for case, promise in cases:
        assert model.x_lengths(case["encoding"]) == case["window_lengths"]
        arguments = listed([encoding_type(case["encoding"]), sequence(case["pad"]), promise])
        blocks.append([f"probe_window<{arguments}>();"])
        inputs.append(
            np.int32([*case["lengths"], *case["strides"], *case["origin"], case["threads"]])
        )
        span = 1 + np.dot(np.subtract(case["lengths"], 1), case["strides"])
        inputs.append(np.arange(1, span + 1, dtype=np.float32))

    replies = iter(run_on_arrays(program(blocks), target, "all", *inputs))

    for case, _ in cases:
        registers, stored = (np.frombuffer(next(replies), np.float32) for _ in range(2))
        assert registers.reshape(case["threads"], -1).tolist() == case["registers"]
        expected = np.full_like(stored, -1)
        expected[case["stored_offsets"]] = np.add(case["stored_offsets"], 1)
        np.testing.assert_array_equal(stored, expected)


def quad_checks(quad):
    policy, size = f"DefaultTranspose<{ELEMENT[quad['bytes']]}>", quad["lane_group_size"]
    for side in ("Input", "Output"):
        expected = encoding_type(quad[side.lower()])
        yield same(f"{policy}::Quad{side}Encoding<{size}>", expected)
        yield same(
            f"DefaultTranspose<int>::Quad{8 * quad['bytes']}<{size}>::{side}Encoding", expected
        )


def validation_checks(case):
    element, reverse = ELEMENT[case["bytes"]], str(case["reverse"]).lower()
    yield f"using E = {encoding_type(case['encoding'])};"
    yield f"using Policy = DefaultTranspose<{element}>;"
    traits = f"Policy::ValidationTraits<E, {reverse}>"
    yield f"static_assert({traits}::value == {str(case.get('valid', False)).lower()});"
    yield f"static_assert({traits}::LaneGroupSize == {case.get('lane_group_size', 0)});"
    for size, flags in case.get("checks", {}).items():
        for name, flag in zip([*model.RULES, "value"], [*flags, all(flags)], strict=True):
            impl = f"Policy::ValidationTraitsImpl<E, {reverse}, {size}>"
            yield f"static_assert({'' if flag else '!'}{impl}::{name});"
    if "transposed" in case:
        there, back = ("Input", "Output") if case["reverse"] else ("Output", "Input")
        yield f"using T = {there}TileDistributionTraits<E, {element}>::TransposedDstrEncode;"
        yield same("T", encoding_type(case["transposed"]))
        yield same(f"{back}TileDistributionTraits<T, {element}>::TransposedDstrEncode", "E")


def builder_checks(case):
    element, size = ELEMENT[case["bytes"]], case["lane_group_size"]
    wave, block = listed(case["wave_args"]), listed(case["block_args"])
    yield f"using Wave = LaneGroupTransposeTraits<{element}, {size}>::TileDistribution<{wave}>;"
    yield f"using Block = decltype(InputTileDistributionEncoding<Wave, {block}>());"
    yield same("Wave", encoding_type(case["wave"]))
    yield same(f"decltype(make_transposed_distr_encode<{element}, {size}, {wave}>())", "Wave")
    yield same("Block", encoding_type(case["block"]))
    output = f"OutputTileDistributionTraits<Block, {element}>::TransposedDstrEncode"
    yield same(output, encoding_type(case["block_transposed"]))


# These are all static_asserts, so the emulation would repeat the host.
@pytest.mark.parametrize("target", [HOST, ON_GPU])
def test_quads_validation_derived_encodings_and_builders(target):
    vectors = reference("ck_tile_transpose.json")
    blocks = [
        *map(quad_checks, vectors["quads"]),
        *map(validation_checks, vectors["cases"] + vectors["upstream_compile_errors"]),
        *map(builder_checks, vectors["builders"]),
    ]
    assert "1 tests, 0 failed checks" in run(program(blocks), target)


@pytest.mark.parametrize("target", TARGETS)
def test_load_tile_transpose_fills_registers_as_gfx950_does(target):
    def fits_a_block(item_bytes, encoding):
        threads = model.p_lengths(encoding)
        lds_bytes = math.prod(model.x_lengths(encoding)) * item_bytes
        return len(threads) <= 2 and math.prod(threads) <= 1024 and lds_bytes <= 48 * 1024

    triples = model.transposable_encodings(reference("ck_tile_transpose.json"))
    cases = [(size, encoding) for size, encoding, _ in triples if fits_a_block(size, encoding)]
    assert len(cases) > 20
    if target != GPU:  # The host and its emulation take turns, to save compiling each twice.
        cases = cases[target == HOST :: 2]
    arguments = [(ELEMENT[n], encoding_type(e), math.prod(model.p_lengths(e))) for n, e in cases]
    blocks = [[f"probe_transpose<{listed(each)}>();"] for each in arguments]
    tiles = [random_items(model.x_lengths(encoding), size) for size, encoding in cases]

    replies = iter(run_on_arrays(program(blocks), target, "all", *tiles))

    for (_, encoding), tile in zip(cases, tiles, strict=True):
        assert next(replies) == model.read_transposed(encoding, tile).tobytes(), encoding
        assert next(replies) == tile.T.tobytes(), encoding


@pytest.mark.parametrize("target", TARGETS)
def test_generic_permute(target):
    vectors = reference("ck_tile_permute.json")
    jobs = []  # the case, its template arguments, and its input
    for case in vectors["cases"]:
        items = np.arange(case["total_elements"] if "dst_hash" in case else 0, dtype=np.float32)
        jobs.append((case, ["float", case["block_size"], case["max_ranks"]], items))
    for case in vectors["upstream_permute_tests"]:
        for size in (int(name[2:]) // 8 for name in case["dtypes"]):
            jobs.append((case, [ELEMENT[size], 256, 8], random_items(case["shape"], size)))
    blocks = [[f"probe_permute<{listed(arguments)}>();"] for _, arguments, _ in jobs]
    inputs = [(np.int32(case["shape"]), np.int32(case["perm"]), x) for case, _, x in jobs]

    replies = iter(run_on_arrays(program(blocks), target, "all", *itertools.chain(*inputs)))

    for case, _, x in jobs:
        launch, dst = np.frombuffer(next(replies), np.int64), np.frombuffer(next(replies), x.dtype)
        if "dtypes" in case:
            assert dst.tobytes() == x.transpose(case["perm"]).tobytes(), case
            continue
        names = ("total_elements", "grid", "block", "num_elements", "perm_length", "perm_stride")
        assert launch.tolist() == np.hstack([case[name] for name in names]).tolist()
        if "dst" in case:
            assert dst.tolist() == case["dst"]
        if "dst_hash" in case:
            assert model.hash_of(dst) == case["dst_hash"], case["shape"]
