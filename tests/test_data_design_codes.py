"""A code for no answer is never taken for a weight, a cluster, a group or a covariate's value."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bgms
from bgms.data import code_table

ROWS = 240


def survey(**columns):
    answers = np.random.default_rng(0).integers(0, 4, (ROWS, 3))
    return pd.DataFrame(answers, columns=["a", "b", "c"]).assign(**columns)


def coded(values, code):
    return np.r_[code, code, values[2:]]


WEIGHTS = np.random.default_rng(1).lognormal(0, 0.3, ROWS)
SCHOOLS = np.arange(ROWS) % 20 + 1
CASES = {
    "weights": (WEIGHTS, "'x' has no weight in 2 "),
    "cluster": (SCHOOLS, "'x' has no cluster label in 2 "),
    "group": (SCHOOLS % 2, "'x' has no group in 2 "),
}


@pytest.mark.parametrize("option", CASES)
@pytest.mark.parametrize("declared", ["by name", "for all", "in the file"])
@pytest.mark.parametrize("code", [99, -9])
def test_a_declared_code_is_refused_by_its_column(tmp_path, option, declared, code):
    values, message = CASES[option]
    table, options = survey(x=coded(values, code)), {option: "x"}
    if declared == "in the file":
        pyreadstat.write_sav(table, tmp_path / "a.sav", missing_ranges={"x": [code]})
        table = bgms.read_table(tmp_path / "a.sav")
    else:
        options["missing_values"] = {"x": [code]} if declared == "by name" else [code]
    with pytest.raises(bgms.DataError, match=message):
        (bgms.bgm_compare if option == "group" else code_table)(table, **options)


@pytest.mark.parametrize("codes", [{"x": [-9]}, [-9]])
def test_a_row_with_a_code_for_a_covariate_is_dropped(codes):
    table = code_table(survey(x=coded(WEIGHTS, -9)), covariates="x", missing_values=codes)
    assert table.design.lacking == 2


def test_codes_for_all_columns_spare_cluster_numbers_and_weights_of_zero():
    table = survey(school=SCHOOLS, weight=coded(WEIGHTS, 0))
    table[["a", "b", "c"]] += 1
    design = code_table(table, cluster="school", weights="weight", missing_values=[0, 7, 9]).design
    assert (design.cluster_count, design.weightless) == (20, 2)


@pytest.mark.parametrize("code", [99, 999])
def test_an_undeclared_code_among_the_weights_is_refused(code):
    weights = np.where(np.arange(ROWS) < 3, code, WEIGHTS)
    with pytest.raises(bgms.DataError, match=f"code for no answer: {code} in row 0"):
        code_table(survey(), weights=weights)
    assert code_table(survey(), weights=weights / 2).kept.all()


@pytest.mark.parametrize("weights", [[1, 9], [1, 2, 3, 40], [0, 60, 80, 99, 120, 150]])
def test_the_weights_of_strata_are_no_codes(weights):
    weights = np.resize(weights, ROWS)
    assert code_table(survey(), weights=weights).kept.sum() == (weights > 0).sum()


@pytest.mark.parametrize("option", ["weights", "cluster"])
def test_values_that_bear_the_name_of_a_variable_leave_it_in_the_network(option):
    table = survey().rename(columns={"c": option})
    for values in (pd.Series(SCHOOLS, name="a"), SCHOOLS):
        coded_table = code_table(table, **{option: values})
        assert coded_table.names == list(table)
        assert {entry.role for entry in coded_table.codebook.values()} == {"variable"}
        assert list(coded_table.design.arrays) == [{"cluster": "clusters"}.get(option, option)]


def test_codes_from_an_iterator_reach_every_column():
    table = code_table(survey(), missing_values=iter([3]), na_action="impute")
    assert {variable.levels for variable in table.variables} == {(0, 1, 2)}


def test_odd_columns_that_are_not_used_stop_no_fit():
    table = survey(form_complete=[[1]] * ROWS)
    table = pd.concat([table, table["a"]], axis=1)
    assert code_table(table, columns=["b", "c"], weights=WEIGHTS).names == ["b", "c"]
