"""Bad tables and options are refused by name, and the remedy that is offered works."""

import pickle

import numpy as np
import pandas as pd
import pytest

from bgms import DataError, DataWarning, datasets
from bgms.data import code_table

ROWS = 200


@pytest.fixture
def items():
    return pd.DataFrame(np.random.default_rng(1).integers(0, 4, (ROWS, 3)), columns=["a", "b", "c"])


def cycle(*values):
    return pd.Series(list(values) * ROWS).head(ROWS)


def starting(head, rest):
    return pd.Series([*head, *rest[len(head) :]])


AGES = cycle(*range(20, 80))
SHUFFLED = np.random.default_rng(2).permutation(ROWS)
WORDS = ["never", "sometimes", "often"]

# The column x, the options, what the message says, and options that mend it.
REFUSALS = {
    "text": (cycle(*WORDS), {}, "'never', 'sometimes', 'often'.*levels=", {"levels": WORDS}),
    "unordered": (
        cycle(*WORDS).astype("category"),
        {"variable_type": "ordinal"},
        "no known order",
        {"levels": {"x": WORDS}},
    ),
    "typo": (
        starting(["oftn"], cycle(*WORDS)),
        {"levels": WORDS},
        "'oftn', which levels= does not list",
        {"missing_values": ["oftn"]},
    ),
    "unlisted": (cycle(1, 2, 3), {"levels": {"x": [1, 2]}}, "3, which levels=", {"levels": None}),
    "constant": (cycle(4), {}, "constant: it is always 4", None),
    "empty": (cycle(None), {}, "no values", None),
    "dates": (pd.date_range("2020", periods=ROWS), {}, "datetime", None),
    "lists": (cycle([1], [2]), {}, "collections", None),
    "stray text": (
        starting([1, ";"], cycle(1, 2, 3)),
        {},
        "';' in row 1 ",
        {"missing_values": {"x": [";"]}},
    ),
    "mostly text": (starting(["(1.5)"] * 150, AGES), {}, "should hold numbers", None),
    "infinite": (
        starting([1, 2, -np.inf], AGES),
        {},
        "-inf in row 2 ",
        {"missing_values": [-np.inf]},
    ),
    "missing codes": (
        starting([7, 9, 9], cycle(0, 1, 2, 3)),
        {},
        "7, 9 in 3 of 200 rows.*0 to 3.*missing_values=.*variable_type=",
        {"missing_values": [7, 9]},
    ),
    "real outliers": (
        starting([-2], cycle(1, 2, 3)),
        {},
        "-2 in 1 of",
        {"variable_type": {"x": "ordinal"}},
    ),
    "codes on a long scale": (
        starting([55, 66], cycle(*range(11))),
        {},
        "55, 66 in 2 of",
        {"missing_values": [55, 66]},
    ),
    "common 99": (cycle(1, 2, 3, 99), {}, "99 in 50 of", {"missing_values": [99]}),
    "age 999": (starting([999], AGES), {}, "999 in 1 of", {"missing_values": [999]}),
    "non-answer": (
        pd.Categorical(cycle(*WORDS, "Don’t know"), [*WORDS, "Don’t know"], ordered=True),
        {},
        "Don’t know",
        {"missing_values": ["don't know"]},
    ),
    "row number": (SHUFFLED, {}, "identifier", {"variable_type": {"x": "continuous"}}),
    "entered twice": (starting([SHUFFLED[1]], SHUFFLED), {}, "identifier", None),
    "sparse identifier": (np.arange(ROWS) ** 3, {}, "identifier", None),
    "sixty ages": (
        AGES,
        {"variable_type": "ordinal"},
        "60 distinct values.*59 thresholds",
        {"levels": {"x": range(20, 80)}},
    ),
    "past the limit": (cycle(*range(65)), {"levels": {"x": range(65)}}, "limit is 64", None),
    "no repeats": (SHUFFLED / 7, {"variable_type": "ordinal"}, "no value repeats", None),
    "not binary": (cycle(1, 2, 3), {"variable_type": {"x": "binary"}}, "has 1, 2, 3", None),
    "continuous text": (
        cycle("no", "yes"),
        {"variable_type": {"x": "continuous"}},
        "should hold numbers",
        None,
    ),
    "no baseline": (
        cycle(1, 2, 3),
        {"variable_type": {"x": "blume-capel"}},
        "no baseline",
        {"baseline_category": 2},
    ),
    "baseline outside": (
        cycle(1, 2, 3),
        {"variable_type": "blume-capel", "baseline_category": 0},
        "1 to 3 and has no category 0",
        {"baseline_category": 1},
    ),
    "two Blume-Capel values": (
        cycle(1, 3),
        {"variable_type": "blume-capel", "baseline_category": 2},
        "at least three",
        None,
    ),
    "vast Blume-Capel range": (
        cycle(1, 3, 10**12),
        {"variable_type": {"x": "blume-capel"}, "baseline_category": 2},
        "limit is 64",
        None,
    ),
}


