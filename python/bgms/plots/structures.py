"""How the posterior spreads over graphs, and over clusterings of their nodes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from bgms.plots import canvas
from bgms.plots.canvas import BLUE, LITERAL, SMALL, VERMILION, AxesLike, Drawing


def draw_structures(
    ranked: pd.DataFrame, edge_count: "pd.Series[Any]", *, note: str, ax: AxesLike = None
) -> Drawing:
    """The `probability` of the leading graphs by rank, and that of each number of edges."""
    left, right = canvas.chart_axes(ax, (7.2, 3.0), columns=2)
    _bars(left, ranked["probability"], "Rank", "Most probable graphs")
    left.set_ylim(0, 1.3 * ranked["probability"].max())
    left.text(0.98, 0.98, note, transform=left.transAxes, size=SMALL, ha="right", va="top")
    _bars(right, edge_count, "Number of edges", "Size of the graph")
    return canvas.drawing([left, right], ranked)


def draw_clusters(
    co_clustering: pd.DataFrame,
    partition: "pd.Series[Any]",
    block_count: "pd.Series[Any]",
    *,
    ax: AxesLike = None,
) -> Drawing:
    """The co-clustering matrix with the blocks of `partition` outlined, and the block count."""
    blocks = partition.to_numpy()
    # Within a block, its surest members come first.
    belonging = (co_clustering.to_numpy() * (blocks[:, None] == blocks)).sum(axis=1)
    order = np.lexsort((-belonging, blocks))
    matrix = co_clustering.iloc[order, order]

    names = canvas.shorten(matrix.index, 36)
    size = SMALL if len(names) <= 30 else 6.5
    side = max(2.6, len(names) * size * 1.25 / 72)
    margin = max(canvas.text_size(name, size)[0] for name in names) / 72
    inches = side + margin + 3.9, side + margin + 0.6
    left, right = canvas.chart_axes(ax, inches, columns=2, width_ratios=[side + 0.6, 2.2])
    if ax is None:
        right.set(box_aspect=1, anchor="N")
        left.set_anchor("N")

    image = left.imshow(matrix.to_numpy(), cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    left.set_xticks(range(len(names)), names, rotation=90, size=size, **LITERAL)
    left.set_yticks(range(len(names)), names, size=size, **LITERAL)
    left.tick_params(length=0)
    left.spines[:].set_visible(False)
    _, starts, sizes = np.unique(blocks[order], return_index=True, return_counts=True)
    for start, members in zip(starts - 0.5, sizes, strict=True):
        outline = Rectangle((start, start), members, members, fill=False, ec=VERMILION, lw=1.5)
        left.add_patch(outline).set_clip_on(False)
    bar = left.figure.colorbar(image, cax=left.inset_axes((1.03, 0, 0.12 / side, 1)))
    bar.ax.tick_params(labelsize=SMALL)
    canvas.set_title(left, "Probability of sharing a block")

    last = max(np.flatnonzero(block_count.to_numpy() >= 0.001).max(initial=0) + 2, 4)
    _bars(right, block_count.iloc[:last], "Number of blocks", "Number of blocks")
    right.set_xlabel("")
    return canvas.drawing([left, right], matrix)


def _bars(ax: Axes, probabilities: "pd.Series[Any]", label: str, title: str) -> None:
    width = 0.8 if len(probabilities) <= 40 else 1
    ax.bar(probabilities.index, probabilities.to_numpy(), width, color=BLUE)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    if len(probabilities) <= 10:
        ax.set_xticks(probabilities.index)
    ends = probabilities.index.min() - 0.8, probabilities.index.max() + 0.8
    ax.set(xlabel=label, ylabel="Posterior probability", xlim=ends)
    canvas.set_title(ax, title)
