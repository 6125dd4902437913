"""Planning a study, against fresh samples that are fitted as a user would."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.cli import main
from validation.power import fresh_studies

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

LIMIT = 4
QUICK = {"iter": 100, "chains": 2, "seed": 1, "display_progress": False}
FEW = {"replicates": 3, "iter": 100, "display_progress": False}
NETWORK = pd.DataFrame(
    [[0, 0.35, 0, 0], [0.35, 0, -0.2, 0], [0, -0.2, 0, 0.08], [0, 0, 0.08, 0]], columns=list("abcd")
)


def normal_rows(rows, rng):
    covariance = np.linalg.inv(np.eye(4) - NETWORK)
    return pd.DataFrame(
        rng.multivariate_normal(np.zeros(4), covariance, rows), columns=list("abcd")
    )


@pytest.fixture(scope="module")
def fit():
    return bgms.bgm(bgms.datasets.anes96()[["selfLR", "PID", "vote", "age"]][:200], **QUICK)


def test_a_written_network_gives_what_fresh_samples_give():
    rng = np.random.default_rng(1)
    planned = bgms.power(
        [200],
        partial_correlations=NETWORK,
        replicates=200,
        iter=300,
        seed=1,
        display_progress=False,
    ).loc[200]
    samples = (normal_rows(200, rng) for _ in range(120))
    fresh = fresh_studies(samples, NETWORK.to_numpy(), rng, iter=300, chains=1)
    for name in ("found", "found_large", "ruled_out", "undecided"):
        error = np.hypot(planned[f"{name}_mcse"], fresh[name].sem())
        assert abs(planned[name] - fresh[name].mean()) < LIMIT * error < 0.2, name


def test_a_large_pilot_plans_as_its_true_network_does():
    clear = NETWORK.where(NETWORK.abs() > 0.1, 0)
    rows = np.random.default_rng(1).multivariate_normal(
        np.zeros(4), np.linalg.inv(np.eye(4) - clear), 20_000
    )
    options = {**FEW, "replicates": 150, "seed": 1}
    piloted = bgms.bgm(rows, **QUICK).power(150, **options).loc[150]
    known = bgms.power(150, partial_correlations=clear, **options).loc[150]
    for name in ("found", "ruled_out", "undecided"):
        error = np.hypot(piloted[f"{name}_mcse"], known[f"{name}_mcse"])
        assert abs(piloted[name] - known[name]) < LIMIT * error < 0.2, name


def test_rows_count_for_as_much_as_their_design_allows():
    once = normal_rows(1500, np.random.default_rng(1))
    people = np.arange(1500).repeat(4)
    plain, repeated = bgms.bgm(once, **QUICK), bgms.bgm(once.iloc[people], cluster=people, **QUICK)
    options = {**FEW, "replicates": 60}
    wanted = plain.power([100, 400], **options)
    found = repeated.power(400, **options).loc[400]
    gaps = (wanted["undecided"] - found["undecided"]).abs()
    errors = np.hypot(wanted["undecided_mcse"], found["undecided_mcse"])
    assert list(gaps < LIMIT * errors) == [True, False]


def test_the_table_is_the_same_wherever_it_is_made(fit, tmp_path):
    table = fit.power([120, 40], **FEW)
    assert list(table.index) == [40, 120]
    with ThreadPoolExecutor(2) as executor:
        pd.testing.assert_frame_equal(fit.power([40, 120], executor=executor, **FEW), table)
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(
        bgms.load(tmp_path / "fit.nc").power([40, 120], cores=1, **FEW), table
    )
    assert not fit.power([40, 120], seed=2, **FEW).equals(table)


def test_a_small_study_may_miss_levels_of_a_covariate_and_known_pairs_do_not_count():
    table = normal_rows(300, np.random.default_rng(1)).assign(site=["x", "y"] * 147 + ["z"] * 6)
    known = {
        "forced_edges": [("a", "b")],
        "forbidden_edges": [("a", "c"), ("a", "d"), ("b", "d"), ("c", "d")],
    }
    fit = bgms.bgm(table, covariates="site", **known, **QUICK)
    found = fit.power([12, 3000], **FEW)
    assert found.loc[3000, ["found", "undecided"]].tolist() == [1, 0]


def test_progress_counts_the_studies(fit, capsys):
    fit.power(40, **{**FEW, "display_progress": True})
    assert "Fitting simulated studies: 100%" in capsys.readouterr().err


def test_bad_plans_are_refused_by_name(fit):
    untested = bgms.bgm(bgms.datasets.anes96()[["PID", "vote"]][:50], edge_selection=False, **QUICK)
    for call, words in [
        (lambda: fit.power([]), "rows must list at least 1 size"),
        (lambda: fit.power([5]), "rows must be between 10 and"),
        (lambda: fit.power([0.5]), "rows must be a whole number"),
        (lambda: fit.power(100, replicates=1), "replicates must be at least 2"),
        (lambda: fit.power(100, executor=4), "executor must be"),
        (lambda: untested.power(100), "edge_selection=False"),
        (lambda: bgms.power(100), "Give the network"),
        (lambda: bgms.power(100, partial_correlations=3 * NETWORK), "less than 0.823 times"),
        (lambda: bgms.power(100, partial_correlations=np.triu(NETWORK)), "symmetric"),
        (lambda: bgms.power(100, pairwise=NETWORK), "num_categories must give"),
        (lambda: bgms.plot_power(fit.edges()), "result of fit.power"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            call()


def test_the_command_plans_from_a_fit_or_from_a_matrix(fit, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fit.save("fit.nc")
    NETWORK.set_axis(NETWORK.columns).to_csv("network.csv")
    flags = ["--rows", "40,120", "--replicates", "3", "--iter", "100", "--seed", "1"]
    assert main(["power", "fit.nc", *flags, "--out", "."]) == 0
    written = pd.read_csv("power.csv", index_col="rows")
    pd.testing.assert_frame_equal(written, fit.power([40, 120], **FEW))
    assert Path("power.png").exists()
    capsys.readouterr()
    assert main(["power", "network.csv", "--categories", "3", *flags]) == 0
    wanted = bgms.power([40, 120], pairwise=NETWORK, num_categories=2, seed=1, **FEW)
    assert f"120  {wanted.loc[120, 'found']:.3f}" in capsys.readouterr().out
    assert main(["power", "power.csv", *flags]) == 1
    assert "square matrix" in capsys.readouterr().err
