"""The `pyck` command on .npy files. NumPy writes each input and reads each output."""

import errno
import fcntl
import io
import os
import pty
import re
import signal
import stat
import struct
import subprocess
import termios
from pathlib import Path

import einops
import hypothesis.strategies as st
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes
from numpy.lib import format as npy_format

import pyck
from pyck._cli import budget, passes
from support.backends import assert_same_bits
from support.basics import random_array
from support.commands import contents, failing, process

X = random_array((3, 4, 5), "f4")
OLD = b"an older output"


@pytest.fixture(autouse=True)
def files(folder, monkeypatch):
    monkeypatch.setattr(budget, "room_for_buffers", lambda _: 200)  # So that there are slabs.
    np.save("in.npy", X)


@pytest.fixture
def converted(command):
    def run(verb, *words):
        assert command(verb, "in.npy", "out.npy", *words, "--force") == (0, "")
        result = np.load("out.npy", max_header_size=10**6)
        assert result.flags.c_contiguous
        return result

    return run


def after_the_work(monkeypatch, action):
    run = passes.run
    monkeypatch.setattr(passes, "run", lambda *arguments: (run(*arguments), action()))


class TestResults:
    @settings(max_examples=80)
    @given(
        data=st.data(),
        shape=array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5),
        dtype=st.sampled_from(["?", "<f2", ">f4", ">c16", "M8[ms]", "S3", "S401", "u1,>i4", "g"]),
        order=st.sampled_from("CF"),
        version=st.sampled_from([(1, 0), (2, 0), (3, 0)]),
    )
    def test_permute(self, converted, data, shape, dtype, order, version):
        axes = tuple(data.draw(st.permutations(range(len(shape)))))
        x = random_array(shape, dtype).copy(order)
        with open("in.npy", "wb") as file:
            npy_format.write_array(file, x, version)
        assert_same_bits(converted("permute", "--axes", str(axes)), x.transpose(axes))

    @pytest.mark.parametrize("order", "CF")
    @pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
    def test_a_column_major_output(self, command, order, axes):
        np.save("in.npy", X.copy(order))
        assert command("permute", "in.npy", "out.npy", f"--axes={axes}", "--order", "f") == (0, "")
        assert np.load("out.npy").flags.f_contiguous
        assert_same_bits(np.load("out.npy"), X.transpose(axes))

    @pytest.mark.parametrize("order", "CF")
    @pytest.mark.parametrize(
        ("shape", "pattern", "lengths"),
        [
            ((3, 4, 5), "t y x -> y x t", {}),
            ((2, 6, 8), "t (y p) (x q) -> (y x) t (q p)", {"p": 3, "q": 2}),
            ((6, 1, 4), "(a b) 1 c -> a 1 (b c)", {"a": 2}),
            ((2, 3, 4), "... c -> c (...)", {}),
            ((2, 3, 4), "a b c -> (a b c)", {}),
            ((1, 1), "a b -> (b a)", {}),
            ((0, 3), "a b -> b a", {}),
        ],
    )
    def test_rearrange(self, converted, shape, pattern, lengths, order):
        x = random_array(shape, "u2").copy(order)
        np.save("in.npy", x)
        pairs = [f"{name}={length}" for name, length in lengths.items()]
        result = converted("rearrange", pattern, *pairs[:1], "--memory", "1GB", *pairs[1:])
        assert_same_bits(result, einops.rearrange(x, pattern, **lengths))

    @pytest.mark.parametrize(
        ("stored", "wanted"), [("f4", "float16"), (">f4", "float32"), ("u1", ">f8"), (">i2", "?")]
    )
    def test_dtype_casts(self, converted, stored, wanted):
        x = (np.random.default_rng(0).random((7, 9)) * 200).astype(stored)
        np.save("in.npy", x)
        assert_same_bits(converted("permute", "--dtype", wanted), x.T.astype(wanted))

    @pytest.mark.filterwarnings("ignore:Stored array in format")
    @pytest.mark.parametrize(
        ("names", "version"),
        [(["é"], 1), ([f"field{k}" for k in range(4000)], 2), (["温度", "a\\é'"], 3)],
    )
    def test_headers_that_need_a_later_version(self, converted, names, version):
        x = random_array((2, 2), [(name, "u1") for name in names])
        np.save("in.npy", x)
        assert_same_bits(converted("permute"), x.T)
        assert Path("out.npy").read_bytes()[6] == version

    @pytest.mark.parametrize(
        "words",
        [
            "--axes -1,0,1 in.npy out.npy",
            "in.npy out.npy --axes=2,0,1",
            "in.npy --axes 2 0 1 out.npy",
            "--axes -1, 0, 1 -- in.npy out.npy",
        ],
    )
    def test_axes_go_anywhere(self, command, words):
        assert command("permute", *words.split()) == (0, "")
        assert_same_bits(np.load("out.npy"), X.transpose(2, 0, 1))

    def test_items_of_no_bytes(self, converted):
        with open("in.npy", "wb") as file:
            fields = {"descr": "|S0", "fortran_order": False, "shape": (2, 3)}
            npy_format.write_array_header_1_0(file, fields)
        assert converted("permute").shape == (3, 2)

    def test_losses_get_one_warning(self, command):
        with open("in.npy", "wb") as file:
            np.save(file, np.ones((9, 9), "c8"))
            file.write(b"more")
        status, printed = command("permute", "in.npy", "out.npy", "--dtype", "f4")
        assert status == 0
        assert re.fullmatch("pyck: warning: .* 4 bytes after.*\n.*imaginary part\n", printed)


