"""The default priors, standardised weights, margins and verdicts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bgms
from bgms.cli import main

SURVEY = bgms.datasets.anes96().head(250)
ITEMS = SURVEY[["selfLR", "ClinLR", "vote", "educ"]]
MIXED = ITEMS.iloc[:, :3].assign(age=SURVEY["age"], income=SURVEY["income"])
QUIET = {"seed": 1, "display_progress": False}
BRIEF = {**QUIET, "iter": 300, "chains": 2}

brief = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
pytestmark = pytest.mark.filterwarnings("ignore::bgms.CategoryWarning")


def chain(rows, columns, link, seed=1):
    covariance = link ** abs(np.subtract.outer(range(columns), range(columns)))
    values = np.random.default_rng(seed).multivariate_normal([0] * columns, covariance, rows)
    return pd.DataFrame(values).add_prefix("v")


def by_pair(fit):
    """Each pair's standardised weight and inclusion probability, with their errors."""
    summary, edges = fit.summary(), fit.edges()
    weights = summary["standardized_diff" if hasattr(fit, "groups") else "standardized"]
    if weights.index.nlevels > 1:
        weights = fit.difference(*fit.groups[:2], "standardized")
    table = pd.DataFrame(
        {
            "weight": weights["mean"].to_numpy(),
            "weight_error": weights["mcse"].to_numpy(),
            "probability": edges["inclusion_probability"],
            "probability_error": summary.indicator["mcse"].to_numpy(),
        }
    )
    return table.set_axis([" ".join(sorted(ends)) for ends in edges[["a", "b"]].to_numpy()])


def assert_same_posterior(first, second, flipped=None):
    first, second = by_pair(first), by_pair(second).loc[by_pair(first).index]
    if flipped:
        second["weight"] *= np.where(second.index.str.contains(flipped), -1, 1)
    for name in ("weight", "probability"):
        error = np.hypot(first[f"{name}_error"], second[f"{name}_error"])
        # A discrete s is taken at the posterior means, so it has an error of about 0.1%.
        slack = 0.002 * first[name].abs()
        assert ((first[name] - second[name]).abs() <= 4.5 * np.hypot(error, slack)).all(), name


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (ITEMS, {}),
        (ITEMS, {"variable_type": {"selfLR": "blume-capel"}, "baseline_category": {"selfLR": 2}}),
        (MIXED, {}),
        (ITEMS, {"group": np.arange(250) % 2}),
        (ITEMS, {"group": np.arange(250) % 3}),
    ],
    ids=["ordinal", "Blume-Capel", "mixed", "two groups", "three groups"],
)
@pytest.mark.parametrize("item", ["selfLR", "vote"])
@pytest.mark.filterwarnings("ignore::bgms.DataWarning")
def test_reversing_an_item_only_flips_the_signs_of_its_edges(data, options, item):
    run = bgms.bgm_compare if "group" in options else bgms.bgm
    turned = data.assign(**{item: data[item].max() + data[item].min() - data[item]})
    fits = (run(table, iter=1500, **options, **QUIET) for table in (data, turned))
    assert_same_posterior(*fits, flipped=item)


def test_under_the_priors_of_r_that_test_fails():
    options = {"threshold_prior": bgms.beta_prime_prior(), "iter": 1500, **QUIET}
    fits = (bgms.bgm(table, **options) for table in (ITEMS, ITEMS.assign(selfLR=8 - ITEMS.selfLR)))
    with pytest.raises(AssertionError):
        assert_same_posterior(*fits, flipped="selfLR")


@pytest.mark.parametrize("data", [MIXED, chain(80, 5, 0.4)], ids=["mixed", "continuous"])
@pytest.mark.parametrize("standardize", [True, False])
def test_units_and_column_order_change_nothing(data, standardize):
    first, second = data.columns[-2:]
    other = data.assign(**{first: 1e3 * data[first] + 5e4, second: data[second] / 64})
    options = {"margins": "gaussian", **QUIET}
    assert_same_posterior(
        bgms.bgm(data, **options), bgms.bgm(other.iloc[:, ::-1], standardize=standardize, **options)
    )


@pytest.mark.parametrize(("threshold", "size"), [(10, 0.1), (3, 0.05), (1.5, 0.2), (10, 0)])
def test_verdicts_follow_their_rules(threshold, size):
    fit = bgms.bgm(bgms.datasets.anes96(), **QUIET)
    edges = fit.edges(threshold, negligible_size=size)
    draws = fit.draws("standardized").to_numpy().reshape(-1, len(edges))
    positive, negative = (draws > 0).sum(axis=0), (draws < 0).sum(axis=0)
    signed = np.maximum(positive, negative) >= threshold * np.minimum(positive, negative)
    is_small = fit.summary().indicator["size_bound"].to_numpy() < size
    rules = {
        "present": (edges["log_bf"] >= np.log(threshold)) & signed,
        "absent": (edges["log_bf"] <= -np.log(threshold)) & (is_small | (size == 0)),
        "negligible": is_small,
    }
    wanted = np.select(list(rules.values()), list(rules), "undecided")
    assert edges["verdict"].tolist() == wanted.tolist()
    assert ("negligible" in wanted) == (size > 0)
    counts = f"{(wanted == 'negligible').sum()} negligible"
    assert counts in fit.methods(threshold, negligible_size=size)


