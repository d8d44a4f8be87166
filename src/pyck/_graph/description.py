"""Writes nodes down as the Python that could have made them. The text is for people."""

import itertools
import string
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pyck._ext import Graph, Node, Source
from pyck._graph.stages import Link, Stage

_LONGEST_EXPRESSION = 160

_MOST_PARTS = 6  # of a join, that are shown

_REDUCTIONS = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max"}
_OPERATORS = {
    "add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//",
    "remainder": "%", "power": "**", "equal": "==", "not_equal": "!=", "less": "<",
    "less_equal": "<=", "greater": ">", "greater_equal": ">=", "bitwise_and": "&",
    "bitwise_or": "|", "bitwise_xor": "^", "left_shift": "<<", "right_shift": ">>",
}  # fmt: skip
_PAD_MODES = {
    "clamp": ', "edge"',
    "reflect": ', "reflect"',
    "pad": "",
    "left_pad": "",
    "right_pad": "",
}


def names_of_inputs(graph: Graph, given: Mapping[Source, str]) -> list[str]:
    """One for each source: from `given`, or else a free letter."""
    rounds = itertools.chain([""], map(str, itertools.count(2)))
    taken = set(given.values())
    free = (name for b in rounds for a in string.ascii_lowercase if (name := a + b) not in taken)
    return [given.get(source) or next(free) for source in graph.sources]


def expression_of(root: Node) -> str:
    """In one line, which leaves out the first steps of a long one."""
    graph = Graph([root])
    texts = _texts_of_leaves(graph, names_of_inputs(graph, {}))
    for node in graph.nodes:
        if node.operands:
            template, operands = _step(node)
            is_call = template[0].isalpha()
            parts = [_bare(each, texts) if is_call else texts[each] for each in operands]
            while sum(map(len, parts)) > _LONGEST_EXPRESSION:
                parts[parts.index(max(parts, key=len))] = "(...)"
            texts[node] = (f"({template})" if _is_operator(node) else template).format(*parts)
    return _bare(root, texts)


def _bare(node: Node, texts: Mapping[Node, str]) -> str:
    """Without the brackets that an operator's text has."""
    return texts[node][1:-1] if _is_operator(node) else texts[node]


def steps_of(graph: Graph, inputs: Sequence[str], results: Sequence[str]) -> Iterator[str]:
    """A line for each step, with its dtype and shape."""
    texts = _texts_of_leaves(graph, inputs)
    steps = {node: _step(node) for node in graph.nodes if node.operands}
    used = {*graph.roots}
    for node in reversed(steps):
        used.update(steps[node][1] if node in used else ())
    free = (name for k in itertools.count(1) if (name := f"t{k}") not in inputs)
    named: dict[str, str] = {}
    for node, (template, operands) in steps.items():
        if node not in used:
            continue
        text = template.format(*(texts[each] for each in operands))
        if template != "{}" and text not in named:
            named[text] = next(free)
            yield f"{named[text]} = {text}  # {node.type.dtype} {node.type.shape}"
        texts[node] = named.get(text, text)
    for name, root in zip(results, graph.roots, strict=True):
        yield f"{name} = {texts[root]}"


def _texts_of_leaves(graph: Graph, inputs: Sequence[str]) -> dict[Node, str]:
    return {
        node: inputs[graph.slot_of(node.first)] if node.value is None else _number(node)
        for node in graph.nodes
        if not node.operands
    }


def _number(node: Node) -> str:
    value = np.ndarray((), node.type.held, node.value)[()]
    if isinstance(value, np.character):
        return repr(value.item())
    return "-0.0" if str(value) == "-0.0" else str(value).removesuffix(".0")


def _is_operator(node: Node) -> bool:
    return node.step.kind == "apply" and node.step.detail in _OPERATORS


def _step(node: Node) -> tuple[str, tuple[Node, ...]]:
    """A template, and the nodes that fill it. A move of two stages takes in the one below."""
    kind, detail, operands = node.step.kind, node.step.detail, node.operands
    if kind == "reindex":
        return _move(node)
    if kind == "reduce":
        operation, statistic, axes = detail
        name = _REDUCTIONS[operation] if statistic != "deviations" else "squared_deviations"
        return f"{{}}.{'arg' * (statistic == 'position')}{name}({axes}, keepdims=True)", operands
    if kind == "concatenate":
        shown = operands if len(operands) <= _MOST_PARTS else (operands[0], operands[-1])
        between = ", " if shown is operands else f", ... {len(operands) - 2} more ..., "
        return f"concatenate([{between.join(['{}'] * len(shown))}], {detail[0]})", shown
    if kind == "take":
        return f"take({{}}, {{}}, {detail})", operands
    if kind in ("like", "count"):
        return (
            f"full({node.type.shape}, {{}})" if kind == "like" else f"arange{node.type.shape}",
            operands[:-1],
        )
    if kind != "apply":  # Arithmetic implies these.
        return "{}", operands
    if detail == "view":
        return f"{{}}.view({node.type.dtype})", operands
    if detail.startswith("astype"):
        saturates = ", saturate=True" * (detail != "astype")
        is_implied = node.type.held != node.type.dtype and operands[0].type.dtype == node.type.dtype
        return "{}" if is_implied else f"{{}}.astype({node.type.dtype}{saturates})", operands
    if detail == "power" and operands[0].value is not None:  # It binds tighter than a sign.
        return "({}) ** {}", operands
    if detail in _OPERATORS:
        return f"{{}} {_OPERATORS[detail]} {{}}", operands
    return f"{detail}({', '.join(['{}'] * len(operands))})", operands


