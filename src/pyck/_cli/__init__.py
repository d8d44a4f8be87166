"""The `pyck` command. However it fails, it says why in one line."""

import functools
import signal
import sys
import warnings
from types import FrameType
from typing import NoReturn

from pyck._cli import commands

_STOPPING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Stopped(BaseException):
    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


def main() -> int:
    for number in _STOPPING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As it is under nohup.
            signal.signal(number, _stop)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    say_once = functools.cache(_say)
    warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {message}")
    try:
        commands.run(sys.argv[1:])
    except _Stopped as stop:
        _say(f"stopped by {stop.signal.name}")
        # A shell leaves its loop only if the command died of the signal.
        signal.signal(stop.signal, signal.SIG_DFL)
        signal.raise_signal(stop.signal)
    except commands.UsageError as error:
        _say(error)
        return 2
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}" if error.filename else error)
    except (ValueError, TypeError, RuntimeError, MemoryError) as error:
        _say(str(error) or type(error).__name__)
    else:
        return 0
    return 1


def _stop(number: int, _: FrameType | None) -> NoReturn:
    for each in _STOPPING_SIGNALS:  # A second one must not cut the clearing up short.
        signal.signal(each, signal.SIG_IGN)
    raise _Stopped(number)


def _say(message: object) -> None:
    print("pyck:", *str(message).splitlines(), file=sys.stderr)
