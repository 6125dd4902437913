"""Files of SPSS, Stata, SAS, R and Parquet, with their labels and their missing values."""

import struct
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from bgms import DataError, read_table
from bgms.data import code_table
from bgms.data.declared import Declared, declarations

R_FILES = Path(__file__).parent / "r_files"
SCALE = ["never", "sometimes", "often"]
AS_ORDINAL = {"variable_type": {"x": "ordinal"}}
NUMBERS = pd.DataFrame({"score": [1, 2, np.nan, 3] * 10, "size": [0.5, 0, -2, 8.25] * 10})


def as_lists(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


@pytest.fixture(params=[".sav", ".dta"])
def labelled(request, tmp_path):
    """Reads back a column x with these codes and value labels, beside a plain one."""

    def labelled(codes, labels):
        table = pd.DataFrame({"x": codes * 12, "other": np.arange(12 * len(codes)) // 7 % 3})
        write = pyreadstat.write_sav if request.param == ".sav" else pyreadstat.write_dta
        write(table, tmp_path / f"a{request.param}", variable_value_labels={"x": labels})
        return read_table(tmp_path / f"a{request.param}")

    return labelled


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.sav", pyreadstat.write_sav),
        ("a.DTA", pyreadstat.write_dta),
        ("a.xpt", pyreadstat.write_xport),
        ("a.parquet", pd.DataFrame.to_parquet),
    ],
)
def test_a_whole_file_gives_its_table_and_a_cut_one_is_refused(tmp_path, name, write):
    file = tmp_path / name
    write(NUMBERS, file)
    assert_frame_equal(read_table(file), NUMBERS)
    file.write_bytes(file.read_bytes()[:-333])
    with pytest.raises(DataError, match=f"{name} cannot be read"):
        read_table(file)


def test_value_labels_keep_the_order_of_their_codes(labelled):
    table = code_table(labelled([3, 1, 2], dict(enumerate(SCALE, start=1))), **AS_ORDINAL)
    assert table.variables[0].levels == tuple(SCALE)
    assert_array_equal(table.values[:3, 0], [2, 0, 1])


@pytest.mark.parametrize("labels", [("Yes", "No"), ("Checked", "Unchecked"), ("Ill", "Not ill")])
def test_of_two_labels_the_denial_is_low_whatever_its_code(labelled, labels):
    table = code_table(labelled([1, 2, 2], dict(enumerate(labels, start=1))))
    assert_array_equal(table.values[:3, 0], [1, 0, 0])


def test_yes_no_and_sometimes_are_no_scale(labelled):
    with pytest.raises(DataError, match="no known order"):
        code_table(labelled([1, 2, 3], {1: "Yes", 2: "No", 3: "Sometimes"}))


@pytest.mark.parametrize("declared", [4, "not sure"])
def test_a_label_for_no_answer_is_refused_until_it_or_its_code_is_declared(labelled, declared):
    data = labelled([1, 2, 3, 4], dict(enumerate([*SCALE, "Not sure"], start=1)))
    with pytest.raises(DataError, match=r"'x' .* 'Not sure \[code 4\]' may stand for no answer"):
        code_table(data)
    assert code_table(data, missing_values=[declared], **AS_ORDINAL).variables[0].levels == tuple(
        SCALE
    )


def test_filler_labels_lose_no_answer(labelled):
    table = code_table(labelled([1, 2, 3, 4], {1: "calm", 2: ".", 3: "-", 4: "tense"}))
    assert table.variables[0].levels == (1, 2, 3, 4)
    assert table.kept.all()


def test_a_label_that_reads_as_a_missing_mark_is_not_dropped_unasked(labelled):
    with pytest.raises(DataError, match=r"'N/A \[code 4\]'"):
        code_table(labelled([1, 2, 3, 4], dict(enumerate([*SCALE, "N/A"], start=1))))


def test_a_declared_missing_value_of_a_text_variable_is_missing(tmp_path):
    table = pd.DataFrame({"drinks": ["yes", "no", "?", ""]})
    pyreadstat.write_sav(table, tmp_path / "a.sav", missing_ranges={"drinks": ["?"]})
    assert as_lists(read_table(tmp_path / "a.sav")) == {"drinks": ["yes", "no", None, None]}


def test_the_lettered_missing_values_of_stata_are_missing(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"x": [1, 2, 3, "a"]}),
        tmp_path / "a.dta",
        column_labels=["How often"],
        variable_value_labels={"x": {**dict(enumerate(SCALE, start=1)), "a": "Refused"}},
        missing_user_values={"x": ["a"]},
    )
    table = read_table(tmp_path / "a.dta", variable_labels=True)
    assert as_lists(table) == {"How often": [*SCALE, None]}


