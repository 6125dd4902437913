"""Predictions and simulated data, against formulas that use only a fit's published parameters."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import bgms

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

# Monte Carlo checks allow this many standard errors.
LIMIT = 4.5
WEIGHTS = np.array([[0, 0.3, 0], [0.3, 0, -0.4], [0, -0.4, 0]])
PRECISION = np.array([[2, -0.9, 0], [-0.9, 1.5, 0.6], [0, 0.6, 1]])


def fit(data, **options):
    quick = {"seed": 1, "iter": 250, "warmup": 200, "chains": 2, "display_progress": False}
    return bgms.bgm(data, **{**quick, **options})


@pytest.fixture(scope="module")
def items():
    codes = bgms.simulate_mrf(400, pairwise=WEIGHTS, main=[[0, -1], [0.2], [0.5, 0]], seed=1)
    order = pd.CategoricalDtype(["never", "sometimes", "often"], ordered=True)
    return pd.DataFrame(
        {
            "odd": 2 * codes["V1"] + 1,
            "flag": codes["V2"] == 1,
            "often": pd.Categorical.from_codes(codes["V3"], dtype=order),
        }
    )


@pytest.fixture(scope="module")
def ordinal(items):
    return fit(items)


@pytest.fixture(scope="module")
def measures():
    values = np.random.default_rng(1).multivariate_normal(
        np.zeros(3), np.linalg.inv(PRECISION), 300
    )
    return pd.DataFrame(values * [1, 100, 0.01] + [0, 1000, -5], columns=["a", "b", "c"])


@pytest.fixture(scope="module")
def gaussian(measures):
    return fit(measures)


@pytest.fixture(scope="module")
def mixed(measures):
    high = (measures["a"] + np.random.default_rng(2).normal(size=300) > 0).astype(int)
    return fit(pd.DataFrame({"b": measures["b"], "high": high, "a": measures["a"]}))


def conditionals_of_first(result):
    """P(odd | the rest) as draw × row × category."""
    thresholds = result.draws("main").values.reshape(-1, 5)[:, :2]
    slopes = 2 * result.draws("pairwise").values.reshape(-1, 3)[:, :2] @ result.data.values[:, 1:].T
    logs = np.pad(thresholds, [(0, 0), (1, 0)])[:, None] + slopes[..., None] * np.arange(3)
    return logs, softmax(logs, axis=-1)


def test_probabilities_are_the_conditionals_at_the_means_or_over_the_draws(ordinal):
    logs, probabilities = conditionals_of_first(ordinal)
    plug_in = ordinal.predict()["odd"]
    assert list(plug_in.columns) == [1, 3, 5]
    np.testing.assert_allclose(plug_in, softmax(logs.mean(axis=0), axis=-1))
    for options, wanted in [
        ({}, probabilities.mean(axis=0)),
        ({"type": "sd"}, probabilities.std(axis=0)),
        ({"ndraws": 50}, probabilities[::10].mean(axis=0)),
    ]:
        found = ordinal.predict(variables="odd", method="posterior-sample", **options)
        np.testing.assert_allclose(found, wanted)


def test_the_users_codes_go_in_and_come_out(ordinal, items):
    new = ordinal.simulate(200, seed=1).set_axis(range(500, 700))
    assert new.dtypes.equals(items.dtypes)
    assert set(new["odd"]) == {1, 3, 5}
    probabilities, response = ordinal.predict(new), ordinal.predict(new, type="response")
    assert response.index.equals(new.index)
    assert list(probabilities["often"].columns) == ["never", "sometimes", "often"]
    for name in items:
        assert list(response[name]) == list(probabilities[name].idxmax(axis=1))
    alone = ordinal.predict(new[["often", "flag"]], "odd")
    pd.testing.assert_frame_equal(alone["odd"], probabilities["odd"], check_column_type=False)


@pytest.mark.parametrize("label", [int, "é{}".format])
def test_predictions_of_the_fitted_rows_keep_their_labels(items, label, tmp_path):
    shuffled = items.sample(200, random_state=1).rename(index=label)
    shuffled.iloc[3, 0] = np.nan
    fitted = fit(shuffled)
    fitted.save(tmp_path / "fit.nc")
    wanted = fitted.predict(shuffled.dropna())
    for found in (fitted, bgms.load(tmp_path / "fit.nc")):
        pd.testing.assert_frame_equal(found.predict(), wanted)


def test_a_missing_or_unseen_predictor_gives_nan_and_is_named(ordinal, items):
    new = items.head(3).assign(odd=[1, 4, np.nan])
    with pytest.warns(bgms.DataWarning) as caught:
        found = ordinal.predict(new, type="response")
    assert "'odd' has 4" in str(caught[0].message)
    assert "2 of 3 rows" in str(caught[1].message)
    assert found.isna().to_numpy().tolist() == [[False] * 3, *[[False, True, True]] * 2]


def test_gaussian_predictions_and_rows_are_in_the_units_of_the_data(gaussian, measures):
    spread, centred = measures.std().to_numpy(), (measures - measures.mean()).to_numpy()
    precision = gaussian.precision.to_numpy(copy=True)
    np.fill_diagonal(precision, 1 / gaussian.residual_variances)
    precision /= np.outer(spread, spread)
    found = gaussian.predict()
    wanted = measures - centred @ precision / precision.diagonal()
    np.testing.assert_allclose(found.xs("mean", axis=1, level=1), wanted, atol=1e-9)
    np.testing.assert_allclose(found["b", "sd"], precision[1, 1] ** -0.5)

    rows = gaussian.simulate(20_000, seed=1) - measures.mean()
    white = rows.to_numpy() @ np.linalg.cholesky(precision)
    assert np.abs(white.mean(axis=0)).max() < LIMIT / np.sqrt(20_000)
    assert np.abs(np.cov(white.T) - np.eye(3)).max() < LIMIT * np.sqrt(2 / 20_000)


def test_a_mixed_prediction_adds_the_variance_between_draws(mixed):
    row = ["b", "a"]
    scaling, (b, high, a) = mixed.scaling, mixed.data.values.T
    b = (b - scaling["center"]["b"]) / scaling["scale"]["b"]
    main = mixed.draws("main").stack(all=["chain", "draw"])
    mean_b, mean_a = (main.sel(parameter=f"{name} (mean)").values[:, None] for name in row)
    _, with_b, with_high = mixed.draws("pairwise").values.reshape(-1, 3, 1).transpose(1, 0, 2)
    variance = mixed.draws("residual_variance").sel(variable="a").values.reshape(-1, 1)
    means = mean_a + 2 * variance * (with_b * (b - mean_b) + with_high * high)
    found = mixed.predict(variables=["a"], method="posterior-sample")["a"]
    centre, unit = scaling.loc["a"]
    np.testing.assert_allclose(found["mean"], centre + unit * means.mean(axis=0))
    np.testing.assert_allclose(found["sd"], unit * np.sqrt(variance.mean() + means.var(axis=0)))
    explained = 1 - ((centre + unit * means - a) ** 2).mean(axis=1) / a.var()
    np.testing.assert_allclose(mixed.predictability().loc["a", "mean"], explained.mean())


def test_a_gaussian_mean_is_unbiased_when_values_are_missing_at_random():
    values = np.random.default_rng(1).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 2000)
    values[values[:, 0] > 0.3, 1] = np.nan
    assert np.nanmean(values[:, 1]) < -0.4
    rows = fit(values, na_action="impute").simulate(50_000, seed=1)
    # The regression estimate of that mean has a standard error of 0.03.
    assert abs(rows["V2"].mean()) < LIMIT * 0.03


def test_predictability_follows_its_definitions(ordinal):
    found, codes = ordinal.predictability(), ordinal.data.values
    expected = conditionals_of_first(ordinal)[1] @ np.arange(3)
    explained = 1 - ((expected - codes[:, 0]) ** 2).mean(axis=1) / codes[:, 0].var()
    assert found.loc["odd", "mean"] == pytest.approx(explained.mean())

    first = ordinal.predict(type="response", method="posterior-sample", ndraws=1)["flag"]
    flag = ordinal.predictability(ndraws=1).loc["flag"]
    accuracy, baseline = (first == codes[:, 1]).mean(), max(m := codes[:, 1].mean(), 1 - m)
    assert flag["measure"] == "normalised accuracy"
    assert [flag["accuracy"], flag["baseline"]] == pytest.approx([accuracy, baseline])
    assert flag["mean"] == pytest.approx((accuracy - baseline) / (1 - baseline))


@pytest.mark.parametrize("copies", [1, 4])
def test_the_interval_of_predictability_has_the_sampling_error_of_r_squared(copies):
    rows = 2000
    values = np.random.default_rng(1).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], rows)
    clusters = np.arange(rows).repeat(copies)
    found = fit(values[clusters], cluster=clusters).predictability()
    # The large-sample error of a squared correlation. The width has a relative error of 0.03 from
    # the draws, and of 0.03 from the fourth moments of the sample.
    error = 2 * 0.6 * (1 - 0.6**2) / np.sqrt(rows)
    np.testing.assert_allclose(found["upper"] - found["lower"], 3.92 * error, rtol=LIMIT * 0.042)


def test_the_upper_end_of_a_weak_predictability_is_that_of_its_correlation():
    rows = 400
    values = np.random.default_rng(1).multivariate_normal([0, 0], [[1, 0.15], [0.15, 1]], rows)
    upper = fit(values, edge_selection=False).predictability()["upper"]
    # On Fisher's scale, the Monte Carlo error of that quantile is a tenth of the standard error.
    errors = (np.arctanh(np.sqrt(upper)) - np.arctanh(np.corrcoef(values.T)[0, 1])) * np.sqrt(rows)
    np.testing.assert_allclose(errors, 1.96, atol=LIMIT * 0.1)


def test_incomplete_new_rows_are_not_scored(ordinal):
    new = ordinal.simulate(300, seed=1)
    holed = new.assign(odd=new["odd"].where(new.index >= 100))
    with pytest.warns(bgms.DataWarning, match="100 of 300 rows lack a value"):
        assert ordinal.predictability(holed).equals(ordinal.predictability(new[100:]))
    with pytest.raises(ValueError, match="2 complete rows"):
        ordinal.calibration_check(holed[:100])


def test_main_effects_with_a_misspelt_name_are_not_taken_by_position():
    weights = pd.DataFrame(0.0, list("ab"), list("ab"))
    with pytest.raises(ValueError, match="main names 'A'"):
        bgms.simulate_mrf(5, pairwise=weights, main=pd.DataFrame([[3], [-3]], ["b", "A"]))
    with pytest.raises(ValueError, match="main must have 2 entries"):
        bgms.simulate_mrf(5, pairwise=weights, main=pd.DataFrame([[3]], ["b"]))


@pytest.mark.parametrize("model", ["ordinal", "gaussian", "mixed"])
def test_a_seed_fixes_the_rows_on_any_number_of_threads_and_after_storing(model, request):
    result = request.getfixturevalue(model)
    options = {"nsim": 5000, "method": "posterior-sample", "ndraws": 3}
    rows = result.simulate(**options, cores=2)
    assert rows.index.names == ["draw", "row"]
    assert not rows.loc[0].equals(rows.loc[2])
    stored = pickle.loads(pickle.dumps(result))
    assert rows.equals(stored.simulate(**options, cores=1, seed=rows.attrs["seed"]))
    assert not rows.equals(result.simulate(**options))


def test_simulate_mrf_takes_names_padding_and_mixed_types():
    names = ["item", "scale", "y"]
    pairwise = pd.DataFrame([[0, 0.2, 0.25], [0.2, 0, 0], [0.25, 0, 4]], names, names)
    options = {
        "pairwise": pairwise,
        "num_categories": {"scale": 2},
        "variable_type": {"scale": "blume-capel", "y": "continuous"},
        "baseline_category": 1,
        "seed": 1,
    }
    rows = bgms.simulate_mrf(40_000, main=[[-0.5, np.nan], [0.3, -1], [2, np.nan]], **options)
    by_name = {"y": 2, "scale": [0.3, -1], "item": -0.5}
    assert rows.equals(bgms.simulate_mrf(40_000, main=by_name, **options))
    assert not rows.equals(bgms.simulate_mrf(40_000, main=by_name, iter=20, **options))

    # Integrating y out adds 2·0.25·2 + 2·0.25²/4 to the threshold of the item.
    item, score = np.mgrid[0:2, -1:2]
    wanted = softmax(item * (-0.5 + 1 + 1 / 32) + 0.3 * score - score**2 + 0.4 * item * score)
    found = pd.crosstab(rows["item"], rows["scale"], normalize=True).to_numpy()
    assert (np.abs(found - wanted) < LIMIT * np.sqrt(wanted / 40_000)).all()
    residuals = rows["y"] - (2 + 0.5 * rows["item"] / 4)
    assert abs(residuals.mean()) < LIMIT * 0.5 / 200
    assert abs(residuals.std() - 0.5) < LIMIT * 0.5 / np.sqrt(80_000)


def test_three_separate_modes_get_their_shares():
    # All low, all middle and all high are about as likely, with deep valleys between them.
    weight, states = 1.2, np.indices([3] * 8).reshape(8, -1).T
    main = np.array([0, 8.4 - 14 * weight, -28 * weight])
    pairs = states.sum(axis=1) ** 2 - (states**2).sum(axis=1)
    wanted = np.bincount(states[:, 0], softmax(main[states].sum(axis=1) + weight * pairs))
    rows = bgms.simulate_mrf(4000, pairwise=np.full((8, 8), weight), main=[main[1:]] * 8, seed=1)
    assert wanted.min() > 0.3
    assert np.abs(np.bincount(rows["V1"]) / 4000 - wanted).max() < LIMIT * np.sqrt(2 / 9 / 4000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairwise": np.triu(WEIGHTS)}, 'symmetric, but has 0.3 and 0 for "V1" and "V2"'),
        ({"pairwise": WEIGHTS[:2]}, "square"),
        ({"num_variables": 4}, "pairwise has 3 rows"),
        ({"num_categories": None}, "highest code of 'V1'"),
        ({"num_categories": 100}, "101 categories"),
        ({"main": [[0, 0], [0], [0, 0]]}, 'codes 1 to 2 for "V2"'),
        ({"main": {"V9": [0, 0]}}, "names 'V9'"),
        ({"main": np.full((3, 2), np.inf)}, "finite threshold"),
        ({"pairwise": 1e300 * WEIGHTS}, "effects of at most 1e9"),
        ({"variable_type": "blume-capel"}, "baseline code of 'V1'"),
        ({"variable_type": "continuous"}, "positive definite"),
        ({"num_states": 10**9}, "number of rows must be 1 to"),
    ],
)
def test_simulate_mrf_names_what_is_wrong(options, message):
    with pytest.raises(ValueError, match=message):
        bgms.simulate_mrf(**{"num_states": 5, "num_categories": 2, "pairwise": WEIGHTS, **options})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "even"}, "not 'even'"),
        ({"variables": []}, "not none"),
        ({"ndraws": 10}, "posterior-sample"),
        ({"type": "sd"}, "posterior-sample"),
        ({"newdata": pd.DataFrame({"odd": [1]})}, "'flag', which is not in the data"),
    ],
)
def test_predict_names_what_is_wrong(ordinal, options, message):
    with pytest.raises(ValueError, match=message):
        ordinal.predict(**options)
