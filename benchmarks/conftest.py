"""The benchmarks' options, fixtures and summary. Run them with `pytest benchmarks`."""

from collections.abc import Callable, Sequence
from typing import Any

import pytest

from cases import SUITES as PERMUTE_SUITES
from cases import load_suite
from contenders import FUSING, PERMUTING, PYCK, Contender, Job
from devices import DEVICES, Device
from fused_jobs import JOBS, torch
from fused_jobs import SUITE as FUSED
from report import COPY, Case, Report

# Each suite but those of permutes has a file of its name.
SUITES = (*PERMUTE_SUITES, *([FUSED] if torch else []), "calls", "ck_tile", "dual_kernel")

_SUITES = pytest.StashKey[Sequence[str]]()
_CASES = pytest.StashKey[list[Case]]()
_CONTENDERS = pytest.StashKey[list[Contender]]()
_REPORT = pytest.StashKey[Report]()
_SECTIONS = pytest.StashKey[dict[str, list[str]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("pyck", "pyck's benchmarks").addoption
    add("--device", choices=list(DEVICES), default="cpu", help="where to run (default: cpu)")
    suites = ",".join(SUITES)
    add("--suites", default="all", help=f"all, or some of {suites}; {FUSED} needs torch")
    peers = ",".join(_peer_names([*PERMUTING, *FUSING]))
    add("--peers", default="all", help=f"all that are installed, none, or some of {peers}")
    add("--seed", type=int, default=0, help="seed of the random suite (default: 0)")
    add("--every", type=int, default=1, metavar="N", help="run every Nth case of each suite")
    add("--scale", type=float, default=1, help="size of the fused jobs (default: 1)")
    add("--rounds", type=int, default=5, help="timed rounds; the best counts (default: 5)")
    add("--per-case", action="store_true", help="print each case's ratios too")


def _peer_names(contenders: Sequence[Contender]) -> list[str]:
    return list(dict.fromkeys(c.name for c in contenders if c.name != PYCK))


def _choose(config: pytest.Config, option: str, known: Sequence[str]) -> Sequence[str]:
    text = config.getoption(option)
    names = {"all": known, "none": []}.get(text, text.split(","))
    if not set(names) <= set(known):
        raise pytest.UsageError(f"{option} {text}: here the choices are {','.join(known)}")
    return names


def _load(suite: str, options: Any) -> list[Case]:
    if suite == FUSED:
        return [job.scaled(options.scale) for job in JOBS.values()]
    return load_suite(suite, options.seed) if suite in PERMUTE_SUITES else []


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    config.stash[_SUITES] = suites = _choose(config, "--suites", SUITES)
    config.stash[_CASES] = [case for s in suites for case in _load(s, options)[:: options.every]]
    able = [c for c in (*PERMUTING, *FUSING) if options.device in c.devices and c.is_installed()]
    chosen = {PYCK, *_choose(config, "--peers", _peer_names(able))}
    config.stash[_CONTENDERS] = contenders = [c for c in able if c.name in chosen]
    config.stash[_REPORT] = Report(
        lambda suite: [c.name for c in contenders if (c in FUSING) == (suite == FUSED)]
    )
    # pytest-benchmark's own table of times, one for each case, is left to --verbose.
    options.benchmark_quiet |= options.verbose <= 0


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    stash = metafunc.config.stash
    fused = metafunc.module.__name__ == f"test_{FUSED}"
    if "case" in metafunc.fixturenames:
        cases = [case for case in stash[_CASES] if (case.suite == FUSED) == fused]
        if hasattr(metafunc.module, "own_cases"):  # It runs these in place of the suites.
            options = metafunc.config.option
            cases = metafunc.module.own_cases(options.device)[:: options.every]
        # The wider scope orders the run by case, so that each copy is timed beside its jobs.
        ids = [f"{case.suite}-{case.name}" for case in cases]
        metafunc.parametrize("case", cases, ids=ids, scope="module")
    if "contender" in metafunc.fixturenames:
        contenders = [c for c in stash[_CONTENDERS] if (c in FUSING) == fused]
        metafunc.parametrize("contender", contenders, ids=lambda contender: contender.name)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Drops the files that have none of the chosen suites."""
    files = {f"test_{'permute' if s in PERMUTE_SUITES else s}.py" for s in config.stash[_SUITES]}
    others = {f"test_{suite}.py" for suite in ("permute", FUSED, *SUITES)} - files
    items[:] = [item for item in items if item.path.name not in others]


@pytest.fixture(scope="session")
def device(pytestconfig: pytest.Config, request: pytest.FixtureRequest) -> Device:
    tests = [item.callspec.params for item in request.session.items if hasattr(item, "callspec")]
    nbytes = max((params["case"].nbytes for params in tests if "case" in params), default=1)
    device = DEVICES[pytestconfig.option.device](nbytes)
    pytestconfig.stash[_REPORT].hardware = device.hardware
    return device


@pytest.fixture
def finish(device: Device) -> Callable[[Any], Any]:
    """finish(result) returns the result once it is ready."""

    def wait(result: Any) -> Any:
        if hasattr(result, "block_until_ready"):  # JAX may not even have launched it yet.
            result.block_until_ready()
        device.synchronize()
        return result

    return wait


@pytest.fixture
def measure(
    pytestconfig: pytest.Config,
    benchmark: Any,
    device: Device,
    case: Case,
    finish: Callable[[Any], Any],
) -> Callable[[str, Job], None]:
    """measure(name, job) times queues of the job, after a warm-up, for the report."""

    def time(name: str, job: Job) -> None:
        def run_queue() -> None:
            for _ in range(device.launches - 1):
                job()
            finish(job())

        benchmark.group = case.name
        benchmark.extra_info.update(
            suite=case.suite, contender=name, launches=device.launches, hardware=device.hardware
        )
        benchmark.pedantic(run_queue, rounds=pytestconfig.option.rounds, warmup_rounds=1)
        if not benchmark.disabled:
            pytestconfig.stash[_REPORT].add(case, name, benchmark.stats["min"] / device.launches)

    return time


@pytest.fixture(scope="session")
def sections(pytestconfig: pytest.Config) -> dict[str, list[str]]:
    """Lines for the summary, by title, from benchmarks whose baseline is not a copy."""
    return pytestconfig.stash.setdefault(_SECTIONS, {})


@pytest.fixture
def measure_if_right(
    case: Case, finish: Callable[[Any], Any], measure: Callable[[str, Job], None]
) -> Callable[[Contender, Callable[[], Job], Callable[[Any], bool]], None]:
    """Measures a job once its result has passed. A peer that fails is skipped."""

    def check(
        contender: Contender, prepare: Callable[[], Job], is_right: Callable[[Any], bool]
    ) -> None:
        try:
            job = prepare()
            assert is_right(finish(job())), f"wrong result for {case}"
        except Exception as error:
            if contender.name == PYCK:
                raise
            pytest.skip(f"{contender.name} cannot do {case.name}: {error!r:.200}")
        measure(contender.name, job)

    return check


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for title, section in config.stash.get(_SECTIONS, {}).items():
        terminalreporter.section(title)
        terminalreporter.write_line("\n".join(section))
    report = config.stash[_REPORT]
    if not report.cases():
        return
    terminalreporter.section(f"{COPY} time / job time")
    lines = [*report.case_table(), ""] if config.option.per_case else []
    lines += [*report.suite_table(), "", report.baseline()]
    if any(case.suite == "random" for case in report.cases()):
        lines.append(f"The random suite was drawn from seed {config.option.seed}.")
    terminalreporter.write_line("\n".join(lines))
