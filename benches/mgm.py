"""One table, fitted with the defaults of `bgm` and with those of an installed mgm."""

import subprocess
import tempfile
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import bgms

# mgm stops at a label that a fold of its cross-validation all but lacks, so rarer ones are merged.
FEWEST_ROWS = 20
# The pairs that a method finds, as ("edge" or "change", a, b).
Found = set[tuple[str, str, str]]


@dataclass(frozen=True)
class Problem:
    """If it `is_moderated`, the last column of the table is the moderator."""

    table: pd.DataFrame
    unordered: Sequence[str] = ()
    is_moderated: bool = False

    def ours(self, seed: int = 1) -> tuple[bgms.Fit, Found, float]:
        start, moderators = time.perf_counter(), [self.table.columns[-1]] * self.is_moderated
        with warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning):
            fit = bgms.bgm(
                self.table,
                variable_type=dict.fromkeys(self.unordered, "unordered"),
                moderators=moderators,
                seed=seed,
                display_progress=False,
            )
        tables = {"edge": fit.edges()}
        if self.is_moderated:
            tables["change"] = fit.moderation(*moderators).edges()
        found = {
            (kind, a, b)
            for kind, edges in tables.items()
            for a, b in edges.loc[edges["verdict"] == "present", ["a", "b"]].to_numpy()
        }
        return fit, found, time.perf_counter() - start

    def mgm(self, selection: str = "CV") -> tuple[Found, float]:
        """mgm has no ordinal type, so it takes ordered variables for Gaussian."""
        table = self.table
        categorical = [x for x in table if x in self.unordered or table[x].nunique() == 2]
        codes = {name: pd.factorize(table[name], sort=True)[0] for name in categorical}
        types = "".join("c" if name in categorical else "g" for name in table)
        with tempfile.TemporaryDirectory() as folder:
            data, found = Path(folder, "data.csv"), Path(folder, "found.csv")
            table.assign(**codes).to_csv(data, index=False)
            arguments = [Path(__file__).with_suffix(".R"), data, found, types, selection]
            command = ["Rscript", *map(str, [*arguments, self.is_moderated])]
            seconds = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-1]
            return set(pd.read_csv(found).itertuples(index=False, name=None)), float(seconds)


def time_both(file: str, columns: list[str], runs: int, is_moderated: bool = False) -> None:
    """Columns of text are unordered."""
    table = pd.read_csv(file)[columns].dropna()
    unordered = list(table.select_dtypes(exclude="number"))
    for name in unordered:
        is_rare = table[name].map(table[name].value_counts()) < FEWEST_ROWS
        table[name] = table[name].mask(is_rare, "rare")
    problem = Problem(table, unordered, is_moderated)
    for seed in range(1, runs + 1):
        (fit, found, seconds), (theirs, their_seconds) = problem.ours(seed), problem.mgm()
        print(
            f"{len(table)} rows, seed {seed}: {seconds:.1f} s, {fit.settings['iter']} draws, "
            f"{'; '.join(fit.warnings) or 'converged'}, {len(found)} found. "
            f"mgm: {their_seconds:.1f} s, {len(theirs)} found, {len(found & theirs)} of them ours",
            flush=True,
        )
