"""The function that compares the networks of groups."""

import json
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, Literal

from bgms._arguments import choice, flag, positive, real
from bgms._plan import make_plan, sampler_settings
from bgms._progress import ProgressCallback, Watcher
from bgms._sample import check_executor, sample
from bgms.data import Level, Name, code_table
from bgms.data.grouping import check_groups, read_grouping
from bgms.errors import BgmsWarning, warn
from bgms.priors import (
    Prior,
    bernoulli_prior,
    cauchy_prior,
    encode_edge_prior,
    encode_parameter_prior,
    normal_prior,
    pseudo_row_prior,
)
from bgms.results import Comparison
from bgms.results.settling import Settling, as_settling


def bgm_compare(
    data: object,
    *,
    group: Name | Iterable[object],
    columns: Iterable[Name] | None = None,
    variable_type: str | Sequence[str | None] | Mapping[Any, str] | None = None,
    baseline_category: Level | Sequence[Level | None] | Mapping[Any, Level] | None = None,
    levels: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    missing_values: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    na_action: Literal["listwise", "impute"] = "listwise",
    difference_selection: bool = True,
    main_difference_selection: bool = False,
    difference_family: Literal["normal", "cauchy"] | None = None,
    difference_scale: float | None = None,
    difference_standardized: bool | None = None,
    main_difference_scale: float | None = None,
    difference_prior: Prior = bernoulli_prior(0.5),
    interaction_prior: Prior = cauchy_prior(0.1, standardized=True),
    threshold_prior: Prior = pseudo_row_prior(1),
    pseudolikelihood_weight: float = 0.5,
    update_method: Literal["auto", "nuts", "adaptive-metropolis"] = "auto",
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
) -> Comparison:
    """Weigh, edge by edge, whether the networks of independent groups differ or are equal.

    The variables must be binary, ordinal or Blume-Capel. Each parameter has a baseline, which is
    its unweighted mean over the groups, and a contrast for each group after the first. With two
    groups, the contrast is the second group less the first. Whether an edge exists is not tested.

    The options that are not listed here are those of `bgm`.

    Parameters
    ----------
    group
        The column that holds the groups, or a label for each row. Groups are numbered by first
        appearance, unless `levels` lists them under that column's name.
    difference_selection
        Whether the groups can be equal in a weight. If not, every difference is estimated and
        none is tested.
    main_difference_selection
        Whether they can be equal in a variable's main effects too, which are tested together.
        If not, main effects always differ.
    difference_family, difference_scale, difference_standardized
        The prior of a difference in weight that is not zero: centred, with this standard deviation
        or Cauchy scale. Verdicts depend on it. By default it is Cauchy(0.1) on the standardised
        weight, between any two groups. Given a family or a scale, it is on each contrast of ω
        instead, and normal with a scale of 1, unless `difference_standardized` is true.
    main_difference_scale
        The scale for the contrasts of main effects. If they are selected, it is by default that of
        a prior on ω, or else 1. If not, each group has its own pseudo-row, or the scale is 5, so
        that groups can differ in level without differing in weights.
    difference_prior
        The prior of which terms differ: Bernoulli, Beta-Bernoulli or the block model. The diagonal
        of a Bernoulli matrix is for the main effects, if they are selected.
    interaction_prior, threshold_prior
        The priors of the baseline weights and main effects. A pseudo-row is each group's own.

    Raises
    ------
    ValueError, TypeError
        Before any sampling, if a column or an argument cannot be used.

    Warns
    -----
    DataWarning
        If a group never uses a category, or a variable is constant in a group.
    SamplerWarning
        If the draws may not represent the posterior. `fit.warnings` keeps the messages.
    """
    watcher = Watcher(cores, display_progress, progress_callback)
    settling = as_settling(until_settled)
    check_executor(executor)
    sampler = sampler_settings(
        update_method=choice("update_method", update_method, "auto", "nuts", "adaptive-metropolis"),
        target_accept=target_accept,
        nuts_max_depth=nuts_max_depth,
        learn_mass_matrix=learn_mass_matrix,
        iter=iter,
        warmup=warmup,
        chains=chains,
        seed=seed,
    )
    selects = flag("difference_selection", difference_selection)
    selects_main = flag("main_difference_selection", main_difference_selection)
    if selects_main and not selects:
        raise ValueError(
            "main_difference_selection needs difference_selection, without which nothing is tested."
        )
    slab = _difference_slab(difference_family, difference_scale, difference_standardized)
    slabs = {"difference_slab": encode_parameter_prior("difference_scale", slab)}
    if main_difference_scale is not None:
        scale = positive("main_difference_scale", main_difference_scale)
        slabs["main_difference_slab"] = {
            "normal" if slab.standardized else slab.family: {"scale": scale}
        }

    grouping, names = read_grouping(
        data, group, columns=columns, levels=levels, missing_values=missing_values
    )
    table = code_table(
        data,
        columns=names,
        variable_type=variable_type,
        baseline_category=baseline_category,
        levels=levels,
        missing_values=missing_values,
        na_action=na_action,
    )
    grouping = grouping.rows(table.kept)
    check_groups(table, grouping)
    if slab.family == "cauchy" and not slab.standardized and len(grouping.labels) > 2:
        warn(
            "With more than two groups, results under a Cauchy prior on the contrasts of ω "
            "depend on the order of the groups. Under a normal or a standardised one they do not.",
            BgmsWarning,
        )
    model = {
        "interaction_prior": encode_parameter_prior("interaction_prior", interaction_prior),
        "threshold_prior": encode_parameter_prior("threshold_prior", threshold_prior, "pseudo-row"),
        "edge_selection": selects,
        "edge_prior": encode_edge_prior(
            "difference_prior", difference_prior, names, diagonal=selects_main
        ),
        "pseudolikelihood_weight": real("pseudolikelihood_weight", pseudolikelihood_weight),
        "comparison": {
            "groups": list(map(str, grouping.labels)),
            "membership": grouping.membership.tolist(),
            "main_difference_selection": selects_main,
            **slabs,
        },
    }
    with watcher:
        plan = make_plan(table, json.dumps((model, sampler)), watcher)
        fit = Comparison(
            table, sample(plan, watcher, executor, settling, converge=iter is None), grouping.labels
        )
    fit._warn(settling)
    return fit


def _difference_slab(family: str | None, scale: float | None, standardized: bool | None) -> Prior:
    if standardized is None:
        standardized = family is None and scale is None
    usual_family, usual_scale = (
        ("cauchy", 0.1) if flag("difference_standardized", standardized) else ("normal", 1)
    )
    family = choice(
        "difference_family", usual_family if family is None else family, "normal", "cauchy"
    )
    make = cauchy_prior if family == "cauchy" else normal_prior
    scale = positive("difference_scale", usual_scale if scale is None else scale)
    return make(scale, standardized=standardized)
