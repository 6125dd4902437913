"""The report of a moderated fit: that of its average network, and a section on the changes."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from bgms.moderators import methods
from bgms.moderators.along import moderated_pairs
from bgms.moderators.overall import OverallModeration
from bgms.moderators.plots import ModerationPlots
from bgms.moderators.posterior import ModeratedPosterior, WithModerators
from bgms.report import findings, interactions, sections, tables
from bgms.report.analysis import Analysis, ReportOptions
from bgms.report.blocks import Block, Figure, Heading, Paragraph, Section, counted
from bgms.report.writing import Page
from bgms.results.groups import Groups
from bgms.results.methods import joined

_NEEDS_ROWS = "The overall test of each moderator needs the rows, and this fit was saved without."


def compose(
    posterior: ModeratedPosterior,
    options: ReportOptions,
    overall: Sequence[OverallModeration] | bool,
) -> Page:
    average = Analysis(posterior.network, options)
    changes = ChangeReport(posterior, options, overall)

    def all_sections() -> Iterator[Section]:
        additions = sections.Additions(
            methods.paragraph(posterior, options.criteria),
            [
                *changes.findings(),
                "The remaining results are about the network of the average row.",
            ],
            [("Moderation", changes.section(average.groups))],
            [test.methods() for test in changes.tests],
        )
        yield from sections.of_network(average, additions)

    return Page(average, "Moderated network", all_sections(), average.run_predictability_and_checks)


def _is_test(value: object) -> bool:
    return isinstance(value, OverallModeration)


class ChangeReport:
    """What a report says of the changes with moderators.

    `overall` has the results of some overall tests, or says whether to run all.
    """

    def __init__(
        self,
        posterior: WithModerators,
        options: ReportOptions,
        overall: Sequence[OverallModeration] | bool,
    ) -> None:
        is_list = isinstance(overall, list | tuple)
        if not (isinstance(overall, bool) or (is_list and all(map(_is_test, overall)))):
            raise TypeError(
                "overall must be True, False or a list of results of "
                f"fit.moderation(...).overall(), not {type(overall).__name__}."
            )
        self._posterior, self._criteria = posterior, options.criteria
        self._runs_tests = overall is True and posterior.selects
        self._given = [] if isinstance(overall, bool) else list(overall)
        networks = posterior.networks
        self._changes = [(x, Analysis(networks[x.network], options)) for x in posterior.moderators]

    @cached_property
    def tests(self) -> list[OverallModeration]:
        posterior = self._posterior
        if not self._runs_tests or posterior.withheld is not None:
            return self._given
        test = partial(OverallModeration, criteria=self._criteria, iter=None, seed=posterior.seed)
        return [test(posterior, moderator) for moderator in posterior.moderators]

    def findings(self) -> Iterator[str]:
        if self._runs_tests and self._posterior.withheld is not None:
            yield _NEEDS_ROWS
        for moderator, analysis in self._changes:
            of_moderator = (test for test in self.tests if test.moderator == moderator.name)
            yield from (test.finding_with_doubts for test in of_moderator)
            if self._posterior.selects:
                yield self._verdicts(analysis, moderator.name)
            if analysis.network.has_one_weight:
                yield from findings.largest(analysis)
            elif self._posterior.selects and (labels := list(findings.leading(analysis).index)):
                yield f"The evidence for a change is strongest for {joined(labels)}."

    def _verdicts(self, analysis: Analysis, name: str) -> str:
        counts = analysis.edges["verdict"].value_counts()
        tested = counted(len(analysis.edges) - len(analysis.network.known), "pair", "pairs")
        sentences = [f"Of {tested}, {name} clearly moderates {counts['present'] or 'none'}."]
        sentences += findings.sizes(analysis, analysis.edges, "moderated, but slightly")
        if small := counts["absent"] + counts["negligible"]:
            size = self._criteria.negligible_size
            bound = f"any change is at most small (within ±{size:g})"
            sentences.append(f"In {small}, {bound if size else 'there is no change'}.")
        sentences += findings.undecided(counts["undecided"], "a constant weight")
        is_large = analysis.edges["bf"] >= self._criteria.evidence_threshold
        if count := (is_large & (analysis.edges["verdict"] != "present")).sum():
            sentences.append(
                f"For {counted(count, 'pair', 'pairs')} the Bayes factor is large, but the "
                "direction of the change is unclear, or the changing spread of an ordinal variable "
                "could explain it."
            )
        return " ".join(sentences)

    def section(self, groups: Groups | None) -> Iterator[Block]:
        posterior, criteria = self._posterior, vars(self._criteria)
        yield Paragraph(
            "A moderator changes the weight of a pair, whether or not that is an edge on average. "
            + sections.reading(self._changes[0][1])
        )
        for moderator, analysis in self._changes:
            plot = ModerationPlots(analysis.network, moderator)
            yield Heading(f"Changes with {moderator.name}")
            if moderator.has_contrasts:
                yield Paragraph("It has over two labels, so a pair has no one change to list.")
            else:
                yield Paragraph(f"A change compares the standardised weights for {moderator.step}.")
            if moderated_pairs(posterior, moderator, self._criteria):
                yield Figure(partial(plot.along, **criteria), same_as=f"{moderator.network}_along")
            yield from interactions.figures(analysis, plot)
            if posterior.selects:
                draw = partial(plot.matrix, groups=groups, **criteria)
                yield Figure(draw, "The order is that of the average network's matrix.")
            yield tables.pairs(analysis, {})
