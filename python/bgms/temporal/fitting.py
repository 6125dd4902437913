"""The function that fits repeated measures. As in `bgms.fitting`, its signature makes the flags."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import compress
from os import PathLike
from typing import Annotated, Any, TypeAlias

import pandas as pd

from bgms import _core
from bgms.arguments import must
from bgms.data import Level, Name
from bgms.data.findings import listing
from bgms.data.mentions import worded
from bgms.errors import DataError
from bgms.fitting import Call
from bgms.moderators.options import ModeratorList, Moderators
from bgms.planning import with_engines
from bgms.priors import Prior, by_pair
from bgms.progress import ProgressCallback
from bgms.settings import SAMPLER, EdgeList, Margin, Settings, Settling, as_pairs
from bgms.temporal.data import code_study
from bgms.temporal.fit import TemporalFit
from bgms.temporal.posterior import (
    NETWORKS,
    TEMPORAL,
    NetworkName,
    StudyDesign,
    StudyTable,
    TemporalPosterior,
)

StandardizedPrior: TypeAlias = Annotated[Prior, "standardized-cauchy", "standardized-normal"]
DensityPrior: TypeAlias = Annotated[Prior, "bernoulli", "beta-bernoulli"]

_CODING = [x for x in inspect.signature(code_study).parameters if x not in ("data", "moderators")]


def bgm_temporal(
    data: object,
    *,
    person: Name | None = None,
    time: Name | None = None,
    day: Name | None = None,
    waves: Sequence[Level] | Mapping[Any, Sequence[Name | None]] | None = None,
    codebook: object = None,
    columns: Iterable[Name] | None = None,
    variable_type: str | Sequence[str | None] | Mapping[Any, str] | None = None,
    levels: Sequence[Level | Sequence[Level]] | Mapping[Any, Sequence[Level]] | None = None,
    missing_values: Sequence[Level] | Mapping[Any, Sequence[Level]] | None = None,
    covariates: object = None,
    moderators: Moderators | None = None,
    design: StudyDesign | None = None,
    trends: bool = TEMPORAL["trends"],
    forced_edges: Mapping[NetworkName, EdgeList] | None = None,
    forbidden_edges: Mapping[NetworkName, EdgeList] | None = None,
    margins: Margin | Mapping[Any, Margin] = TEMPORAL["margins"],
    interaction_prior: StandardizedPrior = TEMPORAL["interaction_prior"],
    edge_selection: bool = TEMPORAL["edge_selection"],
    edge_prior: DensityPrior = TEMPORAL["edge_prior"],
    moderation_scale: float | None = None,
    moderation_prior: DensityPrior | None = None,
    zratio_gauge_sweeps: int = SAMPLER["zratio_gauge_sweeps"],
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
) -> TemporalFit:
    """Learn the temporal, contemporaneous and between-person networks of repeated measures.

    The data are a diary, a panel of three or more waves, or one person's series. Rows can come in
    any order, and a missed prompt needs no row. Missing answers are imputed. Ordinal and binary
    items are treated as coarse measures of an underlying normal score.

    The options that are not listed here are as in `bgm`, and so are the errors and the warnings.

    Parameters
    ----------
    person
        The column that says whose each row is. Without one, all rows are one person's. This and
        the next two default to the columns that have those roles in the codebook.
    time
        The column that says when: the number of the prompt or the wave, a date or a timestamp.
    day
        The column of the day or the date, if there are several prompts a day. The last prompt of
        one day is not used to predict the first of the next. With timestamps you can leave it out.
    waves
        For a panel with a row for each person: the labels of the waves in the names of the columns,
        from first to last, or a dict with each item's columns. Names such as "mood_w1" need none.
    covariates
        Columns that shift the means, such as age or being alone: their names, or a table of them.
        One that varies within people has an effect within them, and another between them.
    moderators
        Columns with one value for each person, such as the arm of a trial, with which the temporal
        weights of a diary may change. A pair of names is their product. Each is a covariate too.
    design
        In a "diary", people can differ in their weights and in how much they vary, as well as in
        their means. In a "panel" they differ only in their means. By default a study is a diary if
        most rows come from people who have 10 or more rows.
    trends
        Whether to remove a common straight line over time, and a mean for each prompt of the day or
        each wave. Trends that are left in show as false lagged edges.
    forced_edges, forbidden_edges
        For each network, pairs that have an edge, or have none, whatever the data say. With
        ``{"temporal": [("a", "b")]}`` the edge is from a to b a step later.
    interaction_prior
        The prior of the standardised weight of an edge that is present, in all three networks:
        normal or Cauchy. That of a self-loop is three times as wide.
    edge_prior
        How likely each edge is before seeing the data. The default learns, for each network, what
        share of the pairs have an edge.
    zratio_gauge_sweeps
        The number of extra passes in which each chain checks its estimated Z-ratios, and warns if
        they are off. They never change the draws, and 0 turns the check off.
    iter
        Draws kept from each chain. By default 1000, or 500 for a large study, doubled until the
        chains have converged.
    """
    call = Call(bgm_temporal, locals(), ("moderators", "forced_edges", "forbidden_edges"), _CODING)
    for name, known in (("forced_edges", forced_edges), ("forbidden_edges", forbidden_edges)):
        call.options[name] = call.model[name] = _by_network(name, known)
    asked = ModeratorList.read(moderators)
    table = StudyTable.of(code_study(data, **call.coding, moderators=asked.columns))
    call.add_moderators(asked, table)
    call.model["edge_prior"] = by_pair("edge_prior", call.model["edge_prior"], table.names)
    planned = partial(_plan, table, call.model, call.sampler)
    return TemporalFit(call.sample(planned, table, TemporalPosterior))


def _by_network(name: str, known: object) -> dict[str, list[tuple[str, ...]]]:
    known = {} if known is None else known
    example = 'as in {"temporal": [("a", "b")]}'
    if not isinstance(known, Mapping):
        raise TypeError(must(name, f"give the pairs of each network, {example}, not {known!r}."))
    if unknown := [network for network in known if network not in NETWORKS]:
        among = f"be keyed by {', '.join(NETWORKS)}, {example}"
        raise ValueError(must(name, f"{among}, not by {unknown[0]!r}."))
    return {network: as_pairs(name, known.get(network)) for network in NETWORKS}


def _plan(table: StudyTable, model: Settings, sampler: Settings) -> _core.Plan:
    plan = with_engines(partial(_core.temporal_plan, table.for_core(), model, sampler))
    if _core.exposes_someone(plan):
        by_person = pd.DataFrame(table.design.values).groupby(table.occasions.person)
        is_fixed = by_person.nunique().max() == 1
        names = [x.name for x in compress(table.design.covariates, is_fixed)]
        raise DataError(
            worded(
                "The values of {} set fewer than {} people apart from all others, so the effects "
                "would give those people's means away. Merge the rare values, or take such a "
                "column out of {}.",
                listing(names),
                _core.MIN_PEOPLE,
                worded("{covariates} or {moderators}")
                if "moderation" in model
                else worded("{covariates}"),
            )
        )
    return plan
