"""Every entry point gives an array's true values or raises, whatever else the array carries."""

import collections
import contextlib
import importlib
import warnings

import numpy as np
import pytest

import pyck
from pyck import ck, ck_tile

pytestmark = pytest.mark.filterwarnings("ignore")  # torch has one for each unusual tensor.

VALUES = np.arange(16, dtype="f4").reshape(4, 4)
ZEROS = np.zeros_like(VALUES)
same = pyck.fuse(lambda a: a * 1)

# torch can follow these, for gradients and traces. It cannot follow those named "direct".
VERB_MOVES = [
    lambda x: pyck.permute(x, (0, 1)),
    lambda x: pyck.copy(x),
    lambda x: pyck.copy(x, dtype="c16"),
    lambda x: pyck.copy([x])[0],
    lambda x: pyck.rearrange(x, "a b -> a b"),
    lambda x: pyck.view(x).evaluate(),
]
DIRECT_MOVES = [
    lambda x: pyck.copy(collections.deque([x]))[0],
    lambda x: pyck.to_numpy(x),
    lambda x: ck.ThreadwiseTensorSliceTransfer_v2(x)[0, 0],
    lambda x: ck_tile.generic_permute(x, (0, 1)),
]
VERB_ARITHMETIC = [
    lambda x: pyck.elementwise(np.add, ZEROS, x),
    lambda x: (pyck.view(ZEROS) + x).evaluate(),
    lambda x: pyck.ops.relu(x),
    lambda x: pyck.elementwise(pyck.ops.relu, x),
    lambda x: same(x),
    lambda x: same(a=x),
]
DIRECT_ARITHMETIC = [
    lambda x: ck.kernel_elementwise(ck.PassThrough(), x),
    lambda x: ck.kernel_elementwise(ck.Add(), ZEROS, x),
]
VERB_WRITES = [
    lambda out: pyck.permute(VALUES.T, out=out),
    lambda out: pyck.copy(VALUES.astype("f8"), out=out),
    lambda out: pyck.rearrange(VALUES, "a b -> a b", out=out),
    lambda out: pyck.elementwise(np.add, VALUES, 0, out=out),
    lambda out: same(VALUES, out=out),
]
DIRECT_WRITES = [
    lambda out: pyck.copy(VALUES, out=pyck.view(out)[:]),
    lambda out: ck.kernel_elementwise(ck.PassThrough(), VALUES, out=out),
    lambda out: ck_tile.generic_permute(VALUES, (0, 1), out=out),
]
MOVES, ARITHMETIC = VERB_MOVES + DIRECT_MOVES, VERB_ARITHMETIC + DIRECT_ARITHMETIC
WRITES = VERB_WRITES + DIRECT_WRITES
DIRECT = [*DIRECT_MOVES, *DIRECT_ARITHMETIC, *DIRECT_WRITES, pyck.to_device]


def through_every_verb(x):
    """It is `x`, by way of each."""
    for call in (*VERB_MOVES, *VERB_ARITHMETIC):
        x = call(x).real.float()
    return x


def assert_refused(x, shown, calls=(*MOVES, *ARITHMETIC, *WRITES, pyck.to_device)):
    for call in calls:
        with pytest.raises((TypeError, ValueError), match=shown):
            call(x)


def assert_read(x, calls=(*MOVES, *ARITHMETIC)):
    for call in calls:
        assert call(x).tolist() == VALUES.tolist()


