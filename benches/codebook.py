"""What a proposed codebook costs beside reading its file, for 100,000 rows of 300 columns."""

import tempfile
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

import bgms

ROWS = 100_000
OFTEN = np.array(["never", "rarely", "sometimes", "often", "always"], dtype=object)


def answers(items: int, rng: np.random.Generator) -> pd.DataFrame:
    """Questionnaires of ten items from 1 to 5."""
    traits = np.repeat(rng.normal(size=(ROWS, items // 10)), 10, axis=1)
    codes = 1 + np.digitize(traits + rng.normal(size=traits.shape), [-1.5, -0.5, 0.5, 1.5])
    return pd.DataFrame(codes, columns=[f"Q{j // 10}_{j % 10}" for j in range(items)])


def export(rng: np.random.Generator) -> pd.DataFrame:
    """Items with a code for no answer, amid an identifier, dates, page times and comments."""
    items = answers(270, rng)
    times = pd.DataFrame(rng.lognormal(3, 1, (ROWS, 27)).round()).add_prefix("page")
    return pd.concat([items.mask(rng.random(items.shape) < 0.001, -9), times], axis=1).assign(
        case=range(ROWS),
        started=pd.date_range("2026", periods=ROWS, freq="min"),
        comment=[f"remark {k}" if k % 10 == 0 else "" for k in range(ROWS)],
    )


CASES = {
    "Items": lambda rng: answers(300, rng),
    "A raw export": export,
    "Items in words": lambda rng: answers(300, rng).apply(lambda codes: OFTEN[codes - 1]),
    "Measurements": lambda rng: pd.DataFrame(rng.normal(size=(ROWS, 300)).round(3)).add_prefix("v"),
}


def main() -> None:
    print("Columns | Reading, CPU seconds | Proposal | Ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, make in CASES.items():
            make(np.random.default_rng(1)).to_csv(path, index=False)
            rounds = []
            for _ in range(2):
                start = process_time()
                table, read = bgms.read_table(path), process_time()
                bgms.codebook(table)
                rounds.append([read - start, process_time() - read])
            reading, proposal = np.min(rounds, axis=0)
            print(f"{name} | {reading:.1f} | {proposal:.1f} | {proposal / reading:.1f}")


if __name__ == "__main__":
    main()
