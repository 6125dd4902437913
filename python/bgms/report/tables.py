"""The tables of a report."""

import re
from collections.abc import Mapping
from functools import partial

import pandas as pd

from bgms.checks import Sensitivity
from bgms.plots.canvas import Origin
from bgms.posterior import VERDICTS, Network, Posterior
from bgms.report.analysis import STRENGTH, Analysis
from bgms.report.blocks import Cells, Table, row_id
from bgms.results import centrality as centralities
from bgms.results import descriptives, headings
from bgms.results.groups import Groups
from bgms.results.methods import always_present
from bgms.settings import Criteria

# A browser slows down with more.
_MOST_PAIRS = 20_000
_BLOCKS = {
    "main": "main effects",
    "pairwise": "weights",
    "precision_diagonal": "precisions",
    "log_sd": "log standard deviations",
    "spread_effect": "effects on spreads",
}


def coding(posterior: Posterior) -> Table:
    texts = headings.coding_texts(posterior)
    return Table(
        [
            *map(Cells.of_text, texts, texts.values()),
            Cells.of_numbers("Missing", posterior.data.missing, 0),
        ],
        "The variables, their coding, and their missing values among all the rows that were given.",
    )


def described(posterior: Posterior) -> Table:
    table = descriptives.descriptives(posterior)
    columns = [Cells.of_text(name, table[name]) for name in ("Variable", "Group") if name in table]
    columns.append(Cells.of_numbers("Answers", table["Answers"], 0))
    columns += [Cells.of_numbers(name, table[name]) for name in ("Mean", "SD")]
    weights = ", without their sampling weights" * (posterior.data.design.weights is not None)
    caption = f"The answers in the rows that were used{weights}."
    if any(table["Categories"]):
        columns.append(Cells.of_text("Categories", table["Categories"]))
        caption += " The shares of the categories are in the order of the coding."
    ordered = (x.levels for x in posterior.variables if x.kind != "unordered")
    if any(isinstance(level, str) for levels in ordered for level in levels):
        caption += " In a mean and an SD, labels count as 0, 1, 2 and so on."
    return Table(columns, caption)


def pairs(analysis: Analysis, beside: Mapping[str, pd.DataFrame]) -> Table:
    """The weights, any other estimates by pair `beside` them, and the evidence."""
    network, shown = analysis.network, analysis.edges.head(_MOST_PAIRS)
    a, b = (analysis.posterior.captions.of(shown[end]) for end in "ab")
    columns = list(map(Cells.of_text, headings.of_ends(network), (a, b)))
    if network.has_one_weight:
        columns += estimates(shown, headings.of_weight(network), 3)
    if "signed" in shown:
        columns.append(Cells.of_text("Sign", ("" if x else "none" for x in shown["signed"])))
    for heading, table in beside.items():
        columns += estimates(table.loc[shown.index], heading, 3)
    verdicts = []
    if network.selects:
        columns += evidence(shown, analysis.criteria)
        words = shown.get("conclusion", shown["verdict"])
        verdicts = [word for word in words.cat.categories if (words == word).any()]
    ends = network.pairs.first[shown.index], network.pairs.second[shown.index]
    which = "Every pair" if len(shown) == len(analysis.edges) else f"The first {len(shown)} pairs"
    whose = f" ({network.title})" * (len(analysis.posterior.tested) > 1)
    order = f"largest {network.wording.weight}" if network.has_one_weight else "strongest evidence"
    return Table(
        columns,
        f"{which}{whose}, from the {order} down.{_key(analysis)}",
        list(map(partial(row_id, origin=Origin.of(network)), *ends)),
        verdicts,
    )


def _key(analysis: Analysis) -> str:
    """What the columns of the evidence say, and why an interval can disagree with a verdict."""
    network, wording = analysis.network, analysis.network.wording
    if not network.selects:
        return ""
    key = f" The probability and the Bayes factor (BF) are those for {wording.edge}, of any size."
    if not network.has_one_weight:
        return key
    return key + (
        f" A {wording.weight} and its credible interval count the draws without {wording.edge} as "
        f"0. So the interval can reach 0 although the verdict is “{wording.verdict('present')}”: "
        "that happens once 2.5% of the draws are 0 or have the other sign, while the verdict needs "
        f"only a Bayes factor of {analysis.criteria.evidence_threshold:g}."
    )


def estimates(table: pd.DataFrame, heading: str, decimals: int = 2) -> list[Cells]:
    """The column `mean`, and the interval if the table has one."""
    columns = [Cells.of_numbers(heading, table["mean"], decimals)]
    if "lower" in table:
        ends = table["lower"], table["upper"]
        columns.append(Cells.of_intervals(headings.INTERVAL, *ends, decimals))
    return columns


def evidence(table: pd.DataFrame, criteria: Criteria) -> list[Cells]:
    return [
        Cells.of_numbers("Probability", table["inclusion_probability"], 3),
        Cells.of_bayes_factors(table["log_bf"]),
        Cells.of_numbers("log BF", headings.finite(table["log_bf"])),
        Cells.of_text("Verdict", headings.verdict_words(table, criteria)),
    ]


