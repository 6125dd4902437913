"""Sentences for the captions of figures, which say what is drawn and what is left out."""

import pandas as pd

from bgms.posterior import Wording
from bgms.results.graphs import Graph, in_graph


def of_graph(edges: pd.DataFrame, graph: Graph, threshold: float, wording: Wording) -> str:
    """Which of all the `edges` a graph holds, and the verdicts of the others."""
    is_loop = edges["a"] == edges["b"]
    if is_loop.any():
        loops = f"Self-loops: {in_graph(edges[is_loop], graph).sum()} of {is_loop.sum()}."
        return f"{of_graph(edges[~is_loop], graph, threshold, wording)} {loops}"
    is_shown = in_graph(edges, graph)
    if graph == "all" or edges["verdict"].isna().all():
        return f"All {len(edges)} pairs, whatever the evidence for each."
    forced = " or forced" * bool((edges["verdict"] == "forced").any())
    rule = f"{wording.verdict('present')} (Bayes factor of at least {threshold:g}){forced}"
    rule = f"are {rule}" if graph == "present" else "have an inclusion probability above ½"
    others = "" if is_shown.all() else f" Left out: {verdicts(edges[~is_shown])}."
    return f"The pairs that {rule}: {is_shown.sum()} of {len(edges)}.{others}"


def verdicts(edges: pd.DataFrame) -> str:
    """A tally such as "3 absent, 20 undecided"."""
    counts = edges.get("conclusion", edges["verdict"]).value_counts(sort=False)
    return ", ".join(f"{count} {word}" for word, count in counts[counts > 0].items())


def of_matrix(edges: pd.DataFrame, is_ordered: bool, is_outlined: bool) -> str:
    has_weights, has_verdicts = "mean" in edges, edges["verdict"].notna().all()
    shown = f"the {edges.attrs['scale']}" if has_weights else "the verdict"
    if has_weights and has_verdicts:
        apart = f"below the diagonal {shown}, and above it the verdict"
        shown = f"{shown} and the verdict" if is_ordered else apart
    return (
        f"All {len(edges)} pairs: {shown}."
        + " A cell leads from its row to its column, and the diagonal holds the self-loops."
        * is_ordered
        + " Variables of one group, scale or community are outlined." * is_outlined
    )
