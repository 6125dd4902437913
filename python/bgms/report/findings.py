"""What was found, in plain words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from bgms.data import Name
from bgms.posterior import Posterior
from bgms.report.analysis import Analysis
from bgms.report.blocks import Block, Items, Paragraph, counted, interval, number
from bgms.results.edges import signs
from bgms.results.graphs import false_edges, in_graph
from bgms.results.methods import joined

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
        ways = joined([f"{n} {_WAYS[sign]}" for sign, n in Counter(signs(present)).most_common()])
        errors = false_edges(analysis.network, criteria.evidence_threshold)
        false = errors["expected_false"]["present"]
        expected = "Fewer than 0.1" if false < 0.1 else f"About {false:.1f}"
        yield (
            f"Of {tested}, {counted(len(present), 'is', 'are')} clearly related when {held} are "
            f"held fixed: {ways}. {expected} of these edges are expected to be false."
        )
    reasons = {
        "absent": "by evidence for no relation",
        "negligible": f"as too weak to matter (within ±{criteria.negligible_size:g})",
    }
    if given := [name for name in reasons if counts[name]]:
        ruled_out = counted(counts[given].sum(), "pair is", "pairs are")
        parts = [f"{counts[name]} " * (len(given) > 1) + reasons[name] for name in given]
        yield f"{ruled_out} ruled out, {joined(parts)}."
    yield from undecided(counts["undecided"], "absence")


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
    sizes = found.partition.value_counts()
    if (sizes == 1).all():
        yield "The variables form no communities."
        return
    alone, unsure = int((sizes == 1).sum()), found.stability.index[found.stability < _UNSURE]
    unsure_names = some(analysis.posterior.captions.of(unsure))
    singles = f", {alone} of them of a single variable" * bool(alone)
    yield (
        f"The variables fall into {counted(len(sizes), 'community', 'communities')}{singles}; "
        f"{found.count[len(sizes)]:.0%} of the draws have that number. "
    ) + (
        f"The place of {unsure_names} is unsure (probability below {_UNSURE})."
        if len(unsure)
        else f"Each variable has its place with probability {_UNSURE} or more."
    )


def _variables(analysis: Analysis) -> Iterator[str]:
    chances, captions = analysis.strength["p_most_central"], analysis.posterior.captions
    leader = (
        f"{captions[chances.index[int(chances.argmax())]]}, with probability {chances.max():.2f}"
    )
    clear, pairs = analysis.stability.clear
    yield (
        f"The most strongly connected variable is probably {leader}."
        if chances.max() >= _LEADS
        else f"No variable is clearly the most strongly connected. The likeliest is {leader}."
    ) + f" Which of two is stronger is clear for {clear} of {counted(pairs, 'pair', 'pairs')}."
    explained = analysis.predictability
    if explained is not None and len(means := explained["mean"].dropna()):
        ends = means.sort_values().iloc[[0, -1]].clip(lower=0).rename(captions).items()
        span = " and ".join(f"{share:.0%} of {name}" for name, share in ends)
        given = " and the covariates" * bool(analysis.posterior.data.design.covariates)
        yield f"The other variables{given} account for between {span}."


def _checks(analysis: Analysis, checked: list[Analysis]) -> Iterator[str]:
    sentences = [] if analysis.posterior.warnings else ["The chains of the fit converged."]
    for part in checked:
        if not isinstance(check := part.predictive_check, str):
            failed = [family.replace("_", " ") for family in check.failed]
            sentences.append(
                f"Data simulated from the network{part.where} differ from the real ones in their "
                f"{joined(failed)}; see Checks."
                if failed
                else f"Data simulated from the network{part.where} look like the real ones."
            )
    if (sensitivity := analysis.options.sensitivity) is not None:
        moved = int((sensitivity.edges["status"] == "moved").sum())
        sentences.append(f"{counted(moved, 'verdict depends', 'verdicts depend')} on the prior.")
    if sentences:
        yield " ".join(sentences)


def some(names: Sequence[Name]) -> str:
    shown, more = list(map(str, names[:_VARIABLES_NAMED])), len(names) - _VARIABLES_NAMED
    return joined(shown + [f"{more} more"] * (more > 0)) if shown else ""
