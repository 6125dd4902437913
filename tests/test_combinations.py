"""Random combinations of models and options, through fit, save, load, extend and report.

A combination follows from its number alone. To try more of them, each with a report and its checks:

    BGMS_COMBINATIONS=100:400 pytest tests/test_combinations.py -n 2
"""

import os
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest

import bgms
from bgms.results.draws import varying

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning", "ignore::bgms.DataWarning")

ROWS, DRAWS = 240, 50
# The kinds of the columns a, b, c and d.
MODELS = {
    "ordinal": ["ordinal", "binary", "ordinal", "ordinal"],
    "blume-capel": ["blume-capel", "binary", "blume-capel", "ordinal"],
    "continuous": ["normal"] * 4,
    "ranked": ["skewed", "normal", "skewed", "normal"],
    "heaped": ["heaped", "normal", "normal", "heaped"],
    "mixed": ["normal", "ordinal", "normal", "binary"],
    "mixed of all kinds": ["heaped", "blume-capel", "skewed", "binary"],
    "exact": ["ordinal", "binary", "blume-capel", "ordinal"],
    "exact and mixed": ["ordinal", "normal", "binary", "ordinal"],
}
MARGINS = {
    "binary": lambda z: (z > 0.2).astype(float),
    "ordinal": lambda z: np.digitize(z, [-0.4, 0.6]).astype(float),
    "blume-capel": lambda z: np.digitize(z, [-0.8, 0, 0.8]).astype(float),
    "normal": lambda z: 50 + 10 * z,
    "skewed": np.exp,
    "heaped": lambda z: np.maximum(z + 0.4, 0),
}

CHOSEN = os.environ.get("BGMS_COMBINATIONS")
NUMBERS = range(*map(int, CHOSEN.split(":"))) if CHOSEN else range(4 * len(MODELS))
# A report takes far longer than all else.
REPORTED = NUMBERS if CHOSEN else NUMBERS[::5]


