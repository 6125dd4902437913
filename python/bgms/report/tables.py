"""The tables of a report."""

import re
from collections.abc import Mapping
from functools import partial

import pandas as pd

from bgms.data import Entry
from bgms.plots.canvas import Origin
from bgms.posterior import Posterior
from bgms.report.analysis import Analysis
from bgms.report.blocks import Cells, Table, row_id
from bgms.results.continuous import margins
from bgms.results.methods import always_present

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
    table, ranked = posterior.data.describe(), (margins(posterior) == "ranks").to_dict()
    plain = "standardised" if posterior.options.get("standardize", True) else "in its own units"
    codings = [
        "in no order: " * (kind == "unordered") + coding
        or ("as normal scores" if ranked[name] else plain)
        for name, kind, coding in table[["type", "coding"]].itertuples()
    ]
    entries = [posterior.data.codebook.get(name, Entry()) for name in table.index]
    described: dict[str, list[object]] = {
        "Shown as": [posterior.captions.get(name, "") for name in table.index],
        "Question": [entry.question for entry in entries],
        "Scale": [entry.scale for entry in entries],
    }
    return Table(
        [
            Cells.of_text("Variable", table.index),
            *(Cells.of_text(heading, cells) for heading, cells in described.items() if any(cells)),
            Cells.of_text("Type", table["type"]),
            Cells.of_text("Coding, from low to high", codings),
            Cells.of_numbers("Missing", table["missing"], 0),
        ]
    )


def pairs(analysis: Analysis, beside: Mapping[str, pd.DataFrame]) -> Table:
    """The weights, any other estimates by pair `beside` them, and the evidence."""
    network, shown = analysis.network, analysis.edges.head(_MOST_PAIRS)
    a, b = (analysis.posterior.captions.of(shown[end]) for end in "ab")
    headings = ("From", "To") if network.pairs.ordered else ("Variable", "With")
    columns = list(map(Cells.of_text, headings, (a, b)))
    if network.has_one_weight:
        columns += estimates(shown, network.wording.weight.capitalize(), 3)
    if "signed" in shown:
        columns.append(Cells.of_text("Sign", ("" if x else "none" for x in shown["signed"])))
    for heading, table in beside.items():
        columns += estimates(table.loc[shown.index], heading, 3)
    verdicts = []
    if network.selects:
        columns += evidence(shown)
        words = shown.get("conclusion", shown["verdict"])
        verdicts = [word for word in words.cat.categories if (words == word).any()]
    ends = network.pairs.first[shown.index], network.pairs.second[shown.index]
    is_cut = len(shown) < len(analysis.edges)
    return Table(
        columns,
        f"The first {len(shown)} pairs; fit.edges() has all." if is_cut else "",
        list(map(partial(row_id, origin=Origin.of(network)), *ends)),
        verdicts,
    )


def estimates(table: pd.DataFrame, heading: str, decimals: int = 2) -> list[Cells]:
    """The column `mean`, and the interval if the table has one."""
    columns = [Cells.of_numbers(heading, table["mean"], decimals)]
    if "lower" in table:
        ends = table["lower"], table["upper"]
        columns.append(Cells.of_intervals("95% credible interval", *ends, decimals))
    return columns


def evidence(table: pd.DataFrame) -> list[Cells]:
    words = zip(table.get("conclusion", table["verdict"]), table["fragile"], strict=True)
    return [
        Cells.of_numbers("Probability", table["inclusion_probability"], 3),
        Cells.of_bayes_factors(table["log_bf"]),
        Cells.of_numbers("log BF", table["log_bf"]),
        Cells.of_text("Verdict", (word + " (fragile)" * fragile for word, fragile in words)),
    ]


def variables(analysis: Analysis, others: list[Cells]) -> Table:
    """What hovering over a node gives: its community, and some `others`."""
    names, communities = analysis.posterior.pairs.names, analysis.communities
    columns = [
        Cells.of_text("Variable", analysis.posterior.captions.of(names)),
        Cells.of_numbers("Community", communities.partition, 0),
        Cells.of_numbers("Stability", communities.stability),
    ]
    return Table(columns + others, ids=[row_id(place, place) for place in range(len(names))])


def centrality(analysis: Analysis) -> list[Cells]:
    strength = analysis.strength
    columns = estimates(strength, "Strength")
    columns.append(Cells.of_intervals("Rank", strength["best_rank"], strength["worst_rank"], 0))
    if analysis.predictability is not None:
        columns += estimates(analysis.predictability, "Predictability")
    return columns


def covariate_effects(table: pd.DataFrame) -> Table:
    labels = [Cells.of_text(str(name).capitalize(), table[name]) for name in table.loc[:, :"term"]]
    return Table(
        labels + estimates(table, "Effect", 3),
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
    columns = [Cells.of_numbers(name.replace("_", " ").capitalize(), table[name]) for name in names]
    caption = "Expected shares, and then expected numbers of wrong verdicts."
    sizes = [
        Cells.of_numbers(str(name).capitalize(), cells, 0)
        if pd.api.types.is_numeric_dtype(cells)
        else Cells.of_text(str(name).capitalize(), cells)
        for name, cells in table.index.to_frame().items()
    ]
    return Table([*sizes, *columns], caption)


def _block_name(block: str) -> str:
    return re.sub("|".join(_BLOCKS), lambda found: _BLOCKS[found[0]], block).replace("_", " ")
