"""Unordered categories as variables of a network."""

import itertools

import numpy as np
import pandas as pd
import pytest
from figures import faults
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb

import bgms
from bgms.cli import main
from bgms.plots.canvas import SIGNS
from validation import unordered as study
from validation.levels import LevelNetwork

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

QUIET = {"seed": 1, "display_progress": False}
SHORT = {"iter": 150, "warmup": 150, "chains": 2, **QUIET}
FAITHS, REGIONS = ["none", "catholic", "protestant", "jewish"], ["north", "south", "west"]
TYPES = {"faith": "unordered", "region": "unordered"}
# The shift in the score at each faith.
SHIFTS = np.array([0.0, 0.6, -0.3, 1.0])
# So many standard errors are passed by chance once in 150,000.
ERRORS = 4.5


@pytest.fixture(scope="module")
def network():
    """region – faith – attend – smokes."""
    rng = np.random.default_rng(1)
    u = study.scores([4, 3, 3, 2], 2, rng)
    blocks = {(0, 1): 0.25 * rng.normal(size=(3, 2)), (0, 2): 0.3 * rng.normal(size=(3, 1))}
    mains = [np.array([0, -0.3, 0.2, -1]), np.zeros(3), np.zeros(3), np.zeros(2)]
    return LevelNetwork(mains, u, blocks | {(2, 3): np.array([[-0.4]])})


@pytest.fixture(scope="module")
def survey(network):
    rng = np.random.default_rng(2)
    faith, region, attend, smokes = network.simulate(1200, rng).to_numpy().T
    columns = {"faith": np.take(FAITHS, faith), "region": np.take(REGIONS, region)}
    score = 50 + 10 * (SHIFTS[faith] + rng.normal(size=len(faith)))
    return pd.DataFrame(columns | {"attend": attend, "smokes": smokes, "score": score})


@pytest.fixture(scope="module")
def fit(survey):
    return bgms.bgm(survey, variable_type=TYPES, iter=600, **QUIET)


def by_pair(edges):
    return edges.set_index(["a", "b"])


def assert_near(table, wanted, error="sd"):
    assert (abs(table["mean"] - wanted) <= ERRORS * table[error]).all(), table.assign(x=wanted)


def test_bayes_factors_equal_those_of_importance_sampling():
    found = study.beside_importance_sampling(40, 8000, 2000)
    errors = np.hypot(found["log_bf_mcse"], found["error"])
    assert (errors < 0.07).all()
    assert (abs(found["log_bf"] - found["wanted"]) < ERRORS * errors).all()


def test_the_edges_are_found_and_those_of_unordered_variables_have_no_sign(fit):
    edges = by_pair(fit.edges())
    wanted = [("faith", "region"), ("faith", "attend"), ("faith", "score"), ("attend", "smokes")]
    assert edges.index[edges["verdict"] == "present"].tolist() == wanted
    assert edges["signed"].tolist() == [a not in TYPES for a, _ in edges.index]
    assert (edges.loc[~edges["signed"], "lower"] >= 0).all()
    assert by_pair(fit.edges(scale="log_odds")).index.tolist() == [("attend", "smokes")]
    assert not fit.warnings
    assert not fit.to_networkx()["faith"]["region"]["signed"]


def test_sizes_are_the_partial_canonical_correlations(network, survey):
    fit = bgms.bgm(survey.drop(columns="score"), variable_type=TYPES, **SHORT)
    edges = fit.edges().iloc[:2]
    assert_near(edges, [network.size(0, 1), network.size(0, 2)])
    assert (edges["sd"] < 0.05).all()


