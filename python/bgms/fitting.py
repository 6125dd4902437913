"""Fitting a network. The signature of a function that fits is its one list of options in Python.

A keyword's annotation checks its type, and with its paragraph in the docstring makes its flag.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from os import PathLike
from typing import Any, Literal

import pandas as pd

from bgms import _core
from bgms.data import CodedTable, Level, Name, code_table
from bgms.data.codebook.reading import as_record
from bgms.data.frames import as_frame, as_name, as_series
from bgms.data.labels import as_level
from bgms.data.repeats import refuse_repeats
from bgms.fits import Fit, warn_of
from bgms.moderators import ModeratedFit, ModeratedPosterior
from bgms.moderators.options import ModeratorList, Moderators, to_model
from bgms.planning import make_plan
from bgms.posterior import Posterior
from bgms.posterior.codebook import shareable_levels, shareable_record
from bgms.priors import DiagonalPrior, EdgePrior, RealPrior, ThresholdPrior, by_pair
from bgms.progress import ProgressCallback, Watcher
from bgms.sampling import P, Running
from bgms.settings import (
    MODEL,
    SAMPLER,
    EdgeList,
    ExactMethod,
    GraphPrior,
    Likelihood,
    Margin,
    Settings,
    Settling,
    Shape,
    UpdateMethod,
    ZRatioMethod,
    as_settling,
    checked,
    divided,
)

CODING = tuple(inspect.signature(code_table).parameters)[1:-2]


def bgm(
    data: object,
    *,
    codebook: object = None,
    columns: Iterable[Name] | None = None,
    variable_type: str | Sequence[str | None] | Mapping[Any, str] | None = None,
    baseline_category: Level | Sequence[Level | None] | Mapping[Any, Level] | None = None,
    levels: Sequence[Level | Sequence[Level]] | Mapping[Any, Sequence[Level]] | None = None,
    missing_values: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    na_action: Literal["listwise", "impute"] = "listwise",
    covariates: object = None,
    covariate_shape: Shape | Mapping[Any, Shape] = MODEL["covariate_shape"],
    moderators: Moderators | None = None,
    weights: object = None,
    cluster: object = None,
    forced_edges: EdgeList = (),
    forbidden_edges: EdgeList = (),
    margins: Margin | Mapping[Any, Margin] = MODEL["margins"],
    interaction_prior: RealPrior = MODEL["interaction_prior"],
    threshold_prior: ThresholdPrior = MODEL["threshold_prior"],
    means_prior: RealPrior = MODEL["means_prior"],
    precision_scale_prior: DiagonalPrior = MODEL["precision_scale_prior"],
    delta: float | None = None,
    edge_selection: bool = MODEL["edge_selection"],
    edge_prior: EdgePrior = MODEL["edge_prior"],
    moderation_scale: float | None = None,
    moderation_prior: EdgePrior | None = None,
    precision_graph_prior: GraphPrior = MODEL["precision_graph_prior"],
    zratio_method: ZRatioMethod = MODEL["zratio_method"],
    zratio_gauge_sweeps: int = SAMPLER["zratio_gauge_sweeps"],
    likelihood: Likelihood = MODEL["likelihood"],
    exact_method: ExactMethod = MODEL["exact_method"],
    pseudolikelihood_weight: float = MODEL["pseudolikelihood_weight"],
    standardize: bool = MODEL["standardize"],
    update_method: UpdateMethod = SAMPLER["update_method"],
    target_accept: float | None = None,
    nuts_max_depth: int = SAMPLER["nuts_max_depth"],
    learn_mass_matrix: bool = SAMPLER["learn_mass_matrix"],
    iter: int | None = None,
    warmup: int | None = SAMPLER["warmup"],
    until_settled: bool | Settling = False,
    checkpoint: str | PathLike[str] | None = None,
    chains: int = SAMPLER["chains"],
    cores: int | None = None,
    executor: Executor | None = None,
    seed: int | None = None,
    display_progress: bool = True,
    progress_callback: ProgressCallback | None = None,
) -> Fit:
    """Learn which variables are directly related, and how strong the evidence is.

    Parameters
    ----------
    data
        A pandas, polars or other narwhals frame, or a 2-D array, with a row per observation.
    codebook
        What each column is: a table as `bgms.codebook` proposes it, or the path of a CSV file or a
        workbook. It is believed, the keywords override it, and a column that it lacks is unused.
    columns
        The columns to use, in the order of the results: names, patterns such as "GAD*" and ranges
        such as "PHQ1:PHQ9". The default is all, or the variables of the codebook.
    variable_type
        "binary", "ordinal", "blume-capel" or "continuous": one for all columns, a list, or a dict
        by name. By default two distinct values are binary, an ordered categorical or up to 11
        distinct whole numbers are ordinal, and other numbers are continuous. "checkbox" is a binary
        variable whose blanks mean "not ticked". "unordered" is for labels such as regions, whose
        edges have a size but no sign.
    baseline_category
        The baseline of each Blume-Capel variable, in its own values: one, a list, or a dict.
    levels
        Categories from low to high: a dict by name, or one list for all the columns that it fits,
        or a list of such lists.
    missing_values
        Values that stand for no answer: a dict by name, or one list for all columns.
    na_action
        "listwise" drops incomplete rows. "impute" redraws the missing values in every iteration,
        which assumes that they are missing at random.
    covariates
        Columns to adjust for, which are no variables of the network: their names, or a table of
        them. Labels without an order, and a column typed as "unordered", get an effect for each
        level. Rows that lack a covariate are dropped, and so are those that an effect would give
        away: fewer than five in a level, or with a wild value.
    covariate_shape
        How a covariate of numbers or ordered labels enters. "auto" is a line, and a curve where
        the data show one. "linear" is a line whatever they show. Give one for all, or a dict by
        name.
    moderators
        Columns with which the weights may change: numbers, or labels with or without an order. A
        pair such as ``("arm", "time")`` adds the product of two. Each is a covariate too, and no
        variable of the network. The result is then a `ModeratedFit`, whose edges are those of the
        average row.
    weights
        The column of sampling weights, or a weight for each row. Rows of weight 0 are dropped.
    cluster
        The column or columns that say which rows come from one person, school or sampling unit, or
        a label for each row. `fit.design_effect` says what weights and clusters cost. By default
        a table is refused if any of its columns, used or not, ties the rows together so that they
        tell only half as much. False says that the rows are independent.
    forced_edges
        Pairs of variables that are edges whatever the data say.
    forbidden_edges
        Pairs of variables that are no edges whatever the data say.
    margins
        Whether a continuous column is fitted as it is ("gaussian") or as its normal scores
        ("ranks"). Give one for all, or a dict by name. "auto" ranks the columns that are clearly
        not normal: skewed, heavy-tailed, counts, or with wild values. `fit.margins` says which.
    interaction_prior
        The prior of the weight of an edge that is present: normal, Cauchy or beta-prime. By default
        half of all edges have a standardised weight within ±0.1.
    threshold_prior
        The prior of the thresholds and Blume-Capel parameters: a pseudo-row, or one from those
        families on each.
    means_prior
        In mixed data, the prior of each continuous variable's mean: at the means of the discrete
        variables if it is standardised, and otherwise where their scores are 0.
    precision_scale_prior
        The prior of half of each diagonal entry of the continuous variables' precision matrix:
        gamma or exponential.
    delta
        The power of that matrix's determinant in its prior, which keeps it away from singular
        ones. The default is ½ ln q for q continuous variables.
    edge_selection
        Whether edges can be absent. If not, every weight is estimated and none is tested.
    edge_prior
        The prior of the graph. The default learns how dense it is.
    moderation_scale
        The scale of the Cauchy prior of a change in a standardised weight, between two labels of a
        moderator or from one sd below its mean to one above. The default is 0.1.
    moderation_prior
        The prior of which pairs a moderator changes. By default each has a probability of ½.
    precision_graph_prior
        How `edge_prior` combines with the prior of the precision matrix. Under "hierarchical" the
        graph has `edge_prior` itself. Under "joint" their product is normalised once, so continuous
        pairs are less often edges than it says. Bayes factors divide by the odds that result.
    zratio_method
        How "hierarchical" estimates the ratio of normalising constants in each edge move.
        "calibrated" is the most accurate; "surface" and "additive" are the estimators of R bgms.
    zratio_gauge_sweeps
        Extra sweeps with which each chain audits its estimated Z-ratios. They never change the
        draws, and 0 turns the audit off. `fit.zratio_diagnostics` has its findings.
    likelihood
        That of the discrete variables. "pseudo" is the product of their conditionals. "exact" takes
        up to twenty times as long, has limits on their number, and takes no covariates or groups.
    exact_method
        Whether the normaliser of the exact likelihood is summed over all states, or estimated by
        importance sampling. `fit.normalisation` says which it was, and how large the error is.
    pseudolikelihood_weight
        The power of the discrete variables' pseudolikelihood. It meets each pair from both ends,
        so ½ gives calibrated intervals and Bayes factors, and 1 gives the posterior of R bgms.
    standardize
        Whether ω and the precision matrix are per standard deviation of a continuous column. If
        not, they are per unit. Priors that are not standardised are stated on that scale too.
    update_method
        The sampler. "auto" picks the fastest that suits the model.
    target_accept
        The acceptance rate to tune for: by default 0.8 for NUTS and 0.44 for Metropolis.
    nuts_max_depth
        NUTS stops a trajectory after this many doublings.
    learn_mass_matrix
        Whether NUTS adapts to the shape of the posterior.
    iter
        Draws kept from each chain. By default 2000, or 1000 or 500 for a large table, doubled until
        the chains have converged.
    warmup
        Iterations that each chain spends on tuning first.
    until_settled
        Whether to go on sampling until the chains have converged and no verdict is open to Monte
        Carlo error, for at most ten minutes. A `Settling` gives other terms.
    checkpoint
        A file in which the run saves itself from time to time. If it holds an earlier part of the
        same run, sampling goes on from there, to the same draws. Like `fit.save` it keeps the
        rows, unless it is given as ``Checkpoint(path, data=False)``.
    chains
        The number of independent chains.
    cores
        The most threads to use. The default is all cores. It never changes the draws.
    executor
        Runs each chain as a task of this executor, such as a process pool or Dask's
        ``client.get_executor()``. On machines that round alike, it changes no draw.
    seed
        Fixes every draw. By default one is drawn, and kept with the fit.
    display_progress
        Whether to show progress bars.
    progress_callback
        Called as ``progress_callback(completed, total)`` about ten times a second while sampling,
        with the iterations of all chains. An exception from it stops the fit.

    Raises
    ------
    ValueError, TypeError
        Before any sampling, if a column or an argument cannot be used.

    Warns
    -----
    SamplerWarning
        If the draws may not represent the posterior. `fit.warnings` keeps the messages.
    """
    call = Call(bgm, locals(), read_apart=["moderators"])
    asked = ModeratorList.read(moderators)
    table = code_table(data, **call.coding, moderators=asked.columns)
    call.add_moderators(asked, table)
    call.model["edge_prior"] = by_pair("edge_prior", call.model["edge_prior"], table.names)
    if call.options["moderators"]:
        return ModeratedFit(call.run(table, ModeratedPosterior))
    return Fit(call.run(table, Posterior))


class Call:
    """The arguments of a function that fits, sorted by who reads them.

    Those that are `read_apart` are left for that function to check and to record. The keywords of
    `coding` are those that turn the data into a coded table.
    """

    def __init__(
        self,
        function: Callable[..., object],
        arguments: Settings,
        read_apart: Iterable[str] = (),
        coding: Iterable[str] = CODING,
    ) -> None:
        skipped = {"data", *read_apart}
        given = {name: _reusable(value) for name, value in arguments.items() if name not in skipped}
        self.data = arguments["data"]
        watcher = Watcher(*map(given.pop, ("cores", "display_progress", "progress_callback")))
        settling = as_settling(given.pop("until_settled"))
        self.running = Running(watcher, given.pop("executor"), settling, given.pop("checkpoint"))
        self.coding: Settings = {name: given.pop(name) for name in coding}
        if self.coding["codebook"] is not None:
            self.coding["codebook"] = as_record(self.coding["codebook"])
        self.options = checked(function, given)
        self.model, self.sampler = divided(self.options)

    def add_moderators(self, asked: ModeratorList, table: CodedTable) -> None:
        """Put those that were `asked` for, or else the codebook's, into the settings."""
        found = asked.found_in(table)
        self.options["moderators"] = found or asked.columns
        self.model = to_model(self.model, found, table.names)

    def run(self, table: CodedTable, kind: type[P], edge: str = "edge") -> P:
        """Sample a posterior of this `kind`. A refusal calls what it looks for an `edge`."""

        def planned() -> _core.Plan:
            plan = make_plan(table, self.model, self.sampler)
            if (cluster := self.coding["cluster"]) is not False:
                refuse_repeats(self.data, table, plan, edge, declared=cluster is not None)
            return plan

        return self.sample(planned, table, kind)

    def sample(self, planned: Callable[[], _core.Plan], table: CodedTable, kind: type[P]) -> P:
        """Make the plan and sample it, both under the call's watcher, and give the warnings."""
        asked = {
            name: _by_row(value) if name in kind.BY_ROW else _plain(value)
            for name, value in self.coding.items()
        } | self.options
        asked["levels"] = shareable_levels(asked["levels"], table)
        if self.coding["codebook"] is not None:
            asked["codebook"] = shareable_record(self.coding["codebook"], table)
        with self.running.watcher:
            posterior = self.running.sample(planned(), table, asked, kind)
        warn_of(posterior, self.running.settling)
        return posterior


