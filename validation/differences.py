"""How often a comparison calls equal weights different, and finds an edge that one group lacks."""

import dataclasses
import warnings
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import bgms
from validation.network import Floats, Network
from validation.tools import markdown

ORDER, DATA_SETS, LOST, OTHERS = 8, 40, 0.3, 0.2
# The numbers of discrete variables and of their categories.
KINDS = {"binary": (8, 2), "ordinal": (8, 4), "continuous": (0, 0), "mixed": (4, 4)}
# In a paired study, this share of the people draw their second row as they drew their first.
STEADY = 0.7


def ring(kind: str, rng: np.random.Generator) -> tuple[Network, Network]:
    """A ring of standardised weights 0.2, and one of 0.3 in the middle; and the same without that.

    In mixed data it joins a discrete variable to a continuous one.
    """
    (discrete, categories), middle = KINDS[kind], ORDER // 2
    wanted = OTHERS * np.roll(np.eye(ORDER), 1, axis=1)
    wanted[middle - 1, middle] = LOST
    wanted += wanted.T
    diagonal, upper = np.diag(-0.5 * (np.arange(ORDER) >= discrete)), np.triu_indices(ORDER, 1)

    def centred(weights: Floats) -> Network:
        """Every conditional is symmetric when the others are in the middle of their scales."""
        codes, top = np.arange(1, categories), categories - 1
        pulls = top * weights[:, :discrete].sum(axis=1)
        thresholds = [codes * (0.4 * (top - codes) - pull) for pull in pulls[:discrete]]
        means = np.linalg.solve(2 * (weights + diagonal)[discrete:, discrete:], pulls[discrete:])
        return Network(thresholds, weights + diagonal, means)

    weights = wanted / 2
    for _ in range(5):
        found = np.zeros_like(wanted)
        found[upper] = centred(weights).standardised_weights(rng)
        weights *= np.divide(wanted, found + found.T, where=wanted > 0, out=np.zeros_like(wanted))
    without = weights * (wanted != LOST)
    return centred(weights), centred(without)


def paired(first: Network, second: Network, rows: int, rng: np.random.Generator) -> list[Floats]:
    """Two rows of each person, each of which follows its network exactly."""
    seed, is_steady = rng.integers(2**63), rng.random((rows, 1)) < STEADY
    before, alike = (
        network.simulate(rows, np.random.default_rng(seed)) for network in (first, second)
    )
    return [before, np.where(is_steady, alike, second.simulate(rows, rng))]


@dataclasses.dataclass
class Tally:
    """Of many data sets: the verdicts of the pair in the middle and of the others, and overall."""

    middle: list[str] = dataclasses.field(default_factory=list)
    others: list[str] = dataclasses.field(default_factory=list)
    overall: list[str] = dataclasses.field(default_factory=list)

    def add(self, groups: list[Floats], types: list[str], seed: int, **design: Any) -> None:
        labels = np.repeat([0, 1], len(groups[0]))
        run: dict[str, Any] = {"iter": 400, "seed": seed, "cores": 1, "display_progress": False}
        options = {"variable_type": types, "chains": 1, "warmup": 100, **run, **design}
        with warnings.catch_warnings(action="ignore", category=bgms.BgmsWarning):
            fit = bgms.bgm_compare(np.vstack(groups), group=labels, **options)
            self.overall.append(fit.overall(**run).conclusion)
        verdicts = list(fit.edges()["verdict"])
        first, second = np.triu_indices(ORDER, 1)
        self.middle.append(
            verdicts.pop(np.argmax((first == ORDER // 2 - 1) & (second == first + 1)))
        )
        self.others += verdicts


def _share(values: list[str], *wanted: str, digits: int = 0) -> str:
    return f"{100 * pd.Series(values).isin(wanted).mean():.{digits}f}"


def _row(kind: str, rows: int, is_paired: bool) -> dict[str, object]:
    rng = np.random.default_rng(zlib.crc32(f"{kind} {rows} {is_paired}".encode()))
    (whole, lacking), (same, lost, unlinked) = ring(kind, rng), (Tally(), Tally(), Tally())
    design = {"cluster": np.tile(np.arange(rows), 2)} if is_paired else {}
    for seed in range(DATA_SETS):
        for tally, second in [(same, whole), (lost, lacking)]:
            groups = [whole.simulate(rows, rng), second.simulate(rows, rng)]
            groups = paired(whole, second, rows, rng) if is_paired else groups
            tally.add(groups, whole.types, seed, **design)
        if is_paired:
            unlinked.add(groups, whole.types, seed)
    return {
        "Data": kind,
        "Rows": rows,
        "One network: pairs different": _share(same.middle + same.others, "present", digits=1),
        "overall differ": _share(same.overall, "differ"),
        "Lost edge: different": _share(lost.middle, "present"),
        **({"without `cluster=`": _share(unlinked.middle, "present")} if is_paired else {}),
        "equal or negligible": _share(lost.middle, "absent", "negligible"),
        "overall differ, equal": ", ".join(
            _share(lost.overall, word) for word in ("differ", "equal")
        ),
    }


def report() -> Iterator[str]:
    for is_paired in (False, True):
        yield markdown(_row(kind, rows, is_paired) for kind in KINDS for rows in (100, 300, 1000))
