"""The prior and the posterior of one weight."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Wedge
from numpy.typing import NDArray

from bgms import _core
from bgms.plots import canvas
from bgms.plots.canvas import BLUE, GREY, INK, Drawing, Target
from bgms.plots.text import SMALL, wrap_to
from bgms.results.bayes_factors import format_bf

Values: TypeAlias = NDArray[np.float64]
# The prior density at each of some weights, or None if it has no closed form.
Density: TypeAlias = Callable[[Values], list[float] | None]


def draw_weight(
    draws: Values,
    prior: Density,
    evidence: "pd.Series[Any] | None",
    *,
    scale: str,
    title: str,
    condition: str,
    target: Target,
) -> Drawing:
    """Draw the density of the `draws` in which an edge is present.

    `evidence` is the edge's row of the edge table. Without edge selection there is none, and the
    densities at 0 are marked, whose ratio is the Savage-Dickey Bayes factor.
    """
    [ax] = canvas.chart_axes(target, 1, (360, 240))
    canvas.set_title(ax, title)
    given = "" if evidence is None else f", if {condition}"
    canvas.set_xlabel(ax, f"{scale[0].upper()}{scale[1:]}{given}")
    ax.set_ylabel("Density")
    smoothed = _core.KernelDensity.of(draws)
    bandwidth = smoothed.bandwidth() if smoothed else 0.0
    low, high = (draws.min(), draws.max()) if smoothed else (-1, 1)
    grid = np.linspace(min(low, 0) - 5 * bandwidth, max(high, 0) + 5 * bandwidth, 500)
    curves = pd.DataFrame(index=pd.Index(grid, name=scale))

    notes = [] if evidence is None else _state_evidence(ax, evidence)
    if smoothed:
        curves["posterior"] = smoothed.at(grid)
        lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975])
        within = (grid >= lower) & (grid <= upper)
        ax.plot(grid, curves["posterior"], color=BLUE, label="posterior")
        ax.fill_between(grid[within], curves["posterior"][within], color=BLUE, alpha=0.2, lw=0)
        notes.append(f"Median {median:.3g}, 95% credible interval {lower:.3g} to {upper:.3g}")
    else:
        notes.append(f"Too few distinct draws for a density ({len(draws)})")
    if (heights := prior(np.append(grid, 0.0))) is None:
        notes.append("The prior of this pair has no closed form")
    else:
        curves["prior"] = heights[:-1]
        ax.plot(grid, curves["prior"], color=GREY, linestyle="--", label="prior")
        if evidence is None and smoothed:
            notes.insert(0, _savage_dickey(ax, smoothed, heights[-1]))

    # The top third is kept free for the notes.
    ax.set(xlim=grid[[0, -1]], ylim=(0, 1.5 * curves.to_numpy().max(initial=1e-9)))
    ax.locator_params(axis="x", nbins=6)
    left = 0.02 if evidence is None else 0.16
    lines = (wrap_to(note, (1 - left) * canvas.size_of(ax)[0], SMALL) for note in notes)
    statement = re.sub(r"(?<=\s)-(?=\d)", "−", "\n".join(lines))
    ax.text(left, 0.97, statement, transform=ax.transAxes, size=SMALL, va="top")
    if len(curves.columns):
        is_left = "posterior" in curves and curves["posterior"].argmax() > len(grid) / 2
        corner: Any = "upper left" if is_left else "upper right"
        ax.legend(loc=corner, bbox_to_anchor=(0, 0, 1, 0.68), fontsize=SMALL, frameon=False)
    return canvas.drawing([ax], curves)


def _state_evidence(ax: Axes, edge: "pd.Series[Any]") -> list[str]:
    probability = edge["inclusion_probability"]
    wheel = ax.inset_axes((0.01, 0.79, 0.14, 0.21))
    wheel.add_patch(Wedge((0, 0), 1, 90 - 360 * probability, 90, facecolor=BLUE))
    wheel.add_patch(Circle((0, 0), 1, fill=False, edgecolor=INK, linewidth=0.6))
    wheel.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    wheel.set_axis_off()
    error = "(rough)" if edge["rough"] else f"± {edge['log_bf_mcse']:.2g}"
    shown = f"{min(max(probability, 0.001), 0.999):.3f}"
    relation = ">" if probability > 0.999 else "<" if probability < 0.001 else "="
    return [
        f"Inclusion probability {relation} {shown}: {edge.get('conclusion', edge['verdict'])}"
        + " (fragile)" * bool(edge["fragile"]),
        f"BF: {format_bf(edge['log_bf'])}; log BF = {edge['log_bf']:.2f} {error}",
    ]


def _savage_dickey(ax: Axes, smoothed: _core.KernelDensity, prior_at_zero: float) -> str:
    heights = [prior_at_zero, *smoothed.at(np.zeros(1))]
    ax.scatter([0, 0], heights, s=22, c=[GREY, BLUE], zorder=3, clip_on=False)
    if (log_bf := smoothed.savage_dickey(prior_at_zero)) is None:
        return "Too few draws lie near 0 for a Savage-Dickey Bayes factor"
    return f"Savage-Dickey log BF ≈ {log_bf:.1f}, from the densities at 0"
