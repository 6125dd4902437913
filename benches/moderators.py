"""Default moderated fits beside an installed mgm. Run it from the root of the repository.

python -m benches.moderators speed FILE MODERATOR COLUMN...
python -m benches.moderators accuracy    # wrong and missed changes and edges of both
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bgms
from validation import moderators as study

R_SCRIPT = Path(__file__).with_name("mgm_moderated.R")
SCENARIOS = {
    "One change": study.Scenario(change=study.CHANGE),
    "Curved means": study.NULLS["Curved means"],
    "Growing spreads": study.NULLS["Growing spreads"],
}
# The pairs that a method finds, as ("edge" or "change", a, b).
Found = set[tuple[str, str, str]]


def ours(table: pd.DataFrame, seed: int = 1) -> tuple[bgms.Fit, Found, float]:
    """The last column is the moderator."""
    start, moderator = time.perf_counter(), table.columns[-1]
    with warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning):
        fit = bgms.bgm(table, moderators=moderator, seed=seed, display_progress=False)
    tables = {"edge": fit.edges(), "change": fit.moderation(moderator).edges()}
    found = {
        (kind, a, b)
        for kind, edges in tables.items()
        for a, b in edges.loc[edges["verdict"] == "present", ["a", "b"]].to_numpy()
    }
    return fit, found, time.perf_counter() - start


def mgm(table: pd.DataFrame, selection: str = "CV") -> tuple[Found, float]:
    with tempfile.TemporaryDirectory() as folder:
        data, found = Path(folder, "data.csv"), Path(folder, "found.csv")
        table.to_csv(data, index=False)
        command = ["Rscript", str(R_SCRIPT), str(data), str(found), selection]
        seconds = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-1]
        return set(pd.read_csv(found).itertuples(index=False, name=None)), float(seconds)


def speed(file: str, moderator: str, columns: list[str]) -> None:
    table = pd.read_csv(file)[[*columns, moderator]].dropna()
    for name in table.select_dtypes(exclude="number"):
        table[name] = pd.factorize(table[name], sort=True)[0]
    for seed in range(1, 4):
        fit, _, seconds = ours(table, seed)
        print(
            f"{len(table)} rows, seed {seed}: {seconds:.1f} s, {fit.settings['iter']} draws, "
            f"{'; '.join(fit.warnings) or 'converged'}. mgm: {mgm(table)[1]:.1f} s",
            flush=True,
        )


def score(results: list[Found], is_moderated: bool) -> dict[str, str]:
    """The share of the true and of the other pairs that were found."""
    names, scores = study.NAMES, {}
    pairs = {(a, b) for k, a in enumerate(names) for b in names[k + 1 :]}
    ring = {tuple(sorted(pair)) for pair in zip(names, np.roll(names, 1).tolist(), strict=True)}
    for kind, true in {"change": {study.MIDDLE} if is_moderated else set(), "edge": ring}.items():
        for outcome, among in {"found": true, "wrong": pairs - true}.items():
            if hits := [(kind, *pair) in found for found in results for pair in among]:
                scores[f"{kind}s {outcome}"] = f"{np.mean(hits):.1%}"
    return scores


def accuracy(replicates: int, kinds: list[str]) -> None:
    for kind in kinds:
        for name, scenario in SCENARIOS.items():
            tables = study.data_sets(kind, scenario, np.random.default_rng(1), replicates)
            for method, results in {
                "ours": [ours(table)[1] for table in tables],
                "mgm, CV": [mgm(table)[0] for table in tables],
                "mgm, EBIC": [mgm(table, "EBIC")[0] for table in tables],
            }.items():
                print(kind, name, method, score(results, bool(scenario.change)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("speed")
    command.add_argument("file")
    command.add_argument("moderator")
    command.add_argument("columns", nargs="+")
    command.set_defaults(run=speed)
    command = commands.add_parser("accuracy")
    command.add_argument("--replicates", type=int, default=10)
    command.add_argument("--kinds", nargs="+", default=["continuous", "ordinal"])
    command.set_defaults(run=accuracy)
    options = vars(parser.parse_args())
    options.pop("run")(**options)


if __name__ == "__main__":
    main()
