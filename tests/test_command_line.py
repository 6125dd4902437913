"""The command ``bgms fit``, as a user runs it."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.cli import main
from bgms.plots import Drawing
from bgms.terminal import quoted

QUICK = "--iter 100 --warmup 150 --chains 2 --seed 1"
TABLES = {
    *(
        "codebook.csv",
        "edges.csv",
        "variables.csv",
        "communities.csv",
        "centrality.csv",
        "stability.csv",
        "edge_stability.csv",
        "descriptives.csv",
    ),
    *("methods.txt", "references.bib", "captions.txt", "fit.nc", ".bgms-checksums"),
}
REPORTS = {"report.html", "report.docx", "results.txt"}
FIGURES = ("network", "matrix", "intervals", "centrality", "stability", "edge_stability")


def figures(*names):
    return {f"{name}.{extension}" for name in names for extension in ("png", "pdf")}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = bgms.datasets.anes96()[["selfLR", "PID", "educ", "vote"]][:200]
    table.to_csv("survey.csv", index=False)
    return table


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the command, with empty files for figures, which take most of its time to render."""
    monkeypatch.setattr(Drawing, "save", lambda _, path: path.touch())

    def run(flags="", file="survey.csv"):
        try:
            status = main(shlex.split(f"fit {file} --out out --no-report {QUICK} {flags}"))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_the_command_writes_what_python_gives(survey):
    command = [sys.executable, "-m", "bgms", "fit", "survey.csv", "--out", "a/b", *QUICK.split()]
    done = subprocess.run(command, capture_output=True, check=True)
    assert b"Network of 4 variables, from 200 rows" in done.stdout
    folder = Path("a/b")
    assert {path.name for path in folder.iterdir()} == TABLES | REPORTS | figures(
        *FIGURES, "evidence", "calibration", "predictive_check"
    )
    for path in folder.glob("*.pdf"):
        assert b"/Type3" not in path.read_bytes()
        assert b"/FontFile2" in path.read_bytes()
    captions = (folder / "captions.txt").read_text(encoding="utf-8")
    by_name = dict(entry.splitlines() for entry in captions.split("\n\n"))
    assert by_name.keys() == {path.stem for path in folder.glob("*.pdf")}
    report = (folder / "report.html").read_text(encoding="utf-8")
    assert "A ring shows predictability" in by_name["network"]
    assert by_name["network"] in report
    assert by_name["predictive_check"] in report
    assert (folder / "evidence.png").read_bytes().startswith(b"\x89PNG")

    fit = bgms.load(folder / "fit.nc")
    assert fit.posterior.withheld.used == len(survey)
    edges = pd.read_csv(folder / "edges.csv")
    assert list(edges["verdict"]) == list(fit.edges()["verdict"])
    np.testing.assert_allclose(edges["mean"], fit.edges()["mean"])
    np.testing.assert_allclose(edges["log_odds_upper"], 2 * edges["weight_upper"])
    assert (folder / "methods.txt").read_text("utf-8").startswith(fit.methods().splitlines()[0])
    assert list(pd.read_csv(folder / "communities.csv")["community"]) == list(
        fit.communities().partition
    )
    chances = pd.read_csv(folder / "stability.csv", index_col=["higher", "lower"])["probability"]
    assert chances["PID", "vote"] == fit.stability().exceeds.loc["PID", "vote"]
    assert "bgms.read_table(&#39;survey.csv&#39;)" in (folder / "report.html").read_text("utf-8")


def test_without_a_folder_it_only_prints(capsys):
    assert main(["fit", "survey.csv", *QUICK.split()]) == 0
    assert "Edges at a Bayes factor of 10" in capsys.readouterr().out
    assert [path.name for path in Path().iterdir()] == ["survey.csv"]


def test_flags_reach_the_fit(run):
    status, output, _ = run(
        "--columns vote,PID,educ --columns selfLR --exclude educ --variable-type PID=blume-capel "
        "--baseline-category PID=3 --levels vote=1,0 --missing-values selfLR=1 --na-action impute "
        "--interaction-prior cauchy:2.5 --threshold-prior normal --edge-prior beta-bernoulli:1,4 "
        "--pseudolikelihood-weight 1 --update-method nuts --target-accept 0.9 --nuts-max-depth 8 "
        "--evidence-threshold 1e300 --negligible-size 0 --group 'a b=vote,PID' --quiet --keep-rows"
    )
    assert (status, output) == (0, "")
    fit = bgms.load("out/fit.nc")
    assert list(fit.variables.index) == ["vote", "PID", "selfLR"]
    vote, party, own = fit.data.variables
    assert (vote.levels, party.baseline, own.levels[0]) == ((1, 0), 3, 2)
    assert np.isnan(fit.data.values).any()
    wanted = {
        "interaction_prior": {"cauchy": {"scale": 2.5}},
        "threshold_prior": {"normal": {"scale": 1}},
        "edge_prior": {"beta-bernoulli": {"alpha": 1, "beta": 4}},
        "pseudolikelihood_weight": 1,
        "target_accept": 0.9,
        "nuts_max_depth": 8,
        "iter": 100,
        "warmup": 150,
        "chains": 2,
        "seed": 1,
    }
    assert {name: fit.settings[name] for name in wanted} == wanted
    assert set(pd.read_csv("out/edges.csv")["verdict"]) == {"undecided"}


