"""The results of `bgm_temporal`, against the simulated truth and against sums over the draws."""

import pickle
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.results.graphs import tally_structures
from tests.studies import ITEMS, LAGS, RUN, SIZES, assert_same_results, fit, keys, study

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
NETWORKS = ["temporal", "contemporaneous", "between"]


@pytest.fixture(scope="module")
def fits():
    return {design: fit(design, iter=150) for design in SIZES}


@pytest.fixture(scope="module")
def diary(fits):
    return fits["diary"]


def present(network):
    edges = network.edges().query("verdict == 'present' and a != b")
    return list(zip(edges["a"], edges["b"], strict=True))


@pytest.mark.parametrize("design", SIZES)
def test_each_design_is_recognised_and_finds_the_lag_in_its_direction(fits, design):
    found, (people, days, prompts) = fits[design], SIZES[design]
    assert found.design == design
    assert present(found.temporal) == [("a", "b")]
    assert present(found.contemporaneous) == [("b", "c")]
    assert found.temporal.standardized.loc["a", "b"] > 0.25 > found.temporal.pairwise.loc["b", "a"]
    counts, runs = found.counts, people * days
    assert (counts.people, counts.rows, counts.lags) == (
        people,
        runs * prompts,
        runs * (prompts - 1),
    )
    assert list(found.networks) == NETWORKS[: 2 + (people > 1)]
    words = " ".join(repr(found).split())
    assert f"{counts.lags} lags in {runs} runs" in words
    assert f"Taken as {design.replace('-person', ' person')}" in words.replace("as a ", "as ")
    for text in (words, found._repr_html_()):
        assert "Temporal edges at a Bayes factor of 10: 1 present" in text
        assert ("Between-person edges" in text) == (people > 1)
        assert "Quixote" not in text


def test_the_overview_says_why_the_design_was_taken(fits):
    assert (
        "since most rows are of people who have fewer than 10" in fits["panel"].posterior.remarks[0]
    )
    asked = fit("diary", design="panel")
    assert (
        "as asked, although most rows are of people who have at least 10"
        in asked.posterior.remarks[0]
    )


def test_what_a_design_lacks_is_refused_with_the_reason(fits):
    with pytest.raises(ValueError, match="one person, so it has no between-person network"):
        _ = fits["one-person"].between
    with pytest.raises(ValueError, match="cannot say how much people differ"):
        fits["one-person"].heterogeneity()
    with pytest.raises(ValueError, match="In a panel, people share their networks"):
        fits["panel"].person("Quixote001")
    assert list(fits["panel"].heterogeneity()) == ["between_share"]
    alone = fits["one-person"]
    assert alone.person("Quixote000").temporal.equals(alone.temporal.standardized)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_reads_its_own_draws(diary, name):
    network = diary.networks[name]
    edges, weights, graphs = network.edges(), *map(network.draws, ("standardized", "indicator"))
    np.testing.assert_allclose(edges["mean"], weights.mean(["chain", "draw"]), atol=1e-12)
    np.testing.assert_array_equal(weights != 0, graphs)
    assert list(edges["a"]) == list(weights["a"].to_numpy())
    of_all = diary.edges().query("network == @name").drop(columns="network")
    pd.testing.assert_frame_equal(of_all.reset_index(drop=True), edges.reset_index(drop=True))

    flat = graphs.to_numpy().reshape(-1, len(edges))
    sizes = pd.Series(flat.sum(axis=1)).value_counts(normalize=True)
    np.testing.assert_allclose(network.edge_count()[sizes.index], sizes)
    [(graph, visits)] = Counter(map(tuple, flat)).most_common(1)
    top = tally_structures(diary.posterior.networks[name], 1).iloc[0]
    assert top["visits"] == visits
    assert top["edges"] == [
        (a, b) for a, b, on in zip(edges["a"], edges["b"], graph, strict=True) if on
    ]

    learned = diary.summary().edge_prior.loc[f"{name} theta", "mean"]
    assert learned == pytest.approx(float(network.draws("theta").mean()))
    evidence = diary.summary().indicator.filter(like=f"({name})", axis=0)
    np.testing.assert_array_equal(evidence["log_bf"], edges["log_bf"])


