"""What was found, in plain words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from bgms.checks import PredictiveCheck
from bgms.data import Name
from bgms.posterior import Posterior
from bgms.report.analysis import Analysis
from bgms.report.blocks import Block, Items, Paragraph, counted, interval, number
from bgms.results.edges import is_small, signs
from bgms.results.graphs import false_edges, in_graph
from bgms.results.methods import few, joined

_EDGES_NAMED, _VARIABLES_NAMED = 3, 8
# The probabilities below which a variable's community, and its lead in strength, are unsure.
_UNSURE, _LEADS = 0.7, 0.8
_WAYS = {"positive": "positively", "negative": "negatively", "no sign": "without a sign"}


def findings(analysis: Analysis, lines: Iterable[str], checked: list[Analysis]) -> Iterator[Block]:
    """The `lines`, and then the outcome of the checks of some networks."""
    yield from doubts(analysis.posterior)
    yield Items([*lines, *_checks(analysis, checked)])


def doubts(posterior: Posterior) -> Iterator[Block]:
    if posterior.warnings:
        yield Paragraph(
            "Not all convergence checks were passed, so all that follows may change in a longer "
            "run. See Convergence.",
            is_warning=True,
        )


def of_network(analysis: Analysis) -> Iterator[str]:
    yield from _verdicts(analysis)
    yield from largest(analysis)
    # Without a clear edge, communities and centralities would describe noise.
    if in_graph(analysis.edges, "present").any():
        yield from _communities(analysis)
        yield from _variables(analysis)


def _verdicts(analysis: Analysis) -> Iterator[str]:
    posterior, criteria, edges = analysis.posterior, analysis.criteria, analysis.edges
    if not posterior.selects:
        yield "Every weight was estimated, and none was tested."
        return
    counts, present = edges["verdict"].value_counts(), edges[edges["verdict"] == "present"]
    held = "all other variables" + " and the covariates" * bool(posterior.data.design.covariates)
    tested = counted(len(edges) - len(analysis.network.known), "tested pair", "tested pairs")
    if present.empty:
        yield f"Of {tested}, none is clearly related when {held} are held fixed."
    else:
        by_sign = Counter(signs(present)).most_common()
        ways = joined([f"{'all' if 1 < n == len(present) else n} {_WAYS[x]}" for x, n in by_sign])
        errors = false_edges(analysis.network, criteria.evidence_threshold)
        false = few(errors["expected_false"]["present"])
        yield (
            f"Of {tested}, {counted(len(present), 'is', 'are')} clearly related when {held} are "
            f"held fixed: {ways}. The expected number of false edges among them is {false}."
        )
        yield from sizes(analysis, edges, "present but small")
    if absent := counts["absent"]:
        yield (
            f"For {counted(absent, 'pair', 'pairs')}, there is evidence against an edge (a Bayes "
            f"factor of at most 1/{criteria.evidence_threshold:g})."
        )
    if negligible := counts["negligible"]:
        yield (
            f"For {counted(negligible, 'pair', 'pairs')}, the data do not settle whether there is "
            f"an edge, but any edge is small (within ±{criteria.negligible_size:g} with 95% "
            "probability). That verdict is called negligible."
        )
    yield from undecided(counts["undecided"], "absence")


def sizes(analysis: Analysis, edges: pd.DataFrame, called: str) -> Iterator[str]:
    """How many of the `edges` that are present are small, which is `called` so."""
    if small := int(is_small(edges, analysis.criteria).sum()):
        present, noun = (edges["verdict"] == "present").sum(), analysis.network.wording.weight
        yield (
            f"Of those {present}, {counted(small, 'is', 'are')} {called}, with an estimated {noun} "
            f"within ±{analysis.criteria.negligible_size:g}."
        )


def undecided(count: int, claim: str) -> Iterator[str]:
    if count:
        pairs = counted(count, "pair is", "pairs are")
        yield f"{pairs} undecided. That is no evidence of {claim}: it would take more rows to tell."


def leading(analysis: Analysis) -> pd.DataFrame:
    """The few strongest edges that are present, by their labels."""
    top = analysis.edges[in_graph(analysis.edges, "present")].head(_EDGES_NAMED)
    a, b = (analysis.posterior.captions.of(top[end]) for end in "ab")
    return top.set_axis(list(map(analysis.network.pairs.label, a, b)))


def largest(analysis: Analysis) -> Iterator[str]:
    top = leading(analysis)
    marked = zip(top.index, signs(top) == "no sign", strict=True)
    labels = [label + " (no sign)" * bool(is_marked) for label, is_marked in marked]
    rows = top.set_axis(labels)[["mean", "lower", "upper"]].itertuples()
    if listed := [f"{label}, {number(mean)} ({interval(*ends)})" for label, mean, *ends in rows]:
        noun, scale = analysis.network.wording.weight, analysis.edges.attrs["scale"]
        yield f"The largest {noun}s ({scale}; 95% credible interval): {'; '.join(listed)}."


def _communities(analysis: Analysis) -> Iterator[str]:
    found = analysis.communities
    if found.partition.is_unique and found.count.idxmax() == len(found.partition):
        yield "The variables form no communities."
        return
    chances = found.stability
    unsure = some(analysis.posterior.captions.of(chances.index[chances < _UNSURE]))
    yield f"{found.finding} " + (
        f"The community of {unsure} is unsure (probability below {_UNSURE})."
        if unsure
        else f"Each variable is in its community with probability {_UNSURE} or more."
    )


def _variables(analysis: Analysis) -> Iterator[str]:
    chances, captions = analysis.strength["p_most_central"], analysis.posterior.captions
    leader = f"{captions[chances.index[int(chances.argmax())]]}, {with_probability(chances.max())}"
    clear, pairs = analysis.stability.clear
    yield (
        f"The most strongly connected variable is {leader}."
        if chances.max() >= _LEADS
        else f"No variable is clearly the most strongly connected. The likeliest is {leader}."
    ) + (
        f" In {clear} of {counted(pairs, 'comparison', 'comparisons')} between two variables, one "
        "is clearly the more strongly connected."
    )
    explained = analysis.predictability
    if explained is not None and len(means := explained["mean"].dropna()):
        ends = means.sort_values().iloc[[0, -1]].clip(lower=0).rename(captions).items()
        span = " to ".join(f"{share:.0%} ({name})" for name, share in ends)
        given = " and the covariates" * bool(analysis.posterior.data.design.covariates)
        yield (
            f"Predictability, the share of a variable's variation that the other variables{given} "
            f"account for, ranges from {span}."
        )


def with_probability(chance: float) -> str:
    """No run of the chains can show that something is certain."""
    return f"with probability {'over ' * bool(chance > 0.99)}{min(chance, 0.99):.2f}"


def _checks(analysis: Analysis, checked: list[Analysis]) -> Iterator[str]:
    yield convergence(analysis.posterior)
    if sentences := predictive(checked):
        yield " ".join(sentences)
    if (sensitivity := analysis.options.sensitivity) is not None:
        yield sensitivity.finding


def convergence(posterior: Posterior) -> str:
    if posterior.warnings:
        return "The chains of the fit did not pass every convergence check."
    return "The chains of the fit converged."


def made_checks(checked: list[Analysis]) -> dict[str, PredictiveCheck]:
    """The predictive checks that could be made, by `Analysis.where`."""
    found = {part.where: part.predictive_check for part in checked}
    return {where: check for where, check in found.items() if not isinstance(check, str)}


def predictive(checked: list[Analysis]) -> list[str]:
    """The outcome of each predictive check, and then what any failures mean for the edges."""
    checks = made_checks(checked)
    outcomes = [
        f"Data simulated from the network{where} look like the real ones."
        if check.passed
        else f"The predictive check failed{where}: data simulated from the network differ from "
        f"the real ones in their {joined(list(map(check.noun, check.failed)))}."
        for where, check in checks.items()
    ]
    meanings = (sentence for check in checks.values() for sentence in check.consequences)
    return [*outcomes, *dict.fromkeys(meanings)]


def beside_overall(analysis: Analysis) -> Iterator[str]:
    """Why the probabilities of undecided pairs can seem to contradict an overall test."""
    if (analysis.edges["verdict"] == "undecided").any():
        total, edge = analysis.edges["inclusion_probability"].sum(), analysis.network.wording.edge
        yield (
            f"The probabilities of the single pairs add up to {total:.1f}, but that is no count of "
            "what was found, since an undecided pair stays near its prior probability. The overall "
            f"test has a prior of its own, with even odds that no pair has {edge}."
        )


def some(names: Sequence[Name]) -> str:
    shown, more = list(map(str, names[:_VARIABLES_NAMED])), len(names) - _VARIABLES_NAMED
    return joined(shown + [f"{more} more"] * (more > 0)) if shown else ""
