"""What the plots show, read back from their artists."""

import io
from itertools import combinations

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.legend import Legend
from scipy import stats

import bgms
from bgms.plots.canvas import BLUE, VERMILION, Target
from bgms.plots.density import draw_weight
from bgms.plots.graph import Panel
from bgms.plots.layout import route
from bgms.plots.network import Style, draw_networks
from bgms.plots.text import shorten

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

QUICK = {"iter": 200, "warmup": 150, "chains": 2, "seed": 1, "display_progress": False}


@pytest.fixture(scope="module")
def fit():
    return bgms.bgm(bgms.datasets.anes96(discrete=True)[:500], **QUICK)


def lines_drawn(ax, names):
    """The colour and width of the line between each pair of nodes."""
    lines, nodes = ax.collections

    def name_at(point):
        return names[np.linalg.norm(nodes.get_offsets() - point, axis=1).argmin()]

    pairs = [(name_at(path[0]), name_at(path[-1])) for path in lines.get_segments()]
    colours = np.resize([to_hex(colour) for colour in lines.get_colors()], len(pairs))
    widths = np.resize(lines.get_linewidths(), len(pairs))
    return dict(zip(pairs, zip(colours, widths, strict=True), strict=True))


def test_the_panels_agree_with_the_table_even_at_the_threshold(fit):
    log_bf = fit.edges()["log_bf"]
    edge_of_threshold = np.exp(log_bf[log_bf > 0].min())
    for threshold in (10, edge_of_threshold, edge_of_threshold * (1 + 1e-9)):
        drawing = fit.plot(evidence_threshold=threshold)
        edges = fit.edges(threshold, scale="standardized")
        panels = ["present"], ["absent", "negligible"], ["undecided"]
        panels = [verdicts for verdicts in panels if edges["verdict"].isin(verdicts).any()]
        for ax, verdicts in zip(drawing.axes, panels, strict=True):
            rows = edges[edges["verdict"].isin(verdicts)]
            drawn = lines_drawn(ax, fit.variables.index)
            assert set(drawn) == set(zip(rows["a"], rows["b"], strict=True))
            assert all(
                f"{(rows.verdict == word).sum()} {word}" in ax.get_title() for word in verdicts
            )
        pd.testing.assert_frame_equal(drawing.data, edges)


def test_lines_show_the_sign_and_the_size_of_weights(fit):
    drawing = fit.plot.network("median")
    drawn = lines_drawn(drawing.axes[0], fit.variables.index)
    edges = drawing.data.sort_values("mean", key=abs)
    assert len(edges) == fit.median_graph().to_numpy().sum() / 2
    colours, widths = zip(*(drawn[edge.a, edge.b] for edge in edges.itertuples()), strict=True)
    assert list(colours) == [to_hex(BLUE if mean > 0 else VERMILION) for mean in edges["mean"]]
    assert list(widths) == sorted(widths)
    assert widths[-1] / widths[-2] == pytest.approx(
        abs(edges["mean"].iloc[-1] / edges["mean"].iloc[-2])
    )


def test_a_layout_is_repeatable_and_can_be_reused(fit):
    layout = fit.plot().layout
    pd.testing.assert_frame_equal(fit.plot.network().layout, layout)
    for given in (layout[::-1], {name: tuple(point) for name, point in layout.iterrows()}):
        pd.testing.assert_frame_equal(fit.plot.network("all", layout=given).layout, layout)
    with pytest.raises(ValueError, match="no position for 'TVnews'"):
        fit.plot(layout=layout[1:])


@pytest.mark.parametrize(
    ("count", "words"), [(2, 0), (8, 0), (8, 9), (18, 2), (30, 6), (60, 0), (60, 6)]
)
def test_every_name_and_group_is_readable(count, words):
    random = np.random.default_rng(count)
    names = [f"{'often ' * words}v{number}" for number in range(count)]
    edges = pd.DataFrame(combinations(names, 2), columns=["a", "b"])
    edges = edges.assign(mean=random.normal(size=len(edges)))
    edges = edges[random.random(len(edges)) < 3 / count]
    groups = [f"_scale {number % 5}" for number in range(count)]
    drawing = draw_networks(names, [Panel("", edges)], Style("weight", groups=groups), Target())

    drawing.figure.draw_without_rendering()
    [ax] = drawing.axes
    texts = [*ax.texts, *(text for key in ax.findobj(Legend) for text in key.get_texts())]
    shown = [" ".join(text.get_text().split()) for text in texts]
    for number, name in enumerate(names, 1):
        assert name in shown or {str(number), f"{number} {name}"} <= set(shown)
    assert set(groups) <= set(shown)
    boxes, page = [text.get_window_extent() for text in texts], drawing.figure.bbox
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(page.contains(*box.min) and page.contains(*box.max) for box in boxes)


def test_an_edge_bends_round_a_node_in_its_way():
    centres = np.array([[0.0, 0], [50, 1], [100, 0]])
    blocked, free = route(centres, (np.array([0, 0]), np.array([2, 1])), radius=10)
    assert np.linalg.norm(blocked - centres[1], axis=1).min() > 10
    np.testing.assert_allclose(blocked[[0, -1]], centres[[0, 2]])
    np.testing.assert_allclose(free[:, 0], 50 * free[:, 1])


