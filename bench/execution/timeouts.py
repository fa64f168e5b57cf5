"""Time limits on work in the main thread."""

import faulthandler
import signal
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_SECONDS = 10
"""How long a trial may overrun its time limit before its worker is killed."""


@contextmanager
def enforce_hard_timeout(seconds: float | None) -> Iterator[None]:
    """Exit the process `GRACE_SECONDS` after `seconds`.

    `enforce_time_limit` cannot interrupt a call into compiled code, and a method may catch its error.
    """
    if seconds:
        faulthandler.dump_traceback_later(seconds + GRACE_SECONDS, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def enforce_time_limit(seconds: float | None) -> Iterator[None]:
    """Raise TimeoutError in the main thread after `seconds`, unless that is None."""

    def raise_timeout(*_: object) -> None:
        raise TimeoutError(f"The trial exceeded its time limit of {seconds:g} s.")

    # Windows has no SIGALRM. There `enforce_hard_timeout` alone enforces a limit.
    if not seconds or not hasattr(signal, "SIGALRM"):
        yield
        return
    previous_handler = signal.signal(signal.SIGALRM, raise_timeout)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
