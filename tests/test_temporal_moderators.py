"""Lags that change with a moderator of the person."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.cli import main
from tests.studies import ITEMS, LAGS, RUN, assert_same_results, fit, keys, study

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
ARMS = ["placebo", "drug"]


def trial(size=(30, 4, 6), **options):
    """With the drug, a no longer raises b."""
    lags = [LAGS, LAGS * np.eye(3)]
    table = study("diary", size=size, lags=lambda person: lags[person % 2], **options)
    number = table["id"].str[-3:].astype(int)
    return table.assign(arm=np.take(ARMS, number % 2), site=np.take(list("xyz"), number % 3))


def by_pair(edges):
    return edges.set_index(["a", "b"])


@pytest.fixture(scope="module")
def large():
    table = trial((60, 10, 6))
    return table, fit("diary", table, moderators="arm", iter=400, warmup=150)


def test_the_lag_that_one_arm_lacks_is_moderated_and_no_other(large):
    changes = by_pair(large[1].moderation("arm").edges())
    assert list(changes.index[changes["conclusion"] == "moderated"]) == [("a", "b")]
    assert changes.loc[("a", "b"), "upper"] < -0.3
    assert (
        large[1].moderation("arm").overall(iter=100, display_progress=False).conclusion
        == "moderated"
    )


def test_each_arm_has_the_lags_that_a_fit_of_that_arm_alone_finds(large):
    table, moderated = large

    def slope(network, rows):
        """From a to b, in the units of the data."""
        found = by_pair(network.edges(scale="weight")).loc[("a", "b"), ["mean", "sd"]]
        return found * rows["b"].std() / rows["a"].std()

    for arm, rows in table.groupby("arm"):
        alone = fit("diary", rows, iter=400, warmup=150, edge_selection=False)
        found, expected = slope(moderated.at(arm=arm), table), slope(alone.temporal, rows)
        # The same rows decide both, so they differ by less than the error of either.
        assert abs(found["mean"] - expected["mean"]) < found["sd"]


def test_the_networks_at_two_labels_differ_by_the_change_in_every_draw(large):
    moderated = large[1]
    placebo, drug = (moderated.at(arm=arm).draws("standardized") for arm in ARMS)
    change = moderated.moderation("arm").draws("standardized")
    np.testing.assert_allclose(drug - placebo, change, atol=1e-12)
    along = moderated.moderation("arm").along([("a", "b")])
    expected = [x.sel(directed_edge="a -> b").mean() for x in (placebo, drug)]
    np.testing.assert_allclose(along["mean"], expected)


def test_simulated_people_have_the_lags_of_their_arm(large):
    simulated = large[1].simulate(seed=1)
    centred = simulated[ITEMS] - simulated.groupby("person")[ITEMS].transform("mean")
    before = centred["a"].groupby([simulated["person"], simulated["day"]]).shift()
    slopes = {arm: centred["b"][simulated["arm"] == arm].corr(before) for arm in ARMS}
    # Each has an error of about 1/√1500, and centring costs it about 1/60.
    assert slopes["placebo"] > 0.3
    assert abs(slopes["drug"]) < 0.1


@pytest.mark.parametrize("course", [lambda day: 3 * np.exp(-day / 7), lambda day: 4 * (day <= 7)])
def test_an_arm_that_improves_and_varies_more_has_no_other_lags(course):
    table = study("diary", size=(40, 14, 5))
    is_treated = table["id"].str[-3:].astype(int) % 2
    fall = course(table["day"])
    table[ITEMS] = table[ITEMS].mul(1 + is_treated, axis=0).add(is_treated * fall, axis=0)
    options = {"moderators": "arm", "margins": "gaussian", "iter": 300, "warmup": 150}
    changes = fit("diary", table.assign(arm=is_treated), **options).moderation("arm").edges()
    assert "present" not in set(changes["verdict"])


@pytest.mark.parametrize(
    ("moderators", "has_options"), list(product([["site", "age"], [("arm", "age")]], [0, 1]))
)
def test_moderators_work_with_the_other_options_and_survive_saving(
    moderators, has_options, tmp_path
):
    table, options = trial(gaps=has_options), {"moderators": moderators}
    if has_options:
        options |= {"covariates": ["alone"], "forbidden_edges": {"temporal": [("b", "a")]}}
        options |= {"moderation_scale": 0.2, "edge_selection": len(moderators) == 1}
    whole = fit("diary", table, **options)
    assert_same_results(bgms.bgm_temporal(table, **whole.settings, display_progress=False), whole)
    fit("diary", table, iter=25, **options).save(tmp_path / "fit.nc")
    assert_same_results(bgms.load(tmp_path / "fit.nc").extend(35, display_progress=False), whole)
    whole.save(tmp_path / "shared.nc", data=False)
    for other in (bgms.load(tmp_path / "shared.nc"), pickle.loads(pickle.dumps(whole))):
        assert (repr(other), other.methods()) == (repr(whole), whole.methods())
        assert repr(other.summary()) == repr(whole.summary())
        assert other.at(age=40).standardized.equals(whole.at(age=40).standardized)
    if has_options:
        assert by_pair(whole.moderation("age").edges()).loc[("b", "a"), "verdict"] == "forbidden"
        assert whole.at(age=25).standardized.loc["b", "a"] == 0


def test_a_moderator_that_is_given_once_for_each_person_is_filled_in():
    table = trial()
    once = table.assign(arm=table["arm"].mask(table["id"].duplicated()))
    assert_same_results(*(fit("diary", x, moderators="arm") for x in (table, once)))


@pytest.mark.parametrize(
    ("design", "options", "message"),
    [
        ("diary", {"moderators": "alone"}, "changes within a person"),
        ("diary", {"moderators": "day"}, "moderators= has 'day', but that column holds the days"),
        ("panel", {"moderators": "age"}, "need a diary"),
        ("one-person", {"moderators": "alone"}, "of one person"),
        ("diary", {"moderation_scale": 0.2}, "no effect without"),
    ],
)
def test_what_has_no_meaning_is_refused(design, options, message):
    with pytest.raises(ValueError, match=message):
        fit(design, **options)


def test_a_product_with_a_cell_of_few_people_is_refused():
    table = trial()
    number = table["id"].str[-3:].astype(int)
    table["smokes"] = ((number % 2 == 0) & (number < 16) | (number == 1)).astype(int)
    with pytest.raises(ValueError, match="fewer than 5 people have some combination"):
        fit("diary", table, moderators=[("arm", "smokes")])


def test_results_that_need_moderators_or_cannot_have_them_say_so(large):
    with pytest.raises(ValueError, match="no moderators"):
        fit("diary").moderation("age")
    with pytest.raises(ValueError, match="as covariates"):
        large[1].power(people=[20])


def test_the_command_takes_the_moderator_from_a_codebook_and_reports_its_changes(tmp_path):
    table, folder = trial().drop(columns=["age", "alone", "site"]), tmp_path / "results"
    table.to_csv(tmp_path / "trial.csv", index=False)
    book = bgms.codebook(table)
    book.loc["arm", "role"] = "moderator"
    book.to_csv(tmp_path / "book.csv")
    flags = [f"--{name}={RUN[name]}" for name in ("iter", "warmup", "chains", "seed")]
    flags += [f"--codebook={tmp_path / 'book.csv'}", f"--out={folder}"]
    assert main(["temporal", str(tmp_path / "trial.csv"), *flags]) == 0
    expected = bgms.bgm_temporal(table, **keys("diary"), **RUN, moderators="arm")
    written = pd.read_csv(folder / "moderation.csv")
    np.testing.assert_allclose(
        written["mean"], expected.moderation("arm").edges()["mean"], atol=1e-4
    )
    for name in ("moderation_overall.csv", "moderation_1.png", "moderation_1_along.pdf"):
        assert (folder / name).stat().st_size
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "Changes with arm" in page
    assert "Quixote" not in page