def test_in_and_out_strength_sum_columns_and_rows_without_self_loops(diary):
    weights = diary.temporal.draws("standardized").to_numpy().reshape(-1, 3, 3) * (1 - np.eye(3))
    for measure, sums in {
        "in_strength": abs(weights).sum(axis=1),
        "out_strength": abs(weights).sum(axis=2),
        "out_expected_influence": weights.sum(axis=2),
    }.items():
        np.testing.assert_allclose(diary.temporal.centrality(measure)["mean"], sums.mean(axis=0))
    assert diary.temporal.stability("out_strength").ranks.index[0] == "a"
    assert diary.temporal.stability("in_strength").ranks.index[0] == "b"
    with pytest.raises(ValueError, match="measure"):
        diary.between.centrality("in_strength")


def test_only_the_temporal_network_exports_as_directed(diary):
    graph = diary.temporal.to_networkx()
    assert type(graph) is nx.DiGraph
    assert graph.has_edge("a", "b")
    assert not graph.has_edge("b", "a")
    assert type(diary.contemporaneous.to_networkx()) is nx.Graph


@pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning")
def test_arviz_gets_every_network(diary):
    exported = diary.to_arviz().posterior
    for name in NETWORKS:
        assert {name, f"{name}_indicator", f"{name}_theta"} <= set(exported.data_vars)
    chosen = diary.to_arviz("temporal_standardized").posterior["temporal_standardized"]
    np.testing.assert_array_equal(chosen, diary.temporal.draws("standardized"))


def test_a_network_follows_its_fit_and_is_pickled_with_it(diary):
    copy = pickle.loads(pickle.dumps(diary))
    network = copy.between
    copy.extend(10, display_progress=False)
    assert network.draws("pairwise").sizes["draw"] == 160
    assert pickle.loads(pickle.dumps(network)).edges().equals(copy.between.edges())
    assert diary.between.draws("pairwise").sizes["draw"] == 150


def test_open_edges_and_their_warning_name_the_network(diary):
    copy, terms = pickle.loads(pickle.dumps(diary)), {"evidence_threshold": 1.5, "precision": 1e-6}
    rows = copy.open_edges(**terms)
    known = diary.edges(1.5).query("fragile")
    assert len(rows) > 0
    ends = ["network", "a", "b"]
    assert sorted(rows[ends].to_numpy().tolist()) == sorted(known[ends].to_numpy().tolist())
    with pytest.warns(bgms.SamplerWarning) as heard:
        copy.settle(time_limit=0, display_progress=False, **terms)
    assert f"{rows['b'].iloc[0]} ({rows['network'].iloc[0]})" in str(heard[-1].message)


def test_people_who_differ_in_a_lag_have_it_in_their_own_networks():
    table = study("diary", size=(10, 12, 8), lags=lambda person: np.triu(LAGS, 1) * (-1) ** person)
    # Their labels are numbers, in another order than their rows.
    table["id"] = 109 - table["id"].str[-3:].astype(int)
    found = fit("diary", table)
    assert found.people == tuple(range(100, 110))
    for number in range(10):
        own = found.person(109 - number)
        assert abs(own.temporal.loc["a", "b"] - 0.41 * (-1) ** number) < 3 * 96**-0.5
        assert 0.03 < own.temporal_sd.loc["a", "b"] < 0.2
    row = own.edges().set_index(["network", "a", "b"]).loc["contemporaneous", "b", "c"]
    assert row["mean"] == own.contemporaneous.loc["c", "b"] > 0.2
    assert found.person("100").label == 100
    spread = found.heterogeneity().temporal.set_index(["a", "b"])
    assert spread["mean"].idxmax() == ("a", "b")
    assert spread.loc[("a", "b"), "lower"] < 0.43 < spread.loc[("a", "b"), "upper"]
    with pytest.raises(ValueError, match="no rows of a person 7"):
        found.person(7)


def test_trends_and_covariates_are_reported_in_the_units_of_the_data():
    table = study("diary", size=(30, 5, 6))
    table["a"] = 10 * (table["a"] + 0.5 * table["alone"] + 0.2 * table["day"] + 0.1 * table["age"])
    table["c"] = pd.qcut(table["c"], 4, labels=False)
    found = fit("diary", table, covariates=["age", "alone"], margins="gaussian")
    effects = found.covariate_effects().set_index(["variable", "effect", "term"])
    trends = found.trends().set_index(["variable", "term"])
    for row, truth in [
        (effects.loc["a", "within", "alone"], 5),
        (effects.loc["a", "between", "age"], 1),
        (trends.loc["a", "per day"], 2),
        (trends.loc["a", "prompt 3"], 0),
    ]:
        assert abs(row["mean"] - truth) < 3.5 * row["sd"] < max(truth, 4)
        assert row["units"] == "data"
    assert trends.loc[("c", "per day"), "units"] == "normal score"
    assert {"trend", "covariate_effect", "parameter"} <= set(found.summary())


