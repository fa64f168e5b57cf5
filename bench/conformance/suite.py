"""Runs the checks on a method, or on everything that a plugin registers."""

import inspect
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

import torch

from weakgraph.bench.config.sweep import resolve_path
from weakgraph.bench.conformance.checks import CHECKS, CheckFailedError, check_training
from weakgraph.bench.conformance.fixtures import RANDOM_ENCODER, MethodUnderTest
from weakgraph.bench.data.loading import get_dataset_info
from weakgraph.bench.planning.datasets import plan_dataset
from weakgraph.bench.planning.summary import format_dataset_info
from weakgraph.bench.plugins import MODULE_PREFIX, load_plugins
from weakgraph.bench.schemas.protocols import STRICT
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import UnsupportedTaskError
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.specs import Level

PROBE_METHOD = "linear-probe"
"""The method through which an encoder or an objective is checked."""


@dataclass(frozen=True)
class Finding:
    """The outcome of one check.

    Attributes:
        name: The method, encoder, objective or dataset.
        check: The check's title.
        status: "passed", "failed" or "skipped".
        detail: The cause of a failure or a skip.
        advice: How to fix a failure.
    """

    name: str
    check: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""
    advice: str = ""


def check_method(name: str) -> list[Finding]:
    return list(_run_checks(name, MethodUnderTest(name, "node")))


def check_file(path: Path) -> Iterator[Finding]:
    path = resolve_path(path, Path.cwd(), "plugin")
    entries = load_plugins([path])
    plugins = (path,) if METHODS.list_shadowing_names() else ()
    for kind, name in entries:
        if kind == "dataset":
            yield _check_dataset(name)
            continue
        subject = MethodUnderTest(name, "node", reload=lambda: load_plugins([path]), plugins=plugins)
        if kind != "method":
            encoder = (
                {"architecture": name} if kind == "encoder" else {"objective": name, "params": {"epochs": 2}}
            )
            subject = replace(subject, method=PROBE_METHOD, encoder=RANDOM_ENCODER | encoder)
        yield from _run_checks(name, subject)


def _run_checks(name: str, subject: MethodUnderTest) -> Iterator[Finding]:
    subjects, skipped = [], []
    for level in get_args(Level):
        try:
            subjects.append(replace(subject, level=level).select_encoder())
        except UnsupportedTaskError as error:
            skipped.append(Finding(name, f"{level} tasks", "skipped", str(error)))
        except Exception as error:
            yield Finding(name, "can be planned", "failed", _describe_error(error))
            return
    if not subjects:
        yield Finding(name, "runs on node tasks or on graph tasks", "failed", skipped[0].detail)
        return
    yield from skipped
    for check in CHECKS:
        finding = _run_check(name, check, subjects)
        yield finding
        if check is check_training and finding.status == "failed":
            return


def _run_check(
    name: str, check: Callable[[MethodUnderTest], None], subjects: list[MethodUnderTest]
) -> Finding:
    title, _, advice = inspect.cleandoc(check.__doc__ or "").partition("\n\n")
    for subject in subjects:
        try:
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                check(subject)
        except Exception as error:
            detail = f"On a {subject.level} task: {_describe_error(error)}"
            return Finding(name, title, "failed", detail, " ".join(advice.split()))
    return Finding(name, title, "passed")


def _check_dataset(name: str) -> Finding:
    try:
        data = plan_dataset(name, Path.cwd(), STRICT.name)
        return Finding(
            name, "loads", "passed", format_dataset_info(get_dataset_info(data.source, data.dataset))
        )
    except Exception as error:
        return Finding(name, "loads", "failed", _describe_error(error))


def _describe_error(error: Exception) -> str:
    """Return the error and the plugin's last line in its traceback, or else the line that raised it."""
    if isinstance(error, CheckFailedError | InputError):
        return str(error)
    frames = list(traceback.walk_tb(error.__traceback__))
    plugin_frames = [
        (frame, line) for frame, line in frames if frame.f_globals["__name__"].startswith(MODULE_PREFIX)
    ]
    summary = traceback.StackSummary.extract((plugin_frames or frames)[-1:])[0]
    lines = [f"{type(error).__name__}: {error}", *getattr(error, "__notes__", [])]
    return "\n".join([*lines, f"at {summary.filename}, line {summary.lineno}: {summary.line}"])
