"""The flags that say how to read a file and fit it, and the keywords that they stand for.

A flag that is not given yields no keyword, so that every default is that of `bgms.bgm`.
"""

import argparse
import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import bgms
from bgms._zratio import ZRATIO_METHODS
from bgms.data.frames import as_frame
from bgms.messages import Message, Option
from bgms.priors import GRAPH_PRIORS
from bgms.priors.parameter import STANDARDIZED
from bgms.results.criteria import Criteria

Keywords = dict[str, Any]

_ON_REALS = ("normal", "cauchy", "beta-prime")
_STANDARDIZED = ("standardized-normal", "standardized-cauchy")
_ON_GRAPHS = ("bernoulli", "beta-bernoulli", "sbm")
_READING = ("sheet", "delimiter", "decimal", "encoding", "variable_labels")
_PASSED_ON = (
    *("na_action", "interaction_prior", "threshold_prior", "edge_prior", "edge_selection"),
    *("pseudolikelihood_weight", "update_method", "target_accept", "nuts_max_depth"),
    *("means_prior", "precision_scale_prior", "delta", "precision_graph_prior", "standardize"),
    *("zratio_method", "zratio_gauge_sweeps"),
    *("difference_selection", "difference_prior", "difference_family", "difference_scale"),
    *("main_difference_selection", "main_difference_scale", "difference_standardized"),
    *("iter", "warmup", "chains", "cores", "seed"),
)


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
            "else inferred",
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
    add("--sheet", metavar="NAME", help="the Excel sheet; by default the first with a table")
    add("--delimiter", metavar="MARK", help=r"between the fields of a text file; \t is a tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--encoding", metavar="NAME", help="of a file that is neither Unicode nor Western Windows")
    add("--variable-labels", action="store_true", help="name columns by their labels or questions")


def _add_shared_model_flags(parser: argparse.ArgumentParser, role: str = "") -> Any:
    add = _group(parser, "model", "A PRIOR is a family, with any constants after a colon.")
    add(
        "--interaction-prior",
        type=_prior_reader(*_STANDARDIZED, *_ON_REALS),
        metavar="PRIOR",
        help=f"on {role}weights: standardized-cauchy:0.1 (the default) or "
        "standardized-normal:SCALE; or, unstandardised, normal:SCALE, cauchy:SCALE or "
        "beta-prime:A,B",
    )
    add(
        "--threshold-prior",
        type=_prior_reader("pseudo-row", *_ON_REALS),
        metavar="PRIOR",
        help=f"on {role}thresholds: pseudo-row:1 (the default), or one of the last three",
    )
    add(
        "--pseudolikelihood-weight",
        type=float,
        metavar="W",
        help="0.5 (the default) gives calibrated evidence, and 1 the posterior of R bgms",
    )
    return add


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    add = _add_shared_model_flags(parser)
    add(
        "--means-prior",
        type=_prior_reader(*_STANDARDIZED, *_ON_REALS),
        metavar="PRIOR",
        help="on continuous variables' means in mixed data; by default standardized-normal:10",
    )
    add(
        "--margins",
        action="append",
        metavar="[COLUMNS=]MARGIN",
        help="fit continuous variables as they are (gaussian), as normal scores (ranks), or as "
        "normal scores if they are clearly not normal (auto, the default)",
    )
    add(
        "--precision-scale-prior",
        type=_prior_reader("exponential", "gamma"),
        metavar="PRIOR",
        help="on half of the precision matrix's diagonal: exponential:RATE or gamma:SHAPE,RATE; "
        "without a rate, one that suits the interaction prior",
    )
    add("--delta", type=float, metavar="POWER", help="of the determinant in that matrix's prior")
    add(
        "--precision-graph-prior",
        choices=GRAPH_PRIORS,
        help="how the priors of that matrix and of the graph combine; by default hierarchical",
    )
    add("--zratio-method", choices=ZRATIO_METHODS, help="the hierarchical prior's estimator")
    add("--zratio-gauge-sweeps", type=int, metavar="N", help="that audit it; 0 turns that off")
    add(
        "--no-standardize",
        dest="standardize",
        action="store_false",
        help="fit continuous variables in their own units",
    )
    add(
        "--edge-prior",
        type=_prior_reader(*_ON_GRAPHS),
        metavar="PRIOR",
        help="on the graph: beta-bernoulli:1,1 (the default), bernoulli:P or sbm",
    )
    add(
        "--no-edge-selection",
        dest="edge_selection",
        action="store_false",
        help="estimate every weight, and test none",
    )


