"""Tables with both kinds of variable, and tables with holes."""

import numpy as np
import pandas as pd
import pytest

import bgms

SURVEY = bgms.datasets.anes96()[["age", "selfLR", "income", "vote", "educ"]]


def fit(data=SURVEY, **options):
    return bgms.bgm(data, **{"seed": 1, "display_progress": False, **options})


@pytest.fixture(scope="module")
def survey():
    return fit()


def assert_same_network(first, second):
    """Mean weights agree, pair by pair and by name, within Monte Carlo error."""
    errors = [
        result.posterior.pairs.matrix(result.summary().pairwise["mcse"])
        for result in (first, second)
    ]
    limit = 4.5 * (errors[0] ** 2 + errors[1] ** 2) ** 0.5 + 1e-12
    assert ((first.pairwise - second.pairwise).abs() <= limit).all(axis=None)


def test_types_are_inferred_and_shown_and_results_follow_the_columns(survey):
    assert survey.warnings == ()
    assert "continuous (as normal scores): age\n" in repr(survey)
    assert "continuous (as normal scores, censored at a floor or a ceiling): income" in repr(survey)
    assert list(survey.pairwise.columns) == list(SURVEY.columns)
    assert list(survey.precision.columns) == ["age", "income"]
    main = list(survey.draws("main").parameter.values)
    assert main[:2] == ["age (mean)", "selfLR (2)"]
    assert main[7:9] == ["income (mean)", "vote (1)"]


def test_only_the_related_pair_is_named_whatever_the_types_between():
    rng = np.random.default_rng(1)
    last = rng.integers(0, 3, 800)
    table = pd.DataFrame(
        {
            "first": last + rng.normal(size=800),
            "second": rng.integers(0, 4, 800),
            "third": rng.normal(size=800),
            "last": last,
        }
    )
    edges = fit(table).edges()
    assert edges.loc[edges.verdict == "present", ["a", "b"]].to_numpy().tolist() == [
        ["first", "last"]
    ]
    # y = x + noise has 2B/Θ = 1 with Θ = 1, and standardising multiplies B by the sd of y.
    assert edges["mean"][2] == pytest.approx(0.5 * table["first"].std(), abs=4 * edges["sd"][2])


def test_shuffling_columns_only_shuffles_results():
    prior = pd.DataFrame(0.5, index=SURVEY.columns, columns=SURVEY.columns)
    prior.loc["age", "vote"] = prior.loc["vote", "age"] = 0.99
    order = ["educ", "vote", "income", "selfLR", "age"]
    plain = fit(edge_prior=bgms.bernoulli_prior(prior.to_numpy()))
    shuffled = fit(
        SURVEY[order], edge_prior=bgms.bernoulli_prior(prior.loc[order, order].to_numpy())
    )
    assert plain.inclusion_probability.age.vote > 0.5
    assert_same_network(plain, shuffled)


def test_units_and_origins_do_not_matter(survey):
    assert_same_network(
        survey, fit(SURVEY.assign(age=SURVEY.age * 12.0, income=SURVEY.income + 1000.5), seed=2)
    )


def test_the_means_prior_governs_the_means(survey):
    narrow = fit(means_prior=bgms.normal_prior(0.1)).summary().main.loc["income (mean)"]
    wide = survey.summary().main.loc["income (mean)"]
    assert wide["upper"] < narrow["lower"] < narrow["upper"] < 0


def test_one_variable_of_each_kind_is_enough_and_has_an_exact_likelihood():
    half, whole = (fit(SURVEY[["income", "vote"]], pseudolikelihood_weight=w) for w in (0.5, 1))
    assert half.draws("pairwise").equals(whole.draws("pairwise"))
    assert half.edges().verdict[0] == "present"


def test_gibbs_is_refused_before_the_run():
    with pytest.raises(ValueError, match="update_method"):
        fit(update_method="gibbs")


@pytest.mark.parametrize("continuous", [(), ("b",), ("a", "c")])
def test_imputation_recovers_a_weight_that_deletion_gets_wrong(continuous):
    # a and b are independent. Whether c is missing depends on both, which are observed, so the
    # complete rows show them as related.
    rng = np.random.default_rng(1)
    rows = 1500
    a, b, c = (rng.normal(size=rows) for _ in range(3))
    table = pd.DataFrame({"a": a, "b": b, "c": c + 0.8 * a})
    for name in set(table) - set(continuous):
        table[name] = np.digitize(table[name], [-0.6, 0.6])
    truth = fit(table, edge_selection=False).edges().iloc[0]
    signs = np.sign(table.a - table.a.median()) * np.sign(table.b - table.b.median())
    holed = table.assign(c=table.c.mask((signs < 0) & (rng.random(rows) < 0.7)))

    deleted = fit(holed, edge_selection=False).edges().iloc[0]
    imputed = fit(holed, edge_selection=False, na_action="impute").edges().iloc[0]
    assert abs(imputed["mean"] - truth["mean"]) < truth["sd"]
    assert abs(deleted["mean"] - truth["mean"]) > 5 * truth["sd"]