@brief
def test_in_a_dense_network_an_edge_without_a_sign_is_not_present():
    rng = np.random.default_rng(1)
    factor = rng.normal(size=(4000, 1))
    data = pd.DataFrame(factor + rng.normal(size=(4000, 8)))
    # This variable is tied to all but the first, with which its partial correlation is exactly 0.
    noise = rng.normal(size=4000)
    noise -= data @ np.linalg.lstsq(data, noise, rcond=None)[0]
    data[8] = 0.2 * data.iloc[:, 1:].sum(axis=1) + noise
    edge = (
        bgms.bgm(data, edge_prior=bgms.beta_bernoulli_prior(0.01, 0.01), **QUIET).edges(3).iloc[7]
    )
    assert edge["log_bf"] > np.log(3)
    assert edge["verdict"] == "negligible"


def test_a_size_at_the_bound_is_fragile_and_open_until_it_is_settled():
    fit = bgms.bgm(ITEMS, **QUIET)
    table = fit.summary().indicator.reset_index(drop=True)
    pair = table["log_bf"].abs().idxmin()
    size = table["size_bound"][pair]
    assert fit.edges(negligible_size=size)["fragile"][pair]
    assert not fit.edges(negligible_size=2 * size)["fragile"][pair]
    terms = {"negligible_size": size, "precision": 0.03}
    assert pair in fit.open_edges(**terms).index
    assert fit.settle(display_progress=False, **terms).open_edges(**terms).empty


def test_the_sensitivity_check_follows_negligible_verdicts():
    fit = bgms.bgm(chain(300, 5, 0.3), **QUIET)
    size = fit.summary().indicator["size_bound"].median()
    found = fit.prior_sensitivity_check([0.2, 5], negligible_size=size, display_progress=False)
    assert found.verdicts[1].tolist() == fit.edges(negligible_size=size)["verdict"].tolist()
    wide = bgms.cauchy_prior(0.5, standardized=True)
    rate = bgms.exponential_prior(eta=0.05)
    direct = bgms.bgm(fit.data.values, interaction_prior=wide, precision_scale_prior=rate, **QUIET)
    edges = direct.edges(negligible_size=size)
    assert (found.verdicts[5].to_numpy() == edges["verdict"].to_numpy())[~edges["fragile"]].all()
    assert found.counts["negligible"].nunique() > 1


@brief
def test_columns_that_are_clearly_not_normal_are_fitted_as_their_normal_scores():
    data = chain(300, 4, 0.5).assign(
        v1=lambda d: np.exp(d.v1), v2=lambda d: (6 * d.v2).round() ** 2
    )
    fit = bgms.bgm(data, **BRIEF)
    assert fit.margins.tolist() == ["gaussian", "ranks", "ranks", "gaussian"]
    assert "normal scores: v1 and v2." in fit.methods()
    scores = stats.norm.ppf((data[["v1", "v2"]].rank() - 0.5) / len(data))
    by_hand = bgms.bgm(data.assign(v1=scores[:, 0], v2=scores[:, 1]), margins="gaussian", **BRIEF)
    assert_same_posterior(fit, by_hand)
    forced = bgms.bgm(data, margins={"v0": "ranks", "v1": "gaussian"}, **BRIEF)
    assert forced.margins.tolist() == ["ranks", "gaussian", "ranks", "gaussian"]
    assert pickle.loads(pickle.dumps(forced)).margins.equals(forced.margins)


@brief
def test_predictions_and_simulated_rows_of_a_ranked_column_are_in_its_units():
    normal = chain(4000, 3, 0.6)
    data = normal.assign(v1=np.exp(normal.v1 / 2), v2=np.floor(4 * np.exp(normal.v2)))
    fit = bgms.bgm(data[["v0", "v1"]], **BRIEF)
    predicted = fit.predict(pd.DataFrame({"v0": [-1.0, 0.0, 1.0]}), variables=["v1"])["v1"]
    truth = stats.lognorm(0.4, scale=np.exp(0.3 * np.array([-1, 0, 1])))
    # With 4000 rows a conditional mean is known to about 1%, and a skewed sd to about 2%.
    np.testing.assert_allclose(predicted["mean"], truth.mean(), rtol=0.045)
    np.testing.assert_allclose(predicted["sd"], truth.std(), rtol=0.09)
    rows = bgms.bgm(data, **BRIEF).simulate(4000, seed=1)
    assert (rows["v2"] == rows["v2"].round()).all()
    assert (
        min(stats.ks_2samp(rows[name], data[name], method="asymp").pvalue for name in data) > 1e-3
    )


