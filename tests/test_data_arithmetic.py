"""What follows from arithmetic or from the questionnaire's rules is not fitted as an edge."""

import numpy as np
import pandas as pd
import pytest

from bgms import DataError, DataWarning
from bgms.data import code_table

pytestmark = pytest.mark.filterwarnings("ignore::bgms.CategoryWarning")

ROWS = 400


def draw(seed=0):
    return np.random.default_rng(seed)


def items(rows=ROWS, count=6, noise=1.0):
    latent = draw().normal(size=(rows, 1)) + noise * draw(1).normal(size=(rows, count))
    return pd.DataFrame(np.digitize(latent, [-1.5, -0.5, 0.5, 1.5])).add_prefix("q")


@pytest.mark.parametrize(
    "score",
    [
        lambda t: t.sum(axis=1),
        lambda t: t.iloc[:, :3].mean(axis=1).round(1),
        lambda t: pd.Categorical(t["q0"] + t["q1"], ordered=True),
    ],
)
def test_a_score_among_the_covariates_is_refused(score):
    with pytest.raises(DataError, match=r"(?s)'score' is a total.*'q0', 'q1'.*covariates="):
        code_table(items().assign(score=score), covariates=["score"])


def test_a_total_is_refused_beside_items_that_are_covariates():
    with pytest.raises(DataError, match="'score' is a total"):
        code_table(items().assign(score=lambda t: t.sum(axis=1)), covariates=["q0", "q1"])


def test_a_total_among_the_covariates_may_count_items_that_are_left_out():
    table = items().assign(score=lambda t: t.sum(axis=1), rest=lambda t: t["q4"] + t["q5"])
    options = {"columns": ["q0", "q1", "q2", "q3"]}
    with pytest.raises(DataError, match=r"'score' is a total or a mean of 'q0'.*'q5'"):
        code_table(table, covariates=["score"], **options)
    assert len(code_table(table, covariates=["rest"], **options).names) == 4


def test_covariates_may_nearly_determine_each_other():
    year = draw().integers(1950, 2000, ROWS)
    table = items().assign(year=year, square=year**2.0 + 0.5)
    assert len(code_table(table, covariates=["year", "square"]).design.covariates) == 2


@pytest.mark.parametrize("count", [30, 120])
@pytest.mark.parametrize(
    "score",
    [
        lambda t: t.sum(axis=1),
        lambda t: t.iloc[:, 4:14].mean(axis=1).round(2),
        lambda t: t["q2"] + t["q11"] - t["q17"] + t["q25"],
        lambda t: t[["q2", "q11", "q17"]].mean(axis=1).round(1),
    ],
)
def test_a_score_in_a_wide_table_is_refused(count, score):
    with pytest.raises(DataError, match=r"'score' is a total.*'q11'") as caught:
        code_table(items(50, count).assign(score=score), variable_type="continuous")
    assert str(caught.value).count("Column") == 1


def test_a_wide_table_of_like_items_has_no_total():
    assert len(code_table(items(40, 60, noise=0.3), variable_type=["ordinal"] * 60).names) == 60
    assert len(code_table(draw().normal(size=(20, 300))).names) == 300


@pytest.mark.parametrize(
    ("levels", "dropped", "tick"), [(3, 1, 1), (4, 1, 1), (4, 1, 0), (4, 0, 1), (15, 1, 1)]
)
def test_the_dummies_of_one_question_are_refused(levels, dropped, tick):
    answers = np.eye(levels)[draw().integers(levels, size=ROWS), dropped:]
    dummies = pd.DataFrame(answers == tick).add_prefix("d")
    table = pd.concat([items(), dummies], axis=1)
    with pytest.raises(DataError) as caught:
        code_table(table)
    assert all(f"'{name}'" in str(caught.value) for name in dummies)
    assert "'q0'" not in str(caught.value)
    assert code_table(table, covariates=list(dummies)).names == list(items())