class TestTorch:
    @pytest.fixture
    def torch(self):
        return pytest.importorskip("torch")

    @pytest.fixture
    def x(self, torch):
        return torch.tensor(VALUES)

    @pytest.mark.parametrize(
        ("make", "shown"),
        [
            (lambda t, x: (x * 1j).conj(), "resolve_conj"),
            (lambda t, x: (x * 1j).conj().imag, "resolve_neg"),
            (lambda t, x: x.to_sparse_csr(), "sparse"),
            (lambda t, x: x.to_mkldnn(), "mkldnn"),
            (lambda t, x: t.quantize_per_tensor(x, 0.5, 0, t.qint8), "dequantize"),
            (lambda t, x: t.nested.nested_tensor(list(x)), "nested"),
            (lambda t, x: x.to("meta"), "meta"),
            (lambda t, x: t._efficientzerotensor((4, 4)), "no memory"),
            (lambda t, x: t.masked.masked_tensor(x, x > 2), "MaskedTensor"),
            (lambda t, x: x.as_subclass(type("Metres", (t.Tensor,), {})), "Metres"),
        ],
    )
    def test_tensors_that_are_not_their_memory(self, torch, x, make, shown):
        assert_refused(make(torch, x), shown)

    def test_a_gradient_is_followed_or_refused(self, torch, x):
        leaf = (x + 1).requires_grad_()
        for tensor in (leaf, leaf * 1):
            assert_refused(tensor, "detach|out cannot be a view", DIRECT)
        assert_refused(leaf, "detach", VERB_WRITES)
        through_every_verb(leaf).backward(x)
        assert leaf.grad.tolist() == VALUES.tolist()
        for write in VERB_WRITES:
            (gradient,) = torch.autograd.grad(write(leaf * 1), leaf, x)
            assert not gradient.any()

    @pytest.mark.parametrize("grad", [True, False])
    def test_a_tangent_is_followed_or_refused_even_under_no_grad(self, torch, x, grad):
        forward_ad = torch.autograd.forward_ad
        with forward_ad.dual_level(), torch.set_grad_enabled(grad):
            dual = forward_ad.make_dual(x + 1, x)
            assert_refused(dual, "detach|out cannot be a view", DIRECT)
            assert forward_ad.unpack_dual(through_every_verb(dual)).tangent.equal(x)

    @pytest.mark.parametrize(
        "run",
        [
            lambda t, f, x: t.vmap(f)(x[None])[0],
            lambda t, f, x: t.func.vjp(f, x + 1)[1](x)[0],
            lambda t, f, x: t.func.jvp(f, (x + 1,), (x,))[1],
            lambda t, f, x: t.func.functionalize(f)(x),
            lambda t, f, x: t.func.functionalize(lambda a: f(a[1]))(t.stack([-x, x])),
            lambda t, f, x: make_fx(f)(x + 1)(x),
            lambda t, f, x: make_fx(f, tracing_mode="symbolic")(x + 1)(x),
            lambda t, f, x: make_fx(f, pre_dispatch=True)(x + 1)(x),
            lambda t, f, x: make_fx(lambda a: a * f(x), pre_dispatch=True)(-x)(t.ones(4, 4)),
        ],
    )
    def test_a_transform_or_a_trace_is_followed_or_refused(self, torch, x, run):
        def function(wrapped):
            assert_refused(wrapped, "grad|no memory|tracing|out cannot be a view", DIRECT)
            return through_every_verb(wrapped)

        assert run(torch, function, x).tolist() == VALUES.tolist()

    def test_the_old_tracer_is_refused(self, torch, x):
        torch.jit.trace(lambda a: assert_refused(a, "tracing") or a.sum(), x, check_trace=False)

    def test_a_custom_op_can_be_traced(self, torch, x):
        @torch.library.custom_op("pyck_tests::transpose", mutates_args=())
        def transpose(x: torch.Tensor) -> torch.Tensor:
            return pyck.permute(x)

        for graph in (
            make_fx(lambda a: transpose(a))(x),
            torch.jit.trace(lambda a: transpose(a), x),
        ):
            assert graph(2 * x).tolist() == (2 * VALUES.T).tolist()

    def test_a_mode_that_only_observes_is_no_obstacle(self, torch, x):
        with importlib.import_module("torch.utils.flop_counter").FlopCounterMode(display=False):
            assert_read(x)

    def test_a_function_mode_is_no_obstacle(self, torch, x):
        with torch.device("cpu"):
            assert_read(x)

    @pytest.mark.parametrize("write", WRITES)
    def test_a_write_to_a_lazy_clone_spares_the_original(self, torch, write):
        original = torch.zeros(4, 4)
        write(clone := torch._lazy_clone(original))
        assert (clone.tolist(), original.tolist()) == (VALUES.tolist(), ZEROS.tolist())

    def test_no_grad_and_inference_mode_allow_a_parameter(self, torch, x):
        parameter = torch.nn.Parameter(x)
        for mode in (torch.no_grad, torch.inference_mode):
            with mode():
                assert_read(parameter)

    def test_a_view_is_judged_when_it_is_evaluated(self, torch, x):
        made_before = pyck.view(x)
        x.requires_grad_()
        with torch.no_grad():
            made_under_no_grad = pyck.view(x)
        for view in (made_before, made_under_no_grad):
            assert_refused(view, "detach", [np.asarray, pyck.to_numpy])
            assert pyck.copy(view).requires_grad

    @pytest.mark.parametrize("write", WRITES)
    @pytest.mark.parametrize("is_parameter", [False, True])
    def test_autograd_notices_every_write(self, torch, write, is_parameter):
        saved = torch.full((4, 4), -1.0, requires_grad=is_parameter)
        loss = (torch.ones(4, 4, requires_grad=True) * saved).sum()
        with torch.no_grad() if is_parameter else contextlib.nullcontext():
            write(saved)
        assert saved.tolist() == VALUES.tolist()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def make_fx(function, **options):
    return importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx(
        function, **options
    )


