"""Time bgms-rs and an installed R bgms in one run, on the same data, posterior and iterations.

A case is one of those built in, or a data file. The measure is the median effective sample size of
the undecided edge indicators (present in 10% to 90% of the draws) for each CPU second of the whole
call, on one core.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import arviz
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from simulated import network_data

import bgms

R_SCRIPT = Path(__file__).with_suffix(".R")
Rscript = Callable[..., str]


def from_r(rscript: Rscript, name: str, folder: Path) -> pd.DataFrame:
    rscript("export", name, folder / "data.csv")
    return pd.read_csv(folder / "data.csv").drop(columns="group", errors="ignore").dropna()


# Each case has its data, and the more efficient of R's two samplers.
CASES: dict[str, tuple[Callable[[Rscript, Path], pd.DataFrame], str]] = {
    "wenchuan": (lambda rscript, folder: from_r(rscript, "Wenchuan", folder), "nuts"),
    "adhd": (lambda rscript, folder: from_r(rscript, "ADHD", folder), "nuts"),
    "mixed": (lambda *_: network_data(500, 6, 4, categories=4), "nuts"),
    "gaussian18": (lambda *_: network_data(400, 0, 18), "adaptive-metropolis"),
    "gaussian50": (lambda *_: network_data(1000, 0, 50), "adaptive-metropolis"),
}


def effective_sizes(indicators: NDArray[np.float64]) -> NDArray[np.float64]:
    share = indicators.mean(axis=(0, 1))
    undecided = np.flatnonzero((share > 0.1) & (share < 0.9))
    return np.array([arviz.ess(indicators[:, :, edge], method="mean") for edge in undecided])


def compare(
    name: str, method: str | None, rscript: Rscript, folder: Path, run: dict[str, int]
) -> dict[str, object]:
    make, better = CASES.get(name, (lambda *_: bgms.read_table(name).dropna(), "nuts"))
    table, method = make(rscript, folder), method or better
    target = {"pseudolikelihood_weight": 1, "standardize": False, "precision_graph_prior": "joint"}
    start = time.process_time()
    target |= dict.fromkeys(["interaction_prior", "means_prior"], bgms.normal_prior())
    target |= {"threshold_prior": bgms.beta_prime_prior(), "edge_prior": bgms.bernoulli_prior()}
    fit = bgms.bgm(
        table, margins="gaussian", cores=1, seed=1, display_progress=False, **target, **run
    )
    fit.edges()
    seconds = time.process_time() - start
    ours = np.asarray(fit.draws("indicator"), float)

    table.to_csv(folder / "data.csv", index=False)
    kinds = ",".join(variable.kind for variable in fit.data.variables)
    r_seconds = float(
        rscript("fit", folder / "data.csv", folder / "draws", kinds, method, *run.values())
    )
    theirs = np.fromfile(folder / "draws").reshape(ours.shape)

    sizes, r_sizes = effective_sizes(ours), effective_sizes(theirs)
    return {
        "data": "{} × {}".format(*table.shape),
        "R sampler": method,
        "R seconds": r_seconds,
        "R ESS": np.median(r_sizes),
        "seconds": seconds,
        "ESS": np.median(sizes),
        "ratio": np.median(sizes) / np.median(r_sizes) * r_seconds / seconds,
        "slowest edge": sizes.min() / r_sizes.min() * r_seconds / seconds,
        "mean difference": np.abs(ours.mean(axis=(0, 1)) - theirs.mean(axis=(0, 1))).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--r-method", choices=["nuts", "adaptive-metropolis"])
    for option, default in {"chains": 4, "warmup": 2000, "iter": 2000}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    options = parser.parse_args()

    def rscript(*arguments: object) -> str:
        command = [options.rscript, R_SCRIPT, *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    print(
        rscript("version"), f"against bgms-rs {bgms.__version__} on {bgms._core.instruction_set()}"
    )
    run = {option: getattr(options, option) for option in ("chains", "warmup", "iter")}
    warnings.simplefilter("ignore", bgms.SamplerWarning)
    # Neither side is timed while it loads its libraries.
    bgms.bgm(network_data(100, 2, 2), iter=100, display_progress=False).edges()
    with tempfile.TemporaryDirectory() as folder:
        rows = {
            Path(name).stem: compare(name, options.r_method, rscript, Path(folder), run)
            for name in options.cases or CASES
        }
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
