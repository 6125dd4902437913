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
from bgms.posterior import Posterior
from bgms.report import findings, interactions, tables
from bgms.report.analysis import Analysis
from bgms.report.blocks import Block, Code, Figure, Heading, Items, Paragraph, Section
from bgms.report.code import repeating
from bgms.results import design, methods, references, text
from bgms.results.continuous import wild_values
from bgms.results.prediction import as_rings

_INTERVALS_SHOWN, _CURVES_SHOWN = 30, 4
# With more variables, a figure with a row for each variable fits no page.
MOST_ROWS = 60
STRENGTH = (
    "Strength sums the sizes of a variable's standardised weights. Stability is the probability "
    "that it is in the community given."
)
RANKING = "Strengths and their ranks were computed in every draw."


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
    yield "Findings", findings.findings(analysis, lines, [analysis])
    yield "Data", data(posterior, design.covariate_effects)
    yield "Network", _network(analysis, plot)
    yield "Evidence", evidence(analysis, plot, {})
    if not analysis.network.signed.all():
        yield "Unordered variables", interactions.section(analysis, plot)
    yield from added.sections
    yield "Centrality", _centrality(analysis, plot)
    yield "Convergence", convergence(posterior, plot)
    yield "Checks", checks(analysis, [analysis])
    if options.power is not None:
        yield "Sample size", sample_size(options.power)
    others = [*added.methods, analysis.communities.methods(), RANKING]
    if analysis.predictability is not None:
        others.append("The intervals of predictability add a Bayesian bootstrap of the sample.")
    yield "Methods", with_references(added.paragraph, others)
    yield "Code", [Code(repeating(posterior, options.reading, "bgm"))]


def data(posterior: Posterior, covariate_effects: Callable[[Any], pd.DataFrame]) -> Iterator[Block]:
    yield Paragraph(" ".join(methods.rows(posterior)))
    yield from coding(posterior)
    if posterior.data.design.covariates:
        yield Heading("Covariates")
        yield tables.covariate_effects(covariate_effects(posterior))


def coding(posterior: Posterior) -> Iterator[Block]:
    yield Paragraph("The order of a variable's categories sets the sign of its edges.")
    yield tables.coding(posterior)
    if wild := list(map(str, wild_values(posterior)["variable"].unique())):
        yield Paragraph(
            f"Some values lie far from all others, so check them: in {methods.joined(wild)}.",
            is_warning=True,
        )


def _network(analysis: Analysis, plot: Plots) -> Iterator[Block]:
    draw = partial(
        plot.network,
        evidence_threshold=analysis.criteria.evidence_threshold,
        groups=analysis.groups,
        rings=None if analysis.predictability is None else as_rings(analysis.predictability),
        width="two-column",
    )
    yield Figure(
        draw,
        "An edge joins two variables that are related when all the others are held fixed. Its "
        "standardised weight reads like a partial correlation. Distances estimate nothing.",
    )
    yield Heading("Communities")
    yield Figure(
        plot.communities,
        "A community is tied more strongly within than to the rest. Those that are outlined are "
        "the partition that agrees best with all draws.",
    )


def evidence(
    analysis: Analysis, plot: EdgePlots, beside: Mapping[str, pd.DataFrame]
) -> Iterator[Block]:
    network, criteria = analysis.network, vars(analysis.criteria)
    yield Paragraph(reading(analysis))
    if network.has_one_weight or network.selects:
        draw = partial(plot.matrix, groups=analysis.groups, **criteria)
        order = "communities" if analysis.groups is analysis.communities else "groups of variables"
        yield Figure(draw, f"Every pair, with the {order} outlined.")
    if network.has_one_weight:
        draw = partial(plot.intervals, _INTERVALS_SHOWN, **criteria)
        yield Figure(draw, "An interval counts the draws in which the value is zero.")
    yield tables.pairs(analysis, beside)


