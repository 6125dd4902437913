"""The report of a fit over time. It holds no identifier, and no estimate for one of many people."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
import pandas as pd

from bgms.moderators.overall import OverallModeration
from bgms.moderators.report import ChangeReport
from bgms.report import prose, sections
from bgms.report.analysis import Analysis, ReportOptions, bridged
from bgms.report.blocks import Block, Code, Figure, Heading, Items, Paragraph, Section, counted
from bgms.report.code import repeating
from bgms.report.findings import convergence, doubts
from bgms.report.tables import influences, pairs
from bgms.report.writing import Page
from bgms.results.methods import joined
from bgms.temporal import effects, findings, methods, people, tables
from bgms.temporal.check import TemporalCheck
from bgms.temporal.methods import KINDS
from bgms.temporal.plots import TITLES, NetworkPlots, TemporalPlots
from bgms.temporal.posterior import TemporalPosterior

_PAIRS_SHOWN, _TRACES_SHOWN = 20, 2
_MOST_SIZES_LISTED = 9
_MEANINGS = {
    "temporal": "An arrow from a to b says that someone who is above their usual a is, at the next "
    "{step}, above their usual b (below, if it is negative), given all the other variables at the "
    "earlier {step}. Its weight is the change in b for one standard deviation of a, both in "
    "within-person standard deviations. A self-loop says that a variable carries over.",
    "contemporaneous": "An edge says that, within a person, two variables move together at the "
    "same {step}, beyond what the previous {step} predicts and given all the other variables. Its "
    "weight is a partial correlation. Whatever happens faster than one step shows here.",
    "between": "An edge says that people who are usually high on one variable are usually high on "
    "the other (low, if it is negative), given their usual levels on all the rest. Its weight is a "
    "partial correlation. It rests on {people} people, however many rows each has, and says "
    "nothing about change within a person.",
}
_BLOCKS = {
    "temporal": "temporal weights",
    "contemporaneous": "contemporaneous weights",
    "between": "between-person weights",
    "contemporaneous_diagonal": "residual precisions",
    "between_diagonal": "between-person precisions",
    "slope_sd": "SDs over people of temporal weights",
    "freedom": "Wishart degrees of freedom",
    "start_precision": "precisions at the start of a run",
    "spread_precision": "precisions of log spreads",
    "prompt_effect": "terms of the means within people",
    "person_effect": "terms of the means between people",
    "within_sd": "within-person SDs",
    "between_share": "shares of variance between people",
    "log_spread_sd": "SDs over people of log spreads",
}
_BORROWING = (
    "Each network learns how dense it is. In a dense one, even a pair about which the data say "
    "little has a Bayes factor well above 1, so read the weights beside the verdicts."
)
_BANDS = {
    "temporal": "Each pair has an SD of its own.",
    "contemporaneous": "One parameter sets the SDs of all pairs, so their bands are alike by "
    "design.",
}
_BRACKETS = "Weights are standardised, with 95% credible intervals in brackets."
_ROWS_BY_NETWORK = "Each row names its network in brackets."
_NO_CAUSE = "A temporal edge is a prediction, and no proof of a cause."


def compose(
    posterior: TemporalPosterior,
    options: ReportOptions,
    overall: Sequence[OverallModeration] | bool,
) -> Page:
    report = _Report(posterior, options, ChangeReport(posterior, options, overall))
    title = "Temporal network analysis"
    return Page(report.analyses["temporal"], title, report.sections(), report.run_checks)


class _Report:
    def __init__(
        self, posterior: TemporalPosterior, options: ReportOptions, changes: ChangeReport
    ) -> None:
        self._posterior, self._options, self._step = posterior, options, posterior.step
        self._plot, self._is_one = TemporalPlots(posterior), posterior.design == "one-person"
        self.analyses = {name: Analysis(x, options) for name, x in posterior.averages.items()}
        self._changes = changes
        self._groups = posterior.scales if options.groups is None else options.groups

    def sections(self) -> Iterator[Section]:
        posterior = self._posterior
        yield "Findings", (found := list(self._findings()))
        yield "Study", self._study()
        yield "Networks", self._networks()
        for name, analysis in self.analyses.items():
            yield KINDS[name].capitalize(), self._network(analysis)
        if posterior.moderators:
            yield "Moderation", self._changes.section(self._options.groups or {})
        yield "Centrality", self._centrality()
        if not self._is_one:
            yield "How people differ", self._people()
        yield "Trends and covariates", self._means()
        yield "Convergence", self._convergence()
        of_the_slab = sections.prior_sensitivity(self.analyses["temporal"], _ROWS_BY_NETWORK)
        yield "Checks", chain([Heading("Posterior predictive check")], self._checks(), of_the_slab)
        if self._options.power is not None:
            yield "Sample size", sections.sample_size(self._options.power)
        yield "Limits", [Items(list(self._limits()))]
        paragraph = methods.paragraph(posterior, self._options.criteria)
        others = [methods.check(self._check)] if isinstance(self._check, TemporalCheck) else []
        if self._options.sensitivity is not None:
            others.append(self._options.sensitivity.methods())
        others += [test.methods() for test in self._changes.tests]
        others.append(
            sections.centrality_methods(posterior.network, self._groups, bridged(self._options))
        )
        yield prose.METHODS, sections.with_references(paragraph, others)
        opening = f"{methods.study(posterior)[0]} {convergence(posterior)} {_BRACKETS}"
        yield prose.RESULTS, prose.results(found, opening)
        yield prose.CODE, [Code(repeating(posterior, self._options.reading, "bgm_temporal"))]

    def run_checks(self) -> TemporalCheck | str:
        return self._check

    @cached_property
    def _heterogeneity(self) -> Mapping[str, pd.DataFrame]:
        return {} if self._is_one else people.heterogeneity(self._posterior)

    @cached_property
    def _check(self) -> TemporalCheck | str:
        return self.analyses["temporal"].replicated(TemporalCheck)

    @cached_property
    def _trends(self) -> pd.DataFrame | None:
        table = effects.trends(self._posterior) if self._posterior.options["trends"] else None
        return None if table is None or table.empty else table

    def _findings(self) -> Iterator[Block]:
        posterior = self._posterior
        yield from doubts(posterior)
        if self._is_one:
            yield Paragraph(
                "This report names nobody, but all of it describes one person. Treat it as that "
                "person's data.",
                is_warning=True,
            )
        yield Paragraph(
            "The chains converged. " * (not posterior.warnings)
            + f"{_BRACKETS} {_NO_CAUSE} See Limits."
        )
        for name, analysis in self.analyses.items():
            yield Heading(TITLES[name].format(self._step))
            yield Items(list(findings.of_network(analysis, self._step)))
        if posterior.moderators:
            yield Heading("Changes in the temporal network")
            yield Items(list(self._changes.findings()))
        lines = (
            [] if self._is_one else [*findings.of_people(self._heterogeneity, posterior.captions)]
        )
        if self._trends is not None:
            lines += findings.of_trends(self._trends, posterior.captions)
        if isinstance(self._check, TemporalCheck):
            lines.append(findings.of_check(self._check))
        if self._options.sensitivity is not None:
            lines.append(self._options.sensitivity.finding)
        if lines:
            yield Heading("Beside the networks")
            yield Items(lines)

    def _study(self) -> Iterator[Block]:
        posterior = self._posterior
        reason = posterior.design_reason
        yield Paragraph(f"The study was {reason[0].lower()}{reason[1:]}.")
        yield Paragraph(" ".join(methods.study(posterior)))
        if posterior.withheld is None and posterior.study_counts.rows:
            yield Paragraph(_compliance(posterior))
        yield from sections.coding(posterior)

    def _networks(self) -> Iterator[Block]:
        options, selects = self._options, self._posterior.selects
        drawn = {"groups": options.groups, **vars(options.criteria), **vars(options.emphasis)}
        yield Figure(partial(self._plot, **drawn), same_as="networks")
        yield Paragraph(sections.reading(self.analyses["temporal"]))
        if selects and "beta-bernoulli" in self._posterior.options["edge_prior"]:
            yield Paragraph(_BORROWING)

    def _network(self, analysis: Analysis) -> Iterator[Block]:
        network, criteria = analysis.network, vars(analysis.criteria)
        plot, count = NetworkPlots(network), self._posterior.study_counts.people
        yield Paragraph(_MEANINGS[network.name].format(step=self._step, people=count))
        which = f"This is the {KINDS[network.name]} network."
        matrix = partial(plot.matrix, groups=self._options.groups, **criteria)
        yield Figure(matrix, which, same_as=network.name)
        yield Figure(partial(plot.intervals, _PAIRS_SHOWN, **criteria), which)
        sds = self._heterogeneity.get(network.name)
        table = pairs(analysis, {} if sds is None else {"SD over people": sds})
        notes = ["The weight is the average over people."] * (sds is not None)
        yield replace(table, caption=" ".join([table.caption, *notes]).strip())

    def _centrality(self) -> Iterator[Block]:
        yield Paragraph(
            "Strength sums the sizes of a variable's standardised weights, in every draw. "
            "Out-strength sums the arrows that leave it, and in-strength those that reach it. "
            "Self-loops do not count. A high out-strength does not show that changing a variable "
            "would change the others."
        )
        yield tables.strengths(self._posterior)
        for name, analysis in self.analyses.items():
            where = f" in the {KINDS[name]} network"
            yield influences(analysis.network, self._groups, where, bridged(self._options))
        yield Figure(
            NetworkPlots(self.analyses["temporal"].network).centrality,
            "Every variable in the temporal network, from the highest out-strength down.",
            same_as="centrality",
        )

    def _people(self) -> Iterator[Block]:
        found = self._heterogeneity
        networks = [name for name in self.analyses if name in found]
        yield Paragraph(
            "These are estimates of how all people are spread, and show no one person. An edge "
            "that is absent on average can be positive in some people and negative in others."
            if networks
            else "In a panel, people differ only in their usual levels. The model gives everyone "
            "the same temporal and contemporaneous weights, and cannot tell whether that is so."
        )
        yield tables.by_variable(self._posterior, found)
        for name in networks:
            yield Figure(
                partial(self._plot.heterogeneity, name),
                f"{_BANDS[name]} The table under {name.capitalize()} has each SD with its credible "
                "interval, for every pair.",
                same_as="heterogeneity" if name == "temporal" else None,
            )

    def _means(self) -> Iterator[Block]:
        posterior = self._posterior
        yield Paragraph(methods.trends(posterior), is_warning=not posterior.options["trends"])
        if self._trends is not None:
            yield from tables.trends(posterior, self._trends)
        if sentences := methods.covariates(posterior):
            yield Heading("Covariates")
            yield Paragraph(" ".join(sentences))
            yield tables.covariate_effects(posterior)
        else:
            yield Paragraph("There were no covariates.")

    def _convergence(self) -> Iterator[Block]:
        changes = {x.network: f"changes with {x.name}" for x in self._posterior.moderators}
        yield from sections.diagnostics(self._posterior, _BLOCKS | changes)
        for name, analysis in self.analyses.items():
            yield Figure(
                partial(NetworkPlots(analysis.network).traces, top=_TRACES_SHOWN),
                f"The {KINDS[name]} edges with the largest Monte Carlo errors, before they are "
                f"standardised. {sections.HEALTHY}",
            )

    def _checks(self) -> Iterator[Block]:
        if isinstance(check := self._check, str):
            yield Paragraph(f"The posterior predictive check is missing. {check}")
            return
        yield Figure(
            check.plot,
            f"The data beside {check.replicates} studies that the model made, with the same "
            "schedule and missing answers. A point is a variable, a pair or a category, over all "
            "people. A family of statistics fails if its p-value is below 0.01.",
            file="predictive_check",
        )
        if check.failed:
            yield Items([" ".join(check.diagnosis(family)) for family in check.failed])
            yield Paragraph(
                "A large study shows even a small misfit, so judge each by how far its points lie "
                "from the line."
            )

    def _limits(self) -> Iterator[str]:
        step = self._step
        yield (
            f"{_NO_CAUSE} Something that was not measured, and that changes over time, can move "
            "one variable first and another later."
        )
        yield f"The model looks back one {step}, and has no longer lags."
        yield (
            f"Time is counted in {step}s, and is not continuous. Every step counts alike, however "
            "long it was, and another spacing would give other weights."
        )
        yield (
            "Answers are taken to have no measurement error. Such error tends to shrink "
            "self-loops, and can make or hide other edges."
        )
        if self._options.sensitivity is None:
            yield (
                "The verdicts depend on the scale of the prior on the weights, and no other scale "
                "was tried."
            )
        if self._posterior.moderators:
            yield (
                "Moderators change only the temporal weights and the means. The other networks "
                "are taken to be the same at all their values."
            )
        if not self._is_one:
            yield (
                "The model has no trends of each person's own. If some people rise while "
                "others fall, that shows as larger self-loops, and can show as other edges."
            )
        yield (
            "The weights are linear, and are taken to stay the same throughout the study. A slow "
            "change that the model does not take out as a trend shows as temporal edges."
        )
        yield (
            "If answers are missing because of what they would have been, every network can be "
            "biased."
        )


def _compliance(posterior: TemporalPosterior) -> str:
    """How much was answered. The data do not hold the schedule, so this says what it counts."""
    occasions, step = posterior.data.occasions, posterior.step
    rows = pd.DataFrame(posterior.data.keys)
    by_person = rows.groupby("person")
    sizes = by_person.size().value_counts().sort_index(ascending=False)
    if step == "wave" and len(sizes) <= _MOST_SIZES_LISTED:
        parts = [
            f"{n} answered {counted(size, step, f'{step}s')}"
            for size, n in zip(sizes.index, sizes, strict=True)
        ]
        return f"Of the people, {joined(parts)}."
    unit = "step" if occasions.day is None else "day"
    asked = by_person[unit].max() - by_person[unit].min() + 1
    if occasions.day is None:
        basis = f"Of the {step}s from"
    else:
        # A prompt that hardly anyone has is an extra answer, and no part of the schedule.
        frequencies = rows["step"].value_counts()
        daily = int((frequencies >= 0.1 * frequencies.max()).sum())
        asked, basis = asked * daily, f"Of {daily} {step}s on every day from"
    answered = np.minimum(by_person.size(), asked)
    whose = "the" if len(asked) == 1 else "each person's"
    sentence = (
        f"{basis} {whose} first answer to the last, {answered.sum() / asked.sum():.0%} were "
        "answered."
    )
    low, high = np.quantile(answered / asked, [0.25, 0.75]).round(2)
    if low < high:
        sentence += f" The middle half of the people answered {low:.0%} to {high:.0%}."
    return sentence
