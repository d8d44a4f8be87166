"""rearrange gives what einops gives, and refuses what einops refuses."""

import pickle
import random

import einops
import numpy as np
import pytest

import pyck
from support import fused_cases
from support.backends import assert_same_bits, fetch
from support.basics import random_array
from support.typed_arrays import FLOAT16, FLOAT32, INTEGERS, Guarded


@pytest.mark.parametrize("batch", range(4))
def test_random_patterns_match_einops(best_backend, batch):
    rng = random.Random(batch)
    for _ in range(60):
        shape = fused_cases.any_shape(rng, rng.choice([300, 3000, 30_000]))
        values = random_array(shape, rng.choice(INTEGERS))
        pattern, lengths = fused_cases.draw_pattern(rng, shape)
        expected = einops.rearrange(values, pattern, **lengths)
        # Other layouts may need a kernel each, so a device meets them in the random programs.
        layouts = [
            None if best_backend.is_device else fused_cases.any_layout(rng, a.shape, a.dtype)
            for a in (values, expected)
        ]
        x = Guarded.holding(best_backend, values, layouts[0])
        out = Guarded(best_backend, expected.shape, expected.dtype, layouts[1])
        what = f"{pattern!r} with {lengths} on {values.dtype} {shape}, {layouts}"

        assert pyck.rearrange(x.array, pattern, out=out.array, **lengths) is out.array

        assert_same_bits(out.read(what), expected, what)
        assert_same_bits(fetch(pyck.rearrange(x.array, pattern, **lengths)), expected, what)


