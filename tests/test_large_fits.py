"""The moves that only large or collinear tables get, with the options and with saving."""

import numpy as np
import pandas as pd
import pytest

import bgms

RUN = {"seed": 1, "chains": 2, "display_progress": False}

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")


def survey(rows=2400):
    """Sixteen items of one trait, with two arms, ages and weights."""
    rng = np.random.default_rng(1)
    scores = 0.6 * rng.normal(size=(rows, 1)) + 0.8 * rng.normal(size=(rows, 16))
    items = pd.DataFrame(np.digitize(scores, [-1.2, -0.4, 0.4, 1.2])).add_prefix("q")
    others = {"age": rng.normal(size=rows), "weight": rng.uniform(0.8, 1.2, rows)}
    return items, pd.DataFrame({"arm": np.arange(rows) % 2, **others})


def measurements(rows=400):
    """Nine nearly equal columns, and three whose contrast follows one within the nine."""
    noise = np.random.default_rng(1).normal(size=(rows, 14))
    sizes = noise[:, [12]] + 0.05 * noise[:, :9]
    contrast = np.outer(noise[:, 0] - noise[:, 1], [0.2, -0.2, 0])
    textures = noise[:, [13]] + 0.3 * (noise[:, 9:12] + contrast)
    return pd.DataFrame(np.hstack([sizes, textures])).add_prefix("m")


ITEMS, PEOPLE = survey()
HOLED = ITEMS.mask(np.random.default_rng(2).random(ITEMS.shape) < 0.005)
DESIGN = {"covariates": "age", "weights": "weight"}
CASES = {
    "survey": (bgms.bgm, ITEMS, {"forbidden_edges": [("q0", "q1")]}),
    "imputed, with a design": (
        bgms.bgm,
        HOLED.join(PEOPLE[["age", "weight"]]),
        {"na_action": "impute", **DESIGN},
    ),
    "two groups": (bgms.bgm_compare, ITEMS.join(PEOPLE["arm"]), {"group": "arm"}),
    "collinear": (bgms.bgm, measurements(), {"forbidden_edges": [("m0", "m9")]}),
}


def share_of_single_leaps(fit):
    return float((fit.sample_stats["step_size"] == np.pi / 2).mean())


@pytest.mark.parametrize(("function", "table", "options"), CASES.values(), ids=CASES)
def test_draws_depend_on_neither_the_cores_nor_a_pause(function, table, options, tmp_path):
    whole = function(table, iter=400, cores=1, **options, **RUN)
    function(table, iter=150, cores=2, **options, **RUN).save(tmp_path / "part.nc")
    resumed = bgms.load(tmp_path / "part.nc").extend(250, display_progress=False)
    pd.testing.assert_frame_equal(resumed.edges(), whole.edges(), check_exact=True)
    if whole.settings["update_method"] == "nuts":
        # Surrogates make 31 iterations in 32, and one-step HMC would make only 7 in 8.
        assert share_of_single_leaps(whole) > 0.93


def test_a_small_survey_is_sampled_without_a_surrogate():
    assert share_of_single_leaps(bgms.bgm(ITEMS.iloc[:300, :6], iter=400, **RUN)) < 0.93


def test_a_block_of_edges_keeps_to_those_that_are_known():
    known = {"forbidden_edges": [("m0", "m9")], "forced_edges": [("m5", "m11")]}
    fit = bgms.bgm(measurements(), iter=2000, **known, **RUN)
    present = fit.draws("indicator").mean(("chain", "draw")).to_numpy()
    shares = dict(zip(zip(fit.edges()["a"], fit.edges()["b"], strict=True), present, strict=True))
    assert (shares["m0", "m9"], shares["m5", "m11"]) == (0, 1)
