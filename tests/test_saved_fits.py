"""Every later version must open the fits in saved/. Add to them, and never rewrite one.

The version that wrote each file also gave its entry in expected.json: sums over its data, the means
of its summary, and its `posterior` after 200,000 more draws from each chain.
"""

import inspect
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import bgms
from bgms.planning import make_plan
from bgms.progress import Watcher

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

SAVED = Path(__file__).parent / "saved"
EXPECTED = json.loads((SAVED / "expected.json").read_text())
# Chance exceeds this in one of 400 quantities about once in 400 runs.
STANDARD_ERRORS = 4.5


def unchanged(fit, name, part):
    """The expected tables, less any standardised weights from before format 3's scale."""
    is_continuous = (fit.variables["type"] == "continuous").all()
    is_same = is_continuous or not name.endswith(("-1.nc", "-2.nc"))
    return [
        item for item in EXPECTED[name][part].items() if is_same or "standardized" not in item[0]
    ]


def distance_from_posterior(fit, name):
    """The largest error of an extended fit's posterior means, in Monte Carlo errors."""
    summary, errors = fit.extend(6000, display_progress=False).summary(), []
    for title, wanted in unchanged(fit, name, "posterior"):
        table = summary[title]
        found = table["inclusion_probability" if title == "indicator" else "mean"]
        # An edge that hardly ever comes or goes has no measurable error.
        error = np.hypot(np.hypot(table["mcse"].fillna(0), wanted["mcse"]), 2e-4)
        errors.extend(abs(found - wanted["mean"]) / error)
    return max(errors)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_fit_of_an_earlier_version_opens_whole(name):
    fit, stored = bgms.load(SAVED / name), xr.load_dataset(SAVED / name, engine="h5netcdf")
    values, summary = np.nan_to_num(fit.data.values), fit.summary()
    sums = np.arange(len(values)) @ values
    np.testing.assert_allclose(sums, EXPECTED[name]["sums_by_row_number"], atol=1e-6)
    for title, means in unchanged(fit, name, "means"):
        np.testing.assert_allclose(summary[title]["mean"], means, rtol=1e-12)
    np.testing.assert_allclose(fit.edges()["log_bf"], stored["log_bf"], rtol=1e-12)
    is_comparison = isinstance(fit, bgms.Comparison)
    keywords = inspect.signature(bgms.bgm_compare if is_comparison else bgms.bgm).parameters
    recorded = {key: own for key, own in json.loads(stored.settings).items() if key in keywords}
    assert recorded == {key: json.loads(json.dumps(fit.settings[key])) for key in recorded}

    network = fit.group(fit.groups[0]) if is_comparison else fit
    covariates = recorded.get("covariates") or []
    assert list(network.simulate(5, seed=1)) == [*fit.variables.index, *covariates]


@pytest.mark.parametrize("name", EXPECTED)
def test_it_goes_on_sampling_its_own_posterior(name):
    fit = bgms.load(SAVED / name)
    before = fit.draws("pairwise")
    assert distance_from_posterior(fit, name) < STANDARD_ERRORS
    assert fit.draws("pairwise")[:, : before.sizes["draw"]].equals(before)


@pytest.mark.parametrize("name", ["groups-covariate-2.nc", "groups-covariates-no-rows-2.nc"])
def test_effects_on_one_discrete_variable_that_were_written_for_all_are_read_once(name):
    fit, stored = bgms.load(SAVED / name), xr.load_dataset(SAVED / name, engine="h5netcdf")
    for block in ("baseline_covariate_effect", "covariate_effect"):
        assert fit.draws(block)["discrete_variable"].to_numpy().tolist() == ["b"]
        np.testing.assert_array_equal(fit.draws(block), stored[block].sel(variable=["b"]))
    np.testing.assert_allclose(fit.edges()["log_bf"], stored["log_bf"], rtol=1e-12)


@pytest.mark.parametrize("fault", ["shuffled data", "another slab"])
def test_chains_that_go_on_under_another_plan_fail_that_test(fault):
    fit = bgms.load(SAVED / "imputed-1.nc")
    data, (model, sampler) = fit.data, fit.posterior.core.plan().settings()
    if fault == "shuffled data":
        data = replace(data, values=np.random.default_rng(1).permuted(data.values, axis=0))
    else:
        model["interaction_prior"] = {"normal": {"scale": 0.7}}
    plan = make_plan(data, model, sampler)
    core = plan.fit_from_chains(fit.posterior.core.chains(), Watcher())
    altered = bgms.Fit(replace(fit.posterior, core=core, data=data))
    assert distance_from_posterior(altered, "imputed-1.nc") > STANDARD_ERRORS
