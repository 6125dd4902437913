"""Networks over time that the user writes down, to plan a study before there are data."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bgms import _core
from bgms.arguments import must, real, seed_or, whole
from bgms.checks.power import power_table
from bgms.data import Name, Variable
from bgms.data.findings import listing
from bgms.data.frames import as_name
from bgms.priors import by_pair
from bgms.progress import Watcher
from bgms.settings import NEGLIGIBLE, THRESHOLD, Criteria, checked
from bgms.simulation.mrf import MOST_CODES, for_each
from bgms.temporal.fitting import DensityPrior, StandardizedPrior
from bgms.temporal.posterior import TEMPORAL
from bgms.temporal.schedule import POWER, POWER_INDEX, Sizes, long_table, power_settings, schedule

Weights: TypeAlias = Mapping[tuple[Name, Name], float] | pd.DataFrame | ArrayLike
Categories: TypeAlias = int | Sequence[float] | None

SCENARIO = _core.planning_defaults()["scenario"]


class TemporalScenario:
    """Networks over time that you write down, to `simulate` studies or to find their `power`.

    Give each network as a dict of weights by pair, such as ``{("stress", "sleep"): -0.2}``, or as a
    square matrix. A DataFrame also names the variables. A network that you leave out has no edges.

    Parameters
    ----------
    temporal
        Standardised weights from the first variable, or that of the row, to the other a step later.
        A self-loop pairs a variable with itself.
    contemporaneous, between
        Partial correlations within a person at the same prompt, and between people's usual levels.
    between_share
        The share of a variable's variance that lies between people, as in
        `TemporalFit.heterogeneity`: one for all, a list or a dict.
    temporal_sd, contemporaneous_sd
        How much people differ in each weight, as a standard deviation. `contemporaneous_sd` is for
        a weight near zero, and is by default 1/√(variables + 31). `TemporalFit.heterogeneity`
        estimates both.
    log_spread_sd
        How much people differ in how variable they are: the standard deviation, over people, of the
        log of a person's own standard deviation.
    categories
        The number of an item's answers, which are coded from 0 and equally common, or a list of
        their shares: one for all, a list or a dict. An item without any is continuous, with a mean
        of 0 and an sd of about 1.

    Raises
    ------
    ValueError
        If these weights cannot all be true at once.
    """

    def __init__(
        self,
        temporal: Weights | None = None,
        contemporaneous: Weights | None = None,
        between: Weights | None = None,
        *,
        between_share: float | Sequence[float] | Mapping[Any, float] = SCENARIO["between_share"][0],
        temporal_sd: float = SCENARIO["temporal_sd"],
        contemporaneous_sd: float | None = SCENARIO["contemporaneous_sd"],
        log_spread_sd: float = SCENARIO["log_spread_sd"],
        categories: Categories | Sequence[Categories] | Mapping[Any, Categories] = None,
    ) -> None:
        given = {"temporal": temporal, "contemporaneous": contemporaneous, "between": between}
        names, networks = _matrices(given)
        for_all = [categories] * len(names) if _are_shares(categories) else categories
        shares = list(map(_shares, for_each("categories", for_all, names)))
        self._variables = [
            Variable(name, "ordinal" if own else "continuous", tuple(range(len(own))))
            for name, own in zip(names, shares, strict=True)
        ]
        sds = {"temporal_sd": temporal_sd, "log_spread_sd": log_spread_sd}
        sds |= {} if contemporaneous_sd is None else {"contemporaneous_sd": contemporaneous_sd}
        self._stated: dict[str, Any] = {
            "names": list(map(str, names)),
            "categories": shares,
            "between_share": [
                real("between_share", SCENARIO["between_share"][0] if share is None else share)
                for share in for_each("between_share", between_share, names)
            ],
            **networks,
            **{name: real(name, sd) for name, sd in sds.items()},
        }
        # The crate refuses impossible networks now, and not at their first use.
        _core.Scenario(self._stated)

    def __repr__(self) -> str:
        return f"Stated networks over time of {listing([x.name for x in self._variables])}"

    def simulate(
        self,
        people: int,
        *,
        prompts: int,
        days: int | None = None,
        missed: float = 0.0,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Draw a study. The options and the table are those of `TemporalFit.simulate`.

        Give `days` if there are several `prompts` a day, so that no lag crosses a night.
        """
        regular, seed = schedule(people, days, prompts, missed), seed_or(seed)
        with Watcher(cores=1) as watcher:
            [study] = _core.Scenario(self._stated).simulate(regular, seed, watcher)
        table = long_table(self._variables, study)
        table.attrs["seed"] = seed
        return table

    def power(
        self,
        people: Sizes,
        *,
        prompts: Sizes,
        days: Sizes | None = None,
        missed: float = 0.0,
        trends: bool = TEMPORAL["trends"],
        interaction_prior: StandardizedPrior = TEMPORAL["interaction_prior"],
        edge_prior: DensityPrior = TEMPORAL["edge_prior"],
        replicates: int = POWER["replicates"],
        evidence_threshold: float = THRESHOLD,
        negligible_size: float = NEGLIGIBLE,
        iter: int = POWER["iter"],
        seed: int | None = None,
        cores: int | None = None,
        executor: Executor | None = None,
        display_progress: bool = True,
    ) -> pd.DataFrame:
        """What studies of each size can expect to find, if these are the networks.

        The table, and the options that are not listed here, are those of `TemporalFit.power`.

        Parameters
        ----------
        trends, interaction_prior, edge_prior
            Those that the studies will be fitted with.
        seed
            Fixes the table. By default one is drawn, and kept as ``attrs["seed"]``.
        """
        sizes = {"people": people, "days": days, "prompts": prompts, "missed": missed}
        criteria = Criteria(evidence_threshold, negligible_size)
        settings = power_settings(sizes, replicates, iter, criteria, seed_or(seed))
        priors = {"interaction_prior": interaction_prior, "edge_prior": edge_prior}
        model = checked(TemporalScenario.power, {"trends": trends, **priors})
        model["edge_prior"] = by_pair("edge_prior", edge_prior, [x.name for x in self._variables])
        simulate = partial(_core.Scenario(self._stated).power, model)
        with Watcher(cores, display_progress):
            table = power_table(simulate, settings, executor, POWER_INDEX)
        table.attrs["missed"] = missed
        return table


