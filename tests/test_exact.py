"""The exact likelihood, and rows that are simulated from a fit."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.cli import main
from validation.network import Network, symmetric

RUN = {"seed": 1, "display_progress": False, "iter": 1000, "chains": 2}
pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")


def symptoms(rows, items, seed=1):
    """Skewed items with one common cause. No network has their distribution."""
    rng = np.random.default_rng(seed)
    latent = 0.75 * rng.normal(size=(rows, 1)) + 0.66 * rng.normal(size=(rows, items))
    return pd.DataFrame(np.digitize(latent, [0.6, 1.3, 1.8])).add_prefix("x")


def assert_alike(first, second, slack=0.0):
    """`slack` is a further error, in posterior standard deviations."""
    for name in ("main", "pairwise"):
        ours, theirs = first.summary()[name], second.summary()[name]
        error = np.hypot(np.hypot(ours["mcse"], theirs["mcse"]), slack * ours["sd"])
        assert (abs(ours["mean"] - theirs["mean"]) <= 4.5 * error).all()


def test_the_posterior_equals_quadrature():
    counts = np.array([[14, 5], [3, 8]])
    rows = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], counts.ravel(), axis=0)
    normal = bgms.normal_prior(1)
    priors = {"interaction_prior": normal, "threshold_prior": normal}
    fit = bgms.bgm(rows, likelihood="exact", **priors, **RUN | {"iter": 5000})

    grid = np.linspace(-5, 5, 101)
    a, b, w = np.meshgrid(grid, grid, grid, indexing="ij")
    energies = np.array([0 * a, b, a, a + b + 2 * w])
    log_likelihood = np.tensordot(counts.ravel(), energies, 1) - 30 * np.log(
        np.exp(energies).sum(0)
    )
    mass = np.exp(log_likelihood - (a**2 + b**2 + w**2) / 2)
    present, absent = mass.sum() * 0.1 / np.sqrt(2 * np.pi), mass[..., 50].sum()
    edge, summary = fit.edges().iloc[0], fit.summary()
    assert abs(edge["log_bf"] - np.log(present / absent)) < 4.5 * edge["log_bf_mcse"]
    first = (present * (mass * a).sum() / mass.sum() + (mass * a)[..., 50].sum()) / (
        present + absent
    )
    assert abs(summary.main["mean"].iloc[0] - first) < 4.5 * summary.main["mcse"].iloc[0]
    assert fit.normalisation == {"method": "enumeration", "states": 4, "error": 0}


@pytest.mark.parametrize("kind", ["ordinal", "blume-capel", "mixed", "imputed"])
def test_importance_sampling_agrees_with_enumeration_and_says_how_well(kind):
    table, options = symptoms(300, 4), {}
    if kind == "blume-capel":
        options = {"variable_type": kind, "baseline_category": 1}
    elif kind == "mixed":
        table["y"] = table["x0"] - table["x1"] + np.random.default_rng(2).normal(size=300)
    elif kind == "imputed":
        table = table.mask(np.random.default_rng(2).random(table.shape) < 0.1)
        options = {"na_action": "impute"}
    whole, sampled = (
        bgms.bgm(table, likelihood="exact", exact_method=method, **options, **RUN)
        for method in ("enumeration", "importance")
    )
    error = sampled.normalisation["error"]
    assert 0 < error < 0.1
    assert_alike(whole, sampled, error)
    assert f"about {error:.2f} of their posterior" in sampled.methods()
    assert "pseudolikelihood" not in sampled.methods()


def test_an_importance_sample_survives_saving(tmp_path):
    options = {"likelihood": "exact", "exact_method": "importance", **RUN}
    whole = bgms.bgm(symptoms(200, 4), **options | {"iter": 100})
    bgms.bgm(symptoms(200, 4), **options | {"iter": 60}).save(tmp_path / "fit.nc")
    fit = bgms.load(tmp_path / "fit.nc").extend(40, display_progress=False)
    assert fit.draws("pairwise").equals(whole.draws("pairwise"))
    fit.save(tmp_path / "shared.nc", data=False)
    for copy in (bgms.load(tmp_path / "shared.nc"), pickle.loads(pickle.dumps(fit))):
        assert copy.normalisation == whole.normalisation


def test_every_row_three_times_in_a_cluster_is_every_row_once():
    table = symptoms(200, 3)
    once = bgms.bgm(table, likelihood="exact", **RUN)
    thrice = pd.concat([table] * 3, ignore_index=True)
    thrice = bgms.bgm(thrice, cluster=np.tile(np.arange(200), 3), likelihood="exact", **RUN)
    assert_alike(once, thrice)


@pytest.mark.parametrize(
    ("rows", "items", "options", "message"),
    [
        (100, 4, {"covariates": ["x0"]}, "cannot take covariates"),
        (100, 16, {}, "at most 2097152 states.* from 16\\d effective rows"),
        (2000, 45, {}, "at most 1000 main effects and weights"),
        (400, 16, {"exact_method": "enumeration"}, "at most 2097152 states"),
        (100, 4, {"group": np.arange(100) % 2}, "cannot compare groups"),
    ],
)
def test_what_cannot_be_done_accurately_is_refused_by_name(rows, items, options, message):
    function = bgms.bgm_compare if "group" in options else bgms.bgm
    with pytest.raises(ValueError, match=message):
        function(symptoms(rows, items), likelihood="exact", **options, **RUN)


def test_the_command_takes_the_likelihood(tmp_path, capsys):
    symptoms(200, 3).to_csv(tmp_path / "items.csv", index=False)
    flags = [
        "--likelihood",
        "exact",
        "--iter",
        "200",
        "--seed",
        "1",
        "--out",
        str(tmp_path / "out"),
    ]
    assert main(["fit", str(tmp_path / "items.csv"), *flags]) == 0
    assert "summed over all 64 states" in capsys.readouterr().out


def statistics(table, pairs):
    """For each row: whether it is in each category, and its products on some pairs."""
    codes = table.filter(like="x").astype(float)
    indicators = [codes[name] == code for name, code in itertools.product(codes, range(4))]
    values = table.astype(float)
    return np.array([*indicators, *(values[a] * values[b] for a, b in pairs)], float).T


def assert_rows_like(rows, data, pairs):
    """The correction's own sample has 65,536 states, and its prior is worth a row of the data."""
    found, wanted = statistics(rows, pairs), statistics(data, pairs)
    error = wanted.std(axis=0) * np.sqrt(1 / len(found) + 2 / 65_536) + 1 / len(data)
    assert (abs(found.mean(axis=0) - wanted.mean(axis=0)) < 4.5 * error).all()


