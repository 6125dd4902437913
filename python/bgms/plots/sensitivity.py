"""The verdicts that change with the scale of the slab."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import NullLocator

from bgms.plots.canvas import BLUE, Drawing, Target
from bgms.plots.intervals import row_chart
from bgms.plots.matrix import VERDICT_COLOURS, verdict_colours
from bgms.plots.text import NORMAL, Label


def draw_sensitivity(
    verdicts: pd.DataFrame,
    labels: Sequence[Label],
    *,
    title: str,
    note: str,
    anchors: Sequence[float],
    fitted: float,
    words: Mapping[str, str],
    target: Target,
) -> Drawing:
    """A band for each row of `verdicts` (edge × scale), coloured by the verdict at each scale."""
    sheet, ax = row_chart(labels, title, "Scale of the prior", target)
    scales = verdicts.columns.to_numpy(float)
    borders = np.concatenate([scales[:1], np.sqrt(scales[1:] * scales[:-1]), scales[-1:]])
    for row, band in enumerate(verdicts.to_numpy()):
        starts = np.flatnonzero([True, *(band[1:] != band[:-1])])
        spans = np.column_stack([borders[starts], np.diff(borders[[*starts, -1]])])
        known = pd.notna(band[starts])
        colours = verdict_colours(band[starts][known])
        ax.broken_barh(spans[known].tolist(), (row - 0.38, 0.76), facecolors=colours)
    if verdicts.empty:
        ax.text(0.5, 0.5, "No verdict changes", size=NORMAL, ha="center", transform=ax.transAxes)
    else:
        ax.axvline(fitted, color=BLUE, linewidth=1)
    ax.set(xscale="log", xlim=(scales[0], scales[-1]))
    ax.set_xticks(anchors, [f"{anchor:.2g}" for anchor in anchors])
    ax.xaxis.set_minor_locator(NullLocator())
    if shown := [name for name in VERDICT_COLOURS if (verdicts == name).any(axis=None)]:
        sheet.colour_key([VERDICT_COLOURS[name] for name in shown], [words[name] for name in shown])
        sheet.note(f"The line is at the fitted scale. {note}")
    return sheet.finish(verdicts)
