"""What a reader's tables call their columns, in the report and in the CSV files alike."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bgms.data import Entry
from bgms.posterior import Network, Posterior
from bgms.posterior.codebook import Captions
from bgms.results.bayes_factors import LARGEST_BF, format_bf
from bgms.results.continuous import margins
from bgms.results.edges import is_small
from bgms.settings import Criteria

INTERVAL = "95% credible interval"


def of_ends(network: Network) -> tuple[str, str]:
    return ("From", "To") if network.pairs.ordered else ("Variable", "With")


def of_weight(network: Network) -> str:
    return f"Standardised {network.wording.weight}"


def verdict_words(table: pd.DataFrame, criteria: Criteria) -> list[str]:
    """Each row's verdict, with whether it is small and whether a longer run could change it."""
    words = table.get("conclusion", table["verdict"])
    small = ", but slightly" if "conclusion" in table else " but small"
    marks = zip(words, is_small(table, criteria).tolist(), table["fragile"], strict=True)
    return [word + small * is_so + " (fragile)" * fragile for word, is_so, fragile in marks]


def finite(log_bf: "pd.Series[float]") -> "pd.Series[float]":
    """An infinite log says only that no draw was on the other side, so it is left blank."""
    return log_bf.where(np.isfinite(log_bf))


def estimates(tables: Mapping[str, pd.DataFrame]) -> dict[str, object]:
    """The `mean` of each table under its heading, and the ends of its interval."""
    columns: dict[str, object] = {}
    for heading, table in tables.items():
        whose = f"{heading}: " * (len(tables) > 1)
        columns[heading] = table["mean"].to_numpy()
        for end in ("lower", "upper"):
            columns[f"{whose}{INTERVAL}, {end}"] = table[end].to_numpy()
    return columns


def evidence(table: pd.DataFrame, criteria: Criteria) -> dict[str, object]:
    return {
        "Probability": table["inclusion_probability"].to_numpy(),
        **bayes_factors(table),
        "Verdict": verdict_words(table, criteria),
    }


def bayes_factors(table: pd.DataFrame) -> dict[str, object]:
    printed = ["" if math.isnan(log) else format_bf(log) for log in table["log_bf"]]
    return {"BF": printed, "log BF": finite(table["log_bf"]).to_numpy()}


def ends(table: pd.DataFrame, network: Network) -> dict[str, object]:
    captions = network.posterior.captions
    return dict(zip(of_ends(network), (captions.of(table[end]) for end in "ab"), strict=True))


def variables(table: pd.DataFrame, captions: Captions) -> dict[str, object]:
    return {"Variable": captions.of(table["variable"])}


def led_by(columns: Mapping[str, object], table: pd.DataFrame) -> pd.DataFrame:
    """The report's `columns`, and then the table as Python has it, with `bf` bounded."""
    table = table.reset_index(drop=True)
    if "bf" in table:
        table = table.assign(bf=table["bf"].clip(upper=LARGEST_BF), log_bf=finite(table["log_bf"]))
    return pd.concat([pd.DataFrame(columns), table], axis=1)


def pairs(table: pd.DataFrame, network: Network, criteria: Criteria) -> pd.DataFrame:
    """An edge table, led by the columns that the report has of it."""
    columns = ends(table, network)
    if network.has_one_weight:
        columns |= estimates({of_weight(network): table})
    if network.selects:
        columns |= evidence(table, criteria)
    return led_by(columns, table)


def coding_texts(posterior: Posterior) -> dict[str, list[object]]:
    """What the report says of each variable, without the columns that would be empty."""
    table, ranked = posterior.data.describe(), (margins(posterior) == "ranks").to_dict()
    plain = "standardised" if posterior.options.get("standardize", True) else "in its own units"
    entries = [posterior.data.codebook.get(name, Entry()) for name in table.index]
    optional: dict[str, list[object]] = {
        "Shown as": [posterior.captions.get(name, "") for name in table.index],
        "Question": [entry.question for entry in entries],
        "Scale": [entry.scale for entry in entries],
        "Codes for no answer": [", ".join(map(str, entry.missing_values)) for entry in entries],
    }
    return {
        "Variable": list(table.index),
        **{heading: cells for heading, cells in optional.items() if any(cells)},
        "Type": list(table["type"]),
        "Coding, from low to high": [
            "in no order: " * (kind == "unordered") + coding
            or ("as normal scores" if ranked[name] else plain)
            for name, kind, coding in table[["type", "coding"]].itertuples()
        ],
    }


def coding(table: pd.DataFrame, posterior: Posterior) -> pd.DataFrame:
    """A table with a row for each variable and its `missing` values, likewise."""
    return led_by({**coding_texts(posterior), "Missing": table["missing"].to_numpy()}, table)


def by_level(table: pd.DataFrame, network: Network) -> pd.DataFrame:
    """The stacked tables of the pairs that have no sign, perhaps by group, likewise."""
    columns: dict[str, object] = {"Group": table["group"].tolist()} if "group" in table else {}
    for (heading, names), end in zip(ends(table, network).items(), "ab", strict=True):
        columns |= {heading: names, f"{heading}: level": table[f"{end}_level"].tolist()}
    columns |= estimates({"Estimate": table}) | {"Meaning": table["scale"].tolist()}
    return led_by(columns, table)


def effects(table: pd.DataFrame, captions: Captions) -> pd.DataFrame:
    """A table of terms by variable, and perhaps by group, likewise."""
    columns: dict[str, object] = {"Group": table["group"].tolist()} if "group" in table else {}
    columns |= variables(table, captions) | {"Term": table["term"].tolist()}
    return led_by(columns | estimates({"Effect": table}), table)
