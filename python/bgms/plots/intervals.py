"""Charts with a row for each variable or pair: estimates with their intervals, and ranks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bgms.plots import canvas
from bgms.plots.canvas import BLUE, GREY, INK, PALE, SIGNS, Drawing, Target
from bgms.plots.grid import tint
from bgms.plots.sheet import PanelBox, Sheet
from bgms.plots.text import LITERAL, NORMAL, SMALL, Label, cut_to, text_size, widest, wrap_to
from bgms.results.edges import signs

_MARKS: dict[str, dict[str, Any]] = {
    "present": {"marker": "o"},
    "undecided": {"marker": "o", "markerfacecolor": "white"},
    "negligible": {"marker": "|"},
    "absent": {"marker": "x"},
    "forced": {"marker": "s"},
    "forbidden": {"marker": "s", "markerfacecolor": "white"},
}
# How far below its row each of two series lies, and its marks. Blue and vermilion stand for signs.
_SERIES: tuple[tuple[float, dict[str, Any]], ...] = (
    (-0.17, {"color": INK, "marker": "o", "ms": 3.6}),
    (0.17, {"color": canvas.GREEN, "marker": "s", "ms": 3.4, "markerfacecolor": "white"}),
)
_NORMAL_95 = 1.96
_INTERVALS_OF = "Mean and 95% credible interval of the {}"
# In points: the height of a row, and the natural width of the chart beside its labels.
_ROW, _CHART = 9.5, 310


def row_labels(table: pd.DataFrame, target: Target) -> list[Label]:
    """The pair of each row of a table of edges, or else its variable."""
    if "a" in table:
        return target.pair_labels(table["a"], table["b"])
    return [(name,) for name in target.captions.of(table.index)]


def row_chart(
    labels: Sequence[Label],
    title: str,
    xlabel: str,
    target: Target,
    right: float = 12,
    row: float = _ROW,
) -> tuple[Sheet, Axes]:
    """Axes with rows 0, 1, ... from the top, each `row` high, and a margin on the `right`."""
    sheet = Sheet(target, 1, _CHART + widest(cut_to(labels, 200)))
    is_new = target.ax is None
    names = cut_to(labels, (0.5 if is_new else 0.8) * sheet.width)
    left = widest(names) + 5
    room = sheet.width - (left + right) * is_new
    xlabel = wrap_to(xlabel, room, NORMAL)
    bottom = 21 + text_size(xlabel, NORMAL)[1]
    height = max(row * len(labels) + 6, 80) + bottom
    [ax] = sheet.row(PanelBox(title, room + left + right, height, left, bottom, right))
    canvas.lightened(ax).spines["left"].set_visible(False)
    ax.set_yticks(range(len(names)), names, **LITERAL)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.set_xlabel(xlabel, **LITERAL)
    ax.locator_params(axis="x", nbins=max(int(room / 45), 2))
    return sheet, ax


def draw_intervals(table: pd.DataFrame, title: str, target: Target) -> Drawing:
    """Draw `mean`, `lower` and `upper`, from the largest mean down.

    A column `verdict` sets the marks, and any `conclusion` names them. A column `p_most_central` is
    written beside them.
    """
    xlabel = _INTERVALS_OF.format(table.attrs["scale"])
    table = table.iloc[np.argsort(-table["mean"].to_numpy(), kind="stable")]
    right = 36 if "p_most_central" in table else 12
    sheet, ax = row_chart(row_labels(table, target), title, xlabel, target, right)
    ax.grid(axis="y", color=PALE, linewidth=0.4)
    ax.axvline(0, color=GREY, linewidth=0.8)

    verdicts = table.get("verdict", pd.Series(index=table.index)).astype(object).fillna("present")
    means, lower, upper = (table[column].to_numpy() for column in ("mean", "lower", "upper"))
    shown, rows = [name for name in _MARKS if name in set(verdicts)], np.arange(len(table))
    for verdict in shown:
        for sign, colour in SIGNS.items():
            at = (signs(table) == sign) & (verdicts == verdict).to_numpy()
            colour = colour if verdict == "present" else GREY
            ax.hlines(rows[at], lower[at], upper[at], color=colour, linewidth=1.2)
            ax.plot(means[at], rows[at], color=colour, linestyle="", ms=4, **_MARKS[verdict])
    if shown != ["present"]:
        words = dict(zip(verdicts, table.get("conclusion", verdicts), strict=True))
        handles = [
            Line2D([], [], color=BLUE if name == "present" else GREY, ms=4, **_MARKS[name])
            for name in shown
        ]
        sheet.key(handles, [words[verdict] for verdict in shown])
    if "no sign" in signs(table[verdicts == "present"]):
        sheet.key([Line2D([], [], color=SIGNS["no sign"], marker="o", ms=4)], ["a size: no sign"])
    if not (lower.any() or upper.any()):
        ax.set_xlim(-0.1, 0.1)
    if "p_most_central" in table:
        _write_shares(ax, table["p_most_central"].to_numpy())
    return sheet.finish(table).captioned(f"{title}. {xlabel}.")


def draw_together(
    tables: Mapping[str, pd.DataFrame], title: str, scale: str, target: Target
) -> Drawing:
    """Draw `mean`, `lower` and `upper` of two tables with the same rows, in the first one's order.

    The keys of `tables` name them in the legend.
    """
    first = next(iter(tables.values()))
    order = np.argsort(-first["mean"].to_numpy(), kind="stable")
    shown = {name: table.iloc[order] for name, table in tables.items()}
    labels, xlabel = row_labels(first.iloc[order], target), _INTERVALS_OF.format(scale)
    sheet, ax = row_chart(labels, title, xlabel, target, row=1.4 * _ROW)
    ax.grid(axis="y", color=PALE, linewidth=0.4)
    ax.axvline(0, color=GREY, linewidth=0.8)
    for table, (shift, marks) in zip(shown.values(), _SERIES, strict=True):
        rows = np.arange(len(table)) + shift
        ax.hlines(rows, table["lower"], table["upper"], color=marks["color"], linewidth=1.2)
        ax.plot(table["mean"], rows, linestyle="", **marks)
    if not any(table[["lower", "upper"]].any(axis=None) for table in shown.values()):
        ax.set_xlim(-0.1, 0.1)
    sheet.key([Line2D([], [], linewidth=1.2, **marks) for _, marks in _SERIES], list(shown))
    return sheet.finish(pd.concat(shown, names=["measure"])).captioned(f"{title}. {xlabel}.")


def draw_ranges(table: pd.DataFrame, title: str, limit: float, target: Target) -> Drawing:
    """Draw each average weight with its interval, over the range in which 95% of people lie.

    People are taken to be normal about the `mean` with the `sd_over_people`, up to ±`limit`.
    """
    table = table.sort_values("mean", ascending=False, kind="stable")
    means, reach = table["mean"], _NORMAL_95 * table["sd_over_people"]
    table = table.assign(
        people_from=(means - reach).clip(-limit), people_to=(means + reach).clip(upper=limit)
    )
    xlabel = table.attrs["scale"].capitalize()
    sheet, ax = row_chart(row_labels(table, target), title, xlabel, target)
    rows = np.arange(len(table))
    band: dict[str, Any] = {"color": tint(canvas.GREEN, 0.35), "linewidth": 6}
    ax.grid(axis="y", color=PALE, linewidth=0.4)
    ax.hlines(rows, table["people_from"], table["people_to"], **band)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(rows, table["lower"], table["upper"], color=INK, linewidth=1.2)
    ax.plot(means, rows, "o", color=INK, ms=3.5)
    sheet.key(
        [
            Line2D([], [], color=INK, linewidth=1.2, marker="o", ms=3.5),
            Line2D([], [], solid_capstyle="butt", **band),
        ],
        ["average, with its 95% credible interval", "range of about 95% of people"],
    )
    return sheet.finish(table)


def draw_ranks(table: pd.DataFrame, target: Target) -> Drawing:
    """Draw each `rank` between its `best_rank` and its `worst_rank`."""
    title = f"Ranks by {table.attrs['scale']}"
    xlabel = "Mean rank and 95% credible interval; 1 is highest"
    sheet, ax = row_chart(row_labels(table, target), title, xlabel, target)
    rows, last = np.arange(len(table)), table["worst_rank"].max()
    ax.grid(axis="y", color=PALE, linewidth=0.4)
    ax.hlines(rows, table["best_rank"], table["worst_rank"], color=BLUE, linewidth=1.2)
    ax.plot(table["rank"], rows, "o", color=BLUE, ms=4)
    steps = MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]).tick_values(0, last)
    ax.set_xticks([1, *(step for step in steps if 1 < step <= last)])
    return sheet.finish(table)


def _write_shares(ax: Axes, shares: Any) -> None:
    rows, side = np.flatnonzero(shares >= 0.005), ax.secondary_yaxis("right")
    side.set_yticks(rows, [f"{share:.2f}" for share in shares[rows]])
    side.tick_params(length=0, labelsize=SMALL, labelcolor=INK)
    side.spines["right"].set_visible(False)
    side.set_ylabel("P(most central)", loc="top", fontsize=NORMAL)
