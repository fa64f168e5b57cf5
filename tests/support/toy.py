"""A plugin that trains in milliseconds, with injectable faults."""

import itertools
import os
import signal
import time
from pathlib import Path
from typing import ClassVar

import torch

from weakgraph.methods import METHODS, Method, Params, candidate_loss

NUM_TRIALS_BEFORE_BARRIER = 3
_trial_counter = itertools.count()


class ToyParams(Params):
    epochs: int = 2
    lr: float = 0.05
    scale: float = 1.0
    seconds: float = 0.0
    fault: str = ""


@METHODS.register("toy")
class Toy(Method):
    Params = ToyParams
    space: ClassVar = {"lr": {"low": 1e-3, "high": 1.0, "log": True}, "scale": {"low": 0.1, "high": 3.0}}

    def __init__(self, task, params):
        super().__init__(task, params)
        self.head = torch.nn.Linear(task.graphs.features, task.classes)
        wait_for_barrier()
        busy_until = time.monotonic() + params.seconds
        while time.monotonic() < busy_until:
            pass
        inject_fault(params.fault)

    def predict(self, batch):
        return self.head(batch.readout @ batch.x.dense() * self.params.scale)

    def loss(self, batch, rows, candidates):
        loss = candidate_loss(self.predict(batch), candidates)
        return loss * torch.nan if self.params.fault == "diverge" else loss


@METHODS.register("unprepared")
class Unprepared(Toy):
    @classmethod
    def prepare(cls, graphs, encoder):
        raise ArithmeticError("no basis")


def wait_for_barrier():
    """With TOY_BARRIER=PATH, a worker's fourth trial creates PATH.reached and waits for PATH."""
    barrier = os.environ.get("TOY_BARRIER")
    if barrier and next(_trial_counter) >= NUM_TRIALS_BEFORE_BARRIER:
        Path(f"{barrier}.reached").touch()
        while not Path(barrier).exists():
            time.sleep(0.05)


def inject_fault(fault):
    if fault == "raise":
        raise RuntimeError("injected fault")
    if fault == "out-of-memory":
        bytearray(2**60)
    if fault == "hang":
        time.sleep(3600)
    if fault == "block-signals":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        time.sleep(3600)
    if fault == "crash" or (fault == "crash-once" and is_first_attempt(fault)):
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "raise-once" and is_first_attempt(fault):
        raise RuntimeError("injected once")


def is_first_attempt(fault):
    marker = Path(os.environ["TOY_MARKER_DIRECTORY"]) / fault
    has_marker = marker.exists()
    marker.touch()
    return not has_marker
