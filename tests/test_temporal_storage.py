"""Temporal fits that are saved, extended, resumed or sampled elsewhere, with options combined."""

import json
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bgms
from tests.studies import SIZES, assert_same_results, fit, study

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
KNOWN = {
    "forced_edges": {"temporal": [("c", "c")]},
    "forbidden_edges": {"temporal": [("b", "a")], "contemporaneous": [("a", "c")]},
}
# Each design has every two of the four options in all four combinations.
SWITCHES = ["0000", "1110", "1101", "1011", "0111"]


def combined(design, switches):
    gaps, adjusts, knows, estimates = map(int, switches)
    covariates = ["alone"] + ["age"] * (design != "one-person")
    options = {"covariates": covariates if adjusts else None, "edge_selection": not estimates}
    return study(design, gaps=gaps), options | (KNOWN if knows else {})


@pytest.mark.parametrize(("design", "switches"), list(product(SIZES, SWITCHES)))
def test_every_way_to_a_run_gives_the_same_draws(design, switches, tmp_path):
    table, options = combined(design, switches)
    whole, path = fit(design, table, **options), tmp_path / "fit.nc"
    assert_same_results(bgms.bgm_temporal(table, **whole.settings, display_progress=False), whole)
    with ThreadPoolExecutor(1) as executor:
        assert_same_results(fit(design, table, executor=executor, **options), whole)

    fit(design, table, iter=25, checkpoint=path, **options)
    loaded = bgms.load(path).extend(35, display_progress=False)
    assert_same_results(loaded, whole)
    assert repr(loaded) == repr(whole)
    assert loaded.settings == whole.settings
    if design != "panel":
        label = whole.people[-1]
        assert loaded.person(label).edges().equals(whole.person(label).edges())

    shared = bgms.Checkpoint(tmp_path / "shared.nc", data=False)
    fit(design, table, iter=25, checkpoint=shared, **options)
    assert_same_results(fit(design, table, checkpoint=shared, **options), whole)
    without_rows = bgms.load(shared)
    assert_same_results(without_rows, whole)
    assert repr(without_rows) == repr(whole)
    assert repr(without_rows.summary()) == repr(whole.summary())