@pytest.mark.parametrize(("x", "options", "message", "remedy"), REFUSALS.values(), ids=REFUSALS)
def test_a_bad_column_is_refused_by_name(items, x, options, message, remedy):
    data = items.assign(x=x)
    with pytest.raises(DataError, match=f"(?s)^Column 'x' .*{message}") as caught:
        code_table(data, **options)
    assert len(caught.value.problems) == 1
    if remedy is not None:
        assert code_table(data, **options | remedy).variables[-1].name == "x"


def test_one_error_lists_every_problem_and_survives_pickle(items):
    data = items.assign(job=cycle(*WORDS), same=1, person_id=AGES, total=items.sum(axis=1))
    with pytest.raises(DataError) as caught:
        code_table(data)
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == str(caught.value)
    named = {problem.split()[1] for problem in error.problems}
    assert named == {"'job'", "'same'", "'person_id'", "'total'"}


def test_a_row_is_named_by_its_label(items):
    data = items.assign(x=starting([1, "?"], AGES)).rename(index="p{}".format)
    with pytest.raises(DataError, match=r"'\?' in row p1\."):
        code_table(data)


def test_a_repeated_name_matters_only_if_it_is_used(items):
    data = pd.concat([items, items["c"]], axis=1)
    with pytest.raises(DataError, match="'c' appears more than once"):
        code_table(data)
    assert code_table(data, columns=["a", "b"]).values.shape == (ROWS, 2)


def test_one_type_for_all_columns_turns_suspicion_into_a_warning(items):
    with pytest.warns(DataWarning, match="'x' has 9 in 1 of"):
        table = code_table(items.assign(x=starting([9], cycle(0, 1, 2))), variable_type="ordinal")
    assert table.variables[-1].levels == (0, 1, 2, 9)


def test_a_shared_missing_code_that_hits_real_values_is_named(items):
    with pytest.warns(DataWarning, match="'sleep' loses 7 to missing_values="):
        code_table(items.assign(sleep=cycle(5.5, 6, 7, 8)), missing_values=[7])
    data = items.assign(short=starting([7], cycle(0, 1, 2)), long=cycle(*range(1, 8)))
    with pytest.warns(DataWarning, match="^Column 'long' loses 7 [^\n]*\nA list"):
        code_table(data, missing_values=[7])
    assert code_table(data, missing_values={"short": [7]}).kept.sum() == ROWS - 1
    assert code_table(items, missing_values=[0], na_action="impute").variables[0].levels[0] == 1


def test_deletion_is_reported_with_the_way_to_impute(items):
    holes = items.astype(float)
    holes.loc[:149, "a"] = np.nan
    with pytest.warns(DataWarning, match=r"50 of 200.*'a' \(150\).*na_action=\"impute\""):
        code_table(holes)
    with pytest.raises(DataError, match=r"(?s)'x' is constant.* 50 complete rows.*impute"):
        code_table(holes.assign(x=starting([1], cycle(0))))
    holes.loc[150:174, "b"] = holes.loc[175:, "c"] = np.nan
    with pytest.raises(DataError, match=r"leaves 0 of 200.*na_action=\"impute\""):
        code_table(holes)
    assert code_table(holes, na_action="impute").kept.all()


