"""pyck.ck_tile's encodings, validation and pictures, against upstream's vectors and a model."""

import dataclasses
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ck_tile_model as model
from cpp_support import reference
from pyck import ck_tile

WORKED_EXAMPLE = ck_tile.tile_distribution_encoding(
    [2], [[2, 3], [2, 2]], [[0], [2, 1]], [[0], [0, 1]], [1, 2], [0, 1]
)
HALVES = ck_tile.DefaultTranspose("float16")


def encoding_of(parts):
    return ck_tile.tile_distribution_encoding(*(parts[name] for name in model.PARTS))


def test_distributions_match_upstream():
    for case in reference("ck_tile_distributions.json")["distributions"]:
        d = ck_tile.make_static_tile_distribution(encoding_of(case["encoding"]))
        assert [list(d.lengths), list(d.y_lengths)] == [case["x_lengths"], case["y_lengths"]]
        assert [list(p) for p in np.ndindex(d.p_lengths)] == case["ps"]
        assert d.indices()[:, case["register"]].tolist() == case["x"]
        for i, ps in enumerate(case["ps"]):
            assert list(d.calculate_index(ps)) == case["x"][i][0]
            assert list(d.calculate_index(ps, case["ys"][-1])) == case["x"][i][-1]
            expected = case["r"][i] if "r" in case else []
            assert list(d.calculate_rs_index_from_ps_index(ps)) == expected


@st.composite
def well_formed_encodings(draw):
    factors = st.lists(st.integers(1, 3), min_size=1, max_size=3)
    rs, hs = draw(factors)[1:], draw(st.lists(factors, min_size=1, max_size=3))
    names = [(major, minor) for major, row in enumerate([rs, *hs]) for minor in range(len(row))]
    *ps, ys = owners = [[] for _ in range(draw(st.integers(2, 4)))]
    for name in draw(st.permutations(names)):
        owners[draw(st.integers(0, len(ps) - (name[0] == 0)))].append(name)
    majors, minors = ([[name[k] for name in owned] for owned in [*ps, ys]] for k in (0, 1))
    parts = [rs, hs, majors[:-1], minors[:-1], majors[-1], minors[-1]]
    return dict(zip(model.PARTS, parts, strict=True))


@given(well_formed_encodings())
def test_the_map_agrees_with_reshaping_and_transposing(parts):
    d = ck_tile.make_static_tile_distribution(encoding_of(parts))
    numbers = np.ravel_multi_index(tuple(np.moveaxis(d.indices(), -1, 0)), d.lengths)
    np.testing.assert_array_equal(numbers, model.held_elements(parts))


def test_an_encoding_is_a_value():
    again = ck_tile.tile_distribution_encoding(*dataclasses.astuple(WORKED_EXAMPLE))
    assert {again, pickle.loads(pickle.dumps(again))} == {WORKED_EXAMPLE}
    with pytest.raises(dataclasses.FrozenInstanceError):
        again.rs_lengths = ()


def test_lists_may_be_empty_or_long():
    nothing = ck_tile.tile_distribution_encoding([], [], [], [], [], [])
    assert ck_tile.make_static_tile_distribution(nothing).indices().shape == (1, 1, 0)
    assert len(HALVES.ValidationTraits(nothing).failures) == 5
    reversal = ck_tile.tile_distribution_encoding(
        [], [[2] * 30 + [1] * 70], [[1] * 30], [range(29, -1, -1)], [], []
    )
    assert ck_tile.make_static_tile_distribution(reversal).calculate_index([3]) == (3 << 28,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rs_lengths": [2, 5]}, r"factor \(0, 1\) is owned by no P and no Y"),
        ({"ys_to_rhs_minor": [1, 1], "hs_lengthss": [[1, 3], [2, 2]]}, r"\(1, 1\) has two owners"),
        ({"ys_to_rhs_major": [1, 3]}, r"factor \(3, 1\), which the encoding lacks"),
        ({"ys_to_rhs_major": [-1, 2]}, r"factor \(-1, 0\), which the encoding lacks"),
        ({"ps_to_rhss_minor": [[0], [0, -1]]}, r"factor \(1, -1\), which the encoding lacks"),
        ({"ys_to_rhs_major": [0, 2]}, r"a Y owns factor \(0, 0\)"),
        ({"hs_lengthss": [[2, 0], [2, 2]]}, r"factor \(1, 1\) must be at least 1"),
        ({"hs_lengthss": [[2, 3], [2**20, 2**20]]}, r"at factor \(2, 1\) the product"),
        (
            {"hs_lengthss": [[2, 3], [2, 2**40]]},
            r"hs_lengthss\[1\] .* overflows a 32-bit",
        ),
        ({"ys_to_rhs_minor": [0]}, "one minor for each major"),
        ({"ps_to_rhss_minor": [[0], [0]]}, "one minor for each major"),
    ],
)
def test_an_ill_formed_encoding_makes_no_distribution(change, message):
    with pytest.raises(ValueError, match=message):
        ck_tile.make_static_tile_distribution(dataclasses.replace(WORKED_EXAMPLE, **change))


def test_bad_arguments_are_named():
    d = ck_tile.make_static_tile_distribution(WORKED_EXAMPLE)
    with pytest.raises(IndexError, match=r"ps=\(0, 6\) lies outside the lengths \(2, 6\)"):
        d.calculate_index([0, 6])
    with pytest.raises(ValueError, match=r"ys=\(1,\) needs one entry for each"):
        d.calculate_index([0, 0], [1])
    with pytest.raises(TypeError, match=r"hs_lengthss\[0\] must be .*, not 4"):
        dataclasses.replace(WORKED_EXAMPLE, hs_lengthss=[4, 4])
    with pytest.raises(TypeError, match="expected a tile_distribution_encoding"):
        HALVES.ValidationTraits(d)
    with pytest.raises(ValueError, match="16, 32 or 64 lanes, not 8"):
        HALVES.QuadInputEncoding(8)


