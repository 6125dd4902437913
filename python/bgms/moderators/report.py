"""The report of a moderated fit: that of its average network, and a section on the changes."""

from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

from bgms.moderators import methods
from bgms.moderators.along import moderated_pairs
from bgms.moderators.overall import OverallModeration
from bgms.moderators.plots import ModerationPlots
from bgms.moderators.posterior import ModeratedPosterior
from bgms.report import findings, sections, tables
from bgms.report.analysis import Analysis, ReportOptions
from bgms.report.blocks import Block, Figure, Heading, Paragraph, Section, counted
from bgms.report.writing import write_page
from bgms.results.methods import joined

_NEEDS_ROWS = "The overall test of each moderator needs the rows, and this fit was saved without."


def write_report(
    posterior: ModeratedPosterior,
    path: str | PathLike[str],
    options: ReportOptions,
    overall: Sequence[OverallModeration] | bool,
) -> Path:
    """`overall` has the results of some overall tests, or says whether to run all."""
    is_list = isinstance(overall, list | tuple)
    if not (isinstance(overall, bool) or (is_list and all(map(_is_test, overall)))):
        raise TypeError(
            "overall must be True, False or a list of results of fit.moderation(...).overall(), "
            f"not {type(overall).__name__}."
        )
    report = _Report(posterior, options)
    return write_page(report.average, path, "Moderated network", report.sections(overall))


def _is_test(value: object) -> bool:
    return isinstance(value, OverallModeration)


class _Report:
    def __init__(self, posterior: ModeratedPosterior, options: ReportOptions) -> None:
        self._posterior, self._criteria = posterior, options.criteria
        self.average = Analysis(posterior.network, options)
        networks = posterior.networks
        self._changes = [(x, Analysis(networks[x.network], options)) for x in posterior.moderators]

    def sections(self, asked: Sequence[OverallModeration] | bool) -> Iterator[Section]:
        posterior, criteria = self._posterior, self._criteria
        tests, lines = [] if isinstance(asked, bool) else list(asked), []
        if asked is True and posterior.selects:
            if posterior.withheld is None:
                test = partial(OverallModeration, criteria=criteria, iter=None, seed=posterior.seed)
                tests = [test(posterior, moderator) for moderator in posterior.moderators]
            else:
                lines.append(_NEEDS_ROWS)
        lines += self._findings(tests)
        lines.append("What follows is about the network of the average row.")
        additions = sections.Additions(
            methods.paragraph(posterior, criteria),
            lines,
            [("Moderation", self._moderation())],
            [test.methods() for test in tests],
        )
        yield from sections.of_network(self.average, additions)

    def _findings(self, tests: list[OverallModeration]) -> Iterator[str]:
        for moderator, analysis in self._changes:
            of_moderator = (test for test in tests if test.moderator == moderator.name)
            yield from (" ".join([test.finding, *test.warnings]) for test in of_moderator)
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
        if small := counts["absent"] + counts["negligible"]:
            size = self._criteria.negligible_size
            bound = f"any change is too small to matter (within ±{size:g})"
            sentences.append(f"In {small}, {bound if size else 'there is no change'}.")
        sentences += findings.undecided(counts["undecided"], "a constant weight")
        return " ".join(sentences)

    def _moderation(self) -> Iterator[Block]:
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
                yield Paragraph(
                    f"A change is that in the standardised weight for {moderator.step}."
                )
            if moderated_pairs(posterior, moderator, self._criteria):
                caption = "The pairs that change most. Any other moderator is at its mean."
                yield Figure(partial(plot.along, **criteria), caption)
            if posterior.selects:
                draw = partial(plot.matrix, groups=self.average.groups, **criteria)
                yield Figure(draw, "Every pair, in the order of the average network's matrix.")
            yield tables.pairs(analysis, {})
