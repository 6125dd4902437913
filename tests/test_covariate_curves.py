"""Covariates whose effect is no line. The variables are independent given them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bgms
from bgms.cli import main
from bgms.results.design import covariate_names, has_curves

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

RUN = {"iter": 300, "warmup": 150, "chains": 1, "seed": 1, "display_progress": False}
SITES = np.random.default_rng(7).normal(size=40)
# How the covariate is drawn, and what it adds to every variable.
SHAPES = {
    "skewed": (lambda rng, n: rng.exponential(size=n), lambda x: 2 * x),
    "u": (lambda rng, n: rng.normal(size=n), lambda x: x**2),
    "step": (lambda rng, n: rng.uniform(18, 80, n), lambda x: 2.0 * (x > 65)),
    "hour": (lambda rng, n: rng.integers(24, size=n), lambda x: 1.5 * np.sin(x * np.pi / 6)),
    "sites": (lambda rng, n: rng.integers(40, size=n), lambda x: SITES[x]),
}


def study(shape, kinds="cccc", rows=800, seed=1):
    """Variables that are normal (n), skewed (c) or ordinal (o) about the effect of `x`."""
    rng, (draw, effect) = np.random.default_rng(seed), SHAPES[shape]
    x, columns = draw(rng, rows), {}
    for k, kind in enumerate(kinds):
        y = effect(x) + (rng.exponential if kind == "c" else rng.normal)(size=rows)
        columns[f"y{k}"] = np.digitize(y, np.quantile(y, [0.3, 0.6, 0.8])) if kind == "o" else y
    return pd.DataFrame(columns).assign(x=x)


def present(fit):
    return int((fit.edges()["verdict"] == "present").sum())


@pytest.mark.parametrize(
    ("shape", "kinds"),
    [("skewed", "cccc"), ("u", "oooo"), ("step", "nnoo"), ("hour", "nnco"), ("sites", "nnnn")],
)
def test_a_curve_leaves_none_of_the_edges_that_a_line_does(shape, kinds):
    table = study(shape, kinds)
    assert present(bgms.bgm(table, covariates=["x"], **RUN)) == 0
    assert present(bgms.bgm(table, covariates=["x"], covariate_shape="linear", **RUN)) >= 3


def test_a_straight_effect_stays_a_line_and_changes_no_draw():
    rng = np.random.default_rng(1)
    x = rng.normal(size=3000)
    # The mean of an item is far from straight, though its log odds are.
    chances = np.exp(np.arange(4) * 1.5 * x[:, None]).cumsum(axis=1)
    item = (rng.random((len(x), 1)) * chances[:, -1:] > chances).sum(axis=1)
    table = pd.DataFrame(x[:, None] + rng.normal(size=(len(x), 2))).assign(item=item, x=x)
    auto, line = (
        bgms.bgm(table, covariates=["x"], covariate_shape=shape, **RUN)
        for shape in ("auto", {"x": "linear"})
    )
    assert auto.draws("pairwise").equals(line.draws("pairwise"))


def test_the_table_and_predictions_follow_the_curve_in_the_units_of_the_data():
    table = study("u", "nnn", rows=2000)
    table = table.assign(y0=10 * table["y0"] + 50, x=100 + 5 * table["x"])
    fit = bgms.bgm(table, covariates=["x"], **RUN)
    effects = fit.covariate_effects().query("variable == 'y0'")
    at = effects["level"].to_numpy(float)
    true = 10 * ((at - 100) / 5) ** 2
    average = 10 * (((table["x"] - 100) / 5) ** 2).mean()
    assert len(at) == 9
    assert (abs(effects["mean"] - (true - average)) < 4 * effects["sd"]).all()

    rows = pd.DataFrame({"x": np.repeat(at, 400)})
    simulated = fit.simulate(newdata=rows, seed=1).groupby("x")["y0"].mean().to_numpy()
    error = np.hypot(effects["sd"], 10 / np.sqrt(400) + 10 / np.sqrt(2000))
    assert (abs(simulated - 50 - true) < 4 * error).all()
    assert "x (a curve of" in str(fit)


def test_a_few_codes_get_the_effects_that_labels_would():
    table = study("sites", "nnn")
    table = table[table["x"] < 10]
    codes, labels = (
        bgms.bgm(table, covariates=["x"], variable_type=types, margins="gaussian", **RUN)
        for types in (None, {"x": "unordered"})
    )
    assert covariate_names(codes.posterior) == ["x (an effect for each value)"]
    first, second = (
        fit.covariate_effects().set_index(["variable", "level"]).sort_index()
        for fit in (codes, labels)
    )
    assert (
        abs(first["mean"] - second["mean"]) < 4.5 * np.hypot(first["mcse"], second["mcse"])
    ).all()


def test_effects_that_add_up_only_before_ranking_leave_no_edge(tmp_path):
    table, rng = study("skewed", "ccco", rows=2000), np.random.default_rng(2)
    table["dose"] = rng.exponential(size=len(table))
    table[["y0", "y1", "y2"]] = table[["y0", "y1", "y2"]].add(2 * table["dose"], axis=0)
    fit = bgms.bgm(table, covariates=["x", "dose"], **RUN)
    assert present(fit) == 0
    assert covariate_names(fit.posterior)[-1].startswith("their interaction")
    fit.save(tmp_path / "whole.nc")
    fit.save(tmp_path / "shared.nc", data=False)
    assert bgms.load(tmp_path / "shared.nc").covariate_effects().equals(fit.covariate_effects())
    loaded = bgms.load(tmp_path / "whole.nc")
    assert loaded.simulate(newdata=table, seed=1).equals(fit.simulate(newdata=table, seed=1))


def test_predictions_have_the_interaction():
    rng = np.random.default_rng(1)
    a, b = rng.uniform(size=(2, 2000))
    table = pd.DataFrame(
        (4 * (a + b) ** 2)[:, None] + rng.normal(size=(2000, 2)), columns=["y", "z"]
    )
    options = {"forbidden_edges": [("y", "z")], "margins": "gaussian", **RUN}
    fit = bgms.bgm(table.assign(a=a, b=b), covariates=["a", "b"], **options)
    corners = pd.DataFrame({"a": [0.2, 0.2, 0.8, 0.8], "b": [0.2, 0.8, 0.2, 0.8], "z": 0.0})
    means = np.asarray(fit.predict(corners, "y"))[:, 0]
    # Effects that add up give 0. About 100 rows lie near each corner, so the error is about 0.2.
    assert means @ [1, -1, -1, 1] == pytest.approx(8 * 0.6**2, abs=0.8)


def test_codes_that_are_too_rare_for_their_effects_are_refused():
    with pytest.raises(ValueError, match='"x" seems to hold codes'):
        bgms.bgm(study("sites", "nnnn", rows=140), covariates=["x"], **RUN)


def test_more_codes_than_can_have_effects_are_refused_and_fewer_at_a_time_fit():
    rng = np.random.default_rng(1)
    site = np.repeat(np.arange(300), 10)
    table = pd.DataFrame(rng.normal(size=(300, 1))[site] + rng.normal(size=(len(site), 4)))
    table = table.add_prefix("y").assign(site=site)
    with pytest.raises(ValueError, match=r'"site" seems to hold codes.*fewer than 200 codes'):
        bgms.bgm(table, covariates=["site"], **RUN)
    assert present(bgms.bgm(table[site < 100], covariates=["site"], **RUN)) == 0


def test_a_measurement_with_many_tied_values_is_not_taken_for_codes():
    rng = np.random.default_rng(1)
    weight = rng.integers(400, size=4000)
    effect = 3 * np.sin(weight / 20)
    table = pd.DataFrame(effect[:, None] + rng.normal(size=(len(weight), 4)))
    assert present(bgms.bgm(table, covariates={"weight": weight}, **RUN)) == 0


def moderated(form, rows=1000):
    """Variables about the product of `a` and of what `b` stands for."""
    rng = np.random.default_rng(1)
    a, level = rng.normal(size=rows), rng.integers(6, size=rows)
    b, slope = {
        "binary": (level % 2, level % 2),
        "number": (level - 2.5, (level - 2.5) / 2),
        "labels": (np.array(list("uvwxyz"))[level], np.array([1, -1, 0, 2, -2, 0])[level]),
    }[form]
    table = pd.DataFrame((a * slope)[:, None] + rng.normal(size=(rows, 5))).add_prefix("y")
    return table.assign(a=a, b=b)


@pytest.mark.parametrize("form", ["binary", "number", "labels"])
def test_a_slope_that_differs_by_another_covariate_leaves_no_edge(form):
    table = moderated(form)
    table["y4"] = np.digitize(table["y4"], [-1, 0, 1])
    assert present(bgms.bgm(table, covariates=["a", "b"], **RUN)) == 0
    assert present(bgms.bgm(table, covariates=["a", "b"], covariate_shape="linear", **RUN)) >= 5


def test_a_product_reaches_predictions_simulations_and_saved_fits(tmp_path):
    table = moderated("binary")[["y0", "y1", "a", "b"]]
    fit = bgms.bgm(table, covariates=["a", "b"], forbidden_edges=[("y0", "y1")], **RUN)
    assert covariate_names(fit.posterior)[-1] == "their interaction (1 term)"
    corners = pd.DataFrame({"a": [-1, -1, 1, 1], "b": [0, 1, 0, 1], "y1": 0.0})
    terms = [np.c_[np.ones(len(x)), x["a"], x["b"], x["a"] * x["b"]] for x in (table, corners)]
    wanted = terms[1] @ np.linalg.lstsq(terms[0], table["y0"])[0]
    fit.save(tmp_path / "shared.nc", data=False)
    for one in (fit, bgms.load(tmp_path / "shared.nc")):
        # The posterior standard deviation is 0.065, and there are 300 draws.
        np.testing.assert_allclose(np.asarray(one.predict(corners, "y0"))[:, 0], wanted, atol=0.02)
    simulated = fit.simulate(newdata=corners.loc[corners.index.repeat(2500)], seed=1)
    means = simulated.groupby(["a", "b"])["y0"].mean()
    np.testing.assert_allclose(means, wanted, atol=4 * np.hypot(0.065, 0.02))


def test_a_product_in_one_group_makes_no_difference():
    table = moderated("binary", rows=1600).assign(g=np.repeat(["with", "without"], 800))
    table.iloc[800:, :5] = np.random.default_rng(2).normal(size=(800, 5))
    assert present(bgms.bgm_compare(table, group="g", covariates=["a", "b"], **RUN)) == 0


def test_straight_effects_that_add_up_get_no_product():
    table = moderated("binary")
    table.iloc[:, :5] = table.iloc[:, :5].add(table.eval("a + b - a * b"), axis=0)
    assert not has_curves(bgms.bgm(table, covariates=["a", "b"], **RUN).posterior)


def test_a_curve_in_one_group_over_its_own_range_makes_no_difference():
    curved, flat = study("u", "nnno", seed=1), study("u", "nnno", seed=2)
    flat["x"] = np.random.default_rng(3).uniform(4, 6, len(flat))
    flat[["y0", "y1", "y2"]] = np.random.default_rng(4).normal(size=(len(flat), 3))
    table = pd.concat([curved.assign(g="curved"), flat.assign(g="flat")], ignore_index=True)
    fit = bgms.bgm_compare(table, group="g", covariates=["x"], **RUN)
    assert present(fit) == 0
    effects = fit.covariate_effects().query("group == 'flat' and variable == 'y0'")
    assert effects["level"].astype(float).between(4, 6).all()
    assert effects["sd"].max() < 0.5


def test_the_level_of_each_person_is_not_taken_for_a_curve_of_their_age():
    rng = np.random.default_rng(1)
    person = np.repeat(np.arange(60), 20)
    table = pd.DataFrame(rng.normal(size=(60, 4))[person] + rng.normal(size=(len(person), 4)))
    age = rng.integers(18, 80, 60)[person]
    fit = bgms.bgm(table, covariates={"age": age}, cluster=person, **RUN)
    assert not has_curves(fit.posterior)


def test_a_curve_survives_saving_with_weights_and_missing_cells(tmp_path):
    table, rng = study("u", "nno", rows=400), np.random.default_rng(2)
    table.loc[rng.random(400) < 0.1, "y0"] = table.loc[rng.random(400) < 0.1, "y2"] = np.nan
    options = {"weights": rng.lognormal(0, 0.3, 400), "na_action": "impute"}
    fit = bgms.bgm(table, covariates=["x"], margins="gaussian", **options, **RUN)
    assert has_curves(fit.posterior)
    fit.save(tmp_path / "whole.nc")
    fit.save(tmp_path / "shared.nc", data=False)
    whole, shared = bgms.load(tmp_path / "whole.nc"), bgms.load(tmp_path / "shared.nc")
    rows = table.dropna()[:20]
    for loaded in (whole, shared):
        assert loaded.covariate_effects().equals(fit.covariate_effects())
        np.testing.assert_array_equal(loaded.predict(rows, "y0"), fit.predict(rows, "y0"))
    longer = (one.extend(20, display_progress=False).draws("pairwise") for one in (fit, whole))
    assert next(longer).equals(next(longer))

    checkpoint = xr.load_dataset(tmp_path / "shared.nc")["checkpoint"].to_numpy().tobytes()
    assert b"knots" in checkpoint
    assert not any(value.tobytes() in checkpoint for value in table["x"].to_numpy(">f8")[:, None])


def test_a_fit_from_before_there_were_curves_keeps_and_repeats_its_line():
    path = Path(__file__).parent / "saved" / "skewed-covariate-2.nc"
    assert "covariate_shape" not in json.loads(xr.load_dataset(path).model)
    fit = bgms.load(path)
    assert covariate_names(fit.extend(10, display_progress=False).posterior) == ["age (linear)"]
    table = pd.DataFrame(fit.data.values, columns=fit.data.names)
    table["age"] = fit.data.design.values[:, 0]
    assert not has_curves(bgms.bgm(table, **fit.settings, display_progress=False).posterior)
    assert has_curves(bgms.bgm(table, covariates=["age"], **RUN).posterior)


@pytest.mark.parametrize(
    ("flags", "term"), [([], "x (at"), (["--covariate-shape", "x=linear"], ",x,x,")]
)
def test_the_command_takes_the_shape(flags, term, tmp_path):
    study("u", "nnn", rows=200).to_csv(tmp_path / "a.csv", index=False)
    run = [
        "--iter",
        "50",
        "--warmup",
        "50",
        "--quiet",
        "--no-report",
        "--out",
        str(tmp_path / "out"),
    ]
    main(["fit", str(tmp_path / "a.csv"), "--covariates", "x", *flags, *run])
    assert term in (tmp_path / "out" / "covariate_effects.csv").read_text(encoding="utf-8-sig")


def test_a_shape_for_another_column_is_refused():
    with pytest.raises(ValueError, match='covariate_shape names "y0", which is not a numeric'):
        bgms.bgm(study("u"), covariates=["x"], covariate_shape={"y0": "linear"}, **RUN)
