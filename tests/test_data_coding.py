"""Types and codes: whatever way a table is stored, the same numbers reach the model."""

import json
from dataclasses import asdict
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from bgms import DataError, DataWarning, datasets
from bgms.data import Variable, code_table, decode, encode

BITS = [0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0, 0]
CODES = [0, 2, 1, 1, 0, 2, 2, 0, 1, 0, 1, 2]
OTHER = [1, 1, 2, 3, 3, 2, 4, 4, 1, 3, 2, 2]
SCALE = ["never", "sometimes", "often"]


def spell(codes, labels):
    return [labels[code] for code in codes]


def coded(item, **options):
    table = code_table(pd.DataFrame({"item": item, "other": OTHER}), **options)
    return table.variables[0], table.values[:, 0]


@pytest.mark.parametrize(
    "levels",
    [
        (0, 1),
        (1, 2),
        (-1, 1),
        (0.5, 2.5),
        (False, True),
        ("no", "yes"),
        ("nein", "ja"),
        ("low", "high"),
        ("Female", "male"),
    ],
)
@pytest.mark.parametrize("dtype", [None, object, "category"])
def test_a_binary_item_is_the_same_in_every_spelling(levels, dtype):
    variable, codes = coded(pd.Series(spell(BITS, levels), dtype=dtype))
    assert_array_equal(codes, BITS)
    assert (variable.type, variable.kind) == ("binary", "ordinal")
    assert json.dumps(asdict(variable)["levels"]) == json.dumps(levels)


def test_case_and_spaces_merge_into_the_commonest_spelling():
    item = spell(BITS, ["No", "Yes"])
    item[1], item[2], item[3] = " yes ", "YES", "no"
    variable, codes = coded(item)
    assert_array_equal(codes, BITS)
    assert variable.coding == "No < Yes"


@pytest.mark.parametrize("dtype", ["Int8", "Float64", "float32", "uint8", "category", object, str])
def test_storage_types_count_as_plain_numbers(dtype):
    variable, codes = coded(pd.Series(spell(CODES, [2, 9, 10])).astype(dtype))
    assert variable == Variable("item", "ordinal", (2, 9, 10))
    assert_array_equal(codes, CODES)


@pytest.mark.parametrize(
    ("item", "levels"),
    [
        (pl.Series(spell(CODES, SCALE), dtype=pl.Enum(SCALE)), tuple(SCALE)),
        (pl.Series(spell(CODES, ["1", "2", "3"]), dtype=pl.Categorical), (1, 2, 3)),
        (pl.Series(spell(CODES, [Decimal(1), Decimal(2), Decimal(3)])), (1, 2, 3)),
        (pl.Series(CODES, dtype=pl.UInt8), (0, 1, 2)),
    ],
)
def test_polars_frames_keep_their_order_and_their_nulls(item, levels):
    frame = pl.DataFrame({"item": item, "other": OTHER})
    frame = pl.concat([frame, pl.DataFrame({"other": [1]})], how="diagonal")
    for data in (frame, frame.lazy()):
        table = code_table(data, na_action="impute")
        assert table.variables[0].levels == levels
        assert_array_equal(table.values[:, 0], [*CODES, np.nan])


def test_an_arrow_table_keeps_its_order():
    item = pa.DictionaryArray.from_arrays(CODES, SCALE, ordered=True)
    assert code_table(pa.table({"a": item, "b": OTHER})).variables[0].levels == tuple(SCALE)


def test_arrays_get_names_and_masked_cells_are_missing():
    array = np.ma.masked_equal(np.column_stack([CODES, OTHER]), 4)
    table = code_table(array)
    assert [variable.name for variable in table.variables] == ["V1", "V2"]
    assert_array_equal(table.kept, np.array(OTHER) != 4)


def test_an_ordered_categorical_keeps_its_order_and_drops_unused_labels():
    item = pd.Categorical(spell(CODES, SCALE), ["never", "rarely", *SCALE[1:]], ordered=True)
    variable, codes = coded(item)
    assert variable.levels == tuple(SCALE)
    assert_array_equal(codes, CODES)
    assert coded(pd.Categorical(CODES, [2, 1, 0], ordered=True))[0].levels == (2, 1, 0)


@pytest.mark.parametrize("levels", [SCALE, {"item": SCALE}, [*SCALE, "always"]])
def test_declared_levels_order_text(levels):
    variable, codes = coded(spell(CODES, ["Never", "sometimes ", "OFTEN"]), levels=levels)
    assert variable.levels == tuple(SCALE)
    assert_array_equal(codes, CODES)


@pytest.mark.parametrize("labels", [("aa", "Aa", "AA"), ("NA", "EU", "AS"), (0, 1, "2+")])
def test_declared_levels_are_taken_literally(labels):
    variable, codes = coded(spell(CODES, labels), levels={"item": labels})
    assert variable.levels == labels
    assert_array_equal(codes, CODES)


@pytest.mark.parametrize(
    ("values", "kind"),
    [(range(11), "ordinal"), (range(12), "continuous"), ([1, 1.5, 2], "continuous")],
)
def test_up_to_eleven_whole_numbers_are_ordinal(values, kind):
    item = np.repeat(values, 2)
    table = code_table(np.column_stack([item, np.arange(len(item)) % 2]))
    assert table.variables[0].kind == kind


