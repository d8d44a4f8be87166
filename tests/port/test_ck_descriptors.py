"""pyck.ck's transforms, descriptors, coordinates and curve: upstream's vectors, and the errors."""

import itertools
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from cpp_support import reference
from pyck import _ext, ck

packed = ck.make_naive_tensor_descriptor_packed
keep = ck.make_pass_through_transform


def transform_of(entry):
    factory = {"merge_v": "merge_transform_v"}.get(entry["op"][:7])
    name = factory + entry["op"][7:] if factory else f"{entry['op']}_transform"
    return getattr(ck, f"make_{name}")(*entry["args"].values())


def descriptor_of(case):
    base = dict(case["base"])
    suffix = {"strided": "", "packed": "_packed", "aligned": "_aligned"}[base.pop("kind")]
    descriptor = getattr(ck, f"make_naive_tensor_descriptor{suffix}")(**base)
    for stage in case["stages"]:
        wiring = ([link[side] for link in stage] for side in ("lower", "upper"))
        descriptor = ck.transform_tensor_descriptor(descriptor, map(transform_of, stage), *wiring)
    return descriptor


def flags(text):
    return [character == "1" for character in text]


def test_transforms_match_upstream():
    cases = reference("ck_transforms.json")["transforms"]
    assert {case["factory"] for case in cases} == {n for n in ck.__all__ if "_transform" in n}
    for case in cases:
        transform = getattr(ck, case["factory"])(**case["args"])
        assert list(transform.upper_lengths) == case["upper_lengths"], case
        assert transform.is_linear == case.get("is_linear", False), case
        assert [list(transform.lower_index(u)) for u in case["upper"]] == case["lower"], case
        assert [transform.is_valid(u) for u in case["upper"]] == flags(case["valid"]), case
        for update in case.get("updates", []):
            moved = np.add(update["from"], update["step"]).astype(int)
            assert list(transform.lower_index(moved)) == update["lower"], case
        assert eval(repr(transform), vars(ck)) == transform == pickle.loads(pickle.dumps(transform))


def test_descriptors_match_upstream():
    for case in reference("ck_descriptors.json")["descriptors"]:
        d = descriptor_of(case)
        assert list(d.lengths) == case["lengths"]
        assert (d.element_size, d.element_space_size) == (
            case["element_size"],
            case["element_space_size"],
        )
        valid, offsets = np.array(flags(case["valid"])), np.array(case["offsets"])
        binding = valid | case["invalid_offsets_binding"]
        assert d.offsets().ravel()[binding].tolist() == offsets[binding].tolist(), case["name"]
        assert [d.offset(i) for i in np.ndindex(d.lengths)] == d.offsets().ravel().tolist()
        assert [d.is_valid(i) for i in np.ndindex(d.lengths)] == valid.tolist()
        assert all(int(offset) in d._value.offset_range() for offset in offsets[valid])
        twin = pickle.loads(pickle.dumps(d))
        assert (twin, hash(twin), twin.element_space_size) == (d, hash(d), d.element_space_size)


def test_coordinates_walk_as_upstream():
    for case in reference("ck_descriptors.json")["descriptors"]:
        d = descriptor_of(case)
        for walk in case.get("walks", []):
            at = ck.make_tensor_coordinate(d, walk["start"])
            assert len(at.hidden_index) == case["num_hidden"]
            for k, step in enumerate([[0] * len(d.lengths), *walk["steps"]]):
                ck.move_tensor_coordinate(d, at, ck.make_tensor_coordinate_step(d, step))
                valid = walk["valid"][k] == "1"
                assert ck.coordinate_has_valid_offset(d, at) == valid
                if valid or case["invalid_offsets_binding"]:
                    assert at.offset == walk["offsets"][k], case["name"]
                    passes = ck.coordinate_has_valid_offset_assuming_visible_index_is_valid(d, at)
                    assert passes == (walk["valid_assuming_visible"][k] == "1")
            assert list(at.index) == walk["final_index"]


def test_curves_match_upstream():
    for case in reference("ck_space_filling_curve.json")["curves"]:
        curve = ck.SpaceFillingCurve(
            *(case[key] for key in ("lengths", "order", "scalars_per_access", "snake"))
        )
        last = curve.num_access - 1
        assert (last + 1, curve.scalar_per_vector) == (
            case["num_access"],
            case["scalar_per_vector"],
        )
        assert [list(curve.index(n)) for n in range(curve.num_access)] == case["indices"]
        assert [list(curve.forward_step(n)) for n in range(last)] == case["forward_steps"]
        assert [list(curve.backward_step(n + 1)) for n in range(last)] == case["backward_steps"]
        assert list(curve.step_between(last, 0)) == case["last_to_first"]


