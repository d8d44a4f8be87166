"""Programs written against a release keep working, and what they stored keeps loading."""

import base64
import pickle
import types
from pathlib import Path

import pytest

import pyck
from public_api import MODULES, describe_all
from pyck import ck, ck_tile

HERE = Path(__file__).parent

ENCODING = ck_tile.tile_distribution_encoding([2], [[2, 3]], [[0, 1]], [[0, 1]], [1], [0])
VALUES = {
    "transform": ck.make_pad_transform(4, 1, 2, True),
    "descriptor": ck.transform_tensor_descriptor(
        ck.make_naive_tensor_descriptor([4, 6], [8, 1]),
        [ck.make_merge_transform([4, 6])],
        [[0, 1]],
        [[0]],
    ),
    "packed_descriptor": ck.make_naive_tensor_descriptor_packed([2, 3]),
    "curve": ck.SpaceFillingCurve([4, 8], [1, 0], [1, 2], False),
    "functor": ck.BinaryWithUnaryCombinedOp(ck.Bilinear(2, 3), ck.Relu(), ck.ScaleScaleRelu()),
    "encoding": ENCODING,
    "distribution": ck_tile.make_static_tile_distribution(ENCODING),
    "function": pyck.ops.gelu,
}

# Each line is a name and a pickle in base 64. They stand for users' files: never renew them.
PICKLES = dict(line.split() for line in (HERE / "pickles.txt").read_text().splitlines())


def test_the_public_names_and_signatures_are_those_of_the_snapshot():
    snapshot, now = set((HERE / "public_api.txt").read_text().splitlines()), set(describe_all())

    assert not snapshot - now, "a released name or argument is gone or has changed"
    assert not now - snapshot, "a new name is kept for good: hide it, or see tests/public_api.py"


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_a_module_shows_nothing_that_it_does_not_list(module):
    shown = {name for name in dir(module) if not name.startswith("_")}
    submodules = {
        name
        for name, value in vars(module).items()
        if isinstance(value, types.ModuleType) and value in MODULES
    }

    assert shown - submodules <= set(module.__all__)


def test_no_other_module_of_the_package_is_public():
    package = Path(pyck.__file__).parent
    paths = (path.relative_to(package.parent).with_suffix("") for path in package.rglob("*.py"))
    names = (".".join(path.parts).removesuffix(".__init__") for path in paths)

    assert {name for name in names if "._" not in name} == {each.__name__ for each in MODULES}


@pytest.mark.parametrize("name", VALUES)
def test_a_pickle_from_the_first_release_loads(name):
    assert pickle.loads(base64.b64decode(PICKLES[name])) == VALUES[name]