@pytest.mark.parametrize("selects", [True, False])
def test_known_edges_stay_in_their_network_and_direction(selects):
    forced = {"temporal": [("c", "a")], "between": [("b", "a")]}
    forbidden = {"temporal": [("a", "b")], "contemporaneous": [("b", "c")]}
    found = fit("diary", forced_edges=forced, forbidden_edges=forbidden, edge_selection=selects)
    edges = found.edges().set_index(["network", "a", "b"])
    wanted = {
        ("temporal", "a", "b"): "forbidden",
        ("temporal", "c", "a"): "forced",
        ("contemporaneous", "b", "c"): "forbidden",
        ("between", "a", "b"): "forced",
    }
    assert edges.query("verdict in ['forced', 'forbidden']")["verdict"].to_dict() == wanted
    for place, verdict in wanted.items():
        assert edges.loc[place, "inclusion_probability"] == (verdict == "forced")
        assert (edges.loc[place, "sd"] > 0) == (verdict == "forced")
    assert found.posterior.networks["temporal"].known == {1: False, 6: True}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"forced_edges": [("a", "b")]}, TypeError, "pairs of each network"),
        ({"forced_edges": {"lagged": [("a", "b")]}}, ValueError, "keyed by temporal"),
        ({"forbidden_edges": {"between": [("a", "z")]}}, ValueError, "forbidden_edges names"),
        ({"design": "cohort"}, ValueError, "design"),
        ({"design": "one-person"}, ValueError, "they have 12"),
        ({"edge_prior": bgms.sbm_prior()}, ValueError, "edge_prior"),
        ({"interaction_prior": bgms.normal_prior(1)}, ValueError, "interaction_prior"),
        ({"trends": "yes"}, TypeError, "trends"),
    ],
)
def test_bad_options_are_refused_by_name(options, error, message):
    with pytest.raises(error, match=message):
        fit("diary", **options)


def test_the_order_of_the_rows_changes_no_draw(diary):
    shuffled = study("diary").sample(frac=1, random_state=2)
    assert_same_results(fit("diary", shuffled, iter=150), diary)


def test_the_codebook_of_a_fit_repeats_it(diary):
    table = study("diary")
    again = bgms.bgm_temporal(table, codebook=diary.codebook, **RUN | {"iter": 150})
    assert_same_results(again, diary)
    assert list(diary.variables.index) == ITEMS


def test_progress_is_reported_and_an_interrupt_stops_the_run():
    steps = []

    def interrupt(completed, total):
        steps.append(total)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bgms.bgm_temporal(
            study("diary"), **keys("diary"), **RUN | {"iter": 50_000}, progress_callback=interrupt
        )
    assert steps == [2 * 50_060]


def test_a_covariate_that_sets_a_few_people_apart_is_refused_by_name():
    table = study("diary")
    table["site"] = np.where(table["id"] < "Quixote002", "north", "south")
    with pytest.raises(bgms.DataError, match="values of 'site' set fewer than 5 people apart"):
        fit("diary", table, covariates=["alone", "site"])


@pytest.mark.parametrize("is_wide", [False, True])
def test_the_settings_keep_the_levels_that_order_waves_and_answers(is_wide):
    table = study("panel")[["id", "beep", *ITEMS]]
    table["c"] = pd.qcut(table["c"], 3, labels=["cold", "tepid", "boiling"]).astype(str)
    levels = {"c": "cold, tepid, boiling", "beep": "w1 d3, start, w2 d1, end"}
    if is_wide:
        table = table.pivot(index="id", columns="beep", values=ITEMS).infer_objects()
        table.columns = [f"{item}_w{wave}" for item, wave in table.columns]
        levels = {name: levels["c"] for name in table if name.startswith("c")}
    else:
        table["beep"] = table["beep"].map(dict(enumerate(levels["beep"].split(", "), 1)))
    roles = [{"id": "person", "beep": "time"}.get(name, "variable") for name in table]
    book = pd.DataFrame({"role": roles, "levels": [levels.get(x) for x in table]}, list(table))
    found = bgms.bgm_temporal(table, codebook=book, **RUN)
    assert_same_results(bgms.bgm_temporal(table, **found.settings, display_progress=False), found)


def test_a_wild_value_is_counted_in_the_overview_and_listed_by_its_row():
    table = study("diary").sample(frac=1, random_state=3)
    table.loc[41, "b"] = 900
    found = fit("diary", table)
    assert "check them: 1 in b" in repr(found)
    assert found.wild_values.to_numpy().tolist() == [[41, "b", 900]]
