"""Parquet files."""

from pathlib import Path

from bgms.data.files.labelled_table import LabelledTable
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
        return LabelledTable(pyarrow.parquet.read_table(file).to_pandas())
    except (pyarrow.ArrowException, OSError) as error:
        raise DataError(f"{file.name} cannot be read as a Parquet file: {error}") from None
