"""`pyck convert`. The safetensors library writes each input and reads each output."""

import errno
import json
import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from pyck._cli import budget
from pyck._cli.checkpoints import pieces
from support.backends import assert_same_bits
from support.commands import failing, process
from support.quantised import E4M3, E8M0, dequantise, quantise, weights
from support.typed_arrays import BFLOAT16, dtypes

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors")

UP, DOWN = "model.layers.0.mlp.up_proj.weight", "model.layers.0.mlp.down_proj.weight"
TABLE = "model.embed_tokens.weight"
MODEL = {
    TABLE: weights((50, 256), BFLOAT16, 1),
    UP: weights((384, 256), BFLOAT16, 2),
    DOWN: weights((256, 384), np.float32, 3),
    "model.norm.weight": weights((256,), BFLOAT16, 4),
    "model.positions": np.arange(7),
    "lm_head.weight": weights((50, 256), BFLOAT16, 5),
}
FILE = ("convert", "in.safetensors", "out.safetensors", "--to")
FOLDER = ("convert", "model", "out", "--to")


def save(path, arrays):
    from safetensors.torch import save_file

    tensors = {
        name: torch.tensor(x.view(f"u{x.itemsize}")).view(getattr(torch, x.dtype.name))
        for name, x in arrays.items()
    }
    save_file(tensors, path, {"format": "pt", "note": Path(path).name})


def load(path):
    arrays = {}
    for shard in Path(path).glob("*.safetensors") if os.path.isdir(path) else [path]:
        with safetensors.safe_open(shard, "pt") as file:
            for name, x in ((name, file.get_tensor(name)) for name in file.offset_keys()):
                bits = x.view(getattr(torch, f"uint{8 * x.itemsize}")).numpy().copy()
                arrays[name] = bits.view(*dtypes(str(x.dtype).removeprefix("torch.")))
    return arrays


def save_folder(*shards, **config):
    names = [f"model-{k}.safetensors" for k in range(len(shards))]
    for name, shard in zip(names, shards, strict=True):
        save(f"model/{name}", shard)
    weight_map = {key: name for name, shard in zip(names, shards, strict=True) for key in shard}
    write_json("model/model.safetensors.index.json", {"weight_map": weight_map})
    write_json("model/config.json", {"model_type": "llama", "dtype": "bfloat16", **config})


def write_json(path, value):
    Path(path).write_text(json.dumps(value))


def read_json(path):
    return json.loads(Path(path).read_text())


def assert_holds(path, expected):
    actual = load(path)
    assert set(actual) == set(expected)
    for name, each in expected.items():
        assert_same_bits(actual[name], each, name)


