"""transformers loads what `pyck convert` writes, and gets the values that pyck reads from it."""

import pytest

from pyck._cli import budget

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("compressed_tensors")

SIZES = {
    "hidden_size": 256, "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2,
    "vocab_size": 300,
}  # fmt: skip
MODELS = {
    "plain": ("llama", {"intermediate_size": 384}),
    "ragged": ("qwen2", {"intermediate_size": 288, "tie_word_embeddings": True}),
    "experts": ("mixtral", {"intermediate_size": 128, "num_local_experts": 4}),
    "stacked": ("llama4_text", {"intermediate_size": 128, "intermediate_size_mlp": 128}),
}
CAUSAL = transformers.AutoModelForCausalLM


@pytest.fixture(autouse=True)
def memory(monkeypatch):
    """The command would count what the tests before it have used."""
    monkeypatch.setattr(budget, "room_for_buffers", lambda _: 10**8)


def save(model):
    kind, options = MODELS[model]
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES, **options)
    CAUSAL.from_config(config).bfloat16().save_pretrained("model", max_shard_size="500kB")


@torch.no_grad()
def logits(path):
    model, report = CAUSAL.from_pretrained(path, output_loading_info=True)
    assert not any(report.values())
    return model(torch.arange(5, 25)[None]).logits.float()


@pytest.mark.parametrize(
    ("model", "words"),
    [
        *(("plain", f"fp8 --block {block}") for block in ("128x128", "1x128", "row", "tensor")),
        *(("ragged", to) for to in ("fp8", "mxfp8", "mxfp4", "nvfp4")),
        *(("experts", to) for to in ("fp8", "fp8 --block row", "mxfp4")),
        ("experts", "mxfp8 --exclude *.experts.*"),
        ("stacked", "fp8"),
        ("plain", "fp8 --exclude *.q_proj"),
        ("plain", "nvfp4 --include *.mlp.* --include lm_head"),
    ],
)
def test_the_logits_are_those_of_the_restored_weights(command, model, words):
    save(model)
    assert command("convert", "model", "small", "--to", *words.split())[0] == 0
    assert command("convert", "small", "restored", "--to", "bfloat16")[0] == 0
    expected = logits("restored")
    # The loader rounds scales to bfloat16. Quantising itself moves these logits by 3% or more.
    assert (logits("small") - expected).norm() < 0.015 * expected.norm()


@pytest.mark.parametrize(
    ("model", "words"),
    [
        *(("experts", to) for to in ("nvfp4", "mxfp8", "fp8 --block 1x128")),
        ("experts", "mxfp4 --exclude *.experts.*"),
        ("experts", "fp8 --exclude *.experts.2.*"),
        ("experts", "fp8 --block row --exclude *.w2"),
        ("stacked", "mxfp4"),
    ],
)
def test_experts_are_refused_in_layouts_that_the_loader_misreads(refused, capsys, model, words):
    save(model)
    capsys.readouterr()
    refused("would misread", "convert", "model", "small", "--to", *words.split())
