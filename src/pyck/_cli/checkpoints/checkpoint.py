"""Opens one .safetensors file, or a Hugging Face folder of shards, an index and other files."""

import contextlib
import os
import re
import resource
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pyck._cli.checkpoints import safetensors
from pyck._cli.checkpoints.safetensors import Metadata, Tensor
from pyck._cli.stored import open_regular, require_unchanged

CONFIG = "config.json"
_SINGLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_PICKLES = ("*.bin", "*.pt", "*.pth", "*.ckpt", "*.pkl")
_OF_WEIGHTS = ("*.safetensors", "*.safetensors.index*.json")
# Other copies of the weights and their format, which the new configuration would not describe;
# and the records of the tools that fetched the folder.
_LEFT_OUT = (
    *_OF_WEIGHTS, "pytorch_model*", "tf_model*", "flax_model*", "rust_model*", "consolidated*",
    "original", "onnx", "openvino", "coreml", "*.onnx", "*.onnx_data", "*.gguf", "*.tflite",
    "hf_quant_config.json", ".git", ".cache",
)  # fmt: skip
_NUMBERED = re.compile(r"(.*-)(\d{5})(-of-(\d{5})\.safetensors)")


class Shard(NamedTuple):
    file: BinaryIO
    status: os.stat_result
    metadata: Metadata


@dataclass
class Checkpoint:
    """Shards go by their paths, and other files by theirs within the folder."""

    folder: Path | None = None
    shards: dict[str, Shard] = field(default_factory=dict)
    tensors: dict[str, Tensor] = field(default_factory=dict)
    config: dict[str, Any] | None = None
    index_name: str | None = None
    index: dict[str, Any] = field(default_factory=dict)
    other_files: list[Path] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def require_unchanged(self) -> None:
        for path, shard in self.shards.items():
            require_unchanged(shard.file.fileno(), path, shard.status)


@contextlib.contextmanager
def opened(name: str) -> Iterator[Checkpoint]:
    checkpoint = Checkpoint()
    paths = _survey(Path(name), checkpoint) if os.path.isdir(name) else [name]
    # Every shard stays open, in the input and in the output.
    resource.setrlimit(resource.RLIMIT_NOFILE, 2 * resource.getrlimit(resource.RLIMIT_NOFILE)[1:])
    with contextlib.ExitStack() as stack:
        for path in paths:
            file = stack.enter_context(open_regular(path))
            status = os.fstat(file.fileno())
            tensors, metadata = safetensors.read_header(file, path)
            checkpoint.shards[path] = Shard(file, status, metadata)
            for tensor in tensors:
                if (first := checkpoint.tensors.setdefault(tensor.name, tensor)) is not tensor:
                    raise ValueError(f"{tensor} is in both {first.file} and {path}")
        for listed in checkpoint.index.get("weight_map", ()):
            if listed not in checkpoint.tensors:
                raise ValueError(
                    f"{checkpoint.index_name} lists {listed!r:.200}, which no shard holds"
                )
        yield checkpoint


def sections_of(config: dict[str, Any]) -> list[dict[str, Any]]:
    """The configuration, and those of the model's parts."""
    return [config, *(each for each in config.values() if isinstance(each, dict))]


def is_of_weights(path: Path) -> bool:
    """Whether a file, by its path within a model's folder, is a shard or an index."""
    return len(path.parts) == 1 and _matches(path.name, _OF_WEIGHTS)


def _survey(folder: Path, checkpoint: Checkpoint) -> list[str]:
    """Fills in all but the shards, and returns their paths."""
    names = sorted(os.listdir(folder))
    visible = [name for name in names if not name.startswith(".")]
    shards = [name for name in visible if name.endswith(".safetensors")]
    indices = [name for name in visible if name.endswith(".safetensors.index.json")]
    if _SINGLE in names:  # The order is that of the loaders.
        shards = [_SINGLE]
    elif indices:
        checkpoint.index_name = _INDEX if _INDEX in names else indices[0]
        checkpoint.index = _read_json(folder / checkpoint.index_name)
        shards = _shards_in(checkpoint.index, folder / checkpoint.index_name)
    elif pickles := [name for name in names if not shards and _matches(name, _PICKLES)]:
        raise ValueError(
            f"{folder} has no .safetensors file, and pyck does not load {pickles[0]}, since a "
            "pickle can run code: save the model as safetensors"
        )
    elif missing := _first_missing(shards):
        raise ValueError(f"{folder} lacks {missing!r}, to judge by the names of its other shards")
    if not shards:
        raise ValueError(
            f"{folder} has no .safetensors file: name the folder that holds the weights"
        )

    checkpoint.folder = folder
    if CONFIG in names:
        checkpoint.config = _read_json(folder / CONFIG)
    visited = {folder.resolve()}
    for name in sorted(set(names) - {*shards, CONFIG, checkpoint.index_name}):
        if _matches(name, _LEFT_OUT):
            checkpoint.left_out.append(name)
        else:
            checkpoint.other_files += (
                each.relative_to(folder) for each in _files_at(folder / name, visited)
            )
    return [str(folder / name) for name in shards]


def _first_missing(shards: list[str]) -> str | None:
    """Numbers start at 1, or at 0 if some shard has that."""
    matches = filter(None, map(_NUMBERED.fullmatch, shards))
    present = set(shards)
    for start, end, count in dict.fromkeys(match.group(1, 3, 4) for match in matches):
        first = int(f"{start}00000{end}" not in present)
        names = (f"{start}{k:05}{end}" for k in range(first, first + int(count)))
        if missing := next((name for name in names if name not in present), None):
            return missing
    return None


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _read_json(path: Path) -> dict[str, Any]:
    with open_regular(str(path)) as file:
        text = file.read(safetensors.LONGEST_JSON + 1)
    if len(text) > safetensors.LONGEST_JSON:
        raise ValueError(f"{path} has more than the limit of {safetensors.LONGEST_JSON} bytes")
    return safetensors.parse_object(text, str(path))


def _shards_in(index: dict[str, Any], path: Path) -> list[str]:
    shards = index.get("weight_map")
    if not isinstance(shards, dict) or not isinstance(index.get("metadata") or {}, dict):
        raise ValueError(f"{path} is damaged: its weight_map and its metadata must be objects")
    for name in shards.values():
        if (
            not (isinstance(name, str) and name.isprintable() and name.endswith(".safetensors"))
            or "/" in name
        ):
            raise ValueError(
                f"{path} names {name!r:.200}, which is no .safetensors file of its folder"
            )
    return sorted(set(shards.values()))


def _files_at(path: Path, visited: set[Path]) -> Iterator[Path]:
    """Links are followed, since a Hugging Face cache has nothing else."""
    if not path.is_dir():
        open_regular(str(path)).close()
        yield path
    elif (place := path.resolve()) in visited:
        raise ValueError(f"{path} leads to a folder for a second time: remove the link")
    else:
        visited.add(place)
        for child in sorted(path.iterdir()):
            yield from _files_at(child, visited)
