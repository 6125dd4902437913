"""What `read_table` costs beside `pandas.read_csv`, on clean files of 100,000 rows."""

import tempfile
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd
from simulated import network_data

import bgms

CASES = {"20 items": (20, 0), "20 continuous": (0, 20), "10 of each": (10, 10)}


def main() -> None:
    print("Columns | pandas, seconds | Ours | Ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, kinds in CASES.items():
            network_data(100_000, *kinds).round(4).to_csv(path, index=False)
            readers = [partial(pd.read_csv, path), partial(bgms.read_table, path)]
            rounds = [[timeit(reader, number=1) for reader in readers] for _ in range(5)]
            theirs, ours = np.min(rounds, axis=0)
            print(f"{name} | {theirs:.3f} | {ours:.3f} | {ours / theirs:.1f}")


if __name__ == "__main__":
    main()
