"""Text files of survey programs, of R, and of any length."""

import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bgms import DataError, DataWarning, read_table
from bgms.cli import main
from bgms.data import code_table
from bgms.data.bookkeeping import bookkeeping
from bgms.data.frames import as_frame
from tests.systems import WINDOWS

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
    data = ANSWERS.assign(note=["well,\nthanks", "a,b\nc,d,e,f,g"] * 30)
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
    quote = '"' if WINDOWS else "'"
    assert f"--exclude {quote}Progress,Duration (in seconds),ResponseId{quote}" in printed


@pytest.mark.parametrize(
    ("name", "values", "is_status"),
    [
        ("sleep_diary_complete", [2, 2, 0, 1], True),
        ("baseline_complete", [2, 0, np.nan, 2], True),
        ("Complete?", ["Complete", "Incomplete", "Complete", "Complete"], True),
        ("therapy_complete", [0, 1, 1, 0], False),
        ("sessions_complete", [0, 2, 5, 1], False),
    ],
)
def test_the_form_status_of_redcap_is_bookkeeping(name, values, is_status):
    assert bookkeeping(as_frame(ANSWERS.assign(**{name: values * 15}))) == [name] * is_status


def stopping_early(table):
    return "".join(f"{line.rstrip(',')}\n" for line in table.to_csv(index=False).splitlines())


@pytest.mark.parametrize("rows", [[3, 40], [*range(1, 60)]])
def test_rows_may_stop_at_their_last_answer(saved, rows):
    data = ANSWERS.assign(Q4=1.5, note="fine, thanks")
    data.iloc[rows, 3:] = np.nan
    assert_frame_equal(read_table(saved(stopping_early(data))), data)


def test_a_lone_row_that_stops_early_is_read_and_named(saved):
    data = ANSWERS.assign(Q4=1.5)
    data.iloc[7, 3] = np.nan
    with pytest.warns(DataWarning, match="line 9, is the only row"):
        assert_frame_equal(read_table(saved(stopping_early(data))), data)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_the_delimiter_is_found_where_only_the_spaces_are_regular(saved, delimiter):
    data = ANSWERS.astype(float).mask(np.arange(3) > np.arange(60)[:, None] % 3) / 2
    data.insert(0, "seen", "2025-01-02 10:00")
    text = data.to_csv(index=False, sep=delimiter, decimal=",."[delimiter != ";"])
    assert_frame_equal(read_table(saved(re.sub(f"{delimiter}+\n", "\n", text))), data)


def test_questions_of_many_lines_do_not_hide_the_delimiter(saved):
    questions = ",".join(f'"{name}: ' + "do listen well\n" * 40 + '"' for name in ANSWERS)
    text = f"Q1,Q2,Q3\n{questions}\n{ANSWERS.to_csv(index=False, header=False)}"
    assert_frame_equal(read_table(saved(text)), ANSWERS)


def test_excel_pads_only_the_blocks_of_rows_that_reach_the_last_column(saved):
    data = ANSWERS.assign(Q4=[1.5] + [np.nan] * 59)
    lines = data.to_csv(index=False).splitlines()
    text = "\n".join(lines[:16] + [line.removesuffix(",") for line in lines[16:]])
    assert_frame_equal(read_table(saved(text)), data)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a,b,c\n1,2,3\n1,2,3\n1,2\n", 4),
        ("a,b,c\n1,2,3\nwave 2\n1,2,3\n", 3),
        ("a,b,c\n1,2,\n1,2\n1,2,3\n2\n", 3),
        ("a,b,c\n1,x,3\n1,cut in\ntwo,3\n1,x,3\n2,cut\nagain,1\n", 3),
        ("a,b,c,or d\n1,2,3\n1,2,3\n3,2,1\n", 2),
        ("a b c\n1 2 3\n1   3\n1 2 3\n  2 3\n", 3),
    ],
    ids=["cut off", "note", "others are padded", "line breaks", "a name too many", "spaces"],
)
def test_short_rows_that_may_be_damage_are_refused(saved, text, line):
    with pytest.raises(DataError, match=f"line {line}, has"):
        read_table(saved(text), delimiter=text[1])


def long_file(delimiter, line, place):
    """A file with this line, which is given with semicolons, amid 200 plain ones."""
    rows = [f"{k % 5};{k % 7}.25;{['yes', 'no'][k % 2]};{k % 3}" for k in range(200)]
    return "\n".join(["a;b;c;d", *rows[:place], line, *rows[place:], ""]).replace(";", delimiter)


def outcome(file):
    try:
        table = read_table(file)
    except (DataError, DataWarning) as error:
        return re.sub(r"line \d+", "line", str(error))
    return sorted(table.to_csv(index=False).splitlines()), table.dtypes.tolist()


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
def test_a_line_is_read_alike_near_the_top_and_far_down(saved, delimiter, line):
    top, bottom = (outcome(saved(long_file(delimiter, line, place))) for place in (5, 150))
    assert top == bottom


def test_a_number_may_end_in_a_line_break(saved):
    table = read_table(saved('age,note\n31,"a\nb"\n"25\n",x\n40,y\n'))
    assert table.to_dict("list") == {"age": [31, 25, 40], "note": ["a\nb", "x", "y"]}


def test_a_broken_line_is_named_below_answers_that_span_lines(saved):
    with pytest.raises(DataError, match="line 303, has 4 fields in place of 2"):
        read_table(saved("Title\na,b\n" + '1,"x,\ny"\n' * 150 + "2,one, two, three\n"))


def test_a_doubtful_mark_is_noticed_far_down_a_file(saved):
    with pytest.raises(DataError, match=r"'1\.234' in column 'b'.*decimal="):
        read_table(saved("a;b\n" + "1;987\n" * 200 + "2;1.234\n"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"lineterminator": "\r\n"}])
def test_a_long_file_keeps_every_digit(saved, encoding, style):
    data = pd.concat([ANSWERS] * 5, ignore_index=True).assign(
        size=[1.5, np.nan, -0.1 - 0.2] * 100, town=["Köln, Nord", "Bonn", np.nan] * 100
    )
    assert_frame_equal(
        read_table(saved(data.to_csv(index=False, **style), encoding)), data, check_exact=True
    )
