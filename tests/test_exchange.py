"""A fit that one system saved opens on another, and goes on there.

Give each system in turn the same folder in BGMS_EXCHANGE. It leaves its fits there, and checks all
that it finds. Without the variable, a system checks only its own.
"""

import json
import os
import shutil
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import bgms
from tests.kinds import KINDS

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

SHARED, SYSTEM = os.environ.get("BGMS_EXCHANGE"), sysconfig.get_platform()
OTHERS = {folder.name for folder in Path(SHARED).glob("python/*")} - {SYSTEM} if SHARED else set()
SAVED, MORE = 30, 3


def results(fit):
    return fit.edges()[["mean", "sd", "lower", "upper", "log_bf"]].to_numpy().tolist()


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = Path(SHARED or tmp_path_factory.mktemp("exchange"), "python")
    shutil.rmtree(own := root / SYSTEM, ignore_errors=True)
    own.mkdir(parents=True)
    for kind, run in KINDS.items():
        fit = run(iter=SAVED, checkpoint=bgms.Checkpoint(own / f"{kind}-shared.nc", data=False))
        fit.save(own / f"{kind}.nc")
        expected = [results(fit), results(fit.extend(MORE, display_progress=False))]
        (own / f"{kind}.json").write_text(json.dumps(expected))
    return root


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("system", [SYSTEM, *sorted(OTHERS)])
def test_a_fit_opens_and_goes_on_as_it_would_have_where_it_was_saved(
    folders, system, kind, tmp_path
):
    saved, longer = json.loads((folders / system / f"{kind}.json").read_text())
    shared = shutil.copy(folders / system / f"{kind}-shared.nc", tmp_path)
    fit = bgms.load(folders / system / f"{kind}.nc")
    for opened in fit, bgms.load(shared):
        np.testing.assert_allclose(results(opened), saved, rtol=1e-9, atol=1e-12)
    # Systems round differently. A few draws are too few for that to part the chains.
    extended = fit.extend(MORE, display_progress=False)
    np.testing.assert_allclose(results(extended), longer, rtol=1e-6, atol=1e-9)
    # Without the seed, only the checkpoint can lead to these draws.
    resumed = KINDS[kind](iter=SAVED + MORE, seed=None, checkpoint=shared)
    assert results(resumed) == results(extended)