def test_each_level_leans_as_it_was_made_to(fit, network, survey):
    shares = [survey[name].value_counts(normalize=True) for name in TYPES]
    down, across = shares[0][FAITHS].to_numpy(), shares[1][REGIONS].to_numpy()
    assert_near(fit.interaction("faith", "score").loc[FAITHS], SHIFTS - down @ SHIFTS)
    steps = np.diff(network.coupling(0, 2))[:, 0]
    assert_near(fit.interaction("attend", "faith").loc[FAITHS], steps - down @ steps)
    cells = network.coupling(0, 1) - down @ network.coupling(0, 1)
    table = fit.interaction("faith", "region")
    cells = (cells - (cells @ across)[:, None]).ravel()
    assert_near(table.loc[list(itertools.product(FAITHS, REGIONS))], cells)
    turned = fit.interaction("region", "faith")["mean"].unstack()
    pd.testing.assert_frame_equal(turned.T, table["mean"].unstack())
    with pytest.raises(ValueError, match="Neither 'attend' nor 'score' is unordered"):
        fit.interaction("attend", "score")


def test_renaming_and_reordering_levels_changes_nothing(fit, survey):
    names = dict(zip(FAITHS, [30, 10, 40, 20], strict=True))
    other = survey.assign(faith=survey["faith"].map(names))
    again = bgms.bgm(
        other, variable_type=TYPES, levels={"region": REGIONS[::-1]}, iter=600, **QUIET
    )
    first, second = (x.summary().standardized for x in (fit, again))
    clear = first["lower"] * first["upper"] > 0
    both = first.assign(mcse=np.hypot(first["mcse"], second["mcse"]))
    assert_near(both[clear], second["mean"][clear], "mcse")
    first, second = (x.edges()[~clear.to_numpy()] for x in (fit, again))
    errors = np.hypot(first["log_bf_mcse"], second["log_bf_mcse"])
    assert (abs(first["log_bf"] - second["log_bf"]) < ERRORS * errors).all()
    first = fit.interaction("faith", "score").rename(names)
    second = again.interaction("faith", "score").loc[first.index]
    assert_near(first.assign(mcse=np.hypot(first["mcse"], second["mcse"])), second["mean"], "mcse")


def test_two_labels_give_the_fit_of_a_binary_variable(survey):
    data = survey[["attend", "smokes", "score"]].assign(
        score=lambda x: x["score"] + 5 * x["smokes"]
    )
    binary = bgms.bgm(data, **SHORT)
    typed = bgms.bgm(data, variable_type={"smokes": "unordered"}, **SHORT)
    pd.testing.assert_frame_equal(typed.edges(), binary.edges())
    step = typed.interaction("smokes", "attend")["mean"].diff().iloc[-1]
    assert step == pytest.approx(binary.log_odds.loc["attend", "smokes"])
    shift = typed.interaction("score", "smokes")
    assert_near(
        shift,
        0.5
        / data.groupby("smokes")["score"].std().mean()
        * 10
        * (shift.index - data["smokes"].mean()),
    )


def test_expected_influence_leaves_out_what_has_no_sign_and_says_so(fit):
    sizes = fit.standardized.abs().sum()
    assert fit.centrality()["mean"]["faith"] == pytest.approx(sizes["faith"])
    influence, ordered = fit.centrality("expected_influence"), ["attend", "smokes", "score"]
    assert influence.loc[list(TYPES)].isna().all(axis=None)
    wanted = fit.standardized.loc[ordered, ordered].sum()
    assert influence["mean"][ordered].tolist() == pytest.approx(wanted.tolist())
    assert "without the edges that have no sign" in influence.attrs["scale"]
    assert influence["p_most_central"].sum() == pytest.approx(1)
    ranks = fit.stability("expected_influence").ranks
    assert sorted(ranks.index) == sorted(ordered)
    assert ranks["worst_rank"].max() == len(ordered)


