"""Parquet files."""

from pathlib import Path

from bgms.data.files.labelled_table import LabelledTable
from bgms.data.frames import as_series
from bgms.data.labels import has_long_numbers
from bgms.errors import DataError


def read_parquet(file: Path) -> LabelledTable:
    """The table, with the categoricals and the row names that the file records."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise DataError(
            f"{file.name} can be read once pyarrow is there: pip install 'bgms-rs[parquet]'."
        ) from None
    try:
        table = pyarrow.parquet.read_table(file)
        frame = table.to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise DataError(f"{file.name} cannot be read as a Parquet file: {error}") from None
    # Integers with nulls among them have become floats, which round the long ones.
    for name, column in frame.select_dtypes("float").items():
        if has_long_numbers(column):
            frame[name] = as_series(table[str(name)]).set_axis(frame.index)
    return LabelledTable(frame)
