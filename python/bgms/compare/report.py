"""The report of a comparison: the sections of any network, and those about its groups."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain, combinations

from bgms.compare import differences, methods
from bgms.compare.grouping import group_name
from bgms.compare.overall import Overall
from bgms.compare.plots import ComparisonPlots
from bgms.compare.posterior import ComparisonPosterior
from bgms.plots.canvas import Drawing, Width
from bgms.report import findings, interactions, prose, sections, tables
from bgms.report.analysis import Analysis, ReportOptions
from bgms.report.blocks import (
    Block,
    Cells,
    Code,
    Figure,
    Paragraph,
    Section,
    Table,
    interval,
    number,
)
from bgms.report.code import repeating
from bgms.report.writing import Page
from bgms.results.methods import joined, rows

# With more groups, the differences in centrality get no figures.
_MOST_GROUPS_PAIRED = 3
_BLOCKS = {
    "main": "differences in main effects",
    "pairwise": "differences in weights",
    "log_sd": "differences in log standard deviations",
}
_NEEDS_ROWS = (
    "The test of the networks as wholes, with their global strengths, needs the rows, and this fit "
    "was saved without."
)


def compose(
    posterior: ComparisonPosterior,
    options: ReportOptions,
    overall: Overall | bool,
) -> Page:
    """`overall` is the result of that test, or says whether to run it."""
    if not isinstance(overall, Overall | bool):
        kind = type(overall).__name__
        raise TypeError(f"overall must be True, False or the result of overall(), not {kind}.")
    report = _Report(posterior, options)
    title = "Comparison of networks"
    return Page(report.analysis, title, report.sections(overall), report.run_checks)


def _strength_differences(overall: Overall) -> str:
    parts = [
        f"{group_name(gap['group'])} less {group_name(gap['reference'])}, {number(gap['mean'])} "
        f"({interval(gap['lower'], gap['upper'])})"
        for gap in overall.strength_differences.reset_index().to_dict("records")
    ]
    return f"The difference in global strength (95% credible interval): {'; '.join(parts)}."


def draw_groups(analysis: Analysis, width: Width = None) -> Drawing:
    """The figure of the groups' networks, for the report and for its files."""
    return ComparisonPlots(analysis.network).groups(
        evidence_threshold=analysis.criteria.evidence_threshold,
        groups=analysis.groups,
        width=width,
        **vars(analysis.options.emphasis),
    )


