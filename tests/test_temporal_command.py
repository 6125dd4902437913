"""The command ``bgms temporal`` and its job."""

import shlex
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.cli import main
from bgms.plots import Drawing
from tests.studies import ITEMS, RUN, SIZES, assert_same_results, fit, keys, study

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
QUICK = "--iter 60 --warmup 60 --chains 2 --cores 1 --seed 1"
KEYS = "--person id --day day --time beep"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the command on a table, with empty files for figures, which are slow to render."""
    monkeypatch.setattr(Drawing, "save", lambda _, path: path.touch())

    def run(table, flags):
        table.round(3).to_csv("study.csv", index=False)
        try:
            status = main(shlex.split(f"temporal study.csv {flags} {QUICK}"))
        except SystemExit as refusal:
            status = refusal.code
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("design", SIZES)
def test_the_folder_has_what_the_design_has_and_nothing_of_a_person(run, design):
    table = study(design, gaps=True).round(3)
    days, report = "--day day" * (design != "panel"), "--no-report" * (design != "diary")
    flags = f"--person id --time beep {days} --columns a:c --covariates alone {report} --out out"
    status, printed, errors = run(table, flags)
    assert status == 0, errors
    assert "Taken as" in printed

    has_people = design != "one-person"
    networks = ["temporal", "contemporaneous"] + ["between"] * has_people
    tables = [*networks, "centrality", "trends", "covariate_effects", "variables", "codebook"]
    tables += ["descriptives"] + ["heterogeneity"] * has_people
    tables += ["pair_heterogeneity"] * (design == "diary")
    assert {path.stem for path in Path("out").glob("*.csv")} == set(tables)
    figures = ["networks", *networks, "centrality"]
    figures += ["heterogeneity", "predictive_check"] * (design == "diary")
    assert {path.stem for path in Path("out").glob("*.png")} == set(figures)
    assert Path("out/report.html").exists() == (design == "diary")
    for path in Path("out").iterdir():
        assert b"Quixote" not in path.read_bytes(), path

    saved = bgms.load("out/fit.nc")
    assert_same_results(saved, fit(design, table, covariates=["alone"]))
    for name in networks:
        written = pd.read_csv(f"out/{name}.csv")
        np.testing.assert_allclose(written["mean"], saved.networks[name].edges()["mean"])
    strengths = pd.read_csv("out/centrality.csv")["Out-strength"]
    np.testing.assert_allclose(strengths, saved.temporal.centrality("out_strength")["mean"])
    with pytest.raises(bgms.NoRowsError):
        _ = saved.people


@pytest.fixture
def options_of(run, monkeypatch):
    """The settings of the fit that some flags make."""

    def options_of(table, flags):
        made = []
        monkeypatch.setattr(bgms.TemporalJob, "deliver", lambda _, fit, __: made.append(fit))
        status, _, errors = run(table, flags)
        assert status == 0, errors
        return made[0]

    return options_of


def test_flags_are_the_keywords(options_of):
    flags = (
        f"{KEYS} --exclude age,alone --design panel --no-trends --margins a=ranks "
        "--edge-prior bernoulli:0.3 --interaction-prior standardized-normal:0.2 "
        "--forced-edges temporal=a,c --forced-edges temporal=c,c --forbidden-edges between=a,b"
    )
    wanted = fit(
        "diary",
        study("diary").round(3),
        design="panel",
        trends=False,
        margins={"a": "ranks"},
        edge_prior=bgms.bernoulli_prior(0.3),
        interaction_prior=bgms.normal_prior(0.2, standardized=True),
        forced_edges={"temporal": [("a", "c"), ("c", "c")]},
        forbidden_edges={"between": [("a", "b")]},
    )
    assert_same_results(options_of(study("diary"), flags), wanted)


@pytest.mark.parametrize(
    ("waves", "flags"),
    [
        ("w1 w2 w3 w4", "--columns a,b"),
        ("w1 w2 w3 w4", "--exclude c"),
        ("pre mid post end", "--waves pre,mid,post,end --exclude c"),
        ("p q r s", "--waves a=a_p,a_q,a_r,a_s --waves b=b_p,b_q,b_r,b_s"),
    ],
)
def test_flags_name_the_items_of_a_wide_panel(options_of, waves, flags):
    table = study("panel").round(3)
    wide = table.pivot(index="id", columns="beep", values=ITEMS)
    wide.columns = [f"{item}_{waves.split()[beep - 1]}" for item, beep in wide.columns]
    found = options_of(wide.reset_index(), f"--person id {flags}")
    assert_same_results(found, fit("panel", table, columns=["a", "b"]))


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--person id --columns a:c", 1, "--time"),
        (f"{KEYS} --forced-edges a,b", 2, "temporal=a,b"),
        (f"{KEYS} --columns a:c --forced-edges between=a,a", 1, "--forced-edges pairs"),
        (f"{KEYS} --weights age", 2, "--weights"),
    ],
)
def test_a_refusal_names_the_flag(run, flags, status, message):
    found, _, errors = run(study("diary"), flags)
    assert found == status
    assert message in errors


def test_a_cancelled_job_leaves_no_result():
    study("diary").to_csv("study.csv", index=False)
    cancel, options = threading.Event(), keys("diary") | RUN | {"iter": 50_000}

    def hear(progress):
        if progress.task == "sampling":
            cancel.set()

    with pytest.raises(bgms.Cancelled):
        bgms.TemporalJob("study.csv", "out", options=options).run(on_progress=hear, cancel=cancel)
    assert not list(Path().glob("out/*"))