@pytest.mark.parametrize(
    "labels",
    [{"column_labels": ["Größe", None]}, {"variable_value_labels": {"score": {1: "Größe"}}}],
)
def test_a_damaged_character_in_a_label_gets_a_remedy_that_works(tmp_path, labels):
    file = tmp_path / "a.sav"
    pyreadstat.write_sav(NUMBERS, file, **labels)
    file.write_bytes(file.read_bytes().replace("ö".encode(), b"\xf6 "))
    with pytest.raises(DataError, match='encoding="latin1"'):
        read_table(file)
    assert_frame_equal(read_table(file, encoding="latin1"), NUMBERS)


@pytest.mark.parametrize("catalog", ["a.sas7bcat", "formats.sas7bcat"])
def test_sas_labels_come_from_the_catalog_beside_the_data(tmp_path, monkeypatch, catalog):
    """Only SAS can write a catalog, so its reader is replaced."""
    labels = SimpleNamespace(value_labels={"FREQ": dict(enumerate(SCALE, start=1))})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, labels))
    (tmp_path / catalog).touch()
    pyreadstat.write_xport(NUMBERS, tmp_path / "a.xpt", variable_format={"score": "FREQ"})
    assert as_lists(read_table(tmp_path / "a.xpt"))["score"][:4] == [*SCALE[:2], None, SCALE[2]]


@pytest.mark.parametrize("name", ["frame.rds", "one.rda"])
def test_an_r_frame_keeps_its_values_its_orders_and_its_row_names(name):
    table = read_table(R_FILES / name)
    assert list(table.index) == ["ann", "bo", "cy", "di"]
    assert as_lists(table.drop(columns="day")) == {
        "score": [1, None, 3, 2],
        "size": [1.5, 2.25, None, 0],
        "flag": [True, False, None, True],
        "town": ["Köln", None, "Bonn", "Bonn"],
        "often": ["often", "never", None, "sometimes"],
        "job": ["cook", "nurse", "smith", None],
        "ill": ["Yes", "No", "No", "Yes"],
    }
    table = pd.concat([table] * 3)
    coded = code_table(table, columns=["often", "ill"], na_action="impute")
    assert [variable.levels for variable in coded.variables] == [tuple(SCALE), ("No", "Yes")]
    with pytest.raises(DataError, match=r"(?s)'day' holds.*'job' has 3 labels in no known order"):
        code_table(table, na_action="impute")


def test_the_labels_and_missing_values_of_haven_hold():
    table = read_table(R_FILES / "haven.rds", variable_labels=True)
    assert as_lists(table) == {
        "Low mood": ["Often", "Never", None, "Sometimes"],
        "smokes": ["Yes", "No", "No", None],
    }
    assert list(table["smokes"].cat.categories) == ["No", "Yes"]


def test_an_r_matrix_is_a_table():
    assert as_lists(read_table(R_FILES / "matrix.rds")) == {"a": [1, 2, 3], "b": [4, 5, None]}


def test_r_times_keep_the_clock_of_their_zone_and_a_labelled_factor_its_levels():
    table = read_table(R_FILES / "classes.rds")
    assert as_lists(table) == {
        "sent": [pd.Timestamp("2025-01-15 08:30"), None, pd.Timestamp("2025-07-15 22:00")],
        "often": ["often", "never", "often"],
    }


def test_an_r_file_with_two_tables_or_none_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"the tables 'survey', 'other'.*sheet="):
        read_table(R_FILES / "two.rda")
    (tmp_path / "a.rds").write_text("a,b\n1,2\n")
    with pytest.raises(DataError, match="cannot be read as R data"):
        read_table(tmp_path / "a.rds")


def test_a_table_of_an_r_workspace_can_be_named(tmp_path):
    rdata.write_rda(tmp_path / "a.RData", {"wave1": NUMBERS, "wave2": NUMBERS * 2, "seed": 1.0})
    assert as_lists(read_table(tmp_path / "a.RData", sheet="wave2")) == as_lists(NUMBERS * 2)
    with pytest.raises(DataError, match="no sheet 'seed', only 'wave1', 'wave2'"):
        read_table(tmp_path / "a.RData", sheet="seed")