class TestBadInput:
    def test_every_truncation(self, refused):
        whole = Path("in.npy").read_bytes()
        for length in range(len(whole)):
            Path("in.npy").write_bytes(whole[:length])
            refused("in.npy is truncated")

    @pytest.mark.parametrize(
        ("old", "new", "shown"),
        [
            (b"\x93NUMPY", b"1,2,3\n", "not a .npy file"),
            (b"\x93NUMPY", b"PK\x03\x04\0\0", ".npz"),
            (b"NUMPY\x01", b"NUMPY\x04", "version 4.0"),
            (b"NUMPY\x01", b"NUMPY\x02", "header of"),
            (b"(3, 4, 5)", b"(-3,-4,5)", "damaged"),
            (b"(3, 4, 5)", b"(3, 4, 5 ", "damaged"),
            (b"'<f4'", b"'<z4'", "damaged"),
            (b"'<f4'", b"()   ", "damaged"),
            (b"'<f4'", b"'4u1'", "cannot record"),
        ],
    )
    def test_damage(self, refused, old, new, shown):
        Path("in.npy").write_bytes(Path("in.npy").read_bytes().replace(old, new, 1))
        refused(shown)

    def test_a_dtype_that_numpy_saves_but_cannot_load(self, refused, converted):
        x = random_array((3, 4), ml_dtypes.float8_e5m2)
        np.save("in.npy", x)
        refused(r"'<f1' \(float8_e5m2\).*view\('V1'\)")
        np.save("in.npy", x.view("V1"))
        assert_same_bits(converted("permute"), x.view("V1").T)

    @pytest.mark.parametrize("dtype", ["O", "i4,O"])
    def test_pickles(self, refused, dtype):
        np.save("in.npy", np.zeros(3, dtype))
        refused("pickled")

    @pytest.mark.parametrize(
        ("words", "shown"),
        [
            ("permute absent.npy out.npy", "absent.npy: No such file"),
            ("permute . out.npy", "not a regular file"),
            ("permute in.npy absent/out.npy", "absent/out.npy: No such file"),
            ("permute in.npy . --force", "folder"),
            ("permute in.npy absent/", "folder"),
            ("permute in.npy " + "x" * 300, "too long"),
            ("permute in.npy out.npy --axes 1,0", r"\(1, 0\).*\(3, 4, 5\)"),
            ("permute in.npy out.npy --axes 1,2,3", "axis 3"),
            ("permute in.npy out.npy --axes y,x", "--axes.*'y,x'"),
            ("permute in.npy out.npy --dtype bfloat16", "cannot record dtype bfloat16"),
            ("permute in.npy out.npy --dtype float8_e5m2", "cannot record"),
            ("permute in.npy out.npy --dtype U3", "cannot cast"),
            ("permute in.npy out.npy --forc", "--forc"),
            ("rearrange in.npy out.npy a->a", r"\(3, 4, 5\)"),
            ("rearrange in.npy out.npy a b c", "in quotes"),
            ("bench --shape 2,3 --axes 0", r"\(2, 3\)"),
            ("bench --shape 2,3 --dtype object", "references"),
            ("bench --shape 9999999,9999999", "400 TB"),
            ("transpose", "permute"),
        ],
    )
    def test_mistakes(self, refused, words, shown):
        refused(shown, *words.split())

    def test_an_input_that_changes(self, command, monkeypatch):
        after_the_work(monkeypatch, lambda: os.utime("in.npy", (0, 0)))
        assert "changed while" in command("permute", "in.npy", "out.npy")[1]
        assert list(contents()) == ["in.npy"]