@dataclass(frozen=True)
class Combination:
    number: int
    model: str
    groups: int
    covariates: tuple[str, ...]
    options: tuple[str, ...]

    @classmethod
    def drawn(cls, number):
        """The models take turns, and all else is drawn."""
        rng, model = np.random.default_rng(number), list(MODELS)[number % len(MODELS)]

        def some(chance, *names):
            return tuple(name for name in names if rng.random() < chance)

        # The exact likelihood refuses groups and covariates, so it gets them less often.
        chance = 0.1 if model.startswith("exact") else 0.3
        groups = int(rng.choice([1, 2, 3], p=[1 - 2 * chance, chance, chance]))
        covariates = some(chance, "numeric", "curved", "unordered")
        options = some(0.5, "weights", "cluster", "known", "impute")
        return cls(number, model, groups, covariates, options)

    def __str__(self):
        parts = self.number, self.model, f"{self.groups} groups", *self.covariates, *self.options
        return ", ".join(map(str, parts))

    @property
    def has_meaning(self):
        return not (self.model.startswith("exact") and (self.groups > 1 or self.covariates))

    def table(self):
        rng, rows = np.random.default_rng([self.number, 1]), ROWS * self.groups
        design = pd.DataFrame(
            {
                "numeric": rng.normal(40, 10, rows),
                "curved": rng.uniform(-2, 2, rows),
                "unordered": rng.permutation(np.resize(["north", "east", "west"], rows)),
                "wt": rng.lognormal(0, 0.3, rows),
                "school": rng.permutation(np.arange(rows) // 4),
                "arm": np.resize(["usual care", "drug", "therapy"][: self.groups], rows),
            }
        )
        effects = {
            "numeric": 0.03 * (design["numeric"] - 40),
            "curved": 0.5 * (design["curved"] ** 2 - 4 / 3),
            "unordered": design["unordered"].map({"north": -0.4, "east": 0.4, "west": 0}),
        }
        shift = sum((effects[name].to_numpy() for name in self.covariates), np.zeros(rows))
        if "cluster" in self.options:
            shift = shift + rng.normal(0, 0.3, rows)[design["school"]]
        chain = 0.5 ** abs(np.subtract.outer(range(4), range(4)))
        latent = rng.multivariate_normal(np.zeros(4), chain, rows).T + shift
        columns = zip("abcd", MODELS[self.model], latent, strict=True)
        table = pd.DataFrame({name: MARGINS[kind](z) for name, kind, z in columns})
        if "impute" in self.options:
            table = table.mask(rng.random(table.shape) < 0.05)
        return table.join(design)

    def fit(self, **run):
        kinds = dict(zip("abcd", MODELS[self.model], strict=True))
        scales = [name for name, kind in kinds.items() if kind == "blume-capel"]
        keywords = {"columns": list(kinds), "seed": self.number, "chains": 2, "warmup": 150}
        if scales:
            keywords["variable_type"] = dict.fromkeys(scales, "blume-capel")
            keywords["baseline_category"] = dict.fromkeys(scales, 1)
        if self.covariates:
            keywords["covariates"] = list(self.covariates)
        if self.model.startswith("exact"):
            keywords["likelihood"] = "exact"
        by_option = {
            "weights": {"weights": "wt"},
            "cluster": {"cluster": "school"},
            "known": {"forced_edges": [("a", "b")], "forbidden_edges": [("a", "d")]},
            "impute": {"na_action": "impute"},
        }
        for option in self.options:
            keywords |= by_option[option]
        call = bgms.bgm if self.groups == 1 else partial(bgms.bgm_compare, group="arm")
        return call(self.table(), display_progress=False, **keywords, **run)


def cases(numbers, *, has_meaning=True):
    drawn = map(Combination.drawn, numbers)
    chosen = [case for case in drawn if case.has_meaning == has_meaning]
    return pytest.mark.parametrize("case", chosen, ids=str)


def networks(fit):
    return [fit.group(name) for name in fit.groups] if isinstance(fit, bgms.Comparison) else [fit]


def assert_same_results(found, wanted):
    pd.testing.assert_frame_equal(found.edges(), wanted.edges(), check_exact=True)
    pd.testing.assert_frame_equal(found.variables, wanted.variables)
    summary = found.summary()
    for name, table in wanted.summary().items():
        if name.startswith("covariate"):
            # A group's effects pass through its units, and so round otherwise without its rows.
            np.testing.assert_allclose(summary[name][["mean", "sd"]], table[["mean", "sd"]], 1e-9)
        else:
            pd.testing.assert_frame_equal(summary[name], table, check_exact=True)
    for name in varying(wanted.posterior):
        assert found.draws(name).identical(wanted.draws(name))
    for one, other in zip(networks(found), networks(wanted), strict=True):
        pd.testing.assert_frame_equal(one.edges(), other.edges(), check_exact=True)
    assert (found.design_effect, found.methods()) == (wanted.design_effect, wanted.methods())


def reloaded(fit, path, **options):
    fit.save(path, **options)
    return bgms.load(path)


@cases(NUMBERS)
def test_a_saved_fit_has_its_results_and_goes_on_as_one_long_run(case, tmp_path):
    half = case.fit(iter=DRAWS)
    if "known" in case.options:
        verdicts = half.edges().set_index(["a", "b"])["verdict"]
        assert [verdicts["a", "b"], verdicts["a", "d"]] == ["forced", "forbidden"]

    shared = reloaded(half, tmp_path / "shared.nc", data=False)
    assert_same_results(shared, half)
    with pytest.raises(ValueError, match="saved without"):
        shared.extend(iter=DRAWS, display_progress=False)

    loaded = reloaded(half, tmp_path / "fit.nc")
    assert_same_results(loaded, half)
    assert loaded.settings == half.settings
    loaded.extend(iter=DRAWS, display_progress=False)
    assert_same_results(loaded, case.fit(iter=2 * DRAWS))


@cases(NUMBERS)
def test_a_loaded_fit_predicts_and_simulates_rows_like_its_own(case, tmp_path):
    fit, table = case.fit(iter=DRAWS), case.table()
    network, loaded = networks(fit)[-1], networks(reloaded(fit, tmp_path / "fit.nc"))[-1]
    rows = table[table["arm"] == network.label] if case.groups > 1 else table
    predicted = loaded.predict(rows.dropna())
    assert predicted.notna().all(axis=None)
    assert predicted.equals(network.predict(rows.dropna()))

    simulated = loaded.simulate(4000, seed=1)
    assert simulated.equals(network.simulate(4000, seed=1))
    # These are the data's own means, so weights and missing cells move them by less than their
    # standard error.
    for name in "abcd":
        assert abs(simulated[name].astype(float).mean() - rows[name].mean()) < 2 * rows[name].sem()


@cases(REPORTED)
def test_the_report_of_a_loaded_fit_has_all_its_parts(case, tmp_path):
    fit = reloaded(case.fit(iter=DRAWS), tmp_path / "fit.nc")
    page = fit.report(tmp_path / "report.html", display_progress=False).read_text("utf-8")
    assert "could not be" not in page
    assert page.count("data sets that the network made") == case.groups


@cases(NUMBERS, has_meaning=False)
def test_a_combination_without_meaning_is_refused_before_sampling(case):
    with pytest.raises(ValueError, match=r'"exact" cannot (compare groups|take covariates)'):
        case.fit(progress_callback=lambda *_: pytest.fail("It began to sample."))