@pytest.mark.parametrize(("kind", "mode"), [("clamp", "edge"), ("reflect", "reflect")])
def test_boundary_transforms_pad_as_numpy(kind, mode):
    for parameters in itertools.product([1, 2, 3, 7], [0, 1, 6, 20], [0, 2, 19]):
        transform = _ext.TransformValue(kind, parameters)
        lower = [transform.lower_index([u])[0] for u in range(*transform.upper_lengths)]
        assert lower == np.pad(np.arange(parameters[0]), parameters[1:], mode).tolist()
        for far in (-(2**63), 2**63 - 1):
            assert 0 <= transform.lower_index([far])[0] < parameters[0]


def test_offsets_past_32_bits_do_not_wrap():
    d = ck.make_naive_tensor_descriptor([65536, 65536], [65536, 1])
    d = ck.transform_tensor_descriptor(d, [ck.make_merge_transform([65536] * 2)], [[1, 0]], [[0]])
    assert (d.element_space_size, d.offset([2**32 - 2])) == (2**32, 2**32 - 1 - 65536)


def test_empty_and_zero_dimensional_descriptors():
    empty = ck.make_naive_tensor_descriptor([3, 0], [5, 1])
    assert (empty.element_space_size, empty.offsets().shape) == (0, (3, 0))
    pads = [keep(3), ck.make_pad_transform(0, 1, 1)]
    padded = ck.transform_tensor_descriptor(empty, pads, [[0], [1]], [[0], [1]])
    assert [padded.is_valid(i) for i in np.ndindex(padded.lengths)] == [False] * 6
    assert (packed([]).offsets().tolist(), packed([]).element_space_size) == (0, 1)


def test_a_stage_is_refused_exactly_when_it_overruns():
    rng = random.Random(0)
    for _ in range(400):
        a, b, n = (rng.randint(1, 9) for _ in range(3))
        transform, lengths = rng.choice(
            [
                (ck.make_xor_transform([a, b]), [a, b]),
                (ck.make_xor_with_modulo_transform([a, b]), [a, b]),
                (ck.make_embed_transform([a, 2], [rng.randint(-1, 2), b]), [n]),
                (ck.make_modulo_transform(a, b), [n]),
                (ck.make_vectorize_transform(a % 3, b), [n]),
                (ck.make_slice_transform(n, min(a, b), max(a, b)), [n]),
                (ck.make_freeze_transform(a), [n]),
            ]
        )
        lower = np.array([transform.lower_index(u) for u in np.ndindex(transform.upper_lengths)])
        wiring = [range(len(lengths))], [range(len(transform.upper_lengths))]
        if lower.size == 0 or ((lower >= 0) & (lower < lengths)).all():
            ck.transform_tensor_descriptor(packed(lengths), [transform], *wiring)
        else:
            with pytest.raises(ValueError, match=r"stage 1: lower dimension \d .* reaches index"):
                ck.transform_tensor_descriptor(packed(lengths), [transform], *wiring)


def test_an_unchecked_pad_is_trusted_until_its_reach_is_checked():
    pad = ck.make_pad_transform(4, 1, 0, True)
    d = ck.transform_tensor_descriptor(packed([4]), [pad], [[0]], [[0]])
    assert (d.offset([0]), d.is_valid([0])) == (-1, True)
    with pytest.raises(
        ValueError, match=r"stage 1: lower dimension 0 .* skipped, reaches index -1"
    ):
        d._value.check_reach()


@pytest.mark.parametrize(
    ("transforms", "lower", "upper", "message"),
    [
        ([keep(4), keep(5)], [[0], [1]], [[0], [1]], "lower dimension 1 has length 6, but .* 5"),
        ([ck.make_merge_transform([6, 4])], [[0, 1]], [[0]], "lower dimension 0 has length 4"),
        (
            [keep(4), ck.make_unmerge_transform([2, 2])],
            [[0], [1]],
            [[0], [1, 2]],
            "lower dimension 1",
        ),
        ([keep(4), keep(4)], [[0], [0]], [[0], [1]], "lower dimension 0 is used twice"),
        ([keep(4), keep(6)], [[0], [1]], [[1], [1]], "upper dimension 1 is used twice"),
        ([keep(4)], [[0]], [[0]], "lower dimension 1 is never used"),
        ([keep(4), keep(6)], [[0], [2]], [[0], [1]], "lower dimension 2 does not exist"),
        ([keep(4), keep(6)], [[0], [1]], [[0], [-1]], "upper dimension -1 does not exist"),
        ([keep(4)], [[0, 1]], [[0]], r"pass_through\(4\) has 1 lower dimensions, but .* \(0, 1\)"),
        ([keep(4), keep(6)], [[0]], [[0], [1]], "there are 2 transforms"),
        ([keep(4), ck.make_pad_transform(6, 2**62, 0)], [[0], [1]], [[0], [1]], "overflows"),
    ],
)
def test_an_inconsistent_stage_names_itself_and_the_dimension(transforms, lower, upper, message):
    d = ck.transform_tensor_descriptor(packed([6, 4]), [keep(6), keep(4)], [[0], [1]], [[1], [0]])
    with pytest.raises(ValueError, match=f"stage 2.*{message}"):
        ck.transform_tensor_descriptor(d, transforms, lower, upper)


