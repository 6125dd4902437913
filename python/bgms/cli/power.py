"""``bgms power``: what studies of each size can expect to find."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import bgms
from bgms.cli import options as flags
from bgms.cli import results
from bgms.cli.extras import Extras, file_names
from bgms.cli.output import check_folder, staged, write_csv
from bgms.results.tables import format_table
from bgms.settings import POWER
from bgms.terminal import printable

_NAME = "power"
_READING = (
    "Shares: of all edges and of the large ones that are found, of the zeros that are ruled out,\n"
    "and of all pairs that stay undecided. The last three are numbers of wrong verdicts."
)


def register(commands: Any) -> None:
    parser = commands.add_parser(
        _NAME,
        help="plan the size of a study",
        usage="bgms power FILE --rows SIZES [--out DIR] [options]",
        description="Simulate studies of each size, fit them, and print what they find. DIR "
        "receives the table (power.csv) and its figure, beside any earlier results.",
        epilog="Example: bgms power results/fit.nc --rows 250,500,1000",
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add(
        "file",
        metavar="FILE",
        type=Path,
        help="a saved fit (.nc), or a square table of partial correlations",
    )
    add("--rows", required=True, type=_sizes, metavar="SIZES", help="such as 250,500,1000")
    add(
        "--categories",
        type=int,
        metavar="N",
        help="the table has the weights of ordinal variables with so many categories",
    )
    for name, meaning in (("replicates", "studies of each size"), ("iter", "draws for each study")):
        meaning = f"{meaning}; %(default)d by default"
        add(f"--{name}", type=int, default=POWER[name], metavar="N", help=meaning)
    add("--seed", type=int, metavar="N", help="fixes the table")
    add("--cores", type=int, metavar="N", help="the most threads to use")
    results.add_common_flags(parser)


def run(options: argparse.Namespace) -> None:
    asked = {
        name: getattr(options, name) for name in ("rows", "replicates", "iter", "seed", "cores")
    }
    asked |= vars(flags.criteria(options)) | {"display_progress": not options.quiet}
    source, folder = options.file.expanduser(), options.out and options.out.expanduser()
    outputs, extras = file_names([_NAME], [_NAME]), Extras()
    if folder is not None:
        check_folder(folder, outputs, source, replace_earlier=False)
    if source.suffix == ".nc":
        table = _power_of_fit(_saved_fit(source, options), asked)
    else:
        table = bgms.power(**_written_network(source, options.categories), **asked)
    closing = "Add --out DIR for the table and its figure."
    if folder is not None:
        with staged(folder, replace_earlier=False, outdating=outputs) as stage:
            write_csv(table.reset_index(), stage / f"{_NAME}.csv")
        extras.draw([(_NAME, partial(bgms.plot_power, table, width=options.width))], folder)
        closing = printable(f"Written to {folder}: {', '.join([f'{_NAME}.csv', *extras.written])}")
    if not options.quiet:
        means = table.loc[:, ~table.columns.str.endswith("_mcse")].reset_index()
        title = "The means of {replicates} studies of each size, seed {seed}".format_map(
            table.attrs
        )
        print(title, format_table(means, index=False), _READING, "", closing, sep="\n")
    extras.raise_failures()


def _sizes(text: str) -> list[int]:
    try:
        return [int(size) for size in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} must be whole numbers, as in 250,500") from None


def _saved_fit(path: Path, options: argparse.Namespace) -> bgms.Fit:
    if options.categories is not None:
        raise ValueError("--categories is for a table of weights. A saved fit has its own.")
    if not isinstance(fit := bgms.load(path), bgms.Fit):
        raise ValueError(f"{path} is a comparison of groups, but power is that of one network.")
    return fit


def _power_of_fit(fit: bgms.Fit, asked: dict[str, Any]) -> pd.DataFrame:
    try:
        return fit.power(**asked)
    except ValueError as error:
        if "saved without" in str(error):
            error.add_note("To keep them in fit.nc, run bgms fit again with --keep-rows.")
        raise


def _written_network(path: Path, categories: int | None) -> dict[str, Any]:
    matrix = bgms.read_table(path)
    if matrix.shape[1] == len(matrix) + 1:
        # The first column names the rows.
        matrix = matrix.iloc[:, 1:]
    if matrix.shape[1] != len(matrix) or not all(map(pd.api.types.is_numeric_dtype, matrix.dtypes)):
        raise ValueError(
            f"{path} must hold a square matrix of numbers below a row of names, but has "
            f"{len(matrix)} rows of {matrix.shape[1]} columns. To plan from data, run bgms fit "
            "first, and give its fit.nc."
        )
    if categories is None:
        return {"partial_correlations": matrix}
    if categories < 2:
        raise ValueError(f"--categories must be at least 2, not {categories}.")
    return {"pairwise": matrix, "num_categories": categories - 1}
