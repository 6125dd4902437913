"""The words of the results, and that every form of them has the same numbers."""

import html
import pickle
import re
from types import SimpleNamespace

import docx
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import bgms
from bgms.cli import main
from bgms.report import findings
from bgms.report.analysis import Analysis, ReportOptions
from bgms.report.blocks import number
from bgms.results import headings
from bgms.results.descriptives import descriptives
from bgms.settings import Criteria

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning", "error:The report lacks")

QUICK = {"iter": 100, "warmup": 100, "chains": 2, "seed": 1, "display_progress": False}
ODD = "=<w:b/>&"
SIZE = 0.2
COMMAND = "bgms fit '<b>.csv'"


@pytest.fixture(scope="module")
def survey():
    """One pair is so strong that its Bayes factor overflows, and another is small."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(2000, 4))
    x[:, 1] += 2 * x[:, 0]
    x[:, 3] += 0.13 * x[:, 2]
    table = pd.DataFrame(x, columns=["p", "q", "r", ODD])
    table.iloc[:7, 1] = table.iloc[5:8, 2] = np.nan
    return table


@pytest.fixture(scope="module")
def outcome(survey, tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    survey.to_csv(folder / "study.csv", index=False)
    options = {"options": QUICK, "negligible_size": SIZE, "prior_sensitivity": True}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bgms.FitJob, "figures", lambda *_: [])
        done = bgms.FitJob(folder / "study.csv", folder / "out", command=COMMAND, **options).run()
    assert not done.failures
    assert len(done.files) == len(set(done.files))
    return SimpleNamespace(fit=done.result, folder=folder / "out", notes="\n".join(done.notes))


@pytest.fixture(scope="module")
def page(outcome):
    return BeautifulSoup((outcome.folder / "report.html").read_text("utf-8"), "html.parser")


def cells(table):
    return [[cell.text for cell in row(["th", "td"])] for row in table("tr")]


def test_a_small_edge_is_called_so_everywhere(outcome, page):
    assert "Of those 2, 1 is present but small" in page.find(id="findings").text
    assert "Present but small: 1," in outcome.notes
    verdicts = pd.read_csv(outcome.folder / "edges.csv").set_index("a")["Verdict"]
    assert verdicts["r"] == "present but small"
    assert "the interval can reach 0" in page.select_one("#evidence .table .caption").text
    assert "ruled out" not in page.text


def test_the_edge_table_leads_with_the_report_and_has_no_infinity(outcome, page):
    assert np.isinf(outcome.fit.edges()["bf"]).any()
    written = pd.read_csv(outcome.folder / "edges.csv")
    assert not np.isinf(written.select_dtypes("number")).any(axis=None)
    heads, strongest, *_ = cells(page.select_one("#evidence table"))
    ends = [f"{heads[3]}, {end}" for end in ("lower", "upper")]
    assert list(written)[:9] == [*heads[:3], *ends, *heads[4:]]
    a, b, mean, low, high, _, bf, log, verdict = written.iloc[0, :9]
    interval = f"{number(low, 3)} to {number(high, 3)}"
    assert strongest == [a, b, number(mean, 3), interval, "1.000", bf, number(log), verdict]
    assert (bf, written["bf"][0]) == ("> 100000", 100_000)


def test_word_has_the_tables_and_the_text_of_the_page(outcome, page):
    file = docx.Document(outcome.folder / "report.docx")
    in_word = [[[cell.text for cell in row.cells] for row in x.rows] for x in file.tables]
    assert in_word == list(map(cells, page("table")))
    text = "\n".join(paragraph.text for paragraph in file.paragraphs)
    assert page.select_one("#findings li").text in text
    assert len(file.inline_shapes) == len(page("figure"))
    for noun, count in (("Table", len(in_word)), ("Figure", len(page("figure")))):
        labels = [f"{noun} {k + 1}." for k in range(count)]
        assert re.findall(rf"^{noun} \d+\.", text, re.MULTILINE) == labels
        assert [x.text for x in page.select(".caption .label") if noun in x.text] == labels


def test_the_text_files_are_sections_of_the_report(outcome, page):
    for name, section in (("methods", "methods"), ("results", "results-paragraph")):
        lines = (outcome.folder / f"{name}.txt").read_text("utf-8").splitlines()
        assert [*filter(None, lines)] == [x.text for x in page.find(id=section)(["p", "h3", "li"])]
    methods = page.find(id="methods")
    assert (
        "That left out 8 (0.4%), and the most values were missing for q (7) and r (3)"
        in methods.text
    )
    assert "To check the prior" in methods.text
    entries = (outcome.folder / "references.bib").read_text("utf-8").count("@")
    assert entries == len(methods("li"))


def test_the_other_files_lead_with_the_report(outcome, page):
    heads, *rows = cells(page.select_one("#data table"))
    written = pd.read_csv(outcome.folder / "variables.csv", dtype=str).iloc[:3, : len(heads)]
    assert [list(written), *written.to_numpy().tolist()] == [heads, *rows[:3]]

    written = pd.read_csv(outcome.folder / "sensitivity.csv")
    heads, *rows = cells(page.select_one("#checks table"))
    for scale, *counts in rows:
        verdicts = written[f"Verdict at scale {float(scale):.3g}"]
        assert [str((verdicts == head.lower()).sum()) for head in heads[1:]] == counts

    written = pd.read_csv(outcome.folder / "edge_stability.csv", index_col=[0, 1])
    assert written.loc[("p – q", "p – r"), "Probability that it is stronger"] == 1


def test_a_command_goes_before_the_python_which_is_folded_away(page):
    assert page.select_one("#code > pre").text.strip() == COMMAND
    assert "bgms.bgm(" in page.select_one("#code details").text


def test_the_findings_and_the_methods_expect_as_many_false_edges(page):
    found, stated = (
        re.search(r"false edges among .*? (?:is|was) (.*?\d)\.(?!\d)", page.find(id=x).text)[1]
        for x in ("findings", "methods")
    )
    assert found == stated


def test_descriptives_and_centralities_are_those_of_the_data_and_the_fit(outcome, survey):
    used, written = survey.dropna(), pd.read_csv(outcome.folder / "descriptives.csv")
    np.testing.assert_allclose(written[["Mean", "SD"]].T, used.agg(["mean", "std"]))
    assert set(written["Answers"]) == {len(used)}
    fit, written = outcome.fit, pd.read_csv(outcome.folder / "centrality.csv")
    np.testing.assert_allclose(written["Expected influence"], fit.standardized.sum())
    parts = fit.communities().partition.to_numpy()
    across = fit.standardized.where(parts[:, None] != parts).sum()
    np.testing.assert_allclose(written["Bridge expected influence"], across, atol=1e-12)


def test_without_rows_word_says_what_needs_them(outcome, tmp_path):
    path = bgms.load(outcome.folder / "fit.nc").report(tmp_path / "a.docx", display_progress=False)
    assert any("descriptives need the rows" in x.text for x in docx.Document(path).paragraphs)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("shares", "words"),
    [
        ([0, 0.55, 0.15, 0.3], "The likeliest number of communities is 2 (55% of the draws)."),
        ([0, 0.15, 0.55, 0.3], "not settled: 55% of the draws have 3, and 15% have 2. The div"),
        ([0.01, 0.39, 0.3, 0.3], "do not tell how many communities there are: 2 to 4 are"),
    ],
)
def test_the_number_of_communities_is_the_likeliest_or_unknown(outcome, shares, words):
    communities = outcome.fit.communities()
    communities.count = pd.Series(shares, range(1, 5))
    communities.partition = pd.Series([1, 2])
    assert words in communities.finding


def test_an_edge_table_shows_a_bound_and_holds_the_number():
    x = np.random.default_rng(1).normal(size=(3000, 3))
    x[:, 1] += 2 * x[:, 0]
    fit = bgms.bgm(x, **QUICK)
    edges = fit.edges()
    assert edges["bf"][0] == np.inf
    indicators = fit.summary().indicator.iloc[:, :3]
    for table in (edges, edges.nlargest(2, "mean")[["a", "b", "bf"]], indicators):
        with pd.option_context("display.max_columns", None):
            shown = [repr(table), table.to_string(), html.unescape(table._repr_html_())]
        assert all("> 100000" in text and not re.search(r"\binf\b", text) for text in shown)
    assert "inf!" in edges.to_string(formatters={"bf": "{:.1f}!".format})
    copied = pickle.loads(pickle.dumps(edges))
    assert (type(copied), copied.attrs) == (pd.DataFrame, edges.attrs)
    assert copied.equals(edges)


def test_a_failed_check_says_what_it_means_for_the_edges():
    # A third variable that is the parity of two others shows in the sums, and in no pair.
    x = np.random.default_rng(1).integers(0, 2, (400, 3))
    x[40:, 2] = x[40:, 0] ^ x[40:, 1]
    options = ReportOptions(None, None, Criteria(), True, None, ())
    said = findings.predictive([Analysis(bgms.bgm(x, **QUICK).posterior.network, options)])
    assert re.match("The predictive check failed: .* sum scores", said[0])
    assert "The edges are then averages" in said[-1]


def test_a_comparison_has_one_kind_of_row_in_each_table(tmp_path, monkeypatch, capsys):
    data = bgms.datasets.anes96()[["selfLR", "ClinLR", "DoleLR", "vote"]][:300]
    data.to_csv(tmp_path / "a.csv", index=False)
    monkeypatch.setattr(bgms.ComparisonJob, "figures", lambda *_: [])
    monkeypatch.chdir(tmp_path)
    run = "--keep-rows --iter 100 --warmup 100 --chains 2 --seed 1"
    assert main(f"compare a.csv --group vote --out out {run}".split()) == 0
    assert "are expected" not in capsys.readouterr().out
    names = ["differences", "groups", "strengths", "strength_differences", "centrality"]
    tables = {name: pd.read_csv(f"out/{name}.csv") for name in names}
    assert list(map(len, tables.values())) == [3, 6, 2, 1, 6]
    assert "a" not in pd.read_csv("out/main_differences.csv")
    [gap] = tables["strength_differences"]["Difference in global strength"]
    sums = tables["centrality"].groupby("Group")["Strength"].sum() / 2
    assert gap == pytest.approx(sums.diff().iloc[1])
    assert f"group 0, {number(gap)} (" in (tmp_path / "out/results.txt").read_text("utf-8")
    described = descriptives(bgms.load("out/fit.nc").posterior).query("Variable == 'selfLR'")
    np.testing.assert_allclose(described["Mean"], data.groupby("vote")["selfLR"].mean())


def test_an_infinite_log_is_left_blank():
    written = headings.led_by({}, pd.DataFrame({"bf": [np.inf, 2.0], "log_bf": [np.inf, 0.7]}))
    assert written.to_csv(index=False).split() == ["bf,log_bf", "100000.0,", "2.0,0.7"]


def test_the_check_of_the_prior_tells_an_edge_from_its_change(survey):
    table = survey.iloc[10:130].set_axis([*"pqr", "age"], axis="columns")
    fit = bgms.bgm(table, moderators=["age"], **QUICK)
    check = fit.prior_sensitivity_check(display_progress=False)
    assert list(check.edges["network"]) == ["average"] * 3 + ["age"] * 3
    drawing = check.plot()
    labels = [label.get_text() for label in drawing.axes[0].get_yticklabels()]
    assert labels
    assert labels == list(drawing.data.index)


@pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
def test_a_moderator_is_described_beside_the_variables():
    survey = bgms.datasets.anes96()[["selfLR", "PID", "age"]]
    fit = bgms.bgm(survey, moderators="age", iter=20, chains=1, seed=1, display_progress=False)
    found = descriptives(fit.posterior).set_index("Variable").loc["age", ["Answers", "Mean", "SD"]]
    assert list(found) == pytest.approx(list(survey["age"].agg(["count", "mean", "std"])))