def test_a_merge_that_divides_by_zero_names_the_dimension():
    merge = ck.make_merge_transform([3, 0])
    with pytest.raises(ValueError, match=r"stage 1: .* lower dimension 0, which is zero"):
        ck.transform_tensor_descriptor(packed([0, 3]), [merge], [[1, 0]], [[0]])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ck.make_modulo_transform(0, 4), ValueError, r"modulo\(0, 4\).*divisor"),
        (lambda: ck.make_xor_with_modulo_transform([4, 0]), ValueError, "divisor"),
        (lambda: ck.make_xor_transform([4]), ValueError, "number of parameters"),
        (lambda: ck.make_merge_transform([]), ValueError, "at least one"),
        (lambda: ck.make_merge_transform([2**32, 0, 2**32]), ValueError, "overflows"),
        (lambda: ck.make_pad_transform(4, -1, 0), ValueError, "negative"),
        (lambda: ck.make_pad_transform(2**62, 2**62, 0), ValueError, "overflows"),
        (lambda: ck.make_slice_transform(4, 3, 2), ValueError, "ends before"),
        (lambda: ck.make_embed_transform([2, 3, 4], [1]), ValueError, "one coefficient"),
        (lambda: keep(2**63), ValueError, "overflows"),
        (lambda: keep(2.0), TypeError, "integer"),
        (lambda: keep(2).lower_index([]), ValueError, "one entry"),
        (lambda: packed(4), TypeError, "sequence"),
        (lambda: packed([2, -1]), ValueError, "stage 0.*negative"),
        (lambda: packed([2**32, 2**32]), ValueError, "stage 0.*overflows"),
        (lambda: ck.make_naive_tensor_descriptor([3, 3], [2**62, 1]), ValueError, "stage 0.*overf"),
        (lambda: ck.make_naive_tensor_descriptor([3], [1, 1]), ValueError, "stage 0"),
        (lambda: ck.make_naive_tensor_descriptor_aligned([3], 0), ValueError, "stage 0"),
        (lambda: packed([4, 4]).offset([1]), ValueError, "one entry"),
        (lambda: packed([4, 4]).offset([2**62, 0]), ValueError, "overflows"),
        (lambda: ck.make_tensor_coordinate_step(packed([4]), [1, 1]), ValueError, "one entry"),
        (lambda: ck.transform_tensor_descriptor(None, [], [], []), TypeError, "descriptor"),
        (lambda: ck.SpaceFillingCurve([4, 6], [0, 1], [1, 4]), ValueError, "dimension 1"),
        (lambda: ck.SpaceFillingCurve([4, 6], [0, 1], [0, 1]), ValueError, "dimension 0"),
        (lambda: ck.SpaceFillingCurve([4, 6], [0, 0], [1, 1]), ValueError, "each dimension"),
        (lambda: ck.SpaceFillingCurve([4], [0], [2]).forward_step(1), ValueError, "no access 2"),
        (lambda: packed([0]).plot(), ValueError, "a picture holds"),
    ],
)
def test_bad_arguments_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_pictures_show_each_valid_offset_and_each_access():
    pytest.importorskip("matplotlib")
    pad = ck.make_left_pad_transform(3, 1)
    d = ck.transform_tensor_descriptor(packed([2, 3]), [keep(2), pad], [[0], [1]], [[0], [1]])
    curve = ck.SpaceFillingCurve([2, 4], [0, 1], [1, 2])
    expected = [
        [(1, 0), (2, 0), (3, 0), (1, 1), (2, 1), (3, 1)],
        [(0.5, 0), (2.5, 0), (2.5, 1), (0.5, 1)],
    ]
    for figure, places in zip((d.plot(), curve.plot()), expected, strict=True):
        labels = {t.get_text(): t.get_position() for t in figure.axes[0].texts if t.get_text()}
        assert labels == {str(number): place for number, place in enumerate(places)}
    for lengths in ([], [3], [2, 2, 2], [50, 3]):
        whole = ck.SpaceFillingCurve(lengths, range(len(lengths)), [1] * len(lengths))
        assert whole.plot().axes
        assert packed(lengths).plot()._repr_png_().startswith(b"\x89PNG")


def test_ck_and_matplotlib_are_imported_on_first_use():
    code = (
        "import sys, pyck; assert 'pyck.ck' not in sys.modules; "
        "assert pyck.ck is sys.modules['pyck.ck']; assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
