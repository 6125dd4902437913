"""Results that are derived from the draws, against the same sums over dense draws."""

from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import bgms

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

NAMES = ["selfLR", "ClinLR", "DoleLR", "PID", "educ"]
GROUPS = {"views": ["selfLR", "ClinLR", "DoleLR"], "person": ["PID", "educ"]}


def quick_fit(table, **options):
    options = {"iter": 301, "warmup": 150, "chains": 2, "seed": 1, **options}
    return bgms.bgm(table, display_progress=False, **options)


@pytest.fixture(scope="module")
def fit():
    return quick_fit(bgms.datasets.anes96()[NAMES][:400])


@pytest.fixture(scope="module")
def matrices(fit):
    """Every draw of the weights: draw × variable × variable."""
    weights = np.zeros((602, 5, 5))
    weights[:, *np.triu_indices(5, 1)] = fit.draws("pairwise").to_numpy().reshape(602, -1)
    return weights + weights.transpose(0, 2, 1)


@pytest.mark.parametrize("bridge", [False, True])
@pytest.mark.parametrize("measure", ["strength", "expected_influence"])
def test_centrality_summarises_the_sums_of_every_draw(fit, matrices, measure, bridge):
    terms = np.abs(matrices) if measure == "strength" else matrices
    if bridge:
        is_view = np.isin(NAMES, GROUPS["views"])
        terms, measure = terms * (is_view[:, None] != is_view), f"bridge_{measure}"
    sums, groups = terms.sum(axis=2), GROUPS if bridge else None

    draws, table = (
        fit.centrality_draws(measure, groups=groups, scale="weight"),
        fit.centrality(measure, groups=groups, scale="weight"),
    )
    np.testing.assert_allclose(draws.to_numpy().reshape(602, 5), sums, atol=1e-14)
    assert list(table.index) == list(draws["variable"]) == NAMES
    assert table.attrs["scale"].startswith(measure.replace("_", " "))
    np.testing.assert_allclose(table["mean"], sums.mean(axis=0))
    np.testing.assert_allclose(
        table[["lower", "upper"]].T, np.quantile(sums, [0.025, 0.975], axis=0)
    )
    highest = sums == sums.max(axis=1, keepdims=True)
    shares = highest / highest.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(table["p_most_central"], shares.mean(axis=0))


def test_every_way_to_give_groups_means_the_same(fit):
    in_order = ["views"] * 3 + ["person"] * 2
    by_name = pd.Series(in_order, NAMES)[::-1]
    wanted = fit.centrality("bridge_strength", groups=GROUPS)
    for groups in (in_order, by_name, by_name.to_dict(), np.array([1, 1, 1, 0, 0])):
        pd.testing.assert_frame_equal(fit.centrality("bridge_strength", groups=groups), wanted)


@pytest.mark.parametrize(
    ("measure", "groups", "message"),
    [
        ("betweenness", None, "must be one of"),
        ("strength", GROUPS, "Did you mean"),
        ("bridge_strength", None, "between groups"),
        ("bridge_strength", {"a": NAMES}, "at least two groups"),
        ("bridge_strength", {"a": NAMES[:2], "b": NAMES[2:4]}, "a group for 'educ'"),
        ("bridge_strength", {"a": NAMES, "b": ["PID"]}, "'PID' in both"),
        ("bridge_strength", {"a": NAMES, "b": ["age"]}, "names 'age'"),
        ("bridge_strength", {"a": NAMES[:4], "b": "educ"}, "a list for every group"),
        ("bridge_strength", ["a", "b"], "2 entries for 5"),
    ],
)
def test_centrality_refuses_what_it_cannot_mean(fit, measure, groups, message):
    with pytest.raises(ValueError, match=message):
        fit.centrality(measure, groups=groups)


def test_centrality_warns_when_types_differ():
    with pytest.warns(bgms.BgmsWarning, match=r"differ in type \(ordinal, binary\)"):
        quick_fit(bgms.datasets.anes96()[["PID", "vote"]][:100], iter=10).centrality(scale="weight")