class _Report:
    def __init__(self, posterior: ComparisonPosterior, options: ReportOptions) -> None:
        self.analysis, self._posterior = Analysis(posterior.network, options), posterior
        self._plot, self._criteria = ComparisonPlots(posterior.network), self.analysis.criteria

    @cached_property
    def _groups(self) -> list[Analysis]:
        options, groups = self.analysis.options, self._posterior.each_group()
        return [Analysis(x, options, f" in {group_name(label)}") for label, x in groups]

    def run_checks(self) -> list[object]:
        return [group.run_checks() for group in self._groups]

    def sections(self, asked: Overall | bool) -> Iterator[Section]:
        posterior, analysis, plot = self._posterior, self.analysis, self._plot
        overall = asked if isinstance(asked, Overall) else None
        if asked is True and posterior.selects and posterior.withheld is None:
            overall = Overall(posterior, self._criteria, None, posterior.seed)
        groups, weights = self._groups, {}
        for label, network in posterior.each_group():
            weights[f"In {group_name(label)}"] = network.estimates(standardized=True)[["mean"]]

        lines = self._findings(overall, is_asked=asked is True)
        yield "Findings", (found := list(findings.findings(analysis, lines, groups)))
        yield "Data", sections.data(posterior, differences.covariate_effects)
        yield "Networks", self._networks(overall)
        yield "Evidence", chain(sections.evidence(analysis, plot, weights), self._main_effects())
        if not analysis.network.signed.all():
            yield "Unordered variables", interactions.section(analysis, plot)
        yield "Centrality", self._centrality(groups)
        yield "Convergence", sections.convergence(posterior, plot, _BLOCKS)
        yield "Checks", sections.checks(analysis, groups)
        paragraph = methods.paragraph(posterior, self._criteria)
        others = [overall.methods()] if overall else []
        others.append(analysis.communities.methods())
        others.append("The communities are those of the baseline, which all groups share.")
        others.append(
            sections.centrality_methods(posterior.network, analysis.groups, analysis.bridged)
        )
        others += ["Global strength summed the sizes of a group's weights."] * bool(overall)
        others += sections.check_methods(analysis, groups)
        yield prose.METHODS, sections.with_references(paragraph, others)
        yield prose.RESULTS, prose.results(found, rows(posterior)[0])
        code = repeating(posterior, analysis.options.reading, "bgm_compare", ["group"])
        yield prose.CODE, [Code(code)]

    def _findings(self, overall: Overall | None, is_asked: bool) -> Iterator[str]:
        analysis, selects = self.analysis, self._posterior.selects
        if overall is not None:
            yield overall.finding_with_doubts
            yield _strength_differences(overall)
        elif is_asked and selects:
            yield _NEEDS_ROWS
        if selects:
            yield from self._verdicts()
            yield from findings.beside_overall(analysis) if overall else ()
        else:
            yield "Every difference between the groups was estimated, and none was tested."
        if analysis.network.has_one_weight:
            yield from findings.largest(analysis)
        elif selects and (labels := list(findings.leading(analysis).index)):
            yield f"The evidence that some groups differ is strongest for {joined(labels)}."

    def _verdicts(self) -> Iterator[str]:
        counts, size = self.analysis.edges["verdict"].value_counts(), self._criteria.negligible_size
        tested = f"{len(self.analysis.edges) - len(self._posterior.known)} tested pairs"
        others = {
            "absent": "There is evidence that they are equal in {}.",
            "negligible": f"In {{}}, a difference is not settled, but is at most small (within "
            f"±{size:g}).",
        }
        first = f"The groups clearly differ in {counts['present'] or 'none'} of {tested}."
        rest = (sentence.format(counts[name]) for name, sentence in others.items() if counts[name])
        small = findings.sizes(self.analysis, self.analysis.edges, "different, but slightly")
        yield " ".join([first, *small, *rest])
        yield from findings.undecided(counts["undecided"], "equality")
        if self._posterior.tests_main_effects:
            verdicts = differences.main_effects(self._posterior, self._criteria)["verdict"]
            differing = findings.some(
                self._posterior.captions.of(verdicts.index[verdicts == "present"])
            )
            yield f"The main effects clearly differ for {differing or 'no variable'}."

    def _networks(self, overall: Overall | None) -> Iterator[Block]:
        yield Paragraph(
            "If the groups were formed from these same variables, as a diagnosis is from its "
            "symptoms, that alone can weaken or reverse edges within a group, and make them differ."
        )
        yield Figure(partial(draw_groups, self.analysis), same_as="groups")
        if overall is not None:
            columns = [Cells.of_text("Group", overall.strengths.index)]
            columns += tables.estimates(overall.strengths, "Global strength")
            yield Table(columns, "Global strength sums the sizes of all standardised weights.")
            gaps = overall.strength_differences.reset_index()
            columns = [Cells.of_text(end.capitalize(), gaps[end]) for end in ("group", "reference")]
            columns += tables.estimates(gaps, "Difference in global strength")
            columns.append(Cells.of_numbers("Probability that it is higher", gaps["p_positive"], 3))
            yield Table(columns, "The global strength of each group, less that of its reference.")

    def _main_effects(self) -> Iterator[Block]:
        if self._posterior.tests_main_effects:
            table = differences.main_effects(self._posterior, self._criteria)
            caption = "The evidence that the groups differ in each variable's main effects."
            names = Cells.of_text("Variable", self._posterior.captions.of(table.index))
            yield Table([names, *tables.evidence(table, self._criteria)], caption)

    def _centrality(self, groups: list[Analysis]) -> Iterator[Block]:
        yield Paragraph(sections.STRENGTH)
        columns = (tables.estimates(group.strength, f"Strength{group.where}") for group in groups)
        yield tables.variables(self.analysis, list(chain(*columns)))
        divided = self.analysis
        for part in groups:
            yield tables.influences(part.network, divided.groups, part.where, divided.bridged)
        fits_a_page = len(self._posterior.variables) <= sections.MOST_ROWS
        if fits_a_page and len(groups) <= _MOST_GROUPS_PAIRED:
            for reference, group in combinations(self._posterior.groups, 2):
                caption = "It is exactly zero in a draw in which none of a variable's edges differ."
                draw = partial(self._plot.centrality_difference, group, reference)
                yield Figure(draw, caption, same_as="centrality_difference")
