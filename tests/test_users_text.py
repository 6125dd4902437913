"""Names, levels and group labels stay text: in figures, in a notebook and on a terminal."""

import contextlib
import io
import re
import warnings
from xml.etree import ElementTree

import docx
import matplotlib
import pandas as pd
import pytest
from matplotlib.text import Text

import bgms
from bgms.cli import main
from bgms.plots import Drawing

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

QUICK = {"iter": 100, "warmup": 150, "chains": 2, "seed": 1, "display_progress": False}
SURVEY = bgms.datasets.anes96()[["selfLR", "PID", "ClinLR", "vote"]][:400]
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


def marked(mark):
    """The survey with `mark` in every name and level, and in the labels of the groups "g"."""
    table = SURVEY.assign(vote=SURVEY["vote"].map({0: f"{mark}0", 1: f"{mark}1"}))
    return table.add_prefix(mark).assign(g=[f"{mark}a", f"{mark}b"] * 200)


def fits(mark):
    table = marked(mark)
    options = {"levels": {f"{mark}vote": [f"{mark}0", f"{mark}1"]}, **QUICK}
    return (
        bgms.bgm(table.drop(columns="g"), edge_prior=bgms.sbm_prior(), **options),
        bgms.bgm_compare(table, group="g", difference_selection=False, **options),
    )


def printed(mark, encoding):
    fit, comparison = fits(mark)
    console = io.TextIOWrapper(io.BytesIO(), encoding, newline="", write_through=True)
    with contextlib.redirect_stdout(console):
        print(fit, fit.summary(), fit.clusters(), fit.calibration_check(nrep=2))
        print(comparison, comparison.summary(), comparison.group(f"{mark}a"))
    return console.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize(
    ("mark", "shown"), [("_$^$", "_$^$"), ("$\x1b<", r"$\x1b<")], ids=["math", "control"]
)
def test_figures_show_text_as_it_is(mark, shown):
    fit, comparison = fits(mark)
    ends, plot = (f"{mark}PID", f"{mark}vote"), comparison.plot
    for drawing in (
        fit.plot.network(groups={f"{mark}x": list(fit.variables.index)}, labels="numbers"),
        fit.plot.clusters(),
        fit.calibration_check(nrep=2).plot(),
        plot(),
        plot.groups(),
        plot.intervals(),
        plot.centrality(f"{mark}a"),
        plot.centrality_difference(),
        plot.edge(*ends),
        plot.traces([ends]),
    ):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            drawing.figure.savefig(svg := io.StringIO(), format="svg")
        assert shown in "".join(ElementTree.fromstring(svg.getvalue()).itertext())
        theirs = [text for text in drawing.figure.findobj(Text) if "$" in text.get_text()]
        assert not any(text.get_parse_math() for text in theirs)


def test_group_labels_are_kept_from_tex():
    _, comparison = fits("50%_")
    with matplotlib.rc_context({"text.usetex": True}):
        [ax] = comparison.plot.intervals().axes
    assert ax.get_xlabel().endswith("50%_b − 50%_a")
    assert not any(text.get_usetex() for text in [ax.xaxis.label, *ax.get_yticklabels()])


def test_a_report_spells_out_what_xml_cannot_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(Drawing, "save", lambda _, path: path.touch())
    table = SURVEY[["PID", "vote"]].add_prefix("\uffff")
    table.to_csv(tmp_path / "a.csv", index=False)
    outcome = bgms.FitJob(tmp_path / "a.csv", tmp_path / "out", options=QUICK).run()
    assert not outcome.failures
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "could not be drawn" not in page
    assert r">\uffffPID</text>" in page
    [coding, *_] = docx.Document(tmp_path / "out/report.docx").tables
    assert coding.cell(1, 0).text == r"\uffffPID"
    assert main(["codebook", str(tmp_path / "a.csv"), "--out", str(tmp_path / "a.xlsx")]) == 0
    assert len(pd.read_excel(tmp_path / "a.xlsx", engine="openpyxl")) == 2


def test_a_notebook_gets_no_markup():
    for fit in fits("<i>"):
        assert "&lt;i&gt;PID" in fit._repr_html_()
        assert "<i>" not in fit._repr_html_()


def test_our_own_words_need_only_windows_1252():
    text = printed("é", "utf-8")
    assert text.encode("cp1252", "replace").decode("cp1252") == text
    assert "differences in standardised weight, éb - éa" in text


@pytest.mark.parametrize(
    ("encoding", "shown"), [("utf-8", "é睡"), ("cp1252", r"é\u7761"), ("ascii", r"\xe9\u7761")]
)
def test_a_console_gets_what_it_can_show(encoding, shown):
    assert f"{shown}PID" in printed("é睡", encoding)


def test_printing_spells_out_control_characters():
    text = printed("\x1b[2J\x9b\u202e\n.", "utf-8")
    assert r"\x1b[2J\x9b\u202e\n.PID" in text
    assert not CONTROL.search(text)


def test_the_warnings_of_the_sampler_spell_them_out():
    table = SURVEY.add_prefix("\x1b")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", bgms.SamplerWarning)
        bgms.bgm(table, **{**QUICK, "iter": 10})
    messages = "".join(str(warning.message) for warning in caught)
    assert r"\x1b" in messages
    assert not CONTROL.search(messages)


def test_the_command_takes_any_text_on_a_narrow_console(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = SURVEY.add_prefix("ω\x1b.").assign(g=["$0_$25k\x07.", "$25k^$50k"] * 200)
    table.to_csv("survey.csv", index=False, encoding="utf-8-sig")
    command = ["compare", "survey.csv", "--group", "g", "--iter", "20", "--seed", "1"]
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="", write_through=True)
    with contextlib.redirect_stdout(console):
        assert main([*command, "--no-report", "--out", "out"]) == 0
        assert main(["fit", "\x1b.csv", "--out", "out"]) == 1
    output = console.buffer.getvalue().decode("cp1252")
    assert r"\u03c9\x1b.PID" in output
    assert r"$0_$25k\x07. (200)" in output
    told = re.sub("\r(Sampling|Finding communities)", "", capsys.readouterr().err)
    assert not CONTROL.search(output + told)
