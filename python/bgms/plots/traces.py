"""The path of each chain."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms.plots import canvas
from bgms.plots.canvas import Drawing, Target
from bgms.plots.text import LITERAL, NORMAL, SMALL, Label, cut_to

_COLOURS = (canvas.BLUE, canvas.ORANGE, canvas.GREEN, canvas.PURPLE, canvas.SKY, canvas.INK)
_MOST_CHAINS_NAMED = len(_COLOURS)


def draw_traces(
    draws: NDArray[np.float64], labels: Sequence[Label], target: Target, *, selection: bool
) -> Drawing:
    """A row of two panels for each weight in `draws`, which is chain × draw × weight.

    The left has the draws. The right has the running share of draws with the edge or, without
    selection, the running mean; healthy chains meet there.
    """
    chains, length, count = draws.shape
    axes = canvas.chart_axes(target, 2 * count, (252, 85 + 25 / count), 2, ratios=[2, 1])
    titles = cut_to(labels, canvas.size_of(axes[0])[0], NORMAL)
    steps = np.arange(1, length + 1)
    running = np.cumsum(draws != 0 if selection else draws, axis=1) / steps[:, None]
    for row, title in enumerate(titles):
        left, right = axes[2 * row : 2 * row + 2]
        for chain, colour in zip(range(chains), cycle(_COLOURS)):
            left.plot(steps, draws[chain, :, row], color=colour, lw=0.4, alpha=0.6, rasterized=True)
            right.plot(steps, running[chain, :, row], color=colour, lw=1, label=str(chain))
        left.set_title(title, loc="left", size=NORMAL, **LITERAL)
        left.set_ylabel("Weight" if target.origin.ordered else "Weight ω")
        right.set_ylabel("Share present" if selection else "Running mean")
        for panel in (left, right):
            panel.locator_params(axis="x", nbins=max(int(canvas.size_of(panel)[0] / 50), 1))
        if selection:
            right.set_ylim(-0.04, 1.04)
    for panel in axes[-2:]:
        panel.set_xlabel("Draw")
    if 1 < chains <= _MOST_CHAINS_NAMED:
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        axes[1].legend(title="Chain", fontsize=SMALL, title_fontsize=SMALL, handlelength=1, **place)
    index = pd.MultiIndex.from_product([range(chains), range(length)], names=["chain", "draw"])
    return canvas.drawing(axes, pd.DataFrame(draws.reshape(-1, count), index, titles))
