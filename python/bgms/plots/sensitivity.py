"""Log Bayes factors against the scale of the slab."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bgms.plots import canvas
from bgms.plots.canvas import GREY, INK, LITERAL, SMALL, AxesLike, Drawing

_STYLES: dict[str, dict[str, Any]] = {
    "stable": {"color": "#BBBBBB", "linewidth": 0.5},
    "within noise": {"color": canvas.SKY, "linewidth": 0.7},
    "not certifiable": {"color": canvas.BLUE, "linewidth": 0.7, "linestyle": ":"},
    "moved": {"color": canvas.VERMILION, "linewidth": 0.7},
}

# The axis reaches this many times the log of the threshold, or as far as a named edge needs.
_REACH = 2.5


def draw_sensitivity(
    log_bf: pd.DataFrame,
    status: "pd.Series[Any]",
    named: Sequence[int],
    *,
    anchors: Sequence[float],
    fitted: float,
    threshold: float,
    words: tuple[str, str],
    ax: AxesLike = None,
) -> Drawing:
    """A curve for each row of `log_bf` (edge × scale). Those at the places `named` get labels."""
    labels = canvas.shorten(log_bf.index[list(named)], 44)
    label_inches = max((canvas.text_size(label, SMALL)[0] for label in labels), default=0) / 72
    [ax] = canvas.chart_axes(ax, (5.5 + label_inches, 4.6))
    known = log_bf.dropna(axis="columns", how="all")
    scales, curves, bound = known.columns.to_numpy(float), known.to_numpy(), np.log(threshold)

    for name, style in _STYLES.items():
        lines = [np.column_stack([scales, curve]) for curve in curves[(status == name).to_numpy()]]
        if lines:
            ax.add_collection(LineCollection(lines, label=f"{name} ({len(lines)})", **style))
    for row in named:
        ax.plot(scales, curves[row], **{**_STYLES[status.iloc[row]], "linewidth": 1.3})
    ax.axvline(fitted, color=GREY, linewidth=0.8)
    for height, verdict, side in ((bound, words[0], "bottom"), (-bound, words[1], "top")):
        ax.axhline(height, color=INK, linewidth=0.8, linestyle="--")
        ax.text(0.01, height, verdict, size=SMALL, va=side, transform=ax.get_yaxis_transform())

    reach = max(_REACH * bound, 1.05 * np.abs(curves[list(named), -1]).max(initial=0))
    ax.set(xscale="log", xlim=(scales[0], scales[-1]), ylim=(-reach, reach))
    ax.set_xticks(anchors, [f"{anchor:.3g}" for anchor in anchors])
    ax.set_xticks([], minor=True)
    hidden = (np.abs(curves) > reach).all(axis=1).sum()
    aside = f" ({hidden} beyond the axis)" if hidden else ""
    ax.set(xlabel="Scale of the slab", ylabel=f"Log Bayes factor{aside}")
    place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 4}
    ax.legend(fontsize=SMALL, frameon=False, columnspacing=1, **place)
    _label_ends(ax, scales[-1], curves[list(named), -1].tolist(), labels, gap=0.08 * reach)
    return canvas.drawing([ax], log_bf)


def _label_ends(
    ax: Axes, x: float, ends: Sequence[float], labels: Sequence[str], *, gap: float
) -> None:
    """Write each label right of its curve, moved up or down until none overlap."""
    order = np.argsort(ends)
    steps = gap * np.arange(len(order))
    lifted = np.sort(ends) - steps
    rising, falling = np.maximum.accumulate(lifted), np.minimum.accumulate(lifted[::-1])[::-1]
    leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "relpos": (0, 0.5), "shrinkB": 0}
    for k, height in zip(order, (rising + falling) / 2 + steps, strict=True):
        ax.annotate(
            labels[k],
            (x, ends[k]),
            (1.04, height),
            textcoords=ax.get_yaxis_transform(),
            arrowprops=leader,
            annotation_clip=False,
            size=SMALL,
            va="center",
            **LITERAL,
        )
