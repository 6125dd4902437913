"""Calibration and the posterior predictive check, on data that follow the model or break it."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import isotonic_regression
from scipy.stats import norm

import bgms

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

NAMES = ["$a$", "b", "c", "d", "e"]
TYPES = {
    "ordinal": ["ordinal"] * 5,
    "gaussian": ["continuous"] * 5,
    "mixed": ["ordinal", "continuous", "ordinal", "continuous", "ordinal"],
}


def fit(data, **options):
    quick = {"seed": 1, "iter": 200, "warmup": 200, "chains": 2, "display_progress": False}
    return bgms.bgm(data, **{**quick, **options})


def check(result, **options):
    return result.posterior_predictive_check(
        **{"ndraws": 200, "display_progress": False, **options}
    )


def from_model(model, rows=600, seed=1):
    chain = 0.25 * (np.eye(5, k=1) + np.eye(5, k=-1)) + 1.5 * np.eye(5)
    main = [[-0.5, -1.5] if kind == "ordinal" else [0] for kind in TYPES[model]]
    pairwise = pd.DataFrame(chain, NAMES, NAMES)
    return bgms.simulate_mrf(rows, None, None, pairwise, main, TYPES[model], seed=seed)


@pytest.fixture(scope="module")
def fits():
    return {model: fit(from_model(model)) for model in TYPES}


@pytest.mark.parametrize("model", TYPES)
def test_the_check_passes_on_data_from_the_model(fits, model):
    found = check(fits[model])
    assert found.passed
    assert "200 replicates: passed" in repr(found)
    assert len(found.plot().axes) == {"ordinal": 3, "gaussian": 2, "mixed": 4}[model]


def test_the_check_fails_when_some_give_the_same_answer_throughout():
    data = from_model("ordinal")
    data.iloc[:90] = 1
    found = check(fit(data))
    assert "sum_scores" in found.failed
    assert not found.tables["sum_scores"]["covered"][5]


@pytest.mark.parametrize("model", ["gaussian", "mixed"])
def test_both_checks_notice_a_skewed_variable(model):
    data = from_model(model)
    result = fit(data.assign(d=np.exp(data["d"])), margins="gaussian")
    assert "quantiles" in check(result).failed
    outside = result.calibration_check().summary["share_outside_band"]
    assert outside.idxmax() == "d"
    assert outside["d"] > 0.5


def test_the_observed_statistics_are_those_of_the_data():
    data = from_model("mixed", 150).round(1).assign(c=lambda data: data["c"] + 1)
    tables = check(fit(data)).tables
    observed = {name: table["observed"] for name, table in tables.items()}
    correlations = data.corr(method="spearman").stack()
    np.testing.assert_allclose(observed["correlations"], correlations[tables["correlations"].index])
    shares = data["c"].value_counts(normalize=True)
    assert observed["proportions"]["c"].to_dict() == pytest.approx(shares.to_dict())
    quantiles = observed["quantiles"]["d"]
    np.testing.assert_allclose(quantiles, data["d"].quantile(quantiles.index))
    sums = data[["$a$", "c", "e"]].sum(axis=1).value_counts(normalize=True)
    np.testing.assert_allclose(observed["sum_scores"], sums.reindex(range(1, 8), fill_value=0))


def test_a_seed_fixes_the_checks_on_any_number_of_threads(fits):
    result = fits["mixed"]
    one, two, other = (
        (check(result, **options).tables["quantiles"], result.calibration_check(**options).curves)
        for options in ({"cores": 1}, {"cores": 2}, {"seed": 2})
    )
    assert all(map(pd.DataFrame.equals, one, two))
    assert not any(map(pd.DataFrame.equals, one, other))


@pytest.mark.parametrize("model", TYPES)
def test_values_that_are_missing_at_random_raise_no_alarm(model):
    data = from_model(model).astype(float)
    # If it were missing in all these rows, it would be refused as a question that was never asked.
    data.loc[(data["c"] > data["c"].mean()) & (data.index % 5 > 0), "d"] = np.nan
    data.loc[::3, "b"] = np.nan
    result = fit(data, na_action="impute")
    assert check(result).passed
    assert result.predictability()[["mean", "lower", "upper"]].notna().all(axis=None)
    envelope = result.calibration_check(nrep=5000, probs=(0, 1), grid_size=11)
    assert not envelope.summary["share_outside_band"].any()


def test_the_curves_match_scipy(fits):
    result, new = fits["mixed"], from_model("mixed", 300, seed=2)
    found = result.calibration_check(new, ndraws=1, grid_size=21)
    predicted = result.predict(new, method="posterior-sample", ndraws=1)
    grid = np.linspace(0, 1, 21)

    probabilities = predicted["c"].cumsum(axis=1).to_numpy()[:, :2].ravel()
    events = (new[["c"]].to_numpy() <= [0, 1]).ravel()
    tied = pd.Series(events).groupby(probabilities).agg(["mean", "size"])
    fitted = isotonic_regression(tied["mean"], weights=tied["size"]).x
    np.testing.assert_allclose(found.curves["observed"]["c"], np.interp(grid, tied.index, fitted))
    ranks = norm.cdf(new["b"], predicted["b", "mean"], predicted["b", "sd"])
    np.testing.assert_allclose(found.curves["observed"]["b"], (ranks[:, None] <= grid).mean(axis=0))
    assert "new rows" in repr(found)
    assert "optimistic" in repr(result.calibration_check(nrep=2))


def test_the_band_holds_curves_from_the_model_as_often_as_it_says(fits):
    result, shares = fits["mixed"], []
    for seed in range(30):
        options = {"probs": (0.25, 0.75), "nrep": 50, "grid_size": 11, "ndraws": 1, "seed": seed}
        new = result.simulate(400, method="posterior-sample", ndraws=1, seed=100 + seed)
        curves = result.calibration_check(new, **options).curves.query("0.25 < predicted < 0.75")
        shares.append(curves["observed"].between(curves["lower"], curves["upper"]).mean())
    # Ties with an end of the band, and its 50 replicates, move the share by up to 0.03.
    assert abs(np.mean(shares) - 0.5) < 0.03 + 4.5 * np.std(shares) / np.sqrt(30)


def test_calibration_plots_the_worst_first_or_those_asked_for(fits):
    found = fits["ordinal"].calibration_check()
    assert found.summary["max_dev"].is_monotonic_decreasing
    assert [ax.get_title() for ax in found.plot().axes] == list(found.summary.index)
    [ax] = found.plot("$a$").axes
    assert not ax.title.get_parse_math()
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), found.curves["observed"]["$a$"])


def test_a_check_that_could_not_fail_is_refused(fits):
    with pytest.raises(ValueError, match="between 100 and"):
        check(fits["ordinal"], ndraws=50)
    with pytest.raises(ValueError, match="the fit has 40"):
        check(fit(from_model("gaussian"), iter=20))
    with pytest.raises(ValueError, match="two rising probabilities"):
        fits["ordinal"].calibration_check(probs=(0.9, 0.1))
