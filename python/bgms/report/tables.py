"""The tables of a report."""

import pandas as pd

from bgms.posterior import Posterior
from bgms.report.analysis import Analysis, Network
from bgms.report.blocks import Column, Table, row_id
from bgms.results import differences
from bgms.results.continuous import margins
from bgms.results.edges import group_name

# A browser slows down with more.
_MOST_PAIRS = 20_000
_BLOCKS = {
    "main": "main effects",
    "pairwise": "weights",
    "precision_diagonal": "precisions",
    "log_sd": "log standard deviations",
}


def coding(posterior: Posterior) -> Table:
    table, ranked = posterior.data.describe(), (margins(posterior) == "ranks").to_dict()
    plain = "standardised" if posterior.options["standardize"] else "in its own units"
    codings = [
        own or ("as normal scores" if ranked[name] else plain)
        for name, own in table["coding"].items()
    ]
    return Table(
        [
            Column.of_text("Variable", table.index),
            Column.of_text("Type", table["type"]),
            Column.of_text("Coding, from low to high", codings),
            Column.of_numbers("Missing", table["missing"], 0),
        ]
    )


def pairs(analysis: Analysis) -> Table:
    posterior, shown = analysis.posterior, analysis.edges.head(_MOST_PAIRS)
    columns = [Column.of_text("Variable", shown["a"]), Column.of_text("With", shown["b"])]
    if "mean" in shown:
        columns += estimates(shown, "Difference" if posterior.groups else "Weight", 3)
    for number, group in enumerate(posterior.groups):
        own = posterior.group(number).estimates("pairwise", standardized=True)["mean"]
        columns.append(Column.of_numbers(f"In {group_name(group)}", own[shown.index], 3))
    verdicts = []
    if posterior.selects:
        columns += evidence(shown)
        words = shown.get("conclusion", shown["verdict"])
        verdicts = [word for word in words.cat.categories if (words == word).any()]
    is_cut = len(shown) < len(analysis.edges)
    return Table(
        columns,
        f"The first {len(shown)} pairs; fit.edges() has all." if is_cut else "",
        list(map(row_id, posterior.pairs.first[shown.index], posterior.pairs.second[shown.index])),
        verdicts,
    )


def estimates(table: pd.DataFrame, heading: str, decimals: int = 2) -> list[Column]:
    return [
        Column.of_numbers(heading, table["mean"], decimals),
        Column.of_intervals("95% interval", table["lower"], table["upper"], decimals),
    ]


def evidence(table: pd.DataFrame) -> list[Column]:
    words = zip(table.get("conclusion", table["verdict"]), table["fragile"], strict=True)
    return [
        Column.of_numbers("Probability", table["inclusion_probability"], 3),
        Column.of_bayes_factors(table["log_bf"]),
        Column.of_numbers("log BF", table["log_bf"]),
        Column.of_text("Verdict", (word + " (fragile)" * fragile for word, fragile in words)),
    ]


def variables(analysis: Analysis) -> Table:
    """What hovering over a node gives."""
    names, communities = analysis.posterior.pairs.names, analysis.communities
    columns = [
        Column.of_text("Variable", names),
        Column.of_numbers("Community", communities.partition, 0),
        Column.of_numbers("Stability", communities.stability),
    ]
    for network in analysis.networks:
        columns += _of_network(network)
    return Table(columns, ids=[row_id(place, place) for place in range(len(names))])


def _of_network(network: Network) -> list[Column]:
    strength = network.strength
    if network.group is not None:
        return estimates(strength, f"Strength in {group_name(network.group)}")
    columns = estimates(strength, "Strength")
    columns.append(Column.of_intervals("Rank", strength["best_rank"], strength["worst_rank"], 0))
    if network.predictability is not None:
        columns += estimates(network.predictability, "Predictability")
    return columns


def main_differences(analysis: Analysis) -> Table:
    table = differences.main_effects(analysis.posterior, analysis.request.criteria)
    caption = "The evidence that the groups differ in each variable's main effects."
    return Table([Column.of_text("Variable", table.index), *evidence(table)], caption)


def covariate_effects(table: pd.DataFrame) -> Table:
    labels = [name for name in table.loc[:, :"term"] if name != "covariate"]
    return Table(
        [
            *(Column.of_text(str(name).capitalize(), table[name]) for name in labels),
            *estimates(table, "Effect", 3),
        ],
        "For a discrete variable an effect is a change in the log odds of the next category, and "
        "for a continuous one a change in the mean. It is for one unit of a covariate or, where a "
        "level or a value is named, for that against the average row.",
    )


def diagnostics(posterior: Posterior) -> Table:
    """The tail effective size is defined just for what is in every draw."""
    rows = {name: posterior.estimates(name) for name in posterior.schema.blocks}
    rows = {name: own.dropna(subset="ess_tail") for name, own in rows.items()}
    rows = {name: own for name, own in rows.items() if len(own)}
    return Table(
        [
            Column.of_text("Parameters", map(_block_name, rows)),
            Column.of_numbers("Number", map(len, rows.values()), 0),
            Column.of_numbers("Largest R-hat", (own["rhat"].max() for own in rows.values()), 3),
            Column.of_numbers("Smallest bulk ESS", (own["ess"].min() for own in rows.values()), 0),
            Column.of_numbers(
                "Smallest tail ESS", (own["ess_tail"].min() for own in rows.values()), 0
            ),
        ],
        "The parameters that are in every draw. ESS is the effective sample size.",
    )


def power(table: pd.DataFrame) -> Table:
    shares = ["found", "found_large", "ruled_out", "undecided"]
    errors = ["false_present", "false_absent", "false_negligible"]
    return Table(
        [
            Column.of_numbers("Rows", table.index, 0),
            *(
                Column.of_numbers(name.replace("_", " ").capitalize(), table[name])
                for name in shares + errors
            ),
        ],
        "Expected shares, and then expected numbers of wrong verdicts.",
    )


def _block_name(block: str) -> str:
    own = block.removeprefix("baseline_")
    return "baseline " * (own != block) + _BLOCKS.get(own, own.replace("_", " "))
