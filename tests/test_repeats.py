"""Rows from the same people are refused until the user says who is who, or that they are not."""

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

QUICK = {"iter": 20, "warmup": 20, "chains": 1, "seed": 1, "display_progress": False}
ITEMS = list("abcde")


def answers(latent):
    return pd.DataFrame(np.digitize(latent, [-1.5, -0.5, 0.5, 1.5]), columns=ITEMS)


def diary(people=30, days=20, stability=1.0):
    rng = np.random.default_rng(0)
    level = np.repeat(rng.normal(size=(people, 5)), days, axis=0)
    table = answers(stability * level + 0.7 * rng.normal(size=level.shape))
    return table.assign(code=np.repeat(rng.permutation(500)[:people], days))


@pytest.mark.parametrize(
    ("code", "columns"),
    [
        (lambda t: t["code"], None),
        (lambda t: t["code"], ITEMS),
        (lambda t: t["code"] + 202601011200000000, ITEMS),
        (lambda t: t["code"].map("p{}".format).mask(t.index < 5), ITEMS),
    ],
)
def test_the_column_of_people_is_named_whatever_it_holds(code, columns):
    table = diary().assign(code=code, day=np.tile(range(20), 30)).sample(frac=1, random_state=0)
    with pytest.raises(
        bgms.DataError, match=r'(?s)^Column \'code\' has 30 .*cluster="code"'
    ) as caught:
        bgms.bgm(table, columns=columns, **QUICK)
    assert "'day'" not in str(caught.value)


@pytest.mark.parametrize("copies", [2, 3])
def test_rows_that_all_occur_k_times_tell_as_much_as_one_in_k(copies):
    table = diary(300, 1)[ITEMS].rename_axis("who")
    table = pd.concat([table] * copies)
    with pytest.raises(bgms.DataError, match=r"rows repeat .*cluster="):
        bgms.bgm(table, **QUICK)
    fit = bgms.bgm(table, cluster=table.index.get_level_values(0), **QUICK)
    assert fit.design_effect == pytest.approx(copies, rel=0.01)


def test_people_may_be_named_by_the_index():
    with pytest.raises(bgms.DataError, match=r"(?s)index 'code' has 30 .*get_level_values\(0\)"):
        bgms.bgm(diary().set_index("code"), **QUICK)


def test_saying_that_the_rows_are_independent_is_kept(tmp_path):
    fit = bgms.bgm(diary(), columns=ITEMS, cluster=False, **QUICK)
    fit.save(tmp_path / "fit.nc")
    settings = bgms.load(tmp_path / "fit.nc").settings
    assert settings["cluster"] is False
    assert bgms.bgm(diary(), **settings, display_progress=False).edges().equals(fit.edges())
    assert fit.edges().equals(bgms.bgm(diary()[ITEMS], **QUICK).edges())


def test_the_command_looks_at_the_columns_that_it_leaves_out(tmp_path, capsys):
    diary().to_csv(path := tmp_path / "diary.csv", index=False)
    command = ["fit", str(path), "--exclude", "code", "--iter", "20", "--chains", "1", "--quiet"]
    assert main(command) != 0
    assert (
        "--cluster code. If all rows are independent, say so with --no-cluster"
        in capsys.readouterr().err
    )
    assert main([*command, "--cluster", "code"]) == main([*command, "--no-cluster"]) == 0


def test_a_comparison_goes_by_the_design_effect_of_its_differences():
    table = diary(40, 12)
    with pytest.raises(bgms.DataError, match=r"(?s)'code'.*false differences"):
        bgms.bgm_compare(table, group=table["code"] % 2, columns=ITEMS, **QUICK)
    paired = bgms.bgm_compare(table, group=table.index % 2, columns=ITEMS, **QUICK)
    assert paired.design_effect == 1


def test_weights_do_not_pass_for_people():
    weights = np.random.default_rng(1).lognormal(0, 1.2, 600)
    assert bgms.bgm(diary(stability=0), weights=weights, **QUICK).design_effect > 2


