"""The caches of work that can be done again. All are emptied when memory runs out."""

import functools
import re
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from pyck import _ext

Result = TypeVar("Result")

CACHE_SIZE = 4096
MAX_MEMOISED_BYTES = 32 << 20

_ONLY_INTEGERS = re.compile(r"(?:[-0-9, ()\[\]]|None)*")

_memo_clearers: list[Callable[[], None]] = [_ext.INPUT_STEPS.clear, _ext.RECIPES.clear]
_memoised_bytes = 0


def memoised(
    function: Callable[..., Result], size: int = CACHE_SIZE, *, typed: bool = False
) -> "functools._lru_cache_wrapper[Result]":
    """`functools.lru_cache`. A function whose entries can be large must `charge` for them."""
    cached = functools.lru_cache(size, typed)(function)
    _memo_clearers.append(cached.cache_clear)
    return cached


def memoised_by_text(check: Callable[..., Result]) -> Callable[..., Result]:
    """Caches `check(node_type, *arguments)` where the arguments hold only integers and None.

    The key is their text, since lists have no hash, and 1, 1.0 and True have the same one.
    """
    results: dict[tuple[Hashable, str], Result] = {}
    _memo_clearers.append(results.clear)

    @functools.wraps(check)
    def remembered(node_type: Hashable, *arguments: Any) -> Result:
        key = node_type, repr(arguments)
        if (result := results.get(key)) is None:
            result = check(node_type, *arguments)
            if _ONLY_INTEGERS.fullmatch(key[1]):
                charge(len(key[1]))
                remember(results, key, result)
        return result

    return remembered


def remember(memo: dict[Any, Result], key: Hashable, value: Result) -> None:
    if len(memo) >= CACHE_SIZE:
        memo.clear()
    memo[key] = value


def charge(nbytes: int) -> None:
    """Counts a new entry's bytes, and empties every memo when they add up to the limit.

    The memos hold each other's values, so emptying only one would free little.
    """
    global _memoised_bytes
    _memoised_bytes += nbytes
    if _memoised_bytes > MAX_MEMOISED_BYTES:
        _clear_memos()


def _clear_memos() -> None:
    global _memoised_bytes
    _memoised_bytes = 0
    for clear in _memo_clearers:
        clear()


_ext.CACHE_CLEARERS.append(_clear_memos)
