"""Chains on other processes."""

import multiprocessing
import os
import signal
from concurrent.futures import Executor, Future, ProcessPoolExecutor

import psutil
import pytest

import bgms
from tests.systems import WINE

SURVEY = bgms.datasets.anes96().head(300)


def fit(**options):
    return bgms.bgm(SURVEY, **{"seed": 1, "display_progress": False, **options})


def assert_same_draws(first, second):
    assert first.draws("pairwise").identical(second.draws("pairwise"))
    assert first.edges().equals(second.edges())


def once(action):
    """A progress callback that acts the first time that a chain has finished."""
    actions = [action]
    return lambda completed, total: actions.pop()() if completed and actions else None


@pytest.fixture(scope="module")
def local():
    return fit()


@pytest.fixture
def pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


def test_a_process_pool_gives_the_local_draws(local, pool):
    steps = []
    assert_same_draws(local, fit(executor=pool, progress_callback=lambda *step: steps.append(step)))
    assert steps[-1] == (9000, 9000)


def test_a_killed_process_gives_a_clear_error(pool):
    worker = pool.submit(os.getpid).result()
    with pytest.raises(RuntimeError, match=r"Chain \d failed on the executor: BrokenProcessPool"):
        fit(executor=pool, progress_callback=once(lambda: os.kill(worker, signal.SIGTERM)))


def test_a_cancelled_chain_gives_a_clear_error():
    class Cancelling(Executor):
        def submit(self, *_):
            task = Future()
            task.cancel()
            return task

    with pytest.raises(RuntimeError, match="CancelledError"):
        fit(executor=Cancelling())


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="executor"):
        fit(executor=multiprocessing)


@pytest.mark.skipif(WINE, reason="under Wine, Dask never ends the calibration of its clock")
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_dask_gives_the_local_draws_even_if_a_worker_is_killed(local):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        assert_same_draws(local, fit(executor=client.get_executor()))
        victim = next(iter(client.run(os.getpid).values()))
        kill = once(lambda: psutil.Process(victim).kill())
        assert_same_draws(local, fit(executor=client.get_executor(), progress_callback=kill))
        assert victim not in client.run(os.getpid).values()