def variables(analysis: Analysis, others: list[Cells]) -> Table:
    """What hovering over a node gives: its community, and some `others`."""
    names, communities = analysis.posterior.pairs.names, analysis.communities
    columns = [
        Cells.of_text("Variable", analysis.posterior.captions.of(names)),
        Cells.of_numbers("Community", communities.partition, 0),
        Cells.of_numbers("Membership probability", communities.stability),
    ]
    ids = [row_id(place, place) for place in range(len(names))]
    return Table(columns + others, "The community and the strength of each variable.", ids)


def influences(network: Network, groups: Groups | None, where: str, bridged: str) -> Table:
    """`where` tells the network from the others of a report, and `bridged` names the `groups`."""
    found, posterior = centralities.influences(network, groups), network.posterior
    caption = (
        f"Expected influence{where}, with 95% credible intervals. It sums a variable's "
        "standardised weights with their signs, so it depends on the direction in which each "
        "variable is coded."
    ) + " It leaves out the edges that have no sign." * (not network.signed.all())
    if not network.signed.any():
        found = {"Strength": centralities.summary(network, STRENGTH)} | found
        caption = f"Strength{where}. No edge has a sign, so there is no expected influence."
    caption += (
        f" The bridge measures sum only the edges between {bridged}."
        if centralities.can_bridge(network, groups)
        else " There are no bridge measures, which need every variable in one of several groups."
    )
    names = Cells.of_text("Variable", posterior.captions.of(posterior.names))
    return Table([names, *map(Cells.of_estimates, found, found.values())], caption)


def sensitivity(check: Sensitivity, posterior: Posterior) -> Table:
    counts, wording = check.counts, posterior.network.wording
    columns = [Cells.of_numbers("Scale of the prior", counts["scale"], 3)]
    columns += [Cells.of_numbers(wording.verdict(x).capitalize(), counts[x], 0) for x in VERDICTS]
    return Table(columns, f"The verdicts in each refit. The report's scale is {check.scale:.3g}.")


def centrality(analysis: Analysis) -> list[Cells]:
    strength = analysis.strength
    columns = estimates(strength, "Strength")
    ranks = strength["best_rank"], strength["worst_rank"]
    columns.append(Cells.of_intervals("95% interval of the rank", *ranks, 0))
    if analysis.predictability is not None:
        columns += estimates(analysis.predictability, "Predictability")
    return columns


def covariate_effects(table: pd.DataFrame, posterior: Posterior) -> Table:
    table = table.assign(variable=posterior.captions.of(table["variable"]))
    labels = [Cells.of_text(str(name).capitalize(), table[name]) for name in table.loc[:, :"term"]]
    notes = [Cells.of_text("Note", table["note"].fillna(""))] if "note" in table else []
    return Table(
        labels + estimates(table, "Effect", 3) + notes,
        "The effects of the covariates. "
        "For a discrete variable an effect is a change in the log odds of the next category, and "
        "for a continuous one a change in the mean. It is for one unit of a covariate or, where a "
        "level or a value is named, for that against the average row.",
    )


def diagnostics(posterior: Posterior, names: Mapping[str, str]) -> Table:
    """`names` has the words for any blocks whose own names do not explain them."""
    blocks = always_present(posterior)
    tables = blocks.values()
    return Table(
        [
            Cells.of_text("Parameters", (names.get(name, _block_name(name)) for name in blocks)),
            Cells.of_numbers("Number", map(len, tables), 0),
            Cells.of_numbers("Largest R-hat", (rows["rhat"].max() for rows in tables), 3),
            Cells.of_numbers("Smallest bulk ESS", (rows["ess"].min() for rows in tables), 0),
            Cells.of_numbers("Smallest tail ESS", (rows["ess_tail"].min() for rows in tables), 0),
        ],
        "The parameters that are in every draw. ESS is the effective sample size.",
    )


def power(table: pd.DataFrame) -> Table:
    names = ["found", "found_large", "ruled_out", "undecided"]
    names += ["false_present", "false_absent", "false_negligible"]
    words = (name.replace("ruled_out", "zeros_recognised").replace("_", " ") for name in names)
    columns = [
        Cells.of_numbers(word.capitalize(), table[name])
        for word, name in zip(words, names, strict=True)
    ]
    caption = (
        "What new studies can expect: shares, and then numbers of wrong verdicts. A true zero is "
        "recognised if it is called absent or negligible."
    )
    sizes = [
        Cells.of_numbers(str(name).capitalize(), cells, 0)
        if pd.api.types.is_numeric_dtype(cells)
        else Cells.of_text(str(name).capitalize(), cells)
        for name, cells in table.index.to_frame().items()
    ]
    return Table([*sizes, *columns], caption)


def _block_name(block: str) -> str:
    return re.sub("|".join(_BLOCKS), lambda found: _BLOCKS[found[0]], block).replace("_", " ")