def _matrices(given: Mapping[str, object]) -> tuple[list[Name], dict[str, list[list[float]]]]:
    """The variables, in the order of their first mention, and each network over all of them."""
    networks = {name: _network(name, value) for name, value in given.items() if value is not None}
    if not networks:
        raise ValueError("Give at least one network: temporal, contemporaneous or between.")
    named = [list(x.columns) for x in networks.values() if isinstance(x, pd.DataFrame)]
    names: list[Any] = list(dict.fromkeys(name for columns in named for name in columns))
    names = names or [f"V{j + 1}" for j in range(max(map(len, networks.values())))]
    matrices = {name: np.zeros((len(names), len(names))) for name in given}
    for name, x in networks.items():
        is_named = isinstance(x, pd.DataFrame)
        matrices[name] = x.reindex(names, columns=names, fill_value=0).to_numpy() if is_named else x
    return list(map(as_name, names)), {name: x.tolist() for name, x in matrices.items()}


def _network(name: str, value: object) -> Any:
    """A square DataFrame if `value` names its variables, and else a square array."""
    if isinstance(value, Mapping):
        return _of_pairs(name, value)
    try:
        matrix = np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(
            must(name, "be a dict of weights by pair, or a matrix of numbers.")
        ) from None
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise ValueError(must(name, f"be square, not of shape {matrix.shape}."))
    if not isinstance(value, pd.DataFrame):
        return matrix
    if not value.columns.is_unique:
        raise ValueError(must(name, f"name each variable once, not {listing(value.columns)}."))
    if set(value.index) == set(value.columns):
        return pd.DataFrame(matrix, value.index, value.columns)
    if not pd.api.types.is_integer_dtype(value.index):
        both = f"not {listing(value.index)} and {listing(value.columns)}"
        raise ValueError(must(name, f"have the same names for its rows and its columns, {both}."))
    return pd.DataFrame(matrix, value.columns, value.columns)


def _of_pairs(name: str, weights: Mapping[Any, object]) -> pd.DataFrame:
    if odd := [pair for pair in weights if not (isinstance(pair, tuple) and len(pair) == 2)]:
        raise TypeError(must(name, f'be keyed by pairs, as in ("a", "b"), not by {odd[0]!r}.'))
    places = {end: k for k, end in enumerate(dict.fromkeys(x for pair in weights for x in pair))}
    matrix = np.zeros((len(places), len(places)))
    for (a, b), weight in weights.items():
        if name != "temporal" and (a == b or weights.get((b, a), weight) != weight):
            raise ValueError(must(name, f"have one weight for two variables, unlike {(a, b)!r}."))
        matrix[places[a], places[b]] = real(name, weight)
        if name != "temporal":
            matrix[places[b], places[a]] = real(name, weight)
    return pd.DataFrame(matrix, list(places), list(places))


def _are_shares(categories: object) -> bool:
    """Whether this is a list of fractions, which cannot be the items' numbers of categories."""
    if not isinstance(categories, Sequence) or not categories:
        return False
    return all(isinstance(share, float) and share < 1 for share in categories)


def _shares(categories: object) -> list[float]:
    """How common each of an item's categories is; none for a continuous one."""
    if isinstance(categories, Iterable) and not isinstance(categories, str):
        return [real("categories", share) for share in categories]
    return [] if categories is None else [1.0] * whole("categories", categories, 2, MOST_CODES)