def test_rare_symptoms_need_not_meet():
    rare = {f"s{k}": np.arange(ROWS) // 12 == k for k in range(6)}
    assert len(code_table(items().assign(**rare)).names) == 12


@pytest.mark.parametrize(
    "amounts",
    [
        lambda: draw(2).integers(1, 5, (ROWS, 1)),
        lambda: draw(2).lognormal(size=(ROWS, 2)) * (draw(3).random((ROWS, 2)) < 0.6),
    ],
)
def test_a_gate_beside_its_amounts_is_refused(amounts):
    smokes = draw(4).random(ROWS) < 0.4
    table = pd.DataFrame(amounts() * smokes[:, None]).add_prefix("amount").join(items())
    table["smokes"] = np.where(smokes, "yes", "no")
    with pytest.raises(DataError, match=r"'smokes' is a gate: where it is 'no'.*'amount0'"):
        code_table(table)
    with pytest.warns(DataWarning, match="is a gate"):
        code_table(table, variable_type={"smokes": "binary"})


@pytest.mark.parametrize("strays", [0, 1])
def test_a_follow_up_is_not_imputed_for_those_never_asked(strays):
    table = items().astype(float)
    skipped = table.index[table["q0"] <= 1]
    table.loc[skipped[strays:], "q5"] = np.nan
    table.loc[::20, "q5"] = np.nan
    with pytest.raises(DataError, match="'q5' is missing wherever 'q0' is 0 or 1"):
        code_table(table, na_action="impute")
    assert np.isnan(code_table(table.drop(skipped), na_action="impute").values).any()


def test_a_gate_that_is_constant_in_the_complete_rows_is_explained():
    table = items().assign(
        ever=np.arange(ROWS) % 2, now=lambda t: t.pop("q0").where(t["ever"] == 1)
    )
    with pytest.raises(DataError, match="'now' is missing wherever 'ever' is 0"):
        code_table(table)


def test_values_that_are_missing_at_random_are_imputed():
    table = items().astype(float)
    table["q5"] = table["q5"].mask(draw(5).random(ROWS) < 0.8 - 0.2 * table["q0"])
    assert code_table(table, na_action="impute").kept.all()


@pytest.mark.parametrize("keys", [[1] * 6, [1, -1, 1, -1, 1, -1], [1, 1, 1, 1, 0, 0]])
@pytest.mark.parametrize("bands", [3, 5])
def test_a_banded_total_is_refused_as_text(keys, bands):
    table = items()
    names = np.array(["minimal", "mild", "moderate", "marked", "severe"])
    band = names[pd.qcut(table @ np.abs(keys), bands, labels=False)]
    table = table * np.where(np.array(keys) < 0, -1, 1) + 4 * (np.array(keys) < 0)
    with pytest.raises(DataError, match="'band' is a total"):
        code_table(table.assign(band=band), covariates=["band"])
    rated = names[pd.qcut(items().sum(axis=1) + 2 * draw(6).normal(size=ROWS), 5, labels=False)]
    assert code_table(table.assign(rated=rated), covariates=["rated"]).kept.all()


def test_a_total_among_the_variables_may_count_items_that_are_left_out():
    table = items().assign(score=lambda t: t.sum(axis=1), rest=lambda t: t["q4"] + t["q5"])
    with pytest.raises(DataError, match=r"'score' is a total or a mean of 'q0'"):
        code_table(table, columns=["q0", "q1", "q2", "q3", "q4", "score"])
    assert code_table(table, columns=["q0", "q1", "q2", "q3", "rest"]).kept.all()


def test_a_close_relation_is_no_total_in_a_small_sample():
    for seed in range(10):
        values = draw(seed).normal(size=(60, 30))
        values[:, 0] = values[:, 1:4] @ [0.8, 0.5, 0.33] + 0.014 * values[:, 0]
        assert len(code_table(values).names) == 30


@pytest.mark.parametrize(("rows", "no", "yes"), [(60, 0, 1), (100, 0, 1), (60, 2, 1), (400, 2, 1)])
def test_two_dummies_are_refused_in_few_rows_and_in_either_coding(rows, no, yes):
    job = np.arange(rows) % 3
    table = items(rows).assign(a=np.where(job == 1, yes, no), b=np.where(job == 2, yes, no))
    with pytest.raises(DataError, match="'a' is never 1 together with 'b'"):
        code_table(table)


@pytest.mark.parametrize("options", [{"covariates": ["ever"]}, {}])
def test_the_gate_of_a_follow_up_need_not_be_a_variable(options):
    ever = np.where(draw(2).random(ROWS) < 0.5, "yes", "no")
    table = items().assign(q5=lambda t: t["q5"].where(ever == "yes"), ever=ever)
    with pytest.raises(DataError, match="'q5' is missing wherever 'ever' is 'no'"):
        code_table(table, columns=list(items()), na_action="impute", **options)


def test_a_question_for_those_with_any_symptom_is_a_follow_up():
    table = (items() - 2).clip(lower=0)
    table["q5"] = table["q5"].where(table.iloc[:, :4].any(axis=1) & (table.index % 20 > 0))
    with pytest.raises(DataError, match=r"'q5' is missing wherever .*'q3'.* all at their lowest"):
        code_table(table, na_action="impute")


def test_the_forms_of_a_planned_design_are_no_gate():
    form = np.arange(ROWS) % 3
    table = items().mask(form[:, None] == np.arange(6)).assign(form=form)
    assert code_table(table, columns=list(items()), na_action="impute").kept.all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_infinite_level_of_a_covariate_makes_no_variable_a_total():
    table = items().assign(dose=np.resize([0, 1, 2, np.inf], ROWS))
    coded = code_table(table, covariates="dose", variable_type={"dose": "unordered"})
    assert coded.names == list(items())
