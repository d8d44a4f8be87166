"""Lists pyck's public names, signatures and command-line arguments.

After adding one, renew the snapshot:

python tests/public_api.py > tests/public_api.txt
"""

import argparse
import dataclasses
import inspect
import re

import numpy as np

import pyck
from pyck import ck, ck_tile
from pyck._cli import commands

MODULES = (pyck, pyck.ops, ck, ck_tile)

# Functions make these, so their constructors are private.
MADE_BY_FUNCTIONS = (
    pyck.DeviceArray,
    pyck.View,
    ck.TensorCoordinate,
    ck.TensorCoordinateStep,
    ck.TensorDescriptor,
    ck.Transform,
)

# Special methods that every class has, or that come and go with Python's version.
PLUMBING = re.compile(r"__(annotate\w*|(del|set)attr|eq|hash|(post_)?init|reduce|replace|repr)__")


def unnamed_classes():
    """The classes that users get from functions, but cannot import."""
    policy = ck_tile.DefaultTranspose("float16")
    quad = policy.QuadInputEncoding(16)
    return {
        "pyck.view()": type(pyck.view(np.zeros(1))),
        "pyck.ck_tile.DefaultTranspose.ValidationTraits()": type(policy.ValidationTraits(quad)),
        "pyck.ck_tile.DefaultTranspose.ValidationTraitsImpl()": type(
            policy.ValidationTraitsImpl(quad, False, 16)
        ),
        "pyck.ck_tile.OutputTileDistributionTraits()": type(
            ck_tile.OutputTileDistributionTraits(quad, "float16")
        ),
    }


def describe_parameters(function, *, skip=0):
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def is_protocol(kind, name):
    """Whether `name` is a special method of ours, through which an operator or a library calls."""
    value = inspect.getattr_static(kind, name)
    is_ours = inspect.isfunction(value) or isinstance(value, property)
    return is_ours and name.startswith("__") and not PLUMBING.fullmatch(name)


def describe_members(prefix, kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    for name in sorted({*dir(kind), *(field.name for field in fields)}):
        value = getattr(kind, name, None)
        if not name.startswith("_"):
            called = describe_parameters(value, skip=1) if callable(value) else ""
            yield f"{prefix}.{name}{called}"
        elif is_protocol(kind, name):
            yield f"{prefix}.{name}"


def describe_module(module):
    for name in sorted(module.__all__):
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        is_called = callable(value) and value not in MADE_BY_FUNCTIONS
        yield path + (describe_parameters(value) if is_called else "")
        if isinstance(value, type):
            yield from describe_members(path, value)


def describe_command(parser):
    """A line for each flag, and one for the positional arguments, whose order matters."""
    positionals = []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from describe_command(subparser)
        elif not action.option_strings:
            positionals.append(f"<{action.dest}>{action.nargs or ''}")
        elif action.dest != "help":
            need = "required" if action.required else f"default: {action.default}"
            value = "" if action.nargs == 0 else f" VALUE ({need})"
            yield from (f"$ {parser.prog} {flag}{value}" for flag in action.option_strings)
    yield " ".join(["$", parser.prog, *positionals])


def describe_all():
    for module in MODULES:
        yield from describe_module(module)
    for prefix, kind in unnamed_classes().items():
        yield from describe_members(prefix, kind)
    yield from describe_command(commands._parser())


if __name__ == "__main__":
    print(*describe_all(), sep="\n")
