"""What was found, in plain words."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bgms.report.analysis import Analysis, Network
from bgms.report.blocks import Block, Items, Paragraph, counted, interval, number
from bgms.results import differences
from bgms.results.edges import group_name
from bgms.results.graphs import false_edges, in_graph
from bgms.results.methods import joined

_EDGES_NAMED, _VARIABLES_NAMED = 3, 8
# The probabilities below which a variable's community, and its lead in strength, are unsure.
_UNSURE, _LEADS = 0.7, 0.8


def findings(analysis: Analysis) -> Iterator[Block]:
    posterior = analysis.posterior
    if posterior.warnings:
        yield Paragraph(
            "Not all convergence checks were passed, so all that follows may change in a longer "
            "run. See Convergence.",
            is_warning=True,
        )
    if posterior.groups:
        lines = [*_overall(analysis), *_differences(analysis), *_largest(analysis, "differences")]
    else:
        lines = [*_verdicts(analysis), *_largest(analysis, "weights")]
        # Without a clear edge, communities and centralities would describe noise.
        if in_graph(analysis.edges, "present").any():
            lines += [*_communities(analysis), *_variables(analysis.networks[0])]
    yield Items([*lines, *_checks(analysis)])


def _overall(analysis: Analysis) -> Iterator[str]:
    if analysis.overall is not None:
        yield " ".join([analysis.overall.finding, *analysis.overall.warnings])
    elif analysis.request.overall and analysis.posterior.selects:
        yield "The test of the networks as wholes needs the rows, and this fit was saved without."


def _verdicts(analysis: Analysis) -> Iterator[str]:
    posterior, criteria, edges = analysis.posterior, analysis.request.criteria, analysis.edges
    if not posterior.selects:
        yield "Every weight was estimated, and none was tested."
        return
    counts, present = edges["verdict"].value_counts(), edges[edges["verdict"] == "present"]
    held = "all other variables" + " and the covariates" * bool(posterior.data.design.covariates)
    tested = counted(len(edges) - len(posterior.known), "tested pair", "tested pairs")
    if present.empty:
        yield f"Of {tested}, none is clearly related when {held} are held fixed."
    else:
        signs = np.where(present["mean"] > 0, "positively", "negatively")
        ways = joined([f"{count} {sign}" for sign, count in Counter(signs).most_common()])
        false = false_edges(posterior, criteria.evidence_threshold)["expected_false"]["present"]
        expected = "Fewer than 0.1" if false < 0.1 else f"About {false:.1f}"
        yield (
            f"Of {tested}, {counted(len(present), 'is', 'are')} clearly related when {held} are "
            f"held fixed: {ways}. {expected} of these edges are expected to be false."
        )
    reasons = {
        "absent": "by evidence for no relation",
        "negligible": f"as too weak to matter (within ±{criteria.negligible_size:g})",
    }
    if given := [own for own in reasons if counts[own]]:
        ruled_out = counted(counts[given].sum(), "pair is", "pairs are")
        parts = [f"{counts[own]} " * (len(given) > 1) + reasons[own] for own in given]
        yield f"{ruled_out} ruled out, {joined(parts)}."
    yield from _undecided(counts["undecided"], "absence")


def _undecided(count: int, claim: str) -> Iterator[str]:
    if count:
        pairs = counted(count, "pair is", "pairs are")
        yield f"{pairs} undecided. That is no evidence of {claim}: it would take more rows to tell."


def _differences(analysis: Analysis) -> Iterator[str]:
    posterior, criteria = analysis.posterior, analysis.request.criteria
    if not posterior.selects:
        yield "Every difference between the groups was estimated, and none was tested."
        return
    counts = analysis.edges["verdict"].value_counts()
    tested, size = len(analysis.edges) - len(posterior.known), criteria.negligible_size
    others = {
        "absent": "They are equal in {}.",
        "negligible": f"In {{}}, any difference is too small to matter (within ±{size:g}).",
    }
    first = f"The groups clearly differ in {counts['present'] or 'none'} of {tested} tested pairs."
    rest = (sentence.format(counts[own]) for own, sentence in others.items() if counts[own])
    yield " ".join([first, *rest])
    yield from _undecided(counts["undecided"], "equality")
    if "main_indicator" in posterior.schema.families:
        verdicts = differences.main_effects(posterior, criteria)["verdict"]
        differing = verdicts.index[verdicts == "present"]
        yield f"The main effects clearly differ for {_some(differing) or 'no variable'}."


def _largest(analysis: Analysis, noun: str) -> Iterator[str]:
    edges = analysis.edges[in_graph(analysis.edges, "present")]
    top = edges.head(_EDGES_NAMED)
    labels = list(analysis.posterior.pairs.labels[top.index])
    if labels and "mean" in top:
        numbers = zip(labels, top["mean"], top["lower"], top["upper"], strict=True)
        listed = [f"{label}, {number(mean)} ({interval(*ends)})" for label, mean, *ends in numbers]
        yield f"The largest {noun} ({edges.attrs['scale']}; 95% interval): {'; '.join(listed)}."
    elif labels and analysis.posterior.selects:
        yield f"The evidence that some groups differ is strongest for {joined(labels)}."


def _communities(analysis: Analysis) -> Iterator[str]:
    found = analysis.communities
    sizes = found.partition.value_counts()
    if (sizes == 1).all():
        yield "The variables form no communities."
        return
    alone, unsure = int((sizes == 1).sum()), found.stability.index[found.stability < _UNSURE]
    singles = f", {alone} of them of a single variable" * bool(alone)
    yield (
        f"The variables fall into {counted(len(sizes), 'community', 'communities')}{singles}; "
        f"{found.count[len(sizes)]:.0%} of the draws have that number. "
    ) + (
        f"The place of {_some(unsure)} is unsure (probability below {_UNSURE})."
        if len(unsure)
        else f"Each variable has its place with probability {_UNSURE} or more."
    )


def _variables(network: Network) -> Iterator[str]:
    chances = network.strength["p_most_central"]
    leader = f"{chances.idxmax()}, with probability {chances.max():.2f}"
    clear, pairs = network.stability.clear
    yield (
        f"The most strongly connected variable is probably {leader}."
        if chances.max() >= _LEADS
        else f"No variable is clearly the most strongly connected. The likeliest is {leader}."
    ) + f" Which of two is stronger is clear for {clear} of {counted(pairs, 'pair', 'pairs')}."
    if network.predictability is not None and len(means := network.predictability["mean"].dropna()):
        ends = means.sort_values().iloc[[0, -1]].clip(lower=0).items()
        span = " and ".join(f"{share:.0%} of {name}" for name, share in ends)
        given = " and the covariates" * bool(network.posterior.data.design.covariates)
        yield f"The other variables{given} account for between {span}."


def _checks(analysis: Analysis) -> Iterator[str]:
    sentences = [] if analysis.posterior.warnings else ["The chains of the fit converged."]
    for network in analysis.networks:
        if not isinstance(check := network.predictive_check, str):
            where = "" if network.group is None else f" in {group_name(network.group)}"
            failed = [family.replace("_", " ") for family in check.failed]
            sentences.append(
                f"Data simulated from the network{where} differ from the real ones in their "
                f"{joined(failed)}; see Checks."
                if failed
                else f"Data simulated from the network{where} look like the real ones."
            )
    if (sensitivity := analysis.request.sensitivity) is not None:
        moved = int((sensitivity.edges["status"] == "moved").sum())
        sentences.append(f"{counted(moved, 'verdict depends', 'verdicts depend')} on the prior.")
    if sentences:
        yield " ".join(sentences)


def _some(names: pd.Index) -> str:
    shown, more = list(map(str, names[:_VARIABLES_NAMED])), len(names) - _VARIABLES_NAMED
    return joined(shown + [f"{more} more"] * (more > 0)) if shown else ""
