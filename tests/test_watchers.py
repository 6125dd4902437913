"""Every call into the core keeps to the cores of its fit, or of the watcher around it."""

import multiprocessing
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.errors import Cancelled
from bgms.progress import Watcher

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

RNG = np.random.default_rng(1)
DATA = pd.DataFrame(RNG.normal(size=(120, 4)) + RNG.normal(size=(120, 1)), columns=[*"abcd"])
SHORT = {"iter": 100, "warmup": 100, "seed": 1, "display_progress": False}


def test_a_fit_keeps_to_its_cores_in_all_that_it_computes_later(threads, tmp_path):
    fit = bgms.bgm(DATA, cores=1, **SHORT)
    comparison = bgms.bgm_compare(DATA, group=[0, 1] * 60, cores=1, **SHORT)
    for compute in (
        fit.edges,
        fit.centrality,
        fit.predictability,
        fit.communities,
        lambda: fit.extend(10, display_progress=False),
        lambda: fit.save(tmp_path / "fit.nc", data=False),
        lambda: pickle.loads(pickle.dumps(fit)).centrality(),
        lambda: comparison.group(0).centrality(),
    ):
        threads.clear()
        compute()
        assert set(threads) == {1}


def test_a_report_keeps_to_its_cores_in_every_part(threads, tmp_path):
    fit = bgms.bgm(DATA, **SHORT)
    assert set(threads) == {0}
    threads.clear()
    fit.report(tmp_path / "report.html", cores=1, display_progress=False)
    assert set(threads) == {1}


def test_the_current_watcher_limits_hears_and_cancels_the_calls_within(threads):
    heard, cancel = [], threading.Event()
    with Watcher(1, listener=heard.append, cancel=cancel):
        fit = bgms.bgm(DATA, cores=2, **SHORT)
        cancel.set()
        with pytest.raises(Cancelled):
            fit.communities()
    assert set(threads) == {1}
    assert ("sampling", 800, 800) in heard
    assert len(fit.communities().partition) == 4


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_worker_does_not_call_the_callback_of_its_parent(tmp_path):
    def note(*_):
        (tmp_path / multiprocessing.current_process().name).touch()

    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        bgms.bgm(DATA, executor=pool, progress_callback=note, **SHORT)
    assert [path.name for path in tmp_path.iterdir()] == ["MainProcess"]