def present(fit):
    edges = fit.edges()
    return edges.loc[edges["inclusion_probability"] > 0.5, ["a", "b"]].to_numpy().tolist()


@pytest.mark.parametrize("items", [6, 10])
def test_simulated_rows_have_the_shares_and_covariances_of_the_data(items, tmp_path):
    data = symptoms(2000, items)
    fit = bgms.bgm(data, **RUN | {"iter": 300})
    rows = fit.simulate(100_000, seed=1)
    assert_rows_like(rows, data, present(fit))

    # The parameters themselves give far too many severe cases.
    main_effects = fit.summary().main["mean"].to_numpy().reshape(items, 3)
    raw = bgms.simulate_mrf(20_000, pairwise=fit.pairwise, main=main_effects, seed=1)
    with pytest.raises(AssertionError):
        assert_rows_like(raw, data, present(fit))

    fit.save(tmp_path / "shared.nc", data=False)
    assert bgms.load(tmp_path / "shared.nc").simulate(100_000, seed=1).equals(rows)


def test_draws_give_data_sets_that_vary_as_new_samples_would():
    data, sets = symptoms(1000, 8), 150
    fit = bgms.bgm(data, **RUN | {"iter": 300})
    rows = fit.simulate(len(data), method="posterior-sample", ndraws=sets, seed=1)
    means, sums = rows.astype(float).sum(axis=1).groupby("draw").mean(), data.sum(axis=1)
    # A new sample is as far from the truth as the data are.
    spread = np.sqrt(2) * sums.sem()
    assert abs(means.mean() - sums.mean()) < 4.5 * spread / np.sqrt(sets)
    assert abs(np.log(means.std() / spread)) < 4.5 / np.sqrt(2 * sets)


def test_simulated_rows_keep_their_covariances_with_covariates_and_continuous_variables():
    rng, data = np.random.default_rng(3), symptoms(2000, 7)
    data["z"] = 0.5 * data.pop("x6") + rng.normal(size=len(data))
    data["y"] = 0.4 * data["x0"] + 0.3 * data["z"] + rng.normal(size=len(data))
    options = {"covariates": ["z"], "margins": "gaussian", "edge_selection": False}
    fit = bgms.bgm(data, **options, **RUN | {"iter": 300})
    pairs = [*itertools.combinations(data.filter(like="x"), 2), ("x0", "z"), ("x3", "z")]
    assert_rows_like(fit.simulate(100_000, seed=1), data, pairs)


@pytest.mark.parametrize("discrete", [0, 2])
def test_a_group_simulates_rows_like_its_own(discrete):
    weights = symmetric(np.array([0.05, 0.1, 0, 0, -0.05, 0.49]), 4)
    weights[:discrete] /= 10
    weights[:, :discrete] /= 10
    weights[range(discrete, 4), range(discrete, 4)] = -0.5 - 0.1 * (discrete == 0)
    network = Network([np.array([-0.2, -0.9, -1.5])] * discrete, weights, np.zeros(4 - discrete))
    names = [f"{'x' if k < discrete else 'y'}{k}" for k in range(4)]
    data = pd.DataFrame(network.simulate(600, np.random.default_rng(1)), columns=names)
    data.iloc[300:, 3] = 50 + 10 * data.iloc[300:, 3]
    fit = bgms.bgm_compare(data, group=np.arange(600) // 300, **RUN | {"iter": 300})
    pairs = list(itertools.combinations_with_replacement(names, 2))
    assert_rows_like(fit.group(1).simulate(100_000, seed=1), data[300:], pairs)
    assert fit.group(1).posterior_predictive_check(100, display_progress=False).passed
