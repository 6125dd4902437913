import matplotlib
import matplotlib.pyplot as plt
import pytest

from bgms.progress import Watcher

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def threads(monkeypatch):
    """The number of threads that the core read from its watcher, in each call."""
    read = []

    def spy(watcher, name):
        value = object.__getattribute__(watcher, name)
        if name == "threads":
            read.append(value)
        return value

    monkeypatch.setattr(Watcher, "__getattribute__", spy)
    return read
