"""Gives every contender on the CPU huge pages. Import this before torch.

NumPy asks for them by default, and so does pyck, but torch only when told. Without them a job that
allocates its result is timed on its page faults.
"""

import os
import re
import sys
from pathlib import Path

_SETTING = Path("/sys/kernel/mm/transparent_hugepage/enabled")

# torch reads the variable only once.
_came_in_time = "torch" not in sys.modules or os.environ.get("THP_MEM_ALLOC_ENABLE") == "1"
os.environ["THP_MEM_ALLOC_ENABLE"] = "1"


def describe() -> str:
    """Raises RuntimeError if only some contenders would get them."""
    chosen = re.search(r"\[(\w+)\]", _SETTING.read_text()) if _SETTING.exists() else None
    if not chosen or chosen[1] == "never":
        return "no huge pages"
    if not _came_in_time or os.environ.get("NUMPY_MADVISE_HUGEPAGE") == "0":
        raise RuntimeError(
            "only some contenders would get huge pages: set THP_MEM_ALLOC_ENABLE=1 before torch "
            "is imported, and leave NUMPY_MADVISE_HUGEPAGE unset"
        )
    return "huge pages for every contender"
