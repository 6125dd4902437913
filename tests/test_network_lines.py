"""Which lines a network draws and how, and what its keys and its caption say of them."""

from itertools import combinations
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from figures import visible_texts

import bgms
from bgms.plots.canvas import Target
from bgms.plots.graph import Panel
from bgms.plots.network import Style, draw_networks
from bgms.settings import Emphasis

SAVED = Path(__file__).parent / "saved"
NAMES = [f"item number {k}" for k in range(12)]
# 66 weights, from 0.005 to 0.33.
EDGES = pd.DataFrame(combinations(NAMES, 2), columns=["a", "b"]).assign(
    mean=np.random.default_rng(1).permutation(np.arange(1, 67)) / 200
)


def drawn(edges=EDGES, **sizes):
    style = Style("weight", labels="names", emphasis=Emphasis(**sizes))
    return draw_networks(NAMES, [Panel("", edges)], style, Target())


def words(drawing):
    return " ".join(" ".join(text.get_text().split()) for text in visible_texts(drawing.figure))


@pytest.mark.parametrize(("cut", "at", "faint"), [(0.1, 0.1, 19), (None, 0.24, 47)])
def test_lines_below_the_cut_are_thin_and_faint(cut, at, faint):
    drawing = drawn(cut=cut)
    lines = drawing.axes[0].collections[0]
    widths, opacities = np.array(lines.get_linewidths()), lines.get_colors()[:, 3]
    assert set(widths[:faint]) == {0.5}
    assert opacities[:faint].max() < opacities[faint:].min() / 2
    assert widths[faint:] / widths[-1] == pytest.approx(np.arange(faint + 1, 67) / 66)
    assert f"below {at}" in words(drawing)
    assert f"Lines below {at} are thin and faint: {faint} of 66." in drawing.caption


def test_few_lines_are_not_cut_and_neither_are_any_with_a_cut_of_zero():
    for drawing in (drawn(EDGES[:20]), drawn(cut=0)):
        assert "below" not in drawing.caption + words(drawing)


def test_a_minimum_leaves_lines_out_says_so_and_moves_no_node():
    drawing = drawn(minimum=0.2)
    pd.testing.assert_frame_equal(drawing.data, EDGES[EDGES["mean"] >= 0.2])
    assert len(drawing.axes[0].collections[0].get_segments()) == 27
    for text in (drawing.caption, words(drawing)):
        assert "Lines below 0.2 are not drawn: 39." in text
    pd.testing.assert_frame_equal(drawing.layout, drawn().layout)
    assert drawn(minimum=1).data.empty
    with pytest.raises(ValueError, match="minimum must be 0 or more"):
        drawn(minimum=-0.1)


def test_a_label_covers_many_light_edges_rather_than_one_strong_one():
    hub, *others = NAMES
    angles = np.radians([90, *np.linspace(170, 370, 10)])
    rim = zip(others, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True)
    edges = pd.DataFrame({"a": hub, "b": others, "mean": [0.5] + [0.02] * 10})
    style = Style("weight", {hub: (0, 0), **dict(rim)}, labels="names")
    drawing = draw_networks(NAMES, [Panel("", edges)], style, Target())
    drawing.figure.draw_without_rendering()
    [ax] = drawing.axes
    points = ax.transData.transform(ax.collections[0].get_segments()[-1])
    assert [text.get_text() for text in ax.texts] == NAMES
    assert not any(text.get_window_extent().count_contains(points) for text in ax.texts)


def test_the_evidence_has_no_empty_panel_and_a_key_to_every_other():
    fit = bgms.load(SAVED / "ordinal-1.nc")
    drawing = fit.plot(negligible_size=0, evidence_threshold=1e300)
    counts = fit.edges(1e300, negligible_size=0)["verdict"].value_counts()
    assert len(drawing.axes) == (counts > 0).sum() < 3
    assert "Empty, and so not drawn" in words(drawing)
    assert words(drawing).count(f"{counts['undecided']} undecided") == 2


def test_the_figure_of_groups_gives_its_rule():
    fit = bgms.load(SAVED / "comparison-1.nc")
    drawing, pairs = fit.plot.groups(), len(fit.edges())
    shown = len(drawing.data) // len(fit.groups)
    rule = f"{shown} of {pairs} pairs are drawn: those" if shown < pairs else f"All {pairs} pairs"
    assert rule in drawing.caption
    assert rule in words(drawing)


def test_a_pdf_has_truetype_fonts_and_the_users_settings_stay(tmp_path):
    with matplotlib.rc_context({"pdf.fonttype": 3}):
        drawn(EDGES[:3]).save(tmp_path / "a.pdf")
        assert matplotlib.rcParams["pdf.fonttype"] == 3
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()
