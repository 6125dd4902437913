"""The flags that say how to read a file and code its columns, and the keywords of all flags."""

import argparse
import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import bgms
from bgms.cli.keywords import flagged
from bgms.data.frames import as_frame
from bgms.messages import Message, Option
from bgms.settings import Criteria

Keywords = dict[str, Any]

_READING = ("sheet", "delimiter", "decimal", "encoding", "variable_labels")


def add_data_flags(parser: argparse.ArgumentParser) -> None:
    formats = "a text, Excel, SPSS, Stata, SAS, R or Parquet file"
    parser.add_argument("file", metavar="FILE", type=Path, help=formats)
    add = _group(
        parser,
        "data",
        "Lists are separated by commas. With COLUMNS= before it, a value is for those columns "
        "only, and the flag can be repeated.",
    )
    add("--columns", action="append", metavar="COLUMNS", help="use only these, in this order")
    add("--exclude", action="append", metavar="COLUMNS", help="leave these out")
    for flag, value, meaning in (
        (
            "--variable-type",
            "TYPE",
            "binary, ordinal, blume-capel, continuous, or checkbox if a blank means not ticked; "
            "unordered for a covariate; else inferred",
        ),
        ("--levels", "LOW,...,HIGH", "the order of categories that are text"),
        (
            "--missing-values",
            "CODES",
            "codes for no answer. Before negative ones, type = instead of the space",
        ),
        ("--baseline-category", "VALUE", "the baseline of Blume-Capel variables"),
    ):
        add(flag, action="append", metavar=f"[COLUMNS=]{value}", help=meaning)
    add(
        "--na-action",
        choices=["listwise", "impute"],
        help="drop incomplete rows (the default), or impute their missing values",
    )
    add("--covariates", action="append", metavar="COLUMNS", help="adjust for these")
    add("--weights", metavar="COLUMN", help="the sampling weights")
    add(
        "--cluster",
        action="append",
        metavar="COLUMNS",
        help="rows that share these are from one person or unit",
    )
    add("--no-cluster", action="store_true", help="all rows are independent, whatever they share")
    add("--sheet", metavar="NAME", help="the Excel sheet; by default the first with a table")
    add("--delimiter", metavar="MARK", help=r"between the fields of a text file; \t is a tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--encoding", metavar="NAME", help="of a file that is neither Unicode nor Western Windows")
    add("--variable-labels", action="store_true", help="name columns by their labels or questions")


def read_file(options: argparse.Namespace) -> pd.DataFrame:
    table = bgms.read_table(options.file, **_given(options, _READING))
    # Messages name a row by its label, and outside Python people count from 1.
    return table.set_axis([f"{row} of the data" for row in range(1, len(table) + 1)])


def reading_code(options: argparse.Namespace) -> str:
    """The line of Python that reads the file as the command did."""
    keywords = "".join(f", {name}={own!r}" for name, own in _given(options, _READING).items())
    return f"data = bgms.read_table({options.file.name!r}{keywords})"


def fit_keywords(
    options: argparse.Namespace, table: pd.DataFrame, function: Callable[..., object]
) -> Keywords:
    """The keywords of `function` that the flags ask for."""
    names, keywords = (
        list(table.columns),
        _given(options, ["na_action", "weights", *flagged(function)]),
    )
    for keyword, entries in _given(options, ["covariates", "cluster"]).items():
        keywords[keyword] = _columns(entries, f"--{keyword}", table)
    if "no_cluster" in options:
        if "cluster" in keywords:
            raise ValueError("Give either --cluster or --no-cluster, not both.")
        keywords["cluster"] = False
    if "columns" in options or "exclude" in options:
        chosen = _columns(getattr(options, "columns", []), "--columns", table)
        excluded = _columns(getattr(options, "exclude", []), "--exclude", table)
        others = [name for name in names if name not in keywords.get("covariates", [])]
        keywords["columns"] = [name for name in chosen or others if name not in excluded]
    if "checkpoint" in keywords:
        keywords["checkpoint"] = bgms.Checkpoint(options.checkpoint, data=options.keep_rows)
    terms = _given(options, ("time_limit", "precision"))
    if "until_settled" in options:
        keywords["until_settled"] = bgms.Settling(**terms, **vars(criteria(options)))
    elif terms:
        raise ValueError("--time-limit and --precision apply only with --until-settled.")
    readers: dict[str, Callable[[str], object]] = {
        "variable_type": str,
        **{name: str for name, is_by_column in flagged(function).items() if is_by_column},
        "baseline_category": _value,
        "levels": _values,
        "missing_values": _values,
    }
    for keyword, entries in _given(options, readers).items():
        keywords[keyword] = _by_column(keyword, entries, readers[keyword], names)
    return keywords


def criteria(options: argparse.Namespace) -> Criteria:
    return Criteria(options.evidence_threshold, options.negligible_size)


def column_list(text: str, names: Sequence[str]) -> list[str]:
    """One column's whole name, whatever it contains, or else a list."""
    return [text] if text in names else _items(text)


def quote_item(text: str) -> str:
    """Text as it is written in a list."""
    return '"{}"'.format(text.replace('"', '""')) if "," in text else text


def _group(parser: argparse.ArgumentParser, title: str, about: str | None = None) -> Any:
    return parser.add_argument_group(title, about, argument_default=argparse.SUPPRESS).add_argument


def _given(options: argparse.Namespace, keywords: Iterable[str]) -> Keywords:
    return {keyword: getattr(options, keyword) for keyword in keywords if keyword in options}


def _items(text: str) -> list[str]:
    items = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True))
    return [item.strip() for item in items]


def _value(text: str) -> str | float:
    try:
        return text if text.casefold() == "nan" else float(text)
    except ValueError:
        return text


def _values(text: str) -> list[str | float]:
    return [_value(item) for item in _items(text)]


def _columns(entries: Iterable[str], flag: str, table: pd.DataFrame) -> list[str]:
    names = [
        name for entry in entries for name in column_list(entry, list(table.columns)) or [entry]
    ]
    as_frame(table).require(names, flag)
    return names


def _by_column(
    keyword: str, entries: Sequence[str], read: Callable[[str], object], names: Sequence[str]
) -> object:
    """One value for all columns, or a dict by name."""
    by_name: Keywords = {}
    for entry in entries:
        columns, value = _split(entry, names)
        if not columns and len(entries) == 1:
            return read(value)
        if not columns or by_name.keys() & set(columns):
            raise ValueError(
                Message(
                    "Give ",
                    Option(keyword, ...),
                    " either once for all columns, or once for each column that needs it, as "
                    "COLUMNS=....",
                )
            )
        by_name.update(dict.fromkeys(columns, read(value)))
    return by_name


def _split(entry: str, names: Sequence[str]) -> tuple[list[str], str]:
    """The columns and the value of "COLUMNS=VALUE". Either side may hold an "=" of its own."""
    cuts = [place for place, letter in enumerate(entry) if letter == "=" and place]
    splits = [(column_list(entry[:cut], names), entry[cut + 1 :]) for cut in cuts]
    known = [split for split in splits if set(split[0]) <= set(names)]
    # A misspelt column is reported as one, but a label such as "<=5" is no column at all.
    misspelt = [split for split in splits if not split[0][-1].endswith(("<", ">"))]
    return next(iter(known + misspelt), ([], entry))
