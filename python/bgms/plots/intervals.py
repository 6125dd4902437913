"""Estimates with their intervals, one to a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bgms.plots import canvas
from bgms.plots.canvas import BLUE, GREY, INK, LITERAL, PALE, SMALL, VERMILION, AxesLike, Drawing

_MARKS: dict[str, dict[str, Any]] = {
    "present": {"marker": "o"},
    "undecided": {"marker": "o", "markerfacecolor": "white"},
    "negligible": {"marker": "|"},
    "absent": {"marker": "x"},
    "forced": {"marker": "s"},
    "forbidden": {"marker": "s", "markerfacecolor": "white"},
}


def draw_intervals(
    table: pd.DataFrame, labels: Sequence[str], *, scale: str, title: str, ax: AxesLike = None
) -> Drawing:
    """Draw `mean`, `lower` and `upper`, from the largest mean down.

    A column `verdict` sets the marks, and any `conclusion` names them. A column `p_most_central` is
    written beside them.
    """
    order = np.argsort(-table["mean"].to_numpy(), kind="stable")
    table, labels = table.iloc[order], [labels[row] for row in order]
    label_inches = max(canvas.text_size(label, SMALL)[0] for label in labels) / 72
    [ax] = canvas.chart_axes(ax, (4.2 + label_inches, 1.2 + 0.165 * len(table)))

    rows = np.arange(len(table))
    ax.set_yticks(rows, labels, **LITERAL)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="y", color=PALE, linewidth=0.4)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_ylim(len(table) - 0.4, -0.6)
    canvas.set_xlabel(ax, f"Mean and 95% interval of the {scale}")
    canvas.set_title(ax, title)

    verdicts = table.get("verdict", pd.Series(index=table.index)).astype(object).fillna("present")
    means, lower, upper = (table[column].to_numpy() for column in ("mean", "lower", "upper"))
    for verdict, mark in _MARKS.items():
        for colour, sign in ((BLUE, means >= 0), (VERMILION, means < 0)):
            at = sign & (verdicts == verdict).to_numpy()
            colour = colour if verdict == "present" else GREY
            ax.hlines(rows[at], lower[at], upper[at], color=colour, linewidth=1.3)
            ax.plot(means[at], rows[at], color=colour, linestyle="", markersize=4.5, **mark)
    if (verdicts != "present").any():
        words = dict(zip(verdicts, table.get("conclusion", verdicts), strict=True))
        for verdict in filter(set(verdicts).__contains__, _MARKS):
            colour = BLUE if verdict == "present" else GREY
            ax.plot([], [], color=colour, markersize=4.5, label=words[verdict], **_MARKS[verdict])
        ax.legend(loc="lower right", fontsize=SMALL, edgecolor=PALE)
    if not (lower.any() or upper.any()):
        ax.set_xlim(-0.1, 0.1)
    if "p_most_central" in table:
        _write_shares(ax, table["p_most_central"].to_numpy())
    return canvas.drawing([ax], table)


def _write_shares(ax: Axes, shares: Any) -> None:
    side = ax.secondary_yaxis("right")
    side.set_yticks(range(len(shares)), [f"{s:.2f}" if s >= 0.005 else "" for s in shares])
    side.tick_params(length=0, labelsize=SMALL, labelcolor=INK)
    side.spines["right"].set_visible(False)
    side.set_ylabel("P(most central)", loc="top", fontsize=canvas.NORMAL)
