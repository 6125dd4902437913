"""Wherever a save or a load fails or is interrupted, that is raised, and no file is wrong."""

import errno
import gc
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import bgms
from bgms import interrupts
from bgms.storage import format_3, shield

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not converged")

EARLIER = b"earlier"
# The functions whose exceptions Python drops: finalisers, and the callback of h5py's registry.
FINALISERS = {"__del__", "remove"}
DISK_CALLS = {"open", "chmod", "read", "readinto", "write", "flush", "fsync", "replace"}


@pytest.fixture(scope="module")
def fit():
    survey = bgms.datasets.anes96()[["age", "vote", "ClinLR"]].head(100)
    return bgms.bgm(survey, iter=30, chains=2, seed=1, display_progress=False)


@pytest.fixture
def path(fit, tmp_path):
    """A saved fit. Saving and loading it has imported all that they need."""
    fit.save(path := tmp_path / "fit.nc")
    bgms.load(path)
    return path


def is_whole(path, fit):
    loaded = bgms.load(path)
    return all(loaded.draws(name).equals(fit.draws(name)) for name in ("pairwise", "indicator"))


@contextmanager
def profiled(hook):
    """Without the collector, which would finalise the garbage of other tests at any time."""
    gc.disable()
    sys.setprofile(hook)
    try:
        yield
    finally:
        sys.setprofile(None)
        gc.enable()


def at_call(number, is_counted, fault):
    """A context in which `fault` strikes at the call with this number, among those counted."""
    calls = count()

    def hook(frame, event, callee):
        if is_counted(frame, event, callee) and next(calls) == number:
            fault()

    return profiled(hook)


def number_of_calls(is_counted, action):
    calls = []
    with profiled(lambda *call: calls.append(is_counted(*call))):
        action()
    return sum(calls)


def is_python_call(frame, event, _):
    return event == "call" and frame.f_code.co_filename != __file__


def is_finaliser(frame, event, _):
    return event == "call" and frame.f_code.co_name in FINALISERS


def is_write_of_draws(frame, event, _):
    return event == "call" and frame.f_code.co_qualname == "BaseVariable.__setitem__"


def is_disk_call(frame, event, callee):
    """One of our own, and not of HDF5."""
    if event != "c_call" or frame.f_code.co_filename == shield.__file__:
        return False
    is_in_memory = callee.__qualname__.startswith(("BytesIO", "str.", "bytes.", "_IOBase"))
    return callee.__name__ in DISK_CALLS and not is_in_memory


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def fail_disk():
    raise OSError(errno.EIO, "Input/output error")


def places(is_counted, action, most):
    """The numbers of all the calls that `action` makes, or of a seeded sample of them."""
    total = number_of_calls(is_counted, action)
    assert total
    return np.random.default_rng(1).permutation(total)[:most]


class FaultyFile:
    """Passes calls on to a file, but meets a `fault` at the one with this `number`."""

    def __init__(self, file, number, fault):
        self.file, self.number, self.fault, self.calls = file, number, fault, 0

    def __getattr__(self, name):
        if name != "seek":
            self.calls += 1
            if self.calls == self.number:
                self.fault()
        return getattr(self.file, name)


def test_a_save_that_fails_or_is_interrupted_at_each_write_or_read_of_hdf5(fit, path, monkeypatch):
    def faulty_shield(file):
        files.append(FaultyFile(file, number, fault))
        return shield.Shield(files[-1])

    faults = [(fail_disk, OSError), (press_ctrl_c, KeyboardInterrupt)]
    files, number, fault, rng = [], None, None, np.random.default_rng(1)
    monkeypatch.setattr("bgms.storage.Shield", faulty_shield)
    fit.save(path)
    path.write_bytes(EARLIER)
    assert files[0].calls > 100
    for number in range(1, files[0].calls + 1):  # noqa: B007
        fault, raised = faults[rng.integers(2)]
        with pytest.raises(raised):
            fit.save(path)
        assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: EARLIER}