def test_quads_match_upstream():
    for quad in reference("ck_tile_transpose.json")["quads"]:
        policy, size = ck_tile.DefaultTranspose(f"u{quad['bytes']}"), quad["lane_group_size"]
        assert policy.QuadInputEncoding(size) == encoding_of(quad["input"])
        assert policy.QuadOutputEncoding(size) == encoding_of(quad["output"])


def test_validation_matches_upstream_and_names_the_rules_that_fail():
    vectors = reference("ck_tile_transpose.json")
    for case in vectors["cases"] + vectors["upstream_compile_errors"]:
        policy = ck_tile.DefaultTranspose(f"u{case['bytes']}")
        encoding = encoding_of(case["encoding"])
        traits = policy.ValidationTraits(encoding, case["reverse"])
        assert traits.value == bool(traits) == (not traits.failures) == case.get("valid", False)
        assert traits.lane_group_size == case.get("lane_group_size", 0)
        for size, flags in case.get("checks", {}).items():
            match = policy.ValidationTraitsImpl(encoding, case["reverse"], int(size))
            assert [getattr(match, rule) for rule in model.RULES] == flags
            failed = [rule for rule, flag in zip(model.RULES, flags, strict=True) if not flag]
            assert [failure.split(":")[0] for failure in match.failures] == failed


def test_derived_encodings_match_upstream_and_the_instruction():
    triples = model.transposable_encodings(reference("ck_tile_transpose.json"))
    for item_bytes, before, after in triples:
        dtype = f"u{item_bytes}"
        output = ck_tile.OutputTileDistributionTraits(encoding_of(before), dtype)
        back = ck_tile.InputTileDistributionTraits(encoding_of(after), dtype)
        assert output.transposed_dstr_encode == encoding_of(after)
        assert back.transposed_dstr_encode == encoding_of(before)
        assert back.lane_group_size == output.lane_group_size

        lds = np.random.default_rng(0).integers(256**item_bytes, size=model.x_lengths(before))
        held = ck_tile.make_static_tile_distribution(output.transposed_dstr_encode).indices()
        expected = model.read_transposed(before, lds.astype(dtype))
        np.testing.assert_array_equal(lds[held[..., 1], held[..., 0]], expected)


def test_a_refusal_says_what_the_nearest_quad_needs():
    encoding = dataclasses.replace(HALVES.QuadInputEncoding(32), hs_lengthss=[[8], [2, 4, 4]])
    failure = r"suffix_valid_dim0: for 32 lanes, H0 must end with \[4\], but is \[8\]$"
    with pytest.raises(ValueError, match=f"no transposing load takes .*:\n  {failure}"):
        ck_tile.OutputTileDistributionTraits(encoding, "float16")


def test_a_refusal_names_the_factors_that_lanes_and_registers_must_own():
    assert HALVES.ValidationTraitsImpl(WORKED_EXAMPLE, False, 16).failures[-1] == (
        "ps_mapping_valid: for 16 lanes, the last P must end with H1[-3], H0[-1], H1[-2], "
        "but owns H1[0], H0[1]"
    )


def test_validation_takes_any_size_and_ill_formed_encodings():
    floats, bytes_ = map(ck_tile.DefaultTranspose, ["float32", "int8"])
    assert floats.QuadInputEncoding(64) == bytes_.QuadInputEncoding(64)
    unowned = ck_tile.tile_distribution_encoding(
        [], [[3, 4], [1, 4, 4]], [[2, 1, 2]], [[0, 1, 1]], [2], [2]
    )
    assert HALVES.ValidationTraits(unowned).lane_group_size == 16


def labels_of(axes):
    return {text.get_position()[::-1]: text.get_text() for text in axes.texts}


def test_a_picture_shows_each_elements_thread_and_register():
    pytest.importorskip("matplotlib")
    (axes,) = ck_tile.make_static_tile_distribution(WORKED_EXAMPLE).plot().axes
    labels = labels_of(axes)
    assert len(labels) == 24
    held = [(1, 2), (1, 3), (4, 2), (4, 3)]
    assert [labels[x] for x in held] == [f"t4\nr{register}" for register in range(4)]
    assert "2 copies" in axes.get_title()


def test_a_picture_of_a_transpose_shows_both_sides():
    pytest.importorskip("matplotlib")
    before, after = map(labels_of, HALVES.plot(HALVES.QuadInputEncoding(16)).axes)
    for row, column in np.ndindex(4, 16):
        assert before[row, column] == f"t{4 * row + column // 4}\nr{column % 4}"
        assert after[column, row] == f"t{column}\nr{row}"


@pytest.mark.parametrize("lengths", [[1], [5], [256, 64]])
def test_tiles_of_any_size_can_be_drawn(lengths, tmp_path):
    pytest.importorskip("matplotlib")
    majors = range(1, len(lengths) + 1)
    encoding = ck_tile.tile_distribution_encoding(
        [], [[length] for length in lengths], [majors], [[0] * len(lengths)], [], []
    )
    figure = ck_tile.make_static_tile_distribution(encoding).plot()
    figure.savefig(tmp_path / "tile.png")
    assert figure.axes[0].images[0].get_array().size == math.prod(lengths)


def test_a_tile_of_three_dimensions_cannot_be_drawn():
    encoding = ck_tile.tile_distribution_encoding([], [[1], [1], [1]], [], [], [], [])
    with pytest.raises(ValueError, match=r"1 or 2 dimensions .* \(1, 1, 1\)"):
        ck_tile.make_static_tile_distribution(encoding).plot()
