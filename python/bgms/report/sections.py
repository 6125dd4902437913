"""The sections of a report. Each yields its blocks only when the page is written."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import pandas as pd

from bgms.checks.power import plot_power
from bgms.plots import Plots
from bgms.plots.accessor import EdgePlots
from bgms.posterior import Network, Posterior
from bgms.report import figures, findings, interactions, prose, tables
from bgms.report.analysis import Analysis
from bgms.report.blocks import Block, Code, Figure, Heading, Items, Paragraph, Section
from bgms.report.code import repeating
from bgms.results import centrality, design, methods, references, text
from bgms.results.continuous import wild_values
from bgms.results.groups import Groups

_CURVES_SHOWN = 4
# With more variables, a figure with a row for each variable fits no page.
MOST_ROWS = 60
STRENGTH = (
    "Strength sums the sizes of a variable's standardised weights. The membership probability is "
    "the probability that the variable is in the community that the table gives it."
)
HEALTHY = "The chains should look alike, and reach the same share in the panels on the right."


@dataclass(frozen=True)
class Additions:
    """What a model with more than one network adds to the report of its first.

    It has a methods `paragraph` of its own, `findings` that come first, `sections` that follow the
    evidence, and further sentences for the `methods`.
    """

    paragraph: str
    findings: Sequence[str] = ()
    sections: Sequence[Section] = ()
    methods: Sequence[str] = ()


def of_network(analysis: Analysis, added: Additions | None = None) -> Iterator[Section]:
    posterior, plot, options = analysis.posterior, Plots(analysis.network), analysis.options
    added = added or Additions(methods.paragraph(posterior, analysis.criteria))
    lines = chain(added.findings, findings.of_network(analysis))
    yield "Findings", (found := list(findings.findings(analysis, lines, [analysis])))
    yield "Data", data(posterior, design.covariate_effects)
    yield "Network", _network(analysis, plot)
    yield "Evidence", evidence(analysis, plot, {})
    if not analysis.network.signed.all():
        yield "Unordered variables", interactions.section(analysis, plot)
    yield from added.sections
    yield "Centrality", _centrality(analysis, plot)
    yield "Convergence", convergence(posterior, plot, {})
    yield "Checks", checks(analysis, [analysis])
    if options.power is not None:
        yield "Sample size", sample_size(options.power)
    others = [*added.methods, analysis.communities.methods()]
    others.append(centrality_methods(analysis.network, analysis.groups, analysis.bridged))
    if analysis.predictability is not None:
        others.append("The intervals of predictability include a Bayesian bootstrap of the rows.")
    others += check_methods(analysis, [analysis])
    yield prose.METHODS, with_references(added.paragraph, others)
    yield prose.RESULTS, prose.results(found, methods.rows(posterior)[0])
    yield prose.CODE, [Code(repeating(posterior, options.reading, "bgm"))]


def data(posterior: Posterior, covariate_effects: Callable[[Any], pd.DataFrame]) -> Iterator[Block]:
    yield Paragraph(" ".join(methods.rows(posterior)))
    yield from coding(posterior)
    if posterior.data.design.covariates:
        yield Heading("Covariates")
        yield tables.covariate_effects(covariate_effects(posterior), posterior)


def coding(posterior: Posterior) -> Iterator[Block]:
    yield Paragraph("The order of a variable's categories sets the sign of its edges.")
    yield tables.coding(posterior)
    if posterior.withheld is None:
        yield tables.described(posterior)
    else:
        yield Paragraph("The descriptives need the rows, and this fit was saved without them.")
    if wild := list(map(str, wild_values(posterior)["variable"].unique())):
        yield Paragraph(
            f"Some values lie far from all others, so check them: in {methods.joined(wild)}.",
            is_warning=True,
        )


def _network(analysis: Analysis, plot: Plots) -> Iterator[Block]:
    caption = "A standardised weight reads like a partial correlation."
    yield Figure(partial(figures.network, analysis), caption, same_as="network")
    yield Heading("Communities")
    yield Figure(
        plot.communities,
        "A community is a set of variables that are tied more strongly to each other than to the "
        "rest. The outlines mark the division that agrees best with all draws.",
    )


def evidence(
    analysis: Analysis, plot: EdgePlots, beside: Mapping[str, pd.DataFrame]
) -> Iterator[Block]:
    network, criteria = analysis.network, vars(analysis.criteria)
    yield Paragraph(reading(analysis))
    if network.has_one_weight or network.selects:
        draw = partial(plot.matrix, groups=analysis.groups, **criteria)
        yield Figure(draw, same_as="matrix")
    if network.has_one_weight:
        draw = partial(plot.intervals, **criteria)
        caption = "An interval counts the draws in which the value is zero."
        yield Figure(draw, caption, same_as="intervals")
    yield tables.pairs(analysis, beside)


def reading(analysis: Analysis) -> str:
    """How to read the verdicts."""
    if not analysis.network.selects:
        return f"{analysis.network.wording.untested}."
    threshold, size = analysis.criteria.evidence_threshold, analysis.criteria.negligible_size
    wording = analysis.network.wording
    present, absent = map(wording.verdict, ["present", "absent"])
    unsigned = " (or, where there is no sign, its BF is that high at even prior odds too)"
    sentences = [
        f"The Bayes factor (BF) is the evidence for {wording.edge} against none, and says nothing "
        f"of its size. A pair is {present} if its BF is at least {threshold:g} and the sign is "
        f"clear{unsigned * (not analysis.network.signed.all())}.",
        f"It is {absent} if its BF is at most 1/{threshold:g}.",
        "The rest are undecided. A longer run could change a fragile verdict.",
    ]
    if size:
        marked = f" The table marks those whose estimate is small, which is within ±{size:g}."
        sentences[1:2] = [
            f"{marked * analysis.network.has_one_weight} Any other pair is negligible if its "
            f"{wording.weight} lies within ±{size:g} with 95% probability: it may well have "
            f"{wording.edge}, but only a small one. It is {absent} if its BF is also at most "
            f"1/{threshold:g}.".lstrip()
        ]
    return " ".join(sentences)


def _centrality(analysis: Analysis, plot: Plots) -> Iterator[Block]:
    explained = (
        " Predictability is the share of a variable's variance that the others explain. For a "
        "binary or unordered variable, it is the share of wrong guesses that they prevent."
    )
    yield Paragraph(STRENGTH + explained * (analysis.predictability is not None))
    yield tables.variables(analysis, tables.centrality(analysis))
    yield tables.influences(analysis.network, analysis.groups, "", analysis.bridged)
    if len(analysis.posterior.variables) <= MOST_ROWS:
        caption = "Overlapping intervals can still hide a clear order."
        yield Figure(plot.centrality, caption, same_as="centrality")
    caption = "Dark cells are the orders to rely on."
    yield Figure(partial(plot.stability, top=MOST_ROWS), caption, same_as="stability")
    yield Figure(partial(plot.stability, "absolute_weight"), same_as="edge_stability")


def convergence(
    posterior: Posterior, plot: EdgePlots, block_names: Mapping[str, str]
) -> Iterator[Block]:
    yield from diagnostics(posterior, block_names)
    yield Figure(plot.traces, f"These have the largest Monte Carlo errors. {HEALTHY}")


def diagnostics(posterior: Posterior, block_names: Mapping[str, str]) -> Iterator[Block]:
    yield Paragraph(f"{text.run_line(posterior)}.")
    if exact := text.exact_line(posterior):
        yield Paragraph(f"{exact}.")
    yield from (Paragraph(text.in_prose(x), is_warning=True) for x in posterior.warnings)
    yield tables.diagnostics(posterior, block_names)


def checks(analysis: Analysis, checked: list[Analysis]) -> Iterator[Block]:
    for number, part in enumerate(checked, 1):
        yield from _checks_of(part, f"_{number}" * (len(checked) > 1))
    yield from prior_sensitivity(
        analysis, "A row that names a moderator is about the pair's change with it."
    )


def prior_sensitivity(analysis: Analysis, of_networks: str) -> Iterator[Block]:
    """`of_networks` says how the rows of the figure tell several networks apart."""
    yield Heading("Prior sensitivity")
    if (sensitivity := analysis.options.sensitivity) is not None:
        caption = (
            "The verdicts that change with the scale of the prior, which expects larger weights as "
            "it grows. Those that hold at every scale are left out."
        )
        if len(analysis.posterior.tested) > 1:
            caption += f" {of_networks}"
        yield Figure(sensitivity.plot, caption, file="sensitivity")
        yield tables.sensitivity(sensitivity, analysis.posterior)
    elif analysis.network.selects:
        yield Paragraph(
            "It was not checked, since that takes several more fits. To add it, tick the check of "
            "the prior on the page, or give the command --prior-sensitivity."
        )
    else:
        yield Paragraph("There are no verdicts for the prior to change.")


def sample_size(power: pd.DataFrame) -> list[Block]:
    return [Figure(partial(plot_power, power), "What new studies can expect."), tables.power(power)]


def centrality_methods(network: Network, groups: Groups | None, bridged: str) -> str:
    sentence = (
        f"Strength and expected influence {references.cite(references.INFLUENCE)} were computed "
        "from the standardised weights in every draw"
    )
    bridges = f", and so were their bridge versions {references.cite(references.BRIDGES)}"
    return f"{sentence}{f'{bridges}, between {bridged}' * centrality.can_bridge(network, groups)}."


def check_methods(analysis: Analysis, checked: list[Analysis]) -> list[str]:
    """The checks that were made, and how they came out."""
    sentences = []
    if made := list(findings.made_checks(checked).values()):
        families = methods.joined(list(map(made[0].noun, made[0].tables)))
        sentences.append(
            f"A posterior predictive check compared the {families} with those of "
            f"{made[0].replicates} simulated data sets. A family of these statistics fails "
            "if its p-value is below 0.01."
        )
    sensitivity = analysis.options.sensitivity
    return (
        sentences + findings.predictive(checked) + ([sensitivity.methods()] if sensitivity else [])
    )


def with_references(paragraph: str, sentences: list[str]) -> Iterator[Block]:
    """The methods of the fit, those of the report, and the sources that they cite."""
    yield from map(Paragraph, filter(None, [paragraph, " ".join(sentences)]))
    whole = " ".join([paragraph, *sentences])
    yield Heading("References")
    yield Items(list(map(str, references.cited(whole))))
    yield Code(references.bibtex(whole).splitlines(), "As BibTeX")


def _checks_of(analysis: Analysis, ending: str) -> Iterator[Block]:
    """`ending` sets the files of its figures apart from those of other networks."""
    yield Heading(f"Calibration{analysis.where}")
    if isinstance(calibration := analysis.calibration, str):
        yield Paragraph(calibration)
    else:
        yield Figure(
            partial(calibration.plot, calibration.summary.index[:_CURVES_SHOWN]),
            f"The {min(_CURVES_SHOWN, len(calibration.summary))} variables that are predicted worst"
            f"{analysis.where}, of {len(calibration.summary)}. A curve in its grey band means that "
            "events happen as often as predicted. These are the fitted rows, which flatter the "
            "model.",
            file=f"calibration{ending}",
        )
    yield Heading(f"Posterior predictive check{analysis.where}")
    if isinstance(check := analysis.predictive_check, str):
        yield Paragraph(check)
    else:
        yield Figure(
            check.plot,
            f"The data{analysis.where} beside {check.replicates} data sets that the network made. "
            "A family of statistics fails if its p-value is below 0.01.",
            file=f"predictive_check{ending}",
        )
