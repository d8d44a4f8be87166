"""The subcommands and their options."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import pyck
from pyck._cli import bench, moves, text
from pyck._cli.checkpoints import convert


class UsageError(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break once another option shared its start.
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def run(words: Sequence[str]) -> None:
    parser = _parser()
    # argparse leaves over the lengths that follow an option.
    options, surplus = parser.parse_known_args(text.join_lists(words, ("--axes", "--shape")))
    if options.command == "rearrange" and not any(word.startswith("-") for word in surplus):
        try:
            options.lengths = text.lengths([*options.lengths, *surplus])
        except ValueError as error:
            raise UsageError(str(error)) from None
    elif surplus:
        parser.error(f"unrecognized arguments: {' '.join(surplus)}")

    if options.command == "info":
        pyck.show_config()
    elif options.command == "bench":
        bench.run(options.shape, options.axes, options.dtype)
    elif options.command == "convert":
        request = convert.Request(options.to, options.block, options.include, options.exclude)
        convert.run(
            options.input, options.output, request, options.memory, options.force, options.dry_run
        )
    else:
        move = (
            moves.permuting(options.axes)
            if options.command == "permute"
            else moves.rearranging(options.pattern, options.lengths)
        )
        fortran = options.command == "permute" and options.order == "F"
        moves.run(
            options.input,
            options.output,
            move,
            options.dtype,
            options.memory,
            options.force,
            fortran,
        )


def _parser() -> _Parser:
    parser = _Parser(prog="pyck", description=pyck.__doc__)
    parser.add_argument("--version", action="version", version=f"pyck {pyck.__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> _Parser:
        return subparsers.add_parser(name, help=summary, description=summary)

    permute = command("permute", "permute the axes of a .npy file of any size")
    _add_axes(permute)
    _add_files(permute)
    permute.add_argument(
        "--order",
        type=lambda word: text.pattern(word).upper(),
        choices=("C", "F"),
        default="C",
        help="of the output's items: C for row-major, F for column-major (default: C)",
    )

    rearrange = command("rearrange", "rearrange a .npy file of any size by an einops pattern")
    _add_files(rearrange)
    rearrange.add_argument("pattern", type=text.pattern, help='in quotes: "t y x -> y x t"')
    rearrange.add_argument(
        "lengths", nargs="*", default=[], metavar="NAME=LENGTH", help="the lengths of split axes"
    )

    _add_conversion(command("convert", "quantise, dequantise or cast a safetensors checkpoint"))

    command("info", "show the back ends, CPU level and threads, and why any back end is missing")

    timing = command("bench", "time one permute on the CPU, beside NumPy and a plain copy")
    timing.add_argument(
        "--shape", type=_reading(text.shape), required=True, help="of the input: 64,224,224,3"
    )
    _add_axes(timing)
    timing.add_argument(
        "--dtype", type=_reading(text.dtype), default="float32", help="(default: float32)"
    )
    return parser


def _add_axes(parser: _Parser) -> None:
    parser.add_argument(
        "--axes",
        type=_reading(text.axes),
        help="the input's axes in their new order, as for np.transpose: 1,2,0 (default: reversed)",
    )


def _add_files(parser: _Parser) -> None:
    parser.add_argument("input", help="the .npy file to read")
    parser.add_argument("output", help="the .npy file to write; it appears whole or not at all")
    parser.add_argument(
        "--dtype",
        type=_reading(text.dtype),
        help="cast to this; a float past an integer's range gives its limit",
    )
    _add_memory_and_force(parser)


def _add_conversion(parser: _Parser) -> None:
    add = parser.add_argument
    add("input", help="a .safetensors file, or a Hugging Face model's folder")
    add("output", help="a file or a folder likewise; it appears whole or not at all")
    add("--to", type=_reading(text.target), required=True, help=", ".join(text.TARGETS))
    add(
        "--block",
        type=_reading(text.block),
        help="of fp8's scales: 128x128 (the default), 1x128, row or tensor. "
        "It is also that of an fp8 input that has no configuration",
    )
    for flag, summary in (
        ("--include", "convert only the tensors whose names match: '*.mlp.*'"),
        ("--exclude", "leave the tensors whose names match"),
    ):
        add(
            flag,
            type=text.pattern,
            action="append",
            default=[],
            metavar="GLOB",
            help=f"{summary}; may be repeated",
        )
    add("--dry-run", action="store_true", help="list each tensor's fate, and write nothing")
    _add_memory_and_force(parser)


def _add_memory_and_force(parser: _Parser) -> None:
    parser.add_argument(
        "--memory",
        type=_reading(text.size),
        default="1GB",
        help="the most resident memory to use: 500MB, 4GiB (default: 1GB)",
    )
    parser.add_argument("--force", action="store_true", help="replace an existing output")


def _reading(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """argparse would replace the message of a ValueError with its own."""

    def checked(word: str) -> Any:
        try:
            return read(word)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return checked
