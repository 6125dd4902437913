"""What studies of each size can expect."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from bgms.plots import canvas
from bgms.plots.canvas import Drawing, Target
from bgms.plots.sheet import PanelBox, Sheet

_SHARES = {
    "found_large": ("large edges found", canvas.BLUE, "o"),
    "found": ("all edges found", canvas.SKY, "s"),
    "ruled_out": ("zeros ruled out", canvas.GREY, "^"),
    "undecided": ("pairs undecided", canvas.PURPLE, "D"),
}
_ERRORS = {
    "false_present": ("wrongly present", canvas.VERMILION, "v"),
    "false_absent": ("wrongly absent", canvas.INK, "x"),
    "false_negligible": ("wrongly negligible", canvas.ORANGE, "P"),
}
_MOST_TICKS = 6


def draw_power(table: pd.DataFrame, target: Target) -> Drawing:
    """The expected shares, and the expected numbers of wrong verdicts, against the size."""
    wanted = {name + suffix for name in _SHARES | _ERRORS for suffix in ("", "_mcse")}
    if not isinstance(table, pd.DataFrame) or not wanted <= set(table.columns):
        raise TypeError("table must be the result of fit.power or of bgms.power.")
    parts = dict(_along_one_size(table))
    sheet = Sheet(target, 2 * len(parts), canvas.TWO_COLUMNS)
    across, height = 2 if sheet.width > 400 else 1, 160 if len(parts) == 1 else 130
    for number, (name, part) in enumerate(parts.items(), 1):
        titles = name or "What a study can expect", "Its wrong verdicts"
        frames = [PanelBox(title, sheet.side(across), height, 38, 30, 12) for title in titles]
        left, right = sheet.row(*frames) if across == 2 else [sheet.row(x)[0] for x in frames]
        for ax, curves in ((left, _SHARES), (right, _ERRORS)):
            lines = _draw_curves(ax, part, curves)
            if number == len(parts):
                sheet.key(lines, [label for label, *_ in curves.values()])
        left.set(ylabel="Expected share", ylim=(-0.03, 1.03))
        top = max(right.get_ylim()[1], 1)
        right.set(ylabel="Expected number", ylim=(-0.03 * top, top))
    sheet.note("Bars are two Monte Carlo errors each way.")
    return sheet.finish(table)


def _along_one_size(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The parts of `table` in which only the first size that varies does, each with its title."""
    keys = table.index.to_frame(index=False)
    sizes = list(keys.select_dtypes("number"))
    along, *others = [name for name in sizes if keys[name].nunique() > 1] or sizes[:1]
    words = [keys[name].str.capitalize() for name in keys if name not in sizes]
    words += [keys[name].astype(str) + f" {name}" for name in others]
    titles = [", ".join(word[row] for word in words) for row in keys.index]
    for title, part in table.set_axis(pd.Index(keys[along])).groupby(pd.Index(titles), sort=False):
        yield str(title), part


def _draw_curves(
    ax: Axes, table: pd.DataFrame, curves: dict[str, tuple[str, str, str]]
) -> list[Line2D]:
    lines, rows = [], table.index.to_numpy()
    for name, (_, colour, marker) in curves.items():
        means, errors = table[name], 2 * table[f"{name}_mcse"]
        ax.vlines(rows, (means - errors).clip(lower=0), means + errors, color=colour, linewidth=0.7)
        lines += ax.plot(rows, means, color=colour, marker=marker, ms=3.5, lw=1.2)
    canvas.lightened(ax).set(xlabel=str(table.index.name).capitalize(), xscale="log")
    ticks = [rows[0]]
    for size in rows[1:]:
        if size / ticks[-1] >= (rows[-1] / rows[0]) ** (1 / _MOST_TICKS):
            ticks.append(size)
    ax.set_xticks(ticks, map(str, ticks))
    ax.xaxis.set_minor_locator(NullLocator())
    return lines