def test_structures_and_edge_counts_tally_the_draws(fit):
    graphs = fit.draws("indicator").to_numpy().reshape(602, -1)
    pairs = list(zip(fit.edges()["a"], fit.edges()["b"], strict=True))
    tally = Counter(tuple(pairs[k] for k in np.flatnonzero(graph)) for graph in graphs)
    table = fit.structures(top=1000)
    assert len(table) == table.attrs["distinct"] == len(tally) > 10
    assert (
        list(zip(map(tuple, table["edges"]), table["visits"], strict=True)) == tally.most_common()
    )
    assert table["probability"].sum() == pytest.approx(1)
    assert len(fit.structures(top=3)) == 3

    sizes = pd.Series(graphs.sum(axis=1)).value_counts(normalize=True)
    assert fit.edge_count()[lambda shares: shares > 0].to_dict() == pytest.approx(sizes.to_dict())


def test_structures_warn_when_most_were_seen_once():
    noise = np.random.default_rng(1).integers(2, size=(30, 9))
    with pytest.warns(bgms.BgmsWarning, match="seen only once"):
        quick_fit(noise, iter=50).structures()


@pytest.mark.parametrize("threshold", [3, 10, 1e6])
def test_reported_graphs_follow_the_edge_table(fit, threshold):
    edges, false = fit.edges(threshold).set_index(["a", "b"]), fit.false_edges(threshold)
    probability = edges["inclusion_probability"]
    for graph, rows in (
        ("present", edges["log_bf"] >= np.log(threshold)),
        ("median", probability > 0.5),
    ):
        assert false.loc[graph, "reported"] == rows.sum()
        assert false.loc[graph, "expected_false"] == pytest.approx((1 - probability[rows]).sum())
        network = fit.to_networkx(graph, evidence_threshold=threshold)
        assert list(network) == NAMES
        assert {(a, b): w for a, b, w in network.edges(data="weight")} == edges["mean"][
            rows
        ].to_dict()
    assert fit.median_graph().equals(fit.inclusion_probability > 0.5)
    assert fit.to_networkx("all").number_of_edges() == 10


def test_log_odds_are_those_of_a_two_by_two_table():
    counts = {(0, 0): 900, (0, 1): 300, (1, 0): 200, (1, 1): 600}
    table = pd.DataFrame(
        [row for row, count in counts.items() for _ in range(count)], columns=["a", "b"]
    )
    fit = quick_fit(table, edge_selection=False, interaction_prior=bgms.normal_prior(100))
    [edge] = fit.edges(scale="log_odds").itertuples()
    assert edge.mean == fit.log_odds.loc["b", "a"]
    assert edge.mean == pytest.approx(np.log(9), abs=4 * edge.sd / np.sqrt(edge.ess))
    assert edge.lower == 2 * fit.edges(scale="weight")["lower"][0]
    assert fit.log_odds.attrs["scale"] == "log odds ratio"


def test_the_notebook_view_keeps_names_and_labels_as_text():
    class Page(HTMLParser):
        def __init__(self):
            super().__init__()
            self.tags, self.words = set(), []

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)

        def handle_data(self, data):
            self.words.append(data)

    table = bgms.datasets.anes96()[["selfLR", "PID", "vote"]].set_axis(
        ["<b>", "<u>$x$", "<img>"], axis=1
    )
    table["<img>"] = table["<img>"].map({0: "<i>", 1: "<script>"})
    # This prior learns nothing, so whatever has not converged is named after a variable.
    fit = quick_fit(table[:200], iter=10, edge_prior=bgms.bernoulli_prior())
    assert any("<" in message for message in fit.warnings)
    page = Page()
    page.feed(fit._repr_html_())
    assert not page.tags & {"b", "u", "i", "img", "script"}
    assert {"<b>", "<u>$x$", "<img>", "<i> < <script>"} <= set(page.words)
