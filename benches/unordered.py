"""Default fits with unordered variables beside an installed mgm. Run it from the repository's root.

python -m benches.unordered speed FILE COLUMN...    # columns of text are unordered
python -m benches.unordered accuracy                # wrong and missed edges of both
"""

import argparse
import itertools
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bgms
from validation.unordered import ring

R_SCRIPT = Path(__file__).with_name("mgm_unordered.R")
# mgm stops at a label that a fold of its cross-validation all but lacks, so rarer ones are merged.
FEWEST_ROWS = 20
Found = set[tuple[str, str]]


def ours(table: pd.DataFrame, unordered: list[str], seed: int) -> tuple[bgms.Fit, Found, float]:
    start, types = time.perf_counter(), dict.fromkeys(unordered, "unordered")
    with warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning):
        fit = bgms.bgm(table, variable_type=types, seed=seed, display_progress=False)
    present = fit.edges().query("verdict == 'present'")
    return fit, set(zip(present["a"], present["b"], strict=True)), time.perf_counter() - start


def mgm(table: pd.DataFrame, unordered: list[str], selection: str = "CV") -> tuple[Found, float]:
    """mgm has no ordinal type, so it takes ordered variables for Gaussian."""
    is_categorical = [name in unordered or table[name].nunique() == 2 for name in table]
    codes = {
        name: pd.factorize(table[name], sort=True)[0] for name in table.columns[is_categorical]
    }
    with tempfile.TemporaryDirectory() as folder:
        data, found = Path(folder, "data.csv"), Path(folder, "found.csv")
        table.assign(**codes).to_csv(data, index=False)
        types = "".join("c" if flag else "g" for flag in is_categorical)
        command = ["Rscript", str(R_SCRIPT), str(data), str(found), types, selection]
        seconds = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-1]
        return set(pd.read_csv(found).itertuples(index=False, name=None)), float(seconds)


def speed(file: str, columns: list[str], runs: int) -> None:
    table = pd.read_csv(file)[columns].dropna()
    unordered = list(table.select_dtypes(exclude="number"))
    for name in unordered:
        is_rare = table[name].map(table[name].value_counts()) < FEWEST_ROWS
        table[name] = table[name].mask(is_rare, "rare")
    for seed in range(1, runs + 1):
        fit, found, seconds = ours(table, unordered, seed)
        theirs, their_seconds = mgm(table, unordered)
        print(
            f"{len(table)} rows, seed {seed}: {seconds:.1f} s, {fit.settings['iter']} draws, "
            f"{'; '.join(fit.warnings) or 'converged'}, {len(found)} edges. "
            f"mgm: {their_seconds:.1f} s, {len(theirs)} edges, {len(found & theirs)} of them ours",
            flush=True,
        )


def accuracy(replicates: int, rows: list[int]) -> None:
    """Counts the pairs that have an unordered variable, in the data sets that mgm can fit."""
    unordered = ["x0", "x1", "x2"]
    pairs = [(f"x{a}", f"x{b}") for a, b in itertools.combinations(range(6), 2) if a < 3]
    for count in rows:
        rng, outcomes = np.random.default_rng(1), []
        while len(outcomes) < 3 * replicates * len(pairs):
            network = ring(rng)
            table, edges = (
                network.simulate(count, rng),
                {(f"x{a}", f"x{b}") for a, b in network.blocks},
            )
            if min(table[name].value_counts().min() for name in table) < 5:
                continue
            results = {"ours": ours(table, unordered, 1)[1]}
            results |= {f"mgm, {way}": mgm(table, unordered, way)[0] for way in ("CV", "EBIC")}
            outcomes += [
                (method, "edges missed", pair not in found)
                if pair in edges
                else (method, "zeros called edges", pair in found)
                for method, found in results.items()
                for pair in pairs
            ]
        errors = pd.DataFrame(outcomes, columns=["method", "error", "count"])
        print(f"{count} rows", errors.groupby(["error", "method"])["count"].agg(["sum", "size"]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("speed")
    command.add_argument("file")
    command.add_argument("columns", nargs="+")
    command.add_argument("--runs", type=int, default=1)
    command.set_defaults(run=speed)
    command = commands.add_parser("accuracy")
    command.add_argument("--replicates", type=int, default=10)
    command.add_argument("--rows", type=int, nargs="+", default=[500, 1500])
    command.set_defaults(run=accuracy)
    options = vars(parser.parse_args())
    options.pop("run")(**options)


if __name__ == "__main__":
    main()
