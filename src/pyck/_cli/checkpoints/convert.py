"""Plans a conversion, writes its files, and reports on it."""

import contextlib
import json
import math
import os
import shutil
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pyck._cli import budget, output
from pyck._cli.checkpoints import layouts, safetensors, selection
from pyck._cli.checkpoints.checkpoint import CONFIG, Checkpoint, is_of_weights, opened
from pyck._cli.checkpoints.pieces import Conversion, File, Pipeline
from pyck._cli.checkpoints.safetensors import CODES, DTYPES, Tensor
from pyck._cli.checkpoints.weights import Block, Weight, weights_of
from pyck._cli.stored import naming
from pyck._cli.text import show_block, show_size
from pyck._quantisation.formats import FORMATS


class Request(NamedTuple):
    to: str  # a format or a dtype
    block: Block | None
    include: Sequence[str]
    exclude: Sequence[str]


class _Plan(NamedTuple):
    conversions: list[Conversion]
    dropped: list[str]
    method: str | None  # of the output's layout, if it is quantised
    shards: dict[str, list[Tensor]]  # the output's, by the paths of the input's


def run(
    source: str, target: str, request: Request, memory: int, force: bool, dry_run: bool
) -> None:
    started = time.perf_counter()
    with opened(source) as checkpoint:
        plan = _plan(checkpoint, request)
        headers = {
            path: safetensors.lay_out(tensors, checkpoint.shards[path].metadata)
            for path, tensors in plan.shards.items()
        }
        sizes = {path: len(headers[path]) + _nbytes(plan.shards[path]) for path in headers}
        before = sum(shard.status.st_size for shard in checkpoint.shards.values())
        summary = (
            f"{_summary(plan, request)}: {show_size(before)} to {show_size(sum(sizes.values()))}"
        )
        if dry_run:
            print(*_fates(checkpoint, plan), f"Would convert {summary}.", sep="\n")
            return

        _check_output(checkpoint, source, target, force)
        pipeline = Pipeline(plan.conversions, budget.room_for_buffers(memory))
        inputs = {
            path: File(shard.file.fileno(), path) for path, shard in checkpoint.shards.items()
        }
        with _new_files(checkpoint, plan, request, target, sizes, force) as outputs:
            for path, (descriptor, name) in outputs.items():
                with naming(name), open(descriptor, "wb", closefd=False) as file:
                    file.write(headers[path])
            with budget.progress_bar(sum(each.traffic for each in plan.conversions)) as bar:
                errors = pipeline.run(inputs, outputs, bar.update)
            checkpoint.require_unchanged()
    print(f"Converted {summary} in {time.perf_counter() - started:.1f} s.")
    _report(errors, [name for name in checkpoint.left_out if not name.startswith(".")])


def _plan(checkpoint: Checkpoint, request: Request) -> _Plan:
    to, config = request.to, checkpoint.config
    sources, dropped = weights_of(checkpoint, request.block)
    chosen = selection.choose(sources, to in FORMATS, request.include, request.exclude)
    block, method = _target_block(request, sources), None
    if to in FORMATS:
        taken, left = (
            [each for each in sources if (each.name in chosen) == wanted]
            for wanted in (True, False)
        )
        method = layouts.choose_method(config, to, block, taken, left)

    def converted(weight: Weight) -> Weight:
        if weight.name not in chosen:
            return layouts.plain(
                weight, CODES[layouts.model_dtype(config)] if weight.format else weight.data.code
            )
        if not weight.format and weight.data.code not in DTYPES:
            raise ValueError(f"pyck cannot convert {weight.data}: --exclude it")
        return (
            layouts.plain(weight, CODES[to])
            if method is None
            else layouts.quantised(weight, to, block, method)
        )

    conversions = [Conversion(each, converted(each)) for each in sources]
    shards: dict[str, list[Tensor]] = {path: [] for path in checkpoint.shards}
    names = set()
    for tensor in (part for each in conversions for part in each.target.tensors):
        if tensor.name in names:
            raise ValueError(
                f"the input already has a tensor {tensor.name!r:.200}, a name that {to} needs"
            )
        names.add(tensor.name)
        shards[tensor.file].append(tensor)
    if checkpoint.index_name:  # A shard may have held only scales.
        shards = {path: tensors for path, tensors in shards.items() if tensors}
    return _Plan(conversions, dropped, method, shards)


def _target_block(request: Request, sources: Sequence[Weight]) -> Block:
    to, block = request.to, request.block
    fixed = FORMATS[to].block if to in FORMATS else None
    if (
        block not in (None, fixed)
        and to != "fp8"
        and not any(each.format in ("fp8", "int8") for each in sources)
    ):
        raise ValueError(
            f"--block {show_block(block or ())} is for fp8, but neither the input nor {to} is that"
        )
    return fixed or block or layouts.DEEPSEEK_BLOCK


