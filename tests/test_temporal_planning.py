"""Simulating from networks over time, their predictive check, and the plan for a study's size."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.cli import main
from tests import studies
from tests.figures import faults
from tests.studies import ITEMS

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

QUIET = {"display_progress": False, "cores": 1}
FEW = {"replicates": 2, "iter": 100, "seed": 1, **QUIET}
LOOPS = {(name, name): 0.3 for name in ITEMS}
NETWORKS = {
    "temporal": LOOPS | {("a", "b"): 0.3},
    "contemporaneous": {("b", "c"): 0.4},
    "between": {("a", "c"): 0.6},
}
SCENARIO = bgms.TemporalScenario(**NETWORKS, categories={"c": [0.5, 0.3, 0.2]})
LABELS = ["never", "seldom", "often", "always"]


def fitted(table, **options):
    keys = {name: name for name in ("person", "day", "time") if name in table}
    return bgms.bgm_temporal(table, **keys | studies.RUN | options)


def check(table, **options):
    return fitted(table, **options).posterior_predictive_check(100, **QUIET)


@pytest.fixture(scope="module")
def table():
    """A diary in which a rises over the days and with age, b is skewed, and c has labels."""
    table = studies.study("diary", size=(30, 5, 6), gaps=True)
    table["a"] = 50 + 10 * (table["a"] + 0.5 * table["day"] + 0.1 * table["age"])
    table["b"] = np.exp(table["b"]).round(1)
    return table.assign(c=table["c"].map(dict(enumerate(LABELS))))


@pytest.fixture(scope="module")
def fit(table):
    return studies.fit("diary", table, covariates=["age", "alone"], levels={"c": LABELS})


def test_a_fit_recovers_the_scenario_that_a_study_came_from():
    study = SCENARIO.simulate(80, days=6, prompts=6, missed=0.2, seed=1)
    assert list(study) == ["person", "day", "time", *ITEMS]
    assert abs(len(study) - 0.8 * 2880) < 4 * np.sqrt(2880 * 0.16)
    fit = fitted(study, edge_selection=False, iter=150)
    for name, stated in NETWORKS.items():
        draws = fit.draws(f"{name}_standardized").to_numpy().reshape(300, -1)
        edges = fit.networks[name].edges()
        wanted = [stated.get(pair, 0) for pair in zip(edges["a"], edges["b"], strict=True)]
        assert (abs(draws.mean(axis=0) - wanted) < 4 * draws.std(axis=0)).all(), name
    shares = fit.heterogeneity()["between_share"]
    assert (abs(shares["mean"] - 0.4) < shares["upper"] - shares["lower"]).all()


def test_networks_can_be_pairs_frames_or_arrays():
    def simulated(*networks):
        return bgms.TemporalScenario(*networks).simulate(3, prompts=4, seed=1)

    frame = pd.DataFrame([[0.3, 0.2], [0, 0]], ["V1", "V2"], ["V1", "V2"])
    wanted = simulated({("V1", "V1"): 0.3, ("V1", "V2"): 0.2}, {("V2", "V1"): 0.4})
    for temporal in (frame, frame[::-1], frame.reset_index(drop=True), frame.to_numpy()):
        pd.testing.assert_frame_equal(simulated(temporal, [[1, 0.4], [0.4, 1]]), wanted)
    taken = simulated({("time", "person"): 0.2})
    assert list(taken) == ["person_", "time_", "time", "person"]


def test_one_list_of_shares_serves_all_items():
    def simulated(categories):
        return bgms.TemporalScenario(LOOPS, categories=categories).simulate(9, prompts=9, seed=1)

    for shares in ([0.5, 0.3, 0.2], [0.9, 0.1]):
        assert simulated(shares).equals(simulated(dict.fromkeys(ITEMS, shares)))


def test_a_smaller_study_is_part_of_a_larger_one():
    small, large = (SCENARIO.simulate(n, days=n, prompts=4, missed=0.3, seed=1) for n in (3, 5))
    part = large.query("person <= 3 and day <= 3").reset_index(drop=True)
    pd.testing.assert_frame_equal(small, part)
    scenario = pickle.loads(pickle.dumps(SCENARIO))
    assert scenario.simulate(3, days=3, prompts=4, missed=0.3, seed=1).equals(small)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"temporal": {("a", "a"): 1.0, ("b", "b"): 0.0}}, "more than all"),
        ({"temporal": {("a", "c"): 0.8, ("b", "c"): 0.8}}, "more than all"),
        ({"between": {("a", "b"): 0.7, ("b", "c"): 0.8}}, "no variables can have at once"),
        ({"between": {("a", "b"): 0.1, ("b", "a"): 0.2}}, "one weight for two variables"),
        ({"temporal": pd.DataFrame(np.eye(2) / 4, ["b", "A"], ["a", "b"])}, "the same names"),
        ({"between": np.eye(2)}, "between must be 3 × 3"),
        ({"between": np.triu(np.ones((3, 3))) / 4}, "symmetric"),
        ({"between": np.full((3, 3), np.nan)}, "finite"),
        ({"between_share": 1}, "between_share must be between"),
        ({"contemporaneous_sd": 0.5}, "between 0 and 0.44 for 3 variables"),
        ({"temporal_sd": -0.1}, "temporal_sd must be between"),
        ({"categories": 1}, "categories must be between 2"),
        ({"categories": {"a": [0.5, 0, 0.5]}}, "positive shares"),
        ({"categories": {"d": 3}}, "categories names 'd'"),
    ],
)
def test_an_impossible_scenario_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bgms.TemporalScenario(**{"temporal": LOOPS} | options)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"people": 50, "prompts": 2}, "at least 3 rows"),
        ({"people": [4, 50], "prompts": 4}, "at least 20 rows in all .* not 12"),
        ({"people": 50, "days": 14, "prompts": 1}, "give their number as the prompts"),
        ({"people": 50, "prompts": 4, "missed": 20}, "missed must be a share"),
        ({"people": 10**9, "days": 10**9, "prompts": 10**9}, "at most"),
        ({"people": [], "prompts": 4}, "at least 1 size"),
    ],
)
def test_an_impossible_size_is_refused(sizes, message):
    with pytest.raises(ValueError, match=message):
        SCENARIO.power(**sizes, **FEW)


def test_the_studys_own_schedule_has_new_people(fit, table):
    new = fit.simulate(seed=1)
    assert list(new) == ["person", "day", "time", *ITEMS, "age", "alone"]
    assert sorted(new["person"].unique()) == list(range(1, 31))
    assert list(new["c"].cat.categories) == LABELS
    assert new["b"].dropna().between(table["b"].min(), table["b"].max()).all()

    def rows(study, step):
        known = study[["age", "day", step, "alone"]].assign(**study[ITEMS].isna())
        return sorted(known.astype(float).itertuples(index=False, name=None))

    assert rows(new, "time") == rows(table.dropna(subset=ITEMS, how="all"), "beep")
    ages = [list(x.groupby(key)["age"].first()) for x, key in ((new, "person"), (table, "id"))]
    assert ages[0] != ages[1]
    assert fitted(new, covariates=["age", "alone"], iter=20).counts == fit.counts


def test_simulated_people_keep_the_trends_and_effects_only_on_that_schedule(fit, table):
    def slopes(study, *terms):
        known = study.dropna(subset="a")
        return np.linalg.lstsq(known[list(terms)].assign(one=1), known["a"])[0]

    def assert_centred(found, wanted):
        assert (abs(np.mean(found, axis=0) - wanted) < 0.5 * np.std(found, axis=0)).all()

    sample = {"method": "posterior-sample", "seed": 1}
    own = [slopes(study, "day", "age") for _, study in fit.simulate(**sample).groupby("draw")]
    assert len(own) == 100
    assert_centred(own, slopes(table, "day", "age"))
    regular = [slopes(study, "day") for _, study in fit.simulate(days=9, **sample).groupby("draw")]
    assert_centred(regular, [0, table["a"].mean()])


def test_a_new_schedule_is_the_studys_unless_it_is_given(fit):
    new = fit.simulate(people=400, seed=1)
    assert list(new) == ["person", "day", "time", *ITEMS]
    assert list(new[["person", "day", "time"]].max()) == [400, 5, 6]
    assert abs(len(new) - 0.9 * 12000) < 4 * np.sqrt(12000 * 0.09)
    assert len(fit.simulate(days=2, prompts=3, missed=0)) == 30 * 2 * 3
    sample = {"method": "posterior-sample", "ndraws": 4, "seed": 1}
    assert fit.simulate(**sample, cores=1).equals(fit.simulate(**sample, cores=2))


@pytest.mark.parametrize("design", ["diary", "panel", "one-person"])
def test_a_fit_without_rows_simulates_and_plans_on_a_regular_schedule(design, tmp_path):
    fit = studies.fit(design)
    fit.save(tmp_path / "fit.nc", data=False)
    shared = bgms.load(tmp_path / "fit.nc")
    new = shared.simulate(missed=0, seed=1)
    assert new.equals(fit.simulate(missed=0, seed=1))
    assert fitted(new, iter=20).counts == fit.counts
    power = shared.power(**FEW)
    pd.testing.assert_frame_equal(power, fit.power(**FEW))
    assert list(power.index.get_level_values("network")) == list(fit.networks)
    for needs_rows in (shared.simulate, shared.posterior_predictive_check):
        with pytest.raises(bgms.NoRowsError):
            needs_rows()
    assert fit.posterior_predictive_check(100, **QUIET).passed
    refusals = {"panel": ("days", "has no days"), "one-person": ("people", "must be 1")}
    if design in refusals:
        with pytest.raises(ValueError, match=refusals[design][1]):
            fit.simulate(**{refusals[design][0]: 3})


def test_ranked_columns_need_the_rows(fit, tmp_path):
    fit.save(tmp_path / "fit.nc", data=False)
    with pytest.raises(bgms.NoRowsError, match="fitted by their ranks"):
        bgms.load(tmp_path / "fit.nc").simulate(people=10)


def test_the_check_passes_on_the_models_own_data(fit):
    found = fit.posterior_predictive_check(100, **QUIET)
    assert found.passed
    assert list(found.tables) == list(found.TITLES)
    assert "Quixote" not in repr(found) + "".join(map(str, found.tables.values()))
    assert faults(found.plot().figure) == []


def test_the_observed_statistics_are_those_of_the_data(fit, table):
    tables = fit.posterior_predictive_check(100, **QUIET).tables
    rows = table.dropna(subset=ITEMS, how="all").sort_values(["id", "day", "beep"])
    rows["c"] = rows["c"].map(LABELS.index, na_action="ignore").astype(float)
    people = rows.groupby("id")[ITEMS]
    within = (rows[ITEMS] - people.transform("mean")) / people.transform("std")

    def correlation(x, y):
        x, y = x.where(y.notna()), y.where(x.notna())
        return (x * y).sum() / np.sqrt((x**2).sum() * (y**2).sum())

    def lagged(steps):
        keyed = within.set_axis(pd.MultiIndex.from_frame(rows[["id", "day", "beep"]]))
        return correlation(
            keyed, keyed.rename(lambda k: k + steps, level="beep").reindex(keyed.index)
        )

    is_morning = rows.groupby("id")["day"].diff() == 1
    wanted = {
        "proportions": rows["c"].value_counts(normalize=True).sort_index(),
        "correlations": [correlation(within[a], within[b]) for a, b in ("ab", "ac", "bc")],
        "lag_1": lagged(1),
        "lag_2": lagged(2),
        "overnight": correlation(within[is_morning], within.shift()[is_morning]),
        "own_trends": people.apply(lambda x: x.corrwith(rows["day"]) ** 2).mean(),
        "means": people.mean().std() / rows[ITEMS].std(),
        "spreads": people.std().std() / rows[ITEMS].std(),
        "never_vary": (people.nunique() == 1).mean(),
    }
    for family, statistics in wanted.items():
        np.testing.assert_allclose(
            tables[family]["observed"], statistics, atol=1e-9, err_msg=family
        )


def test_the_check_fails_a_second_lag():
    rng, series = np.random.default_rng(1), np.zeros((70, 30, 3))
    for step in range(2, 70):
        series[step] = 0.2 * series[step - 1] + 0.4 * series[step - 2] + rng.normal(size=(30, 3))
    time, person = np.indices((40, 30)).reshape(2, -1)
    values = (series[30:] + rng.normal(size=(30, 3))).reshape(-1, 3)
    found = check(pd.DataFrame(values, columns=ITEMS).assign(person=person, time=time))
    assert "lag_2" in found.failed
    assert not {"lag_1", "quantiles", "correlations", "means"} & set(found.failed)
    assert (found.tables["lag_2"]["observed"] > found.tables["lag_2"]["upper"]).all()


def test_the_check_fails_what_carries_over_the_night_and_people_who_never_vary():
    study = SCENARIO.simulate(30, prompts=60, seed=1)
    study["day"], study["time"] = divmod(study["time"] - 1, 4)
    study.loc[study["person"] <= 3, "a"] = 0.0
    assert {"overnight", "never_vary"} <= set(check(study).failed)


def test_the_check_and_the_report_tell_of_personal_trends(tmp_path):
    study = SCENARIO.simulate(30, days=10, prompts=4, seed=1)
    study["a"] += np.random.default_rng(1).normal(0, 0.15, 31)[study["person"]] * (study["day"] - 5)
    fit = fitted(study)
    found = fit.posterior_predictive_check(100, **QUIET)
    assert "own_trends" in found.failed
    assert not found.tables["own_trends"].loc["a", "covered"]
    assert "some people rise while others fall" in repr(found)
    page = fit.report(tmp_path / "report.html", power=fit.power(5, **FEW), **QUIET).read_text(
        "utf-8"
    )
    for words in ("The personal trends that lie outside", "did not reproduce the", "Sample size"):
        assert words in page


def test_larger_studies_find_more():
    table = SCENARIO.power([4, 60], days=5, prompts=5, missed=0.2, **FEW | {"replicates": 4})
    assert table.index.names == ["people", "days", "prompts", "network"]
    small, large = (table.loc[people, 5, 5] for people in (4, 60))
    assert (large["rows"] == 1200).all()
    assert (large["found"] >= 0.75).all()
    assert (small["found"] < large["found"]).all()
    assert (small["undecided"] > large["undecided"]).all()
    assert (table["false_present"] <= 0.5).all()
    assert faults(bgms.plot_power(table).figure) == []


def test_a_study_with_too_few_answers_is_undecided():
    table = SCENARIO.power([1, 3], prompts=[21, 22], missed=0.9, **FEW)
    assert len(table) == 2 * (2 + 3)
    assert (table[["unfitted", "undecided"]] == 1).all(axis=None)
    assert (table[["found", "ruled_out", "false_present"]] == 0).all(axis=None)
    assert faults(bgms.plot_power(table).figure) == []


def test_known_edges_and_self_loops_do_not_count():
    others = [(a, b) for a in ITEMS for b in ITEMS if a != b and a + b != "ab"]
    known = {"forced_edges": {"temporal": [("a", "b")], "between": [("a", "c")]}}
    fit = studies.fit("diary", **known, forbidden_edges={"temporal": others})
    table = fit.power([1, 6], **FEW).reset_index()
    assert list(table["undecided"].isna()) == list(table["network"] == "temporal")
    assert (table["unfitted"] == 0).all()


def test_an_executor_gives_the_same_plan(fit):
    sizes = {"people": [5, 8], "days": 3, **FEW}
    with ThreadPoolExecutor(1) as executor:
        pd.testing.assert_frame_equal(fit.power(**sizes, executor=executor), fit.power(**sizes))


def test_the_command_plans_from_a_fit_or_from_edges(fit, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fit.save("fit.nc")
    edges = [(name, *pair, x) for name, stated in NETWORKS.items() for pair, x in stated.items()]
    pd.DataFrame(edges, columns=["network", "a", "b", "weight"]).to_csv("edges.csv", index=False)
    flags = ["--people", "5,8", "--replicates", "2", "--iter", "100", "--seed", "1", "--cores", "1"]
    assert main(["power", "fit.nc", *flags, "--days", "3", "--out", "."]) == 0
    wanted = fit.power([5, 8], days=3, **FEW).reset_index()
    pd.testing.assert_frame_equal(pd.read_csv("power.csv"), wanted, check_dtype=False)
    assert Path("power.png").exists()

    stated = ["--prompts", "12", "--categories", "4", "--between-share", "0.2", "--out", "."]
    assert main(["power", "edges.csv", *flags, *stated]) == 0
    scenario = bgms.TemporalScenario(**NETWORKS, categories=4, between_share=0.2)
    wanted = scenario.power([5, 8], prompts=12, **FEW).reset_index()
    pd.testing.assert_frame_equal(pd.read_csv("power.csv"), wanted, check_dtype=False)
    capsys.readouterr()
    for arguments, message in [
        (["fit.nc", "--rows", "100"], "give --people in place of --rows"),
        (["fit.nc", "--people", "9", "--categories", "3"], "--categories must be left out"),
        (["fit.nc"], "Give the sizes"),
        (["edges.csv", "--people", "9"], "--prompts must be given"),
        (["power.csv", "--people", "9", "--prompts", "9"], "a row for each edge"),
    ]:
        assert main(["power", *arguments]) == 1
        assert message in capsys.readouterr().err

    cancel = threading.Event()
    job = bgms.TemporalPowerJob("fit.nc", options={"people": 200, "iter": 100_000}, cores=1)
    with pytest.raises(bgms.Cancelled):
        job.run(on_progress=lambda x: "fitting" in x.task and cancel.set(), cancel=cancel)
