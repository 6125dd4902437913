"""A codebook is believed, however it was saved, and its typing errors are refused."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import bgms
from bgms.cli import main
from bgms.data import code_table
from tests.systems import as_typed

pytestmark = pytest.mark.filterwarnings("ignore::bgms.SamplerWarning")

ROWS = 300
QUICK = {"iter": 30, "warmup": 30, "chains": 1, "seed": 1, "display_progress": False}
FLAGS = ["--iter", "30", "--warmup", "30", "--chains", "1", "--quiet"]
LEVELS = ["No, never", "<1 a week; rarely", 'Yes, "often"']
ITEMS = ["sömn", "oro", "ilska"]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 3, (ROWS, 3)), columns=ITEMS)
    table["ilska"] = np.array(LEVELS)[table["ilska"]]
    table.loc[::20, "oro"], table.loc[::33, "oro"] = -8, -9
    return table.assign(
        age=rng.integers(18, 70, ROWS),
        w=rng.lognormal(0, 0.3, ROWS),
        school=np.arange(ROWS) % 30,
        arm=rng.choice(["b", "a"], ROWS),
    )


@pytest.fixture
def book(data):
    book = bgms.codebook(data).assign(role="unused", type="", levels="")
    book.loc[ITEMS, "role"] = "variable"
    book.loc["ilska", "levels"] = " | ".join(LEVELS)
    return book


BY_HAND = {"columns": ITEMS, "levels": {"ilska": LEVELS}, "missing_values": {"oro": [-8, -9]}}


def test_every_role_is_the_keyword_of_its_name_and_survives_saving(data, book, tmp_path):
    book.loc[["age", "w", "school", "arm"], "role"] = ["covariate", "weight", "person", "group"]
    book.loc["arm", "levels"] = "b < a"
    design = {"covariates": "age", "weights": "w", "cluster": "school", **BY_HAND, **QUICK}
    with pytest.warns(bgms.DataWarning, match="pools the groups of 'arm'"):
        assert (
            bgms.bgm(data, codebook=book, **QUICK).edges().equals(bgms.bgm(data, **design).edges())
        )
    expected = bgms.bgm_compare(data, group="arm", group_order=["b", "a"], **design).edges()
    fit = bgms.bgm_compare(data, codebook=book, **QUICK)
    assert fit.edges().equals(expected)
    fit.save(tmp_path / "fit.nc")
    settings = bgms.load(tmp_path / "fit.nc").settings
    assert bgms.bgm_compare(data, **settings, display_progress=False).edges().equals(expected)


def test_a_keyword_overrides_the_codebook(data, book):
    book.loc[["age", "school"], "role"] = ["covariate", "cluster"]
    table = code_table(data, codebook=book, columns=["oro", "age"], cluster=False)
    assert (table.names, table.design.covariates, table.design.clusters) == (
        ["oro", "age"],
        (),
        None,
    )
    assert table.variables[0].levels == (0, 1, 2)
    table = code_table(data, codebook=book, covariates="sömn", variable_type={"oro": "continuous"})
    assert [variable.kind for variable in table.variables] == ["continuous", "ordinal"]
    assert (table.codebook["sömn"].role, table.codebook["age"].role) == ("covariate", "unused")
    table = code_table(data, codebook=book, missing_values=[2], na_action="impute")
    assert table.variables[1].levels == (0, 1)
    table = code_table(data, codebook=book, missing_values={"oro": [-9]})
    assert table.variables[1].levels == (-8, 0, 1, 2)


def test_what_it_lists_is_believed_and_the_rest_is_unused(data):
    data["id"] = range(ROWS)
    book = pd.DataFrame({"role": "variable"}, ["id", "oro"])
    table = code_table(data, codebook=book)
    assert (table.names, table.variables[1].levels) == (["id", "oro"], (-9, -8, 0, 1, 2))
    with pytest.raises(bgms.DataError, match="'id' is constant"):
        code_table(data.assign(id=1), codebook=book)


def test_rows_without_a_listed_weight_are_dropped_and_those_without_a_cluster_are_one(data, book):
    book.loc[["w", "school"], "role"] = ["weight", "cluster"]
    data.loc[1:2, "w"], data.loc[3:5, "school"] = np.nan, np.nan
    with pytest.warns(bgms.DataWarning, match="no weight in 2|no cluster label in 3"):
        design = code_table(data, codebook=book).design
    assert (design.weightless, design.cluster_count) == (2, 31)


def test_the_coded_table_keeps_the_codebook_in_effect(data, book):
    book.loc["oro", ["label", "question", "scale"]] = ["Worry", "Do you worry?", "GAD"]
    entry = code_table(data, codebook=book).codebook["oro"]
    assert (entry.label, entry.question, entry.scale) == ("Worry", "Do you worry?", "GAD")
    entries = code_table(data, **BY_HAND, weights="w").codebook
    assert {name: entries[name].role for name in ("oro", "w", "age")} == {
        "oro": "variable",
        "w": "weight",
        "age": "unused",
    }
    assert (entries["ilska"].type, entries["ilska"].levels) == ("ordinal", tuple(LEVELS))


def untidy(book):
    book = book.assign(role=" " + book["role"].str.title(), notes="mine")
    book = pd.concat([book[:2], pd.DataFrame(index=[""]), book[2:]]).rename(index=str.upper)
    return book.rename(columns=lambda heading: heading.replace("_", " ").capitalize())


SAVED = {
    "a.csv": lambda book, path: book.to_csv(path),
    "excel.csv": lambda book, path: untidy(book).to_csv(path, sep=";", encoding="cp1252"),
    "unicode.txt": lambda book, path: book.to_csv(path, sep="\t", encoding="utf-16"),
    "numbered.csv": lambda book, path: book.reset_index().to_csv(path, encoding="utf-8-sig"),
    "a.xlsx": lambda book, path: untidy(book).to_excel(path, startrow=2),
}


@pytest.mark.parametrize("name", SAVED)
def test_it_gives_the_same_table_however_it_was_saved(data, book, tmp_path, name):
    SAVED[name](book, tmp_path / name)
    expected = code_table(data, **BY_HAND)
    assert_array_equal(code_table(data, codebook=tmp_path / name).values, expected.values)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, lambda x: pd.read_csv(x, index_col=0)])
def test_it_may_be_read_back_by_any_library(data, book, tmp_path, read):
    book.to_csv(tmp_path / "a.csv")
    table = code_table(data, codebook=read(tmp_path / "a.csv"))
    assert table.variables == code_table(data, **BY_HAND).variables


@pytest.mark.parametrize("codes", ["-8,-9", "-9; -8", "-8 -9", "-8.0|-9|99", "-8\n-9", [-8, -9]])
def test_a_list_may_have_any_separator(data, book, codes):
    book.at["oro", "missing_values"] = codes
    assert code_table(data, codebook=book).variables[1].levels == (0, 1, 2)


def test_a_label_with_a_comma_is_not_taken_for_a_list(data):
    data["ilska"] = np.resize(["No", "Yes", "No, skipped"], ROWS)
    book = {
        "sömn": {"role": "variable"},
        "ilska": {"role": "variable", "missing_values": "No, skipped"},
    }
    assert code_table(data, codebook=book).variables[1].levels == ("No", "Yes")


@pytest.mark.parametrize(
    ("row", "field", "text", "allowed"),
    [
        ("oro", "role", "varaible", "'variable', 'covariate'"),
        ("sömn", "type", "ordnial", "'ordinal'"),
        ("oro", "missing_values", "-8 and -9", "-9"),
        ("oro", "missing_values", "8.9", "-8"),
        ("ilska", "missing_values", "No nevre", "'No, never'"),
        ("ilska", "levels", "never", "'No, never'"),
        ("sömn", "levels", "0 < 1 < 3", "2"),
    ],
)
def test_a_typing_error_is_refused_with_its_row_and_what_is_allowed(
    data, book, row, field, text, allowed
):
    book.loc[row, "levels"] = ""
    book.loc[row, field] = text
    with pytest.raises(bgms.DataError) as caught:
        code_table(data, codebook=book)
    assert all(part in str(caught.value) for part in (repr(row), field, text, allowed))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda book: book.rename(index={"oro": "orro"}), "'orro' .* Did you mean 'oro'"),
        (lambda book: book.rename(columns={"levels": "level"}), "Did you mean 'levels'"),
        (lambda book: book.rename(columns={"role": "use"}), "row of headings"),
        (lambda book: pd.concat([book, book[:1]]), "two rows for 'sömn'"),
    ],
)
def test_a_codebook_of_the_wrong_shape_is_refused(data, book, change, message):
    with pytest.raises(bgms.DataError, match=message):
        code_table(data, codebook=change(book))


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        (["b?", "a*"], ["b1", "b2", "a*"]),
        (["b2:c[x]", "b*"], ["b2", "c[x]", "b1"]),
        (["c[*]", "b[12]"], ["c[x]", "c[y]", "b1", "b2"]),
        (["b1:b2", "a1"], ["b1:b2", "a1"]),
    ],
)
def test_columns_may_be_patterns_and_ranges_but_a_name_wins(wanted, names):
    columns = ["a*", "a1", "b1", "b2", "c[x]", "c[y]", "b1:b2"][: 6 + ("b1:b2" in names)]
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(50, len(columns))), columns=columns)
    assert code_table(table, columns=wanted).names == names
    with pytest.raises(bgms.DataError, match=r"'z\*', which is not in the data"):
        code_table(table, columns=[*wanted, "z*"])


@pytest.mark.parametrize("name", ["book.csv", "book.xlsx"])
def test_the_command_writes_text_that_stays_text_and_comes_back(tmp_path, capsys, name):
    labels = np.array(["=1+1", "'@no"])
    names = ['=HYPERLINK("x")', "+a", "'-b", "007"]
    codes = np.random.default_rng(2).normal(size=(ROWS, 1)) + np.random.default_rng(3).normal(
        size=(ROWS, 4)
    )
    table = pd.DataFrame(labels[(codes > 0) * 1], columns=names)
    table.to_csv(file := tmp_path / "a b.csv", index=False, sep="!")
    command = ["codebook", str(file), "--delimiter", "!", "--out", str(path := tmp_path / name)]
    assert main(command) == 0
    if name == "book.csv":
        cells = [
            cell for row in csv.reader(path.read_text("utf-8-sig").splitlines()) for cell in row
        ]
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    else:
        sheet = openpyxl.load_workbook(path).worksheets[0]
        assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}
        menus = {str(x.sqref): x.formula1 for x in sheet.data_validations.dataValidation}
        assert "covariate" in menus["B2:B5"]
        assert "ordinal" in menus["C2:C5"]
    assert code_table(table, codebook=path).names == names
    assert main([*as_typed(capsys.readouterr().out.splitlines()[-1])[1:], *FLAGS]) == 0

    written = path.read_bytes()
    assert main(command) == 1
    assert path.read_bytes() == written


def test_flags_go_with_a_codebook(data, book, tmp_path, capsys):
    book.loc[["age", "arm"], "role"] = ["variable", "group"]
    data.to_csv(tmp_path / "a.csv", index=False)
    book.to_csv(tmp_path / "book.csv")
    files = [str(tmp_path / "a.csv"), "--codebook", str(tmp_path / "book.csv")]
    flags = ["--exclude", "il*", "--no-overall", "--no-report", "--out", str(tmp_path / "out")]
    assert main(["compare", *files, *flags, *FLAGS]) == 0
    assert bgms.load(tmp_path / "out/fit.nc").settings["columns"] == ["sömn", "oro", "age"]


def test_each_column_takes_the_scale_that_has_its_labels():
    scales = [["low", "mid", "high"], ["never", "mid", "always"]]
    codes = np.random.default_rng(4).integers(0, 3, (ROWS, 2))
    table = pd.DataFrame({j: np.array(scales[j])[codes[:, j]] for j in (0, 1)})
    assert_array_equal(code_table(table, levels=scales).values, codes)
