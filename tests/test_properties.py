"""Whatever the table and the options: a finite fit, or a clear error."""

import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bgms
from bgms.results.draws import varying


def seeded(examples):
    checks = list(HealthCheck)
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=checks,
    )


COLUMNS = {
    "binary": lambda z, rng: (z > 0).astype(int),
    "rare": lambda z, rng: (z == z.max()).astype(int),
    "yes or no": lambda z, rng: np.where(z > 0.3, "yes", "no"),
    "likert": lambda z, rng: np.digitize(z, [-1, -0.3, 0.3, 1]) + 1,
    "gappy": lambda z, rng: np.array([-3, -2, 1])[np.digitize(z, [-0.5, 0.5])],
    "normal": lambda z, rng: z,
    "huge": lambda z, rng: 1e12 * z + 1e15,
    "tiny": lambda z, rng: 1e-12 * z,
    "outlier": lambda z, rng: np.where(z == z.max(), 1e8, z),
    "cauchy": lambda z, rng: z / rng.normal(size=len(z)),
}


@st.composite
def tables(draw, rows=(2, 3, 6, 25, 150), kinds=tuple(COLUMNS), noises=(1, 0.3, 1e-3)):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    count, noise = draw(st.sampled_from(rows[::-1])), draw(st.sampled_from(noises))
    chosen, shared = (
        draw(st.lists(st.sampled_from(kinds), min_size=2, max_size=5)),
        rng.normal(size=count),
    )
    table = pd.DataFrame(
        {
            f"{kind} {k}": COLUMNS[kind](shared + noise * rng.normal(size=count), rng)
            for k, kind in enumerate(chosen)
        }
    )
    return table.mask(rng.random(table.shape) < draw(st.sampled_from([0, 0, 0.05, 0.4])))


constants = st.sampled_from([1, 0.3, 5, 1e-6, 1e6])
priors = st.one_of(
    st.builds(bgms.normal_prior, constants),
    st.builds(bgms.cauchy_prior, constants),
    st.builds(bgms.beta_prime_prior, constants, constants),
)
options = st.fixed_dictionaries(
    {
        "iter": st.sampled_from([30, 1, 4]),
        "warmup": st.sampled_from([40, 0, 3]),
        "nuts_max_depth": st.sampled_from([5, 1]),
    },
    optional={
        "na_action": st.just("impute"),
        "interaction_prior": priors,
        "threshold_prior": priors,
        "means_prior": priors,
        "precision_scale_prior": st.builds(bgms.gamma_prior, shape=constants, rate=constants),
        "delta": st.sampled_from([0, 3, 1e6]),
        "edge_selection": st.just(False),
        "edge_prior": st.one_of(
            st.builds(bgms.bernoulli_prior, st.sampled_from([0.2, 1e-300, 1 - 1e-16])),
            st.builds(bgms.beta_bernoulli_prior, constants, constants),
            st.builds(bgms.sbm_prior, alpha=constants, dirichlet_alpha=constants),
        ),
        "precision_graph_prior": st.just("joint"),
        "zratio_method": st.sampled_from(["additive", "surface"]),
        "pseudolikelihood_weight": st.sampled_from([1, 1e-9]),
        "standardize": st.just(False),
        "update_method": st.sampled_from(["nuts", "adaptive-metropolis"]),
        "target_accept": st.sampled_from([0.01, 0.999]),
        "learn_mass_matrix": st.just(False),
    },
)


def fit_or_refusal(table, **options):
    """The fit, or None after an error that names a column or an option."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bgms.BgmsWarning)
        try:
            return bgms.bgm(table, **{"seed": 1, "chains": 2, "display_progress": False, **options})
        except (ValueError, RuntimeError) as error:
            message = str(error)
    assert any(
        name in message for name in [*table.columns, *options, "na_action", "_prior", "standardize"]
    ), message
    return None


@seeded(200)
@given(tables(), options)
def test_any_table_and_options_give_a_finite_fit_or_a_clear_error(table, options):
    if (fit := fit_or_refusal(table, **options)) is None:
        return
    edges = fit.edges()
    assert np.isfinite(edges[["mean", "sd", "lower", "upper"]]).all(axis=None)
    assert edges.inclusion_probability.between(0, 1).all()
    assert np.isfinite(edges.log_bf).all() == fit.settings["edge_selection"]
    assert all(np.isfinite(fit.draws(name)).all() for name in varying(fit.posterior))
    assert f"{table.shape[1]} variables" in repr(fit.summary())


@seeded(12)
@given(tables(rows=(150,), kinds=("binary", "likert", "normal", "huge"), noises=(1,)), st.randoms())
def test_permuting_columns_permutes_results(table, random):
    order = random.sample(list(table.columns), table.shape[1])
    fits = [
        fit_or_refusal(data, na_action="impute", chains=4, iter=1000)
        for data in (table, table[order])
    ]
    errors = [fit.posterior.pairs.matrix(fit.summary().indicator["mcse"]) for fit in fits]
    difference = fits[0].inclusion_probability - fits[1].inclusion_probability
    # Near 0 and 1 an error is estimated from a few extreme draws, so one such draw is allowed for.
    assert (difference.abs() <= 4.5 * (errors[0] ** 2 + errors[1] ** 2) ** 0.5 + 4.5 / 4000).all(
        axis=None
    )


@seeded(25)
@given(tables(rows=(25, 150)), options)
def test_saving_and_loading_loses_nothing(tmp_path_factory, table, options):
    if (fit := fit_or_refusal(table, **options)) is None:
        return
    path = tmp_path_factory.mktemp("property") / "fit.nc"
    fit.save(path)
    loaded = bgms.load(path)
    assert loaded.posterior.core.chains() == fit.posterior.core.chains()
    assert loaded.edges().equals(fit.edges())
    assert repr(loaded.summary()) == repr(fit.summary())


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_input_past_a_limit_is_refused_under_a_memory_cap():
    script = """
import resource, numpy as np, bgms
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30,) * 2)
rng = np.random.default_rng(1)
for data, options in [
    (rng.normal(size=(50, 2001)), {}),
    (rng.integers(0, 3, (50, 501)), {}),
    (np.zeros((10_000_001, 2), np.int8), {}),
    (rng.integers(0, 65, (2000, 2)), {"variable_type": "ordinal", "levels": list(range(65))}),
    (rng.normal(size=(50, 300)), {"edge_selection": False}),
    (rng.normal(size=(50, 5)), {"iter": 10**7}),
]:
    try:
        bgms.bgm(data, cores=1, display_progress=False, **options)
    except ValueError as error:
        print(str(error).splitlines()[0])
"""
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=True
    )
    causes = ["2000 columns", "500 discrete", "10000000 rows", "64", "MB of memory", "MB of memory"]
    for cause, line in zip(causes, run.stdout.splitlines(), strict=True):
        assert cause in line
