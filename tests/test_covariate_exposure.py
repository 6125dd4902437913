"""No effect of a covariate rests on so few people that it gives their answers away."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.results.design import has_curves

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

RUN = {"iter": 50, "warmup": 50, "chains": 1, "seed": 1, "display_progress": False}
ROWS = 200


def survey():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["a", "b", "c"])
    return table.assign(site=["North", "South"] * (ROWS // 2), age=rng.uniform(18, 80, ROWS))


@pytest.mark.parametrize(
    ("column", "value", "people"), [("site", "Island", 1), ("site", "Island", 4), ("age", 640.5, 2)]
)
def test_people_who_are_set_apart_leave_no_trace(column, value, people):
    table, options = survey(), {"covariates": ["site", "age"], **RUN}
    table.loc[: people - 1, column] = value
    with pytest.warns(bgms.DataWarning, match=f"'{column}' sets {people} of the rows.*{value}"):
        fit = bgms.bgm(table, **options)
    types = {"site": "unordered"} if column == "site" else None
    without = bgms.bgm(table[people:], variable_type=types, **options)
    assert fit.covariate_effects().equals(without.covariate_effects())
    assert f"{people} had a rare or wild value of a covariate" in str(fit)
    assert f"rows: {people} had a rare or wild value of a covariate." in fit.methods()


def test_five_people_are_enough_for_a_level():
    table = survey()
    table.loc[:4, "site"] = "Island"
    fit = bgms.bgm(table, covariates=["site", "age"], **RUN)
    assert "site (Island)" in set(fit.covariate_effects()["term"])


def test_a_level_is_counted_within_each_group(tmp_path):
    table = survey().assign(arm=np.repeat(["drug", "placebo"], ROWS // 2))
    table.loc[[*range(20), 150], "site"] = "Island"
    with pytest.warns(bgms.DataWarning, match="1 of the rows apart within a group, with 'Island'"):
        fit = bgms.bgm_compare(table, group="arm", covariates=["site", "age"], **RUN)
    assert np.flatnonzero(~fit.data.kept).tolist() == [150]
    fit.save(tmp_path / "shared.nc", data=False)
    effects = bgms.load(tmp_path / "shared.nc").covariate_effects()
    assert set(effects.query("level == 'Island'")["group"]) == {"drug"}
    north = effects.query("group == 'placebo' and variable == 'a' and level == 'North'").iloc[0]
    placebo = table[ROWS // 2 :].drop(index=150)
    predictors = np.c_[placebo["site"] == "North", placebo["age"]]
    predictors -= predictors.mean(axis=0)
    slope = np.linalg.lstsq(predictors, placebo["a"])[0][0]
    assert north["mean"] == pytest.approx(slope * predictors[0, 0], abs=4.5 * north["mcse"])


@pytest.mark.parametrize("people", [1, 2, 4])
def test_many_rows_of_one_person_are_one_person(people, tmp_path):
    table, person = survey(), np.arange(ROWS) // 8
    table.loc[person < people, "site"] = "Island"
    with pytest.warns(bgms.DataWarning, match=f"{8 * people} of the rows apart"):
        fit = bgms.bgm(table, covariates=["site", "age"], cluster=person, **RUN)
    fit.save(tmp_path / "shared.nc", data=False)


@pytest.mark.parametrize(
    "region",
    [lambda unit: np.where(unit < 2, 2, unit % 2), lambda unit: np.maximum(unit, 7) // 3],
    ids=["two large clusters", "strata"],
)
def test_a_level_of_a_few_schools_or_sampling_units_is_kept(region):
    unit = np.r_[np.repeat([0, 1], 25), 2 + np.arange(ROWS - 50) // 7]
    table = survey().assign(site=[f"region {k}" for k in region(unit)])
    assert bgms.bgm(table, covariates=["site", "age"], cluster=unit, **RUN).data.kept.all()


@pytest.mark.parametrize(("column", "value"), [("site", "Island"), ("age", 640.5)])
def test_only_those_who_answered_hide_each_other(column, value, tmp_path):
    table = survey()
    table.loc[:4, column] = value
    table.loc[1:4, "a"] = np.nan
    with pytest.warns(bgms.DataWarning, match=f"'{column}' sets 5 of the rows apart"):
        fit = bgms.bgm(table, covariates=["site", "age"], na_action="impute", **RUN)
    assert not fit.data.kept[0]
    fit.save(tmp_path / "shared.nc", data=False)


def test_a_large_level_with_one_answer_counts_as_never_asked():
    table = survey()
    table.loc[:29, "site"] = "Island"
    table.loc[1:29, "a"] = np.nan
    with (
        pytest.warns(bgms.DataWarning, match="'site' sets 1 of the rows apart"),
        pytest.raises(bgms.DataError, match="like a follow-up question"),
    ):
        bgms.bgm(table, covariates=["site", "age"], na_action="impute", **RUN)


def test_a_numbered_site_with_one_answer_gets_no_effect_to_itself():
    table = survey().assign(site=np.r_[[3] * 5, np.resize([1, 2, 4, 5], ROWS - 5)])
    table[["a", "b", "c"]] = table[["a", "b", "c"]].add(3 * (table["site"] == 2), axis=0)
    table.loc[1:4, "a"] = np.nan
    fit = bgms.bgm(table, covariates=["site", "age"], na_action="impute", margins="gaussian", **RUN)
    levels = fit.covariate_effects().query("covariate == 'site'")["level"]
    assert set(levels.astype(float)) == {1, 2, 4, 5}


@pytest.mark.parametrize(("people", "has_product"), [(4, False), (12, True)])
def test_a_product_gives_no_rare_combination_an_effect(people, has_product):
    table, row = survey().drop(columns=["site", "age"]), np.arange(ROWS)
    is_both = row < people
    table = table.add(3 * is_both, axis=0)
    covariates = {"twin": is_both | (row % 3 == 0), "veteran": is_both | (row % 3 == 1)}
    fit = bgms.bgm(table, covariates=covariates, margins="gaussian", **RUN)
    assert has_curves(fit.posterior) == has_product


@pytest.mark.parametrize("values", [np.arange(ROWS) < 2, [f"home {k // 3}" for k in range(ROWS)]])
def test_a_covariate_that_cannot_do_without_such_rows_is_refused(values):
    with pytest.raises(bgms.DataError, match=r"'rare' sets .* out of covariates"):
        bgms.bgm(survey().assign(rare=values), covariates=["site", "age", "rare"], **RUN)


def test_an_earlier_fit_with_such_a_level_opens_but_is_not_shared(tmp_path):
    fit = bgms.load(Path(__file__).parent / "saved" / "level-of-one-2.nc")
    assert "site (Island)" in set(fit.covariate_effects()["term"])
    with pytest.raises(ValueError, match=r'"site".*fit again'):
        fit.save(tmp_path / "shared.nc", data=False)