def test_flags_for_continuous_variables_reach_the_fit(run):
    flags = (
        "--variable-type PID,selfLR=continuous --means-prior cauchy --no-standardize --delta 0 "
        "--precision-scale-prior gamma:2,3 --precision-graph-prior joint"
    )
    assert run(flags)[0] == 0
    paragraph = Path("out/methods.txt").read_text(encoding="utf-8")
    for words in ("Cauchy(0, scale 1) on the means", "own units", "Gamma(2, rate 3)", "jointly"):
        assert words in paragraph
    assert "tilted" not in paragraph
    edges = pd.read_csv("out/edges.csv").dropna(subset="partial_correlation_mean")
    assert edges[["a", "b"]].to_numpy().tolist() == [["selfLR", "PID"]]


def test_names_stay_text_and_can_be_given_to_flags(run, survey):
    names = ["=1+1", "@a, b", "-é", "+c"]
    table = survey.set_axis(names, axis=1)
    table["+c"] = table["+c"].map({0: "<=5", 1: "=>5"})
    table.to_csv("odd.csv", index=False)
    flags = """--levels '+c==>5,<=5' --missing-values '=1+1,"@a, b"=1'"""
    assert run(flags, "odd.csv")[0] == 0
    edges, variables = pd.read_csv("out/edges.csv"), pd.read_csv("out/variables.csv")
    assert {*edges["a"], *edges["b"]} == {f"'{name}" for name in names}
    assert edges["mean"].dtype == float
    assert variables["coding"][3] == "'=>5 < <=5"
    assert list(variables["missing"] > 0) == [True, True, False, False]


def test_a_second_run_replaces_all_results_and_nothing_else(run):
    assert run("--edge-prior sbm")[0] == 0
    assert Path("out/clusters.png").exists()
    Path("out/notes.txt").touch()
    assert run("--no-edge-selection")[0] == 0
    wanted = TABLES | figures(*FIGURES) | {"notes.txt"}
    assert {path.name for path in Path("out").iterdir()} == wanted


@pytest.mark.parametrize(
    ("file", "flags", "message"),
    [
        ("absent.csv", "", "absent.csv: (No such file|.*cannot find the file|File not found)"),
        ("survey.csv", "--exclude pid", "--exclude names 'pid'.*Did you mean 'PID'"),
        ("survey.csv", "--levels vot=0,1", "--levels names 'vot'"),
        ("survey.csv", "--levels 0,1 --levels vote=0,1", "--levels either once for all"),
        ("survey.csv", "--columns ''", "--columns names ''"),
        ("survey.csv", "--encoding bogus", "with --encoding bogus:"),
        (
            "survey.csv",
            "--variable-type continuous --interaction-prior beta-prime",
            "--precision-scale-prior must have a rate",
        ),
        ("survey.csv", "--iter 0", "--iter must be"),
        ("survey.csv", "--chains 0", "--chains must be"),
        ("survey.csv", "--iter many", "--iter: invalid"),
        ("survey.csv", "--edge-prior normal", "one of beta-bernoulli"),
        ("survey.csv", "--edge-prior bernoulli:0.5,1", "too many constants"),
        ("survey.csv", "--evidence-threshold 1", "--evidence-threshold must be"),
        ("survey.csv", "--group mood", "NAME=COLUMNS"),
        ("survey.csv", "--group mood=age", "--group names 'age'"),
        ("survey.csv", "--out survey.csv/results", "survey.csv: "),
        ("data/edges.csv", "--out data", "would replace the data"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(run, survey, file, flags, message):
    Path("data").mkdir()
    survey.to_csv("data/edges.csv", index=False)
    before = contents(".")
    status, output, error = run(flags, file)
    assert status != 0
    assert output == ""
    assert re.fullmatch(f"Error: .*{message}.*\n", error)
    assert contents(".") == before


def test_the_remedies_in_a_message_work_as_written(run, survey):
    survey.insert(0, "person id", range(len(survey)))
    survey["PID"] = survey["PID"].astype(str).where(survey.index != 4, "?")
    survey["educ"] = pd.cut(survey["educ"], [0, 3, 5, 7], labels=["low", "mid", "top"])
    survey.to_csv("raw.csv", index=False)
    status, _, error = run(file="raw.csv")
    assert status == 1
    assert "'?' in row 5 of the data" in error
    assert not re.search(r"(columns|levels|missing_values|variable_type)=", error)
    assert "out with --exclude" in error
    assert f"--variable-type {quoted('person id=continuous')}" in error
    levels = re.search(r"--levels educ=\S+HIGH", error)[0].replace("LOW,...,HIGH", "low,mid,top")
    missing = re.search(r"--missing-values PID=CODES", error)[0].replace("CODES", "?")
    assert run(f"--exclude 'person id' {levels} {missing}", "raw.csv")[0] == 0


def test_what_a_message_quotes_of_the_data_is_not_reworded(run, survey):
    survey.assign(**{"levels= {iter} NAME": "iter"}).to_csv("iter.csv", index=False)
    assert run(file="iter.csv")[2].startswith(
        "Error: Column 'levels= {iter} NAME' is constant: it is always 'iter'.\n"
        "Leave such a column out with --exclude.\n"
    )


def test_a_warning_names_flags(run, survey):
    survey.assign(educ=survey["educ"].where(survey.index < 90)).to_csv("gaps.csv", index=False)
    assert "with --na-action impute, or leave out such columns" in run(file="gaps.csv")[2]
