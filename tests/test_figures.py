"""Figures at a journal's widths, and what networks and matrices can show."""

import numpy as np
import pandas as pd
import pytest
from figures import faults
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import bgms
from bgms.plots.matrix import VERDICT_COLOURS

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

QUICK = {"iter": 60, "warmup": 50, "chains": 1, "seed": 1, "display_progress": False}


def questionnaire(count, name):
    """Five scales, whose items alternate."""
    rng = np.random.default_rng(count)
    items = rng.normal(size=(400, 5))[:, np.arange(count) % 5] + rng.normal(size=(400, count))
    table = pd.DataFrame(items, columns=[name.format(number) for number in range(count)])
    return bgms.bgm(
        table, precision_graph_prior="joint", edge_prior=bgms.bernoulli_prior(), **QUICK
    )


@pytest.fixture(scope="module")
def fit():
    return questionnaire(25, "q{}")


@pytest.fixture(scope="module")
def wordy():
    return questionnaire(9, "Over the last two weeks, problem {} has bothered me a great deal")


@pytest.mark.parametrize(("width", "millimetres"), [("one-column", 85), ("two-column", 178)])
def test_no_text_is_small_or_cut_or_covered(fit, wordy, width, millimetres):
    labelled = {"edge_labels": True, "rings": dict.fromkeys(fit.variables.index, 0.4)}
    for drawing in (
        fit.plot(width=width),
        fit.plot.network(groups=fit.communities(), width=width, **labelled),
        wordy.plot.matrix(width=width),
        wordy.plot.intervals(8, width=width),
        wordy.plot.stability("weight", top=8, width=width),
    ):
        assert faults(drawing.figure) == []
        assert 25.4 * drawing.figure.get_figwidth() == pytest.approx(millimetres, abs=0.5)


def test_a_saved_figure_keeps_its_width_unless_that_would_cut_an_addition(wordy, tmp_path):
    drawing = wordy.plot.ranks(width=4)
    drawing.save(tmp_path / "plain.png", dpi=50)
    drawing.figure.text(1.1, 0.5, "aside")
    drawing.save(tmp_path / "added.png", dpi=50)
    assert imread(tmp_path / "plain.png").shape[1] == 200 < imread(tmp_path / "added.png").shape[1]


def test_the_matrix_has_each_pair_in_its_two_cells_in_the_order_of_communities(fit):
    drawing = fit.plot.matrix()
    [ax], place = drawing.axes, drawing.layout["x"].astype(int)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(place.index)
    assert fit.communities().partition[place.index].is_monotonic_increasing
    cells, edges = np.asarray(ax.images[0].get_array()), fit.edges(scale="standardized")
    first, second = np.sort([place[edges["a"]], place[edges["b"]]], axis=0)
    wanted = [to_rgb(VERDICT_COLOURS[verdict]) for verdict in edges["verdict"]]
    np.testing.assert_allclose(cells[first, second], wanted)
    red, _, blue = cells[second, first].T
    assert (blue - red)[np.argsort(edges["mean"])].tolist() == sorted(blue - red)


def test_only_a_dense_panel_becomes_a_matrix(fit):
    drawing, counts = fit.plot(), fit.edges()["verdict"].value_counts()
    present, ruled_out, *_ = drawing.axes
    assert not present.images
    coloured = (np.asarray(ruled_out.images[0].get_array()) < 1).any(axis=2)
    assert coloured.sum() == 2 * (counts["absent"] + counts["negligible"])
    assert not any(ax.images for ax in fit.plot(dense="network").axes)


@pytest.mark.parametrize(
    "layout", ["spring", {"q0": (10, 5), "q5": (30, 5), "q10": (20, 9), "q1": (12, 0)}]
)
def test_a_subset_is_drawn_where_its_layout_says_with_its_weights_and_rings(fit, layout):
    chosen = ["q0", "q5", "q10", "q1"]
    drawing = fit.plot.network(
        variables=chosen, layout=layout, rings="predictability", edge_labels=True
    )
    [ax], points = drawing.axes, drawing.layout.loc[chosen].to_numpy()
    np.testing.assert_allclose(ax.collections[1].get_offsets(), points)
    assert all(ax.viewLim.contains(*point) for point in points)
    assert layout == "spring" or points.tolist() == list(map(list, layout.values()))

    edges = fit.edges(scale="standardized").query(
        "a in @chosen and b in @chosen and verdict == 'present'"
    )
    weights = {f"{weight:.2f}" for weight in edges["mean"]}
    assert weights
    assert {text.get_text() for text in ax.texts} == {*chosen, *weights}
    x, y = (np.array([ring.get_xydata()[-1] for ring in ax.lines]) - points).T
    shares = np.arctan2(x, y) % (2 * np.pi) / (2 * np.pi)
    np.testing.assert_allclose(shares, fit.predictability()["mean"][chosen])


def test_the_structures_plot_says_when_no_graph_recurs(fit):
    left, _ = fit.plot.structures().axes
    assert left.texts[0].get_text().startswith("No graph recurs")
    assert not left.patches


def test_bad_options_are_refused_by_name(fit):
    for options, words in [
        ({"width": "page"}, "width must be one of"),
        ({"width": 85}, "between 3 and 40 inches"),
        ({"variables": ["q0", "nope"]}, "not 'nope'"),
        ({"variables": ["q0"]}, "at least two"),
        ({"rings": {"q0": 0.5}}, "no share for 'q1'"),
        ({"rings": dict.fromkeys(fit.variables.index, 40)}, "at most 1"),
    ]:
        with pytest.raises(ValueError, match=words):
            fit.plot.network(**options)