@pytest.mark.parametrize("na_action", ["listwise", "impute"])
def test_copies_and_totals_are_refused(items, na_action):
    items = items.assign(d=cycle(None, *range(5)))
    with pytest.raises(DataError, match="'x' is a copy of 'b'"):
        code_table(items.assign(x=5 - items["b"]), na_action=na_action)
    items.insert(0, "x", items["a"] + items["b"] + items["d"])
    with pytest.raises(DataError, match=r"'x' is a total.* of 'a', 'b', 'd'\."):
        code_table(items, na_action=na_action)


def test_a_copy_is_found_among_more_variables_than_rows():
    data = np.random.default_rng(3).normal(size=(20, 50))
    data[:, 40] = 100 * data[:, 2]
    with pytest.raises(DataError, match="'V41' is a copy of 'V3'"):
        code_table(data)


def test_dependence_that_may_be_chance_only_warns(items):
    rare = starting([1], cycle(0))
    with pytest.warns(DataWarning, match="'y' is a copy of 'x'"):
        code_table(items.assign(x=rare, y=rare))


def test_a_strong_correlation_is_no_fault():
    x, noise = np.random.default_rng(4).normal(size=(2, ROWS))
    assert code_table(np.column_stack([x, x + 0.045 * noise])).kept.all()


def test_a_correlation_matrix_is_recognised(items):
    matrix = items.corr()
    triangle = matrix.where(np.tri(3, dtype=bool))
    for data in (matrix, matrix.reset_index(), matrix.to_numpy(), items.cov(), triangle):
        with pytest.raises(DataError, match="correlation or covariance matrix"):
            code_table(data)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"columns": ["a", "B"]}, DataError, "columns= names 'B'.*Did you mean 'b'"),
        ({"columns": ["a"]}, DataError, "at least 2 rows and 2 columns"),
        ({"columns": ["a", "a"]}, ValueError, "'a' more than once"),
        ({"columns": "a"}, TypeError, "list of column names"),
        ({"variable_type": "nominal"}, ValueError, "must be one of"),
        ({"variable_type": 3}, TypeError, "must be one of"),
        ({"variable_type": ["ordinal"]}, ValueError, "1 entries for 3 columns"),
        ({"missing_values": {"z": [9]}}, DataError, "missing_values= names 'z'"),
        ({"baseline_category": 1}, ValueError, "only a Blume-Capel"),
        ({"levels": {0, 1}}, TypeError, "from low to high"),
        ({"levels": [2, 1, 0]}, DataError, "fits no column"),
        ({"levels": [0, 1, 1]}, ValueError, "1 more than once"),
        ({"na_action": "pairwise"}, ValueError, "na_action="),
    ],
)
def test_bad_options_are_refused(items, options, error, message):
    with pytest.raises(error, match=message):
        code_table(items, **options)


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ("survey.csv", TypeError, "read_table"),
        (None, TypeError, "not NoneType"),
        (np.ones(5), DataError, r"shape is \(5,\)"),
        (np.ones((1, 5)), DataError, "at least 2 rows"),
        (pd.DataFrame(), DataError, "no columns"),
    ],
)
def test_what_is_no_table_is_refused(data, error, message):
    with pytest.raises(error, match=message):
        code_table(data)


def test_copied_rows_are_reported_and_chance_repeats_are_not():
    survey = datasets.anes96().drop_duplicates()
    with pytest.warns(DataWarning, match="300 of the 1243 rows repeat"):
        table = code_table(pd.concat([survey, survey.head(300)]))
    assert table.design.clusters.tolist() == [*range(943), *range(300)]
    assert code_table(pd.concat([survey] * 2), cluster=False).design.clusters is None
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(-0.5, 1.5, (2000, 1)), (2000, 6))
    assert pd.DataFrame(counts).duplicated().mean() > 0.4
    assert code_table(counts, variable_type=["continuous"] * 6).design.clusters is None
    few = survey[["vote", "age"]]
    assert few.duplicated().mean() > 0.5
    assert code_table(few).kept.all()
