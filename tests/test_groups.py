"""The order of a comparison's groups, and studies that rest on too few rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.cli import main
from bgms.compare.grouping import read_grouping

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

QUICK = {"iter": 20, "warmup": 20, "chains": 1, "seed": 1, "display_progress": False}
ROWS = 120


def survey(**columns):
    scores = np.random.default_rng(0).normal(size=(ROWS, 3))
    return pd.DataFrame(scores, columns=["a", "b", "c"]).assign(**columns)


@pytest.mark.parametrize(
    ("expected", "dtype"),
    [
        ((-1, 2, 10), None),
        ((False, True), None),
        (("nee", "ja"), None),
        (("Not depressed", "Depressed"), None),
        (("before", "after"), None),
        (("pre", "post", "follow-up"), "category"),
        (("wave 2", "wave 10"), None),
        (("b", "c", "a"), pd.CategoricalDtype(["b", "unused", "c", "a"])),
        (("post", "pre"), pd.CategoricalDtype(["post", "pre"], ordered=True)),
        ((2, 1), pd.CategoricalDtype([2, 1], ordered=True)),
    ],
)
def test_the_order_of_the_rows_does_not_order_the_groups(expected, dtype):
    table = survey(g=pd.Series(expected * ROWS, dtype=dtype)[:ROWS])
    for rows in (table, table[::-1]):
        grouping = read_grouping(rows, "g", levels=None, missing_values=None)
        assert grouping.labels == expected
        assert [expected[place] for place in grouping.membership] == rows["g"].tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"group": "g", "group_order": ["b", "a"]},
        {"group": "g", "levels": {"g": ["b", "a"]}},
        {"group": pd.Categorical(["a", "b"] * 60, ["b", "a"]), "columns": ["a", "b"]},
    ],
)
def test_a_declared_order_is_followed_and_repeated(options):
    table = survey(g=["a", "b"] * 60)
    fit = bgms.bgm_compare(table, **options, **QUICK)
    again = bgms.bgm_compare(table, **fit.settings, display_progress=False)
    assert list(fit.groups) == list(again.groups) == ["b", "a"]


def test_a_group_that_the_order_lacks_is_refused():
    with pytest.raises(bgms.DataError, match="'c', which group_order= does not list"):
        bgms.bgm_compare(survey(g=[*"abc"] * 40), group="g", group_order=["b", "a"])


def test_the_command_takes_an_order(tmp_path, capsys):
    survey(g=["post", "pre"] * 60).to_csv(path := tmp_path / "a.csv", index=False)
    command = ["compare", str(path), "--group", "g", "--iter", "20", "--no-overall"]
    for flags, first, second in ([], "pre", "post"), (["--group-order", "post,pre"], "post", "pre"):
        assert main([*command, *flags]) == 0
        printed = capsys.readouterr().out
        assert printed.index(first) < printed.index(second)


def test_a_fit_of_the_release_keeps_its_order_and_its_small_group(tmp_path):
    """Its groups are in order of first appearance, and one has four rows."""
    fit = bgms.load(Path(__file__).parent / "saved" / "small-group-2.nc")
    assert list(fit.groups) == fit.settings["group_order"] == ["south", "north", "island"]
    table = survey(site=["south", "north"] * 55 + ["island"] * 10)
    assert list(bgms.bgm_compare(table, **fit.settings).groups) == list(fit.groups)
    assert np.isfinite(fit.overall(iter=50, display_progress=False).log_bf)
    with pytest.raises(ValueError, match='"island" must have at least 10 rows'):
        fit.save(tmp_path / "shared.nc", data=False)


def test_a_small_group_is_refused_by_name():
    table = survey(site=["south", "north"] * 55 + ["island"] * 10)
    assert len(bgms.bgm_compare(table, group="site", **QUICK).groups) == 3
    table.loc[ROWS - 1, "a"] = np.nan
    with pytest.raises(bgms.DataError, match="at least 10 usable rows, and 'island' has fewer"):
        bgms.bgm_compare(table, group="site", **QUICK)


@pytest.mark.parametrize(
    ("heavy", "options", "message"),
    [
        ([500], {}, "81% of all the weight on 1 of the 120 rows"),
        ([60] * 3, {}, "61% of all the weight on 3 of the 120 rows"),
        ([12] * 10, {"cluster": np.arange(ROWS) // 10}, "52% .* on 1 of the 12 clusters"),
        ([70], {"group": ["x", "y"] * 60}, '54% of all the weight in group "x" on 1 of the 60'),
    ],
)
def test_a_few_rows_with_most_of_the_weight_are_refused(heavy, options, message):
    weights = np.r_[heavy, np.ones(ROWS - len(heavy))]
    with pytest.raises(ValueError, match=message):
        (bgms.bgm_compare if "group" in options else bgms.bgm)(survey(), weights=weights, **options)


def test_a_group_may_have_most_of_the_weight():
    group = np.arange(ROWS) < 10
    fit = bgms.bgm_compare(survey(), group=group, weights=1 + 999 * group, **QUICK)
    assert list(fit.groups) == [False, True]
