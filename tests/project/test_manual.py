"""Runs every example in the README and docs/, and checks their tables and links.

The blocks of a page that are fenced as `python` run in order, in one namespace. One fenced as
`python device` runs alone on the CUDA emulation and on a GPU, and `python gpu` alone on a GPU only.
Each `cpp` block is a whole program, which must exit with 0. So must each `pyck` command of an
`sh` block. scripts/check-packaging has the ways of installing.
"""

import ast
import re
import shlex
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import pyck
from cpp_support import execute, run
from public_api import describe_parameters
from support.backends import assert_same_bits
from support.basics import needs_gpu

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
OPTIONAL = ("cupy", "dask", "distributed", "h5py", "jax", "safetensors", "torch", "xarray", "zarr")


class Block(NamedTuple):
    page: Path
    line: int
    kind: str
    source: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    def run(self, namespace):
        """Skips the test if the block imports a library that is not installed."""
        tree = ast.increment_lineno(ast.parse(self.source), self.line)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                library = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
                if library in OPTIONAL:
                    pytest.importorskip(library)
        if ".plot(" in self.source:
            pytest.importorskip("matplotlib")
        exec(compile(tree, self.page, "exec"), namespace)
        return namespace


def blocks_in(page):
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, match.start()) + 1, *match.groups())
        for match in FENCE.finditer(text)
    ]


BLOCKS = [block for page in PAGES for block in blocks_in(page)]


def each_block(kind):
    return pytest.mark.parametrize("block", [b for b in BLOCKS if b.kind == kind], ids=str)


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def test_no_block_escapes_under_another_name():
    checked = {"python", "python device", "python gpu", "cpp"}
    assert {block.kind for block in BLOCKS} - {"sh", "cmake", "text", "console"} == checked


@each_page(sorted({block.page for block in BLOCKS if block.kind == "python"}))
def test_the_examples_of_a_page_run_and_draw_its_pictures(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in blocks_in(page):
        if block.kind == "python":
            block.run(namespace)
    for picture in tmp_path.glob("*.png"):
        assert f"](images/{picture.name})" in page.read_text()


@each_block("python device")
def test_an_example_on_device_arrays(device_backend, block):
    block.run({})


@needs_gpu
@pytest.mark.gpu
@each_block("python gpu")
def test_an_example_on_a_gpu(block):
    block.run({})


@each_block("cpp")
def test_a_cpp_example(block):
    run(block.source)


@pytest.mark.parametrize(
    "line",
    [line for b in BLOCKS if b.kind == "sh" for line in re.findall("(?m)^pyck .*", b.source)],
)
def test_an_example_of_the_command(line, tmp_path):
    np.save(tmp_path / "in.npy", np.ones((2, 32, 48), np.float32))
    if "model/" in line:
        (tmp_path / "model").mkdir()
        (tmp_path / "model/config.json").write_text("{}")
        weights = {f"{name}_proj.weight": np.ones((128, 128), "f4") for name in ("a.up", "a.down")}
        save_file = pytest.importorskip("safetensors.numpy").save_file
        save_file(weights, tmp_path / "model/model.safetensors")
    printed = execute([sys.executable, "-m", *shlex.split(line)], cwd=tmp_path)
    assert np.load(tmp_path / "out.npy").sum() == 2 * 32 * 48 if "out.npy" in line else printed


def cheat_sheet_rows():
    """Each row, with the block above its table that makes its arrays."""
    page = ROOT / "docs" / "cheat_sheet.md"
    blocks = blocks_in(page)
    for number, line in enumerate(page.read_text().splitlines(), 1):
        if line.startswith("| `"):
            setup = [block for block in blocks if block.line < number][-1]
            theirs, ours = re.fullmatch(r"\| `(.+)` \| `(.+)` \|", line).groups()
            yield pytest.param(setup, theirs, ours, id=theirs)


@pytest.mark.parametrize(("setup", "theirs", "ours"), list(cheat_sheet_rows()))
def test_a_row_of_the_cheat_sheet(setup, theirs, ours):
    namespace = setup.run({})
    expected, actual = eval(theirs, namespace), eval(ours, namespace)

    assert type(actual) is type(expected)
    rounds = re.search(r"pyck\.ops\.|\.var\(|\.std\(", ours)
    if isinstance(expected, np.ndarray):
        assert actual.strides == expected.strides
        if rounds:
            np.testing.assert_allclose(actual, expected, 1e-6, strict=True)
        else:
            assert_same_bits(actual, expected)
        return
    assert actual.stride() == expected.stride()
    if rounds:
        namespace["torch"].testing.assert_close(actual, expected)
    else:
        assert actual.dtype == expected.dtype
        assert_same_bits(actual.float().numpy(), expected.float().numpy())


def test_the_reference_lists_every_function_with_its_signature():
    text = (ROOT / "docs" / "api.md").read_text()
    for name in pyck.__all__:
        value = getattr(pyck, name)
        is_function = callable(value) and not isinstance(value, type)
        wanted = f"`{name}{describe_parameters(value)}`" if is_function else f"`{name}"
        assert wanted.replace("'", '"') in text


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page(PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)\s]+)\)", FENCE.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_links_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT)})" not in readme] == []


@each_page(PAGES)
def test_no_page_installs_the_unrelated_project_of_the_same_name(page):
    assert not re.search(r"pip3? install (-\S+ )*[\"']?pyck\b", page.read_text())


def test_help_starts_with_an_example_that_runs():
    example = textwrap.dedent(pyck.__doc__.partition("\n")[2].partition("\nNumPy")[0])
    namespace = {}
    exec(example, namespace)
    assert namespace["batch"].shape == (64, 3, 224, 224)
