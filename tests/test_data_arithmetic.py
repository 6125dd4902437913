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
