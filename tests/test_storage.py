"""Saving, loading, extending and settling."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bgms
from bgms.results import storage

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not converged")

SURVEY = bgms.datasets.anes96().head(200)
HOLED = SURVEY.mask(np.random.default_rng(1).random(SURVEY.shape) < 0.05)
GAUSSIAN = {"variable_type": "continuous", "columns": ["age", "income", "PID", "selfLR"]}
MIXED = {"columns": ["age", "vote", "income", "ClinLR"]}
CASES = {
    "ordinal": {"columns": ["selfLR", "vote", "educ"], "edge_prior": bgms.sbm_prior()},
    "metropolis": {"columns": ["selfLR", "vote", "educ"], "update_method": "adaptive-metropolis"},
    "gaussian": {**GAUSSIAN, "interaction_prior": bgms.cauchy_prior()},
    "gaussian nuts": {**GAUSSIAN, "update_method": "nuts", "edge_selection": False},
    "joint": {
        **GAUSSIAN,
        "precision_graph_prior": "joint",
        "edge_prior": bgms.beta_bernoulli_prior(),
    },
    "mixed": MIXED,
}


def fit(data=HOLED, **options):
    defaults = {"seed": 1, "display_progress": False, "na_action": "impute", "chains": 2}
    return bgms.bgm(data, **{**defaults, **options})


def assert_identical(first, second):
    assert first.settings == second.settings
    assert first.data.variables == second.data.variables
    assert first.variables.equals(second.variables)
    assert first.sample_stats.identical(second.sample_stats)
    for name in first._drawn:
        assert first.draws(name).identical(second.draws(name))
    for name, table in first.summary().items():
        assert table.equals(second.summary()[name])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit.nc"
    fit(**MIXED, iter=100).save(path)
    return path


@pytest.mark.parametrize("options", CASES.values(), ids=CASES)
def test_a_thousand_draws_and_a_thousand_more_equal_two_thousand(options, tmp_path):
    whole, half = fit(**options), fit(**options, iter=1000)
    half.save(tmp_path / "half.nc")
    loaded, unpickled = bgms.load(tmp_path / "half.nc"), pickle.loads(pickle.dumps(half))
    assert_identical(half, loaded)
    assert repr(half) == repr(loaded)
    for part in (half, loaded, unpickled):
        assert part.extend(iter=1000, display_progress=False) is part
        assert_identical(whole, part)


def test_names_and_labels_come_back_as_they_were(tmp_path):
    table = pd.DataFrame(
        {
            7: SURVEY.vote == 1,
            "größe\n<b>": pd.Categorical.from_codes(SURVEY.PID // 3, ["z", "é", "a"], ordered=True),
            "=1+1": SURVEY.age / 3,
        }
    )
    original = fit(table, iter=100, seed=2**64 - 1)
    original.save(tmp_path / "ünï fit")
    assert_identical(original, bgms.load(tmp_path / "ünï fit"))


def test_any_netcdf_reader_finds_the_version_the_settings_and_the_seed(saved):
    with xr.open_dataset(saved, engine="h5netcdf") as dataset:
        assert (dataset.format_version, dataset.seed) == (2, "1")
        assert json.loads(dataset.settings)["iter"] == 100
        np.testing.assert_array_equal(dataset.log_bf, bgms.load(saved).edges().log_bf)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(saved, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    path = tmp_path / "fit.nc"
    path.write_bytes(b"earlier")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        bgms.load(saved).save(path)
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"earlier")]


def test_a_truncated_or_altered_file_is_refused(saved, tmp_path):
    content, path, rng = saved.read_bytes(), tmp_path / "bad.nc", np.random.default_rng(1)
    for place in [0, 3, len(content) - 1, *rng.integers(len(content), size=30)]:
        flipped = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"bad\.nc is .*damaged"):
                bgms.load(path)


def resealed(saved, path, change):
    """A copy with a valid checksum, whose dataset `change` has rewritten."""
    buffer = io.BytesIO()
    change(xr.load_dataset(saved, engine="h5netcdf")).to_netcdf(buffer, engine="h5netcdf")
    path.write_bytes(buffer.getvalue() + storage._seal(buffer.getbuffer()))
    return path


def test_a_newer_format_is_named(saved, tmp_path):
    path = resealed(saved, tmp_path / "new.nc", lambda data: data.assign_attrs(format_version=3))
    with pytest.raises(ValueError, match=r"format version 3, from a newer bgms"):
        bgms.load(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.drop_vars("plan"),
        lambda data: data.assign_attrs(kind="Popen"),
        lambda data: data.isel(chain_byte=slice(100, None)),
        lambda data: data.isel(chain=[0]),
    ],
)
def test_parts_that_do_not_belong_together_are_refused(saved, tmp_path, change):
    with pytest.raises(ValueError, match="damaged"):
        bgms.load(resealed(saved, tmp_path / "bad.nc", change))


def test_an_interrupted_extension_leaves_the_fit_as_it_was(saved):
    loaded = bgms.load(saved)
    with pytest.raises(ZeroDivisionError):
        loaded.extend(10**5, display_progress=False, progress_callback=lambda *_: 1 / 0)
    assert_identical(loaded, bgms.load(saved))


def test_settling_runs_until_nothing_is_open_and_is_a_plain_longer_run():
    options = {"data": SURVEY.iloc[:, :7], "chains": 4}
    short = fit(**options, iter=100)
    assert len(short.open_edges())
    settled = fit(**options, iter=100, until_settled=True)
    assert settled.warnings == ()
    assert settled.open_edges().empty
    evidence = settled.summary().indicator
    assert (evidence[evidence.fragile][["se_rb", "se_two_state"]] <= 0.05).all(axis=None)
    assert_identical(settled, fit(**options, iter=settled.settings["iter"]))
    assert_identical(settled, short.settle(display_progress=False))


def test_what_is_open_at_the_time_limit_is_named():
    with pytest.warns(bgms.SamplerWarning) as caught:
        result = fit(SURVEY.iloc[:, :7], iter=100, until_settled=bgms.Settling(time_limit=0))
    first = result.open_edges().iloc[0]
    assert result.settings["iter"] == 100
    assert f"still open: {first.a} – {first.b}" in str(caught[-1].message)


@pytest.mark.parametrize("terms", [{"precision": 0}, {"time_limit": -1}, {"evidence_threshold": 1}])
def test_bad_terms_are_refused_by_name(terms):
    with pytest.raises(ValueError, match=next(iter(terms))):
        bgms.Settling(**terms)
