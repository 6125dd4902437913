"""The figures that a report shares with the files of a job, so that the two cannot differ."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bgms.plots import Drawing, Plots
from bgms.plots.canvas import Width
from bgms.report.analysis import Analysis
from bgms.report.blocks import Figure
from bgms.results.prediction import as_rings

# It is set only within `collecting`.
_COLLECTED: ContextVar[list[Figure]] = ContextVar("collected_figures")


def network(analysis: Analysis, width: Width = None) -> Drawing:
    """The present edges, with nodes in the colours of their groups, scales or communities."""
    drawing = Plots(analysis.network).network(
        evidence_threshold=analysis.criteria.evidence_threshold,
        groups=analysis.groups,
        rings=None if analysis.predictability is None else as_rings(analysis.predictability),
        width=width or "two-column",
        **vars(analysis.options.emphasis),
    )
    return drawing.captioned(
        "An edge joins two variables that are related when all the others are held fixed."
    )


@contextmanager
def collecting() -> Iterator[list[Figure]]:
    """List the figures with a `file` in the reports that this thread writes.

    They hold the results of checks, which would take too long to run again for their files.
    """
    token = _COLLECTED.set(collected := list[Figure]())
    try:
        yield collected
    finally:
        _COLLECTED.reset(token)


def collect(figure: Figure) -> None:
    if figure.file is not None:
        _COLLECTED.get([]).append(figure)
