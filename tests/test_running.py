"""Progress, interruption and processes."""

import multiprocessing
import os
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import bgms
from bgms._progress import Watcher

SURVEY = bgms.datasets.anes96(discrete=True)
NOISE = np.random.default_rng(1).normal(size=(500, 60))
QUIET = {"seed": 1, "display_progress": False}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, or forks")


@pytest.fixture(autouse=True)
def _ctrl_c_raises():
    """A shell starts a background job with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def mean_weight():
    return float(bgms.bgm(SURVEY.iloc[:200, 1:4], **QUIET).pairwise.iloc[0, 1])


def test_the_callback_counts_up_to_all_iterations():
    calls = []
    bgms.bgm(SURVEY, warmup=300, progress_callback=lambda *step: calls.append(step), **QUIET)
    assert calls == sorted(calls)
    assert calls[-1] == (4 * 2300, 4 * 2300)


def test_a_pipe_gets_the_time_left_and_no_flood(capsys):
    bgms.bgm(SURVEY, seed=1)
    output = capsys.readouterr()
    assert not output.out
    assert "100%" in output.err
    assert "left" in output.err
    assert output.err.count("Sampling") <= 4


def test_a_terminal_sees_the_set_up_and_every_poll(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    bgms.bgm(NOISE, delta=1.01, iter=1000, seed=1)
    shown = capsys.readouterr().err
    assert "Normalising the graph prior: 100%" in shown
    assert re.search(r"Sampling: +[1-9]\d?%.*\d left", shown)


def test_ctrl_c_stops_the_set_up(monkeypatch):
    def press(watcher, task, completed, total):
        tasks.append(task)
        signal.raise_signal(signal.SIGINT)

    weight, tasks = mean_weight(), []
    with monkeypatch.context() as patch:
        patch.setattr(Watcher, "report", press)
        with pytest.raises(KeyboardInterrupt):
            bgms.bgm(NOISE, delta=1.02, **QUIET)
    assert tasks == ["normalising the graph prior"]
    assert mean_weight() == weight


def test_no_progress_is_shown_unless_wanted(capsys):
    mean_weight()
    assert capsys.readouterr().err == ""


def test_an_exception_in_the_callback_stops_the_fit():
    with pytest.raises(ZeroDivisionError):
        bgms.bgm(SURVEY, iter=10**6, progress_callback=lambda *_: 1 / 0, **QUIET)


@linux_only
def test_ctrl_c_raises_by_the_next_poll_and_leaves_no_thread():
    def threads():
        return {task.name for task in Path("/proc/self/task").iterdir()}

    def press_on_third_poll(completed, total):
        during.append(threads())
        if len(during) == 3:
            os.kill(os.getpid(), signal.SIGINT)

    weight, before, during = mean_weight(), threads(), []
    with pytest.raises(KeyboardInterrupt):
        bgms.bgm(SURVEY, iter=10**6, progress_callback=press_on_third_poll, **QUIET)
    assert len(during) == 3
    assert mean_weight() == weight
    workers = during[0] - before
    assert workers
    assert not workers & threads()


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning", "ignore:.*fork.*:RuntimeWarning")
def test_fit_fork_fit():
    before = mean_weight()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(mean_weight).get(timeout=120) == before