@pytest.mark.parametrize("options", [{}, {"moderators": "smokes"}])
def test_the_sensitivity_check_agrees_with_a_fit_under_a_wider_slab(survey, options):
    data = survey[["region", "attend", "smokes"]][:80]
    options = options | {"variable_type": {"region": "unordered"}, "chains": 2, **QUIET}
    check = bgms.bgm(data, iter=1000, **options).prior_sensitivity_check(
        anchors=[2], display_progress=False
    )
    multiple = check.log_bf.columns[check.log_bf.shape[1] // 2]
    options["interaction_prior"] = bgms.cauchy_prior(0.1 * multiple, standardized=True)
    options |= {"moderation_scale": 0.1 * multiple} if "moderators" in options else {}
    wider = bgms.bgm(data, iter=1000, **options).edges()
    found, error = (x[multiple].to_numpy()[: len(wider)] for x in (check.log_bf, check.log_bf_mcse))
    assert (abs(found - wider["log_bf"]) < ERRORS * np.hypot(error, wider["log_bf_mcse"])).all()


def test_figures_give_an_edge_without_a_sign_its_own_colour(fit):
    drawing = fit.plot.network()
    [lines] = [x for x in drawing.figure.findobj(LineCollection) if len(x.get_paths()) == 4]
    colours = [tuple(colour[:3]) for colour in lines.get_colors()]
    assert colours.count(to_rgb(SIGNS["no sign"])) == 3
    assert to_rgb(SIGNS["negative"]) in colours
    others = fit.plot.matrix(), fit.plot.intervals(), fit.plot.interaction("faith", "region")
    assert not [fault for x in (drawing, *others) for fault in faults(x.figure)]


def test_predictions_and_simulated_rows_follow_the_data(fit, survey):
    shares = fit.predict(variables="faith")["faith"]
    observed = pd.get_dummies(survey["faith"])[shares.columns]
    misses = (observed - shares).groupby(survey["region"])
    assert (misses.mean().abs() < ERRORS * misses.sem()).all(axis=None)
    accuracy = (fit.predict(variables="faith", type="response")["faith"] == survey["faith"]).mean()
    row = fit.predictability(ndraws=50).loc["faith"]
    assert row["baseline"] == pytest.approx(observed.mean().max())
    assert row["lower"] < (accuracy - row["baseline"]) / (1 - row["baseline"]) < row["upper"]
    rows = fit.simulate(2000, seed=1)
    assert not rows["faith"].cat.ordered
    real, made = (x.groupby(x["faith"].astype(str))["score"] for x in (survey, rows))
    assert (abs(real.mean() - made.mean()) < ERRORS * np.hypot(real.sem(), made.sem())).all()


def test_a_covariate_takes_away_the_edge_that_it_made():
    rng = np.random.default_rng(3)
    age = rng.normal(size=1000)
    status = np.argmax(np.outer(age, [-1, 0, 1]) + rng.gumbel(size=(1000, 3)), axis=1)
    data = pd.DataFrame({"status": status, "y": age + rng.normal(size=1000), "age": age})
    options = {"variable_type": {"status": "unordered"}, **SHORT}
    assert bgms.bgm(data[["status", "y"]], **options).edges()["verdict"][0] == "present"
    fit = bgms.bgm(data, covariates="age", covariate_shape="linear", **options)
    assert fit.edges()["verdict"][0] != "present"
    effects = fit.covariate_effects()
    assert effects["variable"].tolist() == ["status (0)", "status (1)", "status (2)", "y"]
    assert_near(effects, [*(np.arange(3) - status.mean()), 1])


def test_rows_that_are_given_twice_count_once_as_clusters(survey):
    part = survey[:400]
    options = {"variable_type": TYPES, **SHORT}
    twice = bgms.bgm(pd.concat([part, part]), cluster=np.tile(range(400), 2), **options)
    assert twice.design_effect == pytest.approx(2, rel=0.01)
    first, second = (x.interaction("faith", "score") for x in (bgms.bgm(part, **options), twice))
    assert_near(first.assign(mcse=np.hypot(first["mcse"], second["mcse"])), second["mean"], "mcse")


@pytest.mark.parametrize("keeps_rows", [True, False])
def test_every_option_together_survives_saving(survey, tmp_path, keeps_rows):
    rng = np.random.default_rng(4)
    data = survey[:400].mask(rng.random((400, 5)) < 0.05).assign(age=rng.normal(size=400))
    data.loc[7, "faith"] = "jain"
    options = {"variable_type": TYPES, "covariates": "age", "na_action": "impute", **SHORT}
    options |= {"weights": rng.uniform(1, 2, 400), "cluster": np.arange(400) // 2}
    options |= {"forced_edges": [("region", "score")], "forbidden_edges": [("faith", "smokes")]}
    fit = bgms.bgm(data, **options)
    edges = by_pair(fit.edges())
    assert edges["lower"]["region", "score"] > 0 == edges["upper"]["faith", "smokes"]
    assert fit.interaction("faith", "score")["mean"].isna().loc[lambda x: x].index == ["jain"]
    fit.save(tmp_path / "fit.nc", data=keeps_rows)
    loaded = bgms.load(tmp_path / "fit.nc")
    for read in (
        lambda x: x.edges(),
        lambda x: x.interaction("faith", "region"),
        lambda x: x.covariate_effects(),
        lambda x: x.predict(data.dropna()),
    ):
        pd.testing.assert_frame_equal(read(loaded), read(fit))
    if keeps_rows:
        loaded.extend(20, display_progress=False)
        longer = bgms.bgm(data, **options | {"iter": 170})
        pd.testing.assert_frame_equal(loaded.edges(), longer.edges())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"likelihood": "exact"}, "takes no unordered variables"),
        ({"threshold_prior": bgms.normal_prior()}, "which of its labels comes first"),
        ({"interaction_prior": bgms.beta_prime_prior()}, "the order of its labels"),
        ({"standardize": False}, "no meaning with unordered variables"),
    ],
)
def test_options_that_do_not_go_with_them_are_refused(survey, options, message):
    with pytest.raises(ValueError, match=message):
        bgms.bgm(survey, variable_type=TYPES, **options, **SHORT)


