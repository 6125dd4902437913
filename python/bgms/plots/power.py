"""What studies of each size can expect."""

import pandas as pd
from matplotlib.axes import Axes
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
    """The expected shares, and the expected numbers of wrong verdicts, against the rows."""
    wanted = {name + suffix for name in _SHARES | _ERRORS for suffix in ("", "_mcse")}
    if not isinstance(table, pd.DataFrame) or not wanted <= set(table.columns):
        raise TypeError("table must be the result of fit.power or of bgms.power.")
    sheet = Sheet(target, 2, canvas.TWO_COLUMNS)
    across = 2 if sheet.width > 400 else 1
    titles = "What a study can expect", "Its wrong verdicts"
    frames = [PanelBox(title, sheet.side(across), 160, 38, 30, 12) for title in titles]
    left, right = sheet.row(*frames) if across == 2 else [sheet.row(frame)[0] for frame in frames]
    _draw_curves(sheet, left, table, _SHARES)
    _draw_curves(sheet, right, table, _ERRORS)
    left.set(ylabel="Expected share", ylim=(-0.03, 1.03))
    top = max(right.get_ylim()[1], 1)
    right.set(ylabel="Expected number", ylim=(-0.03 * top, top))
    sheet.note("Bars are two Monte Carlo errors each way.")
    return sheet.finish(table)


def _draw_curves(
    sheet: Sheet, ax: Axes, table: pd.DataFrame, curves: dict[str, tuple[str, str, str]]
) -> None:
    lines, rows = [], table.index.to_numpy()
    for name, (_, colour, marker) in curves.items():
        means, errors = table[name], 2 * table[f"{name}_mcse"]
        ax.vlines(rows, (means - errors).clip(lower=0), means + errors, color=colour, linewidth=0.7)
        lines += ax.plot(rows, means, color=colour, marker=marker, ms=3.5, lw=1.2)
    canvas.lightened(ax).set(xlabel="Rows", xscale="log")
    ticks = [rows[0]]
    for size in rows[1:]:
        if size / ticks[-1] >= (rows[-1] / rows[0]) ** (1 / _MOST_TICKS):
            ticks.append(size)
    ax.set_xticks(ticks, map(str, ticks))
    ax.xaxis.set_minor_locator(NullLocator())
    sheet.key(lines, [label for label, *_ in curves.values()])
