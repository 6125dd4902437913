"""A pair is ruled out by its own rows, and not by the emptiness of the rest of the network."""

import numpy as np
import pandas as pd
import pytest

import bgms

QUIET = {"seed": 1, "display_progress": False}
RULED_OUT = ["absent", "negligible"]

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")


def lone_edge(weight, rows, columns=12, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    values[:, 1] = weight * values[:, 0] + np.sqrt(1 - weight**2) * values[:, 1]
    return pd.DataFrame(values).add_prefix("v")


def bounds(fit):
    return fit.summary().indicator["size_bound"].to_numpy()


def tail_at_even_odds(data, pair, size, **options):
    """P(|r| > size) and its error, from a fit in which that pair has even odds, and others low."""
    chances = np.full((data.shape[1],) * 2, 0.02)
    first, second = (ends[pair] for ends in np.triu_indices(data.shape[1], 1))
    chances[first, second] = chances[second, first] = 0.5
    fit = bgms.bgm(data, edge_prior=bgms.bernoulli_prior(chances), iter=2000, **options, **QUIET)
    beyond = abs(fit.draws("standardized").to_numpy()[..., pair]) > size
    batches = beyond.reshape(40, -1).mean(axis=1)
    return batches.mean(), batches.std(ddof=1) / np.sqrt(len(batches))


@pytest.mark.parametrize("kind", ["continuous", "ordinal", "skewed binary", "imputed"])
@pytest.mark.parametrize(
    "prior",
    [bgms.beta_bernoulli_prior(), bgms.bernoulli_prior(0.002), bgms.sbm_prior()],
    ids=["learned", "low", "blocks"],
)
def test_the_bound_is_that_of_a_fit_at_even_odds(kind, prior):
    data, options = lone_edge(0.12, 300), {}
    if kind == "imputed":
        data.loc[100:, "v1"], options = np.nan, {"na_action": "impute"}
    elif kind != "continuous":
        data = data.apply(np.digitize, bins=[-1, 0, 1] if kind == "ordinal" else [0.7])
    bound = bounds(bgms.bgm(data, edge_prior=prior, iter=1000, **options, **QUIET))
    for pair in (0, 12):
        tail, error = tail_at_even_odds(data, pair, bound[pair], **options)
        # The bound itself rests on as few as 100 sizes, of which a tenth or more lie beyond it.
        assert abs(tail - 0.05) < 4 * np.hypot(error, 0.05 * np.sqrt(0.9 / 10)), pair
        assert tail > 0.01


def test_a_lone_edge_is_seldom_ruled_out_although_its_bayes_factor_is_low():
    fits = [
        bgms.bgm(lone_edge(0.2, 100, 15, seed), iter=300, chains=2, **QUIET) for seed in range(30)
    ]
    by_factor_alone = sum(fit.edges(negligible_size=0)["verdict"][0] == "absent" for fit in fits)
    assert by_factor_alone >= 8
    # At a rate of 5%, more than 5 of 30 has a probability of 0.003.
    assert sum(fit.edges()["verdict"][0] in RULED_OUT for fit in fits) <= 5


def test_zeros_are_still_ruled_out_in_a_wide_network_in_which_they_are_hardly_ever_drawn():
    edges = bgms.bgm(lone_edge(0.5, 1500, 60), iter=200, chains=1, **QUIET).edges()
    assert edges["verdict"][0] == "present"
    assert edges["verdict"][1:].isin(RULED_OUT).mean() > 0.95


def test_a_lone_difference_is_not_talked_away_by_a_prior_that_learns():
    data = pd.concat([lone_edge(0.15, 80, 8), lone_edge(0, 80, 8, seed=1)])
    prior = bgms.beta_bernoulli_prior(1, 200)
    fit = bgms.bgm_compare(data, group=np.repeat([0, 1], 80), difference_prior=prior, **QUIET)
    assert (fit.edges()["inclusion_probability"] < 0.05).all()
    assert not fit.edges()["verdict"].isin(RULED_OUT).any()


def test_a_fit_without_its_rows_has_the_same_verdicts(tmp_path):
    data = lone_edge(0.15, 300).mask(np.random.default_rng(1).random((300, 12)) < 0.2)
    fit = bgms.bgm(data, na_action="impute", iter=300, **QUIET)
    fit.save(tmp_path / "shared.nc", data=False)
    np.testing.assert_array_equal(bounds(bgms.load(tmp_path / "shared.nc")), bounds(fit))
