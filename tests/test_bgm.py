"""What `bgm` returns, and what each of its options does."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bgms

SURVEY = bgms.datasets.anes96(discrete=True)
SMALL = SURVEY[["selfLR", "ClinLR", "educ", "vote"]].head(250)


def fit(data=SMALL, **options):
    return bgms.bgm(data, **{"seed": 1, "display_progress": False, **options})


def z_scores(first, second):
    """The differences between two fits' inclusion probabilities, in Monte Carlo errors."""
    a, b = first.summary().indicator, second.summary().indicator
    error = np.hypot(a["mcse"].to_numpy(), b["mcse"].to_numpy()) + 1e-3
    return np.abs(a["inclusion_probability"] - b["inclusion_probability"].to_numpy()) / error


@pytest.fixture(scope="module")
def survey():
    return fit(SURVEY)


def test_the_example_is_healthy_and_prints_its_coding(survey):
    assert survey.warnings == ()
    text = repr(survey)
    assert "7 variables, from 944 rows" in text
    assert "binary 0 < 1: vote" in text
    assert "seed 1" in text
    assert "TVnews (7)" in repr(survey.summary())


def test_tables_matrices_and_draws_agree(survey):
    edges = survey.edges(scale="weight")
    weights, indicators = survey.draws("pairwise"), survey.draws("indicator")
    assert list(zip(edges.a, edges.b, strict=True))[:7] == [
        *[("TVnews", name) for name in SURVEY.columns[1:]],
        ("selfLR", "ClinLR"),
    ]
    assert weights.dims == indicators.dims == ("chain", "draw", "edge")
    assert weights.shape == (4, 2000, 21)
    assert ((weights != 0) == (indicators == 1)).all()
    pooled = weights.to_numpy().reshape(-1, 21)
    np.testing.assert_allclose(edges["mean"], pooled.mean(axis=0), atol=1e-12)
    np.testing.assert_allclose(edges["sd"], pooled.std(axis=0, ddof=1), atol=1e-12)
    np.testing.assert_allclose(edges[["lower", "upper"]].T, np.quantile(pooled, [0.025, 0.975], 0))
    for edge in edges.itertuples():
        assert survey.pairwise.loc[edge.b, edge.a] == edge.mean
        assert survey.inclusion_probability.loc[edge.a, edge.b] == edge.inclusion_probability
    flips = indicators.diff("draw")
    np.testing.assert_array_equal(survey.summary().indicator["n01"], (flips == 1).sum(axis=(0, 1)))
    np.testing.assert_allclose(
        survey.summary().main["mean"], survey.draws("main").mean(axis=(0, 1))
    )


@pytest.mark.parametrize("threshold", [3, 10, 100])
def test_verdicts_follow_the_threshold(survey, threshold):
    edges = survey.edges(evidence_threshold=threshold)
    assert ((edges.verdict == "present") == (edges.log_bf >= np.log(threshold))).all()
    assert ((edges.verdict == "absent") == (edges.log_bf <= -np.log(threshold))).all()


def test_a_decisive_edge_has_a_finite_rough_bayes_factor_and_no_alarm():
    rng = np.random.default_rng(1)
    first = rng.integers(0, 5, 5000)
    second = np.clip(first + rng.integers(-1, 2, 5000), 0, 4)
    edge = fit(pd.DataFrame({"a": first, "b": second})).edges().iloc[0]
    assert 700 < edge.log_bf < np.inf
    assert edge.rough
    assert edge.verdict == "present"


def test_draws_depend_on_the_seed_and_not_on_threads():
    one, two, other = (fit(cores=1), fit(cores=2), fit(seed=2))
    assert one.draws("pairwise").equals(two.draws("pairwise"))
    assert one.summary().indicator.equals(two.summary().indicator)
    firsts = np.concatenate([result.draws("main")[:, 0, 0] for result in (one, other)])
    assert len(set(firsts)) == 8


def test_without_a_seed_one_is_drawn_and_recorded():
    with pytest.warns(bgms.SamplerWarning):
        first, second = fit(seed=None, iter=5), fit(seed=None, iter=5)
    with pytest.warns(bgms.SamplerWarning):
        again = fit(seed=first.seed, iter=5)
    assert first.seed != second.seed
    assert again.draws("main").equals(first.draws("main"))


def test_every_row_twice_at_half_weight_is_every_row_once_at_full_weight():
    once = fit(pseudolikelihood_weight=1)
    assert z_scores(once, fit(pd.concat([SMALL, SMALL]), cluster=False, seed=2)).max() < 4.5
    assert z_scores(once, fit()).max() > 10


def test_both_samplers_agree_and_keep_their_statistics():
    nuts, metropolis = fit(), fit(update_method="adaptive-metropolis", iter=8000)
    assert z_scores(nuts, metropolis).max() < 4.5
    assert set(nuts.sample_stats) >= {"diverging", "energy", "lp", "tree_depth", "step_size"}
    assert set(metropolis.sample_stats) == {"acceptance_rate", "edge_acceptance_rate"}
    assert metropolis.sample_stats.acceptance_rate.mean() == pytest.approx(0.44, abs=0.03)


def test_tuning_options_have_their_effects():
    default = fit().sample_stats
    assert fit(target_accept=0.98).sample_stats.step_size.mean() < default.step_size.mean()
    rate = fit(update_method="adaptive-metropolis", target_accept=0.25, iter=8000).sample_stats
    assert rate.acceptance_rate.mean() == pytest.approx(0.25, abs=0.03)
    with pytest.warns(bgms.SamplerWarning) as caught:
        plain = fit(learn_mass_matrix=False, nuts_max_depth=4, iter=100)
    assert plain.sample_stats.n_steps.max() == 15
    assert any("stopped at depth 4" in str(warning.message) for warning in caught)
    assert plain.warnings == tuple(str(warning.message) for warning in caught)


