"""The prior and the posterior of one weight."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Wedge
from numpy.typing import NDArray

from bgms.plots import canvas
from bgms.plots.canvas import BLUE, GREY, INK, AxesLike, Drawing, Width
from bgms.plots.text import SMALL, wrap_to
from bgms.results.tables import format_bf

Values: TypeAlias = NDArray[np.float64]
Density: TypeAlias = Callable[[Values], Values]

# A density estimate needs this many draws in all, or within a bandwidth of the place in question.
_FEWEST_DRAWS = 20


def prior_density(prior: Mapping[str, Mapping[str, float]], stretch: float) -> Density:
    """The density of `stretch` times a parameter whose prior is given as in `Fit.settings`."""
    density = _density(prior)
    return lambda x: density(x / stretch) / stretch


def _density(prior: Mapping[str, Mapping[str, float]]) -> Density:
    [(family, constants)] = prior.items()
    if family == "beta-prime":
        a, b = constants["alpha"], constants["beta"]
        log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
        return lambda x: np.exp(a * x - (a + b) * np.logaddexp(0, x) - log_beta)
    scale = constants["scale"]
    if family.endswith("cauchy"):
        return lambda x: 1 / (np.pi * scale * (1 + (x / scale) ** 2))
    return lambda x: np.exp(-((x / scale) ** 2) / 2) / (scale * math.sqrt(2 * np.pi))


def draw_weight(
    draws: Values,
    prior: Density | None,
    evidence: "pd.Series[Any] | None",
    *,
    scale: str,
    title: str,
    condition: str = "the edge is present",
    width: Width = None,
    ax: AxesLike = None,
) -> Drawing:
    """Draw the density of the `draws` in which an edge is present.

    `evidence` is the edge's row of the edge table. Without it, the densities at 0 are marked,
    whose ratio is the Savage-Dickey Bayes factor.
    """
    [ax] = canvas.chart_axes(ax, width, 1, (360, 240))
    canvas.set_title(ax, title)
    given = "" if evidence is None else f", if {condition}"
    canvas.set_xlabel(ax, f"{scale[0].upper()}{scale[1:]}{given}")
    ax.set_ylabel("Density")
    bandwidth = _bandwidth(draws)
    low, high = (draws.min(), draws.max()) if bandwidth else (-1, 1)
    grid = np.linspace(min(low, 0) - 5 * bandwidth, max(high, 0) + 5 * bandwidth, 500)
    curves = pd.DataFrame(index=pd.Index(grid, name=scale))

    notes = [] if evidence is None else _state_evidence(ax, evidence)
    if bandwidth:
        curves["posterior"] = _smooth(draws, grid, bandwidth)
        lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975])
        within = (grid >= lower) & (grid <= upper)
        ax.plot(grid, curves["posterior"], color=BLUE, label="posterior")
        ax.fill_between(grid[within], curves["posterior"][within], color=BLUE, alpha=0.2, lw=0)
        notes.append(f"Median {median:.3g}, 95% interval {lower:.3g} to {upper:.3g}")
    else:
        notes.append(f"Too few distinct draws for a density ({len(draws)})")
    if prior is None:
        notes.append("The prior of a continuous pair has no closed form")
    else:
        curves["prior"] = prior(grid)
        ax.plot(grid, curves["prior"], color=GREY, linestyle="--", label="prior")
        if evidence is None and bandwidth:
            notes.insert(0, _savage_dickey(ax, draws, prior, bandwidth))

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


def _bandwidth(draws: Values) -> float:
    """Silverman's rule; 0 if the draws cannot give a density."""
    if len(draws) < _FEWEST_DRAWS:
        return 0.0
    spread = min(draws.std(), np.subtract(*np.quantile(draws, [0.75, 0.25])) / 1.34)
    return float(0.9 * spread * len(draws) ** -0.2)


def _smooth(draws: Values, grid: Values, bandwidth: float) -> Values:
    kernels = [np.exp(-(((x - draws) / bandwidth) ** 2) / 2).mean() for x in grid]
    return np.asarray(np.divide(kernels, bandwidth * math.sqrt(2 * np.pi)))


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
        f"BF = {format_bf(edge['log_bf'])}; log BF = {edge['log_bf']:.2f} {error}",
    ]


def _savage_dickey(ax: Axes, draws: Values, prior: Density, bandwidth: float) -> str:
    zero = np.zeros(1)
    before, after = prior(zero)[0], _smooth(draws, zero, bandwidth)[0]
    ax.scatter([0, 0], [before, after], s=22, c=[GREY, BLUE], zorder=3, clip_on=False)
    if (np.abs(draws) < bandwidth).sum() < _FEWEST_DRAWS:
        return "Too few draws lie near 0 for a Savage-Dickey Bayes factor"
    return f"Savage-Dickey log BF ≈ {math.log(before / after):.1f}, from the densities at 0"
