"""Trends and covariates that the answers tell only in part."""

import numpy as np
import pandas as pd
import pytest

import bgms

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

SCENARIO = bgms.TemporalScenario(
    temporal={("a", "a"): 0.3, ("a", "b"): 0.2}, contemporaneous={("b", "c"): 0.3}
)


def fit(table, **options):
    keys = {"person": "person", "time": "time"} | ({"day": "day"} if "day" in table else {})
    return bgms.bgm_temporal(table, seed=1, display_progress=False, **keys, **options)


@pytest.mark.parametrize("binary", [False, True])
def test_an_item_that_one_wave_lacks_converges_and_keeps_its_level(binary, tmp_path):
    table = SCENARIO.simulate(people=300, prompts=4, seed=1)
    table["a"] = (table["a"] > 0.3).astype(float) if binary else table["a"] + 5
    table.loc[table["time"] == 1, "a"] = np.nan
    fitted = fit(table)
    assert not fitted.warnings
    assert set(fitted.trends()["variable"]) == {"b", "c"}
    studies = fitted.simulate(people=300, method="posterior-sample", ndraws=20, seed=1)
    error = table["a"].std() * np.sqrt(2 / 300)
    assert (studies.groupby("draw")["a"].mean() - table["a"].mean()).abs().max() < 4 * error
    fitted.save(tmp_path / "fit.nc", data=False)
    pd.testing.assert_frame_equal(bgms.load(tmp_path / "fit.nc").trends(), fitted.trends())
    if not binary:
        fitted.report(tmp_path / "report.html", checks=False)
        assert ">nan<" not in (tmp_path / "report.html").read_text(encoding="utf-8").lower()


def test_age_in_a_panel_with_dropout_has_an_effect_between_people_alone():
    table = SCENARIO.simulate(people=300, prompts=4, missed=0.2, seed=3)
    table["age"] = 20 + table["person"] % 50 + 2 * table["time"]
    fitted = fit(table, covariates=["age"], iter=100)
    effects = fitted.covariate_effects().to_string()
    assert "between" in effects
    assert "within" not in effects
    assert len(fitted.trends()) == 3 * 4


def test_a_prompt_that_one_person_has_gets_no_mean_of_its_own():
    table = SCENARIO.simulate(people=20, days=4, prompts=5, seed=4)
    extra = table.head(1).assign(time=6)
    terms = set(fit(pd.concat([table, extra]), iter=50).trends()["term"])
    assert "prompt 5" in terms
    assert "prompt 6" not in terms


def test_the_design_follows_most_of_the_rows():
    table = SCENARIO.simulate(people=21, prompts=40, seed=5)
    assert fit(table[(table["person"] > 11) | (table["time"] < 5)], iter=20).design == "diary"


def test_a_pause_between_bursts_and_dropout_are_no_part_of_the_schedule():
    bursts = SCENARIO.simulate(people=20, days=6, prompts=4, seed=6)
    bursts["day"] += 90 * (bursts["day"] > 3)
    assert len(fit(bursts, iter=20).simulate(people=10, seed=1)) == 10 * 6 * 4
    panel = SCENARIO.simulate(people=100, prompts=4, seed=7)
    panel = panel[(panel["person"] > 60) | (panel["time"] < 3)]
    assert fit(panel, iter=20).simulate(people=50, seed=1)["time"].max() == 4


def test_a_slider_with_a_floor_is_planned_for_without_its_rows(tmp_path):
    table = SCENARIO.simulate(people=30, prompts=30, seed=8)
    table["a"] = np.exp(table["a"].clip(lower=0))
    whole = fit(table, iter=200)
    whole.save(tmp_path / "fit.nc", data=False)
    options = {"people": 30, "replicates": 4, "iter": 100, "seed": 1, "display_progress": False}
    ours, theirs = bgms.load(tmp_path / "fit.nc").power(**options), whole.power(**options)
    error = np.hypot(ours["found_mcse"], theirs["found_mcse"]).fillna(0)
    assert ((ours["found"] - theirs["found"]).abs().fillna(0) <= 4 * error).all()
