"""``bgms temporal``: from a diary, a panel or one person's series to its networks."""

import argparse
from collections import defaultdict
from functools import partial
from typing import Any

import pandas as pd

import bgms
from bgms.cli import keywords
from bgms.cli import options as flags
from bgms.cli.options import Keywords
from bgms.data.frames import as_frame
from bgms.settings import annotations
from bgms.temporal.posterior import NETWORKS
from bgms.temporal.waves import Layout, declared, recognised

_KNOWN_EDGES = {"forced_edges": "an edge", "forbidden_edges": "no edge"}
# These are read here, and not by the code that all commands share.
_READ_HERE = ("waves", *_KNOWN_EDGES)


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "temporal",
        help="fit networks to repeated measures",
        usage="bgms temporal FILE [--person COLUMN] --time COLUMN [--out DIR] [options]",
        description="Fit the temporal, contemporaneous and between-person networks of a diary, a "
        "panel or one person's series. DIR receives a report (report.html), an edge table for each "
        "network (temporal.csv, contemporaneous.csv, between.csv) and other tables, figures (PNG "
        "and PDF), a methods paragraph (methods.txt) and the fit, for bgms report (fit.nc).",
        epilog="Example: bgms temporal diary.csv --person id --day day --time beep --out out",
        common=("--person", "--time", "--day", "--out", "--codebook", "--columns", "--exclude"),
    )
    parser.set_defaults(job=job)
    about = "The codebook's roles can say the same."
    add = parser.add_argument_group("study", about, argument_default=argparse.SUPPRESS).add_argument
    add("--person", metavar="COLUMN", help="whose each row is; leave it out for one person")
    add("--time", metavar="COLUMN", help="the number of the prompt or wave, or a timestamp")
    add("--day", metavar="COLUMN", help="the day or date, so that no lag crosses a night")
    add(
        "--waves",
        action="append",
        metavar="[ITEM=]LIST",
        help="for a row with all the waves of a person: their labels in the columns' names, as in "
        "pre,post,later, or for each item its columns, as in mood=m1,m2,m3",
    )
    for keyword, claim in _KNOWN_EDGES.items():
        add(
            f"--{keyword.replace('_', '-')}",
            type=_known_edge,
            action="append",
            metavar="NETWORK=A,B",
            help=f"a pair that is {claim} whatever the data say, as in temporal=a,b for a, and "
            "then b a step later. Repeat it for each pair",
        )
    flags.add_data_flags(parser, bgms.bgm_temporal)
    keywords.add_flags(
        parser, bgms.bgm_temporal, apart=("person", "time", "day", "moderators", *_READ_HERE)
    )
    flags.add_sensitivity_flag(flags.add_analysis_flags(parser), "three")


def job(options: argparse.Namespace) -> bgms.TemporalJob:
    fields = flags.analysis_fields(options, bgms.bgm_temporal)
    fields["options"] = partial(_keywords, options)
    return bgms.TemporalJob(
        **fields, overall=not options.no_overall, prior_sensitivity=options.prior_sensitivity
    )


def _keywords(options: argparse.Namespace, names: list[str]) -> Keywords:
    """The keywords that the flags ask for. In a wide panel, flags can name its items too."""
    found: Keywords = {}
    for keyword, entries in flags.given(options, _KNOWN_EDGES).items():
        found[keyword] = by_network = defaultdict(list)
        for network, pair in entries:
            by_network[network].append(pair)
    layout = None
    if "waves" in options:
        found["waves"] = _waves(options.waves)
        layout = declared(as_frame(pd.DataFrame(columns=names)), found["waves"])
    elif "time" not in options and "day" not in options:
        layout = recognised(names)
    if layout is not None:
        names = list(dict.fromkeys([*names, *map(str, layout.items)]))
        options = _excluding_by_wave(options, layout, names)
    hints = {
        name: x for name, x in annotations(bgms.bgm_temporal).items() if name not in _READ_HERE
    }
    return flags.fit_keywords(options, hints, names) | found


def _excluding_by_wave(
    options: argparse.Namespace, layout: Layout, names: list[str]
) -> argparse.Namespace:
    """To exclude an item is to exclude its columns, and what is left are the others' columns."""
    if "exclude" not in options:
        return options
    excluded = flags.named_columns(options.exclude, "--exclude", names)
    excluded += [str(name) for name, item in layout.item_of.items() if item in excluded]
    if "columns" not in options and "codebook" not in options:
        excluded += [name for name in names if name not in layout.item_of]
    return argparse.Namespace(**vars(options) | {"exclude": excluded})


def _waves(entries: list[str]) -> object:
    if len(entries) == 1 and "=" not in entries[0]:
        return flags.items(entries[0])
    parts = [entry.partition("=") for entry in entries]
    if not all(item and columns for item, _, columns in parts):
        raise ValueError(
            "Give --waves either once with the labels of the waves, as in pre,post,later, or once "
            "for each item, as in mood=m1,m2,m3."
        )
    return {item: [name or None for name in flags.items(columns)] for item, _, columns in parts}


def _known_edge(text: str) -> tuple[str, list[str]]:
    network, _, pair = text.partition("=")
    if network not in NETWORKS or len(ends := flags.items(pair) if pair else []) != 2:
        raise argparse.ArgumentTypeError(
            f"{text!r} must be one of {', '.join(NETWORKS)} and two columns, as in temporal=a,b"
        )
    return network, ends
