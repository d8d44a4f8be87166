"""Writes the numbers and names of the reference vectors as C++."""

import math
import re

SCALARS = {"f16": "half_t", "f32": "float", "f64": "double", "i8": "int8_t", "i32": "int32_t"}


def name(text):
    assert re.fullmatch(r"[A-Za-z]\w*", text), f"{text!r} is not an identifier"
    return text


def number(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(value)
    return "kNaN" if math.isnan(float(value)) else repr(float(value))


def numbers(values):
    """A comma-separated list, with nested lists flattened."""
    return ", ".join(
        filter(None, (numbers(v) if isinstance(v, list) else number(v) for v in values))
    )


def sequence(values):
    return f"Sequence<{numbers(values)}>"


def index(values):
    return f"make_multi_index({numbers(values)})"


def tuple_of(items):
    return f"make_tuple({', '.join(items)})"


def argument(value, static=False):
    """An argument of a factory."""
    if isinstance(value, bool):
        return f"integral_constant<bool, {number(value)}>{{}}"
    if isinstance(value, list):
        return tuple_of(argument(entry, static) for entry in value)
    return f"Number<{number(value)}>{{}}" if static else number(value)


def transform(case, static=False):
    op, version = re.fullmatch(r"(\w+?)(_v\d\w+)?", name(case["op"])).groups("")
    factory = f"make_{op}_transform{version}"
    return f"{factory}({', '.join(argument(value, static) for value in case['args'].values())})"


def stage(transforms, static=False):
    """The three Tuples that describe one stage."""
    lower, upper = ([f"{sequence(t[side])}{{}}" for t in transforms] for side in ("lower", "upper"))
    return ", ".join(map(tuple_of, [(transform(t, static) for t in transforms), lower, upper]))


def descriptor(case):
    base, static = dict(case["base"]), case["static"]
    suffix = {"strided": "", "packed": "_packed", "aligned": "_aligned"}[base.pop("kind")]
    arguments = ", ".join(argument(value, static) for value in base.values())
    text = f"make_naive_tensor_descriptor{suffix}({arguments})"
    for transforms in case["stages"]:
        text = f"transform_tensor_descriptor({text}, {stage(transforms, static)})"
    return text


def functor(case):
    return f"op::{name(case['name'])}({numbers(case.get('args', []))})"


def program(header, parts):
    return f'#include "{header}"\n' + "\n".join(parts) + "\n"
