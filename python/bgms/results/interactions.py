"""How one variable leans at each level of another: what the size of an edge leaves unsaid."""

import pandas as pd

from bgms import _core
from bgms.data import Name, Variable
from bgms.posterior import Network
from bgms.results.edges import ESTIMATES, on_scale, strongest_first
from bgms.results.graphs import in_graph
from bgms.settings import Criteria


def table(network: Network, a: Name, b: Name) -> pd.DataFrame:
    """As `Fit.interaction`."""
    posterior = network.posterior
    posterior.pairs.number(a, b)
    places = [posterior.data.names.index(name) for name in (a, b)]
    variables = [posterior.variables[place] for place in places]
    if not {"unordered", "binary"} & {variable.type for variable in variables}:
        raise ValueError(
            f"Neither {a!r} nor {b!r} is unordered or binary, so their edge is a single weight. "
            "It is in edges()."
        )
    if not network.has_one_weight:
        raise ValueError(
            "With over two groups or labels, a pair has no one table of differences. Ask for the "
            "table of each group, or for that at each label."
        )
    cells, columns = _core.interaction(posterior.core, network.name, places, posterior.watcher())
    labels, other = {}, None
    for variable, codes in zip(variables, zip(*cells, strict=True), strict=True):
        if None in codes:
            other = variable
        else:
            labels[variable.name] = [variable.levels[code or 0] for code in codes]
    found = noting_rare_levels(pd.DataFrame(columns)[[*ESTIMATES, "mcse"]])
    index = pd.MultiIndex.from_arrays(list(labels.values()), names=list(labels))
    found.index = index if other is None else index.get_level_values(0)
    return on_scale(found, network.wording.scale(_scale(other)))


def noting_rare_levels(found: pd.DataFrame) -> pd.DataFrame:
    """If some levels have no estimate, a table gets a column `note` that says why."""
    is_rare = found["mean"].isna()
    if not is_rare.any():
        return found
    return found.assign(note=is_rare.map({True: "too few people for a lean", False: ""}))


def _scale(other: Variable | None) -> str:
    """What the numbers are, given the variable that leans, if just one has levels."""
    if other is None:
        return "log odds of two levels together"
    if other.kind == "continuous":
        return f"shift in {other.name}, in conditional sds"
    if other.type == "binary":
        return f"log odds of {other.name} = {other.levels[1]}"
    return f"log odds of the next category of {other.name}"


def with_labels(found: pd.DataFrame) -> pd.DataFrame:
    """A `table` whose rows have one label each, such as "relig: none" or "none – pacific"."""
    index = found.index
    if isinstance(index, pd.MultiIndex):
        return found.set_axis([f"{a} – {b}" for a, b in index])
    return found.set_axis([f"{index.name}: {level}" for level in index])


def clear_pairs(network: Network, criteria: Criteria) -> list[tuple[Name, Name]]:
    """The edges without a sign that are present, from the largest down."""
    if network.signed.all() or not network.has_one_weight:
        return []
    edges = strongest_first(network, criteria)
    chosen = edges[in_graph(edges, "present") & ~edges["signed"]]
    return list(zip(chosen["a"], chosen["b"], strict=True))


def stacked(network: Network) -> pd.DataFrame:
    """The tables of all pairs that have no sign, one below the other."""
    parts = []
    for a, b in pd.DataFrame(network.pairs.ends)[~network.signed].itertuples(index=False):
        found = table(network, a, b)
        levels = found.index.to_frame(index=False)
        columns = {"a": a, "a_level": levels.get(a), "b": b, "b_level": levels.get(b)}
        part = pd.DataFrame(columns, levels.index, dtype=object).join(found.reset_index(drop=True))
        parts.append(part.assign(scale=found.attrs["scale"]))
    return pd.concat(parts, ignore_index=True)
