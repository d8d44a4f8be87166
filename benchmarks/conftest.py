"""The benchmarks' options, fixtures and summary. Run them with `pytest benchmarks`."""

from collections.abc import Callable, Sequence
from typing import Any

import pytest

from cases import SUITES, Case, load_suite
from contenders import PEERS, PYCK, Contender, Job
from devices import DEVICES, Device
from report import COPY, Report

_CASES = pytest.StashKey[list[Case]]()
_CONTENDERS = pytest.StashKey[list[Contender]]()
_REPORT = pytest.StashKey[Report]()
_SECTIONS = pytest.StashKey[dict[str, list[str]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("pyck", "pyck's benchmarks").addoption
    add("--device", choices=list(DEVICES), default="cpu", help="where to run (default: cpu)")
    add("--suites", default="all", help=f"all, or some of {','.join(SUITES)}")
    peers = ",".join(peer.name for peer in PEERS)
    add("--peers", default="all", help=f"all that are installed, none, or some of {peers}")
    add("--seed", type=int, default=0, help="seed of the random suite (default: 0)")
    add("--every", type=int, default=1, metavar="N", help="run every Nth case of each suite")
    add("--rounds", type=int, default=5, help="timed rounds; the best counts (default: 5)")
    add("--per-case", action="store_true", help="print each case's ratios too")


def _choose(config: pytest.Config, option: str, known: Sequence[str]) -> Sequence[str]:
    text = config.getoption(option)
    names = {"all": known, "none": []}.get(text, text.split(","))
    if not set(names) <= set(known):
        raise pytest.UsageError(f"{option} {text}: here the choices are {','.join(known)}")
    return names


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    config.stash[_CASES] = [
        case
        for suite in _choose(config, "--suites", SUITES)
        for case in load_suite(suite, options.seed)[:: options.every]
    ]
    peers = {p.name: p for p in PEERS if options.device in p.devices and p.is_installed()}
    contenders = [PYCK, *(peers[name] for name in _choose(config, "--peers", list(peers)))]
    config.stash[_CONTENDERS] = contenders
    config.stash[_REPORT] = Report([contender.name for contender in contenders])
    # pytest-benchmark's own table of times, one for each case, is left to --verbose.
    options.benchmark_quiet |= options.verbose <= 0


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    stash = metafunc.config.stash
    if "case" in metafunc.fixturenames:
        cases = stash[_CASES]
        if hasattr(metafunc.module, "own_cases"):  # It runs these in place of the suites.
            options = metafunc.config.option
            cases = metafunc.module.own_cases(options.device)[:: options.every]
        # The wider scope orders the run by case, so that each copy is timed beside its jobs.
        ids = [f"{case.suite}-{case.name}" for case in cases]
        metafunc.parametrize("case", cases, ids=ids, scope="module")
    if "contender" in metafunc.fixturenames:
        metafunc.parametrize("contender", stash[_CONTENDERS], ids=lambda contender: contender.name)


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