@pytest.mark.parametrize(
    "counts", [{1: 40, 2: 40, 5: 20}, {0: 50, 1: 49, 2: 1}, {0: 50, 1: 49, 3: 1}]
)
def test_gaps_and_rare_categories_fit(counts):
    item = np.repeat(list(counts), list(counts.values()))
    table = code_table(np.column_stack([item, np.arange(100) % 2]))
    assert table.variables[0].levels == tuple(counts)
    assert_array_equal(np.bincount(table.values[:, 0].astype(int)), list(counts.values()))


def test_blume_capel_keeps_empty_categories_and_codes_its_baseline():
    types = {"item": "blume-capel"}
    variable, codes = coded(spell(CODES, [-1, 0, 2]), variable_type=types, baseline_category=1)
    assert variable == Variable("item", "blume-capel", (-1, 0, 1, 2), baseline=2)
    assert_array_equal(codes, spell(CODES, [0, 1, 3]))

    scale = ["never", "rarely", "sometimes", "often"]
    variable, codes = coded(
        spell(CODES, SCALE), variable_type=types, levels=scale, baseline_category=["rarely", None]
    )
    assert variable.coding == "never < rarely < sometimes < often (baseline rarely)"
    assert_array_equal(codes, spell(CODES, [0, 2, 3]))


def test_a_wide_blume_capel_range_gives_a_warning_at_the_users_line():
    with pytest.warns(DataWarning, match="'item' runs from 0 to 11") as caught:
        coded(spell(CODES, [0, 5, 11]), variable_type=["blume-capel", None], baseline_category=5)
    assert caught[0].filename == __file__


def test_options_follow_the_chosen_columns():
    data = pd.DataFrame({"notes": [[]] * 12, 7: CODES, "b": OTHER})
    table = code_table(data, columns=["b", 7], variable_type=["continuous", "ordinal"])
    assert [(v.name, v.kind) for v in table.variables] == [("b", "continuous"), (7, "ordinal")]
    assert_array_equal(table.values, np.column_stack([OTHER, CODES]))
    again = code_table(data, columns=[7, "b"], variable_type=table.describe()["type"])
    assert again.variables == table.variables[::-1]


def test_coding_follows_deletion_and_imputation_drops_only_empty_rows():
    data = pd.DataFrame({"a": [*CODES, 3, None], "b": [*spell(BITS, ["no", "yes"]), "NA", " "]})
    listwise, impute = code_table(data), code_table(data, na_action="impute")
    assert listwise.kept.tolist() == [True] * 12 + [False, False]
    assert impute.kept.tolist() == [True] * 13 + [False]
    assert_array_equal(impute.values[-1], [3, np.nan])
    assert listwise.describe().to_dict("index") == {
        "a": {"type": "ordinal", "coding": "0 < 1 < 2", "missing": 1},
        "b": {"type": "binary", "coding": "no < yes", "missing": 2},
    }


@pytest.mark.parametrize("missing_values", [[9, "?"], {"item": ["9", "?"]}])
def test_declared_missing_values_leave_the_data_untouched(missing_values):
    data = pd.DataFrame({"item": [9, "?", *CODES[2:]], "other": OTHER})
    before = data.copy()
    table = code_table(data, missing_values=missing_values)
    assert_array_equal(table.values[:, 0], CODES[2:])
    pd.testing.assert_frame_equal(data, before)


def test_more_variables_than_rows_fit():
    data = np.random.default_rng(1).normal(size=(20, 100))
    assert_array_equal(code_table(data).values, data)


@pytest.fixture
def survey():
    return pd.DataFrame(
        {
            "odd": spell(CODES, [1, 3, 5]),
            "often": pd.Categorical(spell(CODES[::-1], SCALE), SCALE, ordered=True),
            "flag": spell(BITS, [False, True]),
            "size": np.sqrt(OTHER),
        }
    )


def test_decoding_and_encoding_undo_each_other(survey):
    table = code_table(survey)
    pd.testing.assert_frame_equal(decode(table.variables, table.values), survey)
    shuffled = survey.iloc[:, ::-1].assign(extra="x")
    for newdata in (shuffled, survey.to_numpy(), pl.from_pandas(survey)):
        assert_array_equal(encode(table.variables, newdata), table.values)
    table.values[np.diag_indices(4)] = np.nan
    assert_array_equal(encode(table.variables, decode(table.variables, table.values)), table.values)


def test_an_unseen_code_is_named_and_counts_as_missing(survey):
    variables = code_table(survey).variables
    with pytest.warns(DataWarning, match="'odd' has 2, but the fit knows only 1, 3, 5"):
        values = encode(variables, survey.head(2).assign(odd=[2, 5]))
    assert_array_equal(values[:, 0], [np.nan, 2])


def test_new_data_and_codes_of_the_wrong_shape_are_refused(survey):
    variables = code_table(survey).variables
    with pytest.raises(DataError, match="'flag', which is not in the data"):
        encode(variables, survey.drop(columns="flag"))
    with pytest.raises(DataError, match="3 columns, but the fit has 4"):
        encode(variables, np.ones((2, 3)))
    with pytest.raises(ValueError, match="'odd' must be whole numbers from 0 to 2"):
        decode(variables, [[3, 0, 0, 0.5]])


def test_the_election_study_needs_no_options():
    table = code_table(datasets.anes96())
    assert table.values.shape == (944, 9)
    assert [v.type for v in table.variables] == ["ordinal"] * 6 + ["binary"] + ["continuous"] * 2
    assert code_table(datasets.anes96(discrete=True)).variables == table.variables[:7]
