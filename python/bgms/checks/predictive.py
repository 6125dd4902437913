"""The posterior predictive check."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms.data import Variable
from bgms.posterior import Pairs, Posterior
from bgms.progress import Watcher
from bgms.results.design import term_of
from bgms.results.tables import format_table
from bgms.results.text import some
from bgms.terminal import printable

if TYPE_CHECKING:
    from bgms.plots.canvas import AxesLike, Drawing, Width

# The number of replicates, and the name, the columns and the p-value of each family.
Checked: TypeAlias = tuple[int, list[tuple[str, dict[str, NDArray[Any]], float]]]

_LEVEL = 0.01
_COVERAGE = 0.95
_MISSES_MARGINS = (
    "The model misses how some variables are distributed, so the sizes of their edges are "
    "approximate."
)
_MISSES_PAIRS = (
    "The edges miss part of how the variables go together, so their sizes are approximate, and a "
    "pair without an edge may still be related in another way."
)
_THIRDS = ("lowest third", "middle third", "highest third")


class PredictiveCheck:
    """Statistics of your data, beside those of data sets that were simulated from the network.

    Attributes
    ----------
    tables
        For each family that the data have: "proportions" of categories, "quantiles" of continuous
        variables, Spearman "correlations", and the shares of the "sum_scores" of the ordered
        discrete variables. Pairs with an unordered variable have "associations". With moderators,
        "by_moderator" has how far each pair's statistic at one label, or in one third of a number,
        is from that in all rows. A row has the `observed` statistic, its `mean` over the
        replicates, their 95% interval from `lower` to `upper`, and whether that `covered` it.
    summary
        By family: how many `statistics` there are, how many were `covered`, the number `expected`
        at 95%, and the `p_value` of the family as a whole.
    replicates
        The number of simulated data sets.
    """

    FEWEST_REPLICATES = round(1 / _LEVEL)
    TITLES: ClassVar[Mapping[str, str]] = {
        "proportions": "Category proportions",
        "quantiles": "Quantiles",
        "correlations": "Spearman correlations",
        "associations": "Unordered associations",
        "by_moderator": "Associations by moderator",
        "sum_scores": "Sum scores",
    }
    # What it means for the edges if a family fails.
    CONSEQUENCES: ClassVar[Mapping[str, str]] = {
        "proportions": _MISSES_MARGINS,
        "quantiles": _MISSES_MARGINS,
        "correlations": _MISSES_PAIRS,
        "associations": _MISSES_PAIRS,
        "by_moderator": "The model misses part of how the variables go together at different "
        "values of a moderator. A weight may rise and then fall, which a straight line cannot "
        "follow, so a pair that is not moderated may still change in another way.",
        "sum_scores": "People's totals are spread in a way that the edges do not reproduce, as "
        "when the sample mixes kinds of people. The edges are then averages over those, and a "
        "small one may reflect the mixture.",
    }

    def __init__(self, posterior: Posterior, draws: int, seed: int) -> None:
        posterior.rows("The predictive check")
        with posterior.watcher() as watcher:
            self.replicates, families = self._replicate(posterior, draws, seed, watcher)
        if self.replicates < self.FEWEST_REPLICATES:
            raise ValueError(
                f"The check needs {self.FEWEST_REPLICATES} draws to be able to fail, but the fit "
                f"has {self.replicates}. Run it longer."
            )
        self._imputed, self._captions = posterior.counts.imputed, posterior.captions
        self.tables: dict[str, pd.DataFrame] = {}
        for name, columns, _ in families:
            table = pd.DataFrame(columns, self._labels(name, posterior))
            covered = table["observed"].between(table["lower"], table["upper"])
            self.tables[name] = table.assign(covered=covered)
        counts = np.array([len(table) for table in self.tables.values()])
        summary = {
            "statistics": counts,
            "covered": [table["covered"].sum() for table in self.tables.values()],
            "expected": _COVERAGE * counts,
            "p_value": [p_value for *_, p_value in families],
        }
        self.summary = pd.DataFrame(summary, pd.Index(list(self.tables), name="family"))

    @property
    def failed(self) -> list[str]:
        """The families that the network does not reproduce: those with a p-value below 0.01."""
        return list(self.summary.index[self.summary["p_value"] < _LEVEL])

    @property
    def passed(self) -> bool:
        """Whether no family failed."""
        return not self.failed

    def __repr__(self) -> str:
        outcome = "passed" if self.passed else f"failed for {', '.join(self.failed)}"
        heading = f"Posterior predictive check with {self.replicates} replicates: {outcome}"
        return "\n".join([heading, *map(printable, self._remarks()), format_table(self.summary)])

    def noun(self, family: str) -> str:
        """What a sentence calls the statistics of a `family`."""
        title = self.TITLES[family]
        return title if title.startswith(("SD", "Spearman")) else title.lower()

    @property
    def consequences(self) -> list[str]:
        """Sentences on what the families that failed mean for the edges."""
        return list(dict.fromkeys(self.CONSEQUENCES[family] for family in self.failed))

    def outside(self, family: str, noun: str | None = None) -> str:
        """A sentence that names the variables or pairs of a `family` that are not covered."""
        missed = self.tables[family].query("not covered").index
        if "a" in missed.names:
            pairs = dict.fromkeys(label[-2:] for label in missed)
            names = [" – ".join(map(str, self._captions.of(pair))) for pair in pairs]
        else:
            names = list(map(str, self._captions.of(missed.unique("variable"))))
        noun = noun or (self.noun(family) if "_" in family else family)
        return f"The {noun} that lie outside their intervals are those of {some(names)}."

    def plot(self, *, width: "Width" = None, ax: "AxesLike" = None) -> "Drawing":
        """A panel for each family, in which the statistics outside their intervals stand out."""
        from bgms.plots.canvas import Target
        from bgms.plots.checks import draw_predictive_check

        return draw_predictive_check(self.tables, self.summary, self.TITLES, Target(width, ax))

    def _replicate(self, posterior: Posterior, draws: int, seed: int, watcher: Watcher) -> Checked:
        return _core.Predictive(posterior.core).check(draws, seed, watcher)

    def _labels(self, family: str, posterior: Posterior) -> "pd.Index[Any]":
        if family == "by_moderator":
            ends = pd.DataFrame(posterior.pairs.ends)
            return pd.MultiIndex.from_frame(_parts(posterior).merge(ends, how="cross"))
        return _labels(family, posterior.variables)

    def _remarks(self) -> list[str]:
        """The lines between the heading and the summary."""
        imputed = f"The {self._imputed} missing values were drawn from the network first."
        outside = [self.outside(family) for family in self.failed if family != "sum_scores"]
        return outside + [imputed] * bool(self._imputed)


def _labels(family: str, variables: Sequence[Variable]) -> "pd.Index[Any]":
    if family == "proportions":
        levels = [(variable.name, level) for variable in variables for level in variable.levels]
        return pd.MultiIndex.from_tuples(levels, names=["variable", "category"])
    if family == "quantiles":
        names = [variable.name for variable in variables if not variable.levels]
        return pd.MultiIndex.from_product(
            [names, _core.Predictive.QUANTILES], names=["variable", "probability"]
        )
    unordered = [variable.name for variable in variables if variable.kind == "unordered"]
    if family in ("correlations", "associations"):
        ends = pd.DataFrame(Pairs(variables).ends)
        is_unordered = ends.isin(unordered).any(axis=1)
        return pd.MultiIndex.from_frame(ends[is_unordered == (family == "associations")])
    discrete = [x for x in variables if x.levels and x.name not in unordered]
    lowest = sum(map(_lowest_score, discrete))
    top = sum(len(variable.levels) - 1 for variable in discrete)
    return pd.RangeIndex(lowest, lowest + top + 1, name="sum")


def _parts(posterior: Posterior) -> pd.DataFrame:
    """The `moderator` of each part of the rows that is checked, and which `part` of it that is."""
    rows = []
    for place, value, third in _core.Predictive(posterior.core).moderator_parts():
        name, label = term_of(posterior.data.design.covariates[place], None, value)[1:]
        rows.append((name, label if third is None else _THIRDS[third]))
    return pd.DataFrame(rows, columns=["moderator", "part"], dtype=object)


def _lowest_score(variable: Variable) -> int:
    """Consecutive whole numbers score as themselves, and other categories as 0, 1, ...."""
    first = variable.levels[0]
    if isinstance(first, str):
        return 0
    steps = tuple(range(int(first), int(first) + len(variable.levels)))
    return int(first) if variable.levels == steps else 0
