"""A file as people save it gives the clean table, or a message that names the cause."""

import bz2
import gzip
import lzma
import re
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from bgms import DataError, DataWarning, read_table
from bgms.data import code_table

TABLE = pd.DataFrame(
    {
        "mood": [0, 3, 1, 2],
        "Größe": [1234.5, -0.25, np.nan, 17.0],
        "pain": ["None", "léger", "None", "don't know"],
    }
)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")
HEADER, *BODY = (list(row) for row in [TABLE.columns, *TABLE.replace(np.nan, None).to_numpy()])

TEXTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "mac lines": CLEAN.replace("\n", "\r"),
    "title": f"Survey of 2024\n\n{CLEAN}",
    "padded title": f"Survey;;\n;;\n{EUROPEAN}",
    "separator line": f"sep=;\n{EUROPEAN}",
    "blank rows": CLEAN.replace("\n3", "\n\n  \n,,\n3") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": TABLE.to_csv(index=False, quoting=1),
    "NA": CLEAN.replace(",,", ",NA,"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="survey.CSV", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_text_gives_the_clean_table(read, text):
    assert_frame_equal(read(text), TABLE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_common_encodings_need_no_option(read, encoding):
    assert_frame_equal(read(CLEAN.encode(encoding)), TABLE)


def test_another_encoding_can_be_named(read):
    content = "сон,боль\n1,2\n".encode("cp1251")
    assert list(read(content, encoding="cp1251")) == ["сон", "боль"]
    with pytest.raises(DataError, match=r"'utf-8' codec.*encoding="):
        read(content, encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [
        ("a;b\n1;1.234\n2;987\n", [1.234, 987], [1234, 987]),
        ("a\tb\n1\t1,234\n2\t987\n", [1234, 987], [1.234, 987]),
        ("a;b\n1;1.5\n2;2,5\n", [1.5, "2,5"], ["1.5", 2.5]),
        ('a,b\n1,"1,2"\n2,3\n', ["1,2", 3], [1.2, 3]),
    ],
)
def test_an_ambiguous_decimal_mark_is_asked_for(read, text, with_point, with_comma):
    with pytest.raises(DataError, match=r"in column 'b'.*decimal="):
        read(text)
    assert read(text, decimal=".")["b"].tolist() == with_point
    assert read(text, decimal=",")["b"].tolist() == with_comma


def test_one_column_settles_the_decimal_mark_for_all(read):
    assert read("a;b\n0,5;1.234\n2;987\n")["b"].tolist() == [1234, 987]


def test_names_stay_as_they_are_written(read):
    assert list(read(",a,a,=1+1,NA\n0,1,2,3,4\n")) == ["unnamed 1", "a", "a", "=1+1", "NA"]
    assert list(read("1,2,3\n4,4,1\n")) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("a,b\n", "a.csv", "no rows of data"),
        ("a\n1\n", "a.txt", "no columns separated"),
        ("3,1,2\n1,1,2\n", "a.csv", "line 1, should name the columns"),
        ("a,b,c\n1,2,3\n1,2,5,3\n4,5,6\n", "a.csv", "line 3.* 4 fields in place of 3"),
        ("a,b,c\n1,2,3\n4,5,6\n1,2", "a.csv", "line 4.* 2 fields in place of 3"),
        ('a,b\n1,2\n1,"x\n3,4\n5,6\n', "a.csv", "line 3.*quotation mark"),
        (b"\x81\x8d\x8f\x90", "a.csv", "no columns separated"),
        (CLEAN, "a.xlsx", "cannot be read as Excel"),
        (CLEAN, "a.sav", "cannot be read as SPSS"),
        (CLEAN, "a.zip", "cannot be read as compressed"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "a.csv.gz", "cannot be read as compressed"),
        (gzip.compress(b"$FL2", mtime=0), "a.sav.gz", "Unpack it"),
        (CLEAN, "a.pdf", "not in a format"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, name, message):
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        read(content, name)


def workbook(folder, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_a_workbook_gives_the_clean_table(tmp_path):
    indented = [[None, *row] for row in [HEADER, *BODY]]
    indented[1][2] = "1234,5"
    path = workbook(tmp_path, notes=[["About"], ["these data"]], data=[["Title"], [], *indented])
    assert_frame_equal(read_table(path), TABLE)


def test_several_sheets_are_named(tmp_path):
    path = workbook(tmp_path, first=[HEADER, *BODY], second=[HEADER, *BODY[:2]])
    with pytest.warns(DataWarning, match="'first', 'second'.*sheet="):
        assert len(read_table(path)) == 4
    assert len(read_table(path, sheet="second")) == 2
    with pytest.raises(DataError, match="no sheet 'third'"):
        read_table(path, sheet="third")


def test_a_spreadsheet_error_is_not_taken_for_a_blank(tmp_path):
    path = workbook(tmp_path, data=[["a", "b"], [1, 2], [2, "#DIV/0!"], [1, 3], [2, 3]])
    with pytest.raises(DataError, match=r"'b'.*'#DIV/0!' in row 1"):
        code_table(read_table(path))


def test_a_formula_with_no_stored_result_is_refused_on_the_sheet_that_is_read(tmp_path):
    rows = [["a", "b", "sum"], [1, 2, 3], [2, 2, "=A3+B3"], [1, 3, 4]]
    path = workbook(tmp_path, scored=rows, raw=[HEADER, *BODY])
    with pytest.raises(DataError, match=r"formulas.*'C3'.*save it"):
        read_table(path, sheet="scored")
    assert_frame_equal(read_table(path, sheet="raw"), TABLE)


@pytest.mark.parametrize(("kind", "stored", "value"), [("", "4", 4), (' t="str"', "", np.nan)])
def test_a_formula_gives_its_stored_result_even_an_empty_one(tmp_path, kind, stored, value):
    rows = [["a", "b"], [1, 2], [2, "=A3*2"], [1, 3]]
    with zipfile.ZipFile(workbook(tmp_path, data=rows)) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    computed = f'<c r="B3"{kind}><f>A3*2</f><v>{stored}</v></c>'
    with zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as book:
        for name, part in parts.items():
            book.writestr(name, re.sub('<c r="B3".*?</c>', computed, part))
    np.testing.assert_array_equal(read_table(tmp_path / "saved.xlsx")["b"], [2, value, 3])


@pytest.mark.parametrize(
    ("name", "module"), [("a.csv.gz", gzip), ("a.bz2", bz2), ("a.TSV.XZ", lzma)]
)
def test_compressed_text_gives_the_clean_table(read, name, module):
    assert_frame_equal(read(module.compress(EUROPEAN.encode("utf-16")), name), TABLE)


def test_a_zip_archive_gives_its_one_table_or_the_named_one(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("readme.txt", "About these data")
        archive.writestr("__MACOSX/study/._wave 1.csv", b"\0\5")
        archive.writestr("study/wave 1.csv", CLEAN)
    assert_frame_equal(read_table(path), TABLE)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("study/wave 2.csv", "a,b\n1,2\n")
    with pytest.raises(DataError, match=r'sheet="study/wave 1\.csv"'):
        read_table(path)
    assert_frame_equal(read_table(path, sheet="study/wave 1.csv"), TABLE)


def test_a_date_out_of_range_spoils_no_other_column(tmp_path):
    days = pl.Series([1, 2**30], dtype=pl.Int32).cast(pl.Date)
    pl.DataFrame({"born": days, "score": [1, 2]}).write_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet")["score"].tolist() == [1, 2]


LABELS = {0: "Not at all", 1: "Several days", 2: "Most days", 9: "Weiß nicht"}


MEASURES = {"mood": "ordinal", "sex": "nominal"}


def read_sav(folder, labels=LABELS, **metadata):
    table = pd.DataFrame({"mood": [9] + [0, 1, 2] * 13, "sex": [1, 2] * 20, "town": ["x"] * 40})
    labelled = {"mood": labels, "sex": {1: "male", 2: "female"}}
    pyreadstat.write_sav(table, folder / "a.sav", variable_value_labels=labelled, **metadata)
    return read_table(folder / "a.sav").drop(columns="town")


@pytest.mark.parametrize("declared", [[9], [{"lo": 7, "hi": 99}]])
def test_spss_labels_keep_their_order_and_missing_declarations_hold(tmp_path, declared):
    data = read_sav(tmp_path, missing_ranges={"mood": declared}, variable_measure=MEASURES)
    table = code_table(data)
    assert [v.coding for v in table.variables] == [
        "Not at all < Several days < Most days",
        "male < female",
    ]
    assert table.kept.tolist() == [False] + [True] * 39


def test_labels_do_not_hide_an_undeclared_missing_code(tmp_path):
    with pytest.raises(DataError, match=r"'mood' has 'Weiß nicht \[code 9\]' in 1 of 40"):
        code_table(read_sav(tmp_path, variable_measure=MEASURES))


def test_a_nominal_spss_variable_has_no_order(tmp_path):
    data = read_sav(tmp_path, missing_ranges={"mood": [9]}, variable_measure={"mood": "nominal"})
    with pytest.raises(DataError, match="no known order: 'Not at all', 'Several days', 'Most"):
        code_table(data)


def test_a_scale_with_labels_at_its_ends_keeps_its_numbers(tmp_path):
    data = read_sav(tmp_path, {0: "low", 2: "high"}, missing_ranges={"mood": [9]})
    assert code_table(data).variables[0].levels == (0, 1, 2)


def test_spss_variable_labels_name_the_columns_where_they_are_distinct(tmp_path):
    table = pd.DataFrame(np.eye(5), columns=list("abcde"))
    pyreadstat.write_sav(table, tmp_path / "t.sav", column_labels=["Mood", "x", "x", "a", None])
    assert list(read_table(tmp_path / "t.sav")) == list("abcde")
    assert list(read_table(tmp_path / "t.sav", variable_labels=True)) == ["Mood", *"bcde"]
