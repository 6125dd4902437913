"""The prior sensitivity check, against direct refits."""

import functools

import numpy as np
import pandas as pd
import pytest

import bgms
from tests.priors import PLAIN

SURVEY = bgms.datasets.anes96().head(120)
ITEMS = SURVEY[["selfLR", "ClinLR", "vote", "educ"]]
MEASURES = pd.DataFrame(
    np.random.default_rng(1).multivariate_normal(np.zeros(4), 0.25 + 0.75 * np.eye(4), 40)
)
STANDARDIZED = functools.partial(bgms.cauchy_prior, standardized=True)


def fit(data, **options):
    return bgms.bgm(data, **{"seed": 1, "chains": 2, "display_progress": False, **options})


def check(result, **options):
    return result.prior_sensitivity_check(display_progress=False, **options)


@pytest.fixture(scope="module")
def gaussian():
    return fit(MEASURES, iter=4000, **PLAIN)


@pytest.fixture(scope="module")
def found(gaussian):
    return check(gaussian, evidence_threshold=3, negligible_size=0)


def assert_same_evidence(sensitivity, place, direct):
    edges = direct.edges()
    moderate = (edges["log_bf"].abs() < 5).to_numpy()
    # The odds of the joint prior carry an error of 0.01 in each fit.
    odds = 0.015 * (direct.settings["precision_graph_prior"] == "joint")
    errors = np.hypot(sensitivity.log_bf_mcse.iloc[:, place], edges["log_bf_mcse"].to_numpy())
    differences = sensitivity.log_bf.iloc[:, place] - edges["log_bf"].to_numpy()
    assert moderate.sum() >= 3
    assert (differences.abs() < 4.5 * np.hypot(errors, odds))[moderate].all()


@pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
@pytest.mark.parametrize(
    ("data", "slab", "options"),
    [
        (ITEMS, bgms.normal_prior, {"edge_prior": bgms.beta_bernoulli_prior()}),
        (MEASURES, bgms.normal_prior, {"iter": 6000}),
        (
            ITEMS.iloc[:, :2].join(SURVEY[["age", "income"]]),
            STANDARDIZED,
            {"precision_scale_prior": bgms.exponential_prior(eta=0.5)},
        ),
        (MEASURES, bgms.cauchy_prior, {"iter": 6000, "precision_graph_prior": "joint"}),
        (SURVEY[["age", "selfLR", "income", "vote"]], bgms.normal_prior, {}),
    ],
)
def test_curves_between_distant_anchors_agree_with_direct_refits(data, slab, options):
    sensitivity = check(fit(data, interaction_prior=slab(0.4), **options), anchors=[4])
    for place in (12, 28):
        prior = slab(0.4 * sensitivity.log_bf.columns[place])
        assert_same_evidence(
            sensitivity, place, fit(data, interaction_prior=prior, seed=2, **options)
        )


@pytest.mark.parametrize("graph_prior", ["hierarchical", "joint"])
def test_with_the_rate_held_only_refits_count_and_each_has_its_own_prior_odds(graph_prior):
    options = {"precision_graph_prior": graph_prior, "iter": 2000}
    slab, rate = bgms.normal_prior, bgms.exponential_prior(rate=2)
    by_eta = fit(MEASURES, interaction_prior=slab(0.5), **options)
    by_rate = fit(MEASURES, interaction_prior=slab(0.5), precision_scale_prior=rate, **options)
    held = check(by_eta, anchors=[4], vary="slab")
    assert list(held.log_bf.dropna(axis="columns")) == [1, 4]
    direct = fit(MEASURES, interaction_prior=slab(2), precision_scale_prior=rate, **options)
    assert_same_evidence(held, -1, direct)
    assert held.log_bf.equals(check(by_rate, anchors=[4]).log_bf)
    moving = check(by_rate, anchors=[4], vary="slab-and-diagonal")
    assert moving.log_bf.equals(check(by_eta, anchors=[4]).log_bf)
    assert len(held.plot().axes) == 1


def test_the_tables_agree_with_the_fit_and_with_the_curves(gaussian, found):
    edges, fitted = found.edges, gaussian.edges(3, negligible_size=0)
    assert list(found.counts.index) == [0.4, 0.63, 1, 1.6, 2.5]
    assert list(edges["log_bf"]) == list(fitted["log_bf"])
    assert list(found.verdicts[1]) == list(edges["verdict"]) == list(fitted["verdict"])
    assert found.counts.loc[1, "absent"] == (fitted["verdict"] == "absent").sum()
    assert {"stable", "moved"} <= set(edges["status"])
    for label, edge in edges.iterrows():
        sides = found.log_bf.loc[label].map(lambda x: np.sign(x) * (abs(x) >= np.log(3)))
        same = sides == sides[1.0]
        assert same[edge["holds_from"] : edge["holds_to"]].all()
        assert same.all() == ((edge["holds_from"], edge["holds_to"]) == (0.4, 2.5))
        assert edge["status"] == "not certifiable" or same.all() == (edge["status"] == "stable")
    weights = gaussian.draws("pairwise").values
    size = np.sqrt((weights[weights != 0] ** 2).mean())
    assert found.preferred_scale[0] == pytest.approx(size, rel=1e-3)
    assert 0 < found.noise < 0.2


def test_the_options_change_the_status_and_the_curves(gaussian, found):
    quick = {"evidence_threshold": 3, "iter": 1000}
    assert "moved" not in set(check(gaussian, tolerance=50, **quick).edges["status"])
    assert check(gaussian, ess_floor=1e9, **quick).log_bf.dropna(axis="columns").shape == (6, 5)
    on_the_line = np.exp(abs(found.edges["log_bf"].iloc[0]))
    status = check(gaussian, evidence_threshold=on_the_line, negligible_size=0, iter=2000).edges[
        "status"
    ]
    assert status.iloc[0] == "not certifiable"
    one, two, other = (
        check(gaussian, **quick, **more).log_bf for more in ({"cores": 1}, {}, {"seed": 2})
    )
    assert one.equals(two)
    assert not one.equals(other)


def test_the_plot_and_the_text_name_the_edges_that_moved(found):
    moved = set(found.edges.index[found.edges["status"] == "moved"])
    drawing = found.plot()
    shown = [label.get_text() for label in drawing.axes[0].get_yticklabels()]
    assert set(shown[: len(moved)]) == moved
    assert not set(shown) & set(found.edges.index[found.edges["status"] == "stable"])
    at_refits = drawing.data[found.counts["scale"]].to_numpy()
    assert at_refits.tolist() == found.verdicts.loc[shown].to_numpy().tolist()
    assert all(label in repr(found) for label in moved)


def test_what_cannot_be_checked_is_refused(gaussian):
    with pytest.raises(ValueError, match="no verdicts"):
        check(fit(MEASURES, edge_selection=False))
    with pytest.raises(ValueError, match="no scale"):
        check(fit(ITEMS[["vote", "ClinLR"]], interaction_prior=bgms.beta_prime_prior(), chains=4))
    with pytest.raises(ValueError, match="other than 1"):
        check(gaussian, anchors=[1])


@pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
def test_refits_that_do_not_converge_are_not_used():
    slow = fit(ITEMS, update_method="adaptive-metropolis", target_accept=0.999, iter=100)
    with pytest.raises(ValueError, match="No refit converged: at 2 times the scale, the median"):
        check(slow, anchors=[2], iter=100)
