"""Which verdicts hold at every scale of the slab."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms._arguments import whole
from bgms._terminal import printable
from bgms.results.criteria import VERDICTS
from bgms.results.sensitivity.curves import Study, judge
from bgms.results.summary import format_table

if TYPE_CHECKING:
    from bgms.plots.canvas import AxesLike, Drawing

STATUSES = ("stable", "within noise", "moved", "not certifiable")
_EDGES_SHOWN = 10


class Sensitivity:
    """The evidence for each edge at multiples of the fitted `scale` of the slab.

    Attributes
    ----------
    edges
        By edge: its fitted `log_bf` and `verdict`, the `lowest` and the `highest` log Bayes factor,
        the multiples from `holds_from` to `holds_to` between which that verdict is unbroken, and a
        `status`. "stable": the verdict never changes. "moved": it does, by more than the tolerance
        and the Monte Carlo error or, for a change of sign or size, that error alone.
        "within noise": it does, by less. "not certifiable": the fitted
        verdict is itself within Monte Carlo error of another.
    log_bf, log_bf_mcse
        Edge × multiple; NaN between refits where their draws cannot be reweighted.
    verdicts, counts
        The verdict of each edge in each fit, and how many there are of each kind.
    noise
        The 95th percentile of the differences in log Bayes factor between two fits at one scale.
    dropped
        The multiples whose refits did not converge, with the reason.
    preferred_scale
        The root mean square of the weights of present edges, and the standard error of its log.
        None where that says nothing of the slab.
    """

    def __init__(
        self,
        study: Study,
        edges: pd.DataFrame,
        *,
        scale: float,
        tolerance: float,
        preferred_scale: tuple[float, float] | None = None,
    ) -> None:
        """`edges` has a labelled row for each indicator, and any columns that describe them."""
        self.scale, self.evidence_threshold = scale, study.criteria.evidence_threshold
        self.noise, self.dropped = study.noise, study.dropped
        self.preferred_scale = preferred_scale
        multiples = pd.Index(study.grid, name="multiple")
        self.log_bf = pd.DataFrame(study.log_bf, edges.index, multiples)
        self.log_bf_mcse = pd.DataFrame(study.mcse, edges.index, multiples)

        codes = study.verdicts
        self.verdicts = pd.DataFrame(
            {study.grid[place]: _named(codes[:, place], VERDICTS) for place in study.anchors},
            edges.index,
        ).rename_axis(columns="multiple")
        counts = {verdict: (self.verdicts == verdict).sum() for verdict in VERDICTS}
        self.counts = pd.DataFrame({"scale": scale * study.grid[study.anchors], **counts})

        fitted, known = int(np.searchsorted(study.grid, 1)), ~np.isnan(study.log_bf)
        changed = known & (codes != codes[:, [fitted]])
        lowest, highest = np.nanmin(study.log_bf, axis=1), np.nanmax(study.log_bf, axis=1)
        least_move = np.fmax(2 * np.fmax.reduce(study.mcse, axis=1), np.fmax(tolerance, self.noise))
        by_factor = judge(study.log_bf, np.inf, np.inf, study.criteria)
        crossed = changed & (by_factor != by_factor[:, [fitted]])
        moved = crossed.any(axis=1) & (highest - lowest > least_move)
        moved |= ((changed & ~crossed)[:, study.anchors] & study.firm).any(axis=1)
        status = changed.any(axis=1) * (1 + moved)
        status[_uncertain(study)] = STATUSES.index("not certifiable")
        self.edges = edges.assign(
            log_bf=study.log_bf[:, fitted],
            verdict=_named(codes[:, fitted], VERDICTS),
            lowest=lowest,
            highest=highest,
            holds_from=study.grid[fitted - _reach(changed[:, fitted::-1], known[:, fitted::-1])],
            holds_to=study.grid[fitted + _reach(changed[:, fitted:], known[:, fitted:])],
            status=_named(status, STATUSES),
        )

    def __repr__(self) -> str:
        tally = self.edges["status"].value_counts(sort=False)
        lines = [
            f"Verdicts at a Bayes factor of {self.evidence_threshold:g}, by the scale of the slab",
            format_table(self.counts.reset_index(), index=False),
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
            lines += [format_table(self.edges.iloc[moved][columns].rename_axis(None))]
        if self.preferred_scale is not None:
            size, error = self.preferred_scale
            low, high = size * np.exp([-2 * error, 2 * error])
            lines += [
                f"\nThe weights of present edges suggest a scale near {size:.2g} ({low:.2g} to "
                f"{high:.2g}); the fit used {self.scale:g}."
            ]
        return "\n".join(lines)

    def plot(self, top: int = 10, *, ax: "AxesLike" = None) -> "Drawing":
        """Each log Bayes factor against the scale, naming the `top` edges that moved most."""
        from bgms.plots.sensitivity import draw_sensitivity

        return draw_sensitivity(
            self.log_bf.rename(columns=lambda multiple: self.scale * multiple),
            self.edges["status"],
            self._moved_most(whole("top", top)),
            anchors=self.counts["scale"].tolist(),
            fitted=self.scale,
            threshold=self.evidence_threshold,
            ax=ax,
        )

    def _moved_most(self, count: int) -> list[int]:
        edges = self.edges.reset_index(drop=True)
        ranges = (edges["highest"] - edges["lowest"])[edges["status"] == "moved"]
        return list(ranges.nlargest(count).index)


def _named(codes: NDArray[np.integer[Any]], names: tuple[str, ...]) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes, categories=pd.Index(names))


def _reach(changed: NDArray[np.bool_], known: NDArray[np.bool_]) -> NDArray[np.int_]:
    """In each row, the last known place before the first change."""
    unbroken = known & ~np.logical_or.accumulate(changed, axis=1)
    return np.asarray((unbroken * np.arange(known.shape[1])).max(axis=1))


def _uncertain(study: Study) -> NDArray[np.bool_]:
    """Whether a fitted verdict is fragile, or would be another by the Bayes factor of one chain."""
    evidence = study.original.inclusions(**vars(study.criteria))
    by_chain = np.clip(_core.chain_probabilities(study.original), 0, 1)
    prior = evidence["prior_probability"]
    # A probability can round to 0 or 1, which leaves its verdict clear.
    with np.errstate(divide="ignore"):
        log_bf = np.log(by_chain * (1 - prior)) - np.log((1 - by_chain) * prior)
    signs, bounds = (
        np.nan_to_num(evidence[name], nan=np.inf) for name in ("sign_log_odds", "size_bound")
    )
    codes = judge(log_bf, signs, bounds, study.criteria)
    return np.asarray((codes != codes[0]).any(axis=0) | evidence["fragile"])
