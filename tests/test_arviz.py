"""The export to ArviZ, and our diagnostics against ArviZ's."""

import warnings

import numpy as np
import pytest

import bgms

with warnings.catch_warnings():
    # ArviZ 0.23 announces its successor on import, once a day.
    warnings.simplefilter("ignore", FutureWarning)
    az = pytest.importorskip("arviz")

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")


def fit_example(**options):
    table = bgms.datasets.anes96()[["ClinLR", "educ", "vote", "PID"]][:300]
    return bgms.bgm(table, seed=1, warmup=150, display_progress=False, **options)


@pytest.mark.parametrize("method", ["nuts", "adaptive-metropolis"])
@pytest.mark.parametrize(("chains", "length"), [(4, 200), (3, 201), (2, 31), (2, 30)])
def test_diagnostics_equal_those_of_arviz(method, chains, length):
    fit = fit_example(chains=chains, iter=length, update_method=method, edge_selection=False)
    data, summary = fit.to_arviz(), fit.summary()
    theirs = {
        "rhat": az.rhat(data),
        "ess": az.ess(data, method="bulk"),
        "ess_tail": az.ess(data, method="tail", prob=(0.05, 0.95)),
        "mcse": az.mcse(data, method="mean"),
    }
    compared_tails = 0
    for column, values in theirs.items():
        for name in ("main", "pairwise"):
            ours, wanted = summary[name][column].to_numpy(), values[name].to_numpy()
            if column == "ess_tail":
                # ArviZ's quantile between two equal draws can round to just below them.
                draws = fit.draws(name).to_numpy().reshape(-1, len(ours))
                tails = np.quantile(draws, [0.05, 0.95], axis=0)[:, None]
                untied = ((draws == tails).sum(axis=1) < 2).all(axis=0)
                compared_tails += untied.sum()
                ours, wanted = ours[untied], wanted[untied]
            np.testing.assert_allclose(ours, wanted, rtol=1e-8, err_msg=f"{column} of {name}")
    assert compared_tails


@pytest.mark.parametrize("length", [200, 201])
def test_r_hat_of_weights_that_are_sometimes_zero_equals_that_of_arviz(length):
    fit = fit_example(chains=3, iter=length)
    shares = fit.draws("indicator").mean(["chain", "draw"]).to_numpy()
    assert ((shares > 0) & (shares < 1)).sum() >= 2
    theirs = az.rhat(fit.to_arviz("pairwise").posterior["pairwise"][..., shares > 0].to_dataset())
    np.testing.assert_allclose(
        fit.edges(scale="weight")["rhat"][shares > 0], theirs["pairwise"], rtol=1e-8
    )


def test_arviz_gets_labelled_draws_and_the_statistics_of_the_sampler():
    fit = fit_example(chains=2, iter=50, edge_prior=bgms.beta_bernoulli_prior())
    data = fit.to_arviz()
    assert set(data.posterior.data_vars) == {"main", "pairwise", "indicator", "theta"}
    assert {"diverging", "energy", "lp", "tree_depth"} <= set(data.sample_stats.data_vars)
    table = az.summary(data, var_names=["pairwise"], kind="stats", round_to="none")
    assert table.loc["pairwise[vote – PID]", "mean"] == pytest.approx(
        fit.pairwise.loc["PID", "vote"]
    )
    assert set(fit.to_arviz("main").posterior.data_vars) == {"main"}


def assert_summarised(fit, names=None):
    """ArviZ's summary has a row for each quantity, with the mean of its draws."""
    data = fit.to_arviz(names)
    with warnings.catch_warnings():
        # An indicator that never changes has no R-hat, and ArviZ divides by its variance.
        warnings.simplefilter("ignore", RuntimeWarning)
        table = az.summary(data, round_to="none")
    draws = [fit.draws(name) for name in data.posterior.data_vars]
    means = [values.mean(["chain", "draw"]).to_numpy().ravel() for values in draws]
    np.testing.assert_allclose(table["mean"], np.concatenate(means))
    return table


@pytest.mark.parametrize("continuous", [[], ["ClinLR", "PID"], ["ClinLR", "educ", "vote", "PID"]])
@pytest.mark.filterwarnings("ignore::bgms.DataWarning")
def test_arviz_summarises_every_kind_of_network(continuous):
    types = dict.fromkeys(continuous, "continuous")
    fit = fit_example(chains=2, iter=50, variable_type=types, edge_prior=bgms.sbm_prior())
    assert "allocation[PID]" in assert_summarised(fit).index
    if continuous:
        table = assert_summarised(fit, ["precision", "partial_correlation", "pairwise"])
        assert "precision[ClinLR, PID]" in table.index


@pytest.mark.parametrize("groups", ["ab", "abc"])
def test_arviz_summarises_a_comparison(groups):
    table = bgms.datasets.anes96()[["selfLR", "vote", "PID"]][:300]
    fit = bgms.bgm_compare(
        table.assign(g=np.resize(list(groups), 300)),
        group="g",
        main_difference_selection=True,
        chains=2,
        iter=50,
        warmup=150,
        seed=1,
        display_progress=False,
    )
    assert "main_indicator[PID]" in assert_summarised(fit).index
