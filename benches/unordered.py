"""Default fits with unordered variables beside an installed mgm. Run it from the repository's root.

python -m benches.unordered speed FILE COLUMN...    # columns of text are unordered
python -m benches.unordered accuracy                # wrong and missed edges of both
"""

import argparse
import itertools

import numpy as np
import pandas as pd

from benches.mgm import Problem, time_both
from validation.unordered import ring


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
            problem = Problem(table, unordered)
            results = {"ours": problem.ours()[1]}
            results |= {f"mgm, {way}": problem.mgm(way)[0] for way in ("CV", "EBIC")}
            outcomes += [
                (method, "edges missed", ("edge", *pair) not in found)
                if pair in edges
                else (method, "zeros called edges", ("edge", *pair) in found)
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
    command.set_defaults(run=time_both)
    command = commands.add_parser("accuracy")
    command.add_argument("--replicates", type=int, default=10)
    command.add_argument("--rows", type=int, nargs="+", default=[500, 1500])
    command.set_defaults(run=accuracy)
    options = vars(parser.parse_args())
    options.pop("run")(**options)


if __name__ == "__main__":
    main()