@pytest.mark.parametrize("options", [{}, {"columns": ITEMS}, {"covariates": "hours"}])
def test_a_measurement_that_many_rows_share_is_no_cluster(options):
    rng = np.random.default_rng(2)
    hours = 5 * rng.integers(2, 18, 3000)
    latent = ((hours[:, None] - 40) / 20) ** np.array([1, 1, 2, 2, 1])
    table = answers(latent + 0.7 * rng.normal(size=latent.shape)).assign(hours=hours)
    assert bgms.bgm(table, **options, **QUICK).design_effect == 1


def test_sites_that_are_adjusted_for_are_no_clusters():
    table = diary().assign(site=lambda t: t["code"].map("site {}".format))
    assert bgms.bgm(table, columns=ITEMS, covariates="site", **QUICK).design_effect == 1


@pytest.mark.parametrize("people", [5, 8])
def test_a_few_people_are_refused_and_then_adjusted_for(people):
    table = diary(people, 60)
    remedy = r"covariates=\[.code.\] and variable_type=\{.code.: .unordered.\}"
    with pytest.raises(bgms.DataError, match=rf"(?s)'code' has {people} values.*{remedy}"):
        bgms.bgm(table, columns=ITEMS, **QUICK)
    options = {"covariates": ["code"], "variable_type": {"code": "unordered"}}
    fit = bgms.bgm(table, columns=ITEMS, **options, **QUICK | {"iter": 300, "warmup": 200})
    assert "present" not in set(fit.edges()["verdict"])


def test_regions_and_items_that_are_left_out_are_no_people():
    rng = np.random.default_rng(3)
    region, trait = rng.integers(8, size=3000), rng.normal(size=(3000, 1))
    latent = trait + 0.15 * rng.normal(size=(8, 5))[region] + 0.7 * rng.normal(size=(3000, 5))
    table = answers(latent).assign(region=region)
    assert bgms.bgm(table, columns=ITEMS[:3], **QUICK).design_effect == 1


@pytest.mark.parametrize(
    "code",
    [
        lambda t: t["code"].astype(str).mask(t.index < 150, "anon"),
        lambda t: pd.Timestamp("2020") + pd.to_timedelta(t["code"], "D"),
    ],
)
def test_people_may_be_anonymous_or_known_by_a_date(code):
    table = diary().assign(code=code)
    with pytest.raises(bgms.DataError, match='cluster="code"'):
        bgms.bgm(table, columns=ITEMS, **QUICK)
    assert bgms.bgm(table, columns=ITEMS, cluster="code", **QUICK).design_effect > 2


def test_clusters_that_cut_across_the_people_are_refused():
    table = diary().assign(day=np.tile(range(20), 30), town=lambda t: t["code"] % 5)
    with pytest.raises(bgms.DataError, match='cluster="code"'):
        bgms.bgm(table, columns=ITEMS, cluster="day", **QUICK)
    assert bgms.bgm(table, columns=ITEMS, cluster="code", **QUICK).design_effect > 2


def test_the_copies_of_a_lone_person_are_dropped_before_sampling(tmp_path):
    table = pd.DataFrame(np.random.default_rng(4).normal(size=(100, 5)), columns=ITEMS)
    table = pd.concat([table.assign(site=["c", "a", *"ab" * 49])] * 5, ignore_index=True)
    with pytest.warns(bgms.DataWarning, match="'site' sets 5 of the rows apart"):
        fit = bgms.bgm(table, covariates="site", **QUICK)
    fit.save(tmp_path / "fit.nc", data=False)
    assert bgms.load(tmp_path / "fit.nc").design_effect == pytest.approx(5, rel=0.05)


def test_a_comparison_of_a_few_people_is_refused():
    table = diary(8, 60)
    with pytest.raises(bgms.DataError, match=r"(?s)'code' has 8 values.*false differences"):
        bgms.bgm_compare(table, group=table.index // 240, columns=ITEMS, **QUICK)
