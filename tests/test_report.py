"""What a report says, read from its text. Its behaviour is in test_browser.py."""

import math
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from bs4 import BeautifulSoup

import bgms
from bgms.results import references
from bgms.results.bayes_factors import format_bf

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning", "error:The report lacks")

QUICK = {"iter": 100, "warmup": 150, "chains": 2, "seed": 1, "display_progress": False}
SURVEY = bgms.datasets.anes96()[["selfLR", "PID", "income", "vote", "age"]][:300]
WEIGHTS = np.random.default_rng(1).uniform(1, 2, 300)


def read(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@pytest.fixture(scope="module")
def fit():
    prior = bgms.cauchy_prior(1 / 7, standardized=True)
    return bgms.bgm(SURVEY, covariates="age", weights=WEIGHTS, interaction_prior=prior, **QUICK)


@pytest.fixture(scope="module")
def page(fit, tmp_path_factory):
    power = fit.power(50, replicates=2, iter=100, display_progress=False)
    path = fit.report(
        tmp_path_factory.mktemp("report") / "a.html", evidence_threshold=3, power=power
    )
    assert not plt.get_fignums()
    return read(path)


def test_it_has_the_findings_first_and_then_the_numbers_of_the_fit(fit, page):
    assert [heading.text for heading in page("h2")] == [
        *("Findings", "Data", "Network", "Evidence", "Centrality", "Convergence", "Checks"),
        *("Sample size", "Methods", "Results paragraph", "Code"),
    ]
    edges = fit.edges(3, scale="standardized")
    present = (edges["verdict"] == "present").sum()
    assert f"Of 6 tested pairs, {present} are clearly related" in page.find(id="findings").text
    rows = [[cell.text for cell in row("td")] for row in page.select("#evidence tbody tr")]
    shown = {(a, b): (mean, verdict.split()[0]) for a, b, mean, *_, verdict in rows}
    assert shown == {
        (edge.a, edge.b): (f"{edge.mean:z.3f}".replace("-", "−"), edge.verdict)
        for edge in edges.itertuples()
    }
    assert fit.methods(3).splitlines()[0] in page.find(id="methods").text
    assert len(page.select("#checks svg")) == 2


def test_its_code_repeats_the_fit_and_holds_no_rows(fit, page):
    code, namespace = page.select_one("#code code").text, {"data": SURVEY, "weights": WEIGHTS}
    exec(code, namespace)
    np.testing.assert_array_equal(namespace["fit"].draws("pairwise"), fit.draws("pairwise"))
    assert f"{WEIGHTS[0]:.5f}"[:-1] not in code


def test_a_comparison_opens_with_the_overall_test_unless_it_has_no_rows(tmp_path):
    fit = bgms.bgm_compare(SURVEY[["selfLR", "PID", "vote"]], group="vote", **QUICK)
    overall = fit.overall(iter=100, display_progress=False)
    page = read(
        fit.report(tmp_path / "a.html", overall=overall, checks=False, display_progress=False)
    )
    assert page.select_one("#findings li").text.startswith(overall.finding)
    assert overall.methods() in page.find(id="methods").text

    fit.save(tmp_path / "fit.nc", data=False)
    page = read(bgms.load(tmp_path / "fit.nc").report(tmp_path / "a.html", display_progress=False))
    assert "needs the rows" in page.select_one("#findings li").text
    assert "needs the rows" in page.find(id="checks").text


def test_bad_requests_are_refused_before_anything_is_written(fit, tmp_path):
    for name, options, words in [
        ("fit.nc", {}, "must end in .html"),
        ("nowhere/a.html", {}, "no folder"),
        ("a.html", {"sensitivity": True}, "result of prior_sensitivity_check"),
        ("a.html", {"groups": {"x": ["nope"]}}, "names 'nope'"),
    ]:
        with pytest.raises((ValueError, TypeError, FileNotFoundError), match=words):
            fit.report(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_every_citation_has_its_reference_and_its_bibtex():
    fit = bgms.bgm(SURVEY[["selfLR", "PID", "vote"]], edge_prior=bgms.sbm_prior(), **QUICK)
    paragraph, _, heading, *listed = fit.methods().splitlines()
    cited = re.findall(r"(?:\(|; )([A-Z]\w+)[^();]*, (\d{4})", paragraph)
    assert (heading, len(cited)) == ("References", 6)
    dated = [re.match(r"(\w+), .*\((\d{4})\)", line) for line in listed]
    assert sorted(cited) == sorted(found.groups() for found in dated if found)
    entries = fit.bibtex().split("\n\n")
    assert [
        re.search(r"title = {{(.*)}},", entry)[1] in line
        for entry, line in zip(entries, listed, strict=True)
    ] == [True] * 7
    assert all(entry.isascii() and entry.count("{") == entry.count("}") for entry in entries)


def test_the_sources_agree_with_the_citation_file():
    listed = (Path(__file__).parent.parent / "CITATION.cff").read_text(encoding="utf-8")
    for source in (
        references.ORDINAL,
        references.DIFFERENCES,
        references.INCLUSION,
        references.BLOCK_COUNT,
    ):
        assert re.search(
            rf"{source.title}.*\n.*\n.*{source.year}\n.*{source.details['doi']}", listed
        )


def test_bayes_factors_come_with_their_logs_and_print_at_any_size(fit):
    edges = fit.edges()
    np.testing.assert_allclose(edges["bf"], np.exp(edges["log_bf"]))
    logs = [math.log(1234), math.log(0.0456), math.log(9.99e7), math.inf, -1000]
    assert list(map(format_bf, logs)) == ["1230", "0.0456", "> 100000", "> 100000", "< 0.001"]


@pytest.mark.parametrize("step", ["bgms.plots.Plots.matrix", "bgms.report.svg._targets"])
def test_a_figure_that_fails_is_replaced_by_the_reason(fit, tmp_path, monkeypatch, step):
    monkeypatch.setattr(step, lambda *_, **__: 1 / 0)
    with pytest.warns(bgms.BgmsWarning) as caught:
        page = read(fit.report(tmp_path / "a.html", checks=False))
    assert any("figure under Evidence: division by zero" in str(w.message) for w in caught)
    assert "could not be drawn: division by zero" in page.find(id="evidence").text
    assert page.select("#evidence table")
    assert page.select("#convergence svg")
