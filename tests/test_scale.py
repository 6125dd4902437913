"""The standardised weight is the partial correlation, and the default of every table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bgms
from validation.network import Network, symmetric

QUIET = {"seed": 1, "display_progress": False}
BRIEF = {**QUIET, "iter": 300, "chains": 2}
SURVEY = bgms.datasets.anes96()[["selfLR", "PID", "vote", "age"]]

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")


def pearson_partial(data):
    precision = np.linalg.inv(np.cov(data, rowvar=False))
    spreads = np.sqrt(np.diag(precision))
    return (-precision / np.outer(spreads, spreads))[np.triu_indices(len(precision), 1)]


@pytest.mark.parametrize("agreement", [0.6, 0.9, 0.98])
def test_two_binary_items_have_their_phi_coefficient_however_often_they_agree(agreement):
    rng = np.random.default_rng(1)
    first = rng.random(2000) < 0.4
    data = pd.DataFrame({"a": first, "b": first ^ (rng.random(2000) > agreement)})
    edge = bgms.bgm(data, **BRIEF).edges().iloc[0]
    # The prior shrinks by less than half a standard error.
    assert edge["mean"] == pytest.approx(data.corr().iloc[0, 1], abs=0.5 * edge["sd"])
    assert edge["upper"] <= 1


@pytest.mark.parametrize("gap", [0.5, 6])
def test_a_binary_and_a_continuous_variable_have_their_point_biserial_correlation(gap):
    rng = np.random.default_rng(1)
    sex = rng.integers(2, size=1000)
    data = pd.DataFrame({"sex": sex, "hormone": gap * sex + rng.normal(size=1000)})
    edge = bgms.bgm(data, **BRIEF).edges().iloc[0]
    assert edge["mean"] == pytest.approx(data.corr().iloc[0, 1], abs=0.5 * edge["sd"])


def test_skewed_items_have_the_partial_correlations_of_their_network():
    weights = symmetric(np.array([0.3, 0.25, 0, 0.1, 0.35, 0.2, 0, 0.2, 0.15, 0.1]), 5)
    weights[4, 4] = -0.5
    network = Network([np.array([-2.5, -5.5])] * 4, weights, np.zeros(1))
    rng = np.random.default_rng(1)
    fit = bgms.bgm(network.simulate(20_000, rng), edge_selection=False, **BRIEF)
    edges, truth = fit.edges(), network.standardised_weights(rng)
    assert (abs(edges["mean"] - truth) < 4 * np.hypot(edges["sd"], 0.03 * truth)).all()


def test_symptoms_read_like_their_pearson_partial_correlations():
    items = bgms.datasets.phq9().drop(columns=["gender", "age"]).dropna()
    fit = bgms.bgm(items, **BRIEF)
    ours, linear = fit.edges()["mean"], pearson_partial(fit.data.values)
    assert 0.85 < ours @ linear / (linear @ linear) < 1.05
    assert np.corrcoef(ours, linear)[0, 1] > 0.98


def test_every_table_has_the_standardised_scale_by_default():
    fit = bgms.bgm(SURVEY, **BRIEF)
    assert fit.edges().equals(fit.edges(scale="standardized"))
    assert fit.centrality().equals(fit.centrality(scale="standardized"))
    assert fit.centrality_draws().equals(fit.centrality_draws(scale="standardized"))
    for scale, matrix in [({}, fit.standardized), ({"scale": "weight"}, fit.pairwise)]:
        assert fit.to_networkx(**scale).edges["PID", "vote"]["weight"] == matrix.loc["PID", "vote"]

    groups = bgms.bgm_compare(SURVEY, group="vote", **BRIEF)
    first = groups.groups[0]
    tables = [groups.edges(), groups.difference(), groups.by_group(), groups.centrality(first)]
    tables += [groups.centrality_difference(), groups.group(first).edges()]
    assert all(table.attrs["scale"].startswith("standardised") for table in tables)
    by_group = groups.by_group()["mean"].to_numpy().reshape(2, -1)
    np.testing.assert_allclose(by_group[1] - by_group[0], groups.edges()["mean"], atol=1e-12)


def test_a_fit_that_0_1_0_saved_without_rows_says_which_scale_it_shows(tmp_path):
    fit = bgms.load(Path(__file__).parent / "saved" / "shared-2.nc")
    fit.save(tmp_path / "again.nc")
    for opened in (fit, bgms.load(tmp_path / "again.nc")):
        names = [table.attrs["scale"] for table in (opened.edges(), opened.centrality())]
        texts = [repr(opened), opened.methods(), opened.stability().scale]
        assert all("uncorrected" in text for text in names + texts)
    bgms.bgm(SURVEY, **BRIEF).save(tmp_path / "new.nc", data=False)
    assert "uncorrected" not in repr(bgms.load(tmp_path / "new.nc"))
