"""Calibration curves, and the posterior predictive check."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bgms.data import Name
from bgms.plots import canvas
from bgms.plots.canvas import BLUE, GREY, INK, PALE, VERMILION, Drawing, Target
from bgms.plots.text import LITERAL, NORMAL, SMALL, cut_to


def draw_calibration(curves: pd.DataFrame, names: Sequence[Name], target: Target) -> Drawing:
    """For each of `names`, its `observed` curve in the band from `lower` to `upper`."""
    axes, shown = canvas.chart_axes(target, len(names), (126, 105), 4), curves.loc[list(names)]
    titles = cut_to(
        [(name,) for name in target.captions.of(names)], canvas.size_of(axes[0])[0], NORMAL
    )
    for panel, name, title in zip(axes, names, titles, strict=True):
        curve = shown.xs(name)
        panel.fill_between(curve.index, curve["lower"], curve["upper"], color=PALE, linewidth=0)
        panel.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
        panel.plot(curve.index, curve["observed"], color=BLUE, linewidth=1.3)
        panel.set(xlabel="Predicted", ylabel="Observed")
        panel.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        # Given no height, matplotlib measures the axes anew for a title each time that it draws.
        panel.set_title(title, size=NORMAL, y=1, **LITERAL)
    return canvas.drawing(axes, shown)


def draw_predictive_check(
    tables: Mapping[str, pd.DataFrame],
    summary: pd.DataFrame,
    titles: Mapping[str, str],
    target: Target,
) -> Drawing:
    """For each family, the `observed` statistics against their intervals."""
    size, across = ((200, 165), 2 + (len(tables) == 3)) if len(tables) <= 4 else ((165, 150), 3)
    axes = canvas.chart_axes(target, len(tables), size, across)
    for panel, (family, table) in zip(axes, tables.items(), strict=True):
        if family == "sum_scores":
            _draw_distribution(panel, table)
        elif family == "quantiles":
            _draw_agreement(panel, _in_common_units(table), " (share of range)")
        else:
            _draw_agreement(panel, table)
        if not table["covered"].all():
            panel.scatter([], [], s=9, color=VERMILION, label="not covered")
            panel.legend(fontsize=SMALL, frameon=False, handletextpad=0)
        outcome = f"{table['covered'].sum()} of {len(table)} covered"
        p_value = summary["p_value"][family]
        panel.set_title(f"{titles[family]}\n{outcome}, p = {p_value:.2g}", size=NORMAL)
    return canvas.drawing(axes, _stacked(tables))


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """All the tables in one. Their labels mix names and tuples, which cannot be sorted."""
    labels = [label for table in tables.values() for label in table.index]
    places, statistics = pd.Series(labels, dtype=object).factorize()
    families = [number for number, table in enumerate(tables.values()) for _ in table.index]
    levels, codes = [list(tables), list(statistics)], [families, places.tolist()]
    stacked = pd.concat(tables.values(), ignore_index=True)
    return stacked.set_axis(pd.MultiIndex(levels, codes, names=["family", "statistic"]))


def _in_common_units(quantiles: pd.DataFrame) -> pd.DataFrame:
    """Each variable's lowest and highest predicted quantile become 0 and 1."""
    means = quantiles["mean"].groupby(level="variable", sort=False)
    low, span = means.transform("min"), means.transform("max") - means.transform("min")
    numbers = quantiles.drop(columns="covered").sub(low, axis=0).div(span, axis=0)
    return numbers.assign(covered=quantiles["covered"])


def _draw_agreement(ax: Axes, table: pd.DataFrame, unit: str = "") -> None:
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8, linestyle="--")
    for covered, dot, line in ((True, BLUE, PALE), (False, VERMILION, VERMILION)):
        rows = table[table["covered"] == covered]
        ax.hlines(rows["observed"], rows["lower"], rows["upper"], color=line, lw=0.7, zorder=1)
        ax.scatter(rows["mean"], rows["observed"], s=7, color=dot, linewidths=0, zorder=3)
    ax.set(xlabel="Predicted, with 95% interval", ylabel=f"Observed{unit}")


def _draw_distribution(ax: Axes, table: pd.DataFrame) -> None:
    sums = table.index.to_numpy()
    ax.fill_between(sums, table["lower"], table["upper"], step="mid", color=PALE, linewidth=0)
    ax.step(sums, table["mean"], where="mid", color=INK, linewidth=0.8)
    colours = np.where(table["covered"], BLUE, VERMILION)
    ax.scatter(sums, table["observed"], s=9, color=colours, linewidths=0, zorder=3)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Sum score", ylabel="Share of rows")
