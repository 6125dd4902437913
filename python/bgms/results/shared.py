"""The results that a network and a comparison have in common."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core
from bgms._progress import Watcher
from bgms.data import CodedTable
from bgms.results import export, graphs, notebook, scales, text
from bgms.results.clusters import Clusters
from bgms.results.criteria import VERDICTS, Criteria
from bgms.results.graphs import Graph
from bgms.results.labels import Pairs, parameter_label, term_label
from bgms.results.run import Run
from bgms.results.scales import Scale

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr


class Results(Run):
    """A posterior with an indicator for each pair of variables, which is called an edge."""

    _wording: ClassVar[text.Wording]

    def __init__(self, data: CodedTable, core: _core.Fit) -> None:
        super().__init__(data, core)
        self._pairs = Pairs(data.variables)

    def __repr__(self) -> str:
        return text.overview(self)

    def _repr_html_(self) -> str:
        return notebook.overview(self)

    @property
    def variables(self) -> pd.DataFrame:
        """The type, the coding and the number of missing values of each variable."""
        return self.data.describe()

    def edges(
        self,
        evidence_threshold: float = 10,
        *,
        negligible_size: float = 0.1,
        scale: Scale = "weight",
    ) -> pd.DataFrame:
        """The weight and the evidence of every pair.

        Parameters
        ----------
        evidence_threshold
            An edge is "present" if its Bayes factor, and the odds of one sign over the other, are
            at least this. It is "absent" if its Bayes factor is at most the reciprocal.
        negligible_size
            Any other edge is "negligible" if its standardised weight is smaller than this with
            probability 0.95, and otherwise "undecided".
        scale
            "weight" is ω. "standardized" is on one scale for every kind of pair. "log_odds" gives
            the discrete pairs only, and "partial_correlation" the continuous ones.

        Returns
        -------
        A row for each pair `a`, `b`. `mean`, `sd` and the 95% interval from `lower` to `upper`
        describe the weight, zeros included. `log_bf` is the natural log of the Bayes factor for
        presence, and `log_bf_mcse` its Monte Carlo error. A verdict is `fragile` if a longer run
        could well change it. The size of `log_bf`, though not its sign, is `rough` if the edge
        never came or went. Without edge selection nothing is tested, and those columns are empty.
        """
        weights, name = scales.weights_on(self, scale)
        table = pd.DataFrame(
            {
                **{end: pd.Series(names) for end, names in self._pairs.ends.items()},
                **weights[["mean", "sd", "lower", "upper"]],
                **self._verdicts(self._evidence(Criteria(evidence_threshold, negligible_size))),
                **weights[["ess", "rhat"]],
            },
            index=weights.index,
        )
        return scales.on_scale(table, name)

    def median_graph(self) -> pd.DataFrame:
        """The median probability graph: whether each inclusion probability is above ½."""
        return graphs.median_graph(self)

    def false_edges(self, evidence_threshold: float = 10) -> pd.DataFrame:
        """How many reported edges are expected to be false: the sum of 1 − inclusion probability.

        One row is for the edges that are "present", and one for the "median" probability graph.
        """
        return graphs.false_edges(self, evidence_threshold)

    def structures(self, top: int = 10) -> pd.DataFrame:
        """The `top` most probable graphs, each with its share of the draws and its edges."""
        return graphs.structures(self, top)

    def edge_count(self) -> "pd.Series[float]":
        """The posterior probability of each number of edges."""
        return graphs.edge_count(self)

    def clusters(self) -> Clusters:
        """How the variables fall into blocks, if the indicators have `bgms.sbm_prior`."""
        return Clusters(self._core, self._pairs.names)

    def to_networkx(
        self, graph: Graph = "present", *, evidence_threshold: float = 10
    ) -> "nx.Graph[Any]":
        """The edges that are "present", the "median" graph or "all" pairs, with `weight` ω."""
        return graphs.to_networkx(self, graph, evidence_threshold)

    def to_arviz(self, var_names: str | Sequence[str] | None = None) -> Any:
        """The `draws` of these names, by default all, and the sampler's statistics.

        ArviZ 1 gets an `xarray.DataTree`, and earlier versions an `InferenceData`.
        """
        return export.to_arviz(self, var_names)

    @property
    def sample_stats(self) -> "xr.Dataset":
        """What the sampler reported of each kept iteration (chain × draw), under ArviZ's names."""
        import xarray as xr

        coords = self._chain_coords()
        statistics = {
            name: (("chain", "draw"), values.reshape(len(coords["chain"]), -1))
            for name, values in self._core.statistics().items()
        }
        return xr.Dataset(statistics, coords)

    @abstractmethod
    def draws(self, name: str) -> "xr.DataArray":
        """Every draw of the parameters of that name."""

    @property
    @abstractmethod
    def _selects(self) -> bool:
        """Whether the indicators were sampled."""

    @property
    @abstractmethod
    def _drawn(self) -> list[str]:
        """The names of the draws that vary in this fit."""

    @property
    @abstractmethod
    def _main_parameters(self) -> list[dict[str, Any]]:
        """What each main effect is, variable by variable."""

    @abstractmethod
    def _weight_slots(self) -> list[int]:
        """For each pair, the first slot that its indicator governs."""

    @abstractmethod
    def _subject(self) -> str:
        """What was fitted, in a few words."""

    def _chain_coords(self) -> dict[str, range]:
        settings = self.settings
        return {"chain": range(settings["chains"]), "draw": range(settings["iter"])}

    @cached_property
    def _fixed_parameters(self) -> list[dict[str, Any]]:
        """What each slot before the weights holds."""
        return list(json.loads(self._core.fixed_parameters()))

    def _labels(self, name: str) -> pd.Index:
        if name != "main":
            return self._pairs.labels
        labels = [parameter_label(held, self.data.variables) for held in self._main_parameters]
        return pd.Index(labels, name="parameter")

    def _labelled(self, name: str, values: Any, *indexes: pd.Index) -> "xr.DataArray":
        """Draws whose dimensions after the chain and the draw are named by `indexes`."""
        import xarray as xr

        coords: dict[str, Any] = self._chain_coords()
        for index in indexes:
            own = {str(index.name): index.to_numpy()}
            coords.update(self._pairs.coords if index.name == "edge" else own)
        return xr.DataArray(values, coords, ["chain", "draw", *(i.name for i in indexes)], name)

    def _terms(self) -> pd.DataFrame:
        """The `a` and `b` of each indicator, by its label."""
        ends = self._indicator_table()[["a", "b"]]
        labels = pd.Index(map(term_label, ends["a"], ends["b"]), name="edge")
        return pd.DataFrame({end: ends[end].array for end in ends}, labels)

    def _indicator_draws(self) -> "xr.DataArray":
        on = self._core.indicators(list(range(len(self._pairs))))
        return self._labelled("indicator", on.view(np.int8), self._pairs.labels)

    @cached_property
    def _estimates(self) -> pd.DataFrame:
        return pd.DataFrame(self._core.estimates())

    def _weights(self) -> pd.DataFrame:
        return self._estimates.iloc[self._weight_slots()].reset_index(drop=True)

    @cached_property
    def _standardized(self) -> pd.DataFrame:
        """The estimates on the standardised scale, by slot, of the slots that hold weights."""
        with Watcher() as watcher:
            slots, columns = self._core.standardized(watcher)
        return pd.DataFrame(columns, slots)

    def _standardized_weights(self) -> pd.DataFrame:
        return self._standardized.loc[self._weight_slots()].reset_index(drop=True)

    def _slot_draws(self, slots: list[int], standardized: bool) -> NDArray[np.float64]:
        """Chain × draw × slot."""
        return (self._core.standardized_values if standardized else self._core.values)(slots)

    def _evidence(self, criteria: Criteria = Criteria()) -> pd.DataFrame:
        return self._all_evidence(criteria).iloc[: len(self._pairs)]

    def _all_evidence(self, criteria: Criteria = Criteria()) -> pd.DataFrame:
        """A row for each indicator. Those of the pairs come first."""
        table = pd.DataFrame(self._core.inclusions(**vars(criteria)))
        if table.empty:
            table = table.reindex(range(len(self._pairs)))
            table = table.assign(inclusion_probability=1.0, verdict=-1, fragile=False, rough=False)
        verdicts = pd.Categorical.from_codes(table["verdict"], categories=pd.Index(VERDICTS))
        return table.assign(verdict=verdicts)

    @staticmethod
    def _verdicts(evidence: pd.DataFrame) -> pd.DataFrame:
        columns = ["inclusion_probability", "log_bf", "se_rb", "verdict", "fragile", "rough"]
        return evidence[columns].rename(columns={"se_rb": "log_bf_mcse"})
