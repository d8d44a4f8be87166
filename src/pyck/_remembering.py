"""Skips the checks of arguments that have passed them before."""

import functools
import re
from collections.abc import Callable
from typing import Any, TypeVar

from pyck._forms import CACHE_SIZE, Form

Result = TypeVar("Result")

_ONLY_INTEGERS = re.compile(r"(?:[-0-9, ()\[\]]|None)*")


def remembering(check: Callable[..., Result]) -> Callable[..., Result]:
    """Caches `check(form, *arguments)` where the arguments hold only integers and None.

    The key is their text, since lists have no hash, and 1, 1.0 and True have the same one.
    """
    results: dict[tuple[Form, str], Result] = {}

    @functools.wraps(check)
    def remembered(form: Form, *arguments: Any) -> Result:
        key = form, repr(arguments)
        if (result := results.get(key)) is None:
            result = check(form, *arguments)
            if len(results) >= CACHE_SIZE:
                results.clear()
            if _ONLY_INTEGERS.fullmatch(key[1]):
                results[key] = result
        return result

    return remembered
