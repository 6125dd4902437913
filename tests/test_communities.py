"""Communities, and the stability of orders, against enumeration and the draws themselves."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import bgms

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

QUICK = {"iter": 100, "chains": 2, "seed": 1, "display_progress": False}
SURVEY = bgms.datasets.anes96()[["TVnews", "selfLR", "ClinLR", "educ", "age"]][:150]


@pytest.fixture(scope="module")
def scales():
    """Three scales of four items, which alternate. Every third item is reversed."""
    rng = np.random.default_rng(1)
    traits = rng.multivariate_normal(np.zeros(3), 0.3 + 0.7 * np.eye(3), 600)
    items = np.tile(traits, 4) + rng.normal(size=(600, 12))
    return pd.DataFrame(items * np.repeat([1, 1, -1, 1], 3), columns=list("abcdefghijkl"))


@pytest.fixture(scope="module")
def fit():
    return bgms.bgm(SURVEY, **QUICK)


def test_scales_are_found_whatever_the_signs_of_their_items(scales):
    found = bgms.bgm(scales, **QUICK).communities()
    assert found.partition.to_dict() == dict(zip(scales, [1, 2, 3] * 4, strict=True))
    assert found.count.idxmax() == 3
    assert found.stability.min() > 0.9


def test_a_comparison_has_the_communities_of_its_baseline_and_of_each_group(scales):
    fit = bgms.bgm_compare(scales.iloc[:, :9], group=["x", "y"] * 300, **QUICK)
    for own in (fit, fit.group("y")):
        assert list(own.communities().partition) == [1, 2, 3] * 3


@pytest.mark.parametrize("resolution", [1, 1.6])
def test_the_probabilities_are_those_of_the_best_of_all_partitions_in_each_draw(resolution):
    fit = bgms.bgm(SURVEY, edge_selection=False, **{**QUICK, "iter": 20})
    ends = list(zip(*np.triu_indices(5, 1), strict=True))
    partitions = {
        frozenset(frozenset(np.flatnonzero(np.equal(labels, own)).tolist()) for own in labels)
        for labels in product(*(range(k + 1) for k in range(5)))
    }
    together = []
    for weights in np.abs(fit.draws("standardized").to_numpy()).reshape(40, -1):
        graph = nx.Graph((*pair, {"weight": own}) for pair, own in zip(ends, weights, strict=True))
        best = max(
            partitions, key=lambda own: nx.community.modularity(graph, own, "weight", resolution)
        )
        together.append(
            [[any({i, j} <= part for part in best) for i in range(5)] for j in range(5)]
        )
    found = fit.communities(resolution)
    # The search is a heuristic, and may miss in one draw.
    np.testing.assert_allclose(found.co_membership, np.mean(together, axis=0), atol=1.01 / 40)
    assert 0 < found.stability.min() < 1


def test_communities_serve_as_groups_and_need_no_rows(scales, tmp_path):
    fit = bgms.bgm(scales, **QUICK)
    found = fit.communities()
    fit.save(tmp_path / "fit.nc", data=False)
    shared = bgms.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(shared.communities(cores=1).to_frame(), found.to_frame())
    pd.testing.assert_frame_equal(shared.stability().exceeds, fit.stability().exceeds)
    sizes = abs(fit.draws("standardized"))
    ends = [found.partition[sizes[end].to_numpy()].to_numpy() for end in "ab"]
    bridges = fit.centrality("bridge_strength", groups=found, scale="standardized")["mean"]
    assert bridges.sum() == pytest.approx(
        2 * sizes.mean(["chain", "draw"])[ends[0] != ends[1]].sum()
    )


@pytest.mark.parametrize("measure", ["strength", "weight", "absolute_weight"])
def test_orders_and_ranks_are_those_of_the_draws(fit, measure):
    if measure == "strength":
        draws = fit.centrality_draws(scale="standardized")
    else:
        draws = fit.draws("standardized").pipe(abs if measure != "weight" else lambda own: own)
    table = pd.DataFrame(draws.to_numpy().reshape(200, -1), columns=draws[draws.dims[-1]])
    found = fit.stability(measure, top=4)
    values = table[found.ranks.index].to_numpy()
    np.testing.assert_allclose(found.exceeds, (values[:, :, None] > values[:, None]).mean(axis=0))
    places = table.columns.get_indexer(found.ranks.index)
    first, middle, last = (
        rankdata(-table, tie, axis=1)[:, places] for tie in ("min", "average", "max")
    )
    np.testing.assert_allclose(found.ranks["rank"], middle.mean(axis=0))
    assert list(found.ranks["best_rank"]) == list(np.sort(first, axis=0)[5])
    assert list(found.ranks["worst_rank"]) == list(np.sort(last, axis=0)[-6])
    assert found.ranks["rank"].is_monotonic_increasing


def test_bad_options_are_refused_by_name(fit):
    for call, words in [
        (lambda: fit.communities(0), "resolution must be above 0"),
        (lambda: fit.communities(ndraws=0), "ndraws must be between"),
        (lambda: fit.stability("betweenness"), "measure must be one of"),
        (lambda: fit.stability("weight", groups=[1, 1, 2, 2, 2]), "groups has no effect"),
        (lambda: fit.stability("weight", scale="log_odds"), "scale must be one of"),
        (lambda: fit.stability("bridge_strength"), "Give them"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
