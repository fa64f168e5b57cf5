import signal
import time

import pytest

from weakgraph.bench.execution.timeouts import enforce_time_limit


def test_enforce_time_limit_interrupts_the_main_thread():
    with pytest.raises(TimeoutError, match=r"0\.01 s"), enforce_time_limit(0.01):
        time.sleep(10)


@pytest.mark.parametrize("seconds", [None, 60])
def test_enforce_time_limit_works_without_sigalrm(monkeypatch, seconds):
    for name in ("SIGALRM", "setitimer"):
        monkeypatch.delattr(signal, name)
    calls = []
    with enforce_time_limit(seconds):
        calls.append("ran")
    assert calls == ["ran"]