def _move(node: Node) -> tuple[str, tuple[Node, ...]]:
    stage, below, shape = node.step.detail, node.operands[0], node.type.shape
    links = [link for link in stage if link.kind != "pass_through"]
    kinds = {link.kind for link in links}
    earlier: Stage = below.step.detail if below.step.kind == "reindex" else ()
    if not kinds:
        axes = [link.lower[0] for link in sorted(stage, key=lambda link: link.upper)]
        return f"{{}}.permute({', '.join(map(str, axes))})", (below,)
    if kinds == {"embed"} and (arguments := _windows(stage, below.type.shape)):
        return f"{{}}.windows({arguments})", (below,)
    if _keeps_order(stage):
        if _is_reshape(stage):
            return f"{{}}.reshape({shape})", below.operands if _is_reshape(earlier) else (below,)
        if _is_index(stage):
            return f"{{}}[{_index(stage, {})}]", (below,)
        if kinds <= {"freeze", "insert"}:
            return f"{{}}.broadcast_to({shape})", (below,)
        if kinds == {"embed"} and all(len(link.upper) == 1 for link in links):
            steps = {link.lower[0]: link for link in links}
            if _is_index(earlier):
                return f"{{}}[{_index(earlier, steps)}]", below.operands
            return f"{{}}[{_index(stage, steps)}]", (below,)
        if len(kinds) == 1 and (mode := _PAD_MODES.get(links[0].kind)) is not None:
            fill = ", constant_values={}" * (len(node.operands) - 1)
            return f"{{}}.pad({list(map(_widths, stage))}{mode}{fill})", node.operands
    return f"{{}}.transform({', '.join(sorted(kinds))})", (below,)


def _keeps_order(stage: Stage) -> bool:
    lower = [axis for link in stage if link.upper for axis in link.lower]
    upper = [axis for link in stage for axis in link.upper]
    return lower == sorted(lower) and upper == sorted(upper)


def _is_made_of(stage: Stage, kinds: set[str]) -> bool:
    others = [link for link in stage if link.kind not in {*kinds, "pass_through", "freeze"}]
    adds_units = all((link.kind, link.parameters) == ("insert", (1,)) for link in others)
    return bool(stage) and adds_units and _keeps_order(stage)


def _is_reshape(stage: Stage) -> bool:
    kinds = {"merge", "unmerge"}
    return _is_made_of(stage, kinds) and any(link.kind in kinds for link in stage)


def _is_index(stage: Stage) -> bool:
    lower = [axis for link in stage for axis in link.lower]
    return _is_made_of(stage, {"slice"}) and lower == sorted(lower)


def _index(stage: Stage, steps: Mapping[int, Link]) -> str:
    """`steps` holds the embed that lies above each stepped axis."""
    items = []
    for kind, numbers, _, upper in stage:
        if kind in ("freeze", "insert"):
            items.append(str(numbers[0]) if kind == "freeze" else "None")
            continue
        begin, end = numbers[1:] if kind == "slice" else (0, None)
        end, step = None if end == numbers[0] else end, ""
        if upper[0] in steps:
            count, stride = steps[upper[0]].parameters
            step = f":{stride}"
            if stride > 0 and begin + count * stride >= numbers[0]:
                end = None
            elif stride < 0:
                end = begin + count * stride if begin + count * stride >= 0 else None
                begin = 0 if begin == numbers[0] - 1 else begin
        items.append(f"{begin or ''}:{'' if end is None else end}{step}")
    return ", ".join(items)


def _windows(stage: Stage, shape: tuple[int, ...]) -> str | None:
    """The arguments of `windows`, if it makes this stage."""
    rows = []
    for link in sorted(stage, key=lambda link: link.upper[-1:]):
        if link.upper[:1] != link.lower or len(link.upper) != 1 + (link.kind == "embed"):
            return None
        if link.kind == "embed":
            count, length, step, dilation = link.parameters
            spare = shape[link.lower[0]] - (length - 1) * dilation - 1
            step = spare + 1 if count == 1 and spare > 0 else step
            if min(step, dilation) < 1 or count != spare // step + 1:
                return None
            rows.append((length, link.lower[0], step, dilation))
    lengths, axes, steps, dilations = zip(*rows, strict=True)
    options = {"step": steps, "dilation": dilations}
    return f"{lengths}, {axes}" + "".join(f", {k}={v}" for k, v in options.items() if max(v) > 1)


def _widths(link: Link) -> tuple[int, ...]:
    widths = link.parameters[1:]
    return (0, *widths) if link.kind == "right_pad" else (*widths, 0, 0)[:2]