TYPED = [
    ("b h w c -> b c h w", {}),
    ("b h w c->b c h w", {}),
    ("  b   h w  c  ->   b c  h w ", {}),
    ("b h w c -> b(c)h w", {}),
    ("b h w c -> (b h)(w c)", {}),
    ("b h w c -> ( b h ) ( w c )", {}),
    ("b h w c -> b h w c", {}),
    ("B H W C -> B C H W", {}),
    ("b h H c -> b H h c", {}),
    ("batch_size n_rows x2 c0 -> c0 x2 batch_size n_rows", {}),
    ("批 高 宽 色 -> 批 色 高 宽", {}),
    ("größe höhe θ φ -> φ (größe θ) höhe", {}),
    ("b (höhe p) w c -> b höhe w (p c)", {"höhe": 2}),
    ("... c -> c ...", {}),
    ("b ... -> ... b", {}),
    ("... -> ...", {}),
    ("... -> (...)", {}),
    ("b ... c -> c (b ...)", {}),
    ("b h ... w c -> c w ... h b", {}),
    ("b h w c -> b 1 h w c 1", {}),
    ("b h w c -> () b (h w) () c", {}),
    ("b h w c -> (b 1) (1 h) w c", {}),
    ("b (h 1) w c -> c w h b", {}),
    ("b (h p1) (w p2) c -> b (h w) (p1 p2 c)", {"p1": 2, "p2": 3}),
    ("b (h p1) (w p2) c -> b (h w) (p1 p2 c)", {"p1": np.int64(2), "p2": np.uint8(3)}),
    ("b (h p) w c -> p b h w c", {"h": 2, "p": 2, "c": 5}),
    ("b (x pattern) w c -> pattern b x w c", {"x": 2}),
    ("b (self axes) w c -> axes b self w c", {"axes": 2}),
    ("b (in for) w c -> for b in w c", {"in": 2}),
    ("b axis w c -> c axis w b", {}),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(("pattern", "lengths"), TYPED, ids=ascii)
def test_patterns_as_people_type_them(pattern, lengths):
    x = random_array((3, 4, 6, 5), FLOAT32)
    expected = einops.rearrange(x, pattern, **lengths)
    assert_same_bits(pyck.rearrange(x, pattern, **lengths), expected)
    assert_same_bits(pyck.view(x).rearrange(pattern, **lengths).evaluate(), expected)


@pytest.mark.parametrize(
    ("shape", "pattern"),
    [
        ((), "->"),
        ((), " -> 1 1"),
        ((), "... -> ... 1"),
        ((1, 1), "1 () -> "),
        ((1, 4, 1), "1 h () -> h"),
        ((0, 3), "a b -> b a"),
        ((0, 3), "a b -> (b a)"),
    ],
)
def test_scalars_unit_axes_and_empty_arrays(shape, pattern):
    x = random_array(shape, FLOAT32)
    assert_same_bits(pyck.rearrange(x, pattern), np.asarray(einops.rearrange(x, pattern)))


REFUSED = [
    ("", {}),
    ("b h w c", {}),
    ("b h w c - > b c h w", {}),
    ("b h w c → b c h w", {}),
    ("b h w c -> b c h w -> b h w c", {}),
    ("b, h, w, c -> b, c, h, w", {}),
    ("bhwc -> bchw", {}),
    ("b\th w c -> b c h w", {}),
    ("b h w c ->\nb c h w", {}),
    ("b h w c -> b\N{NO-BREAK SPACE}c h w", {}),
    ("b h w -> b w h", {}),
    ("b h w c d -> d b h w c", {}),
    ("b h w c -> b h w", {}),
    ("b h w c -> b h w c d", {"d": 2}),
    ("b h h c -> b c h h", {}),
    ("b h w c -> b (h w c", {}),
    ("b h w c -> b h) w c", {}),
    ("b h w c -> (b (h w)) c", {}),
    ("b h w c -> b [h w] c", {}),
    ("b .. c -> c .. b", {}),
    ("b...c -> c...b", {}),
    ("b … c -> c … b", {}),
    ("... h ... -> h ...", {}),
    ("b h w c -> b ...", {}),
    ("(...) c -> c ...", {}),
    ("b _ w c -> b w c _", {}),
    ("_b h w c_ -> c_ h w _b", {}),
    ("1 h w c -> h w c", {}),
    ("b (h 2) w c -> b h 2 w c", {}),
    ("b (h p) w c -> b h p w c", {}),
    ("b (h p) w c -> b h p w c", {"p": 3}),
    ("b (h p) w c -> b h p w c", {"h": 2, "p": 3}),
    ("b h w c -> c h w b", {"c": 4}),
    ("b h w c -> c h w b", {"z": 1}),
]


@pytest.mark.parametrize(("pattern", "lengths"), REFUSED, ids=ascii)
def test_what_einops_refuses_is_a_value_error_that_shows_the_pattern(pattern, lengths):
    x = random_array((3, 4, 6, 5), FLOAT32)
    with pytest.raises((einops.EinopsError, ValueError)):
        einops.rearrange(x, pattern, **lengths)

    with pytest.raises(ValueError) as raised:  # noqa: PT011
        pyck.rearrange(x, pattern, **lengths)

    assert isinstance(pickle.loads(pickle.dumps(raised.value)), einops.EinopsError)
    assert pattern in str(raised.value) or repr(pattern) in str(raised.value)


@pytest.mark.parametrize("length", [0, -1, -2, 2**64, 2.0, "2", None])
def test_impossible_lengths_are_refused_even_after_a_good_call(length):
    x = random_array((4, 6), FLOAT32)
    pyck.rearrange(x, "(h p) w -> p h w", p=2)
    with pytest.raises((ValueError, TypeError)):
        pyck.rearrange(x, "(h p) w -> p h w", p=length)


def test_one_pattern_serves_other_shapes_lengths_and_strides():
    pattern = "(h p) ... -> p ... h"
    for x, p in [((4, 6), 2), ((4, 6), 4), ((12, 6), 2), ((4, 3, 2), 2), ((4,), 2)]:
        for array in (
            random_array(x, FLOAT32),
            random_array(x[::-1], FLOAT32).T,
            random_array(x, FLOAT32)[::-1],
        ):
            expected = einops.rearrange(array, pattern, p=p)
            assert_same_bits(pyck.rearrange(array, pattern, p=p), expected)


def test_a_cast_on_the_way(best_backend):
    values = np.arange(2 * 32 * 48, dtype=FLOAT32).reshape(2, 32, 48)
    pattern = "b (h p) (w q) -> b (h w) (p q)"
    x = Guarded.holding(best_backend, values).array
    result = pyck.rearrange(x, pattern, dtype=FLOAT16, p=16, q=16)
    assert_same_bits(fetch(result), einops.rearrange(values, pattern, p=16, q=16).astype(FLOAT16))
