"""The figures, the report and the methods of networks over time."""

import re

import numpy as np
import pandas as pd
import pytest
import studies
from bs4 import BeautifulSoup
from figures import faults, visible_texts
from matplotlib.collections import LineCollection

import bgms

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning", "error:The report lacks")

HOSTILE = "<script>$x^$</script>"
BOOK = pd.DataFrame(
    {"label": [HOSTILE, "Bored", "Calm"], "scale": ["<b>mood", "<b>mood", "rest"]}, studies.ITEMS
).assign(role="variable")


def read(fit, folder, **options):
    path = fit.report(folder / "report.html", display_progress=False, **options)
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def rows(page, section):
    return [[cell.text for cell in row("td")] for row in page.select(f"#{section} tbody tr")]


@pytest.fixture(scope="module")
def table():
    """A diary with gaps, whose days are dates."""
    table = studies.study("diary", size=(20, 5, 6), gaps=True)
    return table.assign(day=pd.Timestamp("2031-07-13") + pd.to_timedelta(table["day"], "D"))


@pytest.fixture(scope="module")
def diary(table):
    return studies.fit("diary", table, codebook=BOOK, covariates=["age", "alone"])


@pytest.fixture(scope="module")
def page(diary, tmp_path_factory):
    return read(diary, tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def panel():
    known = {
        "forced_edges": {"temporal": [("c", "a")]},
        "forbidden_edges": {"between": [("a", "b")]},
    }
    return studies.fit("panel", **known)


@pytest.fixture(scope="module")
def series():
    return studies.fit("one-person", edge_selection=False, trends=False)


def test_the_networks_share_a_layout_and_a_scale_of_widths(diary):
    drawing = diary.plot()
    present = diary.edges().query("verdict == 'present'")
    columns = ["network", "a", "b", "mean"]
    assert drawing.data[columns].to_numpy().tolist() == present[columns].to_numpy().tolist()
    assert ["temporal", "a", "b"] in present[columns[:3]].to_numpy().tolist()
    per_weight = [
        ax.findobj(LineCollection)[0].get_linewidths()[-1] / edges["mean"].abs().max()
        for ax, (_, edges) in zip(drawing.axes, present.groupby("network", sort=False), strict=True)
    ]
    np.testing.assert_allclose(per_weight, per_weight[0])
    for layout in (None, "spring"):
        alone = diary.between.plot.network(layout=layout).layout
        pd.testing.assert_frame_equal(alone, diary.plot(layout=layout).layout)
    assert {HOSTILE, "<b>mood", "Calm"} <= {
        text.get_text().replace("\n", "") for text in visible_texts(drawing.figure)
    }


@pytest.mark.parametrize("width", ["one-column", "two-column"])
def test_no_text_is_small_or_cut_or_covered(diary, panel, series, width):
    plot = diary.temporal.plot
    for draw in (diary.plot, series.plot, diary.plot.heterogeneity, panel.plot.heterogeneity):
        assert faults(draw(width=width).figure) == []
    for draw in (plot, plot.matrix, plot.centrality):
        assert faults(draw(width=width).figure) == []


def test_a_network_without_a_present_edge_says_how_many_are_undecided(panel):
    drawing = panel.plot(evidence_threshold=1e300, variables=["a", "b"])
    undecided = panel.edges(1e300).query(
        "verdict == 'undecided' and a != b and a != 'c' and b != 'c'"
    )
    assert drawing.data.empty
    title = drawing.axes[0].get_title().replace("\n", " ")
    assert title.endswith(f"(no edge, {sum(undecided['network'] == 'temporal')} undecided)")
    assert faults(drawing.figure) == []


def test_plots_of_the_temporal_network_keep_each_direction(diary):
    plot, draws = diary.temporal.plot, diary.temporal.draws("pairwise")
    traces = plot.traces([("b", "c"), ("c", "b"), ("c", "c")]).data
    assert list(traces) == ["Bored → Calm", "Calm → Bored", "Calm → Calm"]
    for label, pair in zip(traces, ["b -> c", "c -> b", "c -> c"], strict=True):
        np.testing.assert_array_equal(traces[label], draws.sel(directed_edge=pair).values.ravel())
    outward, inward = (
        part["mean"] for _, part in plot.centrality().data.groupby("measure", sort=False)
    )
    assert (outward.idxmax()[1], inward.idxmax()[1]) == ("a", "b")


def test_self_loops_do_not_crowd_out_the_largest_edge(diary):
    shown = diary.temporal.plot.intervals(1).data
    assert sorted(shown["a"] + shown["b"]) == ["aa", "ab", "bb", "cc"]


def test_no_plot_calls_a_lag_a_partial_correlation(panel):
    for draw in (panel.temporal.plot, panel.temporal.plot.intervals):
        with pytest.raises(ValueError, match="scale must be one of 'weight', 'standardized', not"):
            draw(scale="partial_correlation")


def test_the_range_of_people_comes_from_the_model_and_needs_no_person(diary, tmp_path):
    diary.save(tmp_path / "fit.nc", data=False)
    shown = bgms.load(tmp_path / "fit.nc").plot.heterogeneity(top=1).data
    found = diary.heterogeneity()["temporal"].loc[shown.index]
    assert len(shown) == 4
    np.testing.assert_allclose(shown["people_to"], found["average"] + 1.96 * found["mean"])


def test_the_report_has_the_numbers_of_each_network(diary, page):
    captions = BOOK["label"].to_dict()
    for section, network in zip(
        ["temporal", "contemporaneous", "between-person"], diary.networks.values(), strict=True
    ):
        shown = {(a, b): (mean, last.split()[0]) for a, b, mean, *_, last in rows(page, section)}
        assert shown == {
            (captions[x.a], captions[x.b]): (f"{x.mean:z.3f}".replace("-", "−"), x.verdict)
            for x in network.edges().itertuples()
        }
    assert f" {HOSTILE} → Bored, " in page.find(id="findings").text
    assert diary.methods().splitlines()[0] in page.find(id="methods").text
    assert "no proof of a cause" in page.find(id="limits").text
    assert not re.search(r"\b(inf|nan)\b|\de\d{3}", page.find("main").get_text(" "))


def test_each_part_of_the_figure_points_to_the_row_of_its_own_network(diary, page):
    ids = [row["id"] for row in page.select("tr[id]")]
    assert len(ids) == len(set(ids))
    assert {spot["data-row"] for spot in page.select("[data-row]")} <= set(ids)
    pointed = (page.find(id=line["data-row"]) for line in page.select("#networks polyline"))
    found = {
        (row.find_parent("section")["id"], *(x.text for x in row("td")[:2])) for row in pointed
    }
    present = diary.edges().query("verdict == 'present'").replace("between", "between-person")
    assert found == set(present[["network", "a_label", "b_label"]].itertuples(False, None))


def test_the_report_has_every_trend_and_stars_the_clear_means(diary, page):
    trends = diary.trends().set_index(["variable", "term"]).loc["b"]
    line, means = (row[1:] for row in rows(page, "trends-and-covariates")[1:6:3])
    shown = [float(re.search(r"-?[\d.]+", cell.replace("−", "-"))[0]) for cell in line + means]
    np.testing.assert_allclose(shown, trends["mean"], atol=0.005)
    is_clear = (trends["lower"] > 0) | (trends["upper"] < 0)
    assert [cell.startswith("*") for cell in means] == is_clear.tolist()[1:]


def test_the_study_is_counted_from_its_rows(table, page):
    answered, text = table.dropna(how="all", subset=studies.ITEMS), page.find(id="study").text
    assert f"{len(answered)} answered prompts from 20 people" in text
    assert f"to the last, {len(answered) / (20 * 5 * 6):.0%} were answered" in text
    assert "taken as a diary" in text


def test_the_report_holds_no_identifier_no_date_and_no_markup_of_the_user(page):
    # The letters that encode an image can spell anything.
    text = re.sub(r'base64,[^"]*', "", str(page))
    assert not re.search("quixote|2031-|july|jul ", text, re.IGNORECASE)
    assert len(page("script")) == 1
    assert not page("b")


def test_a_fit_without_its_people_gives_the_same_estimates(diary, page, tmp_path):
    """Such a fit has no person's own estimates, so neither has the whole report."""
    diary.save(tmp_path / "fit.nc", data=False)
    shared = read(bgms.load(tmp_path / "fit.nc"), tmp_path)
    for tag in ("table", "svg", "li"):
        # Only the predictive check, whose statistics pool all people, needs the rows.
        found = [x for x in page(tag) if not x.find_parent(id="checks")]
        needs_rows = re.compile("[Ss]tudies simulated|Answers\\s+Mean")
        assert shared(tag) == [x for x in found if not needs_rows.search(x.text)]


def test_its_code_repeats_the_fit(table, diary, page):
    exec(page.select_one("#code code").text, namespace := {"data": table})
    studies.assert_same_results(namespace["fit"], diary)


def test_a_series_has_two_networks_and_is_marked_as_one_person_s_data(series, tmp_path):
    page = read(series, tmp_path)
    assert len(series.plot().axes) == 2
    assert not page.select("#between-person, #how-people-differ")
    assert "describes one person" in page.find(id="findings").text
    assert "quixote" not in str(page).lower()


def test_the_findings_count_the_verdicts_and_claim_nothing_for_a_forced_edge(panel, tmp_path):
    text, edges = read(panel, tmp_path).find(id="findings").text, panel.temporal.edges()
    present = len(edges.query("a != b and verdict == 'present'"))
    assert f"Of 5 tested edges from one variable to another, {present} is clearly present" in text
    assert "c → a (forced)" in text
    assert "Not tested: 1 forbidden." in text


def test_the_methods_are_those_of_the_design_and_the_options(diary, panel, series):
    fits = {"diary": diary, "panel": panel, "series": series}
    texts = {name: fit.methods().splitlines()[0] for name, fit in fits.items()}
    for words, true_of in {
        "multilevel": "diary panel",
        "people's means": "diary panel",
        "Wishart distribution": "diary",
        "random-intercept": "panel",
        "began with each day": "diary series",
        "a linear trend over the days and a mean for each prompt of the day": "diary",
        "a mean for each wave": "panel",
        "no trends": "series",
        "cut points": "diary",
        "imputed": "diary",
        "adjusted for age and alone": "diary",
        "separate effects for alone.": "diary",
        "temporal pairs were taken to be edges, and not tested: c -> a": "panel",
        "between-person pairs were taken to be no edges, and not tested: a – b": "panel",
        "Bayes factor": "diary panel",
        "none was tested": "series",
    }.items():
        assert [name for name, text in texts.items() if words in text] == true_of.split(), words


def test_every_citation_has_its_reference_and_its_bibtex(diary, panel):
    for fit in (diary, panel):
        paragraph, _, _, *listed = fit.methods().splitlines()
        cited = re.findall(r"(?:\(|; )([A-Z]\w+)[^();]*, (\d{4})", paragraph)
        dated = [re.match(r"(\w+), .*\((\d{4})\)", line) for line in listed]
        assert sorted(cited) == [found.groups() for found in dated if found]
        assert fit.bibtex().isascii()
        assert fit.bibtex().count("@") == len(listed)


def test_a_diarys_share_between_people_says_whose_variance_it_is_set_against(page):
    assert "of a variable's variance, for a person of typical spread." in page.text