def test_shortened_names_stay_distinct():
    names = [f"{'a' * 40} {word} {'z' * 40}" for word in ("mother", "father")] + ["b" * 90]
    assert shorten(names, 20) == [*names[:2], f"{'b' * 10}…{'b' * 9}"]


def test_plots_go_on_the_axes_given(fit):
    figure, axes = plt.subplots(2, 3)
    assert fit.plot(ax=axes[0]).axes == tuple(axes[0])
    assert fit.plot.structures(ax=axes[1, :2]).axes == tuple(axes[1, :2])
    assert fit.plot.edge("vote", "PID", ax=axes[1, 2]).figure is figure
    assert len(plt.get_fignums()) == 1
    with pytest.raises(ValueError, match="3 panels, but ax has 1"):
        fit.plot(ax=axes[0, 0])


def test_intervals_are_sorted_beside_their_names(fit):
    [ax] = fit.plot.intervals(top=8).axes
    edges = fit.edges(scale="standardized").set_axis(fit.draws("pairwise")["edge"].to_numpy())
    rows = edges.loc[[label.get_text() for label in ax.get_yticklabels()]]
    assert set(rows.index) == set(edges["mean"].abs().nlargest(8).index)
    assert rows["mean"].is_monotonic_decreasing
    bars = sorted((a[1], a[0], b[0]) for lines in ax.collections for a, b in lines.get_segments())
    np.testing.assert_allclose(np.array(bars)[:, 1:], rows[["lower", "upper"]])


def test_one_edge_and_its_trace_show_that_edge(fit):
    draws = fit.draws("pairwise").sel(edge="selfLR – vote").to_numpy().ravel()
    np.testing.assert_array_equal(fit.plot.traces([("vote", "selfLR")]).data.iloc[:, 0], draws)
    density = fit.plot.edge("vote", "selfLR", scale="weight").data["posterior"]
    assert np.average(density.index, weights=density) == pytest.approx(
        draws[draws != 0].mean(), 1e-3
    )
    with pytest.raises(ValueError, match="not 'age'"):
        fit.plot.edge("vote", "age")


def test_the_prior_of_a_standardised_weight_is_drawn_on_either_scale(fit):
    weight, standardized = (
        fit.plot.edge("vote", "selfLR", scale=s).data for s in ("weight", "standardized")
    )
    # The prior's s come from linear regressions, and differ a little from those of the results.
    wanted = stats.cauchy(0, 0.1).pdf(standardized.index)
    np.testing.assert_allclose(standardized["prior"], wanted, rtol=0.25)
    factor = standardized.index[-1] / weight.index[-1]
    np.testing.assert_allclose(weight["prior"], factor * standardized["prior"])


def test_prior_curves_are_the_densities():
    def beta_prime(x):
        return stats.beta(2, 0.5).pdf(stats.logistic.cdf(x)) * stats.logistic.pdf(x)

    table = bgms.datasets.anes96()[["selfLR", "vote"]][:200]
    for prior, density in [
        (bgms.normal_prior(2), stats.norm(0, 2).pdf),
        (bgms.cauchy_prior(2), stats.cauchy(0, 2).pdf),
        (bgms.beta_prime_prior(2, 0.5), beta_prime),
    ]:
        fit = bgms.bgm(table, interaction_prior=prior, **QUICK)
        curves = fit.plot.edge("vote", "selfLR", scale="weight").data
        np.testing.assert_allclose(curves["prior"], density(curves.index))


@pytest.mark.parametrize(
    ("mean", "note"), [(0.1, "log BF ≈ −1.8"), (0.5, "Too few draws lie near 0")]
)
def test_savage_dickey_is_given_only_where_there_are_draws(mean, note):
    # Prior over posterior at 0 is 0.1·exp(½) for N(0, 1) and N(0.1, 0.1²).
    draws = stats.norm(mean, 0.1).ppf(np.arange(0.5, 4000) / 4000)
    [ax] = draw_weight(
        draws, stats.norm.pdf, None, scale="weight", title="", condition="", target=Target()
    ).axes
    assert note in ax.texts[0].get_text()


def test_names_that_look_like_formulas_or_markup_stay_text():
    names = ["$x$", r"$\nope$", "<b>", "=1+1"]
    table = bgms.datasets.anes96()[["selfLR", "PID", "educ", "vote"]][:200].set_axis(names, axis=1)
    fit = bgms.bgm(table, edge_prior=bgms.sbm_prior(), **QUICK)
    plot, ends = fit.plot, names[:2]
    for drawing in (
        plot(groups=names),
        plot.network(labels="numbers"),
        plot.intervals(),
        plot.centrality(),
        plot.edge(*ends),
        plot.traces([ends]),
        plot.clusters(),
    ):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            drawing.figure.savefig(svg := io.StringIO(), format="svg")
        assert r"$\nope$</text>" in svg.getvalue() or r"$\nope$ – " in svg.getvalue()
        assert "<b>" not in svg.getvalue()