class TestNumPy:
    def test_masks(self):
        masked = np.ma.masked_less(VALUES, 2)
        assert_refused(masked, "mask")
        with pytest.raises(TypeError, match="mask"):
            pyck.view(ZEROS).pad(1, constant_values=masked[0, 1:3])

    def test_a_subclass_with_its_own_ufuncs(self):
        metres = type("Metres", (np.ndarray,), {"__array_ufunc__": lambda *_, **__: NotImplemented})
        assert_refused(VALUES.view(metres), "Metres")

    def test_a_wrapper_that_forwards_dlpack_to_its_array(self):
        assert_refused(pytest.importorskip("pint").Quantity(VALUES.copy(), "m"), "Quantity")

    def test_a_matrix_moves_but_has_other_arithmetic(self):
        assert_read(np.matrix(VALUES), MOVES)
        assert_refused(np.matrix(VALUES), "np.matrix", ARITHMETIC)

    def test_labelled_arrays_move_but_have_other_arithmetic(self):
        labelled = pytest.importorskip("xarray").DataArray(VALUES)
        for x in (labelled, labelled.to_pandas()):
            assert_read(x, MOVES)
            assert_refused(x, "labels", ARITHMETIC)

    def test_a_unit_under_labels(self):
        quantity = pytest.importorskip("pint").Quantity(VALUES, "m")
        assert_refused(pytest.importorskip("xarray").DataArray(quantity), "Quantity", MOVES)

    def test_a_mask_in_items_that_are_made_on_demand(self):
        class Pairs(collections.UserList):
            def __getitem__(self, k):
                return self.data[k], VALUES

        bare = type("Bare", (), {"__len__": lambda _: 3, "__getitem__": lambda _, k: pairs[k]})()
        pairs = Pairs([VALUES, VALUES, np.ma.masked_less(VALUES, 2)])
        for x in (pairs, bare):
            assert_refused(x, "mask", [pyck.copy, pyck.view])

    def test_a_sequence_that_converts_itself_is_not_asked_for_its_items(self):
        methods = {"__array__": lambda *_, **__: VALUES, "__len__": None, "__getitem__": None}
        assert_read(type("Lazy", (), methods)(), [pyck.copy])

    def test_a_list_that_holds_itself(self):
        endless = []
        endless.append(endless)
        with pytest.raises(ValueError, match="dimension"):
            pyck.copy(endless)


class TestArraysInFiles:
    @pytest.fixture
    def file(self, tmp_path):
        with pytest.importorskip("h5py").File(tmp_path / "data.h5", "w") as file:
            yield file

    @pytest.mark.parametrize("first_row", [lambda x: pyck.view(x)[0], pyck.fuse(lambda x: x[0])])
    def test_a_view_of_a_large_one_warns_that_all_is_read(self, file, first_row):
        large = file.create_dataset("large", (4100, 4000), "f4", fillvalue=3)
        with pytest.warns(UserWarning, match=r"whole of this Dataset.*66 MB.*dask") as caught:
            assert np.asarray(first_row(large)).tolist() == [3] * 4000
        assert caught[0].filename == __file__

    def test_a_small_one_does_not(self, file):
        with warnings.catch_warnings(action="error"):
            assert_read(file.create_dataset("small", data=VALUES))


class TestArrow:
    @pytest.fixture
    def arrow(self):
        return pytest.importorskip("pyarrow")

    @pytest.mark.parametrize("dtype", ["?", "M8[ms]", "m8[us]", "M8[D]", "i4"])
    def test_types_that_dlpack_lacks_are_converted(self, arrow, dtype):
        x = np.array([1, 0, 0, 1, 1]).astype(dtype)
        for call in (pyck.permute, pyck.to_numpy, lambda a: pyck.view(a)[:].evaluate()):
            np.testing.assert_array_equal(call(arrow.array(x)[1:]), x[1:], strict=True)

    @pytest.mark.parametrize("values", [[True, None], [1, None]])
    def test_nulls_are_never_dropped(self, arrow, values):
        assert_refused(arrow.array(values), "nulls", [pyck.copy, pyck.view])
