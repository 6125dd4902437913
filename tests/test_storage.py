"""Saving, loading, extending and settling."""

import io
import json
import pickle
import struct
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bgms
from bgms.results.draws import varying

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
    for name in varying(first.posterior):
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


def test_any_netcdf_reader_finds_the_draws_their_labels_and_the_settings(saved):
    loaded = bgms.load(saved)
    with xr.open_dataset(saved) as record:
        assert (record.format_version, record.seed) == (3, "1")
        assert json.loads(record.settings) == json.loads(json.dumps(loaded.settings))
        np.testing.assert_array_equal(record.log_bf, loaded.edges().log_bf)
        for name in "main", "pairwise", "indicator":
            assert record[name].equals(loaded.draws(name))
        assert record["pairwise"].sel(edge="age – vote").dims == ("chain", "draw")


@pytest.mark.parametrize("options", CASES.values(), ids=CASES)
def test_the_settings_of_a_fit_repeat_it(options, tmp_path):
    first = fit(**options, seed=None, iter=50)
    first.save(tmp_path / "fit.nc")
    for settings in first.settings, bgms.load(tmp_path / "fit.nc").settings:
        assert_identical(first, bgms.bgm(HOLED, **settings, display_progress=False))


@pytest.mark.parametrize(
    "options",
    [{}, {"difference_scale": 0.5, "main_difference_selection": True, "main_difference_scale": 2}],
)
def test_the_settings_of_a_comparison_repeat_it(options):
    options = options | {"group": "vote", "columns": ["selfLR", "ClinLR"], "iter": 50}
    with pytest.warns(bgms.DataWarning, match="never"):
        first = bgms.bgm_compare(SURVEY, **options, display_progress=False)
    with pytest.warns(bgms.DataWarning, match="never"):
        assert_identical(first, bgms.bgm_compare(SURVEY, **first.settings, display_progress=False))


def test_a_fit_saved_without_data_has_its_results_and_no_row(tmp_path):
    table = (
        HOLED[MIXED["columns"]].assign(age=HOLED.age + 0.123456).rename(index="person {}".format)
    )
    whole, path = fit(table, margins="gaussian", iter=100), tmp_path / "shared.nc"
    whole.save(path, data=False)
    shared = bgms.load(path)
    assert (repr(shared), shared.methods()) == (repr(whole), whole.methods())
    assert shared.edges(scale="standardized").equals(whole.edges(scale="standardized"))
    assert shared.predict(table.dropna()).equals(whole.predict(table.dropna()))
    assert shared.simulate(5, seed=1).equals(whole.simulate(5, seed=1))
    needing = [shared.predict, shared.predictability, shared.posterior_predictive_check]
    for action in [*needing, shared.extend, shared.prior_sensitivity_check, lambda: shared.data]:
        with pytest.raises(ValueError, match="saved without"):
            action()

    record = xr.load_dataset(path)
    assert not {"row", "given_row"} & set(record.dims)
    checkpoint, ages = record["checkpoint"].to_numpy().tobytes(), table.age.dropna()
    assert not any(struct.pack(order, age) in checkpoint for age in ages for order in ("<d", ">d"))
    assert len(checkpoint) < len(whole.posterior.core.checkpoint())


@pytest.mark.parametrize("length", [{"iter": 900}, {}, {"iter": 100, "until_settled": True}])
def test_a_killed_run_goes_on_from_its_checkpoint_to_the_same_draws(length, tmp_path):
    def kill_after_a_save(completed, total):
        if path.exists():
            raise KeyboardInterrupt

    path, options = tmp_path / "run.nc", MIXED | length
    with pytest.raises(KeyboardInterrupt):
        fit(**options, checkpoint=path, progress_callback=kill_after_a_save)
    assert bgms.load(path).settings["iter"] == 100
    resumed = fit(**options, checkpoint=path, seed=None)
    assert_identical(resumed, fit(**options))
    assert_identical(resumed, bgms.load(path))


DESIGNED = {
    "covariates": ["educ"],
    "weights": np.linspace(1, 2, 200),
    "cluster": np.arange(200) // 2,
}


