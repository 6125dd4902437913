"""Prints the tables of docs/validation.md."""

import argparse
import time

from validation import (
    calibration,
    covariates,
    coverage,
    design,
    differences,
    graph_prior,
    lone_edge,
    moderators,
    monte_carlo,
    overall,
    power,
    predictability,
    unordered,
)

STUDIES = {
    "calibration": calibration.report,
    "graph-prior": graph_prior.report,
    "coverage": coverage.report,
    "lone-edge": lone_edge.report,
    "covariates": covariates.report,
    "design": design.report,
    "differences": differences.report,
    "overall": overall.report,
    "moderators": moderators.report,
    "unordered": unordered.report,
    "predictability": predictability.report,
    "power": power.report,
    "monte-carlo": monte_carlo.report,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m validation", description=__doc__)
    parser.add_argument("--only", choices=STUDIES, help="run one study and not all")
    only = parser.parse_args().only
    for name in [only] if only else STUDIES:
        start = time.process_time()
        print(f"## {name}", end="\n\n", flush=True)
        for block in STUDIES[name]():
            print(block, end="\n\n", flush=True)
        print(f"This took {time.process_time() - start:.0f} CPU seconds.", end="\n\n")


if __name__ == "__main__":
    main()
