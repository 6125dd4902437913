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

    Most analyses need only `data`, a `seed`, and the options that describe the columns and the
    study. The priors and the sampler have defaults that suit questionnaires.

    Parameters
    ----------
    data
        A table with a row for each person: a pandas or polars data frame, any other that narwhals
        knows, or a 2-D array.
    codebook
        A table that says what each column is, as `bgms.codebook` proposes it, or the path of its
        workbook or CSV file. The other options override it, and a column that it does not list is
        left out.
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
        The baseline of each Blume-Capel variable, such as its neutral answer, as one of the
        column's own values. Give one for all, a list, or a dict by name.
    levels
        Categories from low to high: a dict by name, or one list for all the columns that it fits,
        or a list of such lists.
    missing_values
        Values that stand for no answer: a dict by name, or one list for all columns.
    na_action
        What to do about missing answers. "listwise" drops incomplete rows. "impute" keeps them, and
        draws plausible answers in every iteration, which assumes that they are missing at random.
    covariates
        Columns to control for, such as age: their names, or a table of them. They are not nodes of
        the network. Labels without an order, and a column typed as "unordered", get an effect for
        each level. Rows that lack a covariate are dropped. So are people whose answers an effect
        would give away: those in a level with fewer than five people, or with an extreme value.
    covariate_shape
        How a covariate of numbers or ordered labels is controlled for. "auto" uses a straight line,
        and adds a curve if the data show one. "linear" always uses only the line. Give one for all,
        or a dict by name.
    moderators
        Columns with which the weights may change, such as age or the arm of a trial. They can hold
        numbers, or labels with or without an order. A pair such as ``("arm", "time")`` adds the
        product of the two. A moderator is also a covariate, and is not a node. The result is then a
        `ModeratedFit`, whose edges describe the average row.
    weights
        The column of sampling weights, or a weight for each row. Rows of weight 0 are dropped.
    cluster
        The column or columns that say which rows come from the same person, school or sampling
        unit, or a label for each row. `fit.design_effect` says how much information weights and
        clusters cost. By default a table is refused if any column, used or not, shows that its rows
        are so alike that they are worth only half as many. False says that the rows are
        independent.
    forced_edges
        Pairs of variables that have an edge whatever the data say.
    forbidden_edges
        Pairs of variables that have no edge whatever the data say.
    margins
        Whether a continuous column is fitted as it is ("gaussian"), or is first made normal by
        ranking it ("ranks"). Give one for all, or a dict by name. "auto" ranks the columns that are
        clearly not normal, because of skew, heavy tails, counts or extreme outliers. `fit.margins`
        says which were ranked.
    interaction_prior
        How large you expect an edge to be, if it is present. This prior is called the slab, and can
        be normal, Cauchy or beta-prime. By default half of all edges have a standardised weight
        within ±0.1.
    threshold_prior
        The prior of the thresholds and Blume-Capel parameters, which set how common each answer is.
        It is either a pseudo-row, which adds as much information as one imaginary participant, or a
        normal, Cauchy or beta-prime prior on each parameter.
    means_prior
        In mixed data, the prior of each continuous variable's mean. A standardised prior describes
        someone who is average on the discrete variables, and any other prior someone whose discrete
        scores are all 0.
    precision_scale_prior
        The prior of how much of each continuous variable the others leave unexplained. It is a
        gamma or exponential prior on half of each diagonal entry of the precision matrix.
    delta
        How strongly the prior disfavours precision matrices in which one variable follows almost
        exactly from the others. It is the power of the matrix's determinant in the prior. The
        default is ½ ln q for q continuous variables.
    edge_selection
        Whether edges can be absent. If not, every weight is estimated and none is tested.
    edge_prior
        How likely each edge is before seeing the data. The default learns from the data what share
        of the pairs have an edge.
    moderation_scale
        How large you expect a moderator's effect to be. It is the scale of the Cauchy prior of the
        change in a standardised weight, between two labels of a moderator or from one sd below its
        mean to one above. The default is 0.1.
    moderation_prior
        The prior of which pairs a moderator changes. By default each has a probability of ½.
    precision_graph_prior
        How `edge_prior` is combined with the prior of the precision matrix. With "hierarchical",
        edges are exactly as likely as `edge_prior` says. With "joint", edges between continuous
        variables are less likely than it says, and Bayes factors allow for that.
    zratio_method
        How the "hierarchical" prior estimates the Z-ratio, a correction that it needs whenever an
        edge is added or deleted. "calibrated" is the most accurate. "surface" and "additive" are
        the estimators of R bgms.
    zratio_gauge_sweeps
        The number of extra passes in which each chain checks its estimated Z-ratios. They never
        change the draws, and 0 turns the check off. `fit.zratio_diagnostics` has its findings.
    likelihood
        The likelihood of the discrete variables. "pseudo" is a fast approximation, which multiplies
        the regressions of each variable on the others. "exact" is slower, limits the number of
        variables, and does not work with covariates or groups.
    exact_method
        Whether the exact likelihood adds up all possible patterns of answers, or estimates that sum
        by importance sampling. `fit.normalisation` says which it did, and how large the error is.
    pseudolikelihood_weight
        The power to which the pseudolikelihood is raised. It counts each pair twice, so ½ gives
        intervals and Bayes factors of about the right size. 1 gives the results of R bgms.
    standardize
        Whether the unstandardised weights ω and the precision matrix are for one standard deviation
        of a continuous column. If not, they are for one of its own units. Priors that are not
        standardised use the same scale.
    update_method
        The sampler. "auto" picks the fastest that suits the model.
    target_accept
        The share of proposed moves that the sampler aims to accept: usually 0.8 for NUTS and
        0.44 for Metropolis. Raise it if you are warned of divergent transitions.
    nuts_max_depth
        Limits the work in one iteration of NUTS, which takes fewer steps than 2 to this power.
    learn_mass_matrix
        Whether NUTS adapts to the shape of the posterior.
    iter
        The number of draws to keep from each chain. By default a run starts with 2000, or with 1000
        or 500 for a large table, and is doubled until the chains have converged.
    warmup
        Iterations that each chain spends on tuning first.
    until_settled
        Whether to go on sampling until the chains have converged and more draws would not make any
        verdict clearer, for at most ten minutes. Pass a `Settling` to change the precision or the
        time limit.
    checkpoint
        A file in which the run saves itself from time to time. If the run is killed, the same call
        goes on from that file, and gives the same draws. The file holds the participants' rows,
        unless you give it as ``Checkpoint(path, data=False)``.
    chains
        The number of independent chains.
    cores
        The most threads to use. The default is all cores. It never changes the draws.
    executor
        Runs each chain as a task of this executor, such as a process pool or Dask's
        ``client.get_executor()``. The draws stay the same if all the machines round numbers in the
        same way.
    seed
        Fixes the random numbers, so that you can repeat the fit exactly. By default one is drawn,
        and kept with the fit.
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
