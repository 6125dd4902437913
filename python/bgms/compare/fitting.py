"""The function that compares groups. As in `bgms.fitting`, its signature makes the flags."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from os import PathLike
from typing import Any, Literal

from bgms.compare.comparison import Comparison
from bgms.compare.grouping import check_groups, read_grouping
from bgms.compare.options import COMPARING, to_model
from bgms.compare.posterior import ComparisonPosterior
from bgms.data import Level, Name, code_table
from bgms.fitting import Call
from bgms.priors import EdgePrior, RealPrior, ThresholdPrior
from bgms.progress import ProgressCallback
from bgms.settings import MODEL, SAMPLER, EdgeList, Likelihood, Margin, Settling, Shape


def bgm_compare(
    data: object,
    *,
    group: Name | Iterable[object] | None = None,
    group_order: Sequence[Level] | None = None,
    codebook: object = None,
    columns: Iterable[Name] | None = None,
    variable_type: str | Sequence[str | None] | Mapping[Any, str] | None = None,
    baseline_category: Level | Sequence[Level | None] | Mapping[Any, Level] | None = None,
    levels: Sequence[Level | Sequence[Level]] | Mapping[Any, Sequence[Level]] | None = None,
    missing_values: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    na_action: Literal["listwise", "impute"] = "listwise",
    covariates: object = None,
    covariate_shape: Shape | Mapping[Any, Shape] = MODEL["covariate_shape"],
    weights: object = None,
    cluster: object = None,
    forced_edges: EdgeList = (),
    forbidden_edges: EdgeList = (),
    margins: Margin | Mapping[Any, Margin] = COMPARING["margins"],
    difference_selection: bool = COMPARING["edge_selection"],
    main_difference_selection: bool = COMPARING["comparison"]["main_difference_selection"],
    difference_family: Literal["normal", "cauchy"] | None = None,
    difference_scale: float | None = None,
    difference_standardized: bool | None = None,
    main_difference_scale: float | None = None,
    difference_prior: EdgePrior = COMPARING["edge_prior"],
    interaction_prior: RealPrior = COMPARING["interaction_prior"],
    threshold_prior: ThresholdPrior = COMPARING["threshold_prior"],
    likelihood: Likelihood = COMPARING["likelihood"],
    pseudolikelihood_weight: float = COMPARING["pseudolikelihood_weight"],
    update_method: Literal["auto", "nuts", "adaptive-metropolis"] = SAMPLER["update_method"],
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
) -> Comparison:
    """Weigh, edge by edge, the evidence that the networks of groups differ or are equal.

    With two groups, a difference is the second group minus the first. This does not test whether an
    edge exists, which `bgm` does. If the same people are in several groups, as before and after a
    treatment, say who is who with `cluster`.

    Each parameter has a baseline, which is its mean over the groups, and a contrast for each group
    after the first. Each group has its own mean and units for a continuous variable.

    The options that are not listed here are as in `bgm`, and so are the errors and the warnings.
    You also get a `DataWarning` if a group never uses a category, or if a variable is constant in
    it.

    Parameters
    ----------
    group
        The column that holds the groups, or a label for each row. Each group needs at least 10
        rows. The default is the column that has this role in the codebook.
    group_order
        The groups from first to last. A difference is a later group minus an earlier one. The
        default is the order that `levels` or the column's categories give. Otherwise numbers go
        from low to high, and labels are sorted, with words such as "no", "control" and "pre" first.
    difference_selection
        Whether the groups can be equal in a weight. If not, every difference is estimated and
        none is tested.
    main_difference_selection
        Whether to also test, for each variable, if the groups differ in how common its answers are
        (its main effects). If not, they are always allowed to differ. All variables must be
        discrete for this test.
    forced_edges
        Pairs whose weights differ between the groups, whatever the data say.
    forbidden_edges
        Pairs whose weights are equal in all groups, whatever the data say.
    margins
        Whether a continuous column is fitted as it is ("gaussian") or as its normal scores within
        each group ("ranks"). "auto" ranks those that are clearly not normal in some group.
    difference_family
        The family of the prior of a difference that is not zero. By default that prior is Cauchy
        with a scale of 0.1, on the difference in the standardised weight between any two groups. If
        you give a family or a scale, the prior is on each contrast of the unstandardised weight ω
        instead, and is by default normal with a scale of 1.
    difference_scale
        How large you expect a difference to be: that prior's standard deviation or Cauchy scale.
        Verdicts depend on it.
    difference_standardized
        Whether a family or a scale that you give describes the standardised weight, and not ω.
    main_difference_scale
        The scale of the prior of differences in main effects. If those are tested, the default is
        the scale of the weights' differences if that is on ω, and otherwise 1. If they are not
        tested, each group has its own pseudo-row, or the scale is 5, so that one group can score
        higher without seeming to have other weights.
    difference_prior
        The prior of which pairs differ: Bernoulli, Beta-Bernoulli or the block model. If main
        effects are tested, the diagonal of a Bernoulli matrix is for them.
    interaction_prior, threshold_prior
        The priors of the baseline weights and main effects. With a pseudo-row, each group gets its
        own.
    """
    call = Call(bgm_compare, locals(), read_apart=("group", "group_order"))
    marks = {name: call.coding[name] for name in ("levels", "missing_values", "codebook")}
    given = read_grouping(data, group, **marks, group_order=group_order)
    table, column = code_table(data, **call.coding, strata=given), given.column
    labels = [given.labels[place] for place in given.membership]
    call.options["group"] = labels if column is None else column
    # Labels that are recorded row by row lose any order that their type declared.
    is_implied = group_order is None and column is not None
    call.options["group_order"] = None if is_implied else list(given.labels)
    grouping = given.rows(table.kept)
    check_groups(table, grouping)
    call.model = to_model(call.model, grouping, table.names)
    return Comparison(call.run(table, ComparisonPosterior, "difference"))