def test_other_models_refuse_them_by_name(survey):
    discrete = survey.drop(columns="score")
    for refused in (
        lambda: bgms.bgm_compare(
            discrete, group="smokes", main_difference_selection=True, variable_type=TYPES
        ),
        lambda: bgms.bgm_temporal(survey.assign(t=range(1200)), time="t", variable_type=TYPES),
    ):
        with pytest.raises(ValueError, match=r"faith. is unordered"):
            refused()


def test_columns_that_cannot_be_such_variables_are_refused(survey):
    with pytest.raises(bgms.DataError, match=r"no known order(?s:.*)\"unordered\""):
        bgms.bgm(survey)
    with pytest.raises(bgms.DataError, match="'score' has 1200 labels in 1200 rows"):
        bgms.bgm(survey, variable_type=TYPES | {"score": "unordered"})
    with pytest.raises(bgms.DataError, match="'believes' follows from 'faith'"):
        bgms.bgm(survey.assign(believes=survey["faith"] != "none"), variable_type=TYPES)


def test_the_command_takes_them_from_a_codebook_and_reports_them(survey, tmp_path):
    survey[:400].to_csv(tmp_path / "survey.csv", index=False)
    book = bgms.codebook(survey)
    assert (book["role"] == "variable").all()
    assert "taken as unordered" in book["doubt"]["faith"]
    assert book.index[book["type"] == "unordered"].tolist() == list(TYPES)
    book.to_csv(tmp_path / "book.csv")
    arguments = ["fit", tmp_path / "survey.csv", "--codebook", tmp_path / "book.csv"]
    arguments += ["--out", tmp_path / "out", "--iter", 150, "--chains", 2, "--seed", 1]
    assert not main(list(map(str, arguments)))
    table = pd.read_csv(tmp_path / "out/interactions.csv")
    wanted = bgms.load(tmp_path / "out/fit.nc").interaction("faith", "score")["mean"]
    found = table.query("a == 'faith' and b == 'score'").set_index("a_level")["mean"]
    assert found.to_dict() == pytest.approx(wanted.to_dict(), abs=1e-4)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Unordered variables" in page
    assert "faith: jewish" in page
    assert "without a sign" in page
    assert "spherical prior" in (tmp_path / "out/methods.txt").read_text(encoding="utf-8")


