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
    beta_prime_prior,
    encode_edge_prior,
    encode_parameter_prior,
    normal_prior,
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
    difference_family: Literal["normal", "cauchy"] = "normal",
    difference_scale: float = 1,
    main_difference_scale: float | None = None,
    difference_prior: Prior = bernoulli_prior(0.5),
    interaction_prior: Prior = normal_prior(1),
    threshold_prior: Prior = beta_prime_prior(0.5, 0.5),
    pseudolikelihood_weight: float = 0.5,
    update_method: Literal["auto", "nuts", "adaptive-metropolis"] = "auto",
    target_accept: float | None = None,
    nuts_max_depth: int = 10,
    learn_mass_matrix: bool = True,
    iter: int = 2000,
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
    difference_family, difference_scale
        The prior of each contrast that is not zero: centred, with this standard deviation or
        Cauchy scale. Verdicts depend on it. The difference between two groups has this scale if
        there are two, and √2 times it if there are more.
    main_difference_scale
        The scale for the contrasts of main effects. By default it is `difference_scale` if they
        are selected, and else 5, so that groups can differ in level without differing in weights.
    difference_prior
        The prior of which terms differ: Bernoulli, Beta-Bernoulli or the block model. The diagonal
        of a Bernoulli matrix is for the main effects, if they are selected.
    interaction_prior, threshold_prior
        The priors of the baseline weights and of the baseline main effects.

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
    family = choice("difference_family", difference_family, "normal", "cauchy")
    slabs = {"difference_slab": {family: {"scale": positive("difference_scale", difference_scale)}}}
    if main_difference_scale is not None:
        scale = positive("main_difference_scale", main_difference_scale)
        slabs["main_difference_slab"] = {family: {"scale": scale}}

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
    if family == "cauchy" and len(grouping.labels) > 2:
        warn(
            "With more than two groups, results under a Cauchy difference_family depend on the "
            "order of the groups. Under the normal one they do not.",
            BgmsWarning,
        )
    model = {
        "interaction_prior": encode_parameter_prior("interaction_prior", interaction_prior),
        "threshold_prior": encode_parameter_prior("threshold_prior", threshold_prior),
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
        fit = Comparison(table, sample(plan, watcher, executor, settling), grouping.labels)
    fit._warn(settling)
    return fit
