"""Results as functions of one network, and a group as a view of its comparison."""

import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bgms
from bgms import _core
from bgms.results import centrality, edges, graphs

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")
RUN = {"iter": 100, "warmup": 100, "chains": 2, "seed": 1, "display_progress": False}


def table(columns):
    noise = np.random.default_rng(1).normal(size=(200, len(columns) + 1))
    return pd.DataFrame((noise[:, 1:] + noise[:, :-1] > 0).astype(int), columns=list(columns))


class Altered:
    """An object with some of its methods replaced."""

    def __init__(self, original, **methods):
        vars(self).update(methods, original=original)

    def __getattr__(self, name):
        return getattr(self.original, name)


@pytest.fixture(scope="module")
def directed():
    """The 36 pairs of nine variables pose as the ordered pairs of six, with no model over time."""
    fit = bgms.bgm(table("abcdefghi"), **RUN)
    posterior, plan = fit.posterior, fit.posterior.core.plan()
    schema = plan.schema()
    schema["blocks"] = [block for block in schema["blocks"] if block["name"] == "pairwise"]
    schema["blocks"][0].update(name="lag", dimensions=["ordered-pairs"])
    schema["families"][0].update(name="lag_indicator", dimension="ordered-pairs")
    schema["networks"][0].update(name="temporal", block="lag", family="lag_indicator")
    core = Altered(posterior.core, plan=lambda: Altered(plan, schema=lambda: schema))
    data = replace(posterior.data, variables=posterior.variables[:6], missing=(0,) * 6)
    return fit, replace(posterior, core=core, data=data).networks["temporal"]


def test_ordered_pairs_fill_a_matrix_row_by_row_with_their_self_loops(directed, monkeypatch):
    fit, network = directed
    in_median_graph = _core.median_graph(fit.posterior.core, "network")
    monkeypatch.setattr(_core, "median_graph", lambda *_: in_median_graph)
    means = fit.draws("pairwise").mean(["chain", "draw"]).to_numpy().reshape(6, 6)
    assert not np.allclose(means, means.T)
    np.testing.assert_allclose(edges.matrix(network, "weight"), means, atol=1e-12)
    present = fit.edges()["inclusion_probability"].to_numpy().reshape(6, 6) > 0.5
    np.testing.assert_array_equal(graphs.median_graph(network), present)


def test_ordered_pairs_have_a_row_and_a_label_for_each_direction(directed):
    fit, network = directed
    found, posterior = edges.table(network), network.posterior
    assert list(found["a"] + found["b"]) == [a + b for a in "abcdef" for b in "abcdef"]
    pd.testing.assert_frame_equal(found.iloc[:, 2:], fit.edges().iloc[:, 2:])
    assert list(edges.labels(posterior)[[0, 1, 6]]) == ["a -> a", "a -> b", "b -> a"]
    draws = posterior.labelled("lag", posterior.values("lag"), *posterior.schema.indexes("lag"))
    assert draws.sel(directed_edge="b -> a")["a"] == "b"


def test_ordered_pairs_export_as_a_directed_graph(directed):
    fit, network = directed
    graph = graphs.to_networkx(network, "present", 10, "standardized")
    rows = fit.edges().query("verdict == 'present'")
    assert type(graph) is nx.DiGraph
    assert type(fit.to_networkx()) is nx.Graph
    expected = {("abcdef"[k // 6], "abcdef"[k % 6]): mean for k, mean in rows["mean"].items()}
    assert ("a", "a") in expected
    assert nx.get_edge_attributes(graph, "weight") == expected


@pytest.fixture(scope="module")
def comparison():
    return bgms.bgm_compare(table("abcd"), group=["x", "y"] * 100, **RUN)


def test_a_network_without_indicators_has_weights_and_centralities_but_no_verdicts(comparison):
    baseline = comparison.posterior.networks["baseline"]
    draws = comparison.draws("baseline_pairwise")
    found = edges.table(baseline, scale="weight")
    assert list(found) == ["a", "b", "mean", "sd", "lower", "upper", "ess", "rhat"]
    np.testing.assert_allclose(found["mean"], draws.mean(["chain", "draw"]))
    assert graphs.to_networkx(baseline, "present", 10, "weight").number_of_edges() == 6
    strengths = centrality.summary(baseline, centrality.Sum("strength", None, "weight"))
    sizes = abs(draws).mean(["chain", "draw"])
    expected = [sizes[(sizes["a"] == name) | (sizes["b"] == name)].sum() for name in "abcd"]
    np.testing.assert_allclose(strengths["mean"], expected)


@pytest.mark.parametrize("data", [True, False])
def test_a_group_is_pickled_with_its_comparison(comparison, tmp_path, data):
    comparison.save(tmp_path / "fit.nc", data=data)
    group = bgms.load(tmp_path / "fit.nc").group("y")
    copy, rows = pickle.loads(pickle.dumps(group)), table("abcd").head()
    assert repr(copy) == "<The network of group 'y', from 100 rows>"
    assert copy.draws("main").equals(comparison.draws("main", "y"))
    asks = [
        lambda view: view.edges(),
        lambda view: view.pairwise,
        lambda view: view.centrality(),
        lambda view: view.stability().exceeds,
        lambda view: view.communities(ndraws=20).co_membership,
        lambda view: view.predict(rows),
    ]
    if data:
        asks += [
            lambda view: view.simulate(5, seed=1),
            lambda view: view.predictability(ndraws=20),
            lambda view: view.calibration_check(ndraws=20, nrep=20).curves,
            lambda view: view.posterior_predictive_check(100, display_progress=False).summary,
        ]
    for ask in asks:
        pd.testing.assert_frame_equal(ask(copy), ask(group), check_exact=True)


def test_a_group_stays_as_it_was_when_its_comparison_is_extended(comparison):
    fit = pickle.loads(pickle.dumps(comparison))
    before = fit.group("x")
    fit.extend(20, display_progress=False)
    assert pickle.loads(pickle.dumps(before)).draws("pairwise").sizes["draw"] == 100
    assert fit.group("x").draws("pairwise").sizes["draw"] == 120
