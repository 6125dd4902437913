"""The proposed codebook has the items and no bookkeeping, says why, and fits as it stands."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

import bgms
from bgms.data import code_table

ROWS = 600
PAIN = ["ei lainkaan", "vähän", "melko paljon", "paljon"]


def draw(seed=0):
    return np.random.default_rng(seed)


def scale(names, points=4, first=0, rows=ROWS, seed=0):
    """Items of one trait, of which the second is reversed."""
    keys = np.where(np.arange(len(names)) == 1, -1, 1)
    latent = draw(seed).normal(size=(rows, 1)) * keys + draw(seed + 50).normal(
        size=(rows, len(keys))
    )
    return pd.DataFrame(
        first + np.digitize(latent, np.linspace(-2, 2, points + 1)[1:-1]), columns=names
    )


def numbered(stem, count):
    return [f"{stem}{k}" for k in range(1, count + 1)]


def export():
    pages = pd.DataFrame(draw(1).integers(4, 70, (ROWS, 3)), columns=numbered("seite", 3))
    flags = pd.DataFrame(draw(2).random((ROWS, 3)) < 0.7, columns=["mobil", "fertig", "lose"]) * 1
    before = {"nr": range(ROWS), "tag": pd.date_range("2031", periods=ROWS), "form": "web"}
    parts = [scale(numbered("uni", 4)), pages, scale(numbered("ilo", 5), 7, 1, seed=3), flags]
    table = pd.concat([pd.DataFrame(before), *parts], axis=1)
    table.loc[::40, "ilo2"], table.loc[::55, "uni3"] = -77, 9
    return table.assign(alter=draw(4).integers(18, 80, ROWS), schule=draw(5).integers(1, 6, ROWS))


def variables(book):
    return list(book.index[book["role"] == "variable"])


def refusal(data, **options):
    with pytest.raises(bgms.DataError) as caught:
        code_table(data, **options)
    return str(caught.value)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_the_blocks_of_an_export_are_its_variables(library):
    book = bgms.codebook(library(export()))
    items = numbered("uni", 4) + numbered("ilo", 5)
    assert variables(book) == items
    assert book.loc[items, "scale"].tolist() == ["uni"] * 4 + ["ilo"] * 5
    assert book["missing_values"][lambda x: x != ""].to_dict() == {"uni3": "9", "ilo2": "-77"}
    assert "-77 in 15 of 600 rows" in book.loc["ilo2", "doubt"]
    assert book.loc["uni1", ["found", "doubt"]].tolist() == ["4 values, 0 to 3", ""]
    assert all(isinstance(cell, str) for cell in book.to_numpy().ravel())
    by_hand = code_table(export(), columns=items, missing_values={"uni3": [9], "ilo2": [-77]})
    assert_array_equal(code_table(export(), codebook=book).values, by_hand.values)


def test_without_a_block_every_usable_column_is_a_variable():
    table = pd.DataFrame(draw().normal(size=(ROWS, 3)), columns=list("abc"))
    table = table.assign(
        sum=table.sum(axis=1), id=range(ROWS), town=draw().choice(list("xyz"), ROWS)
    )
    book = bgms.codebook(table)
    assert variables(book) == [*"abc", "town"]
    assert book.loc["town", "type"] == "unordered"
    assert "weighted sum of 'a', 'b', 'c'" in book.loc["sum", "doubt"]


def test_an_item_need_not_use_every_point_and_a_wave_beside_it_is_no_item():
    table = scale(["unruhig", "ruhig", "müde", "traurig", "leer"], rows=2000)
    table["leer"] = table["leer"].clip(upper=2)
    table.insert(0, "welle", draw(7).integers(0, 4, 2000))
    assert variables(bgms.codebook(table)) == list(table)[1:]


def test_sliders_are_a_block():
    table = scale(list("abcd"), points=101).assign(seconds=draw(8).integers(0, 400, ROWS))
    assert variables(bgms.codebook(table)) == list("abcd")


def test_what_would_cost_most_rows_or_bias_them_is_left_out():
    table = scale(numbered("q", 7)).astype(float)
    table["q6"] = table["q6"].where(table["q1"] > 0)
    table["q7"] = table["q7"].where(draw(9).random(ROWS) < 0.2)
    book = bgms.codebook(table)
    assert variables(book) == numbered("q", 5)
    assert "of the rows that have" in book.loc["q6", "doubt"]
    assert code_table(table, codebook=book).kept.all()


def test_a_gate_goes_if_most_items_lie_behind_it():
    table = (scale(numbered("q", 8), points=2)).astype(float)
    table.loc[table["q1"] == 0, "q2":] = np.nan
    assert variables(bgms.codebook(table)) == numbered("q", 8)[1:]


def test_a_code_of_some_items_is_one_of_their_siblings_too():
    table = scale(list("abcd"), points=101)
    table.loc[:9, ["a", "b"]], table.loc[20, "c"] = -9, -9
    assert bgms.codebook(table)["missing_values"].tolist() == ["-9", "-9", "-9", ""]


def test_labels_show_where_a_scale_ends(tmp_path):
    table = scale(list("abc"), first=1, points=4)
    table.loc[::3, "a"], table.loc[::50, "b"] = 8, 0
    labels = {name: dict(enumerate(PAIN, 1)) for name in "abc"}
    labels["a"][8] = "en osaa sanoa"
    pyreadstat.write_sav(table, tmp_path / "a.sav", variable_value_labels=labels)
    book = bgms.codebook(bgms.read_table(tmp_path / "a.sav"))
    assert book["missing_values"].tolist() == ["en osaa sanoa [code 8]", "[code 0]", ""]


def test_a_label_is_declared_missing_by_its_code(tmp_path):
    table, labels = scale(list("abc")), {name: dict(enumerate(PAIN)) for name in "abc"}
    pyreadstat.write_sav(table, tmp_path / "a.sav", variable_value_labels=labels)
    book = bgms.codebook(read := bgms.read_table(tmp_path / "a.sav"))
    book.loc["b", "missing_values"] = "3"
    for options in ({"codebook": book}, {"missing_values": {"b": [3]}}):
        coded = code_table(read, **options)
        assert_array_equal(coded.kept, table["b"] != 3)
        assert coded.variables[1].levels == tuple(PAIN[:3])


def test_the_order_of_shared_labels_is_proposed_from_the_answers():
    codes = scale(numbered("kipu", 5))
    table = codes.map(PAIN.__getitem__)
    assert "no known order" in refusal(table)
    book = bgms.codebook(table)
    assert set(book["levels"]) == {" < ".join(PAIN)}
    assert "check the order" in book.loc["kipu1", "doubt"]
    assert_array_equal(code_table(table, codebook=book).values, codes)


def test_labels_get_no_order_if_the_answers_show_none():
    choices = pd.DataFrame(draw().choice(PAIN, (ROWS, 3)), columns=numbered("choice", 3))
    assert variables(bgms.codebook(choices.join(scale(list("abc"))))) == list("abc")


@pytest.mark.parametrize("fault", ["alike", "at random", "by habit"])
def test_labels_get_no_order_unless_every_step_is_clear(fault):
    codes = scale(numbered("kipu", 8), rows=2000)
    table, chance = codes.map(PAIN.__getitem__), draw(3).random(codes.shape)
    if fault == "alike":
        table = table.mask((codes == 0) & (chance < 0.5), "ei yhtään")
    else:
        habit = 0.7 * (draw(4).random((2000, 1)) < 0.15) if fault == "by habit" else 0.08
        table = table.mask(chance < habit, "en tee tätä")
    book = bgms.codebook(table)
    assert variables(book) == []
    assert set(book["levels"]) == {""}
    assert "needs their order" in book.loc["kipu1", "doubt"]
    assert "which need their levels" in refusal(table, codebook=book)


def test_a_scale_whose_high_end_is_a_guess_is_not_fitted_beside_others():
    words = scale(numbered("s", 5)).map(["nunca", "a veces", "a menudo", "siempre"].__getitem__)
    assert variables(bgms.codebook(words)) == list(words)
    book = bgms.codebook(words.join(scale(list("abc"), seed=2)))
    assert variables(book) == list("abc")
    assert "from high to low" in book.loc["s1", "doubt"]
    told = scale(numbered("kipu", 5)).map(PAIN.__getitem__).join(scale(list("abc"), seed=2))
    assert variables(bgms.codebook(told)) == list(told)


def test_a_diagnosis_beside_its_symptoms_is_no_item():
    latent = 1.5 * draw().normal(size=(ROWS, 1)) + draw(1).normal(size=(ROWS, 9))
    table = pd.DataFrame(latent > 0, columns=list("abcdefghi")) * 1
    assert variables(bgms.codebook(table)) == list(table)
    assert variables(bgms.codebook(table.assign(tila=1 * (table.sum(axis=1) > 4)))) == list(table)


@pytest.mark.parametrize("restarts", [True, False])
def test_people_who_are_numbered_within_studies_are_clustered_by_both(restarts):
    who = np.repeat(np.arange(300), 3)
    latent = draw().normal(size=(300, 5))[who] + 0.7 * draw(1).normal(size=(900, 5))
    table = pd.DataFrame(np.digitize(latent, [-1, 0, 1]), columns=list("abcde"))
    table = table.assign(
        id=who % 50 if restarts else who, koe=who // 50 * 10, kerta=[7, 14, 28] * 300
    )
    book = bgms.codebook(table)
    assert list(book.index[book["role"] == "person"]) == ["id", "koe"][: 1 + restarts]
    assert_array_equal(pd.factorize(code_table(table, codebook=book).design.clusters)[0], who)


def test_a_row_number_that_starts_again_is_no_cluster():
    table = scale(list("abcd")).assign(id=np.r_[1:451, 1:151])
    assert bgms.codebook(table)["role"].tolist() == ["variable"] * 4 + ["unused"]
    again = table.iloc[:150].assign(d=draw(5).integers(0, 4, 150))
    assert bgms.codebook(pd.concat([table.iloc[:450], again])).loc["id", "role"] == "cluster"


def test_well_used_labels_after_a_gap_are_answers(tmp_path):
    table = scale(list("abc")).assign(koulu=draw(3).choice([1, 2, 3, 4, 7, 8], ROWS))
    labels = {"koulu": dict(zip([1, 2, 3, 4, 7, 8], "uvwxyz", strict=True))}
    pyreadstat.write_sav(table, tmp_path / "a.sav", variable_value_labels=labels)
    assert list(bgms.read_table(tmp_path / "a.sav")["koulu"].cat.categories) == list("uvwxyz")


@pytest.mark.parametrize("base", [1, 60])
def test_a_factorial_experiment_is_no_frequency_table(base):
    table = pd.DataFrame(np.indices((2, 3, 2, 3)).reshape(4, -1).T, columns=list("abcd"))
    noise = draw().integers(0, 4, len(table))
    outcome = base + (1 + base // 10) * (table["a"] + table["b"]) + noise
    assert code_table(table.assign(y=outcome)).kept.all()


@pytest.mark.parametrize("form", ["{} = {}", "[{}] {}", "{1} ({0})"])
def test_numbers_in_labels_order_a_scale_but_not_a_lone_column(form):
    codes = scale(list("abc"))
    table = codes.map(lambda k: form.format(k + 1, PAIN[k]))
    assert_array_equal(code_table(table).values, codes)
    lone = codes.assign(a=table["a"])
    assert "variable_type={'a': \"ordinal\"}" in refusal(lone)
    assert_array_equal(code_table(lone, variable_type={"a": "ordinal"}).values, codes)
    table.loc[::30, "b"] = form.format(9, "en osaa sanoa")
    assert "en osaa sanoa" in bgms.codebook(table).loc["b", "missing_values"]


def test_value_labels_are_a_scale_only_if_several_columns_share_them(tmp_path):
    table = scale(list("abc")).assign(pet=draw(3).integers(0, 3, ROWS))
    labels = {name: dict(enumerate(PAIN)) for name in "abc"} | {
        "pet": {0: "cat", 1: "dog", 2: "eel"}
    }
    pyreadstat.write_dta(
        table, tmp_path / "a.dta", column_labels={"a": "Head?"}, variable_value_labels=labels
    )
    read = bgms.read_table(tmp_path / "a.dta")
    assert refusal(read).startswith("Column 'pet' has 3 labels in no known order")
    assert code_table(read, covariates="pet").design.covariates[0].kind == "unordered"
    typed = code_table(read, variable_type={"pet": "ordinal"})
    assert_array_equal(typed.values, table)
    assert typed.codebook["a"].question == bgms.codebook(read).loc["a", "question"] == "Head?"


@pytest.mark.parametrize(("code", "items"), [(4, ["q3"]), (-1, ["q2"]), (4, numbered("q", 8))])
def test_an_end_that_is_no_step_of_its_scale_is_found_without_a_label(code, items):
    table = scale(numbered("q", 8), rows=1500)
    assert code_table(table).kept.all()
    table[items] = table[items].mask(draw(6).random((1500, len(items))) < 0.07, code)
    assert f"{items[0]!r} has {code} in" in refusal(table)
    codes = bgms.codebook(table)["missing_values"]
    assert codes[codes != ""].to_dict() == dict.fromkeys(items, str(code))


@pytest.mark.parametrize("by_person", [False, True])
def test_stacked_imputations_are_refused_or_count_as_one_person_each(by_person):
    table = scale(numbered("q", 30), rows=150)
    gaps = draw(2).random(table.shape) < 0.15
    versions = [table.mask(gaps, draw(k).integers(0, 4, gaps.shape)).assign(m=k) for k in range(4)]
    stack = pd.concat(versions).sort_index(kind="stable") if by_person else pd.concat(versions)
    people, stack = stack.index, stack.reset_index(drop=True)
    assert "repeat 150 people 4 times" in refusal(stack)
    assert code_table(stack, cluster=False).design.clusters is None
    book = bgms.codebook(stack)
    assert variables(book) == list(table)
    with pytest.warns(bgms.DataWarning, match="count as one cluster"):
        assert_array_equal(code_table(stack, codebook=book).design.clusters, people)


def test_a_frequency_table_is_refused_with_the_way_to_expand_it():
    data = scale(list("abc"), points=3, rows=3000).value_counts().reset_index(name="antal")
    for options in ({}, {"columns": list("abc")}, {"codebook": bgms.codebook(data)}):
        assert "data.loc[data.index.repeat(data['antal'])]" in refusal(data, **options)
    people = data.loc[data.index.repeat(data["antal"])].drop(columns="antal")
    assert len(code_table(people).values) == 3000


@pytest.mark.parametrize(("people", "role"), [(30, "cluster"), (6, "covariate"), (300, "cluster")])
def test_the_people_of_a_diary_or_a_panel_are_proposed(people, role):
    who = np.repeat(np.arange(people), 900 // people)
    latent = draw().normal(size=(people, 5))[who] + 0.7 * draw(1).normal(size=(900, 5))
    table = pd.DataFrame(np.digitize(latent, [-1, 0, 1]), columns=list("abcde")).assign(kuka=who)
    book = bgms.codebook(table)
    assert book["role"].tolist() == ["variable"] * 5 + [role]
    assert set(book["missing_values"]) == {""}


def test_a_declared_weight_is_proposed_and_never_passed_over(tmp_path):
    table = scale(list("abc")).assign(paino=draw().lognormal(0, 0.4, ROWS))
    pyreadstat.write_sav(table, file := tmp_path / "a.sav")
    content = file.read_bytes()
    file.write_bytes(content[:76] + (4).to_bytes(4, "little") + content[80:])
    read = bgms.read_table(file)
    assert 'weights="paino"' in refusal(read)
    with pytest.warns(bgms.DataWarning, match='weights="paino"'):
        code_table(read, columns=list("abc"))
    assert_array_equal(
        code_table(read, codebook=bgms.codebook(read)).design.weights, table["paino"]
    )


@pytest.mark.parametrize(
    ("labels", "high"), [(("Tidak", "Ya"), "Ya"), (("no", "yes"), None), (("Not ill", "Ill"), None)]
)
def test_a_guess_at_the_high_label_is_kept_with_the_coded_table(labels, high):
    table = scale(list("abc"), points=2).map(labels.__getitem__)
    for book in (None, bgms.codebook(table)):
        assert code_table(table, codebook=book).codebook["a"].high_label == high
    assert code_table(table, levels=labels).codebook["a"].high_label is None


def test_an_option_that_starts_with_no_is_above_not_mentioned():
    table = scale(list("abc"), points=2).map(["Not mentioned", "No time"].__getitem__)
    assert code_table(table).variables[0].levels == ("Not mentioned", "No time")


def test_a_refusal_is_short_and_has_every_kind_of_problem():
    words = scale(numbered("w", 40), seed=9).map(PAIN.__getitem__)
    table = export().join(words).assign(tick=["x", None] * 300, twice=lambda t: 2 * t["uni1"])
    message = refusal(table)
    assert len(message.splitlines()) <= 15
    for part in ("'nr'", "'tag'", "'form'", "'uni3'", "'ilo2'", "'w1'", "'tick'", "'twice'"):
        assert part in message
    assert "bgms.codebook(data)" in message.splitlines()[-1]


SOUND = {
    "cylinders": lambda rng: rng.choice([3, 4, 5, 6, 8], ROWS, p=[0.02, 0.48, 0.02, 0.23, 0.25]),
    "schooling": lambda rng: rng.choice([8, 12, 13, 14, 15, 16], ROWS),
    "doses": lambda rng: rng.choice([0, 22, 44, 88], ROWS),
    "oldest": lambda rng: np.r_[88, 88, rng.integers(18, 80, ROWS - 2)],
    "rare events": lambda rng: np.r_[8, 3, 2, 2, rng.random(ROWS - 4) < 0.1],
    "days": lambda rng: rng.choice([-7, 14, 28, 56, 84], ROWS),
    "prorated": lambda rng: np.r_[2.4, 4.8, 1.2, rng.binomial(9, 0.6, ROWS - 3)],
}


@pytest.mark.parametrize("values", SOUND.values(), ids=SOUND)
def test_real_values_are_no_codes(values):
    assert code_table(scale(list("abc")).assign(x=values(draw(11)))).kept.all()


def test_a_table_with_nothing_to_fit_still_gets_its_proposal():
    table = pd.DataFrame([[1, "a", None, [1]]] * 3, columns=["x", "x", "empty", "lists"])
    assert bgms.codebook(table)["role"].to_dict() == dict.fromkeys(table, "unused")
