"""Records what the installed pyck promises, for test_compatibility.py. Run it once for a release:

    python tests/record_release.py COMMIT

It makes a new folder under tests/released, and prints the digest that the tests must be given.
"""

import base64
import hashlib
import json
import pickle
import sys
from pathlib import Path

import numpy as np

import pyck
from public_api import describe_all
from pyck import ck, ck_tile

RELEASES = Path(__file__).parent / "released"
PROTOCOLS = (2, 4)

_TRANSFORMS = """
    pass_through(5); pad(4, 1, 2); pad(4, 1, 2, True); left_pad(4, 1); left_pad(4, 1, True);
    right_pad(4, 2); right_pad(4, 2, True); embed([2, 3], [4, 1]); merge([2, 3]); unmerge([2, 3]);
    freeze(2); insert(3); slice(6, 1, 4); vectorize(2, 3); modulo(3, 7); xor([4, 4]);
    xor_with_modulo([8, 4])
"""
_MATRIX = "ck.make_naive_tensor_descriptor([4, 6], [8, 1])"
_PADDED = (
    f"ck.transform_tensor_descriptor({_MATRIX}, [ck.make_pad_transform(4, 1, 0), "
    "ck.make_unmerge_transform([2, 3])], [[0], [1]], [[2], [0, 1]])"
)
_DESCRIPTORS = [
    _MATRIX,
    _PADDED,
    "ck.make_naive_tensor_descriptor_packed([2, 3])",
    "ck.make_naive_tensor_descriptor_aligned([2, 3], 4)",
    (
        f"ck.transform_tensor_descriptor({_MATRIX}, "
        "[ck.make_merge_transform([4, 6])], [[0, 1]], [[0]])"
    ),
]
_FUNCTORS_WITH_ARGUMENTS = [
    "ck.Scale(0.1)",
    "ck.Power(1, -0.0, 3)",
    "ck.UnaryDivide(7)",
    "ck.UnaryCombinedOp(ck.Neg(), ck.LeakyRelu(0.5))",
    "ck.BinaryWithUnaryCombinedOp(ck.Bilinear(2, 3), ck.Relu(), ck.ScaleScaleRelu())",
    "ck.TrinaryWithUnaryCombinedOp(ck.Add(), ck.Max(), ck.Neg(), ck.Relu(), ck.Scale(2))",
]
_ENCODING = "ck_tile.tile_distribution_encoding([2], [[2, 3]], [[0, 1]], [[0, 1]], [1], [0])"
_POLICY = "ck_tile.DefaultTranspose('float16')"
_QUAD = f"{_POLICY}.QuadInputEncoding(16)"


def evaluated(code, value=None):
    """Code from the record, in which `v` is the value."""
    return eval(code, {"np": np, "pyck": pyck, "ck": ck, "ck_tile": ck_tile, "v": value})


def as_json(answer):
    return json.loads(json.dumps(answer, default=lambda array: array.tolist()))


def digest_of(folder):
    files = sorted(folder.iterdir())
    return hashlib.sha256(b"".join(f.name.encode() + f.read_bytes() for f in files)).hexdigest()


def _samples():
    """The code for a value of each kind that can be pickled, and a question to put to it."""
    for call in _TRANSFORMS.split(";"):
        code = "ck.make_" + call.strip().replace("(", "_transform(", 1)
        yield code, "v.upper_lengths, v.is_linear, v.lower_index([n - 1 for n in v.upper_lengths])"
    for code in _DESCRIPTORS:
        yield code, "v.lengths, v.element_space_size, v.offsets()"
    yield f"ck.make_tensor_coordinate({_PADDED}, [1, 2, 3])", "v.index, v.offset, v.hidden_index"
    yield f"ck.make_tensor_coordinate_step({_PADDED}, [0, -1, 1])", "v.index_diff"
    for snake in (True, False):
        yield f"ck.SpaceFillingCurve([4, 8], [1, 0], [1, 2], {snake})", "v.num_access, v.index(5)"
    plain = [line.removeprefix("pyck.").partition("(")[0] for line in describe_all()]
    plain = [f"{name}()" for name in plain if _is_plain_functor(name)]
    for code in plain + _FUNCTORS_WITH_ARGUMENTS:
        yield code, f"v == {code}"
    yield _ENCODING, "v.rs_lengths, v.hs_lengthss, v.ps_to_rhss_minor, v.ys_to_rhs_major"
    yield f"ck_tile.make_static_tile_distribution({_ENCODING})", "v.lengths, v.indices()"
    yield _POLICY, "v.QuadInputEncoding(32).hs_lengthss"
    yield f"{_POLICY}.ValidationTraits({_QUAD})", "v.value, v.lane_group_size"
    yield f"{_POLICY}.ValidationTraitsImpl({_QUAD}, True, 16)", "v.value, v.dims_valid"
    traits = f"ck_tile.OutputTileDistributionTraits({_QUAD}, 'float16')"
    yield traits, "v.lane_group_size, v.transposed_dstr_encode.hs_lengthss"
    for name in pyck.ops.__all__:
        yield f"pyck.ops.{name}", f"v is pyck.ops.{name}"


def _is_plain_functor(name):
    kind = vars(ck).get(name.removeprefix("ck."))
    return isinstance(kind, type) and hasattr(kind, "_inputs") and "Combined" not in name


def _record_of(code, question):
    value = evaluated(code)
    pickles = [base64.b64encode(pickle.dumps(value, each)).decode() for each in PROTOCOLS]
    answer = as_json(evaluated(question, value))
    return {"value": code, "question": question, "answer": answer, "pickles": pickles}


if __name__ == "__main__":
    folder = RELEASES / sys.argv[1]
    folder.mkdir(parents=True)  # Fails if the release has a record.
    (folder / "names.txt").write_text("".join(f"{line}\n" for line in describe_all()))
    records = (json.dumps(_record_of(*sample)) for sample in _samples())
    (folder / "pickles.jsonl").write_text("".join(f"{record}\n" for record in records))
    print(digest_of(folder))
