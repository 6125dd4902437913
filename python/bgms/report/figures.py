"""The figures that a report shares with the files of a job, so that the two cannot differ."""

from bgms.plots import Drawing, Plots
from bgms.plots.canvas import Width
from bgms.report.analysis import Analysis
from bgms.results.prediction import as_rings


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
