"""A tiny file that describes a huge table is refused by its size, and the process lives on."""

import bz2
import gzip
import struct
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from bgms import DataError, read_table
from bgms.data.files import expansion

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
SMALL = pd.DataFrame({"a": [1.0, 2.0, 3.0], "b": [2.0, 1.0, 3.0]})
NUMBER = 'office:value-type="float" office:value="1"'


@pytest.fixture(autouse=True)
def small_allowance(monkeypatch):
    """A fifth of the real one, which spares the tests' time and memory."""
    monkeypatch.setattr(expansion, "_FREE_BYTES", 100_000_000)


def assert_refused(path, words=""):
    assert path.stat().st_size < 100_000
    with pytest.raises(DataError, match=f"{path.name} is too large to read.*{words}"):
        read_table(path)


def ods_row(cell, rows=1, columns=1, text=""):
    return (
        f'<table:table-row table:number-rows-repeated="{rows}"><table:table-cell {cell} '
        f'table:number-columns-repeated="{columns}">{text}</table:table-cell></table:table-row>'
    )


def write_ods(folder, *rows):
    with zipfile.ZipFile(folder / "a.ods", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{"".join(rows)}</table:table>')
    return folder / "a.ods"


def ods_text(text, rows=1, columns=1):
    return ods_row('office:value-type="string"', rows, columns, f"<text:p>{text}</text:p>")


@pytest.mark.parametrize(
    "rows",
    [
        [ods_row(NUMBER, 2000, 1000)],
        [ods_row("", 1_000_000), ods_row(NUMBER, 3, 500)],
        pytest.param([ods_row(NUMBER, 1_000_000, 16_000)], marks=linux_only),
        pytest.param([ods_text("x" * 100_000, 500, 500)], marks=linux_only),
    ],
    ids=["repeats", "far down", "more repeats", "long text"],
)
def test_an_ods_that_repeats_too_much(tmp_path, rows):
    assert_refused(write_ods(tmp_path, *rows))


def test_empty_rows_to_the_end_of_a_sheet_cost_nothing(tmp_path):
    rows = ods_text("a"), ods_row(NUMBER, 3), ods_row("", 1_048_000, 16_384)
    assert read_table(write_ods(tmp_path, *rows))["a"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("cell", "words"),
    [("B600000", "row 600,000 and column 2"), pytest.param("XFD1048576", "", marks=linux_only)],
)
def test_an_xlsx_with_a_cell_far_away(tmp_path, cell, words):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[cell] = "a", 1
    book.save(tmp_path / "a.xlsx")
    assert_refused(tmp_path / "a.xlsx", words)


def test_a_parquet_file_of_one_value(tmp_path):
    zeros = pa.array(np.zeros(2_000_000, bool))
    table = pa.table({f"v{j}": zeros for j in range(10)})
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd")
    assert_refused(tmp_path / "a.parquet", "2,000,000 rows of 10 columns")


def test_an_r_file_that_unpacks_to_too_much(tmp_path):
    (tmp_path / "a.rds").write_bytes(bz2.compress(bytes(1_000_000)) * 101)
    assert_refused(tmp_path / "a.rds")


def test_packed_text_that_unpacks_to_too_much(tmp_path):
    text = b"a,b\n" + b"1,2\n" * 3_000_000
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text))
    assert_refused(tmp_path / "a.csv.gz")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", text)
    assert_refused(tmp_path / "a.zip")


def test_short_lines_below_a_wide_header(tmp_path):
    header = ",".join(f"q{j}" for j in range(1000))
    (tmp_path / "a.csv").write_text(f"{header}\n{'1,' * 999}1\n" + "1\n" * 20_000)
    assert_refused(tmp_path / "a.csv", "1,000 columns")


def test_an_r_sequence_that_is_too_long(tmp_path):
    def numbers(*values):
        return struct.pack(f">{len(values)}i", *values)

    def symbol(name):
        return numbers(2, 1, 0x40009, len(name)) + name

    header = b"X\n" + numbers(3, 0x40000, 0x30500, 5) + b"UTF-8"
    kind = symbol(b"compact_intseq") + symbol(b"base") + numbers(2, 13, 1, 13, 254)
    state = numbers(14, 3) + struct.pack(">3d", 2e9, 1, 1)
    (tmp_path / "a.rds").write_bytes(header + numbers(238) + kind + state + numbers(254))
    assert_refused(tmp_path / "a.rds")


def test_an_spss_header_that_declares_too_many_rows(tmp_path):
    pyreadstat.write_sav(SMALL, path := tmp_path / "a.sav")
    content = path.read_bytes()
    path.write_bytes(content[:80] + struct.pack("<i", 200_000_000) + content[84:])
    assert_refused(path, "200,000,000 rows")
