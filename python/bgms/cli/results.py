"""What every command that samples does with its results."""

import argparse
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import bgms
from bgms.cli import options as flags
from bgms.cli.output import SAVED_FIT, check_folder, staged, write_csv
from bgms.results import text
from bgms.results.edges import Scale
from bgms.results.groups import Groups
from bgms.results.overall import Overall
from bgms.settings import Criteria
from bgms.terminal import printable

if TYPE_CHECKING:
    from bgms.plots import Drawing

_FORMATS = ("png", "pdf")
_REPORT = "report.html"
_ALWAYS_WRITTEN = (SAVED_FIT, "methods.txt", "references.bib", "variables.csv")


def add_common_flags(parser: argparse.ArgumentParser) -> Any:
    """Returns the function that adds further flags to their section."""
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


def add_flags(parser: argparse.ArgumentParser) -> Any:
    """The same for a command that fits a file."""
    add = add_common_flags(parser)
    add(
        "--no-data",
        action="store_true",
        help="leave the rows out of fit.nc, so that it can be shared",
    )
    add("--no-report", action="store_true", help=f"leave out {_REPORT}, and the checks in it")
    return add


def check(options: argparse.Namespace, tables: Iterable[str], figures: Iterable[str]) -> None:
    """Refuse now what would fail after a long run, given the names that it may `deliver`."""
    if options.out is not None:
        outputs = [*_ALWAYS_WRITTEN, *file_names(tables, figures)]
        outputs += [_REPORT] * (not options.no_report)
        outputs += ["covariate_effects.csv"] * ("covariates" in options)
        folder = options.out.expanduser()
        check_folder(folder, outputs, options.file.expanduser())
        if "checkpoint" in options:
            checkpoint = options.checkpoint.expanduser().resolve()
            if checkpoint in [(folder / name).resolve() for name in outputs]:
                raise ValueError(
                    f"--checkpoint cannot be {checkpoint.name}, which is one of the results."
                )
            if checkpoint.parent == folder.resolve():
                folder.mkdir(parents=True, exist_ok=True)


def file_names(tables: Iterable[str], figures: Iterable[str]) -> list[str]:
    pictures = (f"{figure}.{extension}" for figure in figures for extension in _FORMATS)
    return [*(f"{table}.csv" for table in tables), *pictures]


def deliver(
    fit: bgms.Fit | bgms.Comparison,
    options: argparse.Namespace,
    criteria: Criteria,
    tables: Iterable[tuple[str, pd.DataFrame]],
    figures: Iterable[tuple[str, "Drawing"]],
    overall: Callable[[], Overall] | None = None,
    groups: Groups | None = None,
) -> None:
    """Write the folder, if one is wanted, and print what the fit would, less its warnings.

    The `overall` test of a comparison runs once the fit is safe. `groups` are for the report.
    """
    closing = "Add --out DIR for the report, and all tables and figures."
    if options.out is None:
        whole = overall and overall()
    else:
        folder = options.out.expanduser()
        written = _save_numbers(fit, criteria, tables, folder, data=not options.no_data)
        try:
            if whole := overall and overall():
                written += _save_overall(whole, folder)
            written += save_figures(figures, folder)
            if not options.no_report:
                written += _save_report(fit, options, criteria, groups, whole)
        except BaseException as error:
            error.add_note(f"Not every figure was drawn. The fit and the tables are in {folder}.")
            raise
        closing = printable(f"Written to {folder}: {', '.join(sorted(written))}")
    if not options.quiet:
        report = text.heading(fit.posterior, warnings=False), text.findings(fit.posterior, criteria)
        print(*report, *filter(None, [whole]), textwrap.fill(closing, 100), sep="\n\n")


def edge_table(
    fit: bgms.Fit | bgms.Comparison, criteria: Criteria, others: Iterable[Scale]
) -> pd.DataFrame:
    """`fit.edges`, and then the estimates on the `others` scales."""
    table = fit.edges(**vars(criteria))
    for scale in others:
        table = table.join(
            fit.edges(scale=scale)[["mean", "lower", "upper"]].add_prefix(f"{scale}_")
        )
    return table


def _save_numbers(
    fit: bgms.Fit | bgms.Comparison,
    criteria: Criteria,
    tables: Iterable[tuple[str, pd.DataFrame]],
    folder: Path,
    *,
    data: bool,
) -> list[str]:
    """The fit goes first, since all else can be made again from it."""
    with staged(folder, replace_earlier=True) as stage:
        fit.save(stage / SAVED_FIT, data=data)
        common = [("variables", fit.variables.reset_index())]
        if fit.posterior.data.design.covariates:
            common.append(("covariate_effects", fit.covariate_effects()))
        for name, table in [*common, *tables]:
            write_csv(table, stage / f"{name}.csv")
        (stage / "methods.txt").write_text(f"{fit.methods(**vars(criteria))}\n", encoding="utf-8")
        (stage / "references.bib").write_text(fit.bibtex(), encoding="utf-8")
        return [path.name for path in stage.iterdir()]


def _save_overall(whole: Overall, folder: Path) -> list[str]:
    evidence = {name: [getattr(whole, name)] for name in ("conclusion", "bf", "log_bf", "mcse")}
    evidence |= {"is_bound": [whole.is_bound], "methods": [whole.methods()]}
    strengths = [whole.strength_differences.reset_index(), whole.strengths.reset_index()]
    with staged(folder, replace_earlier=False) as stage:
        write_csv(pd.DataFrame(evidence), stage / "overall.csv")
        write_csv(pd.concat(strengths), stage / "strengths.csv")
        return [path.name for path in stage.iterdir()]


def _save_report(
    fit: bgms.Fit | bgms.Comparison,
    options: argparse.Namespace,
    criteria: Criteria,
    groups: Groups | None,
    whole: Overall | None,
) -> list[str]:
    from bgms.report import Request, write_report

    reading = [flags.reading_code(options)]
    if getattr(options, "keep_groups", None) is not None:
        reading.append(f"data = data[data[{options.group!r}].isin({list(fit.posterior.groups)!r})]")
    request = Request(
        groups=groups,
        criteria=criteria,
        overall=whole or False,
        cores=getattr(options, "cores", None),
        display_progress=not options.quiet,
        reading=tuple(reading),
    )
    with staged(options.out.expanduser(), replace_earlier=False) as stage:
        return [write_report(fit.posterior, stage / _REPORT, request).name]


def save_figures(figures: Iterable[tuple[str, "Drawing"]], folder: Path) -> list[str]:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    written = []
    for name, drawing in figures:
        files = [f"{name}.{extension}" for extension in _FORMATS]
        with staged(folder, replace_earlier=False) as stage:
            for file in files:
                drawing.save(stage / file)
        plt.close(drawing.figure)
        written += files
    return written