@pytest.fixture(params=["unnamed files", "no unnamed files", "no hard links"])
def file_system(request, monkeypatch):
    if request.param != "unnamed files":
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)  # Fails as on an old kernel.
    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", failing(errno.EPERM))


@pytest.mark.usefixtures("file_system")
class TestWholeOrNothing:
    def test_a_new_output_is_all_that_appears(self, command):
        assert command("permute", "in.npy", "out.npy") == (0, "")
        assert sorted(contents()) == ["in.npy", "out.npy"]
        assert os.stat("out.npy").st_mode == os.stat("in.npy").st_mode
        assert_same_bits(np.load("out.npy"), X.T)

    def test_replacing_needs_force_and_keeps_links_and_permissions(self, refused, converted):
        Path("target").write_bytes(OLD)
        os.chmod("target", 0o600)
        os.symlink("target", "out.npy")
        refused("out.npy exists.*--force")
        assert_same_bits(converted("permute"), X.T)
        assert (os.readlink("out.npy"), len(contents())) == ("target", 3)
        assert stat.S_IMODE(os.stat("target").st_mode) == 0o600

    def test_an_output_that_appears_meanwhile_is_kept(self, command, monkeypatch):
        after_the_work(monkeypatch, lambda: Path("out.npy").write_bytes(OLD))
        assert "--force" in command("permute", "in.npy", "out.npy")[1]
        assert (contents()["out.npy"], len(contents())) == (OLD, 2)

    @pytest.mark.parametrize("name", ["./in.npy", "symbolic", "hard"])
    def test_the_input_is_never_the_output(self, refused, name):
        os.symlink("in.npy", "symbolic")
        subprocess.run(["ln", "in.npy", "hard"], check=True)
        refused("is the input", "permute", "in.npy", name, "--force")

    @pytest.mark.parametrize("name", ["absent/../in.npy", "in.npy/../in.npy", "link", "loop"])
    def test_a_path_that_leads_nowhere_is_not_shortened_to_the_input(self, refused, name):
        os.symlink("absent/../in.npy", "link")
        os.symlink("loop", "loop")
        refused(f"{name}: ", "permute", "in.npy", name, "--force")

    def test_links_are_followed_from_their_own_folders(self, converted):
        os.makedirs("a/b")
        os.symlink("a/b", "short")
        os.symlink("short/../link", "out.npy")
        os.symlink("b/new.npy", "a/link")
        converted("permute")
        assert_same_bits(np.load("a/b/new.npy"), X.T)

    def test_a_special_file_is_never_replaced(self, refused):
        os.mkfifo("pipe")
        refused("not a regular file", "permute", "in.npy", "pipe", "--force")

    @pytest.mark.parametrize("call", ["pwritev", "fsync"])
    def test_a_disk_that_fills(self, refused, monkeypatch, call):
        Path("out.npy").write_bytes(OLD)
        monkeypatch.setattr(os, call, failing(errno.ENOSPC))
        refused("out.npy: No space left", "permute", "in.npy", "out.npy", "--force")


