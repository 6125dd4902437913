"""Group comparison, on data that are drawn exactly from known networks."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.cli import main

NAMES = ["a", "b", "c", "d"]
PAIRS = list(itertools.combinations(range(4), 2))
WEIGHTS = np.array([0.3, 0.0, 0.0, 0.2, 0.0, -0.2])
CHANGE = np.array([0.0, 0.3, 0.0, -0.2, 0.0, 0.0])
QUIET = {"seed": 1, "display_progress": False}
SHORT = {**QUIET, "iter": 150, "warmup": 150, "chains": 2}

brief = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")


def sample(rows, weights, rng, top_threshold=-1.0):
    """Rows of four variables with three categories, from the enumerated joint distribution."""
    states = np.array(list(itertools.product(range(3), repeat=4)))
    thresholds = np.array([[0, -0.3, -1.0]] * 3 + [[0, -0.3, top_threshold]])
    energy = thresholds[np.arange(4), states].sum(axis=1)
    for (i, j), weight in zip(PAIRS, weights, strict=True):
        energy += 2 * weight * states[:, i] * states[:, j]
    chosen = rng.choice(len(states), rows, p=np.exp(energy) / np.exp(energy).sum())
    return pd.DataFrame(states[chosen], columns=NAMES)


def study(sizes, last_top_threshold=-1.0):
    """The groups "x", "y", ..., of which the last differs from the others by CHANGE."""
    rng = np.random.default_rng(7)
    parts = [sample(rows, WEIGHTS, rng) for rows in sizes[:-1]]
    parts.append(sample(sizes[-1], WEIGHTS + CHANGE, rng, last_top_threshold))
    labelled = [part.assign(g=label) for part, label in zip(parts, "xyz", strict=False)]
    return pd.concat(labelled, ignore_index=True)


@pytest.fixture(scope="module")
def two():
    return bgms.bgm_compare(study([1500, 2500]), group="g", **QUIET)


@pytest.fixture(scope="module")
def three():
    data = study([1500, 1000, 2500], last_top_threshold=0.5)
    return bgms.bgm_compare(data, group="g", main_difference_selection=True, **QUIET)


@pytest.mark.parametrize("name", ["two", "three"])
def test_planted_differences_are_found_and_equalities_too(name, request):
    verdicts = request.getfixturevalue(name).edges()["verdict"]
    assert (verdicts[CHANGE != 0] == "present").all()
    assert (verdicts[CHANGE == 0] != "present").all()
    assert verdicts[CHANGE == 0].isin(["absent", "negligible"]).all()


def test_main_effects_are_tested_on_the_diagonal_only_if_selected(two, three):
    assert three.main_differences()["verdict"].eq("present").tolist() == [False] * 3 + [True]
    diagonal = np.diag(three.inclusion_probability)
    np.testing.assert_array_equal(diagonal, three.main_differences()["inclusion_probability"])
    assert np.isnan(np.diag(two.inclusion_probability)).all()
    with pytest.raises(ValueError, match="main_difference_selection=True"):
        two.main_differences()


@pytest.mark.parametrize("sizes", [[120, 300], [120, 80, 300]])
def test_the_order_of_the_groups_changes_signs_only(sizes):
    data = study(sizes)
    orders = (data["g"].unique(), data["g"].unique()[::-1])
    fits = [bgms.bgm_compare(data, group="g", group_order=order, **QUIET) for order in orders]
    assert fits[0].groups == fits[1].groups[::-1]
    first, second = (fit.summary().indicator for fit in fits)
    distance = first["inclusion_probability"] - second["inclusion_probability"]
    assert (distance.abs() < 4.5 * np.hypot(first["mcse"], second["mcse"])).all()
    # In each fit, its last group less its first.
    first, second = (fit.difference(fit.groups[-1], fit.groups[0]) for fit in fits)
    error = np.hypot(first["mcse"], second["mcse"])
    assert ((first["mean"] + second["mean"]).abs() < 4.5 * error).all()
    assert first["mean"].abs().max() > 20 * error.max()


@pytest.mark.parametrize("lacks_category", [False, True])
@pytest.mark.parametrize("sizes", [[20_000, 30_000], [20_000, 10_000, 30_000]])
@pytest.mark.filterwarnings("ignore::bgms.DataWarning")
@brief
def test_without_selection_groups_match_separate_fits_and_the_slope_is_one(sizes, lacks_category):
    data = study(sizes, last_top_threshold=-np.inf if lacks_category else -1.0)
    # An unused category's threshold goes as far as its prior lets it, and the rest feel that pull.
    options = {**QUIET, "iter": 500, "warmup": 200, "main_difference_scale": 10}
    fit = bgms.bgm_compare(data, group="g", difference_selection=False, **options)
    for label, rows in data.groupby("g"):
        alone = bgms.bgm(rows[NAMES], edge_selection=False, **QUIET, iter=500, warmup=200).summary()
        for parameters in ("pairwise", "main"):
            own = fit.by_group(parameters).loc[label].loc[alone[parameters].index]
            # The priors differ a little, which a tenth of a standard deviation allows for.
            error = np.hypot(own["mcse"], alone[parameters]["mcse"])
            distance = (own["mean"] - alone[parameters]["mean"]).abs()
            assert (distance < 4.5 * error + 0.1 * own["sd"]).all()
    found = fit.difference(fit.groups[-1], "x")
    slope, error = found["mean"] @ CHANGE, found["sd"] @ np.abs(CHANGE)
    assert abs(slope - CHANGE @ CHANGE) < 4 * error < 0.25 * CHANGE @ CHANGE


def test_a_category_that_a_group_never_uses_is_kept_named_and_marked():
    data = study([200, 200], last_top_threshold=-np.inf)
    data.loc[(data["g"] == "x") & (data["a"] == 0), "a"] = 1
    with pytest.warns(bgms.DataWarning, match=r"(?s)'a' is never 0 in group 'x'.*'d' is never 2"):
        fit = bgms.bgm_compare(data, group="g", **QUIET)
    assert fit.category_support.loc[("d", 2)].tolist() == [(data["d"] == 2).sum(), 0]
    marks = fit.summary().main_diff["prior_driven"]
    assert marks.index[marks].tolist() == ["a (1)", "a (2)", "d (2)"]
    marks = fit.by_group("main")["prior_driven"]
    assert marks.index[marks].tolist() == [("x", "a (1)"), ("x", "a (2)"), ("y", "d (2)")]


@pytest.mark.parametrize("name", ["two", "three"])
def test_groups_are_the_baseline_plus_their_contrasts(name, request):
    fit = request.getfixturevalue(name)
    for parameters in ("pairwise", "main"):
        baseline = fit.draws(f"baseline_{parameters}").to_numpy()
        contrasts = fit.draws(parameters).to_numpy().reshape(*baseline.shape, -1)
        own = [fit.group(label).draws(parameters).to_numpy() for label in fit.groups]
        for draws, row in zip(own, fit.contrasts.to_numpy(), strict=True):
            np.testing.assert_allclose(draws, baseline + contrasts @ row, atol=1e-12)
        found = fit.difference("y", "x", parameters)
        np.testing.assert_allclose(found["mean"], (own[1] - own[0]).mean((0, 1)), atol=1e-12)


def test_with_two_groups_a_difference_is_the_second_less_the_first(two):
    by_hand = two.group("y").pairwise - two.group("x").pairwise
    np.testing.assert_allclose(two.pairwise, by_hand, atol=1e-12)
    np.testing.assert_allclose(two.difference()["mean"], two.edges()["mean"], atol=1e-12)
    np.testing.assert_allclose(two.difference("x")["mean"], -two.edges()["mean"], atol=1e-12)
    assert two.edges().attrs["scale"] == "standardised weight, y − x"


def test_a_centrality_difference_is_zero_when_no_weight_of_the_variable_differs(two):
    table, differs = two.centrality_difference(), two.draws("indicator")
    for name in NAMES:
        own = differs[..., (differs.a == name) | (differs.b == name)]
        assert table.loc[name, "p_zero"] == (own.sum("edge") == 0).mean()
    assert table.loc["d", "p_zero"] > 0.5
    assert table.loc["a", "p_positive"] > 0.99
    by_hand = two.centrality("y")["mean"] - two.centrality("x")["mean"]
    np.testing.assert_allclose(table["mean"], by_hand, atol=1e-12)


@pytest.mark.parametrize(
    ("prior", "pair", "variable"),
    [
        (bgms.bernoulli_prior(np.where(np.eye(4), 0.9, 0.2)), 0.2, 0.9),
        (bgms.beta_bernoulli_prior(1, 4), 0.2, 0.2),
        (bgms.sbm_prior(3, 1, 1, 3, lambda_=1), None, 0.75),
    ],
)
@pytest.mark.parametrize("sizes", [[10, 10], [10, 10, 10]])
@pytest.mark.filterwarnings("ignore::bgms.DataWarning")
@brief
def test_with_the_likelihood_switched_off_the_prior_comes_back(sizes, prior, pair, variable):
    options = {"main_difference_selection": True, "pseudolikelihood_weight": 1e-12}
    # Alone, Cauchy priors would send NUTS on very long trajectories.
    options |= {"difference_family": "normal", "interaction_prior": bgms.normal_prior()}
    fit = bgms.bgm_compare(study(sizes), group="g", difference_prior=prior, **options, **QUIET)
    table = fit.summary().indicator
    # Two variables share a block with probability E[2/(k + 1)] = 2/e, as k − 1 is Poisson(1).
    wanted = [pair or 0.25 + 0.5 * 2 / np.e] * 6 + [variable] * 4
    np.testing.assert_allclose(table["prior_probability"], wanted)
    assert (abs(table["inclusion_probability"] - wanted) < 4.5 * table["mcse"] + 1e-6).all()


@brief
def test_missing_values_are_imputed_from_the_own_group():
    data = study([1500, 2500])
    holes = np.random.default_rng(1).random((len(data), 4)) < 0.2
    data[NAMES] = data[NAMES].mask(holes)
    options = {"difference_selection": False, "na_action": "impute", **SHORT}
    fit = bgms.bgm_compare(data, group="g", **options)
    assert fit.group_sizes.sum() == (~holes.all(axis=1)).sum()
    assert (abs(fit.edges()["mean"] - CHANGE) < 4 * fit.edges()["sd"]).all()


@brief
def test_each_scale_governs_its_own_differences():
    def sizes(**scales):
        fit = bgms.bgm_compare(study([300, 300], 1), group="g", **scales, **SHORT)
        return [float(abs(fit.draws(name)).max()) > 0.1 for name in ("pairwise", "main")]

    assert sizes() == [True, True]
    assert sizes(difference_scale=0.01) == [False, True]
    assert sizes(difference_scale=0.01, main_difference_selection=True) == [False, False]
    assert sizes(main_difference_scale=0.01) == [True, False]


@brief
@pytest.mark.filterwarnings("ignore::bgms.DataWarning")
def test_groups_that_differ_in_level_only_do_not_differ_in_weights():
    weights, codes = 0.04 * (1 - np.eye(6)), np.arange(1, 7)
    centred = codes * (0.3 * (6 - codes) - 6 * weights[0].sum())
    parts = [
        bgms.simulate_mrf(500, pairwise=weights, main=[centred + shift * codes] * 6, seed=seed)
        for seed, shift in enumerate([-0.3, 0.3])
    ]

    def mean_difference_in_sds(**scale):
        options = {"group": np.repeat([0, 1], 500), "difference_selection": False, **SHORT}
        fit = bgms.bgm_compare(pd.concat(parts), **options, **scale)
        differences = fit.draws("pairwise").mean("edge")
        return abs(float(differences.mean() / differences.std()))

    assert mean_difference_in_sds() < 3 < mean_difference_in_sds(main_difference_scale=1)


@brief
def test_a_group_keeps_the_labels_of_its_rows():
    data = study([80, 60]).sample(frac=1, random_state=1)
    predicted = bgms.bgm_compare(data, group="g", **SHORT).predict(group="y")
    assert predicted.index.equals(data.index[data["g"] == "y"])


@brief
def test_a_comparison_is_stored_continued_and_sent_like_any_fit(tmp_path):
    data = study([80, 60, 70]).replace({"g": {"x": 3, "y": 1, "z": 2.5}})
    options = {**SHORT, "group": "g", "main_difference_selection": True}
    whole = bgms.bgm_compare(data, **{**options, "iter": 200})
    with ThreadPoolExecutor(2) as executor:
        fit = bgms.bgm_compare(data, executor=executor, **options)
    fit.group(1)
    fit.save(tmp_path / "fit.nc")
    for copy in (bgms.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(fit)), fit):
        assert copy.extend(50, display_progress=False).groups == (1, 2.5, 3)
        assert copy.group(1).draws("main").equals(whole.group(1).draws("main"))
        assert copy.settings == whole.settings
    assert fit.settle(display_progress=False, precision=0.1).open_edges(precision=0.1).empty


@brief
def test_labels_may_come_in_any_form():
    data = study([80, 60])
    wanted = bgms.bgm_compare(data, group="g", **SHORT).draws("pairwise")
    untidy = data.assign(g=data["g"].mask(data.index % 50 == 1, " " + data["g"].str.upper()))
    for table, group in [
        (data[NAMES], data["g"].tolist()),
        (data[NAMES], data["g"].to_numpy() == "y"),
        (data, data["g"]),
        (data.astype({"g": "category"}), "g"),
        (untidy, "g"),
    ]:
        assert bgms.bgm_compare(table, group=group, **SHORT).draws("pairwise").equals(wanted)
    assert bgms.bgm_compare(data, group="g", levels={"g": ["y", "x"]}, **SHORT).groups == ("y", "x")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"group": "G"}, "Did you mean 'g'"),
        ({}, {"group": ["x", "y"]}, "2 values, but the data have 100 rows"),
        ({}, {"group": pd.Series(list("xy" * 50))[::-1]}, "in another order"),
        ({"g": "x"}, {}, "1 distinct label"),
        ({"g": ["296.2", "296.20", "300.4", "300.4"] * 25}, {}, "one number in several ways"),
        ({"g": range(100)}, {}, "2 to 20 groups"),
        ({"g": [*"xy" * 49, "x", None]}, {}, "no group in 1 of the rows, first in row 99"),
        ({"g": [1, 2] * 49 + [9, 9]}, {"missing_values": [9]}, "no group in 2 of the rows"),
        ({"g": [*"xy" * 49, "x", "z"]}, {}, "at least 10 usable rows, and 'z' has"),
        ({"a": np.sin(np.arange(100))}, {"main_difference_selection": True}, "discrete variables"),
        ({"a": np.sin(np.arange(100).clip(0, 50))}, {}, "'a' is constant in group 'y'"),
        ({"a": [0, 1] * 25 + [None] * 50}, {"na_action": "impute"}, "no values in group 'y'"),
        ({}, {"levels": {"g": ["x", "w"]}}, "'y', which levels= does not list"),
        ({}, {"difference_scale": 0}, "difference_scale must be above 0"),
        ({}, {"update_method": "gibbs"}, "update_method must be one of"),
        ({}, {"difference_selection": False, "main_difference_selection": True}, "needs"),
    ],
)
def test_what_cannot_be_compared_is_refused(change, options, message):
    with pytest.raises(ValueError, match=message):
        bgms.bgm_compare(study([50, 50]).assign(**change), **{"group": "g", **options, **SHORT})


@brief
def test_doubtful_comparisons_warn():
    data = study([80, 60, 70])
    with pytest.warns(bgms.BgmsWarning, match="depend on the order of the groups"):
        bgms.bgm_compare(data, group="g", difference_family="cauchy", **SHORT)
    data.loc[data["g"] == "y", "b"] = 1
    with pytest.warns(bgms.DataWarning) as caught:
        bgms.bgm_compare(data, group="g", **SHORT)
    assert "'b' is constant in group 'y'" in str(caught[0].message)


def test_each_group_predicts_and_simulates_by_its_own_network(three):
    row = pd.DataFrame({"a": [0], "b": [1], "c": [2], "d": [1]})
    for label in three.groups:
        weights, means = three.group(label).pairwise, three.by_group("main").loc[label, "mean"]
        rest = 2 * weights["a"] @ row.iloc[0]
        odds = np.exp([0, means["a (1)"] + rest, means["a (2)"] + 2 * rest])
        found = three.predict(row, group=label, variables="a")
        np.testing.assert_allclose(found.iloc[0], odds / odds.sum())
        observed = three.group(label).data.values
        simulated = three.simulate(2000, group=label, seed=1)
        error = observed.std(axis=0) * np.sqrt(1 / 2000 + 1 / len(observed))
        assert (abs(simulated.mean() - observed.mean(axis=0)) < 4.5 * error).all()
    assert len(three.predict(group="y")) == 1000


@pytest.mark.parametrize("main_scale", [None, 1])
def test_reweighted_evidence_equals_that_of_a_fit_at_the_other_scale(main_scale):
    options = {"main_difference_selection": True, "main_difference_scale": main_scale, **QUIET}
    data = study([40, 60], last_top_threshold=0)
    fit = bgms.bgm_compare(data, group="g", difference_scale=0.5, **options)
    check = fit.prior_sensitivity_check([0.5, 1, 2], display_progress=False)
    multiple = check.log_bf.columns[10]
    assert 0.5 < multiple < 0.9
    other = bgms.bgm_compare(data, group="g", difference_scale=0.5 * multiple, **options)
    wanted = other.summary().indicator
    error = np.hypot(check.log_bf_mcse[multiple], wanted["se_rb"])
    assert (abs(check.log_bf[multiple] - wanted["log_bf"]) < 4.5 * error).all()
    assert (abs(check.edges["log_bf"] - wanted["log_bf"]) > 4.5 * error).any()
    assert check.preferred_scale is None


def test_the_command_writes_tables_that_name_the_groups(tmp_path, capsys):
    data, out = study([300, 200, 400]).replace({"g": {"x": "=x"}}), tmp_path / "out"
    data.to_csv(tmp_path / "data.csv", index=False)
    command = ["compare", str(tmp_path / "data.csv"), "--iter", "200", "--seed", "1"]
    assert (
        main(
            [
                *command,
                "--group",
                "g",
                "--difference-scale",
                "0.5",
                "--no-report",
                "--out",
                str(out),
            ]
        )
        == 0
    )
    assert "groups =x (300), y (200), z (400)" in capsys.readouterr().out
    fit, table = bgms.load(out / "fit.nc"), pd.read_csv(out / "differences.csv")
    assert fit.settings["difference_scale"] == 0.5
    rows = table[(table["group"] == "z") & (table["reference"] == "'=x") & table["a"].notna()]
    np.testing.assert_allclose(rows["mean"], fit.difference("z", "=x")["mean"])
    assert {"evidence.png", "groups.pdf", "groups.csv"} <= {path.name for path in out.iterdir()}
    assert main([*command, "--group", "G"]) == 1
    assert "--group names 'G', which is not in the data" in capsys.readouterr().err


def test_the_command_keeps_the_groups_that_are_listed(tmp_path, capsys):
    study([300, 200, 400]).replace({"g": {"x": 1, "y": None, "z": 3}}).to_csv(
        tmp_path / "data.csv", index=False
    )
    command = ["compare", str(tmp_path / "data.csv"), "--group", "g", "--iter", "200"]
    assert main(command) == 1
    assert "no group in 200 of the rows" in capsys.readouterr().err
    assert main([*command, "--keep-groups", "1,2"]) == 1
    assert "--keep-groups names '2'" in capsys.readouterr().err
    assert main([*command, "--keep-groups", "1,3", "--seed", "1"]) == 0
    printed = capsys.readouterr().out
    assert "groups 1 (300), 3 (400)" in printed
    assert "We set aside 200 of the file's 900 rows" in printed


def test_the_rows_of_other_groups_are_counted_after_saving(tmp_path):
    study([60, 20, 50]).to_csv(tmp_path / "data.csv", index=False)
    options = {"iter": 20, "warmup": 20, "chains": 1, "seed": 1}
    job = bgms.ComparisonJob(
        tmp_path / "data.csv", group="g", keep_groups=["x", "z"], options=options, overall=False
    )
    job.run(on_warning=lambda _: None).result.save(tmp_path / "fit.nc", data=False)
    methods = bgms.load(tmp_path / "fit.nc").methods()
    assert "20 of the file's 130 rows as outside the compared groups, which left 110." in methods
    assert "Run longer, with a larger number of draws." in methods


def test_reports_say_what_was_compared(two, three):
    assert "groups x (1500), y (2500)" in repr(two)
    assert "Weights at a Bayes factor of 10: 2 different" in repr(two)
    assert "Main effects at a Bayes factor of 10: 1 different" in three._repr_html_()
    assert "a difference (y less x)" in two.methods()
    assert "Of the 4 variables' main effects, 1 were different" in three.methods()
    assert "Baseline weights" in repr(three.summary())
    assert "mean" not in three.edges()
    assert three.structures(1)["edges"].item() == [("a", "c"), ("b", "c"), ("d", "d")]
    assert sorted(three.to_networkx().edges) == [("a", "c"), ("b", "c")]
    with pytest.raises(ValueError, match="group must be one of 'x', 'y', 'z', not None"):
        three.difference()


def test_plots_show_the_tables_on_one_layout(two, three):
    for fit in (two, three):
        evidence, groups = fit.plot(), fit.plot.groups()
        assert evidence.axes[0].get_title() == "2 different (BF ≥ 10)"
        assert groups.axes[-1].get_title() == f"{fit.groups[-1]} (n = 2500)"
        assert evidence.layout.equals(groups.layout)
        assert groups.data.groupby("group").size().nunique() == 1
        shown = fit.plot.intervals(2, group=fit.groups[-1], reference="x").data
        assert shown[["a", "b"]].to_numpy().tolist() == [["a", "c"], ["b", "c"]]
        assert fit.plot.network().data["verdict"].tolist() == ["present"] * 2
        assert fit.plot.centrality_difference(fit.groups[-1], "x").data.index[0] == "a"
    assert [len(fit.plot().axes[0].lines) for fit in (two, three)] == [0, 4]
    assert two.plot.edge("a", "c").data["posterior"].idxmax() == pytest.approx(0.3, abs=0.1)
    with pytest.raises(ValueError, match="more than two groups"):
        three.plot.edge("a", "c")
