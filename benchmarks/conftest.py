"""The benchmarks' options, fixtures and summary. Run them with `pytest benchmarks`."""

import fnmatch
import importlib.metadata
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

import huge_pages  # Before anything imports torch.
import results as tables
from cases import SUITES as PERMUTE_SUITES
from cases import SWEEPS, load_suite, sweep
from cases import Case as Permute
from contenders import FUSING, PERMUTING, Contender, Job
from devices import DEVICES, Device
from expression_jobs import load_suite as load_expressions
from fused_jobs import JOBS, FusedJob, torch
from fused_jobs import SUITE as FUSED
from precompile import precompile
from reduction_jobs import load_suite as load_reductions
from results import COPY, FRESH, PYCK, Results
from transposers import CUTENSOR_WHEEL

Case = Permute | FusedJob

_DRAWN = {"expressions": load_expressions, "reductions": load_reductions}

# Each suite has a file of its name, but those of permutes share one, and the drawn ones are fused.
SUITES = (
    *PERMUTE_SUITES,
    *([FUSED, *_DRAWN] if torch else []),
    "sizes",
    "calls",
    "port",
    *(["layers"] if torch else []),
    "dask_chunks",
    "dual_kernel",
)

# A contender gets this many times the copy's time, so that a slow one makes fewer calls.
_PATIENCE = 2

# A smaller case is over so soon that it takes more rounds to find an undisturbed one.
_SMALL_BYTES = 2**24

