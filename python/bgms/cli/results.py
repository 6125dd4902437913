"""What every command that samples does with its results."""

import argparse
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import bgms
from bgms.cli.output import SAVED_FIT, check_folder, staged, write_csv
from bgms.results import text

if TYPE_CHECKING:
    from bgms.plots import Drawing

_FORMATS = ("png", "pdf")
_TABLES = ("edges", "variables", "differences", "groups", "main_effects", "category_support")
_FIGURES = ("evidence", "network", "intervals", "clusters", "groups")
_OUTPUTS = (
    *("methods.txt", SAVED_FIT),
    *(f"{table}.csv" for table in _TABLES),
    *(f"{figure}.{extension}" for figure in _FIGURES for extension in _FORMATS),
)


def add_flags(parser: argparse.ArgumentParser, *, needs_folder: bool) -> Any:
    """Returns the function that adds further flags to their section."""
    add = parser.add_argument_group("results").add_argument
    add("--out", required=needs_folder, type=Path, metavar="DIR", help="the folder for the results")
    add(
        "--evidence-threshold",
        type=float,
        default=10,
        metavar="BF",
        help="the Bayes factor that counts as evidence; 10 by default",
    )
    add("--quiet", action="store_true", help="print only warnings and errors")
    return add


def check(options: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after a long run."""
    threshold = options.evidence_threshold
    if not 1 < threshold < float("inf"):
        raise ValueError(f"evidence_threshold must be a number above 1, not {threshold:g}.")
    if options.out is not None:
        check_folder(options.out.expanduser(), _OUTPUTS, options.file.expanduser())


def deliver(
    fit: bgms.Fit | bgms.Comparison,
    options: argparse.Namespace,
    tables: Iterable[tuple[str, pd.DataFrame]],
    figures: Iterable[tuple[str, "Drawing"]],
) -> None:
    """Write the folder, if one is wanted, and print what the fit would, less its warnings."""
    threshold, closing = options.evidence_threshold, "Add --out DIR for all tables and figures."
    if options.out is not None:
        folder = options.out.expanduser()
        with staged(folder, _OUTPUTS) as stage:
            _save_tables({"variables": fit.variables.reset_index(), **dict(tables)}, stage)
            (stage / "methods.txt").write_text(f"{fit.methods(threshold)}\n", encoding="utf-8")
            fit.save(stage / SAVED_FIT)
            _save_figures(figures, stage)
            written = sorted(path.name for path in stage.iterdir())
        closing = f"Written to {folder}: {', '.join(written)}"
    if not options.quiet:
        report = text.heading(fit, warnings=False), text.findings(fit, threshold)
        print(*report, textwrap.fill(closing, 100), sep="\n\n")


def _save_tables(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")


def _save_figures(figures: Iterable[tuple[str, "Drawing"]], folder: Path) -> None:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    for name, drawing in figures:
        for extension in _FORMATS:
            drawing.save(folder / f"{name}.{extension}")
        plt.close(drawing.figure)
