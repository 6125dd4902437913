"""Every result and plot, on every model, gives an answer or the reason why there is none."""

import functools
import inspect
from itertools import product

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.plots import Drawing, Plots

pytestmark = pytest.mark.filterwarnings("ignore::bgms.BgmsWarning")

COLUMNS = {
    "ordinal": {"PID": "blume-capel", "selfLR": "ordinal", "vote": "binary"},
    "gaussian": {"PID": "continuous", "selfLR": "continuous", "age": "continuous"},
    "mixed": {"PID": "continuous", "vote": "binary", "selfLR": "continuous", "educ": "ordinal"},
    "one of each": {"PID": "ordinal", "selfLR": "continuous"},
}
GRAPHS = {
    "bernoulli": {"edge_prior": bgms.bernoulli_prior()},
    "blocks": {"edge_prior": bgms.sbm_prior()},
    "no selection": {"edge_selection": False, "edge_prior": bgms.sbm_prior()},
}

# What a call needs, and the words in which a fit that lacks it must say so.
REASONS = {
    "selection": "edge_selection=False",
    "blocks": "sbm_prior",
    "discrete pair": "two discrete variables",
    "continuous": "continuous variables",
    "continuous pair": "continuous variables",
    "unordered": "unordered",
}
CALLS = {
    **dict.fromkeys(
        [
            *("settings", "seed", "variables", "warnings", "sample_stats", "summary()"),
            *("inclusion_probability", "pairwise", "edges()", "draws('pairwise')", "methods()"),
            *("standardized", "draws('standardized')", "centrality(scale='standardized')"),
            *("centrality()", "centrality_draws('expected_influence')", "to_networkx()"),
            *("predict()", "simulate(5)", "predictability()", "calibration_check(nrep=5).plot()"),
            "posterior_predictive_check(display_progress=False).summary",
            *("to_arviz()", "_repr_html_()", "__repr__()"),
            *("plot()", "plot.network('median')", "plot.intervals()", "plot.centrality()"),
            *("plot.edge('PID', 'selfLR')", "plot.traces()"),
            *("plot.matrix()", "plot.communities()", "plot.stability('weight')", "plot.ranks()"),
        ]
    ),
    **dict.fromkeys(
        ["median_graph()", "false_edges()", "structures()", "edge_count()", "plot.structures()"],
        "selection",
    ),
    **dict.fromkeys(["clusters()", "plot.clusters()"], "blocks"),
    **dict.fromkeys(["log_odds", "plot.intervals(scale='log_odds')"], "discrete pair"),
    **dict.fromkeys(["precision", "partial_correlations", "residual_variances"], "continuous"),
    "plot.intervals(scale='partial_correlation')": "continuous pair",
    "plot.interaction('PID', 'selfLR')": "unordered",
}


@functools.cache
def fitted(model, graph="bernoulli"):
    types = COLUMNS[model]
    baselines = {name: 3 for name, kind in types.items() if kind == "blume-capel"}
    return bgms.bgm(
        bgms.datasets.anes96()[list(types)][:150],
        variable_type=types,
        baseline_category=baselines or None,
        iter=50,
        warmup=150,
        chains=2,
        seed=1,
        display_progress=False,
        **GRAPHS[graph],
    )


@pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning")
@pytest.mark.parametrize(
    ("model", "graph"), [*product(COLUMNS, ["blocks", "no selection"]), ("mixed", "bernoulli")]
)
def test_every_call_gives_a_result_or_a_reason(model, graph):
    fit, types = fitted(model, graph), list(COLUMNS[model].values())
    continuous = types.count("continuous")
    has = {
        None: True,
        "selection": graph != "no selection",
        "blocks": graph == "blocks",
        "discrete pair": len(types) - continuous > 1,
        "continuous": continuous > 0,
        "continuous pair": continuous > 1,
        "unordered": False,
    }
    for call, need in CALLS.items():
        if not has[need]:
            with pytest.raises(ValueError, match=REASONS[need]):
                eval(f"fit.{call}", {"fit": fit})
            continue
        result = eval(f"fit.{call}", {"fit": fit})
        shown = result.data if isinstance(result, Drawing) else result
        assert shown is not None, call
        if isinstance(shown, pd.DataFrame) and "network" not in call:
            assert shown.notna().to_numpy().any(), call


def test_no_plot_is_left_out():
    for name, _ in inspect.getmembers(Plots, inspect.isfunction):
        assert name.startswith("_") or any(call.startswith(f"plot.{name}(") for call in CALLS)


def test_each_scale_lists_the_pairs_that_have_it():
    fit = fitted("mixed")
    [odds] = fit.edges(scale="log_odds").itertuples()
    assert (odds.a, odds.b, odds.mean) == ("vote", "educ", 2 * fit.pairwise.loc["vote", "educ"])
    assert np.isnan(fit.log_odds.loc["vote", "PID"])
    [partial] = fit.edges(scale="partial_correlation").itertuples()
    assert (partial.a, partial.b) == ("PID", "selfLR")
    assert partial.mean == pytest.approx(fit.draws("partial_correlation").mean().item())
    assert partial.log_bf == fit.edges()["log_bf"][1]
    with pytest.raises(ValueError, match="Only some pairs"):
        fit.plot(scale="log_odds")


@pytest.mark.parametrize(
    ("model", "graph", "said", "unsaid"),
    [
        (
            "ordinal",
            "blocks",
            ["an ordinal Markov", "(1 Blume-Capel, 1 ordinal and 1 binary)", "power 0.5", "block"],
            ["precision", "were standardised", "means"],
        ),
        (
            "gaussian",
            "no selection",
            ["a Gaussian graphical", "standardised", "Gamma(1, rate 1)", "power 0.549", "Gibbs"],
            ["pseudolikelihood", "main effects", "means", "block", "Bayes factor"],
        ),
        (
            "mixed",
            "bernoulli",
            [
                "a mixed Markov",
                "of the discrete variables",
                "means",
                "probability 0.5",
                "normalised",
            ],
            ["block"],
        ),
        (
            "one of each",
            "bernoulli",
            ["a mixed Markov"],
            ["pseudolikelihood", "normalised", "tilted"],
        ),
    ],
)
def test_the_methods_paragraph_states_what_applies_and_no_more(model, graph, said, unsaid):
    paragraph = fitted(model, graph).methods()
    assert [words for words in [*said, "All 150 rows", "seed 1"] if words not in paragraph] == []
    assert [words for words in unsaid if words in paragraph] == []


def test_the_methods_paragraph_owns_up_to_lost_rows_and_short_runs():
    table = bgms.datasets.anes96()[["PID", "selfLR"]][:100].astype(float)
    table.loc[:4, "PID"] = table.loc[:1, "selfLR"] = np.nan
    dropped, imputed = (
        bgms.bgm(table, na_action=action, iter=10, seed=1, display_progress=False).methods()
        for action in ("listwise", "impute")
    )
    assert "95 of the 100 rows" in dropped
    assert "98 of the 100 rows" in imputed
    assert "(3 in all) were imputed" in imputed
    assert "Not all convergence checks were passed" in dropped
