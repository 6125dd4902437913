"""Verdicts from a few hundred rows of a large survey, judged by its other thousands.

    python -m validation.surveys FILE[:FIRST:LAST] ...

Each file is a table of numbers, of which the columns FIRST to LAST (from 1) are used.
"""

import sys

import numpy as np
import pandas as pd

import bgms
from validation.tools import fit_quietly, markdown

ROWS, SAMPLES = 300, 4


def judged(table: pd.DataFrame, rng: np.random.Generator) -> dict[str, tuple[int, int]]:
    """For one sample, how many claims of each kind are contradicted, and how many there are."""
    rows = table.iloc[rng.permutation(len(table))]
    types = {name: "ordinal" if table[name].nunique() <= 11 else "continuous" for name in table}
    edges = fit_quietly(rows[:ROWS], rng, variable_type=types, iter=500, chains=2)
    rest = fit_quietly(
        rows[ROWS:], rng, variable_type=types, edge_selection=False, iter=200, chains=1
    )
    found, held_out = (fit.edges() for fit in (edges, rest))
    truth, error, verdict = held_out["mean"], held_out["sd"], found["verdict"]
    is_clear, is_large = truth.abs() > 3 * error, truth.abs() > 0.1 + 2 * error
    events = {
        "Present, not borne out": (truth * np.sign(found["mean"]) < error)[verdict == "present"],
        "Absent, but a clear edge": is_clear[verdict == "absent"],
        "Negligible, but beyond 0.1": is_large[verdict == "negligible"],
        "Edges beyond 0.1 ruled out": verdict[is_large].isin(["absent", "negligible"]),
    }
    return {name: (int(wrong.sum()), len(wrong)) for name, wrong in events.items()}


def main(arguments: list[str]) -> None:
    counts = {}
    for argument in arguments:
        path, *ends = argument.split(":")
        columns = slice(int(ends[0]) - 1, int(ends[1])) if ends else slice(None)
        table, rng = bgms.read_table(path).iloc[:, columns].dropna(), np.random.default_rng(1)
        samples = pd.DataFrame(judged(table, rng) for _ in range(SAMPLES))
        counts[f"{path}, {len(table)} × {table.shape[1]}"] = samples.map(np.array).sum()
    counts["All"] = pd.DataFrame(counts).sum(axis=1)
    cells = {name: row.map("{0[0]}/{0[1]}".format) for name, row in counts.items()}
    print(markdown({"Survey": name, **row} for name, row in cells.items()))


if __name__ == "__main__":
    main(sys.argv[1:])
