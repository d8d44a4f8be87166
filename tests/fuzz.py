"""Runs a fuzzer for some seconds of CPU time, and says how its cases ended.

    scripts/sanitize python tests/fuzz.py strides --seconds 600 --seed 1

A case is drawn from its seed and its number alone. One that fails, crashes or hangs is named, and
the run goes on; `--case NUMBER` repeats it, and shows what it does.
"""

import argparse
import collections
import faulthandler
import logging
import multiprocessing
import os
import random
import signal
import sys
import time
import traceback

import pyck
from fuzzers import array_code, descriptors, expressions, protocols, strides

FUZZERS = {
    "array_code": array_code.check_case,
    "descriptors": descriptors.check_case,
    "expressions": expressions.check_case,
    "protocols": protocols.check_case,
    "strides": strides.check_case,
}
HANG_SECONDS = 300
MAX_FINDINGS = 10


def run_case(fuzzer, seed, number):
    """A few words on how it ended. Raises if it ended wrongly."""
    threads = pyck.get_num_threads()
    try:
        return FUZZERS[fuzzer](random.Random(f"{fuzzer} {seed} {number}"))
    except Exception as error:
        error.add_note(f"to repeat it: tests/fuzz.py {fuzzer} --seed {seed} --case {number}")
        raise
    finally:
        pyck.set_num_threads(threads)


def cpu_seconds():
    """Of this process, and of the children that it has waited for."""
    return sum(os.times()[:4])


def work(fuzzer, seed, first, seconds, outcomes):
    faulthandler.enable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    number = first
    while cpu_seconds() < seconds:
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            outcomes.send(run_case(fuzzer, seed, number))
        except Exception:
            traceback.print_exc()
            sys.exit(1)
        number += 1


def fuzz(fuzzer, seed, seconds):
    """Returns the numbers of the cases that ended wrongly. A child runs them, and may crash."""
    counts, findings = collections.Counter(), []
    start, context = cpu_seconds(), multiprocessing.get_context("spawn")
    while (left := seconds - (cpu_seconds() - start)) > 0 and len(findings) < MAX_FINDINGS:
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=work, args=(fuzzer, seed, counts.total(), left, sender))
        child.start()
        sender.close()
        try:
            while True:
                counts[receiver.recv()] += 1
        except EOFError:
            child.join()
        except KeyboardInterrupt:  # Ends the run early, with its counts.
            child.kill()
            child.join()
            break
        if child.exitcode == 0:
            break
        findings.append(counts.total())
        counts["WRONG"] += 1
        print(f"case {findings[-1]} ended with status {child.exitcode}\n", flush=True)
    for outcome, count in sorted(counts.items()):
        print(f"{count:9} {outcome}")
    print(f"{counts.total():9} cases in {cpu_seconds() - start:.0f} s of CPU time, seed {seed}")
    return findings


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("fuzzer", choices=FUZZERS)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", default=str(time.time_ns() % 10**6))
    parser.add_argument("--case", type=int, help="run only the case of this number")
    options = parser.parse_args()
    if options.case is not None:
        logging.basicConfig(level=logging.DEBUG, format="%(message)s")
        print(run_case(options.fuzzer, options.seed, options.case))
    elif findings := fuzz(options.fuzzer, options.seed, options.seconds):
        sys.exit(f"repeat with --seed {options.seed} and --case, for each of {findings}")


if __name__ == "__main__":
    main()
