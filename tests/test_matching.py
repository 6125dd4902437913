"""Simulating from sparse and separated groups, and from the moments that a shared fit keeps."""

import re
import struct

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.special import expit

import bgms

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning", "ignore::bgms.DataWarning")

RUN = {"seed": 1, "iter": 100, "warmup": 150, "chains": 1, "display_progress": False}


def symptoms(rows, items, top):
    """Items from 0 to `top` that all follow one severity, from rare ones to common ones."""
    rng = np.random.default_rng(1)
    chances = expit(1.5 * rng.normal(size=(rows, 1)) + np.linspace(-3, -0.5, items))
    return pd.DataFrame(rng.binomial(top, chances)).add_prefix("x")


@pytest.fixture(scope="module", params=[(16, 1), (9, 3)], ids=["binary", "ordinal"])
def controls(request):
    """The network and the rows of those below a cut-off, some of whose symptoms never meet."""
    table = symptoms(260, *request.param)
    is_case = table.sum(axis=1) > 5
    rows = table[~is_case]
    assert (rows.T @ rows == 0).any(axis=None)
    return bgms.bgm_compare(table, group=is_case, **RUN).group(False), rows


def test_a_sparse_group_simulates_its_shares_and_covariances(controls):
    network, rows = controls
    simulated = network.simulate(50_000, seed=1).astype(float)
    products = [own.T @ own / len(own) for own in (simulated, rows)]
    # The prior may hold a sum back by about one person. Beyond that, a mean of products has the
    # Monte Carlo errors of these rows and of the 65,536 that the match was made with.
    errors = np.sqrt((simulated.T**2 @ simulated**2) / len(simulated) * (1 / 50_000 + 1 / 65_536))
    assert (abs(products[0] - products[1]) <= 1 / len(rows) + 4.5 * errors).all(axis=None)


def test_no_draw_of_a_sparse_group_has_a_mode_of_severe_cases(controls):
    network, rows = controls
    sets = network.simulate(len(rows), method="posterior-sample", ndraws=100, seed=1)
    means = sets.astype(float).sum(axis=1).groupby("draw").mean()
    # A new sample is as far from the truth as the data are.
    sums = rows.sum(axis=1)
    assert abs(means - sums.mean()).max() < 4.5 * np.sqrt(2) * sums.sem()


def numbers_in(path):
    """Every double in the CBOR of a saved fit."""
    checkpoint = xr.load_dataset(path)["checkpoint"].to_numpy().tobytes()
    found = re.findall(rb"(?=\xfb(.{8}))", checkpoint, re.DOTALL)
    return np.array([struct.unpack(">d", number)[0] for number in found])


@pytest.mark.parametrize("secret", ["the only yes", "the only one to tell two items apart"])
@pytest.mark.parametrize("compares", [False, True])
def test_a_shared_fit_keeps_no_covariances_that_are_one_persons_row(secret, compares, tmp_path):
    table = (symptoms(701, 5, 3) > 0).astype(int)
    table["last"] = 0 if secret == "the only yes" else table["x4"]
    table.loc[3, "last"] = 1 - table.loc[3, "last"]
    if compares:
        others = (symptoms(300, 6, 3) > 0).astype(int).set_axis(table.columns, axis=1)
        both = pd.concat([table, others], ignore_index=True)
        fit = bgms.bgm_compare(both, group=both.index > 700, **RUN)
    else:
        fit = bgms.bgm(table, **RUN)
    fit.save(tmp_path / "shared.nc", data=False)

    numbers, covariances = numbers_in(tmp_path / "shared.nc"), table.cov(ddof=0)
    is_kept = covariances.map(lambda own: np.isclose(numbers, own, rtol=1e-9, atol=0).any())
    assert is_kept.loc["x0", "x1":"x4"].all()
    assert not is_kept.loc["last", "x0":"x3"].any()

    shared = bgms.load(tmp_path / "shared.nc")
    simulated = (shared.group(False) if compares else shared).simulate(50_000, seed=1).astype(float)
    errors = np.sqrt(simulated.var() / len(simulated))
    assert (abs(simulated.mean() - table.mean()) < 1 / len(table) + 4.5 * errors).all()