@pytest.mark.parametrize("is_counted", [is_disk_call, is_finaliser, is_python_call])
def test_ctrl_c_anywhere_in_a_save_is_raised_and_leaves_a_right_file(fit, path, is_counted):
    for place in places(is_counted, lambda: fit.save(path), 6):
        path.write_bytes(EARLIER)
        with pytest.raises(KeyboardInterrupt), at_call(place, is_counted, press_ctrl_c):
            fit.save(path)
        assert path.read_bytes() == EARLIER or is_whole(path, fit)
        assert list(path.parent.iterdir()) == [path]
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("is_counted", [is_disk_call, is_finaliser, is_python_call])
def test_ctrl_c_in_a_load_is_raised(fit, path, is_counted):
    for place in places(is_counted, lambda: bgms.load(path), 6):
        with pytest.raises(KeyboardInterrupt), at_call(place, is_counted, press_ctrl_c):
            bgms.load(path)
    assert is_whole(path, fit)


def test_a_disk_that_fails_at_any_call_of_a_save_leaves_the_earlier_file(fit, path):
    for place in places(is_disk_call, lambda: fit.save(path), None):
        path.write_bytes(EARLIER)
        with (
            pytest.raises(OSError, match=r"output error.*fit\.nc"),
            at_call(place, is_disk_call, fail_disk),
        ):
            fit.save(path)
        assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: EARLIER}


def test_a_disk_that_fails_in_a_load_is_not_taken_for_a_damaged_file(path):
    for place in places(is_disk_call, lambda: bgms.load(path), None):
        with pytest.raises(OSError, match="output error"), at_call(place, is_disk_call, fail_disk):
            bgms.load(path)


def test_no_finaliser_is_left_to_run_after_a_save_or_a_load(fit, path):
    gc.collect()
    gc.disable()
    fit.save(path)
    bgms.load(path)
    assert number_of_calls(is_finaliser, gc.collect) == 0


def test_ctrl_c_does_not_wait_for_the_rest_of_the_draws(fit, path, monkeypatch):
    def interrupt_at_each_write(*call):
        if is_write_of_draws(*call):
            writes.append(press_ctrl_c())

    writes = []
    monkeypatch.setattr(format_3, "_CHUNK", 1)
    with pytest.raises(KeyboardInterrupt), profiled(interrupt_at_each_write):
        fit.save(path)
    assert len(writes) < 30


def test_the_handler_of_any_signal_is_put_off_and_then_runs():
    heard = []
    previous = signal.signal(signal.SIGTERM, lambda number, _: heard.append(number))
    try:
        with interrupts.deferred():
            with interrupts.deferred():
                signal.raise_signal(signal.SIGTERM)
            assert heard == []
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert heard == [signal.SIGTERM]


def test_another_thread_can_save_and_load(fit, path):
    with ThreadPoolExecutor(1) as thread:
        thread.submit(fit.save, path).result()
        assert thread.submit(is_whole, path, fit).result()


FULL_DISK = """
import resource, sys, bgms, pytest
fit = bgms.load("fit.nc")
drawing = fit.plot.matrix()
saves = {
    "a.nc": fit.save,
    "a.png": drawing.save,
    "a.pdf": drawing.save,
    "a.html": lambda path: fit.report(path, checks=False),
}
_, most = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (4000, most))
for name, save in saves.items():
    with pytest.raises(OSError, match=name):
        save(name)
resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
fit.save("fit.nc")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_leaves_every_earlier_file_and_a_fit_that_can_be_saved(fit, path):
    earlier = [Path(path.parent, f"a.{kind}") for kind in ("nc", "png", "pdf", "html")]
    for file in earlier:
        file.write_bytes(EARLIER)
    subprocess.run([sys.executable, "-B", "-c", FULL_DISK], cwd=path.parent, check=True)
    assert set(path.parent.iterdir()) == {path, *earlier}
    assert {file.read_bytes() for file in earlier} == {EARLIER}
    assert is_whole(path, fit)