@brief
def test_a_row_of_typing_errors_is_named_and_makes_no_edges():
    data = chain(400, 6, 0).rename(index="id{}".format)
    data.iloc[0, 0], data.iloc[7, ::2] = np.nan, 25
    fit = bgms.bgm(data, **BRIEF)
    assert fit.wild_values.to_numpy().tolist() == [["id7", name, 25] for name in ("v0", "v2", "v4")]
    assert "check them: 1 in v0, 1 in v2" in repr(fit)
    assert "id7" not in repr(fit) + fit._repr_html_() + fit.methods()
    assert "present" not in set(fit.edges()["verdict"])
    assert "present" in set(bgms.bgm(data, margins="gaussian", **BRIEF).edges()["verdict"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"margins": "normal"}, "margins must be"),
        ({"margins": {"vote": "ranks"}}, "vote.*not a continuous column"),
        ({"interaction_prior": bgms.pseudo_row_prior()}, "interaction_prior must be"),
        ({"threshold_prior": bgms.normal_prior(standardized=True)}, "cannot be standardised"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bgms.bgm(MIXED, **options, **QUIET)


def test_a_run_without_iter_goes_on_until_it_has_converged():
    slow = {"update_method": "adaptive-metropolis", "chains": 2, **QUIET}
    data = chain(100, 5, 0.85)
    with pytest.warns(bgms.SamplerWarning, match="not converged"):
        assert bgms.bgm(data, iter=2000, **slow).settings["iter"] == 2000
    fit = bgms.bgm(data, **slow)
    assert fit.settings["iter"] in (4000, 8000, 16_000, 32_000)
    assert fit.edges().equals(bgms.bgm(data, iter=fit.settings["iter"], **slow).edges())


def test_a_collinear_chain_converges_and_has_its_own_edges_only():
    fit = bgms.bgm(chain(600, 12, 0.995), **QUIET)
    edges = fit.edges().query("verdict == 'present'")
    assert {(f"v{k}", f"v{k + 1}") for k in range(11)} <= set(zip(edges.a, edges.b, strict=True))
    assert len(edges) <= 13


@brief
def test_a_slab_for_differences_that_is_written_out_stays_on_the_weights():
    def slab(**options):
        fit = bgms.bgm_compare(
            ITEMS[["vote", "selfLR"]], group=np.arange(250) % 2, **options, **BRIEF
        )
        return [fit.settings[f"difference_{key}"] for key in ("family", "scale", "standardized")]

    assert slab() == ["cauchy", 0.1, True]
    assert slab(difference_scale=0.5) == ["normal", 0.5, False]
    assert slab(difference_family="cauchy") == ["cauchy", 1, False]
    assert slab(difference_scale=0.2, difference_standardized=True) == ["cauchy", 0.2, True]


@brief
def test_the_command_takes_margins_priors_and_the_negligible_size(tmp_path):
    MIXED.to_csv(tmp_path / "survey.csv", index=False)
    flags = "--margins age=gaussian --negligible-size 0.2 --seed 1 --iter 300 --chains 2 --quiet"
    flags += " --interaction-prior standardized-normal:0.2 --threshold-prior pseudo-row:2"
    assert not main(
        [
            "fit",
            str(tmp_path / "survey.csv"),
            "--out",
            str(tmp_path / "out"),
            "--no-report",
            *flags.split(),
        ]
    )
    fit = bgms.bgm(
        MIXED,
        margins={"age": "gaussian"},
        interaction_prior=bgms.normal_prior(0.2, standardized=True),
        threshold_prior=bgms.pseudo_row_prior(2),
        **BRIEF,
    )
    written, edges = pd.read_csv(tmp_path / "out" / "edges.csv"), fit.edges(negligible_size=0.2)
    assert written["verdict"].tolist() == edges["verdict"].tolist()
    np.testing.assert_allclose(written["mean"], fit.edges(scale="standardized")["mean"])
    np.testing.assert_allclose(written["weight_mean"], fit.edges(scale="weight")["mean"])
    assert bgms.load(tmp_path / "out" / "fit.nc").margins.equals(fit.margins)


@brief
@pytest.mark.parametrize("zeros", [0.8, 0.95])
def test_a_count_that_is_mostly_zero_is_predicted_no_worse_for_being_ranked(zeros):
    normal = chain(2000, 2, 0.9)
    data = normal.assign(v1=np.ceil(6 * np.maximum(normal.v1 - stats.norm.ppf(zeros), 0)))
    data["v0"] = stats.norm.ppf((data["v1"].rank() - 0.5) / 2000) + chain(2000, 2, 0, 2).v0 / 2
    errors = {}
    for margin in ("ranks", "gaussian"):
        options = {"variable_type": "continuous", "margins": {"v0": "gaussian", "v1": margin}}
        predicted = bgms.bgm(data, **options, **BRIEF).predict(variables="v1")["v1"]
        errors[margin] = data["v1"] - predicted["mean"]
    assert abs(errors["ranks"].mean()) < 4.5 * errors["ranks"].sem()
    assert (errors["ranks"] ** 2).mean() < (errors["gaussian"] ** 2).mean()


@brief
def test_a_rate_of_1_is_the_default_beside_a_standardised_slab():
    data = chain(100, 4, 0.9)
    written = bgms.bgm(data, precision_scale_prior=bgms.exponential_prior(rate=1), **BRIEF)
    assert_same_posterior(written, bgms.bgm(data, **BRIEF))
    assert "Gamma(1, rate 1) on half of each diagonal entry" in written.methods()