def raw(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def entry(begin=0, end=4, shape=(1,), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


@pytest.fixture(autouse=True)
def files(folder, monkeypatch):
    monkeypatch.setattr(budget, "room_for_buffers", lambda _: 10**6)  # Less than a tensor needs.
    os.mkdir("model")
    save("in.safetensors", MODEL)
    items = list(MODEL.items())
    save_folder(dict(items[:2]), dict(items[2:]))


@pytest.fixture
def run(command):
    def run(*words):
        status, printed = command(*words)
        assert status == 0, printed
        return printed

    return run


@pytest.mark.parametrize("dtype", dtypes("float16 bfloat16 float32"), ids=str)
def test_a_float_dtype_casts_every_float_tensor(run, dtype):
    run(*FOLDER, dtype.name)
    assert_holds(
        "out", {k: x if x.dtype.kind == "i" else x.astype(dtype) for k, x in MODEL.items()}
    )
    assert read_json("out/config.json") == {"model_type": "llama", "dtype": dtype.name}


@pytest.mark.parametrize(
    ("words", "block", "suffixes"),
    [
        ("fp8", (128, 128), ["", "_scale_inv"]),
        ("fp8 --block 1x128", (1, 128), ["", "_scale"]),
        ("fp8 --block row", (1, None), ["", "_scale"]),
        ("fp8 --block tensor", (None, None), ["", "_scale"]),
        ("mxfp8", None, ["", "_scale"]),
        ("mxfp4", None, ["_packed", "_scale"]),
        ("nvfp4", None, ["_packed", "_scale", "_global_scale"]),
    ],
)
def test_the_matrices_are_quantised_and_come_back(run, words, block, suffixes):
    printed = run(*FOLDER, *words.split())
    format, expected, restored, errors = words.split()[0], dict(MODEL), {}, []
    for name in (UP, DOWN):
        x = expected.pop(name).astype("f4")
        data, scales, tensor_scale = quantise(x, format, block)
        stored = scales.view("u1") if scales.dtype == E8M0 else scales
        parts = (
            data,
            stored.reshape(1) if stored.size == 1 else stored,
            1 / np.float32([tensor_scale or 1]),
        )
        expected |= {name + suffix: part for suffix, part in zip(suffixes, parts, strict=False)}
        restored[name] = dequantise(format, data, scales, block, tensor_scale and 1 / parts[2][0])
        errors.append(np.linalg.norm(restored[name] - x) / np.linalg.norm(x))
    assert_holds("out", expected)
    assert re.match(r"Converted 2 of 6 tensors to .*: 64.* kB to .* kB in .* s\.\n", printed)
    assert f"The worst relative error is {100 * max(errors):.3g}%" in printed

    run("convert", "out", "back", "--to", "float32")
    assert_holds(
        "back",
        {k: x if x.dtype.kind == "i" else x.astype("f4") for k, x in MODEL.items()} | restored,
    )
    assert "quantization_config" not in read_json("back/config.json")


def test_a_folder_keeps_its_other_files_and_gets_a_new_index(command):
    os.mkdir("model/extra")
    for name in ("tokenizer.json", "extra/notes.txt", "pytorch_model.bin"):
        Path("model", name).write_text(name)
    status, printed = command(*FOLDER, "nvfp4")
    assert status == 0
    assert "warning: left out, as they hold the old weights: pytorch_model.bin" in printed
    assert Path("out/extra/notes.txt").read_text() == "extra/notes.txt"
    assert [Path("out", name).exists() for name in ("tokenizer.json", "pytorch_model.bin")] == [
        True,
        False,
    ]
    index = read_json("out/model.safetensors.index.json")
    shards = ["model-0.safetensors", "model-1.safetensors"]
    assert index["weight_map"] == {key: name for name in shards for key in load(f"out/{name}")}
    assert index["metadata"]["total_size"] == sum(x.nbytes for x in load("out").values())
    for name in shards:
        with safetensors.safe_open(f"out/{name}", "pt") as file:
            assert file.metadata() == {"format": "pt", "note": name}


def test_ragged_fp8_with_its_scales_in_another_shard_becomes_nvfp4(run):
    data, scales, _ = quantise(weights((130, 288)), "fp8", (128, 128))
    settings = {"quant_method": "fp8", "weight_block_size": [128, 128]}
    save_folder({UP: data}, {f"{UP}_scale_inv": scales}, quantization_config=settings)
    run(*FOLDER, "nvfp4")
    expected = quantise(dequantise("fp8", data, scales, (128, 128)), "nvfp4")
    assert_same_bits(load("out")[f"{UP}_packed"], expected[0])
    assert [path.name for path in Path("out").glob("*.safetensors")] == ["model-0.safetensors"]


def test_a_bare_files_block_is_never_guessed(run, refused):
    save(
        "in.safetensors", {UP: np.ones((130, 128), E4M3), f"{UP}_scale_inv": np.float32([[1], [2]])}
    )
    refused("--block 128x128", *FILE, "float32")
    refused("do not fit blocks of 1x128", *FILE, "float32", "--block", "1x128")
    run(*FILE, "float32", "--block", "128x128")
    assert load("out.safetensors")[UP][:, 0].tolist() == [1] * 128 + [2] * 2


def test_an_unaligned_input_gives_an_aligned_output(run):
    header = {"a": entry(0, 3, [3], "U8"), "b": entry(3, 7, [2], "F16"), "c": entry(7, 7, [0, 2])}
    Path("in.safetensors").write_bytes(raw(header, b"abc" + np.float16([1, -2]).tobytes()))
    run(*FILE, "float32")
    assert_holds(
        "out.safetensors",
        {"a": np.frombuffer(b"abc", "u1"), "b": np.float32([1, -2]), "c": np.zeros((0, 2), "f4")},
    )
    assert Path("out.safetensors").read_bytes().index(np.float32([1, -2]).tobytes()) % 8 == 0


@pytest.mark.parametrize(
    ("words", "taken"),
    [
        ("--exclude *.down_proj.*", [UP]),
        ("--include lm_head --include *up_*", ["lm_head.weight", UP]),
        ("--include model.* --exclude *mlp*", [TABLE]),
        ("--include model.layers.0 --exclude *.up_proj", [DOWN]),
    ],
)
def test_globs(run, words, taken):
    run(*FILE, "fp8", *words.split())
    assert sorted(k for k, x in load("out.safetensors").items() if x.dtype == E4M3) == taken


def test_a_dry_run_lists_each_fate_and_writes_nothing(run):
    printed = run(*FOLDER, "mxfp4", "--dry-run")
    assert re.search(rf"{UP} +bfloat16 \[384, 256\] +to mxfp4\n", printed)
    assert re.search(rf"{TABLE} .* kept\n", printed)
    assert not os.path.exists("out")


def test_an_overflow_is_reported(run):
    save("in.safetensors", {"x": np.float32([1e6])})
    assert "warning: the output has infinities or NaNs, in x" in run(*FILE, "float16")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (pickle.dumps({}), "is a pickle"),
        (b"PK\3\4" + bytes(40), "is a pickle"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ((2**63).to_bytes(8, "little") + b"{}", "truncated"),
        (raw(b"{not json"), "not valid JSON"),
        (raw(b'{"a":' * 100_000), "not valid JSON"),
        (raw(b'{"a": 1, "a": 1}'), "twice"),
        (raw({"__metadata__": [1]}), "__metadata__"),
        (raw({"a": entry()}, b"12"), "truncated"),
        (raw({"a": entry()}, b"123456"), "damaged"),
        (raw({"a": entry(), "b": entry()}, b"1234"), "overlaps"),
        (raw({"a": entry(4, 8)}, b"12345678"), "gap"),
        (raw({"a": entry(shape=[2**62, 2**62])}, b"1234"), "damaged header"),
        (raw({"a": entry(shape=[-1, -1])}, b"1234"), "damaged header"),
        (raw({"a\n\33[2J": entry(dtype="F7")}, b"1234"), r"'a\\n\\x1b\[2J' the unknown dtype 'F7'"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_damaged_file_gets_one_line(refused, data, message):
    Path("in.safetensors").write_bytes(data)
    refused(message, *FILE, "bfloat16")


@pytest.mark.parametrize(
    ("weight_map", "message"),
    [
        ({UP: "../in.safetensors"}, "no .safetensors file of its folder"),
        ({UP: "absent.safetensors"}, "absent.safetensors: No such file"),
        ({"absent": "model-0.safetensors"}, "'absent', which no shard holds"),
        ([], "damaged"),
    ],
)
def test_a_damaged_index(refused, weight_map, message):
    write_json("model/model.safetensors.index.json", {"weight_map": weight_map})
    refused(message, *FOLDER, "fp8")


@pytest.mark.parametrize(
    ("config", "words", "message"),
    [
        ({"model_type": "gpt2"}, "fp8", "Conv1D"),
        ({"quantization_config": {"quant_method": "gptq"}}, "bfloat16", "quantised by 'gptq'"),
        ({}, "fp8 --include *embed*", "not the weight of a linear layer"),
        ({}, "fp8 --block 1x100", "whole blocks of 1x100"),
        ({}, "fp8 --include *.attn.*", "matches no matrix"),
        ({}, "fp8 --exclude up_proj", r"matches no tensor: try '\*up_proj\*'"),
        ({}, "fp8 --exclude *proj*", "no matrix to quantise"),
        ({}, "nvfp4 --block 128x128", "is for fp8"),
        ({}, "int3", "'int3' is none of fp8"),
        ({}, "fp8 --block 128", "cannot read '128' as a block"),
    ],
)
def test_what_cannot_be_done_right_is_refused(refused, config, words, message):
    write_json("model/config.json", config)
    refused(message, *FOLDER, *words.split())


def test_scales_that_pyck_does_not_know_are_refused(refused):
    parts = {f"{UP}_scale": np.ones((4, 1), "f4"), f"{UP}_zero_point": np.ones((4, 1), "i1")}
    save("in.safetensors", {UP: np.ones((4, 4), "i1"), **parts})
    refused("zero_point", *FILE, "bfloat16")


def test_a_folder_of_pickles_is_refused(refused):
    os.mkdir("old")
    Path("old/pytorch_model.bin").write_bytes(pickle.dumps({}))
    refused("a pickle can run code", "convert", "old", "out", "--to", "fp8")


def test_a_missing_shard_is_noticed_without_an_index(run, refused):
    os.remove("model/model.safetensors.index.json")
    for k in range(2):
        os.rename(f"model/model-{k}.safetensors", f"model/m-0000{2 * k + 1}-of-00003.safetensors")
    refused("lacks 'm-00002-of-00003.safetensors'", *FOLDER, "fp8")
    save("model/m-00002-of-00003.safetensors", {"x": np.ones(2, "f4")})
    assert "2 of 7 tensors" in run(*FOLDER, "fp8")


@pytest.mark.parametrize("name", ["notes.txt", "checkpoint-500/model.safetensors", ".git/HEAD"])
def test_force_deletes_no_file_that_it_does_not_replace(run, refused, name):
    Path("model/tokenizer.json").write_text("{}")
    run(*FOLDER, "float16")
    run(*FOLDER, "float32", "--force")
    Path("out", name).parent.mkdir(exist_ok=True)
    Path("out", name).write_text("mine")
    refused(f"holds '{name}', which would be lost", *FOLDER, "fp8", "--force")


def test_an_output_is_replaced_only_by_force_and_only_if_it_is_a_checkpoint(run, refused):
    run(*FOLDER, "float16")
    refused("add --force", *FOLDER, "fp8")
    run(*FOLDER, "fp8", "--force")
    assert load("out")[UP].dtype == E4M3
    assert sorted(os.listdir()) == ["in.safetensors", "model", "out"]
    os.mkdir("photos")
    Path("photos/summer.jpg").touch()
    for target, message in {
        "photos": "would be lost",
        "model": "outside",
        ".": "of the input",
    }.items():
        refused(message, "convert", "model", target, "--to", "fp8", "--force")


@pytest.mark.parametrize("words", [FILE, FOLDER])
@pytest.mark.parametrize("is_replacing", [False, True])
def test_a_failure_leaves_everything_as_it_was(run, refused, monkeypatch, words, is_replacing):
    if is_replacing:
        run(*words, "float16")
    monkeypatch.setattr(pieces._Piece, "_write", failing(errno.ENOSPC))
    refused("No space left", *words, "nvfp4", "--force")


@pytest.mark.parametrize("to", ["nvfp4", "float32"])
def test_a_tensor_larger_than_the_memory(to):
    size = 2 * 10**8
    header = raw({UP: entry(0, size, [10_000, 10_000], "BF16")})
    with open("in.safetensors", "wb") as file:
        file.write(header)
        file.truncate(len(header) + size)
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    done = process(*FILE, to, "--memory", "100MB", prelude=report)
    assert done.returncode == 0, done.stderr
    assert 1024 * int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1]) < 10**8
    os.remove("out.safetensors")
