"""Graphs: those that are reported, and those that the chains visited."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from bgms import _core
from bgms.arguments import choice, whole
from bgms.errors import BgmsWarning, warn
from bgms.posterior import Network
from bgms.results import edges as tables
from bgms.settings import Criteria

if TYPE_CHECKING:
    import networkx as nx

Graph: TypeAlias = Literal["present", "median", "all"]


def require_selection(network: Network, what: str) -> None:
    if not network.selects:
        switch = network.wording.selection_option
        raise ValueError(f"This fit has no {what}: with {switch}=False, every draw has every edge.")


def in_graph(edges: pd.DataFrame, graph: Graph) -> "pd.Series[bool]":
    """Which rows of an edge table belong to a graph. An untested edge belongs to every graph."""
    if choice("graph", graph, *get_args(Graph)) == "all" or "verdict" not in edges:
        return pd.Series(True, edges.index)
    if graph == "median":
        return edges["inclusion_probability"] > 0.5
    return edges["verdict"].isin(["present", "forced"]) | edges["verdict"].isna()


def median_graph(network: Network) -> pd.DataFrame:
    require_selection(network, "median probability graph")
    return network.pairs.matrix(_core.median_graph(network.posterior.core, network.name)).astype(
        bool
    )


def false_edges(network: Network, threshold: float) -> pd.DataFrame:
    require_selection(network, "expected number of false edges")
    threshold = Criteria(threshold).evidence_threshold
    found = _core.false_edges(network.posterior.core, network.name, threshold)
    return pd.DataFrame(found, pd.Index(["present", "median"], name="graph"))


def _span(network: Network) -> tuple[int, int]:
    """The number of its first indicator, and the one past its last."""
    numbers = np.concatenate([network.posterior.schema.families[name] for name in network.families])
    return int(numbers[0]), int(numbers[-1]) + 1


def tally_structures(network: Network, top: int) -> pd.DataFrame:
    require_selection(network, "structure probabilities")
    posterior, top = network.posterior, whole("top", top, 1)
    leading, distinct, seen_once = _core.structures(posterior.core, _span(network), top)
    draws = posterior.options["chains"] * posterior.options["iter"]
    pairs = list(tables.indicators(posterior)[["a", "b"]].itertuples(index=False, name=None))
    table = pd.DataFrame(
        {
            "probability": [visits / draws for _, visits in leading],
            "visits": [visits for _, visits in leading],
            "edge_count": [len(edges) for edges, _ in leading],
            "edges": [[pairs[edge] for edge in edges] for edges, _ in leading],
        },
        index=pd.RangeIndex(1, len(leading) + 1, name="rank"),
    )
    table.attrs.update(draws=draws, distinct=distinct, seen_once=seen_once)
    return table


def structures(network: Network, top: int) -> pd.DataFrame:
    table = tally_structures(network, top)
    distinct, seen_once = table.attrs["distinct"], table.attrs["seen_once"]
    if 2 * seen_once > distinct:
        warn(
            f"Of the {distinct} graphs that the chains visited, {seen_once} were seen only once. "
            "The probability of a graph with few visits, and so its rank, is mostly chance. "
            "Inclusion probabilities do not suffer from this.",
            BgmsWarning,
        )
    return table


def edge_count(network: Network) -> "pd.Series[float]":
    require_selection(network, "distribution of the number of edges")
    counts = _core.edge_counts(network.posterior.core, _span(network))
    fewest, most = int(counts.min()), int(counts.max())
    index = pd.RangeIndex(fewest, most + 1, name="edges")
    return pd.Series(np.bincount(counts)[fewest:] / len(counts), index, name="probability")


def to_networkx(
    network: Network, graph: Graph, threshold: float, scale: tables.Common
) -> "nx.Graph[Any]":
    """A `DiGraph` if the pairs are ordered."""
    import networkx as nx

    scale = choice("scale", scale, *get_args(tables.Common))
    edges, columns = tables.table(network, Criteria(threshold), scale), ["a", "b"]
    if network.has_one_weight:
        edges["standardized"] = tables.weights(network, "standardized")["mean"]
        columns += [*tables.ESTIMATES, "standardized"]
    if network.selects:
        columns += ["inclusion_probability", "bf", "log_bf", "verdict", "fragile"]
    columns += ["signed"] * ("signed" in edges)
    kind = nx.DiGraph if network.pairs.ordered else nx.Graph
    exported: nx.Graph[Any] = kind(scale=edges.attrs["scale"])
    exported.add_nodes_from(network.posterior.data.describe().to_dict("index").items())
    rows = edges.loc[in_graph(edges, graph), columns].rename(columns={"mean": "weight"})
    records: list[Any] = rows.to_dict("records")
    exported.add_edges_from((row.pop("a"), row.pop("b"), row) for row in records)
    return exported
