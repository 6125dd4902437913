"""The command ``bgms report``, and the help of every command."""

import shlex
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

import bgms
from bgms.cli import main
from bgms.plots import Drawing

SAVED = Path(__file__).parent / "saved"
QUICK = "--iter 100 --warmup 150 --chains 2 --seed 1"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command, with empty files for figures, which are slow to render."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(Drawing, "save", lambda _, path: path.touch())

    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")
def test_a_report_shows_the_command_that_repeats_it_and_the_groups_by_name(run, tmp_path):
    table = bgms.datasets.anes96()[["selfLR", "PID", "vote"]][:200]
    table.to_csv(file := tmp_path / "my data.csv", index=False)
    flags = "--group vote --keep-groups 0,1 --group-names 1=Dole --no-overall --iter 100 --chains 2"
    assert run(f"compare {shlex.quote(str(file))} {flags} --out first")[0] == 0
    page = BeautifulSoup(Path("first/report.html").read_text(encoding="utf-8"), "html.parser")
    command, python = (code.text.strip() for code in page.select("#code code"))
    assert tmp_path.name not in str(page)
    assert "Strength in Dole" in page.text
    assert page.select_one("#code details code").text.strip() == python

    first = bgms.load("first/fit.nc")
    assert first.groups == (0, "Dole")
    assert run(f"{command.removeprefix('bgms ')} --no-report --out second")[0] == 0
    exec(python, made := {})
    for again in (bgms.load("second/fit.nc"), made["fit"]):
        assert again.edges()["mean"].equals(first.edges()["mean"])


@pytest.mark.parametrize(
    ("names", "refusal"), [("2=x", "has '2', but the groups are"), ("0=x,1=X", "the same name")]
)
def test_names_of_groups_are_refused_before_sampling(run, names, refusal):
    bgms.datasets.anes96()[["selfLR", "PID", "vote"]].to_csv("a.csv", index=False)
    status, _, errors = run(f"compare a.csv --group vote --group-names {names}")
    assert (status, refusal in errors, "Sampling" in errors) == (1, True, False)


def test_a_saved_fit_gives_its_results_again_and_the_first_ones_stay(run):
    bgms.datasets.anes96()[["selfLR", "PID", "vote", "age"]][:200].to_csv("a.csv", index=False)
    assert run(f"fit a.csv --moderators age --no-overall --no-report --out first {QUICK}")[0] == 0
    first = contents("first")
    status, _, errors = run("report first/fit.nc --out first")
    assert (status, contents("first")) == (1, first)
    assert "choose another --out" in errors

    status, printed, errors = run("report first/fit.nc --out again --minimum 0.99")
    assert status == 0, errors
    again = contents("again")
    assert first.keys() - again.keys() <= {"fit.nc", "descriptives.csv"}
    for name in ("edges.csv", "moderation.csv", "centrality.csv"):
        assert again[name] == first[name]
    for name in ("captions.txt", "report.html"):
        assert b"Lines below 0.99 are not drawn" in again[name]
    for lacking in ("predictability", "overall test of each moderator", "--keep-rows"):
        assert lacking in printed
    assert b"needs the rows" in again["report.html"]


@pytest.mark.parametrize(
    ("name", "figure"), [("comparison-1", "groups"), ("temporal-3", "networks")]
)
def test_the_other_kinds_of_fit_are_reported_without_their_rows(run, name, figure):
    bgms.load(SAVED / f"{name}.nc").save("fit.nc", data=False)
    status, printed, errors = run("report fit.nc --out out")
    assert status == 0, errors
    assert "saved without its rows" in printed
    assert {"report.html", f"{figure}.pdf"} <= contents("out").keys()


def test_a_file_that_is_no_fit_is_refused(run):
    Path("a.csv").write_text("a,b\n1,2\n")
    status, _, errors = run("report a.csv --out out")
    assert status == 1
    assert "a.csv" in errors
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "command", ["", "app", "codebook", "fit", "compare", "temporal", "report", "power"]
)
def test_help_fits_one_screen_and_a_second_flag_has_the_rest(run, command):
    status, brief, _ = run(f"{command} --help")
    assert status == 0
    assert len(brief.splitlines()) <= 23
    assert max(map(len, brief.splitlines())) <= 80
    if command not in ("", "app"):
        status, whole, _ = run(f"{command} --help-all")
        assert "--help-all" in brief
        assert (status, whole.count("\n  --") > brief.count("\n  --")) == (0, True)