class TestAsAProcess:
    @pytest.mark.parametrize(
        ("number", "unnamed"),
        [(signal.SIGKILL, True), (signal.SIGINT, False), (signal.SIGTERM, False)],
    )
    def test_a_signal_during_the_writes_loses_nothing(self, number, unnamed):
        Path("out.npy").write_bytes(OLD)
        before = contents()
        prelude = (
            "import os, signal; write = os.pwritev\n"
            "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
            f"os.pwritev = lambda *a: (write(*a), os.kill(os.getpid(), {number}))[0]\n"
            f"os.O_TMPFILE = os.O_TMPFILE if {unnamed} else os.O_DIRECTORY"
        )
        finished = process("permute", "in.npy", "out.npy", "--force", prelude=prelude)
        assert finished.returncode == -number
        assert finished.stderr == ("" if unnamed else f"pyck: stopped by {number.name}\n")
        assert contents() == before

    def test_a_lack_of_room_is_found_first(self):
        prelude = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))"
        finished = process("permute", "in.npy", "out.npy", prelude=prelude)
        assert finished.returncode == 1
        assert re.fullmatch("pyck: out.npy: .*File too large\n", finished.stderr)
        assert list(contents()) == ["in.npy"]

    @pytest.mark.parametrize("dtype", ["u4", "f8"])
    def test_the_least_memory_that_it_accepts_is_enough(self, dtype):
        x = random_array((5000, 5003), "u4")
        np.save("in.npy", x)
        words = ("permute", "in.npy", "out.npy", "--dtype", dtype, "--memory")
        least = re.fullmatch(r".*512 B.*at least (\d+)MB\n", process(*words, "512").stderr)[1]
        prelude = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
        environment = {**os.environ, "PYCK_NUM_THREADS": "64"}
        finished = process(*words, f"{least}MB", prelude=prelude, env=environment)
        assert (finished.returncode, finished.stderr) == (0, "")
        assert int(re.search(r"VmHWM:\s*(\d+) kB", finished.stdout)[1]) * 1024 < int(least) * 10**6
        assert np.array_equal(np.load("out.npy", "r"), x.T)
        os.remove("in.npy")
        os.remove("out.npy")

    def test_a_closed_stderr_is_no_obstacle(self):
        assert (
            process("permute", "in.npy", "out.npy", preexec_fn=lambda: os.close(2)).returncode == 0
        )
        assert_same_bits(np.load("out.npy"), X.T)

    def test_a_terminal_shows_progress(self):
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
            fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
            assert process("permute", "in.npy", "out.npy", stderr=terminal).returncode == 0
            terminal.write(b"end\n")
            terminal.flush()
            assert b"100%" in screen.readline()


def test_info(command):
    status, printed = command("info")
    assert status == 0
    assert f"threads: {pyck.get_num_threads()}" in printed
    assert re.search("^cpu: (x86-64-v.|neon)", printed, re.MULTILINE)
    assert ("cuda: unavailable: " in printed) == ("cuda" not in pyck.available_backends())


def test_bench(command):
    status, printed = command("bench", "--shape", "4x5x6", "--axes", "2,0,1", "--dtype", "bfloat16")
    assert status == 0
    assert printed.startswith("bfloat16 (4, 5, 6), axes (2, 0, 1): 240 B\n")
    assert [line.split()[0] for line in printed.splitlines()[3:]] == ["copy", "pyck", "NumPy"]


@pytest.mark.parametrize("name", ["out.h5", "out.npz", "out", "-"])
def test_an_output_under_another_name_is_written_with_a_warning(command, name):
    status, printed = command("permute", "in.npy", name)
    assert status == 0
    assert re.fullmatch(r"pyck: warning: .*\.npy (format|file).*\n", printed)
    assert_same_bits(np.load(name), X.T)


@pytest.mark.parametrize(
    ("status", "expected"), [(b"VmRSS:\t2000 kB\n", 2_048_000), (b"Name:\tpyck\n", None)]
)
def test_a_system_that_does_not_tell_the_peak_memory(monkeypatch, status, expected):
    monkeypatch.setattr(budget, "open", lambda *_: io.BytesIO(status), raising=False)
    resident = budget._resident_bytes()
    assert resident == expected if expected else resident > 10**7
