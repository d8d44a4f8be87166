"""Programs written against a release keep working, and what they stored keeps loading."""

import base64
import inspect
import json
import pickle
import subprocess
import types
from pathlib import Path

import pytest

import pyck
from public_api import MODULES, describe_all
from record_release import RELEASES, as_json, digest_of, evaluated

HERE = Path(__file__).parents[1]

PUBLIC = {*(module.__name__ for module in MODULES), "pyck.torch"}  # The last has no names.

# A record stands for users' programs and files. A release adds a line; no line ever changes.
DIGESTS = {"2012662": "8b42dcd58477d4f7ccbfdd0cce2fa3099afb853b9762536e552b43c8d57d39b7"}

STORED = [
    pytest.param(record, id=f"{release}-{record['value'][:60]}")
    for release in DIGESTS
    for record in map(json.loads, (RELEASES / release / "pickles.jsonl").read_text().splitlines())
]


def test_the_records_of_the_releases_are_as_they_were_made():
    assert {folder.name: digest_of(folder) for folder in RELEASES.iterdir()} == DIGESTS


@pytest.mark.skipif(not (HERE.parent / ".git").exists(), reason="needs the repository's history")
def test_no_commit_has_changed_a_record():
    command = ["git", "log", "--diff-filter=MD", "--format=%h %s", "--", RELEASES]
    assert subprocess.check_output(command, cwd=HERE, text=True) == ""


def by_name(lines):
    """The parameters of each name, or None if it is not called."""
    calls = (
        (line, "") if line.startswith("$") else line.replace("().", ".").partition("(")[::2]
        for line in lines
    )
    return {name: parameters_in(text[:-1]) if text else None for name, text in calls}


def parameters_in(text):
    function = eval(f"lambda {text}: None", vars(pyck.ck).copy())
    return list(inspect.signature(function).parameters.values())


def takes_every_call_of(old, new):
    """It may have gained parameters that a call can leave out, behind the positional ones."""
    positional = [each for each in old if each.kind <= each.VAR_POSITIONAL]
    gained = [each for each in new if each not in old]
    takes_any = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
    return (
        new[: len(positional)] == positional
        and all(each in new for each in old)
        and all(each.default is not each.empty or each.kind in takes_any for each in gained)
    )


@pytest.mark.parametrize(
    ("new", "holds"),
    [
        ("x, axes=None, *, out=None", True),
        ("x, axes=None, more=1, *, other=2, out=None", True),
        ("x, axes=None, *args, out=None, **kwargs", True),
        ("x, more=1, axes=None, *, out=None", False),
        ("x, axes=0, *, out=None", False),
        ("x, axes=None, /, *, out=None", False),
        ("x, axes=None, *, out=None, needed", False),
        ("x, axes=None", False),
    ],
)
def test_a_signature_may_only_grow(new, holds):
    old = parameters_in("x, axes=None, *, out=None")
    assert takes_every_call_of(old, parameters_in(new)) == holds


@pytest.mark.parametrize("release", DIGESTS)
def test_every_released_name_takes_its_released_arguments(release):
    released = by_name((RELEASES / release / "names.txt").read_text().splitlines())
    now = by_name(describe_all())

    assert not released.keys() - now.keys()
    for name, parameters in released.items():
        assert parameters is None or takes_every_call_of(parameters, now[name]), name


def test_the_public_names_and_signatures_are_those_of_the_snapshot():
    snapshot, now = set((HERE / "public_api.txt").read_text().splitlines()), set(describe_all())

    assert not snapshot - now, "a name or argument is gone or has changed"
    assert not now - snapshot, "a new name is kept for good: hide it, or see tests/public_api.py"


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_a_module_shows_nothing_that_it_does_not_list(module):
    shown = {name for name in dir(module) if not name.startswith("_")}
    submodules = {
        name
        for name, value in vars(module).items()
        if isinstance(value, types.ModuleType) and value.__name__ in PUBLIC
    }

    assert shown - submodules <= set(module.__all__)


def test_no_other_module_of_the_package_is_public():
    package = Path(pyck.__file__).parent
    paths = (path.relative_to(package.parent).with_suffix("") for path in package.rglob("*.py"))
    names = (".".join(path.parts).removesuffix(".__init__") for path in paths)

    assert {name for name in names if "._" not in name} == PUBLIC


@pytest.mark.parametrize("record", STORED)
def test_a_released_pickle_loads_as_the_value_that_was_stored(record):
    fresh = evaluated(record["value"])
    is_compared_by_value = fresh == evaluated(record["value"])
    for text in record["pickles"]:
        value = pickle.loads(base64.b64decode(text))
        assert type(value) is type(fresh)
        assert value == fresh or not is_compared_by_value
        assert as_json(evaluated(record["question"], value)) == record["answer"]