_SUITES = pytest.StashKey[Sequence[str]]()
_CASES = pytest.StashKey[list[Case]]()
_CONTENDERS = pytest.StashKey[list[Contender]]()
_RESULTS = pytest.StashKey[Results]()
_SECTIONS = pytest.StashKey[dict[str, list[str]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("pyck", "pyck's benchmarks").addoption
    add("--device", choices=list(DEVICES), default="cpu", help="where to run (default: cpu)")
    add("--cpu-level", help="v2, v3, v4 or neon (default: the best that runs here)")
    suites = ",".join(SUITES)
    add(
        "--suites",
        default="all",
        help=f"all, or some of {suites}; {', '.join([FUSED, *_DRAWN])} need torch",
    )
    peers = ",".join(_peer_names([*PERMUTING, *FUSING]))
    add("--peers", default="all", help=f"all that are installed, none, or some of {peers}")
    add("--cases", default="*", help="names of cases and sweeps, such as ttc03,matrix_*,odd_u8")
    add("--seed", type=int, default=0, help="seed of the drawn suites (default: 0)")
    add(
        "--fresh-seeds",
        default="none",
        help="seeds of more drawn suites; port and layers take the first",
    )
    add("--every", type=int, default=1, metavar="N", help="run every Nth case of each suite")
    add(
        "--scale", type=float, default=1, help="size of the fused, port and swept jobs (default: 1)"
    )
    add("--rounds", type=int, help="timed rounds; the best counts (default: 5, or 3 on a GPU)")
    cores = len(os.sched_getaffinity(0))
    add("--compile-cores", type=int, default=cores * (cores > 2), help="for peers; 0: in turn")
    add("--per-case", action="store_true", help="print each case's figures too")
    add("--results", type=Path, help="a JSON file that gets each figure as it is measured")
    add("--update", action="store_true", help="keep the figures in --results that are not redone")


def _peer_names(contenders: Sequence[Contender]) -> list[str]:
    return list(dict.fromkeys(c.name for c in contenders if c.name != PYCK))


def _choose(config: pytest.Config, option: str, known: Sequence[str]) -> Sequence[str]:
    text = config.getoption(option)
    names = {"all": known, "none": []}.get(text, text.split(","))
    if not set(names) <= set(known):
        raise pytest.UsageError(f"{option} {text}: here the choices are {','.join(known)}")
    return names


def _is_named(config: pytest.Config, name: str) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in config.option.cases.split(","))


def _is_fresh(case: Case) -> bool:
    return FRESH in case.suite


def _pick(config: pytest.Config, cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if _is_named(config, case.name)][:: config.option.every]


def _load(suites: Sequence[str], options: Any) -> Iterator[list[Case]]:
    for suite in suites:
        if suite == FUSED:
            yield [job.scaled(options.scale) for job in JOBS.values()]
        elif suite in _DRAWN:
            yield _DRAWN[suite](options.seed, options.scale)
        elif suite in PERMUTE_SUITES:
            yield load_suite(suite, options.seed)
    for seed in map(int, options.fresh_seeds.split(",") if options.fresh_seeds != "none" else ()):
        if "random" in suites:
            yield [replace(c, suite=f"random{FRESH}{seed}") for c in load_suite("random", seed)]
        for suite in (each for each in suites if each in _DRAWN):
            yield _DRAWN[suite](seed, options.scale, f"{suite}{FRESH}{seed}")


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    if options.cpu_level:
        os.environ["PYCK_CPU_LEVEL"] = options.cpu_level
    if options.device == "cuda" and not (torch and torch.cuda.is_available()):
        raise pytest.UsageError("--device cuda needs a torch that can use the GPU")
    if options.update and not (options.results and options.results.exists()):
        raise pytest.UsageError(f"--update needs --results to exist, but it is {options.results}")
    config.stash[_SUITES] = suites = _choose(config, "--suites", SUITES)
    config.stash[_CASES] = cases = [c for s in _load(suites, options) for c in _pick(config, s)]
    suited = [c for c in (*PERMUTING, *FUSING) if options.device in c.devices]
    able = [c for c in suited if not c.why_missing()]
    chosen = {PYCK, *_choose(config, "--peers", _peer_names(able))}
    config.stash[_CONTENDERS] = [c for c in able if c.name in chosen]
    config.stash[_RESULTS] = kept = Results.load(options.results) if options.update else Results()
    if options.peers == "all":
        kept.not_run = {c.name: why for c in suited if (why := c.why_missing())}
    if options.device == "cpu" and {FUSED, *_DRAWN} & set(suites):
        try:
            kept.memory = huge_pages.describe()
        except RuntimeError as error:
            raise pytest.UsageError(str(error)) from None
    first_fresh = options.fresh_seeds.split(",")[0]
    options.drawn_seed = options.seed if first_fresh == "none" else int(first_fresh)
    if "port" in suites:
        kept.port, kept.port_seed = [], options.drawn_seed
    if "layers" in suites:
        kept.layers, kept.layers_seed = [], options.drawn_seed
    # New seeds replace the old.
    redrawn = tuple({case.suite.partition(FRESH)[0] + FRESH for case in cases if _is_fresh(case)})
    kept.cases = [row for row in kept.cases if not row["suite"].startswith(redrawn)]
    # pytest-benchmark's own table of times, one for each case, is left to --verbose.
    options.benchmark_quiet |= options.verbose <= 0


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    stash = metafunc.config.stash
    fused = metafunc.module.__name__ == f"test_{FUSED}"
    if "case" in metafunc.fixturenames:
        cases = [case for case in stash[_CASES] if isinstance(case, FusedJob) == fused]
        if hasattr(metafunc.module, "own_cases"):  # It runs these in place of the suites.
            cases = _pick(metafunc.config, metafunc.module.own_cases(metafunc.config.option))
        # The wider scope orders the run by case, so that each copy is timed beside its jobs.
        ids = [f"{case.suite}-{case.name}" for case in cases]
        metafunc.parametrize("case", cases, ids=ids, scope="module")
    if "contender" in metafunc.fixturenames:
        contenders = [c for c in stash[_CONTENDERS] if (c in FUSING) == fused]
        metafunc.parametrize("contender", contenders, ids=lambda contender: contender.name)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Drops the files that have none of the chosen suites, and the tests that are not wanted."""
    shared = {**dict.fromkeys(PERMUTE_SUITES, "permute"), **dict.fromkeys(_DRAWN, FUSED)}
    files = {f"test_{shared.get(suite, suite)}.py" for suite in config.stash[_SUITES]}
    others = {f"test_{suite}.py" for suite in ("permute", FUSED, *SUITES)} - files

    def is_wanted(item: pytest.Item) -> bool:
        params = _params_of(item)
        if item.path.name == "test_sizes.py" and not _is_named(config, params["kind"]):
            return False
        if "case" in params and not isinstance(params["case"], Case):  # None was chosen.
            return False
        if "contender" in params and params["contender"].name != PYCK and _is_fresh(params["case"]):
            return False
        return item.path.name not in others

    items[:] = filter(is_wanted, items)


def _params_of(item: pytest.Item) -> dict[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


@pytest.fixture(scope="session")
def device(pytestconfig: pytest.Config, request: pytest.FixtureRequest) -> Device:
    options, stash = pytestconfig.option, pytestconfig.stash
    cases = [each["case"] for each in map(_params_of, request.session.items) if "case" in each]
    if any(item.path.name == "test_sizes.py" for item in request.session.items):
        cases += [case for kind in SWEEPS for case in sweep(kind, options.scale)]
    device = DEVICES[options.device](max((case.nbytes for case in cases), default=1))
    earlier = stash[_RESULTS].hardware
    # The figures of calls name their own hardware.
    if earlier not in ("", device.hardware) and set(stash[_SUITES]) != {"calls"}:
        pytest.exit(f"{options.results} is from {earlier}, but this is {device.hardware}", 4)
    stash[_RESULTS].hardware = earlier or device.hardware
    if options.compile_cores:
        chosen = [case for case in stash[_CASES] if case in cases]
        precompile(stash[_CONTENDERS], chosen, device.name, options.compile_cores)
    return device


@pytest.fixture
def results(pytestconfig: pytest.Config, device: Device) -> Iterator[Results]:
    """What a test adds to these is saved when it ends."""
    results = pytestconfig.stash[_RESULTS]
    yield results
    for name in dict.fromkeys(c.module for c in (*PERMUTING, *FUSING) if c.name != PYCK):
        if version := getattr(sys.modules.get(name), "__version__", None):
            results.versions[name] = version.partition("+")[0]
    if any(c.name == "cuTENSOR" for c in pytestconfig.stash[_CONTENDERS]):
        results.versions["cuTENSOR"] = importlib.metadata.version(CUTENSOR_WHEEL)
    if pytestconfig.option.results:
        results.save(pytestconfig.option.results)


@pytest.fixture(scope="session")
def rounds(pytestconfig: pytest.Config, device: Device) -> int:
    return pytestconfig.option.rounds or device.rounds


@pytest.fixture
def finish(device: Device) -> Callable[[Any], Any]:
    """finish(result) returns the result once it is ready."""

    def wait(result: Any) -> Any:
        if hasattr(result, "block_until_ready"):  # JAX may not even have launched it yet.
            result.block_until_ready()
        device.synchronize()
        return result

    return wait


@pytest.fixture(scope="session")
def copy_seconds() -> dict[Case, float]:
    return {}


@pytest.fixture
def measure(
    request: pytest.FixtureRequest,
    device: Device,
    rounds: int,
    case: Case,
    finish: Callable[[Any], Any],
    results: Results,
    copy_seconds: dict[Case, float],
) -> Callable[..., None]:
    """measure(name, job, is_right) checks a first call's result, then times queues of the job.

    A slow peer gets fewer rounds, unless it is measured `in_full`.
    """

    def run_queue(job: Job, launches: int) -> tuple[Any, float]:
        start = time.perf_counter()
        for _ in range(launches - 1):
            job()
        return finish(job()), (time.perf_counter() - start) / launches

    def check_and_time(
        name: str, job: Job, is_right: Callable[[Any], bool] | None = None, *, in_full: bool = False
    ) -> None:
        result, seconds = run_queue(job, 1)
        assert is_right is None or is_right(result), f"wrong result for {case}"
        del result
        if device.launches > 1:  # A first launch loads its kernel.
            seconds = run_queue(job, 3)[1]
        share = min(_PATIENCE * copy_seconds.get(case, seconds) / seconds, 1)
        launches = math.ceil(share * device.launches)
        queues = rounds if device.launches > 1 or name == PYCK or in_full else int(share * rounds)
        queues *= 10 if case.nbytes < _SMALL_BYTES else 1
        if queues:
            benchmark = request.getfixturevalue("benchmark")
            benchmark.group = case.name
            benchmark.extra_info.update(
                suite=case.suite, contender=name, launches=launches, hardware=device.hardware
            )
            benchmark.pedantic(lambda: run_queue(job, launches)[1], rounds=queues)
            if benchmark.disabled:
                return
            seconds = benchmark.stats["min"] / launches
        if name == COPY:
            copy_seconds[case] = seconds
        elif case in copy_seconds:
            results.add_case(case, name, copy_seconds[case], seconds)

    return check_and_time


@pytest.fixture(scope="session")
def sections(pytestconfig: pytest.Config) -> dict[str, list[str]]:
    """Lines for the summary, by title, from benchmarks whose baseline is not a copy."""
    return pytestconfig.stash.setdefault(_SECTIONS, {})


@pytest.fixture
def measure_if_right(
    case: Case, measure: Callable[..., None], results: Results, copy_seconds: dict[Case, float]
) -> Callable[[Contender, Callable[[], Job], Callable[[Any], bool]], None]:
    """Measures a job once its result has passed. A peer that fails is recorded as missing."""

    def check(
        contender: Contender, prepare: Callable[[], Job], is_right: Callable[[Any], bool]
    ) -> None:
        try:
            measure(contender.name, prepare(), is_right)
        except Exception as error:
            if case in copy_seconds:
                results.add_case(case, contender.name, copy_seconds[case], None)
            if contender.name == PYCK:
                raise
            pytest.skip(f"{contender.name} cannot do {case.name}: {error!r:.200}")

    return check


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    results, detailed = config.stash[_RESULTS], config.option.per_case
    shown = {
        "each case": tables.case_table(results.cases if detailed else []),
        "each case of the port": tables.case_table(results.port if detailed else []),
        "the port": tables.port_table(results),
        "each size": tables.sweep_table(results) if detailed else [],
        "where a peer is faster": tables.loss_table(tables.losses(results)),
        "layers: speed-up of a forward and a backward pass": tables.layer_table(results),
        "sizes": tables.size_table(results),
        "calls": tables.call_table(results),
        "small calls: speed-up over the library": tables.small_table(results),
        f"{COPY} time / job time: geometric mean / worst case": tables.suite_table(results),
    }
    texts = {title: "\n".join(lines) for title, lines in config.stash.get(_SECTIONS, {}).items()}
    texts |= {title: tables.as_text(table) for title, table in shown.items() if len(table) > 1}
    for title, text in texts.items():
        terminalreporter.section(title)
        terminalreporter.write_line(text)
    if results.hardware:
        terminalreporter.write_line(f"\n{results.setting()}")
