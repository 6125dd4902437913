"""Which verdicts hold at every scale of the slab."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.arguments import positive, real, whole
from bgms.errors import SamplerWarning, warn
from bgms.posterior import Posterior
from bgms.results import edges
from bgms.results.graphs import require_selection
from bgms.results.tables import format_table
from bgms.settings import SENSITIVITY, Criteria, Settings
from bgms.terminal import printable

if TYPE_CHECKING:
    from bgms.plots.canvas import AxesLike, Drawing, Width

Vary: TypeAlias = Literal["auto", "slab", "slab-and-diagonal"]

STATUSES = ("stable", "within noise", "moved", "not certifiable")
_EDGES_SHOWN = 10


def refit_settings(
    anchors: Iterable[float], tolerance: float, iter: int | None, seed: int
) -> Settings:
    """Those of the check that every model has, with the defaults of the others."""
    if not isinstance(anchors, Iterable):
        raise TypeError(f"anchors must list multiples of the fitted scale, not {anchors!r}.")
    return {
        **SENSITIVITY,
        "anchors": [positive("anchors", anchor) for anchor in anchors],
        "tolerance": real("tolerance", tolerance),
        "iter": None if iter is None else whole("iter", iter),
        "seed": seed,
    }


class Sensitivity:
    """How the evidence for each edge changes at multiples of the `scale` of your slab.

    Attributes
    ----------
    edges
        A row for each edge, with its `log_bf` and `verdict` in your fit, and its `lowest` and
        `highest` log Bayes factor. Your verdict holds between the multiples `holds_from` and
        `holds_to`. The `status` is "stable" if the verdict never changes. It is "moved" if the
        verdict changes and the evidence moves by more than the tolerance and the Monte Carlo error.
        For a change of sign or size, passing that error is enough. It is "within noise" if the
        evidence moves by less, and "not certifiable" if your own verdict is too close to another to
        judge. If several networks are tested, as with moderators or over time, `network` says which
        one a row is about.
    log_bf, log_bf_mcse
        The log Bayes factor of each edge at each multiple, and its Monte Carlo error. It is NaN
        between two refits whose draws cannot be reweighted.
    verdicts, counts
        The verdict of each edge in each fit, and how many there are of each kind.
    noise
        How much two fits at the same scale differ: the 95th percentile of their differences in log
        Bayes factor.
    dropped
        The multiples whose refits did not converge, with the reason.
    preferred_scale
        The typical size of the edges that are present, as the root mean square of their weights,
        and the standard error of its log. It is None if it would say nothing about the slab.
    """

    def __init__(self, posterior: Posterior, criteria: Criteria, settings: Settings) -> None:
        require_selection(posterior.network, "verdicts for the prior to change")
        settings = settings | {"criteria": vars(criteria)}
        with posterior.watcher() as watcher:
            found = _core.prior_sensitivity(posterior.core, settings, watcher)
        self.scale: float = found["scale"]
        self.evidence_threshold, self.noise = criteria.evidence_threshold, found["noise"]
        self.dropped, self.preferred_scale = dict(found["dropped"]), found["preferred_scale"]
        self._words = {name: posterior.network.wording.verdict(name) for name in posterior.verdicts}
        self._captions, ends = posterior.captions, edges.indicators(posterior)
        names = ["network"] * ("network" in ends) + ["a", "b"]
        terms = pd.DataFrame({name: ends[name].array for name in names}, edges.labels(posterior))
        self._ordered = {network.title for network in posterior.tested if network.pairs.ordered}
        self._tabulate(found, terms, posterior.verdicts)
        reasons = "; ".join(f"at {at:g} times the scale, {why}" for at, why in found["dropped"])
        if reasons:
            warn(f"Refits that did not converge are left out: {reasons}.", SamplerWarning)

    def _tabulate(
        self, found: dict[str, Any], terms: pd.DataFrame, verdicts: tuple[str, ...]
    ) -> None:
        grid, codes = found["grid"], found["verdicts"]
        multiples, fitted = pd.Index(grid, name="multiple"), int(np.searchsorted(grid, 1))
        self.log_bf = pd.DataFrame(found["log_bf"], terms.index, multiples)
        self.log_bf_mcse = pd.DataFrame(found["mcse"], terms.index, multiples)
        by_anchor = {grid[place]: _named(codes[:, place], verdicts) for place in found["anchors"]}
        self.verdicts = pd.DataFrame(by_anchor, terms.index).rename_axis(columns="multiple")
        counts = {verdict: (self.verdicts == verdict).sum() for verdict in verdicts}
        self._everywhere = pd.DataFrame(
            np.array([*verdicts, None])[codes],
            terms.index,
            pd.Index(self.scale * grid, name="scale"),
        ).dropna(axis="columns", how="all")
        self.counts = pd.DataFrame({"scale": self.scale * grid[found["anchors"]], **counts})
        self.edges = terms.assign(
            log_bf=found["log_bf"][:, fitted],
            verdict=_named(codes[:, fitted], verdicts),
            **{name: found[name] for name in ("lowest", "highest", "holds_from", "holds_to")},
            status=_named(found["status"], STATUSES),
        )

    def __repr__(self) -> str:
        tally = self.edges["status"].value_counts(sort=False)
        lines = [
            f"Verdicts at a Bayes factor of {self.evidence_threshold:g}, by the scale of the slab",
            format_table(self.counts.reset_index().rename(columns=self._words), index=False),
            *(
                f"Left out at {at:g} times the scale: {printable(why)}"
                for at, why in self.dropped.items()
            ),
            "",
            "Edges: " + ", ".join(f"{count} {status}" for status, count in tally.items()),
        ]
        if len(moved := self._moved_most(_EDGES_SHOWN)):
            columns = ["verdict", "log_bf", "lowest", "highest", "holds_from", "holds_to"]
            lines += ["Those that moved most (all are in .edges):"]
            table = self.edges.assign(verdict=self.edges["verdict"].map(self._words))
            lines += [format_table(table.iloc[moved][columns].rename_axis(None))]
        if self.preferred_scale is not None:
            size, error = self.preferred_scale
            low, high = size * np.exp([-2 * error, 2 * error])
            lines += [
                f"\nThe weights of present edges suggest a scale near {size:.2g} ({low:.2g} to "
                f"{high:.2g}); the fit used {self.scale:g}."
            ]
        return "\n".join(lines)

    @property
    def finding(self) -> str:
        """How many verdicts depend on the prior, and for how many that decides their presence."""
        scales, has_moved = self.counts["scale"], (self.edges["status"] == "moved").to_numpy()
        moved, present = has_moved.sum(), self._words["present"]
        decided = (has_moved & (self._everywhere == "present").any(axis="columns")).sum()
        return (
            f"Of the {len(self.edges)} verdicts, {moved} depend{'s' * int(moved == 1)} on the "
            f"prior, when its scale is varied from {scales.min():.3g} to {scales.max():.3g}."
        ) + (
            f" For {decided or 'none'} of those, the scale decides whether the verdict is "
            f"“{present}”."
        ) * bool(moved)

    def methods(self) -> str:
        """Sentences for a paper, to follow those of the fit."""
        scales, statuses = self.counts["scale"], self.edges["status"]
        left_out = f" {len(self.dropped)} of the refits did not converge, and were left out."
        reweighting = " and reweighting the draws" * self._is_reweighted
        unsure = statuses.isin(["within noise", "not certifiable"]).sum()
        return (
            f"To check the prior, its scale was varied from {scales.min():.3g} to "
            f"{scales.max():.3g} around the {self.scale:.3g} that was used, by refitting the model"
            f"{reweighting}.{left_out * bool(self.dropped)} Of {len(statuses)} "
            f"verdicts, {(statuses == 'stable').sum()} held throughout, and "
            f"{(statuses == 'moved').sum()} changed by more than Monte Carlo error."
        ) + f" For the other {unsure}, that error was too large to tell." * bool(unsure)

    def plot(self, top: int = 30, *, width: "Width" = None, ax: "AxesLike" = None) -> "Drawing":
        """The verdicts that change with the scale: at most `top`, first those that have moved."""
        from bgms.plots.canvas import Target
        from bgms.plots.sensitivity import draw_sensitivity

        changes = np.flatnonzero(self._everywhere.nunique(axis="columns") > 1).tolist()
        # That a reported edge can be lost matters more than how a pair is ruled out.
        is_reported = (self._everywhere == "present").any(axis="columns").to_numpy()
        moved = sorted(self._moved_most(len(changes)), key=lambda row: not is_reported[row])
        rows = list(dict.fromkeys(moved + changes))[: whole("top", top, 1)]
        is_cut, doubtful = len(rows) < len(changes), max(len(rows) - len(moved), 0)
        return draw_sensitivity(
            self._everywhere.iloc[rows],
            list(map(self._label, rows)),
            title=f"{len(changes)} of {len(self.edges)} verdicts change"
            + f"; {len(rows)} are shown" * is_cut,
            note="Only the numbered scales were tried. " * (not self._is_reweighted)
            + f"The last {doubtful} may change by Monte Carlo error alone." * bool(doubtful),
            anchors=self.counts["scale"].tolist(),
            fitted=self.scale,
            words=self._words,
            target=Target(width, ax),
        )

    @property
    def _is_reweighted(self) -> bool:
        """Whether any verdicts are known between the refits."""
        return self._everywhere.shape[1] > len(self.counts)

    def _label(self, row: int) -> tuple[object, ...]:
        """With several networks, a pair has a row in each."""
        from bgms.plots.text import Arrow

        edge = self.edges.iloc[row]
        a, b = self._captions[edge["a"]], self._captions[edge["b"]]
        b = f"{b} ({edge['network']})" if "network" in edge else b
        if edge.get("network") in self._ordered:
            return Arrow((a, b))
        return (a, b) if edge["a"] != edge["b"] else (edge.name,)

    def _moved_most(self, count: int) -> list[int]:
        table = self.edges.reset_index(drop=True)
        ranges = (table["highest"] - table["lowest"])[table["status"] == "moved"]
        return list(ranges.nlargest(count).index)


def _named(codes: NDArray[np.integer[Any]], names: tuple[str, ...]) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes, categories=pd.Index(names))
