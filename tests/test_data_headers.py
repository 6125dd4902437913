"""Headers of several rows, in text files and on sheets."""

import csv

import numpy as np
import openpyxl
import pytest

from bgms import read_table
from bgms.data.declared import declarations

NUMBERS = np.random.default_rng(0).integers(1, 5, (40, 5)).tolist()
WORDS = [[["nie", "selten", "oft", "immer"][k - 1] for k in row] for row in NUMBERS]
NAMES = ["age", "p1", "p2", "s1", "s2"]


@pytest.fixture(params=[".csv", ".xlsx"])
def read(request, tmp_path):
    """Reads the rows back. Those of the header are given as text, with bars between the cells."""

    def read(header, body):
        rows = [line.split("|") for line in header] + body
        file = tmp_path / f"a{request.param}"
        if request.param == ".csv":
            with file.open("w", newline="", encoding="utf-8") as stream:
                csv.writer(stream).writerows(rows)
        else:
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(file)
        return read_table(file)

    return read


HEADERS = {
    "units": (["age|p1|p2|s1|s2", "years|0-4|0-4|%|%"], NAMES),
    "one unit": (["age|p1|p2|s1|s2", "years||||"], NAMES),
    "one word below all": (["age|p1|p2|s1|s2", "|".join(["Antwort"] * 5)], NAMES),
    "merged across": (["Who|Pain||Sleep|", "age|p1|p2|s1|s2"], NAMES),
    "merged down": (["age|Pain||Sleep|", "|p1|p2|s1|s2"], NAMES),
    "mostly merged down": (["age|p1|p2|Sleep|", "|||s1|s2"], NAMES),
    "repeated headings": (["Who|Pain|Pain|Sleep|Sleep", "age|p1|p2|s1|s2"], NAMES),
    "three rows": (["age|Health|||", "|Pain||Sleep|", "|p1|p2|s1|s2"], NAMES),
    "title and details": (["Study", "Exported|3 May", "", "|Pain||Sleep|", "|".join(NAMES)], NAMES),
    "questions above codes": (
        ["|".join(f"What about item {k}?" for k in range(5)), "|".join(NAMES)],
        NAMES,
    ),
    "the same items twice": (
        ["age|Before||After|", "|pain|sleep|pain|sleep"],
        ["age", "Before - pain", "Before - sleep", "After - pain", "After - sleep"],
    ),
}


@pytest.mark.parametrize(("header", "names"), HEADERS.values(), ids=HEADERS)
def test_a_header_of_several_rows_names_the_columns_and_costs_no_row(read, header, names):
    for body in (NUMBERS, WORDS):
        table = read(header, body)
        assert list(table) == names
        assert table.to_numpy().tolist() == body


def test_questions_and_headings_are_declared(read):
    header = ["age|Pain||Sleep|", "|p1|p2|s1|s2", "Wie alt?|Kopf?|Rücken?|Müde?|Wach?"]
    found = declarations(read(header, NUMBERS)).values()
    assert [about.heading for about in found] == ["", "Pain", "Pain", "Sleep", "Sleep"]
    assert [about.question for about in found] == header[2].split("|")


def test_the_options_of_surveymonkey_name_their_columns_of_ticks(read):
    header = ["Respondent ID|Do you smoke?|Which pets?||", "|Response|Cat|Dog|Fish"]
    ticks = [["Cat" * (a > 2), "Dog" * (b > 2), "Fish" * (c > 2)] for a, b, c, *_ in NUMBERS]
    table = read(header, [[900 + k, ["Yes", "No"][k % 2], *row] for k, row in enumerate(ticks)])
    assert list(table) == ["Respondent ID", "Do you smoke?", "Cat", "Dog", "Fish"]
    assert len(table) == 40


@pytest.mark.parametrize(
    ("first", "body"),
    [
        (["refused", "refused", 1, 2, 3], NUMBERS),
        (["NA"] * 5, NUMBERS),
        (["weiß nicht", "egal", "nie", "oft", "oft"], WORDS),
        (list("vwxyz"), [list("abcde"), list("fghij")]),
    ],
)
def test_an_unusual_first_row_of_answers_is_no_header(read, first, body):
    assert len(read(["|".join(NAMES)], [first, *body])) == len(body) + 1