def test_a_short_warm_up_is_named():
    with pytest.warns(bgms.SamplerWarning, match="warm-up of 60"):
        assert fit(warmup=60).settings["warmup"] == 60


def test_a_narrow_prior_shrinks_what_it_governs():
    narrow = bgms.normal_prior(0.01)
    assert fit(interaction_prior=narrow).pairwise.abs().max(axis=None) < 0.05
    assert fit(threshold_prior=narrow).summary().main["mean"].abs().max() < 0.05
    assert fit().pairwise.abs().max(axis=None) > 0.3


def test_without_selection_every_edge_is_in_and_none_is_tested():
    result = fit(edge_selection=False)
    assert result.draws("indicator").all()
    assert (result.edges().inclusion_probability == 1).all()
    assert result.edges()[["log_bf", "verdict"]].isna().all(axis=None)
    assert "none is tested" in repr(result)


def test_shuffling_columns_only_shuffles_results_with_a_prior_by_pair():
    prior = pd.DataFrame(0.5, index=SMALL.columns, columns=SMALL.columns)
    prior.loc["ClinLR", "educ"] = prior.loc["educ", "ClinLR"] = 0.95
    order = ["vote", "educ", "selfLR", "ClinLR"]
    plain = fit(edge_prior=bgms.bernoulli_prior(prior.to_numpy()))
    by_name = fit(SMALL[order], edge_prior=bgms.bernoulli_prior(prior))
    assert list(by_name.pairwise.columns) == order
    assert by_name.summary().indicator.prior_probability["educ – ClinLR"] == pytest.approx(0.95)
    error = max(result.summary().indicator["mcse"].max() for result in (plain, by_name))
    difference = by_name.inclusion_probability - plain.inclusion_probability
    assert difference.abs().max(axis=None) < 4.5 * np.sqrt(2) * error
    even = fit(edge_prior=bgms.bernoulli_prior(0.5))
    assert plain.inclusion_probability.ClinLR.educ > even.inclusion_probability.ClinLR.educ + 0.2


def test_a_prior_by_pair_is_matched_by_whichever_labels_it_has():
    names, matrix = ["educ", "vote", "selfLR"], np.array([[0, 9, 1], [9, 0, 3], [1, 3, 0]]) / 10
    for prior in (pl.DataFrame(matrix, names), pd.DataFrame(matrix, index=names)):
        result = fit(SMALL[names[::-1]], edge_prior=bgms.bernoulli_prior(prior))
        np.testing.assert_allclose(result.summary().indicator.prior_probability, [0.3, 0.1, 0.9])


def test_variable_types_mix_freely():
    result = fit(variable_type={"ClinLR": "blume-capel"}, baseline_category={"ClinLR": 4})
    assert list(result.summary().main.index[5:9]) == [
        "selfLR (7)",
        "ClinLR (linear)",
        "ClinLR (quadratic)",
        "educ (2)",
    ]
    assert list(result.variables["type"]) == ["ordinal", "blume-capel", "ordinal", "binary"]


def test_listwise_deletion_is_the_fit_of_the_complete_rows():
    holed = SMALL.astype(float)
    holed.iloc[::10, 1] = np.nan
    result = fit(holed)
    assert "225 of 250 rows" in repr(result)
    assert result.draws("pairwise").equals(fit(holed.dropna()).draws("pairwise"))


def test_a_fit_arrives_whole_through_pickle(survey):
    copy = pickle.loads(pickle.dumps(survey))
    assert copy.edges().equals(survey.edges())
    assert copy.draws("main").equals(survey.draws("main"))
    assert copy.sample_stats.equals(survey.sample_stats)
    assert repr(copy) == repr(survey)


@pytest.mark.parametrize(
    ("error", "options"),
    [
        (ValueError, {"iter": 0}),
        (ValueError, {"iter": 10**9}),
        (TypeError, {"iter": 10.5}),
        (ValueError, {"warmup": -1}),
        (ValueError, {"chains": 0}),
        (ValueError, {"cores": 0}),
        (ValueError, {"seed": -1}),
        (TypeError, {"seed": "1"}),
        (ValueError, {"update_method": "hmc"}),
        (ValueError, {"update_method": "gibbs"}),
        (ValueError, {"target_accept": 1}),
        (ValueError, {"nuts_max_depth": 0}),
        (TypeError, {"learn_mass_matrix": "no"}),
        (TypeError, {"edge_selection": None}),
        (ValueError, {"pseudolikelihood_weight": 0}),
        (ValueError, {"pseudolikelihood_weight": float("nan")}),
        (TypeError, {"interaction_prior": "cauchy"}),
        (ValueError, {"interaction_prior": bgms.normal_prior(1e-30)}),
        (ValueError, {"threshold_prior": bgms.bernoulli_prior()}),
        (ValueError, {"edge_prior": bgms.normal_prior()}),
        (ValueError, {"edge_prior": bgms.bernoulli_prior(np.full((3, 3), 0.5))}),
        (ValueError, {"na_action": "drop"}),
        (TypeError, {"progress_callback": 3}),
    ],
    ids=str,
)
def test_a_bad_option_is_refused_by_name_before_sampling(error, options):
    calls = []
    with pytest.raises(error, match=next(iter(options))):
        fit(**{"progress_callback": lambda *step: calls.append(step), **options})
    assert not calls


@pytest.mark.parametrize("probability", [0, 1, [[0, 0.2], [0.3, 0]], [[0, 1], [1, 0]], [[0.5] * 2]])
def test_a_bad_inclusion_probability_is_refused(probability):
    with pytest.raises(ValueError, match="inclusion_probability"):
        bgms.bernoulli_prior(probability)
