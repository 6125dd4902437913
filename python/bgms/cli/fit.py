"""``bgms fit``: from a data file to tables, figures and a methods paragraph."""

import argparse
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import bgms
from bgms.cli import options as flags
from bgms.cli.output import SAVED_FIT, check_folder, staged, write_csv
from bgms.results import scales, text
from bgms.results.groups import assign_groups
from bgms.results.summary import format_table

if TYPE_CHECKING:
    from bgms.plots import Drawing

_FORMATS = ("png", "pdf")
_FIGURES = ("evidence", "network", "intervals", "clusters")
_OUTPUTS = (
    *("edges.csv", "variables.csv", "methods.txt", SAVED_FIT),
    *(f"{figure}.{extension}" for figure in _FIGURES for extension in _FORMATS),
)


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "fit",
        help="fit a network to a data file",
        usage="bgms fit FILE --out DIR [options]",
        description="Fit a network to a file with a row for each observation. DIR receives the "
        "edge table (edges.csv), the coding (variables.csv), figures (PNG and PDF), a methods "
        "paragraph (methods.txt) and the fit, for bgms.load (fit.nc).",
        epilog="Example: bgms fit survey.sav --out results --exclude id --missing-values 7,9",
    )
    parser.set_defaults(run=run)
    flags.add_data_flags(parser)
    flags.add_model_flags(parser)
    flags.add_sampler_flags(parser)
    add = parser.add_argument_group("results").add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    add(
        "--evidence-threshold",
        type=float,
        default=10,
        metavar="BF",
        help="the Bayes factor that counts as evidence; 10 by default",
    )
    add(
        "--group",
        action="append",
        default=[],
        metavar="NAME=COLUMNS",
        help="colour these variables alike; repeat it for each group",
    )
    add("--quiet", action="store_true", help="print only warnings and errors")


def run(options: argparse.Namespace) -> None:
    threshold, folder = options.evidence_threshold, options.out.expanduser()
    if not 1 < threshold < float("inf"):
        raise ValueError(f"evidence_threshold must be a number above 1, not {threshold:g}.")
    table = flags.read_file(options)
    keywords = flags.fit_keywords(options, table)
    groups = _groups(options.group, keywords.get("columns", list(table.columns)))
    check_folder(folder, _OUTPUTS, options.file.expanduser())

    fit = bgms.bgm(table, display_progress=not options.quiet, **keywords)
    with staged(folder, _OUTPUTS) as stage:
        write_csv(_edge_table(fit, threshold), stage / "edges.csv")
        write_csv(fit.variables.reset_index(), stage / "variables.csv")
        (stage / "methods.txt").write_text(f"{fit.methods(threshold)}\n", encoding="utf-8")
        fit.save(stage / SAVED_FIT)
        _save_figures(fit, threshold, groups, stage)
        written = sorted(path.name for path in stage.iterdir())
    if not options.quiet:
        print(_report(fit, threshold))
        print(textwrap.fill(f"Written to {folder}: {', '.join(written)}", 100))


def _groups(entries: Sequence[str], names: Sequence[str]) -> dict[str, list[str]] | None:
    groups: dict[str, list[str]] = {}
    for entry in entries:
        group, _, members = entry.partition("=")
        if not members:
            raise ValueError(f"--group takes NAME=COLUMNS, as in mood=a,b,c, not {entry!r}.")
        groups.setdefault(group, []).extend(flags.column_list(members, names))
    assign_groups(groups, names)
    return groups or None


def _edge_table(fit: bgms.Fit, threshold: float) -> pd.DataFrame:
    """`fit.edges`, and then the estimates on each other scale that a pair has."""
    table = fit.edges(threshold)
    for scale in scales.available(fit):
        if scale != "weight":
            estimates = fit.edges(scale=scale)[["mean", "lower", "upper"]]
            table = table.join(estimates.add_prefix(f"{scale}_"))
    return table


def _save_figures(
    fit: bgms.Fit, threshold: float, groups: dict[str, list[str]] | None, folder: Path
) -> None:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    for name, drawing in _figures(fit, threshold, groups):
        for extension in _FORMATS:
            drawing.save(folder / f"{name}.{extension}")
        plt.close(drawing.figure)


def _figures(
    fit: bgms.Fit, threshold: float, groups: dict[str, list[str]] | None
) -> Iterator[tuple[str, "Drawing"]]:
    plot, settings = fit.plot, fit.settings
    yield "network", plot.network(evidence_threshold=threshold, groups=groups)
    yield "intervals", plot.intervals(evidence_threshold=threshold)
    if settings["edge_selection"]:
        yield "evidence", plot(evidence_threshold=threshold, groups=groups)
        if "sbm" in settings["edge_prior"]:
            yield "clusters", plot.clusters()


def _report(fit: bgms.Fit, threshold: float) -> str:
    """What a fit prints in Python, without the warnings, which have been shown already."""
    parts = [text.heading(fit, warnings=False), text.verdict_line(fit, threshold)]
    strongest = text.strongest_edges(fit, threshold)
    if len(strongest):
        title = "The largest weights ω, with 95% intervals:"
        parts.append(f"{title}\n{format_table(strongest, index=False)}")
    return "\n\n".join(parts) + "\n"
