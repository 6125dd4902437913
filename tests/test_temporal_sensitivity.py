"""The check of the prior, for networks over time."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import studies

import bgms
from bgms.plots import Drawing

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning", "error:The report lacks")
LONG = {"iter": 1500, "warmup": 300}


@pytest.fixture(scope="module")
def table():
    return studies.study("panel")


def test_each_anchor_has_the_evidence_of_a_fit_at_that_scale(table):
    def fit(scale):
        prior = bgms.cauchy_prior(scale, standardized=True)
        return studies.fit("panel", table, interaction_prior=prior, **LONG)

    check = fit(0.1).prior_sensitivity_check(display_progress=False)
    assert list(check.counts["scale"]) == pytest.approx([0.04, 0.1, 0.25])
    for multiple in (0.4, 2.5):
        direct = fit(0.1 * multiple).edges().set_index(["network", "a", "b"])
        direct = direct.loc[list(check.edges[["network", "a", "b"]].itertuples(index=False))]
        error = np.hypot(check.log_bf_mcse[multiple].to_numpy(), direct["log_bf_mcse"].to_numpy())
        is_open = (direct["log_bf"].abs() < 3).to_numpy()
        gaps = [(check.log_bf[x].to_numpy() - direct["log_bf"]) / error for x in (multiple, 1)]
        same, other = (np.abs(gap[is_open]).max() for gap in gaps)
        assert same < 4 < other
    assert "reweighting" not in check.methods()


def test_a_job_adds_the_check_to_its_tables_and_its_report(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Drawing, "save", lambda _, path: path.touch())
    table.to_csv("study.csv", index=False)
    options = studies.keys("panel") | studies.RUN | {"columns": studies.ITEMS, "iter": 500}
    outcome = bgms.TemporalJob("study.csv", "out", options=options, prior_sensitivity=True).run()
    assert not outcome.failures
    assert Path("out/sensitivity.pdf").exists()
    written = pd.read_csv("out/sensitivity.csv")
    assert written["Network"].value_counts().to_dict() == {
        "temporal": 9,
        "contemporaneous": 3,
        "between": 3,
    }
    moved = (written["status"] == "moved").sum()
    assert f"Of the 15 verdicts, {moved} depend" in Path("out/results.txt").read_text("utf-8")
    assert "To check the prior" in Path("out/methods.txt").read_text("utf-8")
    assert "no other scale was tried" not in Path("out/report.html").read_text("utf-8")
    with pytest.raises(bgms.NoRowsError):
        bgms.load("out/fit.nc").prior_sensitivity_check()
