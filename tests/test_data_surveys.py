"""What is no answer, no observation or no variable is never fitted as one, and sound data fit."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import bgms
from bgms import CategoryWarning, DataError
from bgms.compare.grouping import read_grouping
from bgms.data import code_table

ROWS = 300
SCALE = ["never", "sometimes", "often"]


def questionnaire(low=1, high=5, rows=ROWS):
    """Five correlated items, whose ends are used less than their middles."""
    rng = np.random.default_rng(7)
    trait = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 5))
    steps = np.digitize(trait, np.linspace(-2.5, 2.5, high - low + 2)[1:-1])
    return pd.DataFrame(low + steps, columns=list("abcde"))


def refusal(data, **options):
    with pytest.raises(DataError) as caught:
        code_table(data, **options)
    return str(caught.value)


@pytest.mark.parametrize("every", [50, 8, 3])
@pytest.mark.parametrize(
    ("low", "high", "code"),
    [(1, 5, -1), (0, 10, -1), (1, 7, 9), (0, 3, 9), (1, 2, 8), (1, 5, 98), (-3, 3, -9), (0, 1, 99)],
)
def test_a_code_for_no_answer_is_refused_whatever_its_share(low, high, code, every):
    data = questionnaire(low, high)
    data.loc[::every, "b"] = code
    assert refusal(data).startswith(f"Column 'b' has {code} in {len(data[::every])} of {ROWS}")
    table = code_table(data, missing_values={"b": [code]})
    assert table.variables[1].levels == tuple(range(low, high + 1))
    assert code in code_table(data, variable_type={"b": "ordinal"}).variables[1].levels


@pytest.mark.parametrize(("mean", "code"), [(120, 0), (100, 99), (40, -9), (70, 999.9)])
def test_a_code_in_a_measurement_is_refused(mean, code):
    measured = np.random.default_rng(1).normal(mean, 10, ROWS).round(1)
    measured[::15] = code
    assert f"'x' has {code} in" in refusal(questionnaire().assign(x=measured))


@pytest.mark.parametrize("page", ["abcde", "abc"])
def test_a_value_written_for_a_skipped_page_is_refused(page):
    data = questionnaire()
    data.loc[::25, list(page)] = 0
    message = refusal(data)
    assert [name for name in data if f"'{name}' has 0 in the same 12 rows" in message] == list(page)


SOUND = {
    "count": lambda rng: rng.poisson(1.5, ROWS),
    "long tail": lambda rng: rng.negative_binomial(1, 0.3, ROWS),
    "gap": lambda rng: rng.choice([1, 2, 5], ROWS),
    "odd steps": lambda rng: rng.choice([1, 3, 5, 7, 9], ROWS),
    "bipolar": lambda rng: rng.choice([-2, -1, 1, 2], ROWS),
    "cigarettes": lambda rng: rng.choice([0, 5, 10, 20, 40], ROWS, p=[0.6, 0.1, 0.17, 0.1, 0.03]),
    "hours of work": lambda rng: rng.normal(40, 5, ROWS).round() * (rng.random(ROWS) < 0.7),
    "half points": lambda rng: rng.integers(2, 11, ROWS) / 2,
    "fifths": lambda rng: rng.integers(5, 26, ROWS) / 5,
    "income": lambda rng: rng.lognormal(10, 1, ROWS).round(),
}


@pytest.mark.parametrize("draw", SOUND.values(), ids=SOUND)
def test_sound_columns_fit(draw):
    items = questionnaire()
    for seed in range(10):
        assert code_table(items.assign(x=draw(np.random.default_rng(seed)))).kept.all()


def test_symptoms_that_most_people_lack_fit():
    symptoms = (questionnaire(0, 7) - 4).clip(lower=0)
    assert (symptoms == 0).all(axis="columns").mean() > 0.3
    assert code_table(symptoms).kept.all()


def labelled(labels):
    codes = np.arange(ROWS) % len(labels)
    return questionnaire().assign(x=pd.Categorical.from_codes(codes, labels, ordered=True))


@pytest.mark.parametrize(
    "label", ["Not sure", "Don´t know", "Prefer not to say", "Does not apply", "Other", "Refused"]
)
def test_a_label_for_no_answer_is_not_the_top_of_a_scale(label):
    data = labelled([*SCALE, label])
    assert f"'x' has {label!r} in 75 of" in refusal(data)
    assert code_table(data, missing_values=[label]).variables[-1].levels == tuple(SCALE)


@pytest.mark.parametrize(
    "labels",
    [
        ("Disagree", "Not sure", "Agree"),
        ("Not sure", "Fairly sure", "Very sure"),
        ("Does not apply", "Applies a little", "Applies fully"),
    ],
)
def test_such_words_are_answers_where_the_scale_makes_them_so(labels):
    assert code_table(labelled(labels)).variables[-1].levels == labels


@pytest.mark.parametrize(
    "labels",
    [
        ("Unchecked", "Checked"),
        ("Not anxious", "Anxious"),
        ("NotAnxious", "Anxious"),
        ("Non-drinker", "Drinker"),
        ("Inactive", "Active"),
        ("Doesn't drink", "Drinks"),
        ("Disagree", "Agree"),
        ("Pain free", "Pain"),
        ("Rarely", "Often"),
        ("2. No", "1. Yes"),
        ("Ne", "Ano"),
        ("Under 40", "40 or older"),
    ],
)
def test_the_label_that_denies_is_low(labels):
    high = np.arange(ROWS) % 3 == 0
    table = code_table(questionnaire().assign(x=np.where(high, labels[1], labels[0])))
    assert table.variables[-1].levels == labels
    assert_array_equal(table.values[:, -1], high)


@pytest.mark.parametrize("decimals", [0, 1, 2])
def test_a_rounded_mean_is_refused_with_its_items_and_no_others(decimals):
    data = questionnaire()
    score = ((data["a"] + data["b"] + 6 - data["d"]) / 3).round(decimals)
    message = refusal(data.assign(score=score))
    assert message.startswith("Column 'score' is a total")
    assert [name for name in data if f"'{name}'" in message] == ["a", "b", "d"]


def test_a_measurement_that_the_items_predict_well_fits():
    data = questionnaire()
    rating = data.mean(axis="columns") + np.random.default_rng(2).normal(0, 0.2, ROWS)
    assert code_table(data.assign(rating=rating.round(1))).kept.all()


@pytest.mark.parametrize(("statistic", "named"), [("mean", "means"), ("sum", "totals")])
@pytest.mark.parametrize("position", [0, ROWS])
def test_a_row_of_statistics_is_refused(statistic, named, position):
    data = questionnaire()
    row = data.agg([statistic]).round(2)
    data = pd.concat([data[:position], row, data[position:]], ignore_index=True)
    assert f"Row {position} (counting from 0) is no observation: it holds the {named}" in refusal(
        data
    )


def test_a_matrix_of_weights_is_refused():
    upper = np.triu(np.random.default_rng(3).normal(0, 0.3, (9, 9)), 1).round(2)
    for matrix in (upper, upper + upper.T, (upper + upper.T > 0).astype(int)):
        assert "matrix of weights" in refusal(matrix)


@pytest.mark.parametrize("name", ["unnamed 1", "Unnamed: 0", "...1", "X", "subject"])
def test_the_row_numbers_of_a_subset_are_refused(name):
    numbers = np.random.default_rng(4).choice(5000, 60, replace=False)
    data = questionnaire(rows=60).assign(**{name: numbers})
    assert f"{name!r} looks like an identifier" in refusal(data)


def test_ticks_that_a_spreadsheet_made_into_decimals_are_refused():
    data = questionnaire().assign(x=[1, 2, 3, 1.2, 1.3, 2.3] * 50)
    assert "like lists of ticks" in refusal(data)


@pytest.mark.parametrize(
    "pair",
    [
        (datetime.date(2025, 5, 6), datetime.date(2025, 5, 7)),
        (datetime.time(9), datetime.time(14)),
        (datetime.timedelta(minutes=5), datetime.timedelta(minutes=9)),
        ("2025-05-06", "2025-05-07"),
        ("6/5/2025", "7/5/2025"),
        ("6 May 2025", "7 May 2025"),
    ],
)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_two_dates_or_durations_are_no_binary_variable(pair, frame):
    data = frame({"a": [0, 1, 2] * 4, "x": list(pair) * 6})
    assert refusal(data).startswith("Column 'x' holds")


def test_columns_of_two_survey_forms_are_not_imputed_from_each_other():
    data = questionnaire().astype(float)
    data.loc[:149, "a"] = data.loc[150:, "e"] = np.nan
    assert "'e' is never observed in the same row as 'a'" in refusal(data, na_action="impute")
    data.loc[140:149, "a"] = 3
    assert code_table(data, na_action="impute").kept.all()


@pytest.mark.parametrize(("tick", "blank"), [("x", ""), ("Checked", None), (1, np.nan)])
def test_blanks_can_be_declared_to_mean_not_ticked(tick, blank):
    data = questionnaire().assign(x=[tick, blank, blank] * 100)
    assert '"not ticked", say so with variable_type={\'x\': "checkbox"}' in refusal(data)
    table = code_table(data, variable_type={"x": "checkbox"})
    assert_array_equal(table.values[:, -1], [1, 0, 0] * 100)
    assert_array_equal(bgms.data.encode(table.variables, data), table.values)


def test_a_checkbox_holds_one_kind_of_tick():
    data = questionnaire().assign(x=["x", "?", ""] * 100)
    assert "checkbox, but has 'x', '?'" in refusal(data, variable_type={"x": "checkbox"})


def test_a_rare_category_and_an_unused_level_are_noted():
    data = questionnaire()
    with pytest.warns(CategoryWarning, match="'x' has 2 only once or twice"):
        code_table(data.assign(x=[2, 2] + [0, 1] * 149))
    with pytest.warns(CategoryWarning, match="'x' is never 'sometimes'"):
        code_table(data.assign(x=["never", "often"] * 150), levels={"x": SCALE})


@pytest.mark.filterwarnings("error::bgms.CategoryWarning")
def test_a_category_chosen_three_times_needs_no_note():
    assert code_table(questionnaire().assign(x=[2, 2, 2] + [0, 1, 1] * 99)).kept.all()


def test_no_message_passes_control_characters_on():
    data = questionnaire().assign(**{"\x1b[2Jx": ["\x9b0m"] + [1, 2, 3] * 99 + [1, 2]})
    message = refusal(data.rename(index="\x1b]0;{}\x07".format))
    assert r"\x1b[2Jx" in message
    assert message.replace("\n", "").isprintable()


def test_a_structured_array_keeps_its_mask_and_reads_its_bytes():
    rows = [(k % 3, [b"no", b"yes"][k % 2]) for k in range(12)]
    array = np.ma.array(rows, dtype=[("a", int), ("b", "S3")])
    array["a"][2] = array["b"][5] = np.ma.masked
    table = code_table(array)
    assert np.flatnonzero(~table.kept).tolist() == [2, 5]
    assert table.variables[1].levels == ("no", "yes")


def test_an_ordered_arrow_dictionary_keeps_its_order_in_every_wrapping():
    item = pa.DictionaryArray.from_arrays([2, 0, 1, None] * 3, SCALE, ordered=True)
    table = pa.table({"x": pa.chunked_array([item, item]), "a": [0, 1, 1] * 8})
    for data in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        coded = code_table(data)
        assert coded.variables[0].levels == tuple(SCALE)
        assert_array_equal(coded.values[:, 0], [2, 0, 1] * 6)


def test_a_null_in_an_arrow_group_is_a_missing_label():
    group = pa.array(["north", "south", None] * 100)
    table = pa.Table.from_pandas(questionnaire())
    for data, given in ((table, group), (table.append_column("g", group), "g")):
        with pytest.raises(DataError, match="has no group in 100 of the rows"):
            read_grouping(data, given, levels=None, missing_values=None)
