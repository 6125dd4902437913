"""How often the only edge of a network is ruled out. A learned density counts against it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from validation.tools import fit_quietly, markdown

VARIABLES, DATA_SETS = 15, 100


def _verdicts(weight: float, rows: int) -> dict[str, object]:
    rng, verdicts = np.random.default_rng(rows), []
    for _ in range(DATA_SETS):
        data = rng.standard_normal((rows, VARIABLES))
        data[:, 1] = weight * data[:, 0] + np.sqrt(1 - weight**2) * data[:, 1]
        verdicts.append(fit_quietly(data, rng, chains=1, iter=500).edges()["verdict"][0])
    counts = pd.Series(verdicts).value_counts()
    words = "present", "undecided", "negligible", "absent"
    return {"Weight": weight, "n": rows} | {word: counts.get(word, 0) for word in words}


def report() -> Iterator[str]:
    yield markdown(
        _verdicts(weight, rows) for weight in (0.1, 0.2, 0.3) for rows in (100, 300, 1000)
    )
