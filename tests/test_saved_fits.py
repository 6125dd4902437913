"""Every later version must open the fits in saved/. Add to them, and never rewrite one."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import bgms

SAVED = Path(__file__).parent / "saved"
MEANS = json.loads((SAVED / "means.json").read_text())


@pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
@pytest.mark.parametrize("name", MEANS)
def test_a_fit_of_an_earlier_version_opens_whole_and_goes_on(name):
    fit, stored = bgms.load(SAVED / name), xr.load_dataset(SAVED / name, engine="h5netcdf")
    np.testing.assert_allclose(fit.edges()["mean"], MEANS[name], rtol=1e-12)
    np.testing.assert_allclose(fit.edges()["log_bf"], stored["log_bf"], rtol=1e-12)
    assert json.loads(json.dumps(fit.settings)).items() >= json.loads(stored.settings).items()

    network = fit.group(fit.groups[0]) if stored.kind == "Comparison" else fit
    assert list(network.simulate(5, seed=1)) == list(fit.variables.index)
    before = fit.draws("pairwise")
    after = fit.extend(50, display_progress=False).draws("pairwise")
    assert after.sizes["draw"] == before.sizes["draw"] + 50
    assert after[:, :-50].equals(before)
