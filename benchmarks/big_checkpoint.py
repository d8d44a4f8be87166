"""Times `pyck convert` on a checkpoint of several times its memory budget, beside `cp`.

Its layers are shaped like those of Llama 3 8B, and hold random bfloat16 values. It needs torch and
safetensors. The files are deleted afterwards.
"""

import argparse
import json
import math
import shutil
import tempfile
from pathlib import Path
from statistics import median_low

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from commands import time_copy, time_pyck
from devices import Cpu

_WIDTH, _HIDDEN, _SHARED = 4096, 14336, 1024
_LAYER = {
    "input_layernorm": (_WIDTH,),
    "self_attn.q_proj": (_WIDTH, _WIDTH),
    "self_attn.k_proj": (_SHARED, _WIDTH),
    "self_attn.v_proj": (_SHARED, _WIDTH),
    "self_attn.o_proj": (_WIDTH, _WIDTH),
    "mlp.gate_proj": (_HIDDEN, _WIDTH),
    "mlp.up_proj": (_HIDDEN, _WIDTH),
    "mlp.down_proj": (_WIDTH, _HIDDEN),
}
_LAYER_BYTES = 2 * sum(map(math.prod, _LAYER.values()))
# Each target, with the most relative error that its values may have.
_TARGETS = {"fp8": 0.03, "mxfp4": 0.13, "nvfp4": 0.1, "float16": 0.001}


def write_model(folder: Path, layers: int) -> None:
    """A shard for each layer."""
    folder.mkdir()
    shards = {}
    for k in range(layers):
        tensors = {
            f"model.layers.{k}.{name}.weight": torch.empty(shape).normal_(0, 0.02).bfloat16()
            for name, shape in _LAYER.items()
        }
        save_file(tensors, folder / (shard := f"model-{k:05}.safetensors"), {"format": "pt"})
        shards.update(dict.fromkeys(tensors, shard))
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (folder / "config.json").write_text(json.dumps({"model_type": "llama", "dtype": "bfloat16"}))


def check(restored: Path, original: Path, bound: float) -> None:
    """Compares the last rows of every tensor."""
    for shard in original.glob("*.safetensors"):
        with safe_open(shard, "pt") as old, safe_open(restored / shard.name, "pt") as new:
            for name in old.offset_keys():
                exact, found = (each.get_slice(name)[-128:].float() for each in (old, new))
                assert (exact - found).norm() <= bound * exact.norm(), name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="on the disk to measure, with room for three such models")
    parser.add_argument("--gigabytes", type=float, default=8, help="the least size (default: 8)")
    parser.add_argument("--memory", default="1GB", help="pyck's budget (default: 1GB)")
    parser.add_argument("--rounds", type=int, default=3, help="the median counts (default: 3)")
    options = parser.parse_args()
    layers = math.ceil(options.gigabytes * 1e9 / _LAYER_BYTES)
    words = ["convert", f"--memory={options.memory}", "--to"]

    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        model, converted, restored = (Path(folder, name) for name in ("in", "out", "restored"))
        write_model(model, layers)
        print(f"{layers * _LAYER_BYTES / 1e9:.3g} GB of bfloat16, --memory {options.memory}")
        print(Cpu(1).hardware)
        for to, bound in _TARGETS.items():
            copies, forth, back = [], [], []
            for _ in range(options.rounds):
                copies.append(time_copy(model, converted))
                forth.append(time_pyck([*words, to], model, converted))
                back.append(time_pyck([*words, "bfloat16"], converted, restored))
                check(restored, model, bound)
                shutil.rmtree(converted)
                shutil.rmtree(restored)
            for way, runs in (("to", forth), ("from", back)):
                print(f"{way} {to}: {median_low(runs).beside(median_low(copies))}", flush=True)


if __name__ == "__main__":
    main()
