"""Comparisons with covariates survive saving, whatever the types of their variables."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bgms

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

ROWS = 150


@pytest.mark.parametrize(("continuous", "discrete"), [(2, 1), (1, 2), (3, 0), (0, 3)])
@pytest.mark.parametrize(("groups", "is_weighted"), [(2, False), (3, True)])
def test_a_comparison_with_covariates_is_saved_whole(
    continuous, discrete, groups, is_weighted, tmp_path
):
    rng = np.random.default_rng(1)
    age, site = rng.normal(size=ROWS), rng.choice(["north", "south", "west"], ROWS)
    values = 0.5 * age[:, None] + rng.normal(size=(ROWS, continuous + discrete))
    values[:, :discrete] = np.digitize(values[:, :discrete], [-0.5, 0.5])
    fit = bgms.bgm_compare(
        pd.DataFrame(values).add_prefix("v").assign(age=age, site=site),
        group=np.arange(ROWS) % groups,
        covariates=["age", "site"],
        weights=rng.lognormal(0, 0.3, ROWS) if is_weighted else None,
        iter=30,
        warmup=30,
        chains=1,
        seed=1,
        display_progress=False,
    )
    fit.save(tmp_path / "fit.nc")
    loaded, record = bgms.load(tmp_path / "fit.nc"), xr.load_dataset(tmp_path / "fit.nc")
    assert loaded.covariate_effects().equals(fit.covariate_effects())
    for block in fit.posterior.schema.blocks:
        draws = fit.draws(block)
        assert loaded.draws(block).equals(draws)
        assert record[block].sizes == draws.sizes