def _check_output(checkpoint: Checkpoint, source: str, target: str, force: bool) -> None:
    if checkpoint.folder is None:
        output.check(target, checkpoint.shards[source].status, force)
    elif target.lower().endswith(".safetensors"):
        raise ValueError(f"the input is a folder, so the output must be one too, not {target}")
    else:
        others = {
            *checkpoint.other_files,
            *([Path(CONFIG)] if checkpoint.config is not None else []),
        }
        inputs = [*checkpoint.shards, *(str(checkpoint.folder / each) for each in others)]
        output.check_folder(
            target, source, inputs, lambda path: path in others or is_of_weights(path), force
        )


@contextlib.contextmanager
def _new_files(
    checkpoint: Checkpoint,
    plan: _Plan,
    request: Request,
    target: str,
    sizes: dict[str, int],
    force: bool,
) -> Iterator[dict[str, File]]:
    """The output's shards, with their room reserved. All appear together if the block succeeds."""
    if checkpoint.folder is None:
        ((path, size),) = sizes.items()
        with output.whole_file(target, size, force) as descriptor:
            yield {path: File(descriptor, target)}
        return
    with output.whole_folder(target, force) as folder, contextlib.ExitStack() as stack:
        files = {}
        for path, size in sizes.items():
            name = os.path.basename(path)
            with naming(shown := os.path.join(target, name)):
                files[path] = File(stack.enter_context(open(folder / name, "xb")).fileno(), shown)
            output.reserve(files[path].descriptor, size, shown)
        for other in checkpoint.other_files:
            with naming(os.path.join(target, other)):
                (folder / other).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(checkpoint.folder / other, folder / other)
        for name, value in _descriptions(checkpoint, plan, request):
            with naming(os.path.join(target, name)):
                (folder / name).write_text(json.dumps(value, indent=2) + "\n")
        yield files


def _descriptions(
    checkpoint: Checkpoint, plan: _Plan, request: Request
) -> Iterator[tuple[str, Any]]:
    """The configuration and the index, with the names of their files."""
    if checkpoint.config is not None:
        targets = [each.target for each in plan.conversions]
        dtype = request.to if plan.method is None and not request.include else None
        yield CONFIG, layouts.new_config(checkpoint.config, targets, plan.method, dtype)
    if checkpoint.index_name:
        tensors = sorted(
            (each for shard in plan.shards.values() for each in shard), key=lambda each: each.name
        )
        metadata = {**(checkpoint.index.get("metadata") or {}), "total_size": _nbytes(tensors)}
        weight_map = {each.name: Path(each.file).name for each in tensors}
        yield checkpoint.index_name, {"metadata": metadata, "weight_map": weight_map}


def _nbytes(tensors: Sequence[Tensor]) -> int:
    return sum(each.nbytes for each in tensors)


def _summary(plan: _Plan, request: Request) -> str:
    changed = [each.target for each in plan.conversions if not each.is_copy]
    kind = next((each.kind for each in changed if each.format), request.to)
    layout = f" ({plan.method} layout)" if plan.method == layouts.COMPRESSED else ""
    return f"{len(changed)} of {len(plan.conversions)} tensors to {kind}{layout}"


def _fates(checkpoint: Checkpoint, plan: _Plan) -> Iterator[str]:
    rows = [
        (
            source.name,
            f"{source.kind} {list(source.shape)}",
            "kept" if each.is_copy else f"to {target.kind}",
        )
        for each in sorted(plan.conversions, key=lambda each: each.source.name)
        for source, target in [each]
    ]
    rows += [(name, "of the old format", "left out") for name in plan.dropped]
    rows += [(str(path), "file", "copied") for path in checkpoint.other_files]
    rows += [(name, "file", "left out") for name in checkpoint.left_out]
    rows = [(_printable(name), what, fate) for name, what, fate in rows]
    first, second = (min(max((len(row[k]) for row in rows), default=0), 80) for k in range(2))
    return (f"{name:{first}}  {what:{second}}  {fate}" for name, what, fate in rows)


def _report(errors: dict[str, float], left_out: Sequence[str]) -> None:
    finite = {name: error for name, error in errors.items() if math.isfinite(error)}
    if finite:
        worst = max(finite, key=finite.__getitem__)
        where = f", in {_printable(worst)}" if finite[worst] else ""
        print(f"The worst relative error is {100 * finite[worst]:.3g}%{where}.")
    if others := [name for name in errors if name not in finite]:
        more = f" and {len(others) - 1} more tensors" if others[1:] else ""
        warnings.warn(
            f"the output has infinities or NaNs, in {_printable(others[0])}{more}", stacklevel=1
        )
    if left_out:
        warnings.warn(
            f"left out, as they hold the old weights: {', '.join(map(_printable, left_out))}",
            stacklevel=1,
        )


def _printable(name: str) -> str:
    """A file's text must not reach a terminal as its control codes."""
    return name if name.isprintable() else ascii(name)
