"""Default fits over time, alone and beside an installed mlVAR.

python benches/temporal.py speed FILE COLUMN...   # the file also has person, day and beep
python benches/temporal.py accuracy               # bias, coverage and false edges of both
python benches/temporal.py moderators             # wrong and found changes in the lags
python benches/temporal.py growth                 # time and memory as the rows grow
"""

import argparse
import multiprocessing
import resource
import subprocess
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from diaries import KEYS, Study

import bgms

R_SCRIPT = Path(__file__).with_name("mlvar.R")
DESIGNS = {
    "Diary": Study(60, 14, 5, missed=0.2),
    "Diary on a floor": Study(60, 14, 5, missed=0.2, cuts=(0.3, 1.3, 2.2, 3)),
    "Short series": Study(150, 1, 12),
    "Panel": Study(600, 1, 5, people_differ=False),
}
GROWING = [Study(people, 20, 5, variables=20, cuts=(-2, -0.7, 0.7, 2)) for people in (125, 500)]


def ours(
    table: pd.DataFrame, seed: int = 1, **options: Any
) -> tuple[bgms.TemporalFit, pd.DataFrame, float]:
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning):
        fit = bgms.bgm_temporal(
            table,
            person="person",
            day="day",
            time="beep",
            seed=seed,
            display_progress=False,
            **options,
        )
    edges = fit.edges()
    return fit, edges.assign(is_present=edges["verdict"] == "present"), time.perf_counter() - start


def mlvar(table: pd.DataFrame, cores: int = 1) -> tuple[pd.DataFrame, float]:
    with tempfile.TemporaryDirectory() as folder:
        data, edges = Path(folder, "data.csv"), Path(folder, "edges.csv")
        table.to_csv(data, index=False)
        command = ["Rscript", str(R_SCRIPT), str(data), str(edges), str(cores)]
        seconds = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-1]
        return pd.read_csv(edges), float(seconds)


def describe_run(fit: bgms.TemporalFit) -> str:
    return f"{fit.settings['iter']} draws, {'; '.join(fit.warnings) or 'converged'}"


def speed(file: str, columns: list[str]) -> None:
    table = pd.read_csv(file)[KEYS + columns]
    for seed in range(1, 5):
        fit, _, seconds = ours(table, seed)
        one, two = (mlvar(table, cores)[1] for cores in (1, 2))
        print(
            f"Seed {seed}: {seconds:.1f} s, {describe_run(fit)}. "
            f"mlVAR: {one:.1f} s on one core, and {two:.1f} s on two",
            flush=True,
        )


def score(study: Study, edges: pd.DataFrame) -> dict[str, str]:
    """How the `edges` of all replicates compare with the truth."""
    truth = {
        name: pd.DataFrame(weights, study.names, study.names)
        for name, weights in study.networks().items()
    }
    pairs = edges[["network", "a", "b"]].itertuples(index=False)
    edges = edges.assign(truth=[truth[network].loc[a, b] for network, a, b in pairs])
    edges["covered"] = edges["truth"].between(edges["lower"], edges["upper"])
    kind = edges["network"].mask(edges["a"] == edges["b"], "self-loops")
    scores = {}
    for name in ("self-loops", *truth):
        real = edges[(kind == name) & (edges["truth"] != 0)]
        coverage = f" ({real['covered'].mean():.0%})" if real["lower"].notna().all() else ""
        scores[name] = f"{real['mean'].mean():.2f}{coverage}"
    is_real, is_pair = edges["truth"] != 0, kind != "self-loops"
    scores["found"] = f"{edges['is_present'][is_real & is_pair].mean():.0%}"
    scores["false"] = f"{edges['is_present'][~is_real].mean():.1%}"
    return scores


def accuracy(replicates: int) -> None:
    for design, study in DESIGNS.items():
        tables = [study.sample(np.random.default_rng(seed)) for seed in range(replicates)]
        for method, edges_of in {
            "ours": lambda x: ours(x)[1],
            "mlVAR": lambda x: mlvar(x)[0],
        }.items():
            try:
                edges = pd.concat(map(edges_of, tables), ignore_index=True)
            except subprocess.CalledProcessError:
                print(design, method, "stops with an error", flush=True)
            else:
                print(design, method, score(study, edges), flush=True)


def trials(rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame]]:
    """Diaries of 80 people with a moderator m. It changes no lag but in the last."""
    study = Study(80, 14, 5, missed=0.2)
    table, names = study.sample(rng), study.names
    m = pd.Series(rng.normal(size=study.people)[table["person"] - 1], table.index)
    arm, scores = table["person"] % 2, table[names]
    for name, (moderator, answers) in {
        "Nothing": (m, scores),
        "Curved means": (m, scores.add(0.3 * m + 0.4 * m * m, axis=0)),
        "Growing spreads": (m, scores.mul(np.exp(0.3 * m), axis=0)),
        "An arm improves": (arm, scores.add(2 * arm * np.exp(-table["day"] / 5), axis=0)),
        "An arm drops at once": (arm, scores.sub(2 * arm * (table["day"] > 7), axis=0)),
        "An arm on the floor": (arm, scores.sub(arm, axis=0).clip(-0.5, 2.5).round()),
    }.items():
        yield name, table[KEYS].join(answers).assign(m=moderator)
    without = replace(study, lag=0).sample(rng)
    both = pd.concat([table[arm == 0], without[without["person"] % 2 == 1]], ignore_index=True)
    yield "An arm lacks the lags", both.assign(m=both["person"] % 2)


def moderators(replicates: int) -> None:
    changes = defaultdict(list)
    for seed in range(replicates):
        for name, table in trials(np.random.default_rng(seed)):
            fit = ours(table, moderators="m", chains=2, iter=500)[0]
            changes[name].append(fit.moderation("m").edges())
    for name, tables in changes.items():
        edges = pd.concat(tables)
        step = edges["b"].str[1:].astype(int) - edges["a"].str[1:].astype(int)
        is_changed = (step % Study.variables == 1) & name.endswith("the lags")
        for kind, rows in edges.groupby(np.where(is_changed, "changed", "constant")):
            found, mean = (rows["verdict"] == "present").sum(), rows["mean"].mean()
            print(f"{name}: {found} of {len(rows)} {kind} lags are moderated, by {mean:.2f}")


def measure(study: Study) -> str:
    table = study.sample(np.random.default_rng(1))
    fit, _, seconds = ours(table)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return f"{len(table)} rows: {seconds:.1f} s, {peak:.0f} MB, {describe_run(fit)}"


def growth() -> None:
    for study in GROWING:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            print(process.submit(measure, study).result(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("speed")
    command.add_argument("file")
    command.add_argument("columns", nargs="+")
    command.set_defaults(run=speed)
    for study in (accuracy, moderators):
        command = commands.add_parser(study.__name__)
        command.add_argument("--replicates", type=int, default=10)
        command.set_defaults(run=study)
    commands.add_parser("growth").set_defaults(run=growth)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
