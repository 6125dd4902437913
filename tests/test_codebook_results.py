"""A codebook's labels and scales reach every result, and a fit keeps it."""

import html

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import bgms
from bgms.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")
QUICK = {"iter": 150, "warmup": 150, "chains": 2, "seed": 1, "display_progress": False}
ITEMS = ["GAD1", "GAD2", "GAD3", "PHQ1", "PHQ2", "PHQ3"]
LABELS = ["nervous", "=worry", "<tense>", "sad", "tired", "slow"]


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(1)
    latent = rng.normal(size=(300, 6)) + rng.normal(size=(300, 2)).repeat(3, axis=1)
    return pd.DataFrame(np.digitize(latent, [-1, 0, 1]), columns=ITEMS).assign(
        arm=["a", "b"] * 150, nurse=rng.choice(["Private A", "Private B", "Private C"], 300)
    )


@pytest.fixture(scope="module")
def book(survey):
    book = bgms.codebook(survey)
    book.loc[ITEMS, "label"] = LABELS
    book.loc["GAD1", "question"] = "How often were you nervous?"
    book.loc["nurse", "levels"] = "Private A < Private B < Private C"
    return book


@pytest.fixture(scope="module")
def fit(survey, book):
    return bgms.bgm(survey, codebook=book, **QUICK)


def words(drawing):
    return " ".join(text.get_text() for text in drawing.figure.findobj(Text))


def test_tables_keep_the_names_and_have_the_labels_beside_them(fit):
    edges, labels = fit.edges(), dict(zip(ITEMS, LABELS, strict=True))
    assert list(fit.pairwise) == ITEMS
    assert all(edges[end].map(labels).equals(edges[f"{end}_label"]) for end in "ab")
    assert fit.centrality()["label"].to_dict() == fit.variables["label"].to_dict() == labels
    assert "nervous" in repr(fit)


@pytest.mark.parametrize(
    "plot", ["network", "matrix", "intervals", "centrality", "stability", "ranks", "communities"]
)
def test_figures_show_the_labels_and_no_name(fit, plot):
    shown = words(getattr(fit.plot, plot)())
    assert all(label in shown for label in LABELS)
    assert not any(name in shown for name in ITEMS)


def test_scales_are_the_default_groups(fit):
    scales = {"GAD": ITEMS[:3], "PHQ": ITEMS[3:]}
    assert fit.centrality("bridge_strength").equals(
        fit.centrality("bridge_strength", groups=scales)
    )
    assert words(fit.plot.network()) == words(fit.plot.network(groups=scales))
    assert "PHQ" in words(fit.plot.network())


def test_labels_that_coincide_and_a_guessed_order_are_spelled_out(survey, book):
    table = survey.assign(smokes=np.where(survey["PHQ1"] + survey["GAD1"] > 3, "Ya", "Tidak"))
    edited = book.copy()
    edited.loc["smokes", "role"], edited.loc["GAD2", "label"] = "variable", "nervous"
    labels = bgms.bgm(table.drop(columns="PHQ1"), codebook=edited.drop("PHQ1"), **QUICK).variables
    assert labels["label"][["GAD1", "smokes"]].tolist() == ["nervous (GAD1)", "smokes: Ya"]


@pytest.mark.parametrize("data", [True, False])
def test_a_saved_fit_keeps_its_codebook(fit, survey, data, tmp_path):
    fit.save(tmp_path / "fit.nc", data=data)
    loaded = bgms.load(tmp_path / "fit.nc")
    assert loaded.codebook.equals(fit.codebook)
    assert loaded.edges().equals(fit.edges())
    assert bgms.bgm(survey, **loaded.settings, display_progress=False).edges().equals(fit.edges())


@pytest.mark.parametrize("command", [["fit"], ["compare", "--group", "arm", "--no-overall"]])
def test_a_folder_has_the_codebook_that_repeats_it(survey, book, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey.to_csv("survey.csv", index=False)
    book.to_csv("book.csv")
    run = [*command, "survey.csv", "--iter", "150", "--seed", "1", "--quiet", "--codebook"]
    assert main([*run, "book.csv", "--out", "first"]) == 0
    assert main([*run, "first/codebook.csv", "--out", "second", "--no-report"]) == 0
    first, second = (pd.read_csv(f"{folder}/edges.csv") for folder in ("first", "second"))
    assert first.equals(second)
    assert first["b_label"][0] == "'=worry"
    page = (tmp_path / "first/report.html").read_text(encoding="utf-8")
    assert "How often were you nervous?" in page
    assert html.escape("<tense>") in page
    assert "<tense>" not in page
    assert not any(b"Private" in file.read_bytes() for file in (tmp_path / "first").iterdir())