def _reusable(value: Any) -> Any:
    """An option with its iterators as lists, so that it can be read twice."""
    if type(value) is dict:
        return {name: _reusable(part) for name, part in value.items()}
    return list(value) if isinstance(value, Iterator) else value


def _plain(value: Any) -> object:
    """An option that codes columns, as the dicts, lists and scalars that a record can hold."""
    if isinstance(value, Mapping) or (
        isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex)
    ):
        return {as_name(name): _plain(part) for name, part in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        # A tuple among them is the name of a column.
        return [as_name(part) if isinstance(part, tuple) else _plain(part) for part in value]
    return None if value is None else as_level(value)


def _by_row(value: Any) -> object:
    """As `_plain`, for an option that can give a value for each row, or several columns of them."""
    if hasattr(value, "columns") or getattr(value, "ndim", 1) > 1:
        table = as_frame(value)
        value = {name: table.series(name) for name in table.names}
    if isinstance(value, Mapping):
        return {as_name(name): _by_row(part) for name, part in value.items()}
    if isinstance(value, str) or not isinstance(value, Iterable):
        return _plain(value)
    series = as_series(value)
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.where(series.notna())
        series = (
            codes if series.dtype.ordered else codes.map("level {:g}".format, na_action="ignore")
        )
    return _plain(series.astype(object).where(series.notna(), None).tolist())
