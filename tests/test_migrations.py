"""Every file in saved/ migrates to today's format, whether or not it has expected results."""

from pathlib import Path

import pytest

import bgms

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

FILES = sorted((Path(__file__).parent / "saved").glob("*.nc"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_saving_an_old_fit_anew_changes_neither_its_results_nor_its_next_draws(path, tmp_path):
    old = bgms.load(path)
    has_rows = old.posterior.withheld is None
    old.save(tmp_path / "new.nc", data=has_rows)
    new = bgms.load(tmp_path / "new.nc")
    if has_rows:
        for fit in (old, new):
            fit.extend(20, display_progress=False)
    for network in old.posterior.tested:
        assert new.draws(network.block).equals(old.draws(network.block))
    assert new.edges().equals(old.edges())