def test_a_codebook_leaves_out_names_and_labels_beside_a_block(survey):
    rng = np.random.default_rng(5)
    names = bgms.codebook(survey[:200].assign(name=rng.choice(list("abcdefghijklmno"), 200)))
    assert names["role"]["name"] == "unused"
    assert names["type"]["faith"] == "unordered"
    items = {f"item{k}": rng.binomial(3, 0.2 + 0.15 * survey["attend"]) for k in range(4)}
    assert bgms.codebook(survey.assign(**items))["role"]["faith"] == "unused"


@pytest.fixture(scope="module")
def regions():
    """Four people in the west, and one on the isles, whose answer is far out."""
    rng = np.random.default_rng(1)
    labels = np.repeat(["north", "south", "east", "west", "isles"], [100, 90, 5, 4, 1])
    y = rng.normal(size=200) + (labels == "south") + 4 * (labels == "isles")
    return pd.DataFrame({"region": labels, "y": y, "age": rng.normal(size=200)})


@pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")
def test_shared_draws_do_not_tell_who_has_a_level_of_few_people(regions, tmp_path):
    def shared(table):
        options = {"variable_type": {"region": "unordered"}, "covariates": "age", "iter": 500}
        bgms.bgm(table, **options, **QUIET).save(tmp_path / "fit.nc", data=False)
        return bgms.load(tmp_path / "fit.nc")

    traded = regions.copy()
    traded.loc[[195, 199], "region"] = ["isles", "west"]
    first, second = shared(regions), shared(traded)
    for block in ("contrast_weight", "contrast_covariate_effect"):
        # Medians, since a weight that only its Cauchy prior holds has no mean.
        draws = [x.draws(block).to_numpy().reshape(4 * 500, -1) for x in (first, second)]
        gaps = (draws[0] > np.median(draws[1], axis=0)).mean(axis=0) - 0.5
        assert (abs(gaps) < ERRORS * 0.5 * np.sqrt(2 / 1000)).all()

    table = first.interaction("region", "y")
    assert set(table.index[table["mean"].isna()]) == {"west", "isles"}
    assert set(table["note"][["west", "isles"]]) == {"too few people for a lean"}
    assert table["lower"]["south"] > 0 > table["upper"]["north"]
    effects = first.covariate_effects().set_index("variable")
    assert set(effects.index[effects["mean"].isna()]) == {"region (west)", "region (isles)"}
    assert len(first.plot.interaction("region", "y").data) == 3
    assert "fewer than five people" in first.methods()
    # Each such level keeps its share.
    shares = first.predict(regions, "region")["region"].mean()
    assert 2 < 200 * shares["west"] < 6


@pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")
def test_a_level_is_rare_by_the_people_that_it_has_in_each_group(regions):
    options = {"variable_type": {"region": "unordered"}, **SHORT}
    table = regions[["region", "y"]]
    arm = np.where((np.arange(200) % 2 == 0) & (np.arange(200) > 5), "a", "b")
    arm[106:] = np.where(table["region"][106:] == "south", "b", "a")
    fit = bgms.bgm_compare(table.assign(arm=arm), group="arm", **options)
    known = [x.interaction("region", "y").dropna().index for x in (*map(fit.group, "ab"), fit)]
    assert list(map(set, known)) == [{"north", "east"}, {"north", "south"}, {"north"}]
    # The five rows of the east are of three people.
    twice = bgms.bgm(table, cluster=np.arange(200) // 2, **options)
    assert set(twice.interaction("region", "y").dropna().index) == {"north", "south"}


@pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")
def test_a_variable_with_one_common_level_stops_nothing_and_shows_nothing(regions, tmp_path):
    table = regions[~regions["region"].isin(["south", "east"])]
    options = {"variable_type": {"region": "unordered"}, "covariates": "age", **SHORT}
    fit = bgms.bgm(table, weights=np.linspace(1, 2, len(table)), **options)
    edge = fit.edges().iloc[0]
    assert edge["verdict"] == "undecided"
    assert abs(edge["log_bf"]) < ERRORS * edge["log_bf_mcse"] + 1e-6
    page = fit.report(tmp_path / "report.html", checks=False, display_progress=False)
    assert "too few people for a lean" in page.read_text(encoding="utf-8")