@pytest.mark.filterwarnings("ignore::bgms.DataWarning")
@pytest.mark.parametrize(
    "options",
    [
        MIXED | DESIGNED,
        GAUSSIAN,
        {"columns": ["selfLR", "vote", "educ"], "likelihood": "exact", "na_action": "listwise"},
        MIXED | {"weights": DESIGNED["weights"], "group": ["a", "a", "b", "b"] * 50},
    ],
    ids=["designed", "gaussian", "exact", "comparison"],
)
def test_a_checkpoint_without_rows_goes_on_to_the_same_draws_given_those_rows(options, tmp_path):
    def run(data=HOLED, **more):
        function = bgms.bgm_compare if "group" in options else bgms.bgm
        defaults = {"seed": 1, "display_progress": False, "na_action": "impute", "chains": 2}
        return function(data, **defaults | options | more)

    checkpoint = bgms.Checkpoint(tmp_path / "run.nc", data=False)
    run(iter=20, checkpoint=checkpoint).save(tmp_path / "shared.nc", data=False)
    record = xr.load_dataset(checkpoint.path)
    assert record.drop_vars("encrypted_checkpoint").identical(
        xr.load_dataset(tmp_path / "shared.nc")
    )
    # Without the seed, only the checkpoint can lead to these draws.
    assert_identical(run(iter=40, checkpoint=checkpoint, seed=None), run(iter=40))

    content = checkpoint.path.read_bytes()
    others = [{"data": HOLED[::-1].reset_index(drop=True)}]
    others += [{"weights": DESIGNED["weights"][::-1]}] * ("weights" in options)
    others += [{"group": ["a", "b"] * 100}] * ("group" in options)
    for change in others:
        with pytest.raises(ValueError, match="differs in its data"):
            run(iter=60, checkpoint=checkpoint, **change)
    assert checkpoint.path.read_bytes() == content


def test_a_failed_checkpoint_does_not_cost_the_run(tmp_path, monkeypatch):
    def fail_once(_):
        monkeypatch.undo()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fail_once)
    with pytest.warns(bgms.BgmsWarning) as caught:
        result = fit(**MIXED, iter=150, checkpoint=tmp_path / "run.nc")
    assert "checkpoint could not be saved: No space left" in str(caught[0].message)
    assert_identical(result, fit(**MIXED, iter=150))
    assert_identical(result, bgms.load(tmp_path / "run.nc"))


@pytest.mark.parametrize(
    ("change", "named"),
    [({"seed": 2}, "seed"), ({"data": HOLED[1:]}, "data"), ({"iter": 50}, "iter")],
)
def test_the_checkpoint_of_another_run_is_refused_and_kept(saved, change, named):
    content = saved.read_bytes()
    with pytest.raises(ValueError, match=f"checkpoint names a fit that differs in its {named}"):
        fit(**MIXED | change, checkpoint=saved)
    assert saved.read_bytes() == content


def test_a_run_that_goes_on_clears_what_a_killed_save_left(tmp_path, monkeypatch):
    path = tmp_path / "run.nc"
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.replace", lambda *_: None)
        patch.setattr("pathlib.Path.unlink", lambda *_, **__: None)
        for name in "run.nc", "other.nc":
            fit(**MIXED, iter=20).save(tmp_path / name)
    fit(**MIXED, iter=20, checkpoint=path)
    assert sorted(file.suffix for file in tmp_path.iterdir()) == [".nc", ".partial"]


def test_a_shared_comparison_still_marks_what_the_prior_decided(tmp_path):
    with pytest.warns(bgms.DataWarning, match="never"):
        whole = bgms.bgm_compare(
            SURVEY, group="vote", columns=["selfLR", "PID"], iter=20, display_progress=False
        )
    whole.save(tmp_path / "shared.nc", data=False)
    shared = bgms.load(tmp_path / "shared.nc")
    assert shared.summary()["main_diff"]["prior_driven"].any()
    assert shared.summary()["main_diff"].equals(whole.summary()["main_diff"])
    assert shared.category_support.equals(whole.category_support)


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
    path.write_bytes(buffer.getvalue() + b"bgms-sha256" + sha256(buffer.getvalue()).digest())
    return path


def test_a_newer_format_is_named(saved, tmp_path):
    path = resealed(saved, tmp_path / "new.nc", lambda data: data.assign_attrs(format_version=4))
    with pytest.raises(ValueError, match=r"format version 4, from a newer bgms"):
        bgms.load(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.drop_vars("checkpoint"),
        lambda data: data.drop_vars("pairwise"),
        lambda data: data.assign_attrs(model="{}"),
        lambda data: data.isel(checkpoint_byte=slice(100, None)),
        lambda data: data.isel(chain=[0]),
        lambda data: data.isel(draw=slice(50)),
        lambda data: data.isel(row=slice(50)),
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
