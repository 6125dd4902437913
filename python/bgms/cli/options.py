"""The flags for the data and for the results, and the fields of a job that all flags ask for."""

import argparse
import csv
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from bgms.cli import repeating
from bgms.data import Entry, Name
from bgms.data.codebook.reading import read_codebook, with_role
from bgms.data.frames import as_frame
from bgms.messages import Message, Option
from bgms.settings import Criteria, Settling, annotations, is_by_column

Keywords = dict[str, Any]

# The flags that the short help of most fits has.
COMMON = ("--out", "--codebook", "--columns", "--exclude", "--na-action")
_READING = ("sheet", "delimiter", "decimal", "encoding", "variable_labels")


def add_file_flags(parser: argparse.ArgumentParser) -> None:
    formats = "a text, Excel, SPSS, Stata, SAS, R or Parquet file"
    parser.add_argument("file", metavar="FILE", type=Path, help=formats)
    add = parser.add_argument_group("file", argument_default=argparse.SUPPRESS).add_argument
    add("--sheet", metavar="NAME", help="the sheet, or a table in an R workspace or a zip file")
    add("--delimiter", metavar="MARK", help=r"between the fields of a text file; \t is a tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--encoding", metavar="NAME", help="of a file that is neither Unicode nor Western Windows")
    add("--variable-labels", action="store_true", help="name columns by their labels or questions")


def add_data_flags(parser: argparse.ArgumentParser, function: Callable[..., object]) -> None:
    """The flags for the file, and for those keywords of `function` that code its columns."""
    add_file_flags(parser)
    about = (
        "Lists are separated by commas. With COLUMNS= before it, a value is for those columns "
        'only, and the flag can be repeated. COLUMNS may be patterns such as "GAD*", and ranges '
        "such as PHQ1:PHQ9."
    )
    group = parser.add_argument_group("data", about, argument_default=argparse.SUPPRESS)

    def add(flag: str, **options: Any) -> None:
        keyword = flag.removeprefix("--").removeprefix("no-").replace("-", "_")
        if keyword in (*annotations(function), "exclude"):
            group.add_argument(flag, **options)

    add("--codebook", type=Path, metavar="BOOK", help="what each column is; see bgms codebook")
    add("--columns", action="append", metavar="COLUMNS", help="use only these, in this order")
    add("--exclude", action="append", metavar="COLUMNS", help="leave these out")
    for flag, value, meaning in (
        (
            "--variable-type",
            "TYPE",
            "binary, ordinal, blume-capel, continuous, unordered, or checkbox if a blank means not "
            "ticked; else inferred",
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
    add(
        "--moderators", action="append", metavar="COLUMNS", help="the weights may change with these"
    )
    if "moderators" in annotations(function):
        meaning = "and with the product of these two, such as arm,time; repeat it for each product"
        group.add_argument("--product", action="append", metavar="A,B", help=meaning)
        meaning = "leave out the overall test of each moderator, which takes as long as the fit"
        group.add_argument("--no-overall", action="store_true", default=False, help=meaning)
    add("--weights", metavar="COLUMN", help="the sampling weights")
    add(
        "--cluster",
        action="append",
        metavar="COLUMNS",
        help="rows that share these are from one person or unit",
    )
    add("--no-cluster", action="store_true", help="all rows are independent, whatever they share")


def add_result_flags(parser: argparse.ArgumentParser, contents: str) -> Any:
    """`contents` says what the folder receives. Returns the function that adds further flags."""
    parser.set_defaults(closing=lambda _: f"Add --out DIR for {contents}.")
    add = parser.add_argument_group("results").add_argument
    add("--out", type=Path, metavar="DIR", help="the folder for the results")
    add(
        "--width",
        choices=["one-column", "two-column"],
        help="of the figures: 85 or 178 mm; by default what suits each",
    )
    add(
        "--evidence-threshold",
        type=float,
        default=Criteria.evidence_threshold,
        metavar="BF",
        help="the Bayes factor that counts as evidence; %(default)g by default",
    )
    add(
        "--negligible-size",
        type=float,
        default=Criteria.negligible_size,
        metavar="R",
        help="the standardised weight below which an edge is negligible; %(default)g by default",
    )
    add("--quiet", action="store_true", help="print only warnings and errors")
    return add


def add_analysis_flags(parser: argparse.ArgumentParser) -> Any:
    """`add_result_flags` for a command that fits a data file."""
    add = add_result_flags(parser, "the report, and all tables and figures")
    add_line_flags(add)
    add(
        "--keep-rows",
        action="store_true",
        help="keep the participants' rows in fit.nc and in a checkpoint, so that the fit can be "
        "extended and checked later; the folder is then not one to share",
    )
    add(
        "--no-data",
        action="store_false",
        dest="keep_rows",
        default=False,
        help="leave those rows out, which is the default",
    )
    add("--no-report", action="store_true", help="leave out the report, and the checks in it")
    return add


def add_sensitivity_flag(add: Any, refits: str = "five") -> None:
    add(
        "--prior-sensitivity",
        action="store_true",
        help=f"check which verdicts depend on the prior's scale, which takes {refits} more fits",
    )


def add_line_flags(add: Any) -> None:
    add("--minimum", type=float, default=0, metavar="R", help="draw no line of a smaller weight")
    meaning = "draw smaller weights thin and faint. By default only a tangle is cut; 0 cuts none"
    add("--cut", type=float, metavar="R", help=meaning)


def add_colour_flag(add: Any) -> None:
    add(
        "--group",
        action="append",
        default=[],
        metavar="NAME=COLUMNS",
        help="colour these variables alike; repeat it for each group",
    )


def colour_groups(entries: Sequence[str], names: Sequence[str]) -> dict[str, list[str]] | None:
    groups: dict[str, list[str]] = {}
    for entry in entries:
        group, _, members = entry.partition("=")
        if not members:
            raise ValueError(f"--group takes NAME=COLUMNS, as in mood=a,b,c, not {entry!r}.")
        groups.setdefault(group, []).extend(column_list(members, names))
    return groups or None


def reading(options: argparse.Namespace) -> Keywords:
    """The keywords of `read_table`."""
    return given(options, _READING)


def job_fields(options: argparse.Namespace) -> Keywords:
    """The fields that every `Job` has."""
    shared = ("file", "evidence_threshold", "negligible_size", "width", "cores")
    return given(options, shared) | {"folder": options.out}


def analysis_fields(
    options: argparse.Namespace, function: Callable[..., object], apart: Sequence[str] = ()
) -> Keywords:
    """The fields of an `AnalysisJob`. Its options are the keywords of `function`, less `apart`."""
    hints = {name: hint for name, hint in annotations(function).items() if name not in apart}
    return job_fields(options) | {
        "reading": reading(options),
        "options": partial(fit_keywords, options, hints),
        **given(options, ("minimum", "cut")),
        "keep_rows": options.keep_rows,
        "report": not options.no_report,
        "command": partial(repeating.command, options),
    }


def fit_keywords(options: argparse.Namespace, hints: Keywords, names: list[str]) -> Keywords:
    """The keywords that the flags ask for, given the `names` of the file's columns."""
    keywords = given(options, hints)
    for keyword, entries in given(options, ["covariates", "moderators", "cluster"]).items():
        keywords[keyword] = named_columns(entries, f"--{keyword}", names)
    products = [_product(entry, names) for entry in getattr(options, "product", [])]
    adjusted = [*keywords.get("covariates", []), *keywords.get("moderators", []), *chain(*products)]
    if products:
        listed = with_role(_codebook(keywords, names), "moderator")
        keywords["moderators"] = [*keywords.get("moderators", listed), *products]
    if "no_cluster" in options:
        if "cluster" in keywords:
            raise ValueError("Give either --cluster or --no-cluster, not both.")
        keywords["cluster"] = False
    if "columns" in options or "exclude" in options:
        chosen = named_columns(getattr(options, "columns", []), "--columns", names)
        excluded = named_columns(getattr(options, "exclude", []), "--exclude", names)
        usual = with_role(book, "variable") if (book := _codebook(keywords, names)) else names
        others = [name for name in usual if name not in adjusted]
        keywords["columns"] = [name for name in chosen or others if name not in excluded]
    terms = given(options, ("time_limit", "precision"))
    if "until_settled" in options:
        keywords["until_settled"] = Settling(**terms)
    elif terms:
        raise ValueError("--time-limit and --precision apply only with --until-settled.")
    readers: dict[str, Callable[[str], object]] = {
        "variable_type": str,
        **{name: str for name, hint in hints.items() if is_by_column(hint)},
        "baseline_category": _value,
        "levels": _values,
        "missing_values": _values,
    }
    for keyword, entries in given(options, readers).items():
        keywords[keyword] = _by_column(keyword, entries, readers[keyword], names)
    return keywords


def _codebook(keywords: Keywords, names: list[str]) -> dict[Name, Entry]:
    return read_codebook(keywords.get("codebook"), as_frame(pd.DataFrame(columns=names)))


def _product(text: str, names: list[str]) -> tuple[str, ...]:
    if len(columns := named_columns([text], "--product", names)) != 2:
        raise ValueError(f"--product takes two different columns, as in arm,time, not {text!r}.")
    return tuple(columns)


def column_list(text: str, names: Sequence[str]) -> list[str]:
    """One column's whole name, whatever it contains, or else a list."""
    return [text] if text in names else items(text)


def quote_item(text: str) -> str:
    """Text as it is written in a list."""
    return '"{}"'.format(text.replace('"', '""')) if "," in text else text


def given(options: argparse.Namespace, keywords: Iterable[str]) -> Keywords:
    return {keyword: getattr(options, keyword) for keyword in keywords if keyword in options}


def items(text: str) -> list[str]:
    items = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True))
    return [item.strip() for item in items]


