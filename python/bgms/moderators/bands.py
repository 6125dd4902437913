"""The figure of weights along a moderator."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bgms.data import Level
from bgms.moderators.along import VALUES
from bgms.moderators.moderator import Factor
from bgms.plots import canvas
from bgms.plots.canvas import Drawing, Target
from bgms.plots.sheet import PanelBox, Sheet
from bgms.plots.text import LARGE, LITERAL, NORMAL, SMALL, cut_to, widest
from bgms.results.edges import signs

_COLOURS = (canvas.BLUE, canvas.VERMILION, canvas.GREEN, canvas.PURPLE, canvas.ORANGE, canvas.INK)
# Lines differ in their dashes too, so that they can be told apart in grey.
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "osD^v"
# In points: the least width of a panel, its height, its margins, and the room for an upright label.
_NARROWEST, _HEIGHT, _LEFT, _RIGHT, _BOTTOM, _LONGEST_LABEL = 160, 105, 42, 12, 30, 70


def draw_bands(
    table: pd.DataFrame, factors: Sequence[Factor], verdicts: Sequence[str], target: Target
) -> Drawing:
    """A panel for each pair of a table of `weights_along`, all on one scale."""
    size, across = len(table) // len(verdicts), factors[0]
    parts = [table.iloc[start : start + size] for start in range(0, len(table), size)]
    sheet = Sheet(target, len(parts), _NARROWEST * min(len(parts), 3) + 24)
    per_row = max(min(int(sheet.width // _NARROWEST), len(parts)), 1)
    side = sheet.side(per_row)
    room = side - _LEFT - _RIGHT

    values = list(dict.fromkeys(table[VALUES[0]].tolist()))
    has_labels = across.is_categorical or bool(across.covariate.levels)
    labels = cut_to([(str(value),) for value in values], _LONGEST_LABEL) if has_labels else []
    is_upright = has_labels and widest(labels) + 4 > room / len(labels)
    bottom = _BOTTOM + (widest(labels) - SMALL if is_upright else 0)

    first_rows = table.iloc[::size]
    # A title wraps, so it has most of two lines.
    titles = cut_to(target.pair_labels(first_rows["a"], first_rows["b"]), 1.7 * room, LARGE)
    frames = [
        PanelBox(title, side, _HEIGHT + bottom, _LEFT, bottom, _RIGHT, f"({verdict})")
        for title, verdict in zip(titles, verdicts, strict=True)
    ]
    rows = (frames[start : start + per_row] for start in range(0, len(frames), per_row))
    axes = [panel for row in rows for panel in sheet.row(*row)]
    low, high = min(table["lower"].min(), 0), max(table["upper"].max(), 0)
    margin = 0.06 * (high - low) or 0.1
    for panel, part in zip(axes, parts, strict=True):
        lines = _draw_pair(panel, part, len(values), across)
        canvas.lightened(panel).set_ylim(low - margin, high + margin)
        panel.set_xlabel(cut_to([(across.name,)], room, NORMAL)[0], **LITERAL)
        panel.set_ylabel(table.attrs["scale"][0].upper() + table.attrs["scale"][1:])
        if has_labels:
            panel.set_xticks(range(len(labels)), labels, rotation=90 * is_upright, **LITERAL)
            panel.set_xlim(-0.5, len(labels) - 0.5)
        else:
            panel.locator_params(axis="x", nbins=4)
    if len(factors) > 1:
        others: list[Level] = parts[0][VALUES[1]].iloc[:: len(values)].tolist()
        sheet.key(lines, [f"{factors[1].name} = {value}" for value in others], length=2.4)
    shape = "Bars" if across.is_categorical else "Bands"
    sheet.note(f"{shape} are 95% credible intervals, which count the draws without a change.")
    if "no sign" in signs(table):
        sheet.note("An edge of an unordered variable has no sign, and is drawn by its size.")
    return sheet.finish(table)


def _draw_pair(ax: Axes, table: pd.DataFrame, length: int, across: Factor) -> list[Artist]:
    """A line for every `length` rows. Categories get a point and a bar each instead."""
    ax.axhline(0, color=canvas.GREY, linewidth=0.6, zorder=0)
    lines: list[Artist] = []
    count = len(table) // length
    for k in range(count):
        rows, colour = table.iloc[k * length : (k + 1) * length], _COLOURS[k % len(_COLOURS)]
        x = np.arange(length, dtype=float)
        if across.is_categorical:
            x += 0.5 * (k + 0.5) / count - 0.25
            ax.vlines(x, rows["lower"], rows["upper"], color=colour, linewidth=1)
            marker = _MARKERS[k % len(_MARKERS)]
            lines += ax.plot(x, rows["mean"], color=colour, marker=marker, ms=3.5, ls="none")
        else:
            x = x if across.covariate.levels else rows[VALUES[0]].to_numpy(float)
            ax.fill_between(x, rows["lower"], rows["upper"], color=colour, alpha=0.18, linewidth=0)
            lines += ax.plot(x, rows["mean"], color=colour, lw=1.3, ls=_DASHES[k % len(_DASHES)])
    return lines
