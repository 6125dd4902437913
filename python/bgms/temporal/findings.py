"""What a fit over time found, in plain words."""

from collections.abc import Iterator, Mapping

import pandas as pd

from bgms.posterior.codebook import Captions
from bgms.report.analysis import Analysis
from bgms.report.blocks import counted, interval, number
from bgms.results import centrality
from bgms.results.centrality import Sum
from bgms.results.graphs import in_graph
from bgms.results.methods import joined

_EDGES_NAMED = 3
# The probability below which a variable's lead in strength is unsure.
_LEADS = 0.8
_SUBJECTS = {
    "temporal": "From one {} to the next (temporal network)",
    "contemporaneous": "At the same {} (contemporaneous network)",
    "between": "Between people",
}


def of_network(analysis: Analysis, step: str) -> Iterator[str]:
    """A line on the edges between two variables, and others on any self-loops and directions."""
    edges, is_loop = analysis.edges, analysis.edges["a"] == analysis.edges["b"]
    subject = _SUBJECTS[analysis.network.name].format(step)
    sentences = [*_verdicts(analysis, edges[~is_loop]), *_largest(analysis, edges[~is_loop])]
    yield f"{subject}: {' '.join(sentences)}"
    if is_loop.any():
        yield " ".join([_self_loops(analysis, edges[is_loop], step), *_leader(analysis)])


def _verdicts(analysis: Analysis, edges: pd.DataFrame) -> Iterator[str]:
    if not analysis.network.selects:
        yield "every weight was estimated, and none was tested."
        return
    counts, size = edges["verdict"].value_counts(), analysis.criteria.negligible_size
    known = {word: counts[word] for word in ("forced", "forbidden") if counts.get(word)}
    weights = edges.loc[edges["verdict"] == "present", "mean"]
    tested = counted(len(edges) - sum(known.values()), "tested edge", "tested edges")
    if weights.empty:
        yield f"there is clear evidence for none of {tested}."
    else:
        signs = {"positive": (weights > 0).sum(), "negative": (weights < 0).sum()}
        ways = joined([f"{count} {sign}" for sign, count in signs.items() if count])
        yield f"there is clear evidence for {len(weights)} of {tested} ({ways})."
    if small := int((weights.abs() < size).sum()):
        yield f"{small} of these {'is' if small == 1 else 'are'} small, with a size below {size:g}."
    rest = {
        "absent": "evidence for no edge in {}",
        "negligible": f"at most a small edge (within ±{size:g}) in {{}}",
        "undecided": "too little evidence either way in {}",
    }
    if parts := [words.format(counts[word]) for word, words in rest.items() if counts[word]]:
        yield f"{'Of the others, the' if len(weights) else 'The'} data give {joined(parts)}."
    if known:
        yield f"Not tested: {joined([f'{count} {word}' for word, count in known.items()])}."


def _largest(analysis: Analysis, edges: pd.DataFrame) -> Iterator[str]:
    top = edges[in_graph(edges, "present")].head(_EDGES_NAMED)
    a, b = (analysis.posterior.captions.of(top[end]) for end in "ab")
    rows = zip(
        map(analysis.network.pairs.label, a, b),
        top["mean"],
        top["lower"],
        top["upper"],
        strict=True,
    )
    if listed := [f"{label}, {number(mean)} ({interval(*ends)})" for label, mean, *ends in rows]:
        yield f"Largest: {'; '.join(listed)}."


def _self_loops(analysis: Analysis, loops: pd.DataFrame, step: str) -> str:
    shown = loops[in_graph(loops, "present")]
    weights = shown["mean"].set_axis(analysis.posterior.captions.of(shown["a"]))
    if weights.empty:
        return f"No variable clearly predicts itself at the next {step}."
    if not analysis.network.selects:
        return f"The self-loops, by which a variable predicts itself, are {span(weights)}."
    verb = "predicts itself" if len(shown) == 1 else "predict themselves"
    return (
        f"{len(shown)} of {len(loops)} variables {verb} at the next {step} (self-loops): "
        f"{span(weights)}."
    )


def _leader(analysis: Analysis) -> Iterator[str]:
    """Without a clear edge between two variables, a centrality would describe noise."""
    edges = analysis.edges
    if (in_graph(edges, "present") & (edges["a"] != edges["b"])).any():
        strength = centrality.summary(analysis.network, Sum("out_strength", None, "standardized"))
        chances = strength["p_most_central"].rename(analysis.posterior.captions)
        leader = f"{chances.idxmax()}, with probability {chances.max():.2f}"
        yield (
            f"The variable that best predicts the others (out-strength) is probably {leader}."
            if chances.max() >= _LEADS
            else f"No variable clearly has the most out-strength. The likeliest is {leader}."
        )


def of_people(tables: Mapping[str, pd.DataFrame], captions: Captions) -> str:
    """What the tables of `people.heterogeneity` say."""
    shares = tables["between_share"]["mean"].rename(captions)
    sentences = [f"The share of variance that lies between people is {span(shares, '{:.0%}')}."]
    kinds = (name for name in ("temporal", "contemporaneous") if name in tables)
    if sds := [f"{number(tables[name]['mean'].median())} for a {name} weight" for name in kinds]:
        sentences.append(
            "People differ in their weights too, with a median standard deviation of "
            f"{joined(sds)}. The networks are averages, and may describe nobody exactly."
        )
    return " ".join(sentences)


def span(values: "pd.Series[float]", style: str = "{:z.2f}") -> str:
    """A phrase such as "from 0.10 (a) to 0.35 (b)"."""
    ends = values.sort_values().iloc[[0, -1]].items()
    low, high = (f"{style.format(value).replace('-', '−')} ({name})" for name, value in ends)
    return low if len(values) == 1 else f"from {low} to {high}"
