"""Upstream's transform, descriptor and curve vectors, as generated programs.

Each function here gives the start of a call to conformance_descriptors.hpp, and the numbers that
the call takes in turn.
"""

import pytest

import cpp_text as cpp
from cpp_support import HOST, ON_GPU, reference, run

pytestmark = pytest.mark.cpp_program

END = 987654321


def pick(case, keys):
    return [case[key] for key in keys.split()]


def counted(*columns):
    """The number of rows, then the rows. A column may be a string of 0s and 1s."""
    lists = (list(map(int, column)) if isinstance(column, str) else column for column in columns)
    rows = [list(row) for row in zip(*lists, strict=True)]
    return [len(rows), *rows]


def transforms(case):
    updates = [pick(update, "from step lower_diff lower") for update in case.get("updates", [])]
    return f"check_transform({cpp.transform(case)}", [
        *pick(case, "num_lower upper_lengths"),
        case.get("is_linear", False),
        case["always_valid"],
        counted(*pick(case, "upper lower valid")),
        counted(updates),
    ]


def magic_division(case):
    numbers = [*pick(case, "multiplier shift"), counted(*pick(case, "dividends quotients"))]
    return f"check_magic_division({cpp.number(case['divisor'])}", numbers


def descriptors(case):
    def walk(w):
        steps = [[0] * len(w["start"]), *w["steps"]]
        positions = counted(steps, *pick(w, "valid offsets valid_assuming_visible"))
        return [w["start"], positions, w["final_index"]]

    return f"check_descriptor({cpp.descriptor(case)}", [
        *pick(case, "lengths element_size element_space_size num_transforms num_hidden"),
        *pick(case, "known_at_compile_time invalid_offsets_binding"),
        counted(*pick(case, "valid offsets"))[1:],
        counted(list(map(walk, case.get("walks", [])))),
    ]


def adaptors(case):
    stages = [f"make_single_stage_tensor_adaptor({cpp.stage(s)})" for s in case["stages"]]
    adaptor = f"chain_tensor_adaptors({', '.join(stages)})" if len(stages) > 1 else stages[0]
    return f"check_adaptor({adaptor}", pick(case, "top_lengths element_size bottom")


def clusters(case):
    lengths, order = map(cpp.sequence, pick(case, "lengths order"))
    call = f"check_adaptor(make_cluster_descriptor({lengths}{{}}, {order}{{}})"
    return call, pick(case, "element_size element_size bottom")


def tile_maps(case):
    tile, shape = (cpp.numbers(pick(case, keys)) for keys in ("m_per_block n_per_block", "M N M01"))
    return f"check_tile_map<{tile}>({shape}", [case["grid_size"], counted(case["tiles"])]


def curves(case):
    lists = ", ".join(map(cpp.sequence, pick(case, "lengths order scalars_per_access")))
    return f"check_curve(SpaceFillingCurve<{lists}, {cpp.number(case['snake'])}>{{}}", [
        *pick(case, "num_access scalar_per_vector indices"),
        counted(*pick(case, "forward_steps backward_steps"))[1:],
        case["last_to_first"],
    ]


@pytest.mark.parametrize("target", [HOST, ON_GPU])
@pytest.mark.parametrize(
    ("file", "kinds", "part", "parts"),
    [
        ("ck_transforms.json", [transforms, magic_division], 0, 1),
        *(("ck_descriptors.json", [descriptors], part, 2) for part in range(2)),
        ("ck_descriptors.json", [adaptors, clusters, tile_maps], 0, 1),
        ("ck_space_filling_curve.json", [curves], 0, 1),
    ],
    ids=["transforms", "even_descriptors", "odd_descriptors", "adaptors", "curves"],
)
def test_upstream_vectors(target, file, kinds, part, parts):
    tests = []
    for kind in kinds:
        for n, case in list(enumerate(reference(file)[kind.__name__]))[part::parts]:
            call, numbers = kind(case)
            tests.append(f"""KERNEL_TEST({kind.__name__}_{n}) {{
                static const long_index_t all[] = {{{cpp.numbers([*numbers, END])}}};
                Numbers numbers(all);
                {call}, numbers);
                CHECK(numbers.Are({END}));
            }}""")

    output = run(cpp.program("conformance_descriptors.hpp", tests), target)

    assert f"{len(tests)} tests, 0 failed checks" in output