def test_a_process_pool_gives_the_local_draws():
    table = study("diary", gaps=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        found, local = fit("diary", table, executor=executor), fit("diary", table)
    assert_same_results(found, local)
    assert found.person("Quixote003").temporal.equals(local.person("Quixote003").temporal)


def test_the_record_names_the_ends_of_directed_edges(tmp_path):
    found = fit("diary")
    found.save(tmp_path / "fit.nc")
    record = xr.load_dataset(tmp_path / "fit.nc", engine="h5netcdf")
    lag = record["temporal"].sel(directed_edge="a -> b")
    assert (lag["source"], lag["target"]) == ("a", "b")
    assert float(lag.mean()) == pytest.approx(found.temporal.pairwise.loc["a", "b"])
    np.testing.assert_array_equal(record["between_log_bf"], found.between.edges()["log_bf"])
    assert json.loads(record.study)["people"] == list(found.people)
    assert record["person"].size == record["step"].size == found.counts.rows


def unpacked(path):
    """All that a file holds, with nothing compressed."""
    record = xr.load_dataset(path, engine="h5netcdf")
    arrays = [variable.to_numpy() for variable in record.variables.values()]
    parts = [repr(x.tolist()).encode() if x.dtype.kind in "OU" else x.tobytes() for x in arrays]
    return record, b"".join([path.read_bytes(), repr(record.attrs).encode(), *parts])


def holds_number(content, number):
    return any(np.array(number, f"{order}f8").tobytes() in content for order in "<>")


@pytest.mark.parametrize("by_checkpoint", [False, True])
def test_a_file_without_rows_holds_nothing_of_any_person(tmp_path, by_checkpoint):
    table = study("diary", gaps=True)
    hours = pd.to_timedelta(24 * table["day"] + 2 * table["beep"], "h")
    table["stamp"] = pd.Timestamp("2019-03-04 07:13") + hours
    table.index = [f"Sancho{row}" for row in table.index]
    book = pd.DataFrame({"role": "variable"}, list("abc"))
    book.loc["id", ["role", "levels"]] = "person", ", ".join(table["id"].unique())
    options = {"codebook": book, "person": None, "time": "stamp", "day": None}
    options["levels"] = {"id": list(table["id"].unique())}
    options["covariates"] = table["age"].rename("years")
    whole, shared = tmp_path / "whole.nc", tmp_path / "shared.nc"
    checkpoint = bgms.Checkpoint(shared, data=False) if by_checkpoint else None
    found = fit("diary", table, checkpoint=checkpoint, **options)
    found.save(whole)
    if not by_checkpoint:
        found.save(shared, data=False)

    (full, everything), (record, content) = unpacked(whole), unpacked(shared)
    for word in (b"Quixote", b"Sancho", b"27.25"):
        assert word in everything
        assert word not in content
    assert b"2019-" not in content
    assert b"07:13" not in content
    for answer in table["a"].dropna()[:20]:
        assert holds_number(everything, answer)
        assert not holds_number(content, answer)
    assert not {"row", "given_row"} & set(record.dims)

    # The chains' state has each person's own weights. What is left of it must not grow with people.
    more = fit("diary", study("diary", size=(48, 5, 6), gaps=True), covariates=["age"])
    more.save(tmp_path / "more.nc", data=False)
    left = unpacked(tmp_path / "more.nc")[0]["checkpoint"].size
    assert abs(left - record["checkpoint"].size) < 0.05 * full["checkpoint"].size

    loaded = bgms.load(shared)
    for copy in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert copy.heterogeneity().temporal.equals(found.heterogeneity().temporal)
        assert copy.covariate_effects().equals(found.covariate_effects())
        for ask in (
            lambda fit: fit.people,
            lambda fit: fit.person("Quixote001"),
            lambda fit: fit.extend(5, display_progress=False),
        ):
            with pytest.raises(bgms.NoRowsError):
                ask(copy)


@pytest.mark.parametrize("data", [True, False])
def test_a_checkpoint_of_other_times_options_or_models_is_refused(tmp_path, data):
    table, path = study("diary"), bgms.Checkpoint(tmp_path / "run.nc", data=data)
    fit("diary", table, checkpoint=path)
    before = (tmp_path / "run.nc").read_bytes()
    with pytest.raises(ValueError, match="differs in its data"):
        fit("diary", table.assign(beep=table["beep"].replace(6, 7)), checkpoint=path)
    with pytest.raises(ValueError, match="differs in its trends"):
        fit("diary", table, trends=False, checkpoint=path)
    with pytest.raises(ValueError, match="differs in its model"):
        bgms.bgm(table[list("abc")], cluster=False, checkpoint=path, display_progress=False)
    assert (tmp_path / "run.nc").read_bytes() == before


def test_a_fit_of_an_earlier_version_opens_and_goes_on():
    """Every later version must open this diary, which has gaps, covariates and known edges."""
    path = Path(__file__).parent / "saved" / "temporal-3.nc"
    found, record = bgms.load(path), xr.load_dataset(path, engine="h5netcdf")
    for name, network in found.networks.items():
        np.testing.assert_array_equal(network.draws("pairwise"), record[name])
        np.testing.assert_allclose(network.edges()["log_bf"], record[f"{name}_log_bf"], rtol=1e-12)
    assert found.person("Quixote003").temporal.loc["a", "b"] > 0.1

    fresh = fit("diary", study("diary", gaps=True), **found.settings | {"iter": 500, "seed": 2})
    found.extend(500, display_progress=False)
    for name in found.networks:
        old, new = found.summary()[name], fresh.summary()[name]
        error = np.hypot(old["mcse"].fillna(0), new["mcse"].fillna(0)) + 1e-3
        assert (abs(old["mean"] - new["mean"]) < 4.5 * error).all()
