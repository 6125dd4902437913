"""The function that fits a network."""

import json
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, Literal

from bgms._arguments import choice, flag, real
from bgms._plan import Margin, encode_margins, make_plan, sampler_settings
from bgms._progress import ProgressCallback, Watcher
from bgms._sample import check_executor, sample
from bgms._zratio import ZRATIO_METHODS, ZRatioMethod
from bgms.data import Level, Name, code_table
from bgms.priors import (
    GRAPH_PRIORS,
    Prior,
    beta_bernoulli_prior,
    cauchy_prior,
    encode_edge_prior,
    encode_parameter_prior,
    encode_precision_prior,
    exponential_prior,
    normal_prior,
    pseudo_row_prior,
)
from bgms.results import Fit
from bgms.results.settling import Settling, as_settling


def bgm(
    data: object,
    *,
    columns: Iterable[Name] | None = None,
    variable_type: str | Sequence[str | None] | Mapping[Any, str] | None = None,
    baseline_category: Level | Sequence[Level | None] | Mapping[Any, Level] | None = None,
    levels: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    missing_values: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    na_action: Literal["listwise", "impute"] = "listwise",
    margins: Margin | Mapping[Any, Margin] = "auto",
    interaction_prior: Prior = cauchy_prior(0.1, standardized=True),
    threshold_prior: Prior = pseudo_row_prior(1),
    means_prior: Prior = normal_prior(10, standardized=True),
    precision_scale_prior: Prior = exponential_prior(),
    delta: float | None = None,
    edge_selection: bool = True,
    edge_prior: Prior = beta_bernoulli_prior(1, 1),
    precision_graph_prior: Literal["hierarchical", "joint"] = "hierarchical",
    zratio_method: ZRatioMethod = "calibrated",
    zratio_gauge_sweeps: int = 2,
    pseudolikelihood_weight: float = 0.5,
    standardize: bool = True,
    update_method: Literal["auto", "nuts", "adaptive-metropolis", "gibbs"] = "auto",
    target_accept: float | None = None,
    nuts_max_depth: int = 10,
    learn_mass_matrix: bool = True,
    iter: int | None = None,
    warmup: int | None = None,
    until_settled: bool | Settling = False,
    chains: int = 4,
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
    columns
        The columns to use, in the order of the results. The default is all.
    variable_type
        "binary", "ordinal", "blume-capel" or "continuous": one for all columns, a list, or a dict
        by name. By default two distinct values are binary, an ordered categorical or up to 11
        distinct whole numbers are ordinal, and other numbers are continuous. "checkbox" is a binary
        variable whose blanks mean "not ticked".
    baseline_category
        The baseline of each Blume-Capel variable, in its own values: one, a list, or a dict.
    levels
        Categories from low to high: a dict by name, or one list for all the columns that it fits.
    missing_values
        Values that stand for no answer: a dict by name, or one list for all columns.
    na_action
        "listwise" drops incomplete rows. "impute" redraws the missing values in every iteration,
        which assumes that they are missing at random.
    margins
        Whether a continuous column is fitted as it is ("gaussian") or as its normal scores
        ("ranks"): one for all, or a dict by name. "auto" ranks the columns that are clearly not
        normal: skewed, heavy-tailed, counts, or with wild values. `fit.margins` says which.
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
    precision_graph_prior
        How `edge_prior` combines with the prior of the precision matrix. Under "hierarchical" the
        graph has `edge_prior` itself. Under "joint" their product is normalised once, so continuous
        pairs are less often edges than it says. Bayes factors divide by the odds that result.
    zratio_method
        How "hierarchical" estimates the ratio of normalising constants in each edge move.
        "calibrated" is the most accurate; "surface" and "additive" are the estimators of R bgms.
    zratio_gauge_sweeps
        Extra sweeps with which each chain audits those estimates, for `fit.zratio_diagnostics`.
        They never change the draws, and 0 turns the audit off.
    pseudolikelihood_weight
        The power of the discrete variables' pseudolikelihood. It meets each pair from both ends,
        so ½ gives calibrated intervals and Bayes factors, and 1 gives the posterior of R bgms.
    standardize
        Whether ω and the precision matrix are per standard deviation of a continuous column, or
        per unit. Priors that are not standardised are stated on that scale too.
    update_method
        The sampler. All have the same posterior, and "auto" picks the fastest.
    target_accept
        The acceptance rate to tune for: by default 0.8 for NUTS and 0.44 for Metropolis.
    nuts_max_depth
        NUTS stops a trajectory after this many doublings.
    learn_mass_matrix
        Whether NUTS adapts to the shape of the posterior.
    iter
        Draws kept from each chain. By default 2000, doubled up to four times until the chains have
        converged.
    warmup
        Iterations that each chain spends on tuning first; 250 by default.
    until_settled
        Whether to go on sampling until the chains have converged and no verdict is open to Monte
        Carlo error, for at most ten minutes. A `Settling` gives other terms.
    chains
        The number of independent chains.
    cores
        The most threads to use. The default is all cores. It never changes the draws.
    executor
        Runs each chain as a task of this executor, such as a process pool or Dask's
        ``client.get_executor()``. It never changes the draws.
    seed
        Fixes every draw. By default one is drawn, and kept as `fit.seed`.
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
    watcher = Watcher(cores, display_progress, progress_callback)
    settling = as_settling(until_settled)
    check_executor(executor)
    sampler = sampler_settings(
        update_method=update_method,
        target_accept=target_accept,
        nuts_max_depth=nuts_max_depth,
        learn_mass_matrix=learn_mass_matrix,
        iter=iter,
        warmup=warmup,
        chains=chains,
        seed=seed,
        zratio_gauge_sweeps=zratio_gauge_sweeps,
    )
    table = code_table(
        data,
        columns=columns,
        variable_type=variable_type,
        baseline_category=baseline_category,
        levels=levels,
        missing_values=missing_values,
        na_action=na_action,
    )
    names = [variable.name for variable in table.variables]
    model = {
        "interaction_prior": encode_parameter_prior("interaction_prior", interaction_prior),
        "threshold_prior": encode_parameter_prior("threshold_prior", threshold_prior, "pseudo-row"),
        "means_prior": encode_parameter_prior("means_prior", means_prior),
        **encode_precision_prior(precision_scale_prior, delta),
        "precision_graph_prior": choice(
            "precision_graph_prior", precision_graph_prior, *GRAPH_PRIORS
        ),
        "zratio_method": choice("zratio_method", zratio_method, *ZRATIO_METHODS),
        "margins": encode_margins(margins),
        "standardize": flag("standardize", standardize),
        "edge_selection": flag("edge_selection", edge_selection),
        "edge_prior": encode_edge_prior("edge_prior", edge_prior, names),
        "pseudolikelihood_weight": real("pseudolikelihood_weight", pseudolikelihood_weight),
    }
    with watcher:
        plan = make_plan(table, json.dumps((model, sampler)), watcher)
        fit = Fit(table, sample(plan, watcher, executor, settling, converge=iter is None))
    fit._warn(settling)
    return fit