def reading(analysis: Analysis) -> str:
    """How to read the verdicts."""
    if not analysis.network.selects:
        return f"{analysis.network.wording.untested}."
    threshold, size = analysis.criteria.evidence_threshold, analysis.criteria.negligible_size
    wording = analysis.network.wording
    present, absent = map(wording.verdict, ["present", "absent"])
    against = f"at most 1/{threshold:g}"
    ruled_out = (
        f"negligible if it lies within ±{size:g} with 95% probability, and {absent} if its BF is "
        f"also {against}"
        if size
        else f"{absent} if its BF is {against}"
    )
    unsigned = " (or, where there is no sign, its BF is that high at even prior odds too)"
    return (
        f"The Bayes factor (BF) weighs {wording.edge} against none. A pair is {present} if its BF "
        f"is at least {threshold:g} and the sign is clear"
        f"{unsigned * (not analysis.network.signed.all())}. Any other is {ruled_out}. The rest are "
        "undecided. A longer run could change a fragile verdict."
    )


def _centrality(analysis: Analysis, plot: Plots) -> Iterator[Block]:
    explained = (
        " Predictability is the share of a variable's variance, or for a binary or unordered one "
        "of the errors of guessing, that the others remove."
    )
    yield Paragraph(STRENGTH + explained * (analysis.predictability is not None))
    yield tables.variables(analysis, tables.centrality(analysis))
    if len(analysis.posterior.variables) <= MOST_ROWS:
        yield Figure(plot.centrality, "Overlapping intervals can still hide a clear order.")
    yield Figure(partial(plot.stability, top=MOST_ROWS), "Dark cells are the orders to rely on.")
    yield Figure(partial(plot.stability, "absolute_weight"), "The same for the strongest edges.")


def convergence(posterior: Posterior, plot: EdgePlots) -> Iterator[Block]:
    yield from diagnostics(posterior, {})
    caption = "The edges with the largest Monte Carlo errors. Healthy chains meet on the right."
    yield Figure(plot.traces, caption)


def diagnostics(posterior: Posterior, block_names: Mapping[str, str]) -> Iterator[Block]:
    yield Paragraph(f"{text.run_line(posterior)}.")
    if exact := text.exact_line(posterior):
        yield Paragraph(f"{exact}.")
    yield from (Paragraph(warning, is_warning=True) for warning in posterior.warnings)
    yield tables.diagnostics(posterior, block_names)


def checks(analysis: Analysis, checked: list[Analysis]) -> Iterator[Block]:
    for part in checked:
        yield from _checks_of(part)
    yield Heading("Prior sensitivity")
    if (sensitivity := analysis.options.sensitivity) is not None:
        yield Figure(sensitivity.plot, "A wider slab expects larger weights.")
    elif analysis.network.selects:
        yield Paragraph(
            "It was not checked, since that takes five more fits. To add it, pass "
            "sensitivity=fit.prior_sensitivity_check() to report()."
        )
    else:
        yield Paragraph("There are no verdicts for the prior to change.")


def sample_size(power: pd.DataFrame) -> list[Block]:
    return [Figure(partial(plot_power, power), "What new studies can expect."), tables.power(power)]


def with_references(paragraph: str, sentences: list[str]) -> Iterator[Block]:
    """The methods of the fit, those of the report, and the sources that they cite."""
    yield from map(Paragraph, filter(None, [paragraph, " ".join(sentences)]))
    whole = " ".join([paragraph, *sentences])
    yield Heading("References")
    yield Items(list(map(str, references.cited(whole))))
    yield Code(references.bibtex(whole).splitlines(), "As BibTeX")


def _checks_of(analysis: Analysis) -> Iterator[Block]:
    yield Heading(f"Calibration{analysis.where}")
    if isinstance(calibration := analysis.calibration, str):
        yield Paragraph(calibration)
    else:
        yield Figure(
            partial(calibration.plot, calibration.summary.index[:_CURVES_SHOWN]),
            "The variables that are predicted worst. A curve in its grey band means that events "
            "happen as often as predicted. These are the fitted rows, which flatter the model.",
        )
    yield Heading(f"Posterior predictive check{analysis.where}")
    if isinstance(check := analysis.predictive_check, str):
        yield Paragraph(check)
    else:
        yield Figure(
            check.plot,
            f"The data beside {check.replicates} data sets that the network made. "
            "A family of statistics fails if its p-value is below 0.01.",
        )