def add_comparison_flags(parser: argparse.ArgumentParser) -> None:
    add = _add_shared_model_flags(parser, "baseline ")
    add(
        "--difference-prior",
        type=_prior_reader(*_ON_GRAPHS),
        metavar="PRIOR",
        help="on which weights differ: bernoulli:0.5 (the default), beta-bernoulli:A,B or sbm",
    )
    add("--difference-family", choices=["normal", "cauchy"], help="of the prior on differences")
    add(
        "--difference-scale",
        type=float,
        metavar="SCALE",
        help="of that prior, which is by default Cauchy(0.1) on standardised weights. With "
        "either flag it is on unstandardised ones, and by default normal with a scale of 1",
    )
    add("--difference-standardized", action="store_true", help="keep it on standardised weights")
    add("--main-difference-scale", type=float, metavar="SCALE", help="the same for main effects")
    add("--main-difference-selection", action="store_true", help="test the main effects too")
    add(
        "--no-difference-selection",
        dest="difference_selection",
        action="store_false",
        help="estimate every difference, and test none",
    )


def add_sampler_flags(parser: argparse.ArgumentParser) -> None:
    add = _group(parser, "sampler")
    for flag, meaning in (
        ("--iter", "draws kept from each chain; by default 2000, or more until they converge"),
        ("--warmup", "iterations spent on tuning first"),
        ("--chains", "independent chains; 4 by default"),
        ("--cores", "the most threads to use; by default all cores"),
        ("--seed", "fixes every draw; by default one is drawn and reported"),
        ("--nuts-max-depth", "the most doublings of a NUTS trajectory"),
    ):
        add(flag, type=int, metavar="N", help=meaning)
    add(
        "--until-settled",
        action="store_true",
        help="go on until the chains have converged and no verdict is open to Monte Carlo error",
    )
    add("--time-limit", type=float, metavar="SECONDS", help="for that; 600 by default")
    add(
        "--precision",
        type=float,
        metavar="SE",
        help="of a log Bayes factor that settles a verdict; 0.05 by default",
    )
    add("--target-accept", type=float, metavar="RATE", help="the acceptance rate to tune for")
    methods = "auto", "nuts", "adaptive-metropolis", "gibbs"
    add("--update-method", choices=methods, metavar="NAME", help=", ".join(methods))


def read_file(options: argparse.Namespace) -> pd.DataFrame:
    table = bgms.read_table(options.file, **_given(options, _READING))
    # Messages name a row by its label, and outside Python people count from 1.
    return table.set_axis([f"{row} of the data" for row in range(1, len(table) + 1)])


def fit_keywords(options: argparse.Namespace, table: pd.DataFrame) -> Keywords:
    """The keywords of `bgms.bgm` or `bgms.bgm_compare` that the flags ask for."""
    names, keywords = list(table.columns), _given(options, _PASSED_ON)
    if "columns" in options or "exclude" in options:
        chosen = _columns(getattr(options, "columns", []), "--columns", table)
        excluded = _columns(getattr(options, "exclude", []), "--exclude", table)
        keywords["columns"] = [name for name in chosen or names if name not in excluded]
    terms = _given(options, ("time_limit", "precision"))
    if "until_settled" in options:
        keywords["until_settled"] = bgms.Settling(**terms, **vars(criteria(options)))
    elif terms:
        raise ValueError("--time-limit and --precision apply only with --until-settled.")
    readers: dict[str, Callable[[str], object]] = {
        "variable_type": str,
        "margins": str,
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


def _prior_reader(*families: str) -> Callable[[str], bgms.Prior]:
    def read(text: str) -> bgms.Prior:
        family, _, constants = text.partition(":")
        if family not in families:
            raise argparse.ArgumentTypeError(
                f"{text!r} must be one of {', '.join(families)}, with any constants after a colon"
            )
        name = family.removeprefix(STANDARDIZED).replace("-", "_")
        make: Callable[..., bgms.Prior] = getattr(bgms, f"{name}_prior")
        keywords = {"standardized": True} if family in _STANDARDIZED else {}
        try:
            return make(*map(float, _items(constants)), **keywords)
        except TypeError:
            raise argparse.ArgumentTypeError(f"{text!r} has too many constants") from None
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None

    return read
