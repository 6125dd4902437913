"""A comparison of the networks of groups."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms._arguments import choice
from bgms._plan import Settings
from bgms._progress import Watcher
from bgms.data import CodedTable, Level
from bgms.data.findings import listing
from bgms.data.grouping import Grouping
from bgms.data.labels import as_level, key_for
from bgms.priors.parameter import STANDARDIZED
from bgms.results import comparison_methods, differences, text
from bgms.results.centrality import Measure
from bgms.results.clusters import hyperparameter_draws
from bgms.results.criteria import Criteria
from bgms.results.fit import Fit
from bgms.results.group_network import GroupNetwork
from bgms.results.groups import Groups
from bgms.results.scales import Common, Scale, on_scale
from bgms.results.sensitivity import Sensitivity, refits
from bgms.results.shared import Results
from bgms.results.summary import Summary

if TYPE_CHECKING:
    import xarray as xr

    from bgms.plots import ComparisonPlots

Parameters: TypeAlias = Literal["pairwise", "standardized", "main"]


class Comparison(Results):
    """The posterior of the groups' networks and their differences, from `bgms.bgm_compare`.

    Its "edges" are differences. A verdict of "present" is evidence that some groups differ in a
    weight, "absent" that all are equal, and "negligible" that any difference is small. None says
    whether the edge exists.

    Attributes
    ----------
    data
        The coded observations, and which of the given rows were kept.
    groups
        The labels of the groups. With two, every difference is the second less the first.
    """

    _wording = text.DIFFERENCES

    def __init__(self, data: CodedTable, core: _core.Fit, groups: Sequence[Level]) -> None:
        super().__init__(data, core)
        self.groups = tuple(groups)
        self._settings = settings = super().settings
        comparison = settings.pop("comparison", {})
        design = core.design()
        if design is None or len(design[1]) != len(self.groups):
            raise ValueError("The chains are not those of a comparison of these groups.")
        self._grouping = Grouping(self.groups, np.array(comparison["membership"], np.intp))
        self._components, self._coefficients = np.array(design[0]), np.array(design[1])
        self._networks: dict[int, Fit] = {}
        [(family, slab)] = comparison["difference_slab"].items()
        self._slabs = comparison["difference_slab"], comparison["main_difference_slab"]
        [main_slab] = (comparison["main_difference_slab"] or {family: {}}).values()
        settings.update(
            difference_selection=settings.pop("edge_selection"),
            difference_prior=settings.pop("edge_prior"),
            main_difference_selection=comparison["main_difference_selection"],
            difference_family=family.removeprefix(STANDARDIZED),
            difference_standardized=family.startswith(STANDARDIZED),
            difference_scale=slab["scale"],
            main_difference_scale=main_slab.get("scale"),
        )

    @property
    def settings(self) -> Settings:
        """The options of the model and of the sampler, with every default filled in."""
        return dict(self._settings)

    @property
    def group_sizes(self) -> "pd.Series[int]":
        """The number of rows of each group that were used."""
        return self._grouping.sizes

    @property
    def contrasts(self) -> pd.DataFrame:
        """The matrix C: in group g, a parameter is its baseline plus Σ C[g, k] × contrast k."""
        return pd.DataFrame(self._coefficients[:, 1:], self._grouping.index, self._contrast_index)

    @property
    def category_support(self) -> pd.DataFrame:
        """How often each group uses each category of each variable."""
        return self._grouping.support(self.data)

    @property
    def inclusion_probability(self) -> pd.DataFrame:
        """The probability that the groups differ in each weight; 1 without selection.

        The diagonal is for each variable's main effects, and is NaN unless they were selected.
        """
        return self._with_diagonal("inclusion_probability")

    @property
    def log_bf(self) -> pd.DataFrame:
        """The natural log of each Bayes factor for a difference, with that same diagonal."""
        return self._with_diagonal("log_bf")

    @property
    def pairwise(self) -> pd.DataFrame:
        """The posterior mean difference in each weight ω, counting equality as 0.

        With more than two groups there is a matrix for each contrast, as ``pairwise.loc[1]``.
        `difference` is easier to read.
        """
        return self._by_contrast(self._estimates["mean"])

    @property
    def standardized(self) -> pd.DataFrame:
        """The same for the standardised weights. All groups share their standard deviations."""
        return self._by_contrast(self._standardized["mean"])

    @property
    def baseline(self) -> pd.DataFrame:
        """The posterior mean of each weight ω, averaged over the groups with equal weights."""
        slots = self._component_slots("pairwise")[:, 0]
        return self._pairs.matrix(self._estimates["mean"].to_numpy()[slots])

    def group(self, group: Level) -> GroupNetwork:
        """The network of one group: its weights, its centralities and its predictions."""
        return GroupNetwork(self.groups[self._number("group", group)], self._network(group))

    def edges(
        self,
        evidence_threshold: float = 10,
        *,
        negligible_size: float = 0.1,
        scale: Scale = "weight",
    ) -> pd.DataFrame:
        """The evidence that the groups differ in the weight of each pair.

        The columns are those of `Fit.edges`. With two groups, `mean`, `sd`, `lower` and `upper`
        describe the second less the first. With more there is no one difference, so those columns
        are left out: see `difference`. The sign is then that between the two groups that differ
        most, and the size is the range over all. Verdicts depend on `difference_scale`.
        """
        table = super().edges(evidence_threshold, negligible_size=negligible_size, scale=scale)
        if len(self.groups) > 2:
            table = table.drop(columns=["mean", "sd", "lower", "upper", "ess", "rhat"])
        return on_scale(table, differences.scale_name(self, table.attrs["scale"]))

    def main_differences(self, evidence_threshold: float = 10) -> pd.DataFrame:
        """The evidence that the groups differ in the main effects of each variable."""
        if not self._selects_main:
            raise ValueError(
                "Differences in main effects were estimated, but not tested. That needs "
                'main_difference_selection=True; see also difference(parameters="main").'
            )
        evidence = self._all_evidence(Criteria(evidence_threshold)).iloc[len(self._pairs) :]
        return self._verdicts(evidence).set_axis(self._pairs.names.rename("variable"))

    def by_group(self, parameters: Parameters = "pairwise") -> pd.DataFrame:
        """Each group's own weights, "standardized" weights or "main" effects, with intervals."""
        return differences.by_group(self, parameters)

    def difference(
        self,
        group: Level | None = None,
        reference: Level | None = None,
        parameters: Parameters = "pairwise",
    ) -> pd.DataFrame:
        """The `parameters` of `group`, as in `by_group`, less those of `reference`.

        With two groups, they default to the second and the first. `p_positive`, `p_zero` and
        `p_negative` are the posterior probabilities of each sign.
        """
        return differences.between(self, group, reference, parameters)

    def centrality(
        self,
        group: Level,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "weight",
    ) -> pd.DataFrame:
        """`Fit.centrality` in one `group`. For the bridge measures, `groups` divides variables."""
        return self._network(group).centrality(measure, groups=groups, scale=scale)

    def centrality_difference(
        self,
        group: Level | None = None,
        reference: Level | None = None,
        measure: Measure = "strength",
        *,
        groups: Groups | None = None,
        scale: Common = "weight",
    ) -> pd.DataFrame:
        """The `centrality` in `group` less that in `reference`, draw by draw.

        It is exactly zero in the draws in which none of a variable's weights differ: `p_zero`.
        """
        return differences.of_centrality(self, group, reference, measure, groups, scale)

    def predict(self, newdata: object = None, *, group: Level, **options: Any) -> pd.DataFrame:
        """`Fit.predict` by the network of one `group`, by default for its own rows."""
        return self.group(group).predict(newdata, **options)

    def simulate(self, nsim: int = 500, *, group: Level, **options: Any) -> pd.DataFrame:
        """`Fit.simulate` from the network of one `group`."""
        return self.group(group).simulate(nsim, **options)

    def prior_sensitivity_check(
        self,
        anchors: Iterable[float] = refits.ANCHORS,
        *,
        evidence_threshold: float = 10,
        negligible_size: float = 0.1,
        tolerance: float = refits.TOLERANCE,
        ess_floor: float = 400,
        iter: int | None = None,
        seed: int | None = None,
        cores: int | None = None,
        display_progress: bool = True,
    ) -> Sensitivity:
        """Follow each Bayes factor as `difference_scale` changes.

        Selected main effects follow it, unless `main_difference_scale` was given.
        The arguments are those of `Fit.prior_sensitivity_check`.
        """
        criteria = Criteria(evidence_threshold, negligible_size)
        options = refits.Options(
            anchors, criteria, tolerance, ess_floor, iter, seed, cores, display_progress
        )
        return refits.check_differences(self, options)

    def methods(self, evidence_threshold: float = 10, *, negligible_size: float = 0.1) -> str:
        """A paragraph for a paper: the groups, the priors, convergence and verdicts."""
        return comparison_methods.paragraph(self, Criteria(evidence_threshold, negligible_size))

    @property
    def plot(self) -> "ComparisonPlots":
        """``fit.plot()`` draws the evidence for differences, and ``fit.plot.groups()`` groups."""
        from bgms.plots import ComparisonPlots

        return ComparisonPlots(self)

    def summary(self) -> Summary:
        """Tables of the baselines, the contrasts and the indicators, with their diagnostics."""
        return Summary(text.heading(self), differences.tables(self), differences.titles(self))

    def draws(self, name: str, group: Level | None = None) -> "xr.DataArray":
        """Every draw of the differences in "pairwise" or "standardized" weights, or "main" effects.

        With more than two groups they have a last dimension, the contrast. Given a `group`, they
        are that group's own parameters. The other names are "baseline_pairwise", "baseline_main",
        "indicator", "main_indicator", "theta" and "allocation".
        """
        if group is not None:
            return self._network(group).draws(choice("name", name, *get_args(Parameters)))
        baselines, learned = ("baseline_pairwise", "baseline_main"), ("theta", "allocation")
        choice(
            "name", name, *get_args(Parameters), *baselines, "indicator", "main_indicator", *learned
        )
        if name in learned:
            return hyperparameter_draws(self._core, name, self._chain_coords(), self._pairs.names)
        if name == "indicator":
            return self._indicator_draws()
        if name == "main_indicator":
            terms = len(self._pairs) + np.arange(len(self.main_differences()))
            on = self._core.indicators(terms.tolist()).view(np.int8)
            return self._labelled(name, on, self._pairs.names.rename("variable"))
        parameters = name.removeprefix("baseline_")
        slots = self._component_slots(parameters)
        slots = slots[:, :1] if name in baselines else slots[:, 1:]
        values = self._slot_draws(slots.ravel().tolist(), name == "standardized")
        labels = self._labels(parameters)
        if slots.shape[1] == 1:
            return self._labelled(name, values, labels)
        values = values.reshape(*values.shape[:2], *slots.shape)
        return self._labelled(name, values, labels, self._contrast_index)

    @property
    def _selects(self) -> bool:
        return bool(self._settings["difference_selection"])

    @property
    def _selects_main(self) -> bool:
        return bool(self._settings["main_difference_selection"])

    @property
    def _drawn(self) -> list[str]:
        indicators = ["indicator"] * self._selects + ["main_indicator"] * self._selects_main
        names = ["baseline_main", "baseline_pairwise", "main", "pairwise", *indicators]
        return [*names, *_core.hyperparameter_draws(self._core)]

    @property
    def _contrast_index(self) -> pd.Index:
        return pd.RangeIndex(1, len(self.groups), name="contrast")

    @property
    def _main_parameters(self) -> list[dict[str, Any]]:
        return self._fixed_parameters[: len(self._components) - len(self._pairs)]

    def _context(self) -> dict[str, Any]:
        return {"groups": list(self.groups)}

    def _subject(self) -> str:
        sizes = ", ".join(f"{label} ({rows})" for label, rows in self.group_sizes.items())
        return f"Comparison of {len(self.data.variables)} variables between the groups {sizes}"

    def _indicator_table(self, criteria: Criteria = Criteria()) -> pd.DataFrame:
        """The pairs, and then each variable as both `a` and `b`."""
        tables = [self.edges(**vars(criteria))]
        if self._selects_main:
            names = self._pairs.names
            tables.append(
                self.main_differences(criteria.evidence_threshold).assign(a=names, b=names)
            )
        return pd.concat(tables, ignore_index=True)

    def _component_slots(self, parameters: str) -> NDArray[np.intp]:
        """Parameter × component: the slot of the baseline, and then that of each contrast."""
        main, pairwise = np.split(self._components, [len(self._main_parameters)])
        return (
            main if choice("parameters", parameters, *get_args(Parameters)) == "main" else pairwise
        )

    def _weight_slots(self) -> list[int]:
        return list(self._component_slots("pairwise")[:, 1].tolist())

    def _by_contrast(self, by_slot: "pd.Series[float]") -> pd.DataFrame:
        contrasts = self._component_slots("pairwise")[:, 1:].T
        matrices = [self._pairs.matrix(by_slot[slots].to_numpy()) for slots in contrasts]
        if len(matrices) == 1:
            return matrices[0]
        return pd.concat(matrices, keys=self._contrast_index, names=["contrast", None])

    def _with_diagonal(self, column: str) -> pd.DataFrame:
        diagonal = self.main_differences()[column] if self._selects_main else np.nan
        return self._pairs.matrix(self._evidence()[column], diagonal)

    def _number(self, argument: str, group: object) -> int:
        key = key_for(self.groups)
        keys = list(map(key, self.groups))
        if group is None or key(as_level(group)) not in keys:
            raise ValueError(f"{argument} must be one of {listing(self.groups)}, not {group!r}.")
        return keys.index(key(as_level(group)))

    def _network(self, group: object) -> Fit:
        """One group's draws and rows as an ordinary fit. It cannot be extended or saved."""
        # If another thread extends the fit meanwhile, this network goes with the old cache.
        number, networks = self._number("group", group), self._networks
        if number not in networks:
            rows, kept = self._grouping.membership == number, self.data.kept.copy()
            kept[self.data.kept] = rows
            data = replace(self.data, values=self.data.values[rows], kept=kept)
            networks[number] = Fit(data, self._core.group(number, Watcher()))
        return networks[number]
