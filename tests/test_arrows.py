"""Directed networks in figures, drawn from made-up tables."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from figures import faults
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgb

from bgms.plots.canvas import Origin, Target
from bgms.plots.graph import Panel
from bgms.plots.intervals import draw_intervals
from bgms.plots.matrix import VERDICT_COLOURS, draw_matrix
from bgms.plots.network import Style, draw_networks

DIRECTED = Origin("lags", ordered=True)


def lags(names, density=1.0):
    """Every self-loop, and this share of the other ordered pairs."""
    rng = np.random.default_rng(1)
    edges = pd.DataFrame(product(names, names), columns=["a", "b"])
    edges["mean"] = rng.uniform(-0.3, 0.4, len(edges))
    edges.attrs["scale"] = "weight"
    return edges[(edges["a"] == edges["b"]) | (rng.random(len(edges)) < density)]


def drawn(names, edges, width=None, **style):
    """The drawing, and in points: its nodes' centres, its shafts and the tips of its arrows."""
    panel = Panel("", edges, origin=DIRECTED)
    drawing = draw_networks(names, [panel], Style("weight", **style), Target(width))
    [ax], [spots, _] = drawing.axes, drawing.spots
    drawing.figure.set_dpi(72)
    drawing.figure.draw_without_rendering()
    [lines], [heads] = (ax.findobj(kind) for kind in (LineCollection, PolyCollection))
    points, pairs = ax.transData.transform, list(zip(spots.a, spots.b, strict=True))
    centres = dict(zip(names, points(drawing.layout.to_numpy()), strict=True))
    shafts = dict(zip(pairs, map(points, lines.get_segments()), strict=True))
    tips = dict(zip(pairs, (points(head.vertices[0]) for head in heads.get_paths()), strict=True))
    return drawing, centres, shafts, tips


@pytest.mark.parametrize("groups", [None, list("vwxyz")], ids=["circles", "other shapes"])
def test_an_arrow_runs_from_the_rim_of_a_to_the_rim_of_b(groups):
    names = list("abcde")
    drawing, centres, shafts, tips = drawn(names, lags(names), groups=groups)
    markers = drawing.axes[0].findobj(PathCollection)
    marker = dict(zip(names, markers * (5 // len(markers)), strict=True))

    def is_at_rim(point, name):
        """Outside the marker that was drawn, and inside it a point further in."""
        [outline], [area] = marker[name].get_paths(), marker[name].get_sizes()
        offset = point - centres[name]
        inward = offset * (1 - 1 / np.linalg.norm(offset))
        # matplotlib follows a curve closely only if it is large.
        outline = type(outline)(100 * np.sqrt(area) * outline.vertices, outline.codes)
        return outline.contains_points(100 * np.array([offset, inward])).tolist() == [False, True]

    assert len(tips) == 25
    assert all(is_at_rim(shafts[a, b][0], a) and is_at_rim(tips[a, b], b) for a, b in tips)


@pytest.mark.parametrize("layout", ["circle", {"a": (0, 0), "b": (1, 0.02), "c": (2, 0)}])
def test_the_two_directions_of_a_pair_never_meet(layout):
    _, _, shafts, _ = drawn(list("abc"), lags("abc"), layout=layout)
    for a, b in ("ab", "bc", "ac"):
        assert np.linalg.norm(shafts[a, b][:, None] - shafts[b, a], axis=2).min() > 3


def test_self_loops_on_a_circle_point_outward():
    names = [f"item {number}" for number in range(8)]
    _, centres, shafts, _ = drawn(names, lags(names), layout="circle")
    middle = np.mean(list(centres.values()), axis=0)
    for name, centre in centres.items():
        loop, outward = shafts[name, name].mean(axis=0) - centre, centre - middle
        assert loop @ outward > 0.8 * np.linalg.norm(loop) * np.linalg.norm(outward)


@pytest.mark.parametrize(
    ("count", "name", "width"),
    [
        (3, "item {}", "one-column"),
        (8, "I felt rather {} since the last beep", "two-column"),
        (25, "item {}", "two-column"),
    ],
)
def test_labels_are_legible_and_off_the_self_loops(count, name, width):
    names = [name.format(number) for number in range(count)]
    drawing, _, shafts, _ = drawn(names, lags(names, 2 / count), width)
    loops = np.vstack([shafts[name, name] for name in names])
    labels = drawing.axes[0].texts
    assert len(labels) == count
    assert not any(label.get_window_extent().count_contains(loops) for label in labels)
    assert faults(drawing.figure) == []


def test_a_matrix_leads_from_row_to_column_in_a_panel_each_for_weights_and_verdicts():
    edges = lags("abc").assign(verdict="absent", mean=0.0)
    edges.loc[[1, 8], ["mean", "verdict"]] = [[0.3, "present"], [-0.2, "undecided"]]
    drawing = draw_matrix(pd.Series(0, list("abc")), edges, Target(origin=DIRECTED))
    weights, verdicts = (np.asarray(ax.images[0].get_array()) for ax in drawing.axes)
    assert np.sign(weights[..., 2] - weights[..., 0]).tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, -1]]
    wanted = [to_rgb(VERDICT_COLOURS[verdict]) for verdict in edges["verdict"]]
    np.testing.assert_allclose(verdicts.reshape(9, 3), wanted)
    written = {text.get_position(): text.get_text() for text in drawing.axes[0].texts}
    assert (written[1, 0], written[0, 1]) == ("0.30", "0.00")
    assert faults(drawing.figure) == []


def test_rows_of_ordered_pairs_are_labelled_with_arrows():
    edges = lags("ab").assign(mean=[4, 3, 2, 1], lower=0, upper=5)
    [ax] = draw_intervals(edges, "", Target(origin=DIRECTED)).axes
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == ["a → a", "a → b", "b → a", "b → b"]


def test_if_one_of_several_networks_needs_numbers_all_get_them():
    names = [f"At this moment I feel mood {number}" for number in range(20)]
    loops = lags(names, 0)
    panels = [Panel("", loops, origin=DIRECTED)]
    panels += [Panel("", loops[:0], origin=Origin(name)) for name in ("now", "usually")]
    layout = {name: divmod(number, 4) for number, name in enumerate(names)}
    drawing = draw_networks(names, panels, Style("weight", layout), Target())
    numbers = [str(number) for number in range(1, 21)]
    assert [[text.get_text() for text in ax.texts] for ax in drawing.axes] == [numbers] * 3
