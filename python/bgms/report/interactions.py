"""The section of a report on the edges that have no sign."""

from collections.abc import Iterator
from functools import partial

from bgms.plots.accessor import EdgePlots
from bgms.report.analysis import Analysis
from bgms.report.blocks import Block, Figure, Paragraph
from bgms.results.interactions import clear_pairs

_EDGES_SHOWN = 8


def section(analysis: Analysis, plot: EdgePlots) -> Iterator[Block]:
    network, pairs = analysis.network, clear_pairs(analysis.network, analysis.criteria)
    yield Paragraph(
        "An edge of an unordered variable has no sign, since its levels run in no direction. Its "
        "standardised weight is a size, which reads like the absolute value of a partial "
        "correlation. What the edge means shows level by level: each is set against the average "
        "row, with all other variables held fixed."
    )
    if network.baseline is not None:
        yield Paragraph(
            f"A {network.wording.weight} is the size of that in the table. "
            "It can be large although the edge keeps its size, if other levels take the lead."
        )
    if not network.has_one_weight:
        yield Paragraph("Each group has its own tables, which are in interactions.csv.")
    elif not pairs:
        yield Paragraph(f"For no such pair is it clear that {network.wording.if_present}.")
    elif len(pairs) > _EDGES_SHOWN:
        yield Paragraph(
            f"These are the {_EDGES_SHOWN} largest of {len(pairs)}. "
            "The others are in interactions.csv."
        )
    yield from figures(analysis, plot)


def figures(analysis: Analysis, plot: EdgePlots) -> Iterator[Block]:
    """The tables of the largest edges without a sign that are present."""
    for pair in clear_pairs(analysis.network, analysis.criteria)[:_EDGES_SHOWN]:
        yield Figure(
            partial(plot.interaction, *pair),
            "A level that few rows have is drawn towards zero, and has a wide interval. One "
            "that fewer than five people have gets no lean, since it would show their answers.",
        )
