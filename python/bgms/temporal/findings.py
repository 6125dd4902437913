"""What a fit over time found, in plain words."""

from collections.abc import Iterator, Mapping

import pandas as pd

from bgms.posterior.codebook import Captions
from bgms.report.analysis import Analysis
from bgms.report.blocks import counted, interval, number
from bgms.report.findings import sizes, some, with_probability
from bgms.results import centrality
from bgms.results.centrality import Sum
from bgms.results.graphs import in_graph
from bgms.results.methods import joined
from bgms.temporal.check import TemporalCheck

_EDGES_NAMED = 3
# The probability below which a variable's lead in strength is unsure.
_LEADS = 0.8


def of_network(analysis: Analysis, step: str) -> Iterator[str]:
    """Lines on the edges between two variables, and on any self-loops and directions."""
    edges, is_loop = analysis.edges, analysis.edges["a"] == analysis.edges["b"]
    if is_loop.any():
        yield _self_loops(analysis, edges[is_loop], step)
    edges = edges[~is_loop]
    if analysis.network.selects:
        yield " ".join(_present(analysis, edges))
        yield from _others(analysis, edges)
    else:
        yield "Every weight was estimated, and none was tested."
    # Without a clear edge, the largest weights and a centrality would describe noise.
    if len(shown := edges[in_graph(edges, "present")]):
        yield _largest(analysis, shown.head(_EDGES_NAMED))
        if analysis.network.pairs.ordered:
            yield _leader(analysis)


def _self_loops(analysis: Analysis, loops: pd.DataFrame, step: str) -> str:
    weights = loops["mean"].set_axis(analysis.posterior.captions.of(loops["a"]))
    if not analysis.network.selects:
        free = weights[(loops["verdict"] != "forbidden").to_numpy()]
        if len(free) > 1:
            return f"The self-loops, by which a variable predicts itself, run {span(free)}."
        return f"{len(loops) - len(free)} of the {len(loops)} self-loops were forbidden."
    tested = int((~loops["verdict"].isin(["forced", "forbidden"])).sum())
    found = weights[(loops["verdict"] == "present").to_numpy()]
    untested = f" {counted(len(loops) - tested, 'self-loop was', 'self-loops were')} not tested."
    claim = f"clearly predicts itself at the next {step} (a self-loop)"
    if found.empty:
        sentence = f"No {'tested ' * (tested < len(loops))}variable {claim}."
    elif len(found) == 1:
        sentence = f"One variable {claim}: {found.index[0]}, {number(found.iloc[0])}."
    else:
        subject = (
            "Every variable" if len(found) == len(loops) else f"Each of {len(found)} variables"
        )
        sentence = f"{subject} {claim}, with weights {span(found)}."
    return (sentence * bool(tested) + untested * (tested < len(loops))).strip()


def _present(analysis: Analysis, edges: pd.DataFrame) -> Iterator[str]:
    counts = edges["verdict"].value_counts()
    known = {word: counts[word] for word in ("forced", "forbidden") if counts.get(word)}
    weights = edges.loc[edges["verdict"] == "present", "mean"]
    tested = counted(len(edges) - sum(known.values()), "tested edge", "tested edges")
    tested += " from one variable to another" * analysis.network.pairs.ordered
    if weights.empty:
        yield f"Of {tested}, none is clearly present."
    else:
        signs = {"positive": (weights > 0).sum(), "negative": (weights < 0).sum()}
        ways = joined([f"{count} {sign}" for sign, count in signs.items()])
        ways = f": {ways}" if all(signs.values()) else f" and {max(signs, key=signs.__getitem__)}"
        yield f"Of {tested}, {counted(len(weights), 'is', 'are')} clearly present{ways}."
    yield from sizes(analysis, edges, "present but small")
    if known:
        yield f"Not tested: {joined([f'{count} {word}' for word, count in known.items()])}."


def _others(analysis: Analysis, edges: pd.DataFrame) -> Iterator[str]:
    counts, size = edges["verdict"].value_counts(), analysis.criteria.negligible_size
    meanings = {
        "absent": "absent",
        "negligible": f"at most small (within ±{size:g})",
        "undecided": "undecided, which is no evidence of absence",
    }
    given = (word for word in meanings if counts[word])
    if parts := [f"{counted(counts[word], 'is', 'are')} {meanings[word]}" for word in given]:
        yield f"Of the pairs without a clear edge, {joined(parts)}."


def _largest(analysis: Analysis, top: pd.DataFrame) -> str:
    captions, label = analysis.posterior.captions, analysis.network.pairs.label
    listed = [
        f"{label(captions[edge['a']], captions[edge['b']])}"
        f"{' (forced)' * (edge['verdict'] == 'forced')}, "
        f"{number(edge['mean'])} ({interval(edge['lower'], edge['upper'])})"
        for _, edge in top.iterrows()
    ]
    return f"The largest {'edge is' if len(listed) == 1 else 'edges are'} {'; '.join(listed)}."


def _leader(analysis: Analysis) -> str:
    strength = centrality.summary(analysis.network, Sum("out_strength", None, "standardized"))
    chances = strength["p_most_central"].rename(analysis.posterior.captions)
    chance = float(chances.max())
    leader = f"{chances.idxmax()}, {with_probability(chance)}"
    if chance >= _LEADS:
        return f"The variable that best predicts the others (by out-strength) is {leader}."
    return (
        "No variable clearly predicts the others best (by out-strength). The likeliest is "
        f"{leader}."
    )


def of_people(tables: Mapping[str, pd.DataFrame], captions: Captions) -> Iterator[str]:
    """What the tables of `people.heterogeneity` say."""
    shares = span(tables["between_share"]["mean"].rename(captions), "{:.0%}")
    # People who vary more than the typical one add variance that the share leaves out.
    whose = ", for a person of typical spread" * ("log_spread" in tables)
    yield f"Lasting differences between people make up {shares} of a variable's variance{whose}."
    kinds = (name for name in ("temporal", "contemporaneous") if name in tables)
    if sds := [f"{number(tables[name]['mean'].median())} for a {name} weight" for name in kinds]:
        yield (
            "People differ in their weights too, with a median standard deviation of "
            f"{joined(sds)}. The networks are averages, and may describe nobody exactly."
        )


def of_trends(trends: pd.DataFrame, captions: Captions) -> Iterator[str]:
    """The lines among `effects.trends` whose credible intervals exclude zero."""
    lines = trends[trends["term"].str.startswith("per ")]
    for term, rows in lines.groupby("term", sort=False):
        moved = {"rose": rows["lower"] > 0, "fell": rows["upper"] < 0}
        names = {verb: captions.of(rows["variable"][which]) for verb, which in moved.items()}
        unit = str(term).removeprefix("per ")
        if parts := [f"{some(found)} {verb}" for verb, found in names.items() if found]:
            yield (
                f"From {unit} to {unit}, {'; '.join(parts)}. The networks are net of these trends."
            )


def span(values: "pd.Series[float]", style: str = "{:z.2f}") -> str:
    """A phrase such as "from 0.10 (a) to 0.35 (b)"."""
    ends = values.sort_values().iloc[[0, -1]].items()
    return "from {} to {}".format(*(f"{style.format(x).replace('-', '−')} ({k})" for k, x in ends))


def of_check(check: TemporalCheck) -> str:
    if check.passed:
        return "Studies simulated from the model look like the real one."
    failed = joined([check.noun(family) for family in check.failed])
    return (
        "The predictive check failed: studies simulated from the model differ from the real one "
        f"in their {failed}. {' '.join(check.consequences)}"
    )