def _value(text: str) -> str | float:
    try:
        return text if text.casefold() == "nan" else float(text)
    except ValueError:
        return text


def _values(text: str) -> list[str | float]:
    return [_value(item) for item in items(text)]


def named_columns(entries: Iterable[str], flag: str, names: list[str]) -> list[str]:
    listed = [name for entry in entries for name in column_list(entry, names) or [entry]]
    return list(map(str, as_frame(pd.DataFrame(columns=names)).expand(listed, flag)))


def _by_column(
    keyword: str, entries: Sequence[str], read: Callable[[str], object], names: Sequence[str]
) -> object:
    """One value for all columns, or a dict by name."""
    by_name: Keywords = {}
    if keyword == "levels" and len(entries) > 1 and not any(_split(x, names)[0] for x in entries):
        return list(map(read, entries))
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
    """The columns and the value of "COLUMNS=VALUE". Either side may itself hold an "="."""
    cuts = [place for place, letter in enumerate(entry) if letter == "=" and place]
    splits = [(column_list(entry[:cut], names), entry[cut + 1 :]) for cut in cuts]
    known = [split for split in splits if set(split[0]) <= set(names)]
    # A misspelt column is reported as one, but a label such as "<=5" is no column at all.
    misspelt = [split for split in splits if not split[0][-1].endswith(("<", ">"))]
    return next(iter(known + misspelt), ([], entry))
