"""Progress, interruption, threads and processes."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import bgms
from bgms.progress import Watcher
from bgms.results.draws import sample_stats

SURVEY = bgms.datasets.anes96(discrete=True)
NOISE = np.random.default_rng(1).normal(size=(500, 60))
QUIET = {"seed": 1, "display_progress": False}
FIT_WITH_A_BAR = "bgms.bgm(bgms.datasets.anes96().iloc[:200, 1:4], seed=1)"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, or forks")


@pytest.fixture(autouse=True)
def _ctrl_c_raises():
    """A shell starts a background job with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def mean_weight():
    return float(bgms.bgm(SURVEY.iloc[:200, 1:4], **QUIET).pairwise.iloc[0, 1])


def run_in_a_new_process(code):
    """What it wrote to standard error."""
    command = [sys.executable, "-c", f"import multiprocessing, sys, types, bgms\n{code}"]
    return subprocess.run(command, stderr=subprocess.PIPE, check=True).stderr.decode("latin-1")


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
    shown = []

    def stop_once_progress_shows(completed, total):
        shown.append(capsys.readouterr().err)
        if re.search(r"Sampling: +[1-9]\d?%.*\d left", shown[-1]):
            raise InterruptedError

    # A short run could end between two polls, so a long one is stopped.
    with pytest.raises(InterruptedError):
        bgms.bgm(NOISE, delta=1.01, iter=50_000, seed=1, progress_callback=stop_once_progress_shows)
    assert "Normalising the graph prior: 100%" in "".join(shown)


def test_ctrl_c_stops_the_set_up(monkeypatch):
    def press(watcher, task, *_):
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


def test_a_program_without_a_console_can_fit_and_print(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    monkeypatch.setattr(sys, "stdout", None)
    fit = bgms.bgm(SURVEY.iloc[:200, 1:4], seed=1)
    assert fit.pairwise.iloc[0, 1] == mean_weight()
    assert "3 variables" in repr(fit)


def test_the_bar_leaves_the_start_method_open():
    shown = run_in_a_new_process(f"{FIT_WITH_A_BAR}; multiprocessing.set_start_method('spawn')")
    assert "Sampling: 100%" in shown


def test_the_bar_gives_no_warning_in_a_notebook_without_widgets():
    # tqdm knows a notebook by these modules, in this version or in an earlier one.
    notebook = """
        class ZMQInteractiveShell:
            config = {"IPKernelApp": {}}
        shell = types.SimpleNamespace(get_ipython=ZMQInteractiveShell)
        sys.modules.update({"IPython": shell, "ipykernel.zmqshell": shell, "ipywidgets": None})
    """
    shown = run_in_a_new_process(textwrap.dedent(notebook) + FIT_WITH_A_BAR)
    assert "Sampling: 100%" in shown
    assert "Warning" not in shown


@pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
def test_threads_that_extend_one_fit_lose_no_draws():
    def extend(length):
        start.wait()
        for _ in range(3):
            fit.extend(length, display_progress=False)

    lengths, start = [100, 200, 300], threading.Barrier(3)
    fit, whole = (bgms.bgm(SURVEY.iloc[:200, 1:4], iter=n, **QUIET) for n in (200, 2000))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(extend, lengths))
    np.testing.assert_array_equal(fit.draws("pairwise"), whole.draws("pairwise"))


def test_extending_a_fit_from_its_own_callback_is_refused_and_loses_nothing():
    fit = bgms.bgm(SURVEY.iloc[:200, 1:4], iter=500, **QUIET)
    with pytest.raises(RuntimeError, match="its own progress callback"):
        fit.extend(100, display_progress=False, progress_callback=lambda *_: fit.extend(1))
    assert fit.extend(50, display_progress=False).draws("pairwise").sizes["draw"] == 550


def test_a_fit_that_is_extended_while_it_is_saved_is_saved_as_it_was(tmp_path, monkeypatch):
    def extend_meanwhile(posterior):
        fit.extend(100, display_progress=False)
        return sample_stats(posterior)

    fit = bgms.bgm(SURVEY.iloc[:200, 1:4], **QUIET)
    edges = fit.edges()
    with monkeypatch.context() as patch:
        patch.setattr("bgms.results.draws.sample_stats", extend_meanwhile)
        fit.save(tmp_path / "fit.nc")
    assert fit.settings["iter"] == 2100
    assert bgms.load(tmp_path / "fit.nc").edges().equals(edges)
    stored = xr.load_dataset(tmp_path / "fit.nc", engine="h5netcdf")
    np.testing.assert_array_equal(stored["log_bf"], edges["log_bf"])


@pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")
def test_the_groups_of_an_extended_comparison_are_longer_too():
    table = SURVEY[["selfLR", "PID", "vote"]][:200]
    fit = bgms.bgm_compare(table, group="vote", iter=50, warmup=150, **QUIET)
    before = fit.group(0)
    fit.extend(50, display_progress=False)
    assert [own.draws("pairwise").sizes["draw"] for own in (before, fit.group(0))] == [50, 100]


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


@pytest.mark.skipif(sys.platform != "linux", reason="the limit on memory is that of Linux")
def test_running_out_of_memory_while_recording_raises_memory_error():
    """With every edge present, the draws outgrow the estimate by which the fit was admitted."""
    program = """
import resource, numpy as np, bgms
data = np.random.default_rng(1).normal(size=(60, 40))
options = dict(edge_prior=bgms.bernoulli_prior(0.9999), chains=1, cores=1, display_progress=False)
bgms.bgm(data, iter=100, **options)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 100_000_000,) * 2)
try:
    bgms.bgm(data, iter=20_000, **options)
except MemoryError as error:
    print(error)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "memory ran out" in run.stdout, run.stderr
