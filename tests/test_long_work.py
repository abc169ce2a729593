"""Progress, Ctrl-C, and work in several processes."""

import io
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import answers

import mirtbayes as mb
from mirtbayes.cli import main
from mirtbayes.inference.posterior.coordinates import Sample
from mirtbayes.inference.posterior.samplers import SAMPLERS
from mirtbayes.likelihood import lattice_rule
from mirtbayes.runtime import processes, progress
from mirtbayes.runtime.interrupts import interruptible


class Stream(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.is_terminal, self.changed = is_terminal, threading.Condition()

    def isatty(self):
        return self.is_terminal

    def write(self, text):
        with self.changed:
            self.changed.notify_all()
            return super().write(text)

    def shows(self, text, times):
        with self.changed:
            return self.changed.wait_for(lambda: self.getvalue().count(text) >= times, timeout=60)


@pytest.fixture
def all_work_is_long(monkeypatch):
    for name in "_BRIEF", "_LONG", "_REDRAW":
        monkeypatch.setattr(progress, name, 0.001)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_goes_on_within_one_step(is_terminal, all_work_is_long, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Stream(is_terminal))
    n_threads = threading.active_count()
    with progress.showing("Assessing"):
        progress.step("fitting")
        assert stream.shows("] Assessing: fitting", times=3)
        with progress.part("sampling") as sampling:
            sampling.count(0, 10, "draws")
            sampling.count(4, 10, "draws")
            assert stream.shows("] Assessing: sampling: 4 of 10 draws, about ", times=1)
    assert ("\r" in stream.getvalue()) == is_terminal
    assert is_terminal or threading.active_count() == n_threads


def test_short_work_shows_nothing(capsys):
    with progress.showing("Assessing", True):
        progress.step("fitting")
    assert not capsys.readouterr().err


def test_each_long_function_shows_its_work_unless_told_not_to(tmp_path, monkeypatch, capsys):
    table = answers(6, 1, 200)
    result, cell = mb.assess(table, check=False), pd.DataFrame({"n_items": [6], "n_persons": [100]})
    calls = {
        "Assessing": lambda **how: mb.assess(table, check=False, **how),
        "Splitting the sample": lambda **how: mb.split_sample(table, 2, **how),
        "Fitting": lambda **how: mb.fit(table, method="laplace", **how),
        "Checking": lambda **how: mb.predictive_check(result, 10, **how),
        "Comparing groups": lambda **how: mb.invariance(table, 1, group=np.arange(200) % 2, **how),
        "Scoring": result.scores,
        "Writing the report": lambda **how: result.report(tmp_path / "a.html", **how),
        "Study": lambda **how: mb.study(cell, 1, tmp_path / "rows", workers=1, **how),
    }
    shown = []
    monkeypatch.setattr(progress, "_show", lambda work, *_: shown.append(work.title))
    for call in calls.values():
        call()
        call(progress=False)
    assert main(["assess", "--example", "lsat7", "--no-check", "--no-progress"]) == 0
    assert shown == list(calls)


@pytest.fixture
def ctrl_c_in_a_kernel(monkeypatch):
    """What Numba raises when Ctrl-C surfaces while it hands back two arrays."""

    def kernel(*_):
        inner, outer = SystemError(), SystemError()
        outer.__cause__, inner.__cause__ = inner, KeyboardInterrupt()
        raise outer

    monkeypatch.setattr(lattice_rule, "over_blocks", kernel)


def test_ctrl_c_in_a_kernel_ends_the_work(ctrl_c_in_a_kernel, tmp_path, capsys):
    with pytest.raises(KeyboardInterrupt):
        mb.fit(mb.example())
    assert main(["assess", "--example", "lsat7"]) == 130
    assert capsys.readouterr().err == "mirtbayes: stopped.\n"
    with pytest.raises(KeyboardInterrupt):
        mb.study(pd.DataFrame({"n_items": [6], "n_persons": [100]}), 1, tmp_path / "rows", workers=1)
    assert not (tmp_path / "rows").read_text()  # or it would count as a failed fit


def test_real_signals_on_one_thread_are_keyboard_interrupts(monkeypatch):
    monkeypatch.setenv("MIRTBAYES_THREADS", "1")
    responses = mb.read_responses(answers(30, 3, 3000))
    mb.fit(responses, 3)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for seconds in np.linspace(0.01, 0.06, 20):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
                for _ in range(100):
                    mb.fit(responses, 3)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def test_other_system_errors_stay_as_they_are():
    with pytest.raises(SystemError), interruptible():
        raise SystemError from ValueError()


def test_chains_in_several_processes_are_those_of_one(monkeypatch):
    sample = partial(mb.fit, answers(6, 1, 200), method="nuts", draws=30, tune=30, chains=3)
    alone = sample().idata["posterior"]["slopes"]
    monkeypatch.setenv("MIRTBAYES_THREADS", "2")
    assert sample().idata["posterior"]["slopes"].equals(alone)
    with ThreadPoolExecutor(1) as users_pool:  # where nothing is forked
        assert users_pool.submit(sample).result().idata["posterior"]["slopes"].equals(alone)
    assert not np.allclose(alone[0], alone[1])


def interrupt_the_parent():
    os.kill(os.getppid(), signal.SIGINT)
    signal.pause()


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
@pytest.mark.parametrize(
    "mishap, raised",
    [
        (interrupt_the_parent, KeyboardInterrupt),
        (lambda: 1 / 0, ZeroDivisionError),
        (lambda: os._exit(1), BrokenExecutor),
    ],
)
def test_no_worker_outlives_a_mishap(mishap, raised, monkeypatch):
    monkeypatch.setenv("MIRTBAYES_THREADS", "2")
    others, handler = multiprocessing.active_children(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(raised):
            processes.process_map(lambda task: signal.pause() if task else mishap(), range(4))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert set(multiprocessing.active_children()) <= set(others)


def test_a_sampler_that_never_moves_says_so(monkeypatch):
    def stuck(posterior, settings, rng):
        return Sample(np.zeros((2, 10, posterior.size)), None, True, xr.Dataset({"diverging": 0}))

    monkeypatch.setitem(SAMPLERS, "nuts", stuck)
    assert "never moved" in " ".join(mb.fit(answers(6, 1, 200), method="nuts").problems)
