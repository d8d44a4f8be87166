"""Runs the suites on a device, then rewrites the performance page and its charts.

Other options go to the benchmarks: see `pytest benchmarks --help`.
"""

import argparse
import random
import sys
from pathlib import Path

import page
from results import Results

_FOLDER = Path(__file__).resolve().parent
_KEPT = {device: _FOLDER / "measured" / f"{device}.json" for device in ("cpu", "cuda")}
_SUITES = "ttc57,practice,random,fused,expressions,reductions,layers,port,sizes,calls"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--device", choices=list(_KEPT), default="cpu", help="where to run (default: cpu)")
    add("--results", type=Path, help="write the results to this file, and leave the page alone")
    add("--fresh-seeds", help="seeds of further random suites (default: three, drawn now)")
    add("--render-only", action="store_true", help="rewrite the page from the kept results")
    options, others = parser.parse_known_args()
    status = 0
    if not options.render_only:
        import pytest

        seeds = options.fresh_seeds or ",".join(map(str, random.sample(range(1000, 10000), 3)))
        status = pytest.main(
            [
                str(_FOLDER),
                f"--device={options.device}",
                f"--results={options.results or _KEPT[options.device]}",
                f"--suites={_SUITES}",
                f"--fresh-seeds={seeds}",
                "--quiet",
                *others,
            ]
        )
    if not status and not options.results:
        folder = _KEPT["cpu"].parent
        kept = {path.stem: Results.load(path) for path in sorted(folder.glob("*.json"))}
        if not kept:
            parser.error(f"there are no results in {folder}")
        page.render(_FOLDER.parent, kept)
    return status


if __name__ == "__main__":
    sys.exit(main())
