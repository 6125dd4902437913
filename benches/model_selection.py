"""Continuous fits beside those of R's modelSelection, in one run and on one core.

    python benches/model_selection.py [VARIABLES ...]

Both get the same posterior: a standard normal slab on the precisions of standardised columns, an
exponential diagonal, and the true density as each edge's prior. The measure is that of peer.py.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import arviz
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from simulated import network_data

import bgms

R_SCRIPT = Path(__file__).with_suffix(".R")
# Its global proposal and its sampler: the most efficient choice, its default, and another.
SAMPLERS = [("none", "Gibbs"), ("regression", "Gibbs"), ("none", "LIT")]


def efficiency(indicators: NDArray[np.float64], seconds: float) -> dict[str, float]:
    """`indicators` is chain × draw × edge. An edge that never flips counts as one draw."""
    edges = np.moveaxis(indicators, 2, 0)
    sizes = [arviz.ess(edge, method="mean") if edge.std() else 1 for edge in edges]
    return {
        "CPU seconds": seconds,
        "ESS": np.median(sizes),
        "per second": np.median(sizes) / seconds,
    }


def compare(variables: int, folder: Path) -> pd.DataFrame:
    table, density = network_data(1000, 0, variables), 3 / (variables - 1)
    start = time.process_time()
    fit = bgms.bgm(
        table,
        margins="gaussian",
        interaction_prior=bgms.normal_prior(0.5),
        precision_scale_prior=bgms.exponential_prior(1),
        edge_prior=bgms.bernoulli_prior(density),
        precision_graph_prior="joint",
        delta=0,
        cores=1,
        seed=1,
        display_progress=False,
    )
    probabilities = fit.edges()["inclusion_probability"].to_numpy()
    seconds = time.process_time() - start
    undecided = np.flatnonzero((probabilities > 0.1) & (probabilities < 0.9))
    ours = np.asarray(fit.draws("indicator")[:, :, undecided], float)
    rows = {"bgms-rs": efficiency(ours, seconds)}

    table.to_csv(folder / "data.csv", index=False)
    a, b = (ends[undecided] + 1 for ends in np.triu_indices(variables, 1))
    pd.DataFrame({"a": a, "b": b}).to_csv(folder / "pairs.csv", index=False)
    # An iteration tries only 10 edges in each of √p columns. The slower samplers take minutes even
    # for 50 variables.
    samplers, iterations = (SAMPLERS, 20_000) if variables <= 50 else (SAMPLERS[:1], 5000)
    for sampler in samplers:
        command = ["Rscript", *map(str, [R_SCRIPT, folder, density, iterations, *sampler])]
        seconds = float(subprocess.check_output(command).split()[-1])
        theirs = np.fromfile(folder / "draws").reshape(len(undecided), -1).T[None]
        difference = np.abs(theirs.mean(axis=(0, 1)) - probabilities[undecided]).mean()
        rows[", ".join(sampler)] = efficiency(theirs, seconds) | {"mean difference": difference}
    found = pd.DataFrame(rows).T.rename_axis(f"{variables} variables, {len(undecided)} undecided")
    return found.assign(ratio=found["per second"].iloc[0] / found["per second"])


def main() -> None:
    warnings.simplefilter("ignore", bgms.BgmsWarning)
    # Neither side is timed while it loads its libraries.
    bgms.bgm(network_data(100, 0, 4), iter=100, display_progress=False).edges()
    with tempfile.TemporaryDirectory() as folder:
        for variables in map(int, sys.argv[1:] or [50, 200]):
            print(compare(variables, Path(folder)).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
