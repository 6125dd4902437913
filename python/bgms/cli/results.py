"""What every command that samples does with its results."""

import argparse
import textwrap
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import bgms
from bgms import atomic
from bgms.cli import options as flags
from bgms.cli.extras import Extras, Figures, file_names
from bgms.cli.output import SAVED_FIT, check_folder, staged, write_csv
from bgms.results import text
from bgms.results.edges import Scale
from bgms.results.groups import Groups
from bgms.results.overall import Overall
from bgms.settings import Criteria
from bgms.terminal import printable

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


def deliver(
    fit: bgms.Fit | bgms.Comparison,
    options: argparse.Namespace,
    criteria: Criteria,
    tables: Iterable[tuple[str, pd.DataFrame]],
    figures: Figures,
    overall: Callable[[], Overall] | None = None,
    groups: Groups | None = None,
) -> None:
    """Write the folder, if one is wanted, and print what the fit would, less its warnings.

    The `overall` test of a comparison runs once the fit is safe. `groups` are for the report.
    """
    closing = "Add --out DIR for the report, and all tables and figures."
    extras, folder = Extras(), options.out and options.out.expanduser()
    if folder is None:
        whole = overall and extras.attempt("the overall test", overall)
    else:
        written = _save_numbers(fit, criteria, tables, folder, data=options.keep_rows)
        try:
            if whole := overall and extras.attempt("the overall test", overall):
                extras.write("the overall test", folder, partial(_save_overall, whole))
            extras.draw(figures, folder)
            if not options.no_report:
                save = partial(_save_report, fit, options, criteria, groups, whole)
                extras.write("the report", folder, save)
        except BaseException as error:
            error.add_note(f"Not every figure was drawn. The fit and the tables are in {folder}.")
            raise
        closing = printable(f"Written to {folder}: {', '.join(sorted(written + extras.written))}")
    if not options.quiet:
        report = text.heading(fit.posterior, warnings=False), text.findings(fit.posterior, criteria)
        print(*report, *filter(None, [whole]), textwrap.fill(closing, 100), sep="\n\n")
    extras.raise_failures(folder and f"The fit and the tables are in {folder}.")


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
        atomic.write(stage / "methods.txt", f"{fit.methods(**vars(criteria))}\n")
        atomic.write(stage / "references.bib", fit.bibtex())
        return [path.name for path in stage.iterdir()]


def _save_overall(whole: Overall, stage: Path) -> None:
    evidence = {name: [getattr(whole, name)] for name in ("conclusion", "bf", "log_bf", "mcse")}
    evidence |= {"is_bound": [whole.is_bound], "methods": [whole.methods()]}
    strengths = [whole.strength_differences.reset_index(), whole.strengths.reset_index()]
    write_csv(pd.DataFrame(evidence), stage / "overall.csv")
    write_csv(pd.concat(strengths), stage / "strengths.csv")


def _save_report(
    fit: bgms.Fit | bgms.Comparison,
    options: argparse.Namespace,
    criteria: Criteria,
    groups: Groups | None,
    whole: Overall | None,
    stage: Path,
) -> None:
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
    write_report(fit.posterior, stage / _REPORT, request)
