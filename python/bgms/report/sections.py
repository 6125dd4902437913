"""The sections of a report, in their order."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import combinations

from bgms.checks.power import plot_power
from bgms.plots import ComparisonPlots, Plots
from bgms.report import tables
from bgms.report.analysis import Analysis, Network
from bgms.report.blocks import Block, Code, Column, Figure, Heading, Items, Paragraph, Table
from bgms.report.code import repeating
from bgms.report.findings import findings
from bgms.results import comparison_methods, design, methods, references, text
from bgms.results.continuous import wild_values
from bgms.results.edges import group_name
from bgms.results.prediction import as_rings

_INTERVALS_SHOWN, _CURVES_SHOWN = 30, 4
# With more, a figure with a row for each variable fits no page.
_MOST_ROWS = 60
# With more, only their table compares the groups' centralities.
_MOST_GROUPS_PAIRED = 3


class Sections:
    """Each method yields the blocks of one section."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._posterior = analysis, analysis.posterior
        self._request, self._criteria = analysis.request, analysis.request.criteria

    def __iter__(self) -> Iterator[tuple[str, Iterator[Block]]]:
        plot = self._plot
        yield "Findings", findings(self._analysis)
        yield "Data", self._data()
        yield (
            ("Networks", self._groups(plot))
            if isinstance(plot, ComparisonPlots)
            else ("Network", self._network())
        )
        yield "Evidence", self._evidence()
        yield "Centrality", self._centrality()
        yield "Convergence", self._convergence()
        yield "Checks", self._checks()
        if self._request.power is not None:
            figure = Figure(
                partial(plot_power, self._request.power), "What new studies can expect."
            )
            yield "Sample size", iter([figure, tables.power(self._request.power)])
        yield "Methods", self._methods()
        yield "Code", iter([Code(repeating(self._posterior, self._request.reading))])

    @cached_property
    def _plot(self) -> Plots | ComparisonPlots:
        return (ComparisonPlots if self._posterior.groups else Plots)(self._posterior)

    def _data(self) -> Iterator[Block]:
        posterior = self._posterior
        yield Paragraph(" ".join(methods.rows(posterior)))
        yield Paragraph("The order of a variable's categories sets the sign of its edges.")
        yield tables.coding(posterior)
        if wild := list(map(str, wild_values(posterior)["variable"].unique())):
            yield Paragraph(
                f"Some values lie far from all others, so check them: in {methods.joined(wild)}.",
                is_warning=True,
            )
        if posterior.data.design.covariates:
            yield Heading("Covariates")
            yield tables.covariate_effects(design.covariate_effects(posterior))

    def _network(self) -> Iterator[Block]:
        explained = self._analysis.networks[0].predictability
        draw = partial(
            self._plot.network,
            evidence_threshold=self._criteria.evidence_threshold,
            groups=self._analysis.groups,
            rings=None if explained is None else as_rings(explained),
            width="two-column",
        )
        yield Figure(
            draw,
            "An edge joins two variables that are related when all the others are held fixed. Its "
            "standardised weight reads like a partial correlation. Distances estimate nothing.",
        )
        yield Heading("Communities")
        yield Figure(
            self._plot.communities,
            "A community is tied more strongly within than to the rest. Those that are outlined "
            "are the partition that agrees best with all draws.",
        )

    def _groups(self, plot: ComparisonPlots) -> Iterator[Block]:
        threshold = self._criteria.evidence_threshold
        yield Figure(
            partial(plot.groups, evidence_threshold=threshold, groups=self._analysis.groups),
            "The same pairs in every group, on one layout. Only those with a halo clearly differ; "
            "any other gap between the panels may be noise.",
        )
        if (overall := self._analysis.overall) is not None:
            strengths = overall.strengths
            yield Table(
                [
                    Column.of_text("Group", strengths.index),
                    *tables.estimates(strengths, "Global strength"),
                ],
                "Global strength sums the sizes of all standardised weights.",
            )

    def _evidence(self) -> Iterator[Block]:
        posterior, criteria = self._posterior, vars(self._criteria)
        has_weights = "mean" in self._analysis.edges
        yield Paragraph(self._reading_verdicts())
        if has_weights or posterior.selects:
            draw = partial(self._plot.matrix, groups=self._analysis.groups, **criteria)
            order = "communities" if self._request.groups is None else "groups of variables"
            yield Figure(draw, f"Every pair, with the {order} outlined.")
        if has_weights:
            draw = partial(self._plot.intervals, _INTERVALS_SHOWN, **criteria)
            yield Figure(draw, "An interval counts the draws in which the value is zero.")
        yield tables.pairs(self._analysis)
        if "main_indicator" in posterior.schema.families:
            yield tables.main_differences(self._analysis)

    def _reading_verdicts(self) -> str:
        if not self._posterior.selects:
            return f"{text.wording(self._posterior).untested}."
        threshold, size = self._criteria.evidence_threshold, self._criteria.negligible_size
        thing, present, absent = ("an edge", "present", "absent")
        if self._posterior.groups:
            thing, present, absent = ("a difference", "different", "equal")
        return (
            f"The Bayes factor (BF) weighs {thing} against none. A pair is {present} if it is at "
            f"least {threshold:g} and the sign is clear, and {absent} if it is at most "
            f"1/{threshold:g}. Any other is negligible if it lies within ±{size:g} with 95% "
            "probability, and otherwise undecided. A longer run could change a fragile verdict."
        )

    def _centrality(self) -> Iterator[Block]:
        explained = (
            " Predictability is the share of a variable's variance, or for a binary one of the "
            "errors of guessing, that the others remove."
        )
        is_explained = not self._posterior.groups and self._posterior.withheld is None
        yield Paragraph(
            "Strength sums the sizes of a variable's standardised weights. Stability is the "
            f"probability that it is in the community given.{explained * is_explained}"
        )
        yield tables.variables(self._analysis)
        plot, groups = self._plot, self._posterior.groups
        fits_a_page = len(self._posterior.variables) <= _MOST_ROWS
        if isinstance(plot, Plots):
            if fits_a_page:
                yield Figure(plot.centrality, "Overlapping intervals can still hide a clear order.")
            yield Figure(
                partial(plot.stability, top=_MOST_ROWS), "Dark cells are the orders to rely on."
            )
            yield Figure(
                partial(plot.stability, "absolute_weight"), "The same for the strongest edges."
            )
        elif fits_a_page and len(groups) <= _MOST_GROUPS_PAIRED:
            for reference, group in combinations(groups, 2):
                caption = "It is exactly zero in a draw in which none of a variable's edges differ."
                yield Figure(partial(plot.centrality_difference, group, reference), caption)

    def _convergence(self) -> Iterator[Block]:
        yield Paragraph(f"{text.run_line(self._posterior)}.")
        if exact := text.exact_line(self._posterior):
            yield Paragraph(f"{exact}.")
        yield from (Paragraph(warning, is_warning=True) for warning in self._posterior.warnings)
        yield tables.diagnostics(self._posterior)
        caption = "The edges with the largest Monte Carlo errors. Healthy chains meet on the right."
        yield Figure(self._plot.traces, caption)

    def _checks(self) -> Iterator[Block]:
        for network in self._analysis.networks:
            yield from _checks_of(network)
        yield Heading("Prior sensitivity")
        if (sensitivity := self._request.sensitivity) is not None:
            yield Figure(sensitivity.plot, "A wider slab expects larger weights.")
        elif self._posterior.selects:
            yield Paragraph(
                "It was not checked, since that takes five more fits. To add it, pass "
                "sensitivity=fit.prior_sensitivity_check() to report()."
            )
        else:
            yield Paragraph("There are no verdicts for the prior to change.")

    def _methods(self) -> Iterator[Block]:
        posterior, overall = self._posterior, self._analysis.overall
        main = (comparison_methods if posterior.groups else methods).paragraph
        others = [overall.methods()] if overall is not None else []
        others += [self._analysis.communities.methods()]
        others += ["These were the baseline weights."] * bool(posterior.groups)
        others += ["Strengths and their ranks were computed in every draw."]
        if not posterior.groups and self._analysis.networks[0].predictability is not None:
            others += ["The intervals of predictability add a Bayesian bootstrap of the sample."]
        paragraphs = [main(posterior, self._criteria), " ".join(others)]
        yield from map(Paragraph, paragraphs)
        yield Heading("References")
        yield Items(list(map(str, references.cited(" ".join(paragraphs)))))
        yield Code(references.bibtex(" ".join(paragraphs)).splitlines(), "As BibTeX")


def _checks_of(network: Network) -> Iterator[Block]:
    where = "" if network.group is None else f" in {group_name(network.group)}"
    yield Heading(f"Calibration{where}")
    if isinstance(calibration := network.calibration, str):
        yield Paragraph(calibration)
    else:
        yield Figure(
            partial(calibration.plot, calibration.summary.index[:_CURVES_SHOWN]),
            "The variables that are predicted worst. A curve in its grey band means that events "
            "happen as often as predicted. These are the fitted rows, which flatter the model.",
        )
    yield Heading(f"Posterior predictive check{where}")
    if isinstance(check := network.predictive_check, str):
        yield Paragraph(check)
    else:
        yield Figure(
            check.plot,
            f"The data beside {check.replicates} data sets that the network made. "
            "A family of statistics fails if its p-value is below 0.01.",
        )
