"""Text files of survey programs, of R, and of any length."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bgms import DataError, read_table
from bgms.cli import main
from bgms.data import code_table
from bgms.data.files import text as text_files

ANSWERS = pd.DataFrame(np.random.default_rng(0).integers(1, 5, (60, 3)), columns=["Q1", "Q2", "Q3"])


@pytest.fixture
def saved(tmp_path):
    def saved(text, encoding="utf-8"):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return tmp_path / "a.csv"

    return saved


@pytest.mark.parametrize("name", ["μ", "δ2", "price £", "ok ✔", "睡眠", "Ã©", "🙂"])
def test_valid_utf8_is_read_as_utf8(saved, name):
    assert list(read_table(saved(f"a,{name}\n1,2\n"))) == ["a", name]


@pytest.mark.parametrize(("delimiter", "typed"), [(":", ":"), ("§", "§"), ("\t", r"\t")])
def test_a_delimiter_can_be_named(saved, delimiter, typed):
    long = pd.concat([ANSWERS] * 3, ignore_index=True)
    assert_frame_equal(
        read_table(saved(long.to_csv(sep=delimiter, index=False)), delimiter=typed), long
    )


def test_a_delimiter_is_one_character(saved):
    with pytest.raises(ValueError, match="one character"):
        read_table(saved("a,b\n1,2\n"), delimiter=", ")


@pytest.mark.parametrize("delimiter", [" ", "\t", ","])
def test_the_row_names_of_write_table_become_the_index(saved, delimiter):
    named = ANSWERS.rename(index="p{}".format)
    assert_frame_equal(read_table(saved(named.to_csv(sep=delimiter, index_label=False))), named)


@pytest.mark.parametrize("delimiter", [",", "\t", " "])
@pytest.mark.parametrize("rows", [(5, 6), (5, 40), (150, 170)])
def test_stray_quotation_marks_never_swallow_rows(saved, delimiter, rows):
    lines = [["a", "b", "note"], *(["1", "2", "none"] for _ in range(200))]
    lines[rows[0]][2], lines[rows[1]][2] = '"tall', '6"'
    with pytest.raises(DataError, match=f"lines {rows[0] + 1} to {rows[1] + 1}.*quotation mark"):
        read_table(saved("\n".join(map(delimiter.join, lines))), delimiter=delimiter)


def test_an_answer_may_span_lines(saved):
    data = ANSWERS.assign(note=["well,\nthanks", "fine"] * 30)
    assert_frame_equal(read_table(saved(data.to_csv(index=False, lineterminator="\n"))), data)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_lists_of_ticks_are_not_decimal_numbers(saved, delimiter):
    data = ANSWERS.assign(used=["1", "2", "4", "1,2", "2,4", "1,4"] * 10, size=[0.5, 1.25] * 30)
    table = read_table(saved(data.to_csv(sep=delimiter, index=False)))
    assert table["size"].tolist() == data["size"].tolist()
    with pytest.raises(DataError, match=r"(?s)'used'.*several ticks"):
        code_table(table)


def qualtrics_export(imports):
    kept = {"Progress": 100, "Duration (in seconds)": 61, "ResponseId": "R_1"}
    data = ANSWERS.assign(**kept)
    above = [["How calm,\nlately?", "How tense?", "How tired?", *list(kept)[:2], "Response ID"]]
    above += [[f'{{"ImportId":"{name}"}}' for name in data]] * imports
    return pd.concat([pd.DataFrame(above, columns=data.columns), data]).to_csv(index=False)


@pytest.mark.parametrize("imports", [0, 1])
def test_the_questions_of_a_qualtrics_export_are_labels(saved, imports):
    file = saved(qualtrics_export(imports))
    assert_frame_equal(read_table(file).iloc[:, :3], ANSWERS)
    names = list(read_table(file, variable_labels=True))
    assert names[:3] == ["How calm, lately?", "How tense?", "How tired?"]


def test_the_message_on_bookkeeping_columns_says_how_to_drop_them(saved, capsys):
    file = saved(qualtrics_export(1))
    with pytest.raises(DataError, match=r"data.drop\(columns=\['Progress', 'Duration \(in"):
        code_table(read_table(file))
    assert main(["fit", str(file), "--out", str(file.with_name("out"))]) != 0
    printed = " ".join(capsys.readouterr().err.split())
    assert "--exclude 'Progress,Duration (in seconds),ResponseId'" in printed


def long_file(delimiter, line):
    """A file whose line 151 is given with semicolons, and whose others are plain."""
    rows = [f"{k % 5};{k % 7}.25;{['yes', 'no'][k % 2]};{k % 3}" for k in range(200)]
    rows[149] = line
    return "\n".join(["a;b;c;d", *rows, ""]).replace(";", delimiter)


def outcome(file):
    try:
        table = read_table(file)
    except DataError as error:
        return str(error)
    return table.to_csv(), table.dtypes.tolist()


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    "line",
    [
        "1;2.5;yes;1",
        "1.5;1e-3; yes ;+1",
        "NA;;n/a;.",
        "nA;2.5;Null;1",
        ";;;",
        "",
        "1;2.5;yes",
        '1;2.5;"yes;no"',
        '1;2.5;"yes;no";1',
        '1;2.5;"yes\nno";1',
        "1;2.5;yes;1;",
        "1;2.5;yes;1;7",
        '1;"2,5";yes;1',
        '1;2.5;"2,5";1',
        "1;inf;TRUE;1",
        "1;2.5;y\0es;1\0002",
        "?;−2.5;7;1",
        "1;0.3;é;1e20",
    ],
)
def test_a_long_file_is_read_by_the_rules_of_a_short_one(saved, monkeypatch, delimiter, line):
    file = saved(long_file(delimiter, line))
    in_bulk = outcome(file)

    def give_up(*_):
        raise ValueError

    monkeypatch.setattr(text_files, "read_in_bulk", give_up)
    assert in_bulk == outcome(file)


def test_a_doubtful_mark_is_noticed_far_down_a_file(saved):
    with pytest.raises(DataError, match=r"'1\.234' in column 'b'.*decimal="):
        read_table(saved("a;b\n" + "1;987\n" * 200 + "2;1.234\n"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"lineterminator": "\r\n"}])
def test_a_clean_file_is_not_read_cell_by_cell(saved, monkeypatch, encoding, style):
    data = pd.concat([ANSWERS] * 5, ignore_index=True).assign(
        size=[1.5, np.nan, -0.1 - 0.2] * 100, town=["Köln, Nord", "Bonn", np.nan] * 100
    )
    monkeypatch.delattr(text_files, "to_table")
    assert_frame_equal(
        read_table(saved(data.to_csv(index=False, **style), encoding)), data, check_exact=True
    )