def test_what_spss_declares_stays_with_the_table(tmp_path):
    pyreadstat.write_sav(
        NUMBERS,
        tmp_path / "a.sav",
        column_labels=["How often?", None],
        variable_value_labels={"score": {3: "refused", 1: "never", 2: "often"}},
        missing_ranges={"score": [3]},
        variable_measure={"score": "ordinal"},
    )
    table = read_table(tmp_path / "a.sav")
    labels = ((1, "never"), (2, "often"), (3, "refused"))
    score = Declared("How often?", value_labels=labels, missing=((3, 3),), measure="ordinal")
    assert declarations(table.dropna().head()) == {"score": score, "size": Declared()}
    table.to_parquet(tmp_path / "a.parquet")
    assert declarations(read_table(tmp_path / "a.parquet"))["score"].question == "How often?"


def weights(file):
    return [name for name, about in declarations(read_table(file)).items() if about.is_weight]


@pytest.mark.parametrize("length", [1, 9, 255, 256, 1000])
def test_the_weight_of_spss_is_found_behind_a_text_of_any_length(tmp_path, length):
    pyreadstat.write_sav(
        pd.DataFrame({"note": "x" * length, **NUMBERS}), file := tmp_path / "a.sav"
    )
    assert weights(file) == []
    # The header counts the slots of a row, and the one before the last is that of "score".
    content = file.read_bytes()
    (slots,) = struct.unpack("<i", content[68:72])
    file.write_bytes(content[:76] + struct.pack("<i", slots - 1) + content[80:])
    assert weights(file) == ["score"]


@pytest.mark.parametrize(("version", "width"), [(13, 33), (15, 129)])
def test_the_weight_of_svyset_is_found(tmp_path, version, width):
    """Stata stores it as it does a note, under another key."""
    pyreadstat.write_dta(NUMBERS, file := tmp_path / "a.dta", version=version)
    assert weights(file) == []
    entry = b"_dta".ljust(width, b"\0") + b"_svy_wvar".ljust(width, b"\0") + b"size\0"
    entry = b"<ch>" + struct.pack("<i", len(entry)) + entry + b"</ch>"
    head, tail = file.read_bytes().split(b"</characteristics>")
    start = head.index(b"<map>") + 5
    places = np.frombuffer(head, "<i8", 14, start)
    places = places + len(entry) * (places > len(head))
    head = head[:start] + places.tobytes() + head[start + 112 :]
    file.write_bytes(head + entry + b"</characteristics>" + tail)
    assert weights(file) == ["size"]


@pytest.mark.parametrize(
    ("name", "write", "shown", "count"),
    [
        ("a.sav", pyreadstat.write_sav, "EDATE10", 141_429 * 86_400),
        ("a.dta", pyreadstat.write_dta, "%tdDD/NN/CCYY", 3654),
        ("a.dta", pyreadstat.write_dta, "%tc", 3654 * 86_400_000),
        ("a.xpt", pyreadstat.write_xport, "DATE9.", 3654),
    ],
)
def test_a_date_out_of_range_is_missing(tmp_path, name, write, shown, count):
    table = pd.DataFrame({"born": [count, 1e15, -1e30, np.nan], "score": [1.0, 2, 3, 4]})
    write(table, tmp_path / name, variable_format={"born": shown})
    expected = {"born": [pd.Timestamp("1970-01-02"), None, None, None], "score": [1, 2, 3, 4]}
    assert as_lists(read_table(tmp_path / name)) == expected


def test_the_zeros_that_pandas_reads_from_sas_are_zeros(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (80, 2)), columns=["a", "b"])
    pyreadstat.write_xport(table, tmp_path / "a.xpt", file_format_version=5)
    through_pandas = pd.read_sas(tmp_path / "a.xpt")
    through_pandas.to_csv(tmp_path / "a.csv", index=False, float_format="%.3g")
    for data in (through_pandas, read_table(tmp_path / "a.csv")):
        assert [variable.levels for variable in code_table(data).variables] == [(0, 1, 2, 3)] * 2


def test_parquet_keeps_a_declared_order(tmp_path):
    answers = ["often", "never", "sometimes", "never"]
    frame = pd.DataFrame({"x": pd.Categorical(answers, SCALE, ordered=True), "a": [0, 1, 0, 0]})
    frame.to_parquet(tmp_path / "pandas.parquet")
    enum = pl.Series(answers, dtype=pl.Enum(SCALE))
    pl.DataFrame({"x": enum, "a": [0, 1, 0, 0]}).write_parquet(tmp_path / "polars.parquet")
    for file in tmp_path.iterdir():
        assert code_table(read_table(file)).variables[0].levels == tuple(SCALE)


def test_parquet_names_its_extra(tmp_path, monkeypatch):
    NUMBERS.to_parquet(tmp_path / "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(DataError, match=r"bgms-rs\[parquet\]"):
        read_table(tmp_path / "a.parquet")
